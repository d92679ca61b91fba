"""The embedded model: llama.cpp in a child process, for chatting with no key and no account."""

from collections.abc import Callable, Mapping
from typing import Any

from sixgate.gateway import Host, Transport, hookimpl
lazy from sixgate.plugins.local.settings import LocalSettings
lazy from sixgate.plugins.local.transport import LocalTransport

STARTER = "HuggingFaceTB/SmolLM2-360M-Instruct"


def local(name: str, settings: LocalSettings, host: Host) -> Transport:
    return LocalTransport(name, settings, host)


@hookimpl
def sixgate_transports() -> Mapping[str, Callable[..., Transport]]:
    return {"local": local}


@hookimpl
def sixgate_defaults(starter: bool) -> Mapping[str, Any]:
    if not starter:
        return {}
    agent = {"model": f"local/{STARTER}", "clock": False}  # a model this small copies the time into its reply
    return {"providers": {"local": {"kind": "local"}}, "agents": {"default": agent}}
