"""Who people are, and what they belong to."""

import logging
import math
from collections.abc import Mapping, Sequence

import trio
from msgspec import Struct

from sixgate.channels.kit import Locale, Lookups, Warnings
from sixgate.channels.slack.api import Answer, Page, Refusal, WebApi
from sixgate.gateway import Cache, HttpError

log = logging.getLogger(__name__)

_PERSON_SECONDS, _MEMBERS_SECONDS = 600, 60
_CALL_SECONDS = 5
_LOCALE_SECONDS = 1  # Slack wants each event acknowledged within three
_LOCALE_PAUSE_SECONDS = 30


class _InOrganisation(Struct, frozen=True):
    """On Enterprise Grid, `team_id` is only one of the workspaces that a person belongs to."""

    enterprise_id: str = ""
    teams: tuple[str, ...] | None = None


class _Person(Struct, frozen=True):
    team_id: str = ""
    enterprise_user: _InOrganisation | None = None
    real_name: str = ""
    locale: str | None = None
    tz: str | None = None
    is_restricted: bool = False
    is_ultra_restricted: bool = False
    is_stranger: bool = False
    deleted: bool = False
    """The account has been deactivated."""


class _AboutPerson(Answer):
    user: _Person = _Person()


class _Members(Page):
    users: list[str] = []
    members: list[str] = []


class Directory:
    team = ""

    def __init__(self, api: WebApi, memberships: Mapping[str, Sequence[str]]) -> None:
        self._api, self._memberships = api, memberships
        self._warnings = Warnings(log)
        self._people = Lookups(self._person, seconds=_PERSON_SECONDS)
        self._members = Lookups(self._members_of, seconds=_MEMBERS_SECONDS)
        self._locales: Cache[str, Locale] = Cache(10_000)
        self._paused_until = -math.inf

    async def name_of(self, user: str) -> str:
        try:
            return (await self._people.get(user)).real_name
        except (Refusal, HttpError) as error:
            self._warnings.warn(f"A person's name could not be looked up: {error}")
            return ""

    async def locale_of(self, user: str) -> Locale:
        """While Slack is slow or refuses, the last answer serves, so that a backlog does not wait once a message."""
        if trio.current_time() >= self._paused_until:
            try:
                with trio.fail_after(_LOCALE_SECONDS):
                    person = await self._people.get(user)
                self._locales.put(user, Locale(person.locale or "", person.tz or "", person.real_name))
            except (Refusal, HttpError, trio.TooSlowError) as error:
                self._paused_until = trio.current_time() + _LOCALE_PAUSE_SECONDS
                self._warnings.warn(f"A person's language and time zone could not be looked up: {error!r}")
        return self._locales.get(user) or Locale()

    async def is_outsider(self, sender: str) -> bool:
        person = await self._people.get(sender.removeprefix("slack:"))
        grid = person.enterprise_user or _InOrganisation()
        # An app that is installed for a whole organisation has the organisation's id as its team.
        is_member = self.team in (person.team_id, grid.enterprise_id, *(grid.teams or ()))
        is_guest = person.is_restricted or person.is_ultra_restricted
        return not is_member or is_guest or person.is_stranger or person.deleted

    async def groups_of(self, sender: str) -> list[str]:
        platform, _, user = sender.partition(":")
        sources = self._memberships.items() if platform == "slack" else ()
        return [name for name, ids in sources for id in ids if user in await self._members.get(id)]

    async def _person(self, user: str) -> _Person:
        params = {"user": user, "include_locale": "true"}
        try:
            return (await self._api.call("users.info", _AboutPerson, params, _CALL_SECONDS)).user
        except Refusal as refusal:
            if refusal.error in ("user_not_found", "user_not_visible"):
                return _Person()
            raise

    async def _members_of(self, id: str) -> frozenset[str]:
        if id.startswith("S"):
            return frozenset(
                (await self._api.call("usergroups.users.list", _Members, {"usergroup": id}, _CALL_SECONDS)).users
            )
        members, params = list[str](), {"channel": id, "limit": 1000}
        while True:
            page = await self._api.call("conversations.members", _Members, params, _CALL_SECONDS)
            members += page.members
            if not page.response_metadata.next_cursor:
                return frozenset(members)
            params["cursor"] = page.response_metadata.next_cursor
