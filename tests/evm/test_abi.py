import eth_abi
from eth_utils import function_signature_to_4byte_selector
from hypothesis import given
from hypothesis import strategies as st

from blockcite.evm import abi
from blockcite.evm.values import Address, Reverted

uints = st.integers(0, 2**256 - 1)
addresses = st.binary(min_size=20, max_size=20).map(Address.of)
# Random bytes hardly ever hold a usable offset or length, so most words are small.
words = st.sampled_from([0, 1, 31, 32, 33, 64, 96, 2**255]) | uints
replies = st.binary(max_size=130) | st.lists(words, max_size=6).map(
    lambda numbers: b"".join(number.to_bytes(32) for number in numbers)
)


@given(addresses, uints, st.binary(min_size=4, max_size=4))
def test_calldata_agrees_with_eth_abi(address, number, tag):
    signature, values = "f(address,uint256,bytes4)", (address, number, tag)
    encoded = eth_abi.encode(["address", "uint256", "bytes4"], values)
    selector = function_signature_to_4byte_selector(signature)
    assert abi.encode_call(signature, *values) == selector + encoded


@given(uints, addresses, st.binary(max_size=100))
def test_what_eth_abi_encodes_is_decoded(number, address, data):
    reply = eth_abi.encode(["uint256", "address", "bytes"], [number, address, data])
    assert (abi.uint(reply), abi.address(reply, 1), abi.dynamic(reply, 2)) == (
        number,
        address,
        data,
    )
    assert reply[96:] == abi.tail(data)


@given(st.text(max_size=60).filter(lambda text: not text.endswith("\0")))
def test_strings_and_revert_reasons_are_decoded(text):
    reply = eth_abi.encode(["string"], [text])
    assert abi.text(reply).untrusted_text == text
    assert abi.revert_reason(Reverted(bytes.fromhex("08c379a0") + reply)).untrusted_text == text


@given(replies)
def test_any_reply_gives_nothing_or_what_eth_abi_gives(reply):
    for kind, decode in [("uint256", abi.uint), ("address", abi.address), ("bytes", abi.dynamic)]:
        assert decode(Reverted(reply)) is None
        if (ours := decode(reply)) is not None:
            (theirs,) = eth_abi.decode([kind], reply, strict=False)
            assert ours == (Address.parse(theirs) if kind == "address" else theirs)
    assert (abi.text(reply) is None) == (len(reply) != 32 and abi.dynamic(reply) is None)


def test_bytes32_and_overlong_names_are_read():
    assert abi.text(b"MKR".ljust(32, b"\0")).untrusted_text == "MKR"
    long = abi.text(eth_abi.encode(["string"], ["😀" * 5000]))
    assert (long.untrusted_text, "truncated" in long.flags) == ("😀" * 256, True)
