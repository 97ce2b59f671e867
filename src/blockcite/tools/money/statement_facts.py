"""A statement as facts, and what it could not learn as gaps."""

from collections.abc import Iterator
from decimal import Decimal
from fractions import Fraction

from blockcite.evm.flags import Flag
from blockcite.evm.task import ChainTask
from blockcite.evm.values import iso_time, shift_point
from blockcite.ledger.accounts import Account
from blockcite.ledger.movement import Movement
from blockcite.measures.blocks import BlockTime
from blockcite.measures.ledgers import (
    MovementCount,
    MovementValue,
    Part,
    PeriodBalance,
    PeriodTotal,
    StatementGrade,
    StatementRow,
    UnexplainedChange,
)
from blockcite.runtime import Fact, ToolError
from blockcite.runtime.gaps import Gap, GapKind, note
from blockcite.runtime.provenance import Basis, Included
from blockcite.tools.gaps import no_decimals
from blockcite.tools.money.searching import found_fact, movement_fact
from blockcite.tools.money.statement import Statement

_USD_PLACES = 6
"""A rollup's fee can be far below a cent."""
_MOST_NAMED = 5


def count_fact(statement: Statement) -> Fact:
    ledger, is_whole = statement.ledger, statement.is_scanned and not statement.is_cut
    measure = MovementCount(ledger.holder, ledger.first, statement.reader.block.number, is_whole)
    return found_fact(statement.reader, measure, statement.count, partial=not is_whole)


def summary_facts(statement: Statement) -> Iterator[Fact]:
    ends = statement.opening, statement.reader.block
    included = Included(blocks=tuple(end.number for end in ends))
    for end in ends:
        time = iso_time(end.timestamp)
        yield Fact.of(BlockTime(end.number), time, Basis.INCLUDED, included=included)
    for account in statement.accounts:
        yield from _of_account(statement, account)


def _of_account(statement: Statement, account: Account) -> Iterator[Fact]:
    holder, asset = account.holder, statement.asset(account.token)
    first, last = statement.ledger.first, statement.reader.block.number
    yield Fact.of(PeriodBalance(holder, asset, first - 1, "opening"), account.opening, Basis.STATE)
    parts: list[Part] = ["inflow", "outflow"]
    parts += ["fees"] if account.token is None else []
    parts += ["unexplained"] if account.unexplained else []
    for part in parts:
        total = PeriodTotal(holder, first, last, True, asset, part, account.grade)
        yield found_fact(statement.reader, total, getattr(account, part))
    yield Fact.of(PeriodBalance(holder, asset, last, "closing"), account.closing, Basis.STATE)
    grade = StatementGrade(holder, asset, first, last, account.grade)
    yield found_fact(statement.reader, grade, account.grade.value)
    for _, start, end, amount in account.drifts:
        yield Fact.of(UnexplainedChange(holder, asset, start, end), amount, Basis.SCANNED)


def row_of(statement: Statement, movement: Movement) -> StatementRow:
    return StatementRow(
        sender=movement.sender,
        recipient=movement.recipient,
        asset=statement.asset(movement.token),
        block=movement.block,
        position=movement.position,
        tx_hash=movement.tx_hash,
        time=iso_time(statement.ledger.times.get(movement.block, 0)),
        kind=movement.kind,
        flags=statement.flags(movement),
        holder=statement.ledger.holder,
    )


def row_facts(statement: Statement, movement: Movement, row: StatementRow) -> list[Fact]:
    """Its amount, and then its dollar value if it has one."""
    facts = [movement_fact(statement.reader, row, movement)]
    price, decimals = statement.prices.get((movement.token, movement.block)), row.asset.decimals
    if price and decimals is not None and Flag.FORGED not in row.flags:
        exact = Fraction(movement.amount * price.answer, 10 ** (decimals + price.decimals))
        scaled = round(exact * 10**_USD_PLACES)
        is_rounded = scaled != exact * 10**_USD_PLACES
        value = MovementValue(row.holder, row.asset, row.block, row.name, is_rounded)
        facts.append(Fact.of(value, Decimal(shift_point(scaled, _USD_PLACES)), Basis.SCANNED))
    return facts


def statement_gaps(task: ChainTask, statement: Statement) -> list[Gap]:
    holder = statement.ledger.holder
    gaps = [*_shortfalls(task, statement)]
    if any(each.is_unseen for each in statement.rows):
        text = task.say(
            "Some coin of {address} is known only as a block's net change of balance. An endpoint "
            "with traces would name the other party.",
            address=holder,
        )
        gaps.append(note(holder, text))
    for account in (each for each in statement.accounts if each.unexplained):
        text = task.say(
            "The movements of {asset} do not add up to the balance of {address}, as with a token "
            "that rebases or lies. Its totals are only of the movements found.",
            asset=account.token or statement.reader.chain.coin,
            address=holder,
        )
        gaps.append(note(holder, text))
    undivided = (a.token for a in statement.accounts if statement.asset(a.token).decimals is None)
    gaps += [no_decimals(task, token) for token in undivided if token]
    text = task.say(
        "NFTs are left out, and so is an unlisted token that logged no transfer in the period."
    )
    return [*gaps, note(None, text)]


def _shortfalls(task: ChainTask, statement: Statement) -> Iterator[Gap]:
    ledger, search, asked = statement.ledger, statement.search, statement.asked_from
    holder, scanned = ledger.holder, ledger.scanned
    if statement.is_cut:
        if asked == ledger.first - 1:
            text = task.say(
                "Block {first} was not reconciled for {address}. Movements that were found in it "
                "are listed and not totalled, and others may be missing.",
                first=asked,
                address=holder,
            )
        else:
            text = task.say(
                "Blocks {first} to {last} were not reconciled for {address}. Movements that were "
                "found in them are listed and not totalled, and others may be missing.",
                first=asked,
                last=ledger.first - 1,
                address=holder,
            )
        yield Gap(GapKind.NOT_SCANNED, holder, text + _why(task, search.coin_stopped_by))
    if scanned.from_block > max(asked, 1):
        text = task.say(
            "Token logs of blocks {first} to {last} were not scanned for {address}, so unlisted "
            "tokens may be missing. After `blockcite sync`, a statement takes them from the store.",
            first=asked,
            last=scanned.from_block - 1,
            address=holder,
        )
        yield Gap(GapKind.NOT_SCANNED, holder, text + _why(task, search.scan_stopped_by))
    if scanned.only_tokens:
        text = task.say("The endpoint scans named tokens only, so only trusted ones were scanned.")
        yield Gap(GapKind.NOT_SCANNED, holder, text)
    if tokens := statement.unreconciled:
        text = task.say(
            "No balances of {address} were read for {count} tokens, which lack totals: {tokens}.",
            address=holder,
            count=len(tokens),
            tokens=", ".join([*tokens[:_MOST_NAMED], *["…"] * bool(tokens[_MOST_NAMED:])]),
        )
        yield Gap(GapKind.CUT_SHORT, holder, text)


def _why(task: ChainTask, error: ToolError | None) -> str:
    return f" ({task.quote(error.explained())})" if error else ""
