"""Operations that find where a person is quoted, and take their words out of other people's rows."""

from collections.abc import Iterable

import msgspec

from sixgate.gateway.store import conversations, files
from sixgate.gateway.store.database import Sql
from sixgate.gateway.store.memory_tables import index_again
from sixgate.gateway.store.ownership import Table
from sixgate.gateway.values.history import UserMessage
from sixgate.gateway.values.quotes import ERASED, without_quotes_of


def note(sql: Sql, session: int, authors: Iterable[str]) -> None:
    """Record that a session has quotes of these people, who may never have written in it."""
    for author in sorted(authors):
        sql.execute("INSERT INTO quote_authors VALUES (?, ?) ON CONFLICT DO NOTHING", (author, session))


def sessions_quoting(sql: Sql, person: str) -> list[tuple[int, str]]:
    """Each session's id and owner."""
    query = "SELECT id, owner FROM quote_authors JOIN sessions ON id = session WHERE person = ?"
    return sql.execute(query, (person,)).fetchall()


def erase(table: Table, person: str, sql: Sql, condition: str, *values: object) -> bool:
    """Take a person's words out of the one row that meets a condition. Returns whether it had any."""
    found = False
    images = _images_of(person, sql, condition, *values) if table.name == "exchanges" else []
    for column in table.quotes:
        for (stored,) in sql.execute(f"SELECT {column} FROM {table.name} WHERE {condition}", values).fetchall():
            cleaned = _cleaned(person, stored)
            if cleaned != stored:
                sql.execute(f"UPDATE {table.name} SET {column} = ? WHERE {condition}", (cleaned, *values))
                found = True
    if found and table.name == "exchanges":  # its passage has the hashes and the vector of those words
        for id, session in sql.execute(f"SELECT id, session FROM exchanges WHERE {condition}", values).fetchall():
            index_again(sql, session, id)
            files.end_uses(sql, images, files.Use("exchange", session, id))
    return found


def _images_of(person: str, sql: Sql, condition: str, *values: object) -> list[str]:
    """The ids of a person's pictures that others brought into an exchange."""
    messages = (message for each in conversations.select(sql, condition, *values) for message in each.messages)
    images = (image for message in messages if isinstance(message, UserMessage) for image in message.stored_images)
    return [image.file.id for image in images if image.author == person]


def _cleaned(person: str, value: object) -> object:
    """Goes through a column's text, or every text in its JSON."""
    match value:
        case bytes() if msgspec.json.encode(person)[1:-1] in value:
            decoded = msgspec.json.decode(value)
            cleaned = _cleaned(person, decoded)
            return value if cleaned == decoded else msgspec.json.encode(cleaned)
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
