"""What is kept of how a turn was answered."""

from collections.abc import Mapping
from typing import Literal

from msgspec import Struct

from sixgate.gateway.values.errors import ModelFault
from sixgate.gateway.values.history import Provenance
from sixgate.gateway.values.messages import SessionKey
from sixgate.gateway.values.models import Usage


class Classification(Struct, frozen=True):
    """What kind of task a turn is, and how hard."""

    task: str = "chat"
    difficulty: float = 0.5
    """From 0, trivial, to 1."""


Finish = Literal["stop", "length", "refusal"]
"""Why a model stopped writing: it was done, it reached its limit, or it declined."""


class Outcome(Struct, kw_only=True, omit_defaults=True):
    """How one model did in one turn."""

    turn: str
    session: SessionKey
    sender: str
    agent: str
    question: str
    classification: Classification
    model: str
    reason: str
    candidates: Mapping[str, str] = {}
    answer: str = ""
    finish: Finish = "stop"
    fault: ModelFault | None = None
    cause: str = ""
    """Of the fault, in the provider's words, with secrets masked. It is for owners, not for the sender."""
    usage: Usage = Usage()
    cost: float = 0.0
    seconds: float = 0.0
    """Spent waiting for the model, not for tools."""
    rounds: int = 0
    tool_calls: int = 0
    tool_failures: int = 0


class Score(Struct, frozen=True):
    """How good an answer was, and who says so."""

    value: float
    """From 0, a failure, to 1."""
    reason: str = ""
    source: Literal["outcome", "judge", "user"] = "outcome"
    """An outcome shows only whether a turn worked. A judge or a user can say whether the answer was good."""
    by: str = ""
    """The user who gave it."""


Traced = tuple[str, str, int, int]
"""A stage or `tool`, the model or tool if there is one, then its start within the turn and its length, in µs."""


class Source(Struct, frozen=True, omit_defaults=True):
    """A place in a document, from which a model was given text."""

    document: str
    """The name of its knowledge source, a slash, and its path there."""
    heading: str = ""
    page: int = 0
    url: str = ""


class Grounding(Struct):
    """What the documents gave a turn."""

    sources: list[Source] = []
    sought: bool = False
    """The documents were searched for the answer to a question."""
    declined: bool = False
    """The model said that they do not answer it."""
    documents: list[str] | None = None
    """The knowledge sources that were open to it or to its owner's earlier turns. None if it ended too soon to know."""

    @property
    def unanswered(self) -> bool:
        return self.declined or (self.sought and not self.sources)


TurnEnding = Literal["answered", "failed", "stopped", "withheld"]
"""How a turn ended."""


class TurnRecord(Struct, frozen=True):
    """What is kept of how a turn was answered."""

    question: str
    outcomes: list[Outcome]
    """In the order tried, without their question and answer."""
    score: Score | None = None
    """Of the last outcome, once the scorer has finished."""
    votes: dict[str, bool] = {}
    sender: str = ""
    trace: list[Traced] = []
    provenance: Provenance = "trusted"
    """Of the question."""
    clipped: bool = False
    """Only the start of the question is kept, as it was long and was refused."""
    sources: list[Source] = []
    """What the model was given of the documents, whether or not it cited them."""
    unanswered: bool = False
    """The documents had nothing relevant to the question, or the model said that they do not answer it."""
    agent: str = ""
    group: str = ""
    """The group in which it was asked, as `channel:chat_id`. Empty for a private chat."""
    documents: list[str] | None = None
    """The knowledge sources that were open to the turn and its delegates, if that is known."""
    ending: TurnEnding | None = None
    """None in a record from before this was kept."""
    told: str = ""
    """The reply, if history does not have it: the reason for a failure, or an interceptor's answer."""
    unfinished: list[Outcome] = []
    """Of the models that were stopped before their first answer, and were paid all the same."""
    files: list[str] = []
    """The names of the files that were sent with the reply."""


class Concern(Struct, frozen=True):
    """A sign that a stored turn may have gone badly."""

    kind: Literal["bad", "graded", "unanswered", "failed"]
    """A user rated it bad, a judge graded it (high or low), no document answered it, or it ended in an error."""
    reason: str = ""
    by: str = ""
    """The user who rated it."""


class ConcernedTurn(Struct, frozen=True):
    """The turn that a `Concern` is about."""

    id: str
    at: int
    record: TurnRecord
    answer: str


class Activity(Struct):
    """What people did in stored conversations during a period."""

    people: set[str] = set()
    questions: int = 0
    good_ratings: int = 0
