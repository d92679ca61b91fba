"""From claimed messages to the one transaction that ends their turn, whatever happens in between."""

import logging
from functools import partial
from typing import Any

import trio
from msgspec import structs

from sixgate.gateway.bus.answerer import Answerer
from sixgate.gateway.bus.channel import Channel
from sixgate.gateway.bus.commands import Call, StopEarlier, command_name
from sixgate.gateway.bus.inbound import MessageReader, divert, joined, overhear
from sixgate.gateway.bus.journal import StoredJournal
from sixgate.gateway.bus.meter import StoredMeter
from sixgate.gateway.bus.previews import Previews, TurnPreview
from sixgate.gateway.bus.questions import ask, is_typed
from sixgate.gateway.bus.remains import record_of, report_end, stopped_words
from sixgate.gateway.bus.replies import UNREAD_NOT_KEPT, explained, reply_to, with_closing_notice
from sixgate.gateway.bus.spelling import with_prefix
from sixgate.gateway.bus.steering import InboxSteering
from sixgate.gateway.bus.writes import Writes
from sixgate.gateway.pipeline.draft import Draft
from sixgate.gateway.pipeline.turn import Turn
from sixgate.gateway.pipeline.work import Work
from sixgate.gateway.store import conversations, records, steering
from sixgate.gateway.store.files import Use
from sixgate.gateway.store.outbox import Reply, ReplyFile
from sixgate.gateway.store.posted import Remembered
from sixgate.gateway.store.turns import SUSPECT_AFTER, Claim, Ending, Finished, LeaseLost
from sixgate.gateway.turn.interceptors import before_paid_command
from sixgate.gateway.values.errors import Refused, first_error
from sixgate.gateway.values.events import WORKING_ON
from sixgate.gateway.values.history import Conversation, Exchange, StoredImage, UserMessage, least_trusted
from sixgate.gateway.values.loggable import loggable
from sixgate.gateway.values.messages import STOPPED, ReplyKind
from sixgate.gateway.values.notices import join_notices, notice
from sixgate.gateway.values.outcomes import TurnEnding
from sixgate.gateway.values.rights import Rights
from sixgate.gateway.values.text import clip

log = logging.getLogger(__name__)

_TOLD_CHARACTERS = 2000
_STOPPED = notice("*(Stopped.)*")
_WITHHELD = notice("*(No reply.)*")
_SET_ASIDE = notice(
    "I kept crashing while working on your message, so I have set it aside. Please try wording it differently."
)


class Answering:
    """One claim, while it is being answered."""

    def __init__(
        self, answerer: Answerer, channel: Channel[Any], claim: Claim, conversation: Conversation, previews: Previews
    ) -> None:
        self.lease = claim.lease
        self.steering = InboxSteering(answerer.services.store, answerer.turns.engine, channel, claim)
        self._turns = answerer.turns
        self._engine = answerer.turns.engine
        self._services = answerer.services
        self._claim = claim
        self._conversation = conversation
        self._previews = previews
        self._channel = channel
        self._message = joined(claim.messages)
        writes = Writes(answerer.services.store)
        self._journal = StoredJournal(writes, claim, self._engine.files, self._message.sender)
        links = answerer.turns.permissions.links
        self._meter = StoredMeter(writes, answerer.node, links, durable=True, on_verdict=answerer.alerts.check)
        self._scope = trio.CancelScope()
        self._turn: Turn | None = None
        """Set once a model is to be asked."""
        self._preview: TurnPreview | None = None
        self._failure: Exception | None = None
        self._asker = self._message.sender
        """Whose words the turn answers, and with whom it is erased. After /retry that can be another member."""
        self._retried_images: tuple[StoredImage, ...] = ()
        self._file_use = Use("turn", self.lease.session, self.lease.turn)

    def stop(self) -> None:
        self._scope.cancel()

    def _answered_corrections(self) -> list[steering.Correction]:
        """A stopped turn answers none: /stop has replied to those before it, and a later one is due its own turn."""
        return [] if self._scope.cancelled_caught else self.steering.taken

    def _reply_with(self, text: str, kind: ReplyKind, turn: int | None = None) -> Reply:
        messages = [*self._claim.messages, *(each.message for each in self._answered_corrections())]
        return reply_to(self._engine, messages, text, kind, turn)

    async def run(self, stop_earlier: StopEarlier) -> Finished:
        with self._engine.allowance.during_turn(f"{self.lease.session}.{self.lease.turn}"):
            return await self._run(stop_earlier)

    async def _run(self, stop_earlier: StopEarlier) -> Finished:
        reply = None
        has_begun = self._claim.resumed
        WORKING_ON.set((self._message.session, f"{self.lease.session}.{self.lease.turn}"))
        try:
            with self._scope:
                await trio.lowlevel.checkpoint_if_cancelled()
                has_begun = True
                if self._claim.kind == "overheard":
                    overhear(self._conversation, self._claim.messages)
                else:
                    reply = await self._reply(stop_earlier)
            # Whoever stops a message that still waits has told its sender already.
            if self._scope.cancelled_caught and has_begun and self._has_unread_attachments():
                reply = self._reply_with(self._translated(UNREAD_NOT_KEPT), "notice")
            if self._message.unprompted:
                await report_end(self._engine, self._message, self._how_it_ended(self._turn), self._journal)
            ending = await self._ending(self._in_place_of_preview(reply))
            finished = await self._journal.finish(ending)
        except BaseException as error:
            # Unlike a shutdown, an error counts as a crash.
            await self._journal.release(at_fault=isinstance(error, Exception))
            raise
        if ending.exchange:
            self._engine.allowance.note_exchange(ending.exchange)
        if self._turn:
            self._turns.scoring.start(self._turn, self.lease)
        return finished

    def _has_unread_attachments(self) -> bool:
        if self._claim.kind in ("command", "overheard") or not is_typed(self._message):
            return False
        return bool(self._message.attachments) and not (self._turn and self._turn.messages)

    async def _reply(self, stop_earlier: StopEarlier) -> Reply | None:
        claim, message = self._claim, self._message
        kind: ReplyKind = "answer"
        began = trio.current_time()
        try:
            if claim.crashes > SUSPECT_AFTER:
                log.error("%s: setting aside a message that was present at %d crashes", message.session, claim.crashes)
                raise Refused(_SET_ASIDE)
            await self._journal.load_files()
            turn = self._new_turn(await self._turns.rights_of(message))
            if claim.kind == "command":
                kind, text = await self._command(turn, stop_earlier)
            else:
                text = await self._converse(turn)
        except Exception as error:
            if isinstance(lost := first_error(error), LeaseLost):
                raise lost from None
            self._failure = error
            kind, text = "failure", explained(error, message)
            self._journal.failure = str(text)
        if self._turn and (self._turn.withheld or self._turn.says_nothing(text)):
            return None
        text = self._translated(text)
        text = f"{message.remark}\n\n{text}" if message.remark else text
        reply = self._reply_with(text, kind, self.lease.turn if self._turn else None)
        if self._turn and message.unprompted and kind == "answer":
            remembered = Remembered("a scheduled job's answer", message.sender, self._turn.provenance, in_history=True)
            reply = structs.replace(reply, remembered=remembered)
        if self._turn and (self._turn.files or message.awaited):
            tally = self._turn.tally(trio.current_time() - began) if message.awaited else None
            return structs.replace(reply, stored_files=await self._stored_files(self._turn), tally=tally)
        return reply

    def _translated(self, text: str) -> str:
        return self._services.languages.for_sender(self._message, text)

    def _spelled(self, remark: str) -> str:
        """The outbox respells no command in an answer, so it is done here for our own words that go out in one."""
        return with_prefix(self._translated(remark), self._channel.command_prefix, self._services.commands)

    async def _stored_files(self, turn: Turn) -> tuple[ReplyFile, ...]:
        stored = []
        for each in turn.files:
            file = await self._engine.files.write(self._message.sender, each.data, self._file_use)
            stored.append(ReplyFile(each.name, each.media_type, file))
        return tuple(stored)

    def _in_place_of_preview(self, reply: Reply | None) -> Reply | None:
        """A preview never stays as it is: that of a stopped turn ends as what had been said."""
        shown_as = self._preview.shown_as if self._preview else self._claim.preview
        if self._turn and self._turn.withheld and (shown_as or self._message.awaited or self._channel.awaits_replies):
            reply = self._reply_with(self._translated(_WITHHELD), "notice")
        if reply is None and self._message.awaited:
            return self._reply_with(STOPPED, "failure")
        if not shown_as:
            return reply
        shown = self._preview.text if self._preview else ""
        stopped = self._translated(_STOPPED)
        reply = reply or self._reply_with(f"{shown}\n\n{stopped}".strip(), "answer")
        return structs.replace(reply, replaces=shown_as)

    def _new_turn(self, rights: Rights) -> Turn:
        draft = Draft()
        work = Work()
        return Turn(
            id=f"{self.lease.session}.{self.lease.turn}",
            origin=self._message,
            agent=self._turns.agent_for(self._message, self._conversation, rights),
            rights=rights,
            conversation=self._conversation,
            journal=self._journal,
            meter=self._meter,
            # Not a method of this object, whose cycle with the turn would keep large images until a collection.
            ask_approval=partial(
                ask, self._services, self._journal, self.steering, self.lease.session, self._message, draft, work
            ),
            draft=draft,
            work=work,
            resolve_rights=partial(self._turns.rights_of, self._message),
        )

    async def _converse(self, turn: Turn) -> str:
        messages = [turn.origin] if self._claim.kind == "command" else self._claim.messages
        left, replies = await divert(self._engine, turn, messages)
        if left:
            await self._channel.reserve_reply(self._message)
        self._turn = turn
        if not left:
            turn.withheld = not replies
            return "\n\n".join(map(self._spelled, replies))
        if len(left) < len(messages):
            turn.origin = joined(left)
        draft = turn.draft if turn.rights.stream else Draft()
        self._preview = TurnPreview(self._services.store, self._engine.redact, self._claim, turn.origin, draft)
        turn.recall_files()
        if is_typed(turn.origin) and not turn.origin.agent:
            turn.steering = self.steering
        async with self._previews.showing(self._preview):
            reader = MessageReader(self._engine, self._channel, turn)
            await reader.read_thread(self._services.store, self.lease)
            await reader.read()
            await reader.note_file_authors(self._services.store, self.lease)
            answer = with_closing_notice(await self._turns.answer(turn))
            remarks = [*replies, *reader.remarks, *self.steering.remarks]
            return join_notices("\n\n", [*map(self._spelled, remarks), answer])

    async def _command(self, turn: Turn, stop_earlier: StopEarlier) -> tuple[ReplyKind, str]:
        command = self._services.commands.get(command_name(turn.text) or "")
        if command and command.uses_model:
            await before_paid_command(self._engine, turn.origin)
            await self._channel.reserve_reply(self._message)
        call = Call(
            services=self._services,
            session=self.lease.session,
            message=turn.origin,
            rights=turn.rights,
            stop_earlier=stop_earlier,
            in_lane=turn,
        )
        text = await call.run()
        if call.handed_on:
            turn.origin = call.handed_on
            return "answer", await self._converse(turn)
        return ("answer", await self._retry(turn, call.to_retry)) if call.to_retry else ("notice", text)

    async def _retry(self, turn: Turn, earlier: records.Found) -> str:
        """The new answer takes the old one's place, which comes back if there is no new one."""
        exchanges = self._conversation.exchanges
        replaced = (
            [exchanges.pop()] if exchanges and exchanges[-1].id == earlier.exchange and not exchanges[-1].pinned else []
        )
        record = earlier.record
        turn.is_retry = True
        self._asker = record.sender
        provenance = least_trusted(record.provenance, "trusted" if record.sender == turn.origin.sender else "outside")
        turn.origin = structs.replace(
            turn.origin, text=record.question, quote="", attachments=(), provenance=provenance
        )
        try:
            if replaced and isinstance(question := replaced[0].messages[0], UserMessage):
                [whole] = await self._engine.files.with_images([question])
                assert isinstance(whole, UserMessage)
                turn.images = whole.images
                self._retried_images = question.stored_images
            text = await self._converse(turn)
        except BaseException:
            exchanges += replaced
            raise
        if turn.withheld:
            exchanges += replaced
        return text

    async def _store_images(self, exchange: Exchange) -> None:
        first, *rest = exchange.messages
        if self._retried_images and isinstance(first, UserMessage):  # they stay the first sender's, whoever retries
            exchange.messages = (structs.replace(first, images=(), stored_images=self._retried_images), *rest)
        files = self._engine.files
        exchange.messages = await files.with_references(exchange.messages, exchange.sender, self._file_use)

    async def _exchange(self) -> Exchange | None:
        """What history gains. What a person said stays there when they stop it, however far the turn had got."""
        turn, claim = self._turn, self._claim
        stopped = self._scope.cancelled_caught and is_typed(self._message)
        if turn and (exchange := turn.worth_keeping(self._engine.now(), self._failure, stopped=stopped)):
            return exchange
        if not stopped or claim.kind in ("command", "overheard") or claim.crashes > SUSPECT_AFTER:
            return None
        try:
            unread = self._new_turn(await self._turns.rights_of(self._message))
            return await stopped_words(self._engine, self._channel, unread, self._services.store, self.lease)
        except LeaseLost:
            raise
        except Exception as error:
            log.info("%s: a stopped message is not kept: %s", self._message.session, loggable(error))
            return None

    def _how_it_ended(self, turn: Turn | None) -> TurnEnding:
        if self._scope.cancelled_caught:
            return "stopped"
        if self._failure:
            return "failed"
        return "withheld" if turn and turn.withheld else "answered"

    async def _ending(self, reply: Reply | None) -> Ending:
        conversation, record = self._conversation, None
        if exchange := await self._exchange():
            exchange.sender = self._asker
            conversation.exchanges.append(exchange)
            await self._store_images(exchange)
        if self._turn:
            is_in_history = exchange and not self._failure
            told = "" if is_in_history or not reply else clip(reply.text, _TOLD_CHARACTERS)
            record = record_of(self._turn, self._how_it_ended(self._turn), str(told))
            record = record if exchange else records.unanswered(record, self._failure)
            self._turns.scoring.ending(self._turn, self.lease, self._failure)
        restarted = conversation.restarted
        conversation.restarted = False  # the conversation stays in the cache
        return Ending(
            at=self._engine.now(),
            sender=self._asker,
            reply=reply,
            exchange=exchange,
            conversation=conversation,
            new_exchanges=conversations.unsaved(conversation),
            record=record,
            set_aside=self._claim.crashes > SUSPECT_AFTER,
            corrections=[each.seq for each in self.steering.taken],
            stopped=self._scope.cancelled_caught,
            restarted=restarted,
        )
