"""The asyncio thread, and jobs that cross to it.

Running trio as asyncio's guest would be a little cheaper, but a thread also works under plain `trio.run`.
"""

import asyncio
import threading
from collections.abc import AsyncIterator, Awaitable, Callable
from contextlib import asynccontextmanager
from functools import partial

import trio
import uvloop
from trio.lowlevel import Abort

from sixgate.gateway.net.bridge.batching import Ticker
from sixgate.gateway.net.bridge.bodies import BodyReader
from sixgate.gateway.net.bridge.mailbox import Mailbox
from sixgate.gateway.values.wakeups import wake_soon


class Bridge:
    """An asyncio loop in a thread of its own, on which trio code can have work done."""

    def __init__(self, loop: asyncio.AbstractEventLoop) -> None:
        self.loop = loop
        self.ticker = Ticker(loop)
        self.bodies = BodyReader()
        token = trio.lowlevel.current_trio_token()
        self.to_asyncio = Mailbox(self._wake_asyncio)
        # Waking trio at the end of asyncio's round, not in the middle, lets the whole round's results cross together.
        self.to_trio = Mailbox(lambda drain: loop.call_soon(token.run_sync_soon, drain))

    async def call[T](self, function: Callable[[], Awaitable[T]]) -> T:
        """Await asyncio code. Cancelling this cancels that, and waits until it has ended."""
        await trio.lowlevel.checkpoint_if_cancelled()
        job: Job[T] = Job(self)
        job.start(function)
        try:
            await job.woken()
        finally:
            await job.end()
        return job.result()

    def _wake_asyncio(self, drain: Callable[[], None]) -> None:
        if self.loop.is_closed():
            raise RuntimeError("the network is not open")
        wake_soon(partial(self.loop.call_soon_threadsafe, drain))


class Job[T]:
    """An asyncio task that one trio task waits on. That task must call `end`."""

    def __init__(self, bridge: Bridge) -> None:
        self.done = False
        self._bridge = bridge
        self._error: BaseException | None = None
        self._waiter: trio.lowlevel.Task | None = None

    def start(self, function: Callable[[], Awaitable[T]]) -> None:
        self._bridge.to_asyncio.post(lambda: self._spawn(function))

    def wake(self) -> None:
        """Called on the asyncio side, to end a wait in `woken`."""
        self._bridge.to_trio.post(self._resume)

    async def woken(self) -> None:
        self._waiter = trio.lowlevel.current_task()
        await trio.lowlevel.wait_task_rescheduled(self._stop_waiting)

    async def end(self) -> None:
        if not self.done:
            self._bridge.to_asyncio.post(self._cancel)
            with trio.CancelScope(shield=True):
                while not self.done:
                    await self.woken()

    def result(self) -> T:
        if isinstance(self._error, asyncio.CancelledError):
            raise RuntimeError("the asyncio task was cancelled from its own side")
        if self._error:
            raise self._error
        return self._value

    def _spawn(self, function: Callable[[], Awaitable[T]]) -> None:
        self._task: asyncio.Task[None] | None = self._bridge.loop.create_task(self._run(function))

    def _cancel(self) -> None:
        # A task cancelled before its first step would never reach the end of `_run`, so let it take that step.
        if self._task:
            self._bridge.loop.call_soon(self._task.cancel)

    async def _run(self, function: Callable[[], Awaitable[T]]) -> None:
        try:
            self._value = await function()
        except BaseException as error:
            self._error = error
        self.done, self._task = True, None
        self.wake()

    def _resume(self) -> None:
        waiter, self._waiter = self._waiter, None
        if waiter:
            trio.lowlevel.reschedule(waiter)

    def _stop_waiting(self, raise_cancel: object) -> Abort:
        self._waiter = None
        return Abort.SUCCEEDED


@asynccontextmanager
async def open_bridge() -> AsyncIterator[Bridge]:
    loop = uvloop.new_event_loop()
    thread = threading.Thread(target=loop.run_forever, name="sixgate-asyncio", daemon=True)
    thread.start()
    bridge = Bridge(loop)
    try:
        yield bridge
    finally:
        bridge.to_asyncio.post(loop.stop)
        with trio.CancelScope(shield=True):
            await trio.to_thread.run_sync(thread.join)
        loop.close()
