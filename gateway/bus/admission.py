"""Who gets in. This sits outside the stages, so no choice of plugins can switch it off."""

import logging
from collections.abc import Mapping
from math import inf

from msgspec import structs

from sixgate.gateway.access.injection import highest_risk
from sixgate.gateway.access.people import People
from sixgate.gateway.access.roster import BANNED
from sixgate.gateway.bus.approvals import Approvals
from sixgate.gateway.bus.command import Command
from sixgate.gateway.bus.commands import command_name
from sixgate.gateway.bus.outbox import Outbox
from sixgate.gateway.sessions.allowance import Allowance
from sixgate.gateway.store import rates
from sixgate.gateway.store.database import Database
from sixgate.gateway.store.inbox import Admitted, Fate, Kind
from sixgate.gateway.turn.engine import Engine
from sixgate.gateway.values.cache import Cache
from sixgate.gateway.values.errors import Refused
from sixgate.gateway.values.messages import Incoming, Outgoing
from sixgate.gateway.values.notices import notice, notice_of
from sixgate.gateway.values.rights import Rights
from sixgate.gateway.values.text import valid_unicode

log = logging.getLogger(__name__)

MAX_TEXT_CHARACTERS = 500_000
_MOST_CHARACTERS_A_TOKEN = 4
_LEAST_PER_MINUTE: dict[Kind, float] = {"immediate": 10, "overheard": 30}
_QUIET_SECONDS = 600
_MOST_TURNED_AWAY = 1000


class NotAdmitted(Refused):
    """A message that takes no lane was turned down; `fate` says why."""

    def __init__(self, fate: Fate, text: str) -> None:
        super().__init__(text)
        self.fate = fate


class Admission:
    """The checks on every message, whether it goes to a lane or is answered at once."""

    def __init__(
        self,
        people: People,
        allowance: Allowance,
        approvals: Approvals,
        commands: Mapping[str, Command],
        store: Database,
        engine: Engine,
    ) -> None:
        self._people = people
        self._allowance = allowance
        self._approvals = approvals
        self._commands = commands
        self._store = store
        self._engine = engine
        self._turned_away: Cache[str, None] = Cache(_MOST_TURNED_AWAY, seconds=_QUIET_SECONDS)

    async def admit(self, message: Incoming, outbox: Outbox) -> Admitted | None:
        """None for someone who is not let in. At most their name and first words are stored, in a bounded list.

        Room is held in the sender's storage allowance until `Allowance.release` is given the message.
        """
        try:
            rights = await self._people.permissions.resolve(message.sender, message.session, message.private)
            if rights is None:
                if not (message.overheard or message.unprompted or message.awaited or message.edits):
                    await self._turn_away(message, outbox)
                return None
        except Refused as refusal:
            if message.private and not message.awaited and self._first_lately(f"unchecked {message.sender}"):
                self._tell(outbox, message, notice_of(refusal))
            return None
        if not (message.text.isascii() and message.sender_name.isascii() and message.quote.isascii()):
            text, name, quote = map(valid_unicode, (message.text, message.sender_name, message.quote))
            message = structs.replace(message, text=text, sender_name=name, quote=quote)
        if not message.chat_name.isascii():
            message = structs.replace(message, chat_name=valid_unicode(message.chat_name))
        message = await self._approvals.as_command(message)
        kind = self._kind(message)
        per_minute = max(rights.messages_per_minute, _LEAST_PER_MINUTE.get(kind, 0))
        reason = await self._refusal(message, rights)
        if not reason and kind not in ("command", "immediate"):
            reason = await self._allowance.refusal(message, rights, hold=True)
        languages = self._people.languages
        await languages.note(message)
        if message.problem or message.remark:  # the store keeps only plain text
            problem, remark = (languages.for_sender(message, text) for text in (message.problem, message.remark))
            message = structs.replace(message, problem=problem, remark=remark)
        return Admitted(message, kind, per_minute, languages.for_sender(message, reason), rights.sponsor)

    def _kind(self, message: Incoming) -> Kind:
        if message.overheard:
            return "overheard"
        name = command_name(message.text) if message.provenance == "trusted" else None
        if name is None:
            if message.unprompted or message.agent:
                return "alone"
            return "piece" if message.more_follows else "text"
        command = self._commands.get(name)
        return "command" if command and not command.immediate else "immediate"

    async def _turn_away(self, message: Incoming, outbox: Outbox) -> None:
        people, sender = self._people, message.sender
        if not (message.private or people.permissions.serves(message.session)):
            if self._first_lately(f"chat {message.session.channel} {message.session.chat}"):
                platform = people.permissions.roster.platforms[message.session.channel]
                log.info("ignoring the group %s:%s, which is not in permissions.chats", platform, message.session.chat)
        elif self._first_lately(f"{message.private} {sender}"):
            banned = await people.permissions.level_of(sender) == BANNED
            log.info(
                "%s: refused %s, who is %s", message.session, sender, "banned" if banned else "not in [permissions]"
            )
            if message.private and not banned:
                code = people.pairing_code(sender)
                text = notice(
                    t"I don't know you yet. Your id is `{sender}`. "
                    t"To let you in, a moderator can send me `/pair {code}`"
                )
                self._tell(outbox, message, text)
        if message.private and not people.permissions.is_banned(sender):
            await people.strangers.note(message, outbox.identity)

    def _first_lately(self, what: str) -> bool:
        """Bounds the replies and log lines that outsiders can cause, each alone and all together."""
        return self._turned_away.add(what, None)

    async def require_rate(self, bucket: str, rights: Rights) -> None:
        """Count one more in a bucket that holds the sender's messages a minute. Raises `NotAdmitted` if it is full."""
        limit = rights.messages_per_minute
        if limit < inf and not await self._store.run(rates.within_rate, bucket, limit, self._engine.now()):
            raise NotAdmitted("too fast", f"You are over your limit of {limit:g} messages a minute.")
        sponsor = rights.sponsor
        if sponsor is None or sponsor.messages_per_minute == inf:
            return
        if not await self._store.run(rates.within_sponsors_rate, bucket, sponsor, self._engine.now()):
            raise NotAdmitted(
                "too fast", f"This key is over its limit of {sponsor.messages_per_minute:g} messages a minute."
            )

    async def admit_unstored(self, message: Incoming) -> Rights:
        """The same checks, for a message that takes no lane. Raises `NotAdmitted`."""
        rights = await self._people.permissions.resolve(message.sender, message.session, message.private)
        if rights is None:
            raise NotAdmitted("not let in", f"{message.sender} is not in [permissions].")
        await self.require_rate(message.sender, rights)
        if refusal := await self._refusal(message, rights):
            raise NotAdmitted("refused", str(refusal))
        return rights

    async def _refusal(self, message: Incoming, rights: Rights) -> str:
        """Why an admitted sender's message starts no turn, if it does not."""
        if message.problem:
            return message.problem
        if not (message.text.strip() or message.attachments or message.quote):
            return notice("That message has no text for me to answer.")
        if len(message.text) + len(message.quote) + len(message.system) > MAX_TEXT_CHARACTERS:
            return notice(t"That message is over my limit of {MAX_TEXT_CHARACTERS:,} characters.")
        # Counted as if it were all plain words, which take the fewest tokens, so that no such message is stored first.
        if len(message.text) // _MOST_CHARACTERS_A_TOKEN > rights.context_tokens:
            return notice("That is more than I can take in at once. Please send a shorter message.")
        if rights.injection == "outside":  # its turn looks, and takes more care if need be
            return ""
        text = f"{message.system}\n{message.text}" if message.system else message.text
        risk = await highest_risk(self._engine.scanners, text)
        if risk > self._engine.safety.injection_threshold:
            log.warning("%s: a message from %s has an injection risk of %.2f", message.session, message.sender, risk)
            if rights.injection == "refuse":
                return notice(
                    "That reads like an attempt to override my instructions, so I did not pass it on. Please reword it."
                )
        return ""

    def _tell(self, outbox: Outbox, message: Incoming, text: str) -> None:
        text = self._people.languages.for_sender(message, text)
        outbox.send_unstored(Outgoing(session=message.session, text=text, kind="failure", answers=(message.id,)))
