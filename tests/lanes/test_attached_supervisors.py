"""The supervisors of the perf and counters lanes, on a process that is already running."""
import json
import os
import subprocess
from pathlib import Path

from support import PROFRUN, Scenario
from support.processes import wait_until
from support.sampled import shapes


def is_waiting_with_events(pid):
    files = [os.path.realpath(link) for link in Path(f"/proc/{pid}/fd").iterdir()]
    return any("perf_event" in file for file in files) and \
        "State:\tS" in Path(f"/proc/{pid}/status").read_text()


class Attached(Scenario):
    def start(self, *argv, **options):
        process = self.enterContext(subprocess.Popen(argv, text=True, **options))
        self.addCleanup(process.kill)
        return process

    def watch(self, lane, name, *flags, until_it_ends):
        """Gives the lane's summary of the target's three parts of 120 ms."""
        target = self.start(shapes(), "awaited", stdin=subprocess.PIPE, stdout=subprocess.PIPE)
        target.stdout.readline()
        (supervisor,) = PROFRUN.parent.parent.glob(f"lib*/profrun/{name}")
        capture = self.dir / "capture"
        capture.unlink(missing_ok=True)
        watcher = self.start(supervisor, f"--capture={capture}", f"--attach={target.pid}", *flags)
        wait_until(lambda: is_waiting_with_events(watcher.pid))
        print(file=target.stdin, flush=True)
        self.assertEqual(target.stdout.readline(), "done\n")
        if not until_it_ends:
            watcher.terminate()
            self.assertEqual(watcher.wait(60), 0)
            self.assertIsNone(target.poll())
        target.stdin.close()
        self.assertEqual((watcher.wait(60), target.wait(60)), (0, 0))
        return json.loads(self.profrun("analyze", lane, capture, "--json").stdout)

    def test_present_and_future_threads_and_children_are_sampled(self):
        for until_it_ends in False, True:
            summary = self.watch("perf", "profrun-sampler", "--event=task-clock", "--frequency=999",
                                 "--stack-bytes=8192", "--adapt", until_it_ends=until_it_ends)
            total_ns = {row[0]: row[4] for row in summary["tables"]["functions_by_total"]["rows"]}
            for function in "in_parent", "deaf_thread", "in_child":
                self.assertTrue(80e6 < total_ns[function] < 180e6, total_ns)
            self.assertNotIn("briefly", total_ns)

    def test_they_are_counted_once(self):
        summary = self.watch("counters", "profrun-counters", "--events=task-clock",
                             until_it_ends=False)
        self.assertTrue(350e6 < summary["metrics"]["task_clock_ns"]["value"] < 470e6, summary)
