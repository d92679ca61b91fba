"""From one config to running objects, for the daemon and for a Python program alike."""

from collections.abc import AsyncIterator, Callable
from contextlib import asynccontextmanager, suppress
from functools import partial
from typing import Any

import trio

from sixgate.gateway.access.folders import Folders
from sixgate.gateway.access.people import People
from sixgate.gateway.access.permissions import Membership, Permissions
from sixgate.gateway.access.roster import Roster
from sixgate.gateway.app import erasure_list
from sixgate.gateway.app.admin import ENDPOINT, serve_admin
from sixgate.gateway.app.names import Names
from sixgate.gateway.app.supervise import supervise_service
from sixgate.gateway.bus.admission import Admission
from sixgate.gateway.bus.approvals import Approvals
from sixgate.gateway.bus.channel import Channel
from sixgate.gateway.bus.command import Command
from sixgate.gateway.bus.commands import CommandServices
from sixgate.gateway.bus.messenger import Messenger
from sixgate.gateway.bus.node import Node
from sixgate.gateway.bus.scoring import Scoring
from sixgate.gateway.bus.turns import Turns
from sixgate.gateway.extend.components import offered_interceptors
from sixgate.gateway.extend.config import Config
from sixgate.gateway.extend.host import Daemon, Host
from sixgate.gateway.extend.registry import PluginError
from sixgate.gateway.net.http import Http
from sixgate.gateway.pipeline.catalog import Catalog
from sixgate.gateway.pipeline.parts import Service
from sixgate.gateway.pipeline.profile import Profile, Provider
from sixgate.gateway.pipeline.stages import Transport
from sixgate.gateway.pipeline.tool_references import provider_tool
from sixgate.gateway.sessions.sessions import Sessions
from sixgate.gateway.store import end_users, ledger, nodes
from sixgate.gateway.store.database import Database
from sixgate.gateway.store.file_upgrade import ImageUpgrade
from sixgate.gateway.store.sqlite import SqliteDatabase
from sixgate.gateway.turn.engine import Engine
from sixgate.gateway.values.errors import ConfigError, Refused
from sixgate.gateway.values.events import Events
from sixgate.gateway.values.settings import ProviderSettings
from sixgate.gateway.values.text import child_key

FLUSH_SECONDS = 5


class Application:
    """Making one touches neither the network nor the store, so `sixgate check` runs all of that.

    To run it, enter `opened`, `services_running` and `serving`, in that order.
    """

    _node_type: type[Node] = Node
    _turns_type: type[Turns] = Turns

    def __init__(
        self,
        config: Config,
        http: Http,
        store: Database,
        now: Callable[[], float],
        events: Events,
        gateway: Daemon | None,
    ) -> None:
        self._config = config
        self._memberships: list[Membership] = []
        self._services: list[Service] = []
        self._is_store_on_disk = store.shared or isinstance(store, SqliteDatabase)
        self.host = self._empty_host(http, store, now, events, gateway)
        with config.blamed():
            self._build_components()
            self._call_hooks()
            self._check_prices()
            self._check_scanners()
            self._check_names()

    @asynccontextmanager
    async def opened(self) -> AsyncIterator[None]:
        """Open the store, which is all that most commands of the CLI need."""
        store = self.host.store
        async with store.opened():
            if not store.shared:  # whoever was here before has ended
                await store.run(nodes.clear)
                await store.run(ledger.settle_abandoned, 2**31)
            await self.load()
            yield

    async def load(self) -> None:
        """Migrate an open store, and read what it adds to the config."""
        host = self.host
        await host.store.run(host.store.migrate)
        await host.store.save_declarations(host.config.data_dir)
        await host.store.run(end_users.note_sponsors, sorted(host.people.permissions.sponsors))
        await host.people.load()
        if host.agent_store:
            await host.agent_store.load()

    @asynccontextmanager
    async def services_running(self) -> AsyncIterator[trio.Nursery]:
        """Run the background tasks, in a nursery that is cancelled at the end of the block."""
        host = self.host
        services = [(key, each) for key, each in host.components.built.items() if isinstance(each, Service)]
        services += [(type(service).__name__, service) for service in self._services]
        if self._is_store_on_disk:
            await erasure_list.reconcile(host.store, self._config.data_dir, host.people.permissions.links)
        async with trio.open_nursery() as background:
            await background.start(host.node.serve)
            for name, service in services:
                await background.start(supervise_service, name, service, host.events)
            yield background
            background.cancel_scope.cancel()

    @asynccontextmanager
    async def serving(self) -> AsyncIterator[trio.Nursery]:
        """Take turns within the block. What follows a turn runs in the nursery, and gets a moment to finish."""
        scoring = self.host.turns.scoring
        async with trio.open_nursery() as follow_up:
            scoring.nursery = follow_up
            try:
                yield follow_up
            finally:
                scoring.nursery = None
                follow_up.cancel_scope.relative_deadline = FLUSH_SECONDS

    def add_provider(self, name: str, transport: Transport, settings: ProviderSettings) -> None:
        wraps = self.host.components.wrapped_provider(name)
        provider = Provider(transport, settings, self._provider(wraps) if wraps else None)
        self.host.providers[name] = provider
        own_tools = [provider_tool(kind) for kind in settings.own_tools()]
        self.host.turns.engine.provider_tools.extend(own_tools)
        self.host.tools.absent += own_tools
        self.host.models.add_provider(name, provider.describe, wraps)

    def _provider(self, name: str) -> Provider:
        """A provider of the config, added on first use, since a wrapper's table may come before the wrapped one's."""
        if name not in self.host.providers:
            settings = self._config.component("transport", name).settings
            self.add_provider(name, self.host.component("transport", name), settings)
        return self.host.providers[name]

    def _empty_host(
        self, http: Http, store: Database, now: Callable[[], float], events: Events, gateway: Daemon | None
    ) -> Host:
        """Every member exists before any plugin sees it. Plugins' offers are then added to its collections."""
        config = self._config
        agents: dict[str, Profile] = {}
        channels: dict[str, Channel[Any]] = {}
        commands: dict[str, Command] = {}
        node = self._node_type(store, config.store.lease_seconds)
        permissions = Permissions(self._roster, self._folders, self._memberships, channels)
        people = People(permissions, store, config.catalogue, now)
        sessions = Sessions(store, config.retention, permissions.links, now)
        messenger = Messenger(store, permissions, people.languages, config.redact, now)
        approvals = Approvals(store, people, messenger, config.safety.approval_seconds, now)
        scoring = Scoring(store, agents, events, now)
        engine = Engine(
            models=Catalog(config.models, now),
            budget=config.budget,
            safety=config.safety,
            events=events,
            files=sessions.files,
            allowance=sessions.allowance,
            zones=people.zones,
            now=now,
            redact=config.redact,
        )
        self.command_services = CommandServices(
            languages=people.languages,
            commands=commands,
            store=store,
            messenger=messenger,
            approvals=approvals,
            allowance=sessions.allowance,
            scoring=scoring,
            now=now,
        )
        return Host(
            config=config,
            http=http,
            store=store,
            now=now,
            events=events,
            node=node,
            agents=agents,
            channels=channels,
            commands=commands,
            people=people,
            sessions=sessions,
            post=messenger,
            approvals=approvals,
            admission=Admission(people, sessions.allowance, approvals, commands, store, engine),
            turns=self._turns_type(engine, agents, permissions, scoring, store, node.id),
            gateway=gateway,
        )

    def _roster(self) -> Roster:
        host = self.host
        channels = {name: host.component("channel", name) for name in self._config.components["channel"]}
        platforms = {name: channel.platform for name, channel in channels.items()}
        vouched = [id for channel in channels.values() for id in channel.owners]
        id_checks = {channel.platform: channel.id_problem for channel in channels.values()}
        normal_ids = {channel.platform: channel.normal_id for channel in channels.values()}
        return Roster(self._config.permissions, platforms, vouched, id_checks, normal_ids)

    def _folders(self) -> Folders:
        return Folders({name: agent.memory for name, agent in self._config.agents.items()})

    def _build_components(self) -> None:
        host, config = self.host, self._config
        for name in list(config.components["transport"]):
            self._provider(name)
        for model in config.models:
            with config.blamed(child_key("models", model)):
                host.models.require(model)
        if host.gateway and "default" not in config.agents:
            raise ConfigError('missing; add [agents.default] with `model = "provider/model"`', key="agents.default")
        for name, settings in config.agents.items():
            host.agents[name] = host.profiles.build(name, settings)
        for role, components in config.components.items():
            for name in list(components):
                built = host.component(role, name)
                if role == "channel":
                    host.channels[name] = built
        # A session can switch to any strategy that has a table or needs none.
        for name in {**config.components["strategy"], **config.registry.named("sixgate_strategies")}:
            host.turns.engine.strategies[name] = host.component("strategy", name)

    def _call_hooks(self) -> None:
        host, engine, registry = self.host, self.host.turns.engine, self._config.registry
        listed = partial(registry.listed, host=host)
        for name, (plugin, delegate) in registry.named("sixgate_delegates", host=host).items():
            if name in host.agents:
                raise ConfigError(f"the plugin {plugin} uses this name too; rename one", key=child_key("agents", name))
            host.turns.delegates[name] = delegate
        host.people.permissions.roster.check_agents(host.agents, host.turns.delegates)
        self._memberships.extend(channel for channel in host.channels.values() if isinstance(channel, Membership))
        self._memberships.extend(listed("sixgate_memberships"))
        for plugin, entries in registry.call("sixgate_tools", host=host):
            for entry in entries:
                try:
                    host.tools.add(entry)
                except ValueError as error:
                    raise PluginError(plugin, str(error)) from None
        engine.context.extend(listed("sixgate_context"))
        engine.interceptors.extend(offered_interceptors(registry, host))
        engine.readers.extend(listed("sixgate_readers"))
        engine.scanners.extend(listed("sixgate_scanners"))
        engine.approvers.extend(listed("sixgate_approvers"))
        engine.delegation_rules.extend(listed("sixgate_delegation_rules"))
        for name, offer in registry.named("sixgate_commands", host=host).items():
            host.commands[name] = offer.value
        if self._is_store_on_disk:
            host.sessions.forgetters.append(partial(erasure_list.add_to_list, host.store, self._config.data_dir))
        host.sessions.forgetters.extend(listed("sixgate_forgetters"))
        host.controls[ENDPOINT] = partial(serve_admin, host)
        self._services += [
            host.people,
            host.people.preferences,
            host.people.linking,
            host.sessions,
            host.sessions.allowance,
        ]
        self._services.append(ImageUpgrade(host.store, host.sessions.files))
        self._services += listed("sixgate_services")
        # These two call their hooks when first read. That has to be now, so that a fault stops the start.
        _ = host.agent_store
        with suppress(Refused):
            _ = host.memory

    def _check_names(self) -> None:
        names = Names(self.host)
        if names.needs_watching:
            self.host.components.built["names"] = names  # which has it run as a service

    def _check_scanners(self) -> None:
        """Without a scanner, a level that is to refuse injections would let every one through."""
        for key, layer in self.host.people.permissions.roster.layers():
            if layer.injection == "refuse" and not self.host.turns.engine.scanners:
                problem = "no plugin scans for injections; take `injection` out of `plugins.disable`"
                raise ConfigError(problem, key=f"{key}.injection")

    def _check_prices(self) -> None:
        """A model without a price would count as free, and a cap on money would not hold."""
        caps = self.host.money_caps()
        for model in self.host.models.all():
            # Until a price that is to be looked up has come, each call under a cap is refused.
            price_to_come = self.host.models.description(model.id).look_up == "limits and price"
            if caps and model.price is None and not price_to_come:
                table = child_key("models", model.id)
                fix = f"add `price = {{ input = …, output = … }}` under [{table}], in dollars per million tokens"
                raise ConfigError(f"{model.id} has no known price; {fix}", key=caps[0])
