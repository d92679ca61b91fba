"""Runs erasures and retention, and takes up what a crash or a full disk cut short."""

import logging
from collections.abc import Awaitable, Callable, Sequence
from functools import partial
from itertools import batched
from math import inf

import trio

from sixgate.gateway.access.links import Links
from sixgate.gateway.access.stopping import stop_sender
from sixgate.gateway.sessions import erasure, retention
from sixgate.gateway.store import end_users, erasures, inbox, ledger, preferences
from sixgate.gateway.store.audit import AuditEntry
from sixgate.gateway.store.database import Bell, Database, Sql
from sixgate.gateway.store.file_store import FileStore
from sixgate.gateway.values.errors import Refused, StoreError
from sixgate.gateway.values.notices import notice
from sixgate.gateway.values.settings import RetentionSettings
from sixgate.gateway.values.timing import Backoff
lazy from sixgate.gateway.sessions import quoted

log = logging.getLogger(__name__)

ERASED = "erasures"
"""The topic on which each finished erasure is announced, as the person's id."""
_PRUNE_SECONDS = 3600
_FIRST_PRUNE_SECONDS = 60  # sooner, or a daemon that is reloaded every hour would never prune
_LONGEST_CALL_HOURS = 2
_STOP_SECONDS = 5
_RECORDED_AT_ONCE = 200
_SCRUB_PAUSE = 2  # times as long as the last one took, since a scrub reads the whole store

Forgetter = Callable[[str], Awaitable[None]]
"""Erases what a plugin keeps of a person, who is given as `platform:id`."""


class Eraser:
    """Erases people on request, and old rows and files every hour."""

    def __init__(
        self, store: Database, files: FileStore, settings: RetentionSettings, links: Links, now: Callable[[], float]
    ) -> None:
        self.forgetters: list[Forgetter] = [files.forget]
        self._store = store
        self._files = files
        self._settings = settings
        self._links = links
        self._now = now
        self._next_scrub = -inf

    async def forget(self, person: str, by: str, at_once: bool) -> list[str]:
        """Record the erasure of all of a person's accounts and of their end users, then carry it out."""
        accounts = list(self._links.accounts(person))
        # An operator can be told that the disk is full. A chat cannot, as replies go through the store.
        record = self._store.run if at_once else self._store.persist
        await record(_begin, accounts, by, int(self._now()), sync=True)
        # Not at a sponsor's own word: a call of its that names no end user could be from any one of them.
        if by not in accounts:
            found = [each for account in accounts for each in await end_users.of(self._store, account)]
            for batch in batched(sorted(set(found) - set(accounts)), _RECORDED_AT_ONCE, strict=False):
                await self._store.persist(_begin, batch, by, int(self._now()), sync=True)
                accounts += batch
        for account in accounts[1:]:  # their turns could write to the first account's memory and files
            await self._stop_turns(account)
        succeeded = []
        for account in accounts:
            succeeded.append(await self._erase(account))
            await self._end(account)
        await self._scrub(at_once=at_once)
        if not all(succeeded):
            raise Refused(
                notice("I erased most of your data, but not all. Try again, and tell the bot's owner if this repeats.")
            )
        return accounts

    async def _erase(self, person: str) -> bool:
        """Whether every part succeeded. One that failed is not retried, which would erase what they write later."""
        await self._stop_turns(person)
        store = self._store
        parts: list[Forgetter] = [
            *self.forgetters,
            partial(erasure.erase_notices, store),
            self._erase_quotes,
            partial(erasure.erase_files, store),
            # These come before the gateway's tables, which their conditions may refer to.
            *(partial(erasure.erase_in_table, store, table) for table in await erasure.plugins_tables(store)),
            self._erase_rows,
        ]
        succeeded = [await _attempt(part, person) for part in parts]
        return all(succeeded)

    async def _end(self, person: str) -> None:
        await self._store.persist(erasure.drop_sessions)
        await self._store.persist(erasures.end, person, sync=True)
        await self._store.announce(ERASED, person)

    async def _resume(self, person: str) -> None:
        """Another daemon, or the config before a reload, may be at it too. Once it is done, the person may be back."""
        resuming = trio.CancelScope()

        def hear(erased: str) -> None:
            if erased == person:
                resuming.cancel()

        with resuming, self._store.hearing(ERASED, hear):
            if not await self._store.persist(_is_unfinished, person):
                return
            await self._erase(person)
        if not resuming.cancel_called:
            await self._end(person)

    async def _erase_quotes(self, person: str) -> None:
        await quoted.erase(self._store, person)
        await self._files.delete_retired()  # their pictures in other people's messages

    async def _erase_rows(self, person: str) -> None:
        await erasure.erase_rows(self._store, person)
        await self._store.announce(preferences.TOPIC, person)

    async def _stop_turns(self, person: str) -> None:
        """A turn that is stopping still writes to the audit log and to files, so let it end first."""
        await stop_sender(self._store, person)
        backoff = Backoff(first=0.02, cap=0.5)
        with trio.move_on_after(_STOP_SECONDS):
            while await self._store.persist(_is_in_turn, person):
                await backoff.wait()

    async def _scrub(self, *, at_once: bool) -> None:
        began = trio.current_time()
        if not (at_once or began >= self._next_scrub) or not await self._store.persist(erasures.take_scrub):
            return
        try:
            await self._store.scrub()
        except StoreError as error:
            log.warning("copies of erased rows stay in the store's files until the next try: %s", error)
            await self._store.persist(erasures.ask_for_scrub)
        self._next_scrub = began + _SCRUB_PAUSE * (trio.current_time() - began)

    async def serve(self, task_status: trio.TaskStatus[None]) -> None:
        """Finish the erasures that were cut short, and run retention."""
        async with trio.open_nursery() as nursery:
            await nursery.start(self._drop_sessions)
            # Before any message is taken in, or what these people write now would be erased with the rest.
            for person in await self._store.persist(erasures.unfinished):
                await self._resume(person)
            task_status.started()
            await trio.sleep(_FIRST_PRUNE_SECONDS)
            while True:
                now = self._now()
                await self._store.persist(inbox.prune, now)
                await self._store.persist(ledger.settle_abandoned, int(now) // 3600 - _LONGEST_CALL_HOURS)
                await retention.expire(self._store, self._settings, now)
                await self._store.persist(erasure.drop_sessions)
                await self._files.delete_unused()
                await self._scrub(at_once=True)
                await trio.sleep(_PRUNE_SECONDS)

    async def _drop_sessions(self, task_status: trio.TaskStatus[None]) -> None:
        """The session in which someone asked to be erased can go once it has carried the confirmation."""
        with Bell(self._store, ERASED) as bell:
            task_status.started()
            while True:
                await bell.wait()
                backoff = Backoff(first=0.1, cap=30)
                while await self._store.persist(erasure.drop_sessions):
                    await backoff.wait()
                await self._scrub(at_once=False)


async def _attempt(part: Forgetter, person: str) -> bool:
    backoff = Backoff(cap=15)
    while True:
        try:
            await part(person)
        except StoreError:
            await backoff.wait()
        except Exception:
            log.exception("%r could not forget %s", part, person)
            return False
        else:
            return True


def _begin(sql: Sql, accounts: Sequence[str], by: str, now: int) -> None:
    for account in accounts:
        # A person's erasures are told apart by their times, even within one second or after the clock was set back.
        query = "SELECT coalesce(max(at), 0) FROM audit WHERE action = 'forgot' AND subject = ?"
        [(last,)] = sql.execute(query, (account,)).fetchall()
        erasures.begin(sql, AuditEntry(max(now, last + 1), by, "", "forgot", account))


def _is_unfinished(sql: Sql, person: str) -> bool:
    return bool(sql.execute("SELECT 1 FROM erasures WHERE person = ?", (person,)).fetchall())


def _is_in_turn(sql: Sql, person: str) -> bool:
    return bool(sql.execute("SELECT 1 FROM inbox WHERE sender = ? AND turn IS NOT NULL", (person,)).fetchall())
