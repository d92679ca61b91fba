"""Ending all that one person has waiting or running."""

from sixgate.gateway.store import stopping
from sixgate.gateway.store.database import Database
from sixgate.gateway.store.nodes import WORK
from sixgate.gateway.values.messages import STOPPED


async def stop_sender(store: Database, sender: str) -> None:
    """Stop all of someone's messages and close their open questions, in every daemon on the store."""
    for session, turn in await store.persist(stopping.stop_sender, sender, STOPPED, sync=True):
        await store.announce(stopping.STOPS, f"{session} {turn}")
    await store.announce(stopping.STOPPED_SENDERS, sender)
    await store.announce(WORK)  # programs that waited on those messages have a reply to be delivered
