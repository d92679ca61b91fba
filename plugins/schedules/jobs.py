"""Operations on stored jobs."""

from collections.abc import Mapping
from math import inf
from typing import NamedTuple

import msgspec
from msgspec import Struct, structs

from sixgate.gateway import Provenance, Refused, Rights, SessionKey, Sql, Table, notice
from sixgate.gateway.text import moment

MIGRATIONS = [
    [
        # `failures` is raised as a run starts and cleared when it succeeds, so every way of failing counts.
        """CREATE TABLE schedules_jobs (
            id INTEGER PRIMARY KEY AUTOINCREMENT,
            name TEXT UNIQUE,
            sender TEXT NOT NULL,
            due INTEGER,
            failures INTEGER NOT NULL DEFAULT 0,
            result TEXT NOT NULL DEFAULT '',
            plan BLOB NOT NULL
        )""",
        "CREATE INDEX schedules_by_due ON schedules_jobs (due)",
        "CREATE INDEX schedules_by_sender ON schedules_jobs (sender)",
    ]
]
# A job with a name is from the config, and so is the operator's.
TABLE = Table("schedules_jobs", "name IS NULL AND sender = ?1", contents=("due", "plan", "result"))
TOPIC = "schedules"
MOST_FAILURES = 3
UNFINISHED = "did not finish"


class Plan(Struct, frozen=True, kw_only=True):
    session: SessionKey
    """Its channel is the bot's own id where that was known, and otherwise the channel's name."""
    private: bool
    text: str
    asks: bool
    """The agent is given the text as a task; otherwise the text itself is sent."""
    agent: str = ""
    when: str
    zone: str
    provenance: Provenance = "trusted"
    """Of the text."""
    by_operator: bool = False
    """It comes from the config or the shell, so its sender needs no right to schedule."""


UNREADABLE = Plan(session=SessionKey("", ""), private=True, text="[cannot be read]", asks=False, when="", zone="UTC")
"""Stands for a damaged plan, so that its job can still be listed and cancelled."""


class Job(NamedTuple):
    id: int
    name: str | None
    """For one from the config."""
    sender: str
    due: int | None
    """None while it is paused, and for one from the config that is over."""
    failures: int
    result: str
    plan: Plan


def select(sql: Sql, condition: str, *values: object) -> list[Job]:
    rows = sql.execute(f"SELECT * FROM schedules_jobs WHERE {condition} ORDER BY id", values)
    found = []
    for id, name, sender, due, failures, result, stored in rows:
        try:
            plan = msgspec.json.decode(stored, type=Plan)
        except msgspec.DecodeError, UnicodeDecodeError:
            found.append(Job(id, name, sender, due, failures, result, UNREADABLE))
            continue
        if name:  # the config's, whether or not its stored plan says so
            plan = structs.replace(plan, by_operator=True)
        found.append(Job(id, name, sender, due, failures, result, plan))
    return found


def add(sql: Sql, name: str | None, sender: str, due: int | None, plan: Plan, limit: float) -> int:
    sql.lock("schedules")
    if sql.execute("SELECT count(*) FROM schedules_jobs WHERE sender = ?", (sender,)).fetchone()[0] >= limit:
        raise Refused(notice(t"You have {limit:g} schedules already. Cancel one first."))
    insert = "INSERT INTO schedules_jobs (name, sender, due, plan) VALUES (?, ?, ?, ?) RETURNING id"
    return int(sql.execute(insert, (name, sender, due, msgspec.json.encode(plan))).fetchall()[0][0])


def match_config(sql: Sql, wanted: Mapping[str, tuple[str, int | None, Plan]]) -> None:
    """A job that has not changed keeps its state, so that a missed run is still owed."""
    sql.lock("schedules")
    kept = set()
    for job in select(sql, "name IS NOT NULL"):
        if job.name and job.name in wanted and wanted[job.name][::2] == (job.sender, job.plan):
            kept.add(job.name)
        else:
            delete(sql, "id = ?", job.id)
    for name in wanted.keys() - kept:
        add(sql, name, *wanted[name], inf)


def advance(sql: Sql, job: Job, due: int | None, result: str) -> None:
    """Of several daemons that saw the same run, one moves the job on."""
    sql.execute(
        """UPDATE schedules_jobs SET due = ?1, result = CASE WHEN ?2 = '' THEN result ELSE ?2 END
        WHERE id = ?3 AND coalesce(due, 0) = ?4""",
        (due, result, job.id, job.due or 0),
    )


def begin(sql: Sql, job: Job) -> None:
    running = f"running since {moment(job.due or 0)}"
    sql.execute(
        "UPDATE schedules_jobs SET failures = failures + 1, result = ?1 WHERE id = ?2 AND result != ?1",
        (running, job.id),
    )


def end(sql: Sql, id: int, failure: str) -> None:
    change = "result = ?" if failure else "failures = 0, result = ?"
    sql.execute(f"UPDATE schedules_jobs SET {change} WHERE id = ?", (f"failed: {failure}" if failure else "ran", id))


def put_back(sql: Sql, id: int, due: int) -> None:
    """Owe a run that never began. A second later, it has an id of its own, and a late `advance` passes it over."""
    sql.execute("UPDATE schedules_jobs SET due = ?, failures = 0, result = '' WHERE id = ?", (due + 1, id))


def leave_unfinished(sql: Sql, id: int) -> None:
    """Record a run that was cut short, which is no failure of the job's."""
    sql.execute("UPDATE schedules_jobs SET failures = 0, result = ? WHERE id = ?", (UNFINISHED, id))


def delete(sql: Sql, condition: str, value: object) -> None:
    sql.execute(f"DELETE FROM schedules_jobs WHERE {condition}", (value,))


def soonest(sql: Sql, after: float) -> int | None:
    due: int | None = sql.execute("SELECT min(due) FROM schedules_jobs WHERE due > ?", (int(after),)).fetchone()[0]
    return due


def may_schedule(rights: Rights) -> bool:
    """Whether these rights let someone set jobs, and have theirs run."""
    return rights.tools.permits("schedule", "schedule::schedule")
