"""The playbook's sentences. They point at facts as a model's must, and pass the same check."""

from collections.abc import Iterable, Iterator

from blockcite.agent.playbooks.profile.reading import Subject
from blockcite.measures.balances import Allowance, NftCount
from blockcite.measures.identity import Nature
from blockcite.measures.pools import Reserve
from blockcite.measures.tokens import TotalSupply
from blockcite.measures.transactions import NetChange, Payment, TransactionField
from blockcite.measures.transfers import TransferCount
from blockcite.runtime import Fact, Result, Task

Said = tuple[list[str], list[Fact]]
"""Sentences, and the facts to cite beside those that they point at."""


def point(fact: Fact) -> str:
    return f"{{{fact.id}}}"


def describe(task: Task, found: Subject) -> Said:
    sentences = [*_what_it_is(task, found), *_what_it_holds(task, found)]
    for count in found.facts("list_recent_transfers", TransferCount):
        sentences.append(
            task.say("Its token transfers in the blocks scanned: {count}.", count=point(count))
        )
    whole = (
        "resolve_name",
        "inspect_address",
        "get_pool_reserves",
        "get_price",
        "list_recent_transfers",
    )
    cited = [fact for tool in whole for fact in found.facts(tool)]
    cited += found.facts("get_erc20_balance") + found.facts("get_holdings", Allowance)
    names = found.labels("get_holdings", "name")
    return sentences, cited + [name for name in names if name.text and name.text.flags]


def _what_it_is(task: Task, found: Subject) -> Iterator[str]:
    for summary in found.facts("inspect_address", Nature):
        yield task.say("{address} is {what}.", address=found.address, what=point(summary))
    for name in (fact for fact in found.facts("resolve_name") if fact.text):
        yield task.say("Its ENS name is {name}.", name=point(name))
    for name in found.labels("get_token_metadata", "name"):
        yield task.say("It calls itself {name}.", name=point(name))
    for supply in found.facts("get_token_metadata", TotalSupply):
        yield task.say("Its total supply is {supply}.", supply=point(supply))
    if len(reserves := found.facts("get_pool_reserves", Reserve)) == 2:
        yield task.say("Its reserves are {a} and {b}.", a=point(reserves[0]), b=point(reserves[1]))


def _what_it_holds(task: Task, found: Subject) -> Iterator[str]:
    symbols = {fact.subject: fact for fact in found.labels("get_holdings", "symbol")}
    held = [point(fact) for fact in found.facts("get_native_balance")]
    for result in found.of("get_erc20_balance"):
        amount, symbol = point(result.facts[0]), symbols.get(result.arguments["token"])
        if symbol:
            amount = task.say(
                "{amount} (calling itself {symbol})", amount=amount, symbol=point(symbol)
            )
        if result.facts[0].value != "0":
            held.append(amount)
    held += map(point, found.facts("get_holdings", NftCount))
    if held and found.of("inspect_address"):
        yield task.say("It holds {amounts}.", amounts=_listed(task, held))
    elif held:
        yield task.say(
            "{address} holds {amounts}.", address=found.address, amounts=_listed(task, held)
        )
    if approvals := [point(fact) for fact in found.facts("get_holdings", Allowance)]:
        yield task.say(
            "Standing approvals let others spend {amounts}.", amounts=_listed(task, approvals)
        )


def describe_transaction(task: Task, result: Result) -> Said:
    sentences, sender = [], ""
    for fact in result.facts:
        match fact.measure:
            case TransactionField(field="status", tx_hash=tx):
                sentences.append(task.say("Transaction {tx} {status}.", tx=tx, status=point(fact)))
            case TransactionField(field="sender"):
                sender = point(fact)
            case Payment(purpose="fee"):
                sentences.append(
                    task.say(
                        "{sender} sent it, for a fee of {fee}.", sender=sender, fee=point(fact)
                    )
                )
            case NetChange(holder=who):
                sentences.append(
                    task.say("The net change for {who} was {amount}.", who=who, amount=point(fact))
                )
    return sentences, list(result.facts)


def _listed(task: Task, items: Iterable[str]) -> str:
    return ("、" if task.language == "zh" else ", ").join(items)
