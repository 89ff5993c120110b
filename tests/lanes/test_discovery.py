"""Finding lanes, and `profrun lanes`."""
import os

from support import load_json
from support.lanes import LaneScenario

SPOILED = {
    "-DABI=PROFRUN_ABI+1": "upgrade profrun",
    "-DSIZE=16": "size 16",
    "-DSYMBOL=other": "does not export profrun_lane_v1",
    '-DNAME="../up"': "cannot name a lane",
    '-DOPTION="timeout"': "which is the core's",
    '-DOPTION="n",PROFRUN_INT,"0","","1..4"': "too small",
    '-DOPTION="mode",PROFRUN_CHOICE': "needs `allowed`",
    "-DON_LOAD=abort()": "killed by signal 6",
    "-DON_LOAD=exit(0)": "exited with status 0",
    "-DON_LOAD=void absent(void); absent()": "undefined symbol: absent",
}


class Discovery(LaneScenario):
    def listing(self, *args, **options):
        return load_json(self.profrun("lanes", "--json", *args, **options).stdout)

    def test_each_spoiled_file_is_listed_and_harms_no_other_lane(self):
        reasons = {str(self.install("malformed", flag, name=f"bad{index}.so")): reason
                   for index, (flag, reason) in enumerate(SPOILED.items())}
        whole = self.install("probe", name="z_named_otherwise.so").read_bytes()
        reasons[str(self.write("lanes/text.so", "hello\n"))] = "not a shared object"
        reasons[str(self.write("lanes/cut.so", whole[:5000]))] = "cut short"
        os.mkfifo(self.dir / "lanes/fifo.so")
        reasons[str(self.dir / "lanes/fifo.so")] = "not a shared object"

        found = {file["path"]: file["reason"] for file in self.listing()["unloadable"]}
        self.assertEqual(found.keys(), reasons.keys())
        for path, reason in reasons.items():
            self.assertIn(reason, found[path])
        self.assertIn("text.so: it is not a shared object", self.profrun("lanes").stdout)
        summary, process = self.analyze("probe")
        self.assertEqual((summary["state"], process.stderr), ("summary_written", ""))
        self.assertIn("bad0.so: it was built for lane ABI 3",
                      self.profrun("analyze", "bad0", "input", status=2).stderr)

    def test_a_library_that_is_no_lane_is_never_run(self):
        self.install("malformed", "-DSYMBOL=other", "-DON_LOAD=abort()")
        self.assertIn("does not export", self.listing()["unloadable"][0]["reason"])

    def test_a_file_that_hangs_while_loading_is_passed(self):
        self.install("malformed", "-DON_LOAD=pause()")
        self.install("probe", name="z.so")
        self.assertEqual(self.analyze("probe")[0]["state"], "summary_written")

    def test_the_earlier_path_wins_and_both_are_shown(self):
        later = self.install("probe")
        earlier = self.install("malformed", '-DNAME="probe"', folder="first")
        first, second = self.listing("probe", "--lane-path", "first")["lanes"]
        self.assertEqual((first["path"], first["status"]), (str(earlier), "offline_only"))
        self.assertEqual((second["path"], second["status"], second["shadowed_by"]),
                         (str(later), "shadowed", str(earlier)))
        self.assertIn(f"{later} is not used", self.profrun("lanes", "--lane-path=first").stdout)

    def test_a_broken_file_of_the_name_is_not_replaced_by_a_later_lane(self):
        self.install("probe")
        self.write("first/probe.so", "")
        self.profrun("lanes", "probe", "--lane-path", "first", status=2)

    def test_the_current_folder_is_not_searched(self):
        self.install("probe", folder=".")
        process = self.profrun("lanes", "probe", "--lane-path=", status=2,
                               env={"PROFRUN_LANE_PATH": "::"})
        self.assertIn("unknown lane 'probe'", process.stderr)
        self.profrun("lanes", "probe", "--lane-path", ".")

    def test_a_slip_names_the_nearest_lane(self):
        self.install("probe")
        self.assertIn("did you mean 'probe'", self.profrun("lanes", "prboe", status=2).stderr)

    def declaring(self):
        self.install("careless", '-DDECLARED="steps","count",PROFRUN_LOWER|PROFRUN_GATED},'
                                 '{"*.p99_ns","ns",PROFRUN_LOWER},{"threads","count",0')

    def test_declared_metrics_are_listed(self):
        self.declaring()
        self.install("probe")
        self.assertEqual(self.listing("careless")["lanes"][0]["metrics"], [
            {"name": "steps", "unit": "count", "better": "lower", "gated": True},
            {"name": "*.p99_ns", "unit": "ns", "better": "lower", "gated": False},
            {"name": "threads", "unit": "count", "better": "neutral", "gated": False}])
        self.assertIsNone(self.listing("probe")["lanes"][0]["metrics"])
        self.assertRegex(self.profrun("lanes", "careless").stdout,
                         r"steps +count +lower is better; in the default gate")

    def test_check_catches_a_gate_that_is_mistyped_or_could_never_fail(self):
        self.declaring()
        self.install("probe")
        for rule, status, said in [
            ("gate: [careless.steps, careless.a.b.p99_ns, probe.anything]", 0, None),
            ("budgets: {careless.threads: 4}", 0, None),
            ("gate: [careless.stpes]", 2, r"c.yaml:5:12: .*did you mean 'careless.steps'"),
            ("gate: [careless.parse.p99_n]", 2, r"did you mean 'careless.\*.p99_ns'"),
            ("gate: [careless.wholly_other]", 2, "`profrun lanes careless` lists"),
            ("gate: [careless.threads]", 2, "could never fail"),
            ("budgets: {careless.stpes: 4}", 0, "has no metric 'stpes'"),
            ("threshold: {careless.stpes: 4%}", 0, "has no metric 'stpes'"),
        ]:
            with self.subTest(rule):
                self.write("c.yaml", "workloads:\n  - name: w\n    command: [echo]\n"
                                     f"    lanes: [careless, probe]\n    {rule}\n")
                stderr = self.profrun("check", "-c", "c.yaml", status=status).stderr
                self.assertRegex(stderr, said or r"\A\Z")
        self.assertIn("careless.steps", self.profrun(
            "-l", "careless", "--gate", "careless.stpes", "--", "true", status=2).stderr)

    def test_options_and_the_fix_for_a_missing_tool(self):
        self.install("probe")
        (lane,) = self.listing("probe")["lanes"]
        self.assertEqual((lane["status"], lane["version"]), ("ready", "2.1"))
        self.assertEqual(lane["options"][0], {"name": "top", "type": "int", "default": "10",
                                              "allowed": "1..64", "help": "a number"})
        self.assertEqual(lane["options"][-1]["name"], "timeout")
        shown = self.profrun("lanes", "probe", env={"PATH": "/nonexistent"}).stdout
        self.assertRegex(shown, r"unavailable\s+sh was not found: install the probe's tool")
        self.assertRegex(shown, r"top +int +a number \(1..64; default 10\)")
        self.assertEqual(os.listdir(self.dir), ["lanes"])
