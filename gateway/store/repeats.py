"""Operations that find a person's words in other people's rows by comparing texts, where no label names them."""

import sys
from functools import partial

import msgspec
from msgspec import Struct

from sixgate.gateway.store.conversations import decode_messages
from sixgate.gateway.store.database import Sql
from sixgate.gateway.store.ownership import Table
from sixgate.gateway.values.history import AssistantMessage, UserMessage
lazy from sixgate.gateway.store import quotes
lazy from sixgate.gateway.values.quotes import ERASED, quotes_by, split_quote
lazy from sixgate.gateway.values.repeats import Words

_PAGE = 50
_NEAR = """SELECT id FROM sessions WHERE owner != ?1
    AND owner IN (SELECT owner FROM speakers JOIN sessions ON id = session WHERE sender = ?1)
    UNION SELECT id FROM quote_authors JOIN sessions ON id = session WHERE person = ?1 AND owner != ?1"""


class Mention(Struct, frozen=True):
    """An exchange that a person wrote, or that has their id in it."""

    sender: str
    at: int
    messages: bytes

    def words_of(self, person: str) -> list[str]:
        """The person's messages in it, or the quotes of them."""
        messages = [each for each in decode_messages(self.messages) if isinstance(each, UserMessage)]
        if self.sender == person:
            return [split_quote(each.text)[1] for each in messages]
        return [quote for each in messages for text in (each.notes, each.text) for quote in quotes_by(person, text)]

    def answers(self) -> list[str]:
        """What the bot replied."""
        return [each.text for each in decode_messages(self.messages) if isinstance(each, AssistantMessage)]


def sessions_near(sql: Sql, person: str) -> list[int]:
    """The sessions that quote a person, and all those of the groups in which they have written."""
    return [id for (id,) in sql.execute(_NEAR, (person,)).fetchall()]


def people_near(sql: Sql, person: str) -> list[str]:
    """The owners of the `sessions_near` a person, and everyone who has written in them."""
    rows = sql.execute(
        f"""WITH near AS ({_NEAR}) SELECT owner FROM sessions WHERE id IN (SELECT id FROM near)
        UNION SELECT sender FROM speakers WHERE session IN (SELECT id FROM near)""",
        (person,),
    )
    return [each for (each,) in rows.fetchall()]


def sessions_with_old_quotes(sql: Sql, person: str) -> list[int]:
    """The sessions on a person's platform that have quotes from before their authors were recorded."""
    platform = person.partition(":")[0]
    return [session for session, owner in quotes.sessions_quoting(sql, f"{platform}:") if owner != person]


def mentions(sql: Sql, session: int, person: str, after: int) -> tuple[list[Mention], int | None]:
    """Those in a page of a session's exchanges, and the id to go on after, which is None at the end."""
    bare_id = msgspec.json.encode(person.partition(":")[2])[1:-1]
    place = "instr(messages, ?4)" if sql.dialect == "sqlite" else "position(?4 IN messages)"
    rows = sql.execute(
        f"""SELECT id, sender, at, CASE WHEN sender = ?3 OR {place} > 0 THEN messages END
        FROM exchanges WHERE session = ?1 AND id > ?2 ORDER BY id LIMIT {_PAGE}""",
        (session, after, person, bare_id),
    ).fetchall()
    found = [Mention(sender, at, messages) for _, sender, at, messages in rows if messages]
    return found, rows[-1][0] if len(rows) == _PAGE else None


def erase(words: Words, table: Table, sql: Sql, condition: str, *values: object, only_quoting: bool = False) -> bool:
    """Take the words out of the one row that meets a condition. Returns whether it had any.

    With `only_quoting`, a row is passed over unless a message in it begins with a quote.
    """
    time = table.since if table.lives else "NULL"
    query = f"SELECT {time}, {', '.join(table.quotes)} FROM {table.name} WHERE {condition}"
    for at, *columns in sql.execute(query, values).fetchall():
        if not only_quoting or any(isinstance(each, bytes) and b'":"> ' in each for each in columns):
            cleaned = partial(_cleaned, words, sys.maxsize if at is None else at)
            return quotes.rewrite(table, cleaned, sql, condition, *values)
    return False


def _cleaned(words: Words, at: float, value: object) -> object:
    """What people typed themselves stays. Only quotes, and what the bot and its tools wrote, are compared."""
    match value:
        case str():
            quote, own = split_quote(value)
            is_theirs = quote and not quote.startswith("[Quoting ") and words.is_quoted_by(quote, at)
            return f"> {ERASED}\n\n{own}".rstrip() if is_theirs else value
        case list():
            return [_cleaned(words, at, each) for each in value]
        case dict() if value.get("type") in ("assistant", "tool"):
            return _cleaned_answer(words, at, value)
        case dict() if "text" in value and ("answers" in value or value.get("kind") == "bot"):
            # A reply that could not be delivered, or a plugin's copy of one.
            return value | {"text": words.erased_from(value["text"], at)}
        case {"quote": str(quote), **rest} if words.is_quoted_by(quote, at):  # a message that has not been read yet
            return rest | {"quote": ERASED}
        case dict():
            answers = {name: words.erased_from(value[name], at) for name in quotes.answer_fields(value)}
            return {name: _cleaned(words, at, each) for name, each in value.items()} | answers
    return value


def _cleaned_answer(words: Words, at: float, message: dict[str, object]) -> dict[str, object]:
    cleaned = dict(message)
    if text := message.get("text"):
        cleaned["text"] = words.erased_from(str(text), at)
    if isinstance(calls := message.get("calls"), list):
        # Cutting words out of the arguments could leave JSON that no provider takes.
        cleaned["calls"] = [
            call | {"arguments": "{}"} if words.is_quoted_by(call["arguments"].replace("\\n", " "), at) else call
            for call in calls
        ]
    if cleaned != message:
        cleaned.pop("opaque", None)  # the reasoning that led to it
    return cleaned
