"""The counters lane: software events live, and hardware events from reads in its capture format."""
import json

from support import DATA, Scenario, build, caveat_kinds


def shapes():
    return build("stack_shapes.c", "-O2", "-g", "-pthread", "-ldl")


class Live(Scenario):
    def count(self, *command, **settings):
        self.capture = self.run_lane("counters", *command, settings=settings).capture("counters")
        self.said = " ".join(caveat["message"] for caveat in self.capture["caveats"])
        return self.capture["metrics"]

    def check_whole_tree(self):
        metrics = self.count("sh", "-c", '"$0" faults; "$0" faults & "$0" after_exec; sleep 0.01; '
                             'wait', self.reachable(shapes()), executions=2)
        self.assertEqual((metrics["executions"], len(self.capture["executions"])), (2, 2))
        self.assertTrue(10000 < metrics["page_faults"] < 11500, metrics)
        self.assertTrue(0.118e9 < metrics["task_clock_ns"] < 0.4e9, metrics)
        self.assertGreaterEqual(metrics["context_switches"], 3)
        for event in "cycles", "instructions":
            self.assertTrue(metrics.get(event, 0) > 0 or
                            (event not in metrics and event in self.said))
        return metrics

    def test_counts_the_whole_tree(self):
        self.check_whole_tree()

    def test_an_ordinary_user_gets_no_silent_zero(self):
        self.become_ordinary_user()
        metrics = self.check_whole_tree()
        with open("/proc/sys/kernel/perf_event_paranoid") as level:
            if int(level.read()) >= 2:
                self.assertNotIn("cpu_migrations", metrics)
                self.assertIn("cpu-migrations", self.said)

    def test_children_that_nobody_waits_for_are_counted_or_reported(self):
        self.become_ordinary_user()
        metrics = self.count("env", "--ignore-signal=CHLD", "/usr/bin/python3", "-Sc", """if 1:
            import os, time
            ended, running = os.pipe()
            if os.fork():
                os.close(running)
                os.read(ended, 1)
            else:
                pages = bytearray(b"1") * 4096 * 5000
                while time.process_time() < 0.2:
                    pass""", executions=1)
        self.assertTrue(metrics["page_faults"] > 5000 or
                        "processes_unaccounted" in caveat_kinds(self.capture), metrics)

    def test_where_perf_events_are_denied(self):
        self.deny("perf_event_open")
        self.assertNotIn("cycles", self.check_whole_tree())
        self.assertEqual(caveat_kinds(self.capture), ["rusage_fallback", "permission_denied"])
        self.assertEqual(self.count("true", events="cycles", executions=1), {})
        self.assertEqual((self.capture["state"], self.capture["caveat_kind"]),
                         ("tool_missing", "permission_denied"))

    def test_events_are_chosen_by_name(self):
        run = self.run_catalog({"workloads": [{"name": "a", "command": "true", "runs": 0, "lanes": {
            "counters": {"events": ["Minor_Faults", "cs, context-switches"], "executions": 6}}}]})
        metrics = run.summary("counters")["metrics"]
        self.assertEqual(set(metrics), {"minor_faults", "context_switches", "executions"})
        faults = metrics["minor_faults"]
        self.assertTrue(0 < faults["low"] <= faults["value"] <= faults["high"])
        again = self.profrun("analyze", "counters", "--json",
                             run.path / run.capture("counters")["capture_path"])
        self.assertEqual(json.loads(again.stdout)["metrics"], metrics)

    def test_an_unknown_event_stops_the_run(self):
        for name, text in ("brunches", "did you mean 'branches'"), ("cycles:u", "`kernel`"):
            process = self.profrun("-l", "counters", f"--set=counters.events={name}", "--", "true",
                                   status=2)
            self.assertIn(text, process.stderr)


class Reads(Scenario):
    def analyze(self, **events):
        clock = {"count": 1000, "enabled_ns": 1000, "running_ns": 1000}
        line = {"schema": "profrun.counters/v1", "wall_ns": 1000, "cpu_ns": 1000,
                "events": {"task-clock": clock, **events}}
        process = self.profrun("analyze", "counters", self.write("in", json.dumps(line)), "--json")
        summary = json.loads(process.stdout)
        self.said = {caveat["kind"]: caveat["message"] for caveat in summary["caveats"]}
        return {name: metric["value"] for name, metric in summary["metrics"].items()}

    def test_two_kinds_of_core_are_summed_and_not_scaled(self):
        def ran(count, ns):
            return {"count": count, "enabled_ns": 1000, "running_ns": ns}

        lacking = {"missing": "This host has no such perf event."}
        metrics = self.analyze(
            instructions={"cores": {"cpu_core": ran(3000, 250), "cpu_atom": ran(2000, 750)}},
            cycles={"cores": {"cpu_core": ran(0, 0), "cpu_atom": ran(2500, 1000)}},
            branches={"cores": {"cpu_core": ran(70, 1000), "cpu_atom": lacking}})
        self.assertEqual([metrics[name] for name in ("instructions", "cycles", "branches")],
                         [5000, 2500, 70])
        self.assertEqual(self.said, {})
        metrics = self.analyze(
            cycles={"cores": {"cpu_core": ran(100, 100), "cpu_atom": ran(300, 400)}},
            branches={"cores": {"cpu_core": ran(70, 250), "cpu_atom": lacking}})
        self.assertEqual(metrics["cycles"], 800)
        self.assertIn("cycles", self.said["counters_multiplexed"])
        self.assertNotIn("branches", metrics)
        self.assertIn("cpu_atom", self.said["events_unavailable"])

    def test_the_remedy_for_an_event_that_never_ran_fits_the_cause(self):
        never = {"count": 0, "enabled_ns": 1000, "running_ns": 0}
        self.assertNotIn("instructions", self.analyze(instructions=never))
        self.assertIn("efficiency cores", self.said["events_unavailable"])
        self.assertNotIn("fewer", self.said["events_unavailable"])
        self.analyze(instructions=never, cycles={**never, "running_ns": 1000})
        self.assertIn("Name fewer", self.said["events_unavailable"])

    def test_hardware_events_are_scaled_and_combined(self):
        process = self.profrun("analyze", "counters", DATA / "perf/hardware_reads.jsonl", "--json")
        metrics = {name: m["value"] for name, m in json.loads(process.stdout)["metrics"].items()}
        self.assertEqual(metrics, {
            "task_clock_ns": 1e9, "cycles": 3e9, "instructions": 6e9, "branches": 1e9,
            "branch_misses": 2e7, "cache_references": 5e6, "cpus_used": 0.5, "clock_ghz": 3,
            "instructions_per_cycle": 2, "branch_miss_rate": 0.02, "executions": 3})
        self.assertRegex(process.stderr, "25% of the time: cycles, .*counters_multiplexed")
        self.assertIn("Not counted: cache-misses. No counter was ever free", process.stderr)
        self.assertIn("Not counted: LLC-loads. This host has no such", process.stderr)

    def test_user_mode_cycles_give_no_clock_speed(self):
        text = (DATA / "perf/hardware_reads.jsonl").read_text()
        text = text.replace('"cycles":{', '"cycles":{"user_only":true,')
        process = self.profrun("analyze", "counters", self.write("in", text), "--json")
        self.assertNotIn("clock_ghz", json.loads(process.stdout)["metrics"])
        self.assertIn("user_mode_only", process.stderr)

    def test_damage_is_refused_with_its_line(self):
        good = (DATA / "perf/hardware_reads.jsonl").read_text()
        for text, message in [("", "holds no execution"), (good + "{}\n", "in:4: expected"),
                              (good.replace("running_ns", "x", 1), "in:1: task-clock needs"),
                              (good.replace("cycles", "cycle", 1), "in:1: unknown event")]:
            process = self.profrun("analyze", "counters", self.write("in", text), status=2)
            self.assertIn(message, process.stderr)
