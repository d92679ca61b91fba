"""Fetching from Discord's history what was written and rated while the bot had no session."""

import logging
import math
from collections.abc import Awaitable, Callable
from contextlib import suppress
from functools import partial

import trio

from sixgate.channels.discord.api import Refusal, RestApi
from sixgate.channels.discord.archives import archived_threads
from sixgate.channels.discord.newcomers import named_newcomers
from sixgate.channels.discord.objects import Guild, Message, Place, Threads, channel_id, id_at, is_direct
from sixgate.channels.discord.position import Gap
from sixgate.channels.discord.ratings import thumbs_on
from sixgate.channels.kit import Intake, Lookups, Warnings, catch_up_horizon
from sixgate.gateway import Host, HttpError, SessionKey, SixgateError
from sixgate.gateway.concurrency import Backoff

log = logging.getLogger(__name__)

_PAGE_SIZE = 100
_HOLD_SECONDS = 5
_MOST_PLACES = 100_000
# Discord blocks a bot that opens many direct chats quickly.
_OPENED_AT_ONCE = 25
_OPEN_EVERY_SECONDS = 60


class CatchUp:
    """Reads gaps: every chat in the background, or one chat at once when somebody writes in it."""

    def __init__(
        self,
        name: str,
        host: Host,
        api: RestApi,
        gaps: list[Gap],
        take: Callable[[list[Message], Place], Awaitable[None]],
        intake: Intake,
    ) -> None:
        self._name = name
        self._host = host
        self._api = api
        self._gaps = gaps
        self._since = min((gap.since for gap in gaps), default=0)
        self._until = id_at(max((gap.until for gap in gaps), default=0))
        self._take = take
        self._intake = intake
        self._rated: set[SessionKey] = set()
        self._warnings = Warnings(log)
        self._read = Lookups(self._read_place, seconds=math.inf, size=_MOST_PLACES)

    async def run(self) -> None:
        """Go on until all is read that can be."""
        backoff = Backoff(first=5, cap=600)
        while not await self._read_all():
            await backoff.wait()

    async def look_for_newcomers(self) -> None:
        """Slowly read the direct chats of all named newcomers, beginning with those whom `run` leaves out."""
        if self._until <= id_at(catch_up_horizon(self._host)):
            return
        users: list[str] = []
        await trio.sleep(_OPEN_EVERY_SECONDS)
        await self._persist(partial(self._list_newcomers, users))
        for user in reversed(users):
            await self._persist(partial(self._read_newcomer, user))
            await trio.sleep(_OPEN_EVERY_SECONDS)

    async def read_before(self, place: Place) -> None:
        """Take in what the chat of a live message has missed. If that fails, it is read in its turn."""
        if place.is_direct or self._serves(place):
            with trio.move_on_after(_HOLD_SECONDS), suppress(Refusal, HttpError):
                await self._read.get(_bare(place))

    async def _read_all(self) -> bool:
        """One round, in which a chat that fails holds up no other. Returns whether nothing is left to try again."""
        places: list[Place] = []
        guilds: list[Guild] = []
        newcomers: list[str] = []
        sessions: list[SessionKey] = []
        results = [await self._attempt(self._list_direct_chats(places)), await self._attempt(self._list_guilds(guilds))]
        results.append(await self._attempt(self._list_newcomers(newcomers)))
        for guild in guilds:
            results.append(await self._attempt(self._list_places(guild, places)))
        for user in newcomers[:_OPENED_AT_ONCE]:
            results.append(await self._attempt(self._read_newcomer(user)))
        # A thread that is archived meanwhile is not missed, since the archives are listed after the active threads.
        for channel in [each for each in places if not (each.is_direct or each.is_thread)]:
            results.append(await self._attempt(self._list_archived(channel, places)))
        # Direct chats that have long lain idle can be many, so they come last.
        for place in sorted(filter(self._may_have_news, places), key=lambda each: each.is_direct):
            results.append(await self._attempt(self._read.get(_bare(place))))
        results.append(await self._attempt(self._list_rateable(sessions)))
        for session in sessions:
            results.append(await self._attempt(self._read_ratings(session)))
        return all(results)

    async def _persist(self, step: Callable[[], Awaitable[None]]) -> None:
        backoff = Backoff(first=_OPEN_EVERY_SECONDS, cap=600)
        while not await self._attempt(step()):
            await backoff.wait()

    async def _attempt(self, step: Awaitable[None]) -> bool:
        try:
            await step
        except SixgateError as error:
            self._warnings.warn(f"{self._name}: catching up on missed messages failed: {error}")
            return isinstance(error, Refusal) and error.permanent
        return True

    async def _list_direct_chats(self, places: list[Place]) -> None:
        sessions = await self._host.post.sessions_since(self._name, 0)
        places += [Place.direct(channel_id(each.chat)) for each in sessions if is_direct(each.chat)]

    async def _list_newcomers(self, users: list[str]) -> None:
        users += await named_newcomers(self._host)

    async def _read_newcomer(self, user: str) -> None:
        """Opening a direct chat gives the one that the person wrote in, if they did."""
        place = await self._api.call("POST", "/users/@me/channels", Place, {"recipient_id": user})
        await self._read.get(_bare(place))

    async def _list_guilds(self, guilds: list[Guild]) -> None:
        if any(chat.startswith("discord:") for chat in self._host.people.permissions.roster.chats):
            guilds += await own_guilds(self._api)

    async def _list_places(self, guild: Guild, places: list[Place]) -> None:
        channels = await self._api.get(f"/guilds/{guild.id}/channels", list[Place])
        active = await self._api.get(f"/guilds/{guild.id}/threads/active", Threads)
        places += filter(self._serves, (*channels, *active.threads))

    async def _list_archived(self, channel: Place, places: list[Place]) -> None:
        places += await archived_threads(self._api, channel, max(self._since, catch_up_horizon(self._host)))

    async def _list_rateable(self, sessions: list[SessionKey]) -> None:
        post = self._host.post
        sessions += await post.sessions_since(self._name, self._host.now() - post.rating_seconds)

    async def _read_ratings(self, session: SessionKey) -> None:
        if session not in self._rated:
            await self._intake.take(await thumbs_on(self._api, session, await self._host.post.reply_ids(session)))
            self._rated.add(session)

    def _may_have_news(self, place: Place) -> bool:
        return place.is_direct or (not place.is_forum and int(place.last_message_id or 0) > id_at(self._since))

    async def _read_place(self, place: Place) -> None:
        after = id_at(max(self._since, catch_up_horizon(self._host)))
        while after < self._until:
            try:
                page = await self._api.get(
                    f"/channels/{place.id}/messages", list[Message], after=after, limit=_PAGE_SIZE
                )
            except Refusal as refusal:
                if refusal.permanent:  # it is deleted, or hidden from the bot
                    self._warnings.warn(f"{self._name}: a chat's missed messages cannot be read: {refusal}")
                    return
                raise
            page.sort(key=lambda message: int(message.id))
            await self._take([each for each in page if self._was_missed(each)], place)
            if len(page) < _PAGE_SIZE:
                return
            after = int(page[-1].id)

    def _was_missed(self, message: Message) -> bool:
        """What was heard between gaps may have been refused, which leaves no record to tell a repeat by."""
        return any(id_at(gap.since) <= int(message.id) < id_at(gap.until) for gap in self._gaps)

    def _serves(self, place: Place) -> bool:
        return self._host.people.permissions.serves(SessionKey(self._name, place.chat))


async def own_guilds(api: RestApi) -> list[Guild]:
    """The servers that the bot is in."""
    guilds = page = await api.get("/users/@me/guilds", list[Guild], limit=_PAGE_SIZE)
    while len(page) == _PAGE_SIZE:
        page = await api.get("/users/@me/guilds", list[Guild], limit=_PAGE_SIZE, after=page[-1].id)
        guilds = guilds + page
    return guilds


def _bare(place: Place) -> Place:
    """Without what changes, so that it is equal however it was learnt."""
    return Place(place.id, place.type, parent_id=place.parent_id, owner_id=place.owner_id)
