"""What a room has yet to hand on, so that a room for which the homeserver fails holds up no other."""

import logging
from collections import deque
from collections.abc import AsyncGenerator, Sequence
from contextlib import aclosing
from dataclasses import dataclass, field

import trio

from sixgate.channels.kit import Warnings
from sixgate.channels.matrix.api import Api, Attempt, path
from sixgate.channels.matrix.receiving import PATIENCE_SECONDS, Receiver
from sixgate.channels.matrix.wire import Event, Events, Page, RoomNews

log = logging.getLogger(__name__)

RETRY_SECONDS = 5
_LAST_TRY_SECONDS = 30
_PAGE_EVENTS = 100


@dataclass
class _Backlog:
    give_up_at: float
    retry_at: float = 0
    changes: list[Event] = field(default_factory=list)
    timelines: deque[tuple[str, Events]] = field(default_factory=deque)
    """Each with the position that it follows."""


class Backlogs:
    """Hands on each room's news in order. It is true while some room's news waits to be tried again."""

    def __init__(self, api: Api, receiver: Receiver) -> None:
        self._api = api
        self._receiver = receiver
        self._rooms: dict[str, _Backlog] = {}
        self._warnings = Warnings(log)

    def __bool__(self) -> bool:
        return bool(self._rooms)

    def add(self, id: str, since: str, news: RoomNews) -> None:
        """Queue what the sync from `since` says of a room."""
        backlog = self._rooms.setdefault(id, _Backlog(trio.current_time() + PATIENCE_SECONDS))
        changes = [event for event in (*news.state.events, *news.timeline.events) if event.state_key is not None]
        # Replies must know at once that a room is no longer private, or is now encrypted.
        if room := self._receiver.rooms.already_known(id):
            for event in changes:
                room.apply(event)
        backlog.changes += changes
        if backlog.timelines and backlog.timelines[-1][0] == since:  # a sync that is repeated covers the earlier one
            backlog.timelines.pop()
        backlog.timelines.append((since, news.timeline))

    def forget(self, id: str) -> None:
        """Drop the news of a room that the bot has left."""
        self._rooms.pop(id, None)

    async def take(self) -> None:
        """Try each room whose turn has come."""
        for id, backlog in list(self._rooms.items()):
            began = trio.current_time()
            if began < backlog.retry_at:
                continue
            with Attempt() as attempt:
                await self._receiver.take(id, backlog.changes, self._pages(id, backlog))
            if attempt.error and began < backlog.give_up_at:
                self._warnings.warn(f"{self._receiver.name}: {id} cannot be read, and will be retried: {attempt.error}")
                # A room that is slow to fail gets a small share of everybody's time.
                now = trio.current_time()
                backlog.retry_at = now + max(RETRY_SECONDS, 10 * (now - began))
                continue
            if attempt.error:
                await self._salvage(id, backlog)
            del self._rooms[id]

    async def _salvage(self, id: str, backlog: _Backlog) -> None:
        """Try the events one by one, so that only those that fail are lost."""
        deadline = trio.current_time() + _LAST_TRY_SECONDS
        self._receiver.is_catching_up = False  # looking for earlier replies may be the call that fails

        async def is_taken(pages: AsyncGenerator[Sequence[Event]]) -> bool:
            with trio.move_on_at(deadline), Attempt():
                await self._receiver.take(id, backlog.changes, pages)
                return True
            return False

        lost: list[Event] = []
        for since, timeline in backlog.timelines:
            if timeline.limited and not await is_taken(self._gap(id, since, timeline)):
                lost += timeline.events  # the best guess at who wrote in the gap
            lost += [event for event in timeline.events if not await is_taken(_alone(event))]
        if lost:
            await self._receiver.tell_lost(id, lost)

    async def _pages(self, id: str, backlog: _Backlog) -> AsyncGenerator[Sequence[Event]]:
        while backlog.timelines:
            since, timeline = backlog.timelines[0]
            if timeline.limited:
                async with aclosing(self._gap(id, since, timeline)) as gap:
                    async for events in gap:
                        yield events
            yield timeline.events
            backlog.timelines.popleft()

    async def _gap(self, id: str, start: str, timeline: Events) -> AsyncGenerator[Sequence[Event]]:
        """The events that a timeline left out, oldest first."""
        while timeline.prev_batch:
            query: dict[str, str | int] = {"dir": "f", "from": start, "to": timeline.prev_batch, "limit": _PAGE_EVENTS}
            page = await self._api.find(path("v3", "rooms", id, "messages"), Page, query) or Page()
            yield page.chunk
            if page.end in ("", start):
                return
            start = page.end


async def _alone(event: Event) -> AsyncGenerator[Sequence[Event]]:
    yield [event]
