"""A lane that repeats a workload must not mix its first execution with ones that skip the work."""
from support import Scenario, build, caveat_kinds


class Repeats(Scenario):
    def capture(self, lane, options=None, **keys):
        return self.run_catalog({"workloads": [{
            "name": "w", "command": [build("cached.c"), "{scratch}/done", 0, 200], "runs": 0,
            "lanes": {lane: options or {}}, **keys}]}).capture(lane)

    def test_perf_and_counters_keep_the_first_execution(self):
        # The first execution gives perf about 40 samples.
        sampling = {"frequency": 199, "adaptive": "no", "min_samples": 46, "max_time": "1min"}
        for lane, options, metric in [("perf", sampling, "cpu_ns"),
                                      ("counters", {"executions": 3}, "task_clock_ns")]:
            with self.subTest(lane):
                capture = self.capture(lane, options)
                self.assertIn("repeats_differ", caveat_kinds(capture))
                self.assertEqual(capture["metrics"]["executions"], 1)
                self.assertGreater(capture["metrics"][metric], 100e6)

    def test_the_remedies(self):
        for keys in {"reset": "rm {scratch}/done"}, {"runs": 1}:
            capture = self.capture("counters", {"executions": 2}, **keys)
            self.assertNotIn("repeats_differ", caveat_kinds(capture))
            self.assertEqual(capture["metrics"]["executions"], 2)

    def test_wss_gives_no_footprint(self):
        capture = self.capture("wss", {"window": "50ms"})
        self.assertIn("footprint_missing", caveat_kinds(capture))
        self.assertNotIn("wss_anon_footprint_bytes", capture["metrics"])
