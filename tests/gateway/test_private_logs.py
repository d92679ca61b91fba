"""No erasure reaches the log, so people's words and their files' names stay out of it."""

import logging

import pytest

from sixgate.gateway import Interceptor, Refused, ToolError, notice, tool
from sixgate.gateway.cli.logs import _Formatter
from sixgate.gateway.testing import calls

NAME = "diagnosis.pdf"


@pytest.fixture(autouse=True)
def _as_the_daemon_logs(caplog, monkeypatch):
    caplog.set_level(logging.INFO, "sixgate")
    monkeypatch.setattr(caplog.handler, "formatter", _Formatter("text"))


class Raising(Interceptor):
    def __init__(self, error):
        self._error = error

    async def incoming(self, turn):
        raise self._error


@pytest.mark.parametrize(
    ("error", "logged"),
    [
        (Refused(notice(t"I could not read {NAME}.") + " " + NAME), "I could not read {name}."),
        (Refused(f"I could not read {NAME}."), "Refused"),
        (ToolError(NAME), "ToolError"),
        (KeyError(NAME), "KeyError"),
        (FileNotFoundError(2, "No such file", NAME), "FileNotFoundError: No such file"),
    ],
    ids=["notice", "plain refusal", "tool error", "bug", "file"],
)
async def test_a_turn_that_ends_in_an_error_logs_its_kind_alone(bot, autojump_clock, caplog, error, logged):
    bot.offer(interceptors=[Raising(error)])
    async with bot.running():
        await bot.ask("Hello")
    assert logged in caplog.text
    assert NAME not in caplog.text


@pytest.mark.parametrize("level", ["INFO", "DEBUG"])
async def test_a_traceback_has_its_errors_texts_only_when_debugging(bot, autojump_clock, caplog, level):
    async def look_up(name: str):
        try:
            return int(name)
        except ValueError as error:
            raise ExceptionGroup(name, [KeyError(name)]) from error

    caplog.set_level(level, "sixgate")
    bot.offer(tools=[tool(look_up)])
    bot.model.will(calls(("look_up", {"name": NAME})))
    async with bot.running():
        await bot.ask("Hello", "owner")
    assert all(part in caplog.text for part in ("in look_up", "ValueError", "KeyError"))
    assert (NAME in caplog.text) == (level == "DEBUG")
