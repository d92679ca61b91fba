"""What a user and the stand-in model do for each feature that `bench.features` times."""

import asyncio
import io
import itertools
import json
import math
import random
import re
import sys
import textwrap
from pathlib import Path

import PIL.Image

from bench.drivers import File
from tests.documents import pdf
from tests.standins.model import FILLER, open_tickets, reply, text_of
from tests.targets import OWNER

CHAT = ("telegram", "slack")
API = ("completions", "responses", "messages")
QUESTION = "What is a good plan for today?"


def random_words(count: int) -> str:
    return " ".join(f"word{random.randrange(5000)}" for _ in range(count))


class Plain:
    """A short question and a short answer. Each other feature changes a part of this, `size` times over."""

    interfaces: tuple[str, ...] | None = None
    """Those that have the feature, if not all do."""
    chats = 16
    rounds = {1: 8, 10: 2}
    """How many times each chat acts, by size."""
    call: tuple[str, dict[str, str]] | None = None
    """A tool call that the model makes `size` times, one round after the other."""
    evidence = ""
    """What the model must be sent if the feature worked."""

    def __init__(self, stage, size: int) -> None:
        self.stage = stage
        self.size = size

    @staticmethod
    def daemon(size: int) -> str:
        """A name for the daemon to run in. A feature whose settings would slow the others names its own."""
        return "shared"

    def settings(self) -> str:
        return ""

    async def prepare(self, user: int) -> None:
        """What a user does first, which is not timed."""

    async def act(self, user: int) -> None:
        await self.ask(user, QUESTION)

    async def ask(self, user: int, text: str, **fields) -> None:
        await self.stage.answered(self.stage.send(user, text, **fields), math.inf)

    async def model(self, request, body):
        messages = body["messages"]
        if self.evidence and self.evidence.encode() not in await request.read():
            return reply(body, [f"The request lacks {self.evidence}."])
        latest = itertools.takewhile(lambda message: message["role"] != "user", reversed(messages))
        if self.call and sum(message["role"] == "tool" for message in latest) < self.size:
            return reply(body, [], [self.call])
        tickets = open_tickets(messages) or re.findall(r"a(\d+)z", text_of(messages[-1]))
        return reply(body, self.pieces([f"a{ticket}z" for ticket in tickets]))

    def pieces(self, answers: list[str]) -> list[str]:
        return [f"{word} " for word in FILLER.split() + answers]

    def filler(self, count: int) -> list[str]:
        return list(itertools.islice(itertools.cycle(FILLER.split()), count * self.size))


class History(Plain):
    """A message of 40 words."""

    async def act(self, user):
        await self.ask(user, random_words(40 * self.size))


class Reply(Plain):
    """An answer of 300 words."""

    def pieces(self, answers):
        return [f"{word} " for word in self.filler(300) + answers]


class Tool(Plain):
    """One call of a built-in tool."""

    call = ("list_files", {})


class Search(Plain):
    """One search of memory. In a chat it finds the earlier turns; the other interfaces store none."""

    call = ("search_memory", {"query": "good plan"})


class Mcp(Plain):
    """One call to an MCP server, whose own CPU is left out."""

    call = ("own__sender", {})

    @staticmethod
    def daemon(size):
        return "mcp"

    def settings(self):
        # Its results are outside text, after which each further call would need a yes.
        return f"""
            mcp.own.command = ['{sys.executable}', '{Path(__file__).parents[1]}/tests/plugins/mcp/server.py']
            approvals.rules = [{{ tools = ['mcp::own'], decision = 'allow' }}]
        """


class Delegation(Plain):
    """A rule hands the message to another agent."""

    async def act(self, user):
        await self.ask(user, "delegate this" + " and that" * 20 * self.size)


class Workflow(Plain):
    """A rule hands the message to two agents in turn."""

    def settings(self):
        return f"workflows.flow{self.size}.steps = [{', '.join(["{ agent = 'helper' }"] * 2 * self.size)}]"

    async def act(self, user):
        await self.ask(user, f"flow{self.size} please")


class Knowledge(Plain):
    """An answer from 20 documents of five sections each, which are searched by words and by meaning."""

    evidence = "handbook/"

    @staticmethod
    def daemon(size):
        return f"knowledge {size}"

    def settings(self):
        folder = self.stage.home / "handbook"
        folder.mkdir()
        self.questions = []
        for number in range(20 * self.size):
            self.questions.append(random_words(6))
            texts = [f"{self.questions[-1]} {random_words(74)}", *(random_words(80) for _ in range(4))]
            sections = (f"## Part {part}\n\n{text}\n\n" for part, text in enumerate(texts))
            (folder / f"{number}.md").write_text("".join(sections))
        return f"""
            knowledge.handbook.folder = '{folder}'
            embeddings = {{ base_url = '{self.stage.url}/v1', model = 'vectors' }}
        """

    async def act(self, user):
        await self.ask(user, f"What is {random.choice(self.questions)}?")


class Document(Plain):
    """A PDF of two pages, with the process that reads it. The first file in a minute also starts a fork server."""

    interfaces = CHAT + API
    chats = 1
    rounds = {1: 4, 10: 2}
    evidence = "Quarterly"

    async def act(self, user):
        pages = [textwrap.fill(f"Quarterly {random_words(300)}", 90) for _ in range(2 * self.size)]
        data = pdf(*pages, size=(595, 842))
        await self.ask(user, "Sum this up.", file=File(f"report-{user}.pdf", "application/pdf", data))


class Image(Plain):
    """A photo of about 100 kB."""

    interfaces = (*CHAT, *API, "python")
    rounds = {1: 1, 10: 1}
    evidence = "data:image/jpeg"

    async def act(self, user):
        await self.ask(user, "What is this?", file=self.photo)

    def settings(self):
        side = round(440 * math.sqrt(self.size))
        jpeg = io.BytesIO()
        PIL.Image.effect_noise((side, side), 50).save(jpeg, "JPEG")
        self.photo = File(f"photo-{self.size}.jpg", "image/jpeg", jpeg.getvalue())
        return "models.'rig/rig'.vision = true"


class Typed(Plain):
    """An answer in JSON, with a list of 30 words."""

    interfaces = (*API, "python")

    async def act(self, user):
        await self.ask(user, QUESTION, typed=True)

    async def model(self, request, body):
        answer = {"words": self.filler(30) + [f"a{ticket}z" for ticket in open_tickets(body["messages"])]}
        if "response_format" in body:
            return reply(body, [json.dumps(answer)])
        return reply(body, [], [("give_final_answer", answer)])  # most servers cannot mix tools and a format


class Approval(Plain):
    """A tool call that the sender is asked about, and approves."""

    interfaces = CHAT
    rounds = {1: 4, 10: 1}
    call = ("write_file", {"path": "plan.txt", "content": FILLER})

    def settings(self):
        return "approvals.rules = [{ tools = ['write_file'], decision = 'ask', approvers = ['user'] }]"

    async def act(self, user):
        sent = self.stage.send(user)
        for _ in range(self.size):
            asked = await self.stage.shown(user, r"approve (\w+)")
            self.stage.command(user, f"approve {asked[1]}")
        await self.stage.answered(sent, math.inf)


class Steering(Plain):
    """A further message that arrives while the model decides on a tool call, and is answered in the same turn."""

    interfaces = CHAT
    rounds = {1: 2, 10: 1}

    async def act(self, user):
        await self.ask(user, f"Plan a day for user{user}.")

    async def model(self, request, body):
        first = re.search(r"for user(\d+)\.", text_of(body["messages"][-1]))
        if not first:
            return await super().model(request, body)
        for _ in range(self.size):
            self.stage.deliver(int(first[1]), "No, in Porto!")
        await asyncio.sleep(0.3)  # nothing tells when the daemon has taken them in
        return reply(body, [], [Tool.call])


class Rating(Plain):
    """`/bad` with a reason of ten words."""

    interfaces = CHAT
    rounds = {1: 1, 10: 1}

    async def prepare(self, user):
        await self.ask(user, QUESTION)

    async def act(self, user):
        self.stage.command(user, f"bad {random_words(10 * self.size)}")
        await self.stage.shown(user, "Noted")


class Handoff(Plain):
    """A message of 40 words to the team during a hand-off, and the team's reply."""

    interfaces = CHAT
    rounds = {1: 1, 10: 1}

    async def prepare(self, user):
        self.stage.command(user, "human")
        await self.stage.shown(user, "called the team")

    async def act(self, user):
        mark = 10**9 + user  # beyond any ticket
        self.stage.deliver(user, f"{random_words(40 * self.size)} a{mark}z")
        await self.stage.answered((OWNER, mark), math.inf)
        self.stage.command(OWNER, f"reply {self.stage.platform.person(user)} {random_words(40 * self.size)} Bye.")
        await self.stage.shown(user, "Bye")


class Reminder(Plain):
    """A reminder, from `/remind` to its delivery."""

    interfaces = CHAT
    rounds = {1: 1, 10: 1}

    async def act(self, user):
        for _ in range(self.size):
            self.stage.command(user, "remind 1s tea")
        for _ in range(self.size):
            await self.stage.shown(user, "Reminder: tea")


class Export(Plain):
    """`/export` after five turns."""

    interfaces = CHAT
    chats = 4
    rounds = {1: 1, 10: 1}

    async def prepare(self, user):
        for _ in range(5 * self.size):
            await self.ask(user, random_words(40))

    async def act(self, user):
        self.stage.command(user, "export")
        await self.stage.shown(user, "That is a copy")


class Forget(Export):
    """`/forget everything` after five turns."""

    async def act(self, user):
        self.stage.command(user, "forget everything")
        await self.stage.shown(user, "is erased")


FEATURES = {
    feature.__name__.lower(): feature
    for feature in (
        *(Plain, History, Reply, Tool, Search, Mcp, Delegation, Workflow, Knowledge, Document, Image, Typed),
        *(Approval, Steering, Rating, Handoff, Reminder, Export, Forget),
    )
}
