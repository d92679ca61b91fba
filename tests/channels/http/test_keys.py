import base64
import json
from datetime import UTC, datetime

import pytest
import trio

from sixgate.gateway import AssistantMessage, Completion, HttpRequest, Usage

KEYS = {name: f"{name}-key-0123456789" for name in ("ops", "app", "front")}
CHAT = "POST /v1/agents/default/chat"
HI = {"message": "Hi"}


@pytest.fixture
def api(bot):
    bot.config = f"""
        http.keys = {{ {", ".join(f"{name} = '{key}'" for name, key in KEYS.items())} }}
        http.trusted = ["front", "ops"]
        [permissions]
        owners = ["http:ops", "http:ops:boss"]
        users = ["http:app", "http:front"]
    """

    def request(line, body=None, key="ops", user=None):
        method, path = line.split()
        headers = {"x-api-key": KEYS.get(key, key)} | ({"X-OpenWebUI-User-Id": user} if user else {})
        return HttpRequest(method, f"http://127.0.0.1:8640{path}", headers, json.dumps(body).encode())

    async def call(*arguments, **options):
        response = await bot.http.fetch(request(*arguments, **options), seconds=600)
        return response.status, json.loads(response.body or "null")

    call.request = request
    return call


def remembers(bot, text):
    return text in repr(bot.model.requests[-1].messages)


async def test_a_created_key_outlasts_a_restart_and_is_not_shown_again(bot, api):
    async with bot.running():
        key = (await bot.admin("keys create reports --level guest")).strip()
    async with bot.running():
        assert (await api(CHAT, HI, key))[1]["content"] == "echo: Hi"
        assert (await api("GET /v1/keys", key=key))[0] == 403
        _, listed = await api("GET /v1/keys")
        stored = await bot.host.store.run(lambda sql: sql.execute("SELECT * FROM apikeys_issued").fetchall())
        audit = [entry async for entry in bot.host.people.audit.entries()]
    assert (listed[-1]["level"], audit[0].detail) == ("guest", "key created")
    assert key not in repr((listed, stored, audit))


@pytest.mark.parametrize(
    ("body", "status"),
    [({"name": "app"}, 409), ({"level": "usr"}, 400), ({"expires": "soon"}, 400), ({"inherit": True}, 409)],
)
async def test_a_bad_request_for_a_key_is_refused(bot, api, body, status):
    async with bot.running():
        assert (await api("POST /v1/keys", {"name": "new"} | body))[0] == status


async def test_revoking_a_key_ends_its_stream_at_once(bot, api, autojump_clock):
    async with bot.running(), trio.open_nursery() as nursery:
        key = (await api("POST /v1/keys", {"name": "reports"}))[1]["key"]

        async def revoke():
            await trio.sleep(1)
            await api("DELETE /v1/keys/reports")

        nursery.start_soon(revoke)
        response = await bot.http.fetch(api.request("GET /v1/events", key=key), seconds=5)
        assert response.body.startswith(b": open")
        assert (await api(CHAT, HI, key))[0] == 401


async def test_a_key_stops_at_its_end(bot, api, autojump_clock):
    async with bot.running():
        end = datetime.fromtimestamp(bot.now() + 60, UTC).isoformat()
        _, made = await api("POST /v1/keys", {"name": "reports", "expires": end})
        assert (await api(CHAT, HI, made["key"]))[0] == 200
        await trio.sleep(61)
        assert (await api(CHAT, HI, made["key"]))[0] == 401
        assert bot.host.people.permissions.is_banned(made["sender"])


@pytest.mark.parametrize("inherit", [False, True])
async def test_a_new_key_has_a_revoked_ones_data_only_if_asked(bot, api, inherit):
    async with bot.running():
        await api(CHAT, {"message": "walrus"}, (await bot.admin("keys create reports")).strip())
        await bot.admin("keys revoke reports")
        _, made = await api("POST /v1/keys", {"name": "reports", "inherit": inherit})
        assert (await api(CHAT, HI, made["key"]))[0] == 200
    assert remembers(bot, "walrus") == inherit


@pytest.mark.parametrize(
    ("key", "user", "shared"),
    [("front", "ann", True), ("front", "bob", False), ("front", None, False), ("ops", "ann", False)],
)
async def test_each_end_user_has_their_own_data(bot, api, key, user, shared):
    async with bot.running():
        await api(CHAT, {"message": "walrus", "user": "ann"}, "front")
        await api(CHAT, HI, key, user)
    assert remembers(bot, "walrus") == shared


async def test_an_untrusted_keys_user_changes_nothing(bot, api):
    async with bot.running():
        await api(CHAT, {"message": "walrus", "user": "ann"}, "app")
        await api(CHAT, HI, "app", "bob")
    assert remembers(bot, "walrus")


@pytest.mark.parametrize("user", ["ann", "boss", "http:ops"])
async def test_an_end_user_is_never_an_owner(bot, api, user):
    async with bot.running():
        assert (await api("GET /v1/keys", user=user))[0] == 403


async def test_an_end_user_can_be_banned_and_erased(bot, api):
    async with bot.running():
        await api(CHAT, {"message": "walrus"}, "front", "ann")
        await bot.host.sessions.forget("http:front:ann", by="test", at_once=True)
        await bot.admin("ban http:front:bob")
        assert [(await api(CHAT, HI, "front", user))[0] for user in ("bob", "ann")] == [403, 200]
    assert not remembers(bot, "walrus")


@pytest.mark.parametrize("line", [CHAT, "POST /v1/chat/completions"])
async def test_a_keys_rate_bounds_all_its_end_users(bot, api, line, autojump_clock):
    bot.config += 'people."http:front".messages_per_minute = 2'
    body = HI if line == CHAT else {"model": "default", "messages": [{"role": "user", "content": "Hi"}]}
    async with bot.running():
        assert [(await api(line, body, "front", user))[0] for user in "abc"] == [200, 200, 429]


async def test_a_keys_budget_bounds_all_its_end_users(bot, api, autojump_clock):
    bot.model.will(Completion(AssistantMessage("Done."), usage=Usage(200_000, 1)))
    async with bot.running():
        await api(CHAT, HI, "front", "ann")
        _, same_key = await api(CHAT, HI, "front", "bob")
        _, other_key = await api(CHAT, HI, "ops", "bob")
    assert ("group's token allowance" in same_key["content"], other_key["status"]) == (True, "answered")


async def test_a_keys_money_bounds_all_its_end_users_at_once(bot, api, autojump_clock):
    bot.config = 'models."test/model".price = { input = 0, output = 100 }\n' + bot.config
    bot.config += 'people."http:front".usd_per_day = 1'
    bot.model.delay = 1
    bot.model.otherwise = lambda request: Completion(AssistantMessage("Done."), usage=Usage(1, request.output_tokens))
    body = {"model": "default", "messages": [{"role": "user", "content": "Hi"}]}
    async with bot.running():
        async with trio.open_nursery() as nursery:
            for user in "abcdefgh":
                nursery.start_soon(api, "POST /v1/chat/completions", body, "front", user)
        assert 0.98 < round(sum(row.usd for row in await bot.host.people.spending.report(1)), 6) <= 1


def upload(seed):
    data = base64.b64encode(bytes([seed]) * 400_000).decode()
    return {"message": "Look", "files": [{"name": "a.png", "data": data}]}


async def test_uploads_at_once_stay_within_the_allowance(bot, api, autojump_clock):
    bot.config += 'people."http:app".storage_megabytes = 1'
    statuses = []

    async def send(seed):
        statuses.append((await api("POST /v1/inbox", upload(seed), "app"))[0])

    async with bot.running():
        async with trio.open_nursery() as nursery:
            for seed in range(4):
                nursery.start_soon(send, seed)
        assert await bot.host.sessions.allowance.used("http:app") <= 2**20
    assert sorted(statuses) == [202, 202, 400, 400]


async def test_a_keys_storage_allowance_bounds_all_its_end_users_also_after_a_restart(bot, api, autojump_clock):
    bot.config += 'people."http:front".storage_megabytes = 1'
    async with bot.running():
        assert [(await api(CHAT, upload(1), "front", user))[0] for user in "abc"] == [200, 200, 400]
    async with bot.running():
        _, refusal = await api(CHAT, upload(1), "front", "d")
        assert "1 MB of storage that this key's users share" in refusal["error"]["message"]
        assert (await api(CHAT, upload(1), "ops", "d"))[0] == 200


@pytest.mark.parametrize(("key", "system"), [("ops", "Softly."), ("app", "Sing.\n\nSoftly.")])
async def test_only_an_owner_replaces_the_prompt(bot, api, key, system):
    async with bot.running():
        await api("POST /v1/agents", {"id": "bard", "settings": {"model": "test/big", "prompt": "Sing."}})
        await api("POST /v1/agents/bard/chat", HI | {"system_prompt": "Softly."}, key)
    assert bot.model.requests[-1].system.startswith(system)


async def test_a_chat_takes_files(bot, api):
    file = {"name": "notes.txt", "data": base64.b64encode(b"walrus").decode()}
    async with bot.running():
        await api(CHAT, HI | {"files": [file]}, "app")
    assert remembers(bot, "walrus")


async def test_a_chat_streams_its_text_and_then_the_reply(bot, api):
    async with bot.running():
        response = await bot.http.fetch(api.request(CHAT, HI | {"stream": True}, "app"), seconds=60)
    *deltas, reply = [json.loads(line[6:]) for line in response.body.splitlines() if line.startswith(b"data: ")]
    assert "".join(delta["text"] for delta in deltas) == reply["content"] == "echo: Hi"


async def test_a_slow_replys_text_is_streamed_before_it_ends(bot, api, autojump_clock):
    async def in_two_pieces(request, progress):
        progress.text("One")
        await trio.sleep(5)
        progress.text(" two")
        return Completion(AssistantMessage("One two"))

    bot.model.complete = in_two_pieces
    async with bot.running():
        response = await bot.http.fetch(api.request(CHAT, HI | {"stream": True}, "app"), seconds=60)
    assert response.body.startswith(b'event: delta\ndata: {"text":"One","keep":0}')


async def test_the_config_needs_no_key_of_its_own(bot, api):
    bot.config = "http.keys = {}"
    async with bot.running():
        key = (await bot.admin("keys create first")).strip()
        assert (await api(CHAT, HI, key))[1]["content"] == "echo: Hi"


@pytest.mark.parametrize("naming", [{"user": ""}, {"safety_identifier": ""}, {"metadata": {"user_id": ""}}])
async def test_an_empty_end_user_does_not_act_as_the_key(bot, api, naming):
    async with bot.running():
        status, answer = await api(CHAT, HI | naming)
    assert status == 400
    assert "is empty" in answer["error"]["message"]


@pytest.mark.parametrize("naming", [{"safety_identifier": "ann"}, {"metadata": {"user_id": "ann"}}])
async def test_a_chat_names_its_end_user_in_any_of_the_fields(bot, api, naming):
    async with bot.running():
        await api(CHAT, {"message": "walrus"} | naming, "front")
        await api(CHAT, HI, "front", "ann")
    assert remembers(bot, "walrus")


@pytest.mark.parametrize("path", ["/v1/chat/completions", "/v1/messages"])
async def test_a_stream_that_outlasts_its_key_ends_with_an_error(bot, api, path, autojump_clock):
    async def never_ending(request, progress):
        progress.text("One")
        await trio.sleep_forever()

    bot.model.complete = never_ending
    body = {"model": "default", "max_tokens": 9, "stream": True, "messages": [{"role": "user", "content": "Hi"}]}
    async with bot.running():
        end = datetime.fromtimestamp(bot.now() + 5, UTC).isoformat()
        _, made = await api("POST /v1/keys", {"name": "reports", "expires": end})
        response = await bot.http.fetch(api.request(f"POST {path}", body, made["key"]), seconds=60)
    kind, data = response.body.strip().splitlines()[-2:]
    assert kind == b"event: error"
    assert json.loads(data.removeprefix(b"data: "))["error"]["code"] == 401


async def owners(bot):
    return {session.owner for session in await bot.host.sessions.listed()}


@pytest.mark.parametrize("is_deleted", [False, True])
async def test_erasing_a_trusted_key_erases_its_end_users(bot, api, is_deleted):
    async with bot.running():
        for key, user in (("front", "ann"), ("front", "bob"), ("ops", "ann")):
            await api(CHAT, HI, key, user)
    if is_deleted:
        bot.config = f"http.keys.ops = '{KEYS['ops']}'"
    async with bot.running():
        assert "is erased" in await bot.admin("forget http:front")
        assert await owners(bot) == {"http:ops:ann"}


async def test_erasing_an_end_user_spares_the_key_and_the_others(bot, api):
    async with bot.running():
        for user in (None, "ann", "bob"):
            await api(CHAT, HI, "front", user)
        await bot.admin("forget http:front:ann")
        assert await owners(bot) == {"http:front", "http:front:bob"}


async def test_a_call_that_names_nobody_cannot_erase_the_end_users(bot, api):
    async with bot.running():
        await api(CHAT, HI, "front", "ann")
        assert "erased" in (await api(CHAT, {"message": "/forget everything"}, "front"))[1]["content"]
        assert "http:front:ann" in await owners(bot)
