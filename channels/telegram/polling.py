"""The getUpdates loop."""

import logging

import trio
from msgspec import Raw

from sixgate.channels.telegram import updates
from sixgate.channels.telegram.api import BotApi, Method, Refusal
from sixgate.channels.telegram.intake import Intake
from sixgate.gateway import Backoff, HttpError, StoreError

log = logging.getLogger(__name__)

POLL_SECONDS = 30
# A poll that outlives its timeout is on a dead connection, which the deadline closes.
GET_UPDATES = Method("getUpdates", list[Raw], seconds=POLL_SECONDS + 10)


class Poller:
    """Runs until cancelled, or until Telegram refuses the token."""

    def __init__(self, name: str, api: BotApi, intake: Intake) -> None:
        self._name, self._api, self._intake = name, api, intake
        self._offset = 0

    async def run(self) -> None:
        backoff, trouble = Backoff(cap=30), ""
        while True:
            try:
                await self._poll()
            except (Refusal, HttpError, StoreError) as error:
                if isinstance(error, Refusal) and error.bad_token:
                    raise
                if trouble != (trouble := _explain(error)):  # once for a run of the same failure
                    log.warning("%s: %s", self._name, trouble)
                await backoff.wait(error.retry_after if isinstance(error, Refusal) else None)
            else:
                self._intake.inbox.alive()
                if trouble:
                    log.info("%s: receiving messages again", self._name)
                backoff.reset()
                trouble = ""

    async def _poll(self) -> None:
        began = trio.current_time()
        params = {"offset": self._offset, "timeout": POLL_SECONDS, "allowed_updates": updates.WANTED}
        batch = list(updates.decode(await self._api.call(GET_UPDATES, params)))
        # An offset confirms for good all that is below it. It is used once and never stored, because the numbers
        # start anew after a silent week or with another bot. The gateway drops what comes twice.
        self._offset = 0
        await self._intake.take(batch)
        if batch:
            self._offset = batch[-1].update_id + 1
        else:
            await trio.sleep_until(began + 1)  # a server that does not hold polls open must not make us spin


def _explain(error: Exception) -> str:
    if isinstance(error, StoreError):
        return f"messages stay with Telegram until they can be stored: {error}"
    if isinstance(error, Refusal) and error.code == 409:
        if "webhook" in error.description.lower():
            return "this bot has a webhook, so it cannot be polled; set `webhook_secret`, or call deleteWebhook"
        return "another program is polling with this bot's token; stop it, or give each its own bot"
    return f"polling failed and will be retried: {error}"
