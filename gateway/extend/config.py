"""The whole config: found, read, laid over the plugins' defaults and typed."""

import os
import re
from collections.abc import Iterable, Iterator, Mapping
from contextlib import contextmanager
from pathlib import Path
from typing import Any

lazy import platformdirs

from sixgate.gateway.access.catalogue import Catalogue
from sixgate.gateway.extend import config_files as files
from sixgate.gateway.extend.components import ROLES, Component, component
from sixgate.gateway.extend.convert import Converter, as_table, by_spelling
from sixgate.gateway.extend.registry import PluginError, Registry
from sixgate.gateway.values.errors import ConfigError
from sixgate.gateway.values.notices import NoticeSettings
from sixgate.gateway.values.permission_settings import PermissionSettings
from sixgate.gateway.values.secrets import Redactor
from sixgate.gateway.values.settings import (
    AgentSettings,
    Budget,
    GatewaySettings,
    HttpSettings,
    MemorySettings,
    ModelFacts,
    NetworkSettings,
    PluginSettings,
    RetentionSettings,
    SafetySettings,
    StoreSettings,
    WebhookSettings,
)
from sixgate.gateway.values.text import child_key, suggestion

SYSTEM_CONFIG_DIR, SYSTEM_DATA_DIR = Path("/etc/sixgate"), Path("/var/lib/sixgate")
_SECTIONS: dict[str, Any] = {
    "gateway": GatewaySettings,
    "plugins": PluginSettings,
    "store": StoreSettings,
    "network": NetworkSettings,
    "http": HttpSettings,
    "webhooks": WebhookSettings,
    "models": dict[str, ModelFacts],
    "agents": dict[str, AgentSettings],
    "permissions": PermissionSettings,
    "budget": Budget,
    "safety": SafetySettings,
    "memory": MemorySettings,
    "retention": RetentionSettings,
    "notices": NoticeSettings,
}


class Config:
    """Build one with `load_config`, or from a mapping shaped like the file."""

    def __init__(
        self,
        table: Mapping[str, Any],
        *,
        file: Path | None = None,
        environ: Mapping[str, str] = os.environ,
        plugins: Iterable[object] = (),
        starter: bool = False,
    ) -> None:
        self.file, self._own_environ = file and file.absolute(), environ
        self.folder = file.absolute().parent if file else Path.cwd()
        """What relative paths start from."""
        kept = files.secrets_beside(self.folder, environ) if file else {}
        self.environ: Mapping[str, str] = {**kept, **environ} if kept else environ
        """With the secrets that are kept in files."""
        self._table, self._plugins, self._starter = table, list(plugins), starter
        self._converter = Converter(self.folder)
        with self.blamed():
            self.registry = Registry(one_section("plugins", table, self.folder, self.environ), self._plugins)
            self._read(self._layered(table, starter))
        self.redact = Redactor({*self._converter.secrets, *kept.values()})
        """Blanks every secret setting out of a text."""

    @property
    def data_dir(self) -> Path:
        return _data_dir(self.gateway, self.folder, self.environ)

    @property
    def sources(self) -> list[Path]:
        """The files that it was read from, which may hold secrets."""
        return [self.file, self.folder / files.SECRETS_FOLDER] if self.file else []

    def read_again(self) -> Config:
        if self.file is None:
            raise ConfigError("this config did not come from a file")
        return load_config(self.file, environ=self._own_environ, plugins=self._plugins)

    def overlaid(self, table: Mapping[str, Any]) -> Config:
        """A new config, with these settings laid over this one's."""
        whole = files.merged(self._table, table)
        return Config(whole, file=self.file, environ=self._own_environ, plugins=self._plugins, starter=self._starter)

    def section[T](self, name: str, kind: type[T]) -> T:
        if name not in self._sections:
            self._sections[name] = self._converter.convert(None, kind, name)
        section: T = self._sections[name]
        return section

    def has_section(self, name: str) -> bool:
        """Whether the operator wrote this top-level table, even an empty one."""
        return name in map(str.lower, self._table)

    def convert[T](self, table: object, kind: type[T], key: str) -> T:
        """Type a table that a plugin reads for itself, by the rules of the config's own. Raises `ConfigError`."""
        converted: T = self._converter.convert(table, kind, key)
        self.redact.add(self._converter.secrets)
        return converted

    def expanded(self, table: Mapping[str, Any]) -> dict[str, Any]:
        """With `${VAR}` filled in, for a table that comes from another file. Raises `ConfigError`."""
        return files.expanded(table, self.environ)

    def component(self, role: str, name: str) -> Component:
        """A stage, provider or channel by name. One with no table of its own is its kind, with default settings."""
        known = self.components[role]
        if name not in known:
            kinds = self.registry.named(ROLES[role].hook)
            if name.lower() not in kinds:
                raise ConfigError(f"there is no {role} `{name}`; {suggestion(name, {*known, *kinds})}")
            known[name] = component(role, name, None, self.registry, self._converter)
        return known[name]

    @contextmanager
    def blamed(self, key: str = "") -> Iterator[None]:
        """Name this file, and `key`, in a `ConfigError` from the block that does not yet say where."""
        try:
            yield
        except ConfigError as error:
            if not isinstance(error, PluginError):
                error.key = error.key or key
                error.source = error.source or self._source_of(error.key)
            raise

    def _layered(self, table: Mapping[str, Any], starter: bool) -> files.Table:
        written = files.with_overrides(files.expanded(table, self.environ), self.environ)
        defaults: files.Table = {}
        for _, offered in self.registry.call("sixgate_defaults", starter=starter, written=written):
            defaults = files.merged(defaults, offered)
        return files.merged(defaults, written)

    def _read(self, table: files.Table) -> None:
        kinds, roles = dict(_SECTIONS), {role.section: name for name, role in ROLES.items()}
        for name, (plugin, kind) in self.registry.named("sixgate_sections").items():
            if name in kinds or name in roles:
                raise PluginError(plugin, f"the section `{name}` is the gateway's own")
            kinds[name] = kind
        table = by_spelling(table, kinds | roles, "")
        self._sections = {
            name: self._converter.convert(table[name], kinds[name], name) for name in kinds if name in table
        }
        self.components: dict[str, dict[str, Component]] = {
            role: {
                name: component(role, name, value, self.registry, self._converter)
                for name, value in as_table(table.get(section), section).items()
            }
            for section, role in roles.items()
        }
        self.gateway = self.section("gateway", GatewaySettings)
        self.store: StoreSettings = self.section("store", StoreSettings)
        self.network = self.section("network", NetworkSettings)
        self.http: HttpSettings | None = self._sections.get("http")
        self.webhooks: WebhookSettings = self.section("webhooks", WebhookSettings)
        self.models = self.section("models", dict[str, ModelFacts])
        self.agents = self.section("agents", dict[str, AgentSettings])
        self.permissions = self.section("permissions", PermissionSettings)
        self.budget = self.section("budget", Budget)
        self.safety = self.section("safety", SafetySettings)
        self.memory = self.section("memory", MemorySettings)
        self.retention = self.section("retention", RetentionSettings)
        self.notices = self.section("notices", NoticeSettings)
        self.catalogue = Catalogue(self.notices, self.registry.listed("sixgate_locales"))
        for section in ("agents", "providers", "channels"):
            for name in as_table(table.get(section), section):
                if not re.fullmatch(r"[\w.-]{1,64}", name):
                    problem = "a name is up to 64 letters, digits, `_`, `-` and `.`"
                    raise ConfigError(problem, key=child_key(section, name))

    def _source_of(self, key: str) -> str:
        variable = files.OVERRIDE_PREFIX + key.upper().replace(".", "__")
        return f"${variable}" if variable in self.environ else str(self.file or "config")


def one_section(name: str, table: Mapping[str, Any], folder: Path, environ: Mapping[str, str]) -> Any:
    """Without the rest, which needs the plugins to be loaded and every secret to be set."""
    own = {name: next((value for key, value in table.items() if str(key).lower() == name), None)}
    written = files.with_overrides(files.expanded(own, environ), environ).get(name)
    return Converter(folder).convert(written, _SECTIONS[name], name)


def _data_dir(settings: GatewaySettings, folder: Path, environ: Mapping[str, str]) -> Path:
    if settings.data_dir:
        return settings.data_dir
    if state := environ.get("STATE_DIRECTORY"):
        return Path(state.partition(":")[0])
    if folder == SYSTEM_CONFIG_DIR:
        return SYSTEM_DATA_DIR
    return platformdirs.user_data_path("sixgate")


def data_dir_of(given: str | Path | None) -> Path:
    """Enough to reach a running daemon, from a shell that lacks its secrets."""
    path = config_path(given).absolute()
    try:
        settings = one_section("gateway", files.read_table(path), path.parent, os.environ)
    except ConfigError:
        return load_config(given, starter=True).data_dir
    return _data_dir(settings, path.parent, os.environ)


def usual_path() -> Path:
    usual = [platformdirs.user_config_path("sixgate") / f"config.{ending}" for ending in ("toml", "yaml", "yml")]
    return next(filter(os.path.exists, [*usual, SYSTEM_CONFIG_DIR / "config.toml"]), usual[0])


def config_path(given: str | Path | None, environ: Mapping[str, str] = os.environ) -> Path:
    """The config file to read: the one given, else `$SIXGATE_CONFIG`, else the usual one."""
    return Path(given or environ.get("SIXGATE_CONFIG") or usual_path())


def load_config(
    path: str | Path | None = None,
    *,
    environ: Mapping[str, str] = os.environ,
    plugins: Iterable[object] = (),
    starter: bool = False,
) -> Config:
    """Read `path`, else `$SIXGATE_CONFIG`, else the user's config directory.

    With `starter`, having no file at all is not an error: plugins supply a config that needs no key.
    """
    if not (path := config_path(path, environ)).exists() and path == usual_path():
        if starter:
            return Config({}, environ=environ, plugins=plugins, starter=True)
        raise ConfigError("there is no config file; write it with `sixgate init`, or pass --config", source=str(path))
    try:
        table = files.read_table(path)
    except ConfigError as error:
        error.source = "" if str(path) in error.problem else str(path)
        raise
    return Config(table, file=path, environ=environ, plugins=plugins)
