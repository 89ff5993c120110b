"""How fast the memory lane analyses a stored trace of either kind, and in how much memory."""
import json
import statistics
from pathlib import Path

from harness import (PROFRUN, compile_workload, goal, interleave, note, scratch, timed,
                     timed_with_memory)

BINARY_EVENTS = 100_000_000
JSON_LINES = 4_000_000


def record(churn: Path, events: int, setting: str, name: str) -> tuple[Path, int]:
    """Traces churn, and gives the file of that name with the count of its events."""
    run = churn.parent / f"run-{events}"
    timed([PROFRUN, "-q", "-o", run, "-r", 0, "-l", "memory", "--set", setting, "--",
           churn, 1, events // 2, 16])
    (capture,) = json.loads((run / "results.jsonl").read_text())["captures"]
    (trace,) = run.glob(f"workloads/*/{name}")
    return trace, capture["metrics"]["event_count"]


def main() -> None:
    with scratch() as folder:
        churn = compile_workload("churn.c", folder)
        traces = {
            "binary": record(churn, BINARY_EVENTS, "memory.keep_trace=yes", "memory.trace.zst"),
            "JSON Lines": record(churn, JSON_LINES, "memory.format=events", "memory.trace.jsonl"),
        }

        def analyse(kind: str) -> tuple[float, int]:
            return timed_with_memory([PROFRUN, "analyze", "memory", traces[kind][0]], folder)

        results = interleave({"binary": lambda: analyse("binary"),
                              "JSON Lines": lambda: analyse("JSON Lines")}, rounds=3)
        rates = {}
        for kind, (trace, events) in traces.items():
            seconds = statistics.median(result[0] for result in results[kind])
            rates[kind] = events / seconds / 1e6
            note(f"{kind}: {events:,} events of {trace.stat().st_size / events:.1f} bytes "
                 f"in {seconds:.2f} s")
    goal("million events a second, from a kept trace", rates["binary"], at_least=50)
    goal("memory for 100 million events", max(result[1] for result in results["binary"]) / 1e6,
         at_most=64, unit=" MB")
    goal("million lines a second, from JSON Lines", rates["JSON Lines"], at_least=2)
