"""Erasing what has passed its time, from every table and folder that declares one."""

from pathlib import Path

import trio
from msgspec import structs

from sixgate.gateway.store import audit, conversations, records
from sixgate.gateway.store.database import Database, Sql
from sixgate.gateway.store.ownership import Lifetime
from sixgate.gateway.values.settings import RetentionSettings
lazy from sixgate.gateway.sessions import batches
lazy from sixgate.gateway.sessions.batches import Selection
lazy from sixgate.gateway.store.memory_tables import erase_exchanges, erase_thoughts

_DAY = 86400


async def expire(store: Database, settings: RetentionSettings, now: float) -> None:
    """One round of retention. Pins stay, and a session that is in a turn is left for the next round."""

    def cutoff(lives: Lifetime) -> int:
        if lives is None:
            return 0
        days = {"history": settings.history_days, "audit": settings.audit_days}
        seconds = days[lives] * _DAY if isinstance(lives, str) else lives
        return int(max(now - seconds, 0))

    declared = await store.declared()
    for table in declared.tables:
        before = cutoff(table.lives)
        if table.name == "turns":
            before = max(before, cutoff(records.KEPT_SECONDS))
        if table.name == "exchanges":
            table = structs.replace(table, remove=_expire_exchange)
        chosen = f"{table.since} < ?1"
        if table.name == "audit":
            chosen += " AND action != 'forgot'"  # a listed erasure that the store lacks would be made again
        if before:
            await batches.remove(store, Selection(table, chosen=chosen, values=[before]))
    if before := cutoff("history"):
        summaries = structs.replace(store.tables["thoughts"], remove=erase_thoughts)
        await batches.remove(store, Selection(summaries, chosen="kind = 'summary' AND at < ?1", values=[before]))
        details = structs.replace(store.tables["audit"], remove=audit.remove_details)
        await batches.remove(store, Selection(details, chosen=f"at < ?1 AND {audit.HAS_DETAILS}", values=[before]))
    for files in declared.files:
        if before := cutoff(files.lives):
            await trio.to_thread.run_sync(_expire_files, files.root, before)


def _expire_exchange(sql: Sql, condition: str, *values: object) -> None:
    rows = sql.execute(
        f"""SELECT expired.id, session, owner, summary_after
        FROM (SELECT id, session FROM exchanges WHERE {condition}) AS expired JOIN sessions ON sessions.id = session""",
        values,
    )
    for id, session, owner, summary_after in rows.fetchall():
        if conversations.is_pinned(sql, session, id) or conversations.take_idle(sql, session) is None:
            continue
        if id > summary_after:
            conversations.drop_summary(sql, session)
        erase_exchanges(sql, owner, "id = ?", id)


def _expire_files(root: Path, before: float) -> None:
    for path in [root, *root.rglob("*")]:
        if path.is_file(follow_symlinks=False) and path.stat().st_mtime < before:
            path.unlink(missing_ok=True)
