"""A thread in which trio runs a `Runtime`, and calls into it from asyncio.

As asyncio's guest, trio would need no thread. But a thread can host only one guest, and a program's slow code would
then hold up every turn.
"""

import asyncio
import threading
from collections.abc import AsyncIterable, AsyncIterator, Awaitable, Callable
from concurrent.futures import Future
from contextlib import AbstractAsyncContextManager, asynccontextmanager, suppress
from contextvars import copy_context

import trio

from sixgate.gateway.aio.caller import CALLER, Caller, EventHandler
from sixgate.gateway.app.agent_turns import Aborted
from sixgate.gateway.app.runtime import Runtime
from sixgate.gateway.values.errors import SixgateError, ungrouped

NOT_OPEN = "the agent is not open; use it within its `async with` or `with` block, or that of its runtime"


class Portal:
    """Runs functions in the thread that a runtime lives in."""

    def __init__(self, runtime: Runtime) -> None:
        self._runtime = runtime
        self._thread: threading.Thread | None = None
        self._token: trio.lowlevel.TrioToken | None = None
        self._calls: trio.Nursery | None = None

    async def open(self) -> None:
        if self._thread:
            raise SixgateError("the runtime is already open")
        self._opener = Caller()
        self._stop = trio.Event()
        self._started: Future[None] = Future()
        self._ended: Future[None] = Future()
        self._thread = threading.Thread(target=self._run_trio, name="sixgate-trio", daemon=True)
        self._thread.start()
        try:
            await asyncio.shield(asyncio.wrap_future(self._started))
        except BaseException:
            await self.close()
            raise

    async def close(self) -> None:
        """Abort the calls in progress, and wait until the runtime has closed. Raises what made it fail, if anything."""
        self._started.add_done_callback(lambda _: self._soon(self._stop.set))
        await asyncio.shield(asyncio.wrap_future(self._ended))
        await self._opener.events_handled()

    async def call[R](self, function: Callable[[], Awaitable[R]]) -> R:
        """Await a trio function, in a copy of this task's context. Cancelling this cancels that."""
        caller = Caller()
        context = copy_context()
        scope = trio.CancelScope()
        outcome: Future[R] = Future()

        async def run() -> None:
            CALLER.set(caller)
            try:
                with scope, ungrouped():
                    outcome.set_result(await function())
            except Exception as error:
                outcome.set_exception(error)
            finally:
                if not outcome.done():
                    outcome.set_exception(Aborted("the runtime was closed"))

        def start() -> None:
            if self._calls:
                context.run(self._calls.start_soon, run)
            else:
                outcome.set_exception(SixgateError(NOT_OPEN))

        if not self._soon(start):
            raise SixgateError(NOT_OPEN)
        finished = asyncio.wrap_future(outcome)
        finished.add_done_callback(asyncio.Future.exception)  # or asyncio logs what a cancelled caller left unread
        try:
            await asyncio.wait([finished])
        except asyncio.CancelledError:
            self._soon(scope.cancel)
            await asyncio.wait([finished])
            raise
        await caller.events_handled()
        return finished.result()

    def call_plain[R](self, function: Callable[[], R]) -> R:
        """Call a quick function in trio's thread. Blocking is safe, as that thread never blocks on the caller's."""
        if self._token and threading.current_thread() is not self._thread:
            outcome: Future[R] = Future()

            def run() -> None:
                try:
                    outcome.set_result(function())
                except Exception as error:
                    outcome.set_exception(error)

            if self._soon(run):
                return outcome.result()
        return function()

    @asynccontextmanager
    async def stream[T](
        self, opening: Callable[[], AbstractAsyncContextManager[AsyncIterable[T]]]
    ) -> AsyncIterator[AsyncIterator[T]]:
        """Give the items of a trio stream. Its failure is raised where the next item is awaited."""
        loop = asyncio.get_running_loop()
        queue: asyncio.Queue[T] = asyncio.Queue()

        async def pump() -> None:
            async with opening() as source:
                async for item in source:
                    loop.call_soon_threadsafe(put, item)

        def put(item: T) -> None:
            with suppress(asyncio.QueueShutDown):
                queue.put_nowait(item)

        def end(task: asyncio.Task[None]) -> None:
            queue.shutdown()
            if not task.cancelled():
                task.exception()  # a failure is of no interest to a reader who has left

        async def items() -> AsyncIterator[T]:
            with suppress(asyncio.QueueShutDown):
                while True:
                    yield await queue.get()
            await pumping

        pumping = asyncio.create_task(self.call(pump))
        pumping.add_done_callback(end)
        try:
            yield items()
        finally:
            pumping.cancel()
            await asyncio.wait([pumping])

    def relay(self, handler: EventHandler) -> EventHandler:
        """A handler for trio's thread, which passes each event on to one that runs on the caller's loop."""
        return lambda event: (CALLER.get() or self._opener).tell(handler, event) if self._token else None

    def _soon(self, function: Callable[[], object]) -> bool:
        """Have trio's thread call a function. False if it is not running."""
        token = self._token
        if token:
            with suppress(trio.RunFinishedError):
                token.run_sync_soon(function)
                return True
        return False

    def _run_trio(self) -> None:
        failure: BaseException | None = None
        try:
            trio.run(self._serve)
        except BaseException as error:
            failure = error
        # Once `_thread` is cleared, the runtime may be opened again, with new futures.
        pending = [future for future in (self._started, self._ended) if not future.done()]
        self._token = None
        self._thread = None
        for future in pending:
            if failure:
                future.set_exception(failure)
            else:
                future.set_result(None)

    async def _serve(self) -> None:
        self._token = trio.lowlevel.current_trio_token()
        async with self._runtime, trio.open_nursery() as calls:
            self._calls = calls
            self._started.set_result(None)
            try:
                await self._stop.wait()
            finally:
                self._calls = None
            calls.cancel_scope.cancel()
