"""What Discord knows: people, one server with its roles and channels, and who may do what."""

import enum
from collections import defaultdict
from collections.abc import Callable
from datetime import UTC, datetime
from typing import Any

Json = dict[str, Any]
BOT, APPLICATION, GUILD, GENERAL, FORUM = "900", "901", "500", "600", "601"
ANN, BOB, OWNER = "101", "102", "199"
TOKEN = "OTAw.rig012.rig-0123456789-0123456789"
TEXT, DM, PUBLIC_THREAD, PRIVATE_THREAD, FORUM_TYPE = 0, 1, 11, 12, 15
EPOCH_MS = 1_420_070_400_000


class Permission(enum.IntFlag):
    """The permission bits that matter to a chat bot."""

    ADMINISTRATOR = 1 << 3
    ADD_REACTIONS = 1 << 6
    VIEW_CHANNEL = 1 << 10
    SEND_MESSAGES = 1 << 11
    EMBED_LINKS = 1 << 14
    ATTACH_FILES = 1 << 15
    READ_MESSAGE_HISTORY = 1 << 16
    MENTION_EVERYONE = 1 << 17
    CREATE_PUBLIC_THREADS = 1 << 35
    CREATE_PRIVATE_THREADS = 1 << 36
    SEND_MESSAGES_IN_THREADS = 1 << 38


class Refusal(Exception):
    """An error response, with Discord's JSON error code."""

    def __init__(self, status: int, code: int, message: str, **details: Any) -> None:
        self.status = status
        self.body = {"code": code, "message": message, **details}


def check(holds: object, field: str, problem: str) -> None:
    """Refuse a request whose `field` breaks a rule."""
    if not holds:
        errors = {field: {"_errors": [{"code": "BASE_TYPE_INVALID", "message": problem}]}}
        raise Refusal(400, 50035, "Invalid Form Body", errors=errors)


def check_length(text: object, field: str, least: int, most: int) -> None:
    """Refuse a `field` that is not text of this many characters."""
    check(isinstance(text, str) and least <= len(text) <= most, field, f"Must be between {least} and {most} in length.")


class World:
    """Starts with the server `GUILD`, its channels `GENERAL` and `FORUM`, and its members `ANN`, `BOB` and `OWNER`."""

    def __init__(self, now: Callable[[], float]) -> None:
        self.now = now
        self.users: dict[str, Json] = {}
        self.members: dict[str, Json] = {}
        self.roles: dict[str, Json] = {}
        self.channels: dict[str, Json] = {}
        self.history: dict[str, dict[str, Json]] = defaultdict(dict)  # everybody's messages, by channel and id
        self.closed_dms: set[str] = set()  # people who accept no direct messages from the bot
        self._last_id = 0
        self.add_role("@everyone", GUILD, sum(Permission) - Permission.ADMINISTRATOR)
        for user, name in {BOT: "sixgate", ANN: "ann", BOB: "bob", OWNER: "owner"}.items():
            self.add_user(user, name, bot=user == BOT)
        self.add_channel("general", id=GENERAL)
        self.add_channel("help", FORUM_TYPE, id=FORUM)

    def dispatch(self, name: str, data: Json) -> None:
        """Announce an event. The gateway overrides this."""

    def snowflake(self) -> str:
        """A new id, which holds the time and is above every earlier one."""
        self._last_id = max(self._last_id + 1, (int(self.now() * 1000) - EPOCH_MS) << 22, 1 << 22)
        return str(self._last_id)

    def timestamp(self) -> str:
        return datetime.fromtimestamp(self.now(), UTC).isoformat()

    def add_user(self, id: str, name: str = "", *, bot: bool = False, member: bool = True) -> str:
        name = name or f"user{id}"
        user = {"id": id, "username": name, "global_name": name.title(), "discriminator": "0", "avatar": None}
        self.users[id] = user | ({"bot": True} if bot else {})
        if member:
            joined = {"joined_at": self.timestamp(), "deaf": False, "mute": False, "flags": 0}
            self.members[id] = {"user": self.users[id], "nick": None, "roles": []} | joined
        return id

    def add_role(self, name: str, id: str = "", permissions: int = 0) -> str:
        id = id or self.snowflake()
        looks = {"color": 0, "hoist": False, "managed": False, "mentionable": False, "flags": 0}
        self.roles[id] = {"id": id, "name": name, "permissions": str(permissions), "position": len(self.roles)} | looks
        self.dispatch("GUILD_ROLE_CREATE", {"guild_id": GUILD, "role": self.roles[id]})
        return id

    def set_roles(self, user: str, *roles: str) -> None:
        self.members[user]["roles"] = list(roles)
        self.dispatch("GUILD_MEMBER_UPDATE", self.members[user] | {"guild_id": GUILD})

    def remove_member(self, user: str) -> None:
        self.dispatch("GUILD_MEMBER_REMOVE", {"guild_id": GUILD, "user": self.members.pop(user)["user"]})

    def add_channel(self, name: str, type: int = TEXT, id: str = "") -> str:
        id = id or self.snowflake()
        place = {"guild_id": GUILD, "parent_id": None, "position": len(self.channels), "permission_overwrites": []}
        self.channels[id] = {"id": id, "type": type, "name": name, "last_message_id": None} | place
        self.dispatch("CHANNEL_CREATE", self.channels[id])
        return id

    def add_thread(self, parent: str, name: str, owner: str = ANN, id: str = "", type: int = PUBLIC_THREAD) -> str:
        """Start a thread. One that starts from a message has that message's `id`."""
        id = id or self.snowflake()
        state = {"archived": False, "locked": False, "auto_archive_duration": 1440}
        self.channels[id] = {
            "id": id,
            "type": type,
            "name": name,
            "guild_id": GUILD,
            "parent_id": parent,
            "owner_id": owner,
            "last_message_id": None,
            "message_count": 0,
            "member_count": 1,
            "thread_metadata": state | {"archive_timestamp": self.timestamp()},
        }
        self.dispatch("THREAD_CREATE", self.channels[id] | {"newly_created": True})
        return id

    def archive(self, thread: str) -> None:
        self.channels[thread]["thread_metadata"].update(archived=True, archive_timestamp=self.timestamp())
        self.dispatch("THREAD_UPDATE", self.channels[thread])

    def dm(self, user: str) -> str:
        """The id of the direct chat between a person and the bot, which is never the person's own id."""
        id = f"7000{user}"
        if user not in self.users:
            self.add_user(user)
        self.channels.setdefault(id, {"id": id, "type": DM, "recipients": [self.users[user]], "last_message_id": None})
        return id

    def deny(self, channel: str, permissions: int) -> None:
        """Take permissions from the bot in one channel and its threads; 0 gives them back."""
        overwrite = {"id": BOT, "type": 1, "allow": "0", "deny": str(int(permissions))}
        self.channels[channel]["permission_overwrites"] = [overwrite]
        self.dispatch("CHANNEL_UPDATE", self.announced(self.channels[channel]))

    def permissions(self, channel: Json, user: str = BOT) -> int:
        """A person's roles, then the channel's overwrites for everyone, for those roles and for the person."""
        if channel["type"] == DM:
            return sum(Permission) - Permission.ADMINISTRATOR - Permission.MENTION_EVERYONE
        if user not in self.members:
            return 0
        roles = self.members[user]["roles"]
        held = 0
        for role in (GUILD, *roles):
            held |= int(self.roles[role]["permissions"])
        if held & Permission.ADMINISTRATOR or user == OWNER:
            return sum(Permission)
        source = self.channels[channel["parent_id"]] if "thread_metadata" in channel else channel
        for ids in ([GUILD], roles, [user]):
            overwrites = [each for each in source["permission_overwrites"] if each["id"] in ids]
            for each in overwrites:
                held &= ~int(each["deny"])
            for each in overwrites:
                held |= int(each["allow"])
        return held

    def sees(self, channel: Json) -> bool:
        return bool(self.permissions(channel) & Permission.VIEW_CHANNEL)

    def announced(self, channel: Json) -> Json:
        """A server's channel as the gateway shows it: obfuscated if the bot cannot see it."""
        if self.sees(channel):
            return channel
        overwrite = {"id": GUILD, "type": 0, "allow": "0", "deny": str(int(Permission.VIEW_CHANNEL))}
        hidden = {"name": "___hidden___", "flags": 1 << 17, "last_message_id": None}
        return channel | hidden | {"permission_overwrites": [overwrite]}

    def channel(self, id: str, needed: int = 0) -> Json:
        """A channel that the bot can see and where it holds the `needed` permissions."""
        if id not in self.channels:
            raise Refusal(404, 10003, "Unknown Channel")
        if not self.sees(self.channels[id]):
            raise Refusal(403, 50001, "Missing Access")
        if self.permissions(self.channels[id]) & needed != needed:
            raise Refusal(403, 50013, "Missing Permissions")
        return self.channels[id]

    def guild(self, id: str = GUILD) -> Json:
        if id != GUILD:
            raise Refusal(404, 10004, "Unknown Guild")
        about = {"id": GUILD, "name": "Rig", "icon": None, "owner_id": OWNER, "preferred_locale": "en-US"}
        return about | {"roles": list(self.roles.values()), "premium_tier": 0, "features": [], "emojis": []}

    def guild_channels(self) -> list[Json]:
        return [each for each in self.channels.values() if "permission_overwrites" in each]

    def active_threads(self) -> list[Json]:
        threads = (each for each in self.channels.values() if "thread_metadata" in each)
        return [each for each in threads if self.sees(each) and not each["thread_metadata"]["archived"]]
