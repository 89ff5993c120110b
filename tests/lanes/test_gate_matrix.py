"""A regression is planted in each place where work can hide, under each lane that gates it. None
may exit 0, and no unchanged program may exit 3.

Every cell is compared from stored runs. Pairs take minutes under the lanes that wrap another tool,
so those run only with PROFRUN_WHOLE_MATRIX=1."""
import json
import shlex
from concurrent.futures import ThreadPoolExecutor

from support import WHOLE, Run, Scenario, build, load_json, need
from support.comparing import comparison_of, row_of

PLACES = "main", "thread", "child", "orphan", "exec", "shell"
HEAP = "allocations", "peak_bytes"
# Each lane's tool, the metrics that it gates, and where it cannot see the whole of one.
LANES = {
    "memory": (None, HEAP, {}),
    "heaptrack": ("heaptrack", HEAP, dict.fromkeys(HEAP, ("child", "orphan", "exec", "shell"))),
    "callgrind": ("valgrind", ("instructions",), {}),
    "dhat": ("valgrind", HEAP, {"peak_bytes": ("child", "orphan")}),
    "massif": ("valgrind", ("peak_bytes",), {"peak_bytes": ("child", "orphan")}),
}


class Matrix(Scenario):
    def command(self, place, size):
        program = str(build("planted.c", "-O1", "-pthread"))
        if place == "shell":
            return ["sh", "-c", f"{shlex.quote(program)} main {size}; true"]
        return [program, place, str(size)]

    def assert_caught(self, found, status, lane, place, repeated):
        _, metrics, unseen = LANES[lane]
        self.assertEqual(status, 3 if found["totals"]["worse"] else 1)
        for metric in metrics:
            if place in unseen.get(metric, ()):
                self.assertGreater(found["totals"]["not_evaluated"], 0)
                self.assertEqual({row["verdict"] for row in found["rows"]
                                  if row["metric"] == metric} - {"inconclusive"}, set())
                continue
            row = row_of(found, metric, lane=lane)
            self.assertTrue(row["gated"] and row["ratio"] > 1.25, row)
            self.assertEqual(row["reason"] or row["verdict"],
                             "worse" if repeated or row["exact"] else "too_few_runs")

    def check_stored(self, lane, place, runs):
        def record(size):
            return self.run_with("-c", self.write(f"{size}.yaml", json.dumps({"workloads": [{
                "name": "w", "command": commands[size], "lanes": [lane], "runs": 0,
                "lane_runs": runs}]}))).path

        commands = {size: self.command(place, size) for size in (1, 3)}
        # Side by side, because an exact count waits for the clock before it is taken again.
        with ThreadPoolExecutor() as pool:
            baseline, planted = pool.map(record, commands)
        process = self.profrun("compare", "--json", baseline, planted, status=None)
        found = load_json(process.stdout)
        self.assert_caught(found, process.returncode, lane, place, runs > 1)
        # Otherwise nothing has a verdict, as was just seen.
        if process.returncode == 3:
            self.profrun("compare", baseline, record(1),
                         status=1 if found["totals"]["not_evaluated"] else 0)

    def check_paired(self, lane, place):
        commands = [shlex.join(self.command(place, size)) for size in (1, 3, 1)]
        process = self.profrun("compare", "-r", 0, "-l", lane, "--max-time", "1ms", "-o", "paired",
                               "--", *commands, status=None, timeout=600)
        found = comparison_of(Run(self.dir / "paired"))
        planted = [row for row in found["rows"] if row["candidate"] == commands[1]]
        self.assert_caught({**found, "rows": planted}, process.returncode, lane, place, True)
        self.assertNotIn("worse", [row["verdict"] for row in found["rows"]
                                   if row["gated"] and row not in planted])

    def check(self, lane, place):
        tool = LANES[lane][0]
        if tool:
            need(tool)
        repeats = WHOLE or not tool
        self.check_stored(lane, place, 6 if repeats else 1)
        if repeats:
            self.check_paired(lane, place)


for each_lane in LANES:
    for each_place in PLACES:
        setattr(Matrix, f"test_{each_lane}_in_{each_place}",
                lambda self, lane=each_lane, place=each_place: self.check(lane, place))
