"""What has been spent and stored."""

from argparse import ArgumentParser, Namespace
from collections.abc import AsyncGenerator
from math import inf

import msgspec

from sixgate.gateway import AdminCommand, Balance, CommandCall, Host, SixgateError, Spend, join_notices, notice, plural
from sixgate.gateway.text import cost_in_words, table
lazy from sixgate.plugins.commands import spend_report

_PLACES = {
    "exchanges": "history",
    "file_parts": "attachments",
    "inbox": "waiting messages",
    "set_aside": "undelivered messages",
    "preferences": "preferences",
    "thoughts": "memory",
    "usernames": "username",
    "workspaces": "files",
}


async def own_usage(host: Host, call: CommandCall) -> str:
    """Answer `/usage`."""
    sender = call.message.sender
    midnight = host.now() // 86400 * 86400
    accounts = host.people.accounts(sender)
    today = await host.people.spending.totals((), midnight, senders=accounts)
    month = await host.people.spending.totals((), midnight - 29 * 86400, senders=accounts)
    used_today = _total(today.get((), Spend()))
    used_lately = _total(month.get((), Spend()))
    lines = [notice(t"Today: {used_today}"), notice(t"Last 30 days: {used_lately}")]
    bot_balances = await host.people.spending.bot_balances(host.config.budget)
    balances = await host.people.spending.balances(sender, call.rights)
    if sender in host.people.permissions.owners():
        balances += bot_balances
    lines += map(_left, balances)
    stored = _megabytes(await host.sessions.allowance.used(sender))
    allowed = call.rights.storage_megabytes
    lines.append(notice(t"Stored: {stored} MB") if allowed == inf else notice(t"Stored: {stored} of {allowed:,g} MB"))
    lines = ["- " + line for line in lines]
    if warning := host.people.spending.used_up(bot_balances, host.people.zones.of(call.message)):
        lines = [warning, "", *lines]
    return join_notices("\n", lines)


def _left(balance: Balance) -> str:
    limit = balance.limit
    remaining = max(limit.amount - balance.spent, 0)
    if limit.period == "hour":
        amounts = notice(t"{remaining:,.0f} of {limit.amount:,.0f} tokens")
    else:
        left = f"${remaining:.2f}"
        whole = f"${limit.amount:.2f}"
        amounts = notice(t"{left} of {whole}")
    period = {"hour": notice("this hour"), "day": notice("today"), "month": notice("this month")}[limit.period]
    if limit.holder == "daemon":
        return notice(t"Left {period} for the whole bot: {amounts}")
    if limit.holder == "group":
        group = limit.group
        return notice(t"Left {period} for the group {group}: {amounts}")
    return notice(t"Left {period}: {amounts}")


def _megabytes(size: int) -> str:
    return f"{size / 2**20:,.2f}"


def _total(spend: Spend) -> str:
    tokens = spend.tokens
    counted = plural(tokens, t"{tokens:,} token", t"{tokens:,} tokens") + ", "
    return counted + cost_in_words(spend, 4)


async def _report(host: Host, args: Namespace) -> AsyncGenerator[str]:
    if args.storage:
        if args.csv:
            raise SixgateError("--csv is for spending; use --json with --storage")
    else:
        query = spend_report.Query(args.by, args.days, args.since, args.until, args.sender)
        report = await spend_report.Report.load(host, query)
        if args.csv or args.json:
            yield report.as_csv().removesuffix("\n") if args.csv else msgspec.json.encode(report.entries()).decode()
            return
        yield report.as_table()
        yield ""
    sender = args.sender and host.people.permissions.roster.id_of(args.sender)
    yield await _storage(host, sender, as_json=args.json)


async def _storage(host: Host, sender: str | None, *, as_json: bool) -> str:
    """Who stores what, the largest first."""
    holders = [sender] if sender else await host.sessions.allowance.holders()
    stored = {holder: sizes for holder in holders if (sizes := await host.sessions.allowance.stored(holder))}
    ranked = sorted(stored.items(), key=lambda item: -sum(item[1].values()))
    if as_json:
        entries = [{"user": holder, "bytes": sum(sizes.values()), "in": sizes} for holder, sizes in ranked]
        return msgspec.json.encode(entries).decode()
    rows = []
    for holder, sizes in ranked:
        places = ", ".join(f"{_place(name)} {_megabytes(size)}" for name, size in sizes.items())
        rows.append((holder, _megabytes(sum(sizes.values())), places))
    rows.append(("total", _megabytes(sum(sum(sizes.values()) for sizes in stored.values())), ""))
    return table(["USER", "STORED_MB", "IN"], rows)


def _place(name: str) -> str:
    return _PLACES.get(name, name.replace("_", " "))


def _arguments(parser: ArgumentParser) -> None:
    parser.add_argument(
        "--by",
        nargs="+",
        choices=spend_report.GROUPINGS,
        default=spend_report.USUAL_GROUPINGS,
        metavar="FIELD",
        help=f"group the spending by any of: {', '.join(spend_report.GROUPINGS)} (default: user model day)",
    )
    parser.add_argument("--days", type=int, help="how many days to report, ending with --until (default: 30)")
    parser.add_argument("--since", metavar="YYYY-MM-DD", help="the first day, in UTC")
    parser.add_argument("--until", metavar="YYYY-MM-DD", help="the last day, in UTC (default: today)")
    parser.add_argument("--sender", help="report only on this person")
    parser.add_argument("--storage", action="store_true", help="report only on storage")
    formats = parser.add_mutually_exclusive_group()
    formats.add_argument("--json", action="store_true", help="print JSON")
    formats.add_argument("--csv", action="store_true", help="print CSV")


ADMIN = [AdminCommand("usage", "show who spent what and where, and who stores what", _report, _arguments)]
