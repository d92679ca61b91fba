"""The learner behind `model = "auto"`.

It learns only from verdicts, a user's or a judge's: that a turn ran without an error says nothing of the answer. The
store keeps the verdicts and not the weights, so every daemon learns from all of them and a person's can be erased.
"""

import math
import random
from collections import Counter
from collections.abc import Sequence
from math import inf
from typing import Any

import msgspec
import trio

from sixgate.gateway import (
    OWN_SENDER,
    Amount,
    Cache,
    Count,
    Forecast,
    Host,
    Model,
    Outcome,
    Score,
    Settings,
    Sql,
    Table,
    Turn,
)
lazy from sixgate.plugins.routing.regression import Regression, features_of

MIGRATIONS = [
    [
        """CREATE TABLE bandit_verdicts (
            id INTEGER PRIMARY KEY AUTOINCREMENT,
            learner TEXT NOT NULL,
            person TEXT NOT NULL,
            at INTEGER NOT NULL,
            model TEXT NOT NULL,
            score REAL NOT NULL,
            features BLOB NOT NULL
        )""",
        "CREATE INDEX bandit_by_person ON bandit_verdicts (person, at)",
    ]
]
_TABLE = Table("bandit_verdicts", "person = ?1", contents=("at", "model", "score"))
_HALF_TRUST = 20  # verdicts
_TRUST_FROM_ONE = 2  # of those, how many one person can supply
_MONTH = 30 * 86400
_REFRESH_SECONDS = 60
_PAGE = 50


class BanditSettings(Settings, frozen=True):
    per_person: Count = 20
    """The verdicts that count from one person in 30 days. Owners have no limit."""
    kept: Count = 50_000
    explore: Amount = 0.025


class Bandit:
    def __init__(self, name: str, settings: BanditSettings, host: Host) -> None:
        self._name, self._settings, self._host = name, settings, host
        self._random = random.Random(0)
        self._following = trio.Lock()
        self._reset()
        host.store.declare("bandit", MIGRATIONS, [_TABLE])

    def forecast(self, turn: Turn, models: Sequence[Model]) -> Sequence[Forecast]:
        if not self._evidence:
            return [Forecast(0, 0)] * len(models)
        values = self._regression.predict([model.id for model in models], features_of(turn.text, turn.classification))
        total = self._evidence.total()
        trust = total / (total + _HALF_TRUST)
        # The less is known of a model, the more its forecast is shaken, so that it gets its chances.
        doubts = (self._settings.explore * (1 + 30 / math.sqrt(self._evidence[model.id] + 4)) for model in models)
        return [
            Forecast(v, trust, trust * self._random.gauss(0, doubt)) for v, doubt in zip(values, doubts, strict=True)
        ]

    async def learn(self, outcome: Outcome, score: Score | None) -> None:
        if score is None or score.source == "outcome":
            return
        person = score.by or outcome.sender
        features = msgspec.msgpack.encode(features_of(outcome.question, outcome.classification))
        row = (self._name, person, int(self._host.now()), outcome.model, score.value, features)
        if await self._host.store.run(_add, row, inf if self._is_trusted(person) else self._settings.per_person):
            await self._follow()

    async def serve(self, task_status: trio.TaskStatus[None]) -> None:
        with self._host.sessions.hearing_erasures(self._forget):
            task_status.started()
            while True:
                await self._host.store.persist(_trim, self._name, self._settings.kept)
                await self._follow()
                await trio.sleep(_REFRESH_SECONDS)

    async def _follow(self) -> None:
        async with self._following:
            has_more = True
            while has_more:
                await trio.lowlevel.checkpoint()
                regression = self._regression
                rows = await self._host.store.run(_after, self._name, self._last)
                if regression is not self._regression:  # an erasure has reset it meanwhile
                    continue
                for row in rows:
                    self._take(*row)
                has_more = len(rows) == _PAGE

    def _take(self, id: int, person: str, model: str, score: float, features: bytes) -> None:
        self._last = id
        self._regression.learn(model, msgspec.msgpack.decode(features), score)
        given = (self._given.get(person) or 0) + 1
        self._given.put(person, given)
        if given <= _TRUST_FROM_ONE or self._is_trusted(person):
            self._evidence[model] += 1

    def _is_trusted(self, person: str) -> bool:
        return person == OWN_SENDER or self._host.people.permissions.is_owner(person)

    def _forget(self, person: str) -> None:
        """Weights cannot give a verdict back, so they are learned again from the verdicts that are left."""
        # A page that is being read may have that person's first verdict in it.
        if not person or self._given.get(person) or self._following.locked():
            self._reset()

    def _reset(self) -> None:
        self._regression, self._last = Regression(), 0
        self._evidence: Counter[str] = Counter()
        self._given: Cache[str, int] = Cache(self._settings.kept)


def _add(sql: Sql, row: tuple[str, str, int, str, float, bytes], limit: float) -> bool:
    learner, person, at, *_ = row
    recent = "SELECT count(*) FROM bandit_verdicts WHERE person = ? AND at > ? AND learner = ?"
    if limit < inf and sql.execute(recent, (person, at - _MONTH, learner)).fetchone()[0] >= limit:
        return False
    sql.execute(
        "INSERT INTO bandit_verdicts (learner, person, at, model, score, features) VALUES (?, ?, ?, ?, ?, ?)", row
    )
    return True


def _after(sql: Sql, learner: str, last: int) -> list[Any]:
    return sql.execute(
        """SELECT id, person, model, score, features FROM bandit_verdicts
        WHERE id > ? AND learner = ? ORDER BY id LIMIT ?""",
        (last, learner, _PAGE),
    ).fetchall()


def _trim(sql: Sql, learner: str, kept: int) -> None:
    sql.execute(
        "DELETE FROM bandit_verdicts WHERE learner = ? AND id <= (SELECT max(id) FROM bandit_verdicts) - ?",
        (learner, kept),
    )
