"""The model gets what a person would see, and the chat shows what the model meant."""

import pytest
import trio

from sixgate.gateway import HttpResponse
from tests.standins.slack import Refusal

FILE = {"name": "a.txt", "mimetype": "text/plain", "url_private": "https://files.slack.com/a"}
LINK = {"type": "link", "text": "map", "url": "https://example.org/m"}
CELL = {"type": "rich_text", "elements": [{"type": "rich_text_section", "elements": [LINK]}]}
ROW = [{"type": "raw_text", "text": "<Porto>"}, {"type": "raw_number", "value": 0}, None, CELL]
TABLE = {"type": "table", "rows": [ROW]}
TABLE_TEXT = "| <Porto> | 0 |  | map (https://example.org/m) |"


@pytest.fixture(autouse=True)
def files(bot):
    async def serve(request):
        return HttpResponse(200, b"hello")

    bot.http.handlers["https://files.slack.com/"] = serve


async def heard(bot, slack, text, **fields):
    async with bot.running():
        await slack.say(text, **fields)
    return bot.model.requests[0].messages[-1]


@pytest.mark.parametrize(
    ("text", "fields", "expected"),
    [
        ("<https://example.org/docs|docs>", {}, "docs (https://example.org/docs)"),
        ("<http://example.org|example.org> <mailto:a@b.org|a@b.org>", {}, "example.org a@b.org"),
        ("<!date^1^{date}|1 May>", {}, "1 May"),
        ("waves", {"subtype": "me_message"}, "waves"),
        ("Sum", {"attachments": [{"fallback": "[no preview available]", "blocks": [TABLE]}]}, f"Sum\n{TABLE_TEXT}"),
        ("map", {"blocks": [CELL, TABLE]}, f"map\n{TABLE_TEXT}"),
        ("", {"blocks": [{"type": "section", "fields": [{"type": "mrkdwn", "text": "*Due* May"}]}]}, "*Due* May"),
        ("", {"attachments": [{"title": "Bug", "fields": [{"title": "Age", "value": 3}]}]}, "> Bug\n> Age: 3"),
        ("Hi", {"attachments": [{"from_url": "https://example.org", "title": "A preview"}]}, "Hi"),
    ],
)
async def test_each_kind_of_message_is_given_as_text(bot, slack, autojump_clock, text, fields, expected):
    assert (await heard(bot, slack, text, **fields)).text == expected


async def test_a_shared_message_is_labelled_for_erasure_with_its_author(bot, slack, autojump_clock):
    message = await heard(bot, slack, "True?", attachments=[{"is_share": True, "author_id": "U7", "text": "I quit"}])
    assert message.text.startswith("> [Quoting slack:U7]\n")


async def test_a_shared_message_names_its_author_and_brings_its_files(bot, slack, autojump_clock):
    shared = {"is_share": True, "author_name": "Bo Li", "text": "I quit", "files": [FILE]}
    message = await heard(bot, slack, "True?", attachments=[shared])
    assert message.text.startswith("> [Forwarded from Bo Li]\n> I quit")
    assert message.text.endswith("[Attached: a.txt]\nhello")
    assert message.provenance == "outside"


@pytest.mark.parametrize("chat", ["C1", "DU1"])
async def test_a_reply_to_a_file_brings_it_once_as_outside_text(bot, slack, autojump_clock, chat):
    async with bot.running():
        thread = slack.message("U2", "", chat, files=[FILE])["event"]["ts"]
        await slack.say("<@UBOT> Sum it up", channel=chat, thread_ts=thread)
        await slack.say("<@UBOT> Shorter", channel=chat, thread_ts=thread)
    first, second = (request.messages[-1] for request in bot.model.requests)
    assert first.text == "Sum it up\n\n> [Quoting slack:U2]\n> [Attached: a.txt]\n> hello"
    assert first.provenance == "outside"
    assert second.text == "Shorter"


@pytest.mark.parametrize(("subtype", "kind"), [("docs", "canvas"), ("list", "list")])
async def test_the_sender_is_told_what_was_not_read(bot, slack, autojump_clock, subtype, kind):
    await heard(bot, slack, "Look", files=[FILE | {"mimetype": f"application/vnd.slack-{subtype}"}])
    assert slack.texts("DU1")[0].startswith(f"I cannot read that {kind}.")


async def test_a_message_has_its_senders_language_and_time_zone(bot, slack, autojump_clock, origins):
    slack.people["U1"] = {"locale": "es-ES", "tz": "Europe/Madrid"}
    await heard(bot, slack, "Hola")
    assert (origins[0].language, origins[0].timezone) == ("es-ES", "Europe/Madrid")


async def test_the_name_of_someone_who_writes_privately_is_kept(bot, slack, autojump_clock, origins):
    slack.people["U1"] = {"real_name": "Ann Lee"}
    await heard(bot, slack, "Hello")
    assert origins[0].sender_name == "Ann Lee"


async def test_a_message_is_answered_when_the_profile_cannot_be_read(bot, slack, autojump_clock):
    def refuse(params):
        raise Refusal("missing_scope")

    slack.answers["users.info"] = refuse
    bot.config = bot.config.replace('users = ["slack:*"]', 'users = ["slack:U1"]')
    assert (await heard(bot, slack, "Hola")).text == "Hola"


async def test_paths_and_chinese_bold_are_shown_as_meant(bot, slack, autojump_clock):
    bot.model.will("**注意。**在 D:\\work\\.env\\_old")
    await heard(bot, slack, "Where?")
    assert slack.texts("DU1") == ["注意。在 D:\\work\\.env\\_old"]
    [sent] = slack.messages.values()
    assert sent["blocks"][0]["elements"][0]["elements"][0]["style"] == {"bold": True}


async def test_a_scheduled_report_is_sent_without_the_silence_marker(bot, slack, autojump_clock):
    bot.config += "[schedules.jobs]\nwatch = { when = '0 * * * *', to = 'slack:DU1', text = 'News?', ask = true }"
    bot.model.will("NO_REPLY\n\nDisk is full.")
    async with bot.running():
        await trio.sleep(3660)
    assert slack.texts("DU1")[0] == "Disk is full."
