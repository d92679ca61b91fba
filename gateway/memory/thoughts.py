"""Operations on the chain of thoughts. One is never edited: a later thought supersedes it."""

from collections import deque
from collections.abc import Sequence
from typing import Literal

from msgspec import Struct, structs

from sixgate.gateway.errors import Refused
from sixgate.gateway.memory import index
from sixgate.gateway.store.database import Sql, marks
from sixgate.gateway.text import estimate_tokens, moment

ThoughtKind = Literal["fact", "preference", "decision", "finding", "plan", "question", "correction", "summary"]
MOST_THOUGHTS = 5000
_COLUMNS = "id, scope, kind, text, author, at, refers_to, superseded_by"


class Thought(Struct, frozen=True):
    id: int
    scope: str
    kind: ThoughtKind
    text: str
    author: str
    at: int
    refers_to: tuple[int, ...] = ()
    superseded_by: int | None = None

    def __str__(self) -> str:
        return f"#{self.id} {self.kind}, {moment(self.at)[:10]}: {self.text}"


def shelf(scope: str) -> str:
    return f"thoughts {scope}"


def add(sql: Sql, thought: Thought, supersedes: Sequence[int]) -> Thought:
    """References stay within a scope, so that following one can never lead to somebody else's thought."""
    scope, named = thought.scope, {*thought.refers_to, *supersedes}
    earlier = by_id(sql, [scope], list(named))
    if unknown := named - {each.id for each in earlier}:
        raise Refused(f"There is no thought #{min(unknown)} in this scope.")
    [(count,)] = sql.execute("SELECT count(*) FROM thoughts WHERE scope = ? AND kind != 'summary'", (scope,))
    if count >= MOST_THOUGHTS and thought.kind != "summary":
        raise Refused(f"This memory is full, at {MOST_THOUGHTS:,} thoughts. Erase some with /forget.")
    [(id,)] = sql.execute(
        "INSERT INTO thoughts (scope, kind, text, author, at, refers_to) VALUES (?, ?, ?, ?, ?, ?) RETURNING id",
        (scope, thought.kind, thought.text, thought.author, thought.at, " ".join(map(str, sorted(named)))),
    ).fetchall()
    for old in supersedes:
        sql.execute("UPDATE thoughts SET superseded_by = ? WHERE id = ? AND superseded_by IS NULL", (id, old))
        index.remove(sql, shelf(scope), "ref = ?", old)
    index.add(sql, shelf(scope), [index.Entry(index.Passage(id), thought.text)])
    return structs.replace(thought, id=id, refers_to=tuple(sorted(named)))


def by_id(sql: Sql, scopes: Sequence[str], ids: Sequence[int]) -> list[Thought]:
    ids = [id for id in ids if 0 < id < 2**63]
    return select(sql, scopes, f"id IN ({marks(ids)})", *ids) if ids else []


def select(
    sql: Sql, scopes: Sequence[str], condition: str = "1 = 1", *values: object, limit: int = 2**31
) -> list[Thought]:
    """Newest first."""
    query = f"SELECT {_COLUMNS} FROM thoughts WHERE scope IN ({marks(scopes)}) AND {condition} ORDER BY id DESC LIMIT ?"
    rows = sql.execute(query, (*scopes, *values, limit)) if scopes else ()
    return [Thought(*row[:6], tuple(map(int, row[6].split())), row[7]) for row in rows]  # type: ignore[call-arg]


def lineage(sql: Sql, scopes: Sequence[str], start: int | None, tokens: int) -> list[Thought]:
    """A thought and those that it refers to, nearest first until the budget ends. A superseded one gives way."""
    waiting = deque(select(sql, scopes, limit=1) if start is None else by_id(sql, scopes, [start]))
    seen, kept = {thought.id for thought in waiting}, []
    while waiting:
        thought = waiting.popleft()
        if thought.superseded_by is None:
            if (size := estimate_tokens(str(thought))) > tokens:
                continue
            tokens -= size
            kept.append(thought)
        following = {*thought.refers_to, thought.superseded_by or thought.id} - seen
        seen |= following
        waiting += by_id(sql, [thought.scope], list(following))
    return sorted(kept, key=lambda thought: thought.id)


def erase(sql: Sql, condition: str, *values: object) -> int:
    erased = sql.execute(f"DELETE FROM thoughts WHERE {condition} RETURNING id, scope", values).fetchall()
    for id, scope in erased:
        index.remove(sql, shelf(scope), "ref = ?", id)
    return len(erased)
