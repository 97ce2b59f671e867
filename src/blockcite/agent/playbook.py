"""\"What is this address?" by a fixed plan, through the same gate and check as a model's."""

from collections.abc import Sequence

from blockcite.evm.clock import block_at
from blockcite.evm.source import ReadError
from blockcite.evm.task import ChainTask
from blockcite.evm.values import Address
from blockcite.report.build import Answer, build_report
from blockcite.report.schema import Report
from blockcite.runtime import Gate, Status

LOOK_BACK = 30 * 86_400
MAX_TOKENS = 40


async def profile(
    gate: Gate, task: ChainTask, chain_id: int, addresses: Sequence[Address], from_block: int | None
) -> Report:
    task.question = task.say("What is {addresses}?", addresses=", ".join(addresses))
    task.max_calls = len(addresses) * (4 + 2 * MAX_TOKENS)
    first = await _month_ago(task, chain_id) if from_block is None else from_block
    sentences, evidence = [], []
    for address in addresses:
        found = await _Profile(gate, task, chain_id, address).read(first)
        sentences += found
    results = [
        r for r in task.results if r.status is not Status.NOT_FOUND or "holder" in r.arguments
    ]
    evidence = [
        fact.id for r in results for fact in r.facts if not fact.name.startswith("transfer:")
    ]
    return build_report(task, "playbook", Answer(" ".join(sentences), evidence), results, [])[0]


async def _month_ago(task: ChainTask, chain_id: int) -> int:
    reader = await task.reader(chain_id)
    try:
        block = await block_at(reader, reader.block.timestamp - LOOK_BACK, slack=LOOK_BACK // 100)
    except ReadError:  # the headers are gone, and the report says which blocks were scanned
        return max(reader.block.number - round(LOOK_BACK / reader.chain.block_seconds), 0)
    return min(block.number + 1, reader.block.number) if block else 0


class _Profile:
    def __init__(self, gate: Gate, task: ChainTask, chain_id: int, address: Address) -> None:
        self.gate, self.task, self.chain_id, self.address = gate, task, chain_id, address

    async def read(self, first: int) -> list[str]:
        at, address, task = {"chain_id": self.chain_id, "block": "latest"}, self.address, self.task
        scan = {
            "chain_id": self.chain_id,
            "address": address,
            "token": "any",
            "from_block": first,
            "to_block": "latest",
            "cursor": "start",
        }
        coin, transfers, token, pool = await self.gate.call_all(
            task,
            [
                ("get_native_balance", at | {"address": address}),
                ("list_recent_transfers", scan),
                ("get_token_metadata", at | {"token": address}),
                ("get_pool_reserves", at | {"pool": address}),
            ],
        )
        tokens = list(transfers.data["totals"])[:MAX_TOKENS] if transfers.data else []
        balances = await self.gate.call_all(
            task, [("get_erc20_balance", at | {"holder": address, "token": t}) for t in tokens]
        )
        held = [f"{{{r.facts[0].id}}}" for r in [coin, *balances] if r.facts]
        out = []
        if pool.facts:
            out.append(
                task.say(
                    "{address} is a pool with reserves of {a} and {b}.",
                    address=address,
                    a=f"{{{pool.facts[0].id}}}",
                    b=f"{{{pool.facts[1].id}}}",
                )
            )
        elif token.facts:
            out.append(
                task.say(
                    "{address} is a token: {a}.", address=address, a=f"{{{token.facts[0].id}}}"
                )
            )
        if held:
            out.append(
                task.say("{address} holds {amounts}.", address=address, amounts=", ".join(held))
            )
        return out
