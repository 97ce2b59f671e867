"""A query's amounts in whole units of their token, or of the coin."""

import asyncio
from collections.abc import Iterable
from dataclasses import replace

from blockcite.engines.sql.guard import Query
from blockcite.evm.assets import Asset
from blockcite.evm.chains import NATIVE
from blockcite.evm.reader import Reader
from blockcite.evm.task import ChainTask
from blockcite.evm.values import Address
from blockcite.measures.base import spell_amount
from blockcite.runtime import Fact
from blockcite.runtime.facts import Kind
from blockcite.runtime.gaps import Gap
from blockcite.tools.gaps import no_decimals
from blockcite.tools.sql.cells import AmountColumn, Unit, named


async def amounts_of(
    task: ChainTask, reader: Reader, query: Query, cells: list[list[Fact]]
) -> tuple[list[AmountColumn], dict[str, Unit]]:
    """Which columns are amounts of which token, and the units of those tokens in every row."""
    columns = [
        AmountColumn(n, m.token, None)
        if isinstance(m.token, int)
        else AmountColumn(n, None, _token(query, m.token))
        for n, m in enumerate(query.meanings)
        if m.is_amount
    ]
    tokens = (
        each.token if each.token_column is None else _token(query, row[each.token_column].value)
        for each in columns
        for row in cells
    )
    assets = await _assets(reader, tokens)
    return columns, {token: Unit(a.unit(task.say), a.decimals) for token, a in assets.items()}


async def in_units(
    task: ChainTask, reader: Reader, query: Query, cells: list[list[Fact]]
) -> tuple[list[Fact], dict[str, Asset], list[Gap]]:
    """The cells as facts, each amount in its token's units; those tokens; what stood in the way."""
    plain, amounts = {}, {}
    for index, row, cell in named(cells):
        plain[cell.name], meaning = cell, query.meanings[index]
        if meaning.is_amount and cell.is_numeric:
            token = row[meaning.token].value if isinstance(meaning.token, int) else meaning.token
            amounts[cell.name] = _token(query, token)
    known = await _assets(reader, amounts.values())
    notes = [no_decimals(task, a.token) for a in known.values() if a.token and a.decimals is None]
    assets = {}
    for name, token in amounts.items():
        cell = plain[name]
        if token:
            asset = assets[name] = known[token]
            value, kind = spell_amount(asset, int(cell.value))
            unit, subject = asset.unit(task.say), cell.subject or asset.token
            plain[name] = replace(cell, value=value, kind=kind, unit=unit, subject=subject)
        else:
            unit = task.say("base units, not of one named token")
            plain[name] = replace(cell, unit=unit, kind=Kind.RAW_AMOUNT)
    return list(plain.values()), assets, notes


async def _assets(reader: Reader, tokens: Iterable[str | None]) -> dict[str, Asset]:
    async def read(token: str) -> Asset:
        if token == NATIVE:
            return Asset.coin(reader.chain)
        return await Asset.read(reader, Address.parse(token))

    unique = sorted(set(filter(None, tokens)))
    return dict(zip(unique, await asyncio.gather(*map(read, unique)), strict=True))


def _token(query: Query, text: str | None) -> str | None:
    """An address, or `native`, which only `movements` has."""
    if text == NATIVE and "movements" in query.sources:
        return NATIVE
    try:
        return Address.parse(text or "")
    except ValueError:
        return None
