"""What the Chat page shows of a conversation. Unlike history it has notices, failures, buttons and files too."""

import secrets
from collections.abc import Sequence
from typing import Literal
lazy import hashlib

import msgspec
from msgspec import Struct, structs

from sixgate.channels.kit.mailbox import Mailbox
from sixgate.gateway import AssistantMessage, Button, File, Host, Outgoing, StoredFile

FILE_DAYS = 7
_KEPT = 200
_EARLIER_EXCHANGES = 30
_CHAT = "console"


class KeptFile(Struct, frozen=True):
    """A file that was sent or received, whose content is in the file store."""

    name: str
    media_type: str
    stored: StoredFile


class Entry(Struct, frozen=True, omit_defaults=True):
    """One message on the page."""

    key: str
    """For a person's message, its id."""
    kind: Literal["user", "answer", "notice", "failure"]
    at: int
    text: str
    answers: tuple[str, ...] = ()
    buttons: tuple[Button, ...] = ()
    files: tuple[KeptFile, ...] = ()


_decode = msgspec.json.Decoder(Entry).decode


class ChatLog:
    """Each person's latest entries. They are in the store, since any daemon may be asked for the page."""

    def __init__(self, host: Host) -> None:
        self._host = host
        self._mailbox = Mailbox(host)

    async def add(self, person: str, entry: Entry, about: Sequence[str] = ()) -> None:
        """Add an entry, unless there is one with its key. It is erased with the people whom it is `about` too."""
        bodies = {entry.key: msgspec.json.encode(entry)}
        await self._mailbox.put(person, bodies, chat=_CHAT, keep=_KEPT, once=True, about=about)

    async def add_reply(self, person: str, reply: Outgoing) -> str:
        """Add one entry, however many messages the reply answers and however often it is sent. Returns its key."""
        text = str(reply.text)
        identity = msgspec.json.encode([reply.answers, text]) if reply.answers else secrets.token_bytes()
        key = hashlib.sha256(identity).hexdigest()[:24]
        buttons = tuple(Button(str(each.label), each.command) for each in reply.buttons)
        files = await self.store_files(person, reply.files)
        entry = Entry(key, reply.kind, int(self._host.now()), text, reply.answers, buttons, files)
        await self.add(person, entry, reply.about)
        return key

    async def remove(self, person: str, key: str) -> None:
        """Take an entry out again."""
        await self._mailbox.remove(person, [key])

    async def entries(self, person: str) -> list[Entry]:
        """Oldest first."""
        return [_decode(each.body) for each in await self._mailbox.read(person, chat=_CHAT)]

    async def from_history(self, session: int, before: float) -> list[Entry]:
        """The last exchanges of a conversation that began before its log did."""
        entries = []
        for exchange in await self._host.sessions.history(session, last=_EARLIER_EXCHANGES):
            if exchange.at >= before:
                break
            at = int(exchange.at)
            entries.append(Entry(f"asked-{exchange.id}", "user", at, exchange.messages[0].text))
            said = [each.text for each in exchange.messages if isinstance(each, AssistantMessage) and each.text]
            if said:
                entries.append(Entry(f"said-{exchange.id}", "answer", at, "\n\n".join(said)))
        return entries

    async def store_files(self, person: str, files: Sequence[File]) -> tuple[KeptFile, ...]:
        """Keep files as the person's own data, for `FILE_DAYS` or as long as history if that is less."""
        file_store = self._host.sessions.files
        days = min(FILE_DAYS, self._host.config.retention.history_days)
        use = structs.replace(file_store.upload(0), ref=int(self._host.now() + days * 86400))
        kept = []
        for file in files:
            kept.append(KeptFile(file.name, file.media_type, await file_store.write(person, file.data, use)))
        return tuple(kept)

    async def file(self, person: str, file_id: str) -> File | None:
        """A file of one of the person's own entries. None if there is no such file, or it is no longer kept."""
        for entry in await self.entries(person):
            for kept in entry.files:
                if kept.stored.id == file_id:
                    data = await self._host.sessions.files.read(kept.stored)
                    return None if data is None else File(kept.name, kept.media_type, data)
        return None
