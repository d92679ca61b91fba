"""The `chat` subcommand: its input, its signals and its exit code."""

import argparse
import re
import signal
import sys
from collections.abc import AsyncIterator

import trio

from sixgate.channels.terminal.client.link import LONGEST_MESSAGE, Link
from sixgate.channels.terminal.client.once import ask_once
from sixgate.channels.terminal.wire import HISTORY_FILE
from sixgate.gateway import SixgateError, load_config
lazy from sixgate.channels.terminal.client.interactive import Chat

_SESSION_NAME = re.compile(r"\w[\w.-]{0,63}")


async def chat(args: argparse.Namespace) -> int:
    if not _SESSION_NAME.fullmatch(args.session):
        raise SixgateError("a session's name is up to 64 letters, digits, dots, dashes and underscores")
    config = load_config(args.config, starter=True)
    message = _message(args.message)
    link = Link(config, args.session, interactive=message is None)
    message_id = None if message is None else link.say(message, args.agent)
    status = 0

    async def watch(signals: AsyncIterator[int]) -> None:
        nonlocal status
        async for number in signals:
            if not (number == signal.SIGINT and link.stop()):
                status = 128 + number
                nursery.cancel_scope.cancel()

    with trio.open_signal_receiver(signal.SIGINT, signal.SIGTERM, signal.SIGHUP) as signals:
        async with trio.open_nursery() as nursery:
            nursery.start_soon(watch, signals)
            async with link.connected():
                if message_id:
                    status = await ask_once(link, message_id)
                else:
                    await Chat(link, config.data_dir / HISTORY_FILE).run()
            nursery.cancel_scope.cancel()
    return status


def _message(option: str | None) -> str | None:
    """The one message to send, or None for a conversation."""
    if option is None and sys.stdin.isatty():
        if not sys.stdout.isatty():
            raise SixgateError("a conversation needs a terminal; use `-m TEXT` to send one reply elsewhere")
        return None
    if option is None or option == "-":
        option = sys.stdin.buffer.read(4 * (LONGEST_MESSAGE + 2)).decode("utf-8-sig", errors="replace")
    if not option.strip():
        raise SixgateError("the message is empty")
    return option
