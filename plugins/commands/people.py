"""Letting people in and out, and showing what they may do."""

from argparse import ArgumentParser, Namespace
from collections.abc import AsyncGenerator
from math import inf

import msgspec

from sixgate.gateway import (
    AdminCommand,
    CommandCall,
    Host,
    Refused,
    Rights,
    SessionKey,
    SixgateError,
    join_notices,
    notice,
)
from sixgate.gateway.text import suggestion, table
lazy from sixgate.plugins.commands.reach import who

OPERATOR = "the command line"


async def pair(host: Host, call: CommandCall) -> str:
    """Answer `/pair`."""
    words = _words(call.argument)
    if not 1 <= len(words) <= 2:
        raise Refused(notice("Write it as `/pair CODE [LEVEL]`."))
    level = words[1] if words[1:] else "user"
    return await _give(host, host.people.paired(words[0]), level, call.message.sender, call.rights)


async def grant(host: Host, call: CommandCall) -> str:
    """Answer `/grant`."""
    person, rest = await _person_meant(host, call, "/grant PERSON [LEVEL]")
    return await _give(host, person, rest[0] if rest else "user", call.message.sender, call.rights)


async def ban(host: Host, call: CommandCall) -> str:
    """Answer `/ban`."""
    person, _ = await _person_meant(host, call, "/ban PERSON")
    return await _give(host, person, "banned", call.message.sender, call.rights)


async def unban(host: Host, call: CommandCall) -> str:
    """Answer `/unban`."""
    person, _ = await _person_meant(host, call, "/unban PERSON")
    return await _lift_ban(host, person, call.message.sender, call.rights)


def _words(text: str) -> list[str]:
    return text.replace("`", "").split()


async def _person_meant(host: Host, call: CommandCall, usage: str) -> tuple[str, list[str]]:
    """Whom a command is about, by a mention, an id, an @name or a reply, and the words that are left."""
    message = call.message
    argument = call.argument
    for written, person in message.mentions:
        if written.strip() and f"{argument} ".startswith(f"{written.strip()} "):
            argument = person + argument.removeprefix(written.strip())
            break
    words = _words(argument)
    levels = {level.lower() for level in (*host.people.permissions.roster.levels, "none", "banned")}
    if not words or words[0].lower() in levels:
        words.insert(0, message.replied_sender)
    if not words[0] or len(words) >= len(usage.split()):
        raise Refused(
            notice(t"Write it as `{usage}` with an id or an @name, or leave that out and reply to their message.")
        )
    return await host.people.identify(words[0], message.sender.partition(":")[0]), words[1:]


async def _lift_ban(host: Host, person: str, by: str, rights: Rights | None) -> str:
    await host.people.unban(person, by=by, rights=rights)
    return await _new_levels(host, person)


async def _give(host: Host, person: str, level: str, by: str, rights: Rights | None) -> str:
    level = level if level in host.people.permissions.roster.levels else level.lower()
    person = await host.people.grant(person, None if level == "none" else level, by=by, rights=rights)
    return await _new_levels(host, person)


async def _new_levels(host: Host, person: str) -> str:
    return join_notices(" ", [await _new_level(host, account) for account in host.people.accounts(person)])


async def _new_level(host: Host, person: str) -> str:
    if new_level := await host.people.permissions.level_of(person):
        return notice(t"`{person}` is now {new_level}.")
    return notice(t"`{person}` is now a stranger.")


async def _pair(host: Host, args: Namespace) -> AsyncGenerator[str]:
    yield await _give(host, host.people.paired(args.code), args.level, OPERATOR, None)


def _pair_arguments(parser: ArgumentParser) -> None:
    parser.add_argument("code", help="the pairing code that the bot gave them")
    parser.add_argument("level", nargs="?", default="user", help="the level to give them (default: user)")


async def _grant(host: Host, args: Namespace) -> AsyncGenerator[str]:
    yield await _give(host, args.sender, args.level, OPERATOR, None)


async def _ban(host: Host, args: Namespace) -> AsyncGenerator[str]:
    yield await _give(host, args.sender, "banned", OPERATOR, None)


async def _unban(host: Host, args: Namespace) -> AsyncGenerator[str]:
    yield await _lift_ban(host, await host.people.identify(args.sender), OPERATOR, None)


def _sender_argument(parser: ArgumentParser) -> None:
    parser.add_argument("sender", help="the person, such as telegram:1001 or @ann")


def _grant_arguments(parser: ArgumentParser) -> None:
    _sender_argument(parser)
    parser.add_argument("level", help="a level, `banned`, or `none` to go back to the config's level")


async def _permissions(host: Host, args: Namespace) -> AsyncGenerator[str]:
    if args.who is not None:
        if args.chat or args.channel:
            raise SixgateError("--who lists every place, so leave out --chat and --channel")
        yield who(host, args.who)
        return
    permissions = host.people.permissions
    is_username = "@" in args.sender
    sender = await host.people.identify(args.sender) if is_username else permissions.roster.id_of(args.sender)
    platform, _, id = sender.partition(":")
    channels = [name for name, its in permissions.roster.platforms.items() if its == platform]
    if not channels or args.channel not in (None, *channels):
        raise SixgateError(f"no such channel serves {platform}; {suggestion(args.channel or '', channels)}")
    session = SessionKey(args.channel or channels[0], (args.chat or id).removeprefix(f"{platform}:"))
    if args.chat and not permissions.serves(session):
        yield f"Nobody is served in {session}, which is not in permissions.chats."
    elif (standing := await permissions.standing(sender, session, not args.chat)) is None:
        yield f"{sender} is {await permissions.level_of(sender) or 'a stranger'}, and is refused."
    else:
        yield f"{sender} has the level {standing.level} in {session}.\n"
        rows = [(name, shown_setting(each.value), each.layer) for name, each in permissions.explain(standing).items()]
        yield table(("SETTING", "VALUE", "SET BY"), rows)


def shown_setting(value: object) -> str:
    """The value of a right, as an operator reads it."""
    return "no limit" if value == inf else msgspec.json.encode(value).decode().removesuffix(".0")


def _permissions_arguments(parser: ArgumentParser) -> None:
    subject = parser.add_mutually_exclusive_group(required=True)
    subject.add_argument("sender", nargs="?", help="the person, such as telegram:1001")
    subject.add_argument(
        "--who", metavar="NAME", help="list who can reach knowledge:NAME, tool:NAME, agent:NAME or history:CHAT"
    )
    parser.add_argument("--chat", help="a group's id (default: their private chat)")
    parser.add_argument("--channel", help="which bot, if the platform has several")


ADMIN = [
    AdminCommand("pair", "let in the stranger who was given a code", _pair, _pair_arguments),
    AdminCommand("grant", "give someone a level, or ban them", _grant, _grant_arguments),
    AdminCommand("ban", "shut someone out", _ban, _sender_argument),
    AdminCommand("unban", "lift a ban", _unban, _sender_argument),
    AdminCommand("permissions", "show what someone may do, and why", _permissions, _permissions_arguments),
]
