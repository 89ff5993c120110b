"""The perf lane on programs whose stacks are known, with perf events and where they are denied."""
import gzip
import json
import os
import subprocess
from collections import Counter
from pathlib import Path

from support import awkward, build, caveat_kinds, load_lines, need
from support.sampled import ONCE, Sampled, holds, shapes
from support.timelines import load_timeline


class EitherMethod:
    """What must hold however the samples are taken."""

    def shares(self, *args, program=None):
        self.sample(program or build("shares.c"), "-n", 200, *args, min_samples=150, max_time="30s")

    def test_shares_twenty_large_frames_down(self):
        self.shares("-d", 20)
        self.assert_shares(*["descend"] * 20, "main")

    def test_shares_in_threads(self):
        self.shares("-t", 3)
        self.assert_shares("worker", "start_thread")
        rows = self.table("threads")[:3]
        self.assertEqual(len({row["thread"] for row in rows}), 3)
        for row in rows:
            self.assertAlmostEqual(row["share"], 1 / 3, delta=0.12)

    def test_shares_as_a_user_with_no_locked_memory(self):
        self.become_user_with_no_locked_memory()
        self.shares(program=self.reachable(build("shares.c")))
        self.assert_shares("main")

    def test_children_and_exec(self):
        self.sample(shapes(), "family")
        for calls in ["in_parent", "family"], ["in_child", "family"], ["after_exec", "main"]:
            self.assert_about_ms(self.under("burn", *calls, column="cpu_ns"), 120)
        self.assertEqual([(row["process"], row["processes"]) for row in self.table("processes")],
                         [("stack_shapes", 3)])

    def test_the_timeline_has_every_sample_in_its_place(self):
        self.sample(shapes(), "family")
        stored = self.result.summary("perf")["timelines"]["cpu"]["path"]
        timeline = load_timeline(self.result.path / stored)
        samples = timeline.events["sample"]
        self.assertEqual(len(samples), self.metrics["samples"])
        self.assertAlmostEqual(sum(sample["duration"] for sample in samples)
                               / self.metrics["cpu_ns"], 1, delta=0.01)
        parent, child, after = ([sample for sample in samples if name in sample["stack"]]
                                for name in ("in_parent", "in_child", "after_exec"))
        self.assertLess(max(sample["time"] for sample in child),
                        min(sample["time"] for sample in after))
        tracks = [timeline.tracks[part[0]["track"]] for part in (parent, child, after)]
        self.assertEqual([track["process"] for track in tracks if track["pid"] == tracks[1]["pid"]],
                         [tracks[1]["process"], "stack_shapes #3"])

    def test_a_library_loaded_where_another_was(self):
        libraries = [build("stack_shapes_library.c", "-O2", "-shared", "-fPIC", f"-DLEAF=leaf_{x}",
                           name=f"lib{x}.so") for x in "ab"]
        self.sample(shapes(), "libraries", *libraries)
        self.assertEqual(len(set(self.printed())), 1, "the address was not reused")
        for leaf in "leaf_a", "leaf_b":
            spent = self.under(leaf, "work", "libraries", "main", column="cpu_ns")
            self.assert_about_ms(spent, 120)

    def test_the_vdso(self):
        self.sample(shapes(), "clocks")
        self.assertGreater(self.share("[vdso]", "clock_gettime", "clocks", "main"), 0.5)
        self.assertNotIn("truncated_stacks", self.caveats)

    def test_signal_frames(self):
        self.sample(shapes(), "signalled")
        handled = [names for names, _ in self.stacks if "in_handler" in names]
        self.assertGreater(self.share("in_handler", "on_signal"), 0.8)
        self.assertTrue(all(holds(names, ["raise", "signalled", "main"]) for names in handled))

    def test_a_handler_that_blocks_every_signal_keeps_its_time(self):
        self.sample(shapes(), "masked")
        self.assert_about_ms(self.under("in_handler", "on_signal", column="cpu_ns"), 120)

    def test_a_handler_on_an_alternate_stack_is_named_as_the_cause_of_a_cut(self):
        self.sample(shapes(), "masked", "alternate")
        self.assertGreater(self.share("in_handler", "on_signal"), 0.8)
        self.assertIn("SA_ONSTACK", self.message("truncated_stacks"))

    def test_a_wrong_unwind_table_does_not_pass_for_the_root(self):
        self.sample(shapes(), "wrong_table")
        self.assertGreater(self.metrics["truncated_stacks"], 0.8 * self.metrics["samples"])
        self.assertIn("missing or wrong", self.message("truncated_stacks"))

    def test_generated_code_that_stays_writable(self):
        self.sample(shapes(), "writable_code")
        self.assertGreater(self.share("[jit]", "generate", "writable_code", "main"), 0.75)

    def test_generated_code_is_named_by_its_map(self):
        self.sample(shapes(), "generated", "JS:*hot loop.js:1")
        os.unlink(self.printed()[0])
        self.assertGreater(self.share("JS:*hot loop.js:1", "generate", "generated", "main"), 0.8)
        self.assertIn("guessed_callers", self.caveats)
        self.assertNotIn("unnamed_jit_code", self.caveats)

    def test_threads_of_a_program_that_blocks_and_resets_every_signal(self):
        self.sample(shapes(), "deaf")
        for function in "deaf_thread", "iso_thread":
            self.assert_about_ms(self.under(function, "start_thread", column="cpu_ns"), 120)
        self.assertIn("deaf", [row["thread"] for row in self.table("threads")])

    def test_signals_and_sleeps_are_undisturbed(self):
        self.sample(awkward("own_sigprof"))
        self.assertGreater(self.share("spin", "main"), 0.7)
        self.sample(shapes(), "undisturbed")
        self.assertGreater(self.share("undisturbed", "main"), 0.8)

    def test_stacks_deeper_than_the_copy_are_counted_and_marked(self):
        self.sample(build("shares.c"), "-n", 80, "-d", 20, stack_size="8KiB")
        self.assertGreater(self.metrics["truncated_stacks"], 0.8 * self.metrics["samples"])
        self.assertIn("raise the option `stack_size`", self.message("truncated_stacks"))
        profile = self.result.path / self.result.summary("perf")["profiles"]["cpu"]["path"]
        samples = [column["name"] for column in load_lines(profile)[0]["columns"]].index("samples")
        marked = sum(row["values"][samples] for row in load_lines(profile) if row.get("truncated"))
        self.assertEqual(marked, self.metrics["truncated_stacks"])

    def test_a_killed_workload_keeps_its_samples(self):
        self.sample("sh", "-c", '"$0" after_exec; kill -9 $$', shapes(), status=1)
        self.assertIn("workload_failed", self.caveats)
        self.assertEqual(self.capture["executions"][0]["signal"], 9)
        self.assert_about_ms(self.under("after_exec", column="cpu_ns"), 120)

    def test_awkward_programs_run_as_they_do_alone(self):
        for name in ("abrupt_end", "cross_thread_free", "cxx_new", "daemon_left", "deep_recursion",
                     "dlopen_reuse", "exec_chain", "fork_no_exec", "outside_main"):
            with self.subTest(name):
                run = self.run_lane("perf", awkward(name), settings=ONCE)
                capture = run.capture("perf")
                self.assertEqual(capture["executions"][0]["exit_code"], 0)
                self.assertTrue(capture["state"] == "summary_written"
                                or capture["caveat_kind"] == "no_samples", capture["caveats"])


class Timers(Sampled, EitherMethod):
    def profrun(self, *args, **options):
        program, self.program = self.program, self.reachable(build("deny_perf.c"))
        try:
            return super().profrun(program, *args, **options)
        finally:
            self.program = program

    def test_says_so_and_claims_no_off_cpu_time(self):
        self.sample(shapes(), "system_calls")
        self.assertEqual((self.capture["tool"], self.caveats[0]), ("cpu-timer", "timer_fallback"))
        self.assertIn("denied", self.capture["caveat_message"])
        self.assertNotIn("off_cpu_ns", self.metrics)
        self.assertNotIn("blocked_ns", self.table("threads")[0])
        self.assert_about_ms(self.under("system_calls", column="cpu_ns"), 240)

    def test_what_timers_cannot_do_is_refused(self):
        static = build("shares.c", "-O2", "-static", "-pthread")
        for program, settings in ((static, {}), ("true", {"event": "page-faults"}),
                                  ("true", {"method": "events"})):
            self.sample(program, state="tool_missing", **settings)
            self.assertEqual(self.caveats, ["permission_denied"])

    def test_time_with_the_signal_blocked_is_not_charged_to_what_follows(self):
        self.sample("sh", "-c", '"$0" masked alternate blocking; "$0" clocks', shapes())
        self.assertLess(self.under("masked", column="cpu_ns"), 10e6)
        self.assert_about_ms(self.metrics["unsampled_ns"], 120)
        self.assertIn("time_unsampled", self.caveats)

    def test_nor_are_many_short_stays_with_it_blocked(self):
        self.sample(shapes(), "often_masked")
        self.assertLess(self.under("raise", column="cpu_ns"), 20e6)
        self.assertGreater(self.metrics["unsampled_ns"], 120e6)
        self.assertIn("time_unsampled", self.caveats)

    def test_a_sample_that_comes_with_the_programs_sigurg_is_not_the_handlers(self):
        self.sample(shapes(), "together")
        self.assertGreater(self.share("together"), 0.8)
        self.assertLess(self.share("on_signal"), 0.1)

    def test_time_in_a_static_child_is_reported_as_missing(self):
        static = build("shares.c", "-O2", "-static", "-pthread")
        self.sample("sh", "-c", '"$0" briefly; "$1" -n 200', shapes(), static)
        self.assertIn("time_unsampled", self.caveats)
        self.assertGreater(self.metrics["unsampled_ns"], 2 * self.metrics["cpu_ns"])


class Events(Sampled, EitherMethod):
    def setUp(self):
        super().setUp()
        level = int(Path("/proc/sys/kernel/perf_event_paranoid").read_text())
        self.kernel_is_open_to_all = level < 2
        if level > 2 or "Seccomp:\t2" in Path("/proc/self/status").read_text():
            if "timer_fallback" in caveat_kinds(self.run_lane("perf", "true", settings=ONCE)
                                                .capture("perf")):
                self.skipTest("perf events are denied here")

    def test_times_are_of_one_execution(self):
        self.sample(shapes(), "briefly", min_samples=150, max_time="30s")
        self.assertGreaterEqual(self.metrics["executions"], 4)
        self.assertEqual(self.metrics["executions"], len(self.capture["executions"]))
        self.assertEqual(self.under(), self.metrics["samples"])
        self.assertTrue(150 <= self.metrics["samples"] < 200)
        self.assertAlmostEqual(self.under(column="cpu_ns"), self.metrics["cpu_ns"], delta=1)
        self.assert_about_ms(self.metrics["cpu_ns"], 20)
        for table, column in ("functions", "self_ns"), ("threads", "cpu_ns"), \
                ("threads", "running_ns"), ("processes", "cpu_ns"):
            self.assert_about_ms(self.table(table)[0][column], 20)
        self.assertEqual(len(self.table("threads")), 1)

    def test_a_workload_shorter_than_a_period_is_sampled_over_repeats(self):
        self.sample(shapes(), "briefly", frequency=25, min_samples=5, max_time="30s")
        self.assertGreater(self.metrics["executions"], self.metrics["samples"])
        self.assertIn("few_samples", self.caveats)

    def test_no_sample_is_no_evidence(self):
        self.sample("true", frequency=1, state="evidence_invalid")
        self.assertEqual((self.caveats, self.metrics), (["no_samples"], {}))

    def test_functions_lines_and_inlining(self):
        self.sample(shapes(), "realigned")
        self.assertGreater(self.share("multiply", "burn", "realigned", "main"), 0.8)
        self.assertEqual(self.table("functions")[0]["function"], "multiply")
        burn = next(row for row in self.table("functions_by_total") if row["function"] == "burn")
        self.assertTrue(burn["self_share"] < 0.1 < 0.8 < burn["total_share"] <= 1)
        path, line = self.table("lines")[0]["line"].rsplit(":", 1)
        self.assertRegex(Path(path).read_text().splitlines()[int(line) - 1], r"200000|x \*= x")

    def test_recursion_counts_once_in_total_time(self):
        self.sample(build("shares.c"), "-n", 60, "-d", 5)
        (row,) = [row for row in self.table("functions_by_total") if row["function"] == "descend"]
        self.assertTrue(0.8 < row["total_share"] <= 1)

    def test_other_ways_to_build(self):
        no_tables = ["-O2", "-fno-asynchronous-unwind-tables", "-fno-unwind-tables"]
        for flags, guessed in (([*no_tables, "-g"], False), (["-O2", "-no-pie", "-static"], False),
                               ([*no_tables, "-fno-omit-frame-pointer"], True)):
            with self.subTest(flags):
                self.sample(shapes(*flags), "after_exec")
                self.assertGreater(self.share("burn", "after_exec", "main"), 0.8)
                self.assertEqual("guessed_callers" in self.caveats, guessed)
                self.assertNotIn("truncated_stacks", self.caveats)

    def test_a_stripped_function_keeps_one_name_until_its_debug_file_is_found(self):
        program = self.reachable(build("shares.c"))
        for step in (["--only-keep-debug", program, "shares.debug"],
                     ["--strip-all", "--add-gnu-debuglink=shares.debug", program]):
            subprocess.run([need("objcopy"), *step], cwd=self.dir, check=True)
        self.sample(program, "-n", 160)
        self.assertGreater(self.share("burn60", "run", "main"), 0.4)
        (self.dir / "shares.debug").unlink()
        self.sample(program, "-n", 160)
        leaves = Counter()
        for names, values in self.stacks:
            leaves[names[0]] += values["samples"]
        self.assertRegex(leaves.most_common(1)[0][0], r"^shares\+0x[0-9a-f]+$")
        self.assertGreater(sum(n for _, n in leaves.most_common(3)), 0.9 * self.metrics["samples"])

    def test_unnamed_generated_code(self):
        self.sample(shapes(), "generated")
        self.assertGreater(self.share("[jit]", "generate", "generated"), 0.8)
        self.assertIn("unnamed_jit_code", self.caveats)

    def test_off_cpu_time(self):
        self.sample(shapes(), "sleepy")
        wall = self.capture["executions"][0]["wall_ns"]
        self.assertTrue(0.29e9 < self.metrics["blocked_ns"] <= self.metrics["off_cpu_ns"] < wall)
        self.assert_about_ms(self.table("threads")[0]["running_ns"], 21)
        self.sample(shapes(), "briefly", off_cpu="no")
        self.assertNotIn("off_cpu_ns", self.metrics)

    def test_kernel_time_is_sampled_or_else_counted(self):
        self.sample(shapes(), "system_calls")
        if self.metrics["unsampled_kernel_ns"] == 0:
            # A newer libc has helpers of its own between read and the kernel.
            reading = sum(values["samples"] for names, values in self.stacks
                          if names[0] != "read" and holds(names, ["read", "system_calls"]))
            self.assertGreater(reading / self.metrics["samples"], 0.8)
        else:
            self.assertFalse(self.kernel_is_open_to_all)
        self.sample("sh", "-c", '"$0" system_calls; "$0" briefly', shapes(), kernel="no")
        self.assertIn("kernel_time_unsampled", self.caveats)
        self.assert_about_ms(self.metrics["unsampled_kernel_ns"], 240)

    def test_lost_samples_are_counted(self):
        self.sample(shapes(), "unattended", frequency=2500, stack_size="64KiB")
        self.assertIn("lost_samples", self.caveats)
        self.assert_about_ms((self.metrics["samples"] + self.metrics["lost_samples"]) * 4e5, 140)

    def test_another_event(self):
        self.sample(shapes(), "faults", event="page_faults", period=50)
        self.assertAlmostEqual(self.under("faults", "main", column="page_faults"), 5000, delta=300)
        self.assertNotIn("cpu_ns", self.metrics)

    def test_bad_options_stop_the_run(self):
        for setting, text in ("event=cycels", "did you mean 'cycles'"), ("period=5", "`frequency`"):
            process = self.profrun("-l", "perf", f"--set=perf.{setting}", "--", "true", status=2)
            self.assertIn(text, process.stderr)

    def test_analyze_gives_the_same_results(self):
        self.sample(shapes(), "briefly", min_samples=30)
        path = self.result.path / self.capture["capture_path"]
        plain = self.write("plain", gzip.decompress(path.read_bytes()).replace(b"\n", b"\r\n"))
        for file in path, plain:
            again = json.loads(self.profrun("analyze", "perf", file, "--json").stdout)
            for key in "metrics", "tables":
                self.assertEqual(again[key], self.result.summary("perf")[key])
