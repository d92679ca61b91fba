"""What a provider bills beyond its list price for tokens."""

import pytest

from sixgate.gateway import ConfigError, Price
from tests.gateway.test_charges import real_provider, spent
from tests.plugins.providers import wire

HELLO = wire.chunk(content="Hello.")
TOKENS = {"prompt_tokens": 90, "completion_tokens": 10}  # a tenth of a cent at the toy model's price


def chat_answer(**usage):
    return wire.chat(HELLO, {"choices": [], "usage": TOKENS | usage})


async def cost_of_a_turn(bot):
    async with bot.running():
        assert await bot.ask("Hi") == "Hello."
        return await spent(bot)


@pytest.mark.parametrize(
    ("kind", "setting"),
    [
        ("openai", "base_url = 'https://eu.api.openai.com/v1'"),
        ("openai", "extra_body.service_tier = 'priority'"),
        ("responses", "extra_body.service_tier = 'ultrafast'"),
        ("anthropic", "extra_body.speed = 'fast'"),
        ("anthropic", "extra_body.inference_geo = 'us'"),
        ("anthropic", "extra_body.cache_control = { type = 'ephemeral', ttl = '1h' }"),
    ],
)
def test_a_setting_that_raises_the_price_needs_a_price_factor(bot, kind, setting):
    bot.config = f"[providers.real]\nkind = '{kind}'\napi_key = 'none'\n{setting}\n"
    with pytest.raises(ConfigError, match="price_factor"):
        bot.build()
    bot.config += "price_factor = 2"
    bot.build()


@pytest.mark.parametrize("body", [{"service_tier": "flex"}, {"speed": "standard"}, {"inference_geo": "global"}])
def test_a_setting_that_costs_no_more_needs_no_factor(body):
    assert wire.Provider("anthropic", base_url=None, extra_body=body).transport.describe("claude-fable-5").price


def test_the_factor_multiplies_every_listed_price():
    transport = wire.Provider("anthropic", base_url=None, price_factor=2).transport
    assert transport.describe("claude-fable-5").price == Price(20, 100, 2, 25)


def test_a_listed_price_does_not_hold_in_a_raised_window(bot):
    bot.config = """
        providers.openai.api_key = "none"
        agents.default.model = "openai/gpt-5.4"
        budget.usd_per_day = 1
        [models."openai/gpt-5.4"]
        context_tokens = 1000000
    """
    with pytest.raises(ConfigError, match="price"):
        bot.build()
    bot.config += "price = { input = 5, output = 22.5 }"
    bot.build()


@pytest.mark.parametrize(("price", "usd"), [("", 0.026), (", usd_per_tool_call.web_search = 0.5", 0.501)])
async def test_a_search_that_extra_body_switches_on_is_charged(bot, autojump_clock, price, usd):
    real_provider(bot, "openai", chat_answer(), settings=f", extra_body.web_search_options = {{}}{price}")
    assert await cost_of_a_turn(bot) == usd


async def test_a_search_that_the_sender_may_not_use_is_not_charged(bot, autojump_clock):
    real_provider(bot, "openai", chat_answer(), settings=", extra_body.web_search_options = {}")
    bot.config += "permissions.levels.user.deny_tools = ['web::*']"
    assert await cost_of_a_turn(bot) == 0.001


@pytest.mark.parametrize(("model", "usd"), [("gpt-4o-search-preview", 0.026), ("gpt-5-search-api", 0.011)])
async def test_a_model_that_always_searches_is_charged_for_it(bot, autojump_clock, model, usd):
    real_provider(bot, "openai", chat_answer())
    bot.config = bot.config.replace("toy", model)
    assert await cost_of_a_turn(bot) == usd


async def test_a_search_that_could_pass_the_cap_is_not_made(bot, autojump_clock):
    real_provider(bot, "openai", settings=", extra_body.enable_search = true, usd_per_tool_call.web_search = 1")
    bot.config += "budget.usd_per_day = 0.5"
    async with bot.running():
        assert "too large for what is left" in await bot.ask("Hi")


@pytest.mark.parametrize(
    ("kind", "bill", "usd"),
    [
        ("openrouter", {"cost": 0.04}, 0.04),
        ("openrouter", {"cost": 0.002, "is_byok": True, "cost_details": {"upstream_inference_cost": 0.04}}, 0.042),
        ("openrouter", {"cost": -1}, 0.001),
        ("openai", {"cost": 40}, 0.001),  # an unknown server may count in any unit
        ("openai", {"cost": {"total_cost": 0.04}}, 0.001),
    ],
)
async def test_a_bill_above_the_list_price_is_charged(bot, autojump_clock, kind, bill, usd):
    real_provider(bot, kind, chat_answer(**bill))
    assert await cost_of_a_turn(bot) == usd


async def test_xais_own_bill_is_charged(bot, autojump_clock):
    usage = {"input_tokens": 90, "output_tokens": 10, "cost_in_usd_ticks": 400_000_000}
    response = {"status": "completed", "output": [wire.output_message("Hello.")], "usage": usage}
    real_provider(bot, "xai", wire.sse({"type": "response.completed", "response": response}))
    assert await cost_of_a_turn(bot) == 0.04
