"""Signatures by their hash. One is a hint, used only where it hashes right and the data fits."""

from collections import defaultdict
from collections.abc import Callable, Iterable, Iterator
from dataclasses import dataclass
from functools import cache
from pathlib import Path

from blockcite.evm.abi.codec import AbiValue, decode_call, decode_log, keys_of
from blockcite.evm.abi.signatures import Signature, SignatureKind, parse_declaration
from blockcite.evm.values import Log

_KNOWN = Path(__file__).with_name("known")


@dataclass(frozen=True)
class Decoded:
    signature: Signature
    values: tuple[AbiValue, ...]
    is_ours: bool
    """False where its names came from someone's ABI, and so are a stranger's text."""

    @property
    def named(self) -> dict[str, AbiValue]:
        return dict(zip(keys_of(self.signature.inputs), self.values, strict=True))


class Catalog:
    """Of several signatures with one hash, the first that fits is used."""

    def __init__(self, signatures: Iterable[Signature], *, is_ours: bool = False) -> None:
        self._is_ours = is_ours
        self._by_hash: defaultdict[tuple[SignatureKind, bytes], list[Signature]] = defaultdict(list)
        for each in dict.fromkeys(signatures):
            digest = each.topic if each.kind == "event" else each.selector
            self._by_hash[each.kind, digest].append(each)

    def event(self, log: Log) -> Decoded | None:
        return self._first("event", b"".join(log.topics[:1]), lambda each: decode_log(each, log))

    def function(self, data: bytes) -> Decoded | None:
        return self._first("function", data[:4], lambda each: decode_call(each, data))

    def error(self, data: bytes) -> Decoded | None:
        return self._first("error", data[:4], lambda each: decode_call(each, data))

    def _first(
        self,
        kind: SignatureKind,
        digest: bytes,
        decode: Callable[[Signature], tuple[AbiValue, ...] | None],
    ) -> Decoded | None:
        for signature in self._by_hash.get((kind, digest), ()):
            if (values := decode(signature)) is not None:
                return Decoded(signature, values, self._is_ours)
        return None


def known_signatures() -> Iterator[Signature]:
    """The files in `known/` have one declaration a line."""
    for path in sorted(_KNOWN.glob("*.txt")):
        lines = (line.partition("#")[0].strip() for line in path.read_text("utf-8").splitlines())
        yield from map(parse_declaration, filter(None, lines))


@cache
def built_in() -> Catalog:
    return Catalog(known_signatures(), is_ours=True)
