import json

import pytest
import trio

from sixgate.gateway import Agent, AssistantMessage, Completion, ConfigError, Runtime, Usage
from sixgate.gateway.testing import ScriptedModel
from sixgate.plugins.workflows import Parallel, StepFailed, Transform, Workflow, team
from tests.programs import NODE, node_program

REPORT = """
    agents.writer.model = "test/writer"
    teams.panel = { mode = "moderated", members = ["default", "writer"], lead = "default" }
    workflows.shout.steps = [{ transform = "{{ input | upper }}" }]
    [workflows.report]
    description = "Writes a report"
    steps = [
        { name = "draft", agent = "writer", prompt = "Draft {{ input }}" },
        { parallel = [
            { name = "a", agent = "default", prompt = "A" },
            { name = "b", agent = "default", prompt = "B" },
        ] },
        { if = '"tides" in draft', then = [{ call = "publish" }], else = [{ transform = "no" }] },
        { transform = "{{ draft }}; {{ a }}; {{ b }}; {{ last }}" },
        { workflow = "shout" },
    ]
"""
RESULT = "ECHO: DRAFT TIDES {{ 7*7 }}; ECHO: A; ECHO: B; PUBLISHED"


@pytest.fixture
def published(bot):
    published = []

    async def publish(state):
        await trio.sleep(10)
        published.append(state["draft"])
        return "published"

    bot.offer(workflow_steps={"publish": publish})
    bot.config = REPORT
    return published


@pytest.mark.parametrize("seconds", [5, 15, 31])
async def test_a_workflow_killed_at_any_step_finishes_without_repeating_one(bot, published, autojump_clock, seconds):
    finished = []
    bot.model.delay, bot.model.otherwise = 10, lambda r: finished.append(r.messages[-1].text) or f"echo: {finished[-1]}"
    async with bot.running():
        message = await bot.send("/run report tides {{ 7*7 }}")
        await trio.sleep(seconds)
        bot.crash()
    async with bot.running():
        assert await bot.reply_to(message) == RESULT
    assert (sorted(finished), len(published)) == (["A", "B", "Draft tides {{ 7*7 }}"], 1)


@pytest.mark.parametrize(
    ("option", "times", "said"), [("", 1, "may or may not have"), (", repeatable = true", 2, "paid")]
)
async def test_an_interrupted_call_runs_again_only_if_it_is_repeatable(bot, autojump_clock, option, times, said):
    payments = []

    async def pay(state):
        payments.append(state["input"])
        await trio.sleep(10)
        return "paid"

    bot.offer(workflow_steps={"pay": pay})
    bot.config = f"workflows.bill.steps = [{{ call = 'pay'{option} }}]"
    async with bot.running():
        message = await bot.send("/run bill rent")
        await trio.sleep(5)
        bot.crash()
    async with bot.running():
        assert said in await bot.reply_to(message)
    assert payments == ["rent"] * times


async def test_a_rule_starts_it_on_the_senders_rights_and_its_steps_are_events(bot, published, autojump_clock):
    bot.config = 'delegation.rules = [{ pattern = "^tides", agent = "report" }]\n' + bot.config
    bot.config += "[permissions.people.'test:bob']\ndeny_agents = ['writer']"
    async with bot.running():
        with bot.host.events.subscribe(
            wanted=lambda e: e.scope.startswith("workflow") and e.type == "started"
        ) as events:
            assert await bot.ask("tides {{ 7*7 }}") == RESULT
        assert "The step `draft` failed" in await bot.ask("/run report x", "bob")
    assert [event.component for event in events.waiting()][:3] == ["report", "report:step:0", "report:step:1"]


@pytest.mark.parametrize(
    ("steps", "said"),
    [
        ("{ agent = 'defalt' }", r"steps\[0\]: there is no agent `defalt`; did you mean `default`"),
        ("{ parallel = [{ workflow = 'w' }] }", "in a circle: w → w"),
        ("{ transform = '{{ oops' }", "not valid Jinja"),
        ("{ agent = 'default', transform = 'x' }", "a step has one of"),
    ],
)
def test_a_bad_workflow_fails_the_check(bot, steps, said):
    bot.config = f"workflows.w.steps = [{steps}]"
    with pytest.raises(ConfigError, match=said):
        bot.build()


async def test_a_failed_step_is_named_cancels_its_siblings_and_templates_are_sandboxed(autojump_clock):
    seen = []
    slow = Transform(lambda state: trio.sleep_forever(), name="slow")
    with pytest.raises(StepFailed, match="`escape` failed: SecurityError"):
        await Workflow("w", [Parallel([slow, Transform("{{ input.__class__.__mro__ }}", name="escape")])]).run(
            "x", on_event=seen.append
        )
    assert {event.detail.get("name"): event.type for event in seen}["slow"] == "canceled"


@pytest.mark.parametrize(
    ("mode", "options", "script", "result"),
    [
        ("parallel", {}, ["Yes", "Yes"], "ann: Yes\n\nbob: Yes"),
        ("round_robin", {"rounds": 2}, ["1", "2", "3", "4"], "4"),
        ("round_robin", {"rounds": 50, "max_tokens": 250}, ["1", "2", "3", "4"], "4"),
        ("moderated", {"lead": True}, ["Bob, please", "From Bob", "ann", "From Ann", "DONE"], "From Ann"),
        ("hierarchical", {"lead": True}, ["Plan", "Part", "Part", "Whole"], "Whole"),
        ("debate", {"rounds": 9}, ["Red", "Blue", "It is blue", "It is blue"], "ann: It is blue\n\nbob: It is blue"),
    ],
)
async def test_each_kind_of_team_ends_when_it_should_and_reports_its_members(mode, options, script, result):
    model, seen = ScriptedModel(), []
    model.will(*(Completion(AssistantMessage(text), usage=Usage(70)) for text in script))
    async with Runtime() as runtime:
        ann, bob, lead = (Agent(model, runtime=runtime, id=id) for id in ("ann", "bob", "lead"))
        crew = team("crew", mode, [ann, bob], **options | ({"lead": lead} if "lead" in options else {}))
        assert await crew.run("A colour?", on_event=seen.append) == result
    assert len(model.requests) == len(script)
    assert {"ann", "bob"} <= {event.component for event in seen if event.scope == "agent"}


async def test_mermaids_own_parser_accepts_the_charts(bot, published):
    node_program("mcp-server-everything")
    bot.build()
    charts = [await bot.admin(f"workflows {name}") for name in ("report", "panel")]
    for given, accepted in [(charts, True), ([charts[0].replace("#34;", '"')], False)]:
        result = await trio.run_process(
            ["node", NODE / "parse-mermaid.mjs"], stdin=json.dumps(given).encode(), check=False
        )
        assert (result.returncode == 0) == accepted


@pytest.mark.parametrize("mode", ["moderated", "hierarchical"])
async def test_a_team_does_not_act_on_a_leads_answer_that_was_cut_off(bot, autojump_clock, mode):
    bot.config = f"""
        agents.writer.model = "test/writer"
        teams.panel = {{ mode = "{mode}", members = ["default", "writer"], lead = "default" }}
    """
    bot.model.will(Completion(AssistantMessage("Not writer, since"), "length"))
    async with bot.running():
        assert "was cut off" in await bot.ask("/run panel Go", awaited=True)
    assert len(bot.model.requests) == 1
