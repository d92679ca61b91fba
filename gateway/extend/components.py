"""Stages, providers and channels: a config table each, made into an object by a plugin's factory."""

import inspect
import typing
from annotationlib import Format
from collections.abc import Callable, Mapping
from dataclasses import dataclass
from typing import Any, NamedTuple

from sixgate.gateway.extend.convert import Converter, as_table
from sixgate.gateway.extend.registry import PluginError, Registry, answerable
from sixgate.gateway.pipeline.interceptor import INTERCEPTOR_METHODS, Interceptor
from sixgate.gateway.pipeline.parts import overrides
from sixgate.gateway.values.errors import ConfigError
from sixgate.gateway.values.settings import ProviderSettings, Settings
from sixgate.gateway.values.text import child_key, suggestion


class Role(NamedTuple):
    """A kind of part that the config can name, such as a router or a channel."""

    section: str
    hook: str
    method: str
    """That an object must have, to serve in the role."""


ROLES = {
    "classifier": Role("classifiers", "sixgate_classifiers", "classify"),
    "router": Role("routers", "sixgate_routers", "route"),
    "assembler": Role("assemblers", "sixgate_assemblers", "assemble"),
    "transport": Role("providers", "sixgate_transports", "complete"),
    "scorer": Role("scorers", "sixgate_scorers", "score"),
    "learner": Role("learners", "sixgate_learners", "learn"),
    "strategy": Role("strategies", "sixgate_strategies", "compact"),
    "channel": Role("channels", "sixgate_channels", "listen"),
}


@dataclass(frozen=True)
class Component:
    """A config table together with the factory that makes its object."""

    role: str
    key: str
    name: str
    kind: str
    plugin: str
    factory: Callable[..., Any]
    settings: Any

    def build(self, host: object) -> Any:
        offered = {"name": self.name, "settings": self.settings, "host": host}
        wanted = _parameters(self.factory)
        try:
            with answerable(self.plugin, f"making [{self.key}]"):
                built = self.factory(**{name: value for name, value in offered.items() if name in wanted})
        except ConfigError as error:
            error.key = error.key or self.key * (not isinstance(error, PluginError))
            raise
        if not callable(getattr(built, method := ROLES[self.role].method, None)):
            raise PluginError(self.plugin, f"[{self.key}] has no `{method}` method")
        return built


def component(role: str, name: str, value: object, registry: Registry, converter: Converter) -> Component:
    key = child_key(ROLES[role].section, name)
    table = dict(as_table(value, key))
    written = next((field for field in table if field.lower() == "kind"), None)
    kind = str(table.pop(written) if written else name).lower()
    kinds = registry.named(ROLES[role].hook)
    if kind not in kinds:
        problem = f"no plugin offers the kind `{kind}`" + ("" if written else " (the table's name, as `kind` is unset)")
        raise ConfigError(f"{problem}; {suggestion(kind, kinds)}", key=f"{key}.kind")
    plugin, factory = kinds[kind]
    base = ProviderSettings if role == "transport" else Settings
    settings_type = _settings_type(factory) or base
    if not issubclass(settings_type, base):
        raise PluginError(plugin, f"the settings of `{kind}` must extend {base.__name__}")
    return Component(role, key, name, kind, plugin, factory, converter.convert(table, settings_type, key))


def offered_interceptors(registry: Registry, host: object) -> list[Interceptor]:
    """The plugins' interceptors. One that would never be called is refused, since it would let everything pass."""
    interceptors = []
    for plugin, offered in registry.call("sixgate_interceptors", host=host):
        for each in offered:
            if not isinstance(each, Interceptor):
                raise PluginError(plugin, f"sixgate_interceptors must give `Interceptor` objects, and gave {each!r}")
            if not any(overrides(each, Interceptor, method) for method in INTERCEPTOR_METHODS):
                raise PluginError(plugin, f"{type(each).__name__} has none of the methods of an `Interceptor`")
            interceptors.append(each)
    return interceptors


def _settings_type(factory: Callable[..., Any]) -> Any:
    parameter = _parameters(factory).get("settings")
    if parameter is None or parameter.annotation is parameter.empty:
        return None
    if isinstance(parameter.annotation, str):
        return typing.get_type_hints(factory.__init__ if isinstance(factory, type) else factory)["settings"]  # type: ignore[misc]
    return parameter.annotation


def _parameters(factory: Callable[..., Any]) -> Mapping[str, inspect.Parameter]:
    """An annotation may name a type that the plugin imports only for its type checker."""
    return inspect.signature(factory, annotation_format=Format.FORWARDREF).parameters
