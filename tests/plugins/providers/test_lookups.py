"""What a running gateway knows of its models. The vendors' real URLs are only ever given to the HTTP in memory."""

import argparse
import json
from datetime import UTC, datetime

import pytest
import trio
from anthropic.types import ModelInfo

from sixgate.gateway import HttpResponse, Price
from sixgate.plugins.inspection.check import check
from tests.plugins.providers.wire import KEY, answer

CAP = "budget.usd_per_month = 20\n"
OPENROUTER = "https://openrouter.ai/api/v1"
OLLAMA = "http://gpu.test:11434"


def configure(bot, kind, model, more=""):
    bot.config = f"""
        agents.default.model = "main/{model}"
        providers.main.kind = "{kind}"
        providers.main.api_key = "{KEY}"
        {more}
    """


def answering(body, status=200):
    async def handle(request):
        return HttpResponse(status, body if isinstance(body, bytes) else json.dumps(body).encode())

    return handle


def known(bot):
    return bot.host.models.require(bot.host.config.agents["default"].model)


def at_openrouter(bot, pricing, more=""):
    configure(bot, "openrouter", "acme/large:free", more)
    entry = {
        "context_length": 262_144,
        "architecture": {"input_modalities": ["text", "image"]},
        "pricing": pricing,
        "top_provider": {"context_length": 131_072, "max_completion_tokens": None, "is_moderated": False},
        "supported_parameters": ["temperature", "tools"],
    }
    bot.http.handlers[f"{OPENROUTER}/model/acme/large:free"] = answering({"data": entry})
    bot.http.handlers[f"{OPENROUTER}/chat/completions"] = answering(answer("openai", ["Hello"]))


def at_ollama(bot, parameters="", loaded=(), more=""):
    async def show(request):
        assert (request.method, json.loads(request.body)) == ("POST", {"model": "toy"})
        info = {"general.architecture": "toy", "toy.context_length": 65_536}
        body = {"parameters": parameters, "capabilities": ["completion", "vision"], "model_info": info}
        return HttpResponse(200, json.dumps(body).encode())

    configure(bot, "ollama", "toy", f'providers.main.base_url = "{OLLAMA}"\n{more}')
    bot.http.handlers[f"{OLLAMA}/api/show"] = show
    bot.http.handlers[f"{OLLAMA}/api/ps"] = answering({"models": loaded})


async def test_anthropic_is_asked_about_an_unlisted_model(bot, autojump_clock):
    async def retrieve(request):
        assert (request.headers["x-api-key"], request.headers["anthropic-version"]) == (KEY, "2023-06-01")
        info = ModelInfo.model_construct(id="claude-opus-9", max_input_tokens=2_000_000, max_tokens=256_000)
        return HttpResponse(200, info.model_dump_json().encode())

    configure(bot, "anthropic", "claude-opus-9", CAP)
    bot.http.handlers["https://api.anthropic.com/v1/models/claude-opus-9"] = retrieve
    async with bot.running():
        model = known(bot)
    assert (model.context_tokens, model.output_tokens, model.vision, model.price.output) == (2e6, 256_000, True, 25)


async def test_anthropic_is_not_asked_about_a_listed_model(bot, autojump_clock):
    configure(bot, "anthropic", "claude-haiku-4-5")
    async with bot.running():
        assert not bot.http.requests


async def test_openrouters_price_lets_a_model_answer_under_a_cap(bot, autojump_clock):
    at_openrouter(bot, {"prompt": "0.0000003", "completion": "0.0000012", "input_cache_read": "0"}, CAP)
    async with bot.running():
        assert await bot.ask("Hi") == "Hello"
        model = known(bot)
    assert (model.context_tokens, model.tools, model.vision, model.price) == (131_072, True, True, Price(0.3, 1.2))


async def test_openrouters_dearest_hour_counts_and_the_window_ends_where_the_price_rises(bot, autojump_clock):
    overrides = [{"min_prompt_tokens": 100_000, "prompt": "0.00009"}, {"utc_start": 100, "completion": "0.000004"}]
    at_openrouter(bot, {"prompt": "0.000001", "completion": "0.000002", "overrides": overrides})
    async with bot.running():
        assert (known(bot).context_tokens, known(bot).price) == (100_000, Price(1, 4))


async def test_a_model_whose_price_openrouter_cannot_tell_is_refused_under_a_cap(bot, autojump_clock):
    at_openrouter(bot, {"prompt": "-1", "completion": "-1"}, CAP)
    async with bot.running():
        assert "sets its price" in await bot.ask("Hi")


async def test_the_config_wins_over_what_the_provider_says(bot, autojump_clock):
    own = 'models."main/acme/large:free" = { context_tokens = 9000, price = { input = 7, output = 8 } }'
    at_openrouter(bot, {"prompt": "0", "completion": "0"}, own)
    async with bot.running():
        assert (known(bot).context_tokens, known(bot).price, known(bot).vision) == (9000, Price(7, 8), True)


@pytest.mark.parametrize(
    ("parameters", "loaded", "setting", "window"),
    [
        ("", [], "", 4096),
        ("temperature    0.7\nnum_ctx        16384", [], "", 16_384),
        ("num_ctx 999999", [], "", 65_536),
        ("", [{"name": "other:latest", "context_length": 9}, {"name": "toy:latest", "context_length": 8000}], "", 8000),
        ("num_ctx 16384", [], "providers.main.context_tokens = 8000", 8000),
        ("num_ctx 16384", [], "providers.main.context_tokens = 32000", 16_384),
    ],
)
async def test_ollamas_window_is_the_one_that_it_serves(bot, autojump_clock, parameters, loaded, setting, window):
    at_ollama(bot, parameters, loaded, setting)
    async with bot.running():
        assert known(bot).context_tokens == window


@pytest.mark.parametrize("text_tools", [False, True])
async def test_a_model_that_ollama_gives_no_tools_has_them_only_as_text(bot, autojump_clock, text_tools):
    at_ollama(bot, more=f"providers.main.text_tools = {json.dumps(text_tools)}")
    async with bot.running():
        assert (known(bot).tools, known(bot).vision) == (text_tools, True)


async def test_a_window_is_learned_once_ollama_loads_the_model_and_kept_after(bot, autojump_clock):
    at_ollama(bot, loaded=(loaded := []))
    async with bot.running():
        loaded.append({"name": "toy:latest", "context_length": 32_768})
        await trio.sleep(300)
        loaded.clear()
        await trio.sleep(300)
        assert known(bot).context_tokens == 32_768


async def test_a_model_that_is_added_while_running_is_asked_about(bot, autojump_clock):
    at_ollama(bot, "num_ctx 16384")
    bot.config = bot.config.replace("main/toy", "test/model")
    async with bot.running():
        bot.host.models.require("main/toy")
        await trio.sleep(1)
        assert bot.host.models.require("main/toy").context_tokens == 16_384


async def hanging(request):
    await trio.sleep_forever()


@pytest.mark.parametrize(
    "failing", [hanging, answering({"error": f"Bad key {KEY}"}, 401), answering(b"<html>"), answering({"data": 1})]
)
async def test_a_failed_look_up_is_logged_once_and_repeated_until_it_works(bot, autojump_clock, caplog, failing):
    at_openrouter(bot, {"prompt": "0", "completion": "0"})
    working = dict(bot.http.handlers)
    bot.http.handlers[f"{OPENROUTER}/model/acme/large:free"] = failing
    async with bot.running():
        assert await bot.ask("Hi") == "Hello"
        assert trio.current_time() < 10
        await trio.sleep(3600)
        bot.http.handlers.update(working)
        await trio.sleep(300)
        assert known(bot).context_tokens == 131_072
    assert caplog.text.count("cannot ask the provider") == 1 and KEY not in caplog.text


@pytest.mark.parametrize(("own", "dearer_by"), [("", 2), ("price = { input = 1, output = 1 }", 1)])
async def test_a_dated_price_applies_from_its_date_unless_the_config_has_one(bot, autojump_clock, own, dearer_by):
    async def spent():
        return (await bot.store.run(lambda sql: sql.execute("SELECT sum(usd) FROM usage").fetchall()))[0][0]

    configure(bot, "gemini", "gemini-3.8-flash", f'models."main/gemini-3.8-flash" = {{ {own} }}')
    bot.http.handlers["https://generativelanguage.googleapis.com"] = answering(answer("openai", ["Hello"]))
    bot.now = lambda: datetime(2027, 1, 1, 7, 30, tzinfo=UTC).timestamp() + trio.current_time()
    async with bot.running():
        await bot.ask("Hi")
        before = await spent()
        await trio.sleep(3600)
        await bot.ask("Hi")
        assert before and await spent() - before == pytest.approx(before * dearer_by)


async def test_a_model_that_was_looked_up_before_the_date_gets_the_new_price(bot):
    configure(bot, "gemini", "gemini-3.8-flash")
    moment = datetime(2026, 12, 31, tzinfo=UTC)
    bot.now = lambda: moment.timestamp()
    bot.build()
    held = known(bot)
    moment = datetime(2027, 1, 2, tzinfo=UTC)
    assert (held.price.input, bot.host.models.at_current_price(held).price.input) == (0.75, 1.5)


@pytest.mark.parametrize(
    ("kind", "model", "said"),
    [
        ("anthropic", "claude-opus-9", ["not in the table", "1,000,000 tokens", "highest price: $5 in and $25 out"]),
        ("openrouter", "acme/large", ["will be asked for the limits and price of main/acme/large"]),
        ("vllm", "toy", ["no known window", "8,192"]),
    ],
)
async def test_check_says_what_is_uncertain_of_a_model(bot, tmp_path, capsys, kind, model, said):
    configure(bot, kind, model, CAP)
    (tmp_path / "config.toml").write_text(bot.config)
    assert await check(argparse.Namespace(config=tmp_path / "config.toml")) == 0
    printed = capsys.readouterr().out
    assert [part for part in said if part in printed] == said
