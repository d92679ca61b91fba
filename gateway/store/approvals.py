"""Operations on questions about tool calls."""

import secrets

import msgspec
from msgspec import Struct

from sixgate.gateway.store.database import Sql, marks
from sixgate.gateway.values.approvals import ApprovalRequest, Response
from sixgate.gateway.values.messages import Incoming

_CODE_LETTERS = "abcdefghjkmnpqrstuvwxyz23456789"  # none that look alike
_COLUMNS = "code, session, sender, place, call, reason, consent, asked_at, expires_at, approvers"


class Question(Struct, frozen=True):
    """An `ApprovalRequest` that has been put."""

    code: str
    session: int
    sender: str
    """Whose turn made the call."""
    place: str
    """The session, as it is shown."""
    call: str
    reason: str
    consent: str
    asked_at: float
    """When it was first put."""
    expires_at: float
    approvers: tuple[str, ...]

    @property
    def tool(self) -> str:
        return self.call.partition(" ")[0]


def ask(
    sql: Sql, session: int, path: str, message: Incoming, request: ApprovalRequest, now: float, seconds: float
) -> Question:
    """Open a question, or find the one that an interrupted run of the turn opened about the very same call.

    No button works during an outage, so a question that has lost over half of its time gets it all again.
    """
    expires_at = now + seconds
    sql.execute(
        "UPDATE approvals SET expires_at = ? WHERE session = ? AND path = ? AND approved IS NULL AND expires_at < ?",
        (expires_at, session, path, now + seconds / 2),
    )
    sql.execute("DELETE FROM approvals WHERE session = ? AND path = ? AND call != ?", (session, path, request.call))
    approvers = msgspec.json.encode(request.approvers).decode()
    about = (message.sender, str(message.session), request.call, request.reason, request.consent)
    while not (found := _select(sql, "session = ? AND path = ?", session, path)):
        code = "".join(secrets.choice(_CODE_LETTERS) for _ in range(6))
        row = (path, code, session, *about, now, expires_at, approvers)
        sql.execute(f"INSERT INTO approvals (path, {_COLUMNS}) VALUES ({marks(row)}) ON CONFLICT DO NOTHING", row)
    return found[0]


def open_questions(sql: Sql, now: float) -> list[Question]:
    """Oldest first."""
    return _select(sql, "approved IS NULL AND expires_at > ? ORDER BY expires_at, code", now)


def open_in_chat(sql: Sql, session: int, now: float) -> list[Question]:
    """In any thread, or any member's session, of this session's chat."""
    same_chat = "SELECT b.id FROM sessions a JOIN sessions b USING (channel, chat) WHERE a.id = ?"
    return _select(sql, f"approved IS NULL AND expires_at > ? AND session IN ({same_chat})", now, session)


def is_open(sql: Sql, code: str) -> bool:
    return bool(_select(sql, "code = ? AND approved IS NULL", code))


def decide(sql: Sql, code: str, response: Response) -> bool:
    """Whether this was the first answer."""
    decided = sql.execute(
        "UPDATE approvals SET approved = ?, always = ? WHERE code = ? AND approved IS NULL",
        (int(response in ("yes", "always")), int(response == "always"), code),
    )
    return decided.rowcount > 0


def close(sql: Sql, code: str) -> Response:
    """The answer, which is no if there is none yet."""
    decide(sql, code, "no")
    for (always,) in sql.execute("SELECT always FROM approvals WHERE code = ? AND approved = 1", (code,)).fetchall():
        return "always" if always else "yes"
    return "no"


def recent_senders(sql: Sql, session: int) -> set[str]:
    rows = sql.execute("SELECT sender FROM exchanges WHERE session = ? ORDER BY id DESC LIMIT 20", (session,))
    return {sender for (sender,) in rows}


def _select(sql: Sql, condition: str, *values: object) -> list[Question]:
    rows = sql.execute(f"SELECT {_COLUMNS} FROM approvals WHERE {condition}", values)
    return [Question(*row[:-1], approvers=tuple(msgspec.json.decode(row[-1]))) for row in rows]  # type: ignore[misc]
