import csv
import json

import pytest
import trio

from sixgate.gateway import AssistantMessage, Completion, HttpRequest, ModelError, SixgateError, Usage
from sixgate.gateway.sessions.erasure import erase_rows
from sixgate.gateway.store import usage_reports

PRICED = 'models."test/model".price = { input = 10, output = 100 }\nagents.default.tools = []\n'
TEAM = 'permissions.groups.team = { members = ["test:ann", "test:bob"], budget.usd_per_day = 1 }\n'
A_DOLLAR = Completion(AssistantMessage("Fine."), usage=Usage(0, 10_000))


@pytest.fixture
def bot(bot):
    bot.config, bot.model.otherwise = PRICED, A_DOLLAR
    return bot


async def report(bot, options):
    return json.loads(await bot.admin(f"usage --json {options}"))


async def test_spending_is_listed_by_where_it_came_from(bot):
    async with bot.running():
        await bot.ask("Hi", group="club")
        [row] = await report(bot, "--by agent chat channel level group hour")
    assert list(row.values())[:6] == ["default", "test:club", "test", "user", "", "2027-01-15T12:00Z"]
    assert row["usd"] == 1


async def test_someone_in_two_groups_counts_in_each_and_once_in_all(bot):
    bot.config += TEAM + 'permissions.groups.leads.members = ["test:ann"]'
    async with bot.running():
        await bot.ask("Hi")
        assert {row["group"]: row["usd"] for row in await report(bot, "--by group")} == {"leads": 1, "team": 1}
        assert [row["usd"] for row in await report(bot, "--by model")] == [1]


async def test_a_range_has_both_its_ends_however_many_batches_it_takes(bot, autojump_clock, monkeypatch):
    monkeypatch.setattr(usage_reports, "_ROWS_AT_ONCE", 0)
    for _ in range(4):
        async with bot.running():
            await bot.ask("Hi")
        await trio.sleep(86400)
    async with bot.running():
        rows = await report(bot, "--by day --since 2027-01-16 --until 2027-01-17")
    assert [(row["day"], row["usd"]) for row in rows] == [("2027-01-16", 1), ("2027-01-17", 1)]


@pytest.mark.parametrize("options", ["--since soon", "--since 2030-01-01", "--days 0", "--days 1 --since 2027-01-01"])
async def test_a_range_that_makes_no_sense_is_refused(bot, options):
    async with bot.running():
        with pytest.raises(SixgateError, match=r"date|since|days"):
            await report(bot, options)


async def test_a_name_cannot_become_a_formula_in_csv(bot):
    bot.config += 'permissions.groups."=1+1".members = ["test:ann"]'
    async with bot.running():
        await bot.ask("Hi", group="a;@SUM(1,2)")
        [row] = csv.DictReader((await bot.admin("usage --csv --by group chat")).splitlines())
    assert (row["group"], row["chat"], row["usd"]) == ("'=1+1", "test:a;'@SUM(1,2)", "1.000000")


async def test_failed_attempts_are_counted_apart_from_answers(bot, autojump_clock):
    bot.model.will(ModelError("unavailable", "down"))
    async with bot.running():
        await bot.ask("Hi")
        [row] = await report(bot, "--by model")
    assert (row["calls"], row["answered"], row["failed"], row["stopped"]) == (2, 1, 1, 0)


async def test_a_stopped_call_shows_what_it_was_charged(bot, autojump_clock):
    bot.model.delay = 10
    async with bot.running():
        await bot.send("Hi")
        await trio.sleep(1)
        await bot.ask("/stop")
        await trio.sleep(1)
        [spend] = (await bot.host.people.spending.totals(["chat"], 0)).values()
    assert (spend.stopped, spend.failed) == (1, 0)
    assert spend.stopped_usd == spend.usd > 0


async def test_an_unknown_price_is_not_shown_as_nothing(bot):
    bot.config = ""
    async with bot.running():
        await bot.ask("Hi")
        [row] = await report(bot, "--by model")
        assert (row["usd"], row["unpriced_tokens"]) == (None, 10_000)
        assert "unknown" in await bot.admin("usage")
        assert "Today: 10,000 tokens, cost unknown" in await bot.ask("/usage")


async def test_an_erasure_keeps_what_was_spent_but_not_where(bot):
    async with bot.running():
        await bot.ask("Hi")
        await bot.ask("Hi", group="club")
        await erase_rows(bot.store, "test:ann")
        assert [(row["chat"], row["usd"]) for row in await report(bot, "--by chat")] == [("unknown", 2)]


async def test_a_group_shares_its_budget_and_others_are_untouched(bot):
    bot.config += TEAM
    async with bot.running():
        await bot.ask("Hi")
        assert "Your group's budget for today is used up." in await bot.ask("Hi", "bob")
        assert "for the group team: $0.00 of $1.00" in await bot.ask("/usage", "bob")
        assert await bot.ask("Hi", "cy") == "Fine."


async def test_members_at_once_cannot_overspend_their_groups_budget(bot, autojump_clock):
    bot.config += 'permissions.groups.all = { members = ["test:*"], budget.usd_per_day = 1 }'
    bot.model.delay = 1
    bot.model.otherwise = lambda request: Completion(AssistantMessage("Fine."), usage=Usage(0, request.output_tokens))
    async with bot.running():
        for message in [await bot.send("Hi", f"user{n}") for n in range(10)]:
            await bot.reply_to(message)
        [row] = await report(bot, "--by group")
    assert 0.9 < row["usd"] <= 1


async def test_a_request_too_large_for_the_rest_is_not_told_that_all_is_used_up(bot):
    bot.config += "permissions.levels.user.tokens_per_hour = 5000"
    bot.model.otherwise = Completion(AssistantMessage("Fine."), usage=Usage(0, 4000))  # within the reply's maximum
    async with bot.running():
        await bot.ask("Hi")
        refusal = await bot.ask("word " * 1500)
        assert refusal.startswith("This request is too large for what is left of your budget. It resets at 13:00")
        await bot.ask("/new")
        assert await bot.ask("Hi") == "Fine."


async def test_a_shorter_message_is_not_suggested_when_the_agents_own_prompt_does_not_fit(bot):
    bot.config += f"""permissions.levels.user.tokens_per_hour = 7000
        agents.default.prompt = "{"word " * 1500}"
    """
    bot.model.otherwise = Completion(AssistantMessage("Fine."), usage=Usage(1500, 4000))
    async with bot.running():
        await bot.ask("Hi")
        await bot.ask("/new")
        refusal = await bot.ask("Hi")
    assert "budget" in refusal
    assert "shorter message" not in refusal


async def test_the_report_over_http_is_for_owners(bot):
    bot.config += """http.keys = { ops = "ops-key-0123456789", app = "app-key-0123456789" }
        permissions.owners = ["http:ops"]
        permissions.users = ["http:app", "test:ann"]"""

    async def get(query, who="ops"):
        headers = {"Authorization": f"Bearer {who}-key-0123456789"}
        return await bot.http.fetch(HttpRequest("GET", f"http://127.0.0.1:8640/v1/usage?{query}", headers), seconds=30)

    async with bot.running():
        await bot.ask("Hi")
        assert json.loads((await get("by=user,level&days=2")).body) == await report(bot, "--by user level")
        assert (await get("format=csv")).body.decode() == await bot.admin("usage --csv") + "\n"
        assert [(await get(query)).status for query in ("by=colour", "since=soon", "snice=1")] == [400] * 3
        assert (await get("", "app")).status == 403
