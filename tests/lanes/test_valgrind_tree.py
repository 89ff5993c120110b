"""The valgrind lanes on workloads of several processes, and under other environments."""
import os
import subprocess

from support import BUILD, build, caveat_kinds, need
from support.heap import FLAGS, LaneScenario, by_leaf, flags, sites

WAYS = ["fork", "orphan", "spawn", "system", "exec", "thread"]


class Tree(LaneScenario):
    def setUp(self):
        super().setUp()
        need("valgrind")
        self.tree = build("process_tree.c", *FLAGS, "-pthread")

    def run_ways(self, lane, ways):
        """Gives the run, and each way's record."""
        run = self.run_catalog({"defaults": {"runs": 0, "lanes": [lane]}, "workloads": [
            {"name": way, "command": [self.tree, way, 10000, 3000], "gate": "none"}
            for way in ways]})
        self.assertEqual([record["name"] for record in run.records], ways)
        return run, zip(ways, run.records)

    def test_dhat_counts_each_allocation_once(self):
        run, records = self.run_ways("dhat", [*WAYS, "clone"])
        for way, record in records:
            stacks = run.stacks("dhat", record=record)
            self.assertEqual(sites(stacks), {"site_before": (10001, 1005000),
                                             "site_after": (3000, 300000)}, way)
            metrics = run.summary("dhat", record)["metrics"]
            self.assertEqual(metrics["allocations"]["value"],
                             sum(by_leaf(stacks, "allocations").values()), way)
            self.assertEqual(by_leaf(stacks, "leaked_bytes").get("site_before"),
                             None if way == "exec" else 5000, way)
            self.assertEqual(flags(metrics["allocations"]),
                             {"gated", "exact"} if way == "exec" else {"gated"}, way)
            self.assertEqual("partial" in flags(metrics["peak_bytes"]),
                             way not in ("exec", "thread"), way)
            self.assertEqual((run.path / record["stdout_path"]).read_text(), "done\n", way)

    def test_callgrind_counts_each_instruction_once(self):
        run, records = self.run_ways("callgrind", WAYS)
        own_costs = set()
        for way, record in records:
            costs = by_leaf(run.stacks("callgrind", record=record), "instructions")
            metric = run.summary("callgrind", record)["metrics"]["instructions"]
            self.assertEqual(metric["value"], sum(costs.values()), way)
            self.assertEqual(flags(metric), {"gated", "exact"} if way == "exec" else {"gated"}, way)
            own_costs.add((costs["site_before"] // 10000, costs["site_after"] // 3000))
        (before, after), = own_costs
        self.assertTrue(before == after > 4, own_costs)

    def test_massif_keeps_the_peak_before_an_exec(self):
        run, records = self.run_ways("massif", ["exec", "fork", "spawn"])
        for way, record in records:
            peak = run.summary("massif", record)["metrics"]["peak_bytes"]
            self.assertEqual((peak["value"], flags(peak)),
                             {"exec": (5000, {"gated", "exact"}),
                              "fork": (5100, {"gated", "partial"}),
                              "spawn": (5000, {"gated", "partial"})}[way])

    def test_what_bypasses_libc_is_partial(self):
        kinds = {"raw_fork": "forked_children", "raw_exec": "counts_lost_at_exec"}
        for lane, metric in ("dhat", "allocations"), ("callgrind", "instructions"):
            run, records = self.run_ways(lane, list(kinds))
            for way, record in records:
                self.assertEqual(flags(run.summary(lane, record)["metrics"][metric]),
                                 {"gated", "partial"})
                self.assertEqual(caveat_kinds(run.capture(lane, record)), [kinds[way]])

    def test_a_shells_work_before_its_exec_counts(self):
        def count(turns):
            script = f"i=0; while [ $i -lt {turns} ]; do i=$((i + 1)); done; exec /bin/true"
            run = self.run_lane("callgrind", "sh", "-c", script)
            return run.capture("callgrind")["metrics"]["instructions"]
        self.assertGreater(count(2000) - count(0), 2000 * 1000)

    def test_the_callers_locale_reaches_the_program(self):
        run = self.run_lane("callgrind", "wc", "-m", self.write("text", "é" * 100),
                            env={"LC_ALL": "C.UTF-8"})
        self.assertEqual((run.path / run.record["stdout_path"]).read_text().split()[0], "100")

    def test_a_shells_counts_hardly_depend_on_the_other_variables(self):
        def counts(env):
            run = self.run_with("--runs", 0, "-l", "dhat,callgrind", "--", "sh", "-c",
                                f"{self.tree} only 0 10; true", env=env)
            return (run.capture("dhat")["metrics"]["allocations"],
                    run.capture("callgrind")["metrics"]["instructions"])
        few, many = counts({}), counts({f"CI_SETTING_{i}": "x" * i for i in range(60)})
        self.assertEqual(few[0], many[0])
        # Each variable would otherwise add about 1,800.
        self.assertAlmostEqual(many[1], few[1], delta=60 * 250)

    def test_a_go_program(self):
        source = self.write("app.go", "package main\n//go:noinline\nfunc coldStart() {}\n"
                            "func main() { coldStart() }\n")
        subprocess.run([need("go"), "build", source], cwd=self.dir, check=True,
                       env={**os.environ, "GOCACHE": str(BUILD / "tests/built/go-cache"),
                            "HOME": str(self.dir)})
        run = self.run_with("--runs", 0, "-l", "callgrind,dhat,heaptrack,memory", "--", "./app",
                            env={"GODEBUG": "asyncpreemptoff=1"})
        self.assertIn("main.coldStart", by_leaf(run.stacks("callgrind"), "instructions"))
        self.assertEqual(caveat_kinds(run.capture("callgrind")), ["counts_may_vary"])
        for lane in "dhat", "heaptrack", "memory":
            self.assertEqual(run.capture(lane)["state"], "evidence_invalid")
            (caveat,) = run.capture(lane)["caveats"]
            self.assertIn("a Go program", caveat["message"])
        for others, state in [("true", "evidence_invalid"),
                              (f"{self.tree} only 0 10", "summary_written")]:
            run = self.run_with("--runs", 0, "-l", "dhat,memory", "--", "sh", "-c",
                                f"./app; {others}; true")
            for lane in "dhat", "memory":
                capture = run.capture(lane)
                self.assertEqual(capture["state"], state)
                self.assertIn("a Go program", str(capture["caveats"]))
                if state == "summary_written":
                    self.assertTrue(run.summary(lane)["metrics"]["allocations"]["partial"])
