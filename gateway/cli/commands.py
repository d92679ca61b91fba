"""The gateway's own subcommands."""

import argparse
import logging
from collections.abc import Iterator
from pathlib import Path

from sixgate.gateway.cli import store_commands
from sixgate.gateway.cli.admin import ADMIN
from sixgate.gateway.cli.run import run
from sixgate.gateway.cli.scaffold import write_plugin
from sixgate.gateway.config.components import Component
from sixgate.gateway.config.load import Config, load_config
from sixgate.gateway.config.settings import AUTO, AgentSettings, TaskSettings
from sixgate.gateway.daemon.gateway import Gateway
from sixgate.gateway.extend.parts import AdminCommand, CliCommand
from sixgate.gateway.pipeline.models import Catalog

log = logging.getLogger(__name__)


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


COMMANDS: list[CliCommand | AdminCommand] = [
    CliCommand("run", "run the daemon", run),
    CliCommand("check", "check the config, without using the network", check),
    CliCommand(
        "plugins", "show the plugins and each agent's six stages, or start a new plugin", plugins, _plugins_arguments
    ),
    *ADMIN,
    *store_commands.COMMANDS,
]
