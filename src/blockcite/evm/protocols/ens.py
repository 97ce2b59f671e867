"""ENS through its universal resolver, which finds a name's resolver. On-chain records only."""

from blockcite.evm import abi
from blockcite.evm.reader import Reader
from blockcite.evm.source import ReadError
from blockcite.evm.values import ZERO_ADDRESS, Address, Reverted, keccak
from blockcite.language import Phrase
from blockcite.runtime import Status, ToolError

MAX_NAME_BYTES = 255
_OFFCHAIN_LOOKUP = abi.selector("OffchainLookup(address,string[],bytes,bytes4,bytes)")
_NO_RECORD = {
    abi.selector("ResolverNotFound(bytes)"),
    abi.selector("ResolverNotContract(bytes,address)"),
    abi.selector("UnsupportedResolverProfile(bytes4)"),
}


def normalise(name: str) -> str:
    """The ENSIP-15 form of a name, or a `ValueError` that does not repeat it."""
    too_long = ValueError(Phrase("is longer than {most} bytes", most=MAX_NAME_BYTES))
    if len(name) > MAX_NAME_BYTES:
        raise too_long
    # Its tables take half a second to load.
    from ens_normalize import DisallowedSequence, ens_normalize

    try:
        normal: str = ens_normalize(name)
    except DisallowedSequence as error:
        message = Phrase("is not a valid ENS name (ENSIP-15 rule {rule})", rule=error.code)
        raise ValueError(message) from None
    if len(normal.encode()) > MAX_NAME_BYTES:
        raise too_long
    if "." not in normal:
        raise ValueError("must be a whole ENS name, such as alice.eth, or a 0x address")
    return normal


def namehash(name: str) -> bytes:
    node = bytes(32)
    for label in reversed(name.split(".")):
        node = keccak(node + keccak(label.encode()))
    return node


async def address_of(reader: Reader, name: str) -> Address | None:
    """The address record of a normalised name."""
    record = await _record(reader, name, "addr(bytes32)")
    address = abi.address(record)
    if record and address is None:
        raise _failed()
    return None if address == ZERO_ADDRESS else address


async def claimed_name(reader: Reader, address: Address) -> bytes:
    """An address's reverse record, or nothing. Its owner can write anything there."""
    record = await _record(reader, f"{address.raw.hex()}.addr.reverse", "name(bytes32)")
    claim = abi.dynamic(record)
    if record and claim is None:
        raise _failed()
    return claim or b""


async def verified_name(reader: Reader, address: Address, claim: bytes) -> str | None:
    """The claimed name, if it is normalised as it stands and resolves back to the address."""
    try:
        name = claim.decode()
        if normalise(name) != name:
            return None
    except ValueError:
        return None
    return name if await address_of(reader, name) == address else None


async def _record(reader: Reader, name: str, getter: str) -> bytes:
    """What the name's resolver replies to `getter`. Empty where it has no such record."""
    resolver = reader.chain.ens_resolver
    if resolver is None:
        message: str = Phrase("no ENS resolver is known on {chain}", chain=reader.chain.name)
        fix = "Ask on ethereum or sepolia. The operator can set ens_resolver for a chain."
        raise ToolError(Status.NOT_FOUND, "no_ens", message, fix)
    reply = await reader.call_raw(resolver, _query(name, getter))
    if (record := abi.dynamic(reply)) is not None:
        return record
    error = (reply.data if isinstance(reply, Reverted) else reply)[:4]
    if error in _NO_RECORD:
        return b""
    if error == _OFFCHAIN_LOOKUP:
        message = "the record is kept off the chain, so it cannot be pinned to a block"
        raise ReadError("offchain_name", message, "Do not retry. Ask the person for the address.")
    if not await reader.code(resolver):
        message = Phrase(
            "ENS's resolver {resolver} does not exist in block {block}",
            resolver=resolver,
            block=reader.block.number,
        )
        raise ReadError("no_ens", message, "Ask at a later block.")
    raise _failed()


def _query(name: str, getter: str) -> bytes:
    labels = [label.encode() for label in name.split(".")]
    wire_name = abi.tail(b"".join(bytes([len(label)]) + label for label in labels) + b"\0")
    call = abi.tail(abi.encode_call(getter, namehash(name)))
    offsets = 96, 96 + len(wire_name), 96 + len(wire_name) + len(call)
    head = abi.encode_call("resolveWithGateways(bytes,bytes,string[])", *offsets)
    return head + wire_name + call + abi.word(0)  # no gateways


def _failed() -> ReadError:
    message = "the name's resolver failed or gave a malformed record"
    return ReadError("resolver_failed", message, "Do not retry at this block.")
