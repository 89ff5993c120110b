"""Nothing leaves the gate silently, and what is blamed did it."""
import json
import os
import shlex

from support import Run, build, caveat_kinds, load_json
from support.comparing import COUNT, Comparing, comparison_of, report, row_of, tell
from support.stored import StoredRun, caveat

LANE = {"lanes": ["told"], "runs": 0}


class Gating(Comparing):
    def record(self, name, shell, value, **keys):
        catalog = self.catalog(shell, env={"V": value}, **keys)
        self.run_catalog(catalog).path.rename(self.dir / name)

    def compare(self, *args, status):
        return load_json(self.profrun("compare", "--json", *args, status=status).stdout)

    def check(self, *args, status=0, values=(), **keys):
        path = self.write("c.yaml", json.dumps(self.catalog("true", values, **keys), default=str))
        return self.profrun("check", "-c", path, *args, status=status).stderr


class CountsThatMayVary(Gating):
    def test_they_get_the_pairs_that_a_verdict_needs(self):
        shell = COUNT + tell("varying count $((V + n % 3))")
        for values, flags, verdict, pairs in (((1000, 2000), [], "worse", 10),
                                              ((1000, 1000), [], "same", 6),
                                              ((3000, 4000), ["--max-time", "1ms"], "worse", 6),
                                              ((5000, 6000), ["-j", 2], "worse", 10)):
            _, found = self.run_variants(shell, values, *flags, **LANE,
                                         status=3 if verdict == "worse" else 0)
            row = row_of(found, "count")
            self.assertEqual((row["verdict"], row["gated"], row["exact"], row["candidate_runs"]),
                             (verdict, True, False, pairs))

    def test_more_counts_and_workloads_take_more_pairs(self):
        shell = ": {i}; " + tell(*(f"varying {name} $V" for name in "abcd"))
        _, found = self.run_variants(shell, (1, 2), "--max-time", "1ms", status=3,
                                     params={"i": [1, 2]}, **LANE)
        self.assertEqual({(row["verdict"], row["candidate_runs"]) for row in found["rows"]},
                         {("worse", 9)})

    def test_one_side_that_may_vary_is_enough_to_need_them(self):
        for values in ("varying 100", "sure 200"), ("sure 100", "varying 200"):
            _, found = self.run_variants(tell("${V% *} count ${V#* }"), values, status=3, **LANE)
            self.assertFalse(row_of(found, "count")["exact"])

    def test_one_execution_gives_no_verdict_outside_the_gate_either(self):
        _, found = self.run_variants(tell("varying count $V"), (1, 2), "--gate", "none", **LANE)
        row = row_of(found, "count")
        self.assertEqual((row["reason"], row["candidate_runs"]), ("too_few_runs", 1))
        _, found = self.run_variants(COUNT + tell("exact count $((V + n * 50))"), (100, 200),
                                     "--gate", "none", **LANE)
        self.assertEqual(row_of(found, "count")["reason"], "too_few_runs")

    def test_stored_runs_need_lane_runs_and_the_number_that_is_asked_for_will_do(self):
        shell = tell("varying count $V", "varying other 5")
        for runs, status in (1, 1), (4, 1), (5, 3):
            for name, value in ("old", 100), ("new", 200):
                self.record(f"{name}{runs}", shell, value, lane_runs=runs, **LANE)
            found = self.compare(f"old{runs}", f"new{runs}", status=status)
            if status == 1:
                self.assertIn("`lane_runs` of 5 or more", found["not_evaluated_message"])
        self.assertEqual([row["verdict"] for row in found["rows"]], ["worse", "same"])

    def stored_pair(self, columns=(), executions=(), caveats=(), **metrics):
        """Runs as a lane of version 0.1 stores them. Each metric doubles, and is exact or not."""
        for name, value in ("a", 100), ("b", 200):
            run = StoredRun(self.dir / name, catalog_path="c.yaml")
            capture = run.capture(
                caveats=caveats, stacks=[], profiles=["heap"] if columns else [],
                columns=[{"name": column, "unit": "count", "better": "lower", "exact": True}
                         for column in columns],
                metrics={metric: {"value": value, "unit": "count", "better": "lower",
                                  "exact": exact} for metric, exact in metrics.items()})
            run.add("w", wall_ms=[], captures=[{**capture, "executions": list(executions)}])

    def test_a_claim_to_be_exact_is_believed_until_the_record_shows_threads(self):
        self.stored_pair(calls=True)
        self.compare("a", "b", status=3)
        for signs in ({"columns": ["calls", "peak"], "peak": False},
                      {"caveats": [caveat("counts_may_vary", "It starts threads.")]},
                      {"executions": [{"wall_ns": 1e9, "user_ns": 1.9e9, "system_ns": 0}]}):
            self.stored_pair(calls=True, **signs)
            found = self.compare("a", "b", status=1)
            self.assertEqual({(row["gated"], row["reason"]) for row in found["rows"]},
                             {(True, "too_few_runs")})

    def test_a_peak_that_the_first_release_withdrew_for_threads_stays_in_the_gate(self):
        self.stored_pair(allocations=True, peak_bytes=False)
        row = row_of(self.compare("a", "b", status=1), "peak_bytes")
        self.assertEqual((row["gated"], row["reason"]), (True, "too_few_runs"))

    def test_a_shell_is_not_compared_with_how_the_first_release_counted_it(self):
        for argv, status in (["sh", "-c", "./app"], 1), (["./app"], 3):
            for name, value, flags in ("a", 100, {}), ("b", 200, {"gated": True}):
                run = StoredRun(self.dir / name, catalog_path="c.yaml")
                capture = run.capture(stacks=[], profiles=[], columns=[], metrics={"calls": {
                    "value": value, "unit": "count", "better": "lower", "exact": True, **flags}})
                run.add("w", wall_ms=[], argv=argv, captures=[capture])
            self.compare("a", "b", status=status)

    def store_heap(self, name, env=None, **workload):
        catalog = {"workloads": [{"name": "w", "runs": 0, "lanes": ["memory"], **workload}]}
        self.run_catalog(catalog, env=env).path.rename(self.dir / name)

    def test_the_callers_variables_do_not_move_what_a_shell_allocates(self):
        self.store_heap("a", shell="true")
        self.store_heap("b", {f"CI_JOB_{i}": "something" for i in range(8)}, shell="true")
        self.compare("a", "b", status=0)

    def test_a_program_that_seeds_itself_is_seen_not_to_repeat(self):
        for name, seed in ("a", 1), ("b", 10):
            self.write("seed", f"{seed}\n")
            self.store_heap(name, command=[build("seeded.c")])
        row = row_of(self.compare("a", "b", status=1), "allocations")
        self.assertEqual((row["exact"], row["reason"]), (False, "too_few_runs"))

    def test_a_seed_is_noticed_wherever_it_is_taken(self):
        library = build("timely.c", "-O2", "-shared", "-fPIC", name="libtimely.so")
        empty = self.write("empty.c", "extern int unused;\n")
        told = shlex.quote(tell("sure allocations $(($(date +%s) % 100 + 1))"))
        static = self.write("static.c", "#include <stdlib.h>\n"
                            "int main(int argc, char **argv) { return system(argv[1]); }\n")
        workloads = {
            "time": {"command": [build("timely.c")]},
            "pid": {"command": [build("timely.c", "-O2", "-DSEED=getpid()")]},
            "library": {"command": [build(empty, library)]},
            "child": {"shell": f"{shlex.quote(str(build('timely.c')))}; true"},
            "static": {"command": f"{build(static, '-static')} {told}", "lanes": ["told"]},
        }
        run = self.run_catalog({
            "lane_path": [self.lane_path()], "defaults": {"runs": 0, "lanes": ["memory"]},
            "workloads": [{"name": name, **keys} for name, keys in workloads.items()]}, "-j", 5)
        found = self.compare(run.path, run.path, status=1)
        self.assertEqual({row["workload"]: row["reason"] for row in found["rows"]
                          if row["metric"] == "allocations"},
                         dict.fromkeys(workloads, "too_few_runs"))
        for record in run.records:
            self.assertIn("count_varies", caveat_kinds(record["captures"][0]))

    def test_a_workload_that_works_only_once_keeps_its_figures(self):
        self.store_heap("a", command=[build("seeded.c")], prepare="echo 1 >seed")
        self.store_heap("b", command=[build("seeded.c")], setup="echo 1 >seed", reset="rm -f seed")
        found = self.compare("a", "b", status=0)
        self.assertEqual(row_of(found, "allocations")["ratio"], 1)
        run = Run(self.dir / "b")
        self.assertEqual(caveat_kinds(run.capture("memory")), ["count_unconfirmed"])
        self.assertEqual(run.summary("memory")["metrics"]["allocations"]["value"], 102)

    def test_a_second_execution_that_finds_the_work_done_changes_no_figure(self):
        def record(**keys):
            return self.run_catalog({"workloads": [{
                "name": "w", "command": [build("cached.c"), "{scratch}/done", 1000], "runs": 0,
                "lanes": ["memory"], **keys}]}, status=3 if "budgets" in keys else 0)

        run = record(budgets={"memory.allocations": 600})
        self.assertEqual((run.capture("memory")["metrics"]["allocations"],
                          run.summary("memory")["metrics"]["allocations"]["value"]), (1000, 1000))
        self.assertRegex(run.capture("memory")["caveat_message"], "was 1,000 in the first")
        row = row_of(self.compare(run.path, run.path, status=1), "frees")
        self.assertEqual((row["baseline_value"], row["reason"]), (1000, "too_few_runs"))
        self.assertEqual(caveat_kinds(record(lane_runs=3).capture("memory")), ["count_varies"])
        self.assertEqual(caveat_kinds(record(reset="rm {scratch}/done").capture("memory")), [])

    def test_a_change_that_rests_on_one_execution_says_so(self):
        for name, seed in ("a", 1), ("b", 2):
            self.write("seed", f"{seed}\n")
            self.run_lane("memory", build("seeded.c")).path.rename(self.dir / name)
            self.store_heap(name * 2, command=[build("seeded.c")], prepare=f"echo {seed} >seed")
        for names, kinds in (("a", "b"), ["count_unconfirmed"]), (("aa", "bb"), []):
            row = row_of(self.compare(*names, status=3), "allocations")
            self.assertEqual(caveat_kinds(row), kinds)


class NotEvaluated(Gating):
    def assert_says(self, run, found, words):
        self.assertIn(words, found["not_evaluated_message"])
        self.assertNotIn("\n", found["not_evaluated_message"])
        self.assertIn(words, run.stdout + run.stderr)

    def test_each_cause_exits_1_and_is_told_unless_there_is_no_gate(self):
        for shell, keys, words in (
                ("true", {"runs": 3}, "3 of the 6 pairs"),
                (tell("partial count $V"), LANE, "only a part of the workload"),
                (tell("invalid hidden 0"), LANE, "no usable figures from that lane: The workload"),
                (tell("noisy count $V"), LANE, "no lane gave a count to gate"),
                (tell("bound count $V"), {"gate": "told.count", **LANE}, "only an upper bound"),
                (tell("sure count$V 1"), LANE, "told.count1 cannot be evaluated: only the base")):
            self.assert_says(*self.run_variants(shell, (1, 9), status=1, **keys), words)
            _, found = self.run_variants(shell, (1, 9), "--gate", "none", **keys)
            self.assertEqual(set(found["totals"].values()), {0})

    def test_a_regression_comes_first(self):
        _, found = self.run_variants(tell("partial peak 1", "sure count $V"), (1, 9), status=3,
                                     **LANE)
        self.assertEqual((row_of(found, "peak")["reason"], found["totals"]["not_evaluated"]),
                         ("partial", 1))

    def test_a_lane_that_declares_that_it_gates_nothing_may_be_unusable(self):
        for declared, status in ({}, 1), ({"gates_nothing": True}, 0):
            for name in "ab":
                run = StoredRun(self.dir / name)
                run.add("w", captures=[{**run.invalid_capture(), **declared}])
            self.compare("a", "b", status=status)

    def test_a_run_that_compares_nothing_does_without_a_lane(self):
        self.run_catalog(self.catalog(tell("invalid hidden 0"), **LANE))

    def test_a_renamed_workload_fails_and_a_new_one_does_not(self):
        for folder, names in ("old", "ab"), ("renamed", "ac"), ("grown", "abc"):
            run = StoredRun(self.dir / folder, catalog_path="c.yaml")
            for name in names:
                run.add(name)
        found = self.compare("old", "renamed", status=1)
        self.assertRegex(found["not_evaluated_message"], "^b: Only in old")
        self.compare("old", "renamed", "-w", "a", status=0)
        self.compare("old", "renamed", "--gate", "none", status=0)
        self.compare("old", "grown", status=0)

    def test_so_it_is_with_the_workloads_rows(self):
        shell = "for row in $V; do " + report("$row", ns_per_op=5) + "; done"
        self.run_variants(shell, ("a", "a b"), gate="ns_per_op")
        self.run_variants(shell, ("a b", "a c"), gate="ns_per_op", status=1)

    def test_an_explicit_max_time_allows_the_fewest_pairs(self):
        run, _ = self.run_variants(report(ns_per_op="$V"), (1, 2), "--max-time", "1ms", status=3)
        self.assertEqual(run.records[0]["acquisition"]["rounds"], 7)

    def test_a_stored_gate_on_what_is_no_time_holds(self):
        for name, value in ("old", 100), ("new", 200):
            self.record(name, report(bytes_per_op="$V", ns_per_op="$V"), value, runs=5)
        found = self.compare("old", "new", status=3)
        self.assertEqual([row["metric"] for row in found["rows"] if row["gated"]], ["bytes_per_op"])
        self.compare("old", "new", "--gate", "ns_per_op,wall_ns", status=0)
        self.compare("old", "new", "--gate", "bytes_per_po", status=1)


class Choosing(Gating):
    def test_own_figures_with_a_direction_are_gated(self):
        _, found = self.run_variants(report(ns_per_op=5, ops_per_sec="$V", size="$V"), (9, 1),
                                     runs=8, status=3)
        self.assertEqual([row["metric"] for row in found["rows"] if row["gated"]],
                         ["wall_ns", "ns_per_op", "ops_per_sec"])

    def test_the_flag_replaces_the_catalogs_gate_wherever_a_comparison_is_made(self):
        shell = report(a_ns="$V", b_ns=5)
        run, _ = self.run_variants(shell, (1, 2), "--gate", "b_ns", "--shard", "1/1", runs=6,
                                   gate="a_ns")
        self.assertEqual(run.records[1]["gate"], ["b_ns"])
        self.profrun("merge", "-o", "all", "--gate", "a_ns", run.path, status=3)
        self.profrun("compare", "-r", 1, "--gate", "none", "-o", "r", "--", "true", "sleep 0.01")
        for bad in "", "none,wall_ns", "told.count":
            self.assertIn("--gate: ", self.check("--gate", bad, status=2))
        self.profrun("compare", "--gate", "", run.path, run.path, status=2)

    def test_a_shared_gate_on_a_lane_is_for_the_workloads_that_have_it(self):
        catalog = self.catalog(tell("sure count 1") + "; " + report(a_ns=5), "ab", lanes=["told"])
        catalog["defaults"] = {"gate": ["a_ns", "told.count"], "runs": 7}
        catalog["workloads"].append({"name": "plain", "shell": report(a_ns=5)})
        self.assertEqual(comparison_of(self.run_catalog(catalog))["totals"]["same"], 3)

    def test_check_refuses_a_gate_that_can_never_fail(self):
        for keys, words in (({"values": "ab", "runs": 5}, "Give at least 6"),
                            ({"values": "ab", "runs": 6, "gate": "a_ns,b_ns"}, "at least 7"),
                            ({"gate": "wall_ns", "runs": 1}, "no slowdown can fail"),
                            ({"gate": "wall_ns", "stop_after": "1s"}, "stop_after sets"),
                            ({"gate": "hits", "better": {"hits": "neutral"}}, "is neutral"),
                            ({"gate": "ops_per_sec", "threshold": "100%"}, "cannot fall")):
            self.assertRegex(self.check(status=2, **keys), r":1:\d+: workload 'w': .*" + words)
            self.assertEqual(self.check("--gate", "none", **keys), "")
        self.assertEqual(self.check(runs=1), "")
        self.assertEqual(self.check(gate="wall_ns,told.count", **LANE), "")

    def test_the_resident_set_gets_no_verdict_finer_than_the_kernels_step(self):
        page = os.sysconf("SC_PAGESIZE")
        for before, after, status, outcome in ((1000, 1032, 0, "within_step"),
                                               (1000, 1000, 0, "within_step"),
                                               (1000, 1100, 3, "worse"), (9000, 9032, 0, "same")):
            for name, pages in ("a", before), ("b", after):
                executions = [{"max_rss_bytes": pages * page}] * 6
                StoredRun(self.dir / name).add("w", executions=executions)
            row = row_of(self.compare("a", "b", "--gate", "max_rss_bytes", status=status),
                         "max_rss_bytes")
            self.assertEqual(row["reason"] or row["verdict"], outcome)


class Budgets(Gating):
    def run_budgets(self, budgets, status):
        shell = tell("partial part 50", "bound most 50") + "; " + report(ops_per_sec=50)
        return self.run_catalog(self.catalog(shell, lanes=["told"], runs=1, budgets=budgets),
                                status=status)

    def test_floors(self):
        run = self.run_budgets({"ops_per_sec": {"at_least": 50, "at_most": 60}}, 0)
        self.assertEqual([(b["limit"], b.get("at_least")) for b in run.record["budgets"]],
                         [(50, True), (60, None)])
        self.assertNotIn("ceiling", run.stderr)
        self.run_budgets({"ops_per_sec": {"at_least": 51}}, 3)
        self.run_budgets({"absent": {"at_least": 0}}, 3)
        self.assertIn("is a ceiling", self.check(budgets={"ops_per_sec": 5}))
        for bad, words in (({"at_leest": 1}, "at_least"), ({}, "at_least or at_most"),
                           ({"at_least": 2, "at_most": 1}, "above"), ({"at_least": "x"}, "'x'")):
            self.assertIn(words, self.check(budgets={"a": bad}, status=2))

    def test_a_part_or_a_bound_settles_a_budget_from_one_side_only(self):
        for metric, limit, status in (("part", 40, 3), ("part", 60, 1), ("most", 40, 1),
                                      ("most", 60, 0), ("part", {"at_least": 40}, 0),
                                      ("part", {"at_least": 60}, 1), ("most", {"at_least": 40}, 1),
                                      ("most", {"at_least": 60}, 3)):
            self.run_budgets({f"told.{metric}": limit}, status)


class SelfTimedHarness(Gating):
    def run_harness(self, *args, status, flags="", env=None, **keys):
        program = build("self_timed.cpp", "-O1", "-lbenchmark", "-pthread")
        shell = f"N=$V exec {program} --benchmark_min_time=0.002 {flags}"
        run = self.run_catalog(self.catalog(shell, (1000, 30000), **keys), *args, status=status,
                               env=env)
        return run, comparison_of(run)

    def test_it_is_judged_by_its_rows_and_not_by_its_totals(self):
        _, found = self.run_harness(flags='--benchmark_out="$PROFRUN_BENCH_JSONL"', status=3,
                                    lanes=["memory"])
        self.assertEqual(row_of(found, "cpu_time")["verdict"], "worse")
        for metric in "wall_ns", "allocations":
            row = row_of(found, metric)
            self.assertEqual((row["reason"], row["gated"]), ("self_timed", False))

    def test_google_benchmark_needs_no_flag_and_namesakes_stay_apart(self):
        _, found = self.run_harness(status=3, env={"TWICE": "1"}, warmup=1, max_time="1ms")
        first, second = (row_of(found, "cpu_time", benchmark=name) for name in ("fill", "fill #2"))
        self.assertEqual(first["verdict"], "worse")
        self.assertGreater(second["baseline_value"], 100 * first["baseline_value"])

    def test_without_rows_nothing_can_judge_it(self):
        for flags in "", '--benchmark_out="$PROFRUN_BENCH_JSONL" >/dev/null':
            _, found = self.run_harness("-r", 0, "-l", "memory", flags=flags, status=1)
            self.assertEqual(row_of(found, "allocations")["reason"], "self_timed")

    def test_any_harness_whose_iterations_differ(self):
        shell = report(iterations="$V", ns_per_op=5) + "; " + tell("sure count $V")
        keys = {"lanes": ["told"], "gate": "told.count", "runs": 1}
        self.run_variants(shell, (100, 100), **keys)
        self.run_variants(shell, (100, 10), status=1, **keys)


class Blame(Gating):
    def moved(self, lines, values, metric="count", status=3, before="", **keys):
        _, found = self.run_variants(before + tell(*lines), values, status=status,
                                     **{**LANE, **keys})
        return [(change["function"], change["difference"])
                for change in row_of(found, metric, lane=None if metric == "wall_ns" else "told")
                .get("changes", [])]

    def test_a_column_explains_no_other_metric(self):
        self.assertEqual(self.moved(["sure bytes $V", "site innocent $V"], (100, 200), "bytes"), [])

    def test_cost_that_moves_between_a_function_and_what_is_inlined_is_no_change(self):
        for old, new in (("site main 100 inlined helper 900", "site main 700 inlined helper 300"),
                         ("site main 100 site helper 900", "site main 1000"),
                         ("site main 1000", "site main 200 site helper 800")):
            self.assertEqual(self.moved(["$V"], (f"{old} site slow 50 sure count 1050",
                                                 f"{new} site slow 250 sure count 1250")),
                             [("slow", 200)])

    def test_inlined_code_that_did_grow_is_named(self):
        lines = ["sure count $((V + 100))", "site main 100", "inlined helper $V"]
        self.assertEqual(self.moved(lines, (100, 500)), [("helper", 400)])

    def test_wall_time_is_explained_by_the_cpu_or_else_by_the_critical_path(self):
        waits = ["idle worker $((V * 100 + 2))", "path flush $((V * 100 + 1))"]
        for lines, expected in (([*waits, "sampled innocent $((V * 14))"], [("flush", 100e6)]),
                                (["sampled innocent $((V * 14))"], []),
                                ([*waits, "sampled hot $((V * 9000))"], [("hot", 9000e6)])):
            self.assertEqual(self.moved(lines, (0, 1), "wall_ns", runs="auto", gate="wall_ns",
                                        before='[ "$TOLD" ] || sleep 0.$V; '), expected)

    def test_an_allocation_is_blamed_on_the_users_code(self):
        library = "/usr/include/c++/12/bits/new_allocator.h"
        frames = [("std::__new_allocator<int>::allocate", library, 1), ("grow", "src/a.cc", 2),
                  ("keep", "src/a.cc", 3), ("main", "src/a.cc", 4)]
        column = {"name": "allocations", "unit": "count", "better": "lower"}
        for name, count in ("a", 10), ("b", 50):
            run = StoredRun(self.dir / name)
            run.add("w", captures=[run.capture(
                frames=frames, columns=[column],
                stacks=[{"stack": [0, 1, 3], "values": [count]},
                        {"stack": [0, 2, 3], "values": [7]}],
                metrics={"allocations": {**column, "value": count + 7, "exact": True}})])
        (change,) = row_of(self.compare("a", "b", status=3), "allocations")["changes"]
        self.assertEqual((change["function"], change["caller"]), ("grow", "main"))
