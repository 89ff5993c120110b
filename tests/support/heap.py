"""What the tests of the valgrind and heap lanes share."""
import os
import subprocess
import tempfile
from collections import Counter
from pathlib import Path

from . import DATA, Run, Scenario, build, caveat_kinds, load_json, need

CAPTURES = DATA / "captures"
# DWARF 4, because valgrind 3.19 cannot read all of DWARF 5.
FLAGS = ("-O1", "-gdwarf-4", "-D_GNU_SOURCE", "-fno-builtin", "-fno-optimize-sibling-calls")
SAMPLE = {"allocations": 121, "allocated_bytes": 104096, "peak_bytes": 80000, "leaked_bytes": 4096}


def sample(*flags):
    return build("heap_sample.c", *FLAGS, *flags)


def traps(*flags):
    return build("heap_traps.c", *FLAGS, *flags)


def values(summary):
    return {name: metric["value"] for name, metric in summary["metrics"].items()}


def flags(metric):
    return {flag for flag in ("exact", "gated", "partial") if metric.get(flag)}


def rows(summary, table):
    names = [column["name"] for column in summary["tables"][table]["columns"]]
    return [dict(zip(names, row)) for row in summary["tables"][table]["rows"]]


def by_leaf(stacks, column):
    totals = Counter()
    for names, figures in stacks:
        totals[names[0]] += figures[column]
    return dict(+totals)


def sites(stacks):
    """(calls, bytes) of each function named site_* that is a stack's leaf."""
    calls, sizes = by_leaf(stacks, "allocations"), by_leaf(stacks, "allocated_bytes")
    return {name.split("(")[0]: (calls[name], sizes.get(name, 0))
            for name in calls if name.startswith("site_")}


class Analysis(Run):
    """The folder that `analyze -o` keeps, which holds one summary and no record."""

    def __init__(self, path, summary):
        self.path = path
        self.only_summary = summary

    def summary(self, lane, record=None):
        return self.only_summary


class LaneScenario(Scenario):
    lane = ""

    def live(self, *command, **options):
        return self.run_lane(self.lane, *command, **options)

    def workload(self, *args, status=0, **keys):
        """Runs a catalog of one workload under the lane."""
        entry = {"name": "w", "runs": 0, "lanes": [self.lane], **keys}
        return self.run_catalog({"workloads": [entry]}, *args, status=status)

    def expect(self, run, state, *kinds):
        """Checks the capture's state and all of its caveats, and gives the capture."""
        capture = run.capture(self.lane)
        self.assertEqual((capture["state"], sorted(caveat_kinds(capture))),
                         (state, sorted(kinds)), capture["caveats"])
        return capture

    def analyze(self, path, *flags, status=0):
        """Gives the summary, and keeps what went to stderr in self.said."""
        process = self.profrun("analyze", self.lane, CAPTURES / path, "--json", *flags,
                               status=status)
        self.said = process.stderr
        return load_json(process.stdout)

    def analyze_stacks(self, path, *flags):
        folder = Path(tempfile.mkdtemp(dir=self.dir))
        return Analysis(folder, self.analyze(path, "-o", folder, *flags)).stacks(self.lane)

    def script(self, name, *lines):
        path = self.write(name, "\n".join(map(str, lines)) + "\n")
        path.chmod(0o755)
        return path

    def assert_script_file_is_a_launchers(self):
        """Of valgrind run by hand, on a script whose name does not tell what it is."""
        self.script("wrapper", "#!/bin/sh", "true")
        subprocess.run([need("valgrind"), "-q", f"--tool={self.lane}",
                        f"--{self.lane}-out-file=out", "./wrapper"], cwd=self.dir, check=True)
        self.analyze(self.dir / "out")
        self.assertIn("launcher_measured", self.said)

    def refused_by_size(self, start, limit):
        """The file is sparse."""
        path = self.write("large", start)
        os.truncate(path, limit + 1)
        self.assertIn(f"large: larger than the limit of {limit} bytes",
                      self.profrun("analyze", self.lane, path, status=2).stderr)

    def refused(self, content, *words):
        process = self.profrun("analyze", self.lane, self.write("bad", content), status=2)
        for word in words:
            self.assertIn(word, process.stderr)
