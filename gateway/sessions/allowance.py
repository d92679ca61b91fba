"""`host.sessions.allowance`: how much each person has stored, and whether they may add to it."""

from collections.abc import AsyncIterator, Hashable, Iterator
from contextlib import asynccontextmanager, contextmanager
from dataclasses import dataclass
from math import inf

import msgspec
import trio

from sixgate.gateway.access.links import Links
from sixgate.gateway.sessions.counts import Count, Counts
from sixgate.gateway.store import files
from sixgate.gateway.store.database import Database
from sixgate.gateway.values.errors import Refused
from sixgate.gateway.values.history import Exchange
from sixgate.gateway.values.messages import Incoming
from sixgate.gateway.values.notices import notice
from sixgate.gateway.values.rights import Rights
lazy from sixgate.gateway.store import holdings

_MEGABYTE = 2**20
_REPLY_BYTES = 4000
_BYTES_A_TOKEN = 8  # on the high side, since a guess that is too low puts off the next count
_LEFT_FOR_WORDS = 0.01  # the share, up to a megabyte, that files leave free, since a reply's size is not known before


class NoRoom(Refused):
    """It would take someone past a storage allowance."""


@dataclass(frozen=True, slots=True)
class _Limit:
    """One allowance, and the accounts that share it."""

    megabytes: float
    counts: dict[str, Count]
    is_sponsors: bool = False

    def left(self) -> float:
        return self.megabytes * _MEGABYTE - sum([count.taken for count in self.counts.values()])

    def left_for_files(self) -> float:
        return self.left() - min(self.megabytes * _LEFT_FOR_WORDS, 1) * _MEGABYTE

    def no_room(self) -> str:
        megabytes = self.megabytes
        if self.is_sponsors:
            return f"There is no room for that in the {megabytes:g} MB of storage that this key's users share."
        return notice(
            t"There is no room for that in your storage allowance of {megabytes:g} MB. Nothing has been deleted. "
            t"/storage shows what takes the room."
        )


class Allowance:
    """Room is held from before something is stored until after, so that things which come at once cannot all pass.

    A running guess in memory decides when to count, and only a real count turns something down.
    """

    def __init__(self, store: Database, links: Links) -> None:
        self._links = links
        self._store = store
        self._counts = Counts(store)
        self._holds: dict[Hashable, list[tuple[Count, int]]] = {}

    async def refusal(self, message: Incoming, rights: Rights, *, hold: bool = False) -> str:
        """Why the sender has no room for a message's text, if they have none. Well under the limit, this reads nothing.

        With `hold`, the room is kept until `release` is given the message.
        """
        limits = await self._limits(message.sender, rights)
        if not limits:
            return ""
        size = len(msgspec.json.encode((message.text, message.quote, message.system))) + _REPLY_BYTES
        is_short = size < 2 * _REPLY_BYTES
        for limit in limits:
            if limit.left() < size:
                await self._counts.refresh(limit.counts, exactly=True, seldom=limit.is_sponsors)
            elif not is_short:
                await self._counts.refresh(limit.counts, seldom=limit.is_sponsors)
        self._counts.refresh_later(self._links.accounts(message.sender))
        for limit in limits:
            if limit.left() < size:
                is_full = limit.left() < 2 * _REPLY_BYTES and not limit.is_sponsors
                return _full(rights) if is_full else limit.no_room()
        if hold:
            self._hold((message.session, message.id), message.sender, size)
        return ""

    def release(self, message: Incoming) -> None:
        """End the hold of a message that has now been stored, or turned down."""
        self._release((message.session, message.id))

    @asynccontextmanager
    async def holding(self, person: str, rights: Rights, size: int) -> AsyncIterator[None]:
        """Around code that stores `size` more bytes for a person. Raises `NoRoom` instead if they do not fit."""
        if size > 0:
            await self._require(person, rights, size)
        key = object()
        self._hold(key, person, size)
        try:
            yield
        finally:
            self._release(key)

    @contextmanager
    def during_turn(self, turn: str) -> Iterator[None]:
        """Around a turn whose exchange will be stored."""
        self._holds[turn] = []
        try:
            yield
        finally:
            self._release(turn)

    async def hold_for_turn(self, turn: str, person: str, rights: Rights, data: bytes) -> None:
        """Hold room for what a turn will store when it ends, unless it stores nothing. Raises `NoRoom`."""
        if turn not in self._holds:
            return
        try:
            await self._require(person, rights, len(data))
        except NoRoom:
            digest = await trio.to_thread.run_sync(files.digest, data)
            if not await self._store.persist(files.has, person, digest):  # a file is stored only once
                raise
        else:
            self._hold(turn, person, len(data))

    def note_exchange(self, exchange: Exchange) -> None:
        """Add to the guess, since no room could be held for the model's words and the tools' results."""
        self._counts.note_change(exchange.sender, exchange.tokens * _BYTES_A_TOKEN)

    async def room(self, person: str, rights: Rights) -> float:
        """How many more bytes of files a person may store now."""
        limits = await self._limits(person, rights)
        for limit in limits:
            await self._counts.refresh(limit.counts, exactly=True, seldom=limit.is_sponsors)
        return max(min([limit.left_for_files() for limit in limits], default=inf), 0)

    async def used(self, person: str, *, urgent: bool = False) -> int:
        """The bytes that count against a person's allowance, over all their linked accounts."""
        return sum([sum((await self.stored(each, urgent=urgent)).values()) for each in self._links.accounts(person)])

    async def stored(self, person: str, *, urgent: bool = False) -> dict[str, int]:
        """Count one account's bytes now, by the name of each declared table and folder that holds any.

        An `urgent` count does not queue behind long jobs, since a channel's later messages may be waiting for it.
        """
        return await self._counts.measure(person, urgent=urgent)

    async def holders(self) -> list[str]:
        """The people and groups that have had a conversation, and so may have something stored."""
        return await self._store.run(holdings.holders)

    async def forget(self, person: str) -> None:
        """Start afresh for someone who has been erased."""
        self._counts.reset(person)

    async def serve(self, task_status: trio.TaskStatus[None]) -> None:
        """Recount those who are writing, since the guess knows nothing of retention or other daemons."""
        task_status.started()
        await self._counts.keep_fresh()

    async def _limits(self, person: str, rights: Rights) -> list[_Limit]:
        limits = []
        if rights.storage_megabytes < inf:
            counts = {each: self._counts.of(each) for each in self._links.accounts(person)}
            limits.append(_Limit(rights.storage_megabytes, counts))
        if rights.sponsor and rights.sponsor.storage_megabytes < inf:
            counts = await self._counts.of_sponsor(rights.sponsor.id, person)
            limits.append(_Limit(rights.sponsor.storage_megabytes, counts, is_sponsors=True))
        return limits

    async def _require(self, person: str, rights: Rights, size: int) -> None:
        """It does not wait between its check and its return, so the caller's hold comes before anyone else's check."""
        limits = await self._limits(person, rights)
        for limit in limits:
            await self._counts.refresh(limit.counts, exactly=limit.left_for_files() < size, seldom=limit.is_sponsors)
        for limit in limits:
            if limit.left_for_files() < size:
                raise NoRoom(limit.no_room())

    def _hold(self, key: Hashable, person: str, size: int) -> None:
        count = self._counts.of(person)
        count.held += max(size, 0)
        self._holds.setdefault(key, []).append((count, max(size, 0)))

    def _release(self, key: Hashable) -> None:
        for count, size in self._holds.pop(key, ()):
            count.held -= size
            count.note_change(size)


def _full(rights: Rights) -> str:
    return notice(
        t"Your storage allowance of {rights.storage_megabytes:g} MB is full, so I did not take that message. "
        t"Nothing has been deleted. /storage shows what takes the room, and how to delete some of it. "
        t"The bot's owner can also raise your allowance."
    )
