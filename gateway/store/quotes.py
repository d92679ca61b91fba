"""Operations that find where a person is quoted, and take their words out of other people's rows."""

from collections.abc import Callable, Iterable
from functools import partial
from typing import Any

import msgspec

from sixgate.gateway.store import conversations, files
from sixgate.gateway.store.database import Sql
from sixgate.gateway.store.ownership import Table
from sixgate.gateway.values.history import UserMessage
lazy from sixgate.gateway.store.memory_tables import index_again
lazy from sixgate.gateway.values.quotes import ERASED, without_quotes_of


def note(sql: Sql, session: int, authors: Iterable[str]) -> None:
    """Record that a session has quotes of these people, who may never have written in it."""
    for author in sorted(authors):
        sql.execute("INSERT INTO quote_authors VALUES (?, ?) ON CONFLICT DO NOTHING", (author, session))


def sessions_quoting(sql: Sql, person: str) -> list[tuple[int, str]]:
    """Each session's id and owner."""
    query = "SELECT id, owner FROM quote_authors JOIN sessions ON id = session WHERE person = ?"
    return sql.execute(query, (person,)).fetchall()


def is_noted(sql: Sql, session: int, person: str) -> bool:
    """Whether a session is recorded as having quotes of a person."""
    query = "SELECT 1 FROM quote_authors WHERE person = ? AND session = ?"
    return bool(sql.execute(query, (person, session)).fetchall())


def erase(person: str, table: Table, sql: Sql, condition: str, *values: object) -> bool:
    """Take the quotes that name a person out of the one row that meets a condition. Returns whether it had any."""
    images = _images_of(person, sql, condition, *values) if table.name == "exchanges" else []
    bare_id = msgspec.json.encode(person.partition(":")[2])[1:-1]
    found = rewrite(table, partial(_cleaned, person), sql, condition, *values, needle=bare_id)
    if images:
        for id, session in sql.execute(f"SELECT id, session FROM exchanges WHERE {condition}", values).fetchall():
            files.end_uses(sql, images, files.Use("exchange", session, id))
    return found


def rewrite(
    table: Table, clean: Callable[[object], object], sql: Sql, condition: str, *values: object, needle: bytes = b""
) -> bool:
    """Pass the text or decoded JSON of one row's `quotes` through `clean`. Returns whether that changed anything.

    JSON without the `needle` is passed over.
    """
    found = False
    for column in table.quotes:
        for (stored,) in sql.execute(f"SELECT {column} FROM {table.name} WHERE {condition}", values).fetchall():
            is_json = isinstance(stored, bytes)
            if is_json and needle not in stored:
                continue
            before = msgspec.json.decode(stored) if is_json else stored
            after = clean(before)
            if after != before:
                after = _without_answers(before, after)
                update = f"UPDATE {table.name} SET {column} = ? WHERE {condition}"
                sql.execute(update, (msgspec.json.encode(after) if is_json else after, *values))
                found = True
    if found and table.name == "exchanges":  # its passage has the hashes and the vector of those words
        for id, session in sql.execute(f"SELECT id, session FROM exchanges WHERE {condition}", values).fetchall():
            index_again(sql, session, id)
    return found


def erase_replies(sql: Sql, exchange: int) -> None:
    """Erase all that the bot and its tools wrote in an exchange that has not been indexed yet."""
    for (stored,) in sql.execute("SELECT messages FROM exchanges WHERE id = ?", (exchange,)).fetchall():
        messages = _without_replies(msgspec.json.decode(stored))
        sql.execute("UPDATE exchanges SET messages = ? WHERE id = ?", (msgspec.json.encode(messages), exchange))


def answer_fields(record: dict[str, Any]) -> list[str]:
    """The fields that hold a reply, in the JSON of a turn's record or of a plugin's copy of one."""
    return [name for name in ("answer", "told") if record.get(name) and isinstance(record[name], str)]


def _without_answers(before: object, after: object) -> object:
    """An answer to a message that lost a quote goes whole, since it may translate the quote or put it another way."""
    match before, after:
        case {"question": asked}, {"question": left} if asked != left and isinstance(after, dict):
            return after | dict.fromkeys(answer_fields(after), ERASED)
        case [{"type": "user"}, *_], list() if isinstance(before, list) and isinstance(after, list):
            for position, (old, new) in enumerate(zip(before, after, strict=True)):
                if new["type"] == "user" and new != old:
                    return after[:position] + _without_replies(after[position:])
    return after


def _without_replies(messages: list[dict[str, Any]]) -> list[dict[str, Any]]:
    """An exchange's messages, with one `ERASED` for each run of replies and tool calls."""
    erased = {"type": "assistant", "text": ERASED}
    kept: list[dict[str, Any]] = []
    for message in messages:
        if message["type"] == "user":
            kept.append(message)
        elif erased not in kept[-1:]:
            kept.append(erased)
    return kept


def _images_of(person: str, sql: Sql, condition: str, *values: object) -> list[str]:
    """The ids of a person's pictures that others brought into an exchange."""
    messages = (message for each in conversations.select(sql, condition, *values) for message in each.messages)
    images = (image for message in messages if isinstance(message, UserMessage) for image in message.stored_images)
    return [image.file.id for image in images if image.author == person]


def _cleaned(person: str, value: object) -> object:
    """Goes through a column's text, or every text in its JSON."""
    match value:
        case str():
            return without_quotes_of(person, value)
        case list():
            return [_cleaned(person, each) for each in value if not _is_file_of(person, each)]
        case {"quote_authors": list(authors), **rest} if person in authors:  # a message that has not been read yet
            return _cleaned(person, rest | {"quote": ERASED})
        case dict():
            return {name: _cleaned(person, each) for name, each in value.items()}
    return value


def _is_file_of(person: str, value: object) -> bool:
    """Whether this is the JSON of an attachment or an image that has the person as its author."""
    return isinstance(value, dict) and "media_type" in value and value.get("author") == person
