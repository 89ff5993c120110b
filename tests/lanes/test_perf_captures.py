"""`profrun analyze perf` on a capture whose sums are known, and on damaged ones."""
import gzip
import json
import re

from support import DATA, Scenario

CAPTURE = (DATA / "perf/two_executions.jsonl").read_text()


class Captures(Scenario):
    def analyze(self, content):
        self.process = self.profrun("analyze", "perf", self.write("in", content), "--json")
        summary = json.loads(self.process.stdout)
        self.rows = {name: table["rows"] for name, table in summary["tables"].items()}
        return {name: metric["value"] for name, metric in summary["metrics"].items()}

    def test_counts_are_totals_and_times_are_means(self):
        self.assertEqual(self.analyze(CAPTURE), {
            "samples": 400, "lost_samples": 20, "truncated_stacks": 40, "executions": 2,
            "cpu_ns": 200e6, "unsampled_ns": 110e6, "unsampled_kernel_ns": 100e6,
            "off_cpu_ns": 55e6, "blocked_ns": 50e6, "preempted_ns": 5e6})
        self.assertEqual(self.rows["functions"], [["leaf", "[jit]", 150e6, 0.75, 150e6, 0.75, 300],
                                                  ["root", "[jit]", 50e6, 0.25, 180e6, 0.9, 100]])
        self.assertEqual([row[:3] for row in self.rows["threads"]],
                         [["app", "app", 180e6], ["app", "app #2", 20e6]])
        for kind in "lost_samples", "truncated_stacks", "kernel_time_unsampled":
            self.assertIn(kind, self.process.stderr)
        self.assertNotIn(" time_unsampled", self.process.stderr)

    def test_a_stack_that_ends_in_generated_code_gets_no_compiler_flag(self):
        self.analyze(re.sub(r'"cut":"\w+"', '"cut":"no_rule"', CAPTURE))
        self.assertIn("-XX:+PreserveFramePointer", self.process.stderr)
        self.assertNotIn("-fasynchronous", self.process.stderr)

    def test_many_light_samples_do_not_vouch_for_a_few_heavy_ones(self):
        self.analyze(CAPTURE)
        self.assertNotIn("few_samples", self.process.stderr)
        self.analyze(CAPTURE.replace('"samples":100', '"samples":2', 1))
        self.assertIn("few_samples", self.process.stderr)

    def test_a_cut_capture_keeps_its_whole_executions(self):
        first, second = CAPTURE.encode().split(b'{"end":true}\n', 1)
        packed = gzip.compress(first + b'{"end":true}\n') + gzip.compress(second)
        for content in CAPTURE[:-60], packed[:-60]:
            self.assertEqual(self.analyze(content)["executions"], 1)
            self.assertIn("capture_truncated", self.process.stderr)

    def test_damage_is_refused_with_its_line(self):
        for content, message in [
                ("", "holds no whole execution"),
                ("x" * ((1 << 20) + 1), "in:1: the line is longer"),
                (CAPTURE.replace('"stack":[0,1]', '"stack":[0,2]'), "in:6: this refers to a site"),
                (CAPTURE.replace('{"end"', '{"timed":[1,1,9]}\n{"end"'), "refers to a stack"),
                (CAPTURE.replace('{"end"', '{"timed":[1,1]}\n{"end"'), "three numbers"),
                (CAPTURE.replace('"thread":0', '"thread":7'), "in:6: this refers to a thread"),
                (CAPTURE.replace('"samples":100', '"samples":-1'), "'samples' must be"),
                (CAPTURE.replace('"weight":100000000', f'"weight":{2**63 - 1}'), "too large"),
                (CAPTURE.replace("task-clock", "cycles", 1), "but the first cycles")]:
            with self.subTest(message):
                process = self.profrun("analyze", "perf", self.write("in", content), status=2)
                self.assertIn(message, process.stderr)
