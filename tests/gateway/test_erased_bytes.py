"""One person uses every feature with marked text. After erasure or retention, no byte of the data directory has it.

The tests fail for a table or folder of people's that nothing here fills, so a new feature needs its lines below.
"""

import json
import re

import pytest
import trio

from sixgate.channels.console.chat import Chat
from sixgate.channels.terminal.wire import SENDER as TERMINAL
from sixgate.gateway import Attachment, DeliveryError, File, HttpRequest, SessionKey, tool
from sixgate.gateway.store.schema import MIGRATIONS
from sixgate.gateway.testing import calls
from sixgate.plugins.evaluation.service import Evaluation
from sixgate.plugins.reviews.report import WeeklyReport
from tests.channels.terminal.test_channel import ask as ask_in_terminal
from tests.console_client import log_in
from tests.erasing import MARK, Traces, marked_files, peoples_tables, rows, until
from tests.gateway.test_stores import on_postgres
from tests.plugins.embeddings.test_endpoint import Endpoint

ANN = "test:ann"
KEY = "front-key-0123456789"
ACCOUNTS = (ANN, "test:ann2", "test:newcomer", "http:front", "http:front:ann", TERMINAL)
# Each of these channels has the same test beside its other tests, where its server is.
OF_CHANNELS = ("email_", "matrix_", "matrixkeys_")
NOT_FILLED = {
    "erased_in_turn",  # only while another member's turn outruns an erasure, which test_erasure.py brings about
    "holds",  # only on PostgreSQL
    "reviews_reports",  # when each owner was last sent the weekly report
}
CONFIG = f"""
http = {{ keys.front = "{KEY}", keys.ops = "ops-{KEY}", trusted = ["front"] }}
models."test/model" = {{ vision = true, price = {{ input = 1, output = 1 }} }}
agents.auto.model = "auto"
embeddings = {{ base_url = "http://vectors.test/v1", model = "small", usd_per_million_tokens = 1 }}
memory.semantic = true
retention.history_days = 1
shell.sandbox = "none"
handoff.chat = "test:team"
approvals.rules = [
    {{ tools = ["launch"], decision = "ask", approvers = ["owner"] }},
    {{ tools = ["shell"], decision = "allow" }},
]
[permissions]
owners = ["test:owner", "http:ops"]
users = ["test:ann2", "test:ann3", "test:bob", "http:front"]
moderators = ["test:ann"]
levels.user = {{ messages_per_minute = 1000, agents = ["*"] }}
levels.moderator = {{ messages_per_minute = 1000, agents = ["*"], tools = ["*"], usd_per_day = 100 }}
"""


@pytest.fixture
def traces(bot, tmp_path_factory):
    async def launch(command: str) -> str:
        return "launched"

    handbook = tmp_path_factory.mktemp("handbook")
    (handbook / "hours.md").write_text("We open at nine.")
    bot.config = f'knowledge.handbook.folder = "{handbook}"{CONFIG}'
    bot.offer(tools=[tool(launch, group="web", side_effects=True)])
    bot.http.handlers["http://vectors.test/v1/embeddings"] = Endpoint()
    return Traces(bot)


async def use(bot, tool, group="", /, **arguments):
    result = await bot.use(tool, "ann", group, **arguments)
    assert not result.failed, result.text


async def undelivered(bot, text, group=""):
    """Send a message whose first reply, to whichever chat, is refused by the platform."""
    before = await bot.host.post.count_undelivered()
    bot.channel.faults.append(DeliveryError("403", permanent=True))
    await bot.send(text, group=group)

    async def is_set_aside():
        return await bot.host.post.count_undelivered() > before

    await until(is_set_aside)


async def chat(bot):
    await bot.ask(f"I am {MARK}")
    await bot.ask("/retry")
    await bot.ask(f"Hello club, {MARK}", group="club")
    bot.model.will("Hello, Bob.")
    await bot.ask("Hello", "bob", "club", quote=f"Hello club, {MARK}", quote_authors=(ANN,))
    await use(bot, "search_memory", query=MARK)
    await use(bot, "write_file", path="gone.txt", content=MARK)
    await use(bot, "delete_file", path="gone.txt")
    for group in ("", "club"):
        await bot.ask("/compact", "owner" if group else "ann", group)
        await undelivered(bot, f"Lost {MARK}", group)
    await bot.host.post.say(SessionKey("test", "ann"), MARK, once="1", source="a reminder", person=ANN, private=True)
    await until(lambda: MARK in bot.channel.texts("ann"))
    await bot.ask("/new")
    await until(lambda: rows(bot, "SELECT 1 FROM passage_vectors"))


async def images(bot):
    bot.channel.uploads["photo"] = b"\x89PNG\r\n\x1a\n" + MARK.encode()
    for group in ("", "club"):
        await bot.ask("Look", group=group, attachments=(Attachment("photo", "image/png"),))


async def steering(bot):
    begun, steered = trio.Event(), trio.Event()

    async def slow(request):
        begun.set()
        await steered.wait()
        return calls(("list_files", {}))

    bot.model.will(slow, "Done.")
    await bot.send("Begin")
    await begun.wait()
    correction = await bot.send(f"No, {MARK}")
    steered.set()
    await bot.reply_to(correction)


async def approvals(bot):
    """The question goes to the owners, one of whom is a program, whose replies are stored."""
    await bot.ask("/new")
    for group in ("", "club"):
        bot.model.will(calls(("launch", {"command": MARK})), "Done.")
        bot.channel.faults.append(DeliveryError("403", permanent=True))
        message = await bot.send("Go", group=group)
        await until(lambda: not bot.channel.faults)
        await until(lambda: rows(bot, "SELECT 1 FROM mailbox_replies WHERE recipient = 'http:ops'"))
        [(code,)] = await rows(bot, "SELECT code FROM approvals WHERE approved IS NULL")
        await bot.ask(f"/deny {code}" if group else f"/approve {code}", "owner", group)
        await bot.reply_to(message)


async def hand_off(bot):
    await bot.ask(f"My order is {MARK}", "ann2")
    await bot.ask(f"/human {MARK}", "ann2", sender_name=MARK)
    await bot.send("Hello?", "ann2", sender_name="Ann")  # her latest name outlasts retention
    await until(lambda: sum(MARK in text for text in bot.channel.texts("team")) >= 2)
    relayed = str(max(n for n, (reply, _) in enumerate(bot.channel.sent, 1) if reply.session.chat == "team"))
    await bot.send(f"About {MARK}: done.", "owner", "team", reply_to=relayed, quote=MARK)
    await until(lambda: any("done." in text for text in bot.channel.texts("ann2")))
    await bot.ask("/release test:ann2", "owner")
    await until(lambda: any("the bot again" in text for text in bot.channel.texts("ann2")))


async def reviews(bot):
    await bot.ask("/agent auto")
    for rating in ("/good", f"/bad {MARK}"):
        await bot.ask(f"What is {MARK}?")
        await bot.ask(rating)
    await bot.ask("/agent default")
    await until(lambda: rows(bot, "SELECT 1 FROM reviews_flags WHERE kind = 'bad'"))
    [(item,)] = await rows(bot, "SELECT item FROM reviews_flags WHERE kind = 'bad'")
    await WeeklyReport(bot.host)._send(int(bot.now()) + 1)
    await bot.admin(f"reviews case {item} --contains {MARK}")
    await bot.admin(f"reviews answer {item} It is {MARK}.")
    evaluation = bot.host.shared(Evaluation)
    await evaluation.start()
    await until(lambda: not evaluation.progress)


async def api(bot):
    asked = [{"role": "user", "content": MARK}]
    requests = {
        "/v1/agents/default/chat": {"message": MARK},
        "/v1/inbox": {"message": MARK},
        "/v1/chat/completions": {"model": "default", "messages": asked},
        "/v1/messages": {"model": "default", "messages": asked, "max_tokens": 100},
        "/v1/responses": {"model": "default", "input": MARK},
        "/v1/embeddings": {"model": "small", "input": MARK},
        "/mcp": {
            "jsonrpc": "2.0",
            "id": 1,
            "method": "tools/call",
            "params": {"name": "ask_default", "arguments": {"message": MARK}},
        },
    }
    for user in ({}, {"X-Sixgate-User": "ann"}):
        for path, body in requests.items():
            headers = {"x-api-key": KEY, "Content-Type": "application/json"} | user
            request = HttpRequest("POST", f"http://127.0.0.1:8640{path}", headers, json.dumps(body).encode())
            response = await bot.http.fetch(request, seconds=20)
            assert response.status < 300, response.body
            assert path in ("/v1/inbox", "/v1/embeddings") or MARK.encode() in response.body, response.body


async def console(bot):
    await log_in(bot, re.search(r"http://\S+\w", await bot.ask("/console"))[0])
    chat = bot.host.shared(Chat)
    await chat.say(
        ANN, "1", MARK, [File("photo.png", "image/png", b"\x89PNG\r\n\x1a\n in the console " + MARK.encode())]
    )

    async def is_answered():
        return len((await chat.thread(ANN)).entries) == 2

    await until(is_answered)


async def terminal(bot):
    await ask_in_terminal(bot, MARK)
    [history] = [files.root for files in bot.store.files.values() if files.whose == TERMINAL]
    history.write_text(f"+{MARK}\n")  # as the client's line editor does


async def stranger(bot):
    await bot.send(f"Let me in, {MARK}", "newcomer", sender_name=MARK)
    await until(lambda: rows(bot, "SELECT 1 FROM strangers"))


async def make_history(bot):
    """All that lives no longer than `history_days`."""
    for feature in (chat, images, steering, approvals, hand_off, reviews, api, console, terminal, stranger):
        await feature(bot)


async def links(bot):
    for other in ("ann3", "ann2"):
        code = re.search(r"/link (\w{10})`", await bot.ask("/link"))[1]
        await bot.ask(f"/link {code}", other)
        await bot.ask(f"/link confirm {ANN}", other)
        assert (await bot.ask(f"/link confirm test:{other}")).startswith("Linked")
        if other == "ann3":
            await bot.ask("/unlink", other)


async def make_the_rest(bot):
    """All that retention spares."""
    await bot.ask("Hi", session=SessionKey("test", "ann", MARK), username=MARK, sender_name=MARK)
    await bot.ask(f"/pin {MARK}")
    await bot.ask(f"/remind 2h {MARK}")
    await bot.ask("/timezone Europe/Lisbon")
    for group in ("", "club"):
        await use(bot, "write_file", group, path=f"{MARK}/a.txt", content=MARK)
        await bot.host.memory.commit(f"chat test:{group}" if group else ANN, "fact", MARK, ANN)
    await use(bot, "shell", command=f"echo {MARK} > {MARK}.txt")
    bot.channel.uploads["notes"] = MARK.encode()
    for group in ("", "club"):
        await bot.ask("Read", group=group, attachments=(Attachment("notes", "text/plain", name=f"{MARK}.csv"),))
    bot.model.will(calls(("write_file", {"path": "read.txt", "content": MARK})), "Done.")
    await bot.ask("Save that")
    for number in range(80):
        await bot.host.memory.commit(ANN, "fact", f"Has a cousin, {MARK}, in town number {number}", ANN)
    await bot.ask("/new")
    bot.model.will(f"Has many cousins called {MARK}.")
    await bot.ask("Who are my cousins?")
    await bot.admin("agents create poet --set model=test/model")
    await bot.ask("/agent poet")
    await bot.ask(f"A poem on {MARK}")
    await bot.ask("/export")
    await bot.admin("grant test:ann2 user")
    await links(bot)


async def settled(bot):
    async def is_idle():
        return not await rows(bot, "SELECT 1 FROM inbox UNION SELECT 1 FROM outbox")

    await until(is_idle)


async def test_nothing_of_an_erased_person_is_in_the_data_directory(bot, traces):
    async with bot.running():
        await traces.follow(*ACCOUNTS)
        await make_history(bot)
        await make_the_rest(bot)
        await settled(bot)
        assert traces.empty_folders() == set()
        assert "erased" in await bot.ask("/forget everything")
        await settled(bot)
        for sender in ("test:newcomer", "http:front", TERMINAL):
            await bot.admin(f"forget {sender}")

        assert marked_files(bot.folder) == [], await traces.marked_rows()
        assert await traces.left() == set()
        assert await traces.unused(name for name in peoples_tables() if not name.startswith(OF_CHANNELS)) == NOT_FILLED
        shelves = await rows(
            bot, "SELECT name FROM passage_vectors JOIN shelves ON shelves.id = passage_vectors.id >> 32"
        )
        assert not await rows(bot, "SELECT 1 FROM passage_vectors WHERE id NOT IN (SELECT id FROM passages)")
        assert not any("ann" in name for (name,) in shelves)


async def rates(bot):
    await bot.ask("Hello", "bob", "club")
    await settled(bot)  # a reply can be rated once its delivery is recorded
    shown_as = str(len(bot.channel.sent))
    await bot.host.post.buses["test"].rate(SessionKey("test", "club"), ANN, shown_as, good=True, private=False)
    assert await rows(bot, "SELECT 1 FROM ratings")


async def complains(bot):
    await bot.ask("Hello", "bob", "club")
    await settled(bot)
    await bot.ask(f"/bad {MARK}", group="club", reply_to=str(len(bot.channel.sent)))
    assert await rows(bot, "SELECT 1 FROM reviews_flags")


async def approves(bot):
    bot.model.will(calls(("launch", {"command": "rocket"})), "Done.")
    message = await bot.send("Go", "owner", "club")
    await until(lambda: rows(bot, "SELECT 1 FROM approvals"))
    [(code,)] = await rows(bot, "SELECT code FROM approvals")
    await bot.ask(f"/approve {code}", group="club")
    assert await bot.reply_to(message) == "Done."


async def answers_for_the_team(bot):
    await bot.ask("Hello", "bob")
    await bot.ask("/takeover test:bob", sender_name=MARK)
    await bot.ask("/reply test:bob It is on its way.", sender_name=MARK)
    await until(lambda: any("on its way" in text for text in bot.channel.texts("bob")))


async def ends_a_hand_off(bot):
    await answers_for_the_team(bot)
    await bot.ask("/release test:bob")
    await until(lambda: any("the bot again" in text for text in bot.channel.texts("bob")))


async def bans(bot):
    await bot.ask("Hello", "bob")
    await bot.ask("/ban test:bob")


async def is_named(bot):
    await bot.ask("Hello")
    await bot.ask(f"/grant {ANN} user", "owner")
    await bot.ask(f"/takeover {ANN}", "owner")
    await bot.ask(f"/release {ANN}", "owner")


async def is_quoted(bot):
    bot.model.will("Yes.")
    await bot.ask("Is that so?", "bob", "club", quote=MARK, quote_authors=(ANN,))


@pytest.mark.parametrize(
    "act", [rates, complains, approves, answers_for_the_team, ends_a_hand_off, bans, is_named, is_quoted]
)
async def test_other_peoples_rows_do_not_name_an_erased_person(bot, traces, act):
    bot.config = bot.config.replace('approvers = ["owner"]', 'approvers = ["moderator"]')
    async with bot.running():
        await act(bot)
        await settled(bot)
        await bot.admin(f"forget {ANN}")
        await settled(bot)

        erased = [table.name for table in bot.store.tables.values() if not table.kept_because]
        left = [(name, row) for name in erased for row in await rows(bot, f"SELECT * FROM {name}")]
        assert [each for each in left if ANN in repr(each)] == []
        assert marked_files(bot.folder) == [], await traces.marked_rows()


@pytest.mark.parametrize("dialect", ["sqlite", "postgresql"])
async def test_a_vote_from_before_voters_were_listed_is_erased(bot, request, dialect):
    if dialect == "postgresql":
        bot.store = on_postgres(request.getfixturevalue("postgres").new_database())
    [filing] = [step[dialect] for each in MIGRATIONS for step in each if type(step) is dict and "voters" in str(step)]
    async with bot.running():
        await rates(bot)
        await rows(bot, "DELETE FROM voters RETURNING seq")
        await rows(bot, f"{filing} RETURNING seq")
        await bot.admin(f"forget {ANN}")
        [(record,)] = await rows(bot, "SELECT record FROM turns")
        assert ANN.encode() not in record


async def test_the_bytes_are_gone_when_the_person_is_told_so(bot, traces):
    async with bot.running():
        await bot.ask(MARK)
        assert marked_files(bot.folder)
        assert "erased" in await bot.ask("/forget everything")
        assert marked_files(bot.folder) == []


async def test_nothing_of_expired_history_is_in_the_data_directory(bot, traces):
    async with bot.running():
        await traces.follow(*ACCOUNTS)
        await make_history(bot)
        await settled(bot)
        await traces.end("retention")

        assert marked_files(bot.folder) == [], await traces.marked_rows()
        assert (
            await traces.unused(
                each.name for each in bot.store.tables.values() if each.lives == "history" and each.whose
            )
            == set()
        )
        assert "search_memory" in await bot.admin("audit")
