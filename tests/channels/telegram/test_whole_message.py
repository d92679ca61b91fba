"""The model gets what a person would see, and the chat shows what the model meant."""

import importlib

import pytest
import trio

from sixgate.channels.telegram.kinds import Contents
from tests.channels.telegram.test_inbound import read

HERE = {"latitude": 41.15, "longitude": -8.61}
LINK = {"type": "text_link", "offset": 3, "length": 4, "url": "https://example.org/a"}
FILE = {"file_id": "a", "file_name": "a.txt"}
TABLE = {"type": "table", "cells": [[{"text": "a"}, {"text": {"type": "url", "text": "b", "url": "https://b.org"}}]]}


async def heard(bot, telegram, text="", **fields):
    telegram.files = {"a": b"hello"}
    async with bot.running():
        telegram.say(text, **fields)
        await trio.sleep(5)
    return bot.model.requests[0].messages[-1]


@pytest.mark.parametrize(
    ("fields", "expected"),
    [
        ({"text": "🦊 this one", "entities": [LINK]}, "🦊 this (https://example.org/a) one"),
        ({"document": FILE, "caption": "🦊 this", "caption_entities": [LINK]}, "this (https://example.org/a)"),
        ({"text": "at 5 6", "entities": [{"type": "strikethrough", "offset": 3, "length": 1}]}, "at ~~5~~ 6"),
        ({"location": HERE}, "[Location: latitude 41.15, longitude -8.61]"),
        ({"location": HERE, "venue": {"location": HERE, "title": "Café", "address": "Rua 1"}}, "Café, Rua 1; lat"),
        ({"contact": {"first_name": "Bo", "phone_number": "+351 1"}}, "[Contact: Bo, +351 1]"),
        ({"poll": {"question": "Tea?", "options": [{"text": "Yes", "voter_count": 2}]}}, "Tea?]\n- Yes (votes: 2)"),
        ({"dice": {"emoji": "🎲", "value": 4}}, "🎲 came up 4"),
        ({"sticker": {"emoji": "👍"}}, "[Sticker: 👍]"),
        ({"checklist": {"tasks": [{"text": "a", "completion_date": 5}, {"text": "b"}]}}, "- [x] a\n- [ ] b"),
        ({"game": {"title": "Chess"}}, "[Game: Chess]"),
        ({"invoice": {"title": "Hat", "currency": "EUR", "total_amount": 500}}, "Hat; 500"),
        ({"giveaway": {"winner_count": 3}}, "3 winners"),
        ({"rich_message": {"blocks": [{"text": ["x", {"text": "y"}]}, TABLE]}}, "xy\na | b (https://b.org)"),
        ({"text": "Far?", "reply_to_message": {"location": HERE}}, "> [Location: latitude 41.15"),
    ],
)
async def test_each_kind_of_message_is_given_as_text(bot, telegram, autojump_clock, fields, expected):
    assert expected in (await heard(bot, telegram, **fields)).text


@pytest.mark.parametrize(
    ("origin", "name"),
    [
        ({"sender_user": {"id": 5, "first_name": "Bo", "last_name": "Li"}}, "Bo Li"),
        ({"sender_user_name": "Bo]\n[Li"}, "Bo Li"),
        ({"chat": {"id": -1, "title": "News"}, "author_signature": "Bo"}, "News, Bo"),
        ({"sender_chat": {"id": -1, "title": "Club"}}, "Club"),
    ],
)
async def test_a_forward_names_its_author(bot, telegram, autojump_clock, origin, name):
    message = await heard(bot, telegram, "I quit", forward_origin=origin)
    assert (message.text, message.provenance) == (f"[Forwarded from {name}]\nI quit", "outside")


@pytest.mark.parametrize("field", ["reply_to_message", "external_reply"])
async def test_a_reply_to_a_file_brings_it_as_outside_text(bot, telegram, autojump_clock, field):
    message = await heard(bot, telegram, "Sum it up", **{field: {"document": FILE}})
    assert (message.text, message.provenance) == ("Sum it up\n\n[Attached: a.txt]\nhello", "outside")


@pytest.mark.parametrize(("author", "provenance"), [(102, "outside"), (7, "tainted")])
def test_a_reply_to_a_photo_brings_it(author, provenance):
    [photo] = read(text="Who?", reply_to_message={"from": {"id": author}, "photo": [{"file_id": "p"}]}).attachments
    assert (photo.ref, photo.provenance) == ("p", provenance)


@pytest.mark.parametrize("kind", ["video", "video_note", "animation", "story", "paid_media", "widget"])
async def test_the_sender_is_told_what_was_not_read_and_the_caption_is_answered(bot, telegram, autojump_clock, kind):
    assert (await heard(bot, telegram, caption="Look", **{kind: {}})).text.startswith("Look\n[Not shown to you")
    assert telegram.texts()[0].startswith(f"I cannot read that {kind.replace('_', ' ')}.")


def test_every_kind_that_the_bot_api_lets_one_reply_to_is_known():
    fields = importlib.import_module("aiogram.types").ExternalReplyInfo.model_fields
    assert set(fields) - set(Contents.__struct_fields__) == {"origin", "chat", "message_id", "has_media_spoiler"}


@pytest.mark.parametrize(("code", "tag"), [("pt-br", "pt-BR"), ("zh-hans", "zh-Hans"), ("de", "de")])
async def test_a_message_has_its_senders_language(bot, telegram, autojump_clock, origins, code, tag):
    await heard(bot, telegram, "Hi", **{"from": {"id": 101, "language_code": code}})
    assert origins[0].language == tag


async def test_paths_and_chinese_bold_are_shown_as_meant(bot, telegram, autojump_clock):
    bot.model.will("**注意。**在 D:\\work\\.env\\_old")
    await heard(bot, telegram, "Where?")
    [(_, sent)] = telegram.sent
    assert sent["text"] == "注意。在 D:\\work\\.env\\_old"
    assert sent["entities"] == [{"type": "bold", "offset": 0, "length": 3}]


async def test_a_scheduled_report_is_sent_without_the_silence_marker(bot, telegram, autojump_clock):
    bot.config += "[schedules.jobs]\nwatch = { when = '0 * * * *', to = 'telegram:101', text = 'News?', ask = true }"
    bot.model.will("Disk is full.\n\nNO_REPLY")
    async with bot.running():
        await trio.sleep(3660)
    assert telegram.texts()[0] == "Disk is full."
