"""Sixgate through each of its interfaces, behind one `send`."""

import asyncio
import base64
import contextlib
import json
import re
import sys
from collections import defaultdict
from pathlib import Path
from typing import Any, NamedTuple

import aiohttp

from tests.stage import Stage

Json = dict[str, Any]

KEY = "rig-key-0123456789"
AGENT = Path(__file__).with_name("agent_driver.py")
SCHEMA = {
    "type": "object",
    "properties": {"words": {"type": "array", "items": {"type": "string"}}},
    "required": ["words"],
    "additionalProperties": False,
}
"""What `send` asks for when it is given `typed=True`."""


class File(NamedTuple):
    """What `send` attaches when it is given one as `file`."""

    name: str
    media_type: str
    data: bytes

    @property
    def is_image(self) -> bool:
        return self.media_type.startswith("image/")

    def encoded(self) -> str:
        return base64.b64encode(self.data).decode()

    def url(self) -> str:
        return f"data:{self.media_type};base64,{self.encoded()}"


class ChatStage(Stage):
    """A chat platform, whose users can also send commands and wait for notices."""

    def __init__(self, *arguments: Any) -> None:
        super().__init__(*arguments)
        self._shown: dict[int, asyncio.Queue[str]] = defaultdict(asyncio.Queue)

    def note_answers(self, chat: int, text: str) -> None:
        super().note_answers(chat, text)
        self._shown[chat].put_nowait(text)

    async def shown(self, user: int, pattern: str) -> re.Match[str]:
        """Read on in a user's chat, up to a message that matches."""
        while True:
            if match := re.search(pattern, await self._shown[user].get()):
                return match

    def command(self, user: int, text: str) -> None:
        """Send a command, which is given without its slash."""
        self.deliver(user, ("!" if self.platform.channel in ("slack", "matrix") else "/") + text)

    def deliver(self, user: int, text: str, file: File | None = None, **fields: Any) -> None:
        if file:
            self.platform.server.files[file.name] = file.data
            fields |= self._attached(file)
        super().deliver(user, text, **fields)

    def _attached(self, file: File) -> Json:
        if self.platform.channel == "slack":
            url = f"{self.url}/files/{file.name}"
            return {"files": [{"name": file.name, "mimetype": file.media_type, "url_private": url}]}
        return {"document": {"file_id": file.name, "file_name": file.name, "mime_type": file.media_type}}


class HttpStage(Stage):
    """Chat Completions. Each chat sends the text of its last ten exchanges, as a client would."""

    path = "/v1/chat/completions"

    def __init__(self, *arguments: Any) -> None:
        super().__init__(*arguments)
        self._histories: dict[int, list[Json]] = defaultdict(list)
        self._requests: set[asyncio.Task[None]] = set()
        self._client = aiohttp.ClientSession(headers={"Authorization": f"Bearer {KEY}"})

    async def ready(self, timeout: float = 180) -> float:
        self.configure(f"http.keys.rig = '{KEY}'\npermissions.users = ['http:rig']")
        return await super().ready(timeout)

    def deliver(self, user: int, text: str, **fields: Any) -> None:
        request = asyncio.create_task(self._post(user, text, **fields))
        self._requests.add(request)
        request.add_done_callback(self._requests.discard)

    async def _post(self, user: int, text: str, file: File | None = None, typed: bool = False) -> None:
        history = self._histories[user][-20:]
        content = self._parts(text, file) if file else text
        body = {"model": "default"} | self._body([*history, {"role": "user", "content": content}], typed)
        async with self._client.post(f"http://127.0.0.1:{self.port}{self.path}", json=body) as response:
            if not response.ok:
                raise RuntimeError(await response.text())
            reply = self._text(await response.json())
        self._histories[user] = [*history, {"role": "user", "content": text}, {"role": "assistant", "content": reply}]
        self.note_answers(user, reply)

    def _parts(self, text: str, file: File) -> list[Json]:
        if file.is_image:
            part = {"type": "image_url", "image_url": {"url": file.url()}}
        else:
            part = {"type": "file", "file": {"filename": file.name, "file_data": file.url()}}
        return [{"type": "text", "text": text}, part]

    def _body(self, messages: list[Json], typed: bool) -> Json:
        wanted = {"type": "json_schema", "json_schema": {"name": "words", "schema": SCHEMA}}
        return {"messages": messages} | ({"response_format": wanted} if typed else {})

    def _text(self, answer: Json) -> str:
        return answer["choices"][0]["message"]["content"]

    async def close(self) -> None:
        await self._client.close()
        await super().close()


class ResponsesStage(HttpStage):
    """OpenAI's Responses API."""

    path = "/v1/responses"

    def _parts(self, text: str, file: File) -> list[Json]:
        if file.is_image:
            part = {"type": "input_image", "image_url": file.url()}
        else:
            part = {"type": "input_file", "filename": file.name, "file_data": file.url()}
        return [{"type": "input_text", "text": text}, part]

    def _body(self, messages: list[Json], typed: bool) -> Json:
        wanted = {"type": "json_schema", "name": "words", "schema": SCHEMA}
        return {"input": messages} | ({"text": {"format": wanted}} if typed else {})

    def _text(self, answer: Json) -> str:
        return answer["output"][0]["content"][0]["text"]


class MessagesStage(HttpStage):
    """Anthropic's Messages API."""

    path = "/v1/messages"

    def _parts(self, text: str, file: File) -> list[Json]:
        source = {"type": "base64", "media_type": file.media_type, "data": file.encoded()}
        return [{"type": "text", "text": text}, {"type": "image" if file.is_image else "document", "source": source}]

    def _body(self, messages: list[Json], typed: bool) -> Json:
        wanted = {"type": "json_schema", "schema": SCHEMA}
        return {"messages": messages, "max_tokens": 100_000} | ({"output_config": {"format": wanted}} if typed else {})

    def _text(self, answer: Json) -> str:
        return answer["content"][0]["text"]


class PythonStage(Stage):
    """A program with an `Agent` for each chat, fed through a socket."""

    async def ready(self, timeout: float = 180) -> float:
        connected: asyncio.Future[asyncio.StreamWriter] = asyncio.Future()

        async def serve(reader: asyncio.StreamReader, writer: asyncio.StreamWriter) -> None:
            connected.set_result(writer)
            async for line in reader:
                self.note_answers(*json.loads(line))

        argv, environ = self.launch()
        self.launch = lambda: ([sys.executable, str(AGENT), argv[-1], str(self.port)], environ)
        # Not `async with`, which would wait for the program to hang up.
        with contextlib.closing(await asyncio.start_server(serve, "127.0.0.1", self.port, limit=2**24)):
            self.start()
            self._writer = await asyncio.wait_for(connected, timeout)
        return 0

    def deliver(self, user: int, text: str, file: File | None = None, typed: bool = False, **fields: Any) -> None:
        path = file and self.home / file.name
        if path and not path.exists():
            path.write_bytes(file.data)
        self._writer.write(json.dumps([user, text, file and file.name, typed]).encode() + b"\n")
