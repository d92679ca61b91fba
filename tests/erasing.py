"""For tests that use features with marked text, and then look for the mark in the data directory's bytes."""

import ast
import inspect
from functools import cache
from pathlib import Path

import trio

from sixgate.gateway.sessions import retention
from sixgate.gateway.store.sqlite import SqliteDatabase
from sixgate.gateway.values.settings import RetentionSettings

MARK = "zq7pelican"
_ROOT = Path(__file__).parents[1]


def marked_files(folder):
    return [
        str(path.relative_to(folder))
        for path in folder.rglob("*")
        if MARK in path.name or (path.is_file() and MARK.encode() in path.read_bytes())
    ]


async def rows(bot, query, *values):
    return await bot.store.run(lambda sql: sql.execute(query, values).fetchall())


async def until(condition):
    with trio.fail_after(20):
        while not (await found if inspect.isawaitable(found := condition()) else found):
            await trio.sleep(0.005)


@cache
def peoples_tables():
    """The bundled tables that belong to people. They are read from the source, since no config has them all."""
    names = set()
    for path in (path for folder in ("gateway", "plugins", "channels") for path in (_ROOT / folder).rglob("*.py")):
        source = "" if path.name == "undeclared.py" else path.read_text()  # no config has those tables any more
        for node in ast.walk(ast.parse(source if "Table(" in source else "")):
            is_declaration = isinstance(node, ast.Call) and ast.unparse(node.func) == "Table" and node.args
            if is_declaration and "NOBODY" not in ast.unparse(node):
                names.add(ast.literal_eval(node.args[0]))
    return names


class Traces:
    """Puts the bot's store on disk, and notes which tables ever hold a row of certain people's, however briefly."""

    def __init__(self, bot):
        self.bot = bot
        self.folder = bot.folder / "data"
        self.people = ()
        bot.store = SqliteDatabase(self.folder)

    async def follow(self, *people):
        self.people = people
        await self.bot.store.run(self._add_triggers)

    def _add_triggers(self, sql):
        sql.execute("CREATE TABLE test_filled (name TEXT)")
        for table in self.bot.store.tables.values():
            if table.whose:
                theirs = " OR ".join(f"({table.whose})".replace("?1", f"'{person}'") for person in self.people)
                for event in ("INSERT", "UPDATE"):
                    sql.execute(
                        f"""CREATE TRIGGER test_{event}_{table.name} AFTER {event} ON {table.name}
                        WHEN '{table.name}' NOT IN test_filled AND EXISTS (SELECT 1 FROM {table.name} WHERE {theirs})
                        BEGIN INSERT INTO test_filled VALUES ('{table.name}'); END"""
                    )

    async def unused(self, tables):
        """Those of the tables in which the people never had a row."""
        return set(tables) - {name for (name,) in await rows(self.bot, "SELECT name FROM test_filled")}

    def empty_folders(self):
        """The declared folders in which none of the people has the mark."""
        return {
            files.name
            for files in self.bot.store.files.values()
            if not any(_has_mark(files.of(person)) for person in self.people)
        }

    async def marked_rows(self):
        """Says where to look when the mark is in the store's file."""
        found = [(name, row) for name in self.bot.store.tables for row in await rows(self.bot, f"SELECT * FROM {name}")]
        return "\n".join(f"{name}: {row}" for name, row in found if MARK in repr(row))

    async def left(self):
        """The tables in which the people still have rows that an erasure should have taken."""
        return {
            table.name
            for table in self.bot.store.tables.values()
            for person in self.people
            if table.whose
            and not table.kept_because
            and await rows(self.bot, f"SELECT 1 FROM {table.name} WHERE {table.whose}", person)
        }

    async def end(self, how):
        """Erase the people as the operator, or let two days pass under a retention of one."""
        assert marked_files(self.folder)
        if how == "erasure":
            for person in self.people:
                await self.bot.admin(f"forget {person}")
            assert await self.left() == set()
        else:
            await self.expire()

    async def expire(self):
        store = self.bot.store
        # Files have the machine's time, and rows the harness's.
        later = max(self.bot.now(), self.folder.stat().st_mtime) + 4 * 86400
        clock, self.bot.host.sessions.files._now = self.bot.host.sessions.files._now, lambda: later
        await retention.expire(store, RetentionSettings(history_days=1), later)
        await self.bot.host.sessions.files.delete_unused()
        self.bot.host.sessions.files._now = clock
        await store.scrub()


def _has_mark(path):
    if path is None or not path.exists():
        return False
    return MARK.encode() in path.read_bytes() if path.is_file() else bool(marked_files(path))
