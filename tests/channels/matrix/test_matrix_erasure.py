from tests.channels.matrix.test_encryption import chatting, on_asyncio
from tests.erasing import MARK, marked_files, peoples_tables


@on_asyncio
async def test_an_erasure_leaves_only_keys_which_hold_no_words_and_still_work(synapse, tmp_path):
    async with chatting(synapse, tmp_path) as (scene, ann, room):
        person = f"matrix:{ann.user_id}"

        def filled():
            tables = [name for name in peoples_tables() if name.startswith(("matrix_", "matrixkeys_"))]
            return {name: bool(scene.rows(f"SELECT 1 FROM {name} WHERE person = '{person}'")) for name in tables}

        await ann.write(room, {"msgtype": "m.text", "body": MARK})
        await ann.ask(room)
        send_key = ann.withhold_key(room)
        await ann.say(room, body=f"Held back, {MARK}")
        await ann.until(lambda: scene.rows("SELECT * FROM matrixkeys_waiting"))
        (store,) = scene.stage.home.rglob("sixgate.db")
        assert marked_files(store.parent)
        assert all(filled().values())

        scene.command("forget", person)
        assert marked_files(store.parent) == []
        assert {name for name, has_rows in filled().items() if has_rows} == {"matrixkeys_olm", "matrixkeys_megolm"}
        send_key(synapse)
        assert (await ann.ask(room)).decrypted
        assert marked_files(store.parent) == []
        assert filled()["matrix_directs"]
