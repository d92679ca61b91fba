"""From the gateway's events to the inbox."""

import logging
from contextlib import suppress

import msgspec
import trio
from msgspec import structs

from sixgate.channels.discord.api import Refusal, RestApi
from sixgate.channels.discord.catch_up import CatchUp
from sixgate.channels.discord.connection import ALIVE, Event
from sixgate.channels.discord.directory import Directory
from sixgate.channels.discord.inbound import MessageReader
from sixgate.channels.discord.interactions import Interactions
from sixgate.channels.discord.newcomers import alert_to_unnamed
from sixgate.channels.discord.objects import AddedReaction, Guild, Interaction, Message, Place, channel_id
from sixgate.channels.discord.position import Gap, Position
from sixgate.channels.kit import ChatEvent, Intake, MessageEdit, Reaction, alert_if_too_old, until_stored
from sixgate.gateway import Host, HttpError, Incoming, NotConnected, StoreError
from sixgate.gateway.concurrency import Backoff

log = logging.getLogger(__name__)

_MOST_WAITING = 10_000  # then the socket is left unread, and what it drops is resumed or caught up on
_BATCH = 100


class Receiver:
    """Events wait in a queue, so that a slow store holds up neither heartbeats nor the response to a command."""

    def __init__(
        self,
        name: str,
        host: Host,
        *,
        bot: str,
        api: RestApi,
        directory: Directory,
        interactions: Interactions,
        position: Position,
        intake: Intake,
        nursery: trio.Nursery,
    ) -> None:
        self._name = name
        self._host = host
        self._bot = bot
        self._api = api
        self._directory = directory
        self._interactions = interactions
        self._position = position
        self._intake = intake
        self._nursery = nursery
        self._reader = MessageReader(bot, directory)
        self._send, self._queue = trio.open_memory_channel[tuple[Event, float]](_MOST_WAITING)
        self._catch_up: CatchUp | None = None
        # A bot cannot list its direct chats, so a newcomer's is read only when they write, however much later.
        self._direct_catch_up = self._catch_up_on(position.gaps)
        self._catching_up = trio.CancelScope()
        self._has_begun = False

    async def report(self, event: Event) -> None:
        """Queue an event."""
        if event.name == "INTERACTION_CREATE":
            with suppress(msgspec.DecodeError):  # it is logged in its turn
                self._interactions.acknowledge(msgspec.json.decode(event.data, type=Interaction), self._nursery)
        await self._send.send((event, self._host.now()))

    async def run(self) -> None:
        """Store the events in their order, and move the position after them."""
        self._nursery.start_soon(self._take_missed_edits)
        while True:
            batch = [await self._queue.receive()]
            with suppress(trio.WouldBlock):
                while len(batch) < _BATCH:
                    batch.append(self._queue.receive_nowait())
            found = [each for event, _ in batch if (each := await self._read_patiently(event))]
            if found:
                await until_stored(self._intake.take, found)
            self._position.reach(batch[-1][0].session)
            for event, time in batch:
                if event.name == ALIVE:
                    self._position.hear(time)

    async def _read_patiently(self, event: Event) -> ChatEvent | None:
        """A look-up that fails is made again, since Discord does not offer an event twice."""
        backoff = Backoff(cap=30)
        while True:
            try:
                return await self._read(event)
            except (msgspec.DecodeError, Refusal, HttpError) as error:
                if isinstance(error, Refusal) and error.bad_token:
                    raise
                if isinstance(error, msgspec.DecodeError) or (isinstance(error, Refusal) and error.permanent):
                    log.warning("%s: skipped an event of the kind %s: %s", self._name, event.name, error)
                    return None
                await backoff.wait(error.retry_after if isinstance(error, Refusal) else None)

    async def _read(self, event: Event) -> ChatEvent | None:
        match event.name:
            case "MESSAGE_CREATE" | "MESSAGE_UPDATE":
                return await self._message(msgspec.json.decode(event.data, type=Message), event.name)
            case "INTERACTION_CREATE":
                interaction = msgspec.json.decode(event.data, type=Interaction)
                place = await self._directory.place_of(interaction.channel_id, interaction.guild_id)
                return await self._interactions.read(interaction, place)
            case "MESSAGE_REACTION_ADD":
                return await self._reaction(msgspec.json.decode(event.data, type=AddedReaction))
            case "GUILD_CREATE":
                guild = msgspec.json.decode(event.data, type=Guild)
                for place in (*guild.channels, *guild.threads):
                    self._directory.places.put(place.id, structs.replace(place, guild_id=guild.id))
            case "CHANNEL_CREATE" | "CHANNEL_UPDATE" | "THREAD_CREATE" | "THREAD_UPDATE":
                place = msgspec.json.decode(event.data, type=Place)
                self._directory.places.put(place.id, place)
            case "READY" | "RESUMED":
                self._begin(is_new=event.name == "READY")
                self._intake.alive()
            case name if name == ALIVE:
                self._intake.alive()
        return None

    def _begin(self, *, is_new: bool) -> None:
        """A new session has missed what came before it. A restart may have cut off the reading of such a gap."""
        is_first = self._position.is_first_start and not self._has_begun
        was_cut_off = self._position.has_gap and not self._has_begun
        if was_cut_off or (is_new and not is_first):
            self._open_gap()
        elif not self._has_begun:
            self._nursery.start_soon(self._look_for_newcomers, self._catching_up)
        self._has_begun = True

    def _open_gap(self) -> None:
        self._catching_up.cancel()  # the position has stood still, so the new gap holds the old
        self._catching_up = trio.CancelScope()
        gap = self._position.open_gap()
        self._catch_up = self._catch_up_on([gap])
        self._direct_catch_up = self._catch_up_on(self._position.gaps)
        self._nursery.start_soon(alert_if_too_old, self._name, self._host, gap.since)
        self._nursery.start_soon(alert_to_unnamed, self._name, self._host, gap.since, self._directory.has_memberships)
        self._nursery.start_soon(self._close_gap, self._catch_up, self._catching_up)
        if self._has_begun:
            self._nursery.start_soon(self._take_missed_edits)

    def _catch_up_on(self, gaps: list[Gap]) -> CatchUp:
        return CatchUp(self._name, self._host, self._api, gaps, self._take_missed, self._intake)

    async def _close_gap(self, catch_up: CatchUp, scope: trio.CancelScope) -> None:
        with scope:
            await catch_up.run()
            if not scope.cancel_called:
                self._catch_up = None
                self._position.close_gap()
                await self._direct_catch_up.look_for_newcomers()

    async def _look_for_newcomers(self, scope: trio.CancelScope) -> None:
        """It is slow, so a restart may have cut it off."""
        with scope:
            await self._direct_catch_up.look_for_newcomers()

    async def _take_missed_edits(self) -> None:
        """An edit counts only until its message is answered, so this neither waits for a session nor tries again."""
        with suppress(StoreError, NotConnected):  # `sixgate init` listens without a daemon
            for waiting in await self._host.post.unanswered(self._name):
                if waiting.id.isdecimal():  # a schedule's turn answers no message
                    with suppress(Refusal, HttpError):
                        await self._take_edit_of(waiting)

    async def _take_edit_of(self, waiting: Incoming) -> None:
        channel = channel_id(waiting.session.chat, waiting.session.thread)
        message = await self._api.get(f"/channels/{channel}/messages/{waiting.id}", Message)
        if message.edited_timestamp:
            place = Place.direct(channel) if waiting.private else await self._directory.places.get(channel)
            edit = MessageEdit(message=await self._reader.read(message, place), version=message.edited_timestamp)
            await self._intake.take([edit])

    async def _message(self, message: Message, kind: str) -> ChatEvent | None:
        if not message.is_from_person:
            return None
        place = await self._directory.place_of(message.channel_id, message.guild_id)
        if place.is_direct:
            await self._direct_catch_up.read_before(place)
        elif self._catch_up:
            await self._catch_up.read_before(place)
        if kind == "MESSAGE_CREATE":
            return await self._reader.read(message, place)
        if message.edited_timestamp:  # a link's preview is an update too, but no edit
            return MessageEdit(message=await self._reader.read(message, place), version=message.edited_timestamp)
        return None

    async def _reaction(self, added: AddedReaction) -> Reaction | None:
        if added.message_author_id not in (self._bot, None):
            return None
        place = await self._directory.place_of(added.channel_id, added.guild_id)
        emoji = added.emoji.name or ""
        return Reaction(
            chat=place.chat, private=place.is_direct, sender=added.user_id, message=added.message_id, emoji=emoji
        )

    async def _take_missed(self, said: list[Message], place: Place) -> None:
        """One by one, since each bears on whom the next is for."""
        # A store that was restored from a backup has forgotten some of the bot's answers, and Discord has not.
        replied_to = (each.referenced_message for each in said if each.author.id == self._bot)
        answered = {each.id for each in replied_to if each}
        said = [each for each in said if each.is_from_person]
        # A mention that is stored already does not make the chatter before it a question.
        last_taken = 0
        for message in said if place.is_thread else ():
            if message.id in answered or await self._host.post.has_taken(self._name, message.id):
                last_taken = int(message.id)
        for message in said:
            event = await self._reader.read(message, place, may_go_on=int(message.id) > last_taken)
            if message.id not in answered:
                await until_stored(self._intake.take, [event])
