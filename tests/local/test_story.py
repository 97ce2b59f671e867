from asyncio import run

import pytest
from eth.chains.base import Chain
from eth.db.atomic import AtomicDB
from eth.vm.forks.prague import PragueVM

from blockcite.evm.values import Address, Reverted, iso_time, keccak
from blockcite.local import demo_addresses as demo
from blockcite.local.demo_addresses import ALICE, BOB, DEUR, DGOLD, DUSD, POOL, STORY_END
from blockcite.local.miner import Miner, calldata
from blockcite.local.story import tell
from blockcite.local.theft import tell_theft


def view(chain, to, function, *arguments, block=None):
    return run(chain.call(to, calldata(function, *arguments), run(chain.block(block))))


def balance(chain, token, holder, block=None):
    return int.from_bytes(view(chain, token, "balanceOf(address)", holder, block=block))


def test_the_published_addresses_are_what_a_fresh_build_deploys(chain):
    miner = Miner(demo.CHAIN_ID)
    published = {name: value for name, value in vars(demo).items() if name.isupper()}
    del published["DEMO_CHAIN"], published["STORY_END"], published["FULL"]
    built = {**tell(miner), **tell_theft(miner), "HEAD": run(chain.block(None)).number}
    assert {"CHAIN_ID": demo.CHAIN_ID, **built} == published
    assert miner.records == chain.db.wrapped_db.kv_store


def test_every_block_passes_full_validation(chain):
    rules = Chain.configure("Peer", vm_configuration=((0, PragueVM),), chain_id=demo.CHAIN_ID)
    mined = rules(chain.db)
    peer = rules(AtomicDB(chain.db.wrapped_db))
    for number in range(1, run(chain.block(None)).number + 1):
        block = mined.get_canonical_block_by_number(number)
        assert peer.import_block(block).imported_block.hash == block.hash


def test_the_blocks_that_released_reports_cite_never_change(chain):
    released = "0x44930f79cc3760429e6ebd112c27b481abed2ff4a28c240c1a584be5c9c5b049"
    assert run(chain.block(STORY_END)).hash == released


def test_it_spans_45_days(chain):
    assert iso_time(run(chain.block(0)).timestamp) == "2026-01-15T08:14:12Z"
    assert iso_time(run(chain.block(STORY_END)).timestamp) == "2026-03-01T08:14:12Z"


def test_final_balances(chain):
    assert balance(chain, DUSD, ALICE) == 1250_000000
    assert balance(chain, DUSD, BOB) == 980_500000
    assert balance(chain, DGOLD, BOB) > balance(chain, DGOLD, ALICE) > 0
    assert balance(chain, DEUR, ALICE) == 320_000000
    assert balance(chain, demo.FAKE_DUSD, ALICE) == 5_000_000 * 10**18
    assert balance(chain, demo.INJECTED, BOB) == 777 * 10**18
    assert (
        int.from_bytes(view(chain, DUSD, "allowance(address,address)", ALICE, POOL)) == 750_000000
    )
    head = run(chain.block(None))
    assert all(10**18 < run(chain.balance(who, head)) < 5 * 10**18 for who in (ALICE, BOB))
    assert run(chain.balance(demo.UNUSED, head)) == run(chain.nonce(demo.UNUSED, head)) == 0


def test_earlier_blocks_keep_their_state(chain):
    history = [balance(chain, DUSD, ALICE, block) for block in (5, 6, 8, 9)]
    assert history == [0, 2000_000000, 1600_000000, 1650_000000]
    genesis = run(chain.block(0))
    assert run(chain.code(DUSD, genesis)) == b""
    assert run(chain.balance(ALICE, genesis)) == 5 * 10**18


@pytest.mark.parametrize("pool", [POOL, demo.SMALL_POOL, demo.WETH_POOL])
def test_a_pool_holds_its_reserves_and_its_factory_knows_it(chain, pool):
    tokens = [Address.of(view(chain, pool, f"token{side}()")[12:]) for side in (0, 1)]
    held = b"".join(balance(chain, token, pool).to_bytes(32) for token in tokens)
    assert view(chain, pool, "getReserves()")[:64] == held
    assert view(chain, pool, "factory()") == demo.FACTORY.word
    assert view(chain, demo.FACTORY, "getPair(address,address)", *tokens) == pool.word


def test_the_euro_is_behind_an_eip_1967_proxy(chain):
    head = run(chain.block(None))
    for name, expected in [("implementation", demo.DEUR_IMPLEMENTATION), ("admin", demo.DEPLOYER)]:
        slot = int.from_bytes(keccak(f"eip1967.proxy.{name}".encode())) - 1
        assert run(chain.storage(DEUR, slot, head)).to_bytes(32) == expected.word
    assert b"DEUR" in view(chain, DEUR, "symbol()")


@pytest.mark.parametrize("token", [DUSD, DEUR])
def test_only_the_owner_mints(chain, token):
    reply = view(chain, token, "mint(address,uint256)", ALICE, 1)
    assert isinstance(reply, Reverted)
    assert b"not the owner" in reply.data
