"""Running a program in pydantic-monty: a worker process with no files, network or environment."""

from collections.abc import Awaitable, Callable, Iterator
from typing import Any

from blockcite.engines.sandbox.program import CodeError, Program
from blockcite.runtime import Status, ToolError
from blockcite.runtime.arithmetic import MAX_BITS

SECONDS = 5.0
"""Of running. Time spent waiting for tools does not count."""
MEMORY_MB = 64
MAX_PRINTED = 100_000
_MAX_ITEMS, _MAX_CHARACTERS, _MAX_DEPTH = 50_000, 1_000_000, 12

Host = Callable[[str, tuple[Any, ...], dict[str, Any]], Awaitable[Any]]
"""Answers a call of a function that the program does not define. What it raises ends the run."""


async def run(program: Program, host: Host) -> Any:
    """The value of the program's last expression. Raises `CodeError` or `ToolError`."""
    import pydantic_monty as monty

    limits = monty.ResourceLimits(max_feed_duration_secs=SECONDS, max_memory=MEMORY_MB << 20)
    try:
        async with monty.AsyncMonty(max_processes=1) as pool, pool.checkout(limits=limits) as box:
            printed = monty.CollectString(MAX_PRINTED)
            state = await box.feed_start(program.source, print_callback=printed)
            while not isinstance(state, monty.MontyComplete):
                if isinstance(state, monty.AsyncNameLookupSnapshot):
                    state = await state.resume()  # which is a NameError
                elif isinstance(state, monty.AsyncFunctionSnapshot) and not state.is_os_function:
                    args, kwargs = _plain([state.args, state.kwargs])
                    answer = await host(state.function_name, args, kwargs)
                    state = await state.resume({"return_value": answer})
                else:
                    raise CodeError("it has no files, network, clock or environment")
            return _plain(state.output)
    except monty.MontyCrashedError:
        raise _over_limit() from None
    except monty.MontyError as error:
        if isinstance(error.exception(), TimeoutError | MemoryError):
            raise _over_limit() from None
        frames = error.traceback() if isinstance(error, monty.MontyRuntimeError) else []
        where = "".join(f", in `{(frame.source_line or '').strip()[:80]}`" for frame in frames[-1:])
        raise CodeError(f"{str(error)[:300]}{where}") from None


def _over_limit() -> ToolError:
    message = f"the code went past {SECONDS:g} s, {MEMORY_MB} MB or {MAX_PRINTED} printed bytes"
    return ToolError(Status.UNAVAILABLE, "code_limit", message, "Do less in one run.")


def _plain(value: Any) -> Any:
    """A list that holds another twice is small in the sandbox, and need not be so outside it."""
    characters = 0
    for count, item in enumerate(_walk(value, 0)):
        characters += len(item) if isinstance(item, str) else 0
        if count > _MAX_ITEMS or characters > _MAX_CHARACTERS:
            raise CodeError("it gives a value that is too large")
        if isinstance(item, int) and item.bit_length() > MAX_BITS:
            raise CodeError("it gives a number that is too large")
    return value


def _walk(value: Any, depth: int) -> Iterator[Any]:
    if depth > _MAX_DEPTH:
        raise CodeError("it gives a value that is nested too deeply")
    if not isinstance(value, dict | list | tuple | str | int | None):
        raise CodeError("only whole numbers, strings, booleans, lists and dicts can leave it")
    yield value
    if isinstance(value, dict | list | tuple):
        for item in [*value, *value.values()] if isinstance(value, dict) else value:
            yield from _walk(item, depth + 1)
