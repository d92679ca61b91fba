"""The ways to get a one-time link to the console."""

from sixgate.channels.console.channel import ConsoleChannel
from sixgate.channels.console.logins import OWNER, Holder
from sixgate.gateway import CommandCall, Host, Refused, SessionKey, notice


async def owners_link(host: Host) -> str:
    """For `sixgate console`."""
    name, console = _console(host)
    return await console.guard.link(Holder(OWNER, "Owner", SessionKey(name, "owner")))


async def senders_link(host: Host, call: CommandCall) -> str:
    """For `/console`. The login will have the rights that the sender has in their private chat."""
    name, console = _console(host)
    message = call.message
    chat = (
        message.session
        if message.private
        else await host.post.private_chat(message.sender, through=message.session.channel)
    )
    # An awaited reply goes back to a program, which may be acting for somebody else.
    if chat is None or message.awaited or chat.channel == name:
        raise Refused(notice("Send /console in a private chat on a chat platform, or run `sixgate console`."))
    link = await console.guard.link(Holder(message.sender, message.sender_name or message.sender, chat))
    return notice(t"This link logs you in to the console. It works once, within ten minutes. Do not share it: <{link}>")


def _console(host: Host) -> tuple[str, ConsoleChannel]:
    for name, channel in host.channels.items():
        if isinstance(channel, ConsoleChannel):
            return name, channel
    raise Refused(notice("The console is not turned on. Add an [http] table to the config and restart."))
