"""An outage that lasts longer than Telegram keeps updates."""

import pytest
import trio


@pytest.mark.parametrize(("hours", "alerts"), [(23, 0), (25, 1)])
async def test_the_owners_hear_that_telegram_has_dropped_messages(bot, telegram, autojump_clock, hours, alerts):
    for pause in (hours * 3600, 0, 0):
        async with bot.running():
            await trio.sleep(70)
        await trio.sleep(pause)
    assert ["have not been answered" in params["text"] for _, params in telegram.sent] == [True] * alerts
