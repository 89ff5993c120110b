"""The wss lane's native method, on programs whose working set is known.

Other processes on the host raise the file and code figures, so most tests read the anonymous ones.
"""
import itertools
import os
import subprocess

from support import build, caveat_kinds, need
from support.wss import KIB, MIB, PAGE, WssScenario, phases, regions

SLACK = 64 * KIB


class Windows(WssScenario):
    defaults = {"window": "60ms", "overhead": "100%", "footprint": "no"}

    def hot_set(self, size, *flags, program=None, **settings):
        return self.measure(program or phases(), "-T", "32M", "-d", 330, *flags, size, **settings)

    def test_hot_sets_without_set_up_and_tear_down(self):
        for size, flags in (64 * KIB, []), (MIB, ["-w"]), (16 * MIB, []):
            with self.subTest(size=size):
                figures = self.hot_set(size, *flags)
                self.assert_holds(figures["anon_median"], size, SLACK)
                self.assert_holds(figures["anon_peak"], size, SLACK)
                self.assert_holds(figures["rss_median"], 32 * MIB, 8 * MIB)
                self.assertAlmostEqual(figures["data_mean"],
                                       figures["anon_mean"] + figures["file_mean"], places=3)
                self.assertEqual(figures["window_ns"], 60e6)
                self.assertNotIn("data_footprint", figures)
        self.assertEqual(len(self.curve("rss")), figures["windows"])
        line = dict(word.split("=") for word in self.artifact("wss.report.txt").read_text().split())
        self.assertEqual(float(line["wss_data_median_bytes"]), figures["data_median"])

    def test_the_longer_gaps_after_large_windows_do_not_lower_the_median(self):
        figures = self.measure(regions(), "mostly_large", window="100ms", overhead="0.3%")
        self.assert_holds(figures["anon_median"], 8 * MIB, SLACK)

    def test_threads_as_an_ordinary_user(self):
        self.become_ordinary_user()
        # Starting and ending the threads touches more pages, so those windows must be the few.
        figures = self.measure(self.reachable(phases()), "-T", "32M", "-d", 830, "-t", 4, "4M",
                               window="100ms")
        self.assert_holds(figures["anon_median"], 4 * MIB, SLACK)

    def test_processes_that_write_have_pages_of_their_own(self):
        figures = self.measure(phases(), "-T", "2M", "-d", 330, "-p", 2, "-w", "2M")
        self.assert_holds(figures["anon_median"], 4 * MIB, 2 * SLACK)
        self.assertRegex(self.method()["processes"], "^up to 2")
        self.assertEqual(self.marks("anon_median"), set())

    def test_processes_that_read_all_that_they_share(self):
        figures = self.measure(phases(), "-T", "8M", "-d", 330, "-p", 3, "8M")
        self.assert_holds(figures["anon_median"], 8 * MIB, 3 * SLACK)
        self.assert_holds(figures["rss_median"], 8 * MIB, 4 * MIB)
        self.assertEqual(self.marks("anon_median"), set())

    def test_processes_that_read_a_part_of_what_they_share_give_an_upper_bound(self):
        self.assert_holds(self.hot_set("2M", "-p", 2)["anon_median"], 2 * MIB, 2 * MIB + 2 * SLACK)
        self.assertEqual(self.marks("anon_median"), {"upper_bound"})
        self.assertIn("shared_pages_approximate", self.caveats)

    def test_huge_pages_are_turned_off(self):
        self.assert_holds(self.hot_set("128K", "-H")["anon_median"], 128 * KIB, SLACK)
        self.assertEqual(self.method()["huge pages"], "turned off")

    def test_huge_pages_left_on_are_reported(self):
        figures = self.hot_set("128K", "-H", huge_pages="yes")
        self.assertEqual("huge_pages" in self.caveats, figures["anon_median"] >= 2 * MIB)
        self.assertEqual(self.method()["huge pages"], "left on")

    def test_file_and_code_pages_are_apart(self):
        data = self.write("data", bytes(32 * MIB))
        code = ["-c", 1024] if os.uname().machine == "x86_64" else []
        figures = self.hot_set("4M", "-F", data, *code)
        self.assert_holds(figures["anon_median"], 0, SLACK)
        self.assert_holds(figures["file_median"], 4 * MIB, 3 * MIB)
        self.assert_holds(figures["insn_median"], 1024 * PAGE if code else PAGE, 3 * MIB)
        self.assertLessEqual({"file_pages_approximate", "code_pages_approximate"}, {*self.caveats})
        for metric in "data_median", "file_peak", "insn_mean":
            self.assertEqual(self.marks(metric), {"upper_bound"})
        self.assertEqual(self.marks("anon_median"), set())

    def test_the_series_follows_phases_and_the_footprint_has_its_own_execution(self):
        figures = self.measure(phases(), "-T", "32M", "-d", 250, "1M", "8M", footprint="yes")
        self.assertEqual(len(self.capture["executions"]), 2)
        self.assert_holds(min(self.curve("anon")[:2]), MIB, SLACK)
        self.assert_holds(max(self.curve("anon")[-2:]), 8 * MIB, SLACK)
        self.assert_holds(figures["anon_footprint"], 8 * MIB, SLACK)

    def test_the_budget_stretches_the_gaps(self):
        # Three windows would fit. No gap follows the one in which the memory was filled, and on a
        # busy machine that one ends before the region begins.
        self.assertIn(self.hot_set("16M", overhead="0.1%")["windows"], (1, 2))
        self.assertIn("peak_is_lower_bound", self.caveats)

    def test_with_tracing(self):
        figures = self.hot_set("1M", "-p", 2, "-w", ptrace="yes")
        self.assert_holds(figures["anon_median"], 2 * MIB, 2 * SLACK)


class Footprints(WssScenario):
    defaults = {"window": "1min"}

    def test_a_region_shorter_than_a_window(self):
        figures = self.measure(phases(), "-T", "32M", "-n", 1, "2M")
        self.assert_holds(figures["anon_footprint"], 2 * MIB, SLACK)
        self.assertEqual(figures["data_peak"], figures["data_footprint"])
        self.assertNotIn("data_stddev", figures)
        self.assertIn("shorter_than_window", self.caveats)
        self.assertEqual(len(self.capture["executions"]), 1)

    def test_a_static_binary_is_measured_whole(self):
        program = build("phases.c", "-O2", "-pthread", "-static")
        figures = self.measure(program, "-T", "8M", "-n", 1, "1M", ptrace="yes")
        self.assert_holds(figures["anon_footprint"], 8 * MIB, 2 * SLACK)
        self.assertEqual(self.method()["region"], "the whole run")
        self.assertIn("static_binary", self.caveats)

    def test_a_static_binary_is_polled(self):
        program = build("phases.c", "-O2", "-pthread", "-static")
        figures = self.measure(program, "-T", "8M", "-d", 300, "1M")
        self.assert_holds(figures["anon_footprint"], 8 * MIB, 2 * SLACK)
        self.assertEqual(self.marks("anon_footprint"), set())

    def test_a_release_by_the_function_syscall_is_counted(self):
        figures = self.measure(regions(), "unmapped_directly")
        self.assert_holds(figures["anon_footprint"], 8 * MIB, SLACK)
        self.assertEqual(self.marks("anon_footprint"), set())

    def test_a_release_that_bypasses_libc_is_counted_or_the_figure_is_partial(self):
        figures = self.measure(regions(), "unmapped_past_wrappers")
        # A poll may come just before the release.
        self.assertTrue(figures["anon_footprint"] > 7 * MIB or
                        self.marks("anon_footprint") == {"partial"})
        self.assertEqual("releases_unseen" in self.caveats, bool(self.marks("anon_footprint")))
        figures = self.measure(regions(), "unmapped_past_wrappers", ptrace="yes")
        self.assert_holds(figures["anon_footprint"], 8 * MIB, SLACK)

    def test_a_small_release_by_a_static_program_is_counted_or_the_figure_is_partial(self):
        program = build("brief_memory.c", "-O1", "-static")
        figures = self.measure(program, 300, window="10s")
        self.assertTrue(figures["anon_footprint"] >= 300 * KIB or
                        self.marks("anon_footprint") == {"partial"})
        figures = self.measure(program, 300, window="10s", ptrace="yes")
        self.assert_holds(figures["anon_footprint"], 300 * KIB, SLACK)
        self.assertEqual(self.marks("anon_footprint"), set())

    def test_a_small_raw_release_after_a_fork_is_counted_or_the_figure_is_a_bound(self):
        program = build("raw_release.c", "-O1", "-ldl")
        for kept in 4, 1024:
            with self.subTest(kept=kept):
                self.measure(program, kept, 400, window="10s")
                figure = self.run_folder.summary("wss")["metrics"]["wss_anon_footprint_bytes"]
                # A poll may come just before the release, and a small error is not marked.
                if not figure.get("partial"):
                    self.assert_holds(figure.get("high", figure["value"]),
                                      (kept + 400) * KIB - SLACK, 8 * SLACK)

    def test_pages_that_are_copied_after_each_fork_are_not_taken_for_a_release(self):
        figures = self.measure(build("raw_release.c", "-O1", "-ldl"), 1024, 0, window="10s")
        self.assert_holds(figures["anon_footprint"], MIB, 4 * SLACK)
        self.assertNotIn("partial", self.marks("anon_footprint"))

    def test_pages_that_fault_twice_are_not_taken_for_a_release(self):
        figures = self.measure(build("brief_memory.c", "-O1"), 1024, "keep", window="10s")
        self.assert_holds(figures["anon_footprint"], MIB, 2 * SLACK)
        self.assertEqual(self.marks("anon_footprint"), set())

    def test_a_mapping_that_grows_while_it_is_read_counts_once(self):
        figures = self.measure(regions(), "restless_heap")
        self.assert_holds(figures["anon_footprint"], 8 * MIB, SLACK)

    def test_pages_that_children_share_count_once(self):
        figures = self.measure(regions(), "shared_with_children")
        self.assert_holds(figures["anon_footprint"], 32 * MIB, 4 * SLACK)
        self.assertEqual(self.marks("anon_footprint"), set())

    def test_pages_that_are_shared_only_after_a_process_was_largest_count_once(self):
        figures = self.measure(regions(), "shared_after_a_release")
        self.assert_holds(figures["anon_footprint"], 40 * MIB, 4 * SLACK)
        self.assertEqual(self.marks("anon_footprint"), set())

    def check_borrowed_and_copied_memory(self):
        for mode, size in ("spawning", 32), ("spawning_without_main", 32), ("rewriting", 80):
            with self.subTest(mode):
                figures = self.measure(build("children.c"), mode)
                self.assert_holds(figures["anon_footprint"], size * MIB, MIB)

    def test_pages_that_a_child_borrows_count_once_and_its_copies_count(self):
        self.check_borrowed_and_copied_memory()

    def test_borrowed_pages_are_told_from_copies_without_kcmp(self):
        self.deny("kcmp")
        self.check_borrowed_and_copied_memory()

    def test_reads_of_unwritten_memory_are_reported(self):
        self.become_ordinary_user()
        self.assertLess(self.measure(self.reachable(regions()), "unwritten")["anon_footprint"], MIB)
        self.assertEqual(self.marks("anon_footprint"), {"partial"})
        (caveat,) = [c for c in self.capture["caveats"] if c["kind"] == "unwritten_reads_unseen"]
        self.assertRegex(caveat["message"], r"up to 8(\.0\d*)? MiB")

    def test_debuggers_can_trace_the_workload(self):
        self.measure(need("strace"), "-o", "calls", "true")
        self.assertIn("exit_group(0)", (self.dir / "calls").read_text())

    def test_pages_that_are_gone_by_the_end_count(self):
        self.become_ordinary_user()
        program = self.reachable(regions())
        modes = ("unmapped", "discarded", "trimmed", "shrunk", "mapped_over", "in_child", "spawned",
                 "freed", "freed_in_pieces")
        for mode, ptrace in itertools.product(modes, ("no", "yes")):
            with self.subTest(mode=mode, ptrace=ptrace):
                figures = self.measure(program, mode, ptrace=ptrace)
                self.assert_holds(figures["anon_footprint"], 8 * MIB, 4 * SLACK)
                self.assertEqual(self.marks("anon_footprint"), set())
        self.assert_holds(self.measure(program, "detached")["file_footprint"], 8 * MIB, 3 * MIB)

    def test_a_region_that_never_ends(self):
        for mode, status, ptrace in (("exit_in_thread", 0, "no"), ("replaced", 0, "no"),
                                     ("exit_in_thread", 0, "yes"), ("killed", 1, "yes")):
            with self.subTest(mode=mode, ptrace=ptrace):
                figures = self.measure(regions(), mode, status=status, ptrace=ptrace)
                self.assert_holds(figures["anon_footprint"], 8 * MIB, SLACK)
                self.assertIn("region_not_ended", self.caveats)
        self.assertEqual(self.capture["executions"][0]["signal"], 15)

    def test_nested_named_and_repeated_regions(self):
        self.assert_holds(self.measure(regions(), "nested")["anon_footprint"], 8 * MIB, SLACK)
        figures = self.measure("sh", "-c", '"$0" nested; true', regions(), region="inner")
        self.assert_holds(figures["anon_footprint"], MIB, SLACK)
        figures = self.measure(regions(), "twice", overhead="100%")
        self.assert_holds(figures["anon_footprint"], 8 * MIB, SLACK)
        self.assert_holds(figures["anon_mean"], 4.5 * MIB, SLACK)

    def test_marks_in_a_hot_loop_are_reported(self):
        figures = self.measure(regions(), "often", overhead="0.01%")
        self.assert_holds(figures["anon_footprint"], 8 * MIB, SLACK)
        self.assertLessEqual({"passes_skipped", "overhead_exceeded"}, {*self.caveats})

    def test_a_program_with_address_sanitizer(self):
        program = build("regions.c", "-O1", "-pthread", "-ldl", "-fsanitize=address")
        self.assert_holds(self.measure(program, "nested")["anon_footprint"], 8 * MIB, 2 * MIB)
        self.assertNotIn("workload_failed", self.caveats)
        run = self.run_lane("wss", program, "nested", status=1, settings={"ptrace": "yes"},
                            env={"ASAN_OPTIONS": "detect_leaks=1"})
        self.assertIn("ptrace_conflict", caveat_kinds(run.capture("wss")))

    def test_a_stopped_workload_stays_stopped_until_continued(self):
        self.measure("sh", "-ec", """
            sh -c 'kill -STOP $$; echo second >>order' &
            until grep -qi 'State:.t' /proc/$!/status && sleep 0.1 &&
                  grep -qi 'State:.t' /proc/$!/status; do :; done
            echo first >>order
            while kill -CONT $! 2>/dev/null && ! grep -q second order; do sleep 0.01; done""",
                     ptrace="yes")
        self.assertEqual((self.dir / "order").read_text().split(), ["first", "second"])

    def test_a_server_is_measured_under_its_load_alone(self):
        run = self.run_catalog({"workloads": [{
            "name": "server", "command": [regions(), "serve"], "runs": 0,
            "ready": "test -p requests", "load": "echo >requests; cat replies",
            "lanes": {"wss": {"window": "1min"}}}]})
        capture = run.capture("wss")
        self.assert_holds(capture["metrics"]["wss_anon_footprint_bytes"], 8 * MIB, SLACK)
        self.assertNotIn("includes_startup", caveat_kinds(capture))

    def test_the_load_waits_for_a_sampler_that_is_late(self):
        os.mkfifo(self.dir / "stopped")
        waker = subprocess.Popen("read pid <stopped; sleep 0.3; kill -CONT $pid", shell=True,
                                 cwd=self.dir)
        self.addCleanup(waker.wait)
        self.addCleanup(waker.kill)
        run = self.run_catalog({"workloads": [{
            "name": "server", "runs": 0,
            "command": ["sh", "-c", 'echo $PPID >sampler; exec "$0" serve', regions()],
            "ready": "test -p requests && kill -STOP $(cat sampler) && cat sampler >stopped",
            "load": "echo >requests; cat replies", "lanes": {"wss": {"window": "1min"}}}]})
        self.assert_holds(run.capture("wss")["metrics"]["wss_anon_footprint_bytes"], 8 * MIB, SLACK)


class Failures(WssScenario):
    def test_a_named_region_that_is_never_reached(self):
        self.assertEqual(self.measure(regions(), "nested", region="nope", state="tool_failed"), {})
        self.assertEqual(self.capture["caveat_kind"], "region_not_reached")

    def test_a_process_that_may_not_be_read(self):
        self.become_ordinary_user()
        self.measure(self.reachable(regions()), "undumpable", state="tool_failed")
        self.assertEqual(self.capture["caveat_kind"], "permission_denied")

    def test_a_workload_that_fails_the_second_time_has_no_footprint(self):
        figures = self.measure("sh", "-c", "sleep 0.1; mkdir once", window="20ms")
        self.assertNotIn("data_footprint", figures)
        self.assertIn("footprint_missing", self.caveats)

    def test_options_of_another_method_are_refused(self):
        for settings, cause in [(["source=x.c"], "`source` needs method: exact"),
                                (["page_size=64KiB"], "`page_size` needs method: exact"),
                                (["method=exact", "window=1s"], "`window_instructions`"),
                                (["method=exact", "page_size=5000"], "power of two"),
                                (["method=exact", "step_instructions=30000"], "multiple")]:
            flags = [f"--set=wss.{setting}" for setting in settings]
            self.assertIn(cause, self.profrun("-l", "wss", *flags, "--", "true", status=2).stderr)
