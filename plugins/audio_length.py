"""Measures a recording. Run it in the parsing child, since FFmpeg is large and the file is a stranger's."""

import io
from collections import defaultdict

lazy import av

from sixgate.gateway import Unreadable

# FFmpeg also knows playlists, which would have it open other files or addresses.
_OPTIONS = {"format_whitelist": "aac,aiff,amr,asf,caf,flac,matroska,mov,mp3,ogg,wav", "protocol_whitelist": "none"}
_OPUS_RATE = 48_000


def seconds_in(data: bytes) -> float:
    """The length of the longest sound track, by its packets, since the sender can write any length in a header."""
    seconds: defaultdict[int, float] = defaultdict(float)
    try:
        with av.open(io.BytesIO(data), "r", options=_OPTIONS) as file:
            # Voice notes are Opus in Ogg, where FFmpeg reads each packet's length from the packet without decoding it.
            is_ogg = file.format.name == "ogg"
            opus = {each.index for each in file.streams.audio if is_ogg and each.cctx.codec.name == "opus"}
            for packet in file.demux(file.streams.audio):
                track = packet.stream_index
                seconds[track] += (packet.duration or 0) / _OPUS_RATE if track in opus else _decoded_seconds(packet)
    except av.FFmpegError:
        raise Unreadable("its sound cannot be decoded") from None
    if not any(seconds.values()):
        raise Unreadable("it has no sound")
    return max(seconds.values())


def _decoded_seconds(packet: av.Packet[av.AudioStream]) -> float:
    try:
        return sum(frame.samples / frame.sample_rate for frame in packet.decode())
    except av.InvalidDataError:  # a player skips a damaged packet and goes on
        return 0
