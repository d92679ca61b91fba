"""The stored record of the saved cases' latest runs."""

from collections.abc import Sequence

import msgspec
from msgspec import Struct, structs

from sixgate.gateway import Sql
from sixgate.gateway.text import clip
from sixgate.plugins.evaluation.cases import Case
lazy from sixgate.plugins.evaluation.results import Result

KEPT_RUNS = 20
_ANSWER_CHARACTERS = 2000


class CaseToRun(Struct, frozen=True):
    """A case that a plugin keeps in the store."""

    id: str
    case: Case
    person: str = ""
    """Whose question it was. Erasing them erases its results."""


class Run(Struct, frozen=True):
    """The totals of one run of the saved cases."""

    id: int
    at: int
    cases: int
    passed: int
    usd: float | None
    """None if a model's price is unknown."""
    seconds: float
    problem: str
    """Why it did not finish, if it did not."""


def add_run(sql: Sql, run: Run) -> int:
    """Store a run under a new id, which it returns, and drop the oldest."""
    [(id,)] = sql.execute(
        "INSERT INTO evaluation_runs (at, cases, passed, usd, seconds, problem) VALUES (?, ?, ?, ?, ?, ?) RETURNING id",
        structs.astuple(run)[1:],
    ).fetchall()
    sql.execute("DELETE FROM evaluation_runs WHERE id <= ?", (id - KEPT_RUNS,))
    sql.execute("DELETE FROM evaluation_results WHERE run <= ?", (id - KEPT_RUNS,))
    return int(id)


def add_results(sql: Sql, run: int, at: int, results: Sequence[tuple[CaseToRun, Result]]) -> None:
    """Store results, with long answers cut short."""
    for saved, result in results:
        attempts = [structs.replace(each, answer=clip(each.answer, _ANSWER_CHARACTERS)) for each in result.attempts]
        sql.execute(
            "INSERT INTO evaluation_results (run, saved, person, at, result) VALUES (?, ?, ?, ?, ?)",
            (run, saved.id, saved.person, at, msgspec.json.encode(Result(result.case, attempts)).decode()),
        )


def runs(sql: Sql) -> list[Run]:
    """Newest first."""
    rows = sql.execute("SELECT id, at, cases, passed, usd, seconds, problem FROM evaluation_runs ORDER BY id DESC")
    return [Run(*row) for row in rows]


def results(sql: Sql, run: int) -> dict[str, Result]:
    """A run's results, by the saved case's id."""
    rows = sql.execute("SELECT saved, result FROM evaluation_results WHERE run = ? ORDER BY id", (run,))
    return {saved: msgspec.json.decode(result, type=Result) for saved, result in rows}
