"""Showing a reply while it is written."""

import logging
from collections.abc import Awaitable, Callable

import trio

from sixgate.gateway import DeliveryError, Preview

log = logging.getLogger(__name__)

_SHOWN_CHARACTERS = 5000  # more than one message holds
_BLANK = "…"  # platforms refuse an empty message
_CALL_SECONDS = 10
_LOOK_AGAIN_SECONDS = 0.5


def progress_text(preview: Preview) -> str:
    """Markdown: the reply so far, and the tools that are running."""
    activity = preview.draft.activity.replace("`", "")[:200]
    status = "Waiting for approval…" if preview.draft.is_asking else activity and f"Running `{activity}`…"
    return "\n\n".join(filter(None, (preview.text[:_SHOWN_CHARACTERS], status)))


async def follow(
    preview: Preview, show: Callable[[str], Awaitable[str | None]], *, every: float, may_send: Callable[[], bool]
) -> None:
    """Call `show` with the turn's progress when it has changed, at most so often, and only when `may_send` says so.

    `show` posts a message and returns its id, or edits `preview.shown_as`, or draws something that leaves no message.
    It raises `DeliveryError`, which ends the preview unless the platform is known not to have acted.
    """
    version, shown = 0, ""
    while True:
        version = await preview.draft.changed(version)
        # A preview that is up is blanked, so that it does not go on naming a call that has ended.
        blank = _BLANK if shown else ""
        if (progress_text(preview) or blank) == shown:
            await trio.sleep(_LOOK_AGAIN_SECONDS)
            continue
        while not may_send():
            await trio.sleep(_LOOK_AGAIN_SECONDS)
        text = progress_text(preview) or _BLANK
        try:
            # Cut off in flight, a post would leave a message that nobody knows of, and an edit could land on the reply.
            with trio.move_on_after(_CALL_SECONDS, shield=True) as call:
                if posted := await show(text):
                    await preview.remember(posted)
        except DeliveryError as error:
            if error.permanent or error.maybe_sent:
                log.warning("%s: the preview has ended: %s", preview.message.session, error)
                return
            version = 0
        else:
            if call.cancelled_caught:
                return
            shown = text
        await trio.sleep(every)
