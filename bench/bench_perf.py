"""The perf lane beside `perf record --call-graph dwarf` and `perf script`, at one frequency."""
import json
import shutil
import statistics
from collections.abc import Sequence
from dataclasses import dataclass
from pathlib import Path

from harness import (PROFRUN, WORKLOADS, compile_workload, goal, interleave, median_ratio, note,
                     scratch, timed)

FREQUENCY = 999
ROUNDS = 7
PERF_RECORD = ["perf", "record", "-q", "--no-bpf-event", "--call-graph", "dwarf", "-F", FREQUENCY,
               "-o", "perf.data"]
LANE = [PROFRUN, "-q", "-r", 0, "-l", "perf", "--set", "perf.min_samples=0",
        "--set", f"perf.frequency={FREQUENCY}"]
# The callers of main, which every stack holds except while a workload is loaded and torn down.
LIBC_START = "__libc_start_"
REDIS = {
    "name": "redis",
    "command": ["redis-server", "--bind", "127.0.0.1", "--port", "{port}", "--save", ""],
    "ready": "redis-cli -p {port} ping",
    "load": "redis-benchmark -p {port} -c 1 -n 80000 -t set --csv >load.csv",
    "warmup": 0,
}


@dataclass
class Trial:
    seconds: float  # until the stacks exist as text
    own_seconds: float
    stored_bytes: int = 0
    samples: int = 0
    through_libc_start: int = 0
    at_root: int = 0


class Bench:
    def __init__(self, folder: Path) -> None:
        self.folder = folder
        self.run = folder / "run"
        self.stopwatch = compile_workload("stopwatch.c", folder)
        shares = compile_workload("shares.c", folder)
        self.workloads: dict[str, Sequence[object]] = {
            "shares": [shares, "-n", 600],
            "shares -d 20": [shares, "-n", 600, "-d", 20],
            "inserts.sql": ["sqlite3", ":memory:", f".read '{WORKLOADS}/inserts.sql'"],
            "trees.lua": ["lua5.4", WORKLOADS / "trees.lua"],
            "records.py": ["/usr/bin/python3", WORKLOADS / "records.py"],
        }
        # perf keeps copies of binaries under HOME; they are not counted as stored.
        self.env = {"HOME": str(folder), "PYTHONMALLOC": "malloc", "PYTHONHASHSEED": "0"}

    def time(self, wrapper: Sequence[object], command: Sequence[object]) -> Trial:
        shutil.rmtree(self.run, ignore_errors=True)
        (self.folder / "perf.data").unlink(missing_ok=True)
        own = self.folder / "own.txt"
        measured = timed([*wrapper, self.stopwatch, own, *command], cwd=self.folder, env=self.env)
        return Trial(measured.seconds, float(own.read_text()))

    def with_perf(self, command: Sequence[object]) -> Trial:
        trial = self.time([*PERF_RECORD, "--"], command)
        script = timed(["perf", "script", "-i", "perf.data"], cwd=self.folder, env=self.env)
        stacks = script.stdout.strip().split("\n\n")
        trial.seconds += script.seconds
        trial.stored_bytes = (self.folder / "perf.data").stat().st_size
        trial.samples = len(stacks)
        trial.through_libc_start = sum(LIBC_START in stack for stack in stacks)
        return trial

    def with_lane(self, command: Sequence[object]) -> Trial:
        trial = self.time([*LANE, "-o", self.run, "--"], command)
        folded = timed([PROFRUN, "export", self.run, "--format", "folded"])
        metrics = json.loads((self.run / "results.jsonl").read_text())["captures"][0]["metrics"]
        trial.seconds += folded.seconds
        trial.stored_bytes = sum(path.stat().st_size for path in self.run.rglob("*")
                                 if path.is_file() and path.name != "report.html")
        trial.samples = metrics["samples"]
        trial.at_root = metrics["samples"] - metrics["truncated_stacks"]
        trial.through_libc_start = sum(int(line.rsplit(" ", 1)[1])
                                       for line in folded.stdout.splitlines() if LIBC_START in line)
        return trial

    def compare(self, name: str) -> None:
        command = self.workloads[name]
        results = interleave({"plain": lambda: self.time([], command),
                              "profrun": lambda: self.with_lane(command),
                              "perf": lambda: self.with_perf(command)}, ROUNDS)
        plain, ours, theirs = results.values()
        own = {tool: [trial.own_seconds for trial in trials] for tool, trials in results.items()}
        added = {tool: [trial.seconds - base.seconds for trial, base in zip(trials, plain)]
                 for tool, trials in results.items()}
        note(f"{name}: {statistics.median(own['plain']):.3f} s alone")
        for tool in "profrun", "perf":
            trials = results[tool]
            whole = sum(t.through_libc_start for t in trials) / sum(t.samples for t in trials)
            note(f"  {tool}: runs {statistics.median(own[tool]):.3f} s, "
                 f"adds {statistics.median(added[tool]):.3f} s, "
                 f"stores {statistics.median(t.stored_bytes for t in trials):,.0f} bytes, "
                 f"{whole:.1%} of stacks reach past main")
        goal(f"{name}: stacks that reach the root",
             100 * sum(t.at_root for t in ours) / sum(t.samples for t in ours),
             at_least=99, unit="%")
        goal(f"{name}: own run time, over that under perf",
             median_ratio(own["profrun"], own["perf"]), at_most=1.02)
        goal(f"{name}: time added, over perf's",
             median_ratio(added["profrun"], added["perf"]), at_most=1 / 3)
        goal(f"{name}: bytes stored, of perf's",
             100 * median_ratio([t.stored_bytes for t in ours], [t.stored_bytes for t in theirs]),
             at_most=2, unit="%")

    def start_up(self) -> None:
        def on_true(*wrapper: object) -> float:
            return timed([*wrapper, "--", "true"], cwd=self.folder, env=self.env).seconds

        ours, theirs = interleave({"profrun": lambda: on_true(*LANE),
                                   "perf": lambda: on_true(*PERF_RECORD)}, ROUNDS).values()
        note(f"true: profrun {statistics.median(ours):.3f} s, "
             f"perf record {statistics.median(theirs):.3f} s")
        goal("start-up, over perf record's", median_ratio(ours, theirs), at_most=0.2)

    def requests_per_second(self, *flags: str) -> float:
        """Of Redis with one client: plain, or under the lane as the flags set it."""
        catalog = self.folder / "redis.yaml"
        catalog.write_text(json.dumps({"workloads": [REDIS]}))
        shutil.rmtree(self.run, ignore_errors=True)
        timed([PROFRUN, "-q", "-c", catalog, "-o", self.run, *flags], cwd=self.folder)
        return float((self.folder / "load.csv").read_text().splitlines()[-1].split('"')[3])

    def redis(self) -> None:
        # The lane chooses its method by a plain execution, and its own load runs last.
        lane = ["-r", "1", "--warmup", "0", "-l", "perf", "--set", "perf.min_samples=0"]
        plain, *sampled = interleave({
            "plain": lambda: self.requests_per_second("-r", "1", "-l", "none"),
            "default": lambda: self.requests_per_second(*lane),
            "events": lambda: self.requests_per_second(*lane, "--set", "perf.method=events"),
            "fixed": lambda: self.requests_per_second(*lane, "--set", "perf.adaptive=no"),
        }, ROUNDS).values()
        default, events, fixed = (100 * (1 - median_ratio(rates, plain)) for rates in sampled)
        note(f"Redis with one client: {statistics.median(plain):,.0f} requests a second alone, "
             f"{events:.1f}% fewer with method: events, {fixed:.1f}% with adaptive: no")
        goal("Redis with one client: throughput lost", default, at_most=5, unit="%")


def main() -> None:
    with scratch() as folder:
        bench = Bench(folder)
        for name in bench.workloads:
            bench.compare(name)
        bench.start_up()
        bench.redis()
