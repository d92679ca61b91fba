"""The terminal channel: serves `sixgate chat` on the private socket."""

from collections.abc import Iterator
from contextlib import contextmanager, nullcontext

import trio

from sixgate.channels.terminal.unread import Unread
from sixgate.channels.terminal.wire import (
    HISTORY_FILE,
    SENDER,
    Farewell,
    Hello,
    Leave,
    Request,
    Say,
    Seen,
    Temporary,
    Welcome,
)
from sixgate.gateway import (
    Channel,
    DeliveryError,
    Files,
    Host,
    Inbox,
    Incoming,
    Outgoing,
    Preview,
    SessionKey,
    StoreError,
)
from sixgate.gateway.operating import ControlConnection
lazy from sixgate.channels.terminal.clients import Client, Question, SessionClients
lazy from sixgate.channels.terminal.feed import Feed

_MAIL = "terminal mail"
PREVIEW_EVERY = 0.05  # seconds


class TerminalChannel(Channel[str]):
    platform = "terminal"
    owners = (SENDER,)  # only the user who runs the gateway can open its socket
    preview_after = 0
    awaits_replies = True

    _inbox: Inbox  # from `_listening` on

    def __init__(self, name: str, host: Host) -> None:
        self._name, self._host = name, host
        self._unread = Unread(host)
        self._sessions: dict[SessionKey, SessionClients] = {}
        self._listening = trio.Event()
        self._accepting = trio.StrictFIFOLock()  # a stop must not overtake the message that it is for
        self._temporary = False
        host.controls[name] = self._serve
        history = host.config.data_dir / HISTORY_FILE
        host.store.declare_files(Files(HISTORY_FILE, history, SENDER, lives="history"))

    async def connect(self) -> str:
        return "local"

    async def listen(self, inbox: Inbox) -> None:
        self._inbox = inbox
        self._listening.set()
        inbox.alive()
        try:
            with self._host.store.hearing(_MAIL, self._announce_mail):
                await trio.sleep_forever()
        finally:
            self._listening = trio.Event()
            if self._host.gateway and self._host.gateway.host is not self._host:  # a reload: connect again
                for client in (client for attached in self._sessions.values() for client in attached.clients):
                    client.dismissed = True
                    client.tell(Temporary())

    def split(self, reply: Outgoing) -> list[str]:
        return [reply.text]

    async def send(self, reply: Outgoing, part: str) -> str:
        """Done once the mailbox has it, so that the outbox never waits for a client that is absent or stuck."""
        try:
            key = await self._unread.put(reply)
        except StoreError as error:
            raise DeliveryError(str(error)) from None
        if attached := self._sessions.get(reply.session):
            attached.settle(reply)
            attached.announce_mail()
        else:  # its client may be with another daemon, or with the config that has replaced this one
            await self._host.store.announce(_MAIL)
        return key

    def _announce_mail(self, news: str) -> None:
        for attached in self._sessions.values():
            attached.announce_mail()

    async def preview(self, preview: Preview) -> None:
        attached = self._sessions.get(preview.message.session)
        if not (attached and (question := attached.current)):
            return
        question.preview, version = preview, 0
        preview.draft.watched = True
        while True:
            version = await preview.draft.changed(version)
            question.client.woken.set()
            await trio.sleep(PREVIEW_EVERY)

    def can_ask(self, session: SessionKey) -> bool:
        attached = self._sessions.get(session)
        return attached is not None and any(client.interactive for client in attached.clients)

    async def private_chat(self, person: str) -> str | None:
        """The owner can be reached only while they have a chat open."""
        return next((session.chat for session in self._sessions if self.can_ask(session)), None)

    async def _serve(self, connection: ControlConnection) -> None:
        hello = await connection.receive(Hello)
        await self._listening.wait()
        await self._unread.remove(*hello.seen)
        session, client = SessionKey(self._name, hello.session), Client(hello.interactive)
        unread = len(await self._unread.read(session))
        file = self._host.config.file
        await connection.send(Welcome(unread, str(file.resolve()) if file else ""))
        with self._joined(session, client, hello) as attached:
            async with trio.open_nursery() as nursery:
                for say in hello.unanswered:
                    nursery.start_soon(self._submit, attached, attached.ask(client, say))
                nursery.start_soon(Feed(connection, client, attached, self._unread).run)
                while True:
                    match await connection.receive(Request):
                        case Say() as say:
                            nursery.start_soon(self._submit, attached, attached.ask(client, say))
                        case Seen(key):
                            await self._unread.remove(key)
                        case Leave():
                            client.tell(Farewell(self._others_waiting(client)))

    @contextmanager
    def _joined(self, session: SessionKey, client: Client, hello: Hello) -> Iterator[SessionClients]:
        attached = self._sessions.setdefault(session, SessionClients(session))
        attached.clients.append(client)
        self._temporary |= hello.hosting
        if self._temporary:
            for other in [other for attached in self._sessions.values() for other in attached.clients]:
                other.tell(Temporary())
        try:
            yield attached
        finally:
            attached.leave(client)
            if not attached.clients:
                del self._sessions[session]

    def _others_waiting(self, client: Client) -> bool:
        return any(attached.current and attached.current.client is not client for attached in self._sessions.values())

    async def _submit(self, attached: SessionClients, question: Question) -> None:
        with question.unsettled:
            immediate = self._is_immediate(question)
            async with nullcontext() if immediate else attached.floor:
                if not immediate:
                    attached.current = question
                await self._accept(attached, question.say)
                await trio.sleep_forever()

    def _is_immediate(self, question: Question) -> bool:
        command = self._host.commands.get(question.command)
        return command is not None and command.immediate

    async def _accept(self, attached: SessionClients, say: Say) -> None:
        session = attached.session
        message = Incoming(
            id=say.id, session=session, sender=SENDER, text=say.text, agent=say.agent, sent_at=self._host.now()
        )
        async with self._accepting:
            await self._listening.wait()
            try:
                await self._inbox.accept([message])
            except StoreError as error:
                attached.refuse(
                    Outgoing(session=session, text=f"Not sent: {error}.", kind="failure", answers=(say.id,))
                )
