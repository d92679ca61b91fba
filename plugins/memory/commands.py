"""Seeing thoughts and resuming from them."""

from argparse import ArgumentParser, Namespace
from collections.abc import AsyncGenerator

import msgspec

from sixgate.gateway import (
    AdminCommand,
    CommandCall,
    Host,
    Refused,
    SixgateError,
    Thought,
    join_notices,
    notice,
)
from sixgate.gateway.storage import thought_number
from sixgate.gateway.text import clip, table
from sixgate.plugins.memory.store import StoredMemory
from sixgate.plugins.memory.viewpoint import Viewpoint

_SHOWN = 50
_RESUME_TOKENS = 2000


async def show(host: Host, call: CommandCall) -> str:
    """Answer `/memory`."""
    message = call.message
    below = _number(call)
    if call.argument and below is None:
        raise Refused(notice("Write it as `/memory`, or as `/memory NUMBER` for the memories before that one."))
    own = await host.memory.listed(host.people.accounts(message.sender))
    sessions = [
        each for owner in host.people.accounts(message.sender) for each in await host.sessions.listed(owner=owner)
    ]
    kept = len(own)
    conversations = len(sessions)
    parts = [
        notice(t"Memories that I keep about you: {kept}. Private conversations that I keep: {conversations}."),
        _page(own, below),
    ]
    if not message.private:
        in_group = await host.memory.listed([message.owner])
        if call.rights.manage_chat:
            kept = len(in_group)
            parts.append(notice(t"Memories that I keep in that group: {kept}. Send /forget there to erase one."))
        else:
            in_group = [thought for thought in in_group if thought.author == message.sender]
            kept = len(in_group)
            parts.append(notice(t"Memories of yours that I keep in that group: {kept}."))
        parts.append(_page(in_group, below))
    return join_notices("\n\n", filter(None, [*parts, notice("Erase any of it with /forget.")]))


def _page(thoughts: list[Thought], below: int | None) -> str:
    older = [thought for thought in thoughts if below is None or thought.id < below]
    lines = [f"- {' '.join(clip(str(thought), 300).split())}{_remarks(thought)}" for thought in older[:_SHOWN]]
    if len(older) > _SHOWN:
        lines.append(f"\nFor older ones, send `/memory {older[_SHOWN - 1].id}` where you sent this command.")
    return "\n".join(lines)


def _remarks(thought: Thought) -> str:
    remarks = " (superseded)" if thought.superseded_by else ""
    if thought.provenance != "trusted":
        remarks += " (counts as outside text)"
    return remarks


def _number(call: CommandCall) -> int | None:
    return thought_number(call.argument)


async def resume(host: Host, call: CommandCall) -> str:
    """Answer `/resume`."""
    if call.argument and _number(call) is None:
        raise Refused(notice("Write it as `/resume` or `/resume NUMBER`."))
    memory = host.shared(StoredMemory)
    scopes = list(memory.scopes(call.message, call.turn().agent.name, call.rights).values())
    screen = Viewpoint(host, call.message).thoughts
    thoughts = await memory.resume(call.conversation, scopes, _number(call), _RESUME_TOKENS, screen)
    numbers = ", ".join(f"#{thought.id}" for thought in thoughts)
    return notice(t"Started afresh from {numbers}.")


async def _memory(host: Host, args: Namespace) -> AsyncGenerator[str]:
    memory = host.shared(StoredMemory)
    counts = await memory.counts()
    if args.action == "list":
        yield table(("SCOPE", "THOUGHTS"), sorted(counts.items()))
        return
    if args.action == "erase":
        number = thought_number(args.scope or "")
        if number is None or not await memory.erase("", number, moderated=list(counts)):
            raise SixgateError("name a thought by the number that `sixgate memory show` prints")
        yield "Erased."
        return
    if args.scope and args.scope not in counts:
        raise SixgateError(f"no thought has the scope `{args.scope}`; see `sixgate memory list`")
    if args.action == "trust":
        if not args.scope:
            raise SixgateError("`trust` needs a scope; read its thoughts first, with `sixgate memory show`")
        yield f"Thoughts that no longer count as outside text: {await memory.trust(args.scope)}."
        return
    for scope in [args.scope] if args.scope else counts:
        for thought in reversed(await memory.listed([scope])):
            yield msgspec.json.encode(thought).decode() if args.action == "export" else f"{thought}{_remarks(thought)}"


def _memory_arguments(parser: ArgumentParser) -> None:
    parser.add_argument(
        "action",
        nargs="?",
        choices=["list", "show", "export", "erase", "trust"],
        default="list",
        help="`list` counts the thoughts in each scope, `show` prints them, and `trust` marks a scope's thoughts as "
        "safe even if they came from untrusted text (default: list)",
    )
    parser.add_argument(
        "scope", nargs="?", help="whose thoughts, as `list` prints it (default: all); for `erase`, a thought's number"
    )


ADMIN = [
    AdminCommand(
        "memory", "list, show, export, erase or trust the model's saved notes (thoughts)", _memory, _memory_arguments
    ),
]
