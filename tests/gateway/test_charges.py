"""What calls are charged when their cost is hidden, and who gets a provider's slots."""

import json

import pytest
import trio

from sixgate.gateway import AssistantMessage, Attachment, Completion, HttpError, HttpResponse, Refused
from sixgate.gateway.testing import calls
from sixgate.gateway.values.budgets import Balance, Limit, Verdict, budget_alerts
from tests.plugins.providers import wire

# The prompt is free, and a whole reply costs ten cents.
PRICED = """
models."test/model".price = { input = 0, output = 100 }
agents.default.output_tokens = 1000
providers.test.retries = 0
"""
SEARCH = "search = { engine = 'brave', base_url = 'http://engine.test', api_key = 'key' }\n"
ALLOW_SEARCH = "approvals.rules = [{ decision = 'allow', tools = ['provider::web_search'] }]\n"
EARS = "transcription.base_url = 'http://ears.test'\n"


async def spent(bot):
    return pytest.approx(sum(row.usd for row in await bot.host.people.spending.report(1)))


def serve(bot, url, answer, status=200):
    async def handler(request):
        return HttpResponse(status, json.dumps(answer).encode())

    bot.http.handlers[url] = handler


def real_provider(bot, kind, *batches, settings=""):
    """Answer through a bundled transport, where a token costs a thousandth of a cent."""

    async def stream(write):
        for batch in batches:
            if batch is None:
                await trio.sleep_forever()
            await write(batch)

    async def handler(request):
        return HttpResponse(200, stream, {"content-type": "text/event-stream"})

    bot.http.handlers["http://model.test"] = handler
    bot.config = f"""
        providers.real = {{ kind = "{kind}", base_url = "http://model.test/v1"{settings} }}
        models."real/toy" = {{ context_tokens = 100000, price = {{ input = 10, output = 10 }} }}
        agents.default = {{ model = "real/toy", output_tokens = 1000 }}
    """


async def test_stopping_again_and_again_cannot_pass_the_cap(bot, autojump_clock):
    bot.config, bot.model.delay = PRICED + "budget.usd_per_day = 0.5", 100
    async with bot.running():
        for _ in range(8):
            await bot.send("Think hard")
            await trio.sleep(5)
            await bot.send("/stop")
            await trio.sleep(5)
        [row] = await bot.host.people.spending.report(1)
    assert 0.49 < row.usd <= 0.5
    assert len(bot.model.requests) == 5


@pytest.mark.parametrize(
    ("ending", "usd"),
    [
        (Refused("Not allowed."), 0.1),
        (HttpError("reset"), 0.1),
        (HttpError("no route", maybe_received=False), 0),
        (Completion(AssistantMessage("Yes"), reasoning_tokens=10**6), 0.1),
    ],
)
async def test_a_call_without_usage_is_charged_what_it_may_have_cost(bot, autojump_clock, ending, usd):
    bot.config = PRICED
    bot.model.will(ending)
    async with bot.running():
        await bot.ask("Hi")
        assert await spent(bot) == usd


async def test_a_stopped_call_is_charged_the_prompt_that_the_provider_counted(bot, autojump_clock):
    start = {"type": "message_start", "message": {"usage": {"input_tokens": 7777, "output_tokens": 1}}}
    real_provider(bot, "anthropic", wire.sse(start), None)
    async with bot.running():
        await bot.send("Hi")
        await trio.sleep(5)
        await bot.send("/stop")
        await trio.sleep(5)
        [row] = await bot.host.people.spending.report(1)
    assert (row.input_tokens, row.output_tokens) == (7777, 1000)


async def test_reasoning_is_charged_when_a_server_reports_no_usage(bot, autojump_clock):
    real_provider(bot, "openai", wire.chat(wire.chunk(reasoning="x" * 500), wire.chunk(content="Yes")))
    async with bot.running():
        await bot.ask("Hi")
        [row] = await bot.host.people.spending.report(1)
    assert 500 < row.output_tokens < 520


@pytest.mark.parametrize(("price", "fees"), [("", 0.02), (", usd_per_tool_call = { web_search = 0.5 }", 1)])
async def test_a_providers_own_tools_are_charged_by_the_call(bot, autojump_clock, price, fees):
    search = {"type": "web_search_call"}
    answer = wire.responses_stream(search, search, wire.output_message("Found."))
    real_provider(bot, "responses", answer, settings=f", server_tools = [{{ type = 'web_search' }}]{price}")
    bot.config += ALLOW_SEARCH
    async with bot.running():
        assert await bot.ask("Hi") == "Found."
        assert await spent(bot) == fees + 107e-5
    assert json.loads(bot.http.requests[0].body)["max_tool_calls"] == 5


async def test_a_call_whose_tools_could_pass_the_cap_is_not_made(bot, autojump_clock):
    tools = ", server_tools = [{ type = 'web_search' }], usd_per_tool_call = { web_search = 1 }"
    real_provider(bot, "responses", settings=tools)
    bot.config += ALLOW_SEARCH + "budget.usd_per_day = 4"
    async with bot.running():
        assert "too large for what is left" in await bot.ask("Hi")
    assert not bot.http.requests


async def test_searches_at_once_are_counted_and_stop_at_the_cap(bot, autojump_clock):
    bot.config = SEARCH + 'models."test/model".price = { input = 0, output = 0 }\nbudget.usd_per_day = 0.012'
    serve(bot, "http://engine.test", {})
    bot.model.will(calls(*[("web_search", {"query": f"q{n}"}) for n in range(4)]), "Done.")
    async with bot.running():
        await bot.ask("Hi")
        assert await spent(bot) == 0.01
    assert len(bot.http.requests) == 2
    assert sum("too large for what is left" in message.text for message in bot.model.requests[-1].messages) == 2


async def send_voice_note(bot, size):
    bot.channel.uploads["note"] = bytes(size)
    return await bot.ask("", attachments=(Attachment("note", "audio/ogg", seconds=1),))


@pytest.mark.parametrize(
    ("status", "answer", "usd"),
    [
        (200, {"text": "Hi", "usage": {"type": "duration", "seconds": 300}}, 0.03),
        (200, {"text": "Hi", "duration": "120.0"}, 0.012),
        (200, {"text": "Hi"}, 0.06),
        (400, {"error": "bad file"}, 0),
    ],
)
async def test_a_recording_is_not_charged_by_the_senders_claim(bot, autojump_clock, status, answer, usd):
    bot.config = EARS
    serve(bot, "http://ears.test", answer, status)
    async with bot.running():
        await send_voice_note(bot, 450_000)
        assert await spent(bot) == usd


async def test_a_whisper_server_is_asked_for_the_length_of_a_recording(bot, autojump_clock):
    async def transcribe(request):
        length = {"duration": 60} if request.form.get("response_format") == "verbose_json" else {}
        return HttpResponse(200, json.dumps({"text": "Hello", **length}).encode())

    bot.config = EARS
    bot.http.handlers["http://ears.test"] = transcribe
    async with bot.running():
        await send_voice_note(bot, 240_000)  # a minute at 32 kbit/s
        assert await spent(bot) == 0.006


async def test_a_server_that_refuses_verbose_json_still_transcribes(bot, autojump_clock):
    async def transcribe(request):
        return HttpResponse(400, b"{}") if "response_format" in request.form else HttpResponse(200, b'{"text": "Hi"}')

    bot.config = EARS
    bot.http.handlers["http://ears.test"] = transcribe
    async with bot.running():
        assert await send_voice_note(bot, 1000) == "echo: Hi"


async def test_a_recording_that_could_pass_the_cap_is_not_sent(bot, autojump_clock):
    bot.config = EARS + PRICED + "budget.usd_per_day = 0.5"
    async with bot.running():
        assert "too large for what is left" in await send_voice_note(bot, 18_000_000)
    assert not bot.http.requests


def test_an_early_refusal_gives_the_true_share_after_the_warning_and_leaves_the_last_alert():
    limit = Limit("daemon", "day", 100)
    early, late = (dict(budget_alerts(Verdict(0, [Balance(limit, usd, 0)], limit), 0)) for usd in (81, 100))
    assert [("81%" in text, "refused" in text) for text in early.values()] == [(True, False), (True, True)]
    [new] = late.keys() - early.keys()
    assert "100%" in late[new]


async def test_a_bystander_gets_the_next_slot_before_one_persons_delegates(bot, autojump_clock):
    bot.config, bot.model.delay = "providers.test.max_concurrent = 2\nagents.helper.model = 'test/model'", 10
    bot.model.will(calls(*[("delegate_task", {"agent": "helper", "task": f"Part {n}"}) for n in range(16)]))
    async with bot.running():
        await bot.send("Split it")
        await trio.sleep(11)
        began = trio.current_time()
        await bot.ask("Hi", "bob")
        assert trio.current_time() - began < 21


async def test_waiting_for_a_slot_is_no_failure_of_the_model(bot, autojump_clock):
    bot.config, bot.model.delay = "providers.test.max_concurrent = 1\nproviders.test.total_seconds = 15", 10
    async with bot.running():
        messages = [await bot.send("Hi", f"user{n}") for n in range(6)]
        assert [await bot.reply_to(message) for message in messages] == ["echo: Hi"] * 6
    assert len(bot.model.requests) == 6
