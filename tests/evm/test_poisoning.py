import pytest

from blockcite.evm.abi.events import Event
from blockcite.evm.values import Address, Log
from blockcite.ledger.poisoning import look_alikes

ME = b"\x77" * 20
REAL, FAKE = Address.of(b"\x01" * 20), Address.of(b"\x02" * 20)
# The twins sort on either side of the friend, so an order by address would show.
LOW, FRIEND, HIGH = (b"\xab\xcd" + bytes([fill]) * 16 + b"\x12\x34" for fill in (1, 2, 3))


def sent(to, amount=1, token=REAL):
    return Event("erc20", ME, to, amount, Log(0, 0, "0x", token, (), b""))


@pytest.mark.parametrize(
    "oldest_first",
    [
        [sent(FRIEND, 5), sent(LOW, 1), sent(HIGH, 9)],
        [sent(FRIEND), sent(LOW), sent(HIGH), sent(FRIEND)],
        [sent(LOW, 0), sent(HIGH, token=FAKE), sent(FRIEND)],
        [sent(FRIEND, 0), sent(LOW, token=FAKE), sent(HIGH, 0)],
    ],
    ids=["all real", "the original comes again", "poison comes first", "none real"],
)
def test_the_original_is_the_oldest_party_with_real_transfers_ahead(oldest_first):
    assert look_alikes(oldest_first[::-1], ME, {FAKE}) == {LOW, HIGH}
