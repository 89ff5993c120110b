"""Finding a 4% step among 64 commits on a host whose load comes and goes, and reading a history of
1,000 runs. BENCH_ROUNDS=5 runs a quarter of the searches, with the goal to scale."""
import json
import multiprocessing
import os
import random
from pathlib import Path

from bench_compare import hyperfine_times, load_on_and_off
from harness import PROFRUN, goal, note, scratch, timed, timed_with_memory

SEARCHES = 20
COMMITS = 64
STEPS = 4_000_000
SLOWDOWN = 0.04
RUNS = 1000
WORKLOADS = 100
PROGRAM = """/* commit %d */
int main(void)
{
    unsigned long x = 1;
    for (long i = 0; i < %d; i++)
        x = x * 6364136223846793005ul + (x >> 33);
    return x == 0;
}
"""


def make_commits(folder: Path, sources: list[str]) -> list[str]:
    """A repository with a commit for each text of app.c."""
    stream = folder.with_suffix(".stream")
    stream.write_text("".join(
        f"commit refs/heads/main\ncommitter b <b@localhost> {10**9 + i} +0000\ndata 0\n"
        f"M 644 inline app.c\ndata {len(source)}\n{source}\n" for i, source in enumerate(sources)))
    timed(["git", "init", "--initial-branch", "main", folder])
    timed(["git", "fast-import"], cwd=folder, stdin=stream)
    return timed(["git", "rev-list", "--reverse", "main"], cwd=folder).stdout.split()


def calibrate(folder: Path) -> int:
    """The steps with which the whole process takes SLOWDOWN longer."""
    for name, steps in ("idle", 1), ("busy", STEPS):
        (folder / f"{name}.c").write_text(PROGRAM % (0, steps))
        timed(["gcc", "-O1", f"{name}.c", "-o", name], cwd=folder)
    idle, busy = (min(times) for times in hyperfine_times(["./idle", "./busy"], 100, folder))
    return round(STEPS * (1 + SLOWDOWN * busy / (busy - idle)))


def search(folder: Path, slower: int) -> tuple[bool, bool, int]:
    """Whether it named the right commit, whether it named a wrong one, and its builds."""
    culprit = random.randint(1, COMMITS)
    commits = make_commits(folder, [PROGRAM % (i, slower if i >= culprit else STEPS)
                                    for i in range(COMMITS + 1)])
    log = folder / "builds"
    (folder / "profrun.yaml").write_text(json.dumps({"workloads": [
        {"name": "app", "setup": f"echo >>{log} && gcc -O1 app.c -o app", "command": "./app"}]}))
    searched = timed([PROFRUN, "bisect", commits[0], commits[-1], "-l", "none", "--json"],
                     cwd=folder, statuses=(0, 1))
    result = json.loads(searched.stdout)
    note(f"a step at {culprit}: {result['result']}, {result['ratio'] - 1:+.1%}, "
         f"{result['builds']} builds, {result['comparisons']} comparisons, "
         f"{searched.seconds:.0f} s")
    named = {step["commit"] for step in result["steps"]} - {None}
    return (result["commit"] == commits[culprit], bool(named - {commits[culprit]}),
            len(log.read_text()))


def searches(folder: Path) -> None:
    count = int(os.environ.get("BENCH_ROUNDS", SEARCHES))
    slower = calibrate(folder)
    load = multiprocessing.Process(target=load_on_and_off, daemon=True)
    load.start()
    try:
        right, wrong, builds = zip(*(search(folder / f"search-{i}", slower)
                                     for i in range(count)))
    finally:
        load.terminate()
    goal(f"searches of {count} that name the right commit", sum(right), at_least=count * 19 / 20)
    goal("searches that name a wrong one", sum(wrong), at_most=0)
    goal("the most builds of a search", max(builds), at_most=12)


def history(folder: Path) -> None:
    """Copies of one real run, each with its own commit and noise. One workload has a step."""
    commits = make_commits(folder, [str(i) for i in range(RUNS)])
    (folder / "profrun.yaml").write_text(json.dumps({"workloads": [
        {"name": f"w{i}", "command": "/bin/true"} for i in range(WORKLOADS)]}))
    timed([PROFRUN, "-o", "model"], cwd=folder)
    info = json.loads((folder / "model/run.json").read_text())
    records = list(map(json.loads, (folder / "model/results.jsonl").read_text().splitlines()))
    for record in records:
        record["metrics"]["wall_ns"]["median"] = "MEDIAN"
    lines = [json.dumps(record, separators=(",", ":")) + "\n" for record in records]
    for i, commit in enumerate(commits):
        run = folder / f"runs/{commit}"
        run.mkdir(parents=True)
        (run / "run.json").write_text(json.dumps({**info, "git": {"commit": commit}}))
        levels = [1.1e6 if i >= RUNS // 2 else 1e6] + [1e6] * (WORKLOADS - 1)
        (run / "results.jsonl").write_text("".join(
            line.replace('"MEDIAN"', str(round(level * random.lognormvariate(0, 0.02))))
            for line, level in zip(lines, levels)))
    seconds, peak = timed_with_memory([PROFRUN, "history", "runs", "-o", "h.json"], folder)
    changes = json.loads((folder / "h.json").read_text())["changes"]
    note(f"{RUNS} runs of {WORKLOADS} workloads, with one step: {len(changes)} found")
    goal("the step, in its range", sum(commits.index(change["good"]) < RUNS // 2 <=
                                       commits.index(change["bad"]) for change in changes
                                       if change["workload"] == "w0"), at_least=1)
    goal("time of that history", seconds, at_most=10, unit=" s")
    goal("its memory", peak / 1e6, at_most=256, unit=" MB")


def main() -> None:
    with scratch() as folder:
        searches(folder)
        history(folder / "history")
