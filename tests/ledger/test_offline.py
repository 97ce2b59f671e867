"""A statement's grades from its proofs alone, and forgers who edit its lines and its claims."""

import json
from dataclasses import replace
from types import SimpleNamespace

import pytest

from blockcite.evm.values import ZERO_ADDRESS
from blockcite.ledger.movement import Kind, Movement, Seen
from blockcite.report.schema import Report
from blockcite.session import money
from blockcite.tools.money import statement
from tests.ledger.support import fee_of, local, made, pay, stated, verdict
from tests.support import proxy as f
from tests.support.indexers import NO_TRACES
from tests.support.makers.base import ETHER
from tests.support.makers.ours import Payer

NOWHERE = "http://127.0.0.1:1"


@pytest.fixture(scope="module")
def world(anvil):
    """Among other things, a payment comes back to the wei, fee and all."""
    me, friend = anvil.accounts[5:7]
    payer, token, since = Payer(anvil), anvil.token("Gold", "G", 6), anvil.head
    got = pay(anvil, friend, me, 3 * ETHER)
    out = pay(anvil, me, friend)
    back = pay(anvil, friend, me, ETHER + fee_of(out))
    anvil.send(token, "mint(address,uint256)", me, 5)
    inner = [payer.forward(me, wei) for wei in (7, 8)]
    pay(anvil, me, friend, 9)
    return SimpleNamespace(me=me, since=since, got=got, out=out, back=back, inner=inner)


def offline(report, **options):
    return verdict(NOWHERE, report, offline=True, **options)


def grade_line(report):
    return next(line for line in report.evidence if line.name == "grade:native")


def outcome(checked, line):
    return next(found.outcome for found in checked.findings if found.id == line.id)


@pytest.fixture
def untraced(anvil):
    with f.proxy(anvil.url, NO_TRACES) as front:
        yield front.url


def test_with_no_trace_and_no_node_every_line_is_proven(untraced, world):
    report = stated(untraced, world.me, since=world.since, with_proofs=True).report
    checked = offline(report, strict=True)
    assert (checked.headline, grade_line(report).value) == ("Verified", "complete")
    assert {line.proof for line in report.evidence} == {"proven"}


def test_a_traced_sender_stays_unproven_and_the_grade_is_proven(anvil, world):
    report = stated(anvil.url, world.me, since=world.since, with_proofs=True).report
    checked = offline(report)
    assert (checked.exit_code, outcome(checked, grade_line(report))) == (0, "proven")
    traced = [line for line in report.evidence if "traced" in line.measure.get("flags", ())]
    assert [outcome(checked, line) for line in traced] == ["unproven"] * 2


def test_without_proofs_or_with_fees_that_no_receipt_holds_complete_is_not_proven(anvil, world):
    assert offline(stated(anvil.url, world.me, since=world.since).report).exit_code == 3

    @f.per_call
    def rollup(request, send):
        reply = send(request)
        if request["method"] == "eth_getTransactionReceipt":
            reply["result"]["l1Fee"] = "0x0"
        return reply

    with f.proxy(anvil.url, rollup) as front:
        op = local(evm="op")
        report = stated(
            front.url, world.me, since=world.since, with_proofs=True, settings=op
        ).report
    assert (grade_line(report).value, grade_line(report).proof) == ("complete", "unproven")
    assert offline(report, settings=op).exit_code == 3


@pytest.mark.parametrize("receipts", [["got"], ["out"], ["out", "back"]])
def test_lines_cannot_be_taken_out(untraced, world, receipts):
    report = stated(untraced, world.me, since=world.since, with_proofs=True).report
    gone = {getattr(world, name)["transactionHash"] for name in receipts}
    kept = [line for line in report.evidence if line.measure.get("tx_hash") not in gone]
    forged = report.model_copy(update={"evidence": kept})
    assert offline(forged).exit_code == verdict(untraced, forged).exit_code == 1


def without(*receipts):
    def edit(ledger, world):
        gone = {getattr(world, name)["transactionHash"] for name in receipts}
        movements = [each for each in ledger.movements if each.tx_hash not in gone]
        sent = {tx: block for tx, block in ledger.sent.items() if tx not in gone}
        return replace(ledger, movements=movements, sent=sent)

    return edit


def pair_gone_and_still_counted(ledger, world):
    return replace(without("out", "back")(ledger, world), sent=ledger.sent)


def pair_gone_and_another_invented(ledger, world):
    edited = without("out", "back")(ledger, world)
    return replace(edited, sent=edited.sent | {"0x" + "ab" * 32: world.since + 2})


def pair_gone_and_a_strangers_counted(ledger, world):
    edited = without("out", "back")(ledger, world)
    return replace(edited, sent=edited.sent | {world.got["transactionHash"]: world.since + 1})


def two_receipts_made_one(ledger, world):
    first, second = (each for each in ledger.movements if each.is_unseen)
    rest = [each for each in ledger.movements if each != first]
    whole = second._replace(amount=first.amount + second.amount)
    return replace(ledger, movements=[whole if each == second else each for each in rest])


def pair_made_smaller(ledger, world):
    hashes = {world.out["transactionHash"], world.back["transactionHash"]}
    movements = [
        m._replace(amount=m.amount - 1) if m.tx_hash in hashes and m.kind == "transfer" else m
        for m in ledger.movements
    ]
    return replace(ledger, movements=movements)


def outflow_called_a_strangers_fee(ledger, world):
    place = ledger.movements[0].block, 9, None, None
    fee = Movement(*place, ZERO_ADDRESS, None, ETHER, Kind.FEE, Seen.IN_BALANCE)
    return replace(ledger, movements=sorted([*ledger.movements, fee], key=lambda each: each.order))


FORGERIES = {
    "a receipt": without("got"),
    "a payment": without("out"),
    "a matching pair": without("out", "back"),
    **{
        edit.__name__: edit
        for edit in (
            pair_gone_and_still_counted,
            pair_gone_and_another_invented,
            pair_gone_and_a_strangers_counted,
            two_receipts_made_one,
            pair_made_smaller,
            outflow_called_a_strangers_fee,
        )
    },
}


@pytest.mark.parametrize("edit", FORGERIES.values(), ids=FORGERIES)
def test_a_forgery_that_agrees_with_itself_does_not_pass_as_complete(
    untraced, world, edit, monkeypatch
):
    """The forger runs our own code on an edited ledger, calls it complete, and adds true proofs."""
    honest = made(money.statement, untraced, [world.me], since=str(world.since), with_proofs=True)
    search, claims = statement._ledger, []

    async def edited(*arguments):
        ledger, how = await search(*arguments)
        claims.append(edit(ledger, world))
        return claims[-1], how

    with monkeypatch.context() as patched:
        patched.setattr(statement, "_ledger", edited)
        patched.setattr("blockcite.ledger.accounts.Account.grade", statement.Grade.COMPLETE)
        lines = made(money.statement, untraced, [world.me], since=str(world.since)).report
    fields = json.loads(lines.to_json()) | {"proofs": json.loads(honest.report.to_json())["proofs"]}
    (claim,) = fields["proofs"]["chains"][0]["searches"].values()
    claim |= {"movements": [[*m[:6], str(m.amount), *m[7:]] for m in claims[0].movements]}
    claim |= {"sent": claims[0].sent}
    forged = Report.model_validate(fields)
    assert grade_line(forged).value == "complete"
    checked = offline(forged)
    assert checked.exit_code in (1, 3)
    assert outcome(checked, grade_line(forged)) in ("differs", "unproven")
    if edit not in (pair_gone_and_another_invented, outflow_called_a_strangers_fee):
        assert checked.exit_code == 1
    assert verdict(untraced, forged).exit_code == 1


@pytest.mark.parametrize("damage", [None, 5, {"first": 0}, {"movements": [[1]]}, {"first": 10**9}])
def test_a_damaged_claim_is_no_proof_and_no_crash(untraced, world, damage):
    report = made(
        money.statement, untraced, [world.me], since=str(world.since), with_proofs=True
    ).report
    fields = json.loads(report.to_json())
    searches = fields["proofs"]["chains"][0]["searches"]
    for key, claim in searches.items():
        searches[key] = claim | damage if isinstance(damage, dict) else damage
    checked = offline(Report.model_validate(fields))
    assert checked.exit_code in (1, 3)
    assert not any("crashed" in found.why for found in checked.findings)
