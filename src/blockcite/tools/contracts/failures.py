"""Why a read of a contract gave no values. Each cause has a code of its own."""

from blockcite.evm.abi.catalog import built_in
from blockcite.evm.abi.codec import leaves, plain
from blockcite.evm.abi.signatures import Signature
from blockcite.evm.source import CALL_GAS, ChainCode
from blockcite.evm.values import Address, Log
from blockcite.language import speaker
from blockcite.measures.inside import panic_meanings
from blockcite.runtime import Status, ToolError, Untrusted

_PANICS = panic_meanings(speaker("en"))
_CHECK = "Check the function's name and types."


def reverted(data: bytes) -> ToolError:
    """What the contract chose to say goes in `detail`, since it is a stranger's text."""
    why, detail = _reason(data)
    advice = "The same call would revert again." if data else _CHECK
    message = f"the call reverted {why}"
    return ToolError(Status.NOT_FOUND, ChainCode.REVERTED, message, advice, detail=detail)


def _reason(data: bytes) -> tuple[str, Untrusted | None]:
    if not data:
        why = f"the contract may lack that function, or need more than {CALL_GAS:,} gas for it"
        return f"with no reason: {why}", None
    if (error := built_in().error(data)) is None:
        rest = Untrusted.of(f"0x{data.hex()}") if data[4:] else None
        return f"with an error that is not known here, 0x{data[:4].hex()}", rest
    match error.signature.name, error.values:
        case "Error", [Untrusted() as reason]:
            return "with a reason", reason
        case "Panic", [int(code)] if code in _PANICS:
            return f"with panic 0x{code:02x}: {_PANICS[code]}", None
    said = ", ".join(
        f"{path} = {value.untrusted_text if isinstance(value, Untrusted) else plain(value)}"
        for path, _, value in leaves(error.signature.inputs, error.values)
    )
    return f"with the error {error.signature.name}", Untrusted.of(said) if said else None


def no_data(contract: Address) -> ToolError:
    message = f"{contract} returned no data: it lacks that function, or that returns nothing"
    return ToolError(Status.NOT_FOUND, ChainCode.NO_DATA, message, _CHECK)


def unfit_data(contract: Address, data: bytes) -> ToolError:
    message = f"{contract} returned {len(data)} bytes that do not fit those return types"
    return ToolError(Status.NOT_FOUND, ChainCode.UNFIT_DATA, message, "Check the return types.")


def unfit_logs(event: Signature, log: Log) -> ToolError:
    """Of an event whose hash is right. Only its `indexed` marks can then be wrong."""
    has, marked = len(log.topics) - 1, sum(each.indexed for each in event.inputs)
    why = f"they have {has} indexed parameters, and it marks {marked}"
    if has == marked:
        why = "others of its parameters may be the indexed ones"
    known = built_in().event(log)
    advice = f'Try "{known.signature}".' if known else "Mark `indexed` as the contract does."
    message = f"{log.address} has logs of that event, but they do not fit the signature: {why}"
    return ToolError(Status.NOT_FOUND, ChainCode.UNFIT_DATA, message, advice)
