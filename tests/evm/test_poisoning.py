import pytest

from blockcite.evm.flags import Flag
from blockcite.evm.values import Address
from blockcite.ledger.movement import Kind, Movement
from blockcite.ledger.poisoning import flags_of, look_alikes

ME, REAL, FAKE = (Address.of(bytes([fill]) * 20) for fill in (0x77, 1, 2))
# The twins sort on either side of the friend, so an order by address would show.
LOW, FRIEND, HIGH = (Address.of(b"\xab\xcd" + bytes([n]) * 16 + b"\x12\x34") for n in (1, 2, 3))


def sent(to, amount=1, token=REAL):
    return Movement(0, 0, None, token, ME, to, amount)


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


def test_the_coin_can_be_poisoned_too_and_may_have_no_counterparty():
    fee = sent(None, token=None)._replace(kind=Kind.FEE)
    newest_first = [sent(LOW, token=None), fee, sent(FRIEND, token=None)]
    twins = look_alikes(newest_first, ME, {FAKE})
    flags = [flags_of(each, ME, {FAKE}, twins) for each in newest_first]
    assert flags == [[Flag.LOOK_ALIKE_ADDRESS], [], []]
