"""An erasure outlasts the loss of the store in which it was made."""

import sqlite3
from contextlib import closing

import psycopg
import pytest

from sixgate.gateway.sessions import retention
from sixgate.gateway.store.postgres import PostgresDatabase
from sixgate.gateway.store.sqlite import SqliteDatabase
from sixgate.gateway.values.secrets import Redactor
from sixgate.gateway.values.settings import RetentionSettings, StoreSettings
from sixgate.plugins.backup.erased import carry_over_erasures
from tests.erasing import rows, until

YEAR = 365 * 86400


@pytest.fixture
def data(bot):
    bot.store = SqliteDatabase(bot.folder / "data")
    return bot.folder / "data"


def copy(source, target):
    with closing(sqlite3.connect(source)) as old, closing(sqlite3.connect(target)) as new:
        old.backup(new)


async def talk(bot, *people):
    async with bot.running():
        for person in people:
            await bot.ask("Hello", person)


async def forget(bot, person):
    async with bot.running():
        await bot.admin(f"forget test:{person}")


async def people_after_a_start(bot):
    async def is_done():
        return not await rows(bot, "SELECT 1 FROM erasures")

    async with bot.running():
        await until(is_done)
        return [sender for (sender,) in await rows(bot, "SELECT DISTINCT sender FROM exchanges ORDER BY sender")]


async def backed_up_before_an_erasure(bot, data):
    await talk(bot, "ann", "bob")
    copy(data / "sixgate.db", bot.folder / "backup.db")
    await forget(bot, "ann")
    return bot.folder / "backup.db"


async def test_a_person_is_erased_again_in_an_older_copy_of_the_store(bot, data):
    copy(await backed_up_before_an_erasure(bot, data), data / "sixgate.db")
    assert await people_after_a_start(bot) == ["test:bob"]


async def test_a_person_is_erased_again_in_an_older_copy_of_a_postgresql_database(bot, postgres):
    def use(url):
        bot.store = PostgresDatabase(StoreSettings(url), Redactor([]))

    use(url := postgres.new_database())
    await talk(bot, "ann", "bob")
    name = psycopg.conninfo.conninfo_to_dict(url)["dbname"]
    with psycopg.connect(postgres.new_database(), autocommit=True) as server:
        server.execute(f"CREATE DATABASE {name}_copy TEMPLATE {name}")
    use(url)
    await forget(bot, "ann")
    use(url.replace(f"/{name}", f"/{name}_copy"))
    assert await people_after_a_start(bot) == ["test:bob"]


async def test_someone_who_came_back_is_not_erased_again_however_old_the_erasure(bot, data):
    await talk(bot, "ann")
    await forget(bot, "ann")
    async with bot.running():
        await retention.expire(bot.store, RetentionSettings(), bot.now() + 2 * YEAR)
        await bot.ask("Hello again", "ann")
    assert await people_after_a_start(bot) == ["test:ann"]


async def test_an_erasure_does_not_reach_another_store_with_the_same_data_directory(bot, data):
    bot.store = SqliteDatabase(bot.folder / "other")
    await talk(bot, "ann")
    bot.store = SqliteDatabase(data)
    await forget(bot, "ann")
    bot.store = SqliteDatabase(bot.folder / "other")
    assert await people_after_a_start(bot) == ["test:ann"]


async def test_a_list_that_was_lost_or_cut_short_is_made_whole_from_the_store(bot, data):
    backup = await backed_up_before_an_erasure(bot, data)
    [file] = data.glob("erasures-*")
    file.write_bytes(file.read_bytes()[:20])
    await talk(bot)
    copy(backup, data / "sixgate.db")
    assert await people_after_a_start(bot) == ["test:bob"]


async def test_a_restore_names_the_erased_although_the_store_is_lost(bot, data):
    backup = await backed_up_before_an_erasure(bot, data)
    (data / "sixgate.db").unlink()
    assert carry_over_erasures(data / "sixgate.db", backup).endswith("when the daemon starts: test:ann.")


async def test_a_restore_over_a_new_store_says_that_it_knows_of_no_erasures(bot, data):
    backup = await backed_up_before_an_erasure(bot, data)
    bot.store = SqliteDatabase(bot.folder / "new")
    await talk(bot)
    assert "run `sixgate forget`" in carry_over_erasures(bot.folder / "new/sixgate.db", backup)
