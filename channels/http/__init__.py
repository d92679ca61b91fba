"""The HTTP API: OpenAI-compatible completions, agents, a durable inbox and events."""

from argparse import ArgumentParser, Namespace
from collections.abc import AsyncGenerator, Callable, Iterable, Mapping
from typing import Any

from sixgate.gateway import AdminCommand, Channel, Host, Refused, hookimpl
lazy from sixgate.channels.http.channel import HttpChannel
lazy from sixgate.channels.http.key_admin import KeyAdmin


def http(name: str, host: Host) -> Channel[Any]:
    return HttpChannel(name, host)


@hookimpl
def sixgate_channels() -> Mapping[str, Callable[..., Channel[Any]]]:
    return {"http": http}


@hookimpl
def sixgate_defaults(written: Mapping[str, Any]) -> Mapping[str, Any]:
    tables = (table for name, table in written.items() if name.lower() == "http" and isinstance(table, dict))
    return {"channels": {"http": {}}} if any("keys" in map(str.lower, table) for table in tables) else {}


async def _keys(host: Host, args: Namespace) -> AsyncGenerator[str]:
    if not any(channel.platform == "http" for channel in host.channels.values()):
        raise Refused("the API is off; add `keys = {}` under [http] in the config")
    yield await KeyAdmin(host).command(args)


def _key_arguments(parser: ArgumentParser) -> None:
    parser.add_argument(
        "action",
        nargs="?",
        choices=["list", "create", "revoke"],
        default="list",
        help="`create` prints the new key, which is shown only once (default: list)",
    )
    parser.add_argument("name", nargs="?", help="the key to create or revoke")
    parser.add_argument("--level", default="user", help="the new key's level (default: user)")
    parser.add_argument("--expires", metavar="DATE", help="its last day in UTC, or a time, in ISO 8601")
    parser.add_argument("--inherit", action="store_true", help="take over the data of the last key with this name")


@hookimpl
def sixgate_cli() -> Iterable[AdminCommand]:
    return [AdminCommand("keys", "list, create or revoke keys of the HTTP API", _keys, _key_arguments)]
