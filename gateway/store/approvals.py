"""Operations on questions about tool calls."""

import secrets

from msgspec import Struct

from sixgate.gateway.store.database import Sql

_CODE_LETTERS = "abcdefghjkmnpqrstuvwxyz23456789"  # none that look alike


class Question(Struct, frozen=True):
    code: str
    session: int
    call: str
    expires_at: float
    approved: bool | None


def ask(sql: Sql, session: int, path: str, call: str, expires_at: float) -> Question:
    """Open a question, or find the one that an interrupted run of the turn opened about the very same call."""
    sql.execute("DELETE FROM approvals WHERE session = ? AND path = ? AND call != ?", (session, path, call))
    while not (found := _select(sql, "session = ? AND path = ?", session, path)):
        code = "".join(secrets.choice(_CODE_LETTERS) for _ in range(6))
        sql.execute(
            "INSERT INTO approvals VALUES (?, ?, ?, ?, ?, NULL) ON CONFLICT DO NOTHING",
            (code, session, path, call, expires_at),
        )
    return found[0]


def open_questions(sql: Sql, now: float) -> list[Question]:
    return _select(sql, "approved IS NULL AND expires_at > ?", now)


def open_in_chat(sql: Sql, session: int, now: float) -> list[Question]:
    """In any thread, or any member's session, of this session's chat."""
    same_chat = "SELECT b.id FROM sessions a JOIN sessions b USING (channel, chat) WHERE a.id = ?"
    return _select(sql, f"approved IS NULL AND expires_at > ? AND session IN ({same_chat})", now, session)


def is_open(sql: Sql, code: str) -> bool:
    return bool(_select(sql, "code = ? AND approved IS NULL", code))


def decide(sql: Sql, code: str, approved: bool) -> bool:
    """Whether this was the first answer."""
    return (
        sql.execute("UPDATE approvals SET approved = ? WHERE code = ? AND approved IS NULL", (approved, code)).rowcount
        > 0
    )


def close(sql: Sql, code: str) -> bool:
    """The answer, which is no if there is none yet."""
    decide(sql, code, approved=False)
    return any(question.approved for question in _select(sql, "code = ?", code))


def recent_senders(sql: Sql, session: int) -> set[str]:
    rows = sql.execute("SELECT sender FROM exchanges WHERE session = ? ORDER BY id DESC LIMIT 20", (session,))
    return {sender for (sender,) in rows}


def _select(sql: Sql, condition: str, *values: object) -> list[Question]:
    rows = sql.execute(f"SELECT code, session, call, expires_at, approved FROM approvals WHERE {condition}", values)
    return [Question(*row) for row in rows]
