"""Replies that wait for their callers, for three days."""

from typing import Literal

import msgspec
from msgspec import Struct

from sixgate.channels.kit.mailbox import Mailbox
from sixgate.gateway import Host, Outgoing, Tally

_MIGRATIONS = [
    [
        """CREATE TABLE http_mail (
            id INTEGER PRIMARY KEY AUTOINCREMENT,
            caller TEXT NOT NULL,
            answers TEXT NOT NULL,
            at INTEGER NOT NULL,
            reply BLOB NOT NULL
        )""",
        "CREATE INDEX http_mail_by_caller ON http_mail (caller, answers)",
    ],
    [
        """INSERT INTO mailbox_replies (recipient, key, at, body)
        SELECT 'http:' || caller, answers, at, reply FROM http_mail ORDER BY id""",
        "DROP TABLE http_mail",
    ],
]
KEPT_SECONDS = 3 * 86400
TOPIC = "http mail"
_LISTED = 100


class TokenUsage(Struct, frozen=True):
    input_tokens: int = 0
    output_tokens: int = 0
    cached_tokens: int = 0
    usd: float = 0


class Letter(Struct):
    id: str
    """Of the message that this answers; empty for a notice."""
    status: Literal["pending", "answered", "failed", "notice"]
    session_id: str = ""
    content: str = ""
    model: str = ""
    usage: TokenUsage = TokenUsage()
    iterations: int = 0
    duration_ms: int = 0


class Mail:
    """Callers' replies in the mailbox, each under the id of the message that it answers."""

    def __init__(self, host: Host) -> None:
        self._store = host.store
        self._mailbox = Mailbox(host)  # first, since the migrations below fill its table
        host.store.declare("http", _MIGRATIONS)

    async def put(self, reply: Outgoing) -> str:
        """Store a letter for each message that the reply answers, and wake whoever waits for it."""
        caller = reply.session.chat
        ids = [answered.removeprefix(f"{caller} ") for answered in reply.answers or [""]]
        letters = {id: msgspec.json.encode(_letter(id, reply)) for id in ids}
        number = await self._mailbox.put(f"http:{caller}", letters, about=reply.about)
        for id in ids:
            await self._store.announce(TOPIC, f"{caller} {id}")
        return str(number)

    async def find(self, caller: str, id: str) -> Letter | None:
        """The reply to one message, if it has come."""
        body = await self._mailbox.find(f"http:{caller}", id)
        return None if body is None else msgspec.json.decode(body, type=Letter)

    async def after(self, caller: str, number: int) -> list[tuple[int, Letter]]:
        """The latest letters with numbers above this one, oldest first."""
        stored = await self._mailbox.read(f"http:{caller}", after=number, most=_LISTED)
        return [(each.number, msgspec.json.decode(each.body, type=Letter)) for each in stored]

    async def prune(self) -> None:
        """Delete the letters whose three days are over."""
        await self._mailbox.prune("http", KEPT_SECONDS)


def _letter(id: str, reply: Outgoing) -> Letter:
    tally = reply.tally or Tally()
    return Letter(
        id=id,
        status="failed" if reply.kind == "failure" else "answered" if id else "notice",
        session_id=reply.session.thread,
        content=reply.text,
        model=tally.model,
        usage=TokenUsage(tally.usage.input_tokens, tally.usage.output_tokens, tally.usage.cached_tokens, tally.cost),
        iterations=tally.rounds,
        duration_ms=round(tally.seconds * 1000),
    )
