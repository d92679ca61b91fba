from datetime import UTC, datetime

import pytest
import trio

from sixgate.gateway import AssistantMessage, Completion, Usage
from sixgate.gateway.store import ledger, usage_reports
from sixgate.gateway.values.budgets import Balance, Bid, Limit, Verdict, budget_alerts, judge
from sixgate.gateway.values.models import Model, Price

PRICED = 'models."test/model".price = { input = 10, output = 100 }\nagents.default.tools = []\n'
A_DOLLAR = Completion(AssistantMessage("Fine."), usage=Usage(0, 10_000))
DAY = 86400


def hour_of(*moment):
    return int(datetime(*moment, tzinfo=UTC).timestamp()) // 3600


@pytest.fixture
def bid():
    """A token of prompt costs $1 and one of reply $2, so that sums are exact."""
    model = Model("test/model", "test", "model", price=Price(input=1_000_000, output=2_000_000))
    return Bid(hour_of(2027, 1, 15, 12), "test:ann", "default", model, 50, 500)


@pytest.mark.parametrize("holder", ["budget", "permissions.levels.user"])
async def test_a_monthly_cap_holds_until_the_first_of_the_next_month(bot, autojump_clock, holder):
    bot.config, bot.model.otherwise = f"{PRICED}{holder}.usd_per_month = 1", A_DOLLAR
    async with bot.running():
        assert await bot.ask("Hi") == "Fine."
    await trio.sleep(16 * DAY)
    async with bot.running():
        assert "this month is used up. It resets on 2027-02-01 at 00:00 UTC." in await bot.ask("Hi")
    await trio.sleep(DAY)
    async with bot.running():
        assert await bot.ask("Hi") == "Fine."


@pytest.mark.parametrize(
    ("period", "moment", "first", "following"),
    [
        ("hour", (2027, 1, 15, 13), (2027, 1, 15, 13), (2027, 1, 15, 14)),
        ("day", (2027, 1, 15, 0), (2027, 1, 15), (2027, 1, 16)),
        ("day", (2027, 1, 15, 23), (2027, 1, 15), (2027, 1, 16)),
        ("month", (2027, 1, 1, 0), (2027, 1, 1), (2027, 2, 1)),
        ("month", (2028, 2, 29, 23), (2028, 2, 1), (2028, 3, 1)),
        ("month", (2027, 12, 31, 23), (2027, 12, 1), (2028, 1, 1)),
    ],
)
def test_periods_follow_the_calendar(period, moment, first, following):
    assert Limit("sender", period, 1).span(hour_of(*moment)) == (hour_of(*first), hour_of(*following))


@pytest.mark.parametrize(
    ("period", "spent", "held", "output_tokens", "temporary"),
    [
        ("day", 0, 0, 500, False),
        ("day", 1350, 0, 300, False),
        ("day", 1750, 0, 100, False),
        ("day", 1751, 0, 0, False),
        ("day", 450, 500, 500, False),
        ("day", 450, 501, 0, True),
        ("hour", 1650, 0, 300, False),
        ("hour", 1851, 0, 0, False),
        ("hour", 0, 1451, 0, True),
    ],
)
def test_a_call_may_write_what_is_left_after_its_prompt(bid, period, spent, held, output_tokens, temporary):
    verdict = judge(bid, [Balance(Limit("sender", period, 2000), spent, held)])
    assert (verdict.output_tokens, verdict.temporary) == (output_tokens, temporary)


@pytest.mark.parametrize(("spent", "expected"), [(79, 0), (80, 1), (99, 1)])
def test_owners_are_warned_from_four_fifths_of_the_bots_budget_only(spent, expected):
    balances = [Balance(Limit(holder, "day", 100), spent, 0) for holder in ("sender", "agent", "daemon")]
    warnings = [text for _, text in budget_alerts(Verdict(1, balances), 0)]
    assert warnings == [f"This bot has used {spent}% of its budget of $100.00 for the day."] * expected


@pytest.mark.parametrize(("holder", "expected"), [("sender", 3), ("agent", 5), ("daemon", 7)])
async def test_a_balance_counts_only_its_holders_calls(bot, bid, holder, expected):
    async with bot.store.opened():
        for sender, agent, usd in [("test:ann", "default", 1), ("test:ann", "other", 2), ("test:bob", "default", 4)]:
            call = Bid(bid.hour, sender, agent, bid.model, 50, 500)
            await bot.store.run(ledger.reserve, "node", call, [])
            await bot.store.run(ledger.settle, "node", call, Usage(usd), 1)
        limit = Limit(holder, "day", 100)
        assert await bot.store.run(ledger.balance, limit, bid.hour, "test:ann", "default") == Balance(
            limit, expected, 0
        )


async def test_a_report_starts_at_the_first_hour_of_its_day(bot, bid):
    midnight = hour_of(2027, 1, 15)
    async with bot.store.opened():
        for hour, usd in [(midnight - 1, 1), (midnight, 2)]:
            call = Bid(hour, "test:ann", "default", bid.model, 50, 500)
            await bot.store.run(ledger.reserve, "node", call, [])
            await bot.store.run(ledger.settle, "node", call, Usage(usd), 1)
        rows = await bot.store.run(usage_reports.report, midnight // 24, None)
    assert [(row.sender, row.usd) for row in rows] == [("test:ann", 2)]
