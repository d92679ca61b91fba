import pytest
from hypothesis import settings

from sixgate.gateway.testing import Harness

pytest_plugins = ["tests.llama"]

settings.register_profile("quick", derandomize=True, deadline=None, max_examples=100, database=None)
settings.load_profile("quick")


@pytest.fixture
def bot(tmp_path):
    """A gateway in memory: set `config` and `plugins`, then enter `bot.running()`.

    pytest-trio uses the mock clock only for a test that names `autojump_clock` among its own arguments.
    """
    return Harness(tmp_path)
