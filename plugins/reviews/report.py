"""The weekly report to the owners."""

import trio

from sixgate.gateway import Host, Spend, Sql, join_notices, notice
from sixgate.gateway.concurrency import Backoff
from sixgate.gateway.text import cost_in_words, moment
from sixgate.plugins.reviews import items
from sixgate.plugins.reviews.reviews import Reviews
from sixgate.plugins.reviews.wording import quoted

_DAY = 86400
_WEEK = 7 * _DAY
_FIRST_MONDAY = 4 * _DAY  # the Unix epoch was a Thursday
_LONGEST_WAIT = 3600
_GAPS = 5


class WeeklyReport:
    """Sends each owner the figures of the last whole week, from Monday to Sunday in UTC."""

    def __init__(self, host: Host) -> None:
        self._host = host
        self._reviews = host.shared(Reviews)

    async def serve(self, task_status: trio.TaskStatus[None]) -> None:
        """Run on one daemon at a time."""
        task_status.started()
        await self._host.node.alone("weekly report", self._keep_sending)

    async def _keep_sending(self) -> None:
        # The first waits are short, since the channels are still connecting when this starts.
        backoff = Backoff(first=5, cap=_LONGEST_WAIT)
        while True:
            now = int(self._host.now())
            await self._send(until=now - (now - _FIRST_MONDAY) % _WEEK)
            await backoff.wait()

    async def _send(self, until: int) -> None:
        host = self._host
        served = await host.store.persist(_served, until)
        for owner in host.people.permissions.owners():
            chat = None if owner in served else await host.post.private_chat(owner)
            if chat:
                # `once` covers a crash between these two steps. The row covers an owner whom two bots can reach.
                text, askers = await self._text(owner, until)
                await host.post.tell(chat, text, once=f"weekly report {until}", to=owner, about=askers)
                await host.store.persist(_note_served, owner, until)

    async def _text(self, owner: str, until: int) -> tuple[str, set[str]]:
        """An owner's report, and the people whose questions it quotes."""
        host = self._host
        since = until - _WEEK
        # This comes first, since it brings in the hand-offs that are counted below.
        listing = await self._reviews.listing(owner, since=since, limit=_GAPS)
        activity = await host.turns.scoring.activity(since, until)
        people = len({min(host.people.accounts(person)) for person in activity.people})
        good = activity.good_ratings
        bad = await host.store.run(items.count_flags, "bad", since, until)
        handoffs = await host.store.run(items.count_flags, "handoff", since, until)
        spend = cost_in_words(sum((await host.people.spending.totals((), since, until)).values(), Spend()))
        first = moment(since)[:10]
        last = moment(until - _DAY)[:10]
        figures = [
            notice(t"The week from {first} to {last} (UTC)"),
            notice(t"People: {people}"),
            notice(t"Questions: {activity.questions}"),
            notice(t"Rated: {good} good, {bad} bad"),
            notice(t"Hand-offs: {handoffs}"),
            notice(t"Spend: {spend}"),
        ]
        gaps = [
            f"{len(group.ids)} \N{MULTIPLICATION SIGN} {quoted(group.items[0].details.question)}"
            f" (`/reviews {group.ids[0]}`)"
            for group in listing.groups
        ]
        heading = notice("The most frequent gaps:") if gaps else notice("Nothing needs a look.")
        text = join_notices("\n- ", figures) + "\n\n" + join_notices("\n- ", [heading, *gaps])
        return text, {group.items[0].sender for group in listing.groups}


def _served(sql: Sql, until: int) -> set[str]:
    return {owner for (owner,) in sql.execute("SELECT owner FROM reviews_reports WHERE at >= ?", (until,))}


def _note_served(sql: Sql, owner: str, until: int) -> None:
    sql.execute(
        "INSERT INTO reviews_reports VALUES (?, ?) ON CONFLICT (owner) DO UPDATE SET at = excluded.at", (owner, until)
    )
