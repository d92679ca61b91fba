"""The model is told when the platform cannot say how a thread began, so that it does not answer as if it knew."""

import pytest

from sixgate.gateway import Refused, SessionKey


@pytest.mark.parametrize(
    ("method", "missing"), [("said_before", "earlier messages"), ("files_before", "files that began this thread")]
)
async def test_the_model_is_told_what_could_not_be_fetched(bot, autojump_clock, method, missing):
    async def refuse(message):
        raise Refused("too many threads began in one minute")

    async with bot.running():
        setattr(bot.channel, method, refuse)
        await bot.ask("What do you make of it?", "bob", "club", session=SessionKey("test", "club", "1"))
    assert f"{missing} could not be fetched" in repr(bot.model.requests[-1].messages)
