"""Keeping a workspace's changes within the sender's storage allowance."""

from collections.abc import AsyncIterator
from contextlib import asynccontextmanager

from sixgate.gateway import Host, ToolError, Turn
from sixgate.gateway.storage import NoRoom


@asynccontextmanager
async def room_for(host: Host, turn: Turn, growth: int) -> AsyncIterator[None]:
    """Around a change that adds `growth` bytes, or frees some. Raises `ToolError` instead if they do not fit."""
    try:
        async with host.sessions.allowance.holding(turn.origin.sender, turn.rights, growth):
            yield
    except NoRoom as error:
        raise ToolError(str(error)) from None
