"""Which accounts are one person's. It is kept in memory, so that a turn need not ask the store.

Linking moves no data. Each thing stays with the account that stored it, and readers look under all of a person's
accounts. That is why a link can be undone without loss.
"""

from collections.abc import Callable, Iterable, Sequence

from sixgate.gateway.store.links import StoredLinks
from sixgate.gateway.values.budgets import Limit

_Groups = dict[str, tuple[str, ...]]


class Links:
    """The links from the config and from chat, taken together."""

    def __init__(self, configured: Callable[[], Sequence[Sequence[str]]]) -> None:
        """The config's links are read on first use, since checking their ids needs the channels."""
        self._configured = configured
        self.replace(StoredLinks())

    def replace(self, stored: StoredLinks) -> None:
        """Take in what the store has now."""
        self._stored = stored
        self._groups: _Groups | None = None
        self._once_linked = {account for link in stored.former for account in link[:2]}

    def accounts(self, account: str) -> tuple[str, ...]:
        """All of a person's accounts, starting with this one."""
        group = self._current().get(account)
        return (account, *(other for other in group if other != account)) if group else (account,)

    def people(self) -> list[tuple[str, ...]]:
        """The accounts of each person who has several."""
        return sorted(set(self._current().values()))

    def payers(self, account: str, limit: Limit, hour: int) -> tuple[str, ...]:
        """The accounts whose spending counts against one of this account's limits.

        A link that was undone still counts until the limit's period ends, or `/unlink` would give a fresh budget.
        """
        accounts = self.accounts(account)
        if self._once_linked.isdisjoint(accounts):
            return accounts
        began = limit.span(hour)[0] * 3600
        lingering = [(one, other) for one, other, ended in self._stored.former if ended >= began]
        return _grouped([*self._configured(), *self._stored.current, *lingering]).get(account, accounts)

    def _current(self) -> _Groups:
        if self._groups is None:
            self._groups = _grouped([*self._configured(), *self._stored.current])
        return self._groups


def _grouped(links: Iterable[Sequence[str]]) -> _Groups:
    """For each account, all that it is linked with, directly or through others, and itself."""
    groups: _Groups = {}
    for link in links:
        group = tuple(sorted({each for account in link for each in groups.get(account, (account,))}))
        groups |= dict.fromkeys(group, group)
    return groups
