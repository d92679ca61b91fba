import gzip
import json
import random

import pytest
import trio

from sixgate.gateway import AssistantMessage, Completion, Usage
from tests.command import sixgate

AUTO = """
    agents.default.model = "auto"
    models."test/small" = { tier = 1, price = { input = 1, output = 4, cached_input = 0.1 } }
    models."test/big" = { tier = 2, vision = true, price = { input = 10, output = 40, cached_input = 1 } }
"""
HARD = "Prove that there are infinitely many primes."


def models(bot):
    return [request.model.name for request in bot.model.requests]


@pytest.mark.parametrize(
    ("text", "task", "hard"),
    [
        ("hi there", "chat", False),
        ("ha " * 3000, "chat", False),
        ("Summarise: " + " ".join(f"word{n} prove" for n in range(900)), "rewrite", False),
        ("Prove it", "analysis", True),
        (HARD, "math", True),
        ("Докажи теорему Пифагора", "math", True),
        ("证明这个定理", "math", True),
        ("今日はいい天気ですね", "chat", False),
        ("Tatua 3x + 2 = 11", "math", False),
        ("Kenapa gagal?\n```\nfor (i = 0; i < n; i++) { free(p); use(p); }\n```", "code", True),
        ("Écris un poème", "writing", False),
    ],
    ids=lambda value: str(value)[:12],
)
async def test_the_classifier_goes_by_what_is_asked_and_not_by_length(bot, text, task, hard):
    host = bot.build().host
    kind = await host.agents["default"].classifier.classify(host.turns.own(host.agents["default"], text))
    assert (kind.task, kind.difficulty > 0.5) == (task, hard)


async def test_hard_turns_and_their_follow_ups_go_up_and_why_says_so(bot, autojump_clock):
    bot.config = AUTO
    async with bot.running():
        for text in ("Hello", HARD, "Why?", "thanks"):
            await bot.ask(text)
        why = await bot.ask("/why")
    assert models(bot) == ["small", "big", "big", "small"]
    for part in ("Class: chat", "`test/big`: tier 2", "the best for its price", "tokens in", "$0.00", "Score: 1.00"):
        assert part in why


async def test_a_long_cached_conversation_keeps_its_model_for_a_middling_turn(bot, autojump_clock):
    bot.config = AUTO
    async with bot.running():
        await bot.ask(f"{HARD} {'and so on ' * 3000}", "owner")
        await bot.ask("Write me a short poem about it", "owner")
        await bot.ask("Write me a short poem about it")
    assert models(bot) == ["big", "big", "small"]


@pytest.mark.parametrize(
    ("limit", "model"),
    [
        ("permissions.levels.user.max_tier = 1", "small"),
        ("routers.tiered.quality = 0", "small"),
        ("permissions.levels.user.usd_per_day = 1", "small"),
        ("", "big"),
    ],
)
async def test_rights_the_dial_and_a_low_budget_hold_a_hard_turn_down(bot, autojump_clock, limit, model):
    bot.config = AUTO + limit
    bot.model.will(Completion(AssistantMessage("Hi"), usage=Usage(950_000)))
    async with bot.running():
        await bot.ask("Hi")
        await trio.sleep(3600)
        await bot.ask("/new")
        await bot.ask(HARD)
    assert models(bot)[-1] == model


@pytest.mark.parametrize(("escalate", "reply"), [("true", "Big."), ("false", "was empty")])
async def test_a_broken_answer_goes_one_tier_up_where_permitted(bot, autojump_clock, escalate, reply):
    bot.config = f"{AUTO}models.'test/huge' = {{ tier = 3, price = {{ input = 5, output = 20 }} }}\n"
    bot.config += f"routers.tiered.quality = 0\npermissions.levels.user.escalate = {escalate}"
    bot.model.otherwise = lambda request: {"small": "", "big": "Big."}[request.model.name]
    async with bot.running():
        assert reply in await bot.ask("Hi")


async def test_model_overrides_for_those_who_may_and_retry_replaces_the_answer(bot, autojump_clock):
    bot.config = AUTO
    bot.model.will("First.", "Second.")
    async with bot.running():
        assert "not have permission to use /model" in await bot.ask("/model big")
        await bot.ask("Hi", "owner")
        await bot.ask("/model BIG", "owner")
        assert await bot.ask("/retry", "owner") == "Second."
        await bot.ask("/model auto", "owner")
        await bot.ask("Bye", "owner")
    assert models(bot)[:2] == ["small", "big"]
    assert [message.text for message in bot.model.requests[-1].messages] == ["Hi", "Second.", "Bye"]


async def crowd(bot, names, rate):
    """The share of these people whom the big model answers. Each likes it and dislikes the small one."""
    before = len(bot.model.requests)
    for name in names:
        await bot.ask("Any tips for my garden?", name)
        if rate:
            await bot.ask("/good" if models(bot)[-1] == "big" else "/bad", name)
        await trio.sleep(10)
    return models(bot)[before:].count("big") / len(names)


async def test_feedback_moves_traffic_for_good_and_silence_does_not(bot, autojump_clock):
    bot.config = AUTO
    async with bot.running():
        assert await crowd(bot, [f"a{n}" for n in range(30)], rate=False) == 0
        await bot.ask(HARD)
        assert models(bot)[-1] == "big"
        await crowd(bot, [f"b{n}" for n in range(80)], rate=True)
    async with bot.running():
        await trio.sleep(1)
        assert await crowd(bot, [f"c{n}" for n in range(30)], rate=False) > 0.8


async def test_one_person_cannot_move_it(bot, autojump_clock):
    bot.config = AUTO
    async with bot.running():
        await crowd(bot, ["eve"] * 100, rate=True)
        assert await crowd(bot, [f"c{n}" for n in range(30)], rate=False) < 0.1
        assert "rated it already" in await bot.ask("/bad", "eve")


async def test_the_judge_grades_a_sample_at_the_daemons_cost(bot, autojump_clock):
    bot.config = "agents.default.scorer = 'judge'\nscorers.judge = { model = 'test/judge', sample = 1 }"
    bot.model.will("Lyon.", '{"grade": 11}', '{"grade": 2}')
    async with bot.running():
        await bot.ask("The capital of France?")
        await trio.sleep(1)
        assert "Score: 0.20 (judged by test/judge)" in await bot.ask("/why")
        assert "sixgate:itself" in await bot.admin("usage")


def test_replay_finds_what_the_strong_model_is_needed_for_and_warm_teaches_it(tmp_path):
    chance = random.Random(1)
    topics = [chance.choice(["tides", "knots", "sails", "stars"]) for _ in range(600)]
    rows = [{"prompt": f"Tell me of {topic}", "weak": int(topic != "tides"), "strong": True} for topic in topics]
    (tmp_path / "rows.jsonl.gz").write_bytes(gzip.compress("\r\n".join(map(json.dumps, rows)).encode("utf-8-sig")))
    (tmp_path / "bad.jsonl").write_text('{"prompt": "a", "weak": 0, "strong": 1}\n{"prompt": "b"}')
    (tmp_path / "config.toml").write_text(
        AUTO + "providers.test = { kind = 'openai', base_url = 'http://127.0.0.1:9' }"
    )
    report = json.loads(sixgate("router", "replay", "rows.jsonl.gz", "--json", home=tmp_path).stdout)
    assert report["warm_apgr"] > 0.8
    assert report["online_apgr"] > 0.7
    assert "bad.jsonl, line 2" in sixgate("router", "replay", "bad.jsonl", home=tmp_path).stderr
    assert "600 prompts" in sixgate("router", "warm", "rows.jsonl.gz", home=tmp_path).stdout
