"""Addresses, keys and facts. The vendors' real URLs are only ever given to the HTTP in memory."""

import subprocess
import sys
import typing

import anthropic
import pytest

from sixgate.gateway import ConfigError, Inference, ModelDescription, Price, PriceChange
from sixgate.plugins.providers import families, table, update_facts
from tests.plugins.providers.wire import KEY, WEATHER, Provider

BEARER = ("authorization", f"Bearer {KEY}")


@pytest.mark.parametrize(
    ("kind", "base_url", "url", "header"),
    [
        ("openai", None, "https://api.openai.com/v1/chat/completions", BEARER),
        ("responses", None, "https://api.openai.com/v1/responses", BEARER),
        ("anthropic", None, "https://api.anthropic.com/v1/messages", ("x-api-key", KEY)),
        ("xai", None, "https://api.x.ai/v1/responses", BEARER),
        ("gemini", None, "https://generativelanguage.googleapis.com/v1beta/openai/chat/completions", BEARER),
        (
            "azure",
            "https://a.openai.azure.com/",
            "https://a.openai.azure.com/openai/v1/chat/completions",
            ("api-key", KEY),
        ),
        ("ollama", "http://gpu.test:11434", "http://gpu.test:11434/v1/chat/completions", BEARER),
        ("anthropic", "http://a.test/anthropic", "http://a.test/anthropic/v1/messages", ("x-api-key", KEY)),
        ("openai", "http://a.test/x/?v=1", "http://a.test/x/chat/completions?v=1", BEARER),
        ("openai", "http://a.test/v1/chat/completions", "http://a.test/v1/chat/completions", BEARER),
    ],
)
async def test_where_a_request_goes(kind, base_url, url, header):
    provider = Provider(kind, base_url=base_url)
    await provider.sent()
    assert provider.request.url == url
    assert header in provider.request.headers.items()


@pytest.mark.parametrize(
    ("model", "path"),
    [
        ("gpt-4.1", "completions"),
        ("gpt-5.4", "completions"),
        ("gpt-5.4-pro", "responses"),
        ("gpt-6.2-sol", "responses"),
    ],
)
async def test_openai_is_spoken_to_in_the_protocol_that_the_model_needs(model, path):
    provider = Provider("openai", base_url=None)
    body = await provider.sent(model=model, inference=Inference(temperature=0.5))
    assert provider.request.url.startswith("https://api.openai.com/v1/") and provider.request.url.endswith(path)
    assert ("temperature" in body) == (model == "gpt-4.1")


@pytest.mark.parametrize("kind", ["openai", "azure"])
@pytest.mark.parametrize(
    ("model", "effort", "path"),
    [
        ("gpt-5-2025-08-07", "high", "completions"),
        ("gpt-35-turbo", None, "completions"),
        ("gpt-5.2", "high", "completions"),
        ("gpt-5.4", None, "completions"),
        ("gpt-5.4", "low", "responses"),
        ("gpt-5.4-mini-2026-03-17", "low", "responses"),
        ("gpt-5-4", "low", "responses"),
        ("gpt-5.5", None, "responses"),
        ("gpt-5.5", "high", "responses"),
        ("gpt-5.10", None, "responses"),
    ],
)
async def test_tools_with_reasoning_go_to_responses_where_chat_refuses_them(kind, model, effort, path):
    provider = Provider(kind, base_url="https://a.openai.azure.com" if kind == "azure" else None)
    await provider.sent(model=model, tools=[WEATHER], inference=Inference(reasoning_effort=effort))
    assert provider.request.url.endswith(path)


@pytest.mark.parametrize("kind", ["anthropic", "openrouter", "openai"])
@pytest.mark.parametrize(
    ("model", "given", "sent"),
    [
        ("claude-haiku-4-5", {"temperature": 0, "top_p": 0.9}, {"temperature"}),
        ("anthropic/claude-sonnet-4.6", {"temperature": 0.5, "top_p": 0.9}, {"temperature"}),
        ("us.anthropic.claude-opus-4-1-20250805-v1:0", {"temperature": 0.5, "top_p": 0.9}, {"temperature"}),
        ("claude-haiku-4-5", {"top_p": 0.9}, {"top_p"}),
        ("us.anthropic.claude-opus-4-7", {"temperature": 0.5, "top_p": 0.9}, set()),
        ("toy", {"temperature": 0.5, "top_p": 0.9}, {"temperature", "top_p"}),
    ],
)
async def test_claude_gets_only_the_sampling_that_it_takes(kind, model, given, sent):
    body = await Provider(kind).sent(model=model, inference=Inference(**given))
    assert given.keys() & body.keys() == sent


async def test_custom_headers_win_in_any_letter_case():
    provider = Provider(headers={"Authorization": "Basic abc", "X-Team": "blue"})
    await provider.sent()
    assert provider.request.headers == {
        "content-type": "application/json",
        "authorization": "Basic abc",
        "x-team": "blue",
    }


async def test_no_key_is_taken_from_the_environment(monkeypatch):
    monkeypatch.setenv("OPENAI_API_KEY", KEY)
    with pytest.raises(ConfigError, match="api_key"):
        Provider("openai", base_url=None, api_key="")
    provider = Provider("openai", api_key="")
    await provider.sent()
    assert "authorization" not in provider.request.headers


@pytest.mark.parametrize(
    ("kind", "settings", "named"),
    [
        ("azure", {"base_url": None}, "base_url"),
        ("completion", {"base_url": None}, "base_url"),
        ("completion", {"max_images": 1}, "max_images"),
        ("openai", {"api_key": "sk-a\nb"}, "api_key"),
        ("openai", {"headers": {"X-A": "a\r\nb"}}, "headers"),
        ("openai", {"headers": {"X A": "a"}}, "headers"),
        ("responses", {"server_tools": ({},)}, "server_tools"),
        ("responses", {"server_tools": ({"type": "image_generation"},)}, "server_tools"),
    ],
)
def test_a_setting_that_cannot_work_is_named(kind, settings, named):
    with pytest.raises((ConfigError, ValueError), match=named):
        Provider(kind, **settings)


def describe(kind, model, base_url=None, **settings):
    return Provider(kind, base_url=base_url, **settings).transport.describe(model)


def test_a_vendors_model_is_described_whatever_the_providers_default_window():
    facts = describe("anthropic", "claude-haiku-4-5", context_tokens=1000)
    assert (facts.context_tokens, facts.vision) == (200_000, True)
    assert facts.price == Price(input=1, output=5, cached_input=0.1, cache_write=1.25)


def test_writing_out_a_vendors_url_changes_nothing():
    written_out = describe("openai", "deepseek-v4-pro", "https://API.deepseek.com")
    assert written_out == describe("deepseek", "deepseek-v4-pro") and written_out.price


@pytest.mark.parametrize(
    "base_url", ["http://proxy.test/v1", "https://api.openai.com.test/v1", "https://vm.cloudapp.azure.com"]
)
def test_another_host_inherits_no_price_and_may_state_its_own_window(base_url):
    facts = describe("openai", "gpt-4o", base_url)
    assert (facts.context_tokens, facts.vision, facts.price) == (128_000, True, None)
    assert describe("openai", "gpt-4o", base_url, context_tokens=4096).context_tokens == 4096


def test_an_aggregator_gets_the_makers_window_but_not_its_price():
    facts = describe("openrouter", "anthropic/claude-haiku-4.5")
    assert (facts.context_tokens, facts.price) == (200_000, None)


@pytest.mark.parametrize(
    ("kind", "model", "base_url"),
    [
        ("openai", "ft:gpt-4o:acme", None),
        ("azure", "production", "https://a.openai.azure.com"),
        ("openai", "gpt-oss-120b", "http://a.test"),
        ("openai", "claude-distilled-7b", "http://a.test"),
        ("openai", "olmo-3", "http://a.test"),
    ],
)
def test_nothing_is_assumed_of_a_name_outside_the_known_families(kind, model, base_url):
    assert describe(kind, model, base_url) == ModelDescription()


def test_every_model_that_anthropics_sdk_names_is_in_the_table():
    names = typing.get_args(typing.get_args(anthropic.types.Model)[0])
    assert names and not [name for name in names if describe("anthropic", name).assumed_from]


def test_an_unlisted_model_has_its_newest_relatives_window_and_its_familys_highest_price():
    model = describe("anthropic", "claude-sonnet-9")
    assert (model.context_tokens, model.vision, model.tools) == (1_000_000, True, True)
    assert model.price == Price(input=3, output=15, cached_input=0.3, cache_write=3.75)


def test_an_unlisted_snapshot_is_like_its_own_version():
    model = describe("openai", "gpt-4o-2099-01-01")
    assert (model.context_tokens, model.vision) == (128_000, True)


def test_a_new_line_of_models_has_the_highest_price_of_all_its_relatives():
    dearest = max(model.price.output for model in table.models_of("anthropic").values() if model.price)
    assert describe("anthropic", "claude-saga-9").price.output == dearest


def test_a_familys_highest_price_counts_dated_ones():
    rising = ModelDescription(price=Price(1, 2), price_changes=(PriceChange(2e9, Price(3, 4)),))
    assert families.highest_price([rising, ModelDescription(price=Price(2, 5, 0.1))]) == Price(3, 5, 3, 3)


def test_the_providers_window_wins_over_an_assumed_one():
    assert describe("anthropic", "claude-sonnet-9", context_tokens=50_000).context_tokens == 50_000


def test_behind_a_proxy_an_unlisted_model_has_its_familys_window_but_no_price():
    model = describe("anthropic", "claude-sonnet-9", "http://proxy.test")
    assert (model.context_tokens, model.vision, model.price) == (1_000_000, True, None)


def test_local_servers_are_free():
    free = Price(input=0, output=0)
    assert describe("vllm", "gpt-4o") == ModelDescription(price=free)
    assert describe("ollama", "qwen-toy:1b") == ModelDescription(context_tokens=4096, price=free, look_up="limits")
    assert describe("ollama", "qwen-toy:1b", context_tokens=32768).context_tokens == 32768


def test_the_table_ends_a_window_where_the_price_rises_and_takes_no_zero_for_a_price():
    base = {"litellm_provider": "xai", "mode": "chat", "max_input_tokens": 500_000}
    prices = {
        "input_cost_per_token": 2e-6,
        "output_cost_per_token": 6e-6,
        "input_cost_per_token_above_200k_tokens": 4e-6,
    }
    entries = {"xai/a": base | prices, "xai/b": base | {"input_cost_per_token": 0, "output_cost_per_token": 0}, "c": {}}
    assert update_facts.rows(entries) == [
        ["xai", "a", "200000", "", "", "no", "2", "6", "", "", ""],
        ["xai", "b", "500000", "", "", "no", "", "", "", "", ""],
    ]


def test_the_table_has_a_row_for_each_dated_change_of_its_prices():
    changes = [
        {"effective_at": "2027-06-01T00:00:00Z", "output_cost_per_token": 9e-6},
        {"effective_at": "2027-01-01T00:00:00-08:00", "input_cost_per_token": 4e-6},
        {"effective_at": "2027-03-01T00:00:00Z", "input_cost_per_token_batches": 1e-6},
    ]
    entry = {"litellm_provider": "xai", "mode": "chat", "max_input_tokens": 1000, "scheduled_pricing": changes}
    entry |= {"input_cost_per_token": 2e-6, "output_cost_per_token": 6e-6}
    assert [(row[6], row[7], row[-1]) for row in update_facts.rows({"a": entry})] == [
        ("2", "6", ""),
        ("4", "6", "2027-01-01T08:00:00Z"),
        ("4", "9", "2027-06-01T00:00:00Z"),
    ]


def test_no_protocol_is_loaded_until_it_is_configured():
    script = "import sys, sixgate.plugins.providers as p; p.sixgate_transports(); print(*sys.modules)"
    loaded = subprocess.run(
        [sys.executable, "-c", script], capture_output=True, text=True, check=True, timeout=60
    ).stdout.split()
    modules = {name.rpartition(".")[2] for name in loaded if ".providers." in name}
    assert modules == {"own_tools", "presets", "settings", "surcharges"}
    assert not {"jinja2", "imagesize"} & set(loaded)
