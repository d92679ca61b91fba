"""The ways in which events arrive: by polling, over a socket, or at a webhook."""

import logging
from collections.abc import Awaitable, Callable

import trio

from sixgate.channels.kit.platform import PlatformError
from sixgate.gateway import ConfigError, Host, HttpError, HttpRequest, HttpResponse, StoreError, notice
from sixgate.gateway.concurrency import Backoff
from sixgate.gateway.text import moment

log = logging.getLogger(__name__)

_SAFETY_SECONDS = 3600
_ALERT_PAUSES = (0, 60, 600)  # after an outage, the channel of some owner may connect later than this one


def catch_up_horizon(host: Host) -> float:
    """The Unix time before which history must be left alone: such a message may have been answered and forgotten."""
    return host.now() - host.post.repeat_seconds + _SAFETY_SECONDS


async def alert_if_too_old(name: str, host: Host, since: float, horizon: float | None = None) -> None:
    """Tell each owner once if an outage that began at `since` reaches back past the horizon. Run it as a task.

    The horizon is `catch_up_horizon`, unless a platform that keeps messages for less long gives its own.
    """
    if horizon is None:
        horizon = catch_up_horizon(host)
    if since >= horizon:
        return
    start = moment(since)
    end = moment(horizon)
    text = notice(
        t"The channel {name} was away for too long to catch up on everything. Any messages that were written there "
        t"between {start} and {end} have not been answered. Please ask people to write again."
    )
    await alert_owners(host, text, once=f"outage {name} {since:.0f}")


async def alert_owners(host: Host, text: str, *, once: str) -> None:
    """Log a warning about an outage, and tell each owner once. It takes minutes, so run it as a task."""
    log.warning("%s", text)
    for pause in _ALERT_PAUSES:
        await trio.sleep(pause)
        await host.post.tell_owners(text, once=once)


async def keep_polling(name: str, poll: Callable[[], Awaitable[None]], alive: Callable[[], None]) -> None:
    """Call `poll` until cancelled or the token is refused. After a failure it backs off, and logs it once."""
    backoff = Backoff(cap=30)
    last_problem = ""
    while True:
        try:
            await poll()
        except (PlatformError, HttpError, StoreError) as error:
            if isinstance(error, PlatformError) and error.bad_token:
                raise
            if isinstance(error, StoreError):
                problem = f"messages stay with the platform until they can be stored: {error}"
            else:
                problem = f"polling failed and will be retried: {error}"
            if problem != last_problem:
                log.warning("%s: %s", name, problem)
            last_problem = problem
            await backoff.wait(error.retry_after if isinstance(error, PlatformError) else None)
        else:
            alive()
            if last_problem:
                log.info("%s: receiving messages again", name)
            last_problem = ""
            backoff.reset()


async def until_stored[Events](take: Callable[[Events], Awaitable[None]], events: Events) -> None:
    """Call `take` until the store is there for it, for a platform that soon gives up offering an event again."""
    backoff = Backoff(cap=15)
    while True:
        try:
            return await take(events)
        except StoreError:
            await backoff.wait()


class Webhook[Payload]:
    """A route for a platform's posts. It answers 200 only once a post is stored, and 503 to have it sent again.

    `read` checks that a post is the platform's and returns its payload, or else the response to give at once.
    """

    def __init__(self, host: Host, path: str, read: Callable[[HttpRequest], Payload | HttpResponse]) -> None:
        self._base = host.config.webhooks.url
        self._path = path
        self._read = read
        self._take: Callable[[Payload], Awaitable[None]] | None = None
        host.webhooks.add("POST", path, self._handle)

    def public_url(self) -> str:
        """The address to give to the platform. Ask while the channel is built, so that `check` finds it missing."""
        if self._base is None:
            problem = "missing; a webhook needs the https address at which the platform reaches it"
            raise ConfigError(problem, key="webhooks.url")
        return self._base.rstrip("/") + self._path

    async def serve(
        self,
        take: Callable[[Payload], Awaitable[None]],
        alive: Callable[[], None],
        register: Callable[[], Awaitable[object]] | None = None,
    ) -> None:
        """Pass payloads to `take` until cancelled. `register` tells the platform where to post."""
        self._take = take
        try:
            if register:
                await register()
            alive()
            await trio.sleep_forever()
        finally:
            self._take = None

    async def _handle(self, request: HttpRequest) -> HttpResponse:
        payload = self._read(request)
        if isinstance(payload, HttpResponse):
            return payload
        if self._take is None:
            return HttpResponse(503)
        try:
            # A platform may hang up within seconds, which must not undo the work.
            with trio.CancelScope(shield=True):
                await self._take(payload)
        except StoreError:
            return HttpResponse(503)
        return HttpResponse(200)
