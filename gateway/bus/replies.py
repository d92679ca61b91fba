"""What a sender is told."""

import logging
from collections.abc import Sequence

from sixgate.gateway.store.inbox import Admitted, Fate
from sixgate.gateway.store.outbox import Reply
from sixgate.gateway.turn.engine import Engine
from sixgate.gateway.turn.loop import CUT_OFF, NO_ANSWER
from sixgate.gateway.values.errors import ModelError, ModelFault, Refused, first_error
from sixgate.gateway.values.loggable import loggable
from sixgate.gateway.values.messages import Incoming, ReplyKind
from sixgate.gateway.values.notices import notice, notice_of
from sixgate.gateway.values.text import valid_unicode

log = logging.getLogger(__name__)

FAULTS: dict[ModelFault, str] = {
    "unavailable": notice("I could not reach the model. Please try again shortly."),
    "rate_limit": notice("The model is busy right now. Please try again shortly."),
    "timeout": notice("The model took too long to answer. Please try again."),
    "broken": notice("The model's answer was empty or broke off. Please try again."),
    "overflow": notice("That is too long for the model. Send less, or start afresh with /new."),
    "auth": notice("The model's provider refused this bot's key. Please tell the bot's owner."),
    "billing": notice("This bot's account with the model's provider is out of credit. Please tell the bot's owner."),
    "rejected": notice("The model's provider rejected that request. Try rewording it, or start afresh with /new."),
}
"""What a sender is told for each way in which a model can fail."""

UNREAD_NOT_KEPT = notice("I have not kept any attachment that was still unread.")


def reply_to(
    engine: Engine, messages: Sequence[Incoming], text: str, kind: ReplyKind, turn: int | None = None
) -> Reply:
    # A platform shows the reply under the last of these, and knows an edited message only by its first id.
    edits = [message.id for message in messages if message.edits]
    answers = (*edits, *dict.fromkeys([message.edits or message.id for message in messages]))
    sender = "" if messages[0].private else messages[0].sender
    return Reply(engine.redact(valid_unicode(text)), kind, answers, int(engine.now()), turn, sender=sender)


def with_closing_notice(answer: str) -> str:
    """An answer is built up as plain text, so a notice that the turn loop ended it with is marked again here."""
    for ending in (CUT_OFF, NO_ANSWER):
        if answer.endswith(ending):
            return answer.removesuffix(ending) + ending
    return answer


def kept_after_stop(messages: Sequence[Incoming]) -> str:
    """For a sender's further messages. It holds whether or not the stopped turn had begun to act on them."""
    text = notice(
        "I have stopped working on this. What you wrote stays in our conversation, so you need not repeat it."
    )
    if any(message.attachments for message in messages):
        return text + " " + UNREAD_NOT_KEPT
    return text


def why_not_queued(admitted: Admitted, fate: Fate) -> str:
    if fate == "queue full":
        return notice(
            "This chat's queue is full, so I did not take that message. Please resend it once I have caught up."
        )
    limit = admitted.per_minute
    return notice(t"You are over your limit of {limit:g} messages a minute, so I am skipping some. Resend them later.")


def explained(group: Exception, message: Incoming) -> str:
    """A plain sentence for the sender. The details go to the log, as they may hold what a user should not see."""
    error = first_error(group)
    if isinstance(error, ModelError):
        return FAULTS[error.fault]
    if isinstance(error, Refused):
        log.info("%s: refused %s: %s", message.session, message.sender, loggable(error))
        return notice_of(error)
    log.error("%s: the turn failed: %s", message.session, loggable(error), exc_info=group)
    return notice("Something went wrong on my side, and it is in the log. Please try again.")
