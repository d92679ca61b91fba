"""Notices in each person's language, and in the operator's words."""

from pathlib import Path

import pytest
import trio

from sixgate.gateway import Command, ConfigError, ModelError, Refused, SessionKey, notice, plural, tool
from sixgate.gateway.access import catalogue
from sixgate.gateway.testing.catalogue import problems, update
from sixgate.gateway.values.notices import NoticeSettings

ROOT = Path(__file__).parents[2]
HEADER = 'msgid ""\nmsgstr "Content-Type: text/plain; charset=UTF-8\\n"\n\n'


def test_every_notice_is_in_the_catalogue_and_translated():
    sources = [ROOT / folder for folder in ("gateway", "plugins", "channels")]
    assert list(problems(catalogue.BUNDLED, sources)) == [], "run `make notices`, and translate the new entries"


def test_a_missing_notice_and_a_broken_placeholder_are_found(tmp_path):
    (tmp_path / "plugin.py").write_text('notice(t"Hello, {user.name}.")')
    (tmp_path / "fr.po").write_text(HEADER + 'msgid "Hello, {name}."\nmsgstr "Salut, {nom}."\n')
    update(tmp_path, [tmp_path])
    (tmp_path / "later.py").write_text('notice("Bye.")')
    assert list(problems(tmp_path, [tmp_path])) == [
        "notices.pot is out of date for 'Bye.'",
        "fr.po lacks 'Bye.'",
        "fr.po changes a placeholder, a command or the backticks of 'Hello, {name}.'",
    ]


@pytest.mark.parametrize(("tokens", "expected"), [(21, "21 токен"), (3, "3 токена"), (11, "11 токенов")])
def test_plurals_follow_the_languages_own_rule(tokens, expected):
    text = plural(tokens, t"{tokens} token", t"{tokens} tokens")
    assert catalogue.Catalogue(NoticeSettings()).translate(text, "ru") == expected


def test_a_value_that_looks_like_a_placeholder_stays_as_it_is():
    left = "{whole}"
    whole = "2"
    assert catalogue.Catalogue(NoticeSettings()).translate(notice(t"{left} of {whole}"), "de") == "{whole} von 2"


async def test_english_reads_no_file_and_stores_nothing(bot, autojump_clock, monkeypatch):
    monkeypatch.setattr("polib.pofile", None)
    async with bot.running():
        assert await bot.ask("/new", language="en-GB") == "Started a fresh conversation."
        assert not bot.host.people.preferences.get("test:ann", "platform language")


async def test_a_choice_comes_before_the_platform_and_that_before_the_config(bot, autojump_clock):
    bot.config = "notices.language = 'de'"
    async with bot.running():
        assert await bot.ask("/new", language="fi") == "Neues Gespräch begonnen."
        assert await bot.ask("/new", language="pt-BR") == "Nova conversa iniciada."
        assert await bot.ask("/language Español", language="pt-BR") == "Ahora mis avisos para ti están en Español."
        assert await bot.ask("/stop", language="pt-BR") == "No hay nada tuyo que detener."
        await bot.ask("/language auto")
        assert await bot.ask("/new", language="en") == "Started a fresh conversation."


async def test_a_notice_outside_a_turn_is_in_the_recipients_language_after_a_restart(bot, autojump_clock):
    async with bot.running():
        await bot.ask("/new", language="de")
    async with bot.running():
        await trio.sleep(1)
        await bot.host.post.tell(SessionKey("test", "ann"), notice("Done."), once="x", to="test:ann")
        await trio.sleep(5)
        assert bot.channel.sent[-1][0].text == "Erledigt."


async def test_a_model_and_a_program_are_told_in_english(bot, autojump_clock):
    @tool
    async def refuse() -> str:
        """Refuses."""
        raise Refused(notice("Stopped."))

    bot.offer(tools=[refuse])
    bot.config = "notices.language = 'es'"
    async with bot.running():
        assert (await bot.use("refuse", "owner")).text == "Stopped."
        assert await bot.ask("/nope", awaited=True) == "There is no command /nope. See /help."


async def test_the_operator_rewords_notices_and_the_greeting(bot, autojump_clock):
    bot.config = """
        notices.greeting = "Welcome!"
        notices.reword."There is no command /{name}. See /help." = "{name}?"
        notices.reword_in.es."There is no command /{name}. See /help." = "¿{name}?"
    """
    async with bot.running():
        assert (await bot.ask("/start")).startswith("Welcome! Commands:")
        assert await bot.ask("/nope") == "nope?"
        assert await bot.ask("/nope", language="es") == "¿nope?"
        assert await bot.admin("notices no command") == '"There is no command /{name}. See /help."'


@pytest.mark.parametrize(
    ("setting", "advice"),
    [
        ("reword.'Stoped.' = 'x'", "did you mean 'Stopped.'"),
        ("reword.'Stopped.' = '{who}'", "no placeholder `who`"),
        ("language = 'esp'", "did you mean `es`"),
        ("reword_in.xx.'Stopped.' = 'x'", "no language `xx`"),
    ],
)
def test_a_setting_that_matches_nothing_is_an_error(bot, setting, advice):
    bot.config = f"notices.{setting}"
    with pytest.raises(ConfigError, match=advice):
        bot.build()


async def test_a_plugin_brings_its_own_translations(bot, autojump_clock, tmp_path):
    async def hello(call):
        return notice("Hello.")

    (tmp_path / "fr.po").write_text(HEADER + 'msgid "Hello."\nmsgstr "Salut."\n')
    bot.offer(locales=[tmp_path], commands=[Command("hello", "", hello)])
    async with bot.running():
        assert await bot.ask("/hello", "owner", language="fr") == "Salut."


async def test_a_reminder_is_in_the_language_of_whoever_set_it(bot, autojump_clock):
    async with bot.running():
        assert (await bot.ask("/remind 20m pan", "owner", language="es")).startswith("Programado con el número 1.")
        await trio.sleep(1300)
        assert bot.channel.sent[-1][0].text.strip() == "Recordatorio: pan"


async def test_a_budget_alert_is_in_the_owners_language(bot, autojump_clock):
    bot.config = "budget.tokens_per_hour = 1"
    async with bot.running():
        await bot.ask("/language de", "owner")
        await bot.ask("Hi")
        await trio.sleep(5)
    assert any("seines Budgets von 1 Tokens" in delivery.text for delivery, *_ in bot.channel.sent)


async def test_an_alert_about_a_failing_model_is_in_the_owners_language(bot, autojump_clock):
    def fail(request):
        raise ModelError("unavailable", "down")

    bot.model.otherwise = fail
    async with bot.running():
        await bot.ask("/language de", "owner")
        for _ in range(20):
            await bot.ask("Hi")
            await trio.sleep(25)
    assert any("Das Modell `test/model` fällt immer wieder aus" in delivery.text for delivery, *_ in bot.channel.sent)
