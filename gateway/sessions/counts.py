"""Counting what accounts have stored, and guessing at it between two counts."""

import stat
from collections.abc import Iterable, Mapping
from contextlib import suppress
from dataclasses import dataclass
from math import inf
from pathlib import Path

import trio

from sixgate.gateway.store import end_users
from sixgate.gateway.store.database import Database
lazy from sixgate.gateway.store import holdings

_FRESH_SECONDS = 5
_RECOUNT_SECONDS = 600
_PAUSE_SECONDS = 0.05  # between two people's counts, so that turns have the store most of the time


@dataclass(slots=True)
class Count:
    """One account's bytes."""

    counted: int = 0
    at: float = -inf
    """When that count began."""
    held: int = 0
    """For what is about to be stored."""
    added: int = 0
    """All that has been stored under a hold. It only grows, so that counts which overlap cannot lose any."""
    added_when_counted: int = 0

    @property
    def taken(self) -> int:
        """The best guess at what is stored or about to be."""
        return self.counted + self.added - self.added_when_counted + self.held

    def note_change(self, size: int) -> None:
        """Add to the guess. A deletion adds one byte, which has the account counted before anything is refused."""
        self.added += max(size, 1)


class Counts:
    """The counts of those who have written since the start, and of their sponsors' other end users."""

    def __init__(self, store: Database) -> None:
        self._store = store
        self._counts: dict[str, Count] = {}
        self._sponsors: dict[str, dict[str, Count]] = {}
        self._listing = trio.Lock()
        self._due: set[str] = set()
        self._work = trio.Event()

    def of(self, account: str) -> Count:
        """An account's count, which starts at nothing."""
        return self._counts.setdefault(account, Count())

    async def of_sponsor(self, sponsor: str, caller: str) -> dict[str, Count]:
        """The counts of a sponsor and all its end users, the caller included. The first call counts them all."""
        if sponsor not in self._sponsors:
            async with self._listing:
                if sponsor not in self._sponsors:
                    counts = {each: self.of(each) for each in (sponsor, *await end_users.of(self._store, sponsor))}
                    await self.refresh(counts, seldom=True)
                    self._sponsors[sponsor] = counts
        self._sponsors[sponsor][caller] = self.of(caller)
        return self._sponsors[sponsor]

    async def refresh(self, counts: Mapping[str, Count], *, exactly: bool = False, seldom: bool = False) -> None:
        """Count again where the last count is old, and with `exactly` wherever something has been guessed since.

        With `seldom` a count lasts minutes and not seconds, which suits a sponsor's many end users.
        """
        oldest = trio.current_time() - (_RECOUNT_SECONDS if seldom else _FRESH_SECONDS)
        for account, count in list(counts.items()):
            is_guessed = count.added != count.added_when_counted
            is_old = count.at < oldest
            if seldom and is_old and count.at > -inf:
                self.refresh_later([account])
                is_old = False
            if is_old or (exactly and is_guessed):
                await self.measure(account, urgent=True)

    def refresh_later(self, accounts: Iterable[str]) -> None:
        """Have `keep_fresh` count those whose last count is minutes old."""
        for account in accounts:
            if trio.current_time() - self.of(account).at > _RECOUNT_SECONDS:
                self._due.add(account)
                self._work.set()

    async def measure(self, account: str, *, urgent: bool) -> dict[str, int]:
        """Count an account's bytes, by table and folder."""
        run = self._store.persist if urgent else self._store.run_bulk
        count = self._counts.get(account) or Count()
        began = trio.current_time()
        added_before = count.added
        sizes = {}
        tables = [table for table in self._store.tables.values() if table.whose and table.contents]
        while tables:
            for size in await run(holdings.some_sizes, tuple(tables), account):
                sizes[tables.pop(0).name] = size
        for files in list(self._store.files.values()):
            path = files.of(account)
            if path and path.exists():
                sizes[files.name] = sizes.get(files.name, 0) + await trio.to_thread.run_sync(_bytes_under, path)
        if began >= count.at:
            count.counted = sum(sizes.values())
            count.at = began
            count.added_when_counted = added_before
        return {name: size for name, size in sizes.items() if size}

    def note_change(self, account: str, size: int) -> None:
        """Add to an account's guess, if it has one."""
        if count := self._counts.get(account):
            count.note_change(size)

    def reset(self, account: str) -> None:
        """Forget a count, but not what is held."""
        if count := self._counts.get(account):
            count.counted = 0
            count.at = -inf
            count.added_when_counted = count.added

    async def keep_fresh(self) -> None:
        """Make the counts that were left for later, until cancelled."""
        while True:
            await self._work.wait()
            await trio.sleep(_FRESH_SECONDS)
            self._work = trio.Event()
            for account in list(self._due):
                await self.measure(account, urgent=False)
                self._due.discard(account)
                await trio.sleep(_PAUSE_SECONDS)


def _bytes_under(path: Path) -> int:
    paths = [path]
    for folder, _, names in path.walk():
        paths += (folder / name for name in names)
    total = 0
    for each in paths:
        with suppress(OSError):  # a tool may be removing it
            status = each.lstat()
            total += status.st_size if stat.S_ISREG(status.st_mode) else 0
    return total
