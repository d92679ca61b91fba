"""Deadlines and pacing."""

import pytest
import trio

from sixgate.gateway.values.timing import Throttle, within


async def awaiting():
    await trio.sleep_forever()


async def entering():
    async with trio.Semaphore(0):
        pass


async def iterating():
    _, nothing = trio.open_memory_channel(0)
    return [each async for each in nothing]


@pytest.mark.parametrize("work", [awaiting, entering, iterating])
async def test_every_way_of_waiting_meets_the_deadline(work, autojump_clock):
    with pytest.raises(trio.TooSlowError):
        await within(5, work())


@pytest.mark.parametrize(("step_seconds", "starts"), [(1, [0, 4, 8]), (10, [0, 15, 30])])
async def test_slow_steps_take_turns_with_a_bounded_rest_between(step_seconds, starts, autojump_clock):
    throttle = Throttle(share=0.25, longest_rest=5)
    seen = []

    async def step():
        async with throttle.step():
            seen.append(trio.current_time())
            await trio.sleep(step_seconds)

    async with trio.open_nursery() as nursery:
        for _ in range(3):
            nursery.start_soon(step)
    assert seen == starts
