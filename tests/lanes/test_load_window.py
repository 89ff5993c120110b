"""Under a `load`, perf and counters leave out the server's start-up and shutdown."""
import os

from support import Scenario, caveat_kinds
from support.sampled import shapes

# 120 ms and 5,000 faults before the load, as many during it, and as many after.
SERVER = """
trap '"$0" realigned; "$0" faults; touch stopped; exit' TERM
"$0" after_exec; "$0" faults; sleep 0.2; touch ready
read line <requests
"$0" signalled; "$0" faults; echo >answers
while :; do sleep 0.05; done
"""


class LoadWindow(Scenario):
    def serve(self, lane, **settings):
        for name in "requests", "answers", "ready", "stopped":
            (self.dir / name).unlink(missing_ok=True)
        for name in "requests", "answers":
            os.mkfifo(self.dir / name)
            (self.dir / name).chmod(0o666)
        self.result = self.run_catalog({"workloads": [{
            "name": "server", "command": ["sh", "-c", SERVER, str(self.reachable(shapes()))],
            "ready": "test -e ready", "load": "echo >requests; read line <answers", "runs": 0,
            "lanes": {lane: settings}}]})
        self.assertTrue((self.dir / "stopped").exists())
        capture = self.result.capture(lane)
        self.assertFalse({"includes_startup", "time_unsampled", "time_uncounted"}
                         & set(caveat_kinds(capture)), capture["caveats"])
        return capture["metrics"]

    def test_perf(self):
        for method in "timer", "events":
            metrics = self.serve("perf", method=method, min_samples=0)
            functions = {name for names, _ in self.result.stacks("perf") for name in names}
            self.assertIn("signalled", functions)
            self.assertFalse({"after_exec", "realigned"} & functions)
            self.assertTrue(100e6 < metrics["cpu_ns"] < 220e6, metrics)
        wall_ns = self.result.capture("perf")["executions"][0]["wall_ns"]
        self.assertLess(metrics["blocked_ns"], wall_ns + 100e6)

    def test_counters_as_root_and_as_an_ordinary_user(self):
        for prepare in lambda: None, self.become_ordinary_user:
            prepare()
            metrics = self.serve("counters", executions=1)
            self.assertTrue(118e6 < metrics["task_clock_ns"] < 220e6, metrics)
            self.assertTrue(5000 < metrics["page_faults"] < 6000, metrics)
