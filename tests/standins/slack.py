"""A stand-in Slack that keeps the real one's limits. `Workspace` has the rules and no I/O; `Slack` serves it."""

import asyncio
import contextlib
import itertools
import json
import math
import time
from collections import defaultdict, deque
from collections.abc import Callable
from typing import Any

from aiohttp import web

Json = dict[str, Any]
BOT, TEAM = "UBOT", "T1"
BOT_TOKEN, APP_TOKEN = "xoxb-rig-0123456789", "xapp-rig-0123456789"
LIMITS = {  # calls, seconds
    "chat.postMessage": (1, 1),
    "chat.update": (50, 60),
    "conversations.history": (50, 60),
    "conversations.replies": (50, 60),
    "reactions.get": (50, 60),
    "users.conversations": (50, 60),
}
# A chat's type and the first half of its scopes, by the first letter of its id.
# Real group direct messages have ids like those of channels.
CHAT_TYPES = {
    "D": ("im", "im"),
    "M": ("mpim", "mpim"),
    "C": ("public_channel", "channels"),
    "G": ("private_channel", "groups"),
}


class Refusal(Exception):
    def __init__(self, error: str, retry_after: int = 0, **details: str) -> None:
        self.error, self.retry_after, self.details = error, retry_after, details


def shown(params: Json) -> str:
    sections = params["blocks"][0]["elements"]
    return "".join(element["text"] for section in sections for element in section["elements"])


class Workspace:
    def __init__(self, now: Callable[[], float]) -> None:
        self.now, self.limited = now, True
        self.messages: dict[str, Json] = {}  # the bot's, by ts
        self.calls: dict[str, list[Json]] = defaultdict(list)
        self.history: dict[str, dict[str, Json]] = defaultdict(dict)  # everybody's, by chat and ts
        self.reactors: dict[str, dict[str, list[str]]] = defaultdict(dict)  # by ts and emoji
        self.missing_scopes: set[str] = set()
        self.is_agent = True  # whether the manifest has `agent_view`
        self.page_size = 999  # Slack may return fewer than were asked for
        self.people: dict[str, Json] = {}
        self.answers: dict[str, Callable[[Json], Json]] = {}  # for methods that a test adds
        self.throttled = 0
        self.on_message: Callable[[Json], None] = lambda message: None
        self.unacknowledged: dict[str, Json] = {}
        self._recent: dict[tuple[str, str], deque[float]] = defaultdict(deque)
        self._numbers = itertools.count(1)

    def ts(self) -> str:
        return f"{int(self.now())}.{next(self._numbers):06}"

    def envelope(self, payload: Json, kind: str = "events_api") -> Json:
        envelope = {"type": kind, "envelope_id": str(next(self._numbers)), "payload": payload}
        self.unacknowledged[envelope["envelope_id"]] = envelope
        return envelope

    def message(self, user: str, text: str, channel: str = "", **fields: Any) -> Json:
        event = {"type": "message", "user": user, "text": text, "channel": channel or f"D{user}", "ts": self.ts()}
        event |= fields
        if event["type"] in ("message", "app_mention") and event.get("subtype") != "message_changed":
            self._keep(event)
        return {"type": "event_callback", "team_id": TEAM, "event": event}

    def react(self, channel: str, ts: str, emoji: str, *users: str) -> None:
        """The history counts every reaction, but names only some of those who gave it."""
        self.reactors[ts].setdefault(emoji, []).extend(users)
        self.history[channel][ts]["reactions"] = self._reactions(ts, most=5)

    def _reactions(self, ts: str, most: int | None) -> list[Json]:
        return [{"name": name, "users": users[:most], "count": len(users)} for name, users in self.reactors[ts].items()]

    def texts(self, channel: str, thread: str | None = None) -> list[str]:
        here = (each for each in self.messages.values() if each["channel"] == channel)
        return [shown(each) for each in here if thread in (None, each.get("thread_ts"))]

    def respond(self, method: str, token: str, params: Json) -> tuple[int, Json, dict[str, str]]:
        self.calls[method].append(params)
        try:
            if token != f"Bearer {APP_TOKEN if method.startswith('apps.') else BOT_TOKEN}":
                raise Refusal("invalid_auth")
            self._count(method, params["channel"] if method == "chat.postMessage" else "")
            return 200, {"ok": True} | self._call(method, params), {}
        except Refusal as no:
            headers = {"Retry-After": str(no.retry_after)} if no.retry_after else {}
            return 429 if no.retry_after else 200, {"ok": False, "error": no.error, **no.details}, headers

    def _count(self, method: str, where: str) -> None:
        if self.limited and method in LIMITS:
            (calls, seconds), recent = LIMITS[method], self._recent[method, where]
            while recent and recent[0] <= self.now() - seconds + 0.001:
                recent.popleft()
            if len(recent) >= calls:
                self.throttled += 1
                raise Refusal("ratelimited", math.ceil(recent[0] + seconds - self.now()))
            recent.append(self.now())

    def _call(self, method: str, params: Json) -> Json:
        if method in self.answers:
            return self.answers[method](params)
        match method:
            case "auth.test":
                return {"team_id": TEAM, "user_id": BOT}
            case "users.info":
                user = {"team_id": TEAM, "real_name": params["user"].title()} | self.people.get(params["user"], {})
                if params.get("include_locale") != "true":
                    user.pop("locale", None)
                return {"user": user}
            case "conversations.open":
                return {"channel": {"id": f"D{params['users']}"}}
            case "users.conversations":
                return self._chats(params)
            case "conversations.history":
                return self._top_level(params)
            case "conversations.replies":
                return self._thread(params)
            case "reactions.get":
                self._require("reactions:read")
                reactions = self._reactions(params["timestamp"], most=None if params.get("full") == "true" else 5)
                return {"message": self.history[params["channel"]][params["timestamp"]] | {"reactions": reactions}}
            case "agents.sessions.setStatus":
                if not self.is_agent:
                    raise Refusal("not_authorized")
                if not params.get("thread_ts"):
                    raise Refusal("thread_ts_required")
                return {}
            case "chat.postMessage" | "chat.update":
                if method == "chat.postMessage" and params["channel"].startswith("U"):
                    params = params | {"channel": f"D{params['channel']}"}  # a person's id means their direct messages
                return self._show(params)
        raise Refusal("unknown_method")

    def _show(self, params: Json) -> Json:
        if "ts" in params and params["ts"] not in self.messages:
            raise Refusal("message_not_found")
        if "ts" in params and len(params["text"].encode()) > 4000:
            raise Refusal("msg_too_long")
        if len(shown(params)) > 12_000 or len(params["blocks"]) > 50:
            raise Refusal("msg_blocks_too_long")
        ts = params.get("ts") or self.ts()
        self.messages[ts] = self.messages.get(ts, {}) | params
        fields = {
            name: self.messages[ts][name] for name in ("channel", "text", "thread_ts") if name in self.messages[ts]
        }
        self._keep(fields | {"user": BOT, "bot_id": "B1", "ts": ts, "blocks": params["blocks"]})
        self.on_message(self.messages[ts])
        return {"ts": ts}

    def _keep(self, event: Json) -> None:
        """In the history, a message does not name its chat."""
        kept = event | {"type": "message"}
        self.history[kept.pop("channel")][kept["ts"]] = kept

    def _require(self, scope: str) -> None:
        if scope in self.missing_scopes:
            raise Refusal("missing_scope", needed=scope)

    def _chats(self, params: Json) -> Json:
        types = params.get("types", "public_channel").split(",")
        for kind, scope in CHAT_TYPES.values():
            if kind in types:
                self._require(f"{scope}:read")
        return self._page("channels", [{"id": id} for id in self.history if CHAT_TYPES[id[0]][0] in types], params)

    def _said(self, params: Json) -> list[Json]:
        """A chat's messages, oldest first. One that has replies is marked as a thread."""
        chat = params["channel"]
        if chat.startswith("U"):
            raise Refusal("channel_not_found")
        self._require(f"{CHAT_TYPES[chat[0]][1]}:history")
        if chat not in self.history:
            raise Refusal("channel_not_found")
        said = sorted(self.history[chat].values(), key=lambda message: float(message["ts"]))
        threads = {
            each["thread_ts"]: {"thread_ts": each["thread_ts"], "latest_reply": each["ts"]}
            for each in said
            if "thread_ts" in each
        }
        oldest, latest = float(params.get("oldest", 0)), float(params.get("latest", math.inf))
        return [each | threads.get(each["ts"], {}) for each in said if oldest < float(each["ts"]) < latest]

    def _top_level(self, params: Json) -> Json:
        listed = [
            each
            for each in reversed(self._said(params))
            if each.get("thread_ts") in (None, each["ts"]) or each.get("subtype") == "thread_broadcast"
        ]
        return self._page("messages", listed, params)

    def _thread(self, params: Json) -> Json:
        listed = [each for each in self._said(params) if params["ts"] in (each["ts"], each.get("thread_ts"))]
        if not listed:
            raise Refusal("thread_not_found")
        return self._page("messages", listed, params)

    def _page(self, name: str, items: list[Json], params: Json) -> Json:
        start = int(params.get("cursor", 0))
        end = start + min(int(params.get("limit", 100)), self.page_size)
        return {name: items[start:end], "response_metadata": {"next_cursor": str(end) if end < len(items) else ""}}


class Slack(Workspace):
    """Socket Mode over real sockets. What a socket did not acknowledge goes to the next."""

    def __init__(self) -> None:
        super().__init__(time.time)
        self.greeted = 0
        self.socket: web.WebSocketResponse | None = None
        self.answers_pings = True
        self.files: dict[str, bytes] = {}  # by id, both those that users shared and the bot's
        self._outgoing: asyncio.Queue[Json] = asyncio.Queue()

    def routes(self) -> list[web.RouteDef]:
        return [
            web.post("/api/{method}", self._handle),
            web.get("/socket", self._serve),
            web.get("/files/{id}", self._serve_file),
            web.post("/files/{id}", self._take_file),
        ]

    def say(self, user: str, text: str, **fields: Any) -> None:
        self._outgoing.put_nowait(self.envelope(self.message(user, text, **fields)))

    async def _handle(self, request: web.Request) -> web.Response:
        self.answers["apps.connections.open"] = lambda params: {"url": f"ws://{request.host}/socket"}
        self.answers["files.getUploadURLExternal"] = lambda params: self._slot(request.host)
        self.answers["files.completeUploadExternal"] = lambda params: {}
        params = dict(await (request.json() if request.content_type == "application/json" else request.post()))
        status, body, headers = self.respond(request.match_info["method"], request.headers["Authorization"], params)
        return web.json_response(body, status=status, headers=headers)

    def _slot(self, host: str) -> Json:
        id = f"F{next(self._numbers)}"
        return {"file_id": id, "upload_url": f"http://{host}/files/{id}"}

    async def _take_file(self, request: web.Request) -> web.Response:
        self.files[request.match_info["id"]] = await request.read()
        return web.Response(text="OK")

    async def _serve_file(self, request: web.Request) -> web.Response:
        if request.headers.get("Authorization") != f"Bearer {BOT_TOKEN}":
            return web.Response(text="Sign in", content_type="text/html")
        return web.Response(body=self.files[request.match_info["id"]])

    async def _serve(self, request: web.Request) -> web.WebSocketResponse:
        self.socket = socket = web.WebSocketResponse(autoping=self.answers_pings)
        await socket.prepare(request)
        self._outgoing = outgoing = asyncio.Queue()
        for envelope in ({"type": "hello"}, *self.unacknowledged.values()):
            outgoing.put_nowait(envelope)
        self.greeted += 1

        async def send() -> None:
            with contextlib.suppress(ConnectionError):
                while True:
                    await socket.send_json(await outgoing.get())

        sending = asyncio.create_task(send())
        try:
            async for message in socket:
                if message.type is web.WSMsgType.TEXT:
                    self.unacknowledged.pop(json.loads(message.data)["envelope_id"], None)
        finally:
            sending.cancel()
        return socket
