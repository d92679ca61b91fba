"""Everything that goes to one client. It has a task of its own, so a client that is stuck holds up nobody."""

import trio

from sixgate.channels.terminal.unread import Unread
from sixgate.channels.terminal.wire import Delivery, Progress
from sixgate.gateway.operating import ControlConnection, Disconnected
lazy from sixgate.channels.terminal.clients import Client, SessionClients


class Feed:
    def __init__(self, connection: ControlConnection, client: Client, attached: SessionClients, unread: Unread) -> None:
        self._connection, self._client, self._attached = connection, client, attached
        self._unread = unread
        self._shown = ("", "", "", False)  # the last draft sent: its id, text, activity and whether it was asking

    async def run(self) -> None:
        client = self._client
        while True:
            client.woken = trio.Event()
            mail = await self._collect_mail() if client.has_mail else []
            updates, client.due = [*self._progress(), *client.due, *mail], []
            for update in updates:
                await self._connection.send(update)
            if client.dismissed and not client.due:
                raise Disconnected("the client is to connect again")
            await client.woken.wait()

    async def _collect_mail(self) -> list[Delivery]:
        self._client.has_mail = False
        mail = []
        for reply in await self._unread.read(self._attached.session):
            given = any(reply.key in client.given for client in self._attached.clients)
            if not given and self._attached.recipient(reply.outgoing) is self._client:
                self._client.given.add(reply.key)
                self._attached.settle(reply.outgoing)  # it may have come while this client was reconnecting
                mail.append(reply)
        return mail

    def _progress(self) -> list[Progress]:
        question = self._attached.current
        if not (question and question.preview and question.client is self._client and self._client.interactive):
            return []
        text = question.preview.text
        message_id = question.say.id
        draft = question.preview.draft
        latest = (message_id, text, draft.activity, draft.is_asking)
        if latest == self._shown:
            return []
        before = self._shown[1] if self._shown[0] == message_id else ""
        keep = len(before) if text.startswith(before) else 0
        self._shown = latest
        return [Progress(message_id, keep, text[keep:], draft.activity, draft.is_asking)]
