"""What one sender may do in one place."""

import functools
import re
from collections.abc import Iterable, Mapping
from fnmatch import translate
from typing import Any
lazy import glob

from msgspec import Struct, structs

from sixgate.gateway.values.budgets import Limit
from sixgate.gateway.values.models import Model
from sixgate.gateway.values.permission_settings import BUILT_IN, BUILT_IN_LEVELS, InjectionPolicy, Layer

# No wildcard in the first part, or `*file` would be all of `file`. No digit first, as in a public IPv6 address.
_GROUP = re.compile(r"[^\W\d][\w.-]*(::.*)?")
_AT_MOST = " (at most)"
_STRICTEST_FIRST = ("refuse", "outside", "log")


class Allowed(Struct, frozen=True, cache_hash=True):
    """A set of names, given by patterns. To be in it, a name must match each list in `allow` and nothing in `deny`."""

    allow: tuple[tuple[str, ...], ...]
    deny: tuple[str, ...] = ()

    def permits(self, *aliases: str) -> bool:
        """Whether the set holds a thing that goes by any of these names."""
        return _permits(self, aliases)

    def permits_documents(self, sources: Iterable[str]) -> bool:
        """Whether a `memory` right covers all these knowledge sources, and so an answer that could draw on them."""
        return all(self.permits(f"knowledge:{name}") for name in sources)

    def narrowed(self, patterns: tuple[str, ...], deny: tuple[str, ...] = ()) -> Allowed:
        return Allowed(self.allow if patterns in (("*",), *self.allow) else (*self.allow, patterns), self.deny + deny)

    def intersection(self, other: Allowed) -> Allowed:
        """The names that are in both sets."""
        return Allowed(tuple(dict.fromkeys(self.allow + other.allow)), tuple(dict.fromkeys(self.deny + other.deny)))


@functools.lru_cache(maxsize=4096)
def _permits(allowed: Allowed, aliases: tuple[str, ...]) -> bool:
    return all(matches(patterns, aliases) for patterns in allowed.allow) and not matches(allowed.deny, aliases)


@functools.lru_cache(maxsize=4096)
def matches(patterns: tuple[str, ...], names: tuple[str, ...]) -> bool:
    """Whether any pattern matches any of the names. A group, as `file` or `file::`, matches all that is in it."""
    groups = [f"{pattern.removesuffix('::')}::*" for pattern in patterns if _GROUP.fullmatch(pattern)]
    return any(re.match(translate(pattern), name, re.IGNORECASE) for pattern in (*patterns, *groups) for name in names)


class Sponsor(Struct, frozen=True):
    """A sender that calls for end users of its own, as a trusted API key does. Its limits bound them all together."""

    id: str
    messages_per_minute: float
    pools: tuple[str, ...]
    """The names under which their spending is summed: the sponsor's id, and its groups."""
    storage_megabytes: float


class Rights(Struct, frozen=True, kw_only=True):
    """Each field is described under the setting of the same name in the manual. `inf` is no limit."""

    level: str
    groups: tuple[str, ...] = ()
    shared_limits: tuple[Limit, ...] = ()
    """The budgets of those groups, and of the sponsor."""
    sponsor: Sponsor | None = None
    """Set for a sponsor and for each of its end users."""
    tools: Allowed
    models: Allowed
    commands: Allowed
    agents: Allowed
    hosts: Allowed
    memory: Allowed
    history: Allowed
    grants: Allowed
    approve: bool
    manage_chat: bool
    choose_model: bool
    replace_prompt: bool
    escalate: bool
    stream: bool
    max_tier: float
    context_tokens: float
    output_tokens: float
    messages_per_minute: float
    tokens_per_hour: float
    usd_per_day: float
    usd_per_month: float
    storage_megabytes: float
    injection: InjectionPolicy
    custom: Mapping[str, Any]

    def may_use(self, model: Model) -> bool:
        return model.tier <= self.max_tier and self.models.permits(model.id)

    def narrowed(self, *, tools: tuple[str, ...], hosts: tuple[str, ...], memory: tuple[str, ...]) -> Rights:
        """These rights within an agent's capabilities. Nothing here can widen them."""
        if tools == hosts == memory == ("*",):
            return self
        return structs.replace(
            self,
            tools=self.tools.narrowed(tools),
            hosts=self.hosts.narrowed(hosts),
            memory=self.memory.narrowed(memory),
        )

    def intersection(self, newer: Rights) -> Rights:
        """What both allow, under the newer one's level: for a turn whose sender's rights change while it runs."""
        lesser: dict[str, object] = {}
        for name in self.__struct_fields__:
            ours, theirs = getattr(self, name), getattr(newer, name)
            if isinstance(ours, Allowed):
                lesser[name] = ours.intersection(theirs)
            elif isinstance(ours, bool | int | float):
                lesser[name] = min(ours, theirs)
        return structs.replace(newer, **lesser)


class Setting(Struct, frozen=True):
    """One value, and the layer that set it."""

    value: Any
    layer: str

    @property
    def built_in(self) -> bool:
        """Whether it is a default, which the operator did not write."""
        return self.layer.startswith("built-in")


def deny(settings: dict[str, Setting], name: str, patterns: tuple[str, ...], source: str) -> None:
    """Add patterns to the `deny_` list of this name."""
    if before := settings.get(name):
        settings[name] = Setting(before.value + patterns, f"{before.layer}, {source}")
    else:
        settings[name] = Setting(patterns, source)


def literally(names: Iterable[str]) -> tuple[str, ...]:
    """Patterns that match just these names."""
    return tuple(map(glob.escape, sorted(names)))


def flatten(layers: Iterable[tuple[str, Layer]]) -> dict[str, Setting]:
    """Each setting's final value and the layer, or for denials the layers, that it came from."""
    settings: dict[str, Setting] = {}
    for source, layer in layers:
        for name in Layer.__struct_fields__:
            value = getattr(layer, name)
            if name == "custom":
                settings |= {f"custom.{key}": Setting(item, source) for key, item in value.items()}
            elif not name.startswith("deny_"):
                if value is not None:
                    settings[name] = Setting(value, source)
            elif value:
                deny(settings, name, value, source)
    return settings


def cap(settings: dict[str, Setting], ceiling: Mapping[str, Setting]) -> None:
    """Lower each built-in value to the ceiling's, and take on its denials, but for those that a level grants back."""
    for name, limit in ceiling.items():
        if name.startswith("deny_"):
            own = settings[name.removeprefix("deny_")]
            granted = own.value if own.layer.startswith("level ") else ()
            if kept := tuple(pattern for pattern in limit.value if pattern not in granted):
                deny(settings, name, kept, limit.layer)
        elif limit.built_in or name not in settings or not settings[name].built_in:
            continue
        elif isinstance(limit.value, tuple):
            settings[f"{name}{_AT_MOST}"] = limit
        elif name == "injection":
            settings[name] = min(settings[name], limit, key=lambda each: _STRICTEST_FIRST.index(each.value))
        else:
            settings[name] = min(settings[name], limit, key=lambda each: each.value)


def rights_from(level: str, settings: Mapping[str, Setting]) -> Rights:
    values: dict[str, Any] = {"level": level, "custom": {}}
    for name, setting in settings.items():
        if name.startswith("custom."):
            values["custom"][name.removeprefix("custom.")] = setting.value
        elif name.startswith("deny_") or name.endswith(_AT_MOST):
            continue
        elif isinstance(setting.value, tuple):
            denied = settings.get(f"deny_{name}")
            limit = settings.get(f"{name}{_AT_MOST}")
            allow = (setting.value, limit.value) if limit else (setting.value,)
            values[name] = Allowed(allow, denied.value if denied else ())
        else:
            values[name] = setting.value
    return Rights(**values)


UNLIMITED = rights_from("owner", flatten([("", BUILT_IN), ("", BUILT_IN_LEVELS["owner"])]))
