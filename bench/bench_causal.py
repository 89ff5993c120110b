"""The causal lane beside Coz, against the truth measured by really shortening the lines.

It needs two idle CPUs for about seven minutes. To take that in pieces of under a minute:

    python3 bench/bench_causal.py FOLDER PIECE...   # measures these, and keeps them in FOLDER
    python3 bench/bench_causal.py FOLDER            # measures the rest, and reports
"""
import json
import re
import shutil
import statistics
import sys
from collections import defaultdict
from collections.abc import Callable
from dataclasses import dataclass
from functools import partial
from pathlib import Path
from typing import Any

from harness import (PROFRUN, WORKLOADS, compile_workload, goal, interleave, median_ratio, note,
                     scratch, timed)

COZ_FLAGS = ("-O2", "-gdwarf-4", "-gno-variable-location-views", "-pthread", "-ldl")
SPEEDUPS = (10, 25, 50, 75, 100)
BASELINES = 3
# A curve is rows of speed-up and gain, in percent; the lane's also have the interval.
Curves = dict[str, list[list[float]]]


@dataclass
class Case:
    name: str
    source: str
    arguments: tuple[str, ...]
    flags: dict[str, str]  # for each marked line, the flag that really shortens it
    truth_speedups: tuple[int, ...]
    truth_units: int
    runs: int = 1
    coz_seconds: int = 20


# Coz tries other speed-ups too, so the truth is also measured where its curve bends.
CASES = [Case(f"two_paths-{wait}", "two_paths.c", ("-w", wait), {"A": "-a", "B": "-b"},
              (*SPEEDUPS, 30), 7, coz_seconds=48 if wait == "barrier" else 20)
         for wait in ("barrier", "sem", "futex", "pipe")]
PIPELINE = Case("pipeline", "pipeline.c", (), {"PRODUCE": "-p", "DECODE": "-d", "STORE": "-s"},
                SPEEDUPS, 21, runs=5)
CASES.append(PIPELINE)
ONE_RUN = "duration=1ms", "experiment_time=25ms"
TRAPS = {"paced": (350, *ONE_RUN, "speedup=50%"), "napping": (350, *ONE_RUN, "speedup=50%"),
         "queue": (1000, *ONE_RUN, "speedup=100%", "granularity=function", "location=consume"),
         "late": (400, *ONE_RUN, "speedup=100%"), "setup": (400, *ONE_RUN),
         **{name: (25, "duration=1s", "speedup=100%")
            for name in ("cancelled", "signalled", "forked")}}


def marks(case: Case) -> dict[str, str]:
    lines = enumerate((WORKLOADS / case.source).read_text().splitlines(), 1)
    return {f"{case.source}:{number}": found[1] for number, line in lines
            if (found := re.search(r"MARK:(\w+)", line))}


def unit_seconds(case: Case, program: Path, *flags: object) -> float:
    """Of one round or item. A run of one is subtracted, which removes starting and filling."""
    def wall(units: int) -> float:
        output = timed([program, *case.arguments, "-n", units, *flags]).stdout
        return float(output.split()[0].split("=")[1])
    return (wall(case.truth_units) - wall(1)) / (case.truth_units - 1)


def units_lasting(case: Case, program: Path, seconds: float) -> int:
    """Pauses make a profiled run about a fifth longer."""
    return round(seconds / 1.2 / statistics.median(unit_seconds(case, program) for _ in range(3)))


def measure_truth(case: Case, folder: Path) -> Curves:
    program = compile_workload(case.source, folder)
    trials: dict[str, Callable[[], float]] = {
        f"{mark} {speedup}": partial(unit_seconds, case, program, flag, speedup)
        for mark, flag in case.flags.items() for speedup in case.truth_speedups}
    trials.update({str(i): partial(unit_seconds, case, program) for i in range(BASELINES)})
    times = interleave(trials, 20)
    plain = [statistics.median(row) for row in zip(*(times[str(i)] for i in range(BASELINES)))]

    def gain(trial: str) -> float:
        return 100 - 100 * median_ratio(times[trial], plain)
    return {mark: [[0, 0], *([s, gain(f"{mark} {s}")] for s in sorted(case.truth_speedups))]
            for mark in case.flags}


def measure_lane(case: Case, folder: Path) -> dict[str, Any]:
    """The lane ends with the execution that is nearest to its duration, so it is given 18 s."""
    program = compile_workload(case.source, folder)
    seconds = timed([PROFRUN, "-o", folder / "run", "--runs", 0, "-l", "causal", "--set",
                     "causal.duration=18s", "--", program, *case.arguments,
                     "-n", units_lasting(case, program, 4.5)]).seconds
    (path,) = folder.glob("run/workloads/*/causal.summary.json")
    summary, names = json.loads(path.read_text()), marks(case)
    return {"seconds": seconds,
            "ranking": [names.get(row[0]) for row in summary["tables"]["gains"]["rows"]],
            "curves": {names[line]: [[100 * value for value in point] for point in curve[1:]]
                       for line, curve in summary["series"]["speedup"]["curves"].items()
                       if line in names}}


def coz_curves(case: Case, profile: Path) -> Curves:
    """As Coz's viewer draws them: each line against its own baselines."""
    sums: dict[tuple[str, float], list[float]] = defaultdict(lambda: [0, 0])
    names, experiment = marks(case), {}
    for line in profile.read_text().splitlines():
        kind, *fields = line.split("\t")
        record = dict(field.split("=", 1) for field in fields)
        if kind == "experiment":
            experiment = record
        elif kind == "throughput-point" and Path(experiment["selected"]).name in names:
            cell = sums[names[Path(experiment["selected"]).name], float(experiment["speedup"])]
            cell[0] += int(experiment["duration"])
            cell[1] += int(record["delta"])
    periods = {key: time / visits for key, (time, visits) in sums.items()
               if visits and time < 2 ** 63}
    curves: Curves = defaultdict(list)
    for (mark, speedup), period in sorted(periods.items()):
        if speedup and (mark, 0) in periods:
            curves[mark].append([100 * speedup, 100 - 100 * period / periods[mark, 0]])
    return curves


def measure_coz(case: Case, folder: Path) -> dict[str, Any]:
    program = compile_workload(case.source, folder, *COZ_FLAGS)
    seconds = timed(["coz", "run", "-o", folder / "profile.coz", "---", program, *case.arguments,
                     "-n", units_lasting(case, program, case.coz_seconds)]).seconds
    return {"seconds": seconds, "curves": coz_curves(case, folder / "profile.coz")}


def measure_traps(folder: Path) -> dict[str, Any]:
    """Programs on which a gain is easily wrong: the largest gain, and the caveats, of each."""
    program = compile_workload("causal_traps.c", folder)
    found = {}
    for name, (units, *settings) in TRAPS.items():
        timed([PROFRUN, "-o", folder / name, "--runs", 0, "-l", "causal",
               *(f"--set=causal.{setting}" for setting in settings), "--", program, name, units])
        (path,) = folder.glob(f"{name}/workloads/*/causal.summary.json")
        summary = json.loads(path.read_text())
        curves = summary["series"]["speedup"]["curves"].values()
        found[name] = {"gain": 100 * max(curve[-1][1] for curve in curves),
                       "caveats": [caveat["kind"] for caveat in summary["caveats"]]}
    return found


def report_traps(found: dict[str, Any]) -> None:
    for name in "late", "cancelled", "signalled", "forked":
        goal(f"{name}, gain from removing all the work", found[name]["gain"], at_least=75, unit="%")
    wanted = {"paced": "outside_pacing", "queue": "unsettled_queue", "setup": "untried_phase"}
    for name, kind in wanted.items():
        goal(f"{name}, caveats {kind}", found[name]["caveats"].count(kind), at_least=1)
    goal("napping, caveats outside_pacing", found["napping"]["caveats"].count("outside_pacing"),
         at_most=0)


def pieces() -> dict[str, Callable[[Path], Any]]:
    found: dict[str, Callable[[Path], Any]] = {"traps": measure_traps}
    for case in CASES:
        found[f"{case.name}.truth"] = partial(measure_truth, case)
        for i in range(case.runs):
            found[f"{case.name}.lane{i}"] = partial(measure_lane, case)
        if shutil.which("coz"):
            found[f"{case.name}.coz"] = partial(measure_coz, case)
    return found


def result(folder: Path, piece: str) -> Any:
    kept = folder / piece / "result.json"
    if not kept.exists():
        shutil.rmtree(kept.parent, ignore_errors=True)
        kept.parent.mkdir(parents=True)
        kept.write_text(json.dumps(pieces()[piece](kept.parent)))
    return json.loads(kept.read_text())


def gain_at(curve: list[list[float]], speedup: float) -> float:
    for (left, low), (right, high) in zip(curve, curve[1:]):
        if speedup <= right:
            return low + (high - low) * (speedup - left) / (right - left)
    return curve[-1][1]


def beside_truth(runs: list[Any], truth: Curves) -> list[tuple[list[float], float]]:
    return [(point, gain_at(truth[mark], point[0]))
            for run in runs for mark, curve in run["curves"].items() for point in curve]


def mean_error(title: str, runs: list[Any], truth: Curves) -> float:
    errors = [abs(point[1] - true) for point, true in beside_truth(runs, truth)]
    error = statistics.mean(errors) if errors else float("nan")
    seconds = statistics.mean(run["seconds"] for run in runs)
    note(f"{title}: a mean error of {error:.1f} points over {len(errors)}, in {seconds:.0f} s")
    return error


def at_half(run: Any, mark: str) -> list[float]:
    (point,) = [point for point in run["curves"][mark] if point[0] == 50]
    return list(point)


def report_case(folder: Path, case: Case) -> list[bool]:
    """Gives, for each of the lane's intervals, whether it holds the truth."""
    truth = result(folder, f"{case.name}.truth")
    runs = [result(folder, f"{case.name}.lane{i}") for i in range(case.runs)]
    for mark in case.flags:
        found = " ".join(f"{at_half(run, mark)[1]:.1f}" for run in runs)
        note(f"{case.name}, {mark} at 50%: truth {gain_at(truth[mark], 50):.1f}, profrun {found}")
    error = mean_error(f"{case.name}, profrun", runs, truth)
    goal(f"{case.name}, mean error", error, at_most=3, unit=" points")
    if shutil.which("coz"):
        theirs = mean_error(f"{case.name}, coz", [result(folder, f"{case.name}.coz")], truth)
        if case is CASES[0]:
            goal(f"{case.name}, error over coz's", error / theirs, at_most=0.5)
    else:
        note("coz is not installed, so there is no peer")
    if case is PIPELINE:
        goal("pipeline, runs that rank DECODE first",
             sum(run["ranking"][0] == "DECODE" for run in runs), at_least=case.runs)
        goal("pipeline, distance of PRODUCE from no gain, over the runs",
             abs(statistics.mean(at_half(run, "PRODUCE")[1] for run in runs)), at_most=3,
             unit=" points")
    return [point[2] <= true <= point[3] for point, true in beside_truth(runs, truth)]


def report(folder: Path) -> None:
    report_traps(result(folder, "traps"))
    held = [holds for case in CASES for holds in report_case(folder, case)]
    goal("points with an interval", len(held), at_least=100)
    goal("intervals that hold the truth", 100 * statistics.mean(held), at_least=90, unit="%")


def main() -> None:
    with scratch() as folder:
        report(folder)


if __name__ == "__main__":
    if len(sys.argv) < 2 or not set(sys.argv[2:]) <= set(pieces()):
        sys.exit(f"{__doc__}\nThe pieces are: {' '.join(pieces())}")
    for name in sys.argv[2:]:
        result(Path(sys.argv[1]).resolve(), name)
    if len(sys.argv) == 2:
        report(Path(sys.argv[1]).resolve())
