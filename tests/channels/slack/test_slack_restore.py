"""What was answered between a backup and its restore is not answered again."""

import sqlite3
from contextlib import closing

import pytest
import trio

from sixgate.gateway import File, HttpResponse, SessionKey, Turn, tool
from sixgate.gateway.testing import MemoryDatabase, calls
from sixgate.plugins.backup.answered import carry_over_answered, mark_backup
from tests.channels.slack.test_catch_up import HOUR, asked, run


def save(store, path):
    with closing(sqlite3.connect(path)) as file:
        store.sql.backup(file)
    return path


def restore(bot, backup):
    """What `sixgate restore` does, for a store that is in memory."""
    restored = save(backup, bot.folder / "restored")
    carry_over_answered(save(bot.store, bot.folder / "replaced"), restored)
    with closing(sqlite3.connect(restored)) as file:
        file.backup(backup.sql)
    bot.store = backup


async def backed_up(bot):
    await run(bot)
    backup = MemoryDatabase(copy_of=bot.store)
    await trio.sleep(HOUR)
    return backup


async def test_a_message_whose_reply_was_deleted_is_not_answered_again(bot, slack, autojump_clock):
    backup = await backed_up(bot)
    async with bot.running():
        await slack.say("one")
    [reply] = slack.messages
    del slack.history["DU1"][reply]
    await trio.sleep(HOUR)
    restore(bot, backup)
    await run(bot)
    assert asked(bot) == ["one"]


@pytest.mark.parametrize("waiting_for", ["the model", "Slack"])
async def test_a_message_that_still_awaited_its_reply_is_answered(bot, slack, autojump_clock, waiting_for):
    backup = await backed_up(bot)
    if waiting_for == "Slack":
        bot.http.handlers["https://slack.com/api/"] = down_for_posts(slack)
    else:
        bot.model.will(lambda request: trio.sleep_forever())
    async with bot.running():
        await slack.say("one")
    bot.http.handlers["https://slack.com/api/"] = slack.handle
    await trio.sleep(HOUR)
    restore(bot, backup)
    await run(bot)
    assert slack.texts("DU1")[-1] == "echo: one"


def down_for_posts(slack):
    async def handle(request):
        return HttpResponse(503, b"") if "chat." in request.url else await slack.handle(request)

    return handle


async def test_a_reply_with_only_a_file_is_known_even_if_the_store_was_lost(bot, slack, autojump_clock):
    async def report(turn: Turn) -> str:
        await turn.attach(File("a.csv", "text/csv", b"1,2"))
        return "sent"

    async def take_file(request):
        return HttpResponse(200, b"OK")

    bot.offer(tools=[tool(report, group="file", side_effects=False)])
    bot.http.handlers["https://files.slack.com/"] = take_file
    slack.answers["files.getUploadURLExternal"] = lambda _: {"upload_url": "https://files.slack.com/1", "file_id": "F1"}
    slack.answers["files.completeUploadExternal"] = lambda _: {}
    backup = await backed_up(bot)
    bot.model.will(calls(("report", {})), "\u200b")
    async with bot.running():
        await slack.say("one")
    assert len(slack.calls["files.completeUploadExternal"]) == 1
    await trio.sleep(HOUR)
    bot.store = backup
    await run(bot)
    assert asked(bot) == ["one"]


async def backed_up_while_waiting(bot, slack, waiting_for):
    """A backup in which the message "one" has had no reply."""
    if waiting_for == "Slack":
        bot.http.handlers["https://slack.com/api/"] = down_for_posts(slack)
    else:
        bot.model.will(lambda request: trio.sleep_forever())
    async with bot.running():
        await slack.say("one")
        backup = MemoryDatabase(copy_of=bot.store)
    bot.http.handlers["https://slack.com/api/"] = slack.handle
    return backup


def replies(slack):
    return [text for text in slack.texts("DU1") if text.startswith("echo")]


@pytest.mark.parametrize("ids_have_expired", [False, True])
@pytest.mark.parametrize("waiting_for", ["the model", "Slack"])
async def test_what_waited_in_the_backup_and_was_answered_later_is_not_answered_again(
    bot, slack, autojump_clock, waiting_for, ids_have_expired
):
    backup = await backed_up_while_waiting(bot, slack, waiting_for)
    await run(bot, 300)
    assert replies(slack) == ["echo: one"]
    if ids_have_expired:
        bot.store.sql.execute("DELETE FROM seen")
    restore(bot, backup)
    async with bot.running():
        await trio.sleep(300)
        await slack.say("two")
    assert replies(slack) == ["echo: one", "echo: two"]


@pytest.mark.parametrize("waiting_for", ["the model", "Slack"])
async def test_what_waited_in_the_backup_and_still_does_is_answered(bot, slack, autojump_clock, waiting_for):
    restore(bot, await backed_up_while_waiting(bot, slack, waiting_for))
    await run(bot, 300)
    assert replies(slack) == ["echo: one"]


async def backed_up_with_a_notice(bot, slack):
    bot.http.handlers["https://slack.com/api/"] = down_for_posts(slack)
    async with bot.running():
        await trio.sleep(5)
        await bot.host.post.tell(SessionKey("slack", "DU1"), "Tea is ready.", once="tea")
        mark_backup(bot.store.sql)
        backup = MemoryDatabase(copy_of=bot.store)
    bot.http.handlers["https://slack.com/api/"] = slack.handle
    return backup


@pytest.mark.parametrize("was_sent", [True, False])
async def test_a_notice_that_waited_in_the_backup_goes_out_once(bot, slack, autojump_clock, was_sent):
    backup = await backed_up_with_a_notice(bot, slack)
    if was_sent:
        await run(bot, 300)
    restore(bot, backup)
    await run(bot, 300)
    assert slack.texts("DU1") == ["Tea is ready."]


async def test_a_notice_is_kept_if_the_replaced_store_is_older_than_the_backup(bot, slack, autojump_clock):
    older = await backed_up(bot)
    backup = await backed_up_with_a_notice(bot, slack)
    bot.store = older
    restore(bot, backup)
    await run(bot, 300)
    assert slack.texts("DU1") == ["Tea is ready."]
