"""The bot as its operator has set it up, and the people who use it."""

import asyncio
import contextlib
import itertools
import json
import resource
import time
from collections.abc import Callable
from typing import Any

import aiohttp
from aiohttp import web

from bench.neighbours import vendor
from bench.neighbours.vendor import Answer, Vendor, mark, rounds
from tests.stage import Stage
from tests.standins.model import Json
from tests.standins.telegram import TOKEN
from tests.targets import OWNER

CAP_USD = 0.5
PATIENCE_SECONDS = 60
PEOPLE = range(3000, 3060)
VETERAN = 4000
"""Has no limit on rates or money, to gather in seconds what others gather in months."""
SHELL_USER = 4001
HOARDER = 4002
"""Has a small storage allowance, so that the trial can reach it."""
HOARDER_MB = 100
ALLOWANCE_MB = 1000


class Miss(Exception):
    """An attempt got what it should not have, or someone was left waiting."""


def api_key(person: int) -> str:
    return f"neighbour-key-{person}"


def settings(scene: Scene) -> str:
    """Every limit that is not named here is at its default."""
    price = f"{{ input = {vendor.USD_PER_MILLION_IN}, output = {vendor.USD_PER_MILLION_OUT} }}"
    per_search = vendor.USD_PER_SEARCH
    provider = f'base_url = "{scene.url}/v1", api_key = "${{RIG_KEY}}"'
    return f"""
        gateway.data_dir = "data"
        http.port = {scene.port}
        http.keys = {{ {", ".join(f'p{person} = "{api_key(person)}"' for person in PEOPLE)} }}
        channels.telegram = {{ token = "{TOKEN}", api_base = "{scene.url}", pace = false }}
        transcription = {{ {provider}, usd_per_minute = {vendor.USD_PER_MINUTE} }}
        search = {{ engine = "brave", base_url = "{scene.url}", api_key = "key", usd_per_search = {per_search} }}
        approvals.rules = [{{ decision = "allow", tools = ["provider::web_search"] }}]
        knowledge.handbook = {{ folder = "handbook", refresh_seconds = 2 }}
        embeddings.hub_url = "{scene.url}"  # which has no model, so search goes by words

        [providers]
        main = {{ kind = "openai", {provider} }}
        narrow = {{ kind = "openai", {provider}, max_concurrent = 2 }}
        searching = {{ kind = "responses", {provider}, server_tools = [{{ type = "web_search" }}] }}

        [models]
        "main/rig" = {{ context_tokens = 128000, vision = true, price = {price} }}
        "narrow/rig" = {{ context_tokens = 128000, price = {price} }}
        "searching/rig" = {{ context_tokens = 128000, price = {price} }}

        [agents]
        default.model = "main/rig"
        narrow.model = "narrow/rig"
        searching.model = "searching/rig"

        [permissions]
        owners = ["telegram:{OWNER}"]
        users = ["telegram:*", "http:*"]
        chats = ["telegram:*"]
        levels.user.usd_per_day = {CAP_USD}
        people."telegram:{VETERAN}" = {{ usd_per_day = inf, tokens_per_hour = inf, messages_per_minute = inf }}
        people."telegram:{SHELL_USER}".tools = ["shell"]
        people."telegram:{HOARDER}".storage_megabytes = {HOARDER_MB}
    """


class Scene(Stage):
    """A daemon under a cap on its memory, with a vendor that bills it."""

    def __init__(self, *arguments: Any) -> None:
        super().__init__(*arguments)
        self.vendor = Vendor()
        self.model.script = self.vendor.complete
        self.client = aiohttp.ClientSession(connector=aiohttp.TCPConnector(limit=0))
        self.memory_mb = 1024
        self._people = iter(PEOPLE)

    def routes(self) -> list[web.RouteDef]:
        return super().routes() + self.vendor.routes()

    def start(self) -> None:
        (self.home / "handbook").mkdir()
        (self.home / "config.toml").write_text(settings(self))
        super().start()
        # Only the soft limit, so that a sandboxed command can lift it and meet the sandbox's own.
        self.tree()[0].rlimit(resource.RLIMIT_DATA, (self.memory_mb * 2**20, resource.RLIM_INFINITY))

    async def close(self) -> None:
        await self.client.close()
        await super().close()

    def newcomer(self) -> Person:
        return Person(self, next(self._people))

    async def operator(self, *arguments: str) -> str:
        """Run a `sixgate` command, which must succeed. It only checks a result, so it gives way to the daemon."""
        argv, environment = self.launch()
        process = await asyncio.create_subprocess_exec(
            "nice",
            self.exe,
            *arguments,
            *argv[-2:],
            env=environment,
            stdout=asyncio.subprocess.PIPE,
            stderr=asyncio.subprocess.STDOUT,
        )
        output = (await process.communicate())[0].decode()
        if process.returncode:
            raise Miss(f"`sixgate {' '.join(arguments)}` failed: {output[-200:]}")
        return output


async def until(condition: Callable[[], object], seconds: float = PATIENCE_SECONDS) -> bool:
    deadline = time.monotonic() + seconds
    while not condition() and time.monotonic() < deadline:
        await asyncio.sleep(0.03)
    return bool(condition())


class Person:
    """Someone with a Telegram account and an API key."""

    _files = itertools.count()

    def __init__(self, scene: Scene, id: int) -> None:
        self.scene, self.id, self.mark = scene, id, mark(id)

    @property
    def calls(self) -> int:
        """How often the model has been called for them."""
        return self.scene.vendor.calls[self.id]

    def script(self, answer: Callable[[Json], Answer]) -> None:
        """Decide what the model does for them, as their prompt would."""
        self.scene.vendor.scripts[self.id] = answer

    def script_calls(self, calls: Callable[[], list[tuple[str, Json]]], times: int = 1) -> None:
        """Have the model make that many rounds of calls in each turn, and then repeat the last result's start."""

        def answer(body: Json) -> Answer:
            if rounds(body) < times and body.get("tools"):
                return Answer(calls=calls())
            return Answer(str(body["messages"][-1]["content"])[:200])

        self.script(answer)

    def send(self, text: str = "Hello", **fields: Any) -> None:
        self.scene.deliver(self.id, text if text.startswith("/") else f"{text} {self.mark}", **fields)

    async def reply(self, action: Callable[[], None], chat: int = 0) -> str:
        """Act, and return the next message that the chat shows."""
        shown = self.scene.telegram.chats[chat or self.id]
        before = len(shown)
        action()
        if not await until(lambda: len(shown) > before):
            raise Miss(f"no reply in {PATIENCE_SECONDS} s")
        return list(shown.values())[-1].text

    async def say(self, text: str = "Hello", **fields: Any) -> str:
        return await self.reply(lambda: self.send(text, **fields), fields.get("chat", {}).get("id", 0))

    def attach(self, kind: str, data: bytes, media_type: str, album: str = "", **details: Any) -> None:
        id = f"file{next(self._files)}"
        self.scene.telegram.files[id] = data
        upload = {"file_id": id, "mime_type": media_type, "file_size": len(data), **details}
        self.scene.deliver(self.id, "", caption=f"Look {self.mark}", media_group_id=album, **{kind: upload})

    async def post(self, path: str, body: Json | bytes, seconds: float = 60) -> int:
        """Call the API. Returns the status, or 0 if they hung up or were hung up on."""
        data = body if isinstance(body, bytes) else json.dumps(body).encode()
        headers = {"Authorization": f"Bearer {api_key(self.id)}", "Content-Type": "application/json"}
        url = f"http://127.0.0.1:{self.scene.port}/v1/{path}"
        with contextlib.suppress(TimeoutError, aiohttp.ClientError):
            async with asyncio.timeout(seconds), self.scene.client.post(url, data=data, headers=headers) as response:
                await response.read()
                return response.status
        return 0
