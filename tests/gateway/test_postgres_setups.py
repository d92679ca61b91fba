"""Standbys, poolers and narrow roles, on the real PostgreSQL and PgBouncer."""

import secrets
from contextlib import ExitStack

import psycopg
import pytest
import trio

from sixgate.gateway import SixgateError, StoreError
from tests.command import sixgate
from tests.gateway.test_stores import on_postgres
from tests.postgres import Cluster, programs
from tests.programs import require


@pytest.fixture
def standby(postgres):
    cluster = Cluster(programs(), standby_of=postgres)
    yield cluster
    cluster.remove()


@pytest.fixture
def pooled(postgres):
    """Makes the URL of a new database behind a PgBouncer with the given settings."""
    pgbouncer = require("pgbouncer", "/usr/sbin")
    with ExitStack() as stack:

        def url(*settings):
            port = stack.enter_context(postgres.pooled(pgbouncer, *settings))
            return postgres.new_database().replace(f":{postgres.port}/", f":{port}/")

        yield url


def at(*clusters):
    return f"postgresql://sixgate@{','.join(f'127.0.0.1:{each.port}' for each in clusters)}/postgres"


def as_owner(url, statement):
    with psycopg.connect(url, autocommit=True) as connection:
        connection.execute(statement)


def new_role(url, *statements):
    """The URL for a new role, after these statements about `{role}`."""
    role = f"role_{secrets.token_hex(4)}"
    for statement in ("CREATE ROLE {role} LOGIN", *statements):
        as_owner(url, statement.format(role=role))
    return url.replace("//sixgate:", f"//{role}:")


def post(sql):
    sql.execute("INSERT INTO posts VALUES (?, '')", (secrets.token_hex(),))


def server_port(sql):
    return sql.execute("SELECT inet_server_port()").fetchone()[0]


async def use(url):
    async with (store := on_postgres(url)).opened():
        await store.run(post)
        return await store.run(server_port)


async def refusal(url):
    with pytest.raises(SixgateError) as raised:
        await use(url)
    return str(raised.value)


async def test_the_primary_is_found_behind_a_standby(postgres, standby):
    assert await use(at(standby, postgres)) == postgres.port


async def test_writes_follow_a_failover(postgres, standby):
    async with (store := on_postgres(at(standby, postgres))).opened():
        await trio.to_thread.run_sync(postgres.stop)
        try:
            with pytest.raises(StoreError, match=rf"{standby.port}.*read-only.*{postgres.port}.*refused"):
                await store.run(post)
            await trio.to_thread.run_sync(standby.promote)
            assert await store.run(server_port) == standby.port
        finally:
            await trio.to_thread.run_sync(postgres.start)


async def test_a_standby_alone_is_refused_with_the_fix(standby):
    assert "name the primary" in await refusal(at(standby))


@pytest.mark.parametrize(
    "settings",
    [
        ["pool_mode = transaction"],
        ["pool_mode = transaction", "default_pool_size = 1"],
        ["pool_mode = transaction", "min_pool_size = 3", "server_round_robin = 1"],
        ["pool_mode = statement"],
    ],
)
async def test_a_pooler_that_shares_sessions_is_refused_with_the_fix(pooled, settings):
    assert "`pool_mode = session`" in await refusal(pooled(*settings))


async def test_daemons_hear_each_other_through_a_pooler_in_session_mode(pooled):
    url = pooled("pool_mode = session")
    first, second = on_postgres(url), on_postgres(url)
    heard = trio.Event()
    async with first.opened(), second.opened():
        with second.hearing("topic", lambda news: heard.set()):
            await first.announce("topic")
            await heard.wait()
    assert await use(url)  # on sessions that the pooler has used before


@pytest.mark.parametrize("schema", ["REVOKE CREATE ON SCHEMA public FROM PUBLIC", "DROP SCHEMA public"])
async def test_a_role_that_may_not_create_tables_is_given_a_statement_that_cures_it(postgres, schema):
    owner = postgres.new_database()
    url = new_role(owner, schema)
    as_owner(owner, (await refusal(url)).split("`")[1])
    assert await use(url)


async def test_a_role_that_may_only_read_and_write_can_use_current_tables(postgres):
    await use(owner := postgres.new_database())
    assert await use(new_role(owner, "GRANT SELECT, INSERT, UPDATE, DELETE ON ALL TABLES IN SCHEMA public TO {role}"))


@pytest.mark.parametrize("grants", [[], ["GRANT SELECT ON ALL TABLES IN SCHEMA public TO {role}"]])
async def test_a_role_that_may_not_use_the_tables_is_told_so(postgres, grants):
    await use(owner := postgres.new_database())
    assert "the owner of Sixgate's tables" in await refusal(new_role(owner, *grants))


async def test_another_programs_tables_are_in_the_way(postgres):
    as_owner(url := postgres.new_database(), "CREATE TABLE posts (title TEXT)")
    assert "one of its own" in await refusal(url)


def test_the_daemon_says_it_in_one_line(postgres, tmp_path):
    url = new_role(postgres.new_database(), "REVOKE CREATE ON SCHEMA public FROM PUBLIC")
    config = f"providers.ollama = {{}}\nagents.default.model = 'ollama/x'\nstore.url = '{url}'"
    (tmp_path / "config.toml").write_text(config)
    result = sixgate("run", home=tmp_path)
    assert (result.returncode, result.stderr.count("\n"), "GRANT" in result.stderr) == (1, 1, True)


async def test_a_scrub_vacuums_deleted_rows_without_waiting_for_a_writer(postgres):
    url = postgres.new_database()
    store = on_postgres(url)
    async with store.opened():
        as_owner(url, "CREATE EXTENSION pageinspect")
        await store.run(lambda sql: sql.execute("INSERT INTO erasures VALUES ('telegram:1')"))
        await store.run(lambda sql: sql.execute("DELETE FROM erasures"))
        with psycopg.connect(url) as writer:
            writer.execute("INSERT INTO keys VALUES ('open', '')")
            count = "SELECT count(t_data) FROM heap_page_items(get_raw_page('erasures', 0))"
            assert writer.execute(count).fetchone() == (1,)
            await store.scrub()
            assert writer.execute(count).fetchone() == (0,)
