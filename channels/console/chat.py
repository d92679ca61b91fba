"""The console as a chat platform: each person who is signed in has one private conversation with the bot."""

from collections.abc import Sequence
from functools import cached_property
from math import inf

import trio
from msgspec import Struct, structs

from sixgate.channels.console.channel import MAX_FILE_BYTES
from sixgate.channels.console.chat_log import ChatLog, Entry
from sixgate.channels.console.logins import OWNER
from sixgate.gateway import (
    Attachment,
    Button,
    DeliveryError,
    File,
    Host,
    Incoming,
    Outgoing,
    Preview,
    Refused,
    Rights,
    SessionKey,
    Sql,
    StoredFile,
    StoreError,
)

_OWNERS_CHAT = "owner"
_STOP_ID = "stop-"
_NOT_QUEUED = {
    "not let in": "You no longer have access to this bot.",
    "too fast": "You are sending messages too fast. Wait a moment, then send this again.",
    "queue full": "Too many of your messages are waiting. Send this again once they are answered.",
}


class Progress(Struct, frozen=True):
    """A reply that is still being written."""

    text: str = ""
    activity: str = ""
    """The tools that are running, if any."""
    is_asking: bool = False
    """A question about a tool call waits for an answer."""

    @property
    def status(self) -> str:
        """What the bot is doing, in words."""
        if self.is_asking:
            return "Waiting for approval…"
        if self.activity:
            return f"Running {self.activity}…"
        return "Writing…" if self.text else "Working…"


class Thread(Struct, frozen=True):
    """A conversation as its person sees it now."""

    entries: list[Entry]
    progress: Progress | None
    """None while the bot has nothing to do."""


class Chat:
    """Hands people's messages to the gateway under their own ids, and keeps the replies for them to see."""

    def __init__(self, host: Host) -> None:
        self._host = host
        self.log = ChatLog(host)
        # A turn can outlast a reload of the config, and with it this object.
        kept = host.gateway.kept if host.gateway else {}
        self._previews: dict[str, Preview] = kept.setdefault("console previews", {})

    @cached_property
    def _channel(self) -> str:
        return next(name for name, channel in self._host.channels.items() if channel.platform == "console")

    def session(self, person: str) -> SessionKey:
        """The person's own conversation in the console."""
        return SessionKey(self._channel, _OWNERS_CHAT if person == OWNER else person)

    async def say(self, person: str, id: str, text: str, files: Sequence[File] = (), *, name: str = "") -> None:
        """Send a message, once for each id. Raises `Refused` if it was not taken."""
        if not (text.strip() or files):
            raise Refused("Write a message or attach a file.")
        size = sum(len(file.data) for file in files)
        if size > MAX_FILE_BYTES:
            raise Refused(f"One message can carry {MAX_FILE_BYTES // 2**20} MB of files.")
        message = structs.replace(self._message(person, id, text), sender_name=name)
        rights = await self._rights(person)
        async with self._host.sessions.allowance.holding(message.sender, rights, size):
            kept = await self.log.store_files(person, files)
        attachments = tuple(Attachment(each.stored.id, each.media_type, each.name, each.stored.size) for each in kept)
        # Logged first, so that a quick reply cannot come above it.
        await self.log.add(person, Entry(message.id, "user", int(message.sent_at), self._masked(text), files=kept))
        try:
            await self._submit(structs.replace(message, attachments=attachments))
        except Refused:
            await self.log.remove(person, message.id)
            raise

    async def stop(self, person: str, id: str) -> None:
        """Stop the reply in progress. What it has said so far stays."""
        await self._submit(self._message(person, _STOP_ID + id, "/stop"))

    async def thread(self, person: str) -> Thread:
        """The conversation, with the reply in progress."""
        # In this order, a reply that arrives meanwhile is seen in the preview or in the log, and never missed by both.
        preview = self._previews.get(person)
        session, is_busy = await self._state(person)
        entries = await self.log.entries(person)
        answered = {id for entry in entries for id in entry.answers}
        unanswered = {entry.key for entry in entries if entry.kind == "user"} - answered
        questions = await self._host.approvals.pending() if is_busy else []
        is_asking = any(question.session == session for question in questions)
        progress = Progress(is_asking=is_asking) if is_busy and unanswered else None
        if progress and preview and preview.message.id in unanswered:
            progress = Progress(preview.text, preview.draft.activity, is_asking)
        earlier = await self.log.from_history(session, entries[0].at if entries else inf) if session else []
        return Thread(earlier + await self._without_spent_buttons(entries), progress)

    async def agents(self, person: str) -> tuple[list[str], str]:
        """The agents that a person may choose from, and the one that answers them now."""
        host = self._host
        rights = await self._rights(person)
        permitted = [name for name in host.agents if rights.agents.permits(name)]
        session, _ = await self._state(person)
        chosen = (await host.sessions.window(session)).choices.get("agent") if session else None
        current = chosen if chosen in permitted else None
        return permitted, current or host.people.permissions.agent_for(self.session(person))

    async def send(self, reply: Outgoing) -> str:
        """As `Channel.send`."""
        person = OWNER if reply.session.chat == _OWNERS_CHAT else reply.session.chat
        if reply.kind == "notice" and any(id.startswith(f"{person} {_STOP_ID}") for id in reply.answers):
            return ""  # the stopped answer says so itself
        try:
            key = await self.log.add_reply(person, reply)
        except StoreError as error:
            raise DeliveryError(str(error)) from None
        if (preview := self._previews.get(person)) and preview.message.id in reply.answers:
            del self._previews[person]
        return key

    async def preview(self, preview: Preview) -> None:
        """As `Channel.preview`. It stays on show until `send` has the reply, so that the text never blinks."""
        self._previews[preview.message.sender] = preview
        preview.draft.watched = True
        # The gateway ends a stopped turn with what it had said only if it knows of a preview.
        with trio.CancelScope(shield=True):
            await preview.remember(preview.message.id)

    async def download(self, attachment: Attachment) -> bytes:
        """As `Channel.download`."""
        data = await self._host.sessions.files.read(StoredFile(attachment.ref, attachment.size))
        if data is None:
            raise Refused("it is no longer kept")
        return data

    def _message(self, person: str, id: str, text: str) -> Incoming:
        # The browser chooses the id, so the person's own goes ahead of it.
        session = self.session(person)
        return Incoming(id=f"{person} {id}", session=session, sender=person, text=text, sent_at=self._host.now())

    async def _submit(self, message: Incoming) -> None:
        receipt = await self._host.post.submit(message)
        if receipt.fate in _NOT_QUEUED:
            raise Refused(_NOT_QUEUED[receipt.fate])

    async def _rights(self, person: str) -> Rights:
        return await self._host.turns.rights_of(self._message(person, "", ""))

    def _masked(self, text: str) -> str:
        """What the operator keeps out of history stays out of the log too."""
        for interceptor in self._host.turns.engine.interceptors:
            text = interceptor.history(text)
        return text

    async def _state(self, person: str) -> tuple[int, bool]:
        bot = self._host.post.identity(self._channel)
        return await self._host.store.run(_state, bot, self.session(person).chat)

    async def _without_spent_buttons(self, entries: list[Entry]) -> list[Entry]:
        """A question that has been answered, or has expired, loses its buttons."""
        if not any(entry.buttons for entry in entries):
            return entries
        open_codes = {question.code for question in await self._host.approvals.pending()}

        def is_live(button: Button) -> bool:
            command, *arguments = button.command.split()
            return command not in ("/approve", "/deny") or not open_codes.isdisjoint(arguments)

        return [structs.replace(entry, buttons=tuple(filter(is_live, entry.buttons))) for entry in entries]


def _state(sql: Sql, bot: str, chat: str) -> tuple[int, bool]:
    """The session's id, or 0 if there is none yet, and whether a message or a reply is on its way."""
    rows = sql.execute(
        """SELECT id, EXISTS (SELECT 1 FROM inbox WHERE session = sessions.id)
            OR EXISTS (SELECT 1 FROM outbox WHERE session = sessions.id)
        FROM sessions WHERE channel = ? AND chat = ? AND thread = '' AND member = ''""",
        (bot, chat),
    ).fetchall()
    return (rows[0][0], bool(rows[0][1])) if rows else (0, False)
