"""Turning recordings into text, through the service that `[transcription]` names."""

import logging
import math
from typing import Annotated
from urllib.parse import urlsplit

import msgspec
from msgspec import Meta, Struct

from sixgate.gateway import (
    Amount,
    Attachment,
    Fetched,
    File,
    Host,
    HttpRequest,
    Model,
    Price,
    Reading,
    Refused,
    Secret,
    Settings,
    Turn,
    Unreadable,
    Url,
    Usage,
)
from sixgate.plugins.audio_length import seconds_in
lazy from sixgate.plugins.processes.parsing import parse_in_child

log = logging.getLogger(__name__)

_MB = 2**20
_WAIT_SECONDS = 150
_TOKENS_A_SECOND = 10  # what a recording counts as against an allowance of tokens
_LEAST_BYTES_A_SECOND = 750  # Opus at its lowest rate, 6 kbit/s
_MOST_TOKENS_UNMEASURED = 100_000  # or the largest files would never fit the default allowance for an hour


class TranscriptionSettings(Settings, frozen=True):
    base_url: Url | None = None
    api_key: Secret = ""
    model: str = ""
    usd_per_minute: Amount | None = None

    def __post_init__(self) -> None:
        if self.api_key and not self.base_url:
            raise ValueError('set `base_url`, such as "https://api.openai.com/v1"')

    @property
    def model_name(self) -> str:
        """OpenAI shuts `whisper-1` down on 2027-02-26, while compatible servers go on answering to that name."""
        at_openai = (urlsplit(self.base_url or "").hostname or "").endswith("api.openai.com")
        return self.model or ("gpt-transcribe" if at_openai else "whisper-1")


_Length = Annotated[float, Meta(ge=0, lt=2**27)]


class _Billed(Struct):
    seconds: _Length | None = None
    input_tokens: _Length | None = None


class _Transcript(Struct):
    text: str
    usage: _Billed | None = None
    duration: _Length | None = None

    @property
    def seconds(self) -> float | None:
        """The recording's length as the service measured it, if it says."""
        billed = self.usage or _Billed()
        return billed.seconds or self.duration or (billed.input_tokens or 0) / _TOKENS_A_SECOND or None


class Recordings:
    """Transcribes audio, on the sender's budget."""

    def __init__(self, host: Host, settings: TranscriptionSettings) -> None:
        self._host, self._settings, self._http = host, settings, host.http.pool()
        name, usd_per_minute = settings.model_name, settings.usd_per_minute
        if usd_per_minute is None:
            usd_per_minute = 0.0045 if name == "gpt-transcribe" else 0.006  # OpenAI's prices
        self._usd_per_second = usd_per_minute / 60
        self._model = Model(f"transcription/{name}", "transcription", name, price=Price(input=0, output=0))

    def max_bytes(self, attachment: Attachment) -> int:
        return 20 * _MB if attachment.media_type.startswith("audio/") else 0

    async def read(self, attachment: Attachment, data: bytes, turn: Turn) -> Reading:
        settings = self._settings
        if not settings.base_url:
            raise Refused("I am not set up to listen to recordings, so please type it")
        # The service tells the format by the name's ending.
        file = File(attachment.name or "voice.ogg", attachment.media_type, data)
        expected = await self._expected_usage(data, turn.origin.sender)
        async with self._host.reserve(turn, self._model, expected) as bill:
            response = await self._transcribe(settings.base_url, file)
            try:
                transcript = msgspec.json.decode(response.body, type=_Transcript, strict=False)
            except msgspec.DecodeError:
                if response.status == 200:  # the body may be the speaker's words, which no erasure would reach in a log
                    log.warning("the transcription service answered with something other than a transcript in JSON")
                else:
                    log.warning("the transcription service answered %d", response.status)
                    log.debug("its answer: %r", response.body[:300])  # which can name the file
                    bill.used = Usage()
                raise Refused("it could not be transcribed") from None
            if seconds := transcript.seconds:
                bill.used = self._usage(seconds)
        text = transcript.text.strip()
        if not text:
            raise Refused("I heard no words in it")
        # A voice note has no name. A named file could be anyone's recording.
        return Reading(text, provenance="outside" if attachment.name else "trusted")

    async def _expected_usage(self, data: bytes, sender: str) -> Usage:
        """By the sound itself, since the length that comes with a message is only the sender's word."""
        try:
            return self._usage(await parse_in_child(sender, seconds_in, data, returns=float))
        except Unreadable:  # the service may still read it, and then only its size bounds its length
            most = self._usage(len(data) / _LEAST_BYTES_A_SECOND)
            return Usage(min(most.input_tokens, _MOST_TOKENS_UNMEASURED), fees=most.fees)

    def _usage(self, seconds: float) -> Usage:
        return Usage(math.ceil(seconds * _TOKENS_A_SECOND), fees=seconds * self._usd_per_second)

    async def _transcribe(self, base_url: str, file: File) -> Fetched:
        """Many servers of Whisper give a recording's length only in `verbose_json`, which other models do not offer."""
        url = f"{base_url.rstrip('/')}/audio/transcriptions"
        headers = {"Authorization": f"Bearer {self._settings.api_key}"} if self._settings.api_key else {}
        form: dict[str, str | File] = {"model": self._model.name, "file": file}
        if "whisper" in self._model.name.lower():
            verbose = HttpRequest("POST", url, headers, form={**form, "response_format": "verbose_json"})
            response = await self._http.fetch(verbose, seconds=_WAIT_SECONDS)
            if response.status not in (400, 422):  # some other models answer to Whisper's name
                return response
        return await self._http.fetch(HttpRequest("POST", url, headers, form=form), seconds=_WAIT_SECONDS)
