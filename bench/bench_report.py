"""How large report.html is, and how long it takes to write, and to open and draw in Chromium."""
import importlib
import random
import shutil
import statistics
import sys
from pathlib import Path
from typing import Any

from harness import PROFRUN, SOURCE, goal, interleave, note, scratch, timed, timed_with_memory

WORKLOADS, STACKS, DEPTH, FUNCTIONS = 500, 500_000, 40, 2000
EVENTS, THREADS, EVENTS_PER_LINE = 1_000_000, 10, 4000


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


def compile_profile(folder: Path) -> Path:
    """A real profile with many long C++ names: the allocations of one run of clang."""
    source = folder / "compiled.cpp"
    source.write_text('#include <regex>\nbool f(const char *s) { return std::regex_match(s, '
                      'std::regex("a+")); }\n')
    timed([PROFRUN, "-q", "-o", folder / "clang", "--runs", "0", "-l", "perf,memory", "--",
           "clang++", "-O1", "-c", source, "-o", "/dev/null"])
    return folder / "clang"


def long_timeline(folder: Path) -> Path:
    """On each thread, requests of uneven length that each hold three steps."""
    chance = random.Random(1)
    rows: list[dict[str, Any]] = [{"names": ["request", "read", "parse", "write"]}]
    end = 0
    for track in range(THREADS):
        rows.append({"track": track, "pid": 1, "tid": track + 1})
        now = 0
        for _ in range(EVENTS // THREADS // EVENTS_PER_LINE):
            times, durations = [], []
            for _ in range(EVENTS_PER_LINE // 4):
                steps = [chance.randrange(1000, 90_000) for _ in range(3)]
                times += [now, now, now + steps[0], now + steps[0] + steps[1]]
                durations += [sum(steps), *steps]
                now += sum(steps) + chance.randrange(50_000)
            rows.append({"events": "span", "track": track, "time": times, "duration": durations,
                         "name": [0, 1, 2, 3] * (EVENTS_PER_LINE // 4)})
        end = max(end, now)
    stored = from_tests("stored").StoredRun(folder / "long")
    stored.add("w", captures=[stored.capture(timelines=stored.timeline(end, rows))])
    return folder / "long"


def seconds_to_open(browser: Any, address: str, wanted: str) -> float:
    browser.get("about:blank")
    browser.get(address)
    browser.execute_async_script(from_tests("page").SETTLE)
    ms, found = browser.execute_script(
        "return [performance.now(), document.querySelector(arguments[0]) !== null]", wanted)
    if not found:
        raise RuntimeError(f"{address} does not show {wanted}")
    return float(ms) / 1000


def main() -> None:
    many_boxes = ".flame div:nth-child(100)"
    with scratch() as folder:
        # The run, its view, what that must show, and the most megabytes.
        cases = {f"{WORKLOADS} workloads": (many_workloads(folder), "", "tr:nth-child(100)", None),
                 f"{STACKS:,} stacks": (large_profile(folder), "lane=cpu", many_boxes, 10),
                 f"{EVENTS:,} events": (long_timeline(folder), "lane=cpu", "canvas[width]", None)}
        if shutil.which("clang++"):
            cases["a clang compile"] = (compile_profile(folder), "lane=memory", many_boxes, 3)
        else:
            note("clang++ is not installed, so its page is not measured")
        with from_tests("browser").start_browser(folder / "browser") as browser:
            for name, (run, view, wanted, most_megabytes) in cases.items():
                seconds, memory = timed_with_memory([PROFRUN, "report", run], folder)
                page = run / "report.html"
                megabytes = page.stat().st_size / 1e6
                note(f"{name}: {megabytes:.1f} MB, written in {seconds:.2f} s "
                     f"with {memory / 2**20:.1f} MiB of memory")
                if most_megabytes:
                    goal(f"the page of {name}", megabytes, at_most=most_megabytes, unit=" MB")
                address = f"{page.as_uri()}#{view}"
                times = interleave({name: lambda: seconds_to_open(browser, address, wanted)}, 3)
                goal(f"opening {name}", statistics.median(times[name]), at_most=2, unit=" s")
