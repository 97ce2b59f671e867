"""The commands with which Foundry's `cast` reads a line of evidence again, without blockcite.

A report is a stranger's file and a command gets pasted into a shell. So only addresses, hashes
and block numbers go from one into the other: quoting alone would let `--rpc-url` through.
"""

import re
import shlex
from collections.abc import Mapping
from dataclasses import dataclass
from typing import Literal, NamedTuple

from blockcite.evm.chains import NATIVE_DECIMALS, Chain
from blockcite.language import Language, say
from blockcite.report.render.view import ADDRESS, HASH, transfer_of, unlisted_token
from blockcite.report.schema import Evidence

Take = Literal["all", "first", "second", "log", "sum", "count", "slot", "source"]
"""Where the value is in what the commands print. With `source`, it is worked out from that."""


class _Row(NamedTuple):
    name: str
    """A pattern for the fact's name, whose groups become fields."""
    commands: str
    take: Take = "all"
    decimals: int | Literal["token"] = 0


_A, _AT = f"(?P<token>{ADDRESS})", "--block {block}"
_EVENT = "'Transfer(address indexed,address indexed,uint256)'"
_LOGS = "logs --from-block {first} --to-block {last} {only} " + _EVENT
_BALANCE = "call {token} balanceOf(address)(uint256) {subject} " + _AT
_RESERVES = "call {pool} getReserves()(uint112,uint112,uint32) " + _AT
_DECIMALS = "call {token} decimals()(uint8) " + _AT
_LABELS = [_Row(f"{x}:{_A}", f"call {{token}} {x}()(string) {_AT}") for x in ("name", "symbol")]


def _getter(name: str, signature: str, decimals: int | Literal["token"] = 0) -> _Row:
    return _Row(name, f"call {{subject}} {signature} {_AT}", "all", decimals)


_PAIR = [_getter(side, f"{side}()(address)") for side in ("token0", "token1")]
_TABLE = {
    "get_native_balance": [_Row("balance", "balance {subject} " + _AT, "all", NATIVE_DECIMALS)],
    "get_erc20_balance": [_Row("balance", _BALANCE, "all", "token")],
    "get_holdings": [
        _Row(f"balance:{_A}", _BALANCE, "all", "token"),
        _Row(f"nfts:{_A}", _BALANCE),
        _Row(
            f"approval:{_A}:(?P<spender>{ADDRESS})",
            "call {token} allowance(address,address)(uint256) {subject} {spender} " + _AT,
            decimals="token",
        ),
        *_LABELS,
    ],
    "get_token_metadata": [
        _getter("total_supply", "totalSupply()(uint256)", "token"),
        _Row("decimals", _DECIMALS),
        *_LABELS,
    ],
    "get_pool_reserves": [
        _Row("reserve0", _RESERVES, "first", "token"),
        _Row("reserve1", _RESERVES, "second", "token"),
        _Row("held:reserve[01]", _BALANCE, "all", "token"),
        _getter("liquidity", "liquidity()(uint128)"),
        _getter("fee", "fee()(uint24)", 6),
        *_PAIR,
    ],
    "inspect_address": [
        _Row("implementation", "implementation {subject} " + _AT, "slot"),
        _Row("admin", "admin {subject} " + _AT, "slot"),
        _getter("(.*_)?owner", "owner()(address)"),
        _Row("paused", "call {subject} paused()(bool) " + _AT, "source"),
        _Row("summary", "code {subject} " + _AT, "source"),
        *_PAIR,
    ],
    "list_recent_transfers": [
        _Row("transfer:.*", _LOGS + " {sender} {recipient}", "log", "token"),
        _Row(f"in:{_A}", _LOGS + " '' {subject}", "sum", "token"),
        _Row(f"out:{_A}", _LOGS + " {subject}", "sum", "token"),
        _Row("count", f"{_LOGS} {{subject}}\n{_LOGS} '' {{subject}}", "count"),
    ],
    "explain_transaction": [
        _Row("sender", "tx {tx_hash} from"),
        _Row("to", "tx {tx_hash} to"),
        _Row("block", "receipt {tx_hash} blockNumber"),
        _Row("value", "tx {tx_hash} value", "all", NATIVE_DECIMALS),
        _Row(".*", "receipt {tx_hash}", "source"),
    ],
}


@dataclass(frozen=True)
class Recheck:
    commands: list[list[str]]
    """Each is the arguments of one `cast`, which takes its endpoint from ETH_RPC_URL."""
    take: Take
    decimals: int | list[str] | None
    """By how many places the point moves, or the command that tells. None: an unknown token's."""

    @property
    def script(self) -> list[str]:
        last = [self.decimals] if isinstance(self.decimals, list) else []
        return [shlex.join(["cast", *command]) for command in [*self.commands, *last]]


def recheck(line: Evidence, language: Language, chains: Mapping[int, Chain]) -> Recheck | None:
    name = line.name
    if line.tool == "get_pool_reserves" and name.startswith("reserve"):
        held = say(
            language,
            "Pool {pool} holds, in all price ranges and fees, {value}",
            pool=line.subject,
            value=line.shown,
        )
        name = f"held:{name}" if line.claim == held else name  # V3 keeps no reserves
    for row in _TABLE.get(line.tool, ()):
        if named := re.fullmatch(row.name, name):
            fields = _fields(line, language, chains.get(line.chain_id or 0), named.groupdict())
            try:
                commands = [_filled(command, fields) for command in row.commands.split("\n")]
            except KeyError:
                return None
            if row.decimals != "token":
                return Recheck(commands, row.take, row.decimals)
            if line.kind == "raw_amount":
                return Recheck(commands, row.take, 0)
            known = {"token", "block"} <= fields.keys()
            return Recheck(commands, row.take, _filled(_DECIMALS, fields) if known else None)
    return None


def _fields(
    line: Evidence, language: Language, chain: Chain | None, named: Mapping[str, str]
) -> dict[str, str]:
    """Only those that have the form of an address, a hash or a number."""
    listed = chain.tokens.get(line.unit or "") if chain else None
    given: list[tuple[str, str, object]] = [
        ("subject", ADDRESS, line.subject),
        ("pool", ADDRESS, line.arguments.get("pool")),
        ("tx_hash", HASH, line.arguments.get("tx_hash")),
        ("block", "[0-9]+", line.block),
        ("token", ADDRESS, unlisted_token(line) or listed),
        ("token", ADDRESS, line.arguments.get("token")),
    ]
    if line.covered:
        given += [("first", "[0-9]+", line.covered.from_block)]
        given += [("last", "[0-9]+", line.covered.to_block)]
    if move := transfer_of(line, language):
        sides = (move.party, line.subject) if move.incoming else (line.subject, move.party)
        given += [("sender", ADDRESS, sides[0]), ("recipient", ADDRESS, sides[1])]
        given += [("first", "[0-9]+", move.block), ("last", "[0-9]+", move.block)]
    fields = {key: str(value) for key, form, value in given if re.fullmatch(form, str(value))}
    fields |= named
    return fields | {"only": f"--address {fields['token']}" if "token" in fields else ""}


def _filled(command: str, fields: Mapping[str, str]) -> list[str]:
    return shlex.split(command.format_map(fields))
