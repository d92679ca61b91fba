"""`sixgate slack manifest`."""

import json
from argparse import ArgumentParser, Namespace

# Each scope, with the event that it is asked for.
_ALWAYS = {
    "chat:write": "agent_session_stopped",
    "im:history": "message.im",
    "im:write": "",
    "users:read": "",
    "files:read": "",
    "files:write": "",
    "reactions:read": "reaction_added",
}
_IN_CHANNELS = {
    "app_mentions:read": "app_mention",
    "channels:history": "message.channels",
    "groups:history": "message.groups",
}
_FOR_MEMBERSHIPS = {"usergroups:read": "", "channels:read": "", "groups:read": ""}


def add_arguments(parser: ArgumentParser) -> None:
    parser.add_argument("action", choices=["manifest"])
    parser.add_argument("--name", default="Sixgate")
    parser.add_argument("--url", help="the Events API's address, ending in /slack/CHANNEL (default: Socket Mode)")
    parser.add_argument("--private-only", action="store_true", help="leave out what channels need")
    parser.add_argument("--memberships", action="store_true", help="add what the `memberships` setting needs")


async def run(args: Namespace) -> int:
    scopes = _ALWAYS | ({} if args.private_only else _IN_CHANNELS) | (_FOR_MEMBERSHIPS if args.memberships else {})
    address = {"request_url": args.url} if args.url else {}
    manifest = {
        "display_information": {"name": args.name},
        "features": {
            "bot_user": {"display_name": args.name, "always_online": True},
            "app_home": {"messages_tab_enabled": True, "messages_tab_read_only_enabled": False},
        },
        "oauth_config": {"scopes": {"bot": sorted(scopes)}},
        "settings": {
            "event_subscriptions": {"bot_events": sorted(filter(None, scopes.values())), **address},
            "interactivity": {"is_enabled": True, **address},
            "socket_mode_enabled": not args.url,
        },
    }
    print(json.dumps(manifest, indent=2))
    return 0
