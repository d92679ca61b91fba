"""Messages that the gateway sends unasked."""

import logging
from collections.abc import Mapping
from typing import TYPE_CHECKING

import trio

from sixgate.gateway.access.budgets import Verdict, budget_alerts
from sixgate.gateway.extend.host import Host
from sixgate.gateway.messages import SessionKey
from sixgate.gateway.store import inbox, outbox
from sixgate.gateway.store.database import Sql

if TYPE_CHECKING:
    from sixgate.gateway.bus.bus import Bus

log = logging.getLogger(__name__)

_LOOKUP_SECONDS = 10


class Notices:
    def __init__(self, host: Host, buses: Mapping[str, "Bus"], nursery: trio.Nursery) -> None:
        self._host, self._buses, self._nursery = host, buses, nursery
        self._alerted: set[str] = set()

    async def tell(self, key: SessionKey, text: str, *, once: str) -> None:
        """Send a notice, unless this session has had the one called `once`, even in an earlier run."""
        host, bus = self._host, self._buses[key.channel]
        reply = outbox.Reply(host.config.redact(text), "notice", (), int(host.now()))
        if delivery := await host.store.persist(_add_once, bus.identity, key, reply, once):
            bus.outbox.wake(delivery.session, key, delivery)

    async def tell_owners(self, text: str, *, once: str) -> int:
        """Write to each owner privately. Returns how many there is a way to reach."""
        keys = [key for owner in self._host.people.permissions.owners() if (key := await self._private_chat(owner))]
        for key in keys:
            await self.tell(key, text, once=once)
        return len(keys)

    def watch_budget(self, verdict: Verdict, hour: int) -> None:
        for name, text in budget_alerts(verdict, hour):
            if name not in self._alerted:
                self._alerted.add(name)
                log.warning("%s", text)
                self._nursery.start_soon(lambda name, text: self.tell_owners(text, once=name), name, text)

    async def _private_chat(self, person: str) -> SessionKey | None:
        for bus in list(self._buses.values()):
            if person.startswith(f"{bus.channel.platform}:"):
                try:
                    with trio.fail_after(_LOOKUP_SECONDS):
                        if chat := await bus.channel.private_chat(person):
                            return SessionKey(bus.name, chat)
                except Exception:
                    log.exception("%s could not open a chat with %s", bus.name, person)
        return None


def _add_once(sql: Sql, channel: str, key: SessionKey, reply: outbox.Reply, once: str) -> outbox.Delivery | None:
    session, _ = inbox.open_session(sql, channel, key, private=True)  # a group's session exists already
    # Remembered for over a month, the longest period that a notice is about.
    return (
        outbox.add(sql, session, reply)
        if inbox.first_time(sql, f"notice {session}", once, reply.at + 31 * 86400)
        else None
    )
