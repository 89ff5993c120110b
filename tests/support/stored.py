"""Writes run folders with chosen figures, for testing what reads them."""
import gzip
import json
import statistics

HOSTILE = "a|b `c` <i>&\"'\x1b[31m\n@x *y* \ufffe;"

COLUMNS = [{"name": "samples", "unit": "count", "better": "lower"},
           {"name": "cpu_ns", "unit": "ns", "better": "lower"}]
FRAMES = [("main", "src/main.c", 10), ("parse", "src/parse.c", 20), ("hash", "src/hash.c", 30),
          ("hash", "src/hash.c", 31), ("walk", "src/walk.c", 40)]
# 100 samples: hash has 60 on two lines, walk 25 through recursion, and parse 15, 5 of them cut.
STACKS = [{"stack": [2, 1, 0], "values": [30, 30_000_000], "labels": {"thread": "reader"}},
          {"stack": [3, 1, 0], "values": [15, 15_000_000]},
          {"stack": [2, 0], "values": [15, 15_000_000]},
          {"stack": [4, 4, 4, 0], "values": [25, 25_000_000]},
          {"stack": [1, 0], "values": [10, 10_000_000]},
          {"stack": [1], "values": [5, 5_000_000], "truncated": True},
          {"stack": [0], "values": [0, 0]}]


def describe(values):
    found = {"median": statistics.median(values), "mean": statistics.mean(values),
             "min": min(values), "max": max(values)}
    if len(values) > 1:
        found["stddev"] = statistics.stdev(values)
    if len(values) > 5:
        found.update(low=min(values), high=max(values))
    return found


def caveat(kind, message):
    return {"kind": kind, "message": message}


def write_lines(path, rows):
    path.parent.mkdir(parents=True, exist_ok=True)
    path.write_text("".join(json.dumps(row, separators=",:") + "\n" for row in rows))


class StoredRun:
    def __init__(self, path, **info):
        self.path = path
        self.captures = 0
        write_lines(path / "results.jsonl", [])
        write_lines(path / "run.json", [{
            "schema": "profrun.run/v1", "status": "complete", "version": "1.0",
            "started_unix_ns": 1_700_000_000 * 10**9, "caveats": [],
            "host": {"hostname": "box", "cpu_model": "Some CPU", "cpu_count": 2},
            "git": {"commit": "0123456789abcdef", "dirty": False},
            "catalog": {"workloads": []}, **info}])

    def add(self, name, wall_ms=(10, 11, 12, 14, 15, 22), **more):
        executions = [{"wall_ns": ms * 10**6, "user_ns": ms * 500_000, "system_ns": ms * 250_000,
                       "max_rss_bytes": 3 << 20, "exit_code": 0} for ms in wall_ms]
        figures = ("wall_ns", "user_ns", "system_ns", "max_rss_bytes") if executions else ()
        record = {"schema": "profrun.workload/v1", "name": name, "variant": None, "params": {},
                  "status": "ok", "command": "./app --go", "executions": executions,
                  "metrics": {key: describe([e[key] for e in executions]) for key in figures},
                  "failure": None, "caveats": [], "captures": [], **more}
        with open(self.path / "results.jsonl", "a") as results:
            results.write(json.dumps(record) + "\n")
        return record

    def add_failed(self, name, tail="no such table\n", **more):
        return self.add(name, wall_ms=[777], status="failed", **more, failure={
            "step": "run", "message": "run 1 exited with status 4", "stderr_tail": tail})

    def capture(self, lane="cpu", state="summary_written", caveats=(), frames=FRAMES, stacks=STACKS,
                profiles=("stacks",), columns=COLUMNS, columns_of=(), stacks_of=(), **summary):
        """`columns_of` and `stacks_of` are for profiles that differ from the others."""
        self.captures += 1
        root = f"workloads/{self.captures}/{lane}"
        columns = {**dict.fromkeys(profiles, columns), **dict(columns_of)}
        for name in profiles:
            write_lines(self.path / f"{root}.{name}.jsonl", [
                {"schema": "profrun.profile/v1", "columns": columns[name]},
                *({"frame": i, "function": function, "file": file, "line": line,
                   "module": "/absent/app", "offset": 4096 + i, **dict(*more)}
                  for i, (function, file, line, *more) in enumerate(frames)),
                *dict(stacks_of).get(name, stacks)])
        sizes = {name: (self.path / f"{root}.{name}.jsonl").stat().st_size for name in profiles}
        summary = {"schema": "profrun.summary/v1", "kind": lane, "state": state, "headline": [],
                   "metrics": {"peak_bytes": {"value": 1572864, "unit": "bytes"}},
                   "profiles": {name: {"columns": columns[name], "path": f"{root}.{name}.jsonl",
                                       "size_bytes": sizes[name]}
                                for name in profiles}, **summary}
        write_lines(self.path / f"{root}.summary.json", [summary])
        return {"kind": lane, "state": state, "caveats": list(caveats),
                "caveat_message": caveats[0]["message"] if caveats else None,
                "summary_path": f"{root}.summary.json", "perturbation": {"ratio": 2.5},
                "metrics": {name: metric["value"] for name, metric in summary["metrics"].items()}}

    def timeline(self, duration_ns, rows, **header):
        """Gives what a capture takes as `timelines`."""
        header = {"start_ns": 0, "duration_ns": duration_ns, "left_out": 0, **header}
        path = self.path / f"timeline{self.captures}.jsonl.gz"
        write_lines(path, [{"schema": "profrun.timeline/v1", **header}, *rows])
        path.write_bytes(gzip.compress(path.read_bytes(), 5))
        return {"events": {"path": path.name, "size_bytes": path.stat().st_size, **header}}

    def invalid_capture(self, lane="heap"):
        """Its files hold figures, which nothing may show."""
        return self.capture(lane, "evidence_invalid", [caveat("no_samples", "Run it for longer.")],
                            metrics={"wrong": {"value": 424, "unit": "count"}})

    def compare(self, *rows, **more):
        common = {"params": {}, "baseline": "old", "candidate": "new", "lane": None,
                  "benchmark": None, "metric": "wall_ns", "gated": True, "paired": True}
        write_lines(self.path / "comparison.json", [
            {"schema": "profrun.comparison/v1", "rows": [{**common, **row} for row in rows],
             **more}])
