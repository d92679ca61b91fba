"""An erasure outlasts the loss of the store in which it was made."""

import sqlite3
from contextlib import closing

import psycopg
import pytest
import trio

from sixgate.gateway.sessions import retention
from sixgate.gateway.store import erasures
from sixgate.gateway.store.audit import AuditEntry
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


def change(store_file, script):
    with closing(sqlite3.connect(store_file)) as store:
        store.executescript(script)


def a_minute_passes(bot):
    now = bot.now
    bot.now = lambda: now() + 60


async def erased_and_back_in_a_store_without_the_record(bot, data):
    """The first release's retention deletes the records of erasures."""
    await talk(bot, "ann")
    await forget(bot, "ann")
    a_minute_passes(bot)
    await talk(bot, "ann")
    change(data / "sixgate.db", "DELETE FROM audit")


async def test_someone_who_came_back_is_not_erased_again_although_the_store_lost_the_record(bot, data):
    await erased_and_back_in_a_store_without_the_record(bot, data)
    assert await people_after_a_start(bot) == ["test:ann"]


async def test_someone_who_came_back_is_not_erased_by_restoring_a_backup_that_lost_the_record(bot, data):
    await erased_and_back_in_a_store_without_the_record(bot, data)
    copy(data / "sixgate.db", backup := bot.folder / "backup.db")
    assert carry_over_erasures(data / "sixgate.db", backup) == ""
    copy(backup, data / "sixgate.db")
    assert await people_after_a_start(bot) == ["test:ann"]


async def restored_without_the_list(bot, data):
    """Returns what brings the list back, as does the start of the daemon that has it."""
    copy(await backed_up_before_an_erasure(bot, data), data / "sixgate.db")
    [file] = data.glob("erasures-*")
    aside = file.rename(bot.folder / "list")
    a_minute_passes(bot)
    return lambda: aside.replace(file)


@pytest.mark.parametrize(("text", "group"), [("I am back", ""), ("I am back", "club"), ("/help", "")])
async def test_a_list_that_comes_late_spares_someone_who_has_written_since(bot, data, caplog, text, group):
    bring_list = await restored_without_the_list(bot, data)
    async with bot.running():
        await bot.ask(text, "ann", group)
    bring_list()
    assert await people_after_a_start(bot) == ["test:ann", "test:bob"]
    assert "sixgate forget test:ann" in caplog.text


async def test_someone_who_was_spared_is_not_erased_once_their_later_messages_have_expired(bot, data):
    bring_list = await restored_without_the_list(bot, data)
    await talk(bot, "ann")
    bring_list()
    await talk(bot)
    change(data / "sixgate.db", "UPDATE exchanges SET at = 1; UPDATE sessions SET active_at = 1")
    assert await people_after_a_start(bot) == ["test:ann", "test:bob"]


async def test_a_list_that_comes_late_spares_someone_who_has_written_from_a_linked_account(bot, data):
    bring_list = await restored_without_the_list(bot, data)
    change(data / "sixgate.db", "INSERT INTO links VALUES ('test:ann', 'test:work', 1)")
    await talk(bot, "work")
    bring_list()
    assert "test:ann" in await people_after_a_start(bot)


async def test_an_erasure_that_the_operator_made_again_is_not_made_a_third_time(bot, data):
    bring_list = await restored_without_the_list(bot, data)
    await forget(bot, "ann")
    bring_list()
    erased = []

    async def note(person):
        erased.append(person)

    bot.offer(forgetters=[note])
    await people_after_a_start(bot)
    assert erased == []


async def test_a_command_begins_no_erasure_that_it_would_leave_for_a_later_day(bot, data):
    copy(await backed_up_before_an_erasure(bot, data), data / "sixgate.db")
    async with bot.build().opened():
        assert await rows(bot, "SELECT person FROM erasures") == []


async def test_a_message_that_arrives_at_the_start_is_not_taken_by_an_erasure_that_is_made_again(bot, data):
    copy(await backed_up_before_an_erasure(bot, data), data / "sixgate.db")
    answered = trio.Event()

    async def slow(person):
        with trio.move_on_after(0.5):
            await answered.wait()

    bot.offer(forgetters=[slow])
    async with bot.running():
        await bot.ask("I am back", "ann")
        answered.set()
    assert await people_after_a_start(bot) == ["test:ann", "test:bob"]


@pytest.mark.parametrize("ended", ["ann", "bob"])
async def test_an_erasure_is_not_taken_further_once_another_daemon_has_ended_it(bot, autojump_clock, ended):
    async def another_daemon_ends_one(person):
        if person == "test:ann":
            await bot.store.run(erasures.end, f"test:{ended}")
            await bot.store.announce("erasures", f"test:{ended}")

    await talk(bot, "ann", "bob")
    for person in ("test:ann", "test:bob"):
        await bot.store.run(erasures.begin, AuditEntry(0, "test", "", "forgot", person))
    bot.offer(forgetters=[another_daemon_ends_one])
    assert await people_after_a_start(bot) == [f"test:{ended}"]


async def test_the_second_of_two_erasures_in_one_second_is_made_again(bot, data):
    frozen = bot.now()
    bot.now = lambda: frozen
    await forget(bot, "ann")
    copy(await backed_up_before_an_erasure(bot, data), data / "sixgate.db")
    assert await people_after_a_start(bot) == ["test:bob"]


async def test_each_erasure_adds_one_line_to_the_list(bot, data):
    async with bot.running():
        for _ in range(3):
            await bot.admin("forget test:ann")
    [file] = data.glob("erasures-*")
    assert file.read_text().count("test:ann") == 3


async def test_an_erasure_is_not_made_again_after_that_of_whoever_made_it(bot, data):
    async with bot.running():
        await bot.host.sessions.forget("test:ann", by="test:mod")
        await bot.ask("I am back", "ann")
        await bot.admin("forget test:mod")
    assert await people_after_a_start(bot) == ["test:ann"]


async def test_a_list_that_was_saved_with_a_bom_and_crlf_is_read_the_same(bot, data):
    copy(await backed_up_before_an_erasure(bot, data), data / "sixgate.db")
    [file] = data.glob("erasures-*")
    file.write_text(file.read_text().strip() + "\n", "utf-8-sig", newline="\r\n")
    assert await people_after_a_start(bot) == ["test:bob"]


@pytest.mark.parametrize("line", [b"test:ann", b'[1,"the command line","test:\xff"]'])
async def test_the_log_names_a_line_of_the_list_that_cannot_be_read(bot, data, caplog, line):
    await talk(bot)
    [file] = data.glob("erasures-*")
    file.write_bytes(b"\n" + line)
    await talk(bot)
    assert f"line 2 of {file}" in caplog.text
