"""Naming calls, logs and errors: by the built-in table first, and then by other people's ABIs."""

from collections.abc import Callable, Sequence
from itertools import islice

from blockcite.evm.abi.catalog import Catalog, Decoded, built_in
from blockcite.evm.abi.codec import Leaf, leaves
from blockcite.evm.abi.signatures import Signature
from blockcite.evm.values import Log
from blockcite.runtime.untrusted import Untrusted

MOST_FOREIGN = 30
_MOST_VALUES = 12
_LONGEST = 1000

Name = str | Untrusted
"""Our own words, or a stranger's text if any part of it is."""


class Decoder:
    def __init__(self, catalogs: Sequence[Catalog]) -> None:
        self._catalogs = catalogs
        self.foreign: dict[Signature, None] = {}
        """Those that were used and are not built in. A report keeps them, to be read again."""

    def event(self, log: Log) -> Decoded | None:
        return self._first(lambda catalog: catalog.event(log))

    def function(self, data: bytes) -> Decoded | None:
        return self._first(lambda catalog: catalog.function(data))

    def error(self, data: bytes) -> Decoded | None:
        return self._first(lambda catalog: catalog.error(data))

    def _first(self, decode: Callable[[Catalog], Decoded | None]) -> Decoded | None:
        found = next(filter(None, map(decode, (built_in(), *self._catalogs))), None)
        if found and not found.is_ours:
            if found.signature not in self.foreign and len(self.foreign) >= MOST_FOREIGN:
                return None
            self.foreign[found.signature] = None
        return found


def name_of(decoded: Decoded, text: str | None = None) -> Name:
    """Its canonical signature, or another `text` that is made of its names."""
    text = text or decoded.signature.canonical
    return text if decoded.is_ours else Untrusted.of(text, limit=_LONGEST)


def with_values(decoded: Decoded) -> Name:
    """As in `Sync(reserve0=5, reserve1=7)`. Integers are bare, and what is long is cut."""
    found = list(islice(leaves(decoded.signature.inputs, decoded.values), _MOST_VALUES + 1))
    shown = [f"{leaf.path}={_spelled(leaf)}" for leaf in found[:_MOST_VALUES]]
    text = f"{decoded.signature.name}({', '.join(shown + ['...'] * len(found[_MOST_VALUES:]))})"
    has_text = any(isinstance(leaf.value, Untrusted) for leaf in found)
    return text if decoded.is_ours and not has_text else Untrusted.of(text, limit=_LONGEST)


def _spelled(leaf: Leaf) -> str:
    match leaf.value:
        case Untrusted(untrusted_text=text):
            return repr(text[:100])
        case bytes(raw):
            return f"0x{raw.hex()}" if len(raw) <= 32 else f"({len(raw)} bytes)"
        case bool(flag):
            return str(flag).lower()
    return str(leaf.value)
