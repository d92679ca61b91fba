"""Outside programs that some tests need."""

import os
import shutil

import pytest


def require(program, *folders):
    """Its path. Without it a test skips, except in CI, where it fails."""
    found = shutil.which(program, path=os.pathsep.join([os.environ["PATH"], *map(str, folders)]))
    return found or (pytest.fail if os.getenv("CI") else pytest.skip)(f"{program} is not installed")
