"""For a `conftest.py` to import."""

from pathlib import Path

import pytest

from sixgate.gateway.testing.harness import Harness


@pytest.fixture
def bot(tmp_path: Path) -> Harness:
    """A gateway in memory: set `config` and `plugins`, then enter `bot.running()`.

    pytest-trio uses the mock clock only for a test that names `autojump_clock` among its own arguments.
    """
    return Harness(tmp_path)
