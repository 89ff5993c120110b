"""A lane's fault costs one capture."""
import os
import signal
import subprocess
import time
from pathlib import Path

from support.lanes import LaneScenario

FAULTS = {
    "crash": ("lane_crashed", 'signal 11 (Segmentation fault) after printing "last words"'),
    "pipe": ("lane_crashed", "signal 13"),
    "kill_group": ("lane_crashed", "signal 15"),
    "exit0": ("lane_crashed", "exited with status 0"),
    "exit3": ("lane_crashed", "exited with status 3"),
    "flood_log": ("lane_flooded", "printed more than 64 MiB"),
    "flood_rows": ("lane_flooded", "more than 32 MiB"),
    "flood_caveats": ("lane_flooded", "caveats"),
    "wrong_operation": ("lane_misuse", "untimed(), which belongs in plan"),
    "unknown_option": ("lane_misuse", "option() for 'absent'"),
    "unknown_artifact": ("lane_misuse", "path() for 'absent'"),
    "wrong_width": ("lane_misuse", "2 values, but 'rows' has 1"),
    "wrong_shape": ("lane_misuse", "other than a series"),
    "profile_name": ("lane_misuse", "'../up'"),
    "no_state": ("lane_misuse", "returned 77"),
}


def eventually(condition):
    deadline = time.monotonic() + 30
    while not condition() and time.monotonic() < deadline:
        time.sleep(0.01)
    return condition()


def has_ended(pid):
    try:
        return Path(f"/proc/{pid}/stat").read_text().rpartition(")")[2].split()[0] == "Z"
    except OSError:
        return True


class Faults(LaneScenario):
    def setUp(self):
        super().setUp()
        self.install("faulty")

    def assert_fault(self, kind, words, *flags, status=1):
        summary, process = self.analyze("faulty", *flags, status=status)
        self.assertEqual((summary["state"], summary["failure"], summary["metrics"]),
                         ("tool_failed", kind, {}))
        self.assertIn(words, summary["caveats"][0]["message"])
        self.assertIn(words, process.stderr)

    def test_each_fault_is_named(self):
        for fault, (kind, words) in FAULTS.items():
            with self.subTest(fault):
                self.assert_fault(kind, words, "--fault", fault)

    def test_a_failure_with_no_reason_gets_one(self):
        self.assert_fault("lane_failed", "gave no reason", "--fault=no_reason", status=2)

    def test_the_timeout_option_bounds_each_operation(self):
        for fault, operation in ("hang", "plan"), ("stop", "summarize"):
            self.assert_fault("lane_timed_out", "did not finish within 300 ms",
                              "--fault", fault, "--in", operation, "--timeout=300ms")

    def test_odd_but_harmless_behaviour_costs_nothing(self):
        for fault in "close_all", "fork_and_return":
            summary, _ = self.analyze("faulty", "--fault", fault)
            self.assertEqual(summary["metrics"]["answer"]["value"], 42)

    def test_an_artifact_stays_in_its_folder_and_off_the_cores_files(self):
        for name in ("../up", "/tmp/x", "a/b", "..", "../", "result.json", "stderr.txt/",
                     "faulty.log", "other.summary.json", "x" * 256):
            with self.subTest(name):
                self.assert_fault("lane_misuse", "declared the artifact", "--fault=artifact",
                                  "--in=plan", f"--filename={name}")

    def test_the_log_keeps_both_ends_and_exists_only_if_written(self):
        self.analyze("faulty", "-o", "silent")
        self.assertEqual(os.listdir(self.dir / "silent"), ["faulty.summary.json"])
        self.analyze("faulty", "--fault=chatter", "-o", "loud")
        log = (self.dir / "loud/faulty.log").read_text()
        self.assertLess(len(log), 512 * 1024)
        self.assertRegex(log, r"(?s)\A0 x.*profrun left out.*\n99 x+\n\Z")

    def end_runner(self, fault, count, number):
        pids = self.write("pids", "")
        (self.dir / "tmp").mkdir()
        with subprocess.Popen([self.program, "analyze", "faulty", pids, "--lane-path=lanes",
                               "--fault", fault, "--pids", pids], cwd=self.dir,
                              env={**os.environ, "TMPDIR": str(self.dir / "tmp")}) as runner:
            started = eventually(lambda: len(pids.read_text().split()) == count)
            runner.send_signal(number)
        self.assertTrue(started)
        self.assertTrue(eventually(lambda: all(map(has_ended, pids.read_text().split()))))
        return runner.returncode

    def test_an_interrupt_ends_the_workers_group_and_leaves_no_folder(self):
        self.assertEqual(self.end_runner("hang_with_child", 2, signal.SIGTERM), 143)
        self.assertEqual(os.listdir(self.dir / "tmp"), [])

    def test_a_worker_and_its_child_die_with_the_runner(self):
        self.assertEqual(self.end_runner("hang_with_child", 2, signal.SIGKILL), -signal.SIGKILL)
