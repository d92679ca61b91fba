"""An outage that lasts longer than Telegram keeps updates."""

from types import SimpleNamespace

import pytest
import trio

from sixgate.channels.telegram.outages import Outages, _replace_time
from tests.gateway.test_stores import on_postgres


@pytest.mark.parametrize(("hours", "alerts"), [(23, 0), (25, 1)])
async def test_the_owners_hear_that_telegram_has_dropped_messages(bot, telegram, autojump_clock, hours, alerts):
    for pause in (hours * 3600, 0, 0):
        async with bot.running():
            await trio.sleep(70)
        await trio.sleep(pause)
    assert ["have not been answered" in params["text"] for _, params in telegram.sent] == [True] * alerts


async def test_the_time_is_kept_on_postgresql(postgres):
    store = on_postgres(postgres.new_database())
    Outages("telegram", SimpleNamespace(store=store))
    async with store.opened():
        before = [await store.run(_replace_time, "111", now) for now in (5_000_000_000, 5_000_000_600, 5_000_001_200)]
    assert before == [5_000_000_000, 5_000_000_000, 5_000_000_600]
