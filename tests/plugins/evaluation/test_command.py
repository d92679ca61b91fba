import json
import sqlite3
from contextlib import closing
from xml.etree import ElementTree

import pytest

from tests.command import sixgate
from tests.daemon import running_daemon

MODEL = """
from sixgate.gateway import AssistantMessage, Completion, hookimpl

class Parrot:
    async def complete(self, request, progress):
        return Completion(AssistantMessage(f"{request.model.name}: {request.system} {request.messages[-1].text}"))

@hookimpl
def sixgate_transports():
    return {"parrot": Parrot}
"""
KEEPER = """
from sixgate.plugins.evaluation.cases import Case
from sixgate.plugins.evaluation.records import CaseToRun
from sixgate.plugins.evaluation.service import Evaluation

async def kept():
    return [CaseToRun("7", Case(ask=("Refund?",), contains=("30 days",)), "telegram:1")]

@hookimpl
def sixgate_services(host):
    host.shared(Evaluation).sources.append(kept)
    return []
"""
CONFIG = """
gateway.data_dir = "data"
plugins.files = ["parrot.py"]
providers.p = { kind = "parrot", context_tokens = 32000 }
models."p/weak" = { tier = 1, price = { input = 1, output = 1 } }
models."p/strong" = { tier = 2, price = { input = 9, output = 9 } }
agents.default = { model = "auto", prompt = "Refunds take 30 days." }
"""


@pytest.fixture
def evaluate(tmp_path):
    (tmp_path / "parrot.py").write_text(MODEL)
    (tmp_path / "config.toml").write_text(CONFIG)

    def evaluate(case, *options):
        (tmp_path / "cases.toml").write_text(f"[[cases]]\n{case}")
        return sixgate("eval", "cases.toml", *options, home=tmp_path)

    return evaluate


def test_a_prompt_change_that_breaks_a_case_is_caught(evaluate, tmp_path):
    (tmp_path / "old.toml").write_text(CONFIG)
    (tmp_path / "config.toml").write_text(CONFIG.replace("30 days", "a while"))
    done = evaluate('ask = "Refund?"\ncontains = "30 days"', "--against", "old.toml")
    assert done.returncode == 1, done.stderr
    assert "WORSE: Refund?" in done.stdout
    assert "0 better, 1 worse, 0 same" in done.stdout
    assert "[1/1] failed / passed" in done.stderr


def test_peoples_text_stays_text_in_each_report(evaluate, tmp_path):
    done = evaluate('ask = "]]><x a=\\"&\\u001b[2J"\ncontains = "zzz"', "--json", "r.json", "--junit", "r.xml")
    [test] = ElementTree.parse(tmp_path / "r.xml").iter("testcase")
    [result] = json.loads((tmp_path / "r.json").read_text())["configs"][0]["results"]
    assert test.get("name") == '1. ]]><x a="&\ufffd[2J'
    assert test.find("failure").get("message") == 'does not contain "zzz"'
    assert result["case"]["ask"] == [']]><x a="&\x1b[2J']
    assert "\x1b" not in done.stdout + done.stderr


@pytest.mark.parametrize("line", ['contain = "x"', 'agent = "defualt"', 'sender = "telegrm:1"'])
def test_a_bad_case_exits_78(evaluate, line):
    done = evaluate(f'ask = "Hi"\n{line}')
    assert done.returncode == 78
    assert "cases.toml" in done.stderr
    assert "cases[0]" in done.stderr


def test_results_for_two_models_warm_the_router(evaluate, tmp_path):
    done = evaluate('ask = "Hard"\ncontains = "strong:"', "--models", "p/weak", "p/strong", "--outcomes", "o.jsonl")
    assert done.returncode == 0, done.stderr
    assert json.loads((tmp_path / "o.jsonl").read_text()) == {"prompt": "Hard", "weak": 0, "strong": 1}
    assert "has seen 1 prompts" in sixgate("router", "warm", "o.jsonl", home=tmp_path).stdout


def test_recent_questions_are_asked_again_beside_a_running_daemon():
    with running_daemon() as daemon:
        daemon.ask(1002)
        sessions = daemon.command("sessions").stdout
        done = daemon.command("eval", "--recent", "5")
        assert done.returncode == 0, done.stdout + done.stderr
        assert "1 of 1" in done.stdout
        assert daemon.command("sessions").stdout == sessions
        assert "sixgate:itself" in daemon.command("usage").stdout


def test_only_the_saved_cases_of_a_run_are_recorded(evaluate, tmp_path):
    (tmp_path / "parrot.py").write_text(MODEL + KEEPER)
    assert "2 of 2" in evaluate('ask = "Hi"', "--saved").stdout
    with closing(sqlite3.connect(tmp_path / "data/sixgate.db")) as store:
        assert store.execute("SELECT cases, passed FROM evaluation_runs").fetchall() == [(1, 1)]
        assert store.execute("SELECT saved, person FROM evaluation_results").fetchall() == [("7", "telegram:1")]


def test_what_a_run_spent_is_on_the_bill_after_a_crash(evaluate, tmp_path):
    crash = (
        'if request.messages[-1].text == "Crash":\n            __import__("os")._exit(9)\n        return Completion('
    )
    (tmp_path / "parrot.py").write_text(MODEL.replace("return Completion(", crash))
    assert evaluate('ask = ["Hi", "Crash"]').returncode == 9
    with closing(sqlite3.connect(tmp_path / "data/sixgate.db")) as store:
        query = "SELECT sum(calls), sum(usd + held_usd) > 0 FROM usage WHERE sender = 'sixgate:itself'"
        assert store.execute(query).fetchall() == [(1, 1)]


def test_a_run_with_no_daemon_is_billed_exactly_what_it_used(evaluate, tmp_path):
    done = evaluate('ask = ["Hi", "And again"]')
    sixgate("usage", home=tmp_path)
    with closing(sqlite3.connect(tmp_path / "data/sixgate.db")) as store:
        query = "SELECT sum(input_tokens + output_tokens), sum(held_tokens) FROM usage WHERE sender = 'sixgate:itself'"
        [(tokens, held)] = store.execute(query).fetchall()
    assert f"The whole run used {tokens:,} tokens." in done.stdout
    assert held == 0
