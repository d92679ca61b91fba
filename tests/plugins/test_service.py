"""The systemd units. `python -m bench.boot` runs the system one for real."""

from functools import partial

import pytest

from sixgate.plugins.setup.confined import confinement
from tests.command import sixgate
from tests.programs import require

CONFIG = "providers.ollama.api_key = '${KEY}'\nagents.default.model = 'ollama/x'\n"


@pytest.fixture
def home(tmp_path):
    (tmp_path / "config.toml").write_text(CONFIG)
    (tmp_path / "secrets").mkdir()
    (tmp_path / "secrets/KEY").write_text("sk-canary-key\n")
    return tmp_path


@pytest.fixture
def system_unit(home):
    file = home / "sixgate.service"
    file.write_text(sixgate("service", "install", "--system", "--print", home=home).stdout)
    return file


@pytest.fixture
def analyze(home):
    return partial(sixgate, home=home, program=require("systemd-analyze"))


def test_a_secret_that_only_this_shell_has_is_refused(home):
    (home / "secrets/KEY").unlink()
    assert "a file of its name" in sixgate("service", "install", "--user", home=home, KEY="key-0123456789").stderr


def test_the_user_unit_passes_systemds_own_check(home, analyze):
    assert sixgate("service", "install", "--user", home=home).returncode == 0
    result = analyze("verify", home / ".config/systemd/user/sixgate.service")
    assert (result.returncode, result.stderr) == (0, "")


def test_the_system_unit_passes_systemds_own_check(system_unit, analyze):
    result = analyze("verify", system_unit)
    assert (result.returncode, result.stderr) == (0, "")


def test_the_system_unit_is_hardened(system_unit, analyze):
    assert analyze("security", "--offline=true", "--threshold=32", system_unit).returncode == 0


def test_the_system_unit_gets_the_secrets_as_credentials(home, system_unit):
    assert f"LoadCredential=KEY:{home}/secrets/KEY" in system_unit.read_text()


def test_the_system_unit_has_nothing_that_breaks_the_sandbox_or_npx(system_unit):
    names = {setting.partition("=")[0] for setting in confinement(system_unit.read_text())}
    assert "User" in names
    assert not names & {"DynamicUser", "RestrictSUIDSGID", "ProtectKernelTunables", "ProcSubset"}


def test_doctor_takes_the_units_limits_but_not_its_commands(system_unit):
    settings = confinement(system_unit.read_text())
    assert {"User=sixgate", "ProtectSystem=strict", "RestrictRealtime=yes"} <= set(settings)
    assert not [each for each in settings if each.startswith(("Exec", "Restart=", "Type", "Watchdog", "WantedBy"))]


def test_doctor_reads_drop_ins_comments_and_continued_lines():
    text = "[Service]\nUser=a\n# /etc/x.conf\n[Unit]\nAfter=b\n[Service]\n;User=c\nReadWritePaths = /100%%\\\n/d\n"
    assert confinement(text) == ["User=a", "ReadWritePaths=/100% /d"]


def test_doctor_shares_the_dynamic_user_of_an_older_unit():
    assert confinement("[Service]\nDynamicUser=yes\n") == ["User=sixgate", "DynamicUser=yes"]


def test_the_user_unit_keeps_the_shells_data_folder_and_programs(tmp_path):
    (tmp_path / "config.toml").write_text("providers.ollama = {}\nagents.default.model = 'ollama/toy'")
    shell = {"XDG_DATA_HOME": "/data/100% $mine", "PATH": "/opt/node/bin:.:/usr/bin"}
    lines = sixgate("service", "install", "--user", "--print", home=tmp_path, **shell).stdout.splitlines()
    assert 'Environment="XDG_DATA_HOME=/data/100%% $mine"' in lines
    assert f'Environment="XDG_CACHE_HOME={tmp_path}/.cache"' in lines
    assert 'Environment="PATH=/opt/node/bin:/usr/bin"' in lines
