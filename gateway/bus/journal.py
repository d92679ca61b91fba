"""A turn's journal, in the store."""

import contextlib
from collections.abc import Callable
from typing import TypeVar, TypeVarTuple

import msgspec
from msgspec import structs

from sixgate.gateway.access.budgets import Bid, Limit, Verdict
from sixgate.gateway.bus.shared import Shared
from sixgate.gateway.errors import StoreError
from sixgate.gateway.messages import Incoming
from sixgate.gateway.pipeline.models import Usage
from sixgate.gateway.store import ledger, turns
from sixgate.gateway.store.database import Sql
from sixgate.gateway.store.outbox import Delivery

T = TypeVar("T")
Args = TypeVarTuple("Args")


class StoredJournal:
    """Settling a call does not wait for the store: it joins the turn's next write, which is never far off."""

    def __init__(self, shared: Shared, claim: turns.Claim, message: Incoming) -> None:
        self._shared, self._store, self._message = shared, shared.host.store, message
        self._lease, self._earlier_steps = claim.lease, claim.steps
        self._has_steps = bool(claim.steps)
        self._unsettled: list[tuple[Bid, Usage]] = []
        self._plugin_writes: list[Callable[[Sql], object]] = []

    def recall(self, path: str, kind: type[T]) -> T | None:
        step = self._earlier_steps.get(path)
        return msgspec.json.decode(step, type=kind) if step else None

    async def record(self, path: str, step: object, *, sync: bool = False) -> None:
        self._has_steps = True
        await self._write(turns.record, self._lease, path, msgspec.json.encode(step), sync=sync)

    async def reserve(self, bid: Bid, limits: list[Limit]) -> Verdict:
        verdict = await self._write(ledger.reserve, bid, limits)
        self._shared.notices.watch_budget(verdict, bid.hour)
        return verdict

    def settle(self, held: Bid, used: Usage) -> None:
        self._unsettled.append((held, used))

    async def ask_approval(self, path: str, call: str, reason: str) -> bool:
        self._has_steps = True
        return await self._shared.approvals.ask(self._lease.session, self._message, path, call, reason)

    def on_finish(self, write: Callable[[Sql], object]) -> None:
        self._plugin_writes.append(write)

    async def finish(self, ending: turns.Ending) -> Delivery | None:
        ending = structs.replace(ending, plugin_writes=self._plugin_writes)
        return await self._write(turns.finish, self._lease, ending, self._has_steps, sync=True)

    async def release(self) -> None:
        with contextlib.suppress(StoreError):  # then it counts as a crash, which is no worse than one
            await self._store.run(_settling, self._unsettled, turns.release, (self._lease,))

    async def _write(self, operation: Callable[[Sql, *Args], T], *args: *Args, sync: bool = False) -> T:
        unsettled, self._unsettled = self._unsettled, []
        try:
            return await self._store.persist(_settling, unsettled, operation, args, sync=sync)
        except BaseException:
            self._unsettled += unsettled
            raise


def _settling(sql: Sql, unsettled: list[tuple[Bid, Usage]], operation: Callable[..., T], args: tuple[object, ...]) -> T:
    for held, used in unsettled:
        ledger.settle(sql, held, used)
    return operation(sql, *args)
