"""Deadlines, and waiting between attempts or slow steps."""

import dis
import random
from collections.abc import AsyncIterator, Awaitable
from contextlib import asynccontextmanager
from math import inf
from types import CoroutineType

import trio

from sixgate.gateway.values.errors import ungrouped
from sixgate.gateway.values.fairness import FairLimiter

# `await`, `async with` and `async for` all suspend a coroutine through this opcode. Opcodes are every second byte.
_SUSPENDS = dis.opmap["YIELD_VALUE"]


async def within[T](seconds: float, work: Awaitable[T]) -> T:
    """Await some work, or raise `trio.TooSlowError`."""
    # A deadline costs more than most plugins' decisions do, and only takes effect at an `await`.
    if isinstance(work, CoroutineType) and _SUSPENDS not in work.cr_code.co_code[::2]:
        result: T = await work
        return result
    with trio.move_on_after(seconds):
        return await work
    raise trio.TooSlowError


@asynccontextmanager
async def finishing(seconds: float) -> AsyncIterator[None]:
    """Give the block so long to finish once it is cancelled, so that a send is not parted from its record."""
    shield = trio.CancelScope(shield=True)

    async def count_down_when_cancelled() -> None:
        try:
            await trio.sleep_forever()
        finally:
            shield.deadline = trio.current_time() + seconds

    with ungrouped():
        async with trio.open_nursery() as nursery:
            nursery.start_soon(count_down_when_cancelled)
            with shield:
                yield
            nursery.cancel_scope.cancel()
    await trio.lowlevel.checkpoint_if_cancelled()


class Throttle:
    """Runs slow steps one at a time, with rests that hold them to a `share` of the time. Quick ones get through."""

    def __init__(self, *, share: float, longest_rest: float) -> None:
        self._rest_per_second = 1 / share - 1
        self._longest_rest = longest_rest
        self._slot = FairLimiter(1)
        self._rests_until = -inf

    @asynccontextmanager
    async def step(self, person: str = "") -> AsyncIterator[None]:
        """The block is one step. People who wait are served in rotation, and each one's steps in order."""
        async with self._slot.slot(person):
            await trio.sleep_until(self._rests_until)
            began = trio.current_time()
            try:
                yield
            finally:
                ended = trio.current_time()
                self._rests_until = ended + min((ended - began) * self._rest_per_second, self._longest_rest)


class Backoff:
    """Delays that double up to a cap, with jitter so that a thousand chats do not retry in step."""

    def __init__(self, first: float = 1, cap: float = 60) -> None:
        self._first, self._cap = first, cap
        self._next = first

    async def wait(self, at_least: float | None = None) -> None:
        delay, self._next = self._next * random.uniform(0.75, 1), min(self._next * 2, self._cap)
        await trio.sleep(max(delay, at_least or 0))

    def reset(self) -> None:
        self._next = self._first
