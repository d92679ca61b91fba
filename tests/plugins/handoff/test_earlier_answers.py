import pytest
import trio

from sixgate.channels.console.logins import Holder
from sixgate.gateway import SessionKey
from tests.console_client import log_in
from tests.plugins.handoff.test_handoff_api import call

CONFIG = """
http.keys = { desk = "desk-key-0123456789" }
knowledge.hr.folder = "hr"
permissions.users = ["test:ann", "test:bob"]
permissions.moderators = ["test:mod", "test:hana", "http:desk"]
permissions.groups.hr = { members = ["test:ann", "test:hana"], memory = ["user", "chat", "knowledge:hr"] }
"""
TEAM_CHAT = 'handoff.chat = "test:team"\n'
SECRET = "ninety thousand"


@pytest.fixture(autouse=True)
def _with_restricted_documents(bot):
    (bot.folder / "hr").mkdir()
    (bot.folder / "hr" / "pay.md").write_text(f"A director earns {SECRET}.")
    bot.config = CONFIG


async def hand_off(bot, sender="ann", answer=SECRET):
    bot.model.will(answer)
    await bot.ask("What does a director earn?", sender, sender_name="Ann Lee")
    await bot.ask("/human", sender, sender_name="Ann Lee")
    await trio.sleep(5)


async def page(bot, name, path="handoffs/1"):
    holder = Holder(f"test:{name}", name, SessionKey("test", name))
    console = await log_in(bot, await bot.host.channels["console"].guard.link(holder))
    status, html = await console.get(path)
    assert status == 200
    return html


def relayed(bot, chat):
    return "\n".join(bot.channel.texts(chat))


async def test_the_console_shows_a_restricted_answer_only_to_those_with_the_right(bot, autojump_clock):
    async with bot.running():
        await hand_off(bot)
        html = await page(bot, "mod")
        assert SECRET not in html
        assert "documents that you may not read" in html
        assert SECRET in await page(bot, "hana")
        assert SECRET in (await (await log_in(bot)).get("handoffs/1"))[1]


async def test_each_moderator_is_told_privately_by_their_own_rights(bot, autojump_clock):
    async with bot.running():
        await hand_off(bot)
    assert SECRET in relayed(bot, "hana")
    assert SECRET not in relayed(bot, "mod")
    assert "restricted documents" in relayed(bot, "mod")


@pytest.mark.parametrize(
    ("sender", "grant", "is_shown"),
    [("ann", "", False), ("bob", "", True), ("ann", "permissions.in_chat.'test:team'.memory = ['knowledge:hr']", True)],
)
async def test_the_teams_chat_gets_only_what_everybody_there_may_read(bot, autojump_clock, sender, grant, is_shown):
    bot.config += TEAM_CHAT + grant
    async with bot.running():
        await hand_off(bot, sender)
    assert "What does a director earn?" in relayed(bot, "team")
    assert (SECRET in relayed(bot, "team")) is is_shown


async def test_the_api_withholds_what_the_shell_shows(bot, autojump_clock):
    async with bot.running():
        await hand_off(bot)
        _, lines = await call(bot, "GET ./1")
        assert [(line["text"], line["withheld"]) for line in lines if line["kind"] == "bot"] == [("", True)]
        assert SECRET in await bot.admin("handoffs show test:ann")


async def test_a_takeover_withholds_an_answer_whose_sources_are_no_longer_known(bot, autojump_clock):
    async with bot.running():
        bot.model.will(SECRET)
        await bot.ask("What does a director earn?")
        await bot.store.run(lambda sql: sql.execute("DELETE FROM turns").fetchall())
        await bot.ask("/takeover test:ann", "mod")
        for path in ("handoffs/1", "conversations/1"):
            html = await page(bot, "mod", path)
            assert "What does a director earn?" in html
            assert SECRET not in html


async def test_the_page_renders_markdown_and_names_the_person(bot, autojump_clock):
    async with bot.running():
        await hand_off(bot, "bob", "It is **plain** <script>x</script>")
        html = await page(bot, "mod")
    assert "**plain**" not in html
    assert ">plain</" in html
    assert "<script>x" not in html
    assert "<strong><bdi>Ann Lee</bdi></strong>" in html


@pytest.mark.parametrize("afresh", [False, True])
async def test_an_answer_that_may_repeat_history_stays_withheld_after_the_right_is_lost(bot, autojump_clock, afresh):
    async with bot.running():
        bot.model.will(SECRET)
        await bot.ask("What does a director earn?")
    bot.config = CONFIG.replace('members = ["test:ann", ', "members = [")
    async with bot.running():
        if afresh:  # `search_memory` still finds the earlier answer
            await bot.ask("/new")
        bot.model.will(f"As I said, {SECRET}.")
        await bot.ask("Say that again")
        await bot.ask("/bad")
        await bot.ask("/human")
        await trio.sleep(5)
        assert "Say that again" in await page(bot, "mod", "reviews")
        for path in ("handoffs/1", "conversations/1", "reviews"):
            assert SECRET not in await page(bot, "mod", path)
        assert f"As I said, {SECRET}" in await page(bot, "hana")
    assert SECRET not in relayed(bot, "mod")
