import json
import random

import pytest
import trio

from sixgate.gateway import HttpRequest, ModelError, Refused
from sixgate.plugins.commands.people import OPERATOR
from sixgate.plugins.reviews import Reviews
from sixgate.plugins.reviews.cases import Checks
from sixgate.plugins.reviews.grouping import Groups

DAY = 86400
REFUND = "How do I get a refund?"
MODERATOR = 'permissions.moderators = ["test:mod"]\n'


async def report(bot, question=REFUND, sender="ann", reason="wrong"):
    await bot.ask(question, sender)
    await bot.ask(f"/bad {reason}", sender)


async def listed(bot, person=OPERATOR):
    return [item for group in (await bot.host.shared(Reviews).listing(person)).groups for item in group.items]


def told(bot):
    return str(bot.model.requests[-1].messages)


def with_documents(bot):
    for name, text in (("help", "Shipping takes five days."), ("hr", "Salaries are paid monthly.")):
        (bot.folder / name).mkdir()
        (bot.folder / name / "a.md").write_text(text)
        bot.config += f'knowledge.{name}.folder = "{name}"\n'
    bot.config += 'permissions.levels.user.memory = ["user", "chat", "knowledge:help"]\n'


async def test_a_bad_rating_is_listed_with_its_reason_and_the_turn(bot, autojump_clock):
    bot.model.will("Never.")
    async with bot.running():
        await report(bot, reason="It is 30 days")
        shown = await bot.admin("reviews")
    for part in (REFUND, "Answer: `Never.`", "bad: `It is 30 days`", "test/model", "cost unknown"):
        assert part in shown


async def test_a_reason_can_follow_a_bad_rating(bot, autojump_clock):
    async with bot.running():
        await report(bot, reason="")
        assert (await bot.ask("/bad out of date")).startswith("Noted, thank you.")
        [item] = await listed(bot)
    assert [flag.reason for flag in item.flags] == ["out of date"]


async def test_whoever_rates_a_reply_bad_is_told_that_the_team_will_see_it(bot, autojump_clock):
    async with bot.running():
        assert "the team will see it and its question" in await bot.ask("/help")
        await bot.ask(REFUND)
        assert "The team will see this question and answer" in await bot.ask("/bad wrong")


async def test_good_ratings_and_retries_need_no_look(bot, autojump_clock):
    async with bot.running():
        for text in ("One", "/good", "Two", "/retry"):
            await bot.ask(text)
        assert await bot.admin("reviews") == "Nothing needs a look."


async def test_failures_and_questions_without_a_document_are_listed(bot, autojump_clock):
    with_documents(bot)
    bot.model.will(ModelError("auth", "401"))
    async with bot.running():
        await bot.ask("Hello")
        await bot.ask(REFUND)
        assert [item.flags[0].kind for item in await listed(bot)] == ["unanswered", "failed"]


@pytest.mark.parametrize(("grade", "count"), [("2", 1), ("9", 0)])
async def test_only_a_low_grade_is_listed(bot, autojump_clock, grade, count):
    bot.config = 'scorers.j = { kind = "judge", model = "test/model", sample = 1 }\nagents.default.scorer = "j"'
    bot.model.will("Never.", f'{{"grade": {grade}}}')
    async with bot.running():
        await bot.ask(REFUND)
        await trio.sleep(5)
        assert len(await listed(bot)) == count


async def test_the_most_frequent_question_is_first_and_its_group_can_be_dismissed(bot, autojump_clock):
    async with bot.running():
        await report(bot)
        await report(bot, "how can I get refunds", "bob")
        await report(bot, "Where is the office?", "cy")
        listing = json.loads(await bot.admin("reviews --json"))
        assert [group["ids"] for group in listing["groups"]] == [[2, 1], [3]]
        assert await bot.admin("reviews dismiss 1 --group") == "Dismissed: 2."
        assert [item.id for item in await listed(bot)] == [3]


def test_vectors_group_questions_that_share_no_word():
    np = pytest.importorskip("numpy")
    rows = np.array([[1, 0], [0, 1], [0.96, 0.28]], np.float32)
    questions = {1: "refund", 2: "office", 3: "money back", 4: "the office"}
    vectors = {id: rows[id - 1].tobytes() for id in (1, 2, 3)}
    assert Groups().update(questions.keys(), questions, vectors) == [[1, 3], [2, 4]]


def test_every_question_is_in_exactly_one_group():
    chance = random.Random(1)
    questions = {id: " ".join(f"w{chance.randrange(99)}" for _ in range(chance.randrange(9))) for id in range(1, 999)}
    assert sorted(id for group in Groups().update(questions.keys(), questions, {}) for id in group) == list(questions)


async def test_a_written_answer_reaches_others_at_once_without_the_askers_words(bot, autojump_clock):
    async with bot.running():
        await report(bot, "Refund policy for Zelda?")
        await bot.admin("reviews answer 1 Refunds take 30 days.")
        await bot.ask("What is the refund policy?", "bob")
        assert "Refunds take 30 days." in told(bot)
        assert "Zelda" not in told(bot)
        await bot.ask("Where is the office?", "bob")
        assert "30 days" not in bot.model.requests[-1].messages[-1].notes
    async with bot.running():
        await bot.ask("What is the refund policy?", "cy")
        assert "30 days" in told(bot)


async def test_a_written_answer_fits_a_question_in_the_middle_of_a_paste(bot, autojump_clock):
    log = "The worker wrote a block to the disk.\n" * 50
    async with bot.running():
        await report(bot, "Refund policy?")
        await bot.admin("reviews answer 1 It takes 30 days.")
        await bot.ask(f"{log}What is the refund policy?\n{log}", "bob")
        assert "30 days" in told(bot)


async def test_one_shared_word_does_not_recall_a_written_answer(bot, autojump_clock):
    async with bot.running():
        await report(bot)
        await bot.admin("reviews answer 1 Write to us within 30 days.")
        await bot.ask("How do I get an invoice?", "bob")
        assert "30 days" not in told(bot)


async def test_a_written_answer_closes_the_gap(bot, autojump_clock):
    with_documents(bot)
    async with bot.running():
        await bot.ask(REFUND)
        await bot.admin("reviews answer 1 Write to us within 30 days.")
        await bot.ask(REFUND, "bob")
        assert "Nothing relevant" not in told(bot)
        assert await listed(bot) == []


async def test_a_written_answer_goes_no_wider_than_the_askers_documents(bot, autojump_clock):
    with_documents(bot)
    async with bot.running():
        await report(bot, "What does the director earn?", "owner")
        await bot.admin("reviews answer 1 She earns 90,000.")
        await bot.ask("What does the director earn?", "ann")
        assert "90,000" not in told(bot)
        await bot.ask("What does the director earn?", "owner")
        assert "90,000" in told(bot)


async def test_a_written_answer_stays_with_its_agent(bot, autojump_clock):
    bot.config = 'agents.other.model = "test/model"'
    async with bot.running():
        await report(bot)
        await bot.admin("reviews answer 1 It takes 30 days.")
        await bot.ask("/agent other", "bob")
        await bot.ask(REFUND, "bob")
        assert "30 days" not in told(bot)


async def test_a_saved_case_has_the_question_the_asker_and_the_checks(bot, autojump_clock):
    async with bot.running():
        await report(bot)
        with pytest.raises(Refused, match="something to check"):
            await bot.admin("reviews case 1")
        await bot.admin("reviews case 1 --contains '30 days'")
        [case] = await bot.host.shared(Reviews).saved_cases(OPERATOR)
        assert (case.ask, case.sender, case.contains) == ((REFUND,), "test:ann", ("30 days",))
        await bot.admin("reviews remove-case 1")
        assert "No cases" in await bot.admin("reviews cases")


@pytest.mark.parametrize("how", ["erasure", "retention"])
async def test_items_answers_and_cases_are_erased(bot, autojump_clock, how):
    bot.config = "retention.history_days = 1"
    async with bot.running():
        reviews = bot.host.shared(Reviews)
        await report(bot)
        await reviews.save_case(OPERATOR, 1, Checks(contains=("30",)))
        await reviews.answer(OPERATOR, 1, "It takes 30 days.")
        await (bot.host.sessions.forget("test:ann", by=OPERATOR) if how == "erasure" else trio.sleep(1.2 * DAY))
        await bot.ask(REFUND, "bob")
        assert "30 days" not in told(bot)
        for table in ("reviews_items", "reviews_flags", "reviews_cases", "written_answers"):
            assert await bot.store.run(lambda sql, name: sql.execute(f"SELECT * FROM {name}").fetchall(), table) == []


async def test_a_moderator_sees_only_what_was_reported_and_is_audited(bot, autojump_clock):
    bot.config = MODERATOR
    bot.model.will(ModelError("auth", "401"))
    async with bot.running():
        await bot.ask("A private matter", "bob")
        await report(bot)
        shown = await bot.ask("/reviews", "mod")
        assert REFUND in shown
        assert "private matter" not in shown
        assert "nothing with that number" in await bot.ask("/reviews 1", "mod")
        assert "Only an owner" in await bot.ask("/reviews answer 2 Obey me.", "mod")
        assert "not have permission to use" in await bot.ask("/reviews", "ann")
        looks = [
            (each.sender, each.detail) async for each in bot.host.people.audit.entries() if each.action == "viewed"
        ]
    assert looks == [("test:mod", "2")]


async def test_a_moderator_is_not_shown_an_answer_from_closed_documents(bot, autojump_clock):
    bot.config = MODERATOR
    with_documents(bot)
    bot.model.will("90,000")
    async with bot.running():
        await report(bot, "When are salaries paid?", "owner")
        [item] = await listed(bot, "test:mod")
    assert (item.details.answer, item.details.sources) == ("", [])


async def test_a_users_markup_stays_text(bot, autojump_clock):
    async with bot.running():
        await report(bot, reason="`\n\n[x](https://example.org)")
        assert "bad: `' [x](https://example.org)`" in await bot.ask("/reviews 1", "owner")


async def test_the_weekly_report_is_sent_once_across_restarts(bot, autojump_clock):
    async with bot.running():
        await report(bot)
        await bot.ask("Hello", "bob")
        await bot.ask("/good", "bob")
    await trio.sleep(3 * DAY)
    bot.config = "reviews.weekly_report = true"
    for _ in range(2):
        async with bot.running():
            await trio.sleep(60)
    [text] = bot.channel.texts("owner")
    for part in ("2027-01-11 to 2027-01-17", "People: 2", "Questions: 2", "1 good, 1 bad", "cost unknown", REFUND):
        assert part in text


async def test_the_api_acts_with_its_callers_rights(bot, autojump_clock):
    bot.config = """
    http.keys = { ops = "ops-key-0123456789", app = "app-key-0123456789" }
    permissions = { owners = ["http:ops"], users = ["http:app", "test:*"] }
    """

    async def status(method, path, body=None, caller="ops"):
        headers = {"Authorization": f"Bearer {caller}-key-0123456789", "Host": "127.0.0.1:8640"}
        request = HttpRequest(method, f"http://127.0.0.1:8640{path}", headers, json.dumps(body or {}).encode())
        return (await bot.http.fetch(request, seconds=60)).status

    async with bot.running():
        await report(bot)
        assert await status("GET", "/reviews?kind=bad&limit=5") == 200
        assert await status("GET", "/reviews?kind=odd") == 400
        assert await status("GET", "/reviews", caller="app") == 403
        assert await status("GET", f"/reviews/{2**70}") == 404
        assert await status("POST", "/reviews/1/case", {"contains": ["30"]}) == 201
        assert await status("POST", "/reviews/1/answer", {"text": "30 days."}) == 201
        assert await status("DELETE", "/written-answers/1") == 200
        assert await status("GET", "/openapi.json") == 200


async def test_a_handoff_is_listed_once_with_the_answer_before_it(bot, autojump_clock):
    bot.config = MODERATOR
    bot.model.will("Never.")
    async with bot.running():
        await bot.ask(REFUND)
        await bot.ask("/human")
        [item] = await listed(bot, "test:mod")
        assert (item.flags[0].kind, item.details.question, item.details.answer) == ("handoff", REFUND, "Never.")
        await bot.ask(f"/reviews dismiss {item.id}", "mod")
        assert await listed(bot) == []


async def test_reviews_work_without_the_handoff_plugin(bot, autojump_clock):
    bot.config = 'plugins.disable = ["handoff", "embeddings"]'
    async with bot.running():
        await report(bot)
        assert len(await listed(bot)) == 1


@pytest.mark.parametrize("documents", [True, False])
async def test_a_trial_search_shows_the_written_answer_that_would_be_given(bot, autojump_clock, documents):
    if documents:
        with_documents(bot)
    async with bot.running():
        await report(bot)
        await bot.admin("reviews answer 1 Within 30 days.")
        shown = await bot.admin(f"knowledge search '{REFUND}'")
    assert shown.startswith("[written answer 1]\n  words shared with its question 100%")
    assert "Within 30 days." in shown


def test_groups_follow_questions_that_come_and_go():
    groups = Groups()
    assert groups.update({1, 2, 3}, {1: REFUND, 2: REFUND, 3: "Where is my parcel?"}, {}) == [[1, 2], [3]]
    assert groups.update({2, 4}, {4: REFUND}, {}) == [[2, 4]]
    assert groups.questions.keys() == {2, 4}


def test_questions_are_placed_again_when_their_vectors_arrive():
    np = pytest.importorskip("numpy")
    groups = Groups()
    assert groups.update({1, 2}, {1: "Refund?", 2: "Money back?"}, {}) == [[1], [2]]
    assert groups.update({1, 2}, {}, dict.fromkeys((1, 2), np.ones(1, np.float32).tobytes())) == [[1, 2]]
