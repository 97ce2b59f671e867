"""One task reads one state, or says why it cannot."""

import pytest

from tests.support import proxy as f
from tests.support.product import call
from tests.support.proxy import proxy

BACKENDS = pytest.mark.parametrize(
    "faults", [(), (f.rejects_hash,), (f.ignores_hash,)], ids=["heeds", "rejects", "ignores"]
)


@BACKENDS
def test_the_pin_holds_while_the_chain_grows(young, faults):
    with proxy(young.url, *faults) as p:
        before = young.total()
        result = young.after_pin(young.mint, young.balance_call(), rpc=p.url)
        assert result.data["raw_amount"] == str(before)
        result = young.after_pin(young.mint, young.scan_call(), rpc=p.url)
        assert result.data["count"] == len(young.mints) - 1


@BACKENDS
@pytest.mark.parametrize("tool", ["balance_call", "scan_call"])
def test_a_reorg_after_the_pin_is_reported(young, faults, tool):
    def reorg():
        young.node.rpc("anvil_reorg", 2, [])

    with proxy(young.url, *faults) as p:
        result = young.after_pin(reorg, getattr(young, tool)(), rpc=p.url)
    assert (result.status, result.error.code) == ("unavailable", "reorg")


def test_a_backend_that_answers_0x_to_a_hash_is_read_by_number(young):
    with proxy(young.url, f.when(f.by_hash, f.give("0x"))) as p:
        assert young.balance(p.url).data["raw_amount"] == str(young.total())


@BACKENDS
def test_a_balancer_with_a_lagging_backend_gives_the_pinned_state(young, faults):
    with proxy(young.url, *faults) as p:
        behind = f.every(3, f.whole(f.lagging(2)))
        for request in [young.balance_call(), young.scan_call()] * 3:
            p.faults[:] = faults
            result = young.after_pin(lambda b=behind: p.faults.append(b), request, rpc=p.url)
            assert result.facts[0].value in (str(young.total()), str(len(young.mints)))


def test_a_pin_that_is_pruned_mid_task_is_reported_or_read_elsewhere(young):
    def grow():
        young.node.rpc("anvil_mine", 5)

    with proxy(young.url, f.older_than(3, f.fail(-32000, "missing trie node 5f3c"))) as p:
        result = young.after_pin(grow, young.balance_call(), rpc=p.url)
        assert result.error.code == "history_pruned"
        result = young.after_pin(grow, young.balance_call(), rpc=[p.url, young.url])
        assert result.provenance["endpoint_id"] == "backup-1"


def test_0x_from_a_pruned_block_is_not_taken_for_a_contract_that_is_no_token(story):
    old = {"block": story.mints[0][0]}
    with proxy(story.url, f.older_than(50, f.give("0x"), ["eth_call"])) as p:
        assert call(*story.balance_call(**old), rpc=p.url).error.code == "history_pruned"
    absent = call(*story.balance_call(token=story.me, **old), rpc=story.url)
    assert absent.error.code == "no_contract"
