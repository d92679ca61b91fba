import tomllib

import pytest
import yaml

from sixgate.gateway import ConfigError, Gateway, load_config
from sixgate.plugins.schedules.settings import ScheduleSettings

GOOD = """
[providers.main]
kind = "openai"
base_url = "http://127.0.0.1:9/v1"
api_key = "${KEY}"

[agents.default]
model = "main/toy"

[channels.telegram]
token = "111:FAKE-canary"
"""


@pytest.fixture
def load(tmp_path):
    def load(text, name="config.toml", **environ):
        (tmp_path / name).write_bytes(text if isinstance(text, bytes) else text.encode())
        return Gateway(load_config(tmp_path / name, environ={"KEY": "sk-canary-key"} | environ)).host

    return load


@pytest.mark.parametrize(
    ("extra", "said"),
    [
        ("[permissions]\nuser = []", "permissions.user: unknown setting; did you mean `users`?"),
        ("[permisions]", "did you mean `permissions`?"),
        ("[http]\nport = 'high'", "http.port: expected a whole number"),
        ("[http]\nkeys = { ops = '${OPS}' }", "http.keys.ops: the environment variable OPS is unset"),
        ("[agents.other]", "agents.other.model: missing; add `model = …`"),
        ("[agents.other]\nmodel = 'man/toy'", "there is no [providers.man]; did you mean `main`?"),
        ("[agents.other]\nmodel = 'main/toy'\nrouter = 'statik'", "did you mean `static`?"),
        ("[agents.other]\nmodel = 'main/toy'\nprompt_file = 'gone.md'", "agents.other.prompt_file: cannot read"),
        ("[agents.default.tasks.cod]", "did you mean `code`?"),
        ("[permissions]\nowners = ['telegram:*']", "a wildcard is refused here"),
        ("[permissions]\nusers = ['telegram:@ann']", "not a user name"),
        ("[permissions.levels.usr]", "did you mean `user`?"),
        ("[permissions.levels.user]\ntools = ['file::(']", "permissions.levels.user.tools[0]: expected a name"),
        ("[permissions.levels.user]\nagents = ['defualt']", "did you mean `default`?"),
        ("[budget]\nusd_per_day = 5", "main/toy has no known price"),
        ("[oops", "not valid TOML"),
    ],
)
def test_a_wrong_setting_names_the_file_the_key_and_the_fix(load, extra, said):
    with pytest.raises(ConfigError) as caught:
        load(GOOD + extra)
    assert "config.toml" in str(caught.value)
    assert said in str(caught.value)


@pytest.mark.parametrize("id", ["101", '"101"', '"telegram:101"', '"Telegram: 101"'])
def test_an_id_matches_however_it_is_typed(load, id):
    assert load(f"{GOOD}[permissions]\nusers = [{id}]").people.permissions.roster.listed["telegram:101"] == "user"


def test_a_bom_crlf_and_letter_case_change_nothing(load):
    typed = "\ufeff" + f"{GOOD}[HTTP]\nPort = '9000'".replace("\n", "\r\n")
    assert load(typed).config.http.port == 9000


def test_yaml_reads_as_toml_does_and_refuses_a_repeated_key(load):
    text = "providers:\n  ollama:\nagents:\n  default:\n    model: ollama/qwen-toy:1b\n"
    assert load(text, "config.yaml").models.all()[0].name == "qwen-toy:1b"
    with pytest.raises(ConfigError, match="repeats the key `agents`"):
        load(text + "agents:\n", "config.yaml")


def test_the_environment_overrides_and_is_blamed(load):
    assert load(GOOD, SIXGATE__GATEWAY__QUEUE_SIZE="7").config.gateway.queue_size == 7
    with pytest.raises(ConfigError, match=r"^\$SIXGATE__GATEWAY__QUEUE_SIZE"):
        load(GOOD, SIXGATE__GATEWAY__QUEUE_SIZE="many")


def test_a_prompt_file_is_found_beside_the_config(load, tmp_path):
    (tmp_path / "prompt.md").write_bytes(b"\xef\xbb\xbfBe brief.\r\n")
    assert load(GOOD + "[agents.b]\nmodel = 'main/toy'\nprompt_file = 'prompt.md'").agents["b"].prompt == "Be brief."


def test_secrets_are_blanked(load):
    assert load(GOOD).config.redact("sk-canary-key 111%3AFAKE-canary") == "[secret] [secret]"


def test_a_yaml_bomb_is_refused(load):
    levels = "".join(f"a{n + 1}: &a{n + 1} [{f'*a{n}, ' * 9}]\n" for n in range(12))
    with pytest.raises(ConfigError, match="more than 500,000 values"):
        load(f"a0: &a0 [x]\n{levels}", "config.yaml")


@pytest.mark.parametrize("when", ["10:30", "2030-01-31 10:30:00"])
def test_a_time_typed_without_quotes_is_that_time(load, when):
    base = yaml.safe_dump(tomllib.loads(GOOD))
    job = f"schedules: {{jobs: {{tea: {{when: {when}, to: 'telegram:1', text: Tea}}}}}}"
    host = load(base + job, "config.yaml")
    assert host.section("schedules", ScheduleSettings).jobs["tea"].when == when
