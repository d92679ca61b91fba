"""What a plain turn asks of the store, and that saving round trips changes no result."""

from collections import Counter

import pytest
import trio
from msgspec import structs

from sixgate.gateway.bus.scoring import Scoring
from sixgate.gateway.store import inbox, outbox
from sixgate.gateway.store.pq import PgSql
from sixgate.gateway.store.sqlite import Connection

WITH_A_BUDGET = """
    models."test/model".price = { input = 10, output = 100 }
    budget.usd_per_day = 50
"""


async def cost_of_a_turn(bot, monkeypatch):
    """Of a turn in a known chat. Scores are left out, as many turns' are stored together."""
    counts = Counter()
    delivered, deliveries = trio.open_memory_channel(1)
    run = bot.store.run

    def count_calls(owner, method, name):
        original = getattr(owner, method)

        def counted(*args):
            counts[name] += 1
            return original(*args)

        monkeypatch.setattr(owner, method, counted)

    async def counted_run(operation, *args, sync=False):
        counts.update(transactions=1, syncs=int(sync))
        result = await run(operation, *args, sync=sync)
        if operation is outbox.mark_sent:
            delivered.send_nowait(None)
        return result

    monkeypatch.setattr(Scoring, "start", lambda *args: None)
    monkeypatch.setattr(bot.store, "run", counted_run)
    count_calls(Connection, "execute", "statements")
    count_calls(PgSql, "flush", "round trips")
    async with bot.running():
        turns = []
        for _ in range(4):
            counts.clear()
            await bot.ask("Hello", username="ann", sender_name="Ann")
            await deliveries.receive()
            turns.append(counts.copy())
    # The first turn prepares statements, and upkeep may fall within any other.
    return min(turns, key=Counter.total)


@pytest.mark.parametrize("config", ["", WITH_A_BUDGET], ids=["default", "with a budget"])
async def test_a_plain_turn_asks_little_of_the_store(stored, config, monkeypatch):
    stored.config = config
    if stored.store.shared:  # each connection prepares statements for itself
        stored.store._settings = structs.replace(stored.store._settings, connections=1)
    cost = await cost_of_a_turn(stored, monkeypatch)
    # On SQLite, a fifth only syncs the first. PostgreSQL syncs each by itself.
    assert cost["transactions"] == (4 if stored.store.shared else 5)
    assert cost["syncs"] <= 2
    assert cost["statements"] <= 28
    assert cost["round trips"] <= 8


async def test_what_follows_from_a_wrong_guess_is_not_stored(stored):
    def note_if_new(sql):
        is_new = inbox.first_time(sql, "test", "a", 0)
        if is_new:
            sql.execute("INSERT INTO seen VALUES ('test', 'b', 0)")
        return is_new

    async with stored.running():
        await stored.store.run(inbox.first_time, "test", "a", 0)
        assert not await stored.store.run(note_if_new)
        assert not await stored.store.run(inbox.was_seen, "test", "b")


async def test_an_error_that_follows_from_a_wrong_guess_is_not_raised(stored):
    def insert_if_new(sql):
        if inbox.first_time(sql, "test", "a", 0):
            sql.execute("INSERT INTO seen VALUES ('test', 'b', 0)").fetchall()
            return "inserted"
        return "left"

    async with stored.running():
        assert [await stored.store.run(insert_if_new) for _ in range(2)] == ["inserted", "left"]
