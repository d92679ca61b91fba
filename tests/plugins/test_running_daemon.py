"""The operator's commands and the metrics of a daemon that is running. The tests share it."""

import http.client
import json
import re
from contextlib import closing

import pytest
from prometheus_client.parser import text_string_to_metric_families

from tests.daemon import running_daemon
from tests.standins.telegram import BOT


@pytest.fixture(scope="module")
def daemon():
    with running_daemon() as daemon:
        daemon.ask(101)
        yield daemon


@pytest.fixture(scope="module")
def killed():
    """A daemon that answered 101 and 103, was backed up to `kept.tar.gz`, answered 102, erased 103 and was killed."""
    with running_daemon() as daemon:
        daemon.ask(101)
        daemon.ask(103)
        assert daemon.command("backup", "kept.tar.gz").returncode == 0
        daemon.ask(102)
        assert daemon.command("forget", "telegram:103").returncode == 0
        daemon.stage.kill()
        yield daemon


def samples(daemon):
    with closing(http.client.HTTPConnection("127.0.0.1", daemon.stage.port)) as connection:
        connection.request("GET", "/metrics")
        text = connection.getresponse().read().decode()
    return [sample for family in text_string_to_metric_families(text) for sample in family.samples]


def turns(daemon):
    [count] = [sample.value for sample in samples(daemon) if sample.name == "sixgate_turns_total"]
    return count


def test_status_shows_each_channel(daemon):
    assert json.loads(daemon.command("status", "--json").stdout)["channel telegram"] == "ok"


def test_status_says_when_no_daemon_is_running(killed):
    assert "no daemon is running" in killed.command("status").stderr


def test_turns_go_on_being_answered_and_counted_after_a_reload(daemon):
    before = turns(daemon)
    assert daemon.command("reload").stdout == "Reloaded.\n"
    daemon.ask(101)
    assert (before, turns(daemon)) == (1, 2)


def test_the_metrics_cover_all_six_stages(daemon):
    assert len({sample.labels["stage"] for sample in samples(daemon) if "stage" in sample.labels}) == 6


def test_a_stage_has_buckets_that_add_up_to_its_count(daemon):
    found = samples(daemon)
    count = next(sample for sample in found if sample.name == "sixgate_stage_seconds_count")
    buckets = {each.labels["le"]: each.value for each in found if each.labels.items() > count.labels.items()}
    assert list(buckets.values()) == sorted(buckets.values())
    assert buckets["120.0"] == buckets["+Inf"] == count.value > 0


def test_the_metrics_name_no_person(daemon):
    assert "101" not in str([sample.labels for sample in samples(daemon)])


def test_doctor_finds_a_bot_that_cannot_read_its_groups(daemon, monkeypatch):
    monkeypatch.setitem(BOT, "can_read_all_group_messages", False)
    failed = [line for line in daemon.command("doctor").stdout.splitlines() if line.startswith("FAILED")]
    assert ["/setprivacy" in line for line in failed if "shell" not in line] == [True]


def test_a_second_daemon_is_refused_in_one_line(daemon):
    second = daemon.command("run")
    assert (second.returncode, second.stderr.count("\n"), "another Sixgate" in second.stderr) == (1, 1, True)


def test_restore_refuses_while_the_daemon_runs(daemon, killed):
    assert "stop it first" in daemon.command("restore", killed.stage.home / "kept.tar.gz").stderr


def test_restore_refuses_a_file_that_is_no_backup(killed):
    assert "cannot restore" in killed.command("restore", "config.toml").stderr


def test_restore_goes_back_to_the_moment_of_the_backup_but_revives_nobody(killed):
    def people():
        return re.findall(r"telegram:10\d", killed.command("sessions").stdout)

    assert "erased again when the daemon starts: telegram:103." in killed.command("restore", "kept.tar.gz").stdout
    killed.stage.start()
    killed.ask(101)
    found = people()
    while "telegram:103" in found:
        found = people()
    killed.stage.kill()
    assert found == ["telegram:101"]
