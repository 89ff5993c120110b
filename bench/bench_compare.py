"""False alarms and power on a host whose load comes and goes, beside hyperfine; and the cost of
comparing two large runs. BENCH_ROUNDS=10 runs a quarter of the trials, with the goals to scale."""
import json
import multiprocessing
import random
import statistics
import time
from collections import Counter
from pathlib import Path

from harness import (PROFRUN, compile_workload, goal, interleave, note, scratch, timed,
                     timed_with_memory)

TRIALS = 40
COMMAND_SECONDS = 0.008
SLOWDOWN = 0.05
THRESHOLD = 0.02
WORKLOADS = 10_000


def load_on_and_off() -> None:
    block = bytes(32 << 20)
    while True:
        until = time.monotonic() + random.uniform(0.1, 1)
        while time.monotonic() < until:
            bytearray(block)
        time.sleep(random.uniform(0.1, 1))


def hyperfine_times(commands: list[str], runs: int, folder: Path) -> list[list[float]]:
    timed(["hyperfine", "-N", "-w", 1, "-r", runs, "--export-json", "h.json", *commands],
          cwd=folder)
    return [result["times"] for result in json.loads((folder / "h.json").read_text())["results"]]


def calibrate(program: Path, folder: Path) -> tuple[str, str]:
    """A command, and one whose whole process takes 5% longer."""
    steps = 2_000_000
    idle, busy = (statistics.median(times) for times in
                  hyperfine_times([f"{program} 1", f"{program} {steps}"], 30, folder))
    usual, slower = (f"{program} {round((COMMAND_SECONDS * factor - idle) / (busy - idle) * steps)}"
                     for factor in (1, 1 + SLOWDOWN))
    return usual, slower


def welch_verdict(before: list[float], after: list[float]) -> str:
    """hyperfine gives no verdict, so its times get the usual test, and profrun's threshold."""
    gap = statistics.mean(after) - statistics.mean(before)
    error = sum(statistics.variance(times) / len(times) for times in (before, after)) ** 0.5
    if abs(gap) <= max(2 * error, THRESHOLD * statistics.mean(before)):
        return "no change"
    return "worse" if gap > 0 else "better"


def trial(commands: list[str], folder: Path) -> tuple[str, str, int, float]:
    """Both verdicts, the runs a side that profrun chose and hyperfine was given, and the ratio."""
    output = timed([PROFRUN, "compare", "--json", "--max-time", "2s", "--", *commands], cwd=folder,
                   statuses=(0, 3)).stdout
    wall = json.loads(output)["comparison"]["rows"][0]
    runs = wall["candidate_runs"]
    theirs = welch_verdict(*hyperfine_times(commands, runs, folder))
    return wall["verdict"], theirs, runs, wall["ratio"]


def measure_verdicts(folder: Path) -> None:
    usual, slower = calibrate(compile_workload("steps.c", folder), folder)
    load = multiprocessing.Process(target=load_on_and_off)
    load.start()
    try:
        results = interleave({"identical": lambda: trial([usual, usual], folder),
                              "5% slower": lambda: trial([usual, slower], folder)}, rounds=TRIALS)
    finally:
        load.kill()
        load.join()
    for name, trials in results.items():
        ours, theirs, runs, ratios = zip(*trials)
        note(f"{name}: profrun {dict(Counter(ours))}; hyperfine {dict(Counter(theirs))}; medians: "
             f"{statistics.median(runs):g} runs a side, ratio {statistics.median(ratios):.3f}")
    false, found = (sum(one[0] == "worse" for one in trials) for trials in results.values())
    count = len(results["identical"])
    goal(f"false worse in {count} trials", false, at_most=2 * count / TRIALS)
    goal(f"5% slowdowns found in {count} trials", found, at_least=36 * count / TRIALS)


def measure_stored(folder: Path) -> None:
    for side in "old", "new":
        timed([PROFRUN, "-o", side, "--", "true"], cwd=folder)
        results = folder / side / "results.jsonl"
        record = json.loads(results.read_text())
        results.write_text("".join(json.dumps({**record, "name": f"w{number}"}) + "\n"
                                   for number in random.sample(range(WORKLOADS), WORKLOADS)))
    seconds, memory = timed_with_memory([PROFRUN, "compare", "old", "new"], folder)
    goal("comparing two runs of 10,000 workloads", seconds, at_most=5, unit=" s")
    goal("its peak memory", memory / 1e6, at_most=64, unit=" MB")


def main() -> None:
    with scratch() as folder:
        measure_stored(folder)
        measure_verdicts(folder)
