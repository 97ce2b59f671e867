"""Signatures, arguments, replies and logs that nobody meant well by."""

from contextlib import suppress

import eth_abi
import pytest
from hypothesis import given
from hypothesis import strategies as st

from blockcite.evm.abi import codec
from blockcite.evm.abi.arguments import parse_arguments, spell_argument
from blockcite.evm.abi.codec import decode, decode_log, encode
from blockcite.evm.abi.signatures import Parameter, Signature, parse_signature
from blockcite.evm.values import ZERO_ADDRESS, Address, Log
from blockcite.runtime import Untrusted
from blockcite.tools.contracts.failures import reverted
from blockcite.tools.contracts.values import Listing

PLAIN_TEXT = st.text("abc1,()[]'é币", max_size=8)
ELEMENTARY = {
    "bool": st.booleans(),
    "address": st.binary(min_size=20, max_size=20).map(Address.of),
    "uint8": st.integers(0, 255),
    "uint256": st.integers(0, 2**256 - 1),
    "int24": st.integers(-(2**23), 2**23 - 1),
    "int256": st.integers(-(2**255), 2**255 - 1),
    "bytes3": st.binary(min_size=3, max_size=3),
    "bytes": st.binary(max_size=40),
    "string": PLAIN_TEXT,
}


def array_of(item, length):
    return Parameter(item.base, (*item.arrays, length), item.components)


TYPES = st.recursive(
    st.builds(Parameter, st.sampled_from(list(ELEMENTARY))),
    lambda inner: (
        st.builds(array_of, inner, st.sampled_from(["[]", "[2]"]))
        | st.lists(inner, min_size=1, max_size=3).map(lambda p: Parameter("tuple", (), tuple(p)))
    ),
    max_leaves=5,
).filter(lambda parameter: parameter.depth <= 5)
PARAMETERS = st.lists(TYPES, min_size=1, max_size=3).map(tuple)
WORDS = st.sampled_from([0, 1, 2, 32, 64, 96, 128, 2**16, 2**32, 2**63, 2**255, 2**256 - 1])
HOSTILE = st.lists(WORDS, max_size=12).map(lambda words: b"".join(w.to_bytes(32) for w in words))
PIECES = [
    *"()[],;{}/* \n0",
    "uint",
    "bytes33",
    "tuple",
    "indexed",
    "returns",
    "override",
    "f",
    "币",
]


def values_of(parameter):
    if parameter.arrays:
        least, most = (0, 2) if parameter.arrays[-1] == "[]" else (2, 2)
        return st.lists(values_of(parameter.item), min_size=least, max_size=most)
    if parameter.components:
        return st.tuples(*map(values_of, parameter.components))
    return ELEMENTARY[parameter.base]


FILLED = PARAMETERS.flatmap(lambda p: st.tuples(st.just(p), st.tuples(*map(values_of, p))))


def comparable(value):
    if isinstance(value, list | tuple):
        return [comparable(item) for item in value]
    return value.untrusted_text if isinstance(value, Untrusted) else value


def words(*numbers):
    return b"".join(number.to_bytes(32) for number in numbers)


def outputs(types):
    return parse_signature(f"f()({types})", "function").outputs


@given(PARAMETERS, PARAMETERS)
def test_a_signature_is_read_back_as_it_is_spelled(inputs, returned):
    signature = Signature("function", "f", inputs, returned)
    assert parse_signature(str(signature), "function") == signature
    assert all(eth_abi.is_encodable_type(each.type) for each in inputs)


@given(st.lists(st.sampled_from(PIECES), max_size=20), st.sampled_from(["function", "event"]))
def test_any_text_is_a_signature_or_a_value_error(pieces, kind):
    try:
        signature = parse_signature("f(" + "".join(pieces), kind)
    except ValueError as error:
        assert str(error).isascii()
    else:
        assert parse_signature(str(signature), kind) == signature


@pytest.mark.parametrize("text", ["f(" * 1900, "f(" + "(" * 3000, "f(uint" + "[]" * 1900 + ")"])
def test_a_deep_signature_is_refused(text):
    with pytest.raises(ValueError, match=r"nests|needs a type"):
        parse_signature(text, "function")


@given(FILLED)
def test_arguments_and_replies_make_the_round_trip_of_eth_abi(filled):
    parameters, values = filled
    theirs = eth_abi.encode([each.type for each in parameters], values)
    parsed = parse_arguments(parameters, list(map(spell_argument, values)))
    assert encode(parameters, parsed) == theirs
    assert comparable(decode(parameters, theirs, exactly=True)) == comparable(values)


@given(TYPES, st.text("[](),\"' -0x1e.true٣\n", max_size=14) | st.text(max_size=10))
def test_any_text_is_an_argument_that_encodes_or_a_value_error(parameter, text):
    try:
        parsed = parse_arguments([parameter], [text])
    except ValueError as error:
        assert str(error).startswith(f"number 1, of type {parameter.type}, ")
    else:
        assert decode([parameter], encode([parameter], parsed)) is not None


@given(st.text(max_size=20))
def test_spelled_text_cannot_leave_its_quotes_or_point_at_a_fact(text):
    inside = spell_argument(text)[1:-1].replace("\\\\", "").replace('\\"', "")
    assert inside.isprintable() and "  " not in inside and not set(inside) & set('"{}')


@given(FILLED, st.lists(st.tuples(st.integers(0, 30), WORDS), max_size=3), HOSTILE)
def test_a_hostile_reply_decodes_as_eth_abi_has_it_or_not_at_all(filled, edits, noise):
    parameters, values = filled
    damaged = bytearray(encode(parameters, values))
    for index, word in edits:
        at = 32 * index % len(damaged)
        damaged[at : at + 32] = word.to_bytes(32)
    for data in (bytes(damaged), noise, bytes(damaged[:-1])):
        if (ours := decode(parameters, data)) is None:
            continue
        assert len(Listing(parameters, ours, most=5).found) <= 5
        with suppress(UnicodeDecodeError):
            theirs = eth_abi.decode([each.type for each in parameters], data, strict=False)
            if "string" not in str(parameters):  # ours are cut, and need not be UTF-8
                assert str(comparable(ours)).lower() == str(comparable(theirs)).lower()


@given(PARAMETERS, st.lists(st.booleans(), min_size=3), st.lists(WORDS, max_size=3), HOSTILE)
def test_a_hostile_log_gives_a_value_for_each_parameter_or_none(parameters, marks, topics, data):
    marked = (f"{p.type}{' indexed' * mark}" for p, mark in zip(parameters, marks, strict=False))
    event = parse_signature(f"E({','.join(marked)})", "event")
    log = Log(1, 0, "0x", ZERO_ADDRESS, (event.topic, *map(words, topics)), data)
    values = decode_log(event, log)
    assert values is None or len(Listing(event.inputs, values, most=200).data) == len(parameters)


@given(st.sampled_from(["08c379a0", "4e487b71", "deadbeef", "00"]), HOSTILE | st.binary())
def test_no_revert_puts_its_own_words_in_the_message(selector, data):
    message = reverted(bytes.fromhex(selector) + data).message
    assert message.isascii() and len(message) < 100


def test_only_the_padding_of_bytes_may_be_missing():
    assert decode(outputs("bytes"), words(32, 3) + b"abc") == (b"abc",)
    assert decode(outputs("bytes"), words(32, 3) + b"ab") is None


@pytest.mark.parametrize(
    ("types", "data"),
    [
        ("uint256[]", words(32, 2**255)),
        ("uint256[]", words(32, 2**40, 1)),
        ("bytes", words(32, 2**62)),
        ("bytes", words(32, 33, 1)),
        ("string", words(2**255)),
        ("uint256[99999][99999][99999]", words(*[1] * 100)),
        ("string[99999][99999]", words(*[32] * 100)),
        ("uint256[][][][][][]", words(32, *[32] * 100)),
        ("bytes[]", words(32, 500, *[500 * 32] * 500, 50_000) + bytes(50_000)),
    ],
    ids=lambda value: value if isinstance(value, str) else "",
)
def test_loops_and_huge_lengths_cost_a_bounded_number_of_reads(types, data, monkeypatch):
    stream, reads = codec._metered_stream(), []
    read = stream.read
    monkeypatch.setattr(stream, "read", lambda self, size: reads.append(size) or read(self, size))
    assert decode(outputs(types), data) is None
    assert len(reads) <= 8 * len(data) + 10
