"""The HTTP API, without I/O: routes, authentication, rate limits and injected faults."""

import email.policy
import json
import math
import re
import zlib
from collections import defaultdict
from collections.abc import Callable, Mapping
from datetime import datetime
from functools import partial
from urllib.parse import parse_qsl, unquote, urlsplit

from .gateway import Intent
from .interactions import USER_MENTIONS, Interactions
from .messages import ALL_MENTIONS
from .world import (
    APPLICATION,
    BOT,
    FORUM_TYPE,
    GUILD,
    OWNER,
    PRIVATE_THREAD,
    TEXT,
    Json,
    Permission,
    Refusal,
    check,
    check_length,
)

Response = tuple[int, bytes, dict[str, str]]
# Calls and seconds. Only the global limit is documented; the others are what Discord's headers usually say.
GLOBAL_LIMIT, USUAL_LIMIT = (50, 1), (5, 1)
LIMITS = {"POST /channels/{}/messages": (5, 5), "PATCH /channels/{}/messages/{}": (5, 5)}


def parse_body(content_type: str, body: bytes) -> Json:
    """JSON, or a form whose uploads go under `files` as a name and bytes for each part."""
    if content_type.startswith("application/json"):
        return json.loads(body)
    check(content_type.startswith("multipart/form-data"), "content-type", "Expected JSON or a form.")
    form = email.message_from_bytes(f"Content-Type: {content_type}\r\n\r\n".encode() + body, policy=email.policy.HTTP)
    fields: Json = {"files": {}}
    for part in form.iter_parts():
        name = part.get_param("name", header="content-disposition")
        data = part.get_payload(decode=True)
        if part.get_filename():
            fields["files"][name] = (unquote(part.get_filename()), data)
        else:
            fields |= json.loads(data) if name == "payload_json" else {name: data.decode()}
    return fields


def encoded(status: int, body: object, headers: dict[str, str]) -> Response:
    if body is None:
        return 204, b"", headers
    return status, json.dumps(body).encode(), headers | {"Content-Type": "application/json", "Via": "1.1 google"}


class Service(Interactions):
    """All of Discord's rules. Routes are named as in `POST /channels/{}/messages`."""

    def __init__(self, now: Callable[[], float]) -> None:
        super().__init__(now)
        self.limited = True
        self.throttled = 0
        self.calls: dict[str, list[Json]] = defaultdict(list)  # bodies or queries, by route
        self.typing: list[str] = []  # a channel for each call
        self._windows: dict[tuple[str, str], tuple[float, int]] = {}  # when each ends, and its calls
        self._faults: dict[str, list[tuple[Response, bool]]] = defaultdict(list)
        self.answers = self._routes()  # a test may add to these

    def fail(self, route: str, status: int = 502, code: int = 0, *, times: int = 1, after: bool = False) -> None:
        """Answer the next calls with an error; with `after`, the call takes effect first."""
        assert route in self.answers, route
        self._faults[route] += [(encoded(status, {"code": code, "message": "Injected fault"}, {}), after)] * times

    def throttle(self, route: str, seconds: float, scope: str = "shared") -> None:
        """Answer the next call with a 429 that no header foretold. `scope` is `user`, `shared` or `global`."""
        assert route in self.answers, route
        self._faults[route].append((self._too_many(seconds, scope, {}), False))

    def respond(self, method: str, url: str, headers: Mapping[str, str], body: bytes = b"") -> Response:
        """The status, body and headers for a request to the API or for an attachment."""
        address = urlsplit(url)
        query = dict(parse_qsl(address.query))
        headers = {name.lower(): value for name, value in headers.items()}
        if address.path.startswith("/attachments/"):
            return self._download(address.path.split("/")[3], query)
        limits: dict[str, str] = {}
        try:
            route, ids = self._match(f"{method} {unquote(address.path).removeprefix('/api/v10')}")
            has_own_token = "/interactions/" in route or "/webhooks/" in route
            # discord.py answers interactions with aiohttp's user agent, so Discord must allow that.
            if not has_own_token and not re.match(r"DiscordBot \(\S+,? \S+\)", headers.get("user-agent", "")):
                raise Refusal(403, 40333, "internal network error")
            if not has_own_token and headers.get("authorization") != f"Bot {self.token}":
                raise Refusal(401, 0, "401: Unauthorized")
            if len(body) > 25 * 2**20:
                raise Refusal(413, 40005, "Request entity too large")
            try:
                params = parse_body(headers.get("content-type", ""), body) if body else query
            except ValueError:
                raise Refusal(400, 50109, "The request body contains invalid JSON.") from None
            self.calls[route].append(params)
            if self.limited:
                refusal = self._limit(route, ids[0] if ids else "", has_own_token, limits)
                if refusal:
                    self.throttled += 1
                    return refusal
            if self._faults[route]:
                response, takes_effect = self._faults[route].pop(0)
                if takes_effect:
                    self.answers[route](params, *ids)
                return response
            result = self.answers[route](params, *ids)
            is_quiet = route.endswith("/callback") and query.get("with_response", "").lower() not in ("1", "true")
            return encoded(200, None if is_quiet else result, limits)
        except Refusal as refusal:
            return encoded(refusal.status, refusal.body, limits)

    def _match(self, request: str) -> tuple[str, tuple[str, ...]]:
        for route in self.answers:
            found = re.fullmatch(route.replace("{}", "([^/]+)"), request)
            if found:
                return route, found.groups()
        raise Refusal(404, 0, "404: Not Found")

    def _count(self, key: tuple[str, str], calls: int, seconds: float) -> tuple[int, float]:
        """Count a call; returns how many are left (negative when over) and the seconds until the window ends."""
        ends, used = self._windows.get(key, (0, 0))
        if self.now() >= ends - 0.001:
            ends = self.now() + seconds
            used = 0
        self._windows[key] = (ends, used + 1)
        return calls - used - 1, math.ceil((ends - self.now()) * 1000) / 1000

    def _limit(self, route: str, resource: str, skips_global: bool, headers: dict[str, str]) -> Response | None:
        """Fill in the bucket's `headers`. A bucket's name leaves out its channel, though each is counted apart."""
        if not skips_global:
            left, wait = self._count(("", ""), *GLOBAL_LIMIT)
            if left < 0:
                return self._too_many(wait, "global", {})
        calls, seconds = LIMITS.get(route, USUAL_LIMIT)
        left, wait = self._count((route, resource), calls, seconds)
        values = {"Limit": calls, "Remaining": max(left, 0), "Reset": self.now() + wait, "Reset-After": wait}
        values["Bucket"] = f"{zlib.crc32(route.encode()):x}"
        headers.update({f"X-RateLimit-{name}": str(value) for name, value in values.items()})
        return self._too_many(wait, "user", headers) if left < 0 else None

    def _too_many(self, wait: float, scope: str, headers: dict[str, str]) -> Response:
        headers = headers | {"Retry-After": str(math.ceil(wait)), "X-RateLimit-Scope": scope}
        if scope == "global":
            headers["X-RateLimit-Global"] = "true"
        body = {"message": "You are being rate limited.", "retry_after": wait, "global": scope == "global"}
        return encoded(429, body, headers)

    def _download(self, id: str, query: Json) -> Response:
        if id not in self.files or query.get("hm") != id or int(query.get("ex", "0"), 16) < self.now():
            return 404, b"This content is no longer available.", {}
        return 200, self.files[id], {"Content-Type": "application/octet-stream"}

    def _routes(self) -> dict[str, Callable[..., object]]:
        """Each answer takes the body or query, then the ids in the path."""
        commands = f"/applications/{APPLICATION}/commands"
        hook = f"/webhooks/{APPLICATION}/{{}}"
        reaction = "/channels/{}/messages/{}/reactions/{}/@me"
        return {
            "POST /channels/{}/messages": self._create_message,
            "POST /channels/{}/typing": lambda _, id: self.typing.append(self._writable(id)["id"]),
            "PATCH /channels/{}/messages/{}": self._edit_message,
            "GET /channels/{}/messages": self._list_messages,
            "GET /channels/{}/messages/{}": self._get_message,
            "DELETE /channels/{}/messages/{}": self._delete_message,
            f"PUT {reaction}": self._add_reaction,
            f"DELETE {reaction}": lambda _, at, id, emoji: self.react(self._find(at, id), emoji, BOT, remove=True),
            "GET /channels/{}/messages/{}/reactions/{}": self._list_reactors,
            "GET /channels/{}/threads/archived/public": partial(self._archived_threads, private=False),
            "GET /channels/{}/users/@me/threads/archived/private": partial(self._archived_threads, private=True),
            "GET /channels/{}": lambda _, id: self.channel(id),
            "POST /channels/{}/threads": self._start_thread,
            "POST /channels/{}/messages/{}/threads": self._start_thread,
            "GET /users/@me": lambda _: self.users[BOT],
            "GET /users/@me/guilds": self._guilds,
            "GET /users/{}": lambda _, id: self._user(id),
            "POST /users/@me/channels": self._open_dm,
            "GET /applications/@me": self._application,
            "GET /oauth2/applications/@me": self._application,
            "GET /gateway/bot": self._gateway,
            "GET /guilds/{}": lambda _, id: self.guild(id),
            "GET /guilds/{}/roles": lambda _, id: self.guild(id)["roles"],
            "GET /guilds/{}/channels": self._visible_channels,
            "GET /guilds/{}/threads/active": self._threads,
            "GET /guilds/{}/members": self._members,
            "GET /guilds/{}/members/{}": self._member,
            f"GET {commands}": lambda _: list(self.commands.values()),
            f"PUT {commands}": self._set_commands,
            "POST /interactions/{}/{}/callback": self._answer,
            f"POST {hook}": self._follow_up,
            f"GET {hook}/messages/{{}}": lambda _, *ids: self._webhook_message(*ids),
            f"PATCH {hook}/messages/{{}}": self._edit_answer,
            f"DELETE {hook}/messages/{{}}": lambda _, *ids: self.delete(self._webhook_message(*ids)),
        }

    def _edit_answer(self, body: Json, token: str, id: str) -> Json:
        return self._change(self._webhook_message(token, id), body, USER_MENTIONS)

    def _application(self, query: Json) -> Json:
        about = {"id": APPLICATION, "name": "Sixgate", "description": "", "icon": None, "verify_key": "00"}
        access = {"bot_public": False, "bot_require_code_grant": False, "flags": self.application_flags()}
        return about | access | {"owner": self.users[OWNER], "bot": self.users[BOT]}

    def _gateway(self, query: Json) -> Json:
        left = 1000 - sum(self.now() - then < 86_400 for then in self.identifies)
        limit = {"total": 1000, "remaining": left, "reset_after": 86_400_000, "max_concurrency": 1}
        return {"url": self.gateway_url, "shards": 1, "session_start_limit": limit}

    def _guilds(self, query: Json) -> list[Json]:
        held = self.permissions({"type": TEXT, "permission_overwrites": []})
        guild = {"id": GUILD, "name": "Rig", "icon": None, "owner": False, "permissions": str(held), "features": []}
        return [guild] if int(query.get("after", 0)) < int(GUILD) else []

    def _visible_channels(self, query: Json, guild: str) -> list[Json]:
        self.guild(guild)
        return [each for each in self.guild_channels() if self.sees(each)]

    def _threads(self, query: Json, guild: str) -> Json:
        self.guild(guild)
        return {"threads": self.active_threads(), "members": []}

    def _archived_threads(self, query: Json, channel: str, *, private: bool) -> Json:
        """Public ones are ordered and paged by when they were archived, and private ones by id."""
        if self.channel(channel, Permission.READ_MESSAGE_HISTORY)["type"] not in (
            TEXT,
            TEXT if private else FORUM_TYPE,
        ):
            raise Refusal(400, 50024, "Cannot execute action on this channel type")
        parse = int if private else datetime.fromisoformat
        found = [
            (parse(each["id"] if private else each["thread_metadata"]["archive_timestamp"]), each)
            for each in self.channels.values()
            if each.get("parent_id") == channel
            and each["thread_metadata"]["archived"]
            and (each["type"] == PRIVATE_THREAD) == private
        ]
        found.sort(key=lambda pair: pair[0], reverse=True)
        threads = [each for rank, each in found if "before" not in query or rank < parse(query["before"])]
        limit = int(query.get("limit", 50))
        check(2 <= limit <= 100, "limit", "Must be between 2 and 100.")
        return {"threads": threads[:limit], "members": [], "has_more": len(threads) > limit}

    def _user(self, id: str) -> Json:
        if id not in self.users:
            raise Refusal(404, 10013, "Unknown User")
        return self.users[id]

    def _open_dm(self, body: Json) -> Json:
        return self.channels[self.dm(self._user(str(body.get("recipient_id")))["id"])]

    def _member(self, query: Json, guild: str, user: str) -> Json:
        self.guild(guild)
        if user not in self.members:
            raise Refusal(404, 10007, "Unknown Member")
        return self.members[user]

    def _members(self, query: Json, guild: str) -> list[Json]:
        self.guild(guild)
        if not self.enabled_intents & Intent.GUILD_MEMBERS:
            raise Refusal(403, 50001, "Missing Access")
        limit = int(query.get("limit", 1))
        check(1 <= limit <= 1000, "limit", "Must be between 1 and 1000.")
        later = [id for id in sorted(self.members, key=int) if int(id) > int(query.get("after", 0))]
        return [self.members[id] for id in later[:limit]]

    def _delete_message(self, query: Json, channel: str, id: str) -> None:
        if self._find(channel, id)["author"]["id"] != BOT:
            raise Refusal(403, 50013, "Missing Permissions")
        self.delete(self._find(channel, id))

    def _add_reaction(self, query: Json, channel: str, id: str, emoji: str) -> None:
        self.channel(channel, Permission.ADD_REACTIONS | Permission.READ_MESSAGE_HISTORY)
        self.react(self._find(channel, id), emoji, BOT)

    def _start_thread(self, body: Json, channel: str, message: str = "") -> Json:
        check_length(body.get("name"), "name", 1, 100)
        kind = self.channel(channel)["type"]
        if kind == FORUM_TYPE and not message:
            return self._start_post(body, channel)
        if kind != TEXT:
            raise Refusal(400, 50024, "Cannot execute action on this channel type")
        if message and self._find(channel, message)["id"] in self.channels:
            raise Refusal(400, 160004, "A thread has already been created for this message")
        if not message and body.get("type", PRIVATE_THREAD) == PRIVATE_THREAD:
            self.channel(channel, Permission.CREATE_PRIVATE_THREADS)
            return self.channels[self.add_thread(channel, body["name"], BOT, type=PRIVATE_THREAD)]
        self.channel(channel, Permission.CREATE_PUBLIC_THREADS)
        return self.channels[self.add_thread(channel, body["name"], BOT, message)]

    def _start_post(self, body: Json, forum: str) -> Json:
        self.channel(forum, Permission.SEND_MESSAGES)
        check(body.get("message"), "message", "This field is required")
        first = self._filled(self._draft(BOT, forum), body["message"] | {"files": body.get("files", {})}, ALL_MENTIONS)
        thread = self.add_thread(forum, body["name"], BOT, first["id"])
        return self.channels[thread] | {"message": self._send(first | {"channel_id": thread})}
