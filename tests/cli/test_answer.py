"""How a run ends: the answer is on the last screen, and one cause gives one message."""
import csv
import io
import re

from support import Scenario, build
from support.stored import StoredRun, caveat
from support.terminal import on_terminal


class Answer(Scenario):
    def setUp(self):
        super().setUp()
        self.stored = StoredRun(self.dir / "run")

    def show(self, *args):
        return self.profrun("show", "run", *args)

    def export(self, form):
        return self.profrun("export", "run", "--format", form).stdout

    def test_the_last_screen_names_each_workload_that_got_worse(self):
        names = ["alpha", "bravo", "charlie", "delta", "echo"]
        for name in names:
            noise = [caveat(f"noise_{name}", "Use a quieter host. " * 6)]
            self.stored.add(name, variant="new", caveats=noise, captures=[self.stored.capture()])
        self.stored.add_failed("broken", tail="line\n" * 20 + "the cause\n")
        self.stored.compare(*({"workload": name, "metric": f"m{i}", "verdict": "worse", "ratio": 2,
                               "changes": [{"function": f"in_{name}", "difference": 1}]}
                              for name in names for i in range(8)), totals={"worse": 40})
        last = on_terminal([self.program, "show", "run"], self.dir, 80).splitlines()[-23:]
        for words in [*(f"in_{name}" for name in names), "and 34 more", "Failed: broken",
                      "the cause", "40 worse", "results in run"]:
            self.assertIn(words, "\n".join(last))

    def test_a_comparison_leaves_each_sides_tables_to_show(self):
        run = self.run_catalog("variants: {old: {}, new: {}}\nworkloads:\n"
                               "  - {name: w, command: 'true', runs: 2, gate: none}\n")
        self.assertNotRegex(run.stdout, "median|max_rss_bytes")
        self.assertTrue(run.stdout.endswith(f"Report: {run.path}/report.html\n"), run.stdout)
        self.assertEqual(self.profrun("show", run.path).stdout.count("median"), 2)
        self.assertIn("max_rss_bytes", self.profrun("show", run.path, "--verdicts").stdout)

    def test_one_failing_command_gives_one_message_and_no_figure(self):
        self.write("catalog.yaml", "variants: {old: {}, new: {}}\nworkloads:\n"
                   "  - {name: w, shell: 'echo no table >&2; exit 4', lanes: [memory, perf],\n"
                   "     budgets: {wall_ns: 1s}}\n")
        done = self.profrun("-c", "catalog.yaml", "-o", "failed", "--log-level=warning", status=1)
        self.assertEqual((done.stdout.count("no table"), done.stderr), (1, ""))
        self.assertRegex(done.stdout, r"Failed: w \(old, new\): .* exited with status 4\n")
        for shown in done, self.profrun("show", "failed"):
            self.assertNotRegex(shown.stdout + shown.stderr, "allocations|caveat:|budget broken")
        self.assertIn("workload_failed", self.profrun("show", "failed", "--json").stdout)
        self.assertIn("allocations", self.profrun("show", "failed", "-l", "memory").stdout)

    def test_a_lane_that_may_have_caused_the_failure_is_heard(self):
        capture = self.stored.capture(
            caveats=[caveat("workload_failed", "It died."), caveat("no_samples", "Follows."),
                     caveat("killed", "The lane did it.")],
            metrics={"none": {"value": 0, "unit": "count"}, "some": {"value": 3, "unit": "count"}})
        self.stored.add("w", wall_ms=[], status="failed", captures=[capture])
        shown = self.show()
        self.assertEqual(re.findall(r"caveat: (\w+)", shown.stderr), ["workload_failed", "killed"])
        self.assertEqual(re.findall(r"none|some", shown.stdout), ["some"])

    def test_caveats_that_differ_in_their_figures_or_lanes_are_one(self):
        for name, count in ("a", "26"), ("b", "1,037"):
            few = [caveat("few", f"Only {count} samples.")]
            self.stored.add(name, captures=[self.stored.capture(lane, caveats=few)
                                            for lane in ("x", "y")])
        self.stored.add("c", caveats=[caveat("row", "Line 1 is bad."),
                                      caveat("row", "Line 2 is bad.")])
        self.assertEqual(self.show().stderr,
                         "caveat: few (x, y on a; likewise b): Only 26 samples.\n"
                         "caveat: row (c): Line 1 is bad.\ncaveat: row (c): Line 2 is bad.\n")

    def test_why_the_gate_was_blind_is_in_every_view(self):
        self.stored.add("w")
        self.stored.compare({"workload": "w", "reason": "too_few_runs"},
                            totals={"inconclusive": 1, "not_evaluated": 1},
                            caveats=[caveat("too_few_runs", "Give it 6 runs.")],
                            not_evaluated_message="Give it 6 runs.")
        self.assertEqual(self.show().stderr, "")
        self.assertIn("Give it 6 runs.", self.show().stdout.splitlines()[-2])
        self.assertRegex(self.export("markdown"), r"gate not evaluated.*\n\n\*\*Give it 6 runs")
        self.assertRegex(self.export("junit"), '<error message="not evaluated: Give it 6 runs')

    def test_partial_figures_bounds_and_floors_say_so_in_every_view(self):
        metrics = {"seen": {"value": 5, "unit": "count", "partial": True},
                   "code": {"value": 7, "unit": "count", "upper_bound": True}}
        budgets = [{"metric": "rate", "limit": 9, "value": 8, "at_least": True, "broken": True},
                   {"metric": "cpu.seen", "limit": 9, "value": 5, "reason": "partial"}]
        self.stored.add("w", budgets=budgets, captures=[self.stored.capture(metrics=metrics)])
        self.stored.compare(budgets=[{"workload": "w", **budget} for budget in budgets])
        for text in self.show().stdout, self.export("markdown"), self.export("junit"):
            self.assertRegex(text, r"(?s)seen:? +5 \(partial\).*code:? +at most 7")
        self.assertRegex(self.show().stdout, r"rate is 8, under the floor of 9\n"
                         r"budget not evaluated: w: cpu.seen is 5 \(partial\).*\nbudgets: 0 of 2")
        self.assertIn("| 8 | at least 9 |", self.export("markdown"))
        self.assertRegex(self.export("junit"), 'name="budgets" tests="2" failures="1".*skipped="1"')
        self.assertEqual([row["caveats"] for row in csv.DictReader(io.StringIO(self.export("csv")))
                          if row["lane"]], ["partial", "upper_bound"])

    def test_a_lane_that_ran_several_times_shows_its_median_in_every_view(self):
        capture = self.stored.capture(metrics={"count": {"value": 900, "unit": "count"}})
        capture["metric_runs"] = {"count": [111, None, 333, 900]}
        self.stored.add("w", captures=[capture])
        page = self.profrun("report", "run", "-o", "-").stdout
        self.assertRegex(self.show().stdout, "median of 4 runs.*\n +count +333\n")
        self.assertRegex(page, r'"count":\{"value":333,(?s:.*)"metrics":\{"count":333\}')
        for form in "markdown", "junit", "csv":
            self.assertRegex(self.export(form), "count[:,]? ?333")

    def test_the_memory_of_several_processes(self):
        record = self.stored.add("one")
        metrics = {**record["metrics"], "tree_memory_bytes": {"median": 9 << 20}}
        self.stored.add("several", several_processes=True, metrics=metrics)
        self.assertNotIn("process", self.show("-w", "one").stdout)
        self.assertRegex(self.show("-w", "several").stdout,
                         "largest process +3.00 MiB.*\n.*all processes +9.00 MiB")
        self.assertIn("3.00 MiB (largest process; 9.00 MiB in all)", self.export("markdown"))

    def test_a_workload_that_waits_is_pointed_to_a_lane_that_explains_it(self):
        source = self.write("naps.c", """#include <profrun/lane.h>
            static enum profrun_state fine(profrun_job *job) { return PROFRUN_OK; }
            static enum profrun_state summarize(profrun_job *job)
            {
                static const struct profrun_column columns[] = { { "g50", "count" }, { 0 } };
                job->row(job->table(job, "t", columns), &(struct profrun_cell){ .number = 1 }, 1);
                job->title(job, "g50", "gain at half");
                job->finding(job, "%d%% is sleep.", 62);
                return PROFRUN_OK;
            }
            static enum profrun_state wrap(profrun_job *job, const char *const *argv)
            {
                job->args(job, argv);
                return PROFRUN_OK;
            }
            PROFRUN_LANE(.name = "naps", .version = "1", .summary = "Naps.", .plan = fine,
                         .wrapArgv = wrap, .summarize = summarize,
                         .explains = PROFRUN_EXPLAINS_WAITING);""")
        path = "--lane-path", build(source, "-shared", "-fPIC", name="naps.so").parent
        idle = {"wall_ns": {"median": 1e9}, "user_ns": {"median": 2e8}, "system_ns": {"median": 0}}
        self.stored.add("busy", wall_ms=[100])
        self.stored.add("crowded", metrics=idle, caveats=[caveat("host_busy", "")])
        self.stored.add("server", metrics=idle, load="./client")
        self.stored.add("explained", metrics=idle, captures=[self.stored.capture("naps")])
        self.assertNotIn("not running", self.show(*path).stdout)
        self.stored.add("idle", metrics=idle)
        self.assertIn("\nidle is not running for 80% of its wall time; -l naps shows why.\n",
                      self.show(*path).stdout)
        run = self.run_with(*path, "-r", 0, "-l", "naps", "--", "true")
        self.assertRegex(run.stdout, r"(?s)\n    62% is sleep.\n.*gain at half\n")
        self.assertIn("62% is sleep.", self.profrun("export", run.path, "-fmarkdown").stdout)

    def test_an_interpreters_profile_says_how_to_get_the_scripts_functions(self):
        for name, module, caller in [("plain", "/usr/lib/libpython3.12.so.1.0", "main"),
                                     ("named", "/usr/bin/python3.12", "py::work:a.py"),
                                     ("native", "/usr/bin/python-like", "main")]:
            frames = [("eval", None, 0, {"module": module}), (caller, None, 0)]
            self.stored.add(name, captures=[self.stored.capture(
                frames=frames, stacks=[{"stack": [0, 1], "values": [9, 9]}])])
        self.assertRegex(self.show().stderr, r"\Acaveat: interpreter \(plain\): .*-X perf.*\n\Z")
