"""The hooks. They only register things, synchronously and at start; the work happens on the objects they return.

A *factory* is a class or function that takes any of `name` (its config table's), `settings` (that table, as the
`Settings` type it is annotated with) and `host`. It must not use the network or the store, since `sixgate check`
calls it too; it may raise `ConfigError`.
"""

from collections.abc import Callable, Iterable, Mapping
from pathlib import Path
from typing import TYPE_CHECKING, Any

import pluggy

from sixgate.gateway.access.injection import Scanner
from sixgate.gateway.access.permissions import Membership
from sixgate.gateway.bus.channel import Channel
from sixgate.gateway.bus.command import Command
from sixgate.gateway.extend.channel_setup import ChannelSetup
from sixgate.gateway.extend.cli_commands import AdminCommand, CliCommand
from sixgate.gateway.pipeline.interceptor import Interceptor
from sixgate.gateway.pipeline.parts import (
    Approver,
    AttachmentReader,
    ContextSource,
    Delegate,
    DelegationRule,
    Service,
    ToolServer,
    ToolSource,
)
from sixgate.gateway.pipeline.stages import Assembler, Classifier, ContextStrategy, Learner, Router, Scorer, Transport
from sixgate.gateway.pipeline.tool import Tool
from sixgate.gateway.sessions.eraser import Forgetter
lazy from sixgate.gateway.extend.console import ConsolePage
lazy from sixgate.gateway.extend.web import Endpoint
lazy from sixgate.gateway.pipeline.agent_store import AgentStore
lazy from sixgate.gateway.pipeline.memory import Memory, Search

if TYPE_CHECKING:
    from sixgate.gateway.extend.host import Host

hookimpl = pluggy.HookimplMarker("sixgate")
"""The decorator that marks a plugin's function as a hook."""
hookspec = pluggy.HookspecMarker("sixgate")

# mypy: disable-error-code="empty-body"


@hookspec
def sixgate_classifiers() -> Mapping[str, Callable[..., Classifier]]:
    """Factories by kind, for `[classifiers.NAME]` and an agent's `classifier`."""


@hookspec
def sixgate_routers() -> Mapping[str, Callable[..., Router]]:
    """Factories by kind, for `[routers.NAME]` and an agent's `router`."""


@hookspec
def sixgate_assemblers() -> Mapping[str, Callable[..., Assembler]]:
    """Factories by kind, for `[assemblers.NAME]` and an agent's `assembler`."""


@hookspec
def sixgate_transports() -> Mapping[str, Callable[..., Transport]]:
    """Factories by kind, for `[providers.NAME]`. Their settings extend `ProviderSettings`."""


@hookspec
def sixgate_scorers() -> Mapping[str, Callable[..., Scorer]]:
    """Factories by kind, for `[scorers.NAME]` and an agent's `scorer`."""


@hookspec
def sixgate_learners() -> Mapping[str, Callable[..., Learner]]:
    """Factories by kind, for `[learners.NAME]` and an agent's `learner`."""


@hookspec
def sixgate_strategies() -> Mapping[str, Callable[..., ContextStrategy]]:
    """Factories by kind, for `[strategies.NAME]` and an agent's `strategy`. Their settings all need defaults."""


@hookspec
def sixgate_channels() -> Mapping[str, Callable[..., Channel[Any]]]:
    """Factories by kind, for `[channels.NAME]`."""


@hookspec
def sixgate_channel_setups() -> Mapping[str, ChannelSetup]:
    """What `sixgate init` asks in order to set up a channel, by its kind."""


@hookspec
def sixgate_endpoints(host: Host) -> Iterable[Endpoint]:
    """Routes of the HTTP API, which checks the caller's key and hands over their rights."""


@hookspec
def sixgate_console_pages(host: Host) -> Iterable[ConsolePage]:
    """Pages for the web console, each with its menu entry, views and actions."""


@hookspec
def sixgate_locales() -> Iterable[Path]:
    """Folders of gettext files, with translations of the plugin's notices or a new language for Sixgate's own."""


@hookspec
def sixgate_sections() -> Mapping[str, Any]:
    """The types of the plugin's own top-level config sections, by name. Read one with `host.section`."""


@hookspec
def sixgate_defaults(starter: bool, written: Mapping[str, Any]) -> Mapping[str, Any]:
    """Config that the operator's, `written`, is laid over. `starter` is true for a chat with no config file."""


@hookspec
def sixgate_tools(host: Host) -> Iterable[Tool | ToolSource]:
    """Tools for agents to call, or sources whose tools come and go."""


@hookspec
def sixgate_approvers(host: Host) -> Iterable[Approver]:
    """Rules on which tool calls are allowed, need approval or are denied."""


@hookspec
def sixgate_delegates(host: Host) -> Iterable[Delegate]:
    """Targets for `delegate_task` beside the agents."""


@hookspec
def sixgate_workflow_steps(host: Host) -> Mapping[str, Callable[[Mapping[str, Any]], Any]]:
    """Functions of a workflow's state, async or not, by the name that a step's `call` gives."""


@hookspec
def sixgate_delegation_rules(host: Host) -> Iterable[DelegationRule]:
    """Rules that hand a message on before the agent's own model is called."""


@hookspec
def sixgate_memberships(host: Host) -> Iterable[Membership]:
    """Sources of who belongs to which group of people."""


@hookspec
def sixgate_context(host: Host) -> Iterable[ContextSource]:
    """Sources of text for the prompt."""


@hookspec
def sixgate_interceptors(host: Host) -> Iterable[Interceptor]:
    """Interceptors, which may change, answer or hold a message, and change or withhold a reply."""


@hookspec
def sixgate_readers(host: Host) -> Iterable[AttachmentReader]:
    """Ways to turn an attachment into text or an image. The first that takes its kind reads it."""


@hookspec
def sixgate_scanners(host: Host) -> Iterable[Scanner]:
    """Async functions that say how much a text reads like a prompt injection. The highest risk counts."""


@hookspec
def sixgate_memory(host: Host) -> Memory:
    """What `host.memory` is. Only one plugin may answer, so disable the `memory` plugin to provide another."""


@hookspec
def sixgate_search(host: Host) -> Search:
    """A search for the memory plugin to use in place of its own. Only one plugin may answer."""


@hookspec
def sixgate_mcp_server(host: Host, name: str, table: Mapping[str, Any]) -> ToolServer:
    """The server for `Agent.add_mcp_server`, not yet started. Only one plugin may answer."""


@hookspec
def sixgate_agent_store(host: Host) -> AgentStore:
    """Where agents that are added at run time are kept. Only one plugin may answer, and `agents` does."""


@hookspec
def sixgate_commands(host: Host) -> Iterable[Command]:
    """Chat commands."""


@hookspec
def sixgate_forgetters(host: Host) -> Iterable[Forgetter]:
    """Functions that erase all that the plugin keeps about a person."""


@hookspec
def sixgate_services(host: Host) -> Iterable[Service]:
    """Background tasks, such as event subscribers."""


@hookspec
def sixgate_cli() -> Iterable[CliCommand | AdminCommand]:
    """Subcommands of `sixgate`."""
