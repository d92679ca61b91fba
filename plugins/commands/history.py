"""`sixgate sessions`."""

from argparse import ArgumentParser, Namespace
from collections.abc import AsyncGenerator
from pathlib import Path

import msgspec
from msgspec import Struct

from sixgate.gateway import (
    AdminCommand,
    Conversation,
    Exchange,
    Host,
    Message,
    SixgateError,
    ToolResult,
    UserMessage,
    transcript,
)
from sixgate.gateway.text import moment, table


class Line(Struct, omit_defaults=True):
    """Of an export: one exchange, or a summary. It has no ids, so it can be imported anywhere."""

    messages: tuple[Message, ...] = ()
    sender: str = ""
    at: int = 0
    pinned: bool = False
    in_window: bool = True
    summary: str = ""
    outside: bool | None = None
    """Whether it counts as outside text. Where a line does not say, its summary, tool results and images do."""

    @property
    def is_outside(self) -> bool:
        if self.outside is not None:
            return self.outside
        return bool(self.summary) or any(
            isinstance(each, ToolResult) or (isinstance(each, UserMessage) and each.images) for each in self.messages
        )


async def _sessions(host: Host, args: Namespace) -> AsyncGenerator[str]:
    sessions = host.sessions
    if args.action == "list":
        owner = args.sender and host.people.permissions.roster.id_of(args.sender)
        listed = await sessions.listed(owner=owner or "", limit=args.limit)
        rows = [(each.id, each.key, each.owner, each.messages, moment(each.active_at)) for each in listed]
        yield table(("ID", "SESSION", "OWNER", "MESSAGES", "LAST ACTIVE"), rows)
    elif not (args.id and await sessions.listed(id=args.id)):
        raise SixgateError("name a session by the id that `sixgate sessions list` prints")
    elif args.action == "show":
        for exchange in await sessions.history(args.id, last=args.limit):
            yield f"[{moment(exchange.at)}, {exchange.sender}]\n{transcript(exchange.messages, 10_000)}\n"
    elif args.action == "pins":
        pins = [each for each in (await sessions.window(args.id)).exchanges if each.pinned]
        rows_of_pins = [(pin.id, pin.sender, " ".join(pin.messages[0].text[:80].split())) for pin in pins]
        yield table(("PIN", "SENDER", "TEXT"), rows_of_pins) if pins else "Nothing is pinned."
    elif args.action == "unpin":
        await _unpin(host, args.id, args.pin)
        yield "Unpinned."
    elif args.action == "export":
        window, last = await sessions.window(args.id), 0
        pinned = {exchange.id: exchange.pinned for exchange in window.exchanges}
        while page := await sessions.history(args.id, after=last):
            last = page[-1].id
            for each in page:
                messages = tuple(await host.sessions.files.with_images(each.messages))
                line = Line(messages, each.sender, each.at, pinned.get(each.id, False), each.id in pinned)
                line.outside = each.outside
                yield msgspec.json.encode(line).decode()
        if window.summary:
            yield msgspec.json.encode(Line(summary=window.summary, outside=window.summary_is_outside)).decode()
    else:
        await _change(host, args)
        yield "Done."


async def _unpin(host: Host, session: int, pin: int | None) -> None:
    if not any(each.pinned and each.id == pin for each in (await host.sessions.window(session)).exchanges):
        raise SixgateError(f"`unpin` needs --pin, with a number that `sixgate sessions pins {session}` prints")

    def change(conversation: Conversation) -> None:
        for exchange in conversation.exchanges:
            if exchange.id == pin:
                exchange.pinned = False

    await host.sessions.edit(session, change)


async def _change(host: Host, args: Namespace) -> None:
    if args.action != "clear" and not (args.file or args.text or "").strip():
        raise SixgateError(f"`{args.action}` needs {'--text' if args.action == 'add' else '--file'}, and not empty")
    [session] = await host.sessions.listed(id=args.id)
    lines = [Line((UserMessage(args.text),))] if args.text else _parsed(args.file or "")
    seen, archived = list[Exchange](), list[Exchange]()
    upload = host.sessions.files.upload(args.id)
    for line in lines:
        exchange = Exchange.of(line.messages, line.sender or session.owner, line.at or host.now())
        exchange.pinned = line.pinned
        exchange.outside |= line.is_outside
        exchange.messages = await host.sessions.files.with_references(exchange.messages, exchange.sender, upload)
        if exchange.messages:
            (seen if line.in_window else archived).append(exchange)

    def change(conversation: Conversation) -> None:
        if args.action in ("clear", "replace"):
            conversation.clear()
        conversation.exchanges += seen
        conversation.summary_is_outside |= any(line.is_outside for line in lines if line.summary)
        conversation.summary = "\n".join(filter(None, [conversation.summary, *(line.summary for line in lines)]))

    await host.sessions.edit(args.id, change, archived)


def _parsed(text: str) -> list[Line]:
    lines = []
    for number, written in enumerate(text.split("\n"), 1):
        try:
            lines += [line := msgspec.json.decode(written, type=Line)] if written.strip() else []
            if written.strip() and not (line.summary or (line.messages and isinstance(line.messages[0], UserMessage))):
                raise msgspec.DecodeError("expected `messages` that start with a user's, or a `summary`")
            if written.strip() and any(isinstance(each, UserMessage) and each.stored_images for each in line.messages):
                raise msgspec.DecodeError("expected whole `images`, not `stored_images`")
        except msgspec.DecodeError as error:
            raise SixgateError(f"line {number}: {error}") from None
    return lines


def _contents(name: str) -> str:
    try:
        return Path(name).read_text(encoding="utf-8-sig")
    except (OSError, UnicodeDecodeError) as error:
        raise SixgateError(f"cannot read {name}: {getattr(error, 'strerror', 'it is not UTF-8 text')}") from None


def _arguments(parser: ArgumentParser) -> None:
    actions = ["list", "show", "export", "import", "replace", "add", "clear", "pins", "unpin"]
    parser.add_argument(
        "action",
        nargs="?",
        choices=actions,
        default="list",
        help="`export` prints JSON Lines, which `import` appends to a conversation and `replace` puts in its place; "
        "`add` appends --text (default: list)",
    )
    parser.add_argument("id", nargs="?", type=int, help="the conversation's number, as `list` prints it")
    parser.add_argument("--sender", help="list only this person's private conversations")
    parser.add_argument("--limit", type=int, default=50, help="how many to list or show (default: 50)")
    parser.add_argument("--pin", type=int, help="the pin to remove, as `pins` numbers it")
    given = parser.add_mutually_exclusive_group()
    given.add_argument("--file", type=_contents, help="an export, to import or to replace the conversation with")
    given.add_argument("--text", help="a message to add, without calling a model")


ADMIN = [AdminCommand("sessions", "list, show, export or edit conversations", _sessions, _arguments)]
