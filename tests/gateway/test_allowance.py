"""Each person's storage allowance."""

import json
import random

import pytest
import trio
from msgspec import structs

from sixgate.gateway import Attachment, DeliveryError, Files, Table
from sixgate.gateway.store import files, holdings
from sixgate.plugins.workspace.workspaces import Workspaces

SMALL = "permissions.levels.user.storage_megabytes = 0.01"
ONE_MEGABYTE = """permissions.levels.user.storage_megabytes = 1
models."test/model".vision = true"""


async def fill(bot, sender="ann"):
    bot.model.will("many words " * 3000)
    await bot.ask("Say a lot", sender)
    await trio.sleep(10)


async def test_a_full_allowance_turns_messages_down_and_deletes_nothing(bot, autojump_clock):
    bot.config = SMALL
    async with bot.running():
        await fill(bot)
        before = await bot.host.sessions.allowance.stored("test:ann")
        assert "allowance of 0.01 MB is full" in await bot.ask("More")
        assert await bot.host.sessions.allowance.stored("test:ann") == before
        assert "is full" not in await bot.ask("Hi", "bob")


async def test_a_message_does_not_wait_behind_long_jobs_to_be_counted(bot, autojump_clock, monkeypatch):
    bot.config = SMALL
    async with bot.running():
        monkeypatch.setattr(bot.host.store, "run_bulk", lambda *arguments: trio.sleep_forever())
        await fill(bot)
        await trio.sleep(10)  # the count in the background has begun, and is stuck
        assert "is full" in await bot.ask("More")


async def test_a_long_answer_outdates_a_fresh_count(bot, autojump_clock):
    bot.config = SMALL
    bot.model.will("many words " * 3000)
    async with bot.running():
        await bot.ask("Say a lot")
        assert "is full" in await bot.ask("More")


async def test_a_message_that_would_pass_the_allowance_is_refused_and_a_shorter_one_is_taken(bot, autojump_clock):
    bot.config = SMALL
    async with bot.running():
        assert "no room for that in your storage allowance of 0.01 MB" in await bot.ask("many words " * 1000)
        assert await bot.ask("Hi") == "echo: Hi"


async def test_long_messages_that_come_at_once_share_the_room(bot, autojump_clock):
    bot.config = "permissions.levels.user.storage_megabytes = 0.05"
    bot.model.otherwise = "Fine."
    async with bot.running():
        rights = await bot.host.turns.rights_of(first := await bot.send("Hi"))
        await bot.reply_to(first)
        allowance = bot.host.sessions.allowance
        batch = [structs.replace(first, id=f"long {n}", text="x" * 20_000) for n in range(3)]
        refusals = [await allowance.refusal(message, rights, hold=True) for message in batch]
        assert [bool(each) for each in refusals] == [False, False, True]
        allowance.release(batch[0])  # never stored, as when it turns out to be a repeat
        assert not await allowance.refusal(batch[2], rights)


def photos(bot, numbers, stated_size=0):
    for number in numbers:
        bot.channel.uploads[str(number)] = random.Random(number).randbytes(300_000)
    return tuple(Attachment(str(number), "image/png", f"{number}.png", stated_size) for number in numbers)


@pytest.mark.parametrize("stated_size", [0, 1, 300_000])
async def test_an_album_is_kept_only_as_far_as_it_fits(bot, autojump_clock, stated_size):
    bot.config = ONE_MEGABYTE
    async with bot.running():
        await bot.ask("Look", attachments=photos(bot, range(5), stated_size))
        assert len(bot.model.requests[-1].messages[-1].images) == 3
        assert 900_000 < await bot.host.sessions.allowance.used("test:ann") <= 2**20
        assert await bot.ask("Hi") == "echo: Hi"
    assert "`4.png`: there is no room for it in the storage allowance" in "".join(bot.channel.texts("ann"))


async def test_albums_in_several_chats_at_once_share_the_room(bot, autojump_clock):
    bot.config = ONE_MEGABYTE
    bot.model.delay = 20
    async with bot.running():
        sent = [
            await bot.send("Look", group=group, attachments=photos(bot, [2 * n, 2 * n + 1]))
            for n, group in enumerate(["", "one", "two"])
        ]
        for message in sent:
            await bot.reply_to(message)
        assert 900_000 < await bot.host.sessions.allowance.used("test:ann") <= 2**20


async def test_a_photo_that_is_stored_already_needs_no_more_room(bot, autojump_clock):
    bot.config = ONE_MEGABYTE
    async with bot.running():
        await bot.ask("Look", attachments=photos(bot, range(3)))
        await bot.ask("Again", attachments=photos(bot, [0]))
    assert len(bot.model.requests[-1].messages[-1].images) == 1


async def test_a_file_that_would_pass_the_allowance_is_not_written_until_another_is_deleted(bot, autojump_clock):
    bot.config = ONE_MEGABYTE
    async with bot.running():
        Workspaces(bot.host).of("test:ann").write("old", bytes(1_030_000))
        assert "no room" in (await bot.use("write_file", path="new", content="x" * 9000)).text
        await bot.use("delete_file", path="old")
        assert (await bot.use("write_file", path="new", content="x" * 9000)).text == "Wrote new."


async def test_owners_have_no_limit(bot, autojump_clock):
    bot.config = SMALL
    async with bot.running():
        await fill(bot, "owner")
        assert "is full" not in await bot.ask("More", "owner")


async def test_commands_work_when_it_is_full_but_start_no_turn(bot, autojump_clock):
    bot.config = SMALL
    async with bot.running():
        await fill(bot)
        assert "is full" in await bot.ask("/retry")
        assert "fresh" in await bot.ask("/new")
        assert "copy of your data" in await bot.ask("/export")
        assert "Stored: 0.03 of 0.01 MB" in await bot.ask("/usage")


async def test_erasure_makes_room_at_once(bot, autojump_clock):
    bot.config = SMALL
    async with bot.running():
        await fill(bot)
        assert "is full" in await bot.ask("More")
        await bot.ask("/forget everything")
        assert "is full" not in await bot.ask("More")


async def test_a_plain_turn_counts_nothing(bot, autojump_clock, monkeypatch):
    counted = []
    monkeypatch.setattr(holdings, "size", lambda *arguments: counted.append(arguments) or 0)
    async with bot.running():
        for _ in range(5):
            await bot.ask("Hi")
        assert not counted
        await trio.sleep(10)
        assert counted


async def test_usage_shows_what_declared_tables_and_folders_hold(bot, autojump_clock, tmp_path):
    table = Table("notes_all", "person = ?1", contents=("text",))
    bot.store.declare("notes", [["CREATE TABLE notes_all (id INTEGER PRIMARY KEY, person TEXT, text TEXT)"]], [table])
    bot.store.declare_files(Files("drawings", tmp_path / "art"))
    (hers := bot.store.files["drawings"].of("test:ann")).mkdir(parents=True)
    (hers / "cat").write_bytes(bytes(5000))
    async with bot.running():
        await bot.ask("Hi", "bob")
        await bot.ask("Hi")
        await bot.store.run(lambda sql: sql.execute("INSERT INTO notes_all VALUES (1, 'test:ann', 'a note')").rowcount)
        ann, bob = json.loads(await bot.admin("usage --storage --json"))
        assert (ann["user"], bob["user"], ann["in"]["drawings"]) == ("test:ann", "test:bob", 5000)
        assert "notes_all" in ann["in"]
        assert "drawings" in await bot.admin("usage")


async def test_the_notice_puts_export_before_erasure_and_says_that_it_is_permanent(bot, autojump_clock):
    bot.config = SMALL
    async with bot.running():
        await fill(bot)
        notice = await bot.ask("/storage")
    assert notice.index("/export") < notice.index("cannot be undone") < notice.index("/storage delete")


async def test_a_file_that_only_waits_for_delivery_takes_no_room(bot, autojump_clock):
    async with bot.running():
        await bot.ask("Hi")
        await bot.store.run(files.write_whole, "test:ann", bytes(5000), files.Use("upload", 1, 2**40))
        assert "file_parts" in await bot.host.sessions.allowance.stored("test:ann")
        await bot.store.run(lambda sql: sql.execute("UPDATE file_uses SET kind = 'reply'").rowcount)
        assert "file_parts" not in await bot.host.sessions.allowance.stored("test:ann")


async def test_the_listing_has_plain_names_and_a_total(bot, autojump_clock):
    async with bot.running():
        await fill(bot)
        await fill(bot, "bob")
        listing = await bot.admin("usage --storage")
    assert "history" in listing
    assert "exchanges" not in listing
    assert listing.strip().splitlines()[-1].split() == ["total", "0.06"]


async def test_what_could_not_be_delivered_takes_no_room(bot, autojump_clock):
    async with bot.running():
        bot.channel.faults.append(DeliveryError("blocked", permanent=True))
        await bot.send("Hi")
        await trio.sleep(10)
        assert await bot.host.post.undelivered()
        assert "set_aside" not in await bot.host.sessions.allowance.stored("test:ann")


async def test_either_store_lists_everyone_who_has_spent_in_batches(stored, monkeypatch):
    monkeypatch.setattr(holdings, "_ROWS_AT_ONCE", 1)
    async with stored.running():
        await stored.ask("Hi")
        await stored.ask("Hi", "bob")
        batches = [
            await stored.host.store.run(holdings.next_senders, after) for after in ("test", "test:ann", "test:bob")
        ]
    assert batches == [["test:ann"], ["test:bob"], []]
