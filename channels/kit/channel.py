"""The channel that every chat platform is built on."""

import re
from abc import abstractmethod
from collections.abc import Callable, Iterator, Mapping
from contextlib import contextmanager
from typing import ClassVar

from sixgate.channels.kit import layout
from sixgate.channels.kit.addressing import Addressing
from sixgate.channels.kit.events import Locale
from sixgate.channels.kit.intake import Intake
from sixgate.channels.kit.platform import Bot, Limits, Part, PlatformCalls, PlatformError, Upload
from sixgate.channels.kit.progress import Progress
from sixgate.channels.kit.sending import Sender
from sixgate.channels.kit.settings import ChatSettings
from sixgate.channels.kit.sources import Webhook
from sixgate.gateway import Channel, FatalError, Host, HttpRequest, HttpResponse, IdKind, Inbox, Outgoing, Preview
from sixgate.gateway.concurrency import ungrouped

_PREVIEW_AFTER_SECONDS = 1.5


class ChatChannel(PlatformCalls, Channel[Part | Upload]):
    """A channel that does the addressing, rendering, splitting, pacing, previews, buttons and ratings itself.

    A subclass sets `platform`, passes its `Limits`, and writes `log_in`, `receive`, `is_private` and `post`.
    """

    ids: ClassVar[Mapping[IdKind, tuple[str, str]]] = {}
    """For each kind of id, a pattern that it must match, and a description for the operator who mistypes one."""
    bot: Bot
    """Known once `log_in` has returned."""

    def __init__(self, name: str, settings: ChatSettings, host: Host, limits: Limits) -> None:
        settings.check_memberships(name, host)
        self.known_groups = tuple(settings.memberships)
        self.name = name
        self.host = host
        self.listens = settings.listen
        self.limits = limits
        self._chat_settings = settings
        self._sender = Sender(self, limits, pace=settings.pace, daemons=lambda: host.node.peers)
        self._progress = Progress(self, limits, self._sender, stream=settings.stream)
        if limits.typing_every or limits.draft_every or limits.private_edit_every or limits.group_edit_every:
            self.preview_after = _PREVIEW_AFTER_SECONDS

    # What a platform supplies, beside its `PlatformCalls`.

    @abstractmethod
    async def log_in(self) -> Bot:
        """Find out which account this is. It is also called where nothing will be received, as by `doctor`."""

    @abstractmethod
    async def receive(self, intake: Intake) -> None:
        """Hand what people do to `intake.take` until cancelled. Leave out the bot's own messages and other bots'."""

    def without_markup(self, text: str) -> str:
        """A message's text as a person sees it, on a platform that sends mentions or links as markup."""
        return text

    async def name_of(self, person: str) -> str:
        """Look up a name, for a message in a group that came without one."""
        return ""

    async def locale_of(self, person: str) -> Locale:
        """Look up a language and a time zone, for a message that came without them. The message waits, so cache."""
        return Locale()

    def token_advice(self, error: PlatformError) -> str:
        """What the operator is told when an error with `bad_token` stops the channel."""
        return f"{error}: correct the credentials in [channels.{self.name}] and restart"

    # What a platform may call.

    def add_webhook[Payload](self, read: Callable[[HttpRequest], Payload | HttpResponse]) -> Webhook[Payload]:
        """Add the route `/PLATFORM/NAME` to the webhook listener. Call it in `__init__`, and serve it in `receive`."""
        self.greets = True
        return Webhook(self.host, f"/{self.platform}/{self.name}", read)

    # What the gateway calls.

    async def connect(self) -> str:
        with self._stop_on_bad_token():
            self.bot = await self.log_in()
        return self.bot.id

    async def listen(self, inbox: Inbox) -> None:
        addressing = Addressing(
            self.name,
            self.platform,
            self._chat_settings,
            self.bot.mention,
            prefix=self.command_prefix,
            commands=self.host.commands,
            without_markup=self.without_markup,
        )
        intake = Intake(inbox, addressing, now=self.host.now, name_of=self.name_of, locale_of=self.locale_of)
        with self._stop_on_bad_token(), ungrouped():
            await self.receive(intake)

    def split(self, reply: Outgoing) -> list[Part | Upload]:
        texts = layout.pieces(reply.text, self.limits, self.without_styles)
        return layout.parts(reply, texts, self.limits, private=self.is_private(reply.session.chat))

    async def send(self, reply: Outgoing, part: Part | Upload) -> str:
        return await self._sender.send(reply.session, part)

    async def preview(self, preview: Preview) -> None:
        await self._progress.show(preview)

    def id_problem(self, id: str, kind: IdKind) -> str:
        if kind not in self.ids:
            return ""
        pattern, description = self.ids[kind]
        return "" if re.fullmatch(pattern, id) else description

    @contextmanager
    def _stop_on_bad_token(self) -> Iterator[None]:
        try:
            yield
        except PlatformError as error:
            if error.bad_token:
                raise FatalError(self.token_advice(error)) from None
            raise
