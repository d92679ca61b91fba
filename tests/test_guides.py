"""The guides' configs do what the guides say, and `sixgate init` starts from them."""

import tomllib
from argparse import Namespace
from pathlib import Path

import pytest
import tomlkit
import trio

from sixgate.gateway import Config, Gateway, SixgateError
from sixgate.gateway.testing import calls
from sixgate.plugins.memory.knowledge.indexer import Indexer
from sixgate.plugins.memory.knowledge.settings import configured
from sixgate.plugins.setup.init import _Draft
from sixgate.plugins.setup.templates import TEMPLATES
from tests.command import sixgate
from tests.plugins.test_setup import behind_a_proxy, init_behind_a_proxy, with_services

EXAMPLES = Path(__file__).parents[1] / "examples"
DOCUMENTS = {
    "help": "Refunds take 14 days.",
    "handbook": "Everyone has 28 days of leave.",
    "hr": "The salary band for engineers ends at 91000.",
    "notes": "The boiler was serviced in March.",
}
ANSWERS = {
    "providers": {"test": {"kind": "scripted"}},
    "agents": {"default": {"model": "test/model"}},
    "models": {"test/model": {"price": {"input": 3, "output": 15}}},
    "budget": {"usd_per_month": 20},
    "channels": {"test": {"kind": "memory"}},
    "permissions": {"owners": ["test:owner"]},
}
SALARY = "What is the salary band for engineers?"


@pytest.fixture(autouse=True)
def documents(tmp_path, monkeypatch):
    async def indexed_by_hand(self, task_status):
        task_status.started()
        await trio.sleep_forever()

    monkeypatch.setattr(Indexer, "serve", indexed_by_hand)
    for name, text in DOCUMENTS.items():
        (tmp_path / name).mkdir()
        (tmp_path / name / "page.md").write_text(text)


def start_from(bot, name, answers=ANSWERS):
    config = TEMPLATES[name].filled_in(answers)
    config["permissions"].setdefault("users", [])  # The harness would let everyone in.
    bot.config = tomlkit.dumps(config).replace("slack:*", "test:*")


async def prompt_for(bot, *message):
    for name, settings in configured(bot.host).items():
        await Indexer(name, settings, bot.host).refresh()
    await bot.ask(*message)
    return repr(bot.model.requests[-1].messages)


@pytest.mark.parametrize("name", TEMPLATES)
def test_the_example_is_valid_as_it_stands(name, tmp_path):
    table = tomllib.loads((EXAMPLES / f"{name}.toml").read_text())
    secrets = {"ANTHROPIC_API_KEY": "sk-fake", "TELEGRAM_TOKEN": "1:fake"}
    secrets |= {"SLACK_BOT_TOKEN": "xoxb-fake", "SLACK_APP_TOKEN": "xapp-fake"}
    assert Gateway(Config(table, file=tmp_path / "config.toml", environ=secrets)).host.agents


async def test_the_support_bot_answers_a_stranger_from_a_document(bot):
    start_from(bot, "support-bot")
    async with bot.running():
        assert DOCUMENTS["help"] in await prompt_for(bot, "How long does a refund take?")


async def test_the_support_bot_stops_one_person_at_their_cap_and_serves_the_next(bot, autojump_clock):
    start_from(bot, "support-bot")
    async with bot.running():
        for _ in range(10):
            await bot.send("Hello")
            await trio.sleep(0.5)
        assert len(bot.model.requests) == 6
        await bot.ask("Hello", "bob")
        assert len(bot.model.requests) == 7


async def test_the_support_bot_calls_no_model_beyond_its_monthly_cap(bot):
    start_from(bot, "support-bot", ANSWERS | {"budget": {"usd_per_month": 0.0001}})
    async with bot.running():
        assert await bot.ask("Hello")
    assert not bot.model.requests


async def test_the_support_bot_offers_reminders_only_to_its_owner(bot):
    start_from(bot, "support-bot")
    async with bot.running():
        assert "/remind" not in await bot.ask("/start")
        assert "do not have permission" in await bot.ask("/remind 2m tea")
        assert "Scheduled" in await bot.ask("/remind 2m tea", "owner")


async def test_the_support_bot_hands_over_to_the_owner(bot, autojump_clock):
    start_from(bot, "support-bot")
    async with bot.running():
        await bot.send("/human My order is lost")
        await trio.sleep(5)
    assert "My order is lost" in "".join(bot.channel.texts("owner"))


@pytest.mark.parametrize(
    ("sender", "channel", "shown"), [("owner", "", True), ("ann", "", False), ("owner", "general", False)]
)
async def test_hr_documents_reach_only_hr_and_only_in_private(bot, sender, channel, shown):
    start_from(bot, "company-assistant")
    async with bot.running():
        assert ("91000" in await prompt_for(bot, SALARY, sender, channel)) == shown
        assert ("91000" in (await bot.use("search_documents", sender, channel, query=SALARY)).text) == shown
        assert DOCUMENTS["handbook"] in await prompt_for(bot, "How many days of leave?", sender, channel)


async def test_the_company_assistant_asks_an_approver_before_deleting(bot, autojump_clock):
    start_from(bot, "company-assistant")
    async with bot.running():
        bot.model.will(calls(("delete_file", {"path": "plan.md"})), "Done.")
        await bot.send("Delete the plan.")
        await trio.sleep(5)
        assert "plan.md" in "".join(bot.channel.texts("owner"))


async def test_the_personal_assistant_delivers_a_reminder(bot, autojump_clock):
    start_from(bot, "personal-assistant")
    async with bot.running():
        await bot.ask("/remind 2m tea", "owner")
        await trio.sleep(180)
    assert bot.channel.texts("owner")[-1].strip() == "Reminder: tea"


async def test_the_personal_assistant_remembers_in_a_new_conversation(bot):
    start_from(bot, "personal-assistant")
    async with bot.running():
        await bot.use("remember", "owner", text="My dentist is in Elm Street.")
        await bot.ask("/new", "owner")
        assert "Elm Street" in await prompt_for(bot, "Where is my dentist?", "owner")


async def test_the_personal_assistant_serves_no_stranger(bot, autojump_clock):
    start_from(bot, "personal-assistant")
    async with bot.running():
        await bot.send("Hello")
        await trio.sleep(5)
    assert not bot.model.requests


@pytest.mark.parametrize(
    ("name", "cap"), [("support-bot", ["none"]), ("personal-assistant", ["5", "--price", "3", "15"])]
)
def test_init_writes_a_commented_config_that_passes_the_check(name, cap, tmp_path):
    home = tmp_path / "home"
    home.mkdir()
    assert init_behind_a_proxy(home, "--template", name, "--monthly-cap", *cap).returncode == 0
    written = (home / "config.toml").read_text()
    assert "is read again every minute" in written
    assert "telegram" not in written
    assert sixgate("check", home=home).returncode == 0


def test_init_keeps_the_company_assistant_to_slack(tmp_path):
    result = sixgate("init", "--template", "company-assistant", "--channel", "telegram", home=tmp_path)
    assert "only with `--channel slack`" in result.stderr


async def test_init_does_not_repeat_a_token_given_as_the_platform(tmp_path, monkeypatch):
    monkeypatch.setattr("builtins.input", lambda prompt: "1:fake-token")
    with pytest.raises(SixgateError, match="expected a chat platform") as raised:
        await _Draft(tmp_path).choose_channel(Namespace(channel=None))
    assert "fake-token" not in str(raised.value)


def test_init_keeps_the_secret_of_another_config_in_the_folder(tmp_path):
    (tmp_path / "secrets").mkdir()
    (tmp_path / "secrets" / "OPENAI_API_KEY").write_text("sk-other")
    assert init_behind_a_proxy(tmp_path, "--monthly-cap", "none").returncode == 0
    assert (tmp_path / "secrets" / "OPENAI_API_KEY").read_text() == "sk-other"
    assert (tmp_path / "secrets" / "OPENAI_API_KEY_2").read_text() == "sk-key"
    assert "${OPENAI_API_KEY_2}" in (tmp_path / "config.toml").read_text()


@pytest.mark.parametrize(("exported", "name"), [("sk-stale", "OPENAI_API_KEY_2"), ("sk-key", "OPENAI_API_KEY")])
def test_the_key_that_init_tested_is_not_overridden_by_the_shell(tmp_path, exported, name):
    def init(url):
        options = [*behind_a_proxy(url), "--monthly-cap", "none"]
        return sixgate("init", *options, home=tmp_path, stdin="sk-key\n", OPENAI_API_KEY=exported)

    assert with_services(init).returncode == 0
    assert f"${{{name}}}" in (tmp_path / "config.toml").read_text()


async def test_init_names_no_config_key_for_a_mistyped_token(tmp_path, monkeypatch):
    monkeypatch.setattr("builtins.input", lambda prompt: "my_bot")
    with pytest.raises(SixgateError, match=r"^expected a bot token from @BotFather$"):
        await _Draft(tmp_path).choose_channel(Namespace(channel="telegram", api_base="http://127.0.0.1:1"))


def test_an_empty_documents_folder_is_pointed_out(tmp_path):
    (tmp_path / "empty").mkdir()

    def doctor(url):
        options = [*behind_a_proxy(url), "--monthly-cap", "none"]
        sixgate("init", *options, home=tmp_path, stdin="sk-key\n")
        with (tmp_path / "config.toml").open("a") as config:
            config.write("[knowledge.help]\nfolder = 'empty'\n[plugins]\ndisable = ['embeddings']\n")
        return sixgate("doctor", home=tmp_path)

    assert f"note    knowledge help: there are no documents in {tmp_path}/empty" in with_services(doctor).stdout
    assert f"{tmp_path}/empty" in sixgate("knowledge", "status", home=tmp_path).stdout


def test_a_missing_secret_names_the_file_that_can_hold_it(tmp_path):
    (tmp_path / "config.toml").write_text("providers.anthropic.api_key = '${MY_KEY}'")
    assert "`secrets/MY_KEY`" in sixgate("check", home=tmp_path).stderr
