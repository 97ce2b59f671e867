import asyncio

import pytest

from blockcite.evm.shared_read import SharedRead


def held(outcome):
    """A read that waits for the event, and the list of the times that it was made."""
    go, made = asyncio.Event(), []

    async def read():
        made.append(outcome)
        await go.wait()
        if isinstance(outcome, Exception):
            raise outcome
        return outcome

    return SharedRead.begun(read), go, made


def test_a_caller_that_gives_up_leaves_the_read_to_the_others():
    async def main():
        shared, go, made = held(7)
        impatient, patient = shared.outcome(), shared.outcome()
        with pytest.raises(TimeoutError):
            await asyncio.wait_for(impatient, 0.001)
        go.set()
        assert await patient == 7
        late = shared.outcome()
        late.cancel()
        assert (await shared.outcome(), made, shared.has_failed) == (7, [7], False)

    asyncio.run(main())


def test_a_failure_reaches_every_caller_and_is_not_kept_as_an_answer():
    async def main():
        shared, go, _ = held(error := OSError("down"))
        callers = [shared.outcome(), shared.outcome()]
        assert not shared.has_failed
        go.set()
        assert await asyncio.gather(*callers, return_exceptions=True) == [error, error]
        assert shared.has_failed
        assert shared.answer is None

    asyncio.run(main())
