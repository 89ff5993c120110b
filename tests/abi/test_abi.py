"""What was built against a released header goes on working."""
from support import SOURCE, Scenario, build, caveat_kinds, load_lines

V1 = SOURCE / "tests/abi/v1"


class Released(Scenario):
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
