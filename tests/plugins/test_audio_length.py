"""Measuring recordings, and what that does for budgets."""

import io

import av
import pytest

from bench.neighbours import uploads
from sixgate.gateway import Attachment, Unreadable
from sixgate.plugins.audio_length import seconds_in
from tests.gateway.test_charges import EARS, serve, spent


def recording(seconds, container="ogg", codec="libopus"):
    file = io.BytesIO()
    with av.open(file, "w", format=container) as output:
        stream = output.add_stream(codec, rate=48000, layout="mono")
        for second in range(seconds):
            frame = av.AudioFrame("s16", "mono", 48000)
            frame.planes[0].update(bytes(96000))
            frame.sample_rate = 48000
            frame.pts = second * 48000
            output.mux(stream.encode(frame))
        output.mux(stream.encode())
    return file.getvalue()


@pytest.mark.parametrize(
    ("container", "codec"),
    [
        ("ogg", "libopus"),
        ("webm", "libopus"),
        ("mp4", "aac"),
        ("adts", "aac"),
        ("mp3", "libmp3lame"),
        ("flac", "flac"),
        ("wav", "pcm_s16le"),
    ],
)
def test_each_usual_format_is_measured(container, codec):
    assert seconds_in(recording(3, container, codec)) == pytest.approx(3, abs=0.1)


def test_a_header_that_understates_the_length_is_not_believed():
    data = bytearray(recording(3, "flac", "flac"))
    data[22:26] = (100).to_bytes(4)  # the number of samples, in STREAMINFO
    assert seconds_in(bytes(data)) == pytest.approx(3, abs=0.1)


def test_a_voice_note_whose_timestamps_understate_its_length_is_not_believed():
    assert seconds_in(uploads.recording("", 10, forged=True)) == pytest.approx(600, abs=5)


def test_a_playlist_is_not_followed(tmp_path, monkeypatch):
    (tmp_path / "other.wav").write_bytes(recording(1, "wav", "pcm_s16le"))
    monkeypatch.chdir(tmp_path)
    with pytest.raises(Unreadable):
        seconds_in(b"ffconcat version 1.0\nfile other.wav\n")


async def test_a_recording_is_reserved_and_charged_by_its_length_when_the_service_gives_none(bot):
    bot.config = EARS + 'models."test/model".price = { input = 0, output = 0 }\nbudget.usd_per_day = 0.01'
    serve(bot, "http://ears.test", {"text": "Hi"})
    bot.channel.uploads["note"] = recording(10, "wav", "pcm_s16le")
    async with bot.running():
        assert await bot.ask("", attachments=(Attachment("note", "audio/wav", seconds=1),)) == "echo: Hi"
        assert await spent(bot) == 0.001
