"""Replies that no terminal has shown yet. They outlast the client, and the gateway too."""

import uuid
from contextlib import suppress

import msgspec

from sixgate.channels.kit.mailbox import Mailbox
from sixgate.channels.terminal.wire import SENDER, Delivery
from sixgate.gateway import Host, Outgoing, SessionKey, StoreError
from sixgate.gateway.concurrency import Backoff

_MIGRATIONS = [
    [
        """CREATE TABLE terminal_mail (
            key TEXT PRIMARY KEY,
            chat TEXT NOT NULL,
            position INTEGER NOT NULL,
            reply BLOB NOT NULL,
            UNIQUE (chat, position)
        )"""
    ],
    [
        f"""INSERT INTO mailbox_replies (recipient, chat, key, body)
        SELECT '{SENDER}', chat, key, reply FROM terminal_mail ORDER BY position""",
        "DROP TABLE terminal_mail",
    ],
]


class Unread:
    """The owner's replies in the mailbox, each under a random key by which a client confirms it."""

    def __init__(self, host: Host) -> None:
        self._mailbox = Mailbox(host)  # first, since the migrations below fill its table
        host.store.declare("terminal", _MIGRATIONS)

    async def put(self, reply: Outgoing) -> str:
        """Store a reply and return its key."""
        key = uuid.uuid4().hex
        await self._mailbox.put(SENDER, {key: msgspec.json.encode(reply)}, chat=reply.session.chat, about=reply.about)
        return key

    async def read(self, session: SessionKey) -> list[Delivery]:
        """A session's replies, oldest first. This waits out a failing store, so that the client stays connected."""
        backoff = Backoff(cap=15)
        while True:
            with suppress(StoreError):
                stored = await self._mailbox.read(SENDER, chat=session.chat)
                return [Delivery(each.key, msgspec.json.decode(each.body, type=Outgoing)) for each in stored]
            await backoff.wait()

    async def remove(self, *keys: str) -> None:
        """Forget replies that have been shown."""
        with suppress(StoreError):  # at worst they are shown once more
            await self._mailbox.remove(SENDER, keys)
