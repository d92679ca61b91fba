"""`sixgate agents`."""

from argparse import ArgumentParser, Namespace
from collections.abc import AsyncGenerator, Sequence
from typing import Any

import msgspec

from sixgate.gateway import AdminCommand, Host, SixgateError
from sixgate.gateway.text import suggestion, table
from sixgate.plugins.agents.store import StoredAgents
from sixgate.plugins.commands.people import OPERATOR


async def _agents(host: Host, args: Namespace) -> AsyncGenerator[str]:
    agents = host.shared(StoredAgents)
    if args.action == "list":
        rows = [
            (name, agent.settings.model, "store" if name in agents.stored else "config", agent.settings.description)
            for name, agent in host.agents.items()
        ]
        yield table(("ID", "MODEL", "KEPT IN", "DESCRIPTION"), rows)
    elif args.action == "create":
        yield await agents.create(args.id, _settings(args.set), by=OPERATOR)
    elif args.id not in host.agents:
        raise SixgateError(f"name an agent; {suggestion(args.id or '', host.agents)}")
    elif args.action == "update":
        await agents.update(args.id, _settings(args.set), by=OPERATOR)
    elif args.action == "delete":
        await agents.delete(args.id, by=OPERATOR)
    elif args.action == "tools":
        yield table(
            ("TOOL", "DESCRIPTION"), [(f"{t.group}::{t.name}", t.description[:80]) for t in host.agents[args.id].able()]
        )
    else:
        yield msgspec.json.format(msgspec.json.encode(host.agents[args.id].settings, enc_hook=str).decode())


def _settings(pairs: Sequence[str]) -> dict[str, Any]:
    settings: dict[str, Any] = {}
    for pair in pairs:
        name, equals, value = pair.partition("=")
        try:
            settings[name] = msgspec.json.decode(value) if value.startswith(("[", "{")) else value or None
        except msgspec.DecodeError:
            equals = ""
        if not equals:
            raise SixgateError(f"write `{name}=VALUE`, with a list or a table as JSON")
    return settings


def _arguments(parser: ArgumentParser) -> None:
    parser.add_argument(
        "action",
        nargs="?",
        choices=["list", "show", "tools", "create", "update", "delete"],
        default="list",
        help="`show` prints an agent's settings, `tools` lists its tools, and `create` and `update` take --set "
        "(default: list)",
    )
    parser.add_argument("id", nargs="?", help="the agent's name")
    parser.add_argument(
        "--set",
        nargs="+",
        action="extend",
        default=[],
        metavar="KEY=VALUE",
        help="settings, such as model=main/some-model; an empty value removes one",
    )


ADMIN = [AdminCommand("agents", "list, create, change or delete agents", _agents, _arguments)]
