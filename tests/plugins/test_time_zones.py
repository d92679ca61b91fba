import pytest
import trio

from tests.channels.slack.conftest import slack  # noqa: F401
from tests.channels.telegram.conftest import telegram  # noqa: F401


def clock(bot):
    return bot.model.requests[-1].messages[-1].notes


@pytest.fixture(params=["telegram", "slack"])
def ask(request):
    """Says something on a platform, and gives the bot's latest message."""
    platform = request.getfixturevalue(request.param)

    async def on_telegram(text):
        platform.say(text)
        await trio.sleep(5)
        return platform.texts()[-1]

    async def on_slack(text):
        await platform.say(text.replace("/", "!", 1) if text.startswith("/") else text)
        return platform.texts("DU1")[-1]

    return on_telegram if request.param == "telegram" else on_slack


async def test_a_chosen_zone_holds_for_the_clock_reminders_and_lists(bot, ask, autojump_clock):
    async with bot.running():
        assert "13:00 Europe/Madrid" in await ask("/timezone europe/madrid")
        await ask("What time is it?")
        assert "Fri 2027-01-15 13:00 Europe/Madrid" in clock(bot)
        assert "Fri 2027-01-15 21:00 Europe/Madrid" in await ask("/remind 9:00 pm pills")
        await ask("/timezone Tokyo")
        assert "pills (next Sat 2027-01-16 05:00 Asia/Tokyo)" in await ask("/schedules")


async def test_times_in_words_are_confirmed_whole_or_refused(bot, ask, autojump_clock):
    async with bot.running():
        assert "Wed 2027-02-10 15:00 UTC" in await ask("/remind 2027-02-10 15:00 dentist")
        assert "Sat 2027-01-16 18:00 UTC" in await ask("/remind gym 18:00 tomorrow")
        assert "Fri 2027-01-15 13:30 UTC" in await ask("/remind 1h 30m oven")
        assert "Sat 2027-01-16 07:15 UTC" in await ask("/remind 08:15 CET call")
        assert "cannot tell whether" in await ask("/remind 08:15 IST call")


async def test_slacks_profile_gives_the_zone_until_one_is_chosen(bot, slack, autojump_clock):  # noqa: F811
    slack.people["U1"] = {"tz": "Asia/Tokyo"}
    async with bot.running():
        await slack.say("Hello")
        assert "21:00 Asia/Tokyo" in clock(bot)
        await slack.say("!timezone Europe/Madrid")
        await slack.say("Hello")
        assert "13:00 Europe/Madrid" in clock(bot)
        await slack.say("!timezone reset")
        await slack.say("Hello")
        assert "21:00 Asia/Tokyo" in clock(bot)


async def test_the_model_sets_the_zone_of_the_sender_alone(bot, autojump_clock):
    bot.config = "schedules.timezone = 'asia/kolkata'"
    async with bot.running():
        await bot.use("set_timezone", zone="America/New_York")
        said = await bot.use("schedule", when="next friday at 9 pm", text="Bins")
        assert "Fri 2027-01-22 21:00 America/New_York" in said.text
        await bot.ask("Hello", "bob")
        assert "17:30 Asia/Kolkata" in clock(bot)


async def test_an_unknown_zone_is_refused_and_the_old_one_stays(bot, autojump_clock):
    async with bot.running():
        await bot.ask("/timezone Tokyo")
        assert "such as `Europe/Madrid`" in await bot.ask("/timezone Europe/Madird")
        assert "Asia/Tokyo" in await bot.ask("/timezone")


async def test_a_budget_returns_by_the_senders_clock(bot, autojump_clock):
    bot.config = "permissions.levels.user.tokens_per_hour = 0"
    async with bot.running():
        await bot.ask("/timezone Asia/Kolkata")
        assert "resets at 18:30 Asia/Kolkata" in await bot.ask("Hello")


@pytest.mark.parametrize(
    ("written", "said"),
    [
        ("Spain", "13:00 Europe/Madrid"),
        ("south korea", "21:00 Asia/Seoul"),
        ("UK", "12:00 Europe/London"),
        ("Argentina", "09:00 America/Argentina/Buenos_Aires"),
        ("United States", "Choose one: `America/New_York`, `America/Chicago`"),
        ("San Francisco", "Write your country"),
        ("America/San_Francisco", "Write your country"),
        ("gmt-3", "09:00 UTC-03:00"),
        ("UTC+25", "I know no time zone"),
    ],
)
async def test_a_country_or_an_offset_names_a_zone_and_nothing_far_off_is_suggested(bot, autojump_clock, written, said):
    async with bot.running():
        assert said in await bot.ask(f"/timezone {written}")


async def test_a_fixed_offset_is_kept_and_holds_for_the_clock_and_jobs(bot, autojump_clock):
    async with bot.running():
        await bot.ask("/timezone UTC+5:30")
    async with bot.running():
        assert "Fri 2027-01-15 21:00 UTC+05:30" in await bot.ask("/remind 9pm pills")
        assert "08:00 UTC+05:30" in (await bot.use("schedule", when="0 8 * * *", text="Run")).text
        await bot.ask("Hello")
        assert "17:30 UTC+05:30" in clock(bot)
