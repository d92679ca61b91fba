"""What stays of a turn: its record, and the words of a message that was stopped before any model read it."""

import logging
from typing import Any

import trio
from msgspec import structs

from sixgate.gateway.bus.channel import Channel
from sixgate.gateway.bus.inbound import MessageReader
from sixgate.gateway.pipeline.journal import Journal
from sixgate.gateway.pipeline.turn import Turn
from sixgate.gateway.store.database import Database
from sixgate.gateway.store.turns import Lease
from sixgate.gateway.turn.engine import Engine, named
from sixgate.gateway.turn.interceptors import lets_through
from sixgate.gateway.turn.loop import mark_outside_text
from sixgate.gateway.values.history import Exchange, UserMessage
from sixgate.gateway.values.messages import Incoming
from sixgate.gateway.values.models import Usage
from sixgate.gateway.values.outcomes import TurnEnding, TurnRecord

log = logging.getLogger(__name__)

_REPORT_SECONDS = 30


def record_of(turn: Turn, ending: TurnEnding, told: str) -> TurnRecord:
    """What /why, /retry, verdicts and transcripts go by."""
    bare = [
        structs.replace(o, question="" if o.question == turn.text else o.question, answer="")
        for o in turn.answered_by()
    ]
    unfinished = [each for each in turn.outcomes if not (each.rounds or each.fault)]
    # An interceptor took the message away, perhaps to someone else's conversation, whose erasure would miss this copy.
    is_taken_away = ending == "withheld" and not (turn.messages or turn.outcomes)
    return TurnRecord(
        "" if is_taken_away else turn.text,
        bare,
        trace=turn.trace,
        provenance=turn.origin.provenance,
        sources=turn.grounding.sources,
        unanswered=turn.grounding.unanswered,
        agent=turn.agent.name,
        group="" if turn.origin.private else f"{turn.origin.session.channel}:{turn.origin.session.chat}",
        documents=turn.grounding.documents,
        ending=ending,
        told=told,
        unfinished=[structs.replace(each, question="") for each in unfinished if each.usage != Usage()],
        files=[each.name for each in turn.files] if ending == "answered" else [],
    )


async def report_end(engine: Engine, message: Incoming, ending: TurnEnding, journal: Journal) -> None:
    """Tell the context sources how an unprompted message's turn ended, since no person waits to see that."""
    for source in engine.context:
        try:
            with trio.fail_after(_REPORT_SECONDS):
                await source.ended(message, ending, journal)
        except Exception:
            log.exception("the context source %s failed", named(source))


async def stopped_words(
    engine: Engine, channel: Channel[Any], turn: Turn, store: Database, lease: Lease
) -> Exchange | None:
    """A new turn's message for history, checked like any other. None if an interceptor keeps it from the model.

    Attachments stay unread, since reading them is slow or paid work of the kind that was stopped.
    """
    if turn.origin.attachments:
        turn.notes.append("[What was attached has not been read, and would have to be sent again.]")
        turn.origin = structs.replace(turn.origin, text=turn.text or "(An attachment.)", attachments=())
    reader = MessageReader(engine, channel, turn)
    await reader.read_thread(store, lease)
    await reader.read(thread_files=False)
    if not await lets_through(engine, turn):
        return None
    await mark_outside_text(engine, turn)
    turn.messages.append(UserMessage(turn.text, "\n".join(turn.notes), provenance=turn.origin.provenance))
    return turn.worth_keeping(engine.now(), None, stopped=True)
