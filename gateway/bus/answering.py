"""From claimed messages to the one transaction that ends their turn, whatever happens in between."""

import logging
from collections.abc import Awaitable, Callable

import trio
from msgspec import structs

from sixgate.gateway.access.rights import Rights
from sixgate.gateway.bus.commands import Call, run_command
from sixgate.gateway.bus.journal import StoredJournal
from sixgate.gateway.bus.previews import Previews
from sixgate.gateway.bus.shared import Shared
from sixgate.gateway.errors import ModelError, ModelFault, Refused
from sixgate.gateway.history import AssistantMessage, Conversation, Exchange, Message, well_formed
from sixgate.gateway.messages import Incoming, ReplyKind
from sixgate.gateway.store.outbox import Delivery, Reply
from sixgate.gateway.store.turns import SUSPECT_AFTER, Claim, Ending
from sixgate.gateway.text import message_tokens, valid_unicode
from sixgate.gateway.turn.draft import Draft
from sixgate.gateway.turn.loop import run_turn
from sixgate.gateway.turn.state import Turn

log = logging.getLogger(__name__)

StopEarlier = Callable[[str | None], Awaitable[int]]

_COMMAND_SECONDS = 900
_SET_ASIDE = "I kept crashing while working on your message, so I have set it aside. Please try wording it differently."
_FAULTS: dict[ModelFault, str] = {
    "unavailable": "I could not reach the model. Please try again shortly.",
    "rate_limit": "The model is busy right now. Please try again shortly.",
    "timeout": "The model took too long to answer. Please try again.",
    "broken": "The model's answer was empty or broke off. Please try again.",
    "overflow": "That is too long for the model. Send less, or start afresh with /new.",
    "auth": "The model's provider refused this bot's key. Please tell the bot's owner.",
    "billing": "This bot's account with the model's provider is out of credit. Please tell the bot's owner.",
    "rejected": "The model's provider rejected that request. Try rewording it, or start afresh with /new.",
}


class Answering:
    def __init__(self, shared: Shared, claim: Claim, conversation: Conversation, previews: Previews) -> None:
        self.lease = claim.lease
        self._shared, self._claim, self._conversation, self._previews = shared, claim, conversation, previews
        self._message = _joined(claim.messages)
        self._journal = StoredJournal(shared, claim, self._message)
        self._scope = trio.CancelScope()
        self._turn: Turn | None = None
        self._poisoned = False

    def stop(self) -> None:
        self._scope.cancel()

    async def run(self, stop_earlier: StopEarlier) -> Delivery | None:
        reply = None
        try:
            with self._scope:
                await trio.lowlevel.checkpoint_if_cancelled()
                reply = await self._reply(stop_earlier)
            delivery = await self._journal.finish(self._ending(reply))
        except trio.Cancelled:
            await self._journal.release()
            raise
        if self._turn:
            self._shared.reviews.start(self._turn.outcomes)
        return delivery

    async def _reply(self, stop_earlier: StopEarlier) -> Reply:
        shared, claim, message = self._shared, self._claim, self._message
        kind: ReplyKind = "notice" if claim.is_command else "answer"
        try:
            if claim.crashes > SUSPECT_AFTER:
                log.error("%s: setting aside a message that was present at %d crashes", message.session, claim.crashes)
                raise Refused(_SET_ASIDE)
            if claim.is_command:
                text = await _command(shared, self.lease.session, message, stop_earlier, self._conversation)
            else:
                text = await self._converse(await _rights(shared, message))
        except Exception as error:
            self._poisoned = isinstance(error, ModelError) and error.fault in ("rejected", "overflow")
            kind, text = "failure", _explained(error, message)
        return _reply(shared, text, kind, claim.messages)

    async def _converse(self, rights: Rights) -> str:
        host, message, conversation = self._shared.host, self._message, self._conversation
        agent = host.agents.get(conversation.choices.get("agent", ""))
        if agent is None or not rights.agents.permits(agent.name):
            agent = host.agents[host.people.permissions.agent_for(message.session)]
        turn_id = f"{self.lease.session}.{self.lease.turn}"
        self._turn = turn = Turn(
            id=turn_id, origin=message, agent=agent, rights=rights, conversation=conversation, journal=self._journal
        )
        async with self._previews.showing(message.session, turn.draft if rights.stream else Draft()):
            return await run_turn(host.engine, turn)

    def _ending(self, reply: Reply | None) -> Ending:
        conversation, exchange = self._conversation, None
        if messages := self._worth_keeping(reply):
            exchange = Exchange(self.lease.turn, tuple(messages), message_tokens(messages))
            conversation.exchanges.append(exchange)
        return Ending(
            at=self._shared.host.now(),
            sender=self._message.sender,
            reply=reply,
            exchange=exchange,
            window_start=conversation.exchanges[0].seq if conversation.exchanges else self.lease.turn,
            choices=conversation.choices,
            set_aside=self._claim.crashes > SUSPECT_AFTER,
        )

    def _worth_keeping(self, reply: Reply | None) -> list[Message]:
        """A turn that ends early keeps its tool calls, which had effects, and what it had said when it was stopped.

        Nothing is kept of a request that the provider refused, as it would refuse every later one too.
        """
        if self._turn is None or self._poisoned:
            return []
        stopped_at = [AssistantMessage(self._turn.draft.unfinished)] if reply is None else []
        messages = well_formed(self._turn.messages + stopped_at)
        return messages if len(messages) > 1 else []


async def run_immediate(shared: Shared, session: int, message: Incoming, stop_earlier: StopEarlier) -> Reply:
    try:
        return _reply(shared, await _command(shared, session, message, stop_earlier, None), "notice", [message])
    except Exception as error:
        return _reply(shared, _explained(error, message), "failure", [message])


async def _command(
    shared: Shared, session: int, message: Incoming, stop_earlier: StopEarlier, conversation: Conversation | None
) -> str:
    call = Call(
        message=message,
        rights=await _rights(shared, message),
        session=session,
        approvals=shared.approvals,
        stop_earlier=stop_earlier,
        held=conversation,
    )
    with trio.fail_after(_COMMAND_SECONDS):
        return (await run_command(shared.host.commands, call)).strip() or "Done."


async def _rights(shared: Shared, message: Incoming) -> Rights:
    """Resolved again, since a message can wait through a ban or a change of config."""
    rights = await shared.host.people.permissions.resolve(message.sender, message.session, message.private)
    if rights is None:
        raise Refused("You no longer have access to this bot.")
    return rights


def _reply(shared: Shared, text: str, kind: ReplyKind, messages: list[Incoming]) -> Reply:
    host = shared.host
    return Reply(
        host.config.redact(valid_unicode(text)), kind, tuple([message.id for message in messages]), int(host.now())
    )


def _explained(error: Exception, message: Incoming) -> str:
    if isinstance(error, ModelError):
        return _FAULTS[error.fault]
    if isinstance(error, Refused):
        log.info("%s: refused %s: %s", message.session, message.sender, error)
        return str(error)
    log.error("%s: the turn failed", message.session, exc_info=error)
    return "Something went wrong on my side, and it is in the log. Please try again."


def _joined(messages: list[Incoming]) -> Incoming:
    if len(messages) == 1:
        return messages[0]
    return structs.replace(messages[-1], text="\n\n".join(message.text for message in messages))
