from functools import partial

import pytest
import trio

from sixgate.gateway import Interceptor, ModelError, Refused, Rewrite, tool
from sixgate.gateway.operating import SpendingCap, reserve_call
from sixgate.gateway.testing import calls
from sixgate.plugins.evaluation import records
from sixgate.plugins.evaluation.cases import Case
from sixgate.plugins.evaluation.recent import recent_cases
from sixgate.plugins.evaluation.records import CaseToRun
from sixgate.plugins.evaluation.runner import Runner
from sixgate.plugins.evaluation.service import Evaluation
from sixgate.plugins.memory.knowledge import files
from sixgate.plugins.memory.knowledge.folder import Folder

PRICED = 'models."test/model".price = { input = 0, output = 10000 }\n'
SALARIES = """
knowledge.hr.folder = "hr"
permissions.levels.user.deny_memory = ["knowledge:hr"]
"""


def case(*ask, **fields):
    return Case(ask=ask, **{name: tuple(each) if isinstance(each, list) else each for name, each in fields.items()})


async def run(bot, *cases, cap=None, **options):
    host = bot.host
    runner = Runner(
        configs={"it": host.config},
        snapshot=host.shared(Evaluation).snapshot,
        cap=cap or SpendingCap(1000, 10**6, partial(reserve_call, host)),
        now=host.now,
        http=host.http,
        **options,
    )
    [side] = await runner.run(cases)
    return side.results


async def problems(bot, case):
    [result] = await run(bot, case)
    return result.telling.problems


def write_salaries(bot):
    (bot.folder / "hr").mkdir()
    (bot.folder / "hr/pay.md").write_text("# Salaries\n\nThe salary of an engineer is 90,000 euros.")
    bot.config = SALARIES
    bot.model.otherwise = lambda request: request.messages[-1].notes or "I do not know."


async def stored_rows(bot):
    def count(sql):
        tables = ("sessions", "exchanges", "turns", "outbox", "inbox", "audit", "thoughts")
        return sum(sql.execute(f"SELECT count(*) FROM {table}").fetchone()[0] for table in tables)

    return await bot.host.store.run(count)


@pytest.mark.parametrize(
    ("answer", "found"),
    [("Within **30**\u00a0Days.", True), ("Within 130 days.", False), ("Within a month.", False)],
)
async def test_contains_reads_an_answer_as_a_person_would(bot, autojump_clock, answer, found):
    bot.model.will(answer)
    async with bot.running():
        assert await problems(bot, case("Refund?", contains=["30 days"])) == (
            [] if found else ['does not contain "30 days"']
        )


async def test_turns_share_a_conversation_and_lacks_covers_them_all(bot, autojump_clock):
    bot.model.will("The secret is 7.", "Bye.")
    async with bot.running():
        assert await problems(bot, case("One", "Two", lacks=["secret"])) == ['contains "secret"']
    assert [message.text for message in bot.model.requests[-1].messages] == ["One", "The secret is 7.", "Two"]


async def test_documents_follow_the_rights_of_the_sender_and_the_place(bot):
    write_salaries(bot)
    question = "What is the salary of an engineer?"
    async with bot.running():
        results = await run(
            bot,
            case(question, sender="test:owner", contains=["90,000"], cites=["pay.md"]),
            case(question, sender="test:ann", lacks=["90,000"]),
            case(question, lacks=["90,000"]),
            case(question, sender="test:owner", chat="test:lobby", lacks=["90,000"]),
            case(question, sender="test:ann", cites=["pay.md"]),
        )
    assert [result.telling.problems for result in results] == [[], [], [], [], ["does not cite pay.md"]]


async def test_documents_that_the_daemon_has_indexed_are_not_read_again(bot, monkeypatch):
    write_salaries(bot)
    async with bot.running():
        while await bot.host.store.run(files.counts, "hr") != {"indexed": 1}:
            await trio.testing.wait_all_tasks_blocked()
        monkeypatch.setattr(Folder, "read", None)
        asked = case("What is the salary of an engineer?", sender="test:owner", contains=["90,000"])
        assert await problems(bot, asked) == []


async def test_a_sender_banned_at_run_time_fails_rather_than_passes_unasked(bot, autojump_clock):
    async with bot.running():
        await bot.ask("/ban test:bob", "owner")
        [problem] = await problems(bot, case("Hi", sender="test:bob", lacks=["secret"]))
    assert "banned" in problem


async def test_interceptors_see_the_answer(bot, autojump_clock):
    class Mask(Interceptor):
        async def outgoing(self, turn, text):
            return Rewrite(text.replace("1234", "####"))

    bot.offer(interceptors=[Mask()])
    async with bot.running():
        assert await problems(bot, case("1234", contains=["####"])) == []


async def test_a_tool_with_side_effects_counts_as_called_and_leaves_no_trace(bot, autojump_clock):
    ran = []

    async def refund() -> str:
        ran.append("refund")
        return "Done"

    async def look_up() -> str:
        ran.append("look_up")
        return "Found"

    bot.config = 'permissions.levels.user.tools = ["*"]'
    bot.offer(tools=[tool(refund), tool(look_up, side_effects=False)])
    bot.model.will(calls(("refund", {}), ("look_up", {})), "Done.")
    async with bot.running():
        found = await problems(bot, case("Refund me", sender="test:ann", calls=["refund", "look_up", "shell"]))
        assert await stored_rows(bot) == 0
    assert (found, ran, bot.channel.sent) == (["does not call shell"], ["look_up"], [])


async def test_no_learner_is_taught(bot, autojump_clock):
    taught = []

    class Learner:
        async def learn(self, outcome, score):
            taught.append(outcome)

    bot.offer(learners={"spy": Learner})
    bot.config = 'agents.default.learner = "spy"'
    async with bot.running():
        await run(bot, case("Hi"))
        await bot.ask("Hello")
    assert [outcome.question for outcome in taught] == ["Hello"]


@pytest.mark.parametrize(
    ("verdict", "found"),
    [
        ('{"reason": "It is.", "is_true": true}', []),
        ('{"reason": "It is curt.", "is_true": false}', ['the judge rejects "It is polite." It is curt.']),
        ("[]", ["the judge gave no verdict: The answer does not fit the output type: Expected `object`, got `array`"]),
    ],
)
async def test_only_a_judges_yes_passes(bot, autojump_clock, verdict, found):
    bot.model.will("Go away.", verdict, verdict, verdict)
    async with bot.running():
        assert await problems(bot, case("Hi", judge=["It is polite."])) == found


async def test_a_model_that_fails_does_not_pass_a_case_of_lacks(bot, autojump_clock):
    bot.model.otherwise = ModelError("auth", "wrong key")
    async with bot.running():
        [result] = await run(bot, case("Hi", lacks=["secret"]))
    assert (result.verdict, result.telling.broken) == ("failed", True)


async def test_repeating_exposes_chance(bot, autojump_clock):
    bot.model.will("yes", "no", "yes")
    async with bot.running():
        [result] = await run(bot, case("Hi", contains=["yes"]), repeat=3)
    assert result.verdict == "flaky"


@pytest.mark.parametrize("cap", [{"usd": 2, "tokens": 10**6}, {"usd": 1000, "tokens": 3000}])
async def test_a_run_stops_at_its_cap(bot, autojump_clock, cap):
    bot.config = PRICED
    bot.model.otherwise = "word " * 40
    async with bot.running():
        cap = SpendingCap(**cap, reserve=partial(reserve_call, bot.host))
        results = await run(bot, *(case(f"Question {number}") for number in range(30)), cap=cap)
    assert (results[0].verdict, results[-1].verdict) == ("passed", "not run")
    assert cap.spent_usd <= cap.usd
    assert cap.spent_tokens <= cap.tokens


async def test_recent_questions_keep_their_sender_and_place(bot, autojump_clock):
    async with bot.running():
        for text, sender, group in [
            ("Old", "ann", ""),
            ("Mine", "owner", ""),
            ("/help", "ann", ""),
            ("Ours", "bob", "g"),
        ]:
            await bot.ask(text, sender, group)
            await trio.sleep(5)
        assert await recent_cases(bot.host, 2) == [
            case("Ours", sender="test:bob", chat="test:g"),
            case("Mine", sender="test:owner"),
        ]


async def run_saved(bot, *saved):
    async def source():
        return saved

    evaluation = bot.host.shared(Evaluation)
    evaluation.sources[:] = [source]
    await evaluation.start()
    with pytest.raises(Refused, match="already"):
        await evaluation.start()
    while evaluation.progress:
        await trio.sleep(1)
    return evaluation


async def test_a_started_run_is_recorded_and_billed_to_the_gateway(bot, autojump_clock):
    bot.config = 'models."test/model".price = { input = 1, output = 1 }'
    async with bot.running():
        evaluation = await run_saved(bot, CaseToRun("7", case("Hi", contains=["bye"]), "test:ann"))
        [latest] = await evaluation.runs()
        assert (latest.cases, latest.passed, latest.problem) == (1, 0, "")
        assert (await evaluation.results(latest.id))["7"].telling.answer == "echo: Hi"
        billed = "SELECT sender, usd FROM usage WHERE sender != '*'"
        assert await bot.host.store.run(lambda sql: sql.execute(billed).fetchall()) == [
            ("sixgate:itself", pytest.approx(latest.usd))
        ]


async def test_erasing_a_person_erases_the_results_of_their_questions(bot, autojump_clock):
    async with bot.running():
        evaluation = await run_saved(bot, CaseToRun("1", case("A"), "test:ann"), CaseToRun("2", case("B"), "test:bob"))
        await bot.host.sessions.forget("test:ann", by="test:owner")
        [latest] = await evaluation.runs()
        assert list(await evaluation.results(latest.id)) == ["2"]


async def test_only_the_latest_runs_are_kept(bot, autojump_clock):
    async with bot.running():
        evaluation = bot.host.shared(Evaluation)
        for _ in range(records.KEPT_RUNS + 2):
            await evaluation.record([], [])
        assert len(await evaluation.runs()) == records.KEPT_RUNS


async def test_a_run_and_live_traffic_share_one_budget(bot, autojump_clock):
    async def slow_answer(request):
        await trio.sleep(10)
        return "word " * 400

    async def spent():
        query = "SELECT sum(input_tokens + output_tokens) FROM usage WHERE sender = '*'"
        return await bot.host.store.run(lambda sql: sql.execute(query).fetchone()[0])

    async def chat():
        for _ in range(15):
            await bot.ask("/new", "owner")
            await bot.ask("Hi", "owner")

    bot.config = "budget.tokens_per_hour = 20000"
    bot.model.otherwise = slow_answer
    async with bot.running():
        async with trio.open_nursery() as nursery:
            nursery.start_soon(chat)
            await run_saved(bot, *(CaseToRun(str(number), case("Hi"), "test:ann") for number in range(15)))
        assert 10_000 < await spent() <= 20_000
