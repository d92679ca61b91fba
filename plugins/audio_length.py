"""Measures a recording. Run it in the parsing child, since FFmpeg is large and the file is a stranger's."""

import io
from collections import defaultdict
from contextlib import suppress

lazy import av

from sixgate.gateway import Unreadable

# FFmpeg also knows playlists, which would have it open other files or addresses.
_OPTIONS = {"format_whitelist": "aac,aiff,amr,asf,caf,flac,matroska,mov,mp3,ogg,wav", "protocol_whitelist": "none"}


def seconds_in(data: bytes) -> float:
    """The length of the longest sound track. It is decoded, since the sender can write any length in a header."""
    seconds: defaultdict[int, float] = defaultdict(float)
    try:
        with av.open(io.BytesIO(data), "r", options=_OPTIONS) as file:
            for packet in file.demux(file.streams.audio):
                with suppress(av.InvalidDataError):  # a player skips a damaged packet and goes on
                    for frame in packet.decode():
                        if isinstance(frame, av.AudioFrame):
                            seconds[packet.stream_index] += frame.samples / frame.sample_rate
    except av.FFmpegError:
        raise Unreadable("its sound cannot be decoded") from None
    if not seconds:
        raise Unreadable("it has no sound")
    return max(seconds.values())
