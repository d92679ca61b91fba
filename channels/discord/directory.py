"""Channels, roles and members, looked up and remembered."""

from collections.abc import Mapping, Sequence

from sixgate.channels.discord.api import Refusal, RestApi
from sixgate.channels.discord.objects import Member, Place, Role
from sixgate.channels.kit import Lookups

_PLACE_SECONDS = 86400  # a thread never changes its parent
_ROLE_SECONDS = 3600
_MEMBER_SECONDS = 60
_NOT_A_MEMBER = (10007, 10013)


class Directory:
    """A failed look-up raises `Refusal` or `HttpError`."""

    def __init__(self, api: RestApi, memberships: Mapping[str, Sequence[str]]) -> None:
        self._api = api
        self._memberships = memberships
        self.places = Lookups(self._place, seconds=_PLACE_SECONDS)
        self.roles = Lookups(self._roles, seconds=_ROLE_SECONDS)
        self.direct_chats = Lookups(self._open_direct_chat, seconds=_PLACE_SECONDS)
        self.members = Lookups(self._member, seconds=_MEMBER_SECONDS)

    @property
    def has_memberships(self) -> bool:
        """Whether servers or roles put people in groups."""
        return bool(self._memberships)

    async def place_of(self, channel: str, guild: str | None) -> Place:
        """Where a live event happened. Only one from a direct chat names no server."""
        return await self.places.get(channel) if guild else Place.direct(channel)

    async def groups_of(self, sender: str) -> list[str]:
        """The names in `memberships` that one of a person's servers or roles is listed under."""
        platform, _, user = sender.partition(":")
        if platform != "discord" or not user.isdecimal():
            return []
        return [name for name, sources in self._memberships.items() if await self._in_any(sources, user)]

    async def _in_any(self, sources: Sequence[str], user: str) -> bool:
        for guild, _, role in (source.partition(":") for source in sources):
            member = await self.members.get((guild, user))
            if member and role in ("", guild, *member.roles):  # @everyone has the server's id
                return True
        return False

    async def _place(self, id: str) -> Place:
        return await self._api.get(f"/channels/{id}", Place)

    async def _roles(self, guild: str) -> list[Role]:
        return await self._api.get(f"/guilds/{guild}/roles", list[Role])

    async def _open_direct_chat(self, user: str) -> Place:
        return await self._api.call("POST", "/users/@me/channels", Place, {"recipient_id": user})

    async def _member(self, pair: tuple[str, str]) -> Member | None:
        guild, user = pair
        try:
            return await self._api.get(f"/guilds/{guild}/members/{user}", Member)
        except Refusal as refusal:
            if refusal.code in _NOT_A_MEMBER:
                return None
            raise
