"""Messages that go through the durable bus, and the stream of what happens to them."""

import mimetypes
import re
import secrets
from collections import Counter
from functools import partial
from typing import Annotated
from weakref import WeakValueDictionary

import trio
from msgspec import Meta, Struct, structs

from sixgate.channels.http.api import EVENT_STREAM, Write, event
from sixgate.channels.http.mail import TOPIC, Letter, Mail
from sixgate.channels.http.reply_stream import ReplyStream
from sixgate.channels.http.running import require_target
from sixgate.gateway import (
    ApiCall,
    ApiError,
    Attachment,
    Endpoint,
    Event,
    EventSource,
    Host,
    HttpResponse,
    Incoming,
    NotAdmitted,
    Preview,
    Receipt,
)
from sixgate.gateway.storage import Bell

_NAME = r"^[\w.:-]{1,128}$"
_MAIL = "system:mail"  # stands among a stream's events for replies to read
_KEEP_ALIVE_SECONDS = 15
_NO_SESSION = 0  # a file is stored before its message has opened one
_MOST_STREAMS = 20  # for each caller


class Upload(Struct, forbid_unknown_fields=True):
    """A file that comes with a message. Its `data` is in base64."""

    name: Annotated[str, Meta(pattern=r"^[^\x00-\x1f/\\]+$", max_length=200)]
    data: Annotated[bytes, Meta(min_length=1)]
    media_type: Annotated[str, Meta(pattern=r"^[ -~]*$", max_length=200)] = ""


class SessionMessage(Struct, forbid_unknown_fields=True):
    message: Annotated[str, Meta(max_length=500_000)] = ""
    session_id: Annotated[str, Meta(pattern=_NAME)] | None = None
    system_prompt: Annotated[str, Meta(max_length=100_000)] = ""
    files: Annotated[tuple[Upload, ...], Meta(max_length=10)] = ()
    user: Annotated[str | int | None, Meta(description="The end user, if the key is trusted")] = None
    safety_identifier: Annotated[str | int | None, Meta(description="Another name for `user`")] = None
    metadata: Annotated[dict[str, str | int] | None, Meta(description="Its `user_id` is read like `user`")] = None


class ChatMessage(SessionMessage):
    stream: bool = False


class InboxMessage(SessionMessage):
    agent: str = "default"


class Conversations:
    def __init__(self, host: Host, mail: Mail) -> None:
        self._host, self._mail = host, mail
        self._streams: Counter[str] = Counter()
        # Weak, since a response whose caller has left may never be started.
        self._reply_streams: WeakValueDictionary[str, ReplyStream] = WeakValueDictionary()

    def endpoints(self) -> list[Endpoint]:
        return [
            Endpoint("POST", "/v1/agents/{id}/chat", self.chat),
            Endpoint("POST", "/v1/inbox", self.accept, 202),
            Endpoint("GET", "/v1/inbox", self.list_replies),
            Endpoint("GET", "/v1/inbox/{id}", self.poll),
            Endpoint("GET", "/v1/events", self.events),
        ]

    async def chat(self, call: ApiCall, id: str, body: ChatMessage) -> Letter | HttpResponse:
        """Write to an agent, a workflow or a team in a stored session, and wait for the reply or stream it."""
        message = await self._message(call, secrets.token_hex(12), id, body)
        if body.stream:
            stream = self._reply_streams[message.id] = ReplyStream(self._host.config.redact)
            receipt = await self._submit(message)
            reply = partial(self._reply_since_submitted, message, receipt)
            return HttpResponse(200, partial(stream.write, reply), EVENT_STREAM)
        with Bell(self._host.store, TOPIC, message.id) as bell:
            return await self._reply(message, await self._submit(message), bell)

    def show(self, preview: Preview) -> None:
        """Hand a running turn to the caller who streams it, if one does."""
        if stream := self._reply_streams.get(preview.message.id):
            stream.follow(preview.draft)

    async def _reply_since_submitted(self, message: Incoming, receipt: Receipt) -> Letter:
        with Bell(self._host.store, TOPIC, message.id) as bell:
            bell.ring()  # the reply may have come before the response began
            return await self._reply(message, receipt, bell)

    async def _reply(self, message: Incoming, receipt: Receipt, bell: Bell) -> Letter:
        caller = message.session.chat
        try:
            while True:
                await bell.wait()
                if letter := await self._mail.find(caller, message.id.removeprefix(f"{caller} ")):
                    return letter
        except trio.Cancelled:
            if self._host.turns.are_served:  # the caller has left; after a shutdown the turn is to resume
                with trio.move_on_after(5, shield=True):
                    await self._host.post.withdraw(message, receipt)
            raise

    async def accept(self, call: ApiCall, body: InboxMessage) -> Letter:
        """Store a message, to be answered later. With the same `Idempotency-Key` header it is taken only once."""
        key = call.request.headers.get("idempotency-key") or secrets.token_hex(12)
        if not re.fullmatch(_NAME, key):
            raise ApiError(400, "`Idempotency-Key` is up to 128 letters, digits, `_`, `.`, `:` and `-`.")
        message = await self._message(call, key, body.agent, body)
        await self._submit(message)
        return await self._mail.find(call.session.chat, key) or Letter(key, "pending", message.session.thread)

    async def poll(self, call: ApiCall, id: str) -> Letter:
        """The reply to a message, if there is one yet."""
        if re.fullmatch(_NAME, id):
            if letter := await self._mail.find(call.session.chat, id):
                return letter
            if await self._host.post.has_taken(call.session.channel, f"{call.session.chat} {id}"):
                return Letter(id, "pending")
        raise ApiError(404, "You have sent no message with this id in the last three days.")

    async def list_replies(self, call: ApiCall) -> list[Letter]:
        """The caller's latest hundred replies and notices."""
        return [letter for _, letter in await self._mail.after(call.session.chat, 0)]

    async def events(self, call: ApiCall) -> HttpResponse:
        """The caller's replies, and the events of their turns; for an owner, of everyone's."""
        if self._streams[call.sender] >= _MOST_STREAMS:
            raise ApiError(429, f"You have {_MOST_STREAMS} event streams open already.")
        return HttpResponse(200, partial(self._stream, call), EVENT_STREAM)

    async def _stream(self, call: ApiCall, write: Write) -> None:
        host, caller, is_owner = self._host, call.session.chat, call.rights.level == "owner"

        def visible(event: Event) -> bool:
            return is_owner or bool(event.session and structs.replace(event.session, thread="") == call.session)

        def may_read(source: EventSource) -> bool:
            """Even an owner reads only their own turns. As in the console, the work behind a reply is for owners."""
            if source.sender != call.sender or structs.replace(source.session, thread="") != call.session:
                return False
            if source.scope == "tool":
                return is_owner
            return source.rights.stream and (is_owner or not source.delegated)

        def hear(id: str) -> None:
            if not id or id.startswith(f"{caller} "):
                events.offer(Event("system", "progress", "running", _MAIL, 0, None, call.session, "", {}))

        self._streams[call.sender] += 1
        try:
            with host.events.subscribe(wanted=visible, reads=may_read) as events, host.store.hearing(TOPIC, hear):
                last = max((number for number, _ in await self._mail.after(caller, 0)), default=0)
                await write(b": open\n\n")
                while host.turns.are_served:
                    batch = []
                    with trio.move_on_after(_KEEP_ALIVE_SECONDS):
                        batch = [await anext(aiter(events)), *events.waiting()]
                    rights = await host.people.permissions.resolve(call.sender, call.session, private=True)
                    if rights is None or rights.level != call.rights.level:
                        return
                    data = [
                        event(_redacted(each if is_owner else _without_error(each), host))
                        for each in batch
                        if each.component != _MAIL
                    ]
                    if len(data) < len(batch):
                        for number, letter in await self._mail.after(caller, last):
                            data.append(b"event: reply\n" + event(letter))
                            last = number
                    await write(b"".join(data) or b": alive\n\n")
        finally:
            self._streams[call.sender] -= 1

    async def _message(self, call: ApiCall, key: str, agent: str, body: SessionMessage) -> Incoming:
        require_target(self._host, call, agent)
        if not (body.message or body.files):
            raise ApiError(400, "Send a `message` or `files`.")
        message = Incoming(
            id=f"{call.session.chat} {key}",
            session=structs.replace(call.session, thread=body.session_id or f"default:{agent}"),
            sender=call.sender,
            text=body.message,
            sent_at=self._host.now(),
            agent=agent,
            system=body.system_prompt,
            replaces_prompt=bool(body.system_prompt.strip()),
            awaited=True,
        )
        if not body.files:
            return message
        size = sum(len(file.data) for file in body.files)
        async with self._host.sessions.allowance.holding(call.sender, call.rights, size):
            attachments = tuple([await self._keep(call, file) for file in body.files])
        return structs.replace(message, attachments=attachments)

    async def _keep(self, call: ApiCall, file: Upload) -> Attachment:
        """Store a file until its turn has read it, so that it outlasts a restart as the message does."""
        files = self._host.sessions.files
        stored = await files.write(call.sender, file.data, files.upload(_NO_SESSION))
        media_type = file.media_type or mimetypes.guess_file_type(file.name)[0] or "application/octet-stream"
        return Attachment(stored.id, media_type, file.name, stored.size)

    async def _submit(self, message: Incoming) -> Receipt:
        receipt = await self._host.post.submit(message)
        if receipt.fate in ("too fast", "queue full", "not let in"):
            raise NotAdmitted(receipt.fate, f"The message was not taken: {receipt.fate}.")
        return receipt


def _redacted(event: Event, host: Host) -> Event:
    """An error or a server's progress message can quote a secret."""
    detail = {name: host.config.redact(each) if isinstance(each, str) else each for name, each in event.detail.items()}
    return structs.replace(event, detail=detail)


def _without_error(event: Event) -> Event:
    """Its text is for the operator."""
    return structs.replace(event, detail={name: value for name, value in event.detail.items() if name != "error"})
