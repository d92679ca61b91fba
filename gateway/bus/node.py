"""`host.node`: this gateway as one of those on a store."""

import secrets
from collections.abc import Awaitable, Callable
from contextlib import suppress
from math import inf

import trio

from sixgate.gateway.store import nodes
from sixgate.gateway.store.database import Bell, Database
from sixgate.gateway.store.nodes import WORK
from sixgate.gateway.values.errors import StoreError, ungrouped


class Node:
    """This daemon's lease on the store, and the jobs that only one daemon may run."""

    def __init__(self, store: Database, lease_seconds: float) -> None:
        self.id = secrets.token_hex(4)
        self.peers = 1
        """How many daemons serve the store, this one included."""
        self.tick = lease_seconds / 5 if store.shared else inf
        """Nodes in one process tell each other when they go, so only a shared store needs watching."""
        self._store, self._lease_seconds = store, lease_seconds
        self._steady_from = -inf
        self._replaced = trio.Event()
        self._job_ends: set[trio.Event] = set()

    @property
    def is_steady(self) -> bool:
        """After the store has been away every lease has lapsed, and the others get a moment to renew theirs."""
        return trio.current_time() >= self._steady_from

    @property
    def is_replaced(self) -> bool:
        """Whether a reload has put a new config in force, or this one is ending. Its services should begin no work."""
        return self._replaced.is_set()

    async def serve(self, task_status: trio.TaskStatus[None]) -> None:
        await self._beat()
        task_status.started()
        try:
            while True:
                await trio.sleep(self.tick)
                try:
                    await self._beat()
                except StoreError:
                    self._steady_from = trio.current_time() + 3 * self.tick
        finally:
            with trio.CancelScope(shield=True), suppress(StoreError):
                await self._store.run(nodes.leave, self.id)
                await self._store.announce(WORK)

    async def alone(self, name: str, work: Callable[[], Awaitable[object]]) -> None:
        """Run `work` on one node at a time, until it ends or a reload passes it to the new config's node."""
        ended = trio.Event()
        self._job_ends.add(ended)
        try:
            with ungrouped():
                async with trio.open_nursery() as nursery:
                    nursery.start_soon(self._cancel_when_replaced, nursery.cancel_scope)
                    if not self.is_replaced:
                        await self.hold(name, work)
                    nursery.cancel_scope.cancel()
        finally:
            self._job_ends.remove(ended)
            ended.set()

    def step_down(self) -> None:
        """End what runs `alone`. It would go on by the old config's rights for as long as that config's turns last."""
        self._replaced.set()

    async def wait_for_jobs(self) -> None:
        """Return once all that ran `alone` has ended. If the node left sooner, another would begin the same work."""
        for ended in list(self._job_ends):
            await ended.wait()

    async def hold(self, name: str, work: Callable[[], Awaitable[object]]) -> None:
        """Like `alone`, but it outlasts a reload, as a connection must for the last replies."""
        with Bell(self._store, WORK) as bell, ungrouped():
            try:
                while True:
                    while not await self._take(name):
                        await bell.wait(self.tick)
                        await trio.sleep(0 if self.tick == inf else self.tick / 10)
                    async with trio.open_nursery() as nursery:
                        nursery.start_soon(self._cancel_when_lost, name, nursery.cancel_scope)
                        await work()
                        nursery.cancel_scope.cancel()
                        return
            finally:
                with trio.CancelScope(shield=True), suppress(StoreError):
                    await self._store.run(nodes.leave_post, name, self.id)
                    await self._store.announce(WORK)

    async def is_taken(self, name: str) -> bool:
        """Whether any living node runs something `alone` under this name."""
        return await self._store.run(nodes.is_taken, name)

    async def _cancel_when_replaced(self, scope: trio.CancelScope) -> None:
        await self._replaced.wait()
        scope.cancel()

    async def _cancel_when_lost(self, name: str, scope: trio.CancelScope) -> None:
        while True:
            await trio.sleep(self.tick)
            if not await self._take(name):
                scope.cancel()

    async def _take(self, name: str) -> bool:
        return await self._store.persist(nodes.take_post, name, self.id)

    async def _beat(self) -> None:
        alive = await self._store.run(nodes.beat, self.id, self._lease_seconds, sync=self._store.shared)
        self.peers = alive if self._store.shared else 1
