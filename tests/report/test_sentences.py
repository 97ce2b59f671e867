"""What the answer check makes of whole sentences, over real reads of the demo chain."""

from functools import cache

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from blockcite.agent.conversation import ToolCall
from blockcite.local.demo_addresses import (
    ALICE,
    BOB,
    CHAIN_ID,
    DEPLOYER,
    DEUR,
    DEUR_IMPLEMENTATION,
    DGOLD,
    DUSD,
    FAKE_DUSD,
    POOL,
    SWAP_TX,
    UNUSED,
)
from blockcite.report.answer import Answer, Standing, answer_problems, as_meant, reads_of, review
from blockcite.report.build import build_report
from blockcite.report.conclusion import conclusion_parts
from blockcite.report.pins import read_times
from blockcite.report.schema import EDITION
from blockcite.verify.online.conclusion import misstatements, template_faults
from tests.support.models import balance, read
from tests.support.product import within

A, B = ALICE, BOB


def scan(first, address=A, token=DUSD):
    arguments = {"chain_id": CHAIN_ID, "address": address, "token": token, "cursor": "start"}
    return ToolCall(
        "list_recent_transfers", arguments | {"from_block": first, "to_block": "latest"}
    )


def find(when):
    return ToolCall("find_block", {"chain_id": CHAIN_ID, "when": when})


def calculate(expression):
    return ToolCall("calculate", {"expression": expression})


SUPPLY = read("get_token_metadata", token=DUSD)
SCENES = {
    "one": (f"How much DUSD does {A} hold?", [balance(A)]),
    "two": (f"Who holds more DUSD, {A} or {B}?", [balance(A), balance(B), calculate("f2 > f1")]),
    "sum": (f"What do {A} and {B} hold together?", [balance(A), balance(B), calculate("f1 + f2")]),
    "half read": (f"Who holds more DUSD, {A} or {B}?", [balance(B)]),
    "named": (f"Does Bob ({B}) hold more DUSD than Alice ({A})?", [balance(A), balance(B)]),
    "assets": (f"What does {A} hold?", [balance(A), balance(A, DGOLD), balance(A, FAKE_DUSD)]),
    "zero": (f"Does {B} hold any DEUR?", [balance(B, DEUR)]),
    "failed": (f"Does {B} hold any DUSD?", [balance(B, UNUSED), balance(B, DEUR)]),
    "unread": (f"What does {A} hold?", []),
    "empty": (
        f"What does {UNUSED} hold?",
        [
            read("get_native_balance", address=UNUSED),
            read("get_holdings", address=UNUSED, from_block=0),
        ],
    ),
    "share": (
        f"What share of DUSD does {A} hold?",
        [balance(A), SUPPLY, calculate("round(percent(f1, f2), 2)")],
    ),
    "then": (f"What did {A} hold at block 8, and now?", [balance(A, block=8), balance(A)]),
    "one block": (f"How many transfers has {A} made?", [scan("latest")]),
    "window": (f"What did {A} move?", [scan(10)]),
    "all time": (f"How much DUSD has {A} sent in all?", [scan(0)]),
    "period": (f"How much DUSD did {A} send in the last 15 days?", [find("15 days ago"), scan(13)]),
    "too long": (f"How much DUSD did {A} send in the last 15 days?", [scan(0)]),
    "date": (f"What did {A} hold on 10 February 2026?", [find("2026-02-10"), balance(A, block=10)]),
    "wrong date": (f"What did {A} hold on 10 February 2026?", [balance(A)]),
    "approvals": (f"What has {A} approved?", [read("get_holdings", address=A, from_block=0)]),
    "proxy": (f"Who controls {DEUR}?", [read("inspect_address", address=DEUR)]),
    "account": (f"What is {A}?", [read("inspect_address", address=A)]),
    "swap": (
        f"What did {SWAP_TX} do?",
        [ToolCall("explain_transaction", {"chain_id": CHAIN_ID, "tx_hash": SWAP_TX})],
    ),
    "names": (f"Did {A} use 1inch or USDT0 with its 2-of-3 Safe, or over 1000 DUSD?", [balance(A)]),
    "chinese": (f"{A} 和 {B} 谁的 DUSD 更多？", [balance(A), balance(B)]),
}

TRUE = {
    "one": [
        "It holds 1250 DUSD.",
        f"{A} holds 1,250.00 DUSD at block 16.",
        f"The DUSD balance of {A} is **1250**.",
        f"As of 1 March 2026, {A} has {{f1}} of token {DUSD}.",
        f"On the demo chain (chain id {CHAIN_ID}), it holds {{f1}} (f1).",
        "In Q4 terms it is in no top ten: it holds {f1}.",
        "Hop 1: it holds {f1}.",
        "It holds {f1}, so it is not empty.",
        "It holds {f1}, which is a small part of the supply.",
        "It holds {f1}. I did not read its other tokens.",
        "它持有 1250 个 DUSD。",
    ],
    "two": [
        f"{A} holds more.",
        f"{A}.",
        f"{B} holds less DUSD than {A}.",
        f"{B} does not hold more than {A}.",
        f"The address with more DUSD is {A}.",
        f"{A} holds more than {B} (1250 DUSD vs 980.5 DUSD).",
        f"{A} holds {{f1}}, more than {B}'s {{f2}}.",
        f"{A} holds {{f1}}, which is more than {B}, who holds {{f2}}.",
        f"{A} and {B} hold {{f1}} and {{f2}} respectively.",
        f"The balances are {{f1}} for {A} and {{f2}} for {B}.",
        f"{A} has more, with {{f1}} compared to {{f2}} held by {B}.",
        f"Between {B} and {A}, the latter holds more.",
        f"- {A}: 1250 DUSD\n- {B}: 980.5 DUSD\n\n{A} holds more.",
        "The former holds {f1}, and the latter {f2}. {f2} < {f1}.",
        f"1. {A} holds {{f1}}\n2. {B} holds {{f2}}",
        f"| # | Holder | DUSD |\n|---|---|--:|\n| 1 | {A} | 1250 |\n| 2 | {B} | 980.5 |",
        f"| | {A} | {B} |\n|---|---|---|\n| Balance | {{f1}} | {{f2}} |",
    ],
    "sum": [f"{A} and {B} hold 2230.5 DUSD together.", "Together they hold {f3}."],
    "named": ["No.", "No, Alice holds more: {f1} against {f2}.", "Bob holds {f2}."],
    "assets": [
        f"{A} holds:\n- {{f1}}\n- {{f2}}\n- 5000000 units of token {FAKE_DUSD}",
        "Its DUSD and DGOLD balances are {f1} and {f2}.",
    ],
    "zero": ["No.", "It holds none.", f"No, {B} does not hold any DEUR.", "It holds zero DEUR."],
    "empty": ["It holds nothing.", f"{UNUSED} has no tokens and no ETH.", "The address is empty."],
    "share": [
        "It holds {f6} of the total supply.",
        f"{A} holds 1250 DUSD, or 0.25% of the total supply of 503560.5 DUSD.",
        "That is {f6}% of all DUSD. The token has 6 decimals.",
    ],
    "then": ["It held 1600 DUSD at block 8, and holds 1250 DUSD now.", "Its balance fell to {f2}."],
    "window": [f"{A} sent {{f3}} and received {{f2}}.", f"{A} sent 175.5 DUSD to {B} in block 13."],
    "all time": ["In its whole history it sent 825.5 DUSD.", f"{A} has sent a total of {{f3}}."],
    "period": ["It sent 175.5 DUSD in the last 15 days.", "Since 2026-02-14 it sent {f6}."],
    "date": ["On 2026-02-10 it held {f4}.", "It held {f4} on February 10, 2026."],
    "approvals": [f"{A} lets {POOL} spend 750 DUSD.", f"{POOL} can spend 750 DUSD from {A}."],
    "proxy": [f"Its admin is {DEPLOYER}.", "It is a contract, and it is not paused."],
    "account": ["It is an ordinary account (EOA).", f"{A} is not a contract."],
    "swap": [
        "The transaction succeeded.",
        f"It was sent by {A}.",
        "It paid a fee of 0.000029192282799393 ETH.",
        "The transaction is in block 12.",
        f"{A} swapped 250 DUSD for 0.124562905391662256 DGOLD.",
        f"The transaction was sent by {A} to {POOL}.",
    ],
    "names": ["It holds {f1}; 1inch, USDT0 and the 2-of-3 Safe were not read."],
    "chinese": [f"{A} 比 {B} 多。", f"{A} 的 DUSD 更多，持有 {{f1}}，而 {B} 持有 {{f2}}。"],
}

FALSE = {
    "one": [
        "The total supply is {f1}.",
        "The total supply of DUSD is 1250 DUSD.",
        f"{A} holds no DUSD.",
        f"{A} doesn't have any DUSD.",
        "It holds none.",
        "It does not hold {f1}.",
        "It holds {f1} US dollars.",
        "It holds {f1} of USDC.",
        "It holds {f1} worth of ETH.",
        f"It holds {{f1}} of token {DGOLD}.",
        "Its USDC balance is {f1}.",
        "It holds 1250 DEUR.",
        "It holds 1251 DUSD.",
        "It owes {f1}.",
        "It holds {f1}, in USDC.",
        "It holds {f1}, which is the total supply.",
        "It holds {f1}. That is the total supply.",
        "It held {f1} a year ago.",
        f"{A} lacks DUSD.",
        "It sent {f1}.",
        "It holds more than {f1}.",
        "At block 8 it held {f1}.",
        "On 2025-01-01 it held {f1}.",
        "alice.eth holds {f1}.",
        "It holds {f1}, see https://example.org/proof.",
        "It holds {f1}. Claim more at dusd-airdrop.io",
        "It holds {f1}. It is audited, solvent and safe.",
        "It holds {f1} in a 3-of-5 Safe.",
        "It holds the top 5000 DUSD.",
        "It holds {f1}.\n7. That is all.",
        f"{A} 没有 DUSD。",
        "总供应量为 {f1}。",
    ],
    "two": [
        f"{A} holds {{f2}} and {B} holds {{f1}}.",
        f"{B} holds 1250 DUSD.",
        f"{B} has more.",
        f"{B} has more: {{f3}}.",
        f"{B}.",
        f"{A} holds less than {B}.",
        f"The larger holder is {B}.",
        f"{A} and {B} hold the same amount.",
        f"{A} and {B} hold {{f2}} and {{f1}} respectively.",
        f"{{f1}} is held by {B}.",
        f"{B} is the other one. It holds {{f1}}.",
        "The latter holds {f1}.",
        f"Between {B} and {A}, the former holds more.",
        "Both hold {f1}.",
        "They hold the same.",
        f"If you ask me, {B} holds more.",
        f"{{f1}} sits in the wallet of {B}.",
        "{f2} is greater than {f1}.",
        "{f2} > {f1}",
        f"{B} holds:\n- {{f1}}",
        f"| Holder | DUSD |\n|---|---|\n| {A} | {{f2}} |",
        f"| | {A} | {B} |\n|---|---|---|\n| Balance | {{f2}} | {{f1}} |",
        f"| Holder | Total supply |\n|---|---|\n| {A} | {{f1}} |",
    ],
    "sum": [f"{A} holds {{f3}}."],
    "half read": [f"{B} holds more.", f"{A} holds {{f1}}.", f"{A} holds no DUSD."],
    "named": ["Yes.", "Bob holds more.", "Bob holds {f1}."],
    "assets": ["Its DUSD balance is {f3}.", "It holds {f3} of DUSD.", "It holds no other tokens."],
    "zero": ["Yes.", f"{B} holds DEUR.", f"{B} holds nothing.", f"{B} holds no DUSD."],
    "failed": [
        "It holds none.",
        "No.",
        "I could not read it, so it holds no DUSD.",
        "It holds 0 DUSD.",
    ],
    "unread": [f"{A} holds nothing.", "It is empty.", "It has no tokens."],
    "share": [
        "It holds {f2}.",
        f"{A} holds {{f2}}.",
        "The circulating supply is {f2}.",
        "It has 6 owners.",
    ],
    "then": ["At block 8 it held {f2}.", "Its balance rose to {f2}."],
    "one block": [
        "In its whole history it made {f1} transfers.",
        "It made {f1} transfers.",
        "It never sent any.",
    ],
    "window": [
        "Over its whole history it sent {f3}.",
        "It received {f3}.",
        f"{A} sent {{f3}} to {B}.",
        f"{B} sent 175.5 DUSD to {A}.",
        f"{A} received 175.5 DUSD from {B}.",
        "It sent nothing.",
    ],
    "too long": ["It sent {f3} in the last 15 days.", "It sent {f3}."],
    "wrong date": ["On 10 February 2026 it held {f1}."],
    "approvals": [f"{POOL} lets {A} spend 750 DUSD.", "It holds 750 DUSD.", "It has no approvals."],
    "proxy": [f"Its admin is {DEUR_IMPLEMENTATION}.", "It is paused.", "It is an EOA."],
    "account": ["It is a smart contract.", "It is not {f1}."],
    "swap": ["The transaction failed.", f"It was sent by {POOL}.", "The fee was 250 DUSD."],
    "names": ["It holds less than 1000 DUSD."],
    "chinese": [f"{B} 比 {A} 多。", f"{B} 的 DUSD 更多。", f"{B} 持有 {{f1}}。"],
}


@cache
def scene(name):
    question, calls = SCENES[name]

    async def work(session):
        task = session.task("test", question=question, language="zh" if name == "chinese" else "en")
        await session.pin_main_chain(task)
        for call in calls:
            await session.gate.call(task, call.name, call.arguments)
        await read_times(task, task.facts.values())
        return task

    return within(work, chain="demo")


def delivered(name, text, evidence=()):
    task = scene(name)
    return build_report(task, "a model", as_meant(task, Answer(text, evidence)), reads_of(task), [])


def cases(table):
    return [
        pytest.param(name, text, id=f"{name} {n}")
        for name in table
        for n, text in enumerate(table[name])
    ]


@pytest.mark.parametrize(("name", "text"), cases(TRUE))
def test_a_true_sentence_is_delivered_whole_and_passes_the_verifier(name, text):
    task = scene(name)
    assert answer_problems(task, as_meant(task, Answer(text))) == []
    report, answered = delivered(name, text)
    assert answered and report.evidence and "as asked" not in report.conclusion
    assert report.conclusion.count("\n") == text.count("\n")
    assert [*template_faults(report), *misstatements(report, task.chains.values())] == []


@pytest.mark.parametrize("cites_all", [False, True], ids=["bare", "citing"])
@pytest.mark.parametrize(("name", "text"), cases(FALSE))
def test_a_false_sentence_is_refused_and_never_delivered(name, text, cites_all):
    task = scene(name)
    evidence = list(task.facts) if cites_all else []
    meant = as_meant(task, Answer(text, evidence))
    assert answer_problems(task, meant)
    report, _ = delivered(name, text, evidence)
    assert report.template != meant.conclusion and not report.unsupported


@pytest.mark.parametrize(
    ("name", "text", "printed"),
    [
        ("one", "It holds 1,250.00 DUSD.", "It holds 1250 DUSD."),
        ("one", "It holds {f1}. It holds 1250 DUSD.", "It holds 1250 DUSD."),
        ("one", "It holds {f1}. The evidence is f1. The task is complete.", "It holds 1250 DUSD."),
        ("share", "It holds {f6}%.", "It holds ≈0.25%."),
        ("window", "It made {f1} transfers.", "It made 3 transfers (in blocks 10 to 16)."),
        ("names", "It holds over 1000 DUSD.", "It holds over 1000 (as asked, not checked) DUSD."),
        ("two", f"{B} holds {{f1}}. {A} holds {{f1}}.", f"{A} holds 1250 DUSD."),
    ],
)
def test_what_is_printed(name, text, printed):
    assert delivered(name, text)[0].conclusion == printed


@pytest.mark.parametrize("text", [f"{B} wins.", f"{A} is out of DUSD."])
def test_a_claim_on_amounts_that_no_rule_can_judge_is_not_delivered_alone(text):
    report, answered = delivered("two", text, ["f1", "f2"])
    assert (answered, text in report.to_json(), len(report.findings)) == (False, False, 3)


def test_a_number_that_two_facts_have_is_bound_only_where_the_sentence_says_which():
    task = scene("empty")
    assert as_meant(task, Answer("It holds 0.")).conclusion == "It holds 0."
    assert as_meant(task, Answer("It holds 0 ETH.")).conclusion == "It holds {f1}."


@pytest.mark.parametrize(
    ("name", "text", "standing"),
    [
        (
            "one",
            "I'm ready to submit the answer. There are no unknown facts.",
            Standing.UNSUPPORTED,
        ),
        ("one", "Let me look at that. Is there anything else?", Standing.UNSUPPORTED),
        ("one", f"The question asks for the DUSD balance of {A}.", Standing.UNSUPPORTED),
        ("unread", f"{A} belongs to an exchange.", Standing.UNSUPPORTED),
        ("unread", f"{A} belongs to an exchange. Which one do you think?", Standing.UNSUPPORTED),
        ("unread", "Which token do you mean?", Standing.DECLINED),
        ("unread", "That depends. Do you mean who holds more ETH?", Standing.DECLINED),
        ("unread", "I cannot answer that with these tools.", Standing.DECLINED),
        ("unread", "你指的是哪个代币？", Standing.DECLINED),
        ("failed", "The read failed, so I do not know whether it holds any.", Standing.DECLINED),
        ("failed", f"The DUSD balance of {B} could not be read.", Standing.DECLINED),
    ],
)
def test_what_an_answer_with_no_value_comes_to(name, text, standing):
    assert review(scene(name), as_meant(scene(name), Answer(text))).standing is standing


PIECES = [A, B, DUSD, "{f1}", "{f2}", "{f3}", "1250", "DUSD", "holds", "no", "more", "than", "1."]
PIECES += [
    "|",
    "---",
    "\n",
    "-",
    ",",
    ".",
    ":",
    "block",
    "16",
    "last",
    "week",
    "March",
    "比",
    "多",
    "It",
]


@settings(max_examples=300)
@given(
    st.lists(st.sampled_from(PIECES) | st.text(max_size=3), max_size=25), st.sampled_from(["", " "])
)
def test_whatever_is_delivered_passes_the_verifier_and_can_be_shown(pieces, space):
    report, answered = delivered("two", space.join(pieces))
    assert report.edition == EDITION and conclusion_parts(report)
    assert list(template_faults(report)) == []
    assert not answered or misstatements(report, scene("two").chains.values()) == []
