"""Outside programs that some tests need."""

import os
import shutil
from pathlib import Path

import pytest


def require(program, *folders):
    """Its path. Without it a test skips, except in CI, where it fails."""
    found = shutil.which(program, path=os.pathsep.join([os.environ["PATH"], *map(str, folders)]))
    return found or (pytest.fail if os.getenv("CI") else pytest.skip)(f"{program} is not installed")


NODE = Path(__file__).with_name("node")


def node_program(name):
    """Of the packages that `make test` installs with npm."""
    require("node")
    return require(name, NODE / "node_modules/.bin")
