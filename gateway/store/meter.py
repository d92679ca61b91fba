"""Journals that count spending in the store."""

import contextlib
from collections.abc import Callable
from typing import Self, TypeVar, TypeVarTuple

from sixgate.gateway.access.budgets import Bid, Limit, Verdict
from sixgate.gateway.errors import StoreError
from sixgate.gateway.pipeline.models import Usage
from sixgate.gateway.store import audit, ledger
from sixgate.gateway.store.audit import AuditEntry
from sixgate.gateway.store.database import Database, Sql, run_plugin_writes

T = TypeVar("T")
Args = TypeVarTuple("Args")
_Rider = tuple[Callable[..., object], tuple[object, ...]]


class Meter:
    """What need not wait for the store, such as settling a call, rides with the turn's next write."""

    def __init__(self, store: Database) -> None:
        self._store, self.failure = store, ""
        self._riding: list[_Rider] = []
        self._plugin_writes: list[Callable[[Sql], object]] = []

    async def reserve(self, bid: Bid, limits: list[Limit]) -> Verdict:
        return await self._write(ledger.reserve, bid, limits)

    def settle(self, held: Bid, used: Usage) -> None:
        self._riding.append((ledger.settle, (held, used)))

    def audit(self, entry: AuditEntry) -> None:
        self._riding.append((audit.add, (entry,)))

    def on_finish(self, write: Callable[[Sql], object]) -> None:
        self._plugin_writes.append(write)

    async def _write(self, operation: Callable[[Sql, *Args], T], *args: *Args, sync: bool = False) -> T:
        riding, self._riding = self._riding, []
        try:
            return await self._store.persist(_with_riders, riding, operation, args, sync=sync)
        except BaseException:
            self._riding += riding
            raise

    async def _last_write(self, operation: Callable[[Sql, *Args], object], *args: *Args) -> None:
        """One try, as this may be on the way out. A hold that is left is counted as spent at the next start."""
        with contextlib.suppress(StoreError):
            await self._store.run(_with_riders, self._riding, operation, args)


class UnstoredJournal(Meter):
    """For work that is paid for and is not resumed after a crash. Use it as a context manager."""

    async def __aenter__(self) -> Self:
        return self

    async def __aexit__(self, *error: object) -> None:
        await self._last_write(run_plugin_writes, self._plugin_writes)

    def recall(self, path: str, kind: type[T]) -> T | None:
        return None

    async def record(self, path: str, step: object, *, sync: bool = False) -> None:
        pass

    def note(self, path: str, step: object) -> None:
        pass

    async def ask_approval(self, path: str, call: str, reason: str) -> bool:
        """There is no chat to ask in."""
        return False


def _with_riders(sql: Sql, riding: list[_Rider], operation: Callable[..., T], args: tuple[object, ...]) -> T:
    for rider, its_args in riding:
        rider(sql, *its_args)
    return operation(sql, *args)
