"""The playbook's sentences. They point at facts as a model's must, and pass the same check."""

from collections.abc import Iterable, Iterator

from blockcite.agent.playbooks.profile.reading import Findings
from blockcite.runtime import Fact, Result, Task

Said = tuple[list[str], list[Fact]]
"""Sentences, and the facts to cite beside those that they point at."""


def point(fact: Fact) -> str:
    return f"{{{fact.id}}}"


def describe(task: Task, found: Findings) -> Said:
    sentences = [*_what_it_is(task, found), *_what_it_holds(task, found)]
    for count in found.facts("list_recent_transfers", "count"):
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
    cited += found.facts("get_erc20_balance") + found.facts("get_holdings", "approval:")
    names = found.facts("get_holdings", "name:")
    return sentences, cited + [name for name in names if name.text and name.text.flags]


def _what_it_is(task: Task, found: Findings) -> Iterator[str]:
    for summary in found.facts("inspect_address", "summary"):
        yield task.say("{address} is {what}.", address=found.address, what=point(summary))
    for name in (fact for fact in found.facts("resolve_name") if fact.text):
        yield task.say("Its ENS name is {name}.", name=point(name))
    for name in found.facts("get_token_metadata", "name:"):
        yield task.say("It calls itself {name}.", name=point(name))
    for supply in found.facts("get_token_metadata", "total_supply"):
        yield task.say("Its total supply is {supply}.", supply=point(supply))
    for pool in found.of("get_pool_reserves"):
        yield task.say(
            "Its reserves are {a} and {b}.", a=point(pool.facts[0]), b=point(pool.facts[1])
        )


def _what_it_holds(task: Task, found: Findings) -> Iterator[str]:
    symbols = {fact.subject: fact for fact in found.facts("get_holdings", "symbol:")}
    held = [point(fact) for fact in found.facts("get_native_balance")]
    for result in found.of("get_erc20_balance"):
        amount, symbol = point(result.facts[0]), symbols.get(result.arguments["token"])
        if symbol:
            amount = task.say(
                "{amount} (calling itself {symbol})", amount=amount, symbol=point(symbol)
            )
        if result.facts[0].value != "0":
            held.append(amount)
    held += map(point, found.facts("get_holdings", "nfts:"))
    if held and found.of("inspect_address"):
        yield task.say("It holds {amounts}.", amounts=_listed(task, held))
    elif held:
        yield task.say(
            "{address} holds {amounts}.", address=found.address, amounts=_listed(task, held)
        )
    if approvals := [point(fact) for fact in found.facts("get_holdings", "approval:")]:
        yield task.say(
            "Standing approvals let others spend {amounts}.", amounts=_listed(task, approvals)
        )


def describe_transaction(task: Task, result: Result) -> Said:
    if result.error:
        return [], []
    by_name, tx = {fact.name: point(fact) for fact in result.facts}, result.arguments["tx_hash"]
    sentences = []
    if "status" in by_name:
        sentences.append(task.say("Transaction {tx} {status}.", tx=tx, status=by_name["status"]))
    sentences.append(task.say("{sender} sent it, for a fee of {fee}.", **by_name))
    for row in result.data["net"]:
        names = {
            "who": row["address"],
            "amount": by_name[f"net:{row['address']}:{row['token'] or 'native'}"],
        }
        if row["change"]["raw_amount"].startswith("-"):
            sentences.append(task.say("On balance, {who} gave {amount}.", **names))
        else:
            sentences.append(task.say("On balance, {who} got {amount}.", **names))
    return sentences, list(result.facts)


def _listed(task: Task, items: Iterable[str]) -> str:
    return ("、" if task.language == "zh" else ", ").join(items)
