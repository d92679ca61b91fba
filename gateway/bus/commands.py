"""Recognising and running chat commands."""

import re
from collections.abc import Awaitable, Callable, Mapping
from dataclasses import dataclass

from sixgate.gateway.access.rights import Rights
from sixgate.gateway.bus.approvals import Approvals
from sixgate.gateway.errors import Refused
from sixgate.gateway.extend.parts import Command
from sixgate.gateway.history import Conversation
from sixgate.gateway.messages import Incoming

# A path such as /etc/hosts is text.
_COMMAND = re.compile(r"/([A-Za-z][A-Za-z0-9_]{0,31})(?:\s|$)")


def command_name(text: str) -> str | None:
    match = _COMMAND.match(text)
    return match[1].lower() if match else None


@dataclass(kw_only=True)
class Call:
    """The `CommandCall` that a command is given."""

    message: Incoming
    rights: Rights
    session: int
    approvals: Approvals
    stop_earlier: Callable[[str | None], Awaitable[int]]
    held: Conversation | None

    @property
    def argument(self) -> str:
        return "".join(self.message.text.split(maxsplit=1)[1:]).strip()

    @property
    def conversation(self) -> Conversation:
        if self.held is None:
            raise RuntimeError("an immediate command runs beside the turn that has the conversation")
        return self.held

    async def decide(self, code: str, *, approved: bool) -> str:
        return await self.approvals.decide(self.session, self.message, self.rights, code, approved)

    async def stop(self, *, everyone: bool) -> int:
        return await self.stop_earlier(None if everyone else self.message.sender)


async def run_command(commands: Mapping[str, Command], call: Call) -> str:
    name = command_name(call.message.text) or ""
    if name not in commands:
        raise Refused(f"There is no command /{name}. See /help.")
    if problem := commands[name].refusal(call.rights, private=call.message.private):
        raise Refused(problem)
    return await commands[name].run(call)
