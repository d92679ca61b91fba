"""A stand-in Telegram Bot API that keeps the real one's delivery rules and limits."""

import asyncio
import contextlib
import html
import itertools
import json
import re
import time
from collections import defaultdict, deque
from collections.abc import Callable
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any

from aiohttp import web

TOKEN = "700000001:AAHrigrigrigrigrigrigrigrigrigrig00"
BOT = {"id": 700000001, "is_bot": True, "first_name": "Rig", "username": "rig_bot"}
TEXT_LIMIT = 4096
RICH_LIMIT = 32768
UPLOAD_LIMIT = 50 * 2**20

Json = dict[str, Any]


class Refusal(Exception):
    """An `ok: false` answer."""

    def __init__(self, code: int, description: str, **parameters: int) -> None:
        self.code, self.description, self.parameters = code, description, parameters


@dataclass
class Sent:
    """A message as the chat shows it now."""

    chat_id: int
    message_id: int
    thread_id: int
    text: str
    params: Json = field(repr=False)


def utf16_len(text: str) -> int:
    return len(text.encode("utf-16-le", "surrogatepass")) // 2


def nested(value: Any) -> Any:
    """Form posts carry objects as JSON strings."""
    return json.loads(value) if isinstance(value, str) else value


def check_buttons(params: Json) -> None:
    for row in (nested(params.get("reply_markup")) or {}).get("inline_keyboard", []):
        if any(len(button.get("callback_data", "").encode()) > 64 for button in row):
            raise Refusal(400, "Bad Request: BUTTON_DATA_INVALID")


class SelfHosted:
    """How a self-hosted server hands over files: it saves them in its folder, and serves none."""

    def __init__(self, folder: Path, *, local: bool) -> None:
        self.folder, self.local = folder, local

    def save(self, token: str, name: str, data: bytes) -> str:
        """Returns the `file_path`."""
        file = self.folder / token / "documents" / name
        file.parent.mkdir(parents=True, exist_ok=True)
        file.write_bytes(data)
        return str(file if self.local else file.relative_to(self.folder / token))


def shown_text(params: Json) -> str:
    if "rich_message" in params:
        text, limit = json.dumps(nested(params["rich_message"]), ensure_ascii=False), RICH_LIMIT
    else:
        text, limit = str(params.get("text", "")), TEXT_LIMIT
    if str(params.get("parse_mode", "")).upper() == "HTML":
        text = html.unescape(re.sub(r"<[^<>]+>", "", text))
    elif params.get("parse_mode") == "MarkdownV2":
        text = re.sub(r"\\(.)", r"\1", text)
    if not text.strip():
        raise Refusal(400, "Bad Request: message text is empty")
    if utf16_len(text) > limit:
        raise Refusal(400, "Bad Request: message is too long")
    for entity in nested(params.get("entities")) or []:
        if entity["offset"] + entity["length"] > utf16_len(text):
            raise Refusal(400, "Bad Request: can't parse entities: entity ends after the text")
    return text


class Telegram:
    def __init__(self) -> None:
        self.chats: dict[int, dict[int, Sent]] = defaultdict(dict)
        self.calls: dict[str, int] = defaultdict(int)
        self.on_text: Callable[[Sent], None] = lambda sent: None
        self.fault: Callable[[str, Json], None] = lambda method, params: None  # may raise Refusal
        self.unconfirmed: deque[Json] = deque()
        self.files: dict[str, bytes] = {}  # by file id
        self.documents: dict[int, dict[str, bytes]] = defaultdict(dict)  # what the bot sent, by chat and name
        self.self_hosted: SelfHosted | None = None
        self._arrived = asyncio.Event()
        self._update_ids = itertools.count(1000)
        self._message_ids = itertools.count(1)

    def routes(self) -> list[web.RouteDef]:
        return [
            web.route("*", f"/bot{TOKEN}/{{method}}", self._handle),
            web.get(f"/file/bot{TOKEN}/documents/{{id}}", self._serve_file),
        ]

    def push(self, **update: Any) -> None:
        self.unconfirmed.append({"update_id": next(self._update_ids), **update})
        self._arrived.set()

    def say(self, user_id: int, text: str, **fields: Any) -> None:
        """A user writes, in their private chat unless `chat` is among the fields."""
        message = {
            "message_id": next(self._message_ids),
            "date": int(time.time()),
            "chat": {"id": user_id, "type": "private", "first_name": f"U{user_id}"},
            "from": {"id": user_id, "is_bot": False, "first_name": f"U{user_id}"},
            "text": text,
        }
        if text.startswith("/"):
            message["entities"] = [{"type": "bot_command", "offset": 0, "length": len(text.split()[0])}]
        self.push(message=message | fields)

    def transcript(self, chat_id: int) -> str:
        return "\n".join(sent.text for sent in self.chats[chat_id].values())

    async def _serve_file(self, request: web.Request) -> web.Response:
        if self.self_hosted or request.match_info["id"] not in self.files:
            return web.json_response({"ok": False, "error_code": 404, "description": "Not Found"}, status=404)
        return web.Response(body=self.files[request.match_info["id"]])

    async def _handle(self, request: web.Request) -> web.Response:
        method = request.match_info["method"]
        self.calls[method] += 1
        params: Json = dict(request.query)
        if request.can_read_body:
            params |= await (request.json() if request.content_type == "application/json" else request.post())
        try:
            self.fault(method, params)
            return web.json_response({"ok": True, "result": await self._call(method, params)})
        except Refusal as no:
            body = {"ok": False, "error_code": no.code, "description": no.description}
            return web.json_response(body | ({"parameters": no.parameters} if no.parameters else {}), status=no.code)

    async def _call(self, method: str, params: Json) -> Any:
        match method:
            case "getMe":
                return BOT
            case "getUpdates":
                return await self._get_updates(params)
            case "getWebhookInfo":
                return {"url": "", "has_custom_certificate": False, "pending_update_count": len(self.unconfirmed)}
            case "deleteWebhook" if nested(str(params.get("drop_pending_updates", False)).lower()):
                self.unconfirmed.clear()
            case "getFile":
                return self._locate(params["file_id"])
            case "getMyCommands":
                return []
            case "sendMessage" | "sendRichMessage":
                return self._show(params, next(self._message_ids), int(params.get("message_thread_id") or 0))
            case "sendDocument":
                return self._take_document(params)
            case "editMessageText":
                before = self.chats[int(params["chat_id"])].get(int(params["message_id"]))
                if before is None:
                    raise Refusal(400, "Bad Request: message to edit not found")
                if before.params == params:
                    raise Refusal(400, "Bad Request: message is not modified")
                return self._show(params, before.message_id, before.thread_id)
            case "sendMessageDraft" if int(params["chat_id"]) < 0:
                raise Refusal(400, "Bad Request: drafts are for private chats")
            case "deleteMessage":
                self.chats[int(params["chat_id"])].pop(int(params["message_id"]), None)
        return True

    def _take_document(self, params: Json) -> Json:
        document = params.get("document")
        if not isinstance(document, web.FileField):
            raise Refusal(400, "Bad Request: there is no document in the request")
        data = document.file.read()
        if not data:
            raise Refusal(400, "Bad Request: file must be non-empty")
        if len(data) > UPLOAD_LIMIT:
            raise Refusal(413, "Request Entity Too Large")
        chat_id = int(params["chat_id"])
        self.documents[chat_id][document.filename] = data
        chat = {"id": chat_id, "type": "private" if chat_id > 0 else "supergroup"}
        return {"message_id": next(self._message_ids), "date": int(time.time()), "chat": chat, "from": BOT}

    def _locate(self, id: str) -> Json:
        if id not in self.files:
            raise Refusal(400, "Bad Request: invalid file_id")
        path = self.self_hosted.save(TOKEN, id, self.files[id]) if self.self_hosted else f"documents/{id}"
        return {"file_id": id, "file_unique_id": id, "file_path": path}

    async def _get_updates(self, params: Json) -> list[Json]:
        offset = int(params.get("offset") or 0)
        if offset < 0 and self.unconfirmed:
            offset += self.unconfirmed[-1]["update_id"] + 1
        while self.unconfirmed and self.unconfirmed[0]["update_id"] < offset:
            self.unconfirmed.popleft()
        if not self.unconfirmed:
            self._arrived.clear()
            with contextlib.suppress(TimeoutError):
                await asyncio.wait_for(self._arrived.wait(), float(params.get("timeout") or 0))
        return list(itertools.islice(self.unconfirmed, int(params.get("limit") or 100)))

    def _show(self, params: Json, message_id: int, thread_id: int) -> Json:
        check_buttons(params)
        sent = Sent(int(params["chat_id"]), message_id, thread_id, shown_text(params), params)
        self.chats[sent.chat_id][message_id] = sent
        self.on_text(sent)
        chat = {"id": sent.chat_id, "type": "private" if sent.chat_id > 0 else "supergroup"}
        return {"message_id": message_id, "date": int(time.time()), "chat": chat, "from": BOT, "text": sent.text}
