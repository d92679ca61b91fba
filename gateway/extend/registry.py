"""Finding plugins and asking them what they offer."""

import importlib.metadata
import inspect
from collections.abc import Iterable, Iterator
from typing import Any, NamedTuple

import pluggy

from sixgate.gateway.errors import ConfigError, SixgateError
from sixgate.gateway.extend import hooks
from sixgate.gateway.text import suggestion

_HOOKS = [name for name in vars(hooks) if name.startswith("sixgate_")]


class PluginError(ConfigError):
    def __init__(self, plugin: str, problem: str) -> None:
        super().__init__(problem, source=f"plugin {plugin}")


class Offer(NamedTuple):
    plugin: str
    value: Any


class Registry:
    """The installed plugins, and any modules or objects that an embedding program adds."""

    def __init__(self, extra: Iterable[object] = ()) -> None:
        self.origins: dict[str, str] = {}
        """Where each plugin came from, by its name."""
        self._manager = pluggy.PluginManager("sixgate")
        self._manager.add_hookspecs(hooks)
        for entry in sorted(importlib.metadata.entry_points(group="sixgate"), key=lambda entry: entry.name):
            try:
                plugin = entry.load()
            except Exception as error:
                raise PluginError(entry.name, f"cannot import {entry.value}: {error!r}") from error
            self._register(entry.name, plugin, entry.value)
        for plugin in extra:
            self._register(getattr(plugin, "__name__", type(plugin).__name__), plugin, "the embedding program")

    def hooks_of(self, plugin: str) -> list[str]:
        return [hook.name for hook in self._manager.get_hookcallers(self._manager.get_plugin(plugin)) or ()]

    def call(self, hook: str, **arguments: object) -> Iterator[Offer]:
        """Each plugin's answer. They are called one by one, so that a failure can name its plugin."""
        for implementation in getattr(self._manager.hook, hook).get_hookimpls():
            try:
                answer = implementation.function(*(arguments[name] for name in implementation.argnames))
                answer = list(answer) if inspect.isgenerator(answer) else answer
            except SixgateError:
                raise
            except Exception as error:
                raise PluginError(implementation.plugin_name, f"{hook} raised {error!r}") from error
            if answer is not None:
                yield Offer(implementation.plugin_name, answer)

    def listed(self, hook: str, **arguments: object) -> list[Any]:
        return [item for _, answer in self.call(hook, **arguments) for item in answer]

    def named(self, hook: str, **arguments: object) -> dict[str, Offer]:
        """What plugins offer, as a mapping or as objects with a `name`. A name can be claimed once."""
        offers: dict[str, Offer] = {}
        for plugin, answer in self.call(hook, **arguments):
            for name, value in answer.items() if hasattr(answer, "items") else ((item.name, item) for item in answer):
                if name in offers:
                    raise PluginError(plugin, f"`{name}` in {hook} is already taken by plugin {offers[name].plugin}")
                offers[name] = Offer(plugin, value)
        return offers

    def _register(self, name: str, plugin: object, origin: str) -> None:
        if name in self.origins:
            raise PluginError(name, f"both {self.origins[name]} and {origin} have this name")
        for attribute in dir(plugin):
            self._check_hook(name, plugin, attribute)
        try:
            self._manager.register(plugin, name)
        except pluggy.PluginValidationError as error:
            raise PluginError(name, " ".join(str(error).split())) from None
        self.origins[name] = origin

    def _check_hook(self, name: str, plugin: object, attribute: str) -> None:
        """pluggy would ignore a misspelled or unmarked hook, and would never await an async one."""
        options = self._manager.parse_hookimpl_opts(plugin, attribute)
        if options is None:
            if attribute in _HOOKS:
                raise PluginError(name, f"{attribute} needs the @hookimpl decorator")
            return
        hook, function = options.get("specname") or attribute, getattr(plugin, attribute)
        if hook not in _HOOKS:
            raise PluginError(name, f"there is no hook {hook}; {suggestion(hook, _HOOKS)}")
        if inspect.iscoroutinefunction(function) or inspect.isasyncgenfunction(function):
            raise PluginError(name, f"{hook} must be a plain `def`; put async work on the objects that it returns")
        if options.get("wrapper") or options.get("hookwrapper"):
            raise PluginError(name, f"{hook} cannot be a wrapper; hooks only register things")
