from dataclasses import dataclass
from fractions import Fraction
from typing import Annotated

from blockcite.evm.chains import NATIVE, parse_asset
from blockcite.evm.protocols.chainlink import no_price, read_price
from blockcite.evm.task import ChainTask
from blockcite.evm.values import Address, iso_time, shift_point
from blockcite.runtime import Fact, Output
from blockcite.tools._facts import address_fact
from blockcite.tools._prices import price_fact, unit_of
from blockcite.tools.parameters import BlockRef, ChainId, chain_tool, text_parameter

Asset = Annotated[str, *text_parameter(parse_asset, '0x address or "native"')]


@dataclass(frozen=True)
class Price:
    usd: str
    """For one whole token."""
    feed: Address
    updated_at: str
    age_seconds: int
    heartbeat_seconds: int


@chain_tool("prices")
async def get_price(
    task: ChainTask, chain_id: ChainId, token: Asset, block: BlockRef
) -> Output[Price]:
    """Reads the USD price of one whole token, and its age, from the Chainlink feed listed for it;
    never from a pool. One chain, one block, three reads. A missing or stale feed is not_found:
    there is no price, so do not guess. A failed read is unavailable.
    Use for "What is this balance worth?", then multiply with calculate; for a pool's own rate use
    get_pool_reserves.
    """
    chain = task.allowed(chain_id)
    named = chain.coin if token == NATIVE else token
    if (feed := chain.feeds.get(token)) is None:
        why = f"no Chainlink feed is listed for {named} on {chain.name}"
        raise no_price("no_feed", why, "Only the operator can list one, under feeds.")
    reader = await task.reader(chain_id, block)
    latest, decimals = await read_price(reader, feed)
    age = reader.block.timestamp - latest.updated_at
    subject, unit = feed.address if token == NATIVE else token, unit_of(task, reader, token, 0)

    priced = task.say("Chainlink prices {token} at {value}", token=named)
    aged = task.say("The price of {token} was {value} old at this block", token=named)
    source = task.say("The price of {token} comes from feed {value}", token=named)
    facts = [
        price_fact("price", priced, subject, Fraction(latest.answer, 10**decimals), unit, "USD"),
        Fact(aged, str(age), "s", subject=subject, name="age"),
        address_fact("feed", source, subject, feed.address),
    ]
    unknown = []
    if chain.testnet:
        unknown.append(task.say("This is a testnet: its tokens cannot be sold at a feed's price."))
    usd = shift_point(latest.answer, decimals)
    data = Price(usd, feed.address, iso_time(latest.updated_at), age, feed.heartbeat)
    return Output(data, facts, reader.provenance(), unknown)
