"""The wait lane, on programs that measure their own waits, so that the truth holds under load."""
import os
import re
import subprocess

from support import BUILD, Scenario, build, caveat_kinds, load_json, need
from support.comparing import row_of
from support.timelines import load_timeline

BUILDS = {"O2": ["-O2"], "O0": ["-O0"], "frame pointers": ["-O2", "-fno-omit-frame-pointer"],
          "static": ["-O2", "-static"]}
# In waits.c, what main does in each step, and what is then on the critical path.
ON_PATH = {"compute": "compute", "wait_for_lock": "hold_work", "wait_for_reply": "child_work",
           "wait_for_result": "helper_work", "nap": "nap"}


class Waits(Scenario):
    def profile(self, source, *args, flags=("-O2",), **options):
        program = self.reachable(build(source, *flags, "-g", "-pthread"))
        self.take(self.run_lane("wait", program, *args, **options))

    def take(self, run):
        self.run_folder = run
        self.assertEqual(run.capture("wait")["state"], "summary_written", run.stderr)
        self.summary = run.summary("wait")
        self.metrics = {name: entry["value"] for name, entry in self.summary["metrics"].items()}
        self.path = run.stacks("wait", "critical_path")
        self.assertEqual(sum(values["wall_ns"] for _, values in self.path),
                         self.metrics["critical_path_ns"])
        output = (run.path / run.record["artifact_root"] / "stdout.txt").read_text()
        self.measured = {name: float(ms) * 1e6
                         for name, ms in re.findall(r"^(\w+) ([\d.]+)", output, re.M)}

    def table(self, name):
        table = self.summary["tables"][name]
        return [dict(zip([column["name"] for column in table["columns"]], row))
                for row in table["rows"]]

    def on_path(self, *functions):
        return sum(values["wall_ns"] for stack, values in self.path if set(functions) & set(stack))

    def assert_on_path(self, function, tolerance=0.2):
        truth = self.measured[function]
        self.assertAlmostEqual(self.on_path(function) / truth, 1, delta=tolerance, msg=self.path)


class AsAnyUser:
    def test_each_step_of_the_main_thread_is_traced_to_its_cause(self):
        for name, flags in BUILDS.items():
            with self.subTest(name):
                self.profile("waits.c", 12, flags=flags)
                wall = self.metrics["critical_path_ns"]
                # A static program has no wrappers, so on a busy machine its wakers may be unknown.
                unknown = self.metrics["unexplained_ns"] / wall if name == "static" else 0
                for step, cause in ON_PATH.items():
                    self.assertAlmostEqual(self.on_path(step, cause) / wall,
                                           self.measured[step] / wall, delta=0.12 + unknown,
                                           msg=(step, self.path))
                self.assertGreater(self.on_path("hold_work") + unknown * wall, 0.1 * wall)
                # At the end main wakes the idler, and waits for it.
                self.assertLess(self.on_path("idle_wait"), 0.03 * wall + self.measured["ending"])
                self.assertLess(self.on_path("decoy_work"), 0.03 * wall)

    def test_blocked_stacks_are_whole_and_end_in_what_they_wait_on(self):
        for name, flags in BUILDS.items():
            with self.subTest(name):
                self.profile("waits.c", 6, flags=flags)
                wall = self.run_folder.stacks("wait", "wall")
                for function, leaf in (("wait_for_lock", "[lock shared_lock]"),
                                       ("wait_for_reply", "[pipe]"), ("nap", "[sleep]"),
                                       ("idle_wait", "[semaphore the_end]")):
                    stack, _ = max((row for row in wall if function in row[0]),
                                   key=lambda row: row[1]["blocked_ns"])
                    self.assertEqual(stack[0], leaf)
                    self.assertIn("idler" if function == "idle_wait" else "main", stack)
                for _, values in wall:
                    self.assertEqual(values.pop("wall_ns"), sum(values.values()))

    def test_the_path_crosses_joins_children_sockets_and_an_exit(self):
        for case in ("joins", "children", "signal_thread", "unix_socket", "tcp_socket",
                     "early_exit"):
            with self.subTest(case):
                self.profile("wait_cases.c", case)
                self.assert_on_path("work", 0.3)
                self.assertEqual(self.on_path("idle"), 0)

    def test_a_thread_that_sleeps_until_it_is_stopped_is_not_blamed(self):
        self.profile("wait_cases.c", "heartbeat")
        self.assert_on_path("long_nap", 0.3)

    def test_a_read_write_lock_names_its_waiter_and_holder(self):
        self.profile("wait_cases.c", "rwlock")
        self.assert_on_path("work", 0.3)
        lock = self.table("locks")[0]
        self.assertEqual((lock["lock"], lock["waiter"]), ("table_lock", "read_table"))
        self.assertIn("work", lock["holder"])
        self.assertIn(lock["waits"], range(1, 11))

    def test_sleeping_under_a_lock_is_said_in_words(self):
        self.profile("wait_cases.c", "global_lock")
        self.assert_on_path("flush_log")
        self.assertRegex(self.run_folder.stdout,
                         r"\d+% of the wall time is `flush_log` sleeping while it holds `hot_lock`")
        self.assertEqual(self.table("locks")[0]["holder"], "flush_log sleeping")


class AsThisUser(AsAnyUser, Waits):
    def test_a_lock_on_the_heap_goes_by_where_it_is_taken(self):
        self.profile("wait_cases.c", "heap_lock")
        self.assertEqual([lock["lock"] for lock in self.table("locks")][:1], ["taken in write_log"])

    def test_a_frame_of_variable_size_gets_no_stale_caller(self):
        for flags in (["-O0"], ["-O2", "-fno-omit-frame-pointer"]):
            self.profile("wait_cases.c", "stale_frames", flags=flags)
            self.assert_on_path("sleep_in_variable_frame")
            for stack, _ in self.path:
                self.assertFalse({"[sleep]", "stale_caller"} <= set(stack), stack)

    def test_a_comparison_names_the_added_sleep_and_no_idle_thread(self):
        program = self.reachable(build("wait_cases.c", "-O0", "-g", "-pthread"))
        process = self.profrun("compare", "--json", "-r", 6, "--warmup", 0, "-l", "wait", "-o", "r",
                               "--", "true", f"{program} stale_frames", status=3)
        changes = row_of(load_json(process.stdout)["comparison"], "wall_ns", lane=None)["changes"]
        named = [(change["function"], change["caller"]) for change in changes]
        self.assertIn(("[sleep]", "sleep_in_variable_frame"), named)
        self.assertNotIn("[signal]", dict(named))

    def test_a_comparison_names_an_added_lock(self):
        program = build("wait_cases.c", "-O2", "-g", "-pthread")
        process = self.profrun("compare", "--json", "-r", 6, "--warmup", 0, "-l", "wait", "-o", "r",
                               "--", "true", f"{program} global_lock", status=3)
        changes = row_of(load_json(process.stdout)["comparison"], "wall_ns", lane=None)["changes"]
        self.assertIn(("[sleep, holding hot_lock]", "flush_log"),
                      [(change["function"], change["caller"]) for change in changes])

    def test_the_process_that_held_up_a_build_is_named_without_its_environment(self):
        self.write("Makefile", "all: slow quick\nslow:\n\tsleep 0.6\nquick:\n\tsleep 0.05\n")
        self.take(self.run_lane("wait", need("make"), "-j2",
                                env={"TOKEN": "hunter2", "MAKEFLAGS": ""}))
        slowest = self.table("processes")[0]
        self.assertEqual(slowest["command"], "sleep 0.6")
        self.assertGreaterEqual(slowest["path_ns"], 0.59e9)
        self.assertGreaterEqual(slowest["end_ns"] - slowest["start_ns"], 0.6e9)
        for path in self.run_folder.path.rglob("*"):
            self.assertTrue(path.is_dir() or b"hunter2" not in path.read_bytes(), path)

    def test_a_go_program_has_whole_blocked_stacks(self):
        self.write("main.go", 'package main\nimport "syscall"\n//go:noinline\n'
                   "func nap() { syscall.Nanosleep(&syscall.Timespec{Nsec: 3e8}, nil) }\n"
                   "func main() { nap() }\n")
        subprocess.run([need("go"), "build", "main.go"], cwd=self.dir, check=True,
                       env={**os.environ, "GOCACHE": str(BUILD / "tests/built/go")})
        self.take(self.run_lane("wait", self.dir / "main"))
        stack, values = max(self.path, key=lambda row: row[1]["wall_ns"])
        self.assertEqual(stack[0], "[sleep]")
        self.assertLess(stack.index("main.nap"), stack.index("main.main"))
        self.assertGreater(values["wall_ns"], 0.29e9)
        self.assertIn("main.nap sleeping", [row["activity"] for row in self.table("activities")])

    def test_the_timeline_has_states_wakes_and_the_path(self):
        self.profile("wait_cases.c", "joins")
        entry = self.summary["timelines"]["threads"]
        timeline = load_timeline(self.run_folder.path / entry["path"])
        (path,) = [t["track"] for t in timeline.tracks if t.get("name") == "critical path"]
        spans = timeline.events["span"]
        self.assertAlmostEqual(sum(span["duration"] for span in spans if span["track"] == path),
                               self.metrics["critical_path_ns"], delta=0.1 * self.measured["work"])
        self.assertLessEqual({"running", "[thread]"}, {span["name"] for span in spans})
        self.assertTrue(timeline.events["wake"])
        self.assertTrue(any("work" in sample["stack"] for sample in timeline.events["sample"]))

    def test_a_workload_that_mostly_waits_is_pointed_to_the_lane(self):
        self.assertIn("-l wait", self.profrun("-r", 1, "-o", "out", "--", "sleep", 0.2).stdout)


class AsAnOrdinaryUser(AsAnyUser, Waits):
    def setUp(self):
        super().setUp()
        self.become_ordinary_user()


class WithoutPerfEvents(Waits):
    def setUp(self):
        super().setUp()
        self.become_ordinary_user()
        self.deny("perf_event_open")

    def test_the_path_is_traced_or_else_counted_as_unexplained(self):
        for case, function in (("children", "work"), ("joins", "work"), ("tcp_socket", "work"),
                               ("global_lock", "flush_log")):
            with self.subTest(case):
                self.profile("wait_cases.c", case)
                self.assertIn("states_polled", caveat_kinds(self.run_folder.capture("wait")))
                unplaced = self.metrics["unexplained_ns"] + sum(
                    values["wall_ns"] for stack, values in self.path if len(stack) == 1)
                self.assertGreater(self.on_path(function), 0)
                self.assertGreater(self.on_path(function) + unplaced, 0.6 * self.measured[function])
                self.assertEqual(self.on_path("idle"), 0)

    def test_a_sleep_that_ran_its_course_was_ended_by_no_other_thread(self):
        self.profile("wait_cases.c", "main_leaves")
        self.assertGreater(self.on_path("long_nap"), 0.5 * self.measured["long_nap"], self.path)

    def test_a_static_program_has_blocked_stacks(self):
        self.profile("wait_cases.c", "global_lock", flags=["-O2", "-static"])
        lock = self.table("locks")[0]
        self.assertEqual((lock["lock"], lock["waiter"], lock["holder"]),
                         ("hot_lock", "write_log", "flush_log sleeping"))
