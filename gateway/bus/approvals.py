"""Asking people about tool calls, in any channel."""

import logging
from collections.abc import Callable

import trio
from msgspec import structs

from sixgate.gateway.access.people import People
from sixgate.gateway.access.permissions import Permissions
from sixgate.gateway.bus.messenger import Messenger
from sixgate.gateway.store.audit import AuditEntry
from sixgate.gateway.store.database import Bell, Database
from sixgate.gateway.values.approvals import ApprovalRequest, Response, may_approve
from sixgate.gateway.values.errors import Refused
from sixgate.gateway.values.messages import Button, Incoming, SessionKey
from sixgate.gateway.values.notices import notice
from sixgate.gateway.values.rights import Rights
lazy from sixgate.gateway.store import approvals
lazy from sixgate.gateway.store.approvals import Question

log = logging.getLogger(__name__)

_TOPIC = "approvals"
_MOST_TOLD = 20
_PLAIN_ANSWERS = {"yes": "/approve", "no": "/deny"}
_CLOCK_SECONDS = 1  # platforms give a message's time in whole seconds
_NOTHING_WAITS = notice("Nothing here is waiting for that answer. It may have expired or been answered already.")


class Approvals:
    """Questions and answers are in the store, so both outlast a restart."""

    def __init__(
        self, store: Database, people: People, messenger: Messenger, seconds: float, now: Callable[[], float]
    ) -> None:
        self._store = store
        self._people = people
        self._messenger = messenger
        self._seconds = seconds
        self._now = now

    async def pending(self) -> list[Question]:
        """The questions that wait for an answer, oldest first."""
        return await self._store.run(approvals.open_questions, self._now())

    async def ask(self, session: int, message: Incoming, path: str, request: ApprovalRequest) -> Response:
        """Put a question and wait. One for an approver waits even if none can be told, since the console shows it."""
        store = self._store
        if request.consent and not self._messenger.buses[message.session.channel].channel.can_ask(message.session):
            return "nobody"
        question = await store.persist(approvals.ask, session, path, message, request, self._now(), self._seconds)
        with trio.move_on_after(max(question.expires_at - self._now(), 0)), Bell(store, _TOPIC, question.code) as bell:
            if await store.persist(approvals.is_open, question.code):
                await (self._ask_sender if question.consent else self._ask_approvers)(question, message)
            while await store.persist(approvals.is_open, question.code):
                await bell.wait()
        return await store.persist(approvals.close, question.code)

    async def decide(self, session: int, message: Incoming, rights: Rights, code: str, response: Response) -> Question:
        """Take a person's answer, in the question's own chat or, with its code, in private. Raises `Refused`."""
        if code and message.private:
            here = await self.pending()
        else:
            here = await self._store.run(approvals.open_in_chat, session, self._now())
        meant = [each for each in here if (each.code == code.lower() if code else each.session == session)]
        theirs = [each for each in meant if _may_answer(each, message.sender, rights, response)]
        if not (code or meant) and message.private:  # without its code, they might answer one that they have not seen
            theirs = [each for each in await self.pending() if _may_answer(each, message.sender, rights, response)]
        if len(theirs) > 1 or (theirs and not meant):
            codes = ", ".join(f"`{question.code}`" for question in theirs)
            raise Refused(notice(t"Say which one, by its code: {codes}."))
        if meant and not theirs:
            if meant[0].consent:
                raise Refused(notice("That is not yours to answer. Only the person whose message led to it can."))
            raise Refused(notice("That is not yours to answer. Only an approver can."))
        if not theirs:
            raise Refused(_NOTHING_WAITS)
        await self._record(theirs[0], response, message.sender, str(message.session))
        return theirs[0]

    async def as_command(self, message: Incoming) -> Incoming:
        """A plain "yes" or "no" from someone whose yes is awaited in that session, as the command that it means."""
        command = _PLAIN_ANSWERS.get(message.text[:10].strip(" .!").lower())
        if command is None or message.overheard or message.provenance != "trusted" or len(message.text) > 10:
            return message
        here = (message.sender, str(message.session))
        # A yes that was typed before the question was put is an answer to something else.
        asked_by = message.sent_at + _CLOCK_SECONDS
        for question in await self.pending():
            if question.consent and (question.sender, question.place) == here and question.asked_at <= asked_by:
                return structs.replace(message, text=command)
        return message

    async def decide_as_operator(self, code: str, response: Response, *, by: str) -> Question:
        """The operator can answer for any approver, and can refuse but not consent for a sender. Raises `Refused`."""
        question = next((each for each in await self.pending() if each.code == code.lower()), None)
        if question is None:
            raise Refused(_NOTHING_WAITS)
        if question.consent and response != "no":
            raise Refused(f"Only {question.sender} can say yes to that.")
        await self._record(question, response, by, "")
        return question

    async def _record(self, question: Question, response: Response, by: str, place: str) -> None:
        if response == "always" and not question.consent:
            raise Refused(
                notice(t"This tool call can be approved only for this once. Send `/approve {question.code}`.")
            )
        if not await self._store.run(approvals.decide, question.code, response, sync=True):
            raise Refused(_NOTHING_WAITS)
        log.info("%s answered %s to the call %s", by, response, question.code)
        detail = f"{question.code} always" if response == "always" else question.code
        detail += f" for {question.sender}"
        await self._people.audit.add(
            AuditEntry(int(self._now()), by, place, "denied" if response == "no" else "approved", question.tool, detail)
        )
        await self._store.announce(_TOPIC, question.code)

    async def _ask_sender(self, question: Question, message: Incoming) -> None:
        code = question.code
        addressee = "" if message.private else f"`{message.sender}`: "
        heading = notice(
            t"I have read text that you did not write ({question.reason}), and it could have tricked me into "
            t"the action below. Shall I go ahead?"
        )
        always = notice(t"`/approve {code} always` allows `{question.consent}` for the rest of this conversation.")
        text = addressee + self._put(heading, question) + " " + always
        buttons = (
            Button(notice("Approve"), f"/approve {code}"),
            Button(notice("Always"), f"/approve {code} always"),
            Button(notice("Deny"), f"/deny {code}"),
        )
        await self._messenger.tell(
            message.session,
            text,
            once=_notice_name(question),
            to=message.sender,
            buttons=buttons,
            about=[message.sender],
        )

    async def _ask_approvers(self, question: Question, message: Incoming) -> None:
        messenger, once = self._messenger, _notice_name(question)
        name = " ".join(message.sender_name.replace("`", "").split())[:64]
        who = f"{name} ({message.sender})" if name else message.sender
        reason = f" ({question.reason})" if question.reason else ""
        if message.private:
            heading = notice(t"A tool call for `{who}` in their private chat needs approval{reason}:")
        else:
            heading = notice(t"A tool call for `{who}` in `{question.place}` needs approval{reason}:")
        text = self._put(heading, question)
        buttons = (
            Button(notice("Approve"), f"/approve {question.code}"),
            Button(notice("Deny"), f"/deny {question.code}"),
        )
        approver_here = await self._approver_here(question, message)
        if approver_here or not message.private:
            await messenger.tell(
                message.session,
                text,
                once=once,
                to=approver_here or message.sender,
                buttons=buttons,
                about=[message.sender],
            )
        else:
            asked = notice("That needs approval, so I have asked for it.")
            await messenger.tell(message.session, asked, once=once, to=message.sender)
        if not approver_here:
            chats = await self._chats_of_approvers(question)
            for approver, chat in chats.items():
                await messenger.tell(chat, text, once=once, to=approver, buttons=buttons, about=[message.sender])
            if not chats:
                log.warning("%s: a call waits for approval; see `sixgate approvals` or the console", message.session)

    def _put(self, heading: str, question: Question) -> str:
        """The call is shown outside any notice, so that no translation or rewording can hide it."""
        minutes = max(round((question.expires_at - self._now()) / 60), 1)
        how = notice(t"Send `/approve {question.code}` or `/deny {question.code}` within {minutes} min.")
        return heading + f"\n\n```\n{question.call}\n```\n\n" + how

    async def _approver_here(self, question: Question, message: Incoming) -> str:
        """An approver in the chat, if any. Platforms do not all list a group's members, so recent speakers count."""
        store = self._store
        present = set() if message.private else await store.persist(approvals.recent_senders, question.session)
        for person in (message.sender, *present):
            if await _is_approver(self._people.permissions, person, question, message.session, message.private):
                return person
        return ""

    async def _chats_of_approvers(self, question: Question) -> dict[str, SessionKey]:
        """Of those whom the config or a grant names, owners first. A platform's own groups cannot be listed."""
        permissions, chats = self._people.permissions.in_force, dict[str, SessionKey]()
        roster = permissions.roster
        channels = {platform: channel for channel, platform in roster.platforms.items()}
        members = (person for group in roster.members.values() for person in group)
        named = (*permissions.owners(), *roster.listed, *permissions.granted, *roster.people, *members)
        for person in dict.fromkeys(named):
            channel = channels.get(person.partition(":")[0])
            if channel is None or person.endswith(":*") or len(chats) >= _MOST_TOLD:
                continue
            is_approver = await _is_approver(permissions, person, question, SessionKey(channel, ""), private=True)
            if is_approver and (chat := await self._messenger.private_chat(person)):
                chats[person] = chat
        return chats


async def _is_approver(
    permissions: Permissions, person: str, question: Question, session: SessionKey, private: bool
) -> bool:
    try:
        rights = await permissions.resolve(person, session, private)
    except Refused:
        return False
    return rights is not None and may_approve(rights, question.approvers)


def _notice_name(question: Question) -> str:
    """A question that got a new deadline is put again."""
    return f"approval {question.code} {question.expires_at:.0f}"


def _may_answer(question: Question, person: str, rights: Rights, response: Response) -> bool:
    """Anyone may withdraw their own call, and an approver may refuse any. A yes must come from whoever was asked."""
    is_sender, is_approver = person == question.sender, may_approve(rights, question.approvers)
    if response == "no":
        return is_sender or is_approver
    return is_sender if question.consent else is_approver
