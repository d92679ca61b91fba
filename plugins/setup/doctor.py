"""`sixgate doctor`."""

import shutil
from argparse import Namespace
from collections.abc import AsyncGenerator, Awaitable, Callable, Sequence
from functools import partial
from math import inf
from typing import Any

import trio

from sixgate.gateway import (
    AdminCommand,
    Channel,
    Gateway,
    Host,
    HttpError,
    MemoryDatabase,
    Model,
    ModelError,
    Runtime,
    SixgateError,
    Sql,
    load_config,
)
from sixgate.gateway.concurrency import first_error
from sixgate.gateway.operating import admin_lines, connection_lock, run_admin
from sixgate.gateway.text import redacted
from sixgate.plugins.embeddings import Embedder
from sixgate.plugins.memory.knowledge.indexer import Indexer, Indexers
from sixgate.plugins.memory.knowledge.settings import configured
lazy from sixgate.plugins.providers.base import HttpTransport

IN_USE = "checked by the running daemon, which holds its one connection"
_SECONDS = 90
_UNREACHABLE = "check its address, and [network] if you need a proxy"
_FIXES = {
    "auth": "check the provider's `api_key`",
    "billing": "add credit to the account",
    "rejected": "check the model's name",
    "rate_limit": "wait, or raise the account's limits",
}


class _NotInUse(Exception):
    """There is nothing to check, which is neither a pass nor a failure."""


async def run(args: Namespace) -> int:
    config = load_config(args.config)
    Gateway(config)
    print(f"ok      config {config.file}")
    # With a store of its own, so that it can run beside the daemon.
    runtime = Runtime(config, store=MemoryDatabase())
    host = runtime.host
    indexers = _indexers(host)
    # That store is empty, so every page would be fetched and embedded again, at a cost that no cap counts.
    for indexer in indexers.values():
        indexer.paused = True
    async with runtime:
        checks: dict[str, Callable[[], Awaitable[Sequence[str]]]] = {"store": partial(_store, args)}
        checks |= {f"model {model.id}": partial(try_model, host, model) for model in host.models.all()}
        checks |= {f"channel {name}": partial(_channel, args, name, channel) for name, channel in host.channels.items()}
        others = (pair for pair in host.components.built.items() if not isinstance(pair[1], Channel))
        checks |= {name: part.diagnose for name, part in others if hasattr(part, "diagnose")}
        embedders = (pair for pair in host.components.built.items() if isinstance(pair[1], Embedder))
        checks |= {name: partial(_embedder, embedder) for name, embedder in embedders}
        checks |= {f"knowledge {name}": partial(_knowledge, host, name) for name in indexers}
        checks["tools"] = partial(_tools, host)  # last, when MCP servers have listed theirs
        results = [await _report(name, check) for name, check in checks.items()]
    return 0 if all(results) else 1


def _indexers(host: Host) -> dict[str, Indexer]:
    return next((part.by_name for part in host.components.built.values() if isinstance(part, Indexers)), {})


async def _report(name: str, check: Callable[[], Awaitable[Sequence[str]]]) -> bool:
    problems: Sequence[str] = [f"no answer in {_SECONDS} seconds; {_UNREACHABLE}"]
    with trio.move_on_after(_SECONDS):
        try:
            problems = await check()
        except _NotInUse as reason:
            print(f"note    {name}: {reason}")
            return True
        except Exception as error:  # one check's failure must not cost the others
            problems = [explained(error)]
    print("\n".join(redacted(f"FAILED  {name}: {problem}") for problem in problems) or f"ok      {name}")
    return not problems


def explained(failure: Exception) -> str:
    """One line for whatever a check raised. A plugin's channel may raise anything."""
    error = first_error(failure)
    text = " ".join(str(error).split())
    if isinstance(error, HttpError):
        return f"{text}; {_UNREACHABLE}"
    if isinstance(error, SixgateError):
        return text
    text = f"{type(error).__name__}: {text}" if text else type(error).__name__
    if isinstance(error, OSError) and error.filename:
        return f"{text}; check that the path exists and that this user may use it"
    if isinstance(error, OSError | trio.TooSlowError):
        return f"{text}; {_UNREACHABLE}"
    return f"{text}; check its settings, and if they are right, report this to its plugin's author"


async def try_model(host: Host, model: Model) -> list[str]:
    try:
        await host.generate(host.turns.own(host.agents["default"], ""), model, "", "Say OK.", output_tokens=200)
    except ModelError as error:
        if error.fault != "broken" or error.retry_after != inf:  # spending the few tokens on reasoning is no fault
            return [f"{error}; {_FIXES.get(error.fault, 'check that `base_url` is right and the server is up')}"]
    return []


async def _embedder(embedder: Embedder) -> list[str]:
    problems = await embedder.diagnose()
    if embedder.state.name == "absent":
        raise _NotInUse(f"there is none, so search goes by words alone: {embedder.state.reason}")
    if embedder.state.name == "idle":
        raise _NotInUse("not checked, since nothing in the config needs it")
    return problems


async def _knowledge(host: Host, name: str) -> list[str]:
    if not await _indexers(host)[name].count_documents():
        settings = configured(host)[name]
        raise _NotInUse(f"there are no documents in {settings.folder or settings.site}")
    return []


async def _tools(host: Host) -> list[str]:
    """The tools that some model's requests would leave out."""
    left_out: dict[str, str] = {}
    for model in host.models.all():
        transport = host.providers[model.provider].transport
        if model.tools and isinstance(transport, HttpTransport):
            left_out |= transport.unfit_tools(model.name, host.tools.tools())
    return [f"{name} is left out: {why}; have that changed, or do without the tool" for name, why in left_out.items()]


async def _channel(args: Namespace, name: str, channel: Channel[Any]) -> Sequence[str]:
    if channel.has_one_connection:
        async with admin_lines(CHECK_CHANNEL, Namespace(**vars(args), channel=name)) as lines:
            answer = [line async for line in lines]
        if answer:
            note, *problems = answer
            print(f"note    channel {name}: {note}")
            return problems
    async with channel.closing():
        await channel.connect()
        return await channel.diagnose()


async def _check_channel(host: Host, args: Namespace) -> AsyncGenerator[str]:
    """Nothing if the channel's one connection is free. Otherwise a note, and then the problems that the daemon sees."""
    health = host.gateway.status().channels.get(args.channel) if host.gateway else None
    # Between its attempts to reconnect a daemon holds no lock, but is about to.
    if health != "restarting" and not await host.node.is_taken(connection_lock(args.channel)):
        return
    if health in (None, "starting", "standby"):
        yield "another daemon holds its one connection; run `sixgate doctor` there"
        return
    yield IN_USE
    if health == "ok":
        for problem in await host.channels[args.channel].diagnose():
            yield problem
    else:
        yield f"it is {health}; the daemon's log says why"


async def _store(args: Namespace) -> list[str]:
    await run_admin(CHECK_STORE, args)
    return []


async def _check_store(host: Host, args: Namespace) -> AsyncGenerator[str]:
    def check(sql: Sql) -> str:
        return str(sql.execute("PRAGMA quick_check(1)").fetchone()[0]) if sql.dialect == "sqlite" else "ok"

    if (verdict := await host.store.run(check)) != "ok":
        raise SixgateError(f"it is damaged ({verdict}); use `sixgate restore`")
    if host.store.problem or shutil.disk_usage(host.config.data_dir).free < 100 * 2**20:
        raise SixgateError(f"{host.store.problem or 'less than 100 MB is free'}; make room in {host.config.data_dir}")
    if count := len(await host.post.undelivered()):
        yield f"note    {count} replies are set aside; see `sixgate undelivered`"
    if names := host.components.built.get("names"):
        for problem in names.missing_agents_and_models():
            yield f"note    {problem}"


CHECK_STORE = AdminCommand("check-store", "", _check_store)
CHECK_CHANNEL = AdminCommand("check-channel", "", _check_channel)
