"""What a transaction did, on the makers' own contracts."""

import pytest

from tests.support.makers.aave import AaveV3
from tests.support.makers.base import NEVER, NOBODY, Call, call
from tests.support.makers.delegations import Delegations
from tests.support.makers.entry_point import EntryPoint
from tests.support.makers.openzeppelin import MultiToken, Nft, PermitToken, UupsProxy, Vault
from tests.support.makers.ours import ApprovalOnSpend, Payer, Stranger
from tests.support.makers.permit2 import Permit2
from tests.support.makers.safe import Safe
from tests.support.makers.uniswap import UniswapV2
from tests.transactions.support import ETHER

USD = 10**6


@pytest.fixture(params=["geth", "untraced"])
def endpoint(request):
    return request.param


def lead(found):
    """The sentence after the status."""
    return found.conclusion.split(". ")[1]


def approvals(found):
    rows = (e for e in found.data["events"] if e["kind"] not in ("erc20", "erc721"))
    return [(e["kind"], e["through"], e["flags"]) for e in rows]


def test_a_transfer(anvil, usd, tell):
    me, other = anvil.accounts[:2]
    found = tell(usd.transfer(other, 5 * USD))
    assert lead(found) == f"{me} sent 5 USD to {other}"
    assert (found.data["function"], found.data["arguments"]) == (
        "transfer(address,uint256)",
        [other, "5000000"],
    )
    assert found.conclusion.startswith(found.data["summary"])


def test_liquidity_a_swap_and_a_wrap(anvil, usd, tell):
    me, router = anvil.accounts[0], UniswapV2(anvil)
    weth = router.weth.address
    chain = {"wrapped": weth, "tokens": {"USD": usd.address, "WETH": weth}}
    assert lead(tell(router.weth.wrap(3 * ETHER), **chain)).endswith("the native coin into 3 WETH")
    added = tell(router.add_liquidity(usd.address, 2000 * USD, weth, ETHER), **chain)
    assert lead(added).startswith(f"{me} deposited 2000 USD, 1 WETH with ")
    swapped = tell(router.tokens_for_tokens([usd.address, weth], 2000 * USD), **chain)
    assert lead(swapped) == f"{me} swapped 2000 USD for 0.499248873309964947 WETH"
    assert lead(tell(router.weth.unwrap(ETHER), **chain)) == f"{me} unwrapped 1 WETH"


def test_lending(anvil, usd, tell):
    (me, other), pool = anvil.accounts[:2], AaveV3(anvil)
    pool.list_token(token := usd.address)
    at = pool.address
    assert lead(tell(pool.supply(token, 900 * USD))).startswith(
        f"{me} deposited 900 USD with {at},"
    )
    assert lead(tell(pool.borrow(token, 100 * USD))) == f"{me} borrowed 100 USD from {at}"
    assert lead(tell(pool.repay(token, 40 * USD))) == f"{me} repaid 40 USD to {at}"
    assert lead(tell(pool.withdraw(token, USD))).startswith(f"{me} withdrew 1 USD from {at}, and")
    for_another = tell(pool.supply(token, USD, on_behalf_of=other))
    assert lead(for_another) == f"{me} deposited 1 USD with {at}, for {other}"


def test_a_vault_names_for_whom(anvil, usd, tell):
    (a, b, c), vault = anvil.accounts[:3], Vault(anvil, usd.address)
    found = tell(vault.deposit(100 * USD, receiver=b))
    assert lead(found) == f"{a} deposited 100 USD with {vault.address}, for {b}"
    found = tell(vault.withdraw(10 * USD, sender=b, receiver=c))
    assert lead(found).startswith(f"{b} withdrew 10 USD from {vault.address}, for {c}, and gave 10")


def test_nfts(anvil, tell):
    (me, other), nft, items = anvil.accounts[:2], Nft(anvil), MultiToken(anvil)
    assert lead(tell(nft.mint(me, 7))) == f"NFT 7 of collection {nft.address} was minted for {me}"
    assert lead(tell(nft.approve(other, 7))).startswith(f"{me} let {other} move NFT 7 of")
    assert lead(tell(nft.approve_all(other))).startswith(f"{me} approved {other} to move all its")
    for item in (1, 2):
        items.mint(me, item, 5)
    found = tell(items.transfer_batch(me, other, [1, 2], [3, 4]))
    rows = [(e["kind"], e["token_id"], e["amount"]["amount"]) for e in found.data["events"]]
    assert (rows, found.data["net"]) == ([("erc1155", "1", "3"), ("erc1155", "2", "4")], [])
    assert lead(found).startswith(
        f"{me} sent 3 of item 1 of collection {items.address}, 4 of item 2"
    )


def test_an_upgrade_and_a_new_owner(anvil, tell):
    proxy, other = UupsProxy(anvil), anvil.accounts[1]
    found = tell(proxy.upgrade())
    assert lead(found).endswith(f"was upgraded to the code at {proxy.implementation}")
    assert lead(tell(proxy.transfer_ownership(other))).endswith(f"its owner became {other}")


@pytest.mark.parametrize("l2", [False, True])
def test_a_safes_batch_is_the_safes_doing(anvil, usd, tell, l2):
    safe, (_, b, c, relayer) = Safe(anvil, l2=l2, wei=ETHER), anvil.accounts[:4]
    usd.mint(safe.address, 9 * USD)
    calls = [
        call(usd.address, "transfer(address,uint256)", c, 5 * USD),
        call(usd.address, "approve(address,uint256)", b, 2**256 - 1),
        Call(b, ETHER),
    ]
    found = tell(safe.batch(calls, sender=relayer))
    for deed in (f"sent 5 USD to {c}", f"sent 1 ETH to {b}", f"approved {b} to spend an unlimited"):
        assert f"{safe.address} {deed}" in found.conclusion
    assert [(x["caller"], x["to"], x["function"]) for x in found.data["calls"]] == [
        (safe.address, safe.multi_send, "multiSend(bytes)"),
        (safe.address, usd.address, "transfer(address,uint256)"),
        (safe.address, usd.address, "approve(address,uint256)"),
        (safe.address, b, None),
    ]
    assert found.data["left_out"]["undecoded"] == 0


def test_a_user_operations_batch_is_the_accounts_doing(anvil, usd, tell):
    entry_point, other = EntryPoint(anvil), anvil.accounts[2]
    account = entry_point.account(anvil.accounts[1])
    usd.mint(account.address, 9 * USD)
    pay = call(usd.address, "transfer(address,uint256)", other, 2 * USD)
    found = tell(entry_point.handle_ops([account.batch_operation([pay, pay])]))
    assert lead(found) == f"{account.address} sent 4 USD to {other}"
    assert [x["caller"] for x in found.data["calls"]] == [account.address] * 2


@pytest.mark.parametrize("paid", [1, 500])
def test_a_payment_beside_a_swap_is_no_part_of_its_price(anvil, usd, tell, paid):
    safe, router, payee = Safe(anvil), UniswapV2(anvil), anvil.accounts[4]
    router.add_liquidity_eth(usd.address, 100_000 * USD, 50 * ETHER)
    usd.mint(safe.address, 600 * USD)
    swap = "swapExactTokensForTokens(uint256,uint256,address[],address,uint256)"
    path = [usd.address, router.weth.address]
    calls = [
        call(usd.address, "approve(address,uint256)", router.address, 100 * USD),
        call(router.address, swap, 100 * USD, 0, path, safe.address, NEVER),
        call(usd.address, "transfer(address,uint256)", payee, paid * USD),
    ]
    found = tell(safe.batch(calls))
    assert f"{safe.address} swapped 100 USD for 0.049" in found.conclusion
    assert f"{safe.address} sent {paid} USD to {payee}." in found.conclusion


def test_a_swap_names_who_else_got_its_proceeds(anvil, usd, tell_on):
    (me, *_, other), router = anvil.accounts[:5], UniswapV2(anvil)
    router.add_liquidity_eth(usd.address, 100_000 * USD, 50 * ETHER)
    router.be_approved(usd.address, USD)
    swap = "swapExactTokensForETH(uint256,uint256,address[],address,uint256)"
    receipt = router.attempt(swap, USD, 0, [usd.address, router.weth.address], other, NEVER)
    told = lead(tell_on("geth", receipt, wrapped=router.weth.address))
    assert told.startswith(f"{me} swapped 1 USD for 0.00049")
    assert told.endswith(f" ETH, which went to {other}")


def test_borrowed_code_is_not_taken_at_its_functions_name(anvil, tell):
    safe, code, other = Safe(anvil), Payer(anvil).address, anvil.accounts[1]
    found = tell(safe.borrow_code(call(code, "forward(address)", other)))
    assert f"by DELEGATECALL, which gives the code at {code} full control" in found.conclusion
    assert [x["is_delegate"] for x in found.data["calls"]] == [True]


def test_an_accounts_deposit_at_its_entry_point_is_not_its_gas(anvil, tell_on):
    entry_point, other = EntryPoint(anvil), anvil.accounts[2]
    account = entry_point.account(anvil.accounts[1], 5 * ETHER)
    deposit = call(entry_point.address, "depositTo(address)", account.address, value=2 * ETHER)
    withdrawal = call(entry_point.address, "withdrawTo(address,uint256)", other, ETHER)
    first, second = (
        lead(tell_on("geth", entry_point.handle_ops([account.operation(each)])))
        for each in (deposit, withdrawal)
    )
    assert first.startswith(account.address) and " 2 ETH " in first
    assert second == f"{account.address} withdrew 1 ETH from {entry_point.address}, for {other}"


def test_a_strangers_log_of_an_operation_is_its_word_alone(anvil, tell):
    victim, stranger = EntryPoint(anvil).account(anvil.accounts[1]).address, Stranger(anvil)
    found = tell(stranger.attempt("claimOperationOf(address)", victim))
    assert f"By the log of {stranger.address}, which is no EntryPoint that" in found.conclusion
    assert f"but logged that what it ran for {victim} failed" in found.conclusion


def test_data_that_only_looks_like_a_safes_names_no_call(anvil, usd, tell):
    fields = "address,uint256,bytes,uint8,uint256,uint256,uint256,address,address,bytes"
    arguments = (anvil.accounts[1], 99 * ETHER, b"", 0, 0, 0, 0, NOBODY, NOBODY, b"")
    found = tell(anvil.send(anvil.accounts[2], f"execTransaction({fields})", *arguments))
    assert (found.data["calls"], "99 ETH" in found.conclusion) == ([], False)


def test_a_permit_is_the_owners_approval(anvil, tell):
    owner, spender, relayer = anvil.accounts[:3]
    found = tell(PermitToken(anvil).permit(owner, spender, 2**256 - 1, relayer))
    assert approvals(found) == [("approval", "permit", ["unlimited"])]
    assert lead(found).startswith(f"{owner} approved {spender} to spend an unlimited amount")
    assert lead(found).endswith("by a signed permit")


def test_so_is_one_that_an_unknown_function_hands_in(anvil, tell):
    owner, token, wrapper = anvil.accounts[1], PermitToken(anvil), Stranger(anvil)
    signed = token.signed(owner, wrapper.address, ETHER)
    redeem = "redeem(address,address,uint256,uint256,uint8,bytes32,bytes32)"
    found = tell(wrapper.attempt(redeem, token.address, owner, ETHER, NEVER, *signed))
    assert approvals(found) == [("approval", "permit", [])]
    assert lead(found).startswith(f"{owner} approved {wrapper.address} to spend 1 ")


def test_a_contracts_own_unlimited_approval_is_told(anvil, usd, tell):
    contract, spender = Stranger(anvil), anvil.accounts[1]
    found = tell(contract.attempt("openUp(address,address)", usd.address, spender))
    assert lead(found).startswith(f"{contract.address} approved {spender} to spend an unlimited")
    assert "permit" not in found.conclusion


def test_96_bits_are_unlimited_on_a_token_whose_supply_fits_in_them(anvil, usd, tell):
    found = tell(usd.approve(anvil.accounts[1], 2**96 - 1))
    assert "to spend an unlimited" in lead(found)
    assert "unlimited" not in lead(tell(usd.approve(anvil.accounts[1], 2**96 - 2)))


def test_permit2s_allowance_is_an_approval_of_the_token(anvil, usd, tell):
    (owner, spender, other), permit2 = anvil.accounts[:3], Permit2(anvil)
    permit2.enable(usd.address, owner)
    found = tell(permit2.permit(usd.address, owner, spender, 2**160 - 1, other, 1_900_000_000))
    (row,) = found.data["events"]
    assert (row["token"], row["expires"]) == (usd.address, "2030-03-17T17:46:40Z")
    assert lead(found) == (
        f"{owner} approved {spender} to spend an unlimited amount (USD), inside Permit2, "
        "by a signed permit"
    )
    found = tell(permit2.transfer_from(usd.address, owner, other, 7 * USD, spender))
    assert lead(found) == f"{spender} had 7 USD moved from {owner} to {other}"


@pytest.mark.parametrize("taken", [90, 40])
def test_a_thiefs_transfer_is_not_the_victims_approval(anvil, tell, taken):
    (victim, thief), token = anvil.accounts[:2], ApprovalOnSpend(anvil)
    token.mint(victim, 100 * ETHER)
    assert approvals(tell(token.approve(thief, 90 * ETHER))) == [("approval", None, [])]
    found = tell(token.transfer_from(victim, thief, taken * ETHER, sender=thief))
    assert approvals(found) == [("allowance_left", None, [])]
    assert lead(found).startswith(f"{thief} had {taken} units of token")
    claims = " ".join(line.claim for line in found.report.evidence) + found.conclusion
    assert not any(word in claims for word in ("set the allowance", "approved", "revoked"))


def test_nor_is_one_that_a_contract_makes(anvil, tell):
    me, token, router = anvil.accounts[0], ApprovalOnSpend(anvil), UniswapV2(anvil)
    token.mint(me, 100 * ETHER)
    found = tell(router.add_liquidity_eth(token.address, ETHER, ETHER))
    assert ("allowance_logged", None, []) in approvals(found)
    assert "revoked" not in found.conclusion and "approved" not in found.conclusion


def test_a_strangers_empty_transfer_is_flagged(anvil, usd, tell):
    victim, stranger, twin = anvil.accounts[:3]
    found = tell(usd.transfer_from(victim, twin, 0, sender=stranger))
    assert [e["flags"] for e in found.data["events"]] == [["zero_value"]]
    assert f"Beware: it logs an empty transfer from {victim} to {twin}" in found.conclusion
    assert f"{victim} sent" not in found.line("log:0").claim
    assert "Beware" not in tell(usd.transfer(twin, 0)).conclusion


def test_delegations_and_which_are_in_force(anvil, tell):
    code = Payer(anvil).address
    mixed = Delegations(anvil).mixed(code)
    found = tell(mixed.receipt)
    assert [
        (x["account"], x["delegate"], x["delegate_now"]) for x in found.data["delegations"]
    ] == [
        (mixed.sender, code, code),
        (mixed.sponsored, code, code),
        (mixed.cleared, NOBODY, NOBODY),
        (mixed.invalid, code, NOBODY),
    ]
    assert f"{mixed.sponsored} signed a delegation to the code at {code}" in found.conclusion
    assert f"{mixed.invalid} runs no code" in found.conclusion
