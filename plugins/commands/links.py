"""`/link`, `/unlink`, and `sixgate links`."""

import secrets
from argparse import ArgumentParser, Namespace
from collections.abc import AsyncGenerator, Iterable, Sequence

from sixgate.gateway import AdminCommand, Button, CommandCall, Host, Incoming, Refused, notice
from sixgate.gateway.text import table
lazy from sixgate.plugins.commands.people import OPERATOR


async def link(host: Host, call: CommandCall) -> str:
    """Answer `/link`."""
    message = _in_person(call)
    words = call.argument.replace("`", "").split()
    if not words:
        return await _start(host, message)
    if words[0].lower() == "cancel":
        await host.people.linking.cancel(message.sender)
        return notice("Cancelled. Nothing was linked.")
    if words[0].lower() == "confirm":
        return await _confirm(host, message, words[1:])
    return await _join(host, message, call.argument)


def _in_person(call: CommandCall) -> Incoming:
    """In a group others would see the code, and a schedule's text may be a model's."""
    if not call.message.private or call.message.unprompted:
        raise Refused(notice("Accounts are linked and unlinked only in a private chat with me."))
    return call.message


async def _start(host: Host, message: Incoming) -> str:
    request = await host.people.linking.pending(message.sender)
    if request and request.joiner:
        return _question(host, *request.other_than(message.sender))
    code = await host.people.linking.start(message.sender, message.sender_name)
    text = notice(
        t"Within ten minutes, send me `/link {code}` in a private chat from your other account. "
        t"Give this code to nobody else."
    )
    others = _listed(host.people.accounts(message.sender)[1:])
    return notice(t"This account is linked with {others}.") + "\n\n" + text if others else text


async def _join(host: Host, message: Incoming, code: str) -> str:
    request = await host.people.linking.join(code, message.sender, message.sender_name)
    buttons = [Button(notice("Link"), f"/link confirm {message.sender}"), Button(notice("Cancel"), "/link cancel")]
    await _tell(host, [request.starter], _question(host, message.sender, message.sender_name), buttons)
    return _question(host, request.starter, request.starter_name)


def _question(host: Host, other: str, name: str) -> str:
    """Anyone can take any name, so the id is shown too, and the answer has to repeat it."""
    who = _listed(host.people.accounts(other))
    plain_name = " ".join(name.replace("`", "").split())
    if plain_name:
        who = f"`{plain_name}` ({who})"
    return notice(
        t"Link this account with {who}? Whoever uses that account could then read and erase all your memory, files "
        t"and conversations, and spend your budget. "
        t"If it is yours, send `/link confirm {other}`. If not, send `/link cancel`."
    )


async def _confirm(host: Host, message: Incoming, named: Sequence[str]) -> str:
    if len(named) != 1:
        raise Refused(notice("Write it as `/link confirm ACCOUNT`. Send /link to see which account is waiting."))
    if not await host.people.linking.confirm(message.sender, await host.people.identify(named[0])):
        return notice("Now confirm it on the other account too. If no question came there, send /link there.")
    accounts = host.people.accounts(message.sender)
    names = _listed(accounts)
    text = notice(t"Linked: {names} now share memory, files, preferences and one budget. /unlink undoes it.")
    await _tell(host, accounts[1:], text)
    return text


async def unlink(host: Host, call: CommandCall) -> str:
    """Answer `/unlink`."""
    sender = _in_person(call).sender
    if call.argument:
        raise Refused(notice("Send `/unlink` by itself. It undoes all of your links."))
    others = host.people.accounts(sender)[1:]
    text = await _part(host, sender, by=sender)
    await _tell(host, others, text)
    return text


async def _part(host: Host, account: str, *, by: str) -> str:
    before = host.people.accounts(account)
    await host.people.linking.unlink(account, by=by)
    names = _listed(before)
    text = notice(t"Unlinked: {names}. Each account keeps what it stored.")
    still_linked = _listed(each for each in before if len(host.people.accounts(each)) > 1)
    return text + " " + notice(t"Only the bot's owner can unlink {still_linked}.") if still_linked else text


async def _tell(host: Host, accounts: Iterable[str], text: str, buttons: Sequence[Button] = ()) -> None:
    for account in accounts:
        if chat := await host.post.private_chat(account):
            await host.post.tell(chat, text, once=f"link {secrets.token_hex(8)}", buttons=buttons, to=account)


def _listed(accounts: Iterable[str]) -> str:
    return ", ".join(f"`{account}`" for account in accounts)


async def _list(host: Host, args: Namespace) -> AsyncGenerator[str]:
    permissions = host.people.permissions
    rows = []
    for accounts in permissions.links.people():
        configured = {each for link in permissions.roster.links for each in link if each in accounts}
        rows.append((" ".join(accounts), " ".join(sorted(configured))))
    yield table(("ACCOUNTS", "LINKED BY THE CONFIG"), rows) if rows else "No accounts are linked."


async def _undo(host: Host, args: Namespace) -> AsyncGenerator[str]:
    yield await _part(host, await host.people.identify(args.sender), by=OPERATOR)


def _undo_arguments(parser: ArgumentParser) -> None:
    parser.add_argument("sender", help="any of the person's accounts, such as telegram:1001")


ADMIN = [
    AdminCommand("links", "list the accounts that are linked", _list),
    AdminCommand("unlink", "undo a person's links", _undo, _undo_arguments),
]
