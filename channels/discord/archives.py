"""Finding archived threads, which a server's list of threads leaves out."""

from sixgate.channels.discord.api import RestApi
from sixgate.channels.discord.objects import Place, Threads

_PAGE_SIZE = 100


async def archived_threads(api: RestApi, channel: Place, since: float) -> list[Place]:
    """A channel's archived threads, among which are all that were written in after a Unix time."""
    threads = await _public(api, channel, since) if channel.has_public_threads else []
    return threads + await _private(api, channel) if channel.has_private_threads else threads


async def _public(api: RestApi, channel: Place, since: float) -> list[Place]:
    """The latest to be archived come first. A message reopens its thread, so none is newer than the archiving."""
    path = f"/channels/{channel.id}/threads/archived/public"
    page = await api.get(path, Threads, limit=_PAGE_SIZE)
    threads = list(page.threads)
    while page.has_more and page.threads:
        last = page.threads[-1].thread_metadata
        if last is None or last.archive_timestamp.timestamp() < since:
            break
        page = await api.get(path, Threads, limit=_PAGE_SIZE, before=last.archive_timestamp.isoformat())
        threads += page.threads
    return threads


async def _private(api: RestApi, channel: Place) -> list[Place]:
    """Those that the bot was added to, as a mention does. They come by id, so any page may hold a recent one."""
    path = f"/channels/{channel.id}/users/@me/threads/archived/private"
    page = await api.get(path, Threads, limit=_PAGE_SIZE)
    threads = list(page.threads)
    while page.has_more and page.threads:
        page = await api.get(path, Threads, limit=_PAGE_SIZE, before=page.threads[-1].id)
        threads += page.threads
    return threads
