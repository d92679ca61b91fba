import asyncio
from types import SimpleNamespace

import pytest

from sixgate.gateway.net.bridge import bodies

MEGABYTE = 2**20


def content(*sizes):
    chunks = [bytes(size) for size in sizes]

    async def readany():
        return chunks.pop(0) if chunks else b""

    return SimpleNamespace(readany=readany)


def test_large_bodies_share_one_pace_and_small_ones_do_not_wait(monkeypatch):
    waits = []

    async def sleep(seconds):
        waits.append(seconds)

    monkeypatch.setattr(bodies, "time", SimpleNamespace(monotonic=lambda: 100.0))
    monkeypatch.setattr(bodies, "asyncio", SimpleNamespace(sleep=sleep))
    reader = bodies.BodyReader()
    for size in (5 * MEGABYTE, MEGABYTE, 5 * MEGABYTE):
        assert len(asyncio.run(reader.read_whole(content(size), 10 * MEGABYTE))) == size
    assert waits == pytest.approx([0.1, 0.2])
