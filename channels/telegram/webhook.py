"""Taking updates from Telegram's posts."""

import hmac

import trio

from sixgate.channels.telegram import updates
from sixgate.channels.telegram.api import BotApi, Method
from sixgate.channels.telegram.intake import Intake
from sixgate.gateway import ConfigError, Host, HttpRequest, HttpResponse, StoreError

SET_WEBHOOK = Method("setWebhook", bool, seconds=30)


class Webhook:
    def __init__(self, name: str, secret: str, host: Host) -> None:
        if host.config.webhooks.url is None:
            raise ConfigError(
                "missing; a webhook needs the https address at which Telegram reaches it", key="webhooks.url"
            )
        self._url, self._secret = f"{host.config.webhooks.url.rstrip('/')}/telegram/{name}", secret
        self._intake: Intake | None = None
        host.webhooks.add("POST", f"/telegram/{name}", self._handle)

    async def run(self, api: BotApi, intake: Intake) -> None:
        self._intake = intake
        try:
            params = {"url": self._url, "secret_token": self._secret, "allowed_updates": updates.WANTED}
            await api.call(SET_WEBHOOK, params)
            intake.inbox.alive()
            await trio.sleep_forever()
        finally:
            self._intake = None

    async def _handle(self, request: HttpRequest) -> HttpResponse:
        """Telegram posts an update again after any status but 2xx."""
        given = request.headers.get("x-telegram-bot-api-secret-token", "")
        if not hmac.compare_digest(given.encode(errors="replace"), self._secret.encode()):
            return HttpResponse(401)
        if self._intake is None:
            return HttpResponse(503)
        try:
            await self._intake.take(list(updates.decode([request.body])))
        except StoreError:
            return HttpResponse(503)
        return HttpResponse(200)
