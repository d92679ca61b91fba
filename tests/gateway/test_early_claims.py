"""The transaction that queues a lone text also claims its turn, and that changes nothing that people see."""

import pytest
import trio

from sixgate.gateway import StoreError
from sixgate.gateway.app.generation import Generation
from sixgate.gateway.store import inbox
from sixgate.gateway.store.postgres import PostgresDatabase
from sixgate.gateway.values.secrets import Redactor
from sixgate.gateway.values.settings import StoreSettings


def after_next_accept(bot, meanwhile):
    """Have something happen between the commit of the next message and the gateway's learning of it."""
    run = bot.store.run

    async def delayed(operation, *args, sync=False):
        if operation is not inbox.accept:
            return await run(operation, *args, sync=sync)
        bot.store.run = run
        results = await run(operation, *args, sync=sync)
        assert results[0].epoch, "the message was not claimed"
        await meanwhile()
        return results

    bot.store.run = delayed


def inbox_rows(bot):
    return bot.store.sql.execute("SELECT turn, attempts FROM inbox ORDER BY session, seq").fetchall()


async def test_texts_that_arrive_together_share_a_turn(bot, autojump_clock):
    async with bot.running():
        batch = [bot.message("1"), bot.message("Hi", "bob"), bot.message("2")]
        await bot.channel.inbox.accept(batch)
        assert [await bot.reply_to(message) for message in batch] == ["echo: 1\n\n2", "echo: Hi", "echo: 1\n\n2"]


async def test_a_stop_that_is_heard_of_before_the_claim_stops_the_turn(bot, autojump_clock):
    async with bot.running():
        after_next_accept(bot, lambda: bot.ask("/stop"))
        await bot.send("Hi")
        await trio.sleep(1)
    assert (bot.channel.texts("ann"), bot.model.requests) == (["Stopped."], [])


async def test_a_correction_that_another_daemon_queues_before_the_claim_is_heard_of_steers(bot, autojump_clock):
    async def correct():
        correction = inbox.Admitted(bot.message("No, Porto"), "text", 100)
        [(channel,)] = bot.store.sql.execute("SELECT channel FROM sessions")
        [queued] = await bot.store.run(inbox.accept, "other", channel, [correction], 5, bot.now(), str)
        await bot.store.announce(inbox.CORRECTIONS, f"{queued.session} {queued.steers}")

    async with bot.running():
        after_next_accept(bot, correct)
        await bot.ask("Lisbon")
    assert [message.text for message in bot.model.requests[0].messages] == ["Lisbon", "No, Porto"]


async def test_a_claim_that_a_later_message_overtakes_is_answered_once_and_is_no_crash(bot, autojump_clock):
    async def overtake():
        await bot.send("Hi", "bob", "club")
        await trio.sleep(1)

    bot.model.delay = 10
    async with bot.running():
        after_next_accept(bot, overtake)
        await bot.send("First", "ann", "club")
        assert inbox_rows(bot) == [(1, 1), (None, 0)]
        await trio.sleep(60)
    assert (bot.channel.texts("club"), len(bot.model.requests)) == (["echo: First", "echo: Hi"], 2)


async def test_a_claim_that_is_overtaken_by_a_whole_turn_calls_no_model(bot, autojump_clock):
    async with bot.running():
        after_next_accept(bot, lambda: bot.ask("Hi", "bob", "club"))
        await bot.send("First", "ann", "club")
        await trio.sleep(60)
    assert (bot.channel.texts("club"), len(bot.model.requests)) == (["echo: First", "echo: Hi"], 2)


async def test_a_claim_that_a_shutdown_overtakes_is_no_crash_and_waits_for_the_next_start(bot, autojump_clock):
    async def shut_down():
        bot.gateway.stop()
        await trio.sleep(1)

    async with bot.running():
        after_next_accept(bot, shut_down)
        message = await bot.send("Hi")
    assert (inbox_rows(bot), bot.model.requests) == ([(1, 0)], [])
    async with bot.running():
        assert await bot.reply_to(message) == "echo: Hi"


@pytest.mark.parametrize("batches", [1, 5])
async def test_no_more_is_claimed_than_there_is_room_for(bot, autojump_clock, monkeypatch, batches):
    monkeypatch.setattr(Generation, "_capacity", lambda self: 2)
    bot.model.delay = 10
    async with bot.running():
        await trio.sleep(1)  # past the search for work that every start makes
        messages = [bot.message("Hi", f"user{n}") for n in range(5)]
        async with trio.open_nursery() as nursery:
            for n in range(batches):
                nursery.start_soon(bot.channel.inbox.accept, messages[n::batches])
        await trio.sleep(1)
        assert sorted(attempts for _, attempts in inbox_rows(bot)) == [0, 0, 0, 1, 1]
        assert {await bot.reply_to(message) for message in messages} == {"echo: Hi"}


async def test_a_claim_whose_commit_seemed_to_fail_is_answered(bot, postgres):
    async def lose_the_answer():
        raise StoreError("the connection broke")

    bot.config = "store.lease_seconds = 1"
    bot.store = PostgresDatabase(StoreSettings(postgres.new_database()), Redactor([]))
    async with bot.running():
        after_next_accept(bot, lose_the_answer)
        message = bot.message("Hi")
        with pytest.raises(StoreError):
            await bot.channel.inbox.accept([message])
        assert await bot.reply_to(message) == "echo: Hi"


async def test_a_turn_starts_before_the_sync_and_the_acknowledgement_waits_for_it(bot, autojump_clock, monkeypatch):
    asked_by_then = []

    async def slow_sync():
        await trio.sleep(5)
        asked_by_then.append(len(bot.model.requests))

    async with bot.running():
        monkeypatch.setattr(bot.store, "sync", slow_sync)
        await bot.channel.inbox.accept([bot.message("Hi")])
        assert asked_by_then == [1]


async def test_a_message_whose_sync_failed_is_synced_when_it_comes_again(bot, autojump_clock, monkeypatch):
    syncs = []

    async def sync():
        syncs.append(bool(syncs))
        if not syncs[-1]:
            raise StoreError("the disk failed")

    async with bot.running():
        monkeypatch.setattr(bot.store, "sync", sync)
        monkeypatch.setattr(bot.channel, "redelivers", False)
        await bot.channel.inbox.accept([bot.message("Hi")])
        await trio.sleep(1)
    assert (syncs, bot.channel.texts("ann")) == ([False, True], ["echo: Hi"])
