"""Tools from MCP servers. The SDK is imported only when the config names one."""

from collections.abc import Iterable, Mapping
from typing import Any

from sixgate.gateway import ConfigError, ContextSource, Host, ToolServer, ToolSource, hookimpl
from sixgate.plugins.mcp.settings import ClientSettings, ServerSettings, servers_in
lazy from sixgate.plugins.mcp.added import AddedServer, require_sdk
lazy from sixgate.plugins.mcp.catalog import McpTools
lazy from sixgate.plugins.mcp.server import Server


@hookimpl
def sixgate_sections() -> Mapping[str, Any]:
    return {"mcp": dict[str, ServerSettings], "mcp_client": ClientSettings}


def _mcp(host: Host) -> McpTools | None:
    client, named = host.section("mcp_client", ClientSettings), dict[str, ServerSettings]()
    for file in client.files:
        named |= servers_in(file, host.config)
    if not (named := named | host.section("mcp", dict[str, ServerSettings])):
        return None
    require_sdk()
    servers = [Server(name, settings, host, alone=len(named) == 1) for name, settings in named.items()]
    names = [server.name.lower() for server in servers]
    for name in (name for name in names if names.count(name) > 1):
        raise ConfigError(f"the tools of two servers would both be in `mcp::{name}`; rename one", key="mcp")
    return McpTools(servers, client.search_above_tokens)


@hookimpl
def sixgate_tools(host: Host) -> Iterable[ToolSource]:
    return filter(None, [host.shared(_mcp)])


@hookimpl
def sixgate_mcp_server(host: Host, name: str, table: Mapping[str, Any]) -> ToolServer:
    return AddedServer(host, name, table)


@hookimpl
def sixgate_context(host: Host) -> Iterable[ContextSource]:
    return filter(None, [host.shared(_mcp)])
