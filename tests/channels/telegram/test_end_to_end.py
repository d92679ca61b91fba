"""The installed command, between the stand-in Telegram and the stand-in model."""

import asyncio
import io
import zipfile

from tests.command import SIXGATE
from tests.stage import staged
from tests.standins.model import open_tickets, reply
from tests.standins.telegram import TOKEN, Refusal

FOXES = "🦊" * 2500


def test_a_long_styled_reply_arrives_whole_past_a_malformed_update_and_refusals():
    async def answer(request, body):
        [ticket] = open_tickets(body["messages"])
        return reply(body, ["**Vec<u8>** [docs](https://example.org)\n\n", FOXES, f" a{ticket}z"])

    refusals = [Refusal(400, "Bad Request: can't parse entities"), Refusal(429, "Too Many Requests", retry_after=1)]

    def refuse(method, params):
        if method == "sendMessage" and refusals:
            raise refusals.pop()

    async def main():
        async with staged("sixgate", SIXGATE) as stage:
            stage.model.script, stage.telegram.fault = answer, refuse
            stage.telegram.push(message={"chat": "nonsense"})
            ticket = stage.send(101, "half a pair: \ud83e")
            await stage.ready(timeout=30)
            assert await stage.answered(ticket, 30), stage.log()
            return [sent.text for sent in stage.telegram.chats[101].values()], stage.log()

    parts, log = asyncio.run(main())
    assert "".join(parts) == f"Vec<u8> docs (https://example.org)\n\n{FOXES} a1z"
    assert "malformed" in log
    assert TOKEN not in log


def test_export_sends_a_person_their_own_messages_as_a_file():
    async def main():
        async with staged("sixgate", SIXGATE) as stage:
            tickets = [stage.send(101, "my boiler"), stage.send(102, "their gutter")]
            await stage.ready(timeout=30)
            for ticket in tickets:
                assert await stage.answered(ticket, 30), stage.log()
            confirmed = asyncio.Event()
            stage.telegram.on_text = lambda sent: "a copy of your data" in sent.text and confirmed.set()
            stage.telegram.say(101, "/export")
            await asyncio.wait_for(confirmed.wait(), 30)
            return stage.telegram.documents

    documents = asyncio.run(main())
    archive = zipfile.ZipFile(io.BytesIO(documents[101]["export-1.zip"]))
    contents = b"".join(map(archive.read, archive.namelist()))
    assert (b"my boiler" in contents, b"their gutter" in contents, list(documents)) == (True, False, [101])
