from nio.crypto import InboundGroupSession

from tests.channels.matrix.test_encryption import chatting, on_asyncio
from tests.erasing import MARK, marked_files, peoples_tables


@on_asyncio
async def test_an_erasure_takes_their_keys_and_they_can_write_again(synapse, tmp_path):
    async with chatting(synapse, tmp_path) as (scene, ann, room):
        person = f"matrix:{ann.user_id}"

        def filled():
            tables = [name for name in peoples_tables() if name.startswith(("matrix_", "matrixkeys_"))]
            return {name: bool(scene.rows(f"SELECT 1 FROM {name} WHERE person = '{person}'")) for name in tables}

        first = await ann.write(room, {"msgtype": "m.text", "body": MARK})
        await ann.ask(room)
        in_use = ann.olm.outbound_group_sessions[room]
        ann.withhold_key(room)
        await ann.say(room, body=f"Held back, {MARK}")
        await ann.until(lambda: scene.rows("SELECT * FROM matrixkeys_waiting"))
        (store,) = scene.stage.home.rglob("sixgate.db")
        assert marked_files(store.parent)
        assert all(filled().values())

        scene.command("forget", person)
        assert marked_files(store.parent) == []
        assert not any(filled().values())
        ((exported,),) = scene.rows("SELECT exported FROM matrixkeys_unnamed")
        assert InboundGroupSession.import_session(exported, "", "", room).first_known_index == in_use.message_count

        # Her client knows nothing of this. It goes on with its room key, and later sends a new one.
        ann.olm.outbound_group_sessions[room] = in_use
        assert (await ann.ask(room, **{"m.relates_to": {"m.in_reply_to": {"event_id": first}}})).decrypted
        ann.invalidate_outbound_session(room)
        assert (await ann.ask(room)).decrypted
        assert marked_files(store.parent) == []
        assert filled()["matrix_directs"]
