"""profrun attach, on processes that the tests start."""
import os
import random
import re
import signal
import subprocess
import time
import unittest

from support import Run, build, caveat_kinds, need
from support.lanes import LaneScenario
from support.processes import start, survivors, wait_until

SECRET = "a secret in the environment"


class Attach(LaneScenario):
    def start(self, *argv, **options):
        process = subprocess.Popen(argv, stdin=subprocess.PIPE, stdout=subprocess.PIPE,
                                   cwd=self.dir, **{**self.process_options, **options})
        self.addCleanup(process.communicate)
        self.addCleanup(process.kill)
        return process

    def start_target(self, *prefix, **options):
        target = self.start(*prefix, self.reachable(build("attached.c")),
                            env={**os.environ, "TOKEN": SECRET}, **options)
        self.assertEqual(target.stdout.readline(), b"ready\n")
        return target

    def assert_unharmed(self, target):
        target.stdin.close()
        target.stdin = None
        self.assertEqual(target.wait(30), 0)

    def attach(self, pid, *flags, **options):
        process = self.profrun("attach", pid, "-o", "run", *flags, **options)
        return Run(self.dir / "run", process)

    def start_profrun(self, pid, folder, *flags):
        return start(self, "attach", pid, "-o", folder, *flags)

    def is_watching(self):
        logs = self.dir.glob("run/workloads/*/wait.intervals.bin")
        return any(path.stat().st_size for path in logs)

    def assert_whole(self, run, *lanes):
        self.assertEqual((run.info["status"], run.record["status"], run.record["scope"]),
                         ("complete", "ok", "attached"))
        self.assertEqual({c["kind"]: c["state"] for c in run.record["captures"]},
                         dict.fromkeys(lanes, "summary_written"))
        self.assertTrue((run.path / "report.html").exists())

    def functions(self, run, lane, profile):
        return {function for stack, _ in run.stacks(lane, profile) for function in stack}

    def refusal(self, *args, **options):
        process = self.profrun("attach", *args, status=2, **options)
        self.assertFalse((self.dir / "profrun-out").exists())
        return process.stderr


class Endings(Attach):
    def test_every_lane_watches_an_ordinary_users_process_for_a_time(self):
        self.become_ordinary_user()
        target = self.start_target()
        run = self.attach(target.pid, "--for", "1s", "-l", "perf,wait,counters,wss")
        self.assert_whole(run, "perf", "wait", "counters", "wss")
        self.assertLessEqual({"in_new_thread", "in_new_child"}, self.functions(run, "perf", "cpu"))
        self.assertLessEqual({"idle", "main", "[sleep]"}, self.functions(run, "wait", "wall"))
        self.assertGreater(run.capture("counters")["metrics"]["task_clock_ns"], 0)
        self.assertGreaterEqual(run.capture("wss")["metrics"]["wss_data_peak_bytes"], 4 << 20)
        for path in run.path.rglob("*"):
            self.assertTrue(path.is_dir() or SECRET.encode() not in path.read_bytes(), path)
        self.assert_unharmed(target)

    def test_a_remedy_is_one_that_attaching_allows(self):
        run = self.attach(self.start_target().pid, "--for", "300ms", "-l", "perf", "--set",
                          "perf.frequency=100", "--set", "perf.adaptive=no", "--set",
                          "perf.kernel=no", status=None)
        said = " ".join(caveat["message"] for caveat in run.capture("perf")["caveats"])
        self.assertIn("Attach", said)
        self.assertNotRegex(said, "timer|min_samples")

    def test_ctrl_c_gives_a_whole_run(self):
        target = self.start_target()
        profrun = self.start_profrun(target.pid, "run")
        wait_until(self.is_watching)
        profrun.send_signal(signal.SIGINT)
        self.assertEqual(profrun.wait(60), 0)
        self.assert_whole(Run(self.dir / "run"), "perf", "wait")
        self.assert_unharmed(target)

    def test_the_end_of_the_process_gives_a_whole_run(self):
        target = self.start_target()
        profrun = self.start_profrun(target.pid, "run")
        wait_until(self.is_watching)
        self.assert_unharmed(target)
        self.assertEqual(profrun.wait(60), 0)
        self.assert_whole(Run(self.dir / "run"), "perf", "wait")

    def test_killing_profrun_at_any_moment_harms_nothing(self):
        target = self.start_target()
        moments = random.Random(19)
        for number in range(100):
            if number == 0:  # On a slow machine every random moment may come before it watches.
                profrun = self.start_profrun(target.pid, "run")
                wait_until(self.is_watching)
            else:
                profrun = self.start_profrun(target.pid, f"run-{number}", "--for", "50ms",
                                             "-l", "perf,wait,counters,wss")
                time.sleep(moments.random() ** 3 * 0.3)
            profrun.kill()
            profrun.communicate()
            with open(f"/proc/{target.pid}/stat") as stat:
                self.assertNotIn(stat.read().rsplit(")")[1][1], "TtZ")
        self.assertTrue(self.is_watching(), "the first was killed with its log unfinished")
        self.assert_unharmed(target)
        wait_until(lambda: not survivors(self))


class Figures(Attach):
    def test_the_known_shares_of_a_running_program(self):
        self.become_ordinary_user()
        target = self.start(self.reachable(build("waits.c")), "60")
        run = self.attach(target.pid, "-l", "wait")
        measured = {name: float(ms) for name, ms in
                    re.findall(r"(\w+) ([\d.]+)", target.stdout.read().decode())}
        metrics = run.capture("wait")["metrics"]
        unknown = metrics["unexplained_ns"] / metrics["critical_path_ns"]
        for step, cause in (("compute", "compute"), ("wait_for_lock", "hold_work"),
                            ("wait_for_reply", "child_work"), ("nap", "nap")):
            on_path = sum(values["wall_ns"] for stack, values in run.stacks("wait", "critical_path")
                          if {step, cause} & set(stack))
            self.assertIn(cause, self.functions(run, "wait", "critical_path"))
            self.assertAlmostEqual(on_path / metrics["critical_path_ns"],
                                   measured[step] / sum(measured.values()), delta=0.1 + unknown)

    def test_a_process_in_a_container_has_its_names(self):
        if os.geteuid() != 0:
            raise unittest.SkipTest("only root can make a container here")
        (self.dir / "inside").mkdir()
        script = (f"mount -t tmpfs none inside && cp {build('attached.c')} inside && "
                  "exec inside/attached")
        outer = self.start(need("unshare"), "--pid", "--mount", "--kill-child", "sh", "-c", script)
        self.assertEqual(outer.stdout.readline(), b"ready\n")
        with open(f"/proc/{outer.pid}/task/{outer.pid}/children") as children:
            run = self.attach(children.read().split()[0], "--for", "700ms")
        self.assertIn("in_new_thread", self.functions(run, "perf", "cpu"))
        self.assertIn("idle", self.functions(run, "wait", "wall"))
        self.assert_unharmed(outer)

    def test_without_perf_events_the_wait_lane_goes_on_alone(self):
        target = self.start_target()
        self.deny("perf_event_open")
        self.assertIn("Only perf events", self.refusal(target.pid, "-l", "perf"))
        run = self.attach(target.pid, "--for", "400ms")
        self.assert_whole(run, "wait")
        self.assertIn("leaving out the perf lane", run.stderr)
        self.assertIn("states_polled", caveat_kinds(run.capture("wait")))
        self.assertLessEqual({"idle", "work"}, self.functions(run, "wait", "wall"))

    def test_a_strangers_lane_can_attach(self):
        self.install("attaching")
        target = self.start_target()
        run = self.attach(target.pid, "--for", "300ms", "-l", "attaching")
        self.assertEqual(run.capture("attaching")["metrics"], {"watched_pid": target.pid})


class Refusals(Attach):
    def test_each_names_its_cause_before_anything_starts(self):
        target = self.start_target()
        thread = max(map(int, os.listdir(f"/proc/{target.pid}/task")[:2]))
        with open("/proc/sys/kernel/pid_max") as limit:
            absent = int(limit.read())
        for args, cause in (([absent], "there is no process"), (["redis"], "is no process id"),
                            ([], "name one process"), ([thread], f"of process {target.pid}"),
                            ([os.getpid()], "would profile itself"),
                            ([target.pid, "--for", "soon"], "--for"),
                            ([target.pid, "-l", "perf,massif"], "massif lane cannot attach"),
                            ([target.pid, "-l", "wss", "--set", "wss.ptrace=yes"], "natively")):
            self.assertIn(cause, self.refusal(*args))

    def test_another_users_process(self):
        if os.geteuid() != 0:
            raise unittest.SkipTest("it takes root to be two users")
        target = self.start_target()
        self.become_ordinary_user()
        self.assertIn("belongs to another user (uid 0); run profrun as that user, or as root",
                      self.refusal(target.pid))
