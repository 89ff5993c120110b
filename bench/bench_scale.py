"""Large catalogs: time grows linearly, and the runner and the readers stay small."""
import json
from pathlib import Path

from harness import PROFRUN, goal, note, scratch, timed, timed_with_memory

RUN = [PROFRUN, "-q", "-r", 1, "--warmup", 0]


def write_catalog(folder: Path, count: int) -> Path:
    path = folder / f"{count}.yaml"
    path.write_text("workloads:\n" + "".join(
        f"  - {json.dumps({'name': f'w{i}', 'command': 'true'})}\n" for i in range(count)))
    return path


def main() -> None:
    with scratch() as folder:
        small, large = (write_catalog(folder, count) for count in (1000, 10000))
        small_seconds, _ = timed_with_memory([*RUN, "-c", small, "-o", "small"], folder)
        seconds, memory = timed_with_memory([*RUN, "-c", large, "-o", "large"], folder)
        note(f"1,000 workloads take {small_seconds:.1f} s, and 10,000 take {seconds:.1f} s")
        goal("time for each workload at 10,000, over that at 1,000", seconds / small_seconds / 10,
             at_most=1.25)
        goal("the runner's peak memory at 10,000", memory / 1e6, at_most=64, unit=" MB")

        for shard in (1, 2):
            timed([*RUN, "-c", large, "--shard", f"{shard}/2", "-o", shard], cwd=folder)
        for words in (["merge", "-o", "merged", "1", "2"], ["show", "large"],
                      ["compare", "large", "merged"]):
            seconds, memory = timed_with_memory([PROFRUN, *words], folder)
            goal(f"{words[0]} at 10,000", seconds, at_most=5, unit=" s")
            goal(f"{words[0]}'s peak memory", memory / 1e6, at_most=64, unit=" MB")
