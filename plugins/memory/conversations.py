"""Operations that make past conversations searchable. They run in batches, so a turn never waits for the index."""

import time
from itertools import accumulate

from sixgate.gateway import Exchange, Sql, ToolResult
from sixgate.gateway.storage import marks, memory_tables
from sixgate.gateway.text import speaker_of
from sixgate.plugins.memory import index

BATCH = 100
_BATCH_BYTES = 15_000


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
        sql.execute("UPDATE sessions SET indexed = ? WHERE id = ?", (ids[-1], session))
        shelf = memory_tables.conversation_shelf(owner)
        missing = memory_tables.exchanges_by_id(sql, _not_on_shelf(sql, shelf, ids))
        index.add(sql, shelf, [entry(exchange) for exchange in sorted(missing, key=lambda exchange: exchange.id)])
    return len(ids) == BATCH or len(ids) < len(sizes)


def _not_on_shelf(sql: Sql, name: str, exchanges: list[int]) -> list[int]:
    """After an erasure the indexer goes back to an exchange, and passes over those that follow it."""
    shelf = index.shelf_named(sql, name)
    if shelf is None:
        return exchanges
    query = f"SELECT ref, id FROM passages WHERE ref IN ({marks(exchanges)})"
    ids = memory_tables.passage_ids(shelf.id)
    present = {ref for ref, id in sql.execute(query, exchanges).fetchall() if id in ids}
    return [each for each in exchanges if each not in present]


def entry(exchange: Exchange) -> index.Entry:
    """An exchange is found by what was said in it, by its month and by its speaker."""
    at = int(exchange.at)
    spoken = [message.text for message in exchange.messages if not isinstance(message, ToolResult)]
    month = time.strftime("%B %Y", time.gmtime(at))
    return index.Entry(index.Row(exchange.id, at), " ".join(spoken), month, speaker_of(exchange.messages))
