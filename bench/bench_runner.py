"""What the runner adds to each execution, beside hyperfine."""
import json
import shutil
import statistics

from harness import PROFRUN, goal, interleave, median_ratio, note, scratch, timed

RUNS = 1000


def main() -> None:
    true = shutil.which("true")
    with scratch() as folder:
        def profrun() -> tuple[float, float]:
            seconds = timed([PROFRUN, "-q", "-r", RUNS, "--warmup", 0, "--", true],
                            cwd=folder).seconds
            record = json.loads((folder / "profrun-out/latest/results.jsonl").read_text())
            return seconds, record["metrics"]["wall_ns"]["median"] / 1e9

        def hyperfine() -> tuple[float, float]:
            seconds = timed(["hyperfine", "-N", "-r", RUNS, "--export-json", "h.json", true],
                            cwd=folder).seconds
            return seconds, json.loads((folder / "h.json").read_text())["results"][0]["median"]

        results = interleave({"profrun": profrun, "hyperfine -N": hyperfine}, rounds=9)
    for name, pairs in results.items():
        note(f"{name}: {statistics.median(p[0] for p in pairs) / RUNS * 1e6:.0f} us a run in all; "
             f"it reports {statistics.median(p[1] for p in pairs) * 1e6:.0f} us")
    ours, theirs = ([pair[0] for pair in pairs] for pairs in results.values())
    goal("time for 1,000 runs of true, over hyperfine's", median_ratio(ours, theirs), at_most=1.05)
