"""Recognising and running chat commands."""

import re
from collections.abc import Awaitable, Callable, Mapping
from dataclasses import dataclass

import trio
from msgspec import structs

from sixgate.gateway.access.languages import Languages
from sixgate.gateway.bus.approvals import Approvals
from sixgate.gateway.bus.command import Command
from sixgate.gateway.bus.messenger import Messenger
from sixgate.gateway.bus.scoring import Scoring
from sixgate.gateway.pipeline.turn import Turn
from sixgate.gateway.sessions.allowance import Allowance
from sixgate.gateway.store import records
from sixgate.gateway.store.database import Database
from sixgate.gateway.values.approvals import Response
from sixgate.gateway.values.errors import Refused
from sixgate.gateway.values.history import Conversation
from sixgate.gateway.values.messages import Incoming
from sixgate.gateway.values.notices import notice
from sixgate.gateway.values.outcomes import TurnRecord
from sixgate.gateway.values.rights import Rights

StopEarlier = Callable[[str | None], Awaitable[int]]

_SECONDS = 900
# A path such as /etc/hosts is text.
_COMMAND = re.compile(r"/([A-Za-z][A-Za-z0-9_]{0,31})(?:\s|$)")


def command_name(text: str) -> str | None:
    match = _COMMAND.match(text)
    return match[1].lower() if match else None


@dataclass(frozen=True, kw_only=True)
class CommandServices:
    """The commands, and what a `CommandCall` lets them act on."""

    commands: Mapping[str, Command]
    store: Database
    messenger: Messenger
    languages: Languages
    approvals: Approvals
    allowance: Allowance
    scoring: Scoring
    now: Callable[[], float]


@dataclass(kw_only=True)
class Call:
    """The `CommandCall` that a command is given."""

    services: CommandServices
    session: int
    message: Incoming
    rights: Rights
    stop_earlier: StopEarlier
    in_lane: Turn | None = None
    to_retry: records.Found | None = None
    handed_on: Incoming | None = None

    async def run(self) -> str:
        name = command_name(self.message.text) or ""
        command = self.services.commands.get(name)
        if command is None:
            raise Refused(notice(t"There is no command /{name}. See /help."))
        if problem := command.refusal(self.rights, private=self.message.own_session):
            raise Refused(problem)
        with trio.fail_after(_SECONDS):
            if command.personal and not self.message.private:
                text = await self._run_privately(command)
            else:
                text = await self._text_of(command)
        # Commands work when the allowance is full, but not as a way to start a turn.
        starts_turn = self.to_retry or self.handed_on
        if starts_turn and (refusal := await self.services.allowance.refusal(self.message, self.rights)):
            raise Refused(refusal)
        return text

    async def _run_privately(self, command: Command) -> str:
        messenger, message = self.services.messenger, self.message
        chat = await messenger.private_chat(message.sender, through=message.session.channel)
        if chat is None:
            raise Refused(notice(t"The answer to /{command.name} is personal. Please ask me in a private chat."))
        text = await self._text_of(command)
        # The chat may have no session yet, and the one that a notice opens is nobody's.
        await messenger.tell(chat, text, once=f"reply {message.id}", to=message.sender, about=[message.sender])
        return notice("I am answering you privately. If nothing arrives, open a chat with me and ask there.")

    async def _text_of(self, command: Command) -> str:
        text = self.services.languages.for_sender(self.message, await command.run(self))
        return text.strip() or notice("Done.")

    @property
    def argument(self) -> str:
        return "".join(self.message.text.split(maxsplit=1)[1:]).strip()

    @property
    def conversation(self) -> Conversation:
        return self.turn().conversation

    def turn(self) -> Turn:
        if self.in_lane is None:
            raise RuntimeError("an immediate command runs beside the turn that has the conversation")
        return self.in_lane

    async def last_turn(self) -> TurnRecord | None:
        await self.services.scoring.save()
        found = await self._meant_turn()
        return found.record if found else None

    async def rate(self, *, good: bool, reason: str = "", implied: bool = False) -> bool:
        found = await self._meant_turn()
        return found is not None and await self.services.scoring.rate(found, self.message.sender, good, reason, implied)

    async def retry(self) -> bool:
        self.turn()
        self.to_retry = await self.services.store.run(records.find_latest, self.session, None, "")
        if self.to_retry and self.to_retry.record.ending == "withheld" and not self.to_retry.record.question:
            self.to_retry = None
        if self.to_retry and self.to_retry.record.clipped:
            raise Refused(notice("I did not keep that long message, since it was refused. Please send it again."))
        return self.to_retry is not None

    def hand_on(self, delegate: str, text: str) -> None:
        self.handed_on = structs.replace(self.turn().origin, agent=delegate, text=text)

    async def decide(self, code: str, *, approved: bool, always: bool = False) -> str:
        response: Response = "no"
        if approved:
            response = "always" if always else "yes"
        question = await self.services.approvals.decide(self.session, self.message, self.rights, code, response)
        return question.consent if response == "always" else question.tool

    async def stop(self, *, everyone: bool) -> int:
        return await self.stop_earlier(None if everyone else self.message.sender)

    async def _meant_turn(self) -> records.Found | None:
        message = self.message
        return await self.services.store.run(records.find_latest, self.session, message.sender, message.reply_to)
