"""Telegram's updates, by long polling or from its posts to a webhook."""

import logging
from collections.abc import Sequence
lazy import hmac

import trio
from msgspec import Raw

from sixgate.channels.kit import ChatEvent, Intake, PlatformError
from sixgate.channels.telegram import updates
from sixgate.channels.telegram.api import BotApi, Method, Refusal
from sixgate.channels.telegram.inbound import UpdateReader
from sixgate.channels.telegram.supergroups import Supergroups
from sixgate.channels.telegram.updates import Update
from sixgate.gateway import HttpError, HttpRequest, HttpResponse

log = logging.getLogger(__name__)

POLL_SECONDS = 30
# A poll that outlives its timeout is on a dead connection, which the deadline closes.
GET_UPDATES = Method("getUpdates", list[Raw], seconds=POLL_SECONDS + 10)
ANSWER_PRESS = Method("answerCallbackQuery", bool, seconds=5)
HAS_WEBHOOK = "this bot has a webhook, so it cannot be polled; set `webhook_secret`, or call deleteWebhook"
_HAS_RIVAL = "another program is polling with this bot's token; stop it, or give each its own bot"


def read_post(secret: str, request: HttpRequest) -> Sequence[Update] | HttpResponse:
    """The update in a post to the webhook, if the post is Telegram's."""
    given = request.headers.get("x-telegram-bot-api-secret-token", "")
    if not hmac.compare_digest(given.encode(errors="replace"), secret.encode()):
        return HttpResponse(401)
    return list(updates.decode([request.body]))


class Receiver:
    """Hands updates to the intake."""

    def __init__(self, reader: UpdateReader, supergroups: Supergroups, api: BotApi, intake: Intake) -> None:
        self._reader = reader
        self._supergroups = supergroups
        self._api = api
        self._intake = intake
        self._offset = 0

    async def poll(self, api: BotApi) -> None:
        """Wait for one batch, and take it."""
        began = trio.current_time()
        params = {"offset": self._offset, "timeout": POLL_SECONDS, "allowed_updates": updates.WANTED}
        try:
            batch = list(updates.decode(await api.call(GET_UPDATES, params)))
        except Refusal as refusal:
            if refusal.code == 409:
                raise PlatformError(HAS_WEBHOOK if "webhook" in refusal.description.lower() else _HAS_RIVAL) from None
            raise
        # An offset confirms for good all that is below it. It is used once and never stored, because the numbers
        # start anew after a silent week or with another bot. The gateway drops what comes twice.
        self._offset = 0
        await self.take(batch)
        if batch:
            self._offset = batch[-1].update_id + 1
        else:
            await trio.sleep_until(began + 1)  # a server that does not hold polls open must not make us spin

    async def take(self, batch: Sequence[Update]) -> None:
        """Return once the batch may be acknowledged."""
        events: list[ChatEvent] = []
        for update in batch:
            message = update.message
            if message and (message.migrate_to_chat_id or message.migrate_from_chat_id):
                chat = message.chat.id
                await self._supergroups.note(message.migrate_from_chat_id or chat, message.migrate_to_chat_id or chat)
            events += self._reader.events(update)
        await self._intake.take(events)
        for update in batch:
            if update.callback_query:
                try:
                    await self._api.call(ANSWER_PRESS, {"callback_query_id": update.callback_query.id})
                except (HttpError, Refusal) as error:
                    log.info("A button's spinner could not be stopped: %s", error)
