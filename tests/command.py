"""Running the installed command."""

import os
import subprocess
import sys
from pathlib import Path

SIXGATE = str(Path(sys.executable).with_name("sixgate"))


def sixgate(*arguments, home, stdin="", program=SIXGATE, **environ):
    """With `home/config.toml` as its config, and nothing of this machine's environment."""
    environ = {"PATH": os.environ["PATH"], "HOME": str(home), "SIXGATE_CONFIG": f"{home}/config.toml"} | environ
    return subprocess.run(
        [program, *map(str, arguments)], env=environ, cwd=home, input=stdin, capture_output=True, text=True, timeout=120
    )
