"""Messages: what people do with them, and the rules for the bot's."""

import mimetypes
import re
from collections.abc import Callable
from urllib.parse import quote

from .gateway import Gateway, Intent, without_content
from .world import ANN, BOT, DM, FORUM, FORUM_TYPE, GUILD, Json, Permission, Refusal, check, check_length

SUPPRESS_EMBEDS, EPHEMERAL, LOADING, SILENT, VOICE = 1 << 2, 1 << 6, 1 << 7, 1 << 12, 1 << 13
ALL_MENTIONS = {"parse": ["users", "roles", "everyone"]}


def buttons(message: Json) -> list[Json]:
    """A message's buttons, row after row."""
    return [button for row in message.get("components") or () for button in row["components"]]


def check_components(rows: list[Json]) -> None:
    check(len(rows) <= 5, "components", "Must be 5 or fewer in length.")
    for row in rows:
        check(row.get("type") == 1 and 1 <= len(row.get("components", ())) <= 5, "components", "A row holds 1 to 5.")
    for button in buttons({"components": rows}):
        if button["type"] == 2:
            check(button.get("style") in range(1, 7), "style", "Not a valid style.")
            check(button.get("label") or button.get("emoji"), "label", "This field is required")
            check_length(button.get("label") or "", "label", 0, 80)
        if button.get("style") != 5:
            check_length(button.get("custom_id"), "custom_id", 1, 100)
    ids = [button["custom_id"] for button in buttons({"components": rows}) if "custom_id" in button]
    check(len(ids) == len(set(ids)), "custom_id", "Component custom id cannot be duplicated")


def mentioned(content: str, allowed: Json) -> list[str]:
    """Whom `content` pings: people's ids, roles' ids after `&`, and `everyone`."""
    parse = allowed.get("parse") or ()
    found = ["everyone"] if "everyone" in parse and re.search("@(everyone|here)", content) else []
    for kind, pattern, mark in (("users", r"<@!?(\d+)>", ""), ("roles", r"<@&(\d+)>", "&")):
        listed = [str(id) for id in allowed.get(kind) or ()]
        check(not (listed and kind in parse), "allowed_mentions", f"parse and {kind} are mutually exclusive.")
        check(len(listed) <= 100, "allowed_mentions", "Must be 100 or fewer in length.")
        found += [mark + id for id in re.findall(pattern, content) if kind in parse or id in listed]
    return found


class Messages(Gateway):
    """People's methods take `user` and `channel`; without a channel they act in that person's direct chat."""

    def __init__(self, now: Callable[[], float]) -> None:
        super().__init__(now)
        self.cdn_url = "https://cdn.discordapp.com"
        self.upload_limit = 20 * 2**20  # for each file
        self.messages: dict[str, Json] = {}  # the bot's, by id, with the ephemeral ones
        self.pinged: list[str] = []  # whom the bot's messages notified, as `mentioned` names them
        self.files: dict[str, bytes] = {}  # by attachment id
        self.on_message: Callable[[Json], None] = lambda message: None  # when the bot sends or edits one
        self.reactors: dict[tuple[str, str], set[str]] = {}  # by message and emoji
        self._nonces: dict[str, tuple[float, Json]] = {}

    def write(
        self,
        user: str,
        text: str,
        channel: str = "",
        *,
        reply_to: Json | None = None,
        files: dict[str, bytes] | None = None,
        **fields: object,
    ) -> Json:
        """A person sends a message. `fields` replace those of the message that is returned."""
        if user not in self.users:
            self.add_user(user)
        message = self._draft(user, channel or self.dm(user))
        message["content"] = text
        message["attachments"] = [self.attach(message["channel_id"], *file) for file in (files or {}).items()]
        self._mention(message, mentioned(text, ALL_MENTIONS))
        if reply_to:
            self._refer(message, reply_to)
            message["mentions"].append(reply_to["author"])
        return self._publish(message | fields)

    def post(self, user: str, title: str, text: str, forum: str = FORUM) -> Json:
        """A person starts a forum post. Its first message has the thread's id."""
        thread = self.add_thread(forum, title, user)
        return self.write(user, text, thread, id=thread)

    def edit(self, message: Json, text: str) -> None:
        """A person changes their message."""
        message.update(content=text, edited_timestamp=self.timestamp())
        self._mention(message, mentioned(text, ALL_MENTIONS))
        self.dispatch("MESSAGE_UPDATE", self._event(message))

    def delete(self, message: Json) -> None:
        self.messages.pop(message["id"], None)
        if self.history[message["channel_id"]].pop(message["id"], None):
            self.dispatch("MESSAGE_DELETE", {"id": message["id"]} | self.place(message["channel_id"]))

    def react(self, message: Json, emoji: str, user: str = ANN, *, remove: bool = False) -> None:
        reactors = self.reactors.setdefault((message["id"], emoji), set())
        (reactors.discard if remove else reactors.add)(user)
        message["reactions"] = [
            {"emoji": {"id": None, "name": name}, "count": len(users), "me": BOT in users, "me_burst": False}
            | {"count_details": {"normal": len(users), "burst": 0}, "burst_colors": []}
            for (id, name), users in self.reactors.items()
            if id == message["id"] and users
        ]
        event = {"user_id": user, "message_id": message["id"], "emoji": {"id": None, "name": emoji}}
        event |= {"burst": False, "type": 0} | self.place(message["channel_id"])
        if not remove:
            event["message_author_id"] = message["author"]["id"]
            if "guild_id" in event:
                event["member"] = self.members[user]
        self.dispatch("MESSAGE_REACTION_REMOVE" if remove else "MESSAGE_REACTION_ADD", event)

    def sent(self, channel: str) -> list[Json]:
        """The bot's messages in a channel, oldest first."""
        return [each for each in self.messages.values() if each["channel_id"] == channel]

    def texts(self, channel: str) -> list[str]:
        return [each["content"] for each in self.sent(channel)]

    def attach(self, channel: str, name: str, data: bytes) -> Json:
        """Keep a file, at an address that is signed for a day."""
        id = self.snowflake()
        self.files[id] = data
        url = f"{self.cdn_url}/attachments/{channel}/{id}/{quote(name)}?ex={int(self.now()) + 86_400:x}&hm={id}"
        attachment = {"id": id, "filename": name, "size": len(data), "url": url, "proxy_url": url}
        kind = mimetypes.guess_file_type(name)[0]
        return attachment | ({"content_type": kind} if kind else {})

    def place(self, channel: str) -> Json:
        return {"channel_id": channel} | ({} if self.channels[channel]["type"] == DM else {"guild_id": GUILD})

    def _draft(self, user: str, channel: str) -> Json:
        message = {"id": self.snowflake(), "channel_id": channel, "author": self.users[user], "type": 0, "flags": 0}
        message |= {"content": "", "timestamp": self.timestamp(), "edited_timestamp": None, "pinned": False}
        message |= {name: [] for name in ("mentions", "mention_roles", "attachments", "embeds", "components")}
        return message | {"tts": False, "mention_everyone": False}

    def _mention(self, message: Json, whom: list[str]) -> None:
        message["mentions"] = [self.users[id] for id in dict.fromkeys(whom) if id in self.users]
        message["mention_roles"] = [id[1:] for id in whom if id.startswith("&")]
        message["mention_everyone"] = "everyone" in whom

    def _refer(self, message: Json, earlier: Json) -> None:
        reference = {"type": 0, "message_id": earlier["id"]} | self.place(earlier["channel_id"])
        quoted = {name: value for name, value in earlier.items() if name != "referenced_message"}
        message.update(type=19, message_reference=reference, referenced_message=quoted)

    def _event(self, message: Json) -> Json:
        """Only events name the server and the member; the history does not."""
        event = message | self.place(message["channel_id"])
        event["channel_type"] = self.channels[message["channel_id"]]["type"]
        member = self.members.get(message["author"]["id"])
        if member and "guild_id" in event:
            event["member"] = {name: value for name, value in member.items() if name != "user"}
        return event

    def _publish(self, message: Json) -> Json:
        if not message["flags"] & EPHEMERAL:
            channel = self.channels[message["channel_id"]]
            channel["last_message_id"] = message["id"]
            if channel.get("thread_metadata", {}).get("archived"):
                channel["thread_metadata"]["archived"] = False
                self.dispatch("THREAD_UPDATE", channel)
            self.history[channel["id"]][message["id"]] = message
            self.dispatch("MESSAGE_CREATE", self._event(message))
        if message["author"]["id"] == BOT:
            self.messages[message["id"]] = message
            self.on_message(message)
        return message

    def _filled(self, message: Json, body: Json, default_mentions: Json) -> Json:
        """A copy of the bot's `message` with what `body` sets, if the rules allow it."""
        filled = message | {name: body[name] or [] for name in ("components", "embeds") if name in body}
        if "content" in body:
            check_length(body["content"] or "", "content", 0, 2000)
            filled["content"] = (body["content"] or "").strip()
        check_components(filled["components"])
        files = body.get("files", {})
        check(len(files) <= 10 and len(filled["embeds"]) <= 10, "attachments", "Must be 10 or fewer in length.")
        if any(len(data) > self.upload_limit for _, data in files.values()):
            raise Refusal(413, 40005, "Request entity too large")
        names = {f"files[{each['id']}]": each.get("filename") for each in body.get("attachments") or ()}
        filled["attachments"] = message["attachments"] + [
            self.attach(message["channel_id"], names.get(part) or name, data) for part, (name, data) in files.items()
        ]
        if not any(filled[name] for name in ("content", "attachments", "embeds", "components")):
            raise Refusal(400, 50006, "Cannot send an empty message")
        if body.get("flags") is not None:
            filled["flags"] = message["flags"] & ~SUPPRESS_EMBEDS | body["flags"] & SUPPRESS_EMBEDS
        filled["flags"] &= ~LOADING
        if "content" in body:
            allowed = default_mentions if body.get("allowed_mentions") is None else body["allowed_mentions"]
            self._mention(filled, mentioned(filled["content"], allowed))
        return filled

    def _send(self, message: Json) -> Json:
        self.pinged += [user["id"] for user in message["mentions"]] + [f"&{id}" for id in message["mention_roles"]]
        self.pinged += ["everyone"] * message["mention_everyone"]
        return self._publish(message)

    def _change(self, message: Json, body: Json, default_mentions: Json = ALL_MENTIONS) -> Json:
        message.update(self._filled(message, body, default_mentions), edited_timestamp=self.timestamp())
        if not message["flags"] & EPHEMERAL:
            self.dispatch("MESSAGE_UPDATE", self._event(message))
        self.on_message(message)
        return message

    def _writable(self, id: str) -> Json:
        channel = self.channel(id)
        if channel["type"] == FORUM_TYPE:
            raise Refusal(400, 50008, "Cannot send messages in a non-text channel")
        if channel["type"] == DM and channel["recipients"][0]["id"] in self.closed_dms:
            raise Refusal(403, 50007, "Cannot send messages to this user")
        thread = channel.get("thread_metadata")
        if thread and thread["locked"]:
            raise Refusal(403, 160005, "Thread is locked")
        return self.channel(id, Permission.SEND_MESSAGES_IN_THREADS if thread else Permission.SEND_MESSAGES)

    def _create_message(self, body: Json, channel: str) -> Json:
        self._writable(channel)
        self.channel(channel, Permission.ATTACH_FILES if body.get("files") else 0)
        nonce = str(body.get("nonce") or "")
        check_length(nonce, "nonce", 0, 25)
        flags = body.get("flags") or 0
        check(not flags & ~(SUPPRESS_EMBEDS | SILENT | VOICE), "flags", "These flags cannot be set.")
        if body.get("enforce_nonce") and nonce in self._nonces and self.now() - self._nonces[nonce][0] < 180:
            return self._nonces[nonce][1]
        message = self._filled(self._draft(BOT, channel) | {"flags": flags}, body, ALL_MENTIONS)
        if body.get("message_reference"):
            self._reply(message, body)
        if nonce:
            message["nonce"] = body["nonce"]
            self._nonces[nonce] = (self.now(), message)
        return self._send(message)

    def _reply(self, message: Json, body: Json) -> None:
        channel = self.channels[message["channel_id"]]
        if not self.permissions(channel) & Permission.READ_MESSAGE_HISTORY:
            raise Refusal(403, 160002, "Cannot reply without permission to read message history")
        reference = body["message_reference"]
        earlier = self.history[channel["id"]].get(str(reference["message_id"]))
        check(earlier or reference.get("fail_if_not_exists") is False, "message_reference", "Unknown message")
        if earlier:
            self._refer(message, earlier)
            if body.get("allowed_mentions") is None or body["allowed_mentions"].get("replied_user"):
                message["mentions"].append(earlier["author"])

    def _find(self, channel: str, id: str) -> Json:
        if id not in self.history[self.channel(channel)["id"]]:
            raise Refusal(404, 10008, "Unknown Message")
        return self.history[channel][id]

    def _readable(self, message: Json) -> Json:
        is_direct = self.channels[message["channel_id"]]["type"] == DM
        return message if is_direct or self.enabled_intents & Intent.MESSAGE_CONTENT else without_content(message)

    def _get_message(self, query: Json, channel: str, id: str) -> Json:
        self.channel(channel, Permission.READ_MESSAGE_HISTORY)
        return self._readable(self._find(channel, id))

    def _edit_message(self, body: Json, channel: str, id: str) -> Json:
        message = self._find(channel, id)
        if message["author"]["id"] != BOT:
            raise Refusal(403, 50005, "Cannot edit a message authored by another user")
        if self.channels[channel].get("thread_metadata", {}).get("archived"):
            raise Refusal(400, 50083, "Thread is archived")
        return self._change(message, body)

    def _list_reactors(self, query: Json, channel: str, id: str, emoji: str) -> list[Json]:
        limit = int(query.get("limit", 25))
        check(1 <= limit <= 100, "limit", "Must be between 1 and 100.")
        users = self.reactors.get((self._find(channel, id)["id"], emoji), ()) if query.get("type", "0") == "0" else ()
        return [self.users[id] for id in sorted(users, key=int) if int(id) > int(query.get("after", 0))][:limit]

    def _list_messages(self, query: Json, channel: str) -> list[Json]:
        """Newest first, even with `after`, which picks the oldest ones after that id."""
        check(all(value.isdecimal() for value in query.values()), "query", "Value is not a number.")
        limit = int(query.get("limit", 50))
        check(1 <= limit <= 100, "limit", "Must be between 1 and 100.")
        check(not {"before", "after"} <= query.keys(), "before", "before and after are mutually exclusive.")
        if not self.permissions(self.channel(channel)) & Permission.READ_MESSAGE_HISTORY:
            return []
        said = list(self.history[channel].values())
        if "after" in query:
            page = [each for each in said if int(each["id"]) > int(query["after"])][:limit]
        else:
            page = [each for each in said if int(each["id"]) < int(query.get("before", 2**64))][-limit:]
        return [self._readable(each) for each in reversed(page)]
