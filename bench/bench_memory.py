"""What the memory lane adds to a workload, beside heaptrack. BENCH_ONLY=a,b picks workloads."""
import json
import math
import os
import statistics
from collections.abc import Callable
from dataclasses import dataclass
from pathlib import Path

from harness import PROFRUN, WORKLOADS, compile_workload, goal, interleave, note, scratch, timed

ENVIRONMENT = {"PYTHONMALLOC": "malloc", "PYTHONHASHSEED": "0"}
# On some inputs heaptrack 1.4's interpreter takes all the memory that there is, or hangs.
RESTRAINT = ("timeout", 120, "prlimit", f"--as={4 << 30}")
SINGLE_THREADED = ("churn", "sqlite3", "lua", "python")


@dataclass
class Times:
    workload: float
    summary: float
    sampled: float = math.nan


def commands(folder: Path) -> dict[str, list[object]]:
    churn = compile_workload("churn.c", folder)
    # heaptrack does not follow the driver into the compiler proper.
    compiler = timed(["g++", "-print-prog-name=cc1plus"]).stdout.strip()
    timed(["g++", "-std=c++20", "-E", WORKLOADS / "memory/large_unit.cpp", "-o", folder / "u.ii"])
    return {"churn": [churn, 1, 5_000_000, 16],
            "sqlite3": ["sqlite3", ":memory:", f".read '{WORKLOADS}/inserts.sql'"],
            "lua": ["lua5.4", WORKLOADS / "trees.lua"],
            "python": ["/usr/bin/python3", WORKLOADS / "records.py"],
            "churn2": [churn, 2, 2_500_000, 16],
            "compile": [compiler, "-quiet", "-fpreprocessed", "-std=c++20", "-g", "u.ii", "-ou.s"]}


def compare(name: str, command: list[object], folder: Path) -> Times:
    """How many times less the lane adds than heaptrack does."""
    run = folder / "profrun-out/latest"

    def plain() -> Times:
        seconds = timed(command, cwd=folder, env=ENVIRONMENT).seconds
        return Times(seconds, seconds)

    def profrun(*settings: str) -> Times:
        """The lane's execution ends only when its supervisor has analysed the last event."""
        seconds = timed([PROFRUN, "--strict", "--runs", 0, "-l", "memory", *settings, "--",
                         *command], cwd=folder, env=ENVIRONMENT).seconds
        (capture,) = json.loads((run / "results.jsonl").read_text())["captures"]
        return Times(capture["executions"][0]["wall_ns"] / 1e9, seconds)

    def heaptrack() -> Times:
        seconds = timed([*RESTRAINT, "heaptrack", "-o", "h", *command], cwd=folder,
                        env=ENVIRONMENT).seconds
        (data,) = folder.glob("h.*")
        printing = timed(["heaptrack_print", data]).seconds
        data.unlink()
        return Times(seconds, seconds + printing)

    trials: dict[str, Callable[[], Times]] = {
        "plain": plain, "profrun": profrun, "heaptrack": heaptrack,
        "sampling": lambda: profrun("--set", "memory.sample=512KiB")}
    results = interleave(trials, rounds=5)
    alone, ours, theirs, sampled = (Times(statistics.median(t.workload for t in times),
                                          statistics.median(t.summary for t in times))
                                    for times in results.values())
    profrun()
    (capture,) = json.loads((run / "results.jsonl").read_text())["captures"]
    allocations = capture["metrics"]["allocations"]
    (profile,) = run.glob("workloads/*/memory.heap.profile.jsonl")
    stacks = profile.read_bytes().count(b'"stack":')
    note(f"{name}: {alone.workload:.3f} s alone, {allocations:,} allocations, {stacks:,} stacks")
    for tool, times in ("profrun", ours), ("sampling", sampled), ("heaptrack", theirs):
        added = times.workload - alone.workload
        note(f"    {tool} adds {added:.3f} s ({added / allocations * 1e9:.0f} ns each), and "
             f"{times.summary - alone.summary:.3f} s until the summary")
    # Noise can hide a small cost, and dividing by what is left would flatter the lane. So it counts
    # as no less than the standard error of a difference of two medians.
    plain_seconds = [t.workload for t in results["plain"]]
    spread = statistics.stdev(plain_seconds) if len(plain_seconds) > 1 else alone.workload
    floor = max(1.25 * spread * math.sqrt(2 / len(plain_seconds)), alone.workload / 100)
    if ours.workload - alone.workload < floor:
        note(f"    profrun's cost is within the noise, and counts as {floor:.3f} s")
    return Times((theirs.workload - alone.workload) / max(ours.workload - alone.workload, floor),
                 (theirs.summary - alone.summary) / max(ours.summary - alone.summary, floor),
                 (theirs.workload - alone.workload) / max(sampled.workload - alone.workload, floor))


def goals(name: str, ratios: Times, workload: float, summary: float) -> None:
    goal(f"{name}, time added", ratios.workload, at_least=workload, unit=" times less")
    goal(f"{name}, until the summary", ratios.summary, at_least=summary, unit=" times less")


def main() -> None:
    limits = {"churn2": (5, 5), "compile": (8, 6)}
    ratios = {}
    with scratch() as folder:
        known = commands(folder)
        for name in os.environ.get("BENCH_ONLY", ",".join(known)).split(","):
            ratios[name] = compare(name, known[name], folder)
            goals(name, ratios[name], *limits.get(name, (10, 4)))
    if set(SINGLE_THREADED) <= set(ratios):
        mean = Times(statistics.geometric_mean(ratios[n].workload for n in SINGLE_THREADED),
                     statistics.geometric_mean(ratios[n].summary for n in SINGLE_THREADED))
        goals("geometric mean on one thread", mean, 15, 6)
        goal("geometric mean on one thread, time added when sampling",
             statistics.geometric_mean(ratios[n].sampled for n in SINGLE_THREADED), at_least=60,
             unit=" times less")
