"""Opens an export in Mozilla's profiler-cli."""
import os
import subprocess
import unittest
from pathlib import Path

from . import SOURCE, load_json, need
from .processes import wait_until

NODE_MODULES = Path(os.environ.get("PROFRUN_NODE_MODULES", SOURCE / "node_modules"))
PROFILER = NODE_MODULES / "@firefox-devtools/profiler-cli/dist/profiler-cli.js"


def open_in_profiler(test, text):
    """Gives a function that asks about it. `load` would wait only 0.5 s for the daemon."""
    if not PROFILER.exists():
        raise unittest.SkipTest(f"{PROFILER} is not installed")
    command = [need("node"), PROFILER]
    env = {**os.environ, "PROFILER_CLI_SESSION_DIR": ".", "PROFILER_CLI_NO_SYMBOLICATE": "1"}
    daemon = subprocess.Popen([*command, "--daemon", test.write("export.json", text),
                               "--session", "test"], cwd=test.dir, env=env)
    test.addCleanup(daemon.wait)
    test.addCleanup(daemon.kill)
    log = test.dir / "test.log"
    wait_until(lambda: daemon.poll() is not None or log.exists() and any(
        words in log.read_text() for words in ("loaded successfully", "Failed to load")))
    return lambda *words: load_json(subprocess.check_output(
        [*command, *words, "--session", "test", "--json"], cwd=test.dir, env=env, text=True))
