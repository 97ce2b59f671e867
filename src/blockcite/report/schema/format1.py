"""The migration from format 1, whose lines have no measure.

This is the one place that reads a sentence for its meaning. It can, as that wording is frozen.
"""

import json
import re
from collections.abc import Mapping
from contextlib import suppress
from typing import Any

from blockcite.evm.chains import NATIVE, Chain
from blockcite.evm.flags import LOOK_ALIKE_SYMBOL, Flag
from blockcite.language import Say
from blockcite.report.schema import Evidence, Report
from blockcite.runtime.facts import Kind
from blockcite.runtime.untrusted import Untrusted

Saved = dict[str, Any]

_ADDRESS, _HASH = r"0x[0-9a-fA-F]{40}", r"0x[0-9a-f]{64}"
_FLAGS = r"(?: \[(?P<flags>[a-z_, ]{1,200})\])?"


def with_measures(report: Report, chains: Mapping[int, Chain]) -> Report:
    """The report in its own words, with a measure on each line that a view does more with."""
    tokens: dict[tuple[int | None, str | None], str] = {
        (line.chain_id, line.unit): line.name[-42:]
        for line in report.evidence
        if re.fullmatch(f"(balance|in|out):{_ADDRESS}", line.name)
    }
    tokens |= {(c.id, symbol): token for c in chains.values() for symbol, token in c.tokens.items()}
    lines = []
    for line in report.evidence:
        unlisted = re.search(_ADDRESS, line.unit or "")
        token = unlisted[0] if unlisted else tokens.get((line.chain_id, line.unit))
        measure = _measure(line, token, report.say)
        lines.append(line.model_copy(update={"measure": measure, "text": _text(line)}))
    return report.model_copy(update={"evidence": lines})


def _measure(line: Evidence, token: str | None, say: Say) -> Saved | None:
    """`token` is the one that its unit names. What is not well formed fails to load later."""
    subject = line.subject
    match line.tool, line.name.split(":"):
        case "get_native_balance", _:
            return {"id": "balance", "holder": subject, "asset": NATIVE}
        case "get_erc20_balance", _:
            return {"id": "balance", "holder": subject, "asset": line.arguments.get("token")}
        case "get_holdings", ["balance", asset]:
            return {"id": "balance", "holder": subject, "asset": asset}
        case "get_holdings", ["nfts", collection]:
            return {"id": "nft_count", "holder": subject, "collection": collection}
        case "get_holdings", ["approval", asset, spender]:
            return {"id": "allowance", "owner": subject, "spender": spender, "asset": asset}
        case "get_holdings" | "get_token_metadata" | "find_token", ["name" | "symbol" as getter, _]:
            return {"id": "label", "token": subject, "getter": getter}
        case "get_token_metadata", ["total_supply"]:
            return {"id": "total_supply", "asset": subject}
        case "get_token_metadata", ["decimals"]:
            return {"id": "decimals", "token": subject}
        case "inspect_address", ["summary" | "paused" as name]:
            return {"id": "nature" if name == "summary" else name, "address": subject}
        case "inspect_address", [name]:
            return {"id": "related", "address": subject, "relation": name.rpartition("_")[2]}
        case "get_pool_reserves", _:
            return _of_pool(line, token, say)
        case "list_recent_transfers", ["transfer", place]:
            return _transfer(line, token, place.partition("-")[2], say)
        case "list_recent_transfers", _:
            return _of_scan(line)
        case "explain_transaction", _:
            return _of_transaction(line)
    return None


def _of_pool(line: Evidence, token: str | None, say: Say) -> Saved | None:
    v2_claim = say("Pool {pool} has a reserve of {value}", pool=line.subject, value=line.shown)
    version = "uniswap_v2" if line.claim == v2_claim else "uniswap_v3"
    pool = {"pool": line.subject, "version": version}
    if not re.fullmatch(_ADDRESS, line.subject or ""):  # V4, of which no view says more
        return None
    match line.name:
        case "reserve0" | "reserve1":
            return {"id": "reserve", **pool, "side": int(line.name[-1]), "asset": token}
        case "token0" | "token1":
            return {"id": "pool_token", **pool, "side": int(line.name[-1]), "is_coin": False}
        case "liquidity" | "fee":
            return {"id": "swap_fee" if line.name == "fee" else "liquidity", **pool}
    return None


def _of_scan(line: Evidence) -> Saved | None:
    if line.covered is None:
        return None
    blocks = {"from_block": line.covered.from_block, "to_block": line.covered.to_block}
    scan = {"holder": line.subject, **blocks, "complete": not line.partial}
    if line.name == "count":
        only = line.arguments.get("token")
        return {"id": "transfer_count", **scan, "token": None if only == "any" else only}
    direction, _, asset = line.name.partition(":")
    return {"id": "transfer_total", **scan, "asset": asset or NATIVE, "direction": direction}


def _transfer(line: Evidence, token: str | None, log_index: str, say: Say) -> Saved | None:
    claim = say(
        "{sender} sent {value} to {recipient} in block {block}, transaction {tx}",
        sender=f"(?P<sender>{_ADDRESS})",
        recipient=f"(?P<recipient>{_ADDRESS})",
        value=".{1,500}",
        block="(?P<block>[0-9]{1,18})",
        tx=f"(?P<tx>{_HASH})",
    )
    if not (said := re.fullmatch(claim + _FLAGS, line.claim)):
        return None
    flags = [Flag.IMITATES_KNOWN_SYMBOL if f == LOOK_ALIKE_SYMBOL else f for f in _flags(said)]
    at = {"block": int(said["block"]), "log_index": log_index, "tx_hash": said["tx"]}
    parties = {"sender": said["sender"], "recipient": said["recipient"]}
    return {"id": "transfer", **parties, "asset": token, "at": at, "flags": flags}


def _of_transaction(line: Evidence) -> Saved:
    """Enough for a `cast` command. All but a few lines have the receipt's, as the status does."""
    tx = {"tx_hash": line.arguments.get("tx_hash"), "block": line.block}
    if line.name == "value":
        return {"id": "payment", **tx, "sender": line.subject, "asset": NATIVE, "purpose": "value"}
    is_field = line.name in ("sender", "to", "block")
    return {"id": "transaction", **tx, "field": line.name if is_field else "status"}


def _text(line: Evidence) -> Untrusted | None:
    said = (
        re.match(rf'("(?:[^"\\]|\\.)*+"){_FLAGS}', line.shown) if line.kind == Kind.TEXT else None
    )
    with suppress(ValueError):
        return said and Untrusted(json.loads(said[1]), _flags(said))
    return None


def _flags(said: re.Match[str]) -> tuple[str, ...]:
    return tuple(said["flags"].split(", ")) if said["flags"] else ()
