"""What an endpoint's error means. Neither a code nor one keyword tells, so this is a table."""

import re
import time
from dataclasses import dataclass
from email.utils import parsedate_to_datetime
from enum import StrEnum
from typing import Any, NamedTuple

from blockcite.evm.source import ReadError
from blockcite.language import Phrase
from blockcite.runtime import Untrusted


class Kind(StrEnum):
    REVERT = "revert"
    BATCH = "batch_refused"
    ADDRESS_REQUIRED = "address_required"
    ADDRESSES = "too_many_addresses"
    PRUNED = "history_pruned"
    BEHIND = "block_unknown"
    TOO_BIG = "reply_too_large"
    RANGE = "range_too_wide"
    BUSY = "busy"
    HUNG = "timed_out"
    QUOTA = "quota_spent"
    RATE = "rate_limited"
    METHOD = "method_unsupported"
    KEY = "key_refused"
    DOWN = "unreachable"
    GARBLED = "bad_reply"
    UNKNOWN = "refused"
    BUDGET = "scan_budget"


class _Rule(NamedTuple):
    kind: Kind
    words: str
    codes: tuple[int, ...] = ()
    """JSON-RPC codes and HTTP statuses, which do not overlap."""
    method: str | None = None


# The first match wins. Reverts come first, because a contract can imitate any later row.
_RULES = [
    _Rule(
        Kind.REVERT,
        r"revert|vm execution error|evm error|out ?of ?gas|invalid (jump|opcode|instruction)"
        r"|stack (under|over)flow|stack limit|write protection|return data out of bounds",
        method="eth_call",
    ),
    _Rule(Kind.QUOTA, r"monthly|daily|(per.|/)(day|month)|reached the free tier|out of credits"),
    _Rule(
        Kind.RATE,
        r"(?<![a-z])rate(?![a-z])|ratelimit|per.(sec|min)|/(sec|min)|throttl|\b[rq]ps\b",
    ),
    _Rule(Kind.BATCH, r"\bbatch"),
    _Rule(Kind.QUOTA, r"quota|limit for your current plan"),
    _Rule(
        Kind.RATE,
        r"too many (concurrent )?(requests|calls)|capacity|compute units|throughput|too much load"
        r"|\b(request|call)s? (count )?limit (\w+ ){0,2}(reached|exceeded)|too frequent"
        r"|(reached|exceeded) (\w+ ){0,2}(request|call)s? limit|requests limited to",
    ),
    _Rule(
        Kind.ADDRESSES,
        r"params\.0\.address|less number of address|too many addresses",
        method="eth_getLogs",
    ),
    _Rule(Kind.ADDRESS_REQUIRED, r"specify an? .*address|address.* required", (), "eth_getLogs"),
    _Rule(
        Kind.PRUNED,
        r"prun|missing trie node|archive|historical|unknown state|no state|too old|proof window"
        r"|(state|data|receipts?)\b.* not available|indexing is in progress",
        (4444,),
    ),
    _Rule(
        Kind.BEHIND,
        r"(header|block|resource|hash)\b.*not found|unknown block|not (be found|find block)"
        r"|canonical|beyond .*head|invalid block range|unfinalized|after last accepted"
        r"|greater than latest|blockoutofrange",
    ),
    _Rule(
        Kind.TOO_BIG,
        r"too many (logs|results)|\d results|max results|logs matched|response (size|.*too)",
    ),
    _Rule(Kind.RANGE, r"range|\bblocks\b", method="eth_getLogs"),
    _Rule(Kind.BUSY, r"time ?out|timed out|no backend|temporar|try again|cannot fulfill"),
    _Rule(Kind.METHOD, r"method.*\b(not|unsupported|disabled)|unsupported method", (-32601,)),
    _Rule(Kind.TOO_BIG, r"too large", (413,)),
    _Rule(Kind.QUOTA, r"payment", (402,)),
    _Rule(Kind.RATE, r"slow down", (429, -32007, -32009)),
    _Rule(Kind.KEY, r"unauthori[sz]ed|authenticat|api.?key|project id|forbidden", (401, 403)),
    _Rule(Kind.BUSY, r"internal (server )?error", (408, -32603, *range(500, 531))),
]

_ADVICE = {
    Kind.ADDRESS_REQUIRED: ("scans logs only for named tokens", "Name a token."),
    Kind.ADDRESSES: ("refuses log filters that name contracts", "Use another endpoint."),
    Kind.PRUNED: ("no longer holds that history", "Use an archive endpoint or a newer block."),
    Kind.BEHIND: ("does not have that block", "Check the number, or retry shortly."),
    Kind.TOO_BIG: ("has too large a reply to that", "Ask for less."),
    Kind.RANGE: ("refuses even the narrowest range", "Use another endpoint."),
    Kind.BUSY: ("is failing or too slow", "Retry, or use another endpoint."),
    Kind.HUNG: ("did not answer in time", "Retry, or use another endpoint."),
    Kind.QUOTA: ("says that the quota is spent", "Do not retry; use another endpoint."),
    Kind.RATE: ("is limiting the request rate", "Wait, then retry."),
    Kind.METHOD: ("does not offer that method", "Use another endpoint."),
    Kind.KEY: ("refuses access", "Do not retry; check the API key in the URL."),
    Kind.DOWN: ("cannot be reached", "Check the URL and the network, then retry."),
    Kind.GARBLED: ("sent a reply that cannot be right", "Retry, or use another endpoint."),
}
PASSING = {Kind.BEHIND, Kind.BUSY, Kind.RATE, Kind.DOWN, Kind.GARBLED}
"""Worth retrying at the same endpoint. A hang is not: the next endpoint is the better bet."""
FINAL = {Kind.QUOTA, Kind.KEY}
"""Nothing more should be asked of the endpoint."""
TRANSACTION_TRACES = ("debug_traceTransaction", "trace_transaction")
TRACE_METHODS = (
    *TRANSACTION_TRACES,
    *("debug_traceBlockByNumber", "trace_block", "trace_filter"),
    *("ots_searchTransactionsAfter", "ots_getInternalOperations"),
)
"""Most plans leave these out, so a refusal of one says nothing of the key or of other methods."""


@dataclass(eq=False)
class Fault(Exception):
    """A failed request. It becomes a `ReadError` where it leaves this package."""

    kind: Kind
    words: str = ""
    """The node's own, which may echo a URL or relay a contract."""
    data: bytes = b""
    retry_after: float | None = None
    what: str = ""
    """What the endpoint does, in our own words, where more is known than the kind tells."""
    advice: str = ""

    def as_error(self, endpoint_id: str, secrets: tuple[str, ...]) -> ReadError:
        what, advice = _ADVICE.get(self.kind, ("refused the request", "Use another endpoint."))
        words = re.sub(r"\w+://\S+", "(url)", self.words)
        for secret in secrets:
            words = re.sub(re.escape(secret), "(hidden)", words, flags=re.I)
        may_pass = self.kind in PASSING or self.kind is Kind.HUNG
        return ReadError(
            self.kind.value,
            Phrase("endpoint {endpoint} {what}", endpoint=endpoint_id, what=self.what or what),
            self.advice or advice,
            retry_after=(self.retry_after or 5) if may_pass else None,
            detail=Untrusted.of(words) if words else None,
        )


def classify(method: str, error: Any, status: int = 200, retry_after: str = "") -> Fault:
    """`error` is a reply's error object, or whatever else came in its place."""
    if method == "eth_createAccessList":  # it runs the call, whose revert is no refusal of a batch
        method = "eth_call"
    fields = error if isinstance(error, dict) else {"message": error}
    data = fields.get("data")
    if isinstance(data, dict):
        data = data.get("data", data.get("message"))
    data = data if isinstance(data, str) else ""
    words = f"{fields.get('message') or ''} {data}".strip()[:600]
    returned = re.fullmatch(r"(?:Reverted )?0x((?:[0-9a-fA-F]{2})*)", data)
    if returned and method == "eth_call" and (returned[1] or fields.get("code") == 3):
        return Fault(Kind.REVERT, words, bytes.fromhex(returned[1]))
    for rule in _RULES:
        coded = fields.get("code") in rule.codes or status in rule.codes
        if rule.method in (None, method) and (coded or re.search(rule.words, words, re.I)):
            kind = Kind.METHOD if method in TRACE_METHODS and rule.kind in FINAL else rule.kind
            return Fault(kind, words, retry_after=parse_retry_after(retry_after))
    return Fault(Kind.UNKNOWN, words)


def parse_retry_after(header: str) -> float | None:
    """Seconds to wait, from whole seconds, fractional seconds or a date."""
    if re.fullmatch(r"[0-9]{1,9}(\.[0-9]+)?", header):
        return float(header)
    try:
        return max(parsedate_to_datetime(header).timestamp() - time.time(), 0)
    except (ValueError, OverflowError):
        return None


def suggested_span(words: str) -> int | None:
    """The width of the block range that an error suggests, in hex or in decimal."""
    if found := re.search(r"\[(0x[0-9a-f]{1,16}), ?(0x[0-9a-f]{1,16})\]", words, re.I):
        return int(found[2], 16) - int(found[1], 16) + 1
    if found := re.search(r"range ([0-9]{1,18})-([0-9]{1,18})", words):
        return int(found[2]) - int(found[1]) + 1
    return None


def stated_limit(words: str, below: int) -> int | None:
    """The last number in an error that is smaller than what was asked for."""
    found = re.findall(r"\b([0-9]{1,9}(?:,[0-9]{3})*)(k?)\b", words, re.I)
    numbers = [int(digits.replace(",", "")) * (1000 if kilo else 1) for digits, kilo in found]
    # "maximum 10 calls in 1 batch" ends in a number that is no limit.
    return next((number for number in reversed(numbers) if 1 < number < below), None)
