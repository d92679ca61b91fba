"""`[permissions]` with its ids and names checked, ready to look people up in."""

from collections.abc import Callable, Collection, Iterable, Mapping
lazy from difflib import get_close_matches

from sixgate.gateway.values.errors import ConfigError
from sixgate.gateway.values.messages import IdKind
from sixgate.gateway.values.permission_settings import BUILT_IN, BUILT_IN_LEVELS, Layer, PermissionSettings
from sixgate.gateway.values.text import child_key, suggestion

NamedLayers = list[tuple[str, Layer]]

BANNED = "banned"


class Roster:
    """Who and which chats the config names. Each platform's channel says what its ids look like."""

    def __init__(
        self,
        settings: PermissionSettings,
        platforms: Mapping[str, str],
        owners: Iterable[str],
        id_checks: Mapping[str, Callable[[str, IdKind], str]],
        normal_ids: Mapping[str, Callable[[str], str]],
    ) -> None:
        """`platforms` is by channel name; `owners` are those that channels vouch for; the last two are by platform."""
        self._id_checks = id_checks
        self._normal_ids = normal_ids
        self.platforms, self._settings = platforms, settings
        self._vouched = tuple(owners)
        self.levels = {name: self._level_layers(name, ()) for name in (*BUILT_IN_LEVELS, *settings.levels)}
        self.chats = self._ids(settings.chats, "permissions.chats", "group")
        self.in_channel = settings.in_channel
        self.in_chat = {
            self._exact_id(id, "permissions.in_chat", "chat"): place for id, place in settings.in_chat.items()
        }
        self.people = {self._exact_id(id, "permissions.people"): person for id, person in settings.people.items()}
        self.groups = settings.groups
        self.members = {
            name: self._ids(group.members, f"{child_key('permissions.groups', name)}.members")
            for name, group in settings.groups.items()
        }
        self.banned = self._ids(settings.banned, "permissions.banned")
        self.links = [self._link(accounts) for accounts in settings.links]
        self.listed = self._listed_levels()
        """Levels by sender or by `platform:*`."""
        self.wildcards = {id[:-2] for ids in (self.listed, *self.members.values()) for id in ids if id.endswith(":*")}
        """The platforms whose people are let in wholesale."""
        self._check_names()
        self._check_chats()

    def rank(self, level: str) -> int:
        """The place of a level among the built-in ones, which one of the operator's takes from its ancestor."""
        while level not in BUILT_IN_LEVELS:
            level = self._settings.levels[level].inherits or "guest"
        return list(BUILT_IN_LEVELS).index(level)

    def id_of(self, written: str, kind: IdKind = "person") -> str:
        """`platform:id`, from the ways in which people write it. Raises `ConfigError`."""
        prefix, colon, id = (part.strip() for part in written.partition(":"))
        platforms = set(self.platforms.values())
        if not colon or prefix.startswith("@"):  # an id may have colons of its own
            remote = platforms - {owner.partition(":")[0] for owner in self._vouched}
            if len(remote) != 1:
                raise ConfigError(
                    f'say which platform `{written}` is on, as in "{min(remote, default="PLATFORM")}:{written}"'
                )
            prefix, id = remote.pop(), written.strip()
        platform = self.platforms.get(prefix, prefix.lower())
        if platform not in platforms and get_close_matches(platform, platforms, cutoff=0.7):
            raise ConfigError(f"there is no platform `{prefix}`; {suggestion(platform, platforms)}")
        if not id or "*" in platform or ("*" in id and id != "*"):
            raise ConfigError(f'`{written}` is not an id; write the platform\'s own id, or "PLATFORM:*"')
        check = self._id_checks.get(platform)
        if check and id != "*" and (problem := check(id, kind)):
            hint = "write the platform's own id, not a user name: " if id.startswith("@") else ""
            raise ConfigError(f"`{written}` is not an id; {hint}{problem}")
        normal_id = self._normal_ids.get(platform, str)
        return f"{platform}:{normal_id(id)}"

    def is_group(self, chat: str) -> bool:
        """Whether the form of this `platform:id` shows that it is a group's."""
        platform, _, id = chat.partition(":")
        check = self._id_checks.get(platform)
        # A platform that describes a group's id as it does any chat's cannot tell the two apart.
        return check is not None and check("", "group") != check("", "chat") and not check(id, "group")

    def _ids(self, written: Iterable[str], key: str, kind: IdKind = "person") -> frozenset[str]:
        try:
            return frozenset(self.id_of(each, kind) for each in written)
        except ConfigError as error:
            raise ConfigError(error.problem, key=key) from None

    def _exact_id(self, written: str, key: str, kind: IdKind = "person") -> str:
        [id] = self._ids([written], key, kind)
        if id.endswith(":*"):
            raise ConfigError(f"a wildcard is refused here; name each one in place of `{written}`", key=key)
        return id

    def _link(self, written: Iterable[str]) -> tuple[str, ...]:
        accounts = {self._exact_id(id, "permissions.links") for id in written}
        if len(accounts) < 2:
            problem = 'a link needs two accounts or more, as in [["telegram:1001", "slack:U0123"]]'
            raise ConfigError(problem, key="permissions.links")
        return tuple(sorted(accounts))

    def _listed_levels(self) -> dict[str, str]:
        settings = self._settings
        listed = dict.fromkeys(self._ids(settings.guests, "permissions.guests"), "guest")
        listed |= dict.fromkeys(self._ids(settings.users, "permissions.users"), "user")
        listed |= {self._exact_id(id, "permissions.moderators"): "moderator" for id in settings.moderators}
        listed |= {id: person.level for id, person in self.people.items() if person.level}
        listed |= {self._exact_id(id, "permissions.owners"): "owner" for id in settings.owners}
        return listed | dict.fromkeys(self._vouched, "owner")

    def _level_layers(self, name: str, heirs: tuple[str, ...]) -> NamedLayers:
        own = self._settings.levels.get(name)
        key = child_key("permissions.levels", name)
        if name in BUILT_IN_LEVELS:
            if own and own.inherits:
                raise ConfigError("only a level of your own can say what it inherits", key=f"{key}.inherits")
            base = self._level_layers("user", ()) if name == "moderator" else [("built-in", BUILT_IN)]
            below = [*base, (f"built-in {name}", BUILT_IN_LEVELS[name])]
            return [*below, (f"level {name}", own)] if own else below
        assert own is not None
        # A misspelled built-in level would become a new one that nobody has, and its limits would not apply.
        if name == BANNED or (not own.inherits and get_close_matches(name.lower(), BUILT_IN_LEVELS, cutoff=0.75)):
            fix = suggestion(name.lower(), BUILT_IN_LEVELS)
            raise ConfigError(f"not a built-in level; {fix} (a level of your own needs `inherits`)", key=key)
        parent = own.inherits or "guest"
        self._check_level(parent, f"{key}.inherits")
        if parent in (*heirs, name):
            raise ConfigError("levels inherit from each other in a circle", key=f"{key}.inherits")
        return [*self._level_layers(parent, (*heirs, name)), (f"level {name}", own)]

    def _check_level(self, name: str, key: str) -> None:
        if name not in (known := {*BUILT_IN_LEVELS, *self._settings.levels}):
            raise ConfigError(f"there is no level `{name}`; {suggestion(name, known)}", key=key)

    def check_agents(self, agents: Collection[str], delegates: Collection[str]) -> None:
        """Raise `ConfigError` if a place is bound to something that is no agent."""
        for key, layer in self.layers():
            agent = getattr(layer, "agent", None)
            if agent in delegates:
                raise ConfigError("only an agent can answer here; use a delegation rule", key=f"{key}.agent")
            if agent and agent not in agents:
                raise ConfigError(f"there is no agent `{agent}`; {suggestion(agent, agents)}", key=key)

    def _check_names(self) -> None:
        for name in self.in_channel:
            if name not in self.platforms:
                problem = f"there is no such channel; {suggestion(name, self.platforms)}"
                raise ConfigError(problem, key=child_key("permissions.in_channel", name))
        for key, layer in self.layers():
            level = getattr(layer, "level", None)
            if level:
                self._check_level(level, f"{key}.level")
        for name, group in self.groups.items():
            if group.level and self.rank(group.level) > self.rank("user"):
                for member in group.members:
                    self._exact_id(member, f"{child_key('permissions.groups', name)}.members")

    def _check_chats(self) -> None:
        for written in self._settings.in_chat:
            chat = self.id_of(written, "chat")
            if self.is_group(chat) and not is_listed(chat, self.chats):
                problem = f'this group is not served, so its settings have no effect; add "{chat}" to permissions.chats'
                if close := get_close_matches(chat, self.chats, n=1, cutoff=0.8):
                    problem += f", or did you mean `{close[0]}`?"
                raise ConfigError(problem, key=child_key("permissions.in_chat", written))

    def layers(self) -> NamedLayers:
        """Every layer that the operator wrote, by its key in the config."""
        return written_layers(self._settings)


def written_layers(settings: PermissionSettings) -> NamedLayers:
    """The same as `Roster.layers`, for use before the channels that a roster needs are built."""
    sections = ("levels", "in_channel", "in_chat", "groups", "people")
    return [
        (child_key(f"permissions.{section}", name), layer)
        for section in sections
        for name, layer in getattr(settings, section).items()
    ]


def is_listed(id: str, ids: Collection[str]) -> bool:
    return id in ids or f"{id.partition(':')[0]}:*" in ids
