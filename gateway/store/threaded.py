"""Running operations on threads, off the event loop."""

import logging
import threading
from collections.abc import AsyncIterator, Callable, Sequence
from contextlib import asynccontextmanager
from queue import SimpleQueue
from typing import Any

import trio
from trio.lowlevel import Abort

from sixgate.gateway.store.database import Database, Sql
from sixgate.gateway.values.errors import StoreError
from sixgate.gateway.values.wakeups import wake_soon

log = logging.getLogger(__name__)


class StoreDamaged(StoreError):
    """Part of the store cannot be read. Unlike a full disk, this does not pass."""

    def __init__(self, detail: str) -> None:
        super().__init__(f"the store is damaged ({detail}); stop Sixgate and restore a backup")


class Write:
    """An operation that waits for the store's thread, and then its result."""

    __slots__ = ("args", "error", "operation", "result", "sync", "waiter")

    def __init__(self, operation: Callable[..., Any], args: tuple[Any, ...], sync: bool) -> None:
        self.operation, self.args, self.sync = operation, args, sync
        self.waiter = trio.lowlevel.current_task()
        self.result: Any = None
        self.error: Exception | None = None


class ThreadedDatabase(Database):
    """A store whose operations run on threads of its own."""

    def __init__(self) -> None:
        super().__init__()
        self._queue: SimpleQueue[Write | None] = SimpleQueue()
        self._gathered: list[Write] = []
        self._open = False
        self._damaged = False

    async def run[T, *Args](self, operation: Callable[[Sql, *Args], T], *args: *Args, sync: bool = False) -> T:
        if not self._open:
            raise RuntimeError("the store is not open")
        write = Write(operation, args, sync)
        if not self._gathered:
            wake_soon(self._hand_over)
        self._gathered.append(write)
        await trio.lowlevel.wait_task_rescheduled(_keep_waiting)
        if write.error or self.problem:
            self._note_change(write)
        if write.error:
            raise write.error
        result: T = write.result
        return result

    @asynccontextmanager
    async def _working(self, workers: Sequence[Callable[[], None]]) -> AsyncIterator[None]:
        """Each worker takes writes from the queue, hands them to `_done`, and ends at a None."""
        self._token = trio.lowlevel.current_trio_token()
        threads = [threading.Thread(target=worker, name="sixgate-store", daemon=True) for worker in workers]
        for thread in threads:
            thread.start()
        self._open = True
        try:
            await self.run(self.migrate, sync=True)
            yield
        finally:
            self._open = False
            self._hand_over()
            for _ in threads:
                self._queue.put(None)
            with trio.CancelScope(shield=True):
                for thread in threads:
                    await trio.to_thread.run_sync(thread.join)

    def _hand_over(self) -> None:
        gathered, self._gathered = self._gathered, []
        for write in gathered:
            self._queue.put(write)

    def _done(self, writes: list[Write]) -> None:
        self._token.run_sync_soon(_wake, writes)

    def _note_change(self, write: Write) -> None:
        if self._damaged:  # that a write to other pages works says nothing of the damaged ones
            return
        if isinstance(write.error, StoreDamaged):
            self._damaged = True
            self.problem = str(write.error)
            log.error("%s", self.problem)
        elif isinstance(write.error, StoreError) and not self.problem:
            self.problem = str(write.error)
            log.error("%s; no message is acknowledged until it can", self.problem)
        elif write.sync and not write.error:  # a read works on a full disk too
            self.problem = ""
            log.info("the store can write again")


def _keep_waiting(raise_cancel: object) -> Abort:
    return Abort.FAILED


def _wake(writes: list[Write]) -> None:
    for write in writes:
        trio.lowlevel.reschedule(write.waiter)
