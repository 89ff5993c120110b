"""For tests that run programs under the memory lane."""
import os
import subprocess
import unittest

from . import build, caveat_kinds, load_lines
from .heap import FLAGS, LaneScenario, by_leaf, sites

MIB = 1 << 20
ANOMALIES = ("unmatched_frees", "duplicate_allocations", "size_mismatches",
             "timestamp_regressions", "untracked_allocations")


def program(name, *flags):
    return build(f"memory/{name}", *FLAGS, "-pthread", *flags)


def scene(*words):
    return (program("scenes.c", "-ldl"), *words)


def library(*names):
    for name in names:
        path = subprocess.check_output(["gcc", f"-print-file-name={name}"], text=True).strip()
        if os.path.isabs(path):
            return path
    raise unittest.SkipTest(f"{names[0]} is not installed")


def under(allocator, *command):
    """Not in the catalog's env, which a sanitizer build of the supervisor would get too."""
    return ["sh", "-c", 'LD_PRELOAD="$LD_PRELOAD:$0" exec "$@"', allocator, *command]


class Tracer(LaneScenario):
    lane = "memory"

    def expect(self, run, state, *kinds):
        """Whether the system's programs have symbols depends on the host."""
        stripped = [kind for kind in caveat_kinds(run.capture("memory")) if kind == "no_symbols"]
        return super().expect(run, state, *kinds, *stripped)

    def exact(self, run, expected, *caveats, leaks=None):
        """The sites and their leaks are these, and no event is out of order."""
        metrics = self.expect(run, "summary_written", *caveats)["metrics"]
        stacks = run.stacks("memory")
        self.assertEqual(sites(stacks), expected)
        leaked = by_leaf(stacks, "leaked_bytes")
        self.assertEqual({name: leaked[name] for name in leaked if name.startswith("site_")},
                         leaks or {})
        self.assertEqual([name for name in ANOMALIES if metrics[name]], [])
        return metrics

    def check(self, command, expected, *caveats, leaks=None, **options):
        run = self.live(*command, **options)
        self.exact(run, expected, *caveats, leaks=leaks)
        return run

    def output(self, run):
        return (run.path / run.record["stdout_path"]).read_text()

    def report(self, run):
        return load_lines(next(run.path.glob("workloads/*/memory.report.jsonl")))
