"""`sixgate slack manifest`."""

import json
from argparse import ArgumentParser, Namespace

# Each scope, with the event that it is asked for.
_ALWAYS = {
    "chat:write": "",
    "im:history": "message.im",
    "im:read": "",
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
    "channels:read": "",
    "groups:read": "",
    "mpim:history": "message.mpim",
    "mpim:read": "",
}
_AS_AGENT = {"assistant:write": "agent_session_stopped"}
_FOR_MEMBERSHIPS = {"usergroups:read": "", "channels:read": "", "groups:read": ""}


def add_arguments(parser: ArgumentParser) -> None:
    parser.add_argument("action", choices=["manifest"], help="print the manifest, to paste when you create the app")
    parser.add_argument("--name", default="Sixgate", help="the app's name in Slack (default: Sixgate)")
    parser.add_argument("--url", help="the Events API's address, ending in /slack/CHANNEL (default: Socket Mode)")
    parser.add_argument("--private-only", action="store_true", help="ask only for the scopes that direct messages need")
    parser.add_argument(
        "--memberships", action="store_true", help="add the scopes that the `memberships` setting needs"
    )
    parser.add_argument(
        "--no-agent",
        action="store_true",
        help="leave out the status and the stop button, since Slack's guests cannot use agent apps",
    )


async def run(args: Namespace) -> int:
    scopes = _ALWAYS | ({} if args.private_only else _IN_CHANNELS) | (_FOR_MEMBERSHIPS if args.memberships else {})
    agent = {}
    if not args.no_agent:  # only an app that is declared an agent may set a thread's status
        scopes |= _AS_AGENT
        agent = {"agent_view": {"agent_description": f"Write to {args.name} to ask a question or hand over a task."}}
    address = {"request_url": args.url} if args.url else {}
    manifest = {
        "display_information": {"name": args.name},
        "features": {
            "bot_user": {"display_name": args.name, "always_online": True},
            "app_home": {"messages_tab_enabled": True, "messages_tab_read_only_enabled": False},
            **agent,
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
