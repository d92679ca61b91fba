"""Scores a turn by what went wrong in it."""

from sixgate.gateway import Outcome, Score


class OutcomeScorer:
    async def score(self, outcome: Outcome) -> Score:
        if outcome.fault:
            return Score(0, outcome.fault)
        if outcome.finish != "stop":
            return Score(0.3, "cut off" if outcome.finish == "length" else "refused")
        if outcome.tool_failures:
            return Score(1 - 0.5 * outcome.tool_failures / outcome.tool_calls, "tool calls failed")
        return Score(1, "answered")
