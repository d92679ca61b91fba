from datetime import datetime
from zoneinfo import ZoneInfo

import pytest
import trio

from sixgate.gateway import DeliveryError, ModelError, SessionKey
from sixgate.gateway.testing import calls
from sixgate.plugins.schedules.timing import next_run

HOUR = 3600


@pytest.mark.parametrize(
    ("cron", "start", "local"),
    [
        ("15 8 * * *", "2027-03-27", ["27 08:15", "28 08:15", "29 08:15"]),
        ("30 2 * * *", "2027-03-27", ["27 02:30", "28 03:00", "29 02:30"]),
        ("15 8 * * *", "2027-10-30", ["30 08:15", "31 08:15", "01 08:15"]),
        ("30 2 * * *", "2027-10-30", ["30 02:30", "31 02:30", "01 02:30"]),
    ],
)
def test_a_daily_job_comes_once_a_day_across_a_change_of_clocks(cron, start, local):
    at, runs = datetime.fromisoformat(f"{start}T00:00Z").timestamp(), []
    for _ in local:
        at = next_run(cron, "Europe/Madrid", at)
        runs.append(f"{datetime.fromtimestamp(at, ZoneInfo('Europe/Madrid')):%d %H:%M}")
    assert runs == local


async def test_an_idle_day_calls_no_model_and_a_reminder_returns_to_its_thread(bot, autojump_clock):
    async with bot.running():
        topic = SessionKey("test", "club", "7")
        said = await bot.ask("/remind 08:15 europe/madrid Water the plants", group="club", session=topic)
        assert "Next: Sat 2027-01-16 08:15" in said
        await trio.sleep(24 * HOUR)
        assert await bot.ask("/schedules") == "Nothing is scheduled."
    assert (bot.channel.sent[1][0].session, bot.channel.texts("club")[1].strip()) == (
        topic,
        "Reminder: Water the plants",
    )
    assert not bot.model.requests


async def test_what_was_missed_fires_once_marked_late_past_a_failed_send(bot, autojump_clock):
    async with bot.running():
        await bot.ask("/remind me in 10 minutes Tea")
        await bot.use("schedule", when="0 * * * *", text="Report", ask=True)
    await trio.sleep(5.5 * HOUR)
    bot.channel.faults.append(DeliveryError("502"))
    async with bot.running():
        await trio.sleep(60)
    assert bot.channel.texts("ann")[2:] == [
        "Reminder: Tea *(Late: this was due Fri 2027-01-15 12:10 UTC.)*",
        "*(Late: this was due Fri 2027-01-15 13:00 UTC.)*\n\necho: Report",
    ]


async def test_a_job_may_stay_silent_pauses_when_it_keeps_failing_and_resumes(bot, autojump_clock):
    bot.config = "schedules.jobs.watch = { when = '0 * * * *', to = 'test:ann', text = 'Any news?', ask = true }"
    bot.model.will("NO_REPLY", *[ModelError("auth", "401")] * 3)
    async with bot.running():
        await trio.sleep(24.5 * HOUR)
        assert (len(bot.model.requests), len(bot.channel.texts("ann"))) == (4, 4)
        assert "paused it" in bot.channel.texts("ann")[-1]
        assert "no schedule 1" in await bot.ask("/schedules resume 1", "bob")
    async with bot.running():
        await bot.ask("/schedules resume 1")
        await trio.sleep(HOUR)
    assert bot.channel.texts("ann")[-1] == "echo: Any news?"


async def test_a_job_has_its_creators_present_rights_and_cannot_multiply(bot, autojump_clock):
    async with bot.running():
        await bot.admin("schedules add --when '0 * * * *' --to test:ann --text Work --ask")
        bot.model.will(calls(("schedule", {"when": "1m", "text": "More"})))
        await trio.sleep(1.5 * HOUR)
        assert "cannot schedule another" in bot.channel.texts("ann")[-1]
        await bot.admin("grant test:ann banned")
        await trio.sleep(3 * HOUR)
        assert "no access" in await bot.admin("schedules")
    assert len(bot.model.requests) == 2


@pytest.mark.parametrize(
    ("arguments", "said"),
    [
        ({"when": "* * * * *"}, "every 5 minutes"),
        ({"when": "61 * * * *"}, "not a valid cron expression"),
        ({"when": "2020-01-01T08:00"}, "has passed"),
        ({"when": "3 moons"}, "as a time"),
        ({"when": "1h", "timezone": "Europe/Madird"}, "Europe/Madrid"),
    ],
)
async def test_a_bad_schedule_is_explained(bot, autojump_clock, arguments, said):
    async with bot.running():
        assert said in (await bot.use("schedule", text="x", **arguments)).text


async def test_a_time_too_far_off_is_refused(bot):
    async with bot.running():
        assert "too far off" in await bot.ask("/remind 9999-12-31T23:59-12:00 x")
        assert await bot.ask("/schedules") == "Nothing is scheduled."


@pytest.mark.parametrize("damage", ["due = 253402343940", "plan = substr(plan, 1, 9)"])
async def test_a_bad_row_is_listed_with_the_others_and_can_be_cancelled(bot, damage):
    async with bot.running():
        await bot.ask("/remind 20m tea")
        await bot.ask("/remind 30m cake")
        await bot.store.run(lambda sql: sql.execute(f"UPDATE schedules_jobs SET {damage} WHERE id = 1"))
        first, second = (await bot.ask("/schedules")).splitlines()
        assert "cannot be" in first
        assert "cake" in second
        assert await bot.ask("/schedules cancel 1") == "Cancelled."


async def test_lateness_and_status_are_in_the_creators_language(bot, autojump_clock):
    async with bot.running():
        await bot.ask("/language de")
        await bot.ask("/remind 10m Tee")
        await bot.use("schedule", when="0 * * * *", text="Bericht", ask=True)
    await trio.sleep(1.5 * HOUR)
    async with bot.running():
        await trio.sleep(60)
        assert all("Verspätet: fällig war Fr 2027" in text for text in bot.channel.texts("ann")[-2:])
        assert "ausgeführt" in await bot.ask("/schedules")
