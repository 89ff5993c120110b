"""How long report.html takes to write, and to open in Chromium until its first frame is drawn."""
import importlib
import random
import statistics
import sys
from pathlib import Path
from typing import Any

from harness import PROFRUN, SOURCE, goal, interleave, note, scratch, timed, timed_with_memory

WORKLOADS, STACKS, DEPTH, FUNCTIONS = 500, 100_000, 40, 2000


def from_tests(name: str) -> Any:
    sys.path.insert(0, str(SOURCE / "tests"))
    return importlib.import_module(f"support.{name}")


def many_workloads(folder: Path) -> Path:
    catalog = folder / "catalog.yaml"
    catalog.write_text("workloads: [{name: w, command: 'true {n}', "
                       f"params: {{n: {list(range(WORKLOADS))}}}}}]")
    timed([PROFRUN, "-q", "-c", catalog, "-o", folder / "many"])
    return folder / "many"


def large_profile(folder: Path) -> Path:
    """Random walks on a call graph, so that there are wide boxes at every depth."""
    chance = random.Random(1)
    callees = [chance.sample(range(FUNCTIONS), 3) for _ in range(FUNCTIONS)]
    walks: set[tuple[int, ...]] = set()
    while len(walks) < STACKS:
        walk = [0]
        for choice in chance.choices(range(3), (85, 10, 5), k=DEPTH - 1):
            walk.append(callees[walk[-1]][choice])
        walks.add(tuple(reversed(walk)))
    weights = [int(chance.paretovariate(1.2)) for _ in walks]
    stored = from_tests("stored").StoredRun(folder / "large")
    stored.add("w", captures=[stored.capture(
        frames=[(f"function_{i}", f"file_{i // 20}.c", i) for i in range(FUNCTIONS)],
        stacks=[{"stack": walk, "values": [n, n * 1000]} for walk, n in zip(walks, weights)])])
    return folder / "large"


def seconds_to_open(browser: Any, address: str, wanted: str) -> float:
    browser.get("about:blank")
    browser.get(address)
    ms, found = browser.execute_async_script(
        "const [wanted, done] = arguments; requestAnimationFrame(() => requestAnimationFrame("
        "() => done([performance.now(), document.querySelectorAll(wanted).length])))", wanted)
    if found < 100:
        raise RuntimeError(f"{address} shows only {found} of {wanted}")
    return float(ms) / 1000


def main() -> None:
    with scratch() as folder:
        cases = {f"{WORKLOADS} workloads": (many_workloads(folder), "", "tbody tr"),
                 f"{STACKS:,} stacks": (large_profile(folder), "lane=cpu", ".flame div")}
        with from_tests("browser").start_browser(folder / "browser") as browser:
            for name, (run, view, wanted) in cases.items():
                seconds, memory = timed_with_memory([PROFRUN, "report", run], folder)
                page = run / "report.html"
                note(f"{name}: {page.stat().st_size / 2**20:.1f} MiB, written in {seconds:.2f} s "
                     f"with {memory / 2**20:.1f} MiB of memory")
                address = f"{page.as_uri()}#{view}"
                times = interleave({name: lambda: seconds_to_open(browser, address, wanted)}, 3)
                goal(f"opening {name}", statistics.median(times[name]), at_most=2, unit=" s")
