"""The wss lane's native method, on programs whose working set is known.

Other processes on the host raise the file and code figures, so most tests read the anonymous ones.
"""
import os

from support import build, caveat_kinds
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

    def test_threads_as_an_ordinary_user(self):
        self.become_ordinary_user()
        figures = self.hot_set("4M", "-t", 4, program=self.reachable(phases()), window="100ms")
        self.assert_holds(figures["anon_median"], 4 * MIB, SLACK)

    def test_child_processes_are_summed(self):
        self.assert_holds(self.hot_set("2M", "-p", 2)["anon_median"], 4 * MIB, 2 * SLACK)
        self.assertRegex(self.method()["processes"], "^up to 2")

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

    def test_the_series_follows_phases_and_the_footprint_has_its_own_execution(self):
        figures = self.measure(phases(), "-T", "32M", "-d", 250, "1M", "8M", footprint="yes")
        self.assertEqual(len(self.capture["executions"]), 2)
        self.assert_holds(min(self.curve("anon")[:2]), MIB, SLACK)
        self.assert_holds(max(self.curve("anon")[-2:]), 8 * MIB, SLACK)
        self.assert_holds(figures["anon_footprint"], 8 * MIB, SLACK)

    def test_the_budget_stretches_the_gaps(self):
        self.assertEqual(self.hot_set("16M", overhead="0.1%")["windows"], 1)
        self.assertIn("peak_is_lower_bound", self.caveats)

    def test_without_tracing(self):
        figures = self.hot_set("1M", "-p", 2, ptrace="no")
        self.assert_holds(figures["anon_median"], 2 * MIB, 2 * SLACK)
        self.assertIn("releases_unseen", self.caveats)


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
        figures = self.measure(program, "-T", "8M", "-n", 1, "1M")
        self.assert_holds(figures["anon_footprint"], 8 * MIB, 2 * SLACK)
        self.assertEqual(self.method()["region"], "the whole run")
        self.assertIn("static_binary", self.caveats)

    def test_pages_that_are_gone_by_the_end_count(self):
        self.become_ordinary_user()
        program = self.reachable(regions())
        for mode in ("unmapped", "discarded", "trimmed", "shrunk", "mapped_over", "in_child",
                     "spawned"):
            with self.subTest(mode):
                self.assert_holds(self.measure(program, mode)["anon_footprint"], 8 * MIB, 4 * SLACK)
        self.assert_holds(self.measure(program, "detached")["file_footprint"], 8 * MIB, 3 * MIB)

    def test_a_region_that_never_ends(self):
        for mode, status in ("exit_in_thread", 0), ("replaced", 0), ("killed", 1):
            with self.subTest(mode):
                figures = self.measure(regions(), mode, status=status)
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
        program = build("regions.c", "-O1", "-pthread", "-fsanitize=address")
        self.assert_holds(self.measure(program, "nested")["anon_footprint"], 8 * MIB, 2 * MIB)
        self.assertNotIn("workload_failed", self.caveats)
        run = self.run_lane("wss", program, "nested", status=1,
                            env={"ASAN_OPTIONS": "detect_leaks=1"})
        self.assertIn("ptrace_conflict", caveat_kinds(run.capture("wss")))

    def test_a_stopped_workload_stays_stopped_until_continued(self):
        self.measure("sh", "-ec", """
            sh -c 'kill -STOP $$; echo second >>order' &
            until grep -qi 'State:.t' /proc/$!/status && sleep 0.1 &&
                  grep -qi 'State:.t' /proc/$!/status; do :; done
            echo first >>order
            while kill -CONT $! 2>/dev/null && ! grep -q second order; do sleep 0.01; done""")
        self.assertEqual((self.dir / "order").read_text().split(), ["first", "second"])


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
