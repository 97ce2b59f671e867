"""What is true on the demo chain at a block, read without the tools that are on trial."""

from collections.abc import Mapping
from decimal import Decimal

from blockcite.evm import abi
from blockcite.evm.values import Address, Block, LogFilter, shift_point
from blockcite.lab.log import Value
from blockcite.local.chain import LocalChain
from blockcite.local.demo_addresses import DEMO_CHAIN

MEASURES = {
    "ether": "HOLDER",
    "balance": "HOLDER TOKEN",
    "supply": "TOKEN",
    "decimals": "TOKEN",
    "reserve": "POOL TOKEN",
    "sent": "HOLDER TOKEN DAYS",
    "received": "HOLDER TOKEN DAYS",
    "transfers": "HOLDER TOKEN DAYS",
    "fee": "TRANSACTION",
}
"""Each measure, and what follows it in a question's file. `@12` at the end reads at that block."""
_TRANSFER = abi.topic("Transfer(address,address,uint256)")
_DAY = 86_400


def check_spelling(spec: str) -> str:
    measure, *words = spec.partition("@")[0].split() or [""]
    is_literal = not words and measure.replace(".", "", 1).isdecimal()
    if not is_literal and not (
        measure in MEASURES and len(words) == len(MEASURES[measure].split())
    ):
        forms = "; ".join(f"{name} {rest}" for name, rest in MEASURES.items())
        raise ValueError(f"must be a number, or one of: {forms}")
    return spec


async def true_value(chain: LocalChain, spec: str, cast: Mapping[str, str], head: int) -> Value:
    spec, _, named = spec.partition("@")
    measure, *words = (cast.get(word, word) for word in spec.split())
    if measure not in MEASURES:
        return Value(measure="number", value=f"{Decimal(measure):f}")
    at = await chain.block(int(named or head))
    block = int(named) if named else None
    if measure == "fee":
        sent = await chain.transaction(words[0])
        return Value(
            measure=measure,
            unit="ETH",
            value=shift_point(sum(filter(None, sent.fees.values())), 18),
        )
    subject = Address.parse(words[0])
    if measure == "ether":
        ether = shift_point(await chain.balance(subject, at), 18)
        return Value(measure="balance", subject=subject, unit="ETH", value=ether, block=block)

    async def number(contract: Address, function: str, *arguments: Address, index: int = 0) -> int:
        reply = await chain.call(contract, abi.encode_call(function, *arguments), at)
        if (found := abi.uint(reply, index)) is None:
            raise ValueError(f"{contract} does not answer {function}")
        return found

    token = Address.parse(words[1]) if words[1:] else subject
    places, unit = await number(token, "decimals()"), DEMO_CHAIN.symbols.get(token, token)
    if measure == "decimals":
        return Value(measure=measure, subject=subject, value=str(places))
    if measure == "supply":
        raw = await number(token, "totalSupply()")
    elif measure == "balance":
        raw = await number(token, "balanceOf(address)", subject)
    elif measure == "reserve":
        is_second = await number(subject, "token1()") == int(token, 16)
        raw = await number(subject, "getReserves()", index=int(is_second))
    else:
        moved = await _moved(chain, subject, token, at.timestamp - int(words[2]) * _DAY, at)
        if measure == "transfers":
            return Value(measure=measure, subject=subject, value=str(sum(map(len, moved.values()))))
        raw = sum(moved[measure])
    value = shift_point(raw, places)
    return Value(measure=measure, subject=subject, unit=unit, value=value, block=block)


async def _moved(
    chain: LocalChain, holder: Address, token: Address, since: int, at: Block
) -> dict[str, list[int]]:
    moved: dict[str, list[int]] = {"sent": [], "received": []}
    async for chunk in chain.scan([LogFilter((token,), ((_TRANSFER,),))], 0, at.number, at):
        for log in chunk.logs:
            for amounts, party in zip(moved.values(), log.topics[1:], strict=True):
                if party == holder.word and (await chain.block(log.block)).timestamp >= since:
                    amounts.append(int.from_bytes(log.data))
    return moved
