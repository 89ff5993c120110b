"""profrun compare RUN RUN, on runs and on other tools' JSON."""
import json
import subprocess

from support import DATA, build, caveat_kinds, load_json, need
from support.comparing import Comparing, row_of, tell
from support.stored import HOSTILE, StoredRun

SLOW = (20, 22, 24, 28, 30, 44)


class Stored(Comparing):
    def compare(self, *args, status=0):
        return load_json(self.profrun("compare", "--json", *args, status=status).stdout)

    def two_runs(self, **info):
        return (StoredRun(self.dir / "a", catalog_path="c.yaml"),
                StoredRun(self.dir / "b", catalog_path="c.yaml", **info))

    def test_times_are_shown_but_gate_only_on_request(self):
        old, new = self.two_runs()
        old.add("w")
        new.add("w", SLOW)
        row = row_of(self.compare("a", "b"), "wall_ns")
        self.assertEqual([row[key] for key in ("paired", "gated", "verdict", "ratio")],
                         [False, False, "inconclusive", 2])
        shown = self.profrun("compare", "a", "b")
        self.assertRegex(shown.stdout, r"wall_ns +13.0 ms +26.0 ms +2.000 .*\(unpaired\)")
        self.assertIn("--gate-unpaired", shown.stderr)
        found = self.compare("a", "b", "--gate-unpaired", "-o", "out", status=3)
        self.assertEqual(row_of(found, "wall_ns")["verdict"], "worse")
        self.assertEqual(load_json((self.dir / "out/comparison.json").read_text()), found)
        self.profrun("compare", "a", "b", "-o", "out", status=2)
        self.compare("b", "a", "--gate-unpaired")

    def test_a_lanes_figure_with_no_verdict_is_listed_only_if_it_moved(self):
        for name, moved in ("a", 100), ("b", 150):
            catalog = self.catalog(tell("noisy still 7", "noisy moved $N"), lanes=["told"], runs=1,
                                   env={"N": moved})
            self.run_catalog(catalog).path.rename(self.dir / f"run-{name}")
        shown = self.profrun("compare", "run-a", "run-b").stdout
        self.assertIn("told.moved", shown)
        self.assertNotIn("told.still", shown)

    def test_exact_counts_are_gated_and_explained_after_a_move(self):
        for name, count in ("a", 100), ("b", 150):
            catalog = self.catalog(tell("exact count $N", "site grow $N"), lanes=["told"], runs=1,
                                   env={"N": count})
            self.run_catalog(catalog).path.rename(self.dir / name)
        row = row_of(self.compare("a", "b", status=3), "count")
        self.assertEqual((row["ratio"], row["changes"][0]["difference"]), (1.5, 50))
        for profile in (self.dir / "b").glob("workloads/*/*.profile.jsonl"):
            profile.unlink()
        self.assertIn("results_unreadable", caveat_kinds(self.compare("a", "b", status=3)))

    def test_a_metric_without_its_lane_is_named_and_is_no_gate_that_passes(self):
        for name, count in ("a", 100), ("b", 150):
            run = self.run_catalog(self.catalog(tell("exact count $N"), lanes=["told"], runs=0,
                                                env={"N": count}, gate="count",
                                                budgets={"told.cuont": 1}), status=3)
            run.path.rename(self.dir / name)
        self.assertEqual(caveat_kinds(run.record), ["metric_not_found"])
        self.assertIn("no metric cuont. Name one that it gave: count.", run.stderr)
        row = row_of(self.compare("a", "b", "--strict", status=1), "count", lane=None)
        self.assertEqual(caveat_kinds(row),
                         ["gate_not_evaluated", "metric_not_found", "command_differs"])
        self.assertIn("write told.count", row["caveats"][1]["message"])

    def test_the_path_of_scratch_is_no_other_command_but_may_move_a_count(self):
        for name, extra in ("a", 0), ("b", 0), ("long", 0), ("c", 1):
            catalog = self.catalog(tell("exact count $((1000 + ${#S}))") + "; : {scratch}", runs=0,
                                   lanes=["told"], env={"S": "{scratch}/x", "EXTRA": extra})
            self.profrun("-c", self.write("c.yaml", json.dumps(catalog, default=str)), "-o", name)
        self.assertEqual([caveat_kinds(self.compare("a", other)) for other in ("b", "long", "c")],
                         [[], ["scratch_differs"], ["command_differs"]])

    def test_a_count_that_stop_after_cut_off_is_not_exact(self):
        run = self.run_catalog(self.catalog(tell("exact count 5") + "; exec sleep 60", runs=0,
                                            lanes=["told"], stop_after="1s"))
        self.assertEqual(run.summary("told")["metrics"]["count"],
                         {"value": 5, "unit": "count", "better": "lower", "gated": True})

    def test_lone_workloads_and_other_hosts_are_named(self):
        old, new = self.two_runs(host={"cpu_model": "Other CPU"}, status="interrupted")
        old.add("gone")
        old.add(HOSTILE, params={"x": "1", "y": "2"})
        new.add(HOSTILE, params={"y": "2", "x": "1"})
        new.add("fresh")
        found = self.compare("a", "b", status=1)
        self.assertEqual((found["only_in_baseline"], found["only_in_candidate"]),
                         (["gone"], ["fresh"]))
        self.assertEqual({row["workload"] for row in found["rows"]}, {HOSTILE})
        shown = self.profrun("compare", "a", "b", "--gate", "none")
        for words in ("gone: Only in a", "fresh: Only in b", '"Some CPU" and "Other CPU"',
                      "b is unfinished"):
            self.assertIn(words, shown.stderr)
        self.assertNotIn("\x1b", shown.stdout + shown.stderr)
        refused = self.profrun("compare", "a", "b", "--json", "-w", "gone", status=2)
        self.assertEqual(refused.stdout, "")
        self.assertIn("no selected workload in common", refused.stderr)
        self.assertIn("selects nothing",
                      self.profrun("compare", "a", "b", "-w", "x", status=2).stderr)
        self.assertIn("--strict: b is unfinished",
                      self.profrun("compare", "a", "b", "--strict", status=1).stderr)

    def test_torn_and_damaged_records(self):
        old, new = self.two_runs()
        for side in old, new:
            side.add("w", cwd='\\"}], "name": "decoy')
            side.add("x")
        whole = (old.path / "results.jsonl").read_text()
        self.write("a/results.jsonl", "\ufeff" + whole.replace("\n", "\r\n\n")[:-40])
        found = self.compare("a", "b")
        self.assertEqual((found["rows"][0]["workload"], found["only_in_candidate"]), ("w", ["x"]))
        self.assertIn("run_unfinished", caveat_kinds(found))
        first, second = whole.splitlines()
        self.write("a/results.jsonl", f"{first}\n{second.replace('11000000', 'eleven')}\n")
        for sides in "ab", "ba":
            self.assertIn("a/results.jsonl:2: not valid JSON",
                          self.profrun("compare", *sides, status=2).stderr)

    def test_a_failed_candidate_fails(self):
        old, new = self.two_runs()
        old.add("w")
        new.add_failed("w")
        found = self.compare("a", "b", "--gate-unpaired", status=1)
        self.assertEqual(row_of(found, "wall_ns")["reason"], "failed")
        row = row_of(self.compare("b", "a"), "wall_ns")
        self.assertEqual((row["gated"], caveat_kinds(row)), (False, ["exit_differs"]))

    def test_strict_fails_a_comparison_that_could_not_have_failed(self):
        for run in self.two_runs():
            run.add("w")
        self.assertIn("nothing was checked",
                      self.profrun("compare", "a", "b", "--strict", status=1).stderr)
        self.profrun("compare", "a", "b", "--strict", "--gate-unpaired")

    def test_two_single_commands_are_compared_whatever_their_names(self):
        runs = [self.run_with("-r", 1, "--", *words).path for words in (["true"], ["sleep", "0"])]
        self.assertIn("name_differs", caveat_kinds(self.compare(*runs)))

    def test_hyperfine(self):
        sample = DATA / "foreign/hyperfine.json"
        slower = json.loads(sample.read_text())
        slower["results"][0]["times"] = [2 * time for time in slower["results"][0]["times"]]
        self.write("slower.json", "\ufeff" + json.dumps(slower, indent=1).replace("\n", "\r\n"))
        found = self.compare(sample, "slower.json", "--gate-unpaired", status=3)
        row = row_of(found, "wall_ns", workload="./app --size 10")
        self.assertEqual((row["baseline_value"], row["ratio"]), (12_500_000, 2))

    def test_the_real_hyperfine_against_a_run(self):
        subprocess.run([need("hyperfine"), "-N", "-r", "3", "--export-json", "h.json", "true",
                        "sleep 0.01"], cwd=self.dir, check=True, capture_output=True)
        run = self.run_with("-r", 3, "--", "sleep", "0.01").path
        for sides in ("h.json", run), (run, "h.json"):
            (row,) = self.compare(*sides)["rows"]
            self.assertGreater(min(row["baseline_value"], row["candidate_value"]), 1e7)

    def hyperfine_file(self, name, *results):
        return self.write(name, json.dumps({"results": [
            {"command": "job", "times": [seconds] * 6, "exit_codes": [code] * 6,
             "parameters": parameters} for seconds, code, parameters in results]}))

    def test_hyperfines_results_are_matched_by_their_parameters(self):
        self.hyperfine_file("a", (1, 0, {"n": "1", "m": "x"}), (5, 0, {"n": "5", "m": "x"}))
        self.hyperfine_file("b", (9, 0, {"n": "9", "m": "x"}), (5, 0, {"m": "x", "n": "5"}),
                            (1, 0, {"n": "1", "m": "x"}))
        found = self.compare("a", "b", "--gate-unpaired")
        self.assertEqual([(row["params"]["n"], row["ratio"]) for row in found["rows"]],
                         [("5", 1), ("1", 1)])
        self.assertEqual(found["only_in_candidate"], ["job[n=9,m=x]"])

    def test_a_side_of_hyperfine_whose_runs_failed_has_not_won(self):
        self.hyperfine_file("good", (1, 0, {}))
        self.hyperfine_file("bad", (0.001, 1, {}))
        for sides in ("good", "bad"), ("bad", "good"):
            found = self.compare(*sides, "--gate-unpaired", status=1)
            self.assertEqual(row_of(found, "wall_ns")["reason"], "failed")
        self.compare("bad", "bad", "--gate-unpaired")

    def test_google_benchmarks_of_one_name_stay_apart_in_any_order(self):
        for kind in {}, {"run_type": "aggregate", "aggregate_name": "median"}:
            entries = [{"name": "parse", "family_index": family, "real_time": time, **kind}
                       for family, time in enumerate((4, 330))]
            self.write("a", json.dumps({"benchmarks": entries}))
            self.write("b", json.dumps({"benchmarks": entries[::-1]}))
            self.assertEqual({(row["workload"], row["baseline_value"], row["ratio"])
                              for row in self.compare("a", "b")["rows"]},
                             {("parse", 4, 1), ("parse #2", 330, 1)})

    def test_google_benchmark(self):
        sample = DATA / "foreign/google.json"
        found = self.compare(sample, self.write("ms.json", sample.read_text().replace("us", "ms")))
        row = row_of(found, "real_time", benchmark="parse/8")
        self.assertEqual((row["baseline_value"], row["baseline_runs"], row["ratio"]),
                         (2500, 2, 1000))
        self.assertEqual(row_of(found, "real_time", benchmark="emit")["baseline_value"], 4e6)
        self.assertEqual(row_of(found, "items_per_second")["better"], "higher")

    def test_the_real_google_benchmark(self):
        subprocess.run([build("google_benchmark.cpp", "-O1", "-lbenchmark", "-pthread"),
                        "--benchmark_repetitions=5", "--benchmark_out=g.json"],
                       cwd=self.dir, check=True, capture_output=True)
        row = row_of(self.compare("g.json", "g.json", "--gate-unpaired"), "real_time")
        self.assertEqual((row["baseline_value"], row["baseline_runs"], row["verdict"]),
                         (2_500_000, 5, "same"))

    def test_bad_files_name_the_place_and_the_cause(self):
        for content, cause in [
                ('{"results": [\n{"command": "x", "times": ["1"]}]}', r':2: .*"1" for a time'),
                ('{"results": [{"command": "x", "times": [-1]}]}', ":1: .*-1 for a time"),
                ('{"results": [{"command": "x"}]}', ":1: .*no `times`"),
                ('{"benchmarks": [{"name": "x", "time_unit": "h"}]}', ":1: .*time_unit"),
                ('{"benchmarks": [{"name": "x", "run_type": "Aggregate"}]}', ":1: .*run_type"),
                ('{"results": [\n\n{"comm', ":3: .*cut short"),
                ('{"other": 1}', ": no results in it"), ("", ":1: not a JSON object; give"),
                ("command,mean\n", ":1: not a JSON object; give")]:
            self.write("bad.json", content)
            self.assertRegex(self.profrun("compare", "bad.json", "bad.json", status=2).stderr,
                             "bad.json" + cause)
        self.assertIn("absent: No such file",
                      self.profrun("compare", "absent", "absent", status=2).stderr)

    def test_a_file_past_the_limit_is_not_read(self):
        with self.write("big.json", "{").open("ab") as file:
            file.truncate((256 << 20) + 1)
        self.assertRegex(self.profrun("compare", "big.json", "big.json", status=2).stderr,
                         f"big.json: larger than the limit of {256 << 20} bytes")

    def test_repeats_of_one_command_are_matched_in_order(self):
        for name, times in ("a", [1, 2, 3]), ("b", [2, 6, 12, 5]):
            self.write(name, json.dumps({"results": [{"command": "x", "times": [time]}
                                                     for time in times]}))
        found = self.compare("a", "b")
        self.assertEqual(([row["ratio"] for row in found["rows"]], found["only_in_candidate"]),
                         ([2, 3, 4], ["x"]))
