"""Erasing a person's words from other people's rows: the quotes of them, and the bot's answers that repeat them."""

from collections.abc import Callable, Collection, Sequence
from functools import partial

import trio
from msgspec import structs

from sixgate.gateway.sessions.erasure import erase_summaries
from sixgate.gateway.store import erasures
from sixgate.gateway.store.database import Database, Sql
from sixgate.gateway.store.nodes import lock_session
from sixgate.gateway.store.ownership import Table
from sixgate.gateway.store.tables import TABLES
lazy from sixgate.gateway.sessions import batches
lazy from sixgate.gateway.sessions.batches import Selection
lazy from sixgate.gateway.store import quotes, repeats
lazy from sixgate.gateway.values.repeats import Words

_Edit = Callable[..., bool]
"""Given a table, a connection and a condition with its values, changes that row and says whether it did."""


async def erase(store: Database, person: str) -> None:
    """Call it while the person's own messages are still stored, since repeats are found by comparing with them."""
    tables = [table for table in (await store.declared()).tables if table.quotes]
    await _erase_repeats(store, tables, person)
    sessions = await store.persist(quotes.sessions_quoting, person)
    labelled = partial(quotes.erase, person)
    for session, owner in sessions:
        await store.persist(erasures.leave_window, session, person)
        await _edit_session(store, tables, session, person, labelled)
        await erase_summaries(store, owner)
    for table in tables:
        if sessions and table not in TABLES:
            await batches.remove(store, Selection(structs.replace(table, remove=partial(labelled, table))))


async def _erase_repeats(store: Database, tables: Sequence[Table], person: str) -> None:
    words = Words()
    near = set(await store.persist(repeats.sessions_near, person))
    old = set(await store.persist(repeats.sessions_with_old_quotes, person))
    for session in sorted(near | old):
        if await _gather(store, session, person, words):
            await store.persist(quotes.note, session, [person])
            near.add(session)
    if not words:
        return
    # An old quote can be of a message in another chat. Only where there is one can an answer repeat their words.
    for session in sorted(old - near):
        await _edit_session(store, tables, session, person, partial(repeats.erase, words, only_quoting=True))
        if await store.persist(quotes.is_noted, session, person):
            near.add(session)
    for session in sorted(near):
        await _edit_session(store, tables, session, person, partial(repeats.erase, words))
    members = await store.persist(repeats.people_near, person)
    await _edit_copies(store, tables, members, partial(repeats.erase, words))


async def _gather(store: Database, session: int, person: str, words: Words) -> bool:
    """Add what a session has of the person's words. Returns whether any of it is a quote."""
    is_quoted = False
    after: int | None = 0
    while after is not None:
        mentions, after = await store.run_bulk(repeats.mentions, session, person, after)
        if mentions:
            is_quoted |= await trio.to_thread.run_sync(_add_words, mentions, person, words)
    return is_quoted


def _add_words(mentions: Sequence[repeats.Mention], person: str, words: Words) -> bool:
    is_quoted = False
    for mention in mentions:
        texts = mention.words_of(person)
        for text in texts:
            words.add(text, mention.at)
        if texts and mention.sender != person:
            is_quoted = True
            for answer in mention.answers():
                words.add_answer(answer, mention.at)
    return is_quoted


async def _edit_session(store: Database, tables: Sequence[Table], session: int, person: str, edit: _Edit) -> None:
    """Go through a session's rows in the gateway's tables."""
    for table in tables:
        if table in TABLES:
            editing = structs.replace(table, remove=partial(_edit_row, edit, table, session, person))
            await batches.remove(store, Selection(editing, "session = ?1", values=[session]))


def _edit_row(edit: _Edit, table: Table, session: int, person: str, sql: Sql, condition: str, *values: object) -> None:
    lock_session(sql, session)
    if edit(table, sql, condition, *values):
        quotes.note(sql, session, [person])  # so that its summaries go too, even after a crash
        erasures.leave_window(sql, session, person)  # a turn may have read the row between two batches


async def _edit_copies(store: Database, tables: Sequence[Table], members: Collection[str], edit: _Edit) -> None:
    """Go through these people's rows in plugins' tables. In anyone else's, the same words are there by chance."""
    for table in tables:
        if table in TABLES:
            continue
        editing = structs.replace(table, remove=partial(edit, table))
        if table.whose:
            for member in members:
                await batches.remove(store, Selection(editing, table.whose, values=[member]))
        else:
            await batches.remove(store, Selection(editing))
