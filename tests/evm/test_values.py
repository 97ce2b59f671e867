import re
from fractions import Fraction

import pytest
from eth_utils import to_checksum_address
from hypothesis import assume, given
from hypothesis import strategies as st

from blockcite.evm.values import Address, Amount, iso_time

raw_addresses = st.binary(min_size=20, max_size=20)


@given(st.integers(0, 2**256 - 1), st.integers(0, 77))
def test_an_amount_is_exact_and_plainly_spelled(raw, decimals):
    amount = Amount.of(raw, decimals)
    assert Fraction(amount.amount) == Fraction(raw, 10**decimals)
    assert re.fullmatch(r"(0|[1-9][0-9]*)(\.[0-9]*[1-9])?", amount.amount)
    assert Amount.of(raw, None) == Amount(str(raw), None, None)


@given(raw_addresses)
def test_every_accepted_spelling_gives_the_checksummed_address(raw):
    expected = to_checksum_address(raw)
    for text in (expected, expected.lower(), expected.upper(), "0x" + raw.hex().upper()):
        assert (Address.parse(text), Address.parse(text).raw) == (expected, raw)


@given(raw_addresses, st.integers(0, 39))
def test_one_letter_in_the_wrong_case_is_refused(raw, at):
    digits = to_checksum_address(raw)[2:]
    wrong = digits[:at] + digits[at].swapcase() + digits[at + 1 :]
    assume(wrong not in (digits, digits.lower(), digits.upper()))
    with pytest.raises(ValueError, match="checksum"):
        Address.parse("0x" + wrong)


@pytest.mark.parametrize("text", ["", "1" * 40, "0x" + "1" * 41, "0x" + "１" * 40, f"0x{1:040}\n"])
def test_what_is_no_address_is_refused(text):
    with pytest.raises(ValueError, match="40 hex digits"):
        Address.parse(text)


def test_any_timestamp_can_be_printed():
    assert [iso_time(0), iso_time(2**64)] == ["1970-01-01T00:00:00Z", "9999-12-31T23:59:59Z"]
