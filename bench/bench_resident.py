"""How much of the resident set the memory lane explains, and how soon it lists lost blocks."""
import json
from pathlib import Path

from bench_memory import ENVIRONMENT, commands
from harness import PROFRUN, compile_workload, goal, note, scratch, timed

REDIS = {"command": ["redis-server", "--bind", "127.0.0.1", "--port", "{port}", "--save", ""],
         "ready": "redis-cli -p {port} ping",
         "load": "redis-benchmark -p {port} -t set,lpush -r 100000 -n 100000 -d 64 -P 16 -q"}


def explain(name: str, workload: dict[str, object], folder: Path) -> None:
    """A peak that fell between two snapshots counts as unexplained too."""
    catalog = folder / "catalog.yaml"
    catalog.write_text(json.dumps(
        {"workloads": [{"name": name, "runs": 1, "lanes": ["memory"], **workload}]}))
    timed([PROFRUN, "-c", catalog, "-o", folder / f"run-{name}"], cwd=folder, env=ENVIRONMENT)
    record = json.loads((folder / f"run-{name}/results.jsonl").read_text())
    (path,) = folder.glob(f"run-{name}/workloads/*/memory.summary.json")
    kinds = {row[0]: row[1] for row in json.loads(path.read_text())["tables"]["resident"]["rows"]}
    total = sum(kinds.values())
    note(f"{name}: {total / 2**20:.1f} MiB resident under the lane, and "
         f"{record['executions'][0]['max_rss_bytes'] / 2**20:.1f} MiB alone")
    goal(f"{name}, resident set explained", 100 * (1 - kinds["unexplained"] / total), at_least=98,
         unit="%")


def race_memcheck(name: str, command: list[object], folder: Path) -> None:
    """One run of each is enough for a gap this wide."""
    ours = timed([PROFRUN, "--runs", 0, "-l", "memory", "--", *command], cwd=folder,
                 env=ENVIRONMENT).seconds
    theirs = timed(["valgrind", "-q", "--leak-check=full", *command], cwd=folder,
                   env=ENVIRONMENT).seconds
    note(f"{name}: lost blocks after {ours:.2f} s, and from memcheck after {theirs:.1f} s")
    goal(f"{name}, time to a list of lost blocks", theirs / ours, at_least=10, unit=" times less")


def main() -> None:
    with scratch() as folder:
        known = commands(folder)
        known["parts"] = [compile_workload("memory/resident.c", folder, "-O2", "-D_GNU_SOURCE"),
                          "every_kind"]
        for name in "parts", "sqlite3", "python":
            explain(name, {"command": [str(word) for word in known[name]]}, folder)
        explain("redis", dict(REDIS), folder)
        for name in "churn", "sqlite3", "lua", "python":
            race_memcheck(name, known[name], folder)
