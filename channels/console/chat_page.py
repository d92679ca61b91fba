"""The Chat page, on which whoever is logged in talks to the bot."""

import re
import secrets
from pathlib import Path
from typing import Annotated
from urllib.parse import quote

import msgspec
from msgspec import Meta, Struct

from sixgate.channels.console.channel import MAX_FILE_BYTES
from sixgate.channels.console.chat import Chat
from sixgate.gateway import (
    ActionResult,
    ApiError,
    ConsolePage,
    ConsoleRequest,
    ConsoleView,
    File,
    Host,
    HttpResponse,
    Refused,
)
lazy from sixgate.channels.kit.safe_html import to_html

_SHOWN = 40
_NAME_CHARACTERS = 200


class _Message(Struct, frozen=True):
    id: Annotated[str, Meta(pattern=r"\A[0-9a-f]{1,64}\Z")]
    """Chosen by the browser, and the same when it tries again."""
    text: str = ""
    files: tuple[File, ...] = ()


def page(host: Host) -> ConsolePage:
    """Anyone who can log in may chat, since the gateway checks their messages like any others."""
    handlers = _Handlers(host.shared(Chat))
    return ConsolePage(
        name="chat",
        title="Chat",
        folder=Path(__file__).parent,
        views={"": handlers.show, "progress": handlers.progress, "file": handlers.download},
        actions={"send": handlers.send, "stop": handlers.stop, "press": handlers.press, "agent": handlers.choose_agent},
        allows=lambda viewer: True,
        order=80,
        assets=("chat.css", "chat.js"),
    )


class _Handlers:
    def __init__(self, chat: Chat) -> None:
        self._chat = chat

    async def show(self, request: ConsoleRequest) -> ConsoleView:
        person = request.viewer.person
        thread = await self._chat.thread(person)
        agents, agent = await self._chat.agents(person)
        entries = thread.entries if "all" in request.query else thread.entries[-_SHOWN:]
        context = {
            "entries": entries,
            "has_earlier": len(entries) < len(thread.entries),
            "progress": thread.progress,
            "agents": agents,
            "agent": agent,
            "max_file_bytes": MAX_FILE_BYTES,
        }
        return ConsoleView("chat.html", context)

    async def progress(self, request: ConsoleRequest) -> HttpResponse:
        """Only the reply in progress, which the script asks for far more often than for the page."""
        thread = await self._chat.thread(request.viewer.person)
        news = None
        if thread.progress:
            html = str(to_html(thread.progress.text))
            news = {"html": html, "status": thread.progress.status, "latest": thread.entries[-1].key}
        return HttpResponse(200, msgspec.json.encode(news), {"Content-Type": "application/json"})

    async def download(self, request: ConsoleRequest) -> HttpResponse:
        """Never with the file's own type, so that a browser cannot be made to run it as the console."""
        file = await self._chat.log.file(request.viewer.person, request.query.get("id", ""))
        if file is None:
            return HttpResponse(404, msgspec.json.encode({"error": "That file is no longer kept."}))
        disposition = f"attachment; filename*=UTF-8''{quote(file.name, safe='')}"
        headers = {"Content-Type": "application/octet-stream", "Content-Disposition": disposition}
        return HttpResponse(200, file.data, headers)

    async def send(self, request: ConsoleRequest) -> ActionResult:
        try:
            message = msgspec.json.decode(request.http.body, type=_Message)
        except (msgspec.DecodeError, UnicodeDecodeError) as error:
            raise ApiError(400, f"That message cannot be used: {error}.") from None
        files = [File(_file_name(each.name), each.media_type, each.data) for each in message.files]
        viewer = request.viewer
        await self._chat.say(viewer.person, message.id, message.text.replace("\0", ""), files, name=viewer.name)
        return ActionResult("")

    async def stop(self, request: ConsoleRequest) -> ActionResult:
        await self._chat.stop(request.viewer.person, secrets.token_hex(8))
        return ActionResult("")

    async def press(self, request: ConsoleRequest) -> ActionResult:
        command = request.form.get("command", "")
        thread = await self._chat.thread(request.viewer.person)
        if not any(button.command == command for entry in thread.entries for button in entry.buttons):
            raise Refused("That question has expired or been answered already.")
        return await self._command(request, command)

    async def choose_agent(self, request: ConsoleRequest) -> ActionResult:
        agent = request.form.get("agent", "")
        permitted, _ = await self._chat.agents(request.viewer.person)
        if agent not in permitted:
            raise Refused("That is not an agent that you can use.")
        return await self._command(request, f"/agent {agent}")

    async def _command(self, request: ConsoleRequest, command: str) -> ActionResult:
        await self._chat.say(request.viewer.person, secrets.token_hex(8), command, name=request.viewer.name)
        return ActionResult("", subject=command)


def _file_name(name: str) -> str:
    """The end of a long name is kept, since its extension says how to read the file."""
    return re.sub(r"[\x00-\x1f/\\]", "_", name)[-_NAME_CHARACTERS:] or "file"
