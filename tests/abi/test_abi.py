"""What was built against a released header goes on working."""
from support import SOURCE, Scenario, build, caveat_kinds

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
