"""The HTTP API: OpenAI-compatible completions, agents, a durable inbox and events."""

from collections.abc import Callable, Mapping
from typing import Any

from sixgate.gateway import Channel, Host, hookimpl


def http(name: str, host: Host) -> Channel[Any]:
    from sixgate.channels.http.channel import HttpChannel  # only a config that has keys pays for the import

    return HttpChannel(name, host)


@hookimpl
def sixgate_channels() -> Mapping[str, Callable[..., Channel[Any]]]:
    return {"http": http}


@hookimpl
def sixgate_defaults(written: Mapping[str, Any]) -> Mapping[str, Any]:
    tables = (table for name, table in written.items() if name.lower() == "http" and isinstance(table, dict))
    return {"channels": {"http": {}}} if any("keys" in map(str.lower, table) for table in tables) else {}
