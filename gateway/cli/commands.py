"""`sixgate run`, `check` and `plugins`."""

import argparse
import gc
import logging
import resource
import signal
from collections.abc import Iterator
from contextlib import suppress
from pathlib import Path

import trio

from sixgate.gateway.cli import logs
from sixgate.gateway.cli.scaffold import write_plugin
from sixgate.gateway.config.components import Component
from sixgate.gateway.config.load import Config, load_config
from sixgate.gateway.config.settings import AUTO, AgentSettings, TaskSettings
from sixgate.gateway.daemon.gateway import Gateway
from sixgate.gateway.extend.parts import CliCommand
from sixgate.gateway.pipeline.models import Catalog

log = logging.getLogger(__name__)


async def run(args: argparse.Namespace) -> int:
    config = load_config(args.config)
    logs.set_level(config.gateway.log_level)
    gateway = Gateway(config)
    _allow_many_connections()
    with trio.open_signal_receiver(signal.SIGTERM, signal.SIGINT) as signals:
        async with trio.open_nursery() as nursery:
            ready = False

            async def obey_signals() -> None:
                async for number in signals:
                    log.info("%s: stopping", signal.Signals(number).name)
                    gateway.stop() if ready else nursery.cancel_scope.cancel()

            async def serve(task_status: trio.TaskStatus[None]) -> None:
                await gateway.run(task_status)
                nursery.cancel_scope.cancel()

            nursery.start_soon(obey_signals)
            nursery.start_soon(logs.log_events, gateway.host.events)
            await nursery.start(serve)
            ready = True
            _spare_the_collector()
            log.info("ready, with data in %s", config.data_dir)
    return 0


def _allow_many_connections() -> None:
    """A thousand model calls at once need more than the usual soft limit of 1,024 descriptors."""
    soft, hard = resource.getrlimit(resource.RLIMIT_NOFILE)
    with suppress(ValueError, OSError):
        resource.setrlimit(resource.RLIMIT_NOFILE, (max(soft, 65536 if hard < 0 else min(hard, 65536)), hard))


def _spare_the_collector() -> None:
    """What was loaded at start lives for good, and most of a turn's objects are freed without the collector."""
    gc.freeze()
    gc.set_threshold(20_000)


async def check(args: argparse.Namespace) -> int:
    config = load_config(args.config)
    Gateway(config)
    agents, channels = ", ".join(config.agents), ", ".join(config.components["channel"])
    print(f"{config.file} is valid. Agents: {agents}. Channels: {channels}.")
    return 0


def _plugins_arguments(parser: argparse.ArgumentParser) -> None:
    parser.add_argument("action", nargs="?", choices=["list", "new"], default="list")
    parser.add_argument("name", nargs="?", help="of the new plugin")


async def plugins(args: argparse.Namespace) -> int:
    if args.action == "new":
        folder = write_plugin(args.name or "", Path.cwd())
        print(f"Wrote {folder.name}. Next: pip install -e './{folder.name}[test]' && pytest {folder.name}")
        return 0
    config = load_config(args.config, starter=True)
    catalog = Gateway(config).host.models
    print("Plugins")
    for name, origin in config.registry.origins.items():
        hooks = ", ".join(hook.removeprefix("sixgate_") for hook in config.registry.hooks_of(name))
        print(f"  {name:<12}{origin}: {hooks}")
    for name, agent in config.agents.items():
        print(f"\nAgent {name}", *_stages(config, catalog, agent.for_task(TaskSettings())), sep="\n")
        for task, own in agent.tasks.items():
            print(f"\nAgent {name}, for {task} tasks", *_stages(config, catalog, agent.for_task(own)), sep="\n")
    return 0


def _stages(config: Config, catalog: Catalog, agent: AgentSettings) -> Iterator[str]:
    def line(role: str, component: Component, note: str = "") -> str:
        kind = "" if component.kind == component.name else f"kind {component.kind}, "
        return f"  {role:<12}{component.name} ({kind}plugin {component.plugin}){note}"

    for role in ("classifier", "router", "assembler", "transport", "scorer", "learner"):
        if role != "transport":
            yield line(role, config.component(role, getattr(agent, role)))
            continue
        models = [model.id for model in catalog.all()] if agent.model == AUTO else [agent.model, *agent.fallbacks]
        for model in models:
            yield line(role, config.component(role, model.partition("/")[0]), f" for {model}")


COMMANDS = [
    CliCommand("run", "run the daemon", run),
    CliCommand("check", "check the config, without using the network", check),
    CliCommand(
        "plugins", "show the plugins and each agent's six stages, or start a new plugin", plugins, _plugins_arguments
    ),
]
