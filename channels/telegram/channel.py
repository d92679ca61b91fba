"""The Telegram channel: what each call's failure means to the gateway."""

import logging
from collections.abc import Iterator
from contextlib import contextmanager, suppress

import trio
from msgspec import Struct

from sixgate.channels.kit import Pacer, Rate, RichText
from sixgate.channels.telegram import TelegramSettings, outbound
from sixgate.channels.telegram.api import BotApi, Method, Refusal
from sixgate.channels.telegram.inbound import Reader
from sixgate.channels.telegram.outbound import Part
from sixgate.channels.telegram.polling import GET_UPDATES, Poller
from sixgate.channels.telegram.updates import User
from sixgate.gateway import Channel, DeliveryError, FatalError, Http, HttpError, Inbox, Outgoing, Preview, SessionKey

log = logging.getLogger(__name__)

OVERALL_RATE = Rate(30, 1)
PRIVATE_RATES = (Rate(1, 1),)
GROUP_RATES = (Rate(1, 1), Rate(20, 60))
TYPING_EVERY = 4  # seconds; the sign lasts five


class _Sent(Struct):
    message_id: int


GET_ME = Method("getMe", User, seconds=15)
SEND_MESSAGE = Method("sendMessage", _Sent, seconds=30)
SEND_CHAT_ACTION = Method("sendChatAction", bool, seconds=5)


class TelegramChannel(Channel[Part]):
    platform = "telegram"
    preview_after = 1.5
    stalled_after = 2 * GET_UPDATES.seconds  # one lost poll is not yet trouble

    _reader: Reader  # from `connect` on

    def __init__(self, name: str, settings: TelegramSettings, http: Http) -> None:
        self._name, self._pace = name, settings.pace
        self._pacer = Pacer(OVERALL_RATE if settings.pace else None)
        # Separate connections, so that typing signs never hold up a reply, nor replies the poll.
        self._polling, self._sending, self._typing = (
            BotApi(http.pool(connections), settings.api_base, settings.token) for connections in (1, 100, 16)
        )

    async def connect(self) -> str:
        with self._stop_on_bad_token():
            bot = await self._polling.call(GET_ME, {})
        self._reader = Reader(self._name, bot)
        return str(bot.id)

    async def listen(self, inbox: Inbox) -> None:
        with self._stop_on_bad_token():
            await Poller(self._name, self._polling, self._reader, inbox).run()

    def split(self, reply: Outgoing) -> list[Part]:
        return outbound.split(reply)

    async def send(self, reply: Outgoing, part: Part) -> str:
        session = reply.session
        rates = GROUP_RATES if outbound.is_group(session) else PRIVATE_RATES
        await self._pacer.wait(session.chat, rates if self._pace else ())
        try:
            sent = await self._sending.call(SEND_MESSAGE, outbound.message(session, part))
        except HttpError as error:
            raise DeliveryError(str(error), maybe_sent=error.maybe_received) from None
        except Refusal as refusal:
            if refusal.code == 400 and part.rich.spans:  # styles are refused in too many wordings to match
                log.info("%s: sending a part again without its styles: %s", session, refusal)
                return await self.send(reply, Part(RichText(part.rich.plain()), part.reply_to))
            self._obey_flood_wait(session, refusal)
            # A bad token is not permanent: the reply can go out once the operator has replaced it.
            permanent = refusal.code in (400, 403)
            raise DeliveryError(str(refusal), permanent=permanent, retry_after=refusal.retry_after) from None
        return str(sent.message_id)

    async def private_chat(self, sender: str) -> str:
        return sender.removeprefix("telegram:")  # a private chat has its user's id

    async def preview(self, preview: Preview) -> None:
        session = preview.message.session
        params = outbound.destination(session) | {"action": "typing"}
        while True:
            if not self._pacer.is_held(session.chat):
                try:
                    with suppress(HttpError):
                        await self._typing.call(SEND_CHAT_ACTION, params)
                except Refusal as refusal:
                    self._obey_flood_wait(session, refusal)
                    if refusal.code < 429:  # blocked, say: asking again will not help
                        return
            await trio.sleep(TYPING_EVERY)

    def _obey_flood_wait(self, session: SessionKey, refusal: Refusal) -> None:
        if refusal.retry_after:
            self._pacer.hold(session.chat, refusal.retry_after)

    @contextmanager
    def _stop_on_bad_token(self) -> Iterator[None]:
        try:
            yield
        except Refusal as refusal:
            if refusal.bad_token:
                advice = f"get a new one from @BotFather, set `channels.{self._name}.token` and restart"
                raise FatalError(f"Telegram does not accept the bot's token: {advice}") from None
            raise
