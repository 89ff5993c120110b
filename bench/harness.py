"""What the benchmarks share. A goal is a ratio to a peer, measured in the same interleaved run."""
import os
import random
import statistics
import subprocess
import tempfile
import time
from collections.abc import Callable, Iterator, Mapping, Sequence
from contextlib import contextmanager
from dataclasses import dataclass
from pathlib import Path
from typing import Optional, TypeVar

SOURCE = Path(os.environ.get("PROFRUN_SOURCE_DIR", Path(__file__).resolve().parents[1]))
BUILD = Path(os.environ.get("PROFRUN_BUILD_DIR", SOURCE / "build"))
PROFRUN = Path(os.environ.get("PROFRUN", BUILD / "out/bin/profrun"))
WORKLOADS = SOURCE / "tests/workloads"

Result = TypeVar("Result")
missed_goals: list[str] = []


@dataclass
class Measured:
    seconds: float
    stdout: str
    stderr: str


@contextmanager
def scratch() -> Iterator[Path]:
    with tempfile.TemporaryDirectory(prefix="profrun-bench-") as folder:
        yield Path(folder)


def compile_workload(source: str, folder: Path, *flags: str) -> Path:
    program = folder / Path(source).stem
    subprocess.run(["gcc", f"-I{SOURCE}/include", WORKLOADS / source, "-o", program,
                    *(flags or ("-O2", "-g", "-pthread"))], check=True)
    return program


def timed(argv: Sequence[object], *, cwd: Optional[Path] = None, stdin: Optional[Path] = None,
          env: Optional[Mapping[str, str]] = None, statuses: Sequence[int] = (0,)) -> Measured:
    with open(stdin or os.devnull, "rb") as source:
        start = time.perf_counter()
        process = subprocess.run([str(word) for word in argv], cwd=cwd, stdin=source,
                                 env={**os.environ, **(env or {})}, capture_output=True,
                                 errors="replace")
        seconds = time.perf_counter() - start
    if process.returncode not in statuses:
        raise RuntimeError(f"{argv} exited with {process.returncode}:\n{process.stderr[-2000:]}")
    return Measured(seconds, process.stdout, process.stderr)


def timed_with_memory(argv: Sequence[object], folder: Path) -> tuple[float, int]:
    """Seconds and peak RSS in bytes, from GNU time: a child of Python would inherit its RSS."""
    report = folder / "time.txt"
    seconds = timed(["time", "-f", "%M", "-o", report, *argv], cwd=folder).seconds
    return seconds, int(report.read_text()) * 1024


def interleave(trials: Mapping[str, Callable[[], Result]], rounds: int) -> dict[str, list[Result]]:
    """Runs every trial once a round, in random order. BENCH_ROUNDS overrides the count."""
    results: dict[str, list[Result]] = {name: [] for name in trials}
    for _ in range(int(os.environ.get("BENCH_ROUNDS", rounds))):
        for name in random.sample(list(trials), len(trials)):
            results[name].append(trials[name]())
    return results


def median_ratio(ours: Sequence[float], theirs: Sequence[float]) -> float:
    return statistics.median(a / b for a, b in zip(ours, theirs))


def note(text: str) -> None:
    print(f"  {text}", flush=True)


def goal(measure: str, value: float, *, at_most: Optional[float] = None,
         at_least: Optional[float] = None, unit: str = "") -> None:
    met = (at_most is None or value <= at_most) and (at_least is None or value >= at_least)
    limit = f"at most {at_most:g}" if at_most is not None else f"at least {at_least:g}"
    note(f"{'met   ' if met else 'MISSED'}  {measure}: {value:.3g}{unit} ({limit}{unit})")
    if not met:
        missed_goals.append(measure)
