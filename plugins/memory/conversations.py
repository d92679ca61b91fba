"""Operations that make past conversations searchable. They run in batches, so a turn never waits for the index."""

import re
import time
from collections.abc import Sequence
from itertools import accumulate

from sixgate.gateway import Exchange, Sql, ToolResult, transcript
from sixgate.gateway.storage import marks, memory_tables
from sixgate.gateway.text import speaker_of
from sixgate.plugins.memory import index

BATCH = 100
_BATCH_BYTES = 15_000
_PART_CHARACTERS = 20_000  # everyone else waits for the store while a part is indexed
_EXCERPT_KEYWORDS = 8
_EXCERPT_MARGIN = 200
_OVERLAP = 100  # so that a word on the border of two parts is whole in one


def behind(sql: Sql, condition: str, *values: object) -> list[int]:
    """The sessions that have exchanges to index."""
    newer = "EXISTS (SELECT 1 FROM exchanges WHERE session = sessions.id AND exchanges.id > indexed)"
    return [id for (id,) in sql.execute(f"SELECT id FROM sessions WHERE {condition} AND {newer}", values)]


def index_batch(sql: Sql, session: int) -> bool:
    """Index the next batch of a session's exchanges. Returns whether there may be more."""
    # Reading through an update locks the row, against another indexer and an erasure that sets `indexed` back.
    reading = "UPDATE sessions SET indexed = indexed WHERE id = ? RETURNING owner, indexed"
    found = next(iter(sql.execute(reading, (session,)).fetchall()), None)
    if found is None:  # erased meanwhile
        return False
    owner, indexed = found
    newer = "SELECT id, length(messages) FROM exchanges WHERE session = ? AND id > ? ORDER BY id LIMIT ?"
    sizes = dict(sql.execute(newer, (session, indexed, BATCH)).fetchall())
    fitting = max(1, sum(total <= _BATCH_BYTES for total in accumulate(sizes.values())))
    ids = list(sizes)[:fitting]
    if ids:
        shelf = memory_tables.conversation_shelf(owner)
        missing = _not_on_shelf(sql, shelf, ids)
        # A long exchange is a batch by itself, and its parts go in one at a time.
        index.add(sql, shelf, missing[: len(ids)])
        if len(missing) > len(ids):
            return True
        sql.execute("UPDATE sessions SET indexed = ? WHERE id = ?", (ids[-1], session))
    return len(ids) == BATCH or len(ids) < len(sizes)


def _not_on_shelf(sql: Sql, name: str, ids: list[int]) -> list[index.Entry]:
    """After an erasure the indexer goes back to an exchange, and passes over those that follow it."""
    present = set()
    if shelf := index.shelf_named(sql, name):
        query = f"SELECT ref, position, id FROM passages WHERE ref IN ({marks(ids)})"
        on_shelf = memory_tables.passage_ids(shelf.id)
        present = {(ref, position) for ref, position, id in sql.execute(query, ids).fetchall() if id in on_shelf}
    exchanges = sorted(memory_tables.exchanges_by_id(sql, ids), key=lambda exchange: exchange.id)
    wanted = (entry for exchange in exchanges for entry in entries(exchange))
    return [entry for entry in wanted if (entry.row.ref, entry.row.position) not in present]


def entries(exchange: Exchange) -> list[index.Entry]:
    """An exchange is found by what was said in it, by its month and by its speaker. A long one comes in parts."""
    at = int(exchange.at)
    spoken = " ".join(message.text for message in exchange.messages if not isinstance(message, ToolResult))
    month = time.strftime("%B %Y", time.gmtime(at))
    speaker = speaker_of(exchange.messages)
    parts = [spoken[start : start + _PART_CHARACTERS + _OVERLAP] for start in range(0, len(spoken), _PART_CHARACTERS)]
    return [
        index.Entry(index.Row(exchange.id, at, position=position), part, month, speaker)
        for position, part in enumerate(parts or [""])
    ]


def shown(exchange: Exchange, position: int, keywords: Sequence[str]) -> str:
    """An exchange in short. If that lacks a keyword which the matching part has, the words around it follow."""
    text = transcript(exchange.messages)
    part = next((entry.text for entry in entries(exchange) if entry.row.position == position), "")
    for keyword in sorted(keywords[:_EXCERPT_KEYWORDS], key=len, reverse=True):
        pattern = re.compile(re.escape(keyword), re.IGNORECASE)
        found = None if pattern.search(text) else pattern.search(part)
        if found:
            around = part[max(found.start() - _EXCERPT_MARGIN, 0) : found.end() + _EXCERPT_MARGIN]
            return f"{text}\nFrom the part left out: …{' '.join(around.split())}…"
    return text


def index_again_if_long(sql: Sql, exchange: int) -> None:
    """Have the indexer go back to an exchange that may have several parts, of which an earlier version made one."""
    query = "SELECT session FROM exchanges WHERE id = ? AND length(messages) > ?"
    for (session,) in sql.execute(query, (exchange, _PART_CHARACTERS)).fetchall():
        memory_tables.index_again(sql, session, exchange)
