"""The Chat page in Chromium. The tests share one daemon, one browser and the owner's conversation."""

import asyncio
import json

import pytest
from aiohttp import web

from tests.browser import HOSTILE, check_screen, expect, visit
from tests.daemon import running_daemon
from tests.standins.model import chunk, error, reply, text_of

SETTINGS = "approvals.rules = [{ tools = ['list_files'], decision = 'ask' }]\nagents.poet.model = 'rig/rig'"
LONG = "\n\n".join(f"Paragraph {number}" for number in range(60))
CALLS = {
    "List": [("list_files", {})],
    "Write": [("write_file", {"path": "página.html", "content": HOSTILE})],
}
more = asyncio.Queue()
"""What the hanging answer says next."""


async def hang(request):
    response = web.StreamResponse(headers={"Content-Type": "text/event-stream"})
    await response.prepare(request)
    piece = f"{LONG}\n\n**First half**"
    while piece:
        await response.write(f"data: {json.dumps(chunk({'content': piece}))}\n\n".encode())
        piece = await more.get()
    return response


async def model(request, body):
    last = body["messages"][-1]
    if last["role"] == "tool":
        called = body["messages"][-2]["tool_calls"][0]["function"]["name"]
        if called == "write_file":
            return reply(body, [], [("send_file", {"path": "página.html"})])
        return reply(body, [f"Ran {called}"])
    word = "4711" if "4711" in text_of(last) else text_of(last).split()[-1]
    if word == "Hang":
        return await hang(request)
    if word == "Fail":
        return error(400, "No.")
    if word in CALLS:
        return reply(body, [], CALLS[word])
    return reply(body, [f"You said **{word}**. ![a chart](http://127.0.0.1:9/chart.png) {HOSTILE}"])


@pytest.fixture(scope="module")
def daemon(browser):
    with running_daemon(SETTINGS, model) as daemon:
        yield daemon


@pytest.fixture
def chat(console):
    visit(console, "chat")
    expect(button(console, "Send")).to_be_enabled()
    return console


@pytest.fixture
def hanging(chat, daemon):
    """The page, while a long answer hangs halfway. The test must stop it."""
    say(chat, "Hang")
    expect(chat.locator("#chat-progress strong")).to_have_text("First half")
    yield chat
    expect(chat.locator("#chat-progress")).to_have_count(0)
    daemon.portal.call(more.put, "")


@pytest.fixture
def writing(hanging):
    """The same, for a test that leaves the answer running."""
    yield hanging
    button(hanging, "Stop").click()


def button(tab, name):
    return tab.get_by_role("button", name=name, exact=True)


def box(tab):
    return tab.get_by_role("textbox", name="Message")


def say(tab, text):
    box(tab).fill(text)
    box(tab).press("Enter")


def newest(tab):
    return tab.locator(".entry").last


def test_the_empty_page_fits(chat):
    check_screen(chat, "chat-empty")


def test_an_answer_is_markdown_that_loads_and_runs_nothing(chat):
    say(chat, f"{HOSTILE} Hello")
    expect(newest(chat).locator("strong")).to_have_text("Hello")
    expect(newest(chat)).to_contain_text("<script>")
    assert chat.locator("#chat img").count() == 0


def test_an_attached_file_reaches_the_model(chat):
    chat.set_input_files("#chat-file-input", {"name": "<b>.txt", "mimeType": "text/plain", "buffer": b"Code 4711"})
    button(chat, "Send").click()
    expect(chat.get_by_role("link", name="<b>.txt")).to_be_visible()
    expect(newest(chat).locator("strong")).to_have_text("4711")


def test_a_replys_file_is_a_download(chat):
    say(chat, "Write")
    with chat.expect_download() as download:
        chat.get_by_role("link", name="página.html").click()
    assert (download.value.suggested_filename, download.value.path().read_text()) == ("página.html", HOSTILE)


def test_a_question_is_answered_with_its_button(chat):
    say(chat, "List")
    expect(button(chat, "Approve")).to_be_visible()
    check_screen(chat, "chat-question")
    button(chat, "Approve").click()
    expect(chat.get_by_text("Ran list_files")).to_be_visible()
    expect(button(chat, "Approve")).to_have_count(0)


def test_stop_keeps_the_partial_answer(hanging):
    button(hanging, "Stop").click()
    expect(newest(hanging)).to_contain_text("First half(Stopped.)")


def test_a_reload_keeps_the_reply_and_the_draft_and_opens_at_the_newest(writing):
    box(writing).fill("Half a thought")
    visit(writing, "chat")
    expect(box(writing)).to_have_value("Half a thought")
    expect(writing.locator("#chat-progress strong")).to_be_in_viewport()
    check_screen(writing, "chat-writing")


def test_a_growing_reply_leaves_a_reader_where_they_scrolled(writing, daemon):
    writing.evaluate("document.getElementById('chat-scroller').scrollTop = 0")
    expect(button(writing, "Go to the newest")).to_be_visible()
    daemon.portal.call(more.put, "\n\nSecond half")
    expect(newest(writing)).to_contain_text("Second half")
    assert writing.evaluate("document.getElementById('chat-scroller').scrollTop") == 0


def test_a_models_failure_is_in_view(chat):
    say(chat, "Fail")
    expect(chat.get_by_text("rejected that request")).to_be_in_viewport()


def test_a_message_that_is_not_sent_stays_with_its_error_in_view(chat):
    chat.route("**/actions/chat/send", lambda route: route.abort())
    say(chat, "Lost")
    expect(chat.get_by_text("Send: The daemon cannot be reached.")).to_be_in_viewport()
    expect(box(chat)).to_have_value("Lost")


def test_the_picker_changes_the_agent(chat):
    chat.get_by_label("Agent").select_option("poet")
    button(chat, "Switch").click()
    expect(newest(chat)).to_contain_text("You are now talking to poet")
    visit(chat, "chat")
    expect(chat.get_by_label("Agent")).to_have_value("poet")
