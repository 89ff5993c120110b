"""Lanes with a supervisor follow a server through its shutdown, though its shell dies first."""
from support import Scenario, build, caveat_kinds

BLOCK = 8 << 20


class Shutdown(Scenario):
    def capture(self, lane, options, **workload):
        workload = {"name": "server", "runs": 0, "lanes": {lane: options}, **workload}
        capture = self.run_catalog({"workloads": [workload]}).capture(lane)
        self.assertEqual(capture["state"], "summary_written", capture["caveats"])
        return capture

    def server(self, lane, **options):
        return self.capture(lane, options, shell=f"'{build('slow_shutdown.c')}' | cat",
                            stop_after="1s")["metrics"]

    def test_memory(self):
        metrics = self.server("memory")
        self.assertEqual(metrics["peak_bytes"], BLOCK)
        self.assertGreaterEqual(metrics["leaked_bytes"], BLOCK)

    def test_counters(self):
        self.assertGreater(self.server("counters", executions=1)["task_clock_ns"], 90e6)

    def test_perf(self):
        self.assertGreater(self.server("perf", min_samples=0, method="timer")["cpu_ns"], 50e6)

    def test_wss(self):
        self.assertGreaterEqual(self.server("wss", window="1min")["wss_anon_peak_bytes"], BLOCK)

    def test_a_shutdown_that_outlasts_the_tracer_is_reported(self):
        capture = self.capture("memory", {}, shell="(trap '' TERM; exec sleep 9); true",
                               stop_after="1s")
        self.assertIn("processes_left_behind", caveat_kinds(capture))

    def test_a_signal_from_the_workload_stops_nothing(self):
        capture = self.capture("counters", {"executions": 1}, shell="sleep 4 & kill -USR1 $PPID")
        self.assertIn("processes_left_behind", caveat_kinds(capture))
