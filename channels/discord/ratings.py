"""Reading the thumbs that stand on the bot's replies.

Discord does not say when a reaction was added, so all are read. Each person's vote on a reply counts only once.
"""

from collections.abc import Iterable
from urllib.parse import quote

from sixgate.channels.discord.api import RestApi
from sixgate.channels.discord.objects import Message, Tally, User, channel_id, is_direct
from sixgate.channels.kit import Reaction, rating_of
from sixgate.gateway import SessionKey

_PAGE_SIZE = 100
_NORMAL, _SUPER = 0, 1  # kinds of reaction


async def thumbs_on(api: RestApi, session: SessionKey, reply_ids: Iterable[str]) -> list[Reaction]:
    """The thumbs up and down on some replies of one session."""
    thumbs = []
    for reply in await _messages(api, channel_id(session.chat, session.thread), set(reply_ids)):
        for tally in reply.reactions:
            emoji = tally.emoji.name or ""
            if rating_of(emoji) is not None:
                thumbs += [
                    Reaction(
                        chat=session.chat, private=is_direct(session.chat), sender=user, message=reply.id, emoji=emoji
                    )
                    for user in await _givers(api, reply, tally)
                ]
    return thumbs


async def _messages(api: RestApi, channel: str, ids: set[str]) -> list[Message]:
    """Each page begins at a message that is wanted, so long stretches of other people's talk are passed over."""
    found: list[Message] = []
    read_to = 0
    for id in sorted(map(int, ids)):
        if id > read_to:
            page = await api.get(f"/channels/{channel}/messages", list[Message], after=id - 1, limit=_PAGE_SIZE)
            found += [each for each in page if each.id in ids]
            if len(page) < _PAGE_SIZE:
                break
            read_to = max(int(each.id) for each in page)
    return found


async def _givers(api: RestApi, message: Message, tally: Tally) -> list[str]:
    path = f"/channels/{message.channel_id}/messages/{message.id}/reactions/{quote(tally.emoji.name or '')}"
    users: list[User] = []
    for kind in (_NORMAL, _SUPER) if tally.count_details.burst else (_NORMAL,):
        page = await api.get(path, list[User], type=kind, limit=_PAGE_SIZE)
        users += page
        while len(page) == _PAGE_SIZE:
            page = await api.get(path, list[User], type=kind, limit=_PAGE_SIZE, after=page[-1].id)
            users += page
    return [user.id for user in users if not user.bot]
