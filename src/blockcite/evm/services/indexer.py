"""A client of an Etherscan-style API, as Etherscan, Blockscout and Routescan serve."""

import re
from typing import Any
from urllib.parse import quote_plus

from blockcite.evm.chains import IndexerSettings
from blockcite.evm.rpc.faults import Fault, Kind, classify
from blockcite.evm.rpc.transport import HttpReply, Limits, secrets_in
from blockcite.evm.services.http import JsonServer
from blockcite.evm.source import ReadError
from blockcite.language import Phrase
from blockcite.runtime import Untrusted

MAX_BYTES = 10_000_000

_NONE_FOUND = re.compile(r"No [a-z ]{1,40} found", re.I)
_RETRY = "Retry later, or use an endpoint that has traces."
_FIX = "Do not retry. The operator must check the chain's indexer, its key and its plan."
_ADVICE = {
    Kind.BEHIND: ("has not indexed that yet", _RETRY),
    Kind.BUSY: ("is failing or too slow", _RETRY),
    Kind.HUNG: ("did not answer in time", _RETRY),
    Kind.RATE: ("is limiting the request rate", _RETRY),
    Kind.DOWN: ("cannot be reached", _RETRY),
    Kind.GARBLED: ("sent a reply that cannot be right", _RETRY),
    Kind.TOO_BIG: ("may have left rows out of so long a list", "Use an endpoint that has traces."),
    Kind.QUOTA: ("says that the quota is spent", _FIX),
    Kind.KEY: ("refuses access", _FIX),
}


class Indexer:
    """Of one chain. An action is a function over `rows`, as `internal_moves` is."""

    def __init__(self, settings: IndexerSettings, chain_id: int, limits: Limits) -> None:
        self._settings, self._chain_id = settings, chain_id
        self._server = JsonServer(settings.url, limits, MAX_BYTES)

    async def rows(self, module: str, action: str, **query: str | int) -> list[Any]:
        """One page of a list, which may be cut. It is empty only if the indexer found none."""
        variable, key = self._settings.key_env, self._settings.key
        if variable and not key:
            message = Phrase(
                "the indexer's key is missing: {variable} is not set", variable=variable
            )
            raise ReadError("indexer", message, _FIX)
        fields = {"chainid": self._chain_id, "module": module, "action": action, **query}
        fields |= {"apikey": key} if key else {}
        try:
            return await self._server.get("", {k: str(v) for k, v in fields.items()}, self._rows)
        except Fault as fault:
            raise indexer_error(fault) from None

    def _rows(self, reply: HttpReply) -> list[Any]:
        match reply.status, reply.body:
            case 200, {"status": "1", "result": list(rows)}:
                return rows
            case 200, {"status": "0", "message": str(said), "result": []}:
                if _NONE_FOUND.fullmatch(said):
                    return []
            case 200, {"status": "2"}:
                raise Fault(Kind.BEHIND, self._words(reply.body))
            case 200, body if not (isinstance(body, dict) and body.get("status") == "0"):
                raise Fault(Kind.GARBLED, self._words(body))
        fault = classify("", self._words(reply.body), reply.status, reply.retry_after)
        if 300 <= reply.status < 400:
            fault.what = "redirects the request, which is not followed"
        raise fault

    def _words(self, body: object) -> str:
        """What the server said, without the URL or the key, which it may echo."""
        said = map(body.get, ("message", "result", "error")) if isinstance(body, dict) else ()
        words = " ".join(each for each in said if isinstance(each, str))
        key = self._settings.key
        for secret in filter(None, (key, quote_plus(key), *secrets_in(self._settings.url))):
            words = re.sub(re.escape(secret), "(hidden)", words, flags=re.I)
        return re.sub(r"\w+://\S+", "(url)", words[:600])

    async def close(self) -> None:
        await self._server.close()


def indexer_error(fault: Fault) -> ReadError:
    what, advice = _ADVICE.get(fault.kind, ("refused the request", _FIX))
    return ReadError(
        "indexer",
        Phrase("the indexer {what}", what=fault.what or what),
        advice,
        retry_after=(fault.retry_after or 5) if advice == _RETRY else None,
        detail=Untrusted.of(fault.words) if fault.words else None,
    )
