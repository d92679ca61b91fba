"""Answering questions about tool calls, from chat and from the shell."""

from argparse import ArgumentParser, Namespace
from collections.abc import AsyncGenerator

from sixgate.gateway import AdminCommand, CommandCall, Host, notice
from sixgate.gateway.text import moment

_ALWAYS = "always"


async def approve(call: CommandCall) -> str:
    """Answer `/approve`."""
    words = call.argument.lower().split()
    code = " ".join(word for word in words if word != _ALWAYS)
    if _ALWAYS in words:
        allowed = await call.decide(code, approved=True, always=True)
        return notice(t"I will not ask you about `{allowed}` for the rest of this conversation.")
    tool = await call.decide(code, approved=True)
    return notice(t"Approved `{tool}`.")


async def deny(call: CommandCall) -> str:
    """Answer `/deny`."""
    tool = await call.decide(call.argument, approved=False)
    return notice(t"Denied `{tool}`.")


async def _approvals(host: Host, args: Namespace) -> AsyncGenerator[str]:
    if args.approve or args.deny:
        code = args.approve or args.deny
        question = await host.approvals.decide_as_operator(code, "yes" if args.approve else "no", by="the command line")
        yield f"{'Approved' if args.approve else 'Denied'} {question.tool}."
        return
    questions = await host.approvals.pending()
    for question in questions:
        why = "waits for their own yes" if question.consent else question.reason
        yield f"{question.code}  {question.sender} in {question.place}, until {moment(question.expires_at)}: {why}"
        yield f"    {question.call}"
    if not questions:
        yield "No call is waiting."


def _arguments(parser: ArgumentParser) -> None:
    answer = parser.add_mutually_exclusive_group()
    answer.add_argument("--approve", metavar="CODE", help="let the call with this code run")
    answer.add_argument("--deny", metavar="CODE", help="refuse the call with this code")


ADMIN = [AdminCommand("approvals", "list, approve or deny the tool calls that wait", _approvals, _arguments)]
