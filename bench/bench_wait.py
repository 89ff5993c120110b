"""The wait lane beside `perf record -e context-switches -c 1 --call-graph dwarf`."""
import json
import os
import re
import shutil
import statistics
import subprocess
from collections.abc import Sequence
from pathlib import Path
from typing import Any

from harness import (PROFRUN, SOURCE, WORKLOADS, compile_workload, goal, interleave, median_ratio,
                     note, scratch, timed)

ROUNDS = 7
PERF_RECORD = ["perf", "record", "-q", "--no-bpf-event", "-e", "context-switches", "-c", "1",
               "--call-graph", "dwarf", "-o", "perf.data", "--"]
NOBODY = ["setpriv", "--reuid=65534", "--regid=65534", "--clear-groups"]
# In waits.c: each function on the path, its share, and the step of main that waits for it.
TRUTH = {"compute": (16, None), "hold_work": (24, "wait_for_lock"),
         "child_work": (32, "wait_for_reply"), "helper_work": (8, "wait_for_result"),
         "nap": (20, "nap")}
COMPILED = ["attached", "churn", "phases", "pipeline", "shares", "two_paths", "wait_cases"]
REDIS = ["redis-server", "--bind", "127.0.0.1", "--port", "{port}", "--save", ""]


class Bench:
    def __init__(self, folder: Path) -> None:
        folder.chmod(0o777)
        self.folder = folder
        self.run = folder / "run"
        self.stopwatch = compile_workload("stopwatch.c", folder)
        self.waits = compile_workload("waits.c", folder)
        copy = shutil.copytree(PROFRUN.parents[1], folder / "profrun") / "bin/profrun"
        self.users: dict[str, list[object]] = {"this user": [copy]}
        if os.geteuid() == 0:
            self.users = {"root": [copy], "nobody": [*NOBODY, copy]}
        self.profrun = next(iter(self.users.values()))
        (folder / "Makefile").write_text(
            f"VPATH = {WORKLOADS.name}\nall: {' '.join(COMPILED)}\n"
            "%: %.c\n\t@gcc -w -O2 -g -D_GNU_SOURCE -Iinclude -c $< -o /dev/null\n")
        shutil.copytree(WORKLOADS, folder / WORKLOADS.name)
        shutil.copytree(SOURCE / "include", folder / "include")
        subprocess.run("seq 1 1500000 > numbers", shell=True, cwd=folder, check=True)
        self.workloads: dict[str, Sequence[object]] = {
            "make -j2": ["make", "-j2"],
            "xz -T2": ["sh", "-c", "exec xz -T2 -3 --block-size=1MiB -c numbers >/dev/null"],
            "a pipeline": ["sh", "-c", "cat numbers | gzip -6 | gzip -d | sort -r | wc -l"],
        }

    def under_lane(self, profrun: Sequence[object], *command: object) -> dict[str, Any]:
        shutil.rmtree(self.run, ignore_errors=True)
        timed([*profrun, "-q", "-r", 0, "-l", "wait", "-o", self.run, "--", *command],
              cwd=self.folder, env={"MAKEFLAGS": ""})
        record = json.loads((self.run / "results.jsonl").read_text())
        metrics: dict[str, Any] = record["captures"][0]["metrics"]
        return metrics

    def total_ns(self, profile: str, column: str, function: str) -> int:
        folded = timed([PROFRUN, "export", self.run, "--format", "folded", "--profile", profile,
                        "--value", column]).stdout
        return sum(int(line.rsplit(" ", 1)[1]) for line in folded.splitlines()
                   if re.search(rf"(^|;){function}[; ]", line))

    def accuracy(self, user: str) -> None:
        wall_ns = self.under_lane(self.users[user], self.waits, 100)["critical_path_ns"]
        output = next(self.run.glob("workloads/*/stdout.txt")).read_text()
        measured = {name: float(ms) * 1e6 for name, ms in re.findall(r"(\w+) ([\d.]+)", output)}
        share_errors = [100 * self.total_ns("critical_path", "wall_ns", function) / wall_ns - share
                        for function, (share, _) in TRUTH.items()]
        blocked_errors = [100 * (self.total_ns("wall", "blocked_ns", step) / measured[step] - 1)
                          for _, step in TRUTH.values() if step]
        goal(f"waits.c as {user}: the largest error in a share of the path",
             max(abs(error) for error in share_errors), at_most=5, unit=" points")
        goal(f"waits.c as {user}: the largest error in blocked time",
             max(abs(error) for error in blocked_errors), at_most=10, unit="%")

    def own_seconds(self, wrapper: Sequence[object], command: Sequence[object]) -> float:
        shutil.rmtree(self.run, ignore_errors=True)
        own = self.folder / "own.txt"
        timed([*wrapper, self.stopwatch, own, *command], cwd=self.folder,
              env={"HOME": str(self.folder), "MAKEFLAGS": ""})
        return float(own.read_text())

    @staticmethod
    def judge_slowdown(name: str, ours: float, theirs: float) -> None:
        goal(f"{name}: slowdown", ours, at_most=5, unit="%")
        goal(f"{name}: slowdown, with a third of perf's {theirs:.1f}% as the limit", ours,
             at_most=round(theirs / 3, 1), unit="%")

    def real_program(self, name: str) -> None:
        command = self.workloads[name]
        for user, profrun in self.users.items():
            runs = [self.under_lane(profrun, *command) for _ in range(3)]
            goal(f"{name} as {user}: wall time explained",
                 statistics.median(100 * (1 - run["unexplained_ns"] / run["critical_path_ns"])
                                   for run in runs), at_least=95, unit="%")
        lane = [*self.profrun, "-q", "-r", 0, "-l", "wait", "-o", self.run, "--"]
        plain, ours, theirs = interleave({"plain": lambda: self.own_seconds([], command),
                                          "profrun": lambda: self.own_seconds(lane, command),
                                          "perf": lambda: self.own_seconds(PERF_RECORD, command)},
                                         ROUNDS).values()
        self.judge_slowdown(name, 100 * (median_ratio(ours, plain) - 1),
                            100 * (median_ratio(theirs, plain) - 1))

    def serve(self, command: Sequence[str], *flags: str) -> tuple[float, int]:
        """Requests a second with one client, and the bytes that were stored."""
        workload = {"name": "redis", "command": command, "ready": "redis-cli -p {port} ping",
                    "load": "redis-benchmark -p {port} -c 1 -n 60000 -t set --csv >load.csv",
                    "warmup": 0}
        (self.folder / "redis.yaml").write_text(json.dumps({"workloads": [workload]}))
        shutil.rmtree(self.run, ignore_errors=True)
        (self.folder / "perf.data").unlink(missing_ok=True)
        timed([PROFRUN, "-q", "-c", "redis.yaml", "-o", self.run, *flags], cwd=self.folder,
              env={"HOME": str(self.folder)})
        stored = [*self.run.glob("workloads/*/wait.*"), *self.folder.glob("perf.data")]
        rate = float((self.folder / "load.csv").read_text().splitlines()[-1].split('"')[3])
        return rate, sum(path.stat().st_size for path in stored)

    def redis(self) -> None:
        plain, ours, theirs = interleave({
            "plain": lambda: self.serve(REDIS, "-r", "1"),
            "profrun": lambda: self.serve(REDIS, "-r", "0", "-l", "wait"),
            "perf": lambda: self.serve([*PERF_RECORD, *REDIS], "-r", "1"),
        }, ROUNDS).values()
        lost = [100 * (1 - median_ratio([rate for rate, _ in trials], [rate for rate, _ in plain]))
                for trials in (ours, theirs)]
        self.judge_slowdown("Redis with one client", *lost)
        goal("Redis: bytes stored, of perf's",
             100 * median_ratio([size for _, size in ours], [size for _, size in theirs]),
             at_most=1, unit="%")

    def supervisor_kib(self, rounds: int) -> int:
        self.under_lane(self.profrun, "sh", "-c",
                        f"{self.waits} {rounds} >/dev/null; grep VmHWM /proc/$PPID/status")
        return int(next(self.run.glob("workloads/*/stdout.txt")).read_text().split()[1])

    def memory(self) -> None:
        short, long = self.supervisor_kib(40), self.supervisor_kib(400)
        note(f"the supervisor holds {short:,} KiB over 1 s, and {long:,} KiB over 10 s")
        goal("its memory over a run ten times as long", long / short, at_most=1.5)


def main() -> None:
    with scratch() as folder:
        bench = Bench(folder)
        for user in bench.users:
            bench.accuracy(user)
        for name in bench.workloads:
            bench.real_program(name)
        bench.redis()
        bench.memory()
