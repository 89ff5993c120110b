"""profrun analyze causal, on both of Coz's formats.

In causal/small.*, 100 items take 100 ms. With parse.c:10 twice as fast they take 80 ms, with
app/util.c:20 still 100, and with lib/util.c:20 90; that line is active for half of the run.
"""
import re

from support import DATA, Scenario, load_json

SMALL = DATA / "causal/small.coz"


class Profiles(Scenario):
    def analyze(self, path, *options):
        return load_json(self.profrun("analyze", "causal", path, "--json", *options).stdout)

    def gains(self, path, *options):
        rows = self.analyze(path, *options)["tables"]["gains"]["rows"]
        return [(row[0], round(row[1], 4)) for row in rows]

    def refusal(self, content):
        process = self.profrun("analyze", "causal", self.write("bad.coz", content), status=None)
        self.assertNotEqual(process.returncode, 0)
        return process.stderr

    def test_lines_are_ranked_and_corrected_for_phases(self):
        self.assertEqual(self.gains(SMALL),
                         [("parse.c:10", 0.2), ("lib/util.c:20", 0.05), ("app/util.c:20", 0)])
        summary = self.analyze(SMALL)
        self.assertEqual(summary["metrics"]["experiments"]["value"], 10)
        self.assertEqual(summary["metrics"]["period_ns"]["value"], 1e6)
        curve = summary["series"]["speedup"]["curves"]["parse.c:10"]
        self.assertEqual([(x, round(y, 4)) for x, y, *_ in curve],
                         [(0, 0), (0.25, 0.1), (0.5, 0.2)])
        self.assertEqual([row[5] for row in summary["tables"]["gains"]["rows"]],
                         ["speed it up", "tried only once: measure longer", "leave it: no gain"])

    def test_latency_follows_littles_law(self):
        self.assertEqual(self.gains(SMALL, "--point", "request")[0], ("parse.c:10", 0.6))
        summary = self.analyze(SMALL, "--point", "request")
        self.assertEqual(summary["metrics"]["latency_ns"]["value"], 8e6)

    def test_every_spelling_reads_the_same(self):
        text = SMALL.read_text()
        spellings = {
            "json": (DATA / "causal/small.jsonl").read_text(),
            "windows": "\ufeff" + text.replace("\n", "\r\n\r\n"),
            "unfinished": text.rstrip("\n"),
            "old": text.replace("throughput-point", "progress-point\ttype=source") + "shutdown\n",
        }
        for name, content in spellings.items():
            with self.subTest(name):
                self.assertEqual(self.gains(self.write(name, content)), self.gains(SMALL))

    def test_incomplete_sample_counts_inflate_no_gain(self):
        old = self.write("old.coz", SMALL.read_text().replace("samples=50", "samples=1"))
        self.assertEqual(self.gains(old)[0], ("parse.c:10", 0.2))

    def test_a_gain_that_could_be_anything_is_absent(self):
        wild = SMALL.read_text().replace("duration=80000000", "duration=900000000", 1)
        rows = self.analyze(self.write("wild.coz", wild))["tables"]["gains"]["rows"]
        self.assertIn(["parse.c:10", None, "too noisy: measure longer"],
                      [[row[0], row[1], row[5]] for row in rows])
        self.assertIn("wide_intervals", self.profrun("analyze", "causal", "wild.coz").stderr)
        self.assertEqual(self.profrun("analyze", "causal", SMALL).stderr, "")

    def doubts(self, placebo_ms=100, samples_at_half=400, line_samples=2400, point="p", **totals):
        """Of two busy threads, in the lane's own format. The defaults are those of a sound one."""
        def experiment(speedup, ms, samples, more=""):
            return (f"experiment\tselected=a.c:1\tspeedup={speedup}\tduration={ms}e6\t"
                    f"selected-samples=200\tall-samples={samples}\tdelay={speedup * 1e8}{more}\n"
                    f"throughput-point\tname={point}\tdelta=100\n")
        turn = (experiment(0, 100, 400) + experiment(0.5, 70, samples_at_half) +
                experiment(0, placebo_ms, 400, "\tplacebo=0.5"))
        totals = {"time": 15e8, "period": 5e5, "processes": 1, "samples": 2400, "cpu": 12e8,
                  "running": 12e8, **totals}
        runtime = "".join(f"\t{key}={value}" for key, value in totals.items())
        text = (f"startup\ttime=1\n{turn * 4}runtime{runtime}\n"
                f"samples\tlocation=a.c:1\tcount={line_samples}\n")
        process = self.profrun("analyze", "causal", self.write("own.coz", text))
        return re.findall(r"\[(\w+)]$", process.stderr, re.MULTILINE)

    def test_each_sign_of_a_false_gain_has_its_caveat(self):
        self.assertEqual(self.doubts(), [])
        self.assertEqual(self.doubts(placebo_ms=80), ["outside_pacing"])
        self.assertEqual(self.doubts(placebo_ms=130), ["unaccounted_blocking"])
        self.assertEqual(self.doubts(samples_at_half=340), ["unsettled_queue"])
        self.assertEqual(self.doubts(handovers=5000), ["frequent_waits"])

    def test_each_loss_of_time_or_samples_has_its_caveat(self):
        self.assertEqual(self.doubts(queued=6e8), ["cpu_contention"])
        self.assertEqual(self.doubts(unexplained=6e8), ["unaccounted_blocking"])
        self.assertEqual(self.doubts(cpu=20e8), ["time_unsampled"])
        self.assertEqual(self.doubts(timer_threads=1), ["timer_fallback"])
        self.assertEqual(self.doubts(unplaced_samples=400), ["truncated_stacks"])
        self.assertEqual(self.doubts(samples=5000), ["code_out_of_scope"])
        self.assertEqual(self.doubts(line_samples=9000, samples=9000), ["untried_phase"])
        self.assertEqual(self.doubts(line_samples=9000, samples=9000, point="whole run"), [])

    def test_a_shortage_of_cpus_is_not_taken_for_outside_pacing(self):
        self.assertEqual(self.doubts(placebo_ms=80, queued=6e8), ["cpu_contention"])

    def test_cozs_negative_durations_are_left_out(self):
        wrapped = ("experiment\tselected=/src/app/parse.c:10\tspeedup=0.50\t"
                   "duration=18446744000000000000\tselected-samples=0\n"
                   "throughput-point\tname=item\tdelta=1\n")
        path = self.write("wrapped.coz", SMALL.read_text() + wrapped * 3)
        self.assertEqual(self.gains(path), self.gains(SMALL))
        (caveat,) = self.analyze(path)["caveats"]
        self.assertEqual(caveat["kind"], "negative_durations")
        self.assertIn("3 experiments", caveat["message"])

    def test_runs_add_up(self):
        twice = self.write("twice.coz", SMALL.read_text() * 2)
        self.assertEqual(self.gains(twice), self.gains(SMALL))

    def test_a_number_that_may_have_been_cut_is_left_out(self):
        text = SMALL.read_text()
        cut = self.write("cut.coz", text[:text.rindex("delta=100") + len("delta=1")])
        self.assertEqual(self.gains(cut)[0], ("parse.c:10", 0.2))
        self.assertIn("capture_truncated", self.profrun("analyze", "causal", cut).stderr)

    def test_errors_name_the_file_line_and_cause(self):
        start = "startup\ttime=1\nexperiment\tselected=a.c:1\t"
        for content, message in [
            (start + "speedup=0,5\tduration=9\n", "bad.coz:2: 'speedup' must be a number"),
            (start + "speedup=50\tduration=9\n", "bad.coz:2: 'speedup' is a fraction"),
            (start + "speedup=0.5\n", "bad.coz:2: the record has no 'duration'"),
            ("throughput-point\tname=p\tdelta=1\n", "bad.coz:1: the point 'p' follows no"),
            ("main;work 12\n", "bad.coz:1: 'main;work 12' is no record"),
            ('{"type":"startup"}\n{"type":\n\n', "bad.coz:2"),
            ("startup\ttime=1\rruntime\ttime=5\r\r", "bad.coz:1: the lines end in CR alone"),
            ("startup\ttime=1\rruntime\ttime=5\n", "bad.coz:1: a carriage return"),
            ("x" * 70000 + "\n", "bad.coz:1: the line is longer"),
            ("startup\ttime=1\nruntime\ttime=5\n", "0 experiments give no gain"),
        ]:
            with self.subTest(message):
                self.assertIn(message, self.refusal(content))

    def test_an_unknown_point_lists_the_known(self):
        process = self.profrun("analyze", "causal", SMALL, "--point", "reqest", status=None)
        self.assertIn("there are: /src/app/main.c:90, request", process.stderr)
        self.assertIn("unknown_point", process.stderr)
