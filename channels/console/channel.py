"""The console as a channel, through which its chat is answered."""

from functools import cached_property

import trio

from sixgate.channels.console import chat_tables
from sixgate.channels.console.guard import Guard
from sixgate.channels.console.logins import OWNER
from sixgate.channels.console.overview.spenders import TopSpenders
from sixgate.gateway import Attachment, Channel, ConfigError, Host, Inbox, Outgoing, Preview, Routes
lazy from sixgate.channels.console.chat import Chat
lazy from sixgate.channels.console.site import Site

MAX_FILE_BYTES = 20 * 2**20


class ConsoleChannel(Channel[str]):
    """Serves the console's pages, and takes the replies to its chat."""

    platform = "console"
    owners = (OWNER,)  # that login starts at the private socket
    preview_after = 0
    awaits_replies = True
    max_file_bytes = MAX_FILE_BYTES

    def __init__(self, name: str, url: str | None, host: Host) -> None:
        if host.config.http is None:
            raise ConfigError("missing; the console needs this listener", key="http")
        self.guard = Guard(url, host)
        chat_tables.declare(host)
        self._host = host
        host.shared(TopSpenders)  # a service has to be made at the start, though its page is not
        if host.config.registry.only_bundled_answer("sixgate_console_pages"):
            host.routes.reserve("/console/", self._add_pages)
        else:  # a mistake in another plugin's page has to stop the start
            self._add_pages(host.routes.reserve("/console/"))

    @cached_property
    def _chat(self) -> Chat:
        return self._host.shared(Chat)

    def _add_pages(self, routes: Routes) -> None:
        Site(routes, self.guard, self._host)

    async def connect(self) -> str:
        return "web"

    async def listen(self, inbox: Inbox) -> None:
        inbox.alive()
        await trio.sleep_forever()

    def split(self, reply: Outgoing) -> list[str]:
        return [reply.text]

    async def send(self, reply: Outgoing, part: str) -> str:
        return await self._chat.send(reply)

    async def preview(self, preview: Preview) -> None:
        await self._chat.preview(preview)

    async def download(self, attachment: Attachment, max_bytes: int) -> bytes:
        return await self._chat.download(attachment)
