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
LIMITS = {"chat.postMessage": (1, 1), "chat.update": (50, 60)}  # calls, seconds


class Refusal(Exception):
    def __init__(self, error: str, retry_after: int = 0) -> None:
        self.error, self.retry_after = error, retry_after


def shown(params: Json) -> str:
    sections = params["blocks"][0]["elements"]
    return "".join(element["text"] for section in sections for element in section["elements"])


class Workspace:
    def __init__(self, now: Callable[[], float]) -> None:
        self.now, self.limited = now, True
        self.messages: dict[str, Json] = {}  # the bot's, by ts
        self.calls: dict[str, list[Json]] = defaultdict(list)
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
        return {"type": "event_callback", "team_id": TEAM, "event": event | fields}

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
            return 429 if no.retry_after else 200, {"ok": False, "error": no.error}, headers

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
                return {
                    "user": {"team_id": TEAM, "real_name": params["user"].title()} | self.people.get(params["user"], {})
                }
            case "conversations.open":
                return {"channel": {"id": f"D{params['users']}"}}
            case "conversations.replies":
                return {"messages": []}
            case "agents.sessions.setStatus":
                return {}
            case "chat.postMessage" | "chat.update":
                return self._show(params)
        raise Refusal("unknown_method")

    def _show(self, params: Json) -> Json:
        if "ts" in params and params["ts"] not in self.messages:
            raise Refusal("message_not_found")
        if len(params["text"]) > 4000 or len(shown(params)) > 12_000 or len(params["blocks"]) > 50:
            raise Refusal("msg_too_long")
        ts = params.get("ts") or self.ts()
        self.messages[ts] = self.messages.get(ts, {}) | params
        self.on_message(self.messages[ts])
        return {"ts": ts}


class Slack(Workspace):
    """Socket Mode over real sockets. What a socket did not acknowledge goes to the next."""

    def __init__(self) -> None:
        super().__init__(time.time)
        self.greeted = 0
        self.socket: web.WebSocketResponse | None = None
        self.answers_pings = True
        self._outgoing: asyncio.Queue[Json] = asyncio.Queue()

    def routes(self) -> list[web.RouteDef]:
        return [web.post("/api/{method}", self._handle), web.get("/socket", self._serve)]

    def say(self, user: str, text: str, **fields: Any) -> None:
        self._outgoing.put_nowait(self.envelope(self.message(user, text, **fields)))

    async def _handle(self, request: web.Request) -> web.Response:
        self.answers["apps.connections.open"] = lambda params: {"url": f"ws://{request.host}/socket"}
        params = dict(await (request.json() if request.content_type == "application/json" else request.post()))
        status, body, headers = self.respond(request.match_info["method"], request.headers["Authorization"], params)
        return web.json_response(body, status=status, headers=headers)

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
