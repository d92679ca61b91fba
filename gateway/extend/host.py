"""What the gateway lends to plugins."""

import functools
from collections.abc import Callable, Sequence
from contextlib import AbstractAsyncContextManager
from dataclasses import dataclass, field
from math import inf
from typing import Any, Literal, Protocol

from msgspec import Struct

from sixgate.gateway.access.people import People
from sixgate.gateway.access.roster import written_layers
from sixgate.gateway.bus.admission import Admission
from sixgate.gateway.bus.approvals import Approvals
from sixgate.gateway.bus.channel import Channel
from sixgate.gateway.bus.command import Command
from sixgate.gateway.bus.messenger import Messenger
from sixgate.gateway.bus.node import Node
from sixgate.gateway.bus.turns import Turns
from sixgate.gateway.extend.built import Components
from sixgate.gateway.extend.config import Config
from sixgate.gateway.extend.profiles import Profiles
from sixgate.gateway.net.control import ControlHandler
from sixgate.gateway.net.http import Http
from sixgate.gateway.net.routes import Routes
from sixgate.gateway.pipeline.catalog import Catalog
from sixgate.gateway.pipeline.output import OutputType
from sixgate.gateway.pipeline.profile import Profile, Provider
from sixgate.gateway.pipeline.toolbox import Toolbox
from sixgate.gateway.pipeline.turn import Turn
from sixgate.gateway.sessions.sessions import Sessions
from sixgate.gateway.store.database import Database
from sixgate.gateway.turn.reservations import Bill, reserved
from sixgate.gateway.values.errors import Refused
from sixgate.gateway.values.events import Events
from sixgate.gateway.values.history import Exchange
from sixgate.gateway.values.models import Model, Usage
from sixgate.gateway.values.outcomes import Outcome
from sixgate.gateway.values.text import child_key
lazy from sixgate.gateway.pipeline.agent_store import AgentStore
lazy from sixgate.gateway.pipeline.memory import Memory


class Status(Struct, frozen=True):
    """How the daemon is, as `/readyz` and `sixgate status` report it."""

    status: Literal["ok", "degraded", "stopping"]
    store: str
    channels: dict[str, str]


class Daemon(Protocol):
    """The running gateway, which outlasts any one config."""

    port: int | None
    """Of the HTTP listener, once it is up."""
    started_at: float
    kept: dict[str, Any]
    """For what a plugin keeps in memory from one config to the next, under its own name."""

    @property
    def host(self) -> Host:
        """That of the config now in force."""

    def status(self) -> Status:
        """The health of the store and of each channel."""

    async def reload(self) -> None:
        """Change to the config file as it is now. Raises `SixgateError` if that cannot be used."""


@dataclass(frozen=True, kw_only=True, eq=False)
class Host:
    """All that a plugin can use. Every member exists in any hook, and the collections fill as plugins are asked."""

    config: Config
    """The whole config. Read your own table with `section`."""
    http: Http
    """An HTTP and WebSocket client, which goes through the operator's proxy."""
    store: Database
    """The database. Declare your tables in it, and run transactions."""
    now: Callable[[], float]
    """Gives the Unix time, which tests control."""
    events: Events
    """What is happening, to subscribe to or to add to."""
    node: Node
    """This daemon, as one of those that share a store."""
    agents: dict[str, Profile]
    """The agents, by name."""
    channels: dict[str, Channel[Any]]
    """The channels, by name."""
    commands: dict[str, Command]
    """The chat commands, by name."""
    people: People
    """Rights, grants and bans, with each person's spending and the audit log."""
    sessions: Sessions
    """Stored conversations and their files, and erasure."""
    post: Messenger
    """Hands messages in and sends notices out, durably."""
    approvals: Approvals
    """The questions about tool calls that wait for an answer."""
    admission: Admission
    """Checks rights and rates, for a route that answers a message itself."""
    turns: Turns
    """Runs a turn for such a route, and lists those that are running."""
    gateway: Daemon | None
    """The daemon, or None in a `Runtime`."""
    tools: Toolbox = field(default_factory=Toolbox)
    """The tools of all plugins."""
    routes: Routes = field(default_factory=Routes)
    """The paths of the `[http]` listener. A handler checks its own callers."""
    webhooks: Routes = field(default_factory=Routes)
    """The paths of the `[webhooks]` listener, which runs only if it has any."""
    controls: dict[str, ControlHandler] = field(default_factory=dict)
    """Endpoints of the private socket, by name. Add one at start, and reach it with `connect_to_daemon`."""
    components: Components = field(default_factory=Components)
    """What `component` and `shared` have built."""

    @property
    def models(self) -> Catalog:
        """The models, with their windows and prices."""
        return self.turns.engine.models

    @property
    def providers(self) -> dict[str, Provider]:
        """The providers, by name."""
        return self.turns.engine.providers

    @functools.cached_property
    def profiles(self) -> Profiles:
        """Makes an agent from its settings."""
        return Profiles(self)

    @functools.cached_property
    def memory(self) -> Memory:
        """Thoughts and search, from the plugin that answers `sixgate_memory`. Raises `Refused` if none does."""
        memory: Memory | None = self.config.registry.single("sixgate_memory", host=self)
        if memory is None:
            raise Refused("Memory is switched off here: the `memory` plugin is disabled.")
        return memory

    @functools.cached_property
    def agent_store(self) -> AgentStore | None:
        """Adds and changes agents while the gateway runs, if a plugin answers `sixgate_agent_store`."""
        store: AgentStore | None = self.config.registry.single("sixgate_agent_store", host=self)
        return store

    def section[T](self, name: str, kind: type[T]) -> T:
        """A section that was declared in `sixgate_sections`, with its defaults if the config leaves it out."""
        return self.config.section(name, kind)

    def component(self, role: str, name: str) -> Any:
        """The one object for a stage or strategy that the config can name, for a factory that wraps another."""
        component = self.config.component(role, name)
        return self.components.build(component, self, started=self.turns.are_served)

    def shared[T](self, factory: Callable[[Host], T]) -> T:
        """The one object that `factory(host)` makes, so that a plugin's hooks can share state.

        If it has a `serve` method it runs as a service, and `sixgate doctor` calls any `diagnose` that it has.
        `sixgate status` shows the mapping that its async `status_lines` returns.
        """
        return self.components.shared(factory, self)

    async def delegate(self, turn: Turn, agent: str, task: str, *, output: OutputType[object] | None = None) -> str:
        """From within a tool, have another agent do a task, on the caller's rights and budget. Raises `Refused`."""
        return await self.turns.delegate(turn, agent, task, output)

    async def generate(
        self,
        payer: Turn | Outcome,
        model: Model,
        system: str,
        text: str,
        *,
        output_tokens: int,
        output: OutputType[object] | None = None,
    ) -> str:
        """One metered call beside the conversation, such as a summary. Raises `ModelError` or `Refused`.

        `output_tokens` is for the answer: reasoning gets room on top, and an answer that is cut off is an error.
        A turn pays with its sender's rights and budget. For a finished turn's outcome, its agent and the daemon pay.
        With `output`, the answer is JSON that it can parse, or `InvalidOutput` is raised after two more tries.
        """
        return await self.turns.generate(payer, model, system, text, output_tokens, output)

    def money_caps(self) -> list[str]:
        """The keys of the config that cap money. If there are any, a paid service needs a price."""
        config = self.config
        holders: list[tuple[str, Any]] = [("budget", config.budget), *written_layers(config.permissions)]
        holders += [(child_key("agents", name), agent) for name, agent in config.agents.items()]
        for name, group in config.permissions.groups.items():
            holders.append((f"{child_key('permissions.groups', name)}.budget", group.budget))
        return [
            f"{key}.{cap}"
            for key, holder in holders
            for cap in ("usd_per_day", "usd_per_month")
            if getattr(holder, cap) not in (None, inf)
        ]

    def reserve(self, turn: Turn | None, model: Model, most: Usage) -> AbstractAsyncContextManager[Bill]:
        """Pay from a turn's budgets for a service that is no chat model. Raises `Refused` if `most` does not fit.

        Make the call within the block, and set the bill's `used` if it came to less. With no turn, the daemon pays.
        """
        if turn is None:
            return self.turns.reserve_own(model, most)
        return reserved(self.turns.engine, turn, model, most)

    async def summarised(self, turn: Turn, summary: str, exchanges: Sequence[Exchange]) -> None:
        """For a context strategy to call, when it has put a summary in the place of exchanges."""
        for source in self.turns.engine.context:
            await source.summarised(turn, summary, exchanges)
