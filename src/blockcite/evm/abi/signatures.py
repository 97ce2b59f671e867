"""Signatures as people write them, with or without names: `Staked(address indexed who, uint x)`."""

import re
from dataclasses import dataclass
from functools import cached_property
from typing import Literal

from blockcite.evm.values import keccak

SignatureKind = Literal["function", "event", "error"]

MAX_LENGTH = 4000
MAX_DEPTH = 8
"""Of tuples and arrays within each other."""

_NAME = re.compile(r"[A-Za-z_$][A-Za-z0-9_$]*")
_PIECE = re.compile(rf"{_NAME.pattern}|\[\s*[0-9]*\s*\]|\S")
_ARRAY = re.compile(r"\[([1-9][0-9]{0,4})?\]")
_ALIASES = {"uint": "uint256", "int": "int256", "byte": "bytes1"}
_ELEMENTARY = {
    *("address", "bool", "bytes", "string", "function"),
    *(f"bytes{size}" for size in range(1, 33)),
    *(f"{sign}int{bits}" for sign in ("u", "") for bits in range(8, 257, 8)),
}
_LOCATIONS = ("memory", "calldata", "storage", "payable")
_MODIFIERS = (
    *("external", "public", "view", "pure", "constant", "payable", "nonpayable"),
    *("virtual", "override"),
)
_TOPICS = ("index_topic_1", "index_topic_2", "index_topic_3")
"""How Etherscan marks an indexed parameter, before its type."""
_COMMENT = re.compile(r"//[^\n]*|/\*.*?(?:\*/|$)", re.S)
_EXAMPLES = {
    "function": "balanceOf(address)(uint256)",
    "event": "Staked(address indexed who, uint256 amount)",
    "error": "Expired(uint256 deadline)",
}


@dataclass(frozen=True)
class Parameter:
    base: str
    """An elementary type, or `tuple`."""
    arrays: tuple[str, ...] = ()
    """Such as `[]` and `[3]`, innermost first."""
    components: tuple["Parameter", ...] = ()
    name: str = ""
    indexed: bool = False

    @cached_property
    def type(self) -> str:
        """As it is hashed."""
        return (_types(self.components) if self.components else self.base) + "".join(self.arrays)

    @cached_property
    def item(self) -> "Parameter":
        """Of an array."""
        return Parameter(self.base, self.arrays[:-1], self.components)

    @cached_property
    def depth(self) -> int:
        return len(self.arrays) + max((1 + each.depth for each in self.components), default=0)

    def __str__(self) -> str:
        base = _declared(self.components) if self.components else self.base
        words = (base + "".join(self.arrays), "indexed" * self.indexed, self.name)
        return " ".join(filter(None, words))


@dataclass(frozen=True)
class Signature:
    kind: SignatureKind
    name: str
    inputs: tuple[Parameter, ...]
    outputs: tuple[Parameter, ...] = ()

    @cached_property
    def canonical(self) -> str:
        """What is hashed: `transfer(address,uint256)`."""
        return self.name + _types(self.inputs)

    @cached_property
    def topic(self) -> bytes:
        return keccak(self.canonical.encode())

    @property
    def selector(self) -> bytes:
        return self.topic[:4]

    def __str__(self) -> str:
        """With its names, as `cast` takes it and as `parse_signature` reads it back."""
        return self.name + _declared(self.inputs) + _declared(self.outputs) * bool(self.outputs)


def _types(parameters: tuple[Parameter, ...]) -> str:
    return f"({','.join(each.type for each in parameters)})"


def _declared(parameters: tuple[Parameter, ...]) -> str:
    return f"({', '.join(map(str, parameters))})"


def parse_signature(text: str, kind: SignatureKind) -> Signature:
    """Takes `cast`'s form and Solidity's. A `ValueError` says what is wrong."""
    if len(text) > MAX_LENGTH:
        raise ValueError(f"is longer than {MAX_LENGTH} characters")
    declared = _COMMENT.sub(" ", text).partition("{")[0]
    pieces = _Pieces(declared.strip().removesuffix(";"))
    if pieces.peek(1) != "(":
        pieces.skip(kind)
    if not _NAME.fullmatch(name := pieces.take()) or pieces.peek() != "(":
        example = _EXAMPLES[kind]
        raise ValueError(f'must start with a name and its types in brackets, as in "{example}"')
    inputs = pieces.parameters(depth=0, may_be_indexed=kind == "event")
    outputs: tuple[Parameter, ...] = ()
    if kind == "function":
        pieces.skip_modifiers()
        outputs = pieces.parameters(depth=0) if pieces.peek() == "(" else ()
    if pieces.peek() == "anonymous":
        raise ValueError("is anonymous, and so has no topic by which its logs could be found")
    if pieces.peek():
        raise ValueError(f"has {pieces.described()} after its last bracket")
    if sum(each.indexed for each in inputs) > 3:
        raise ValueError("has more than three indexed parameters")
    if any(each.depth > MAX_DEPTH for each in (*inputs, *outputs)):
        raise ValueError(f"nests more than {MAX_DEPTH} deep")
    return Signature(kind, name, inputs, outputs)


def parse_declaration(text: str) -> Signature:
    """One that starts with its kind, as in `error Expired(uint256 deadline)`."""
    match text.split(maxsplit=1):
        case ["function" | "event" | "error" as kind, _]:
            return parse_signature(text, kind)
    raise ValueError("must start with function, event or error")


def _advice_on(word: str) -> str:
    """For a word that stands where a type should."""
    if word[:1].isupper():
        return "; a contract is address, an enum is uint8, and a struct is its types in brackets"
    return "; values are no part of a signature" if word.isdigit() else ""


class _Pieces:
    """The words and signs of a signature, taken from left to right."""

    def __init__(self, text: str) -> None:
        self._rest = ["".join(piece.split()) for piece in reversed(_PIECE.findall(text))]

    def peek(self, ahead: int = 0) -> str:
        return self._rest[-1 - ahead] if ahead < len(self._rest) else ""

    def take(self) -> str:
        return self._rest.pop() if self._rest else ""

    def skip(self, *words: str) -> bool:
        before = len(self._rest)
        while self.peek() in words:
            self.take()
        return len(self._rest) < before

    def skip_modifiers(self) -> None:
        """Before `returns` they may be any, such as `onlyRole(ADMIN)`."""
        if _NAME.fullmatch(self.peek()) and "returns" in self._rest:
            while self.take() != "returns":
                pass
        else:
            self.skip(*_MODIFIERS)

    def described(self) -> str:
        return ascii(self.peek()[:40]) if self.peek() else "its end"

    def parameters(self, depth: int, may_be_indexed: bool = False) -> tuple[Parameter, ...]:
        if depth > MAX_DEPTH:
            raise ValueError(f"nests more than {MAX_DEPTH} deep")
        found: list[Parameter] = []
        self.take()
        while self.peek() != ")":
            if found and self.peek() != ",":
                raise ValueError(f"needs a comma or a closing bracket before {self.described()}")
            if found:
                self.take()
            found.append(self._parameter(depth, may_be_indexed))
        self.take()
        return tuple(found)

    def _parameter(self, depth: int, may_be_indexed: bool) -> Parameter:
        is_a_topic = may_be_indexed and self.skip(*_TOPICS)
        self.skip("tuple")
        base, components = "tuple", self.parameters(depth + 1) if self.peek() == "(" else None
        if components is None:
            if (base := _ALIASES.get(self.peek(), self.peek())) not in _ELEMENTARY:
                fault = f"needs a type such as uint256 in place of {self.described()}"
                raise ValueError(fault + _advice_on(base))
            self.take()
        elif not components:  # any number of them would fit in no data
            raise ValueError("has an empty tuple")
        self.skip("payable")
        arrays = []
        while self.peek().startswith("["):
            if not _ARRAY.fullmatch(self.peek()):
                raise ValueError(f"needs [] or a length of 1 to 99999 for {self.described()}")
            arrays.append(self.take())
        self.skip(*_LOCATIONS)
        indexed = (may_be_indexed and self.skip("indexed")) or is_a_topic
        name = self.take() if _NAME.fullmatch(self.peek()) else ""
        return Parameter(base, tuple(arrays), components or (), name, indexed)
