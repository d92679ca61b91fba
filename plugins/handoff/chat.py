"""The chat commands and the model's tool."""

from functools import cached_property

import trio
from msgspec import structs

from sixgate.gateway import Command, CommandCall, Host, Refused, Tool, Turn, notice, tool
from sixgate.plugins.handoff import wording
from sixgate.plugins.handoff.diversion import Diversion
from sixgate.plugins.handoff.settings import HandoffSettings
from sixgate.plugins.handoff.team import Team
lazy from sixgate.plugins.handoff.handoffs import Handoffs


class HandoffChat:
    """Hand-offs as they are reached from a chat."""

    def __init__(self, host: Host) -> None:
        self._host = host
        self._diversion = host.shared(Diversion)
        self._team = host.shared(Team)
        self._hours = host.section("handoff", HandoffSettings).hours

    @cached_property
    def _handoffs(self) -> Handoffs:
        return self._host.shared(Handoffs)

    def commands(self) -> list[Command]:
        """All pass the lane by, since they must not wait for the turn that they are to silence."""
        team = self._team.includes
        return [
            Command("human", notice("ask for a person from the team"), self._human, immediate=True),
            Command("release", notice("give a conversation back to the bot"), self._release, immediate=True),
            Command("takeover", notice("Answer in place of the bot"), self._take_over, immediate=True, needs=team),
            Command("reply", notice("Write to someone who needs a human"), self._reply, immediate=True, needs=team),
            Command(
                "handoffs", notice("List who needs a human"), self._list, immediate=True, personal=True, needs=team
            ),
        ]

    def tool(self) -> Tool:
        """The tool takes no arguments, so that no words of the model's choosing reach the team."""

        async def ask_human(turn: Turn) -> str:
            """Hand this chat to a human, if the user asks for one."""
            await self._handoffs.call(turn.origin, "model")
            await trio.lowlevel.checkpoint()  # the call has stopped this turn, which must not pay for another round
            return "The team has been called, and the user has been told."

        def offered(turn: Turn) -> bool:
            return turn.rights.commands.permits("human", "/human") and self._team.can_call(turn.origin)

        return tool(ask_human, group="handoff", offered=offered)

    async def _human(self, call: CommandCall) -> str:
        await self._handoffs.call(call.message, "asked")
        if call.argument or call.message.attachments:
            await self._handoffs.hear(structs.replace(call.message, text=call.argument))
        return wording.called(self._hours)

    async def _take_over(self, call: CommandCall) -> str:
        message = call.message
        handoff = await self._handoffs.take_over(message.sender, await self._meant(call), name=message.sender_name)
        id = handoff.address
        return notice(t"You hold that conversation. Write with `/reply {id} TEXT`, and end with `/release {id}`.")

    async def _reply(self, call: CommandCall) -> str:
        if not call.argument:
            raise Refused(notice("Write it as `/reply ID TEXT`."))
        which, *text = call.argument.split(maxsplit=1)
        handoff = await self._handoffs.reply(call.message.sender, which, "".join(text), message=call.message)
        return notice(t"Your reply is on its way to `{handoff.address}`.")

    async def _release(self, call: CommandCall) -> str:
        if call.argument or await self._diversion.answered_by(call.message):
            await self._handoffs.release(call.message.sender, await self._meant(call))
            return notice("Done.")
        await self._handoffs.withdraw(call.message)
        return wording.BACK

    async def _list(self, call: CommandCall) -> str:
        found = await self._handoffs.listed(call.message.sender)
        rows = [f"- `{wording.title(each)}`" + (f": `{each.holder}`" if each.holder else "") for each in found]
        return "\n".join(rows) or notice("Nobody needs a human right now.")

    async def _meant(self, call: CommandCall) -> int | str:
        which = call.argument or await self._diversion.answered_by(call.message)
        if not which:
            raise Refused(notice("Name the person or chat, such as `telegram:1004`."))
        return which
