"""`sixgate handoffs`."""

from argparse import ArgumentParser, Namespace
from collections.abc import AsyncGenerator

from sixgate.gateway import AdminCommand, Host, SixgateError
from sixgate.gateway.text import moment, table
from sixgate.plugins.commands.people import OPERATOR
from sixgate.plugins.handoff.handoffs import Handoffs


async def _handoffs(host: Host, args: Namespace) -> AsyncGenerator[str]:
    handoffs = host.shared(Handoffs)
    if args.action == "list":
        rows = [
            (f"#{each.id}", each.address, _printable(each.name), moment(each.at), each.ending or "open", each.holder)
            for each in await handoffs.listed(OPERATOR, ended=args.all)
        ]
        yield table(("NUMBER", "ID", "NAME", "SINCE", "STATE", "HELD BY"), rows) if rows else "There are no hand-offs."
    elif not args.id:
        raise SixgateError("name a person, a chat or a hand-off, such as telegram:1004 or '#7'")
    elif args.action == "show":
        after = 0
        while lines := await handoffs.transcript(OPERATOR, args.id, after=after):
            after = lines[-1].id
            for line in lines:
                files = f" [files: {len(line.attachments)}]" if line.attachments else ""
                yield f"{moment(line.at)}  {line.kind:<10} {line.author}  {_printable(line.text)}{files}".rstrip()
    elif args.action == "reply":
        handoff = await handoffs.reply(OPERATOR, args.id, " ".join(args.text))
        yield f"The reply to {handoff.address} is queued."
    elif args.action == "takeover":
        yield f"You hold the conversation with {(await handoffs.take_over(OPERATOR, args.id)).address}."
    else:
        yield f"The conversation with {(await handoffs.release(OPERATOR, args.id)).address} is back with the bot."


def _printable(text: str) -> str:
    """On one line and without escapes, so that a user can forge no row and steer no terminal."""
    return "".join(character if character.isprintable() else " " for character in text)


def _arguments(parser: ArgumentParser) -> None:
    parser.add_argument(
        "action",
        nargs="?",
        choices=["list", "show", "reply", "takeover", "release"],
        default="list",
        help="`show` prints what was said, `takeover` has you answer in place of the bot, and `release` gives the "
        "conversation back to it (default: list)",
    )
    parser.add_argument("id", nargs="?", help="a person or chat, such as telegram:1004, or a number, such as '#7'")
    parser.add_argument("text", nargs="*", help="for `reply`: the text to send")
    parser.add_argument("--all", action="store_true", help="also list the hand-offs that have ended")


COMMAND = AdminCommand("handoffs", "list, answer or release conversations that need a human", _handoffs, _arguments)
