"""`/forget` and `sixgate forget`. Erasing a person does not depend on the memory plugin."""

from argparse import Namespace
from collections.abc import AsyncGenerator

from sixgate.gateway import AdminCommand, CommandCall, Host, Refused, notice
from sixgate.gateway.storage import thought_number

_WARNING = notice(
    "`/forget everything` erases, for good, your conversations with me, what I remember of you, your files, your "
    "reminders, and your messages in groups. `/forget NUMBER` erases one entry from /memory."
)


async def forget(host: Host, call: CommandCall) -> str:
    """Answer `/forget`."""
    sender = call.message.sender
    accounts = host.people.accounts(sender)
    number = thought_number(call.argument)
    if number is not None:
        moderated = [call.message.owner] if call.rights.manage_chat else []
        erased = [await host.memory.erase(account, number, moderated=moderated) for account in accounts]
        if not any(erased):
            raise Refused(notice("You have no such memory."))
        return notice("Erased. The conversation that it came from is still kept.")
    if call.argument.lower() != "everything":
        return _WARNING + " " + notice("It covers your linked accounts too.") if accounts[1:] else _WARNING
    await host.sessions.forget(sender, by=sender)
    return notice("Everything that I kept about you is erased.")


async def _forget_person(host: Host, args: Namespace) -> AsyncGenerator[str]:
    person = host.people.permissions.roster.id_of(args.sender)
    was_known = await host.sessions.listed(owner=person, limit=1) or await host.sessions.allowance.stored(person)
    erased = await host.sessions.forget(person, by="the command line", at_once=True)
    accounts = host.people.accounts(person)
    if end_users := len(erased) - len(accounts):
        yield f"Everything that was kept about {' and '.join(accounts)} is erased, with its end users ({end_users})."
    elif was_known or accounts[1:]:
        yield f"Everything that was kept about {' and '.join(accounts)} is erased."
    else:
        yield f"No conversation, thought or file of {person} was found. If you expected some, check the id."


ADMIN = [
    AdminCommand(
        "forget",
        "erase all that is kept about a person",
        _forget_person,
        lambda parser: parser.add_argument("sender", help="the person's id, such as telegram:1001"),
    ),
]
