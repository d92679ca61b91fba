"""A slow turn's typing sign, and its text so far: as a draft where there are drafts, or as an edited message."""

import logging
from collections.abc import Awaitable
lazy import hashlib

import trio

from sixgate.channels.kit.layout import pieces
from sixgate.channels.kit.platform import Limits, Part, PlatformCalls, PlatformError
from sixgate.channels.kit.previews import follow, progress_text
from sixgate.channels.kit.richtext import RichText
from sixgate.channels.kit.sending import CALL_ERRORS, Sender, new_key
from sixgate.channels.kit.warnings import Warnings
from sixgate.gateway import DeliveryError, Incoming, Preview

log = logging.getLogger(__name__)

_DRAFT_AGAIN_SECONDS = 20  # a draft that is left alone fades


class Progress:
    """Shows slow turns by whichever means the platform has."""

    def __init__(self, calls: PlatformCalls, limits: Limits, sender: Sender, *, stream: bool) -> None:
        self._calls = calls
        self._limits = limits
        self._sender = sender
        self._stream = stream
        self._warnings = Warnings(log)

    async def show(self, preview: Preview) -> None:
        """Run until cancelled, or until nothing more can be shown."""
        limits, private = self._limits, preview.message.private
        async with trio.open_nursery() as nursery:
            if limits.typing_every:
                nursery.start_soon(self._type, preview)
            if not self._stream:
                return
            if limits.draft_every and private and not preview.shown_as:
                await self._draft(preview)
            if every := limits.private_edit_every if private else limits.group_edit_every:
                await self._edit(preview, every)

    async def _type(self, preview: Preview) -> None:
        session = preview.message.session
        while not preview.shown_as:
            if not self._sender.is_held(session.chat):
                refusal = await self._lasting_refusal(self._calls.show_typing(session), session.chat)
                if refusal:
                    self._warnings.warn(f"The typing sign could not be shown: {refusal}")
                    return
            await trio.sleep(self._limits.typing_every)

    async def _draft(self, preview: Preview) -> None:
        """Returns only if drafts are refused."""
        chat = preview.message.session.chat
        version = 0
        while True:
            if not self._sender.is_held(chat):
                version = preview.draft.version
                text = progress_text(preview)
                rich = self._first_piece(text) if text else RichText("")
                refusal = await self._lasting_refusal(self._calls.show_draft(preview, rich), chat)
                if refusal:
                    self._warnings.warn(f"A draft could not be shown, so edits are used: {refusal}")
                    return
            await trio.sleep(self._limits.draft_every)
            with trio.move_on_after(_DRAFT_AGAIN_SECONDS):
                await preview.draft.changed(version)

    async def _edit(self, preview: Preview, every: float) -> None:
        message = preview.message

        def may_send() -> bool:
            return self._sender.take_spare(message.session.chat, editing=bool(preview.shown_as))

        async def show(text: str) -> str | None:
            key = new_key() if preview.shown_as else _preview_key(message)
            reply_to = "" if message.private else message.id
            part = Part(self._first_piece(text), reply_to, preview.shown_as, is_preview=True, key=key)
            shown_as = await self._sender.send_now(message.session, part)
            return None if part.replaces else shown_as

        await follow(preview, show, every=every, may_send=may_send)

    def _first_piece(self, markdown: str) -> RichText:
        return pieces(markdown, self._limits, self._calls.without_styles)[0]

    async def _lasting_refusal(self, call: Awaitable[None], chat: str) -> DeliveryError | None:
        """Make a call that may be lost, and return its failure if asking again will not help."""
        try:
            await call
        except CALL_ERRORS as error:
            failure = self._sender.failure(error, chat)
            if failure.permanent or (isinstance(error, PlatformError) and error.bad_token):
                return failure
        except DeliveryError as error:
            if error.permanent:
                return error
        return None


def _preview_key(message: Incoming) -> str:
    """The same when a turn is resumed after a crash, so that it finds its preview again."""
    return hashlib.sha256(f"{message.session} {message.id}".encode()).hexdigest()[:24]
