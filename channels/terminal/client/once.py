"""`sixgate chat -m`: one message, one reply."""

import sys
from contextlib import suppress

import trio
lazy from rich.console import Console

from sixgate.channels.terminal.client.escapes import harmless
from sixgate.channels.terminal.client.link import Link
from sixgate.channels.terminal.wire import Delivery, Ended
from sixgate.gateway import SixgateError
lazy from sixgate.channels.terminal.client.styling import Styler

INTERRUPTED = 130


async def ask_once(link: Link, message_id: str) -> int:
    """Standard output gets the reply and nothing else."""
    if link.unread:
        _remark(f"Replies to earlier messages are waiting; `sixgate chat --session {link.session}` shows them.")
    status = 0
    while link.unanswered:
        match await link.receive():
            case Ended(id=ended):
                if ended == message_id and not link.stopping:
                    raise SixgateError("the reply was stopped from another terminal")
                status = INTERRUPTED
                link.unanswered.pop(ended, None)
            case Delivery(outgoing=reply) as update:
                if message_id not in reply.answers:
                    _remark(reply.text)
                elif reply.kind == "failure":
                    _remark(reply.text)
                    status = 1
                else:
                    await trio.to_thread.run_sync(_print, reply.text, abandon_on_cancel=True)  # a pager may be slow
                link.confirm(update)
                for answered in reply.answers:
                    link.unanswered.pop(answered, None)
    return status


def _print(markdown: str) -> None:
    text = "\n".join(Styler(Console()).markdown(markdown)) if sys.stdout.isatty() else harmless(markdown)
    # Not through `sys.stdout`, whose buffer is flushed at exit, and would fail or block there a second time.
    with suppress(BrokenPipeError), open(sys.stdout.fileno(), "wb", closefd=False) as output:
        output.write(text.encode() + b"\n")


def _remark(text: str) -> None:
    print(harmless(text), file=sys.stderr)
