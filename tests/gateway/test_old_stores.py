"""Every later version must open these stores whole. Add a dump for each released format, and never edit one.

The PostgreSQL dump is from `pg_dump --inserts`, taken while the first release was in the middle of a turn.
"""

import itertools
import re
import sqlite3
from contextlib import closing
from pathlib import Path

import psycopg
import pytest

from sixgate.gateway import Files
from sixgate.gateway.store.postgres import PostgresDatabase
from sixgate.gateway.store.sqlite import SqliteDatabase
from sixgate.gateway.values.secrets import Redactor
from sixgate.gateway.values.settings import StoreSettings
from sixgate.plugins.backup.erased import carry_over_erasures
from sixgate.plugins.export.pieces import pieces
from tests.erasing import MARK, rows, until

CONFIG = """
    agents.default.model = "auto"
    models = { "test/small".tier = 1, "test/big".tier = 2 }
"""
STORES = Path(__file__).with_name("stores")
DUMPS = sorted(str(path.relative_to(STORES)) for path in STORES.rglob("*.sql"))


@pytest.fixture
def load(bot, request, tmp_path):
    """Gives the bot the store in a dump, after running any further statements on it."""

    def load_dump(dump, further=""):
        script = (STORES / dump).read_text()
        if dump.startswith("postgresql/"):
            url = request.getfixturevalue("postgres").new_database()
            with psycopg.connect(url) as store:
                store.execute(script)
                store.execute(f"RESET search_path; UPDATE nodes SET alive_until = 0; {further}")
            bot.store = PostgresDatabase(StoreSettings(url), Redactor([]))
        else:
            (tmp_path / "data").mkdir()
            with closing(sqlite3.connect(tmp_path / "data/sixgate.db")) as store:
                store.executescript(script + further)
            bot.store = SqliteDatabase(tmp_path / "data")
        bot.config = CONFIG
        bot._ids = itertools.count(100)

    return load_dump


@pytest.mark.parametrize("dump", DUMPS)
async def test_a_stored_format_opens_whole(bot, load, dump):
    load(dump)
    async with bot.running():
        while len(bot.channel.sent) < 2:
            await bot.channel.changed()
        assert (bot.channel.texts("bob"), bot.channel.texts("cy")) == (["echo: Not yet sent"], ["echo: Wrote a.md."])
        assert "Rated: 1 good" in await bot.ask("/why")
        assert "Tea" in await bot.ask("/schedules")
        found = (await bot.use("search_memory", query="locker bike")).text
        assert ("pelican" in found, "Heron" in found) == (True, True)
        texts = [message.text for message in bot.model.requests[-1].messages]
        summary = texts.index("They talked.")
        assert texts[summary : summary + 3] == ["They talked.", "Noted.", "A pin"]
        assert "poet" in bot.host.agents
        assert await bot.host.people.permissions.level_of("test:eve") == "banned"
        assert "Blocked" in await bot.admin("undelivered")
        assert "test:ann" in await bot.admin("usage")
        assert re.search(r"test:dee +unknown +unknown +[1-9]", await bot.admin("usage --by user chat group"))
        assert "remember" in await bot.admin("audit")


@pytest.mark.parametrize("dump", DUMPS)
async def test_an_upgraded_store_numbers_new_rows_after_the_old_ones(bot, load, dump):
    load(dump)
    async with bot.running():
        await until(lambda: bot.channel.texts("cy"))  # or the resumed turn could take the scripted reply
        assert "number 2" in await bot.ask("/remind 1h Coffee")
        assert "#3" in (await bot.use("remember", "newcomer", text="The gate is green")).text
        added = (
            "INSERT INTO set_aside (session, direction, reason, at, content) VALUES (1, 'out', '', 0, ?) RETURNING id"
        )
        assert await rows(bot, added, b"{}") == [(2,)]


async def test_quotes_from_the_first_release_are_erased_with_their_author(bot, load):
    async def stored():
        return repr([await rows(bot, f"SELECT * FROM {table}") for table in ("exchanges", "turns")])

    load("postgresql/format-2.sql")
    async with bot.running():
        assert (await stored()).count(MARK) > 4
        await bot.admin("forget test:fay")
        left = await stored()
    assert MARK not in left
    for kept in ("Is that so?", "echo: > Words of somebody else", "hal: Mind the step"):
        assert kept in left


async def test_an_old_quote_in_a_private_chat_is_erased_with_its_author(bot, load):
    shared = '[{"type":"user","text":"> Hello all\\n\\nWho is she?"},{"type":"assistant","text":"She greets all."}]'
    load("format-1.sql", f"UPDATE exchanges SET messages = CAST('{shared}' AS BLOB) WHERE id = 7;")
    async with bot.running():
        await bot.admin("forget test:ann")
        [(left,)] = await rows(bot, "SELECT messages FROM exchanges WHERE id = 7")
    assert left.decode() == shared.replace("Hello all", "[Erased]").replace("She greets all.", "[Erased]")


@pytest.mark.parametrize("dump", DUMPS)
async def test_data_of_bundled_plugins_that_left_before_the_upgrade_is_exported_and_erased(bot, load, dump):
    load(
        dump,
        """CREATE TABLE http_mail (id INTEGER PRIMARY KEY, caller TEXT, at INTEGER);
        INSERT INTO http_mail VALUES (1, 'ops', 0), (2, 'other', 0);
        INSERT INTO terminal_mail VALUES ('key', 'main', 1, 'reply');""",
    )
    disabled = ["embeddings", "schedules", "terminal", "workspace", "attachments", "skills"]
    bot.config = f"plugins.disable = {disabled}"
    note = Files("workspaces", bot.folder / "data/workspaces").of("test:ann") / "note"
    note.parent.mkdir(parents=True)
    note.write_text("milk")
    async with bot.running():
        assert not {"schedules_jobs", "terminal_mail", "http_mail"} & bot.store.tables.keys()
        exported = {piece.name async for piece in pieces(bot.host, "test:ann")}
        assert {"schedules_jobs.jsonl", "bandit_verdicts.jsonl", "workspaces/note"} <= exported
        for person in ("test:ann", "http:ops", "terminal:local"):
            await bot.host.sessions.forget(person, by="test:owner")
        for table in ("schedules_jobs", "bandit_verdicts", "terminal_mail"):
            assert await rows(bot, f"SELECT * FROM {table}") == []
        assert await rows(bot, "SELECT caller FROM http_mail") == [("other",)]
    assert not note.exists()


@pytest.mark.parametrize("dump", DUMPS)
async def test_rows_that_name_a_person_are_erased_from_another_plugin_that_left(bot, load, dump):
    load(
        dump,
        """INSERT INTO versions VALUES ('kudos', 1);
        CREATE TABLE kudos_given (id INTEGER PRIMARY KEY, "from" TEXT, why TEXT);
        CREATE TABLE kudos_log (who TEXT, at INTEGER);
        CREATE TABLE accounting (who TEXT);
        INSERT INTO kudos_given VALUES (1, 'test:ann', 'cake'), (2, 'test:ann2', 'tea');
        INSERT INTO kudos_log VALUES ('test:ann', 1), ('test:ann', NULL), ('test:bob', 1);
        INSERT INTO accounting VALUES ('test:ann');""",
    )
    async with bot.running():
        await bot.admin("forget test:ann")
        assert await rows(bot, "SELECT why FROM kudos_given") == [("tea",)]
        assert await rows(bot, "SELECT who FROM kudos_log") == [("test:bob",)]
        assert await rows(bot, "SELECT who FROM accounting") == [("test:ann",)]


async def test_restoring_a_backup_of_the_first_release_revives_nobody(bot, load, tmp_path):
    load("format-1.sql")
    with closing(sqlite3.connect(tmp_path / "data/replaced.db")) as replaced, replaced:
        replaced.execute("CREATE TABLE audit (id INTEGER PRIMARY KEY, at, sender, action, subject)")
        replaced.execute("INSERT INTO audit VALUES (1, 1800014500, 'test:ann', 'forgot', 'test:ann')")
    assert "erased again" in carry_over_erasures(tmp_path / "data/replaced.db", tmp_path / "data/sixgate.db")

    async def is_erased():
        return not await rows(bot, "SELECT 1 FROM erasures")

    async with bot.running():
        await until(is_erased)
        senders = {sender for (sender,) in await rows(bot, "SELECT sender FROM exchanges")}
    assert "test:ann" not in senders
    assert "test:dee" in senders
