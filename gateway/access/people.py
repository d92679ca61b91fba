"""Letting people in and out while the gateway runs."""

import base64
import logging
from collections.abc import Awaitable, Callable
lazy import hmac

import trio

from sixgate.gateway.access.catalogue import Catalogue
from sixgate.gateway.access.directory import Directory
from sixgate.gateway.access.languages import Languages
from sixgate.gateway.access.linking import Linking
from sixgate.gateway.access.permissions import Permissions
from sixgate.gateway.access.preferences import Preferences
from sixgate.gateway.access.roster import BANNED
from sixgate.gateway.access.spending import Spending
from sixgate.gateway.access.stopping import stop_sender
from sixgate.gateway.access.strangers import Strangers
from sixgate.gateway.access.zones import TimeZones
from sixgate.gateway.store import inbox, people, rates
from sixgate.gateway.store.audit import Audit
from sixgate.gateway.store.database import Bell, Database
from sixgate.gateway.values.errors import ConfigError, Refused
from sixgate.gateway.values.notices import notice
from sixgate.gateway.values.rights import Rights
from sixgate.gateway.values.text import suggestion

log = logging.getLogger(__name__)

_GRANTS = "grants"
_PAIRING_DAYS = 3


class People:
    """`host.people`: pairing, grants and bans."""

    def __init__(
        self, permissions: Permissions, store: Database, catalogue: Catalogue, now: Callable[[], float]
    ) -> None:
        self.spending = Spending(store, permissions.links, now)
        """What each person has spent."""
        self.audit = Audit(store)
        """The log of what each has done."""
        self.preferences = Preferences(store, permissions.links)
        """What each has chosen, such as their time zone."""
        self.zones = TimeZones(self.preferences)
        """Which time zone each is in."""
        self.languages = Languages(catalogue, self.preferences)
        """The language in which each gets notices."""
        self.linking = Linking(permissions, store, now)
        """Makes and undoes the links between one person's accounts."""
        self.directory = Directory(store, permissions)
        """Lists and searches everyone who is known."""
        self.permissions = permissions
        self.strangers = Strangers(store, permissions, self.languages, now)
        """Those who wait to be let in."""
        self.after_grant: list[Callable[[str], Awaitable[None]]] = []
        """Each is awaited with a person's id once their level has changed, in the process that changed it."""
        self._store, self._now = store, now

    def accounts(self, account: str) -> tuple[str, ...]:
        """All of a person's linked accounts, starting with this one. It does not read the store."""
        return self.permissions.links.accounts(account)

    async def load(self) -> None:
        await self.linking.load()
        self.permissions.granted = await self._store.run(people.grants)
        self._key = await self._store.run(people.signing_key, sync=True)

    async def serve(self, task_status: trio.TaskStatus[None]) -> None:
        with Bell(self._store, _GRANTS) as bell:
            await self._stop_banned()
            task_status.started()
            await self.strangers.settle()  # the config may have let some in
            while True:
                await bell.wait()
                self.permissions.granted = await self._store.persist(people.grants)

    async def _stop_banned(self) -> None:
        """After a reload, turns go on under the config that they began with, which lacks the new one's bans."""
        if self.permissions.roster.banned or self.permissions.roster.links:
            for sender in await self._store.persist(inbox.senders):
                if self.permissions.is_banned(sender):
                    await stop_sender(self._store, sender)

    async def within_rate(self, person: str, action: str, *, per_minute: float) -> bool:
        """Count one use of an action by a person, unless that would exceed the rate."""
        return await self._store.run(rates.within_rate, f"{person} {action}", per_minute, self._now())

    async def identify(self, written: str, platform: str = "") -> str:
        """One person's `platform:id`, from an id or an @name. A bare @name is looked for on `platform`, or on all.

        Raises `Refused`.
        """
        prefix, _, name = written.strip().rpartition(":")
        if name.startswith("@"):
            platform = self.permissions.roster.platforms.get(prefix, prefix.lower()) or platform
            return await self._with_username(name[1:], platform)
        try:
            person = self.permissions.roster.id_of(written)
        except ConfigError as error:
            raise Refused(error.problem) from None
        if person.endswith(":*"):
            raise Refused(notice("Name one person. Only the config can admit everyone."))
        return person

    async def _with_username(self, username: str, platform: str) -> str:
        known = await self._store.run(people.with_username, username, platform)
        found = [person for person in known if await self.permissions.has_username(person, username)]
        if not found:
            raise Refused(
                notice(t"I know nobody as `@{username}`. Give their id, or send the command in reply to them.")
            )
        if len(found) > 1:
            people_found = ", ".join(f"`{person}`" for person in found)
            raise Refused(notice(t"Say which `@{username}`: {people_found}."))
        return found[0]

    def pairing_code(self, sender: str, days_ago: int = 0) -> str:
        """It proves that this id really wrote to the bot. It is signed and not stored, so a flood cannot cancel it."""
        day = int(self._now()) // 86400 - days_ago
        signature = hmac.digest(self._key, f"{sender} {day}".encode(), "sha256")
        return f"{sender}-{base64.b32encode(signature[:5]).decode()}"

    def paired(self, code: str) -> str:
        """The sender whose pairing code this is."""
        sender, _, signature = code.strip("` ").rpartition("-")
        typed = f"{sender}-{signature.upper()}".encode()
        if not any(hmac.compare_digest(typed, self.pairing_code(sender, age).encode()) for age in range(_PAIRING_DAYS)):
            raise Refused(notice("That pairing code is wrong or has expired. Ask for a new one."))
        return sender

    async def grant(self, person: str, level: str | None, *, by: str, rights: Rights | None) -> str:
        """Give a level, or "banned"; None goes back to what the config says. Returns the person's id.

        `rights` are the giver's, or None for the operator at the CLI.
        """
        permissions, roster = self.permissions, self.permissions.roster
        person = await self.identify(person)
        platform = person.partition(":")[0]
        if platform not in roster.platforms.values():
            raise Refused(
                notice(t"There is no platform `{platform}`;")
                + " "
                + suggestion(platform, set(roster.platforms.values()))
            )
        if level not in (None, BANNED, *roster.levels):
            raise Refused(notice(t"There is no level `{level}`;") + " " + suggestion(level or "", roster.levels))
        if roster.listed.get(person) == "owner" or person in roster.banned:
            raise Refused(notice(t"Access for {person} is set in the bot's config file, so change it there."))
        if rights:
            self._check_authority(rights, level)
            # A ban reaches the linked accounts too, but for the config's owners.
            for account in self.accounts(person) if level == BANNED else [person]:
                if roster.listed.get(account) != "owner":
                    self._check_authority(rights, await permissions.level_of(account))
                    self._check_authority(rights, roster.listed.get(account))
        await self._store.run(people.set_grant, person, level, by, self._now(), sync=True)
        permissions.granted.pop(person, None)
        if level:
            permissions.granted[person] = level
        await self._store.announce(_GRANTS)
        log.info("%s set %s to %s", by, person, level or "what the config says")
        if level == BANNED or (level is None and await permissions.level_of(person) in (None, BANNED)):
            await stop_sender(self._store, person)
        for account in filter(permissions.is_banned, self.accounts(person)[1:]):
            await stop_sender(self._store, account)
        for react in self.after_grant:
            await react(person)
        await self.strangers.settle()
        return person

    async def recent_bans(self, limit: int) -> list[people.Ban]:
        """The latest bans that are not the config's, newest first."""
        return await self._store.run(people.recent_bans, limit)

    async def unban(self, person: str, *, by: str, rights: Rights | None) -> None:
        """Lift the ban from a person and their linked accounts, back to what the config says. Raises `Refused`."""
        if not self.permissions.is_banned(person):
            raise Refused(notice(t"`{person}` is not banned."))
        for account in self.permissions.banned_accounts(person):
            await self.grant(account, None, by=by, rights=rights)

    def may_give(self, rights: Rights, level: str) -> bool:
        """Whether someone with these rights may give a level, or take it away."""
        roster = self.permissions.roster
        return rights.grants.permits(level) and roster.rank(level) <= roster.rank(rights.level)

    def _check_authority(self, rights: Rights, level: str | None) -> None:
        roster = self.permissions.roster
        if level is None or level == BANNED:
            if not any(map(rights.grants.permits, roster.levels)):
                raise Refused(notice("Your level cannot grant or ban."))
        elif not self.may_give(rights, level):
            raise Refused(notice(t"Your level cannot give or take away the level `{level}`."))
