"""Who may answer a hand-off, and where they are told of one."""

from collections.abc import Iterator
from functools import cached_property
from itertools import chain, filterfalse
from typing import NamedTuple

from sixgate.gateway import Allowed, Channel, ConfigError, Host, Incoming, Refused, Rights, SessionKey, notice
from sixgate.plugins.handoff.settings import HandoffSettings
lazy from sixgate.plugins.commands.people import OPERATOR

_NOTHING = Allowed(((),))


class Desk(NamedTuple):
    """A chat in which a hand-off is shown."""

    chat: SessionKey
    memory: Allowed | None
    """The right to documents of those who read there. None for an owner's private chat."""


class Team:
    """The moderators and owners."""

    def __init__(self, host: Host) -> None:
        self._host = host
        self._permissions = host.people.permissions
        self._settings = host.section("handoff", HandoffSettings)
        self._written = self._settings.chat

    def chat(self) -> SessionKey | None:
        """The team's group, if the config names one. Raises `ConfigError` if their replies there would go unheard."""
        if not self._written:
            return None
        roster = self._permissions.roster
        try:
            platform, _, id = roster.id_of(self._written, "group").partition(":")
        except ConfigError as error:
            raise ConfigError(error.problem, key="handoff.chat") from None
        named = self._written.partition(":")[0].strip()
        channel = named if named in roster.platforms else self._channel_on(platform)
        if not channel or id == "*":
            raise ConfigError("name one group on a channel that is in the config", key="handoff.chat")
        if not self._permissions.serves(SessionKey(channel, id)):
            raise ConfigError(f"add `{platform}:{id}` to `permissions.chats`, so that it is heard", key="handoff.chat")
        return SessionKey(channel, id)

    def can_call(self, message: Incoming) -> bool:
        """Whether a person wrote this in a chat, and someone would hear of their call."""
        in_chat = message.session.channel in self._host.post.buses and not (message.unprompted or message.awaited)
        return in_chat and self._settings.calls_per_hour > 0 and self.can_be_told(message.sender)

    def includes(self, rights: Rights) -> bool:
        """By level, since a right that is granted for one chat must not open other people's conversations."""
        roster = self._permissions.roster
        return roster.rank(rights.level) >= roster.rank("moderator")

    async def require(self, person: str, command: str) -> None:
        """Raise `Refused` unless this person is on the team and may use a command."""
        if person != OPERATOR and not await self._may(person, command):
            raise Refused(notice("Only moderators can read or answer a hand-off."))

    async def require_rank(self, by: str, person: str) -> None:
        """Keep a moderator out of an owner's conversation."""
        if by != OPERATOR and await self._rank(person) > await self._rank(by):
            raise Refused(notice("You cannot take over from someone of a higher level."))

    def can_be_told(self, person: str) -> bool:
        """Whether anyone else would hear of this person's call. It asks no platform."""
        return bool(self._written) or any(self._members(person))

    async def desks(self, person: str, *, patient: bool) -> list[Desk]:
        """The chats in which this person's hand-off is shown, going by the rights of the moment.

        If it is `patient`, a channel that has not yet connected raises `NotConnected`, and is not passed over.
        """
        if chat := self.chat():
            return [Desk(chat, self._memory_in(chat))]
        found = []
        for member in list(self._members(person)):
            if patient:
                self._host.post.identity(self._channel_on(member.partition(":")[0]))
            if await self._may(member, "reply") and (chat := await self._host.post.private_chat(member)):
                found.append(Desk(chat, await self.memory_of(member)))
        return found

    async def memory_of(self, person: str) -> Allowed | None:
        """A person's right to documents. None for an owner or the operator, who see everything."""
        if person == OPERATOR or self._permissions.is_owner(person):
            return None
        rights = await self._rights(person)
        return rights.memory if rights else _NOTHING

    def _memory_in(self, group: SessionKey) -> Allowed:
        """What any moderator has in a group, which is never more than the group itself has."""
        standing = self._permissions.standing_with((), "", group, private=False, wildcard=False, otherwise="moderator")
        return self._permissions.rights_at(standing).memory if standing else _NOTHING

    def _members(self, but: str) -> Iterator[str]:
        """Those who are moderators or owners by name, and can be reached."""
        permissions = self._permissions
        listed, granted = permissions.roster.listed, permissions.granted
        for person in chain(listed, filterfalse(listed.__contains__, granted)):
            if (granted.get(person) or listed[person]) in self._levels and person != but:
                platform, _, id = person.partition(":")
                if platform in self._reachable and id != "*" and not permissions.is_banned(person):
                    yield person

    @cached_property
    def _levels(self) -> set[str]:
        roster = self._permissions.roster
        return {level for level in roster.levels if roster.rank(level) >= roster.rank("moderator")}

    @cached_property
    def _reachable(self) -> set[str]:
        """The platforms that can write to someone unasked. A program or a terminal has nobody watching it."""
        platforms = set()
        for platform in self._permissions.roster.platforms.values():
            channel = self._host.channels.get(self._channel_on(platform))
            if channel and not channel.awaits_replies and type(channel).private_chat is not Channel.private_chat:
                platforms.add(platform)
        return platforms

    async def _rights(self, person: str) -> Rights | None:
        platform, _, id = person.partition(":")
        channel = self._channel_on(platform)
        return await self._permissions.resolve(person, SessionKey(channel, id), True) if channel else None

    async def _may(self, person: str, command: str) -> bool:
        rights = await self._rights(person)
        return rights is not None and self.includes(rights) and rights.commands.permits(command, f"/{command}")

    async def _rank(self, person: str) -> int:
        roster = self._permissions.roster
        level = await self._permissions.level_of(person) or ""
        return roster.rank(level) if level in roster.levels else 0

    def _channel_on(self, platform: str) -> str:
        return next((name for name, each in self._permissions.roster.platforms.items() if each == platform), "")
