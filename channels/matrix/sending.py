"""Putting events in rooms."""

import logging
from weakref import WeakValueDictionary

import trio
from msgspec import Struct

from sixgate.channels.kit import Part, PlatformError, Upload
from sixgate.channels.matrix import outbound
from sixgate.channels.matrix.api import Api, Refusal, path
from sixgate.channels.matrix.plain import Encryption
from sixgate.channels.matrix.records import Records
from sixgate.channels.matrix.rooms import Room, Rooms
from sixgate.channels.matrix.wire import Event, Json, Reference
from sixgate.gateway import Cache, HttpError, SessionKey, StoreError

log = logging.getLogger(__name__)

_ENCRYPTED = Event(type="m.room.encryption", state_key="", content={"algorithm": "m.megolm.v1.aes-sha2"})


class _Created(Struct):
    room_id: str


class Sending:
    """Sends as one bot. Each event's transaction id is its part's key, so the homeserver drops a repeat."""

    def __init__(self, api: Api, rooms: Rooms, records: Records, encryption: Encryption) -> None:
        self._api = api
        self._rooms = rooms
        self._records = records
        self._encryption = encryption
        self._opening: WeakValueDictionary[str, trio.Lock] = WeakValueDictionary()
        self._typing: Cache[str, bool] = Cache(10_000, seconds=outbound.TYPING_MILLISECONDS / 1000)

    async def post(self, session: SessionKey, part: Part) -> str:
        """Send a message, with a reaction to tap for each of its buttons."""
        room = await self.room_of(session.chat)
        placement = outbound.placement(session.thread, part.reply_to)
        id = await self._place(room, outbound.message(part) | outbound.answers(part), placement, part.key)
        await self._finish(room, id, part)
        return id

    async def edit(self, session: SessionKey, part: Part) -> None:
        """Replace a message's content."""
        room = await self.room_of(session.chat)
        await self._send(room, outbound.edit(part) | outbound.answers(part), part.key)
        await self._finish(room, part.replaces, part)

    async def upload(self, session: SessionKey, upload: Upload) -> str:
        """Store a file and send its message."""
        room = await self.room_of(session.chat)
        content = outbound.attachment(upload.file)
        if room.encryption:
            data, file = await self._encryption.encrypt_file(upload.file.data)
            content["file"] = file | {"url": await self._api.upload(data, "application/octet-stream")}
        else:
            content["url"] = await self._api.upload(upload.file.data, upload.file.media_type)
        return await self._place(room, content, outbound.placement(session.thread), upload.key)

    async def show_typing(self, session: SessionKey) -> None:
        """Show the typing sign until the next message."""
        room = await self.room_of(session.chat)
        self._typing.put(room.id, True)
        await self._set_typing(room, {"typing": True, "timeout": outbound.TYPING_MILLISECONDS})

    async def put(self, room: Room, type: str, content: Json, key: str) -> str:
        """Send an event as it is, without encrypting it."""
        sent = await self._api.call("PUT", path("v3", "rooms", room.id, "send", type, key), Reference, content)
        return sent.event_id

    async def room_of(self, chat: str) -> Room:
        """Where a chat's messages go now. A person who has no private room with the bot is invited to one."""
        if chat.startswith("@"):
            try:
                async with self._opening.setdefault(chat, trio.Lock()):
                    return await self._direct_room(chat) or await self._open_direct_room(chat)
            except StoreError as error:
                raise PlatformError(str(error)) from None
        room = await self._rooms.newest(chat)
        if room is None or room.replacement:
            raise PlatformError(f"the bot is not in {room.replacement if room else chat}; invite it")
        return room

    async def _direct_room(self, person: str) -> Room | None:
        id = await self._records.direct_room(person)
        room = await self._rooms.newest(id) if id else None
        if room and room.only_other(self._rooms.bot) == person and len(room.readers) == 2:
            return room if await self._rooms.chat_of(room) == person else None
        return None

    async def _open_direct_room(self, person: str) -> Room:
        events = [_ENCRYPTED] if self._encryption.available else []
        state = [{"type": each.type, "state_key": each.state_key, "content": each.content} for each in events]
        wanted = {"preset": "trusted_private_chat", "is_direct": True, "invite": [person], "initial_state": state}
        created = await self._api.call("POST", "v3/createRoom", _Created, wanted)
        await self._records.save_direct_room(person, created.room_id)
        room = await self._rooms.joined(created.room_id)
        if room is None:
            raise PlatformError("a new direct room cannot be read yet")
        # A sync may have read the room while it was half made, before it had its encryption and its guest.
        for event in events:
            room.apply(event)
        room.members.setdefault(person, "invite")
        return room

    async def _place(self, room: Room, content: Json, placement: Json, key: str) -> str:
        try:
            return await self._send(room, content | placement, key)
        except Refusal as refusal:
            if refusal.status != 400 or not placement:
                raise
        return await self._send(room, content, key)  # the thread stayed behind in an older room

    async def _send(self, room: Room, content: Json, key: str) -> str:
        if room.encryption is None:
            return await self.put(room, "m.room.message", content, key)
        encrypted = await self._encryption.encrypt(room, "m.room.message", content)
        # The server gathers threads and edits by the first, and a backup lacks the keys to decrypt the second.
        clear = {name: content[name] for name in ("m.relates_to", outbound.ANSWERS) if name in content}
        return await self.put(room, "m.room.encrypted", encrypted | clear, key)

    async def _finish(self, room: Room, id: str, part: Part) -> None:
        """The message has arrived, so nothing here may fail it."""
        try:
            if self._typing.pop(room.id):
                await self._set_typing(room, {"typing": False})
            for number, emoji in enumerate(outbound.reactions(part.buttons)):
                relation = {"rel_type": "m.annotation", "event_id": id, "key": emoji}
                await self.put(room, "m.reaction", {"m.relates_to": relation}, f"{part.key}.{number}")
        except (Refusal, HttpError) as error:
            log.info("A message's reactions or typing sign could not be set: %s", error)

    async def _set_typing(self, room: Room, state: Json) -> None:
        await self._api.call("PUT", path("v3", "rooms", room.id, "typing", self._rooms.bot), dict, state, seconds=5)
