"""The order of a run, its record, and its folder."""
import json
import os
import subprocess

from support import SOURCE, Run, Scenario, build, caveat_kinds, load_json, need


def one(**keys):
    return {"workloads": [{"name": "w", "runs": 2, **keys}]}


class Order(Scenario):
    def logged(self, status=0, **keys):
        hooks = {name: f"echo {name} >> log" for name in ("setup", "prepare", "reset", "cleanup")}
        run = self.run_catalog(one(**{"shell": "echo run >> log", **hooks, **keys}), status=status)
        return run, (self.dir / "log").read_text().split()

    def test_every_execution_lies_between_prepare_and_reset(self):
        need("valgrind")
        run, log = self.logged(lanes=["dhat"], gate="none")
        self.assertEqual(log, ["setup", *["prepare", "run", "reset"] * 4, "cleanup"])
        counts = [len(run.record[key]) for key in
                  ("prepares", "resets", "warmup_executions", "executions", "captures")]
        self.assertEqual(counts, [4, 4, 1, 2, 1])
        self.assertGreater(run.capture("dhat")["perturbation"]["ratio"], 1)

    def test_cleanup_follows_a_failed_setup_and_nothing_else_runs(self):
        run, log = self.logged(1, setup="echo no compiler >&2; exit 4", lanes=["dhat"])
        self.assertEqual(log, ["cleanup"])
        self.assertEqual(run.record["status"], "hook_failed")
        self.assertEqual(run.record["metrics"], {})
        self.assertIn("no compiler", run.stdout + run.stderr)

    def test_lanes_follow_an_unexpected_exit_but_not_a_timeout(self):
        need("valgrind")
        run, _ = self.logged(1, shell="exit 3", lanes=["dhat"])
        self.assertEqual((run.record["status"], run.record["exit_code"]), ("failed", 3))
        self.assertIn("workload_failed", caveat_kinds(run.capture("dhat")))
        run, _ = self.logged(1, shell="sleep 60", timeout="100ms", hook_timeout="1min",
                             lanes=["dhat"])
        self.assertEqual((run.record["status"], run.record["captures"]), ("timed_out", []))

    def test_a_failure_does_not_stop_the_others(self):
        run = self.run_catalog({"workloads": [
            {"name": "a", "command": "no-such-program"}, {"name": "b", "command": "false"},
            {"name": "c", "command": "false", "expect_exit": 1},
            {"name": "d", "command": "cat", "stdin": "absent.txt"}]}, status=1)
        self.assertEqual([r["status"] for r in run.records], ["failed", "failed", "ok", "failed"])
        self.assertIn("not found on PATH", run.records[0]["failure"]["message"])
        self.assertNotIn("wall_ns", run.records[0]["warmup_executions"][0])
        self.assertIn("absent.txt", run.records[3]["failure"]["message"])

    def test_a_failed_execution_is_kept_and_left_out_of_the_figures(self):
        script = "echo x >> n; wc -l < n; [ $(wc -l < n) != 3 ]"
        run = self.run_catalog(one(shell=script, runs=5), status=1)
        good, _ = run.record["executions"]
        self.assertEqual(run.record["metrics"]["wall_ns"]["max"], good["wall_ns"])
        self.assertEqual((run.path / run.record["stdout_path"]).read_text(), "3\n")

    def test_with_no_timing_a_lane_shows_whether_the_workload_works(self):
        need("valgrind")
        self.assertEqual(self.run_lane("dhat", "false", status=1).record["status"], "failed")
        run = self.run_lane("dhat", "echo", "hi")
        self.assertEqual((run.record["metrics"], run.capture("dhat")["perturbation"]), ({}, {}))
        self.assertEqual((run.path / run.record["stdout_path"]).read_text(), "hi\n")


class Figures(Scenario):
    def test_memory_is_the_workloads_alone(self):
        big = {"name": "big", "command": "dd if=/dev/zero of=/dev/null bs=64M count=1"}
        small = {"name": "small", "command": "true"}
        padding = [{"name": f"p{i}", "command": ["true", "x" * 4000]} for i in range(2000)]
        run = self.run_catalog({"workloads": [big, small, *padding]},
                               "-w", "big", "-w", "small", "-r", 2)
        large, small = (r["metrics"]["max_rss_bytes"] for r in run.records)
        self.assertGreater(large["min"], 64 << 20)
        self.assertLess(small["max"], 3 << 20)

    def test_sleep_is_wall_time_and_not_cpu_time(self):
        metrics = self.run_with("-r", 1, "--", "sleep", "0.2").record["metrics"]
        self.assertGreaterEqual(metrics["wall_ns"]["median"], 200e6)
        self.assertLess(metrics["user_ns"]["median"] + metrics["system_ns"]["median"], 100e6)
        self.assertEqual(set(metrics["wall_ns"]), {"median", "mean", "min", "max"})

    def test_rows_are_reduced_within_each_timed_process_first(self):
        self.write("rows.sh", """echo x >> n; n=$(wc -l < n)
            for v in $n $n 900; do
            echo "{\\"name\\":\\"p\\",\\"ns_per_op\\":$v,\\"ops_per_sec\\":1,\
\\"hits\\":$PROFRUN_BENCH_MIN_TIME_NS,\\"size\\":2}"; done >> "$PROFRUN_BENCH_JSONL"
            echo '{broken' >> "$PROFRUN_BENCH_JSONL" """)
        record = self.run_catalog(one(command="sh rows.sh", runs=3, bench_min_time="2ms",
                                      better={"hits": "higher"})).record
        self.assertEqual((record["structured_rows"], record["structured_parse_errors"]), (9, 3))
        self.assertIn("bad_bench_rows", caveat_kinds(record))
        metrics = record["benchmarks"]["rows"][0]["metrics"]
        self.assertEqual(metrics["ns_per_op"]["values"], [2, 3, 4])
        self.assertEqual((metrics["ns_per_op"]["median"], metrics["hits"]["median"]), (3, 2e6))
        self.assertEqual([m["better"] for m in metrics.values()],
                         ["lower", "higher", "higher", "neutral"])

    def test_a_real_google_benchmark_is_read(self):
        program = build("google_benchmark.cpp", "-O1", "-lbenchmark")
        for extra in ("", "--benchmark_report_aggregates_only=true"):
            record = self.run_catalog(one(runs=1, warmup=0, shell=(
                f'{program} --benchmark_repetitions=3 {extra} '
                '--benchmark_out="$PROFRUN_BENCH_JSONL"'))).record
            (row,) = record["benchmarks"]["rows"]
            self.assertEqual(row["metrics"]["real_time"]["median"], 2.5e6)
            self.assertEqual(row["metrics"]["widgets"]["median"], 7)
            self.assertEqual(record["structured_parse_errors"], 0)


class Folder(Scenario):
    def test_the_default_folder_is_linked_as_latest(self):
        for word in ("first", "second"):
            self.profrun("-r", 1, "--", "echo", word)
        run = Run(self.dir / "profrun-out/latest")
        self.assertEqual(run.record["argv"], ["echo", "second"])
        self.assertEqual(run.info["status"], "complete")
        self.assertEqual(load_json((run.path / run.record["result_path"]).read_text()), run.record)

    def test_a_folder_in_use_is_left_as_it_was(self):
        self.write("mine/notes.txt", "precious")
        self.assertIn("not empty", self.profrun("-o", "mine", "--", "true", status=2).stderr)
        self.assertEqual(os.listdir(self.dir / "mine"), ["notes.txt"])

    def test_any_name_gets_a_folder_of_its_own_inside_the_run(self):
        names = ["../../up", "..", "a/b", "a-b", "A b", "é" * 300, "\x1b[2J"]
        run = self.run_catalog({"workloads": [{"name": n, "command": "true"} for n in names]})
        self.assertEqual([r["name"] for r in run.records], names)
        self.assertEqual({(run.path / r["artifact_root"]).resolve() for r in run.records},
                         set((run.path / "workloads").iterdir()))
        self.assertEqual(len(os.listdir(run.path / "workloads")), len(names))
        self.assertNotIn("\x1b", run.stdout + run.stderr)

    def test_only_the_catalogs_variables_are_stored(self):
        run = self.run_catalog(one(shell='[ "$SHOWN$TOKEN" = ahunter$((1+1)) ]',
                                   env={"SHOWN": "a"}), env={"TOKEN": "hunter2"})
        self.assertEqual(run.record["env"], {"SHOWN": "a"})
        for path in run.path.rglob("*.*"):
            self.assertNotIn(b"hunter2", path.read_bytes())

    def test_scratch_stays_only_after_a_failure(self):
        run = self.run_catalog(one(command="touch {scratch}/f"))
        self.assertFalse((run.path / "scratch").exists())
        run = self.run_catalog(one(shell="touch {scratch}/f; false"), status=1)
        self.assertTrue((run.path / "scratch/000000/f").exists())

    def test_json_output_is_one_document(self):
        result = load_json(self.profrun("--json", "-r", 1, "--", "echo", "\udcff").stdout)
        self.assertEqual(result["records"][0]["argv"], ["echo", "\ufffd"])

    def test_a_dry_run_writes_nothing_and_can_be_pasted(self):
        need("valgrind")
        words = "it's $HOME `x` *"
        self.write("c.yaml", json.dumps(one(
            command=["cp", "{scratch}/in", words], env={"V": words}, lanes=["dhat"],
            setup='printf %s "$V" > {scratch}/in')))
        script = self.profrun("-c", "c.yaml", "--dry-run").stdout
        self.assertEqual(os.listdir(self.dir), ["c.yaml"])
        subprocess.run(["sh", "-ec", script], check=True)
        self.assertEqual((self.dir / words).read_text(), words)

    def test_bad_usage_runs_nothing(self):
        for args, hint in ((["--rnus", "3"], "--runs"), (["--seed", "x"], "--seed"),
                           (["--run", "3"], "--runs"), (["--color", "pink"], "never")):
            self.assertIn(hint, self.profrun(*args, "--", "touch", "ran", status=2).stderr)
        self.assertEqual(os.listdir(self.dir), [])

    def test_the_shipped_catalog_runs_every_lane_and_writes_nothing_beside_itself(self):
        need("valgrind")
        before = sorted((SOURCE / "conf").rglob("*"))
        run = self.run_with("-c", SOURCE / "conf/catalog.yaml", "--strict", "-r", 1, timeout=300)
        self.assertEqual(sorted((SOURCE / "conf").rglob("*")), before)
        built = {path.stem for path in self.program.parent.parent.glob("lib*/**/lanes/*.so")}
        self.assertEqual({c["kind"] for r in run.records for c in r["captures"]}, built)
