import sqlite3
import stat

import pytest
import trio

from sixgate.gateway import SixgateError, StoreError
from sixgate.gateway.operating import StoreLocked
from sixgate.gateway.store.sqlite import SqliteDatabase

FIRST = [["CREATE TABLE notes_all (text TEXT PRIMARY KEY)"]]
SECOND = [*FIRST, ["ALTER TABLE notes_all ADD COLUMN stars INTEGER NOT NULL DEFAULT 3"]]


def store_in(folder, migrations=FIRST):
    store = SqliteDatabase(folder)
    store.declare("notes", migrations)
    return store


def insert(sql, text):
    sql.execute("INSERT INTO notes_all (text) VALUES (?)", (text,))


def everything(sql):
    return sql.execute("SELECT * FROM notes_all ORDER BY 1").fetchall()


async def test_one_failing_write_spoils_no_other_in_its_group(tmp_path):
    store, failed = store_in(tmp_path), []

    async def write(text):
        try:
            await store.run(insert, text, sync=True)
        except sqlite3.IntegrityError:
            failed.append(text)

    async with store.opened():
        async with trio.open_nursery() as nursery:
            for text in "abcad":
                nursery.start_soon(write, text)
        assert (await store.run(everything), failed) == ([(text,) for text in "abcd"], ["a"])


async def test_a_sync_is_a_full_commit_that_writes_to_the_log(tmp_path):
    log = tmp_path / "sixgate.db-wal"
    async with (store := store_in(tmp_path)).opened():
        statements = []
        await store.run(lambda sql: sql.set_trace_callback(statements.append))
        await store.run(insert, "a")
        size = log.stat().st_size
        await store.sync()
        assert log.stat().st_size > size
        assert [each for each in statements if "synchronous" in each][-1].endswith("FULL")


async def test_a_write_that_is_queued_with_a_sync_is_committed_before_it(tmp_path):
    async with (store := store_in(tmp_path)).opened():
        statements = []
        await store.run(lambda sql: sql.set_trace_callback(statements.append))
        statements.clear()
        async with trio.open_nursery() as nursery:
            nursery.start_soon(store.run, insert, "a")
            await store.sync()
    assert [each.split()[0] for each in statements if "PRAGMA" not in each] == [
        *("BEGIN", "INSERT", "COMMIT"),
        *("BEGIN", "COMMIT"),
    ]


async def test_migrations_go_forward_only(tmp_path):
    async with (store := store_in(tmp_path)).opened():
        await store.run(insert, "kept")
    async with (store := store_in(tmp_path, SECOND)).opened():
        assert await store.run(everything) == [("kept", 3)]
    with pytest.raises(SixgateError, match="newer version of notes"):
        async with store_in(tmp_path).opened():
            pass


async def test_the_store_is_private_and_has_one_owner(tmp_path):
    async with store_in(tmp_path / "data").opened():
        assert not any(stat.S_IMODE(path.stat().st_mode) & 0o077 for path in tmp_path.rglob("*"))
        with pytest.raises(StoreLocked):
            async with store_in(tmp_path / "data").opened():
                pass


async def test_a_full_store_says_so_until_it_can_write(tmp_path):
    async with (store := store_in(tmp_path)).opened():
        await store.run(lambda sql: sql.execute("PRAGMA max_page_count = 1").fetchall())
        with pytest.raises(StoreError):
            await store.run(insert, "x" * 100_000, sync=True)
        assert "full" in store.problem
        await store.run(lambda sql: sql.execute("PRAGMA max_page_count = 100000").fetchall())
        await store.run(insert, "x" * 100_000, sync=True)
        assert not store.problem
