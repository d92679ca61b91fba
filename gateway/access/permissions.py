"""Resolving a sender's rights."""

import functools
import logging
from collections.abc import Callable, Iterable, Mapping, Sequence
from typing import Protocol, runtime_checkable

import trio
from msgspec import structs

from sixgate.gateway.access.folders import Folders
from sixgate.gateway.access.layering import Layering, Standing
from sixgate.gateway.access.links import Links
from sixgate.gateway.access.roster import BANNED, Roster, is_listed
from sixgate.gateway.values.errors import Refused
from sixgate.gateway.values.messages import SessionKey
from sixgate.gateway.values.notices import notice
from sixgate.gateway.values.permission_settings import BUILT_IN_LEVELS
from sixgate.gateway.values.rights import Rights, Setting

log = logging.getLogger(__name__)

_MEMBERSHIP_SECONDS = 10
_UNCHECKED = notice("I could not check your permissions just now. Please try again shortly.")


@runtime_checkable
class Membership(Protocol):
    """Says who belongs to the groups in `[permissions.groups]`. A channel may be one too.

    One that can name only certain groups may list them in an attribute `known_groups`.
    """

    async def groups_of(self, sender: str) -> Iterable[str]:
        """Asked for every message, so cache what is slow. If this fails, the sender is refused."""


class Platform(Protocol):
    """What permissions need to know of a channel."""

    @property
    def platform(self) -> str: ...

    async def is_outsider(self, sender: str) -> bool: ...

    async def has_username(self, person: str, username: str) -> bool: ...


class Permissions:
    """Works out a sender's rights in a place. Every way to a tool, an agent or a document checks those rights."""

    def __init__(
        self,
        roster: Callable[[], Roster],
        folders: Callable[[], Folders],
        memberships: Sequence[Membership],
        channels: Mapping[str, Platform],
    ) -> None:
        """The roster and the folders are made on first use, since they depend on channels and agents."""
        self._make_roster = roster
        self._make_folders = folders
        self.granted: dict[str, str] = {}
        """Levels and bans given from chat or the CLI, as the store has them."""
        self.sponsors: set[str] = set()
        """Senders that call for end users, who are the senders `SPONSOR:ID`. A channel adds them in its factory."""
        self.links = Links(lambda: self.roster.links)
        """Which accounts are one person's."""
        self.successor: Permissions | None = None
        """Those of the config that a reload has put in this one's place."""
        self._memberships, self._channels = memberships, channels
        self.rights_at = functools.lru_cache(maxsize=4096)(lambda standing: self._layering.rights_at(standing))

    def add_folder(self, name: str, agents: tuple[str, ...]) -> None:
        """Declare `knowledge:NAME` and the agents that have it, so that rights keep both from other people."""
        self.folders.add(name, agents)
        self.rights_at.cache_clear()

    @functools.cached_property
    def roster(self) -> Roster:
        """`[permissions]`, checked."""
        return self._make_roster()

    @functools.cached_property
    def folders(self) -> Folders:
        """Which agents have which knowledge folders."""
        return self._make_folders()

    @functools.cached_property
    def _layering(self) -> Layering:
        return Layering(self.roster, self.folders)

    @property
    def in_force(self) -> Permissions:
        """These, or after a reload those of the latest config."""
        return self.successor.in_force if self.successor else self

    async def resolve(self, sender: str, session: SessionKey, private: bool) -> Rights | None:
        """None for a stranger, someone banned, or a group that is not served. Raises `Refused` if it cannot tell."""
        standing = await self.standing(sender, session, private)
        rights = standing and self.rights_at(standing)
        return await self._after_reload(rights, sender, session, private) if rights and self.successor else rights

    async def _after_reload(self, rights: Rights, sender: str, session: SessionKey, private: bool) -> Rights | None:
        """What both configs allow. The new rights alone could open a folder or a tool that only the old config has."""
        latest = self.in_force
        channel = self._name_in(latest, session.channel)
        if channel is None:
            return rights  # the new config lacks the channel, so it says nothing of this place
        newer = await latest.resolve(sender, structs.replace(session, channel=channel), private)
        if newer and newer.level not in self.roster.levels:
            newer = structs.replace(newer, level=list(BUILT_IN_LEVELS)[latest.roster.rank(newer.level)])
        return newer and rights.intersection(newer)

    def _name_in(self, latest: Permissions, channel: str) -> str | None:
        """A channel's name in a later config. If it is gone, a new one on its platform is taken to be it, renamed."""
        before = self.roster.platforms
        names = [name for name, platform in latest.roster.platforms.items() if platform == before[channel]]
        if channel in names:
            return channel
        return next((name for name in names if name not in before), None)

    async def standing(self, sender: str, session: SessionKey, private: bool) -> Standing | None:
        """What `resolve` goes by, after asking who is in which group."""
        roster = self.roster
        if not (private or self.serves(session)):
            return None
        by_name = sender in roster.listed or sender.partition(":")[0] not in roster.wildcards
        wildcard = by_name or not await self._is_outsider(sender, session)
        groups = await self._groups_of(sender, wildcard) if roster.groups else ()
        standing = self.standing_with(groups, sender, session, private, wildcard)
        if standing and (sponsor := self._sponsor_of(sender)):
            above = await self.standing(sponsor, session, private)
            return above and self._under(standing, above)
        return standing

    def _under(self, end_user: Standing, sponsor: Standing) -> Standing:
        """An end user's standing, at a level no higher than the sponsor's."""
        rank = self.roster.rank
        level = min(end_user.level, sponsor.level, key=rank)
        return end_user._replace(level=level, sponsor=sponsor.sponsor, sponsors_standing=sponsor)

    def _sponsor_of(self, sender: str) -> str:
        """The sponsor of an end user, or "" for anyone else."""
        sponsor = sender.rpartition(":")[0]
        return sponsor if sponsor in self.sponsors else ""

    def standing_with(
        self,
        groups: tuple[str, ...],
        sender: str,
        session: SessionKey,
        private: bool,
        wildcard: bool = True,
        otherwise: str | None = None,
    ) -> Standing | None:
        """The standing of a sender whose groups are known. Without `wildcard`, `platform:*` does not let them in.

        `otherwise` is the level to assume for a stranger.
        """
        roster = self.roster
        chat = self._chat_id(session)
        level = self._level(sender, groups, wildcard) or otherwise
        if level is None or level == BANNED:
            return None
        person = sender if sender in roster.people else ""
        sponsor = sender if sender in self.sponsors else ""
        return Standing(
            level, session.channel, chat if chat in roster.in_chat else "", groups, person, private, sponsor
        )

    @property
    def has_memberships(self) -> bool:
        """Whether a platform or a plugin can put people in groups, beside those that the config lists."""
        return any(map(self.has_unlisted_members, self.roster.groups))

    def has_unlisted_members(self, group: str) -> bool:
        """Whether a platform or a plugin can put people in this group."""
        return any(group in getattr(each, "known_groups", [group]) for each in self._memberships)

    def listed_groups(self, sender: str) -> tuple[str, ...]:
        """The groups whose `members` hold this sender."""
        return tuple(name for name, members in self.roster.members.items() if is_listed(sender, members))

    async def level_of(self, sender: str) -> str | None:
        """A level, `BANNED`, or None for a stranger."""
        return self._level(sender, await self._groups_of(sender))

    def serves(self, group: SessionKey) -> bool:
        return is_listed(self._chat_id(group), self.roster.chats)

    def owners(self) -> list[str]:
        return [id for id in self.roster.listed | self.granted if self.is_owner(id)]

    def is_owner(self, person: str) -> bool:
        """By name, in the config or by a grant."""
        return self._level(person, ()) == "owner"

    def is_banned(self, person: str) -> bool:
        """By the config or by a grant, on this account or on one that is linked with it."""
        return self._level(person, ()) == BANNED

    def banned_accounts(self, person: str) -> list[str]:
        """Those of a person's accounts that a ban names."""
        return [account for account in self.links.accounts(person) if self._has_own_ban(account)]

    def _has_own_ban(self, account: str) -> bool:
        roster = self.roster
        if account in roster.banned:
            return True
        if roster.listed.get(account) == "owner":
            return False
        return self.granted.get(account) == BANNED or bool(roster.banned and is_listed(account, roster.banned))

    async def has_username(self, person: str, username: str) -> bool:
        """Whether the person's platform still knows them by this @name."""
        channel = next((each for each in self._channels.values() if person.startswith(f"{each.platform}:")), None)
        return channel is not None and await channel.has_username(person, username)

    def agent_for(self, session: SessionKey) -> str:
        for place in self.roster.in_chat.get(self._chat_id(session)), self.roster.in_channel.get(session.channel):
            if place and place.agent:
                return place.agent
        return "default"

    def explain(self, standing: Standing) -> dict[str, Setting]:
        """Each value and the layer that set it, with the chat's limits in a group."""
        return self._layering.explain(standing)

    def _level(self, sender: str, groups: tuple[str, ...], wildcard: bool = True) -> str | None:
        if not (self.sponsors and self._sponsor_of(sender)):
            return self._given_level(sender, groups, wildcard)
        # Whoever holds the sponsor's key can name any end user, so none of them can be an owner.
        level = self._given_level(sender, groups, wildcard=False)
        if level is None or (level != BANNED and self.roster.rank(level) == self.roster.rank("owner")):
            return "user"
        return level

    def _given_level(self, sender: str, groups: tuple[str, ...], wildcard: bool) -> str | None:
        roster = self.roster
        listed, granted = roster.listed.get(sender), self.granted.get(sender)
        if sender in roster.banned:
            return BANNED
        if listed == "owner":  # the config's owners cannot be locked out from chat
            return listed
        if self.banned_accounts(sender):
            return BANNED
        if granted in roster.levels:
            return granted
        if listed:
            return listed
        if by_group := [level for name in reversed(groups) if (level := roster.groups[name].level)]:
            return max(by_group, key=roster.rank)
        return roster.listed.get(f"{sender.partition(':')[0]}:*") if wildcard else None

    async def _is_outsider(self, sender: str, session: SessionKey) -> bool:
        try:
            return await self._channels[session.channel].is_outsider(sender)
        except Exception as error:
            log.error("%s could not look %s up: %r", session.channel, sender, error)
            raise Refused(_UNCHECKED) from error

    async def _groups_of(self, sender: str, wildcard: bool = True) -> tuple[str, ...]:
        members = self.roster.members
        found = {
            name for name in members if (is_listed(sender, members[name]) if wildcard else sender in members[name])
        }
        for membership in self._memberships:
            try:
                with trio.fail_after(_MEMBERSHIP_SECONDS):
                    found.update(await membership.groups_of(sender))
            except Exception as error:  # a group can carry a denial, so not knowing has to mean no
                log.error("%s could not say which groups %s is in: %r", type(membership).__name__, sender, error)
                raise Refused(_UNCHECKED) from error
        return tuple(name for name in self.roster.groups if name in found)

    def _chat_id(self, session: SessionKey) -> str:
        return f"{self.roster.platforms[session.channel]}:{session.chat}"
