import pytest

from tests.erasing import MARK, Traces, marked_files, peoples_tables


@pytest.mark.parametrize("how", ["erasure", "retention"])
async def test_no_byte_of_a_persons_mail_is_left(bot, office, how):
    traces = Traces(bot)

    async def is_delivered():
        return not await office.rows("outbox")

    async with office.running():
        await traces.follow("email:ann@example.com")
        await office.ask(office.mail(f"Hello, {MARK}", Subject=f"About {MARK}"))
        await office.until(is_delivered)
        await traces.end(how)
        assert marked_files(bot.folder) == []
        assert await traces.unused(name for name in peoples_tables() if name.startswith("email_")) == set()
