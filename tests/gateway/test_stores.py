"""What every store must do, on SQLite and on PostgreSQL, with two gateways where the store allows."""

import json
import re
import secrets
from contextlib import asynccontextmanager
from itertools import takewhile
from math import inf

import pytest
import trio

from sixgate.gateway import (
    AssistantMessage,
    Completion,
    Conversation,
    HttpRequest,
    Model,
    Price,
    SessionKey,
    StoreError,
    Usage,
    UserMessage,
)
from sixgate.gateway.store import inbox, ledger, nodes, outbox, takeover, turns
from sixgate.gateway.store.database import run_plugin_writes
from sixgate.gateway.store.dialect import for_postgresql
from sixgate.gateway.store.postgres import PostgresDatabase
from sixgate.gateway.store.sqlite import SqliteDatabase
from sixgate.gateway.testing import Harness, calls
from sixgate.gateway.values.budgets import Bid, Limit
from sixgate.gateway.values.secrets import Redactor
from sixgate.gateway.values.settings import StoreSettings
from tests.command import sixgate

PRICED = 'models."test/model".price = { input = 10, output = 100 }\n'


def on_postgres(url):
    return PostgresDatabase(StoreSettings(url), Redactor([]))


@pytest.fixture
def pair(postgres, tmp_path):
    """Two daemons of one bot, whose replies reach one platform."""
    url, bots = postgres.new_database(), [Harness(tmp_path / name) for name in "ab"]
    for each in bots:
        each.store, each.model, each._ids = on_postgres(url), bots[0].model, bots[0]._ids
        each.channel.sent, each.channel._watchers = bots[0].channel.sent, bots[0].channel._watchers
    return bots


async def test_a_node_that_has_lost_its_lease_can_neither_commit_nor_go_on_sending(stored):
    store, key = stored.store, SessionKey("test", "ann")

    def ending(text):
        return turns.Ending(0, "test:ann", outbox.Reply(text, "answer", (), 0), None, Conversation(), [], None)

    async with store.opened():
        for node in "abc":
            await store.run(nodes.beat, node, 1000)
        admitted = inbox.Admitted(stored.message("Hi"), "text", inf)
        assert [len(await store.run(inbox.accept, "a", "bot", [admitted], 5, 0, str)) for _ in range(2)] == [1, 0]
        stalled = await store.run(turns.claim, "a", 1, key, 0, False)
        assert await store.run(turns.claim, "b", 1, key, 0, False) is None
        assert await store.run(takeover.reserve_waiting, "bot", "b", 0, 5) == []

        await store.run(nodes.leave, "a")
        assert len(await store.run(takeover.reserve_waiting, "bot", "b", 0, 5)) == 1
        taken = await store.run(turns.claim, "b", 1, key, 0, False)
        with pytest.raises(turns.LeaseLost):
            await store.run(turns.finish, stalled.lease, ending("stale"), False)
        in_hand = (await store.run(turns.finish, taken.lease, ending("fresh"), False)).delivery
        with pytest.raises(turns.LeaseLost):
            await store.run(turns.finish, taken.lease, ending("again"), False)

        assert await store.run(outbox.take_first, 1, "c") is None
        await store.run(nodes.leave, "b")
        assert (await store.run(outbox.take_first, 1, "c")).reply.text == "fresh"
        with pytest.raises(outbox.NotHeld):
            await store.run(outbox.mark_sent, in_hand, 1, 2, "")
        assert [await store.run(nodes.take_post, "poll", node) for node in "ac"] == [True, True]
        assert not await store.run(nodes.take_post, "poll", "a")


async def test_what_a_dead_daemon_held_counts_as_spent_until_it_wakes_and_settles(postgres):
    store, limit = on_postgres(postgres.new_database()), Limit("sender", "hour", 5000)
    bid = Bid(1, "test:ann", "default", Model("test/model", "test", "model", price=Price(1, 1)), 100, 900)

    async def spent_and_held():
        await store.run(ledger.settle_for_dead)
        balance = await store.run(ledger.balance, limit, 1, "test:ann", "")
        return balance.spent, balance.held

    async with store.opened():
        for node in "ab":
            await store.run(nodes.beat, node, 1000)
            await store.run(ledger.reserve, node, bid, [limit])
        assert await spent_and_held() == (0, 2000)
        await store.run(nodes.leave, "a")
        assert await spent_and_held() == (1000, 1000)
        await store.run(nodes.beat, "a", 1000)
        await store.run(ledger.settle, "a", bid, Usage(100, 20), 1)
        assert await spent_and_held() == (120, 1000)


@asynccontextmanager
async def started_at_once(pair, config=""):
    done = trio.Event()

    async def serve(bot, task_status):
        bot.config = config
        async with bot.running():
            task_status.started()
            await done.wait()

    async with trio.open_nursery() as running:
        async with trio.open_nursery() as starting:
            for bot in pair:
                starting.start_soon(running.start, serve, bot)
        yield pair
        done.set()


async def test_two_daemons_answer_a_chat_in_order(pair):
    def echo_all_new(request):
        """A message can join a turn that has begun, so one request may end with several."""
        new = takewhile(lambda message: isinstance(message, UserMessage), reversed(request.messages))
        return " ".join(reversed([message.text for message in new]))

    for bot in pair:
        bot.model.otherwise = echo_all_new
    async with started_at_once(pair) as (a, _):
        sent = [await pair[n % 2].send(str(n), "owner") for n in range(20)]
        await a.reply_to(sent[-1])
        assert re.findall(r"\d+", " ".join(a.channel.texts("owner"))) == list(map(str, range(20)))


async def test_one_daemon_stops_the_others_turn(pair):
    hung = trio.Event()

    async def hang(request):
        hung.set()
        await trio.sleep_forever()

    async with started_at_once(pair) as (a, b):
        a.model.will(hang)
        await a.send("Hang")
        await hung.wait()
        assert await b.ask("/stop") == "Stopped."


async def test_one_daemon_approves_the_others_call(pair):
    async with started_at_once(pair, "approvals.rules = [{ tools = ['list_files'], decision = 'ask' }]") as (a, b):
        a.model.will(calls(("list_files", {})))
        listing = await a.send("List")
        while not (questions := await b.host.approvals.pending()):
            await a.channel.changed()
        await b.ask(f"/approve {questions[0].code}", "owner")
        assert await a.reply_to(listing) == "echo: No files."


async def test_one_daemon_learns_of_the_others_agents_and_grants(pair):
    async with started_at_once(pair) as (a, b):
        await a.admin("agents create poet --set model=test/model")
        await a.admin("grant test:eve banned")
        while "poet" not in b.host.agents or not b.host.people.permissions.granted:
            await b.host.post.depth()
        assert await b.host.people.permissions.level_of("test:eve") == "banned"


@pytest.mark.parametrize(
    "budget", ["budget.usd_per_day = 1", "permissions.groups.all = { members = ['test:*'], budget.usd_per_day = 1 }"]
)
async def test_two_daemons_keep_to_one_budget(pair, budget):
    config = f"{PRICED}{budget}\nagents.default.output_tokens = 200"
    async with started_at_once(pair, config) as (a, _):
        a.model.otherwise = lambda request: Completion(
            AssistantMessage("Fine."), usage=Usage(20, request.output_tokens)
        )
        crowd = [await pair[n % 2].send("Hi", f"user{n}") for n in range(60)]
        assert {"budget" in await a.reply_to(message) for message in crowd} == {True, False}
        [row] = json.loads(await a.admin("usage --json --by channel day"))
        assert 0.9 < row["usd"] <= 1


async def test_while_the_database_is_away_nothing_is_acknowledged_and_it_recovers(bot, postgres):
    bot.store = on_postgres(postgres.new_database())
    async with bot.running():
        await bot.ask("Before")
        await trio.to_thread.run_sync(postgres.stop)
        try:
            with pytest.raises(StoreError):
                await bot.send("During", id="x")
            assert (await bot.host.routes.handle(HttpRequest("GET", "/readyz"))).status == 503
        finally:
            await trio.to_thread.run_sync(postgres.start)
        assert await bot.ask("During", id="x") == "echo: During"
        assert bot.gateway.status().status == "ok"


async def test_a_commit_whose_answer_is_lost_is_not_made_twice(postgres):
    import psycopg

    def once(sql):
        sql.execute("INSERT INTO posts VALUES (?, '')", (secrets.token_hex(),))
        real = sql.flush

        def losing_the_answer():
            real()
            if sql.connection.pgconn.transaction_status == psycopg.pq.TransactionStatus.IDLE:
                raise psycopg.OperationalError("the connection broke")

        sql.flush = losing_the_answer

    async with (store := on_postgres(postgres.new_database())).opened():
        await store.run(once)
        assert await store.run(lambda sql: sql.execute("SELECT count(*) FROM posts").fetchall()) == [(1,)]


@pytest.mark.parametrize("url", ["postgresql://u:canary-password@127.0.0.1:1/x", "postgresql://u:can@ary/%canary@h/x"])
def test_a_wrong_url_is_one_line_without_the_password(tmp_path, url):
    (tmp_path / "config.toml").write_text(
        f"providers.ollama = {{}}\nagents.default.model = 'ollama/x'\nstore.url = '{url}'"
    )
    result = sixgate("run", home=tmp_path)
    assert (result.returncode in (1, 78), result.stderr.count("\n"), "ary" in result.stderr) == (True, 1, False)


async def test_store_copy_moves_everything_once(bot, postgres, tmp_path):
    bot.store, url = SqliteDatabase(tmp_path / "data"), postgres.new_database()
    async with bot.running():
        await bot.use("remember", text="The word is pelican")
        await bot.use("search_memory", query="remember")
    config = (
        f"providers.ollama = {{}}\nagents.default.model = 'ollama/x'\ngateway.data_dir = 'data'\nstore.url = '{url}'"
    )
    (tmp_path / "config.toml").write_text(config)
    assert "Copied and verified" in (result := sixgate("store", "copy", home=tmp_path)).stdout, result.stderr
    assert "not empty" in sixgate("store", "copy", home=tmp_path).stderr
    bot.store = on_postgres(url)
    async with bot.running():
        assert "pelican" in (await bot.use("search_memory", query="word")).text
        assert len(bot.model.requests[-1].messages) == 11
        await bot.ask("Hi", "bob")


def test_placeholders_are_numbered_as_sqlite_does_and_text_is_left_alone():
    assert for_postgresql("SELECT ?, '?''?', ?3, ?, ?1") == "SELECT $1, '?''?', $3, $4, $1"


async def test_a_failed_statement_that_nobody_read_fails_its_operation_and_no_other(postgres):
    def repeat(sql):
        for name in ("kept?", "twice", "twice", "after"):
            sql.execute("INSERT INTO posts VALUES (?, '')", (name,))

    def with_a_faulty_plugin(sql):
        sql.execute("INSERT INTO posts VALUES ('own', ?)", ("x" * 5_000_000,))
        run_plugin_writes(sql, [repeat, lambda sql: (repeat(sql), 1 / 0)])

    async with (store := on_postgres(postgres.new_database())).opened():
        with pytest.raises(Exception, match="duplicate key"):
            await store.run(repeat)
        await store.run(with_a_faulty_plugin)
        assert await store.run(lambda sql: sql.execute("SELECT name FROM posts").fetchall()) == [("own",)]


async def test_storage_is_counted_and_exported_and_a_refusals_session_is_pruned(stored):
    bot = stored
    async with bot.running():
        await bot.ask("Hello")
        assert "no text" in await bot.ask(" ", "bob")
        assert "copy of your data" in await bot.ask("/export")
        assert "history" in await bot.admin("usage --storage")
        await bot.store.run(inbox.prune, bot.now() + 3600)
        assert await bot.host.sessions.allowance.holders() == ["test:ann"]


async def test_a_link_is_made_across_two_daemons_and_holds_on_both(pair):
    async with started_at_once(pair) as (a, b):
        code = await a.host.people.linking.start("test:ann", "Ann")
        await b.ask(f"/link {code}", "bob")
        await b.ask("/link confirm test:ann", "bob")
        await a.host.people.linking.confirm("test:ann", "test:bob")
        while b.host.people.accounts("test:bob") != ("test:bob", "test:ann"):
            await b.host.post.depth()
        assert await b.ask("Hi", "bob") == "echo: Hi"
        await b.admin("unlink test:bob")
        while a.host.people.accounts("test:ann") != ("test:ann",):
            await a.host.post.depth()
