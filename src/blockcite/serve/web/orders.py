"""What a person asks the page for. It is kept whole, so that it can be tried again."""

from collections.abc import Mapping
from enum import StrEnum
from typing import Self

from pydantic import BaseModel, ConfigDict

from blockcite.evm.chains import Chain
from blockcite.evm.when import block_in
from blockcite.language import Phrase
from blockcite.runtime.errors import UsageError
from blockcite.session.lists.cells import entries_in, is_only_a_list
from blockcite.session.lists.rows import with_plain_line_ends
from blockcite.session.lists.typed import Typed, read_typed, ungrouped

MAX_TARGETS = 200
MAX_TEXT = 20_000
_NO_MODEL = (
    "a question needs a model, and none is set. Name one as model in blockcite.toml, and start "
    "the page again. An address, a transaction's hash or an ENS name needs none"
)


class Kind(StrEnum):
    LOOK = "look"
    """A profile, or a question, as its text shows."""
    ASK = "ask"
    STATEMENT = "statement"
    TRACE = "trace"


class Order(BaseModel):
    """Its fields are a form's, as they were typed."""

    model_config = ConfigDict(frozen=True)

    kind: Kind = Kind.LOOK
    text: str = ""
    chain: str = ""
    prove: str = ""
    since: str = ""
    until: str = ""
    timezone: str = ""
    hops: str = ""
    parent: str = ""
    """The id of the report that it follows up, and whose block it keeps."""

    @classmethod
    def of(cls, form: Mapping[str, str]) -> Self:
        fields = {name: form.get(name, "").strip() for name in cls.model_fields}
        kind = fields["kind"] if fields["kind"] in tuple(Kind) else Kind.LOOK
        text = with_plain_line_ends(form.get("text", ""))
        return cls.model_validate(fields | {"kind": kind, "text": text})

    def fields(self) -> dict[str, str]:
        return self.model_dump(mode="json", exclude_defaults=True)

    @property
    def opening(self) -> str:
        """`since` as the commands take it. "From" a block has that block in the period."""
        block = block_in(self.since)
        return self.since if block is None else str(max(block - 1, 0))

    @property
    def is_a_list(self) -> bool:
        return is_only_a_list(ungrouped(self.text))

    def read(self, chain: Chain, has_model: bool) -> Typed | None:
        """The addresses that it is about, or None if it is a question for the model."""
        if not self.text.strip():
            raise UsageError("type an address or a question")
        if len(self.text) > MAX_TEXT:
            raise UsageError(Phrase("the text may have {most:,} characters", most=MAX_TEXT))
        if self.kind is Kind.ASK or (self.kind is Kind.LOOK and self._is_a_question(has_model)):
            if not has_model:
                raise UsageError(_NO_MODEL)
            return None
        typed = read_typed(self.text, chain)
        self._check(typed)
        return typed

    def _is_a_question(self, has_model: bool) -> bool:
        """With no model to ask, the addresses in a sentence are still worth a profile."""
        return not (self.is_a_list if has_model else entries_in(ungrouped(self.text)))

    def _check(self, typed: Typed) -> None:
        if len(typed.targets) > MAX_TARGETS:
            why = "the page takes {most} addresses; `blockcite profile` takes more"
            raise UsageError(Phrase(why, most=MAX_TARGETS))
        if self.kind is Kind.STATEMENT and not self.since:
            raise UsageError("say under From when the statement begins")
        if self.kind is Kind.TRACE and typed.targets[1:]:
            raise UsageError("a trace starts from one address or transaction")
        if self.kind is Kind.TRACE and not (self.since or typed.targets[0].kind == "transaction"):
            raise UsageError("say under From when to begin following that address")
        if self.kind is Kind.TRACE and self.hops not in ("", *"12345678"):
            raise UsageError("a trace has 1 to 8 hops")
