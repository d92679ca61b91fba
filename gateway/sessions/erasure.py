"""Erasing one person from every declared table and folder. Each step can be run again after a crash."""

from functools import partial
from pathlib import Path
lazy import shutil

import msgspec
import trio
from msgspec import Struct, structs

from sixgate.gateway.store import audit, erasures, ledger, records
from sixgate.gateway.store.database import Database, Sql
from sixgate.gateway.store.nodes import lock_session
from sixgate.gateway.store.ownership import Table
from sixgate.gateway.store.tables import TABLES
lazy from sixgate.gateway.sessions import batches
lazy from sixgate.gateway.sessions.batches import Selection
lazy from sixgate.gateway.store import group_files
lazy from sixgate.gateway.store.memory_tables import erase_exchanges, erase_shelves, erase_thoughts
lazy from sixgate.gateway.store.undeclared import abandoned_tables

# In a group these hold other people's words too, so they are erased one session at a time.
_BY_SESSION = {"inbox", "outbox", "set_aside", "exchanges", "turns", "restarts", "speakers", "sessions"}
_UNDELIVERED = (("outbox", "reply"), ("set_aside", "content"))


class _Addressed(Struct):
    """The part of a stored message or reply that says whose it is."""

    sender: str = ""
    about: tuple[str, ...] = ()


async def erase_files(store: Database, person: str) -> None:
    """Delete a person's own file or folder in each declared place, and what they saved in groups' folders."""
    for files in (await store.declared()).files:
        if path := files.of(person):
            await trio.to_thread.run_sync(_delete, path)
        for folder, digests in (await store.persist(group_files.saved_by, files, person)).items():
            await trio.to_thread.run_sync(group_files.delete, folder, digests)


def _delete(path: Path) -> None:
    if path.is_dir(follow_symlinks=False):
        shutil.rmtree(path)
    else:
        path.unlink(missing_ok=True)


async def erase_notices(store: Database, person: str) -> None:
    """Delete the undelivered notices that have a person's words in them, whoever they are for."""
    for session in await store.persist(_quoted_in, person):
        for name, column in _UNDELIVERED:
            table = store.tables[name]
            table = structs.replace(table, remove=partial(_remove_addressed, table, column, person))
            await batches.remove(store, Selection(table, "session = ?1", values=[session]))


def _quoted_in(sql: Sql, person: str) -> list[int]:
    return [session for (session,) in sql.execute("SELECT session FROM quoted_in WHERE person = ?", (person,))]


async def plugins_tables(store: Database) -> list[Table]:
    """Those that an erasure deletes from, whether or not their plugins are in the config."""
    tables = (await store.declared()).tables
    declared = [table for table in tables if table not in TABLES and table.whose and not table.kept_because]
    return declared + await store.persist(abandoned_tables, store.namespaces, [table.name for table in tables])


async def erase_in_table(store: Database, table: Table, person: str) -> None:
    """Delete a person's rows from one of the `plugins_tables`."""
    await batches.remove(store, Selection(table, table.whose, values=[person]))


async def erase_rows(store: Database, person: str) -> None:
    """Delete a person's rows from the gateway's own tables, but for those that a table declares as kept."""
    erased = [table for table in TABLES if table.whose and not table.kept_because]
    for session, owner in await store.persist(_sessions_of, person):
        await _erase_in_session(store, session, owner, person)
    # Votes from before `voters` was kept are filed under nobody.
    voters = structs.replace(store.tables["voters"], remove=partial(records.erase_votes, person))
    await batches.remove(store, Selection(voters, "person IN (?1, '')", values=[person]))
    removers = {
        "thoughts": erase_thoughts,
        "shelves": erase_shelves,
        "audit": audit.remove_details,
        "usage": ledger.forget_chats,
    }
    for table in [*erased, store.tables["audit"], store.tables["usage"]]:
        if table.name not in _BY_SESSION:
            removing = structs.replace(table, remove=removers.get(table.name, table.remove))
            await batches.remove(store, Selection(removing, table.whose, values=[person]))


def _sessions_of(sql: Sql, person: str) -> list[tuple[int, str]]:
    return sql.execute(
        """SELECT id, owner FROM sessions WHERE owner = ?1
        UNION SELECT id, owner FROM speakers JOIN sessions ON id = session WHERE sender = ?1""",
        (person,),
    ).fetchall()


async def _erase_in_session(store: Database, session: int, owner: str, person: str) -> None:
    is_own = owner == person
    theirs = "sender = ?2 OR ?3 = 1"
    values = [session, person, int(is_own)]
    await store.persist(_end_their_turn, session, theirs, values)
    queued = f"({theirs}) AND kind != 'immediate'"  # the command that asked for this is still to be answered
    await batches.remove(store, Selection(store.tables["inbox"], "session = ?1", queued, values))
    for name, column in _UNDELIVERED:
        table = store.tables[name]
        if not is_own:
            table = structs.replace(table, remove=partial(_remove_addressed, table, column, person))
        await batches.remove(store, Selection(table, "session = ?1", values=[session]))
    if not is_own and await store.persist(_has_spoken, session, person):
        # Before the exchanges, which are what tells a resumed erasure that this is needed.
        await erase_summaries(store, owner)
    exchanges = structs.replace(store.tables["exchanges"], remove=partial(_remove_exchange, session, owner, person))
    for table in (exchanges, store.tables["turns"], store.tables["restarts"]):
        await batches.remove(store, Selection(table, "session = ?1", theirs, values))
    await store.persist(_leave, session, person)


def _end_their_turn(sql: Sql, session: int, theirs: str, values: list[object]) -> None:
    """A new epoch keeps a turn of theirs that has not stopped yet from storing what it has in hand."""
    lock_session(sql, session)
    running = f"session = ?1 AND ({theirs}) AND turn IS NOT NULL"
    if sql.execute(f"DELETE FROM inbox WHERE {running}", values).rowcount:
        sql.execute("UPDATE sessions SET epoch = epoch + 1 WHERE id = ?", (session,))
        for table in ("steps", "approvals"):
            sql.execute(f"DELETE FROM {table} WHERE session = ?", (session,))


def _remove_addressed(table: Table, column: str, person: str, sql: Sql, condition: str, *values: object) -> None:
    for (content,) in sql.execute(f"SELECT {column} FROM {table.name} WHERE {condition}", values).fetchall():
        addressed = msgspec.json.decode(content, type=_Addressed)
        if person == addressed.sender or person in addressed.about:
            sql.execute(f"DELETE FROM {table.name} WHERE {condition}", values)


def _has_spoken(sql: Sql, session: int, person: str) -> bool:
    query = "SELECT 1 FROM exchanges WHERE session = ? AND sender = ? LIMIT 1"
    return bool(sql.execute(query, (session, person)).fetchall())


async def erase_summaries(store: Database, owner: str) -> None:
    """Delete the summaries that are kept for search of a person's or a group's conversations."""
    table = structs.replace(store.tables["thoughts"], remove=erase_thoughts)
    await batches.remove(store, Selection(table, "scope = ?1", "kind = 'summary'", [owner]))


def _remove_exchange(session: int, owner: str, person: str, sql: Sql, condition: str, *values: object) -> None:
    # With every exchange, since a turn may have written a new summary between two batches.
    erasures.leave_window(sql, session, person)
    erase_exchanges(sql, owner, condition, *values)


def _leave(sql: Sql, session: int, person: str) -> None:
    """Empty a session that is theirs alone, and mark it for `drop_sessions`. It may still carry the confirmation."""
    sql.execute(
        """UPDATE sessions SET conversation = ?1, epoch = epoch + 1, erased_at = received
        WHERE id = ?2 AND ?3 IN (owner, member)""",
        (b"{}", session, person),
    )
    # If they have written again meanwhile, a later erasure must still find this session.
    sql.execute(
        """DELETE FROM speakers WHERE session = ?1 AND sender = ?2
        AND NOT EXISTS (SELECT 1 FROM inbox WHERE session = ?1 AND sender = ?2 AND kind != 'immediate')
        AND NOT EXISTS (SELECT 1 FROM exchanges WHERE session = ?1 AND sender = ?2)""",
        (session, person),
    )


def drop_sessions(sql: Sql) -> bool:
    """Delete some emptied sessions, unless their owners have written again. Returns whether any is left to do."""
    sql.execute("UPDATE sessions SET erased_at = 0 WHERE erased_at > 0 AND erased_at != received")
    idle = "id NOT IN (SELECT session FROM inbox UNION SELECT session FROM outbox)"
    # SQLite would give the highest id out again, and leases and caches go by id. So that row stays, with nothing in it.
    blanked = sql.execute(
        f"""UPDATE sessions SET channel = '', chat = CAST(id AS TEXT), thread = '', member = '', owner = '',
        active_at = 0, erased_at = 0, epoch = epoch + 1
        WHERE erased_at = received AND id IN (SELECT id FROM sessions WHERE erased_at > 0 AND {idle} LIMIT 100)"""
    )
    if blanked.rowcount:
        sql.execute("DELETE FROM sessions WHERE channel = '' AND id < (SELECT max(id) FROM sessions)")
        erasures.ask_for_scrub(sql)
    return bool(sql.execute("SELECT 1 FROM sessions WHERE erased_at > 0 LIMIT 1").fetchall())
