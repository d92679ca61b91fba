"""Earlier events, decrypted: those that people reply to, edit or react to."""

import json
from contextlib import suppress

from msgspec import structs

from sixgate.channels.matrix.api import Api, path
from sixgate.channels.matrix.contents import words
from sixgate.channels.matrix.outbound import ANSWERS
from sixgate.channels.matrix.plain import Encryption, Undecryptable
from sixgate.channels.matrix.rooms import Room
from sixgate.channels.matrix.wire import Content, Event, Page
from sixgate.gateway.text import THREAD_CHARACTERS

_PAGE_SIZE = 100


class History:
    """Fetches events from the homeserver."""

    def __init__(self, api: Api, encryption: Encryption) -> None:
        self._api = api
        self._encryption = encryption

    async def decrypted(self, room: Room, event: Event) -> Event:
        """The event as its sender wrote it. Raises `Undecryptable`."""
        if event.type != "m.room.encrypted" or not event.content:  # a deleted event has none
            return event
        clear = await self._encryption.decrypt(room, event)
        if "m.relates_to" not in event.content:
            return clear
        return structs.replace(clear, content=clear.content | {"m.relates_to": event.content["m.relates_to"]})

    async def event(self, room: Room, id: str) -> Event | None:
        """An event as it was first sent, or None if it cannot be read."""
        found = await self._api.find(path("v3", "rooms", room.id, "event", id), Event) if id.startswith("$") else None
        return await self._readable(room, found) if found else None

    async def latest_content(self, room: Room, event: Event) -> Content | None:
        """What a fetched event says now. The bot's own streamed replies are edits of their previews."""
        match event.unsigned:
            case {"m.relations": {"m.replace": {"event_id": str(id)}}}:
                edit = await self.event(room, id)
                content = edit.read(Content) if edit and edit.sender == event.sender else None
                if content and content.new_content:
                    return Event(content=content.new_content).read(Content)
        return event.read(Content)

    async def lines_before(self, room: Room, root: str, message: str) -> list[str]:
        """A line for each of a thread's earlier messages, oldest first.

        Of a thread that will be cut, only the first message and the latest are fetched.
        """
        where = path("v1", "rooms", room.id, "relations", root, "m.thread")
        query: dict[str, str | int] = {"limit": _PAGE_SIZE}
        newest_first: list[str] = []
        is_reached = False
        while not is_reached or sum(map(len, newest_first)) <= THREAD_CHARACTERS:
            page = await self._api.find(where, Page, query) or Page()
            for each in page.chunk:
                if each.event_id == message:
                    is_reached = True
                    newest_first.clear()  # those came later
                else:
                    newest_first += _lines(await self._readable(room, each))
            if not (page.chunk and page.next_batch):
                break
            query["from"] = page.next_batch
        return [] if message == root else [*_lines(await self.event(room, root)), *reversed(newest_first)]

    async def answered(self, room: Room, bot: str, since: int) -> set[str]:
        """The events that the bot has answered since a time on the server's clock, by the marks on its replies."""
        own = json.dumps({"senders": [bot]})
        query: dict[str, str | int] = {"dir": "b", "limit": _PAGE_SIZE, "filter": own}
        answered: set[str] = set()
        while True:
            page = await self._api.find(path("v3", "rooms", room.id, "messages"), Page, query) or Page()
            for reply in page.chunk:
                if reply.sender == bot and isinstance(ids := reply.content.get(ANSWERS), list):
                    answered.update(map(str, ids))
            if page.end in ("", query.get("from")) or any(reply.origin_server_ts < since for reply in page.chunk):
                return answered
            query["from"] = page.end

    async def _readable(self, room: Room, event: Event) -> Event | None:
        with suppress(Undecryptable):
            return await self.decrypted(room, event)
        return None


def _lines(event: Event | None) -> list[str]:
    """One line, or none for an event that cannot be read."""
    content = event.read(Content) if event else None
    return [" ".join(f"matrix:{event.sender}: {words(content)}".split())] if event and content else []
