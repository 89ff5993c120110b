"""The causal lane, live. Only what no load can change is checked here: where samples fall, and what
the experiments record. test_causal_profiles.py and the unit tests check what is made of those
records, and bench/bench_causal.py checks the gains."""
import ctypes.util
import os
import re
import subprocess
import unittest
from pathlib import Path

from support import PROFRUN, SOURCE, WORKLOADS, Scenario, build, load_json, need

VIEWER = Path("/usr/share/coz-profiler/viewer/js/profile.js")
# Prints what the viewer's own parser makes of a profile.
VIEWER_SCRIPT = """
const fs = require("fs"), warnings = [];
const Parser = eval(fs.readFileSync(process.argv[1], "utf8") + "\\nProfile");
const profile = new Parser(fs.readFileSync(process.argv[2], "utf8"), null, null, null,
                            title => warnings.push(title));
console.log(JSON.stringify({warnings, lines: profile.getSpeedupData(2).map(line => line.name)}));
"""
PERIOD_NS = 500_000


def marked(mark, source="causal_cases.c"):
    lines = (WORKLOADS / source).read_text().splitlines()
    (number,) = [i for i, line in enumerate(lines, 1) if f"MARK:{mark} " in line]
    return f"{source}:{number}"


def cases(*flags, **options):
    return build("causal_cases.c", "-O2", "-pthread", *(flags or ["-g"]), "-ldl", **options)


def records_in(path, kind):
    lines = [line.split("\t") for line in path.read_text().splitlines()]
    return [dict(field.split("=", 1) for field in fields[1:])
            for fields in lines if fields[0] == kind]


class Causal(Scenario):
    def profile(self, *command, env=None, **settings):
        settings = {"duration": "1ms", "experiment_time": "5ms", **settings}
        return self.run_lane("causal", *command, settings=settings, env=env)

    def records(self, run, kind):
        return records_in(run.path / run.capture("causal")["capture_path"], kind)

    def total(self, run, key):
        return sum(int(record[key]) for record in self.records(run, "runtime"))

    def shares(self, run):
        """Of all samples, in scope or not."""
        total = self.total(run, "samples")
        return {Path(record["location"]).name: int(record["count"]) / total
                for record in self.records(run, "samples")}

    def assert_invalid(self, run, kind, remedy):
        capture = run.capture("causal")
        self.assertEqual((capture["state"], capture["caveat_kind"]), ("evidence_invalid", kind))
        self.assertIn(remedy, capture["caveat_message"])

    def assert_delays_follow_samples(self, experiments):
        """A sample at either end may be counted on one side of it and paid on the other."""
        for record in experiments:
            speedup = float(record.get("placebo", record["speedup"]))
            least = (int(record["selected-samples"]) - 2) * speedup * PERIOD_NS
            self.assertGreaterEqual(int(record["delay"]), least, record)

    def test_experiments_alternate_with_baselines_and_placebos(self):
        run = self.profile(cases(), "calls", 500, speedup="50%")
        experiments = self.records(run, "experiment")
        self.assertEqual({(record["speedup"], record.get("placebo")) for record in experiments},
                         {("0", None), ("0.5", None), ("0", "0.5")})
        self.assert_delays_follow_samples(experiments)
        for record in self.records(run, "throughput-point"):
            self.assertGreaterEqual(int(record["delta"]), 4)

    def test_cozs_viewer_reads_the_profile(self):
        if not VIEWER.exists():
            raise unittest.SkipTest("coz-profiler is not installed")
        run = self.profile(cases(), "latency", 250)
        path = run.path / run.capture("causal")["capture_path"]
        seen = load_json(subprocess.check_output([need("node"), "-e", VIEWER_SCRIPT, VIEWER, path]))
        self.assertEqual(seen["warnings"], [])
        self.assertLessEqual({marked("REQUEST"), marked("IDLE")},
                             {Path(name).name for name in seen["lines"]})

    def test_time_in_libraries_goes_to_the_calling_line(self):
        for compiler in ("gcc", "clang"):
            for dwarf in ("-gdwarf-4", "-gdwarf-5"):
                with self.subTest(compiler=compiler, dwarf=dwarf):
                    program = cases(dwarf, "-fomit-frame-pointer", compiler=compiler)
                    run = self.profile(program, "calls", 60)
                    self.assertGreater(self.shares(run)[marked("CALLS")], 0.8)

    def test_a_standard_library_is_out_of_scope_wherever_it_is(self):
        shares = self.shares(self.profile(build("inlined_library.c", "-O1", "-g")))
        self.assertEqual({name.split(":")[0] for name in shares}, {"inlined_library.c"})

    def test_scope_decides_between_a_loaded_library_and_its_caller(self):
        command = cases(), "plugin", 60, cases("-g", "-DPLUGIN", "-shared", "-fPIC", name="w.so")
        self.assertGreater(self.shares(self.profile(*command))[marked("HOST")], 0.7)
        run = self.profile(*command, binaries="w.s?")
        self.assertGreater(self.shares(run)[marked("PLUGIN")], 0.7)
        run = self.profile(*command, binaries="*/w.so", granularity="function")
        self.assertGreater(self.shares(run)["plugin_work"], 0.7)

    def test_requests_are_counted_from_marks_and_from_coz(self):
        need("coz")
        for case in "latency", "coz_latency":
            with self.subTest(case):
                readings = self.records(self.profile(cases(), case, 100), "latency-point")
                self.assertEqual({record["name"] for record in readings}, {"request"})
                for record in readings:
                    self.assertAlmostEqual(int(record["arrivals"]), int(record["departures"]),
                                           delta=1)

    def test_a_program_without_points_is_measured_over_whole_runs(self):
        # The supervisor is run by hand, since the lane's number of runs depends on the clock.
        line, helpers = marked("A", "two_paths.c"), PROFRUN.parents[1] / "libexec/profrun"
        program = build("two_paths.c", "-O2", "-g", "-pthread", "-DNO_COZ")
        for _ in range(5):
            subprocess.run([helpers / "profrun-causal", "--profile=whole.coz", "--site-cache=sites",
                            "--binary=MAIN", f"--line={line}", "--speedup=0.5", "--", "env",
                            f"LD_PRELOAD={helpers}/libprofrun-causal.so", program, "-n", "2"],
                           cwd=self.dir, check=True, stdout=subprocess.DEVNULL, timeout=60)
        experiments = records_in(self.dir / "whole.coz", "experiment")
        self.assertEqual(len(experiments), 4)
        self.assertEqual({Path(record["selected"]).name for record in experiments}, {line})
        self.assertEqual({record["speedup"] for record in experiments}, {"0", "0.5"})
        self.assert_delays_follow_samples(experiments)

    def test_code_is_named_wherever_the_process_got_it(self):
        program = cases()
        loader = re.search(r"interpreter: (.*)]", subprocess.check_output(
            [need("readelf"), "-l", program], text=True))[1]
        commands = {"remapped": [program, "remapped", 60],
                    "by the loader": [loader, program, "rare", 60],
                    "deleted": [self.reachable(program), "deleted", 60]}
        for name, command in commands.items():
            with self.subTest(name):
                self.assertGreater(self.shares(self.profile(*command))[marked("RARE")], 0.7)

    def test_two_programs_from_one_path_keep_their_own_names(self):
        programs = [cases("-g", "-Wl,--build-id=none", f"-Drun_rare={name}", "-fno-inline")
                    for name in ("first", "second")]
        run = self.profile("sh", "-c", 'for p; do cp "$p" app; ./app rare 60; done', "sh",
                           *programs, granularity="function", binaries="*/app")
        for name in "first", "second":
            self.assertGreater(self.shares(run)[name], 0.3)

    def test_a_server_is_measured_under_its_load_alone(self):
        run = self.run_catalog({"workloads": [{
            "name": "server", "command": [cases(), "serve", 100], "runs": 0,
            "ready": "test -p requests", "load": "echo >requests; cat replies",
            "lanes": {"causal": {"duration": "1ms", "experiment_time": "5ms"}}}]})
        self.assertGreater(self.shares(run)[marked("CALLS")], 0.7)
        self.assertNotIn(marked("RARE"), self.shares(run))
        self.assertTrue(self.records(run, "experiment"))

    def test_a_hostile_program_runs_as_it_would_alone(self):
        jemalloc = ctypes.util.find_library("jemalloc")
        if not jemalloc:
            raise unittest.SkipTest("jemalloc is not installed")
        program = cases("-g", "-Wl,--no-as-needed", f"-l:{jemalloc}")
        for method in ("auto", "timer"):
            with self.subTest(method):
                run = self.profile(program, "hostile", 150, method=method,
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
                           100)
        self.assertGreater(self.shares(run)[marked("CALLS")], 0.7)
        self.assertEqual(self.total(run, "timer-threads"), 1)
        program, self.program = self.program, self.reachable(build("deny_perf.c"))
        process = self.profrun(program, "-l", "causal", "--set=causal.method=events", "--", "true")
        self.assertIn("permission_denied", process.stderr)

    def test_blocking_that_no_wrapper_sees_is_counted(self):
        run = self.profile(cases(), "hidden", 30)
        self.assertGreater(self.total(run, "unexplained"), self.total(run, "visits") * 500_000)

    def test_waits_between_threads_are_counted(self):
        run = self.profile(build("two_paths.c"), "-u", 2e4, "-n", 1000, "-w", "pipe")
        self.assertTrue(250 < self.total(run, "handovers") < 5000)

    def test_the_wait_of_an_idle_thread_that_another_stops_is_accounted_for(self):
        for case in "cancelled", "signalled", "forked":
            run = self.profile(build("causal_traps.c"), case, 60)
            self.assertLess(self.total(run, "unexplained"), self.total(run, "time") / 2, case)

    def test_missing_evidence_is_explained(self):
        self.assert_invalid(self.profile(cases("-g0"), "calls", 50), "no_debug_info", "-g")
        damaged = self.reachable(cases("-g", "-gz"))
        section = self.write("section", b"\1" + bytes(7) + b"\x10" + bytes(63))
        subprocess.run([need("objcopy"), f"--update-section=.debug_info={section}", damaged],
                       check=True)
        self.assert_invalid(self.profile(damaged, "calls", 50), "debug_info_unreadable",
                            ".debug_info")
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
            "name": "server", "command": [program], "runs": 0, "stop_after": "100ms",
            "lanes": {"causal": {"duration": "1ms"}}}]})
        self.assert_invalid(run, "too_few_visits", "stop_after")

    def test_a_sanitized_program_runs(self):
        run = self.profile(cases("-g", "-fsanitize=address"), "latency", 100)
        self.assertIn(marked("REQUEST"), self.shares(run))

    def test_the_example_keeps_its_names_when_stripped(self):
        program = self.reachable(PROFRUN.parents[1] / "libexec/profrun/example-pictures")
        subprocess.run([need("strip"), program], check=True)
        run = self.profile(program, granularity="function")
        self.assertLessEqual({"draw", "blur", "checksum"}, set(self.shares(run)))
