"""Asking about a tool call while listening for the sender's next message."""

import trio

from sixgate.gateway.bus.commands import CommandServices
from sixgate.gateway.bus.journal import StoredJournal
from sixgate.gateway.bus.steering import InboxSteering
from sixgate.gateway.pipeline.draft import Draft
from sixgate.gateway.pipeline.work import Work
from sixgate.gateway.store import steering
from sixgate.gateway.values.approvals import ApprovalRequest, Response
from sixgate.gateway.values.errors import ungrouped
from sixgate.gateway.values.messages import Incoming


def is_typed(message: Incoming) -> bool:
    """What a person writes next has no bearing on a job's turn, or on one that a program waits for."""
    return not (message.unprompted or message.awaited)


async def ask(
    services: CommandServices,
    journal: StoredJournal,
    corrections: InboxSteering,
    session: int,
    message: Incoming,
    draft: Draft,
    work: Work,
    path: str,
    request: ApprovalRequest,
) -> Response:
    """A sender who writes something else withdraws the question, or their message would wait until it expired."""

    async def watch(asking: trio.CancelScope) -> None:
        await corrections.sender_writes()
        asking.cancel()

    journal.has_steps = True  # questions are cleared with them
    with ungrouped(), draft.asking(), work.asking(path):
        async with trio.open_nursery() as nursery:
            if is_typed(message):
                nursery.start_soon(watch, nursery.cancel_scope)
            response = await services.approvals.ask(session, message, path, request)
            nursery.cancel_scope.cancel()
            return response
    await services.store.persist(steering.withdraw_question, session, path)
    return "no"
