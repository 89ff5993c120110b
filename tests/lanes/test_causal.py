"""The causal lane, live. The machine may be busy, so these check only what load cannot change."""
import ctypes.util
import os
import subprocess
import unittest
from pathlib import Path

from support import PROFRUN, SOURCE, WORKLOADS, Scenario, build, caveat_kinds, load_json, need

VIEWER = Path("/usr/share/coz-profiler/viewer/js/profile.js")
# Prints what the viewer's own parser makes of a profile.
VIEWER_SCRIPT = """
const fs = require("fs"), warnings = [];
const Parser = eval(fs.readFileSync(process.argv[1], "utf8") + "\\nProfile");
const profile = new Parser(fs.readFileSync(process.argv[2], "utf8"), null, null, null,
                            title => warnings.push(title));
console.log(JSON.stringify({warnings, lines: profile.getSpeedupData(2).map(line => line.name)}));
"""
BUSY = {"cpu_contention", "disturbed_experiments"}


def marked(mark, source="causal_cases.c"):
    lines = (WORKLOADS / source).read_text().splitlines()
    (number,) = [i for i, line in enumerate(lines, 1) if f"MARK:{mark} " in line]
    return f"{source}:{number}"


def cases(*flags, **options):
    return build("causal_cases.c", "-O2", "-pthread", *(flags or ["-g"]), "-ldl", **options)


def trap(mark):
    return marked(mark, "causal_traps.c")


class Causal(Scenario):
    def profile(self, *command, env=None, **settings):
        """Repeats a run that the lane refused after a burst of load spoiled its experiments."""
        settings = {"duration": "1ms", "experiment_time": "10ms", **settings}
        for _ in range(3):
            run = self.run_lane("causal", *command, settings=settings, env=env)
            capture = run.capture("causal")
            if capture["state"] != "evidence_invalid" or not BUSY & set(caveat_kinds(capture)):
                break
        return run

    def gains(self, run):
        """At the highest speed-up that was tried."""
        self.assertEqual(run.capture("causal")["state"], "summary_written", run.stderr)
        curves = run.summary("causal")["series"]["speedup"]["curves"]
        return {name: curve[-1][1] for name, curve in curves.items()}

    def records(self, run, kind):
        text = (run.path / run.capture("causal")["capture_path"]).read_text()
        lines = [line.split("\t") for line in text.splitlines()]
        return [dict(field.split("=", 1) for field in fields[1:])
                for fields in lines if fields[0] == kind]

    def shares(self, run):
        """Of all samples, in scope or not."""
        total = sum(int(record["samples"]) for record in self.records(run, "runtime"))
        return {Path(record["location"]).name: int(record["count"]) / total
                for record in self.records(run, "samples")}

    def assert_invalid(self, run, kind, remedy):
        capture = run.capture("causal")
        self.assertEqual((capture["state"], capture["caveat_kind"]), ("evidence_invalid", kind))
        self.assertIn(remedy, capture["caveat_message"])

    def test_the_consumers_lines_rank_above_the_hottest(self):
        # With too few CPUs the producer's line really is worth speeding up. The lane says so.
        run = self.profile(build("pipeline.c"), "-n", 1500, "-u", 1e6, experiment_time="40ms",
                           speedup="75%")
        gains = self.gains(run)
        produce, decode, store = (gains[marked(mark, "pipeline.c")]
                                  for mark in ("PRODUCE", "DECODE", "STORE"))
        kinds = caveat_kinds(run.capture("causal"))
        if "cpu_contention" not in kinds and "disturbed_experiments" not in kinds:
            self.assertGreater(min(decode, store), produce)

    def test_cozs_viewer_reads_the_profile(self):
        if not VIEWER.exists():
            raise unittest.SkipTest("coz-profiler is not installed")
        run = self.profile(cases(), "latency", 400)
        path = run.path / run.capture("causal")["capture_path"]
        seen = load_json(subprocess.check_output([need("node"), "-e", VIEWER_SCRIPT, VIEWER, path]))
        self.assertEqual(seen["warnings"], [])
        self.assertLessEqual({marked("REQUEST"), marked("IDLE")},
                             {Path(name).name for name in seen["lines"]})
        again = load_json(self.profrun("analyze", "causal", path, "--json").stdout)
        self.assertEqual(again["series"], run.summary("causal")["series"])

    def test_time_in_libraries_goes_to_the_calling_line(self):
        for compiler in ("gcc", "clang"):
            for dwarf in ("-gdwarf-4", "-gdwarf-5"):
                with self.subTest(compiler=compiler, dwarf=dwarf):
                    program = cases(dwarf, "-fomit-frame-pointer", compiler=compiler)
                    run = self.profile(program, "calls", 150)
                    self.assertGreater(self.shares(run)[marked("CALLS")], 0.8)

    def test_scope_decides_between_a_loaded_library_and_its_caller(self):
        command = cases(), "plugin", 150, cases("-g", "-DPLUGIN", "-shared", "-fPIC", name="w.so")
        self.assertGreater(self.shares(self.profile(*command))[marked("HOST")], 0.7)
        run = self.profile(*command, binaries="w.s?")
        self.assertGreater(self.shares(run)[marked("PLUGIN")], 0.7)
        run = self.profile(*command, binaries="*/w.so", granularity="function")
        self.assertGreater(self.shares(run)["plugin_work"], 0.7)

    def test_only_the_line_inside_a_request_shortens_it(self):
        for case in ("latency", "coz_latency"):
            with self.subTest(case):
                if case == "coz_latency":
                    need("coz")
                run = self.profile(cases(), case, 1000, speedup="100%", experiment_time="20ms")
                gains = self.gains(run)
                self.assertIn("latency_ns", run.capture("causal")["metrics"])
                if "cpu_contention" not in caveat_kinds(run.capture("causal")):
                    self.assertGreater(gains[marked("REQUEST")], gains[marked("IDLE")])

    def test_a_program_without_points_is_measured_over_whole_runs(self):
        line = marked("A", "two_paths.c")
        run = self.profile(build("two_paths.c", "-O2", "-g", "-pthread", "-DNO_COZ"), "-n", 3,
                           duration="2s", location=line, speedup=0.5)
        self.assertEqual(list(self.gains(run)), [line])
        experiments = self.records(run, "experiment")
        self.assertEqual(len(experiments), len(self.records(run, "startup")) - 1)
        self.assertEqual({record["speedup"] for record in experiments}, {"0", "0.5"})
        for record in experiments:
            least = int(record["selected-samples"]) * float(record["speedup"]) * 500_000
            self.assertGreaterEqual(int(record["delay"]), least)

    def test_a_hostile_program_runs_as_it_would_alone(self):
        jemalloc = ctypes.util.find_library("jemalloc")
        if not jemalloc:
            raise unittest.SkipTest("jemalloc is not installed")
        program = cases("-g", "-Wl,--no-as-needed", f"-l:{jemalloc}")
        for method in ("auto", "timer"):
            with self.subTest(method):
                run = self.profile(program, "hostile", 400, method=method,
                                   env={"MALLOC_CONF": "background_thread:true"})
                self.assertEqual((run.path / run.record["stdout_path"]).read_text(),
                                 "urgent=1 interruptions=0 first_fd=3\n")
                self.assertIn(marked("HOSTILE"), self.shares(run))
                self.assertIn(marked("CHILD"), self.shares(run))

    def assert_waits(self, excused=(), paid=()):
        program = build("causal_waits.c", "-O2", "-pthread", f"-I{SOURCE}", "-ldl")
        os.symlink(PROFRUN.parents[1] / "libexec/profrun/libprofrun-causal.so", self.dir / "r.so")
        output = subprocess.check_output([program, "./r.so", *excused, *paid], cwd=self.dir,
                                         text=True, timeout=60)
        self.assertEqual(output.splitlines(),
                         [f"{way} excused" for way in excused] + [f"{way} paid" for way in paid])

    def test_only_a_thread_woken_from_inside_is_excused(self):
        self.assert_waits(
            excused=["sem", "cond", "futex", "pipe", "unix", "tcp", "udp", "eventfd", "poll-pipe",
                     "select-unix", "epoll-tcp", "sleep-signal", "clock-sleep-signal",
                     "thrd-sleep-signal", "pipe-signal"],
            paid=["pipe-outside", "tcp-outside", "timerfd", "poll-timerfd", "epoll-tcp-outside"])

    def test_a_thread_can_be_woken_while_it_pays_after_a_timeout(self):
        calls = ("sem", "cond", "cond-destroyed", "cnd", "futex", "futex-deadline",
                 "futex-changed", "poll", "select", "epoll", "nano-sleep-signal",
                 "clock-sleep-signal", "thrd-sleep-signal")
        self.assert_waits(excused=[f"late-{call}" for call in calls])

    def test_a_debt_from_before_a_wait_is_not_excused(self):
        self.assert_waits(paid=["owing-pipe", "owing-poll-pipe", "owing-recv-udp"])

    def test_a_signal_ends_the_wait_of_a_thread_in_debt(self):
        calls = "sleep", "pause", "poll", "select", "epoll", "pipe", "recv-udp", "accept"
        self.assert_waits(paid=[f"owing-{call}-signal" for call in calls])

    def test_an_ordinary_user_without_perf_events_gets_the_timer(self):
        self.become_ordinary_user()
        run = self.profile(self.reachable(build("deny_perf.c")), self.reachable(cases()), "calls",
                           400)
        self.assertIn(marked("CALLS"), self.gains(run))
        self.assertIn("timer_fallback", caveat_kinds(run.capture("causal")))
        program, self.program = self.program, self.reachable(build("deny_perf.c"))
        process = self.profrun(program, "-l", "causal", "--set=causal.method=events", "--", "true")
        self.assertIn("permission_denied", process.stderr)

    def test_unseen_blocking_gets_a_caveat(self):
        run = self.profile(cases(), "hidden", 100)
        self.assertIn("unaccounted_blocking", caveat_kinds(run.capture("causal")))

    def doubts(self, *arguments, **settings):
        self.result = self.profile(build("causal_traps.c"), *arguments, **settings)
        capture = self.result.capture("causal")
        self.assertEqual(capture["state"], "summary_written", capture["caveats"])
        return set(caveat_kinds(capture))

    def test_placebos_tell_a_deadline_from_a_nap(self):
        settings = {"speedup": "50%", "experiment_time": "25ms"}
        self.assertTrue(self.doubts("paced", 350, **settings) & {"outside_pacing", *BUSY})
        placebos = [r for r in self.records(self.result, "experiment") if "placebo" in r]
        self.assertEqual({(r["speedup"], r["placebo"]) for r in placebos}, {("0", "0.5")})
        found = self.doubts("napping", 350, **settings)
        self.assertTrue("outside_pacing" not in found or found & BUSY)
        self.assertNotIn("frequent_waits", found)

    def test_a_queue_with_no_limit_gets_a_caveat(self):
        found = self.doubts("queue", 1000, location=trap("QUEUE"), speedup="100%",
                            experiment_time="25ms")
        self.assertTrue(found & {"unsettled_queue", *BUSY})

    def test_threads_that_meet_often_get_a_caveat(self):
        for steps, rounds in (2e4, 10000), (8e6, 60):
            run = self.profile(build("two_paths.c"), "-u", steps, "-n", rounds, "-w", "pipe")
            handovers = int(self.records(run, "runtime")[0]["handovers"])
            self.assertTrue(rounds / 4 < handovers < 5 * rounds, handovers)
            if steps < 1e5 or run.capture("causal")["state"] == "summary_written":
                self.assertEqual("frequent_waits" in caveat_kinds(run.capture("causal")),
                                 steps < 1e5)

    def test_a_line_that_also_runs_before_the_first_visit_gets_a_caveat(self):
        self.assertIn("untried_phase", self.doubts("setup", 400, location=trap("SETUP")))

    def test_time_before_the_first_request_does_not_dilute_a_gain_in_latency(self):
        if not self.doubts("late", 400, speedup="100%") & BUSY:
            self.assertAlmostEqual(self.gains(self.result)[trap("LATE")], 1, delta=0.25)

    def test_an_idle_thread_that_another_stops_owes_nothing(self):
        for case in "cancelled", "signalled", "forked":
            run = self.profile(build("causal_traps.c"), case, 25, duration="1s", speedup="100%")
            found = set(caveat_kinds(run.capture("causal")))
            self.assertLess(sum(int(r["unexplained"]) for r in self.records(run, "runtime")), 3e8)
            if not found & {"too_few_experiments", *BUSY}:
                self.assertGreater(self.gains(run)[trap("WATCHED")], 0.6, case)

    def test_work_out_of_scope_gets_a_caveat(self):
        run = self.profile("sh", "-c", '"$0" calls 300; "$1" rare 300', cases(), cases("-g0"))
        self.assertIn("code_out_of_scope", caveat_kinds(run.capture("causal")))

    def test_missing_evidence_is_explained(self):
        self.assert_invalid(self.profile(cases("-g0"), "calls", 50), "no_debug_info", "-g")
        self.assert_invalid(self.profile(cases(), "calls", 50, sources="other/*.c"),
                            "no_samples", "'sources'")
        self.assert_invalid(self.profile(cases(), "calls", 50, location="causal_cases.c:1"),
                            "no_samples", "causal_cases.c:1")
        self.assert_invalid(self.profile(cases(), "rare", 50), "too_few_visits", "whole_runs")
        self.assert_invalid(self.profile(cases(), "rare", 50, whole_runs="yes"),
                            "too_few_experiments", "PROFRUN_PROGRESS")
        static = build("two_paths.c", "-O2", "-g", "-pthread", "-static", "-DNO_COZ")
        self.assert_invalid(self.profile(static, "-n", 1, duration="1min"), "static_binary",
                            "dynamically")

    def test_runs_that_the_clock_ends_are_not_measured_whole(self):
        program = build("two_paths.c", "-O2", "-g", "-pthread", "-DNO_COZ")
        run = self.run_catalog({"workloads": [{
            "name": "server", "command": [program], "runs": 0, "stop_after": "300ms",
            "lanes": {"causal": {"duration": "1ms"}}}]})
        self.assert_invalid(run, "too_few_visits", "stop_after")

    def test_a_sanitized_program_runs(self):
        run = self.profile(cases("-g", "-fsanitize=address"), "latency", 150)
        self.assertIn(marked("REQUEST"), self.shares(run))

    def test_the_example_keeps_its_names_when_stripped(self):
        program = self.reachable(PROFRUN.parents[1] / "libexec/profrun/example-pictures")
        subprocess.run([need("strip"), program], check=True)
        run = self.profile(program, granularity="function")
        self.assertLessEqual({"draw", "blur", "checksum"}, set(self.gains(run)))
