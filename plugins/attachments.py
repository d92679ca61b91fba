"""Reading what people attach: images, documents and recordings."""

import io
from collections.abc import Iterable, Mapping
from typing import Any

lazy import imagesize  # type: ignore[import-untyped]

from sixgate.gateway import Attachment, AttachmentReader, Host, Image, Reading, ToolError, Turn, Unreadable, hookimpl
from sixgate.gateway.text import estimate_tokens
from sixgate.plugins.documents import read_document
from sixgate.plugins.recordings import Recordings, TranscriptionSettings
lazy from sixgate.plugins.documents.paging import possible_models, scans_for, scans_note
lazy from sixgate.plugins.documents.pictures import scaled_photo
lazy from sixgate.plugins.processes.parsing import parse_in_child
lazy from sixgate.plugins.providers.images import MAX_IMAGE_BYTES, MAX_PIXELS, MAX_PIXELS_A_SIDE, MAX_TOTAL_BYTES
lazy from sixgate.plugins.workspace.attached import keep_attachment

_MAX_BYTES = 20 * 2**20
_IMAGE_TYPES = ("image/jpeg", "image/png", "image/gif", "image/webp")
_CONVERTED_TYPES = ("image/heic", "image/heif", "image/avif", "image/tiff", "image/bmp")
_MEDIA = ("image/", "audio/", "video/")
_DOCUMENT_CHARACTERS = 200_000


class Images:
    """Passes a photo on as it is, unless a provider would refuse its size or its format."""

    def max_bytes(self, attachment: Attachment) -> int:
        return _MAX_BYTES if attachment.media_type in _IMAGE_TYPES + _CONVERTED_TYPES else 0

    async def read(self, attachment: Attachment, data: bytes, turn: Turn) -> Reading:
        # Photos that come together share a request, so each has only a part of its room.
        most_bytes = min(MAX_IMAGE_BYTES, MAX_TOTAL_BYTES // len(turn.origin.attachments))
        if attachment.media_type in _IMAGE_TYPES and len(data) <= most_bytes and not _has_too_many_pixels(data):
            return Reading(Image(attachment.media_type, data))
        return Reading(await parse_in_child(turn.origin.sender, scaled_photo, data, returns=Image))


def _has_too_many_pixels(data: bytes) -> bool:
    """Whether an image's header gives a size that some provider refuses."""
    width, height = imagesize.get(io.BytesIO(data))
    return bool(max(width, height) > MAX_PIXELS_A_SIDE or width * height > MAX_PIXELS)


class Documents:
    """Gives the model as much of a document as fits, and keeps the file in the workspace for the rest."""

    def __init__(self, host: Host) -> None:
        self._host = host

    def max_bytes(self, attachment: Attachment) -> int:
        return 0 if attachment.media_type.startswith(_MEDIA) else _MAX_BYTES

    async def read(self, attachment: Attachment, data: bytes, turn: Turn) -> Reading:
        document = await read_document(
            data,
            name=attachment.name,
            limit=_DOCUMENT_CHARACTERS + 1,
            person=turn.origin.sender,
            media_type=attachment.media_type.partition(";")[0],  # a platform only guesses at the charset
            scans=scans_for(self._host, turn),
        )
        if not (document.text.strip() or document.scans):
            raise Unreadable(", and ".join(["it has no text", *document.remarks]))
        shown = self._fitting(document.text, turn)
        is_cut = shown < len(document.text)
        remarks = [f"In that document, {remark}." for remark in document.remarks]
        path = problem = ""
        try:
            path = await keep_attachment(self._host, turn, attachment, data, document.text[:shown])
        except ToolError as error:
            problem = f" I could not keep the rest. {error}"
        if path:
            rest = f" Only its start is shown: use search_files, or read_file with start={shown}." if is_cut else ""
            turn.notes.append(f"[The attachment is saved as {path}.{rest}]")
        elif is_cut:
            remarks.append(f"I read only the first {shown:,} characters of that document.{problem}")
        lines = [f"[Attached: {' '.join(attachment.name.split())[:100]}]", document.text[:shown], scans_note(document)]
        images = tuple(scan.image for scan in document.scans)
        return Reading("\n".join(filter(None, lines)), " ".join(remarks), images=images)

    def _fitting(self, text: str, turn: Turn) -> int:
        """How many characters fit in this attachment's share of half the window."""
        window = max((model.context_tokens for model in possible_models(self._host, turn)), default=0)
        room = min(window, turn.rights.context_tokens) // 2 - estimate_tokens(turn.text)
        share = max(room, 100) / len(turn.origin.attachments) / max(estimate_tokens(text), 1)
        return min(int(len(text) * share), _DOCUMENT_CHARACTERS)


@hookimpl
def sixgate_sections() -> Mapping[str, Any]:
    return {"transcription": TranscriptionSettings}


@hookimpl
def sixgate_readers(host: Host) -> Iterable[AttachmentReader]:
    return [Images(), Recordings(host, host.section("transcription", TranscriptionSettings)), Documents(host)]
