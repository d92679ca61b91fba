"""What reviews add to the list of conversations and to their transcripts."""

from collections.abc import Sequence

from sixgate.gateway import Sql
from sixgate.gateway.storage import ConversationFlag, marks
from sixgate.plugins.reviews.kinds import REPORTED, Kind


def conversation_flags() -> dict[str, ConversationFlag]:
    """The conversations in which a turn was rated bad, failed or found no answer."""

    def having(kind: Kind, label: str) -> ConversationFlag:
        # A turn's origin is its session's id, a dot and its own number. PostgreSQL may cast before it filters,
        # so a hand-off's origin must give NULL and not an error.
        session = "NULLIF(rtrim(rtrim(origin, '0123456789'), '.'), 'handoff ')"
        sessions = f"""SELECT DISTINCT CAST({session} AS BIGINT) AS session
            FROM reviews_flags JOIN reviews_items ON id = item WHERE kind = '{kind}'"""
        return ConversationFlag(label, sessions, for_moderators=kind in REPORTED)

    labels: dict[Kind, str] = {"bad": "Rated bad", "failed": "Failed", "unanswered": "Not in the documents"}
    return {kind: having(kind, label) for kind, label in labels.items()}


def rating_reasons(sql: Sql, session: int, turns: Sequence[int]) -> dict[tuple[int, str], str]:
    """Why these turns of a session were rated bad, by turn and voter."""
    origins = {f"{session}.{turn}": turn for turn in turns}
    rows = sql.execute(
        f"""SELECT origin, person, reason FROM reviews_flags JOIN reviews_items ON id = item
        WHERE kind = 'bad' AND reason != '' AND origin IN ({marks(turns)})""",
        list(origins),
    )
    return {(origins[origin], person): reason for origin, person, reason in rows.fetchall()}
