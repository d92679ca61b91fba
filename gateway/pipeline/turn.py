"""A turn in progress, as stages, tools and context sources see it."""

import itertools
import sys
import time
from collections.abc import Awaitable, Callable, Iterator, Sequence
from dataclasses import dataclass, field
from typing import TYPE_CHECKING, Protocol

from msgspec import structs

from sixgate.gateway.pipeline.draft import Draft
from sixgate.gateway.pipeline.journal import AskApproval, Journal, Meter, nobody_to_ask
from sixgate.gateway.pipeline.output import OutputType
from sixgate.gateway.pipeline.outside import OutsideText
from sixgate.gateway.pipeline.requests import OutputFormat, Route, ToolChoice
from sixgate.gateway.pipeline.steering import Steering
from sixgate.gateway.pipeline.tool import Tool
from sixgate.gateway.pipeline.work import Work
from sixgate.gateway.values.errors import ModelError, Refused
from sixgate.gateway.values.history import (
    AssistantMessage,
    Conversation,
    Exchange,
    Image,
    Message,
    Provenance,
    UserMessage,
    with_stubs,
)
from sixgate.gateway.values.messages import SILENCE, File, Incoming, without_silence
from sixgate.gateway.values.models import Model, Tally, Usage
from sixgate.gateway.values.outcomes import Classification, Grounding, Outcome, Traced
from sixgate.gateway.values.rights import Rights

if TYPE_CHECKING:
    from sixgate.gateway.pipeline.profile import Profile

MAX_FILES = 10
MAX_FILE_BYTES = 20 * 2**20
_STOPPED_NOTE = "[Stopped with /stop and left unanswered. Take it up again only if you are asked to.]"


class Preface(Protocol):
    """Text that stands ahead of the conversation under any assembler, as a user's message and not as instructions."""

    async def prepare(self, turn: Turn, model: Model) -> None:
        """Called before each request. It may call a model."""

    def text(self, history: Sequence[Exchange]) -> str:
        """The text to go ahead of this history. It is longest with no history, and a change misses prompt caches."""


@dataclass(slots=True, kw_only=True)
class Turn:
    """The work of answering one message, as stages, tools and context sources see it."""

    id: str
    origin: Incoming
    """The message being answered: its session, sender and time. Several from one sender arrive here joined."""
    agent: Profile
    rights: Rights
    conversation: Conversation
    """The history before this turn."""
    journal: Journal
    meter: Meter
    ask_approval: AskApproval = nobody_to_ask
    steering: Steering | None = None
    """The sender's further messages, if they can correct this turn. Each one's text is added to `origin`."""
    notes: list[str] = field(default_factory=list)
    """What the model is told along with the message: who wrote it, then what context sources add."""
    transient: list[str] = field(default_factory=list)
    """What the model is told after the notes, in this turn only. History does not keep it."""
    stubs: dict[str, str] = field(default_factory=dict)
    """By a tool's name, what history keeps in place of its results."""
    preface: Preface | None = None
    """What is always in view, however history is trimmed. Memory puts a person's standing thoughts here."""
    most_exchanges: int | None = None
    """How many exchanges, beside pins, are worth keeping in view even if the window has room for more."""
    room: int = sys.maxsize
    """The tokens that the last request had for history and this turn's messages. Tools size their results by it."""
    images: tuple[Image, ...] = ()
    messages: list[Message] = field(default_factory=list)
    """This turn so far, from the user's message on."""
    instructions: list[str] = field(default_factory=list)
    """The agent's prompt, then what context sources add to it."""
    classification: Classification = field(default_factory=Classification)
    outcomes: list[Outcome] = field(default_factory=list)
    """One for each model tried, by this turn and by its delegates."""
    outcome: Outcome | None = None
    """That of the model now serving this turn."""
    call_numbers: Iterator[int] = field(default_factory=lambda: itertools.count(1))
    draft: Draft = field(default_factory=Draft)
    path: str = ""
    """Where this turn's steps go in the journal. A tool is given the turn with its own call's path."""
    callers: tuple[str, ...] = ()
    """The agents that delegated to this one, outermost first."""
    outside: OutsideText = field(default_factory=OutsideText)
    """The outside text that this turn, its callers and its delegates have read."""
    grounding: Grounding = field(default_factory=Grounding)
    """What the documents have given this turn and its delegates."""
    work: Work = field(default_factory=Work)
    """What this turn and its delegates are busy with."""
    confirmed: bool = False
    """For a tool: the sender has seen this very call, and said yes."""
    resolve_rights: Callable[[], Awaitable[Rights]] | None = None
    """Gives the sender's rights as they are now, or raises `Refused`. None if they cannot change."""
    files: list[File] = field(default_factory=list)
    """To go out with the reply. Add one with `attach`."""
    began: float = field(default_factory=time.perf_counter)
    trace: list[Traced] = field(default_factory=list)
    """Where the time went, in this turn and its delegates."""
    acting: str = ""
    """The delegate at work, if that is not the agent."""
    callers_tools: Sequence[Tool] = ()
    """Tools that whoever sent the message runs itself. A call to one ends the turn, and is its last message."""
    resumed_with: Sequence[Message] = ()
    """The calls to those that were made since the user's message, and their results."""
    output_format: OutputFormat | None = None
    """The JSON that the answer must be. Delegates are not bound by it."""
    output_type: OutputType[object] | None = None
    """The type that the answer is validated as. Set it with `expect`."""
    tool_choice: ToolChoice | None = None
    """The call that the model must make. It binds only the first round, or the turn could never end."""
    is_retry: bool = False
    """The sender used `/retry`, so the message is an earlier one that is to be answered anew."""
    stop_sequence: str = ""
    """Which of the agent's `stop` texts ended the answer, if the provider says so."""
    withheld: bool = False
    """An interceptor has decided that there is no reply."""

    @property
    def text(self) -> str:
        return self.origin.text

    @property
    def provenance(self) -> Provenance:
        """Of the words that the model chooses now. A tool that keeps them for later keeps this with them."""
        return "tainted" if self.outside.in_view and not self.confirmed else "trusted"

    def expect(self, output: OutputType[object]) -> None:
        """Have the answer be JSON that `output` can parse. The model is asked again if it is not."""
        self.output_type = output
        self.output_format = output.format
        self.transient.append(output.instruction)

    def says_nothing(self, reply: str) -> bool:
        """Whether this reply is the model's way to leave an unprompted message, such as a schedule's, unanswered."""
        return (
            self.origin.unprompted and SILENCE in reply.replace("\\", "") and not without_silence(reply).strip("*`. \n")
        )

    def without_marker(self, reply: str) -> str:
        """The reply to show. A model that was offered `SILENCE` sometimes writes it beside a report."""
        return without_silence(reply) if self.origin.unprompted and not self.says_nothing(reply) else reply

    async def refresh_rights(self) -> None:
        """Take in a ban or a downgrade that came while the turn ran. Raises `Refused`."""
        if self.resolve_rights:
            self.rights = self.rights.intersection(await self.resolve_rights())
        if not self.rights.agents.permits(self.agent.name):
            raise Refused(f"You may no longer use the agent `{self.agent.name}`.")

    async def attach(self, file: File) -> None:
        """Send a file with the reply, also if the turn is resumed after a crash."""
        if file not in self.files:
            if len(self.files) >= MAX_FILES or sum(len(each.data) for each in (*self.files, file)) > MAX_FILE_BYTES:
                raise Refused(f"A reply carries at most {MAX_FILES} files, of {MAX_FILE_BYTES // 2**20} MB in all.")
            self.files.append(file)
            await self.journal.record(f"file {len(self.files)}", file)

    def recall_files(self) -> None:
        while file := self.journal.recall(f"file {len(self.files) + 1}", File):
            self.files.append(file)

    def traced(self, stage: str, subject: str, started: float) -> None:
        """Note work that began at `started`, by `time.perf_counter`, and ends now."""
        self.trace.append(
            (stage, subject, int((started - self.began) * 1e6), int((time.perf_counter() - started) * 1e6))
        )

    def tally(self, seconds: float) -> Tally:
        outcomes = self.outcomes
        model = (self.outcome or outcomes[-1]).model if outcomes else ""
        usage = sum((outcome.usage for outcome in outcomes), Usage())
        return Tally(
            model, usage, sum([each.cost for each in outcomes]), sum([each.rounds for each in outcomes]), seconds
        )

    def worth_keeping(self, now: float, failure: BaseException | None, *, stopped: bool = False) -> Exchange | None:
        """A turn that ends early keeps its tool calls, which had effects, and what it had said when it was stopped.

        If a person `stopped` it, their messages stay even with no answer, and are marked as unanswered.
        Nothing is kept of a request that the provider refused, as it would refuse every later one too.
        """
        if isinstance(failure, ModelError) and failure.fault in ("rejected", "overflow"):
            return None
        exchange = Exchange.of(
            [*self._lasting_messages(stopped), AssistantMessage(self.draft.unfinished)], self.origin.sender, now
        )
        exchange.outside |= self.outside.in_view
        fewest = 1 if self.withheld or (stopped and not self.is_retry) else 2  # a retried question is there already
        return exchange if len(exchange.messages) >= fewest else None

    def _lasting_messages(self, stopped: bool) -> list[Message]:
        """The messages without what was for this turn only, and then without reasoning, which may repeat it."""
        kept = with_stubs(self.messages, self.stubs) if self.stubs else list(self.messages)
        if any(self.transient) and kept and isinstance(kept[0], UserMessage):
            kept[0] = structs.replace(kept[0], notes="\n".join(filter(None, self.notes)))
        if stopped:
            kept = [
                structs.replace(each, notes=f"{each.notes}\n{_STOPPED_NOTE}".lstrip())
                if isinstance(each, UserMessage)
                else each
                for each in kept
            ]
        if kept == self.messages:
            return kept
        return [structs.replace(each, opaque=None) if isinstance(each, AssistantMessage) else each for each in kept]

    def answered_by(self) -> list[Outcome]:
        """The outcomes in which a model had its say, ending with the one that the turn's own agent was left with."""
        return sorted((o for o in self.outcomes if o.rounds or o.fault), key=lambda outcome: outcome is self.outcome)

    def new_outcome(self, route: Route) -> Outcome:
        return Outcome(
            turn=self.id,
            session=self.origin.session,
            sender=self.origin.sender,
            agent=self.agent.name,
            question=self.text,
            classification=self.classification,
            model=route.model.id,
            reason=route.reason,
            candidates=route.candidates,
        )
