"""From config to objects. Nothing here touches the network or the store, so `sixgate check` runs all of it."""

from functools import partial
from math import inf
from typing import Any

from sixgate.gateway.access.people import People
from sixgate.gateway.access.permissions import Membership, Permissions
from sixgate.gateway.access.roster import Roster
from sixgate.gateway.cli.remote import ENDPOINT, serve_admin
from sixgate.gateway.config.files import child_key, read_text
from sixgate.gateway.config.settings import AUTO, AgentSettings, ModelFacts, TaskSettings
from sixgate.gateway.errors import ConfigError
from sixgate.gateway.extend.host import Host
from sixgate.gateway.extend.parts import Service
from sixgate.gateway.extend.registry import PluginError
from sixgate.gateway.pipeline.profile import Profile, Provider, Stages
from sixgate.gateway.pipeline.stages import DescribesModels
from sixgate.gateway.text import suggestion
from sixgate.gateway.turn.engine import Engine


class Wiring:
    def __init__(self, host: Host) -> None:
        self._host, self._config, self._registry = host, host.config, host.config.registry
        with self._config.blamed():
            providers = self._providers()
            self._agents()
            host.channels |= {name: host.component("channel", name) for name in self._config.components["channel"]}
            self._delegates()
            self._people()
            self._engine(providers)
            host.commands |= {
                name: offer.value for name, offer in self._registry.named("sixgate_commands", host=host).items()
            }
            host.sessions.forgetters += self._registry.listed("sixgate_forgetters", host=host)
            admin = {name: offer.value for name, offer in self._registry.named("sixgate_cli").items()}
            host.controls[ENDPOINT] = partial(serve_admin, host, admin)
            self.services = self._services()
            self._check_prices()

    def _providers(self) -> dict[str, Provider]:
        providers = {}
        for name, component in self._config.components["transport"].items():
            providers[name] = Provider(self._host.component("transport", name), component.settings)
            self._host.models.add_provider(name, partial(_facts, providers[name]))
        for model in self._config.models:
            with self._config.blamed(child_key("models", model)):
                self._host.models.require(model)
        return providers

    def _agents(self) -> None:
        if "default" not in self._config.agents:
            raise ConfigError('missing; add [agents.default] with `model = "provider/model"`', key="agents.default")
        for name, settings in self._config.agents.items():
            key = child_key("agents", name)
            with self._config.blamed(f"{key}.prompt_file"):
                prompt = read_text(settings.prompt_file) if settings.prompt_file else settings.prompt
            classifier = self._stage("classifier", settings.classifier, key)
            known = getattr(classifier, "tasks", settings.tasks)
            for task in settings.tasks.keys() - known:
                raise ConfigError(
                    f"the classifier knows no such task; {suggestion(task, known)}", key=child_key(f"{key}.tasks", task)
                )
            strategy = self._stage("strategy", settings.strategy, key)
            usual = self._stages(settings, TaskSettings(), key)
            by_task = {
                task: self._stages(settings, own, child_key(f"{key}.tasks", task))
                for task, own in settings.tasks.items()
            }
            self._host.agents[name] = Profile(name, settings, prompt.strip(), classifier, strategy, usual, by_task)

    def _stages(self, agent: AgentSettings, task: TaskSettings, key: str) -> Stages:
        chosen = agent.for_task(task)
        for setting, models in (("model", {chosen.model} - {AUTO}), ("fallbacks", chosen.fallbacks)):
            with self._config.blamed(f"{key}.{setting}"):
                for model in models:
                    self._host.models.require(model)
        stages = (
            self._stage(role, getattr(chosen, role), key) for role in ("router", "assembler", "scorer", "learner")
        )
        return Stages(chosen.model, chosen.fallbacks, *stages)

    def _stage(self, role: str, name: str, key: str) -> Any:
        with self._config.blamed(f"{key}.{role}"):
            return self._host.component(role, name)

    def _delegates(self) -> None:
        for name, (plugin, delegate) in self._registry.named("sixgate_delegates", host=self._host).items():
            if name in self._host.agents:
                raise ConfigError(f"the plugin {plugin} uses this name too; rename one", key=child_key("agents", name))
            self._host.delegates[name] = delegate

    def _people(self) -> None:
        host, channels = self._host, self._host.channels.values()
        platforms = {name: channel.platform for name, channel in host.channels.items()}
        vouched = [id for channel in channels for id in channel.owners]
        roster = Roster(self._config.permissions, platforms, vouched, {*host.agents, *host.delegates})
        memberships = [channel for channel in channels if isinstance(channel, Membership)]
        memberships += self._registry.listed("sixgate_memberships", host=host)
        permissions = Permissions(roster, memberships, host.channels)
        for key, layer in roster.layers():
            if getattr(layer, "agent", None) in host.delegates:
                raise ConfigError("only an agent can answer here; use a delegation rule", key=f"{key}.agent")
        host.people = People(permissions, host.store, host.now)

    def _engine(self, providers: dict[str, Provider]) -> None:
        host, config, listed = self._host, self._config, self._registry.listed
        for plugin, entries in self._registry.call("sixgate_tools", host=host):
            for entry in entries:
                try:
                    host.tools.add(entry)
                except ValueError as error:
                    raise PluginError(plugin, str(error)) from None
        host.engine = Engine(
            providers=providers,
            models=host.models,
            strategies={name: host.component("strategy", name) for name in self._strategy_names()},
            tools=host.tools,
            context=listed("sixgate_context", host=host),
            readers=listed("sixgate_readers", host=host),
            approvers=listed("sixgate_approvers", host=host),
            delegation_rules=listed("sixgate_delegation_rules", host=host),
            budget=config.budget,
            safety=config.safety,
            events=host.events,
            now=host.now,
            redact=config.redact,
        )

    def _strategy_names(self) -> list[str]:
        """A session can switch to any that has a table or needs none."""
        return list({**self._config.components["strategy"], **self._registry.named("sixgate_strategies")})

    def _services(self) -> list[tuple[str, Service]]:
        offered: list[Service] = [
            self._host.sessions,
            self._host.memory,
            *self._registry.listed("sixgate_services", host=self._host),
        ]
        services = [(key, built) for key, built in self._host.built.items() if isinstance(built, Service)]
        return services + [(type(service).__name__, service) for service in offered]

    def _check_prices(self) -> None:
        """A model without a price would count as free, and a cap on money would not hold."""
        config = self._config
        holders: list[tuple[str, Any]] = [("budget", config.budget), *self._host.people.permissions.roster.layers()]
        holders += [(child_key("agents", name), agent) for name, agent in config.agents.items()]
        caps = [
            f"{key}.{cap}"
            for key, holder in holders
            for cap in ("usd_per_day", "usd_per_month")
            if getattr(holder, cap) not in (None, inf)
        ]
        for model in self._host.models.all():
            if caps and model.price is None:
                table = child_key("models", model.id)
                fix = f"add `price = {{ input = …, output = … }}` under [{table}], in dollars per million tokens"
                raise ConfigError(f"{model.id} has no known price; {fix}", key=caps[0])


def _facts(provider: Provider, name: str) -> list[ModelFacts]:
    transport = provider.transport
    described = [transport.describe(name)] if isinstance(transport, DescribesModels) else []
    return [ModelFacts(context_tokens=provider.settings.context_tokens), *described]
