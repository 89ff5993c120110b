"""What was built against a released header goes on working."""
import subprocess

from support import SOURCE, Run, Scenario, build, caveat_kinds, load_lines
from support.timelines import load_timeline

V1 = SOURCE / "tests/abi/v1"
V2 = SOURCE / "tests/abi/v2"


class Version1(Scenario):
    def test_a_lane_of_abi_1(self):
        lane = build(V1 / "lane.c", "-shared", "-fPIC", name="released.so")
        run = self.run_with("--lane-path", lane.parent, "-l", "released", "-r", 0, "--", "true")
        capture, summary = run.capture("released"), run.summary("released")
        self.assertEqual((run.path / capture["capture_path"]).read_text(), "b::released.so\n" * 2)
        self.assertEqual((capture["tool_version"], caveat_kinds(capture)), ("9", ["old"]))
        self.assertEqual(summary["metrics"]["size"], {
            "value": 2048, "unit": "bytes", "better": "lower", "exact": True,
            "low": 1, "high": 4096})
        self.assertEqual(summary["tables"]["rows"]["rows"], [[2**64 - 1]])
        self.assertEqual(summary["series"]["line"], {
            "x_unit": "ns", "y_unit": "ratio", "x_name": "age",
            "curves": {"c": [[1, 0.25, None, None]]}})
        self.assertEqual(run.stacks("released"), [(["inner", "outer"], {"n": 7})])

    def marked(self, lane, **settings):
        return self.run_lane(lane, build(V1 / "marks.c"), settings=settings)

    def test_marks_of_an_arena(self):
        run = self.marked("memory")
        (report,) = run.path.glob("workloads/*/memory.report.jsonl")
        (pool,) = [row for row in load_lines(report)
                   if (row["kind"], row.get("name")) == ("memory", "released")]
        self.assertEqual([pool[key] for key in ("allocations", "frees", "high_water_live_bytes",
                                                "live_bytes")], [3, 2, 48, 10])

    def test_marks_of_a_region(self):
        footprint = self.marked("wss").capture("wss")["metrics"]["wss_data_footprint_bytes"]
        self.assertAlmostEqual(footprint, 4 << 20, delta=1 << 20)

    def test_marks_of_progress_and_latency(self):
        rows = self.marked("causal", duration="1s").summary("causal")["tables"]["points"]["rows"]
        self.assertEqual(sorted(row[:2] for row in rows),
                         [["request", "latency"], ["visit", "throughput"]])


class Version2(Scenario):
    def setUp(self):
        super().setUp()
        lane = build(V2 / "lane.c", "-shared", "-fPIC", name="released.so")
        self.lane = "--lane-path", lane.parent, "-l", "released"

    def test_a_lane(self):
        run = self.run_with(*self.lane, "-r", 0, "--", "true")
        summary = run.summary("released")
        ((own, module, offset, flags),) = summary["tables"]["answers"]["rows"]
        self.assertEqual((own, module.split("/")[-1], offset, flags), ("parse", "cat", 16, 2))
        self.assertEqual(summary["findings"], ["frame 1 is the user's, in ABI 2"])
        self.assertEqual(summary["titles"], {"own": "first own frame"})
        self.assertEqual({name: [key for key, value in metric.items() if value is True]
                          for name, metric in summary["metrics"].items()},
                         {"gated": ["gated"], "part.a": ["partial"], "part.b": ["upper_bound"]})
        timeline = load_timeline(run.path / summary["timelines"]["story"]["path"])
        self.assertEqual((timeline.header["left_out"], timeline.header["whole_from_ns"]), (6, 100))
        self.assertEqual([track.get("thread", track.get("name")) for track in timeline.tracks],
                         ["first", "second", "queue"])
        stack = ["malloc", "parse"]
        self.assertEqual(timeline.events, {
            "span": [{"track": 0, "time": 0, "duration": 4000, "name": "parse", "stack": stack}],
            "instant": [{"track": 0, "time": 1000, "name": "ready"}],
            "wake": [{"track": 0, "time": 1500, "duration": 1000, "woken": 1}],
            "sample": [{"track": 1, "time": 3000, "duration": 500, "stack": stack}],
            "counter": [{"track": 2, "time": 2000, "value": 9}]})

    def test_its_declared_metrics(self):
        said = self.profrun(*self.lane, "--gate", "released.gatd", "--", "true", status=2).stderr
        self.assertIn("released.gated", said)

    def test_it_leaves_out_the_start_up_of_a_server(self):
        run = self.run_catalog({"workloads": [{
            "name": "w", "runs": 0, "shell": ": >up; exec sleep 600", "ready": "test -e up",
            "load": "true"}]}, *self.lane)
        self.assertEqual(run.capture("released")["state"], "summary_written")
        self.assertEqual(caveat_kinds(run.capture("released")), [])

    def test_it_attaches(self):
        target = self.enterContext(subprocess.Popen(["sleep", "600"]))
        self.addCleanup(target.kill)
        self.profrun("attach", target.pid, "--for", "500ms", "-o", "run", *self.lane)
        (row,) = Run(self.dir / "run").summary("released")["tables"]["answers"]["rows"]
        self.assertEqual(row[1].split("/")[-1], "sleep")

    def test_marks_of_zones_counters_and_frames(self):
        metrics = self.run_lane("zones", build(V2 / "marks.c")).capture("zones")["metrics"]
        self.assertEqual([metrics[name] for name in (
            "request.count", "parse.count", "frame.loop.count", "counter.queue.min")],
            [5, 5, 4, -4])
