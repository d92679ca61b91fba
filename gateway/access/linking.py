"""`host.people.linking`: making and undoing links between accounts."""

import secrets
from collections.abc import Callable

import trio

from sixgate.gateway.access.permissions import Permissions
from sixgate.gateway.store import links, rates
from sixgate.gateway.store.database import Bell, Database
from sixgate.gateway.store.links import LinkRequest
from sixgate.gateway.values.errors import Refused
from sixgate.gateway.values.notices import notice
from sixgate.gateway.values.text import clip

_TOPIC = "links"
_CODE_SECONDS = 600
_CODE_ALPHABET = "23456789ABCDEFGHJKMNPQRSTVWXYZ"  # without the characters that look like others
_CODE_LENGTH = 10
_GUESSES_PER_MINUTE = 3
_MOST_ACCOUNTS = 8
_NAME_CHARACTERS = 60


class Linking:
    """One account asks for a code and another enters it. Then each is shown the other, and both have to agree."""

    def __init__(self, permissions: Permissions, store: Database, now: Callable[[], float]) -> None:
        self._permissions = permissions
        self._links = permissions.links
        self._store = store
        self._now = now
        self._reading = trio.Lock()  # or an earlier read that ended later could undo a change in memory

    async def load(self) -> None:
        """Read the links from the store."""
        async with self._reading:
            self._links.replace(await self._store.persist(links.load))

    async def serve(self, task_status: trio.TaskStatus[None]) -> None:
        """Keep up with the links that other daemons make and undo."""
        with Bell(self._store, _TOPIC) as bell:
            await self.load()
            task_status.started()
            while True:
                await bell.wait()
                await self.load()

    async def start(self, account: str, name: str) -> str:
        """A new code for this account, in place of any earlier one."""
        code = "".join(secrets.choice(_CODE_ALPHABET) for _ in range(_CODE_LENGTH))
        await self._store.run(links.start, LinkRequest(code, account, clip(name, _NAME_CHARACTERS)), self._now())
        return code

    async def pending(self, account: str) -> LinkRequest | None:
        """The unexpired request that this account is part of."""
        return await self._store.run(links.pending, account, self._oldest())

    async def join(self, code: str, account: str, name: str) -> LinkRequest:
        """Enter a code, which then works for nobody else. Raises `Refused`."""
        if not await self._store.run(rates.within_rate, f"{account} link", _GUESSES_PER_MINUTE, self._now()):
            raise Refused(notice("That is too many tries. Please wait a minute."))
        typed = "".join(filter(str.isalnum, code)).upper()
        request = await self._store.run(links.join, typed, account, clip(name, _NAME_CHARACTERS), self._oldest())
        if request is None:
            raise Refused(
                notice("That code is wrong, used or expired. Get one with /link, and send it from the other account.")
            )
        try:
            self._check(account, request.starter)
        except Refused:
            await self.cancel(account)
            raise
        return request

    async def confirm(self, account: str, other: str) -> bool:
        """Agree to a link with `other`, and return whether both now have. Raises `Refused`."""
        request = await self.pending(account)
        is_linked = None
        if request and request.other_than(account)[0] == other:
            self._check(account, other)
            is_linked = await self._store.run(links.confirm, account, other, self._oldest(), self._now(), sync=True)
        if is_linked is None:
            raise Refused(notice("No link with that account is waiting for you. Send /link to start again."))
        if is_linked:
            await self._spread()
        return is_linked

    async def cancel(self, account: str) -> None:
        """Drop the request that this account is part of."""
        await self._store.run(links.cancel, account)

    async def unlink(self, account: str, *, by: str) -> None:
        """Undo all of a person's links but the config's. Raises `Refused` if there is none."""
        accounts = self._links.accounts(account)
        if len(accounts) == 1:
            raise Refused(notice(t"`{account}` is not linked with any account."))
        if not await self._store.run(links.undo, accounts, by, self._now(), sync=True):
            raise Refused(
                notice("These accounts are linked in the bot's config file. Ask the bot's owner to unlink them.")
            )
        await self._spread()

    def _check(self, account: str, other: str) -> None:
        accounts = self._links.accounts(account)
        if other in accounts:
            raise Refused(notice("These accounts are linked already."))
        together = (*accounts, *self._links.accounts(other))
        if any(map(self._permissions.is_banned, together)):
            raise Refused(notice("These accounts cannot be linked, since one of them is banned."))
        if len(together) > _MOST_ACCOUNTS:
            most = _MOST_ACCOUNTS
            raise Refused(notice(t"A person can link at most {most} accounts."))

    def _oldest(self) -> float:
        return self._now() - _CODE_SECONDS

    async def _spread(self) -> None:
        await self.load()
        await self._store.announce(_TOPIC)
