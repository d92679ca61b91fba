"""Every table and folder says whose data it holds, and the store remembers that without the plugin."""

import shutil

import pytest
import trio

from sixgate.gateway import Files, Refused, Table, hookimpl
from sixgate.gateway.sessions import retention
from sixgate.gateway.store.memory import MemoryDatabase
from sixgate.gateway.store.sqlite import SqliteDatabase
from sixgate.gateway.testing import Harness, contracts
from sixgate.gateway.values.settings import RetentionSettings
from sixgate.plugins.export.pieces import pieces
from tests.erasing import MARK, marked_files, rows


async def test_every_bundled_table_is_declared(bot, autojump_clock):
    await contracts.check_declarations(bot)
    made = {name for (name,) in bot.store.sql.execute("SELECT name FROM sqlite_schema WHERE type = 'table'")}
    assert {name for name in made if not name.startswith(("sqlite_", "passage_index_"))} == set(bot.store.tables)


class Notes:
    def __init__(self, *tables):
        self.tables = tables

    @hookimpl
    def sixgate_tools(self, host):
        host.store.declare("notes", [["CREATE TABLE notes_all (who TEXT, at INTEGER)"]], *self.tables)
        return []


@pytest.mark.parametrize("declared", [(), ([Table("notes_all", "sender = ?1")],)])
async def test_a_table_without_a_fitting_declaration_starts_but_fails_the_contract(bot, autojump_clock, declared):
    bot.plugins.append(Notes(*declared))
    async with bot.running():
        assert await bot.ask("Hi") == "echo: Hi"
    with pytest.raises(AssertionError, match="notes_all"):
        await contracts.check_declarations(bot)


async def test_a_plugins_rows_are_erased_and_expire_as_it_declares(bot, autojump_clock):
    bot.plugins.append(Notes([Table("notes_all", "who = ?1", key=("who", "at"), lives=3600)]))
    async with bot.running():
        now = int(bot.now())
        rows = [*(("test:ann", now + n) for n in range(450)), ("test:bob", now), ("test:cy", now - 3600)]
        bot.store.sql.executemany("INSERT INTO notes_all VALUES (?, ?)", rows)
        await bot.admin("forget test:ann")
        await trio.sleep(120)
    assert bot.store.sql.execute("SELECT who FROM notes_all").fetchall() == [("test:bob",)]


NOTES = Table("notes_all", "who = ?1", key=("who", "at"), contents=("at",), lives="history")
NO_WORKSPACE = 'plugins.disable = ["embeddings", "workspace", "attachments", "skills"]'


async def test_a_daemon_without_the_plugin_exports_erases_and_expires_its_rows(stored):
    bot = stored
    bot.plugins.append(Notes([NOTES]))
    async with bot.running():
        await rows(bot, "INSERT INTO notes_all VALUES ('test:ann', 7), ('test:bob', 8) RETURNING at")
    bot.plugins.clear()
    del bot.store.tables["notes_all"]  # which is all that a new process would have lost
    async with bot.running():
        assert [each.data async for each in pieces(bot.host, "test:ann") if each.name == "notes_all.jsonl"]
        await bot.admin("forget test:ann")
        assert await rows(bot, "SELECT who FROM notes_all") == [("test:bob",)]
        await retention.expire(bot.store, RetentionSettings(history_days=1), bot.now())
        assert await rows(bot, "SELECT who FROM notes_all") == []


async def test_a_table_that_was_dropped_by_hand_is_passed_over(bot, autojump_clock):
    bot.plugins.append(Notes([NOTES]))
    async with bot.running():
        await bot.ask("Hi")
        await rows(bot, "DROP TABLE notes_all")
        assert "is erased" in await bot.admin("forget test:ann")


async def test_a_faulty_declaration_costs_only_its_own_table_and_only_while_it_is_configured(stored):
    bot = stored
    bot.plugins.append(Notes([Table("notes_all", "sender = ?1")]))
    async with bot.running():
        await bot.ask("Hi")
        with pytest.raises(Refused, match="but not all"):
            await bot.admin("forget test:ann")
        assert await rows(bot, "SELECT * FROM exchanges") == []
        del bot.store.tables["notes_all"]
        await bot.admin("forget test:ann")


async def save_files(bot):
    bot.store = SqliteDatabase(bot.folder / "data")
    async with bot.running():
        await bot.use("write_file", path="own.txt", content=MARK)
        await bot.use("write_file", "ann", "club", path=f"{MARK}/deep/a.txt", content=MARK)
        await bot.use("write_file", "bob", "club", path="bobs.txt", content="his")


async def test_files_are_erased_without_the_workspace_plugin(bot):
    await save_files(bot)
    bot.store, bot.config = SqliteDatabase(bot.folder / "data"), NO_WORKSPACE
    async with bot.running():
        assert "workspaces" not in bot.store.files
        await bot.admin("forget test:ann")
    assert marked_files(bot.folder / "data/workspaces") == []
    assert list(bot.folder.rglob("bobs.txt"))


async def test_a_copy_of_the_store_does_not_reach_the_originals_files(bot, tmp_path_factory):
    await save_files(bot)
    copy = Harness(tmp_path_factory.mktemp("copy"), NO_WORKSPACE)
    copy.store = SqliteDatabase(shutil.copytree(bot.folder / "data", copy.folder / "data"))
    async with copy.running():
        await copy.admin("forget test:ann")
    assert not list(copy.folder.rglob("own.txt"))
    assert list(bot.folder.rglob("own.txt"))


async def test_a_folder_elsewhere_does_not_expire_once_its_plugin_is_gone(bot, autojump_clock, tmp_path):
    (tmp_path / "art").mkdir()
    (tmp_path / "art/new use").touch()
    bot.store.declare_files(Files("drawings", tmp_path / "art", lives=1))
    async with bot.running():
        pass
    bot.store = MemoryDatabase(copy_of=bot.store)
    async with bot.running():
        await retention.expire(bot.store, RetentionSettings(), 2**33)
    assert (tmp_path / "art/new use").exists()


async def test_a_table_that_no_erasure_would_reach_is_named_at_start(bot, autojump_clock, caplog):
    class Forgetful:
        @hookimpl
        def sixgate_tools(self, host):
            host.store.declare("diary", [["CREATE TABLE diary_entries (sender TEXT, text TEXT)"]])
            return []

    bot.plugins.append(Forgetful())
    async with bot.running():
        assert caplog.text.count("is never erased") == 1
        assert "diary_entries" in caplog.text
