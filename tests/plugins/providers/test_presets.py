"""Addresses, keys and facts. The vendors' real URLs are only ever given to the HTTP in memory."""

import subprocess
import sys

import pytest

from sixgate.gateway import ConfigError, Inference, ModelFacts, Price
from sixgate.plugins.providers import update_facts
from tests.plugins.providers.wire import KEY, Provider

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


def test_nothing_is_guessed_from_a_similar_name():
    assert describe("openai", "gpt-4o-of-my-own") == describe("openai", "gpt-oss-120b", "http://a.test") == ModelFacts()


def test_local_servers_are_free():
    free = Price(input=0, output=0)
    assert describe("vllm", "gpt-4o") == ModelFacts(price=free)
    assert describe("ollama", "qwen-toy:1b") == ModelFacts(context_tokens=4096, price=free)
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
        ["xai", "a", "200000", "", "", "no", "2", "6", "", ""],
        ["xai", "b", "500000", "", "", "no", "", "", "", ""],
    ]


def test_no_protocol_is_loaded_until_it_is_configured():
    script = "import sys, sixgate.plugins.providers as p; p.sixgate_transports(); print(*sys.modules)"
    loaded = subprocess.run(
        [sys.executable, "-c", script], capture_output=True, text=True, check=True, timeout=60
    ).stdout.split()
    assert {name.rpartition(".")[2] for name in loaded if ".providers." in name} == {"presets", "settings"}
    assert not {"jinja2", "imagesize"} & set(loaded)
