"""The way onto the bus from within: for the gateway's own notices, and for plugins."""

import logging
from collections.abc import Callable, Collection, Sequence
from typing import TYPE_CHECKING

import msgspec
import trio
from msgspec import structs

from sixgate.gateway.access.languages import Languages
from sixgate.gateway.access.permissions import Permissions
from sixgate.gateway.bus.outbox import SendFailures, add_reply
from sixgate.gateway.store import inbox, labels, outbox, records, stopping
from sixgate.gateway.store.database import Database, Sql
from sixgate.gateway.store.file_store import FileStore
from sixgate.gateway.store.files import Use
from sixgate.gateway.store.posted import Remembered
from sixgate.gateway.values.errors import Refused, SixgateError
from sixgate.gateway.values.history import Provenance
from sixgate.gateway.values.messages import Button, File, Incoming, SessionKey
from sixgate.gateway.values.notices import notice
from sixgate.gateway.values.timing import Backoff
lazy from sixgate.gateway.store import undelivered

if TYPE_CHECKING:
    from sixgate.gateway.bus.bus import Bus

log = logging.getLogger(__name__)

_LOOKUP_SECONDS = 10
_UPLOAD_SECONDS = 600  # for which a file is kept before its reply is in the outbox
_NOTICE_DAYS = 31  # the longest period that a notice is about


class NotConnected(SixgateError):
    """The channel has not yet reached its platform, or is not in the config."""


class Messenger:
    """`host.post`: hands messages in and sends notices out, durably."""

    repeat_seconds = inbox.REMEMBER_SECONDS
    """For how long a message that came in is known as a repeat."""
    rating_seconds = records.KEPT_SECONDS
    """For how long a reply can be rated."""

    def __init__(
        self,
        store: Database,
        permissions: Permissions,
        languages: Languages,
        redact: Callable[[str], str],
        now: Callable[[], float],
    ) -> None:
        self._store = store
        self._permissions = permissions
        self._languages = languages
        self._redact = redact
        self._now = now
        self._files = FileStore(store, now)
        self.buses: dict[str, Bus] = {}
        """Of the channels that have connected, by name."""

    def identity(self, channel: str) -> str:
        """The bot's own id. Store this with what must outlive a renaming of the channel."""
        return self._bus(channel).identity

    def channel_of(self, identity: str) -> str | None:
        """Today's name for a bot, if it is connected."""
        return next((bus.name for bus in self.buses.values() if bus.identity == identity), None)

    async def submit(self, message: Incoming) -> inbox.Receipt:
        """Hand in a message as its channel would: durably, once for each id, and on its sender's present rights."""
        [receipt] = await self._bus(message.session.channel).take([message])
        return receipt

    async def withdraw(self, message: Incoming, receipt: inbox.Receipt) -> None:
        """Stop one message, whether it waits or is being answered. An unprompted one must be awaited or running."""
        bus = self._bus(message.session.channel)
        await bus.lanes.stop(receipt.session, receipt.seq, receipt.seq + 1, None)
        bus.outbox.wake(receipt.session, message.session)

    async def interrupt(self, session: int) -> list[Incoming]:
        """Stop the turn that is running in a session, on any daemon, and return the messages that it was answering.

        Those that wait behind it keep their place.
        """
        turn, messages = await self._store.persist(stopping.interrupt, session)
        if turn is not None:
            await self._store.announce(stopping.STOPS, f"{session} {turn}")
        return messages

    async def has_taken(self, channel: str, id: str) -> bool:
        """Whether a message of this id came in during the last three days."""
        return await self._store.run(inbox.was_seen, self.identity(channel), id)

    async def sessions_since(self, channel: str, time: float) -> list[SessionKey]:
        """A channel's sessions that have been used since a Unix time, the most recent first."""
        return await self._store.run(inbox.sessions_since, self.identity(channel), channel, time)

    async def unanswered(self, channel: str) -> list[Incoming]:
        """A channel's messages that await their answer, and that an edit can therefore still correct."""
        return await self._store.run(inbox.unanswered, self.identity(channel), channel)

    async def reply_ids(self, key: SessionKey) -> list[str]:
        """The platform's ids of a session's replies that can still be rated."""
        return await self._store.run(records.reply_ids, self.identity(key.channel), key)

    async def tell(
        self,
        key: SessionKey,
        text: str,
        *,
        once: str,
        to: str = "",
        buttons: Sequence[Button] = (),
        about: Collection[str] = (),
    ) -> None:
        """Send a notice, unless this session has had the one called `once`, even in an earlier run.

        It is in the language of the person whom `to` names, or else in the config's. `about` names the people whose
        words it repeats: for as long as it is stored, it is erased with any of them.
        """
        bus = self._bus(key.channel)
        text = self._languages.for_person(to, text)
        buttons = [structs.replace(each, label=self._languages.for_person(to, each.label)) for each in buttons]
        reply = outbox.Reply(
            self._redact(text), "notice", (), int(self._now()), buttons=tuple(buttons), about=tuple(about)
        )
        bus.outbox.wake(await self._store.persist(_add_once, bus.identity, key, reply, once), key)

    async def say(
        self,
        key: SessionKey,
        text: str,
        *,
        once: str,
        source: str,
        person: str,
        private: bool,
        provenance: Provenance = "trusted",
        files: Sequence[File] = (),
        heading: str = "",
    ) -> None:
        """Send as `tell` does, and once it is delivered have it join the chat's conversation. It waits for no turn.

        `source` tells the model what it is, such as "a reminder". It is erased with `person`: the one whose chat it
        is if that is `private`, and in a group its author. `provenance` is that of the text, as `person` would see it.
        `heading` goes above the text in the chat only, so that the model does not learn to write it.
        """
        bus = self._bus(key.channel)
        heading = f"{self._languages.for_person(person, heading)}\n\n" if heading else ""
        text = heading + self._languages.for_person(person, text)
        remembered = Remembered(source, person, provenance, heading=heading)
        sender = "" if private else person
        reply = outbox.Reply(self._redact(text), "notice", (), int(self._now()), sender=sender, remembered=remembered)
        reply = await self._with_files(reply, bus, person, files)
        owner = person if private else f"chat {bus.channel.platform}:{key.chat}"
        bus.outbox.wake(await self._store.persist(_add_once, bus.identity, key, reply, once, owner, sync=True), key)

    async def send(
        self,
        key: SessionKey,
        text: str,
        *,
        once: str,
        person: str,
        files: Sequence[File] = (),
        about: Collection[str] = (),
        label: str = "",
        verbatim: bool = False,
    ) -> None:
        """Send as `tell` does something about `person` to a chat that is not theirs. While it waits, it is their data.

        `about` names any others whose words it repeats. `label_of` gives `label` for a reply to any part of it. In a
        `verbatim` text no command is respelled.
        """
        bus = self._bus(key.channel)
        text = self._redact(self._languages.for_person("", text))
        reply = outbox.Reply(
            text, "answer" if verbatim else "notice", (), int(self._now()), about=(person, *about), label=label
        )
        reply = await self._with_files(reply, bus, person, files)
        bus.outbox.wake(await self._store.persist(_add_once, bus.identity, key, reply, once), key)

    async def open_thread(self, chat: SessionKey, title: str, *, label: str) -> str:
        """As `Channel.open_thread`, and `label_of` then gives `label` for the thread's id."""
        bus = self._bus(chat.channel)
        thread = await bus.channel.open_thread(chat, title)
        if thread:
            key = structs.replace(chat, thread=thread)
            await self._store.persist(_label_thread, bus.identity, key, label, int(self._now()))
        return thread

    async def label_of(self, key: SessionKey, shown_as: str) -> str:
        """What `send` was told of the message in a chat that has this id, such as an `Incoming.reply_to`."""
        return await self._store.persist(labels.find, self.identity(key.channel), key.chat, shown_as)

    async def _with_files(self, reply: outbox.Reply, bus: Bus, owner: str, files: Sequence[File]) -> outbox.Reply:
        stored = []
        for each in files:
            if len(each.data) > bus.channel.max_file_bytes:
                note = self._languages.for_person("", notice("A file was left out, since this chat cannot take it."))
                reply = structs.replace(reply, text=f"{reply.text}\n\n{note}")
                continue
            file = await self._files.write(owner, each.data, Use("upload", 0, reply.at + _UPLOAD_SECONDS))
            stored.append(outbox.ReplyFile(each.name, each.media_type, file))
        return structs.replace(reply, stored_files=tuple(stored))

    async def send_file(self, key: SessionKey, person: str, text: str, file: File) -> bool:
        """Send a file to a person's private chat, and wait to learn whether it arrived. If not, it is not kept."""
        bus = self._bus(key.channel)
        reply = outbox.Reply(self._languages.for_person(person, text), "notice", (), int(self._now()), files=(file,))
        session = await self._store.persist(add_reply, bus.identity, key, person, reply)
        bus.outbox.wake(session, key)
        backoff = Backoff(first=0.1, cap=2)
        while await self._store.persist(_has_replies, session):
            await backoff.wait()
        return not await self._store.persist(_drop_set_aside, session, reply)

    async def tell_owners(self, text: str, *, once: str, buttons: Sequence[Button] = ()) -> int:
        """Write to each owner privately. Returns how many there is a way to reach."""
        owners = self._permissions.in_force.owners()
        keys = {owner: key for owner in owners if (key := await self.private_chat(owner))}
        for owner, key in keys.items():
            await self.tell(key, text, once=once, to=owner, buttons=buttons)
        return len(keys)

    async def private_chat(self, person: str, through: str = "") -> SessionKey | None:
        """Where to write to someone: `through` one channel, or any of their platform."""
        for bus in list(self.buses.values()):
            if bus.name == through or (not through and person.startswith(f"{bus.channel.platform}:")):
                try:
                    with trio.fail_after(_LOOKUP_SECONDS):
                        if chat := await bus.channel.private_chat(person):
                            return SessionKey(bus.name, chat)
                except Exception:
                    log.exception("%s could not open a chat with %s", bus.name, person)
        return None

    async def depth(self) -> inbox.Depth:
        """What waits, in all daemons on the store."""
        return await self._store.run(inbox.depth)

    def failing_sends(self) -> dict[str, SendFailures]:
        """The channels of this daemon whose latest send failed."""
        return {name: bus.outbox.failures for name, bus in self.buses.items() if bus.outbox.failures}

    async def count_undelivered(self) -> int:
        """How many replies are set aside."""
        return await self._store.run(undelivered.count)

    async def undelivered(self, limit: int = 200) -> list[undelivered.Undelivered]:
        """The replies that were set aside, newest first."""
        return await self._store.run(undelivered.listed, limit)

    async def resolve_undelivered(self, id: int, *, resend: bool) -> None:
        """Send a reply that was set aside, or drop it. Its id is never used again, so a repeat raises `Refused`."""
        taken = await self._store.run(undelivered.take, id, resend, sync=True)
        if taken is None:
            raise Refused(f"there is no undelivered reply {id}")
        session, key = taken
        if name := self.channel_of(key.channel):
            self.buses[name].outbox.wake(session, structs.replace(key, channel=name))

    def _bus(self, channel: str) -> Bus:
        if channel not in self.buses:
            raise NotConnected(f"the channel {channel} is not connected")
        return self.buses[channel]


def _add_once(sql: Sql, channel: str, key: SessionKey, reply: outbox.Reply, once: str, owner: str = "") -> int:
    session, _ = inbox.open_session(sql, channel, key, owner, reply.at)
    if reply.sender:  # so that their erasure finds the reply while it waits
        sql.execute("INSERT INTO speakers VALUES (?, ?) ON CONFLICT DO NOTHING", (reply.sender, session))
    for person in reply.about:
        sql.execute("INSERT INTO quoted_in VALUES (?, ?) ON CONFLICT DO NOTHING", (person, session))
    if inbox.first_time(sql, f"notice {session}", once, reply.at + _NOTICE_DAYS * 86400):
        outbox.add(sql, session, reply)
    return session


def _label_thread(sql: Sql, channel: str, key: SessionKey, label: str, at: int) -> None:
    session, _ = inbox.open_session(sql, channel, key, "", at)
    labels.add(sql, session, key.thread, label, at)


def _has_replies(sql: Sql, session: int) -> bool:
    return bool(sql.execute("SELECT 1 FROM outbox WHERE session = ? LIMIT 1", (session,)).fetchall())


def _drop_set_aside(sql: Sql, session: int, reply: outbox.Reply) -> bool:
    """Whether the reply had been set aside."""
    rows = sql.execute("SELECT id, content FROM set_aside WHERE session = ? AND at >= ?", (session, reply.at))
    for id, content in rows.fetchall():
        if content == msgspec.json.encode(reply):
            sql.execute("DELETE FROM set_aside WHERE id = ?", (id,))
            return True
    return False
