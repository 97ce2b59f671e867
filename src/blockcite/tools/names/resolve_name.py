from dataclasses import dataclass
from typing import Annotated

from blockcite.evm.protocols import ens
from blockcite.evm.reader import Reader
from blockcite.evm.task import ChainTask
from blockcite.evm.values import Address
from blockcite.language import Phrase
from blockcite.measures.names import NamedAddress, PrimaryName
from blockcite.runtime import Fact, Output, Status, ToolError, Untrusted
from blockcite.runtime.gaps import note
from blockcite.runtime.provenance import Basis
from blockcite.runtime.result import Code
from blockcite.tools.contract import chain_tool
from blockcite.tools.names import NAMES
from blockcite.tools.parameters import (
    BlockRef,
    ChainId,
    Part,
    text_parameter,
)


def _name_or_address(text: str) -> str:
    is_address = text[:2] in ("0x", "0X") and "." not in text
    return Address.parse(text) if is_address else ens.normalise(text)


Name = Annotated[
    str, *text_parameter(_name_or_address, "ENS name, or 0x address to get its name"), Part.NAME
]


@dataclass(frozen=True)
class Resolution:
    name: Untrusted | None
    address: Address


@chain_tool(NAMES, untrusted=["name"])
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
        message = Phrase(
            "{name} has no address in block {block}", name=name, block=reader.block.number
        )
        raise ToolError(Status.NOT_FOUND, Code.NOT_FOUND, message, "Check the spelling and chain.")
    fact = Fact.of(NamedAddress(name), address, Basis.STATE, subject=address)
    return Output(Resolution(Untrusted.of(name), address), [fact])


async def _reverse(task: ChainTask, reader: Reader, address: Address) -> Output[Resolution]:
    claim = await ens.claimed_name(reader, address)
    name = await ens.verified_name(reader, address, claim) if claim else None
    if name is None:
        why = task.say(
            "{address} claims an ENS name that is malformed or does not resolve back to it.",
            address=address,
        )
        gaps = [note(address, why)] if claim else []
        return Output(Resolution(None, address), unknown=gaps, empty=True)
    text = Untrusted.of(name)
    return Output(Resolution(text, address), [Fact.of(PrimaryName(address), text, Basis.STATE)])
