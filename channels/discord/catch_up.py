"""Fetching from Discord's history what was written while the bot had no session."""

import logging
import math
from collections.abc import Awaitable, Callable
from contextlib import suppress

import trio

from sixgate.channels.discord.api import Refusal, RestApi
from sixgate.channels.discord.objects import Guild, Message, Place, Threads, channel_id, id_at, is_direct
from sixgate.channels.discord.position import Gap
from sixgate.channels.kit import Lookups, Warnings, catch_up_horizon
from sixgate.gateway import Host, HttpError, SessionKey, SixgateError
from sixgate.gateway.concurrency import Backoff

log = logging.getLogger(__name__)

_PAGE_SIZE = 100
_DIRECT_CHAT_SECONDS = 30 * 86400
_HOLD_SECONDS = 5
_MOST_PLACES = 100_000
_MOST_OPENED = 25  # Discord blocks a bot that opens many direct chats quickly


class CatchUp:
    """Reads gaps: every chat in the background, or one chat at once when somebody writes in it."""

    def __init__(
        self,
        name: str,
        host: Host,
        api: RestApi,
        gaps: list[Gap],
        take: Callable[[list[Message], Place], Awaitable[None]],
    ) -> None:
        self._name = name
        self._host = host
        self._api = api
        self._gaps = gaps
        self._since = min((gap.since for gap in gaps), default=0)
        self._until = id_at(max((gap.until for gap in gaps), default=0))
        self._take = take
        self._warnings = Warnings(log)
        self._read = Lookups(self._read_place, seconds=math.inf, size=_MOST_PLACES)

    async def run(self) -> None:
        """Go on until all is read that can be."""
        backoff = Backoff(first=5, cap=600)
        while not await self._read_all():
            await backoff.wait()

    async def read_before(self, place: Place) -> None:
        """Take in what the chat of a live message has missed. If that fails, it is read in its turn."""
        if place.is_direct or self._serves(place):
            with trio.move_on_after(_HOLD_SECONDS), suppress(Refusal, HttpError):
                await self._read.get(_bare(place))

    async def _read_all(self) -> bool:
        """One round, in which a chat that fails holds up no other. Returns whether nothing is left to try again."""
        places: list[Place] = []
        guilds: list[Guild] = []
        results = [await self._attempt(self._list_direct_chats(places)), await self._attempt(self._list_guilds(guilds))]
        for user in await self._named_newcomers():
            results.append(await self._attempt(self._open_direct_chat(user, places)))
        for guild in guilds:
            results.append(await self._attempt(self._list_places(guild, places)))
        for place in places:
            results.append(await self._attempt(self._read.get(_bare(place))))
        return all(results)

    async def _attempt(self, step: Awaitable[None]) -> bool:
        try:
            await step
        except SixgateError as error:
            self._warnings.warn(f"{self._name}: catching up on missed messages failed: {error}")
            return isinstance(error, Refusal) and error.permanent
        return True

    async def _list_direct_chats(self, places: list[Place]) -> None:
        sessions = await self._host.post.sessions_since(self._name, self._since - _DIRECT_CHAT_SECONDS)
        places += [Place.direct(channel_id(each.chat)) for each in sessions if is_direct(each.chat)]

    async def _named_newcomers(self) -> list[str]:
        """Some of those who are let in by name and have no private conversation. A bot cannot list its direct chats."""
        permissions = self._host.people.permissions
        named = [*reversed(permissions.granted), *permissions.roster.listed]
        named += sorted(member for members in permissions.roster.members.values() for member in members)
        users: list[str] = []
        for person in dict.fromkeys(named):
            platform, _, user = person.partition(":")
            if platform != "discord" or user == "*" or permissions.is_banned(person):
                continue
            if not await self._host.sessions.listed(owner=person, limit=1):
                users.append(user)
            if len(users) == _MOST_OPENED:
                break
        return users

    async def _open_direct_chat(self, user: str, places: list[Place]) -> None:
        """This gives the chat that the person wrote in, if they did, and shows them nothing."""
        places.append(await self._api.call("POST", "/users/@me/channels", Place, {"recipient_id": user}))

    async def _list_guilds(self, guilds: list[Guild]) -> None:
        if any(chat.startswith("discord:") for chat in self._host.people.permissions.roster.chats):
            guilds += await own_guilds(self._api)

    async def _list_places(self, guild: Guild, places: list[Place]) -> None:
        channels = await self._api.get(f"/guilds/{guild.id}/channels", list[Place])
        active = await self._api.get(f"/guilds/{guild.id}/threads/active", Threads)
        for place in (*channels, *active.threads):
            has_news = int(place.last_message_id or 0) > id_at(self._since)
            if has_news and not place.is_forum and self._serves(place):
                places.append(place)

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
