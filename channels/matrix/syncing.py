"""Following `/sync`, so that each message is taken once and in order."""

import json
from contextlib import suppress

import trio

from sixgate.channels.matrix.api import Api, Attempt
from sixgate.channels.matrix.backlog import RETRY_SECONDS, Backlogs
from sixgate.channels.matrix.joining import Joining
from sixgate.channels.matrix.plain import Encryption
from sixgate.channels.matrix.receiving import Receiver
from sixgate.channels.matrix.records import Records
from sixgate.channels.matrix.wire import Sync
from sixgate.gateway import StoreError

POLL_SECONDS = 30
_TIMELINE_EVENTS = 50
_SAVE_SECONDS = 5
_NOTHING = {"not_types": ["*"]}


def _filter(**room: object) -> str:
    rooms = {"ephemeral": _NOTHING, "account_data": _NOTHING, **room}
    return json.dumps({"presence": _NOTHING, "account_data": _NOTHING, "room": rooms}, separators=(",", ":"))


_OVERVIEW = _filter(timeline={"limit": 1}, state={"types": ["m.room.tombstone"]})


class Syncing:
    """Polls the homeserver. The stored position moves only once the messages before it are stored.

    It may lag, since the inbox drops repeats. A sync from an older position does not bring back to-device events, so
    the keys in them are stored durably before the next sync.
    """

    def __init__(
        self, api: Api, records: Records, encryption: Encryption, joining: Joining, receiver: Receiver
    ) -> None:
        self._api = api
        self._records = records
        self._encryption = encryption
        self._joining = joining
        self._receiver = receiver
        self._backlogs = Backlogs(api, receiver)
        self._since = ""
        self._unsaved = ""
        self._save_at = 0.0
        # The echo of each reply would end a poll, and so cost a call.
        self._news = _filter(timeline={"limit": _TIMELINE_EVENTS, "not_senders": [receiver.rooms.bot]})

    async def poll(self) -> None:
        """Wait for one batch, and take it."""
        if not self._since:
            self._since = await self._start()
            return
        began = trio.current_time()
        sync = await self._sync(self._news, self._since, RETRY_SECONDS if self._backlogs else POLL_SECONDS)
        await self._encryption.take_sync(sync)
        for id in sync.rooms.leave:
            self._receiver.left(id)
            self._backlogs.forget(id)
        for id, news in sync.rooms.join.items():
            self._backlogs.add(id, self._since, news)
        has_news = bool(self._backlogs)
        await self._backlogs.take()
        if not self._backlogs:
            self._receiver.is_catching_up = False
        await self._receiver.take_held()
        await self._joining.take(sync.rooms)
        if has_news and not self._backlogs:  # a backlog is only in memory, so a restart must read it again
            self._unsaved = sync.next_batch
        if trio.current_time() >= self._save_at:
            await self._save()
        if sync.next_batch == self._since:
            await trio.sleep_until(began + 1)  # a server that does not hold polls open must not make us spin
        self._since = sync.next_batch

    async def stop(self) -> None:
        """Store the position if that can be done quickly, even when cancelled."""
        with trio.move_on_after(1, shield=True), suppress(StoreError):
            await self._save()

    async def _save(self) -> None:
        if self._unsaved:
            await self._records.save_position(self._unsaved)
            self._unsaved = ""
            self._save_at = trio.current_time() + _SAVE_SECONDS

    async def _start(self) -> str:
        """Join what is waiting, since only a sync from nothing repeats invites, and return where to read from."""
        since = await self._records.position()
        overview = await self._sync(_OVERVIEW)
        for id, news in overview.rooms.join.items():
            with Attempt() as attempt:
                await self._receiver.follow_upgrade(id, [*news.state.events, *news.timeline.events])
            if attempt.error:
                problem = f"the upgrade of {id} could not be followed: {attempt.error}"
                self._receiver.warnings.warn(f"{self._receiver.name}: {problem}")
        await self._joining.start(overview.rooms.join)
        await self._joining.take(overview.rooms)
        if since:
            return since
        # A first start passes over all that has been said, in the rooms just joined too.
        await self._encryption.take_sync(overview)
        present = await self._sync(_OVERVIEW, overview.next_batch)
        await self._encryption.take_sync(present)
        await self._joining.take(present.rooms)
        await self._records.save_position(present.next_batch)
        return present.next_batch

    async def _sync(self, filter: str, since: str = "", wait: int = 0) -> Sync:
        query: dict[str, str | int] = {"filter": filter, "timeout": wait * 1000}
        if since:
            query["since"] = since
        return await self._api.call("GET", "v3/sync", Sync, query=query, seconds=wait + 15 if wait else 300)
