"""Verdicts on inert edits and on a real slowdown, in Lua and SQLite, with and without the layout
stage. BENCH_ROUNDS=5 runs a quarter of the trials, with the goals to scale."""
import json
import random
import shlex
import statistics
from collections import Counter
from functools import partial
from pathlib import Path
from typing import NamedTuple

from harness import PROFRUN, WORKLOADS, goal, interleave, note, scratch, timed

TRIALS = 40
PROGRAMS = {"Lua": "-l:liblua5.4.a", "SQLite": "-DSQLITE -l:libsqlite3.a"}
WORK = {"inert edit": 100, "5% more work": 105}


class Trial(NamedTuple):
    verdict: str
    built_verdict: str  # what `layouts: 1` gives, from the very same rounds
    layouts: int
    ratio: float


def trial(flags: str, work: int, folder: Path) -> Trial:
    old, new = random.sample(range(16, 257, 16), 2)
    source = shlex.quote(str(WORKLOADS / "inert_edit.c"))
    (folder / "c.yaml").write_text(json.dumps({
        "variants": {"old": {"vars": {"pad": old, "work": 100}},
                     "new": {"vars": {"pad": new, "work": work}}},
        "workloads": [{"name": "w", "command": "{scratch}/app", "max_time": "5s",
                       "setup": "gcc -O2 -fuse-ld=gold -DPAD={pad} -DWORK={work} "
                                f"{source} {flags} -lm -o {{scratch}}/app"}]}))
    timed([PROFRUN, "-c", "c.yaml"], cwd=folder, statuses=(0, 3))
    wall = json.loads((folder / "profrun-out/latest/comparison.json").read_text())["rows"][0]
    layouts = wall.get("layouts", {})
    return Trial(wall["verdict"], layouts.get("built_verdict", wall["verdict"]),
                 layouts.get("count", 0), wall["ratio"])


def main() -> None:
    with scratch() as folder:
        results = interleave({f"{program}, {edit}": partial(trial, flags, work, folder)
                              for program, flags in PROGRAMS.items()
                              for edit, work in WORK.items()}, rounds=TRIALS // len(PROGRAMS))
    for name, trials in results.items():
        note(f"{name}: {dict(Counter(one.verdict for one in trials))}; with layouts: 1, "
             f"{dict(Counter(one.built_verdict for one in trials))}; medians: "
             f"{statistics.median(one.layouts for one in trials):g} layouts, "
             f"ratio {statistics.median(one.ratio for one in trials):.3f}")
    inert, slower = ([one.verdict for program in PROGRAMS for one in results[f"{program}, {edit}"]]
                     for edit in WORK)
    count = len(inert)
    goal(f"worse among {count} inert edits", inert.count("worse"), at_most=count / TRIALS)
    goal(f"5% slowdowns found in {count} trials", slower.count("worse"),
         at_least=36 * count / TRIALS)
