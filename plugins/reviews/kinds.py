"""The reasons for which a turn can be flagged."""

from typing import Literal, get_args

Kind = Literal["bad", "grade", "unanswered", "failed", "handoff"]
KINDS: tuple[Kind, ...] = get_args(Kind)
REPORTED: tuple[Kind, ...] = ("bad", "handoff")
"""The kinds that a person asked the team to look at, which are all that a moderator sees."""
