import msgspec
import pytest

from sixgate.channels.kit.addressing import Addressing
from sixgate.channels.telegram.inbound import UpdateReader, mention_of
from sixgate.channels.telegram.settings import TelegramSettings
from sixgate.channels.telegram.updates import Message, User
from sixgate.gateway import Incoming, SessionKey

GROUP = {"id": -100123, "type": "supergroup"}
FROM_BOT = {"from": {"id": 7, "is_bot": True}}


def read(update_id=1, **fields):
    sender = {"id": 101, "first_name": "Ann", "last_name": "Lee"}
    message = {"message_id": 5, "date": 1000, "chat": {"id": 101, "type": "private"}, "from": sender} | fields
    mention = mention_of(User(7, username="Six_Bot", active_usernames=("sixer",)))
    event = UpdateReader(7, str).message(msgspec.convert(message, Message), update_id)
    return event and Addressing("tg", "telegram", TelegramSettings(token="7:x"), mention).read(event)


def test_a_private_message():
    session = SessionKey("tg", "101")
    assert read(text="hi") == Incoming(
        id="101:5", session=session, sender="telegram:101", sender_name="Ann Lee", text="hi", sent_at=1000
    )


@pytest.mark.parametrize(
    ("fields", "text"),
    [
        ({"text": "@six_bot, hi"}, "hi"),
        ({"text": "what does @SIXER think?"}, "what does @SIXER think?"),
        ({"text": "@six_bot"}, "@six_bot"),
        ({"text": "/new"}, "/new"),
        ({"text": "/model@six_bot a/b"}, "/model a/b"),
        ({"text": "@six_bot /stop"}, "/stop"),
        ({"text": "go on", "reply_to_message": FROM_BOT}, "go on"),
    ],
)
def test_a_group_message_for_the_bot(fields, text):
    message = read(chat=GROUP, **fields)
    assert (message.text, message.private) == (text, False)


@pytest.mark.parametrize(
    "fields",
    [
        {"text": "hello all"},
        {"text": "@six_bot2 me@six_bot.org https://example.org/@six_bot"},
        {"text": "/usr/bin is full"},
        {"text": "/new@other_bot", "reply_to_message": FROM_BOT},
        {"text": "yes", "reply_to_message": {"from": {"id": 102}}},
        {"text": "yes", "reply_to_message": FROM_BOT | {"forum_topic_created": {"name": "x"}}},
        {"text": "@six_bot hi", "from": {"id": 8, "is_bot": True}},
        {"text": "@six_bot hi", "from": {"id": 777000}, "sender_chat": {"id": -5}},
        {"text": "@six_bot hi", "from": None},
        {"photo": [{}]},
    ],
)
def test_a_group_message_for_someone_else(fields):
    assert read(chat=GROUP, **fields) is None


def test_only_real_topics_have_sessions_of_their_own():
    def thread(**fields):
        return read(chat=GROUP, text="/new", **fields).session.thread

    assert [thread(message_thread_id=topic, is_topic_message=True) for topic in (7, 9)] == ["7", "9"]
    assert thread() == thread(message_thread_id=310) == ""


def test_a_message_without_text_says_what_cannot_be_read():
    assert "cannot read that video note" in read(video_note={}).problem
    assert "cannot read that animation" in read(chat=GROUP, animation={}, document={}, caption="@six_bot look").remark


def test_a_file_without_a_type_gets_that_of_its_name():
    [photo] = read(document={"file_id": "p", "file_name": "IMG_1.HEIC"}).attachments
    assert photo.media_type == "image/heic"


def test_only_the_selected_part_is_quoted():
    earlier = FROM_BOT | {"message_id": 4, "text": "1. a 2. b"}
    assert read(text="this one", reply_to_message=earlier).quote == "1. a 2. b"
    assert read(text="this one", reply_to_message=earlier, quote={"text": "2. b"}).quote == "2. b"


def test_a_quote_has_its_author_unless_that_is_the_bot():
    earlier = {"message_id": 4, "text": "Hi", "from": {"id": 77, "first_name": "Bo"}}
    assert read(chat=GROUP, text="@six_bot why?", reply_to_message=earlier).quote_authors == ("telegram:77",)
    assert read(chat=GROUP, text="Why?", reply_to_message=earlier | FROM_BOT).quote_authors == ()


def test_an_anonymous_admin_is_the_group_and_never_the_placeholder():
    assert read(chat=GROUP, text="/new", sender_chat=GROUP, **{"from": {"id": 1087968824}}).sender == "telegram:-100123"


def test_service_messages_are_ignored():
    assert read(pinned_message={}) is None


def test_ephemeral_messages_are_not_mistaken_for_repeats():
    assert read(1, message_id=0, text="a").id != read(2, message_id=0, text="a").id
