import pytest
from hypothesis import settings

from sixgate.gateway.testing import Harness

pytest_plugins = ["tests.llama"]

settings.register_profile("quick", derandomize=True, deadline=None, max_examples=100, database=None)
settings.load_profile("quick")


@pytest.fixture
def bot(tmp_path, autojump_clock):
    """A gateway in memory on the mock clock. Set `config` and `plugins`, then enter `bot.running()`."""
    return Harness(tmp_path)
