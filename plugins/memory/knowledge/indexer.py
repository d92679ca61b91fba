"""Keeping the search index in step with one knowledge source."""

import logging
from collections.abc import Iterable
from itertools import batched

import trio

from sixgate.gateway import ConfigError, Host, Passage, SixgateError, Unreadable, notice
from sixgate.gateway.concurrency import finishing
from sixgate.gateway.text import suggestion
from sixgate.plugins.memory.knowledge import files
from sixgate.plugins.memory.knowledge.files import FileRecord
from sixgate.plugins.memory.knowledge.folder import Folder
from sixgate.plugins.memory.knowledge.passages import passages_of
from sixgate.plugins.memory.knowledge.settings import KnowledgeSettings, configured
from sixgate.plugins.memory.knowledge.source import MAX_CHARACTERS, Listed, Source, Unavailable
from sixgate.plugins.memory.store import StoredMemory
lazy from sixgate.plugins.memory.knowledge.site import Site
lazy from sixgate.plugins.processes.fork_server import TooSlow

log = logging.getLogger(__name__)

_ROWS_AT_ONCE = 200
_FINISH_SECONDS = 10
_RETRY_SECONDS = 900
_SLOW_RETRY_SECONDS = 3600  # a file that really is too slow keeps a parser busy at each try


class Indexer:
    """The service that reads a source's new and changed documents, and takes out those that are gone."""

    def __init__(self, name: str, settings: KnowledgeSettings, host: Host) -> None:
        self.paused = False
        """Set before it is served, to keep it from reading any document."""
        self._name = name
        self._settings = settings
        self._host = host
        self._index = host.shared(StoredMemory).index
        self._source = _source(name, settings, host)
        self._refreshing = trio.Lock()
        self._retry_at: dict[tuple[str, str], float] = {}  # for files that took too long, by path and stamp
        for agent in settings.agents:
            if "*" not in agent and agent not in host.agents:
                problem = f"there is no agent `{agent}`; {suggestion(agent, host.agents)}"
                raise ConfigError(problem, key=f"knowledge.{name}.agents")
        host.people.permissions.add_folder(name, settings.agents)
        files.declare(host)

    async def serve(self, task_status: trio.TaskStatus[None]) -> None:
        """Refresh at each interval, on one daemon at a time."""
        task_status.started()
        if self.paused:
            await trio.sleep_forever()
        await self._host.node.alone(f"knowledge {self._name}", self._keep_fresh)

    async def count_documents(self) -> int:
        """For `sixgate doctor`. None of them is read. Raises `SixgateError` if they cannot be listed."""
        try:
            return len(await self._source.listing())
        except Unavailable as error:
            raise SixgateError(f"cannot list {error}") from None

    async def refresh(self) -> bool:
        """Bring the index up to date. False if something could not be reached, and should soon be tried again."""
        async with self._refreshing:
            try:
                present = await self._source.listing()
            except Unavailable as error:
                await self._record(files.LISTING, FileRecord("", "skipped", f"cannot list {error}"))
                return False
            await self._host.store.run(files.remove, self._name, files.LISTING)
            reached = await self._catch_up(present)
            await self._alert_owners()
            return reached

    async def _alert_owners(self) -> None:
        """If no owner can be reached, the next refresh tries again."""
        host, name = self._host, self._name
        if await host.store.run(files.is_alert_due, name):
            text = notice(
                t"Some documents of the knowledge source `{name}` are too large or unreadable, so answers will miss "
                t"what they say. `sixgate knowledge` and the console name them."
            )
            async with finishing(_FINISH_SECONDS):  # or the next indexer would tell them again
                if await host.post.tell_owners(text, once=f"knowledge {name} {host.now()}"):
                    await host.store.run(files.note_alerted, name)

    async def _keep_fresh(self) -> None:
        interval = self._settings.interval
        while True:
            reached = await self.refresh()
            await trio.sleep(interval if reached else min(interval, _RETRY_SECONDS))

    async def _catch_up(self, present: dict[str, Listed]) -> bool:
        store, name = self._host.store, self._name
        known = await self._stamps()
        await self._take_out(known.keys() - present.keys())
        self._retry_at = {file: time for file, time in self._retry_at.items() if time > trio.current_time()}
        changed = sorted(
            path
            for path, listed in present.items()
            if listed.stamp != known.get(path) and (path, listed.stamp) not in self._retry_at
        )
        # They are noted first, so that progress can be shown, and so that one that is half read can be taken out.
        for paths in batched(changed, _ROWS_AT_ONCE, strict=False):
            await store.run_bulk(files.save, name, paths, FileRecord("", "waiting"))
        reached = True
        look_again_at = trio.current_time() + self._settings.interval
        for path in changed:
            if self._settings.folder and trio.current_time() >= look_again_at:
                present = await self._look_again(present)
                look_again_at = trio.current_time() + self._settings.interval
            if path in present:
                reached &= await self._take_in(path, present[path])
        if changed:
            log.info("knowledge.%s: looked at %d new or changed files, of %d", name, len(changed), len(present))
        return reached

    async def _look_again(self, before: dict[str, Listed]) -> dict[str, Listed]:
        """Apply deletions and edits during a long refresh. New files wait for the next, so that this one ends."""
        try:
            listing = await self._source.listing()
        except Unavailable:
            return before
        await self._take_out(before.keys() - listing.keys())
        present = {path: listed for path, listed in listing.items() if path in before}
        for path, listed in present.items():
            if listed.stamp != before[path].stamp:
                await self._host.store.run(files.save, self._name, [path], FileRecord("", "waiting"))
                await self._take_in(path, listed)
        return present

    async def _take_out(self, paths: Iterable[str]) -> None:
        for path in paths:
            await self._index.file_document(self._name, path, [], replace=True)
            await self._host.store.run(files.remove, self._name, path)

    async def _take_in(self, path: str, listed: Listed) -> bool:
        """Read a document into the index, in place of any earlier copy. False if it could not be reached."""
        reached = True
        try:
            passages, record = await self._read(path, listed)
        except Unavailable as error:
            reached = False
            record = FileRecord("", "skipped", f"{str(error).rstrip('.')}; any earlier copy stays in use")
        except TooSlow as error:
            self._retry_at[path, listed.stamp] = trio.current_time() + _SLOW_RETRY_SECONDS
            record = FileRecord("", "skipped", f"{error}; it is tried again later, and any earlier copy stays in use")
        else:
            await self._index.file_document(self._name, path, passages, replace=True)
        await self._record(path, record)
        return reached

    async def _stamps(self) -> dict[str, str]:
        stamps: dict[str, str] = {}
        while True:
            rows = await self._host.store.run(files.stamps, self._name, next(reversed(stamps), ""), _ROWS_AT_ONCE)
            stamps.update(rows)
            if len(rows) < _ROWS_AT_ONCE:
                return stamps

    async def _read(self, path: str, listed: Listed) -> tuple[list[Passage], FileRecord]:
        if listed.problem:
            return [], FileRecord(listed.stamp, "skipped", listed.problem, alerts=listed.is_over_limit)
        try:
            document = await self._source.read(path)
        except TooSlow:
            raise
        except Unreadable as error:
            return [], FileRecord(listed.stamp, "skipped", str(error), alerts=True)
        passages = await trio.to_thread.run_sync(passages_of, document, abandon_on_cancel=True)
        remarks = list(document.remarks)
        is_cut = len(document.text) >= MAX_CHARACTERS
        if is_cut:
            remarks.append(f"only the first {MAX_CHARACTERS:,} characters were read")
        if not passages:
            return [], FileRecord(listed.stamp, "skipped", "; ".join(remarks) or "it has no text")
        return passages, FileRecord(listed.stamp, "indexed", "; ".join(remarks), alerts=is_cut)

    async def _record(self, path: str, record: FileRecord) -> None:
        if record.note:
            how = "skipping" if record.state == "skipped" else "using only part of"
            log.warning("knowledge.%s: %s %s: %s", self._name, how, path or "this refresh", record.note)
        await self._host.store.run(files.save, self._name, [path], record)


class Indexers:
    """The indexer of each source in the config."""

    def __init__(self, host: Host) -> None:
        self.by_name = {name: Indexer(name, settings, host) for name, settings in configured(host).items()}


def _source(name: str, settings: KnowledgeSettings, host: Host) -> Source:
    if settings.site:
        return Site(settings.site, settings.interval, host)
    if not (settings.folder and settings.folder.is_dir()):
        raise ConfigError(f"there is no folder {settings.folder}", key=f"knowledge.{name}.folder")
    private = [host.config.data_dir, *host.config.sources]
    return Folder(settings.folder, follow_links=settings.is_trusted, private=private)
