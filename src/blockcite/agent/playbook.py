"""The answer to "what is this address?" by a fixed plan: the same gate and check, and no model."""

import asyncio
from collections.abc import Sequence
from dataclasses import dataclass, field
from typing import Any

from blockcite.evm.clock import block_at
from blockcite.evm.reader import Reader
from blockcite.evm.source import ReadError
from blockcite.evm.task import ChainTask
from blockcite.evm.values import Address
from blockcite.report.build import Answer, build_report
from blockcite.report.schema import Report
from blockcite.runtime import Fact, Gate, Result, Status
from blockcite.runtime.errors import UsageError

LOOK_BACK = 30 * 86_400
MAX_TOKENS = 40

Call = tuple[str, dict[str, Any]]


@dataclass
class Findings:
    """What was read about one address."""

    address: Address
    coin: Result
    transfers: Result
    token: Result | None = None
    pool: Result | None = None
    balances: list[Result] = field(default_factory=list, init=False)
    labels: list[Result] = field(default_factory=list, init=False)

    @property
    def tokens(self) -> list[str]:
        return list(self.transfers.data["totals"]) if self.transfers.data else []


async def profile(
    gate: Gate, task: ChainTask, chain_id: int, addresses: Sequence[Address], from_block: int | None
) -> Report:
    task.question = task.say("What is {addresses}?", addresses=", ".join(addresses))
    task.max_calls = len(addresses) * (4 + 2 * MAX_TOKENS)
    first, codes = await asyncio.gather(
        _first_block(task, chain_id, from_block), _codes(task, chain_id, addresses)
    )
    sentences, evidence, notes, probes = [], [], [], []
    for address, code in zip(addresses, codes, strict=True):
        found = await _read(gate, task, chain_id, address, first, may_be_contract=code != b"")
        sentences += _sentences(task, found)
        totals = found.transfers.facts
        evidence += [fact.id for fact in totals if not fact.name.startswith("transfer:")]
        # That an address is no token and no pool is a finding, and not a failure.
        probes += [r for r in (found.token, found.pool) if r and r.status is Status.NOT_FOUND]
        notes.append(task.say("Tokens that did not move in the blocks scanned were not found."))
        if len(found.tokens) > MAX_TOKENS:
            notes.append(
                task.say("Balances of only the busiest {most} tokens were read.", most=MAX_TOKENS)
            )
    results = [result for result in task.results if result not in probes]
    return build_report(task, "playbook", Answer(" ".join(sentences), evidence), results, notes)[0]


async def _first_block(task: ChainTask, chain_id: int, from_block: int | None) -> int:
    reader = await task.reader(chain_id)
    if from_block is None:
        return await _month_ago(reader)
    if from_block > reader.block.number:
        raise UsageError(
            f"--from-block {from_block} is after the pinned block, {reader.block.number}: "
            "lower it, or leave it out to scan the last 30 days"
        )
    return from_block


async def _codes(task: ChainTask, chain_id: int, addresses: Sequence[Address]) -> list[object]:
    reader = await task.reader(chain_id)
    return list(await asyncio.gather(*map(reader.code, addresses), return_exceptions=True))


async def _month_ago(reader: Reader) -> int:
    try:
        block = await block_at(reader, reader.block.timestamp - LOOK_BACK, slack=LOOK_BACK // 100)
    except ReadError:  # the headers are gone; the report says which blocks were scanned
        return max(reader.block.number - round(LOOK_BACK / reader.chain.block_seconds), 0)
    return min(block.number + 1, reader.block.number) if block else 0


async def _read(
    gate: Gate, task: ChainTask, chain_id: int, address: Address, first: int, may_be_contract: bool
) -> Findings:
    def at_pin(tool: str, **arguments: str) -> Call:
        return tool, {"chain_id": chain_id, **arguments, "block": "latest"}

    scan = {"token": "any", "from_block": first, "to_block": "latest", "cursor": "start"}
    calls = [
        at_pin("get_native_balance", address=address),
        ("list_recent_transfers", {"chain_id": chain_id, "address": address, **scan}),
        at_pin("get_token_metadata", token=address),
        at_pin("get_pool_reserves", pool=address),
    ]
    found = Findings(address, *await gate.call_all(task, calls[: 4 if may_be_contract else 2]))
    tokens = found.tokens[:MAX_TOKENS]
    calls = [at_pin("get_erc20_balance", holder=address, token=token) for token in tokens]
    listed = task.chains[chain_id].symbols
    calls += [at_pin("get_token_metadata", token=token) for token in tokens if token not in listed]
    results = await gate.call_all(task, calls)
    found.balances, found.labels = results[: len(tokens)], results[len(tokens) :]
    return found


def _sentences(task: ChainTask, found: Findings) -> list[str]:
    address, sentences = found.address, []
    if found.pool and found.pool.facts:
        a, b = map(_point, found.pool.facts[:2])
        sentences.append(
            task.say("{address} is a pool with {a} and {b}.", address=address, a=a, b=b)
        )
    elif supply := _named(found.token, "total_supply"):
        sentences.append(
            task.say(
                "{address} is a token with a supply of {supply}.",
                address=address,
                supply=_point(supply),
            )
        )
    if name := _named(found.token, f"name:{address}"):
        sentences.append(task.say("It calls itself {name}.", name=_point(name)))
    symbols = {f.subject: f for r in found.labels for f in r.facts if f.name.startswith("symbol:")}
    held = [_point(fact) for fact in found.coin.facts]
    for balance in (result for result in found.balances if result.facts):
        symbol = symbols.get(balance.arguments["token"])
        amount = _point(balance.facts[0])
        held.append(
            task.say("{amount} (calling itself {symbol})", amount=amount, symbol=_point(symbol))
            if symbol
            else amount
        )
    if held:
        sentences.append(
            task.say("{address} holds {amounts}.", address=address, amounts=", ".join(held))
        )
    if count := _named(found.transfers, "count"):
        sentences.append(
            task.say("Its token transfers in the blocks scanned: {count}.", count=_point(count))
        )
    return sentences


def _named(result: Result | None, name: str) -> Fact | None:
    return next((fact for fact in (result.facts if result else ()) if fact.name == name), None)


def _point(fact: Fact) -> str:
    return f"{{{fact.id}}}"
