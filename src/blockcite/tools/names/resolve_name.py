from dataclasses import dataclass
from typing import Annotated

from blockcite.evm.protocols import ens
from blockcite.evm.reader import Reader
from blockcite.evm.task import ChainTask
from blockcite.evm.values import Address
from blockcite.runtime import Fact, Output, Status, ToolError, Untrusted
from blockcite.tools._facts import address_fact
from blockcite.tools.parameters import BlockRef, ChainId, chain_tool, text_parameter


def _name_or_address(text: str) -> str:
    is_address = text[:2] in ("0x", "0X") and "." not in text
    return Address.parse(text) if is_address else ens.normalise(text)


Name = Annotated[str, *text_parameter(_name_or_address, "ENS name, or 0x address to get its name")]


@dataclass(frozen=True)
class Resolution:
    name: Untrusted | None
    address: Address


@chain_tool("names", untrusted=["name"])
async def resolve_name(
    task: ChainTask, chain_id: ChainId, name: Name, block: BlockRef
) -> Output[Resolution]:
    """Resolves an ENS name to its address, or an address to its primary name if that resolves back.
    A name proves no identity. On-chain records only, one chain, one block, one or two reads.
    An unset name is not_found; an address with no verified name is empty; an off-chain name or a
    failed read is unavailable.
    Use for "What does alice.eth hold?" before other tools; for a token's name use
    get_token_metadata.
    """
    reader = await task.reader(chain_id, block)
    if isinstance(name, Address):
        return await _reverse(task, reader, name)
    address = await ens.address_of(reader, name)
    if address is None:
        message = f"{name} has no address in block {reader.block.number}"
        raise ToolError(Status.NOT_FOUND, "not_found", message, "Check the spelling and chain.")
    wording = task.say("ENS name {name} resolves to {value}", name=name)
    fact = address_fact("address", wording, address, address)
    return Output(Resolution(Untrusted.of(name), address), [fact], reader.provenance())


async def _reverse(task: ChainTask, reader: Reader, address: Address) -> Output[Resolution]:
    claim = await ens.claimed_name(reader, address)
    name = await ens.verified_name(reader, address, claim) if claim else None
    if name is None:
        note = task.say(
            "{address} claims an ENS name that is malformed or does not resolve back to it.",
            address=address,
        )
        unknown = [note] if claim else []
        return Output(Resolution(None, address), [], reader.provenance(), unknown, empty=True)
    text = Untrusted.of(name)
    wording = task.say("{address} has the primary ENS name {value}", address=address)
    fact = Fact.of_text(wording, text, subject=address, name="name")
    return Output(Resolution(text, address), [fact], reader.provenance())
