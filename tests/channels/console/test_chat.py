"""The console as a chat platform, without a browser."""

import pytest
import trio

from sixgate.channels.console.channel import MAX_FILE_BYTES
from sixgate.channels.console.chat import Chat
from sixgate.channels.console.chat_log import FILE_DAYS
from sixgate.channels.console.logins import OWNER, Holder
from sixgate.gateway import File, Refused, SessionKey
from sixgate.gateway.store.postgres import PostgresDatabase
from sixgate.gateway.testing.model import calls
from sixgate.gateway.values.secrets import Redactor
from sixgate.gateway.values.settings import StoreSettings
from tests.console_client import log_in

MODERATOR = "test:mod"
CONFIG = """
http.port = 8640
permissions.moderators = ['test:mod']
permissions.people.'test:mod'.deny_agents = ['private']
agents.private.model = 'test/model'
approvals.rules = [{ tools = ['list_files'], decision = 'ask' }]
"""
NOTES = File("notes.txt", "text/plain", b"The gate code is 4711.")


@pytest.fixture
async def chat(bot):
    bot.config = CONFIG
    async with bot.running():
        yield await connected(bot)


async def connected(bot):
    while "console" not in bot.host.post.buses:
        await trio.lowlevel.checkpoint()
    return bot.host.shared(Chat)


async def until(chat, condition, person=OWNER):
    with trio.fail_after(30):
        while not condition(thread := await chat.thread(person)):
            await trio.sleep(0.1)
    return thread


async def settled(chat, person=OWNER):
    """The entries, once nothing is in progress."""
    return (await until(chat, lambda thread: thread.progress is None, person)).entries


async def texts(chat, person=OWNER):
    return [entry.text for entry in await settled(chat, person)]


async def start_slow_answer(bot, chat):
    """Have the model write some words and hang."""

    async def complete(request, progress):
        progress.text("The first half")
        await trio.sleep_forever()

    bot.model.complete = complete
    await chat.say(OWNER, "1", "Tell me")
    await until(chat, lambda thread: thread.progress.text == "The first half")


async def test_a_message_that_is_sent_twice_is_answered_once(chat, autojump_clock):
    await chat.say(OWNER, "1", "Hi")
    await chat.say(OWNER, "1", "Hi")
    assert await texts(chat) == ["Hi", "echo: Hi"]


async def test_an_answer_to_several_messages_shows_once(bot, chat, autojump_clock):
    bot.model.delay = 5
    for text in "abc":
        await chat.say(OWNER, text, text)
        await trio.sleep(1)
    answers = [entry for entry in await settled(chat) if entry.kind == "answer"]
    assert sorted(id for answer in answers for id in answer.answers) == [f"{OWNER} {id}" for id in "abc"]
    assert len(answers) < 3


async def test_stop_keeps_the_partial_answer(bot, chat, autojump_clock):
    await start_slow_answer(bot, chat)
    await chat.stop(OWNER, "2")
    assert await texts(chat) == ["Tell me", "The first half\n\n*(Stopped.)*"]


async def test_a_reply_in_progress_outlasts_a_reload_of_the_config(bot, chat, autojump_clock):
    await start_slow_answer(bot, chat)
    await bot.reload()
    assert (await bot.host.shared(Chat).thread(OWNER)).progress.text == "The first half"


async def test_a_moderator_has_a_conversation_of_their_own(bot, chat, autojump_clock):
    await chat.say(OWNER, "1", "The owner's secret")
    await settled(chat)
    await chat.say(MODERATOR, "1", "Hi")
    assert await texts(chat, MODERATOR) == ["Hi", "echo: Hi"]
    assert [message.text for message in bot.model.requests[-1].messages] == ["Hi"]


async def test_a_moderator_has_only_their_own_agents(chat, autojump_clock):
    await chat.say(MODERATOR, "1", "/agent private")
    await settled(chat, MODERATOR)
    assert await chat.agents(MODERATOR) == (["default"], "default")


async def test_the_chosen_agent_is_the_current_one(chat, autojump_clock):
    await chat.say(OWNER, "1", "/agent private")
    await settled(chat)
    assert (await chat.agents(OWNER))[1] == "private"


async def test_a_question_has_buttons_until_it_is_answered(bot, chat, autojump_clock):
    bot.model.will(calls(("list_files", {})), "Listed")
    await chat.say(OWNER, "1", "List")
    approve, _ = (await until(chat, lambda thread: thread.entries[-1].buttons)).entries[-1].buttons
    await chat.say(OWNER, "2", approve.command)
    entries = await settled(chat)
    assert "Listed" in [entry.text for entry in entries]
    assert not any(entry.buttons for entry in entries)


async def test_a_call_that_waits_for_approval_is_not_said_to_run(bot, chat, autojump_clock):
    bot.model.will(calls(("list_files", {})))
    await chat.say(OWNER, "1", "List")
    thread = await until(chat, lambda thread: thread.entries[-1].buttons)
    assert thread.progress.status == "Waiting for approval…"


async def test_a_moderators_login_chats_as_the_moderator(bot, chat, autojump_clock):
    holder = Holder(MODERATOR, "Mo", SessionKey("test", "mod"))
    console = await log_in(bot, await bot.host.channels["console"].guard.link(holder))
    await console.send("POST", "actions/chat/send", b'{"id": "1", "text": "Hi"}')
    assert await texts(chat, MODERATOR) == ["Hi", "echo: Hi"]
    assert await texts(chat, OWNER) == []


async def test_a_reminder_appears(bot, chat, autojump_clock):
    session = chat.session(MODERATOR)
    await bot.host.post.say(session, "Tea time", once="tea", source="a reminder", person=MODERATOR, private=True)
    thread = await until(chat, lambda thread: thread.entries, MODERATOR)
    assert [entry.text for entry in thread.entries] == ["Tea time"]


async def test_the_model_reads_an_attached_file(bot, chat, autojump_clock):
    await chat.say(OWNER, "1", "", [NOTES])
    await settled(chat)
    assert "4711" in bot.model.requests[-1].messages[-1].text


@pytest.fixture
async def sent_file(bot, chat):
    """The id of a file in a reply to the owner."""
    bot.model.will(calls(("write_file", {"path": "a.txt", "content": "A"})), calls(("send_file", {"path": "a.txt"})))
    await chat.say(OWNER, "1", "Write")
    reply = (await settled(chat))[-1]
    return reply.files[0].stored.id


async def test_a_replys_file_is_only_for_its_recipient(chat, sent_file, autojump_clock):
    assert (await chat.log.file(OWNER, sent_file)).data == b"A"
    assert await chat.log.file(MODERATOR, sent_file) is None


async def test_a_replys_file_expires(bot, chat, sent_file, autojump_clock):
    bot._clock_offset += FILE_DAYS * 86400 + 1
    await bot.host.sessions.files.delete_unused()
    assert await chat.log.file(OWNER, sent_file) is None


async def test_an_erasure_empties_the_conversation(bot, chat, autojump_clock):
    await chat.say(MODERATOR, "1", "Hi", [NOTES])
    await settled(chat, MODERATOR)
    await bot.host.sessions.forget(MODERATOR, by=OWNER)
    assert await texts(chat, MODERATOR) == []
    assert await bot.host.sessions.files.owned_by(MODERATOR) == []


async def test_history_from_before_the_log_is_shown(bot, chat, autojump_clock):
    await chat.say(OWNER, "1", "Old")
    await settled(chat)
    await bot.host.store.run(lambda sql: sql.execute("DELETE FROM mailbox_replies").rowcount)
    await trio.sleep(5)
    await chat.say(OWNER, "2", "New")
    assert await texts(chat) == ["Old", "echo: Old", "New", "echo: New"]


async def test_an_empty_message_is_refused(chat, autojump_clock):
    with pytest.raises(Refused, match="Write a message"):
        await chat.say(OWNER, "1", " \n")


async def test_files_that_are_too_large_are_refused(chat, autojump_clock):
    with pytest.raises(Refused, match="20 MB"):
        await chat.say(OWNER, "1", "", [File("big", "text/plain", bytes(MAX_FILE_BYTES + 1))])


async def test_a_download_is_an_attachment_of_no_type(bot, sent_file, autojump_clock):
    response = await (await log_in(bot)).send("GET", f"chat/file?id={sent_file}")
    headers = {name.lower(): value for name, value in response.headers.items()}
    assert headers["content-type"] == "application/octet-stream"
    assert headers["content-disposition"] == "attachment; filename*=UTF-8''a.txt"


async def test_a_button_of_no_open_question_is_refused(bot, chat, autojump_clock):
    status, body = await (await log_in(bot)).act("chat/press", command="/approve abcd")
    assert (status, body) == (400, {"error": "That question has expired or been answered already."})


@pytest.mark.parametrize("body", [b"", b"\xff", b'{"id": "a b", "text": "Hi"}', b'{"id": "a", "files": [1]}'])
async def test_a_malformed_message_is_refused(bot, chat, body, autojump_clock):
    response = await (await log_in(bot)).send("POST", "actions/chat/send", body)
    assert response.status == 400


async def test_a_message_with_a_file_is_answered_on_postgresql(bot, postgres):
    bot.config = CONFIG
    bot.store = PostgresDatabase(StoreSettings(postgres.new_database()), Redactor([]))
    async with bot.running():
        chat = await connected(bot)
        await chat.say(MODERATOR, "1", "Read", [NOTES])
        question, answer = await settled(chat, MODERATOR)
        assert "4711" in answer.text
        assert await chat.log.file(MODERATOR, question.files[0].stored.id) == NOTES
