"""Of the failures at several endpoints, the one error that is reported."""

from collections.abc import Mapping

from blockcite.evm.source import ChainCode, ReadError
from blockcite.language import joined


def most_telling(errors: list[ReadError]) -> ReadError:
    """A reorg ends the task, and a filter's address can be supplied. Otherwise the first counts."""
    if not errors:
        return ReadError("no_endpoint", "no endpoint is set for this chain", "Give one with --rpc.")
    return min(
        errors,
        key=lambda error: (error.code != ChainCode.REORG, error.code != ChainCode.ADDRESS_REQUIRED),
    )


def what_stopped_the_scan(errors: Mapping[str, ReadError], covered: Mapping[str, int]) -> ReadError:
    """The error of the endpoint that covered most blocks, and then why no other could go on."""
    main = most_telling(list(errors.values()))
    if main.code == ChainCode.REORG:
        return main
    if covered:
        main = errors[max(covered, key=covered.__getitem__)]
    message = joined("; ", dict.fromkeys(error.message for error in (main, *errors.values())))
    return ReadError(
        main.code, message, main.next, retry_after=main.retry_after, detail=main.detail
    )
