"""The Overview page: what is wrong now, and what the bot has spent and done."""

from pathlib import Path

from sixgate.channels.console.overview.spenders import TopSpenders
from sixgate.gateway import ConsolePage, ConsoleRequest, ConsoleView, Host, Viewer
lazy from sixgate.channels.console.overview import figures
lazy from sixgate.channels.console.overview.problems import known_problems, stored_problems

_PERIODS = {"1": "Today", "7": "7 days", "30": "30 days"}


def page(host: Host) -> ConsolePage:
    """For owners, since it shows what each person spends."""
    spenders = host.shared(TopSpenders)

    async def show(request: ConsoleRequest) -> ConsoleView:
        problems = known_problems(host)
        if host.store.problem:
            return ConsoleView("problems.html", {"problems": problems})
        period = request.query.get("days", "")
        days = int(period) if period in _PERIODS else 7
        since = figures.start_of_last(host, days)
        caps = await figures.caps(host)
        people = await spenders.of_last(days)
        context = {
            "problems": problems + await stored_problems(host, caps),
            "caps": caps,
            "today": await figures.total(host, figures.start_of_last(host, 1)),
            "month": await figures.total(host, figures.start_of_month(host)),
            "periods": _PERIODS,
            "period": _PERIODS[str(days)],
            "people": people,
            "names": await host.sessions.names(person for person, _ in people or ()),
            "agents": await host.people.spending.overall(["agent"], since),
            "models": await figures.models(host, since),
            "history": await figures.history(host),
        }
        return ConsoleView("overview.html", context)

    async def count_problems(viewer: Viewer) -> int:
        return sum(problem.serious for problem in known_problems(host))

    return ConsolePage(
        name="overview",
        title="Overview",
        folder=Path(__file__).parent,
        views={"": show},
        waiting=count_problems,
        order=10,
    )
