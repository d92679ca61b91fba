"""Operations on the search index. The store finds the passages that hold a term, and `ranking` puts them in order."""

import functools
import secrets
from collections.abc import Sequence
from functools import partial
from typing import NamedTuple
lazy import hashlib

from msgspec import Struct, structs

from sixgate.gateway import Sql
from sixgate.gateway.storage import marks, memory_tables
from sixgate.plugins.memory.languages import ENGLISH
from sixgate.plugins.memory.terms import keywords_of, term_of, terms_of

NEWEST_POSTINGS = 2000
_WHOLE_CHARACTERS = 20_000
_COLUMNS = "ref, at, source, text, heading, page, position"
_COUNTED_HOLDERS = 100
_HOLDING = {
    "sqlite": "SELECT rowid AS id FROM passage_index WHERE passage_index MATCH ?2",
    # The sum keeps the planner from walking the primary key backwards.
    "postgresql": "SELECT id + 0 AS id FROM passages WHERE string_to_array(terms, ' ') @> string_to_array(?2, ' ')",
}


class Row(Struct, frozen=True):
    """A stored passage. It points to a thought or an exchange by `ref`, or has a `text` and a `source` of its own."""

    ref: int = 0
    at: int = 0
    source: str = ""
    text: str = ""
    heading: str = ""
    page: int = 0
    position: int = 0


class Entry(NamedTuple):
    """A passage, with what it is to be found by."""

    row: Row
    text: str
    label: str = ""
    """Words that find it but are no part of its meaning, such as its date or its file's name."""
    speaker: str = ""


class Shelf(Struct, frozen=True):
    """The passages that are searched together. They are numbered as they come, and no number is used twice."""

    id: int
    name: str
    key: bytes
    added: int
    removed: int
    languages: str
    """Those in the Latin script that it holds besides English, with spaces between."""
    outdated: int
    """How many of the first passages have terms that earlier rules made."""
    embedded: int
    """How many of the first passages have a vector from `model`."""
    model: str

    @property
    def first(self) -> int:
        """The id of its first passage."""
        return memory_tables.passage_ids(self.id).start


def shelves(sql: Sql, condition: str, *values: object) -> list[Shelf]:
    """The shelves that meet a condition."""
    columns = ", ".join(Shelf.__struct_fields__)
    return [Shelf(*row) for row in sql.execute(f"SELECT {columns} FROM shelves WHERE {condition}", values)]


def shelf_named(sql: Sql, name: str) -> Shelf | None:
    """None until something has been put on it."""
    return next(iter(shelves(sql, "name = ?", name)), None)


def add(sql: Sql, name: str, entries: Sequence[Entry]) -> None:
    """Put passages on a shelf, which is made if it is new."""
    while not sql.execute("UPDATE shelves SET added = added + ? WHERE name = ?", (len(entries), name)).rowcount:
        sql.execute(
            "INSERT INTO shelves (name, key) VALUES (?, ?) ON CONFLICT DO NOTHING", (name, secrets.token_bytes(16))
        )
    [shelf] = shelves(sql, "name = ?", name)
    ids = range(shelf.first + shelf.added - len(entries), shelf.first + shelf.added)
    for id, entry, terms in zip(ids, entries, _terms(sql, shelf, entries), strict=True):
        row = (id, terms, *structs.astuple(entry.row))
        sql.execute(f"INSERT INTO passages (id, terms, {_COLUMNS}) VALUES ({marks(row)})", row)
    _index(sql, "id >= ? AND id < ?", ids.start, ids.stop)


def rewrite(sql: Sql, shelf: Shelf, entries: dict[int, Entry]) -> None:
    """Make the terms of stored passages again."""
    for id, terms in zip(entries, _terms(sql, shelf, list(entries.values())), strict=True):
        if sql.execute("SELECT 1 FROM passages WHERE id = ? AND terms != ?", (id, terms)).fetchall():
            memory_tables.unindex(sql, "id = ?", id)
            sql.execute("UPDATE passages SET terms = ? WHERE id = ?", (terms, id))
            _index(sql, "id = ?", id)


def rows(sql: Sql, condition: str, *values: object) -> dict[int, tuple[str, Row]]:
    """The terms and the rest of each passage that meets a condition, by id."""
    found = sql.execute(f"SELECT id, terms, {_COLUMNS} FROM passages WHERE {condition}", values)
    return {id: (terms, Row(*rest)) for id, terms, *rest in found}


def postings(sql: Sql, shelf: Shelf, terms: Sequence[str]) -> list[str]:
    """For each hashed term, the numbers of the newest passages that hold it, with commas between.

    Several terms with spaces between find the passages that hold them all. As one text, the numbers leave the store
    several times faster than as rows.
    """
    joined = {"sqlite": "group_concat(id - ?1)", "postgresql": "string_agg((id - ?1)::text, ',')"}
    newest = f"{_HOLDING[sql.dialect]} ORDER BY 1 DESC LIMIT {NEWEST_POSTINGS}"
    query = f"SELECT {joined[sql.dialect]} FROM ({newest}) AS ids"
    results = [sql.execute(query, (shelf.first, term)) for term in terms]
    return [result.fetchone()[0] or "" for result in results]


def holder_counts(sql: Sql, terms: Sequence[str]) -> list[int]:
    """For each hashed term, how many passages hold it. Counting stops at 100, so it costs less than `postings`."""
    # Unordered and with a limit, PostgreSQL would read the table and not the index.
    query = f"SELECT count(*) FROM ({_HOLDING[sql.dialect]} ORDER BY 1 DESC LIMIT ?1) AS ids"
    results = [sql.execute(query, (_COUNTED_HOLDERS, term)) for term in terms]
    return [result.fetchone()[0] for result in results]


def hashed(key: bytes, term: str) -> str:
    """A term as a shelf with this key holds it."""
    return hashlib.blake2s(term.encode(errors="replace"), digest_size=6, key=key).hexdigest()


def _terms(sql: Sql, shelf: Shelf, entries: Sequence[Entry]) -> list[str]:
    """Each entry's hashed terms. The shelf is told of any language that is new to it."""
    hash_of = functools.cache(partial(hashed, shelf.key))
    known = {ENGLISH, *shelf.languages.split()}
    result = []
    for entry in entries:
        words, language = keywords_of(f"{entry.label} {_indexed(entry.text)}")
        if language not in known:
            known.add(language)
            sql.execute("UPDATE shelves SET languages = languages || ? WHERE id = ?", (f" {language}", shelf.id))
        terms = [*(term_of(word, language) for word in words), *(f"@{name}" for name in terms_of(entry.speaker))]
        result.append(" ".join(map(hash_of, terms)))
    return result


def _indexed(text: str) -> str:
    """A long text gives each word once, which takes the store less time."""
    if len(text) <= _WHOLE_CHARACTERS:
        return text
    return " ".join(dict.fromkeys(text.split()))


def _index(sql: Sql, condition: str, *values: object) -> None:
    if sql.dialect == "sqlite":  # PostgreSQL keeps its own index up
        adding = "INSERT INTO passage_index (rowid, terms) SELECT id, terms FROM passages"
        sql.execute(f"{adding} WHERE {condition}", values)
