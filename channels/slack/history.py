"""Reading what was said in a chat, within the rates of Slack's history methods."""

import logging
from collections.abc import AsyncIterator, Callable, Mapping
from typing import Any

import msgspec
from msgspec import Struct, structs

from sixgate.channels.kit import Pacer, Rate
from sixgate.channels.slack.api import Answer, Page, Refusal, WebApi
from sixgate.channels.slack.events import Event, Named, Tally, seconds_of

log = logging.getLogger(__name__)

# Each method allows 50 calls a minute. Patient reading takes 30, urgent reading half as many, and `said_before` has
# the rest.
_RATE = Rate(30, 60)
_PAGE_SIZE = 500


class _Chats(Page):
    channels: list[Named] = []


class _Messages(Page):
    messages: list[msgspec.Raw] = []


class _Beginning(Struct):
    ts: str = ""
    latest_reply: str = ""


class _Beginnings(Page):
    messages: list[_Beginning] = []


class _Reacted(Struct, frozen=True):
    reactions: tuple[Tally, ...] = ()


class _Reactions(Answer):
    message: _Reacted = _Reacted()


class History:
    """An urgent reader raises `Refusal` where a patient one waits for room in the rate."""

    def __init__(self, api: WebApi, pace: bool, daemons: Callable[[], int], *, urgent: bool = False) -> None:
        self._api, self._urgent, self._pacer = api, urgent, Pacer()
        self._rates = (_RATE._replace(shared_by=daemons),) if pace else ()

    async def chats(self, kind: str) -> list[str]:
        """The ids of the chats of one type that the bot is in."""
        pages = self._pages("users.conversations", _Chats, {"types": kind, "exclude_archived": "true"})
        return [chat.id async for page in pages for chat in page.channels]

    async def top_level(self, chat: str, since: float) -> list[Event]:
        """Oldest first. Of a thread this has only the first message, and the replies that were also sent here."""
        return await self._messages("conversations.history", {"channel": chat, "oldest": f"{since:.6f}"})

    async def thread(self, chat: str, thread: str) -> list[Event]:
        """Oldest first, from the message that began it."""
        return await self._messages("conversations.replies", {"channel": chat, "ts": thread})

    async def revived_threads(self, chat: str, begun_before: float, since: float) -> list[str]:
        """The threads that are older than one Unix time, and have had a reply since another."""
        pages = self._pages("conversations.history", _Beginnings, {"channel": chat, "latest": f"{begun_before:.6f}"})
        return [each.ts async for page in pages for each in page.messages if seconds_of(each.latest_reply) >= since]

    async def reactions(self, message: Event) -> tuple[Tally, ...]:
        """A message's reactions, with everyone who gave them."""
        if all(len(tally.users) >= tally.count for tally in message.reactions):
            return message.reactions
        params = {"channel": message.channel, "timestamp": message.ts, "full": "true"}
        return (await self._call("reactions.get", _Reactions, params)).message.reactions

    async def check(self, kind: str) -> None:
        """Raise `Refusal` if chats of this type cannot be listed or read."""
        listed = await self._call("users.conversations", _Chats, {"types": kind, "limit": 1})
        for chat in listed.channels:
            await self._call("conversations.history", _Messages, {"channel": chat.id, "limit": 1})

    async def _messages(self, method: str, params: Mapping[str, str]) -> list[Event]:
        found: dict[str, Event] = {}  # every page of a thread repeats its first message
        async for page in self._pages(method, _Messages, params):
            for data in page.messages:
                try:
                    event = msgspec.json.decode(data, type=Event)
                except (msgspec.DecodeError, ValueError) as problem:
                    log.warning("Skipped a malformed message in Slack's history: %s", problem)
                    continue
                # As an event, a message names its chat, and is not yet part of the thread that it begins.
                thread = "" if event.thread_ts == event.ts else event.thread_ts
                found[event.ts] = structs.replace(event, channel=params["channel"], thread_ts=thread)
        return sorted(found.values(), key=lambda event: event.sent_at)

    async def _pages[P: Page](self, method: str, kind: type[P], params: Mapping[str, Any]) -> AsyncIterator[P]:
        params = {**params, "limit": _PAGE_SIZE}
        while True:
            page = await self._call(method, kind, params)
            yield page
            if not page.response_metadata.next_cursor:
                return
            params = {**params, "cursor": page.response_metadata.next_cursor}

    async def _call[P: Answer](self, method: str, kind: type[P], params: Mapping[str, Any]) -> P:
        while True:
            if not self._urgent:
                await self._pacer.wait(method, self._rates)
            elif not self._pacer.take_spare(method, self._rates):
                raise Refusal(method, "ratelimited")
            try:
                return await self._api.call(method, kind, params)
            except Refusal as refusal:
                if not refusal.retry_after:
                    raise
                self._pacer.hold(method, refusal.retry_after)
