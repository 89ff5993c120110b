"""Lanes around real executions."""
import os
import subprocess

from support.lanes import LaneScenario


class Live(LaneScenario):
    def setUp(self):
        super().setUp()
        self.install("probe")

    def probe(self, script, env=None, status=0, **settings):
        return self.run_lane("probe", "sh", "-c", script, settings=settings, env=env, status=status)

    def test_the_record_of_a_capture(self):
        run = self.probe('echo x > "$PROBE_OUT"; echo y > "$PROBE_SPILL/y"', required="yes",
                         min_size="2KiB", events="a,b")
        capture = run.capture("probe")
        self.assertEqual([capture[key] for key in ("state", "caveat_kind", "lane_version", "tool")],
                         ["summary_written", None, "2.1", "sh"])
        self.assertEqual(capture["metrics"],
                         {"inherited": 0, "min_size": 2048, "share": 0.05, "steps": 1000})
        options = capture["options"]
        self.assertEqual([options[key] for key in ("top", "min_size", "required", "events")],
                         [10, 2048, True, ["a", "b"]])
        self.assertEqual(capture["argv"][1:3], ["sh", "-c"])
        output = run.path / capture["capture_path"]
        self.assertEqual(output.read_text(), "x\n")
        self.assertEqual(sorted(path.name for path in output.parent.glob("probe.*")),
                         ["probe.out", "probe.stderr.txt", "probe.summary.json"])

    def test_a_fault_in_any_operation_spares_the_timing_and_the_next_lane(self):
        self.install("faulty")
        for operation, fault, kind in (("plan", "crash", "lane_crashed"),
                                       ("wrapArgv", "exit0", "lane_crashed"),
                                       ("wrapArgv", "flood_args", "lane_flooded"),
                                       ("wrapArgv", "no_command", "lane_misuse"),
                                       ("summarize", "crash", "lane_crashed")):
            with self.subTest(operation=operation, fault=fault):
                run = self.run_with("-r", 1, "-l", "faulty,probe", f"--set=faulty.in={operation}",
                                    f"--set=faulty.fault={fault}", "--", "true")
                capture = run.capture("faulty")
                self.assertEqual((capture["state"], capture["caveat_kind"], capture["metrics"]),
                                 ("tool_failed", kind, {}))
                self.assertEqual(run.summary("faulty")["failure"], kind)
                self.assertEqual(run.capture("probe")["state"], "summary_written")
                self.assertEqual(len(run.record["executions"]), 1)

    def test_a_missing_tool_matters_only_live(self):
        capture = self.probe("true", tool="no-such-tool").capture("probe")
        self.assertEqual((capture["state"], capture["caveat_kind"], capture["executions"]),
                         ("tool_missing", "tool_unavailable", []))
        self.assertIn("install the probe's tool", capture["caveat_message"])
        self.assertEqual(self.analyze("probe", "--tool=no-such-tool")[0]["caveats"], [])

    def test_a_missing_artifact_is_explained(self):
        for script, cause in ("echo no luck >&2; exit 3", '"no luck"'), ("exit 3", "exit status 3"):
            capture = self.probe(script, required="yes", status=None).capture("probe")
            self.assertEqual((capture["state"], capture["caveat_kind"], capture["capture_path"]),
                             ("tool_failed", "capture_missing", None))
            self.assertIn(cause, capture["caveat_message"])

    def test_invalid_evidence_gives_the_record_no_figures(self):
        run = self.probe("true", invalid="yes")
        capture = run.capture("probe")
        self.assertEqual((capture["state"], capture["caveat_kind"], capture["metrics"]),
                         ("evidence_invalid", "no_samples", {}))
        self.assertIn("steps", run.summary("probe")["metrics"])

    def test_repeats_end_at_done_or_at_a_failure(self):
        run = self.probe("echo $$ >> pids", repeats=3,
                         facts="executions,execution.0.pid,pid,execution.3.pid,offline")
        pids = (self.dir / "pids").read_text().split()
        told = run.summary("probe")["tables"]["told"]["rows"][-5:]
        self.assertEqual([value for _, value in told], ["3", pids[0], pids[2], None, None])
        failing = self.probe("exit 1", repeats=3, status=None)
        self.assertEqual(len(failing.capture("probe")["executions"]), 1)

    def test_an_offline_lane_is_refused_before_the_run(self):
        self.install("replay")
        process = self.profrun("-l", "replay", "--", "true", status=2)
        self.assertIn("profrun analyze", process.stderr)

    def test_preloading_from_an_awkward_path_also_when_pasted(self):
        folder = "my lanes:$LIB"
        self.install("probe", folder=folder)
        for name in "plain.so", "with space.so":
            self.install("malformed", "-DSYMBOL=other", folder=folder, name=name)
            flags = ["--lane-path", folder, "-r", 0, "-l", "probe", f"--set=probe.preload={name}",
                     "--", "grep", "-q", name.replace(".", "[.]"), "/proc/self/maps"]
            env = {"TMPDIR": str(self.dir)}
            self.assertEqual(self.run_with(*flags, env=env).capture("probe")["caveats"], [])
            printed = self.profrun("--dry-run", *flags, env=env).stdout
            (line,) = [line for line in printed.splitlines() if "LD_PRELOAD" in line]
            subprocess.run(line, shell=True, check=True, cwd=self.dir)
        self.assertEqual(len(os.listdir(self.dir / f"profrun-{os.geteuid()}")), 2)
