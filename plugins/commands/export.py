"""`/export`: a copy of one's own data."""

from contextlib import aclosing

from sixgate.gateway import CommandCall, File, Host, Incoming, Refused, notice, plural
lazy from sixgate.plugins.export.archive import archives
lazy from sixgate.plugins.export.pieces import unreachable

_PART_BYTES = 8 * 2**20  # each part passes through memory and the outbox whole
_PER_MINUTE = 1 / 60
_ASK_THE_OWNER = notice("The bot's owner can make you a copy with `sixgate export`.")


async def _send(host: Host, message: Incoming) -> int:
    """Send a message's sender their data, in private. Returns in how many parts, or raises `Refused`."""
    person, channel = message.sender, message.session.channel
    max_bytes = min(host.channels[channel].max_file_bytes, _PART_BYTES)
    if not max_bytes:
        raise Refused(notice("I cannot send files here.") + " " + _ASK_THE_OWNER)
    chat = message.session if message.private else await host.post.private_chat(person, through=channel)
    if chat is None:
        raise Refused(notice("Your data is personal. Please ask me in a private chat."))
    if await unreachable(host):  # before the rate, so that they can ask again as soon as it is fixed
        raise Refused(notice("Files are unavailable until the bot's owner fixes its storage."))
    if not await host.people.within_rate(min(host.people.accounts(person)), "export", per_minute=_PER_MINUTE):
        raise Refused(notice("You can have one export an hour. Please try again later."))
    sent = 0
    async with aclosing(archives(host, person, max_bytes)) as parts:
        async for part in parts:
            sent += 1
            file = File(f"export-{sent}.zip", "application/zip", part)
            if not await host.post.send_file(chat, person, notice(t"Your data, part {sent}."), file):
                failure = notice("I could not deliver your data. Ask me in a private chat in an hour.")
                raise Refused(failure + " " + _ASK_THE_OWNER)
    return sent


async def export(host: Host, call: CommandCall) -> str:
    """Answer `/export`."""
    parts = await _send(host, call.message)
    if not parts:
        return notice("I keep nothing of yours.")
    if parts == 1:
        return notice("That is a copy of your data.")
    return (
        plural(
            parts, t"That is a copy of your data, in {parts} part.", t"That is a copy of your data, in {parts} parts."
        )
        + " "
        + notice("If a large file was split, add `NAME.2` to the end of `NAME`, and so on.")
    )
