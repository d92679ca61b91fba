"""Finding plugins and asking them what they offer."""

import functools
import importlib.metadata
import inspect
import signal
import sys
import threading
from collections.abc import Iterable, Iterator
from contextlib import contextmanager
from importlib.machinery import ModuleSpec, SourceFileLoader
from importlib.util import module_from_spec
from pathlib import Path
from types import ModuleType
from typing import Any, NamedTuple

import pluggy

from sixgate.gateway.extend import hooks
from sixgate.gateway.values.errors import ConfigError, SixgateError
from sixgate.gateway.values.rights import Allowed
from sixgate.gateway.values.settings import PluginSettings
from sixgate.gateway.values.text import suggestion

API_VERSION = 1
LOAD_SECONDS = 30.0
_BUNDLED = ("sixgate.plugins.", "sixgate.channels.")
_HOOKS = [name for name in vars(hooks) if name.startswith("sixgate_")]


class PluginError(ConfigError):
    """A plugin failed to load or to answer a hook."""

    def __init__(self, plugin: str, problem: str) -> None:
        super().__init__(problem, source=f"plugin {plugin}")


class _Hung(BaseException):
    """Not an `Exception`, which the plugin might catch."""


@contextmanager
def answerable(plugin: str, doing: str) -> Iterator[None]:
    """Name the plugin if the block raises or hangs. Only a signal can end plain code, if the program has none set."""

    def give_up(number: int, frame: object) -> None:
        raise _Hung

    timed = threading.current_thread() is threading.main_thread() and signal.getsignal(signal.SIGALRM) is signal.SIG_DFL
    if timed:
        signal.signal(signal.SIGALRM, give_up)
        signal.setitimer(signal.ITIMER_REAL, LOAD_SECONDS)
    try:
        yield
    except SixgateError:
        raise
    except _Hung:
        raise PluginError(plugin, f"{doing} did not end within {LOAD_SECONDS:g} seconds") from None
    except (Exception, SystemExit) as error:
        raise PluginError(plugin, f"{doing} raised {error!r}") from error
    finally:
        if timed:
            signal.setitimer(signal.ITIMER_REAL, 0)
            signal.signal(signal.SIGALRM, signal.SIG_DFL)


@functools.cache
def _installed() -> list[importlib.metadata.EntryPoint]:
    entries = sorted(importlib.metadata.entry_points(group="sixgate"), key=lambda entry: entry.name)
    importlib.invalidate_caches()  # or the list of every installed distribution would stay in memory
    return entries


def _imported(file: Path) -> ModuleType:
    """Anew each time, so that a reload takes in changes."""
    name = f"sixgate_file_{file.stem}"
    spec = ModuleSpec(name, SourceFileLoader(name, str(file)), origin=str(file))
    module = sys.modules[name] = module_from_spec(spec)
    module.__file__ = str(file)
    # The loader's cached bytecode would miss an edit of the same length within the same second.
    exec(compile(file.read_bytes(), file, "exec"), vars(module))
    return module


class Offer(NamedTuple):
    """Something that a hook returned, with the plugin that it came from."""

    plugin: str
    value: Any


class Registry:
    """The installed plugins, and any modules or objects that an embedding program adds."""

    def __init__(self, settings: PluginSettings, extra: Iterable[object] = ()) -> None:
        self.origins: dict[str, str] = {}
        """Where each plugin came from, by its name."""
        self._manager = pluggy.PluginManager("sixgate")
        self._manager.add_hookspecs(hooks)
        installed = _installed()
        names = {entry.name for entry in installed}
        for name in set(settings.disable) - names:
            raise ConfigError(f"no plugin `{name}` is installed; {suggestion(name, names)}", key="plugins.disable")
        for entry in installed:
            bundled = entry.value.startswith(_BUNDLED)
            if entry.name not in settings.disable and (bundled or Allowed((settings.allow,)).permits(entry.name)):
                with answerable(entry.name, f"importing {entry.value}"):
                    self._register(entry.name, entry.load(), entry.value)
        for file in settings.files:
            with answerable(file.stem, f"importing {file}"):
                self._register(file.stem, _imported(file), str(file))
        for plugin in extra:
            self._register(getattr(plugin, "__name__", type(plugin).__name__), plugin, "the embedding program")

    def hooks_of(self, plugin: str) -> list[str]:
        return [hook.name for hook in self._manager.get_hookcallers(self._manager.get_plugin(plugin)) or ()]

    def only_bundled_answer(self, hook: str) -> bool:
        """Whether every plugin that has this hook comes with Sixgate."""
        plugins = (implementation.plugin_name for implementation in getattr(self._manager.hook, hook).get_hookimpls())
        return all(self.origins[plugin].startswith(_BUNDLED) for plugin in plugins)

    def call(self, hook: str, **arguments: object) -> Iterator[Offer]:
        """Each plugin's answer, in the order of loading but for hooks marked `tryfirst` or `trylast`.

        They are called one by one, so that a failure can name its plugin.
        """
        for implementation in sorted(getattr(self._manager.hook, hook).get_hookimpls(), key=self._place):
            with answerable(implementation.plugin_name, hook):
                answer = implementation.function(*(arguments[name] for name in implementation.argnames))
                answer = list(answer) if inspect.isgenerator(answer) else answer
            if answer is not None:
                yield Offer(implementation.plugin_name, answer)

    def listed(self, hook: str, **arguments: object) -> list[Any]:
        return [item for _, answer in self.call(hook, **arguments) for item in answer]

    def single(self, hook: str, **arguments: object) -> Any:
        """The answer to a hook that only one plugin may answer, or None."""
        offers = list(self.call(hook, **arguments))
        if len(offers) > 1:
            raise PluginError(offers[1].plugin, f"{hook} is already answered by plugin {offers[0].plugin}; disable one")
        return offers[0].value if offers else None

    def named(self, hook: str, **arguments: object) -> dict[str, Offer]:
        """What plugins offer, as a mapping or as objects with a `name`. A name can be claimed once."""
        offers: dict[str, Offer] = {}
        for plugin, answer in self.call(hook, **arguments):
            for name, value in answer.items() if hasattr(answer, "items") else ((item.name, item) for item in answer):
                if name in offers:
                    raise PluginError(plugin, f"`{name}` in {hook} is already taken by plugin {offers[name].plugin}")
                offers[name] = Offer(plugin, value)
        return offers

    def _place(self, implementation: pluggy.HookImpl) -> tuple[bool, bool, int]:
        return not implementation.tryfirst, implementation.trylast, list(self.origins).index(implementation.plugin_name)

    def _register(self, name: str, plugin: object, origin: str) -> None:
        if name in self.origins:
            raise PluginError(name, f"both {self.origins[name]} and {origin} have this name")
        if (needed := getattr(plugin, "SIXGATE_API", API_VERSION)) != API_VERSION:
            raise PluginError(name, f"it needs version {needed} of the plugin API, and this is version {API_VERSION}")
        for attribute in dir(plugin):
            self._check_hook(name, plugin, attribute)
        try:
            self._manager.register(plugin, name)
        except pluggy.PluginValidationError as error:
            raise PluginError(name, " ".join(str(error).split())) from None
        self.origins[name] = origin

    def _check_hook(self, name: str, plugin: object, attribute: str) -> None:
        """pluggy would ignore a misspelled or unmarked hook, and would never await an async one."""
        if attribute.startswith("sixgate_"):
            getattr(plugin, attribute)  # This loads a hook that is imported with `lazy`, which pluggy would not see.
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
