"""The terminal: a channel in every gateway, and `sixgate chat`, its client."""

import argparse
from collections.abc import Callable, Iterable, Mapping
from typing import Any

from sixgate.channels.terminal.channel import TerminalChannel
from sixgate.gateway import Channel, CliCommand, hookimpl
lazy from sixgate.channels.terminal.client.command import chat


@hookimpl
def sixgate_channels() -> Mapping[str, Callable[..., Channel[Any]]]:
    return {"terminal": TerminalChannel}


@hookimpl
def sixgate_defaults() -> Mapping[str, Any]:
    return {"channels": {"terminal": {}}}


@hookimpl
def sixgate_cli() -> Iterable[CliCommand]:
    return [
        CliCommand("chat", "talk to the agent in this terminal", _chat, _chat_arguments),
        CliCommand("send", "send one message to an agent, a workflow or a team", _chat, _send_arguments),
    ]


def _send_arguments(parser: argparse.ArgumentParser) -> None:
    parser.add_argument("message", metavar="TEXT", help="the message; `-` reads standard input")
    parser.add_argument("--agent", metavar="NAME", default="", help="an agent, a workflow or a team")
    parser.add_argument("--session", metavar="NAME", default="default", help="the conversation to start or continue")


def _chat_arguments(parser: argparse.ArgumentParser) -> None:
    parser.set_defaults(agent="")
    parser.add_argument("-m", "--message", metavar="TEXT", help="print one reply and exit; `-` reads standard input")
    parser.add_argument("--session", metavar="NAME", default="default", help="the conversation to start or continue")


async def _chat(args: argparse.Namespace) -> int:
    return await chat(args)
