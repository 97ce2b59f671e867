"""What the tools that scan logs share: running the scan, and saying what it could not see."""

from blockcite.evm.reader import Reader
from blockcite.evm.task import ChainTask
from blockcite.evm.values import Address, Coverage
from blockcite.language import Phrase
from blockcite.ledger.history import History, read_history
from blockcite.runtime import Status, ToolError
from blockcite.runtime.gaps import Gap, GapKind

MAX_TOKENS = 200
"""Anyone can send an address any number of tokens, and each costs reads."""
_MOST_NAMED = 5


async def scan(
    task: ChainTask,
    reader: Reader,
    address: Address,
    token: Address | None,
    from_block: str,
    *,
    of_all_assets: bool = False,
) -> History:
    first, of_all_assets = first_block(reader, from_block), of_all_assets or task.reads_holdings
    return await read_history(
        reader, address, token, first, progress=task.on_progress, of_all_assets=of_all_assets
    )


def first_block(reader: Reader, from_block: str) -> int:
    first = reader.pin.block.number if from_block == "latest" else int(from_block)
    if first > reader.block.number:
        message = Phrase(
            "from_block: {first} is after the last block asked for, {block}",
            first=first,
            block=reader.block.number,
        )
        raise ToolError(Status.INVALID_ARGUMENT, "reversed_range", message, "Lower from_block.")
    return first


def busiest_tokens(reader: Reader, history: History) -> list[Address]:
    """Listed tokens first, then by the count of transfers."""
    counts = {token: flow.count for token, flow in history.erc20.items()}
    if history.wraps.count and reader.chain.wrapped:  # a wrap gives tokens, yet logs no transfer
        counts.setdefault(reader.chain.wrapped, 0)

    def rank(token: Address) -> tuple[bool, int, str]:
        return token not in reader.chain.symbols, -counts[token], token

    return sorted(counts, key=rank)[:MAX_TOKENS]


def not_scanned(
    task: ChainTask, address: Address, first: int, covered: Coverage, stopped_by: ToolError | None
) -> list[Gap]:
    """The gap of a scan that did not reach down to `first`."""
    if covered.from_block <= first:
        return []
    names = {"first": first, "last": covered.from_block - 1, "address": address}
    if first == names["last"]:
        text = task.say("Block {first} was not scanned for {address}.", **names)
    else:
        text = task.say("Blocks {first} to {last} were not scanned for {address}.", **names)
    why = f" ({task.quote(stopped_by.message)})" if stopped_by else ""
    return [Gap(GapKind.NOT_SCANNED, address, text + why)]


def scan_gaps(task: ChainTask, history: History) -> list[Gap]:
    address, covered = history.address, history.covered
    gaps = not_scanned(task, address, history.wanted.from_block, covered, history.stopped_by)
    if len(covered.only_tokens or ()) > _MOST_NAMED:
        text = task.say("The endpoint scans named tokens only, so only trusted ones were scanned.")
        gaps.append(Gap(GapKind.NOT_SCANNED, address, text))
    elif covered.only_tokens:
        text = task.say(
            "The endpoint scans named tokens only, so only these were scanned: {tokens}.",
            tokens=", ".join(covered.only_tokens),
        )
        gaps.append(Gap(GapKind.NOT_SCANNED, address, text))
    if len(history.erc20) > MAX_TOKENS:
        text = task.say(
            "{address} moved {count} tokens; only the busiest {most} were read.",
            address=address,
            count=len(history.erc20),
            most=MAX_TOKENS,
        )
        gaps.append(Gap(GapKind.CUT_SHORT, address, text))
    return gaps
