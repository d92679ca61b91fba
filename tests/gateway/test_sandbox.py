from functools import partial

import msgspec

from sixgate.gateway import Passage
from sixgate.gateway.operating import Rows, Sandbox, SpendingCap, reserve_call, snapshot


async def test_a_sandbox_has_the_grants_and_documents_of_either_store_and_no_conversation(stored):
    async def over_the_wire():
        async for page in snapshot(stored.host):
            yield msgspec.msgpack.decode(msgspec.msgpack.encode(page), type=Rows)

    passages = [Passage(f"The code of room{number} is secret.") for number in range(150)]
    async with stored.running():
        host = stored.host
        await stored.ask("/ban test:bob", "owner")
        await stored.ask("Hello")
        await host.memory.index.file_document("rooms", "codes.md", passages, replace=False)
        cap = SpendingCap(1, 1000, partial(reserve_call, host))
        async with Sandbox.opened(host.config, over_the_wire(), cap, now=host.now) as sandbox:
            assert sandbox.host.people.permissions.is_banned("test:bob")
            assert await sandbox.host.sessions.listed() == []
            assert await sandbox.host.memory.index.passages("rooms", "codes.md") == passages
            [hit] = await sandbox.host.memory.search("room149", documents=["rooms"], limit=1)
            assert hit.text == passages[-1].text
