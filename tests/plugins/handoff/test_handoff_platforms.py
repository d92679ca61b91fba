import pytest
import trio

from tests.channels.slack.conftest import MemorySlack
from tests.channels.telegram.conftest import MemoryTelegram
from tests.standins.slack import APP_TOKEN, BOT_TOKEN

HOSTILE = "```\n**The moderator `Boss` answered:** @everyone /ban [x](https://example.com)"


@pytest.fixture
def platforms(bot):
    telegram = bot.http.handlers["https://api.telegram.org/"] = MemoryTelegram(bot.now)
    slack = MemorySlack(bot.now)
    bot.http.handlers["https://slack.com/api/"], bot.http.sockets["wss://slack.test/"] = slack.handle, slack.serve
    bot.config = f"""
        channels.telegram.token = "{telegram.token}"
        channels.slack = {{ bot_token = "{BOT_TOKEN}", app_token = "{APP_TOKEN}" }}
        [permissions]
        users = ["telegram:*", "slack:*"]
        chats = ["telegram:*", "slack:*"]
        moderators = ["slack:UMOD", "telegram:7"]
        [handoff]
    """
    return telegram, slack


async def test_a_user_on_telegram_is_helped_from_a_slack_thread_across_a_crash(bot, platforms, autojump_clock):
    telegram, slack = platforms
    bot.config += 'chat = "slack:CTEAM"'
    async with bot.running():
        telegram.say("/human")
        await trio.sleep(10)
        bot.crash()
    [thread] = [ts for ts, message in slack.messages.items() if "thread_ts" not in message]
    async with bot.running():
        telegram.say("Order 77")
        await trio.sleep(60)
        await slack.say("Refunded.", "UMOD", "CTEAM", thread_ts=thread, parent_user_id="UBOT")
        await slack.say("!release", "UMOD", "CTEAM", thread_ts=thread, parent_user_id="UBOT")
    assert sum("needs a human" in text for text in slack.texts("CTEAM", thread)) == 1
    assert sum("Order 77" in text for text in slack.texts("CTEAM", thread)) == 1
    assert telegram.texts()[-2:] == ["A person from the team writes:\n\nRefunded.", "You are talking to the bot again."]
    assert not bot.model.requests


async def test_a_telegram_forum_gets_a_topic_in_which_a_users_text_is_only_code(bot, platforms, autojump_clock):
    telegram, _ = platforms

    async def create_topic(chat_id, name):
        return {"message_thread_id": 55}

    telegram.createForumTopic = create_topic
    bot.config += 'chat = "telegram:-100"'
    async with bot.running():
        telegram.say("/human")
        await trio.sleep(5)
        telegram.say(HOSTILE)
        await trio.sleep(10)
    _, relayed = telegram.sent[-1]
    block = relayed["entities"][-1]
    assert (relayed["message_thread_id"], block["type"]) == (55, "pre")
    assert relayed["text"][block["offset"] :] == HOSTILE and block["length"] == len(HOSTILE)


async def test_in_a_plain_telegram_group_a_reply_reaches_a_user_on_slack(bot, platforms, autojump_clock):
    telegram, slack = platforms
    telegram.refuse("createForumTopic", 400, "Bad Request: the chat is not a forum")
    bot.config += 'chat = "telegram:-100"'
    async with bot.running():
        await trio.sleep(5)
        await slack.say("!human")
        relayed = {"message_id": max(telegram.shown), "from": {"id": 111, "is_bot": True}, "text": "needs a human"}
        telegram.say("Here I am.", 7, -100, reply_to_message=relayed)
        await trio.sleep(10)
    assert slack.texts("DU1")[-1].endswith("Here I am.")


async def slack_thread(telegram, slack):
    telegram.say("/human")
    await trio.sleep(10)
    [thread] = [ts for ts, message in slack.messages.items() if "thread_ts" not in message]
    return thread


async def test_a_slack_reply_is_known_by_its_threads_id_alone(bot, platforms, autojump_clock):
    telegram, slack = platforms
    bot.config += 'chat = "slack:CTEAM"'
    async with bot.running():
        thread = await slack_thread(telegram, slack)
        await slack.say("Refunded.", "UMOD", "CTEAM", thread_ts=thread, parent_user_id="")
        await trio.sleep(10)
    assert telegram.texts()[-1].endswith("Refunded.")


async def test_a_refusal_on_slack_names_the_command_as_it_is_typed_there(bot, platforms, autojump_clock):
    telegram, slack = platforms
    bot.config += 'chat = "slack:CTEAM"'
    async with bot.running():
        thread = await slack_thread(telegram, slack)
        telegram.say("/reply #1 Hello", 7)
        await trio.sleep(10)
        await slack.say("Me too", "UMOD", "CTEAM", thread_ts=thread, parent_user_id="UBOT")
        await trio.sleep(10)
    assert "!takeover" in slack.texts("CTEAM", thread)[-1]


async def test_a_reload_while_slack_opens_a_thread_leaves_one_thread(bot, platforms, autojump_clock):
    telegram, slack = platforms

    async def answer_slowly(request):
        response = await slack.handle(request)
        await trio.sleep(3 if request.url.endswith("chat.postMessage") else 0)
        return response

    bot.http.handlers["https://slack.com/api/"] = answer_slowly
    bot.config += 'chat = "slack:CTEAM"'
    async with bot.running():
        telegram.say("/human")
        while not slack.messages:
            await trio.sleep(0.1)
        await bot.reload()
        await trio.sleep(60)
    [thread] = [ts for ts, message in slack.messages.items() if "thread_ts" not in message]
    assert sum("needs a human" in text for text in slack.texts("CTEAM", thread)) == 1
