"""What the core notices about any lane: a changed workload, a hang, and which run is the median."""
import os

from support import build, caveat_kinds, need
from support.lanes import LaneScenario


class Guards(LaneScenario):
    def setUp(self):
        super().setUp()
        self.install("probe")

    def probe(self, script, *flags):
        run = self.run_with("-r", 1, "-l", "probe", *flags, "--", "sh", "-c", script)
        return run, run.capture("probe")

    def test_other_output_under_a_lane_is_told_and_kept(self):
        run, capture = self.probe('echo "answer ${PROBE_OUT:+wrong}"')
        self.assertEqual(caveat_kinds(capture), ["output_differs"])
        kept = run.path / run.record["artifact_root"] / "probe.stdout.txt"
        self.assertEqual(kept.read_text(), "answer wrong\n")

    def test_output_that_is_the_same_or_not_known_to_repeat_is_not(self):
        for script, *flags in ["echo same"], ["echo $$"], ["echo $$", "--warmup", 0]:
            self.assertEqual(caveat_kinds(self.probe(script, *flags)[1]), [])

    def test_a_hang_is_told_from_slowness(self):
        limit = "--set=probe.timeout=1s"
        _, hung = self.probe('[ -z "$PROBE_OUT" ] || exec sleep 600', limit)
        self.assertRegex(hung["caveat_message"], "All its threads were waiting.* hangs under this")
        _, slow = self.probe('while [ "$PROBE_OUT" ]; do :; done', limit)
        self.assertIn("still running. Raise the lane's `timeout`", slow["caveat_message"])

    def test_a_program_that_its_own_filter_kills_is_told_so(self):
        need("heaptrack")
        run = self.run_with("-r", 1, "-l", "heaptrack", "--", build("sandboxed.c"))
        capture = run.capture("heaptrack")
        self.assertEqual((run.record["status"], capture["state"], capture["caveat_kind"]),
                         ("ok", "tool_failed", "killed_by_seccomp"))

    def test_the_files_and_the_summary_are_those_of_the_median_run(self):
        self.install("reading")
        for values, median in ([50, 30, 10], 30), ([7, 1, 13, 2, 12, 3, 11, 4, 10, 5, 9, 6, 8], 7):
            self.write("values", "".join(f"{value}\n" for value in values))
            run = self.run_catalog({"workloads": [{
                "name": "w", "runs": 0, "lanes": ["reading"], "lane_runs": len(values),
                "shell": 'head -n 1 values > "$READING"; sed -i 1d values'}]})
            capture = run.capture("reading")
            self.assertEqual((capture["metrics"], capture["metric_runs"], capture["summary_run"]),
                             ({"value": median}, {"value": values}, values.index(median)))
            self.assertEqual(run.summary("reading")["metrics"]["value"]["value"], median)
            kept = run.path / capture["capture_path"]
            self.assertEqual(kept.read_text(), f"{median}\n")
            self.assertEqual([name for name in os.listdir(kept.parent) if name[0] == "."], [])
