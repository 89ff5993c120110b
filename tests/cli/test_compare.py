"""Variants in rounds: verdicts, gates, budgets, and what the lanes add."""
import json

from support import Run, caveat_kinds, load_json
from support.comparing import COUNT, Comparing, comparison_of, report, row_of, tell

OWN = {"gate": ["ns_per_op"]}
LANE = {"lanes": ["told"], "runs": 0}


class Rounds(Comparing):
    def test_commands(self):
        run = Run(self.dir / "r", self.profrun("compare", "-o", "r", "--", "true", "sleep 0.1",
                                               status=3))
        row = row_of(comparison_of(run), "wall_ns")
        self.assertEqual([row[key] for key in ("baseline", "candidate", "lane", "benchmark",
                                               "gated", "paired", "verdict")],
                         ["true", "sleep 0.1", None, None, True, True, "worse"])
        self.assertTrue(1 < row["low"] <= row["ratio"] <= row["high"])
        self.assertGreater(row["candidate_value"], 1e8)
        self.assertRegex(run.stdout, r"wall_ns .* … .* worse +gated\n")
        self.assertIn("gated metrics: 1 worse", run.stdout)
        self.assertIn("gated metrics: 1 worse", self.profrun("show", "r").stdout)
        window = run.records[0]["host_state_windows"][0]
        self.assertGreater(window["finished_unix_ns"] - window["started_unix_ns"], 1e9)

    def test_the_seed_decides_the_order_and_the_record_tells_it(self):
        orders = []
        for seed in 7, 7, 8:
            self.write("log", "")
            run, _ = self.run_variants("printf $V >>log", "abc", "--seed", seed, runs=12,
                                       gate="none")
            orders.append((self.dir / "log").read_text())
            for letter, record in zip("abc", run.records):
                places = [orders[-1][3 * i:3 * i + 3].index(letter) for i in range(12)]
                self.assertEqual(record["acquisition"]["order"], places)
                self.assertEqual(set(places), {0, 1, 2})
        self.assertEqual(orders[0], orders[1])
        self.assertNotEqual(orders[0], orders[2])

    def test_verdicts_on_the_workloads_rows_stop_the_rounds(self):
        for value, verdict, status in (110, "worse", 3), (90, "better", 0), (101, "same", 0):
            run, found = self.run_variants(report(ns_per_op="$V", ops_per_sec="$V", size="$V"),
                                           (100, value), status=status, **OWN)
            row = row_of(found, "ns_per_op", benchmark="op")
            self.assertEqual([row[key] for key in ("verdict", "ratio", "low", "high", "unit")],
                             [verdict, *[value / 100] * 3, "ns"])
            self.assertEqual(row_of(found, "ops_per_sec")["verdict"],
                             {"worse": "better", "better": "worse"}.get(verdict, verdict))
            self.assertEqual(row_of(found, "size")["reason"],
                             None if value == 101 else "no_direction")
            self.assertFalse(row_of(found, "wall_ns")["gated"])
            acquisition = run.records[1]["acquisition"]
            self.assertEqual((acquisition["rounds"], acquisition["stopped_by"]), (10, "verdict"))

    def test_noise_takes_more_rounds_and_time_ends_them(self):
        shell = COUNT + report(ns_per_op="$((V + (V > 100 ? n % 5 * 10 - 20 : 0)))")
        run, found = self.run_variants(shell, (100, 110), status=3, **OWN)
        self.assertIn(run.records[0]["acquisition"]["rounds"], (20, 30, 50))
        run, found = self.run_variants(shell, (100, 101), "--max-time", "1ms", **OWN)
        self.assertEqual(run.records[0]["acquisition"]["stopped_by"], "max_time")
        self.assertEqual(row_of(found, "ns_per_op")["verdict"], "inconclusive")

    def test_thresholds(self):
        shell = report(ns_per_op="$V")
        self.run_variants(shell, (100, 110), threshold="15%", runs=6, **OWN)
        self.run_variants(shell, (100, 101), threshold={"ns_per_op": "0.5%"}, runs=6, status=3,
                          **OWN)

    def test_workloads_share_the_error_rate_and_too_few_runs_is_said(self):
        keys = {"runs": 6, "params": {"i": [1, 2]}, **OWN}
        shell = ": {i}; " + report(ns_per_op="$V")
        run, found = self.run_variants(shell, (1, 2), status=1, **keys)
        self.assertEqual(found["totals"]["not_evaluated"], 2)
        self.assertRegex(run.stderr, r"too_few_runs.*w\[i=1\], w\[i=2\].* 6 of the 7 pairs")
        run, _ = self.run_variants(shell, (1, 2), "--shard", "1/2", status=1, **keys)
        self.assertEqual(run.records[0]["acquisition"]["error_rate"], 0.025)

    def test_too_few_runs_is_said_before_anything_runs(self):
        for count, keys, warned in (25, {}, False), (26, {}, True), (26, {"gate": "none"}, False):
            catalog = self.catalog(": {i}", "ab", runs=10, params={"i": list(range(count))}, **keys)
            path = self.write("c.yaml", json.dumps(catalog, default=str))
            for args, status in (["check"], 2 * warned), (["--dry-run", "--shard", "1/2"], 0):
                said = self.profrun(*args, "-c", path, status=status).stderr
                self.assertEqual("no slowdown can fail its gate. Give at least 11" in said, warned)

    def test_rules_for_a_key_in_one_row(self):
        shell = report("decode", hits="$V") + "; " + report("encode", hits="$V")
        run, found = self.run_variants(shell, (1, 9), status=3, runs=6, gate=["decode.hits"],
                                       better={"hits": "higher", "decode.hits": "lower"})
        self.assertEqual([row_of(found, "hits", benchmark=name)["verdict"]
                          for name in ("decode", "encode")], ["worse", "better"])
        self.assertNotIn("warning", run.stderr)

    def test_setups_that_build_over_each_other_are_named(self):
        for place, same in (".", True), ("{scratch}", False):
            run = self.run_catalog({
                "variants": {"old": {"vars": {"n": 1}}, "new": {"vars": {"n": 2}}},
                "workloads": [{"name": "w", "runs": 1, "setup": f"echo : {{n}} >{place}/app",
                               "command": f"sh {place}/app", "gate": "none"}]})
            self.assertEqual("same_on_both_sides" in caveat_kinds(run.records[1]), same)

    def test_shards_merge_to_the_same_verdicts(self):
        catalog = self.catalog("i={i}; " + report(ns_per_op="$((100 + V * i))"), (0, 10),
                               params={"i": [0, 1]}, **OWN)
        shards = [self.run_catalog(catalog, "--shard", f"{i}/2", status=status).path
                  for i, status in ((1, 0), (2, 3))]
        self.profrun("merge", "-o", "all", *shards, status=3)
        totals = comparison_of(Run(self.dir / "all"))["totals"]
        self.assertEqual((totals["same"], totals["worse"]), (1, 1))

    def test_a_single_run(self):
        run, found = self.run_variants("true", "ab", runs=1, status=1)
        row = row_of(found, "wall_ns")
        self.assertEqual((row["reason"], row["low"]), ("too_few_runs", None))
        self.assertNotIn("nan", run.stdout.lower())

    def test_a_gate_on_nothing_is_not_silent(self):
        run, found = self.run_variants("true", "ab", runs=6, gate=["ns_per_po"], status=1)
        self.assertEqual(row_of(found, "ns_per_po")["reason"], "not_measured")
        self.assertIn("The gate on ns_per_po cannot be evaluated", run.stdout)

    def test_a_variant_that_fails_has_not_won(self):
        _, found = self.run_variants("exit $V", (0, 4), status=1)
        self.assertEqual({(row["verdict"], row["reason"]) for row in found["rows"]},
                         {("inconclusive", "failed")})
        self.assertRegex(str(found["caveats"]),
                         "exit_differs.*in 'new' the workload exited with status 4")

    def test_printing_differently(self):
        for shell, differs in ("echo $V", True), ("echo x", False), (COUNT + "echo $V $n", False):
            _, found = self.run_variants(shell, "ab", runs=2, gate="none")
            self.assertEqual("output_differs" in caveat_kinds(found), differs, shell)

    def test_json_and_a_run_with_nothing_to_compare(self):
        run, found = self.run_variants("true", "ab", "--json", runs=1, status=1)
        self.assertEqual(load_json(run.stdout)["comparison"], found)
        self.assertIn("too_few_runs", run.stderr)
        self.assertFalse((self.run_with("-r", 1, "--", "true").path / "comparison.json").exists())

    def test_bad_usage(self):
        for args in ["--", "true"], ["one"], [], ["a", "b", "--runs", 3], ["-c", "x.yaml"]:
            self.profrun("compare", *args, status=2)
        self.profrun("compare", "-o", "", "--", "true", "true", status=2)
        self.assertEqual(list(self.dir.iterdir()), [])


class Lanes(Comparing):
    def test_an_exact_count_is_confirmed_gated_and_explained(self):
        shell = tell("exact count $((V + 500))", "noisy other $V", "site steady 500",
                     "site grow.isra.$V $V")
        for flags in [], ["-j", 2]:
            run, found = self.run_variants(shell, (100, 400), *flags, status=3, **LANE)
            row = row_of(found, "count", lane="told")
            self.assertEqual((row["verdict"], row["ratio"], row["exact"]), ("worse", 1.5, True))
            self.assertEqual(row["changes"], [{
                "function": "grow", "caller": "main", "lane": "told", "column": "count",
                "unit": "count", "baseline_value": 100, "candidate_value": 400, "difference": 300}])
            self.assertRegex(run.stdout, r"\+300 +grow +100 → 400 +from main")
            other = row_of(found, "other")
            self.assertEqual((other["gated"], other["reason"]), (False, "too_few_runs"))
            self.assertEqual(run.capture("told", run.records[1])["metric_runs"]["count"],
                             [900, 900])

    def test_an_unchanged_count_runs_once(self):
        run, found = self.run_variants(tell("exact count 5"), "ab", **LANE)
        self.assertEqual(row_of(found, "count")["verdict"], "same")
        self.assertEqual(len(run.capture("told", run.records[1])["executions"]), 1)

    def test_a_count_that_varies_is_judged_as_noisy(self):
        shell = COUNT + tell("exact count $(((n + V) % 2 * 50 + 100))")
        _, found = self.run_variants(shell, (0, 1), **LANE)
        row = row_of(found, "count")
        self.assertEqual((row["exact"], row["verdict"]), (False, "same"))
        self.assertIn("count_varies", caveat_kinds(row))
        self.run_variants(COUNT + tell("exact count $((V + n))"), (100, 200), status=3, **LANE)

    def test_a_count_that_varies_takes_no_verdict_back(self):
        shell = COUNT + '[ "$TOLD" ] || [ $V = 0 ] || sleep 0.1; '
        shell += tell("exact count $(((n + V) % 2 * 50 + 100))")
        _, found = self.run_variants(shell, (0, 1), status=3, lanes=["told"])
        self.assertIn("count_varies", caveat_kinds(row_of(found, "count")))
        self.assertEqual(row_of(found, "wall_ns")["verdict"], "worse")

    def test_lane_runs_give_other_metrics_a_verdict(self):
        run, found = self.run_variants(COUNT + tell("noisy other $((V + n))"), (100, 200), status=3,
                                       lane_runs=6, gate=["told.other"], **LANE)
        capture = run.capture("told", run.records[0])
        self.assertEqual(capture["metric_runs"], {"other": list(range(100, 106))})
        self.assertEqual((capture["metrics"], len(capture["executions"])), ({"other": 102.5}, 6))
        self.assertEqual(row_of(found, "other")["baseline_value"], 102.5)

    def test_bad_evidence_never_wins(self):
        shell = tell("exact count ${V#* }", "${V% *} hidden 0")
        _, found = self.run_variants(shell, ("site 900", "invalid 0"), status=1, **LANE)
        row = row_of(found, "count")
        self.assertEqual((row["reason"], row["ratio"]), ("not_measured", None))
        self.assertNotIn("candidate_value", row)
        self.assertRegex(str(found["caveats"]), r"lane_not_compared.*'new'.*\(hidden\)")
        _, found = self.run_variants(shell, ("site 900", "caveat 9"), **LANE)
        self.assertIn("evidence_differs", caveat_kinds(row_of(found, "count")))
        _, found = self.run_variants(tell("exact count $((9 - V))") + '; [ -z "$TOLD" ] || exit $V',
                                     (0, 5), lanes=["told"], runs=1, status=1)
        self.assertEqual(row_of(found, "count")["reason"], "failed")

    def test_a_sampled_difference_needs_its_interval(self):
        shell = tell("sampled hot $V", "sampled wobbly $((1000 + V / 10))")
        _, found = self.run_variants(shell, (100, 500), lanes=["told"], runs=1, gate="none")
        (change,) = row_of(found, "wall_ns")["changes"]
        self.assertEqual((change["function"], change["unit"], change["difference"]),
                         ("hot", "ns", 400e6))
        # 2.2414 standard deviations, for two functions, of the root of 600 samples.
        self.assertAlmostEqual(change["high"] / 1e6, 454.9, places=1)

    def test_perturbation_pairs_are_counted_apart(self):
        shell = ('if [ -n "$TOLD" ]; then printf p >>log; sleep 0.05; else printf c >>log; fi; '
                 + 'echo bad >>"$PROFRUN_BENCH_JSONL"; ' + report(ns=1) + "; " + tell("exact n 1"))
        run = self.run_catalog(self.catalog(shell, lanes=["told"], runs=2, perturbation=5),
                               "--seed", 1)
        log = (self.dir / "log").read_text()
        self.assertEqual({log[i:i + 2] for i in range(2, 12, 2)}, {"pc", "cp"})
        found = run.capture("told")["perturbation"]
        self.assertEqual([found[key] for key in ("pairs", "confidence", "control_structured_rows",
                                                 "control_structured_parse_errors")],
                         [5, 0.9375, 5, 5])
        self.assertTrue(found["low"] <= found["ratio"] <= found["high"] and found["ratio"] > 1)
        self.assertEqual((run.record["structured_rows"], len(run.record["executions"])), (2, 2))


class Budgets(Comparing):
    def run_budgets(self, budgets, status, ending=""):
        shell = tell("exact peak_bytes 1025") + "; " + report(ns_per_op=50) + ending
        return self.run_catalog(self.catalog(shell, lanes=["told"], runs=1, budgets=budgets),
                                status=status)

    def test_kept(self):
        run = self.run_budgets({"wall_ns": "1h", "told.peak_bytes": 1025, "ns_per_op": 50}, 0)
        self.assertIn("budgets: 3 of 3 kept", run.stdout)
        self.assertEqual(run.record["budgets"][2], {
            "metric": "ns_per_op", "unit": "ns", "limit": 50, "value": 50, "broken": False,
            "benchmark": "op"})

    def test_broken_and_unmeasured(self):
        run = self.run_budgets({"wall_ns": "1us", "told.peak_bytes": "1KiB", "told.gone": 1}, 3)
        self.assertRegex(run.stdout, r"budget broken: w: wall_ns is .*s, over the limit of 1.00 .s")
        self.assertIn("told.peak_bytes is 1,025, over the limit of 1,024", run.stdout)
        self.assertIn("told.gone was not measured", run.stdout)
        self.assertNotIn("value", run.record["budgets"][2])
        self.assertEqual(comparison_of(run)["totals"]["broken_budgets"], 3)

    def test_a_failure_comes_first_and_keeps_no_budget(self):
        run = self.run_budgets({"told.peak_bytes": "1MiB"}, 1, "; false")
        self.assertTrue(run.record["budgets"][0]["broken"])
