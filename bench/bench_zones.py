"""The zones lane beside two reads of the clock, and beside `uftrace record`."""
import json
import shutil
import statistics
from pathlib import Path

from harness import (PROFRUN, compile_workload, goal, interleave, median_ratio, note, scratch,
                     timed, timed_with_memory)

ROUNDS = 7
ZONES = 20_000_000
CALLS = 2_000_000
MANY = 100_000_000


def lane_command(run: Path, *command: object) -> list[object]:
    shutil.rmtree(run, ignore_errors=True)
    return [PROFRUN, "-q", "-r", 0, "-l", "zones", "-o", run, "--", *command]


def counted(run: Path) -> int:
    capture = json.loads((run / "results.jsonl").read_text())["captures"][0]
    return sum(value for name, value in capture["metrics"].items() if name.endswith(".count"))


def measure_cost(folder: Path, marked: Path, traced: Path, threads: int) -> None:
    run = folder / "run"

    def under_lane(shape: str) -> float:
        timed(lane_command(run, marked, shape, ZONES, threads))
        assert counted(run) == ZONES * threads
        return float(next(run.glob("workloads/*/stdout.txt")).read_text())

    def alone(*command: object) -> float:
        return float(timed(command, cwd=folder).stdout)

    ns = interleave({
        "in a row": lambda: under_lane("time_marks"),
        "nested": lambda: under_lane("time_nested"),
        "outside": lambda: alone(marked, "time_marks", ZONES, threads),
        "clock": lambda: alone(marked, "time_clock", ZONES // 4, threads),
        "uftrace": lambda: alone("uftrace", "record", "--no-libcall", "--no-event", traced,
                                 "time_calls", CALLS, threads),
    }, ROUNDS)
    note(f"ns for a zone with {threads} marking: " + ", ".join(
        f"{name} {statistics.median(values):.1f}" for name, values in ns.items()))
    for shape in "in a row", "nested":
        added = [lane - outside for lane, outside in zip(ns[shape], ns["outside"])]
        goal(f"time added for a zone {shape}, against two reads of the clock",
             median_ratio(added, ns["clock"]), at_most=1.5, unit="x")
        goal(f"time added for a zone {shape}, against uftrace",
             median_ratio(added, ns["uftrace"]), at_most=1, unit="x")


def measure_memory(folder: Path, marked: Path) -> None:
    """GNU time gives the largest process. The workload's shared chunks count in it."""
    run = folder / "run"
    seconds, peak = timed_with_memory(lane_command(run, marked, "time_marks", MANY, 1), folder)
    note(f"{MANY:,} zones: {seconds:.1f} s, with the report")
    goal("zones lost", MANY - counted(run), at_most=0)
    goal("the largest resident set", peak / 1e6, at_most=64, unit=" MB")


def main() -> None:
    with scratch() as folder:
        (folder / "traced").mkdir()
        marked = compile_workload("zones.c", folder)
        traced = compile_workload("zones.c", folder / "traced", "-O2", "-pg", "-pthread")
        for threads in 1, 2:
            measure_cost(folder, marked, traced, threads)
        measure_memory(folder, marked)
