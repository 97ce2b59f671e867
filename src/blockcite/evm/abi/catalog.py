"""Signatures by their hash. One is a hint, used only where it hashes right and the data fits."""

import re
from collections import defaultdict
from collections.abc import Callable, Iterable, Iterator
from dataclasses import dataclass
from functools import cache
from pathlib import Path

from blockcite.evm.abi.codec import AbiValue, decode_call, decode_log, keys_of
from blockcite.evm.abi.signatures import Signature, SignatureKind, parse_declaration
from blockcite.evm.values import Log, keccak

_KNOWN = Path(__file__).with_name("known")
_NOT_HASHED = re.compile(r"(?<!,) \w+| ")
"""Every word that follows a type, which is its name or `indexed`, and every other space."""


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
        for signature in self._candidates(kind, digest):
            if (values := decode(signature)) is not None:
                return Decoded(signature, values, self._is_ours)
        return None

    def _candidates(self, kind: SignatureKind, digest: bytes) -> Iterable[Signature]:
        return self._by_hash.get((kind, digest), ())


class _Table(Catalog):
    """Thousands of lines, of which a transaction needs a few: each is parsed on its first use."""

    def __init__(self, lines: Iterable[str]) -> None:
        super().__init__((), is_ours=True)
        self._lines: dict[tuple[str, bytes], list[str]] = {}
        for line in lines:
            kind, _, declared = line.partition(" ")
            digest = keccak(_NOT_HASHED.sub("", declared).encode())
            self._lines.setdefault((kind, digest if kind == "event" else digest[:4]), []).append(
                line
            )

    def _candidates(self, kind: SignatureKind, digest: bytes) -> Iterable[Signature]:
        return map(_parsed, self._lines.get((kind, digest), ()))


_parsed = cache(parse_declaration)


def _known_lines() -> Iterator[str]:
    """The files in `known/` have one declaration a line, spaced as a `Signature` prints it."""
    for path in sorted(_KNOWN.glob("*.txt")):
        lines = (line.partition("#")[0].strip() for line in path.read_text("utf-8").splitlines())
        yield from filter(None, lines)


def known_signatures() -> Iterator[Signature]:
    return map(_parsed, _known_lines())


@cache
def built_in() -> Catalog:
    return _Table(_known_lines())
