"""Finds the processes that a test's own profrun started, by a variable that they inherit."""
import os
import subprocess
import time
from pathlib import Path


def marked(scenario):
    return {"PROFRUN_TEST_MARK": str(scenario.dir)}


def survivors(scenario):
    wanted = f"PROFRUN_TEST_MARK={scenario.dir}".encode()
    found = []
    for entry in Path("/proc").glob("[0-9]*"):
        try:
            if wanted in (entry / "environ").read_bytes().split(b"\0"):
                found.append((entry / "cmdline").read_bytes())
        except OSError:
            pass
    return found


def start(scenario, *args, env=None, **options):
    process = subprocess.Popen([scenario.program, *map(str, args)], cwd=scenario.dir, text=True,
                               env={**os.environ, **marked(scenario), **(env or {})},
                               stdin=subprocess.DEVNULL, stdout=subprocess.PIPE,
                               stderr=subprocess.PIPE, **options)
    scenario.addCleanup(process.communicate)
    scenario.addCleanup(process.kill)
    return process


def wait_until(condition, seconds=60):
    deadline = time.monotonic() + seconds
    while not condition():
        if time.monotonic() > deadline:
            raise AssertionError("the condition never came true")
        time.sleep(0.01)
