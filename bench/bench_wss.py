"""The wss lane: the accuracy and the cost of its native and exact methods."""
import json
import random
import re
import statistics
import subprocess
import time
from collections.abc import Sequence
from functools import partial
from pathlib import Path
from typing import Any

from harness import (PROFRUN, WORKLOADS, compile_workload, goal, interleave, median_ratio, note,
                     scratch, timed)

KIB, MIB, PAGE = 1 << 10, 1 << 20, 4096
HOT_SETS = [64 * KIB, 256 * KIB, MIB, 16 * MIB, 256 * MIB]
Command = Sequence[object]


def profile(folder: Path, command: Command, *settings: str) -> Any:
    """The capture of one execution under the lane, or with no settings a plain execution."""
    flags = ["-r", "0", "-l", "wss"] if settings else ["-r", "1", "--warmup", "0", "-l", "none"]
    timed([PROFRUN, "-q", *flags, *(f"--set=wss.{setting}" for setting in settings), "--",
           *command], cwd=folder)
    record = json.loads((folder / "profrun-out/latest/results.jsonl").read_text())
    if settings and record["captures"][0]["state"] != "summary_written":
        raise RuntimeError(record["captures"][0]["caveat_message"])
    return record["captures"][0] if settings else record


def seconds(folder: Path, command: Command, *settings: str) -> float:
    return float(profile(folder, command, *settings)["executions"][0]["wall_ns"]) / 1e9


def spread(ours: Sequence[float], theirs: Sequence[float]) -> str:
    ratios = [a / b for a, b in zip(ours, theirs)]
    return f"{statistics.median(theirs):.2f} s; ratios {min(ratios):.2f} to {max(ratios):.2f}"


def unflushed_windows(command: Command) -> list[int]:
    """What the usual script reads: clear_refs, a wait and smaps, with no TLB flush."""
    readings = []
    with subprocess.Popen([str(word) for word in command], stdout=subprocess.DEVNULL) as process:
        time.sleep(0.5)
        for _ in range(5):
            Path(f"/proc/{process.pid}/clear_refs").write_text("1")
            time.sleep(0.1)
            rollup = Path(f"/proc/{process.pid}/smaps_rollup").read_text()
            readings.append(int(re.findall(r"Referenced: +(\d+)", rollup)[0]))
        process.kill()
    return readings


def native_accuracy(folder: Path, phases: Path) -> None:
    for size in HOT_SETS:
        metrics = profile(folder, [phases, "-d", 700, size], "footprint=no")["metrics"]
        median = metrics["wss_data_median_bytes"]
        note(f"{size // KIB:,} KiB hot: native reads {median / KIB:,.0f} KiB; unflushed windows "
             f"read {unflushed_windows([phases, '-d', 10000, size])} KiB")
        goal(f"native, error at {size // KIB:,} KiB", abs(median - size) / KIB,
             at_most=max(64, size / 100 / KIB), unit=" KiB")


def sweeps_for(phases: Path, size: str, milliseconds: int) -> Command:
    sweeps = re.findall(r"sweeps=(\d+)", timed([phases, "-T", size, "-d", 200, size]).stdout)[0]
    return [phases, "-T", size, "-n", int(sweeps) * milliseconds // 200, size]


def real_programs(folder: Path) -> dict[str, Command]:
    words = [format(number, "x") for number in range(20000)]
    (folder / "words.txt").write_text(" ".join(random.Random(1).choices(words, k=1000000)))
    return {"gzip": ["gzip", "-kf", "words.txt"],
            "python": ["/usr/bin/python3", WORKLOADS / "records.py"]}


def native_overhead(folder: Path, phases: Path) -> None:
    """The footprint's execution is a second one, and is left out."""
    commands = {"sweeping 16 MiB": sweeps_for(phases, "16M", 300),
                "sweeping 256 MiB": sweeps_for(phases, "256M", 1500), **real_programs(folder)}
    for name, command in commands.items():
        plain = seconds(folder, command)
        # A host's speed drifts by more than the overhead, so short runs get more rounds.
        times = interleave({"native": partial(seconds, folder, command, "footprint=no"),
                            "plain": partial(seconds, folder, command)},
                           rounds=max(5, round(4 / plain)))
        goal(f"native overhead, {name} ({spread(times['native'], times['plain'])})",
             100 * (median_ratio(times["native"], times["plain"]) - 1), at_most=5, unit="%")


def exact_accuracy(folder: Path, phases: Path) -> None:
    for size in HOT_SETS:
        window = max(100000, 40 * size // PAGE)  # longer than a sweep
        command = [phases, "-T", size, "-n", window // (size // PAGE), size]
        capture = profile(folder, command, "method=exact", f"window_instructions={window}")
        goal(f"exact, pages off at {size // KIB:,} KiB",
             abs(capture["metrics"]["wss_data_median_bytes"] - size) / PAGE, at_most=4)


def exact_speed(folder: Path, phases: Path) -> None:
    commands = real_programs(folder)
    commands["a streaming loop"] = [phases, "-s", 8, "-n", 20, "64M"]
    for name, command in commands.items():
        bare = ["valgrind", "--tool=none", *command]
        times = interleave({"exact": partial(seconds, folder, command, "method=exact"),
                            "none": partial(seconds, folder, bare)}, rounds=3)
        goal(f"exact over valgrind --tool=none, {name} ({spread(times['exact'], times['none'])})",
             median_ratio(times["exact"], times["none"]), at_most=1.6)


def main() -> None:
    with scratch() as folder:
        phases = compile_workload("phases.c", folder)
        for part in native_accuracy, native_overhead, exact_accuracy, exact_speed:
            part(folder, phases)
