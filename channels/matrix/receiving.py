"""What one sync says of one room, on its way to the intake."""

import hashlib
import logging
from collections.abc import AsyncGenerator, Sequence
from contextlib import aclosing, suppress
from dataclasses import dataclass, field

import trio

from sixgate.channels.kit import ChatEvent, Intake, Part, Warnings, render
from sixgate.channels.matrix import outbound
from sixgate.channels.matrix.api import Attempt, Refusal
from sixgate.channels.matrix.history import History
from sixgate.channels.matrix.inbound import EventReader
from sixgate.channels.matrix.joining import Joining
from sixgate.channels.matrix.members import Members
from sixgate.channels.matrix.plain import MISSING, Encryption, Undecryptable
from sixgate.channels.matrix.records import Records
from sixgate.channels.matrix.rooms import Room, Rooms
from sixgate.channels.matrix.sending import Sending
from sixgate.channels.matrix.wire import Event
from sixgate.gateway import Host, Refused, SessionKey, notice, notice_of

log = logging.getLogger(__name__)

PATIENCE_SECONDS = 300
"""How long a room's messages are tried again while the homeserver fails for it."""

_HOUR_MILLISECONDS = 3_600_000
_MOST_IN_A_FORMER_DIRECT_ROOM = 20


@dataclass(kw_only=True)
class Receiver:
    """Keeps a room's state current, and hands on what people did there."""

    name: str
    host: Host
    intake: Intake
    rooms: Rooms
    records: Records
    members: Members
    joining: Joining
    history: History
    reader: EventReader
    sending: Sending
    encryption: Encryption
    warnings: Warnings = field(default_factory=lambda: Warnings(log))
    is_catching_up: bool = True
    """Whether what was written before this start is still being read."""
    _held_failing_since: dict[str, float] = field(default_factory=dict)

    async def take(self, id: str, changes: Sequence[Event], pages: AsyncGenerator[Sequence[Event]]) -> None:
        """Follow the changes to a room's state, and return once the messages in `pages` are stored."""
        room = await self.rooms.joined(id)
        if room is None:
            return
        for event in changes:
            room.apply(event)
        chat = await self.rooms.chat_of(room)
        if changes:
            await self._follow_changes(room, chat, changes)
        if self.rooms.serves(chat):
            arrived_at = self._arrived_at(room, chat, changes)
            # A store that was restored from a backup has forgotten some of the bot's answers, and the room has not.
            answered: set[str] | None = None if self.is_catching_up else set()
            async with aclosing(pages):
                async for events in pages:
                    if events and answered is None:
                        answered = await self.history.answered(room, self.rooms.bot, events[0].origin_server_ts)
                    unanswered = [event for event in events if event.event_id not in (answered or ())]
                    await self._hand_on(room, chat, unanswered, arrived_at)

    async def take_held(self) -> None:
        """Hand on the messages that were held for their keys, and that need wait no longer."""
        for id, events in await self.encryption.due():
            for event in events:
                with Attempt() as attempt:
                    if room := await self.rooms.get(id):
                        await self._read(room, await self.rooms.chat_of(room), [event])
                if attempt.error:
                    now = trio.current_time()
                    if now < self._held_failing_since.setdefault(event.event_id, now) + PATIENCE_SECONDS:
                        self.warnings.warn(f"{self.name}: {id} cannot be read, and will be retried: {attempt.error}")
                        break
                    await self.tell_lost(id, [event])
                await self.encryption.release([event])
                self._held_failing_since.pop(event.event_id, None)

    async def tell_lost(self, id: str, events: Sequence[Event]) -> None:
        """Say that a room's events are given up on. It makes no call, since the room's calls fail."""
        log.error("%s: messages in %s are passed over, since the homeserver keeps failing for it", self.name, id)
        text = notice("The homeserver failed to give me some recent messages. Please send again any that I missed.")
        room = self.rooms.already_known(id)
        for event in events:
            if event.sender == self.rooms.bot or event.state_key is not None:
                continue
            if room:
                private = room.only_other(self.rooms.bot) == event.sender
            else:
                private = await self.records.direct_room(event.sender) == id
            session = SessionKey(self.name, event.sender if private else id)
            sender = f"matrix:{event.sender}"
            if self.rooms.serves(session.chat) and await self._is_let_in(sender, session):
                await self.host.post.tell(session, text, once=f"lost {event.event_id}", to=sender)
                return

    def left(self, id: str) -> None:
        """The bot has left a room, or was removed."""
        self.rooms.forget(id)
        self.members.forget(id)

    async def follow_upgrade(self, id: str, events: Sequence[Event]) -> None:
        """Plan to join the room that has replaced this one, if the events name one."""
        for event in events:
            if event.type == "m.room.tombstone" and event.state_key == "":
                room = await self.rooms.newest(id)
                if room and room.replacement and self.joining.follows(await self.rooms.chat_of(room)):
                    self.joining.want(room.replacement, event.sender)

    async def _follow_changes(self, room: Room, chat: str, changes: Sequence[Event]) -> None:
        self.members.forget(room.id)
        self.members.forget(chat)
        await self.follow_upgrade(room.id, changes)
        if not chat.startswith("@"):
            await self._tell_if_no_longer_private(room, chat)
        elif chat not in room.readers:
            await self.joining.leave(room)
        elif not await self.records.direct_room(chat):
            await self.records.save_direct_room(chat, room.id)

    async def _tell_if_no_longer_private(self, room: Room, chat: str) -> None:
        if len(room.members) > _MOST_IN_A_FORMER_DIRECT_ROOM:
            return
        for person in list(room.members):
            if await self.records.direct_room(person) == room.id:
                text = notice(
                    "This chat is no longer private, so I have set our conversation aside. "
                    "Start a new direct chat with me to go on with it."
                )
                session = SessionKey(self.name, chat)
                await self.host.post.tell(session, text, once=f"shared {room.id}", to=f"matrix:{person}")
                await self.records.save_direct_room(person, "")

    def _arrived_at(self, room: Room, chat: str, changes: Sequence[Event]) -> int:
        """If the bot has just joined, the time before which the room's messages are old history."""
        if not any(event.type == "m.room.create" for event in changes):  # only a new room comes with all its state
            return 0
        bot = self.rooms.bot
        if not chat.startswith("@"):
            return room.joined_at.get(bot, 0)
        # Clients send a direct chat's first message along with the invite.
        invites = [event for event in changes if event.state_key == bot and event.text("membership") == "invite"]
        return invites[-1].origin_server_ts if invites else 0

    async def _hand_on(self, room: Room, chat: str, events: Sequence[Event], arrived_at: int) -> None:
        new: list[Event] = []
        for event in events:
            if event.sender == self.rooms.bot or event.state_key is not None or event.origin_server_ts < arrived_at:
                continue
            if chat.startswith("@"):
                await self.records.save_direct_room(chat, room.id)
            if opened := await self.encryption.hold(room, event):
                new.append(opened)
        await self._read(room, chat, new)

    async def _read(self, room: Room, chat: str, events: Sequence[Event]) -> None:
        read: list[ChatEvent] = []
        for event in events:
            try:
                clear = await self.history.decrypted(room, event)
            except Undecryptable as error:
                await self._tell_undecryptable(room, chat, event, notice_of(error))
                continue
            if done := await self.reader.read(room, chat, clear):
                read.append(done)
        await self.intake.take(read)

    async def _is_let_in(self, sender: str, session: SessionKey) -> bool:
        with suppress(Refused):
            return await self.host.people.permissions.resolve(sender, session, session.chat.startswith("@")) is not None
        return False

    async def _tell_undecryptable(self, room: Room, chat: str, event: Event, text: str) -> None:
        private = chat.startswith("@")
        session = SessionKey(self.name, chat)
        sender = f"matrix:{event.sender}"
        if not await self._is_let_in(sender, session):
            return
        # In a group it may not have been meant for the bot at all, so once an hour is enough.
        hourly = f"{room.id} {event.origin_server_ts // _HOUR_MILLISECONDS}"
        if self.encryption.available:
            once = f"undecryptable {event.event_id if private else hourly}"
            await self.host.post.tell(session, text, once=once, to=sender)
            return
        self.warnings.warn(f"{self.name}: {MISSING}")
        # The outbox sends nothing to an encrypted room in the clear, so this one notice goes past it.
        key = hashlib.sha256(hourly.encode()).hexdigest()[:24]
        try:
            await self.sending.put(room, "m.room.message", outbound.message(Part(render(str(text)))), key)
        except Refusal as refusal:
            self.warnings.warn(f"{self.name}: {room.id} could not be told that encryption is missing: {refusal}")
