"""Reading what has been spent."""

from collections.abc import Callable, Sequence
from datetime import tzinfo
from math import ceil
from typing import Literal

from sixgate.gateway.access.links import Links
from sixgate.gateway.store import ledger
from sixgate.gateway.store.database import Database
from sixgate.gateway.values.budgets import Balance, Capped, Limit, limits_of, used_up
from sixgate.gateway.values.notices import notice
from sixgate.gateway.values.rights import Rights
lazy from sixgate.gateway.store import usage_reports
lazy from sixgate.gateway.store.usage_reports import HourRow, Spend, SpendGrouping, UsageRow


class Spending:
    """What people and agents have spent, and what is left of their budgets."""

    def __init__(self, store: Database, links: Links, now: Callable[[], float]) -> None:
        self._links = links
        self._store, self._now = store, now

    async def balances(self, sender: str, rights: Rights) -> list[Balance]:
        """How the sender stands against their own limits, which linked accounts share, and against their groups'."""
        hour = int(self._now()) // 3600
        return [
            await self._store.run(ledger.balance, limit, hour, sender, "", self._links.payers(sender, limit, hour))
            for limit in (*limits_of("sender", rights), *rights.shared_limits)
        ]

    async def bot_balances(self, budget: Capped) -> list[Balance]:
        """How everyone together stands against each limit of the daemon's budget."""
        return await self._shared_balances(limits_of("daemon", budget))

    async def agent_balances(self, agent: str, budget: Capped) -> list[Balance]:
        """The same, for one agent's budget."""
        return await self._shared_balances(limits_of("agent", budget), agent)

    async def group_balances(self, group: str, budget: Capped) -> list[Balance]:
        """The same, for the budget that a group of people shares."""
        return await self._shared_balances(limits_of("group", budget, group))

    async def _shared_balances(self, limits: list[Limit], agent: str = "") -> list[Balance]:
        hour = int(self._now()) // 3600
        return [await self._store.run(ledger.balance, limit, hour, "", agent) for limit in limits]

    def used_up(self, balances: list[Balance], zone: tzinfo) -> str:
        """A notice about the first of these balances that has next to nothing left, if there is one."""
        for balance in balances:
            if balance.nearly_spent:
                return used_up(balance.limit, int(self._now()) // 3600, zone)
        return ""

    async def totals(
        self, by: Sequence[SpendGrouping], since: float, until: float | None = None, senders: Sequence[str] = ()
    ) -> dict[tuple[str, ...], Spend]:
        """What was spent, under each combination of the values of `by`, the dearest first.

        It covers the hours that begin from the Unix time `since` and before `until`, for `senders` or for everyone.
        Days and hours are ISO 8601 in UTC, and a value that was not recorded is "unknown". Someone in several groups
        counts in each, and someone in no group under "".
        """
        hour: int | None = ceil(since / 3600)
        end = int(self._now()) // 3600 + 1 if until is None else ceil(until / 3600)
        totals: dict[tuple[str, ...], Spend] = {}
        # Everyone's sums are few, so they need not queue behind long jobs.
        run = self._store.run if list(senders) == [ledger.EVERYONE] else self._store.run_bulk
        while hour is not None:
            rows, hour = await run(usage_reports.next_totals, by, hour, end, senders)
            for key, spend in rows:
                totals[key] = totals[key] + spend if key in totals else spend
        return dict(sorted(totals.items(), key=lambda item: (-item[1].usd, -item[1].tokens, item[0])))

    async def overall(
        self, by: Sequence[Literal["model", "agent", "day", "hour"]], since: float
    ) -> dict[tuple[str, ...], Spend]:
        """Like `totals` for everyone, from sums that are kept ready, so it is quick however many people there are."""
        return await self.totals(by, since, senders=[ledger.EVERYONE])

    async def top_spenders(self, since: float, most: int) -> list[tuple[str, Spend]]:
        """The people who spent most from a Unix time, the dearest first. It holds only a few in memory at a time."""
        top: list[tuple[str, Spend]] = []
        after: str | None = ""
        while after is not None:
            found, after = await self._store.run_bulk(usage_reports.next_spenders, ceil(since / 3600), after, most)
            top = sorted(top + found, key=lambda each: (-each[1].usd, -each[1].tokens, each[0]))[:most]
        return top

    async def report(self, days: int, sender: str | None = None) -> list[UsageRow]:
        """Usage by sender, day and model, for the last so many days in UTC, today included."""
        return await self._store.run(usage_reports.report, int(self._now()) // 86400 - days + 1, sender)

    async def hourly(self, hours: int) -> list[HourRow]:
        """Everyone's calls, by hour and model."""
        return await self._store.run(usage_reports.hourly, int(self._now()) // 3600 - hours + 1)


def cost_in_words(spend: Spend, decimals: int = 2) -> str:
    """What was spent, for a person to read. The cost of calls to a model with no known price is said to be unknown."""
    cost = f"${spend.usd:,.{decimals}f}"
    if not spend.unpriced_tokens:
        return cost
    return notice(t"{cost} plus an unknown cost") if spend.usd else notice("cost unknown")
