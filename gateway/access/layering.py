"""Laying the config's layers down, from the level to the person, to give the rights of a standing."""

from collections.abc import Collection
from typing import NamedTuple

from msgspec import structs

from sixgate.gateway.access.folders import Folders
from sixgate.gateway.access.roster import NamedLayers, Roster
from sixgate.gateway.values.budgets import limits_of
from sixgate.gateway.values.permission_settings import BUILT_IN_LEVELS, Layer
from sixgate.gateway.values.rights import Rights, Setting, Sponsor, cap, deny, flatten, literally, rights_from

_SHARED_BY_A_CHAT = ("tools", "hosts", "memory", "history")


class Standing(NamedTuple):
    """All that rights depend on. Parts with no layer of their own are blank, so that most senders share one."""

    level: str
    channel: str
    chat: str
    groups: tuple[str, ...]
    person: str
    private: bool
    sponsor: str = ""
    """The sender itself if it is a sponsor, or the sponsor whose end user it is."""
    sponsors_standing: Standing | None = None
    """Set for an end user."""


class Layering:
    """Works out rights from the config alone. Who has which standing is for `Permissions` to say."""

    def __init__(self, roster: Roster, folders: Folders) -> None:
        self._roster = roster
        self._folders = folders

    def rights_at(self, standing: Standing) -> Rights:
        """What someone of this standing may do."""
        groups = self._roster.groups
        shared = tuple(limit for name in standing.groups for limit in limits_of("group", groups[name].budget, name))
        rights = rights_from(standing.level, self._settings(standing))
        rights = structs.replace(rights, groups=standing.groups, shared_limits=shared)
        if standing.sponsor:
            rights = self._sponsored(rights, standing)
        if standing.private:
            return rights
        # Others write a group's history and could steer an owner's turn, so nobody there has more than the chat.
        chat = rights_from("user", self._chat_settings(standing))
        narrowed = {name: getattr(rights, name).intersection(getattr(chat, name)) for name in _SHARED_BY_A_CHAT}
        # Everyone there reads the reply, so one person's way to an agent's documents does not count.
        closed = literally(agent for agent in self._folders.keepers() if not chat.agents.permits(agent))
        return structs.replace(rights, agents=rights.agents.narrowed(("*",), closed), **narrowed)

    def explain(self, standing: Standing) -> dict[str, Setting]:
        """Each value and the layer that set it, with the chat's limits in a group."""
        settings = self._settings(standing)
        if not standing.private:
            shared = self._chat_settings(standing)
            names = (*_SHARED_BY_A_CHAT, *(f"deny_{name}" for name in _SHARED_BY_A_CHAT))
            settings |= {f"{name} (this chat's)": shared[name] for name in names if name in shared}
        return settings

    def _sponsored(self, rights: Rights, standing: Standing) -> Rights:
        """A sponsor's budget becomes one that it shares with its end users, who may do nothing that it may not."""
        if standing.sponsors_standing is None:
            pool = limits_of("group", rights, standing.sponsor)
            pools = (standing.sponsor, *rights.groups)
            sponsor = Sponsor(standing.sponsor, rights.messages_per_minute, pools, rights.storage_megabytes)
            return structs.replace(rights, sponsor=sponsor, shared_limits=(*rights.shared_limits, *pool))
        above = self.rights_at(standing.sponsors_standing)
        shared = tuple(dict.fromkeys(rights.shared_limits + above.shared_limits))
        return structs.replace(above.intersection(rights), sponsor=above.sponsor, shared_limits=shared)

    def _settings(self, standing: Standing, opened: Collection[str] = ()) -> dict[str, Setting]:
        """The layers laid down, less what no built-in wildcard covers. `opened` are folders to leave covered."""
        roster = self._roster
        settings = flatten(self._layers(standing))
        if roster.rank(standing.level) < roster.rank("user"):
            cap(settings, flatten(roster.levels["user"]))
        chat = roster.in_chat.get(standing.chat)
        if not standing.private and chat and chat.memory is not None and settings["memory"].value:
            settings["memory"] = Setting(chat.memory, f"chat {standing.chat}")
        if settings["memory"].built_in and (folders := self._others_folders(standing).difference(opened)):
            deny(settings, "deny_memory", literally(folders), "granted by name to others")
        if settings["agents"].built_in and (agents := self._others_agents(standing)):
            deny(settings, "deny_agents", literally(agents), "bound elsewhere, with documents")
        return settings

    def _chat_settings(self, standing: Standing) -> dict[str, Setting]:
        """The most that anyone has in a group: what a user has there, and the folders of the agent that is bound."""
        agent = next(iter(self._bound_at(standing)), "default")
        folders = self._folders.given_to(agent) if agent != "default" else set()
        settings = self._settings(standing._replace(level="user", groups=(), person=""), opened=folders)
        memory = settings["memory"]
        if folders and memory.layer != f"chat {standing.chat}":
            settings["memory"] = Setting(memory.value + literally(folders), f"{memory.layer}, agent {agent}")
        return settings

    def _others_folders(self, standing: Standing) -> set[str]:
        """The folders that some layer grants by name, unless it is a level below this one."""
        anywhere = [pattern for _, layer in self._roster.layers() for pattern in layer.memory or ()]
        below = [pattern for layer in self._levels_below(standing) for pattern in layer.memory or ()]
        return self._folders.named_in(anywhere) - self._folders.named_in(below)

    def _others_agents(self, standing: Standing) -> set[str]:
        """The agents with documents of their own that are bound only to other places, unless a level below has them."""
        places = (*self._roster.in_chat.values(), *self._roster.in_channel.values())
        bound = self._folders.keepers().intersection(place.agent for place in places)
        below = [name for layer in self._levels_below(standing) for name in layer.agents or ()]
        return bound.difference(self._bound_at(standing), below)

    def _levels_below(self, standing: Standing) -> list[Layer]:
        """What the operator wrote for the built-in levels under this one."""
        names = list(BUILT_IN_LEVELS)[: self._roster.rank(standing.level)]
        return [layer for name in names for source, layer in self._roster.levels[name] if source == f"level {name}"]

    def _bound_at(self, standing: Standing) -> list[str]:
        places = self._roster.in_chat.get(standing.chat), self._roster.in_channel.get(standing.channel)
        return [place.agent for place in places if place and place.agent]

    def _layers(self, standing: Standing) -> NamedLayers:
        roster = self._roster
        optional = [
            (f"channel {standing.channel}", roster.in_channel.get(standing.channel)),
            (f"chat {standing.chat}", roster.in_chat.get(standing.chat)),
            *((f"group {name}", roster.groups[name]) for name in standing.groups),
            (f"person {standing.person}", roster.people.get(standing.person)),
        ]
        return [*roster.levels[standing.level], *((name, layer) for name, layer in optional if layer is not None)]
