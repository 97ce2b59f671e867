"""The endpoints and labels that a person adds on the page, over those of the settings."""

import re
from collections.abc import Mapping
from typing import Literal

from pydantic import BaseModel, ValidationError

from blockcite.evm.chains import Chain
from blockcite.evm.values import Address
from blockcite.language import Phrase
from blockcite.local.demo_addresses import DEMO_CHAIN
from blockcite.runtime.errors import UsageError
from blockcite.runtime.tool import describe_errors
from blockcite.runtime.urls import is_http_url
from blockcite.runtime.writing import write_whole
from blockcite.session.labels import parse_labels
from blockcite.session.lists.rows import with_plain_line_ends
from blockcite.session.lists.typed import TYPED
from blockcite.session.session import Session
from blockcite.session.settings import FILE_NAME


class _Stored(BaseModel):
    format: Literal[1] = 1
    labels: dict[Address, str] = {}
    endpoints: dict[int, str] = {}
    """By chain id. Only those that the person asked to keep, since a URL may hold a key."""


class Preferences:
    def __init__(self, session: Session, main_chain: Chain | None) -> None:
        self._session, self._path = session, session.home / "web" / "preferences.json"
        self._given_labels, self._stored = session.labels, self._load()
        session.labels = self._given_labels | self._stored.labels
        # An endpoint that this run was started with goes before one kept from an earlier run.
        given = main_chain.id if main_chain and session.settings.rpc else None
        session.set_added_rpc({id_: url for id_, url in self.kept.items() if id_ != given})

    @property
    def labels(self) -> Mapping[Address, str]:
        return self._stored.labels

    @property
    def kept(self) -> Mapping[int, str]:
        return self._stored.endpoints

    def add_labels(self, text: str) -> None:
        _check_no_line_is_lost(text := with_plain_line_ends(text))
        found = parse_labels(text, TYPED, self._session.chains.values())
        if not found:
            raise UsageError("give an address and its label on each line")
        self._stored.labels |= found
        self._save()

    def remove_label(self, address: str) -> None:
        self._stored.labels = {a: label for a, label in self.labels.items() if a != address}
        self._save()

    async def add_endpoint(self, url: str, keeps: bool) -> None:
        """For the chain that it says it serves."""
        session = self._session
        if not is_http_url(url):
            raise UsageError("an endpoint is a URL that starts with http:// or https://")
        chain = session.known.get(chain_id := await session.chain_id_at(url))
        if chain is None or chain is DEMO_CHAIN:
            why = "it serves chain {id}, which is not known; add it under [chains.NAME] in {file}"
            raise UsageError(Phrase(why, id=chain_id, file=FILE_NAME))
        if chain_id not in session.role.allow.get("chain_id", [chain_id]):
            why = "it serves {chain}, which role {role} may not read"
            raise UsageError(Phrase(why, chain=chain.name, role=session.role.name))
        self.remove_endpoint(chain_id)
        session.set_added_rpc(session.added_rpc | {chain_id: url})
        if keeps:
            self._stored.endpoints[chain_id] = url
            self._save()

    def remove_endpoint(self, chain_id: int) -> None:
        session = self._session
        session.set_added_rpc({i: url for i, url in session.added_rpc.items() if i != chain_id})
        if self._stored.endpoints.pop(chain_id, None):
            self._save()

    def _load(self) -> _Stored:
        try:
            return _Stored.model_validate_json(self._path.read_bytes())
        except FileNotFoundError:
            return _Stored()
        except ValidationError as error:
            why = "{path} is damaged, or needs a newer blockcite: {why}"
            raise UsageError(Phrase(why, path=self._path, why=describe_errors(error))) from None

    def _save(self) -> None:
        self._path.parent.mkdir(parents=True, exist_ok=True, mode=0o700)
        write_whole(self._path, self._stored.model_dump_json(indent=2))
        self._session.labels = self._given_labels | self._stored.labels


def _check_no_line_is_lost(text: str) -> None:
    """A file may hold addresses with no label. In this form, such a line is a slip."""
    labelled = {address.lower() for address in parse_labels(text, TYPED)}
    for number, line in enumerate(text.lower().split("\n"), 1):
        begun = re.findall(r"\b0x\w+", line) if not line.startswith("# ") else ()
        if begun and labelled.isdisjoint(begun):
            why = "{path}, line {line} gives no label to a whole address"
            raise UsageError(Phrase(why, path=TYPED, line=number))
