"""Operations on how recent turns were answered and rated."""

from collections.abc import Callable, Sequence
from functools import partial

import msgspec
from msgspec import Struct, structs

from sixgate.gateway.store import conversations
from sixgate.gateway.store.database import Sql, marks, run_plugin_writes
from sixgate.gateway.values.errors import ModelError, Refused
from sixgate.gateway.values.history import AssistantMessage
from sixgate.gateway.values.messages import SessionKey
from sixgate.gateway.values.outcomes import Activity, Concern, ConcernedTurn, Score, Traced, TurnRecord
from sixgate.gateway.values.text import clip

KEPT_SECONDS = 30 * 86400
_REFUSED_CHARACTERS = 2000
_PAGE = 200
_SHOWN_AS = "replace(shown_as, ?, '') != shown_as"  # LIKE would take an id's `_` for a wildcard

_decode_record = msgspec.json.Decoder(TurnRecord).decode

ConcernKeeper = Callable[[Sql, ConcernedTurn, Concern], object]


class Found(Struct, frozen=True):
    """The record of a finished turn, with where and when it took place."""

    session: int
    seq: int
    exchange: int | None
    record: TurnRecord
    at: int


class Review(Struct, frozen=True):
    """A turn's score, and the time that scoring and learning took."""

    score: Score
    trace: list[Traced]


def unanswered(record: TurnRecord, failure: Exception | None) -> TurnRecord:
    """What to keep of a turn that left no history. A refusal is free, so it must not be a way to fill the disk."""
    by_provider = isinstance(failure, ModelError) and failure.fault in ("rejected", "overflow")
    if len(record.question) <= _REFUSED_CHARACTERS or not (by_provider or isinstance(failure, Refused)):
        return record
    outcomes = [structs.replace(each, question=clip(each.question, _REFUSED_CHARACTERS)) for each in record.outcomes]
    return structs.replace(record, question=clip(record.question, _REFUSED_CHARACTERS), outcomes=outcomes, clipped=True)


def add(sql: Sql, session: int, seq: int, sender: str, at: float, exchange: int | None, record: TurnRecord) -> None:
    sql.execute(
        "INSERT INTO turns (session, seq, sender, at, exchange, record) VALUES (?, ?, ?, ?, ?, ?)",
        (session, seq, sender, int(at), exchange, msgspec.json.encode(record)),
    )


def set_scores(sql: Sql, reviews: Sequence[tuple[int, int, Review]], keepers: Sequence[ConcernKeeper]) -> None:
    for session, seq, review in reviews:
        sql.execute(
            "UPDATE turns SET score = ? WHERE session = ? AND seq = ?", (msgspec.json.encode(review), session, seq)
        )
        if review.score.source == "judge":
            pass_on(sql, session, seq, Concern("graded", review.score.reason), keepers)


def pass_on(sql: Sql, session: int, seq: int, concern: Concern, keepers: Sequence[ConcernKeeper]) -> None:
    """Hand a concern to the plugins that keep them, unless the turn is gone or someone in it is being erased."""
    if keepers:
        run_plugin_writes(sql, [partial(_pass_on, session, seq, concern, keeper) for keeper in keepers])


def _pass_on(session: int, seq: int, concern: Concern, keeper: ConcernKeeper, sql: Sql) -> None:
    found = by_number(sql, session, seq)
    if found is None:
        return
    if sql.execute("SELECT 1 FROM erasures WHERE person IN (?, ?)", (found.record.sender, concern.by)).fetchall():
        return
    exchanges = conversations.select(sql, "id = ? AND session = ?", found.exchange or 0, session)
    said = [each.text for exchange in exchanges for each in exchange.messages if isinstance(each, AssistantMessage)]
    keeper(sql, ConcernedTurn(f"{session}.{seq}", found.at, found.record, said[-1] if said else ""), concern)


def activity(sql: Sql, since: int, until: int, after: tuple[int, int]) -> tuple[Activity, tuple[int, int] | None]:
    """What one page of turns holds of a period, and the key to go on from. `at` has no index, so all are paged."""
    rows = sql.execute(
        f"""SELECT session, seq, sender, CASE WHEN at >= ? AND at < ? THEN record END FROM turns
        WHERE (session, seq) > (?, ?) ORDER BY session, seq LIMIT {_PAGE}""",
        (since, until, *after),
    ).fetchall()
    counted = Activity()
    for _, _, sender, data in rows:
        if data:
            counted.people.add(sender)
            counted.questions += 1
            counted.good_ratings += sum(_decode_record(data).votes.values())
    return counted, (rows[-1][0], rows[-1][1]) if len(rows) == _PAGE else None


def find_latest(sql: Sql, session: int, sender: str | None, shown_as: str) -> Found | None:
    """The turn whose reply was shown under that id, if one is given; else the latest, of one sender or of any."""
    if shown_as:
        return _find(sql, f"session = ? AND {_SHOWN_AS}", session, f" {shown_as} ")
    if sender:
        return _find(sql, "session = ? AND sender = ?", session, sender)
    return _find(sql, "session = ?", session)


def latest(sql: Sql, sessions: Sequence[int], limit: int) -> list[Found]:
    found: list[Found] = []
    for session in sessions:  # most recently active first, so a few from each are enough
        found += _select(sql, "session = ?", [session], max(limit // len(sessions), 5))
    return sorted(found, key=lambda each: (each.at, each.seq), reverse=True)[:limit]


def by_number(sql: Sql, session: int, seq: int) -> Found | None:
    """One turn's record, if it is still kept."""
    return _find(sql, "session = ? AND seq = ?", session, seq)


def of_exchanges(sql: Sql, session: int, exchanges: Sequence[int]) -> list[Found]:
    """The records that are still kept of the turns that made these exchanges."""
    # As a subquery, PostgreSQL may run this once for each turn of a long session.
    query = f"SELECT seq FROM turns WHERE session = ? AND exchange IN ({marks(exchanges)})"
    numbers = [seq for (seq,) in sql.execute(query, (session, *exchanges)).fetchall()] or [0]
    return _select(sql, f"session = ? AND seq IN ({marks(numbers)})", [session, *numbers], len(numbers))


def find_shown(sql: Sql, channel: str, chat: str, shown_as: str) -> Found | None:
    in_chat = "session IN (SELECT id FROM sessions WHERE channel = ? AND chat = ?)"
    return _find(sql, f"{in_chat} AND {_SHOWN_AS}", channel, chat, f" {shown_as} ")


def reply_ids(sql: Sql, channel: str, key: SessionKey) -> list[str]:
    """The platform's id of each part of the replies in a session whose records are still kept."""
    rows = sql.execute(
        """SELECT shown_as FROM turns WHERE session = (
        SELECT id FROM sessions WHERE channel = ? AND chat = ? AND thread = ? AND member = ?)""",
        (channel, key.chat, key.thread, key.member),
    )
    return [id for (shown_as,) in rows for id in shown_as.split()]


def thread_and_member(sql: Sql, session: int) -> tuple[str, str]:
    """What sets a session apart from the others of its chat."""
    found = sql.execute("SELECT thread, member FROM sessions WHERE id = ?", (session,)).fetchall()
    return found[0] if found else ("", "")


def vote(sql: Sql, session: int, seq: int, voter: str, good: bool) -> bool:
    """Whether it counts: each person has one vote on a turn."""
    record = _locked(sql, session, seq)
    if record is None or voter in record.votes:
        return False
    _set_votes(sql, session, seq, record, record.votes | {voter: good})
    noting = "INSERT INTO voters SELECT ?, session, seq, at FROM turns WHERE session = ? AND seq = ?"
    sql.execute(f"{noting} ON CONFLICT DO NOTHING", (voter, session, seq))
    return True


def erase_votes(person: str, sql: Sql, condition: str, *values: object) -> None:
    """Take a person's votes off the turns that these rows of `voters` point to."""
    for session, seq in sql.execute(f"SELECT session, seq FROM voters WHERE {condition}", values).fetchall():
        record = _locked(sql, session, seq)
        if record and person in record.votes:
            _set_votes(sql, session, seq, record, {by: good for by, good in record.votes.items() if by != person})
        sql.execute("DELETE FROM voters WHERE person = ? AND session = ? AND seq = ?", (person, session, seq))


def _locked(sql: Sql, session: int, seq: int) -> TurnRecord | None:
    """Reading through an update locks the row, so that votes cast at once through two daemons are both kept."""
    rows = sql.execute("UPDATE turns SET at = at WHERE session = ? AND seq = ? RETURNING record", (session, seq))
    return next((_decode_record(data) for (data,) in rows.fetchall()), None)


def _set_votes(sql: Sql, session: int, seq: int, record: TurnRecord, votes: dict[str, bool]) -> None:
    data = msgspec.json.encode(structs.replace(record, votes=votes))
    sql.execute("UPDATE turns SET record = ? WHERE session = ? AND seq = ?", (data, session, seq))


def _find(sql: Sql, condition: str, *values: object) -> Found | None:
    return next(iter(_select(sql, condition, values, 1)), None)


def _select(sql: Sql, condition: str, values: Sequence[object], limit: int) -> list[Found]:
    columns = "session, seq, exchange, at, sender, record, score"
    rows = sql.execute(f"SELECT {columns} FROM turns WHERE {condition} ORDER BY seq DESC LIMIT ?", (*values, limit))
    found = []
    for session, seq, exchange, at, sender, data, reviewed in rows.fetchall():
        record = structs.replace(_decode_record(data), sender=sender)
        if reviewed:
            review = msgspec.json.decode(reviewed, type=Review)
            record = structs.replace(record, score=review.score, trace=record.trace + review.trace)
        found.append(Found(session, seq, exchange, record, at))
    return found
