"""Keeps each model's recent success and latency."""

from dataclasses import dataclass

from sixgate.gateway import Outcome, Score

_REMEMBERED_TURNS = 50


@dataclass(slots=True)
class ModelStats:
    turns: int = 0
    success: float = 0
    seconds: float = 0


class StatsLearner:
    def __init__(self) -> None:
        self.models: dict[str, ModelStats] = {}

    async def learn(self, outcome: Outcome, score: Score | None) -> None:
        stats = self.models.setdefault(outcome.model, ModelStats())
        stats.turns += 1
        weight = 1 / min(stats.turns, _REMEMBERED_TURNS)
        stats.success += weight * ((score.value if score else outcome.fault is None) - stats.success)
        stats.seconds += weight * (outcome.seconds / max(outcome.rounds, 1) - stats.seconds)
