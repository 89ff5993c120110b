"""What every view of a run must get right, whatever its format."""
import csv
import io
import os
import re
import shutil
import subprocess

from support import Scenario, build, load_json, need
from support.stored import StoredRun, caveat


class Views(Scenario):
    def setUp(self):
        super().setUp()
        self.stored = StoredRun(self.dir / "run")

    def export(self, form, *args, **options):
        return self.profrun("export", "run", "--format", form, *args, **options)

    def csv_column(self, name):
        return [row[name] for row in csv.DictReader(io.StringIO(self.export("csv").stdout))]

    def run_variants(self):
        shutil.rmtree(self.dir / "run")
        self.write("catalog.yaml", "variants: {old: {}, new: {}}\n"
                   "workloads: [{name: a, command: 'true', runs: 1, gate: none},\n"
                   "            {name: b, command: 'true', runs: 1, gate: none}]\n")
        self.profrun("-c", "catalog.yaml", "-o", "run")
        self.assertNotIn("unfinished", self.export("markdown").stdout)

    def assert_told_unfinished(self, cause):
        shown = self.profrun("show", "run")
        self.assertIn("the run is unfinished", shown.stdout)
        self.assertRegex(shown.stderr, f"run_unfinished: .*{cause}")
        self.assertRegex(self.export("markdown").stdout, f"(?s)^## profrun: unfinished.*{cause}")
        self.assertIn('errors="1"', self.export("junit").stdout)
        self.assertTrue(all("run_unfinished" in kinds for kinds in self.csv_column("caveats")))
        self.assertIn(cause, self.export("hyperfine").stderr)
        self.assertIn('"partial":true', self.profrun("report", "run", "-o", "-").stdout)

    def assert_resume_mends_it(self):
        self.profrun("-c", "catalog.yaml", "-o", "run", "--resume")
        self.assertNotIn("unfinished", self.export("markdown").stdout)

    def test_records_cut_at_the_end_of_a_line(self):
        self.run_variants()
        results = self.dir / "run/results.jsonl"
        results.write_text("".join(results.read_text().splitlines(True)[:2]))
        self.assert_told_unfinished("fewer records")
        self.assert_resume_mends_it()

    def test_lost_comparison_is_no_pass(self):
        self.run_variants()
        (self.dir / "run/comparison.json").unlink()
        self.assert_told_unfinished("verdicts are missing")
        self.assert_resume_mends_it()

    def test_run_that_could_not_be_stored(self):
        StoredRun(self.dir / "run", status="failed").add("w")
        self.assert_told_unfinished("could not all be stored")

    def test_comparison_cut_short_is_bad_input(self):
        self.stored.add("w")
        self.write("run/comparison.json", '{"schema":"profrun.comparison/v1",\n"rows":[\n{}\n')
        for command in ["show"], ["report"], ["export", "-fjunit"], ["export", "-fmarkdown"]:
            self.assertIn("comparison.json:", self.profrun(*command, "run", status=2).stderr)

    def test_profile_cut_at_the_end_of_a_line(self):
        need("valgrind")
        run = self.run_lane("dhat", build("awkward/deep_recursion.c", "-O1", "-gdwarf-4"))
        path = run.path / run.summary("dhat")["profiles"]["heap"]["path"]
        path.write_text("".join(path.read_text().splitlines(True)[:-1]))
        self.assertIn("cut short", self.profrun("export", run.path, "-f", "svg", status=2).stderr)
        shown = self.profrun("show", run.path)
        self.assertEqual(("top sites" in shown.stdout, "cut short" in shown.stderr), (False, True))
        self.assertIn("cut short, at", self.profrun("report", run.path, "-o", "-").stdout)

    def test_lost_summary_is_told_inside_the_export(self):
        self.stored.add("w", captures=[self.stored.capture()])
        shutil.rmtree(self.dir / "run/workloads")
        for form in "markdown", "junit", "csv":
            self.assertIn("results_unreadable", self.export(form, "-q").stdout)

    def test_part_of_a_run_says_so(self):
        StoredRun(self.dir / "run", shard={"index": 2, "count": 3}).add("w")
        self.assertIn("1 ok; shard 2 of 3;", self.profrun("show", "run").stdout)
        self.assertIn("## profrun: 1 workload ok (shard 2 of 3, only -w w)\n",
                      self.export("markdown", "-w", "w").stdout)

    def test_one_host_does_not_stand_for_another(self):
        hosts = [{"hostname": name, "cpu_model": f"{name} CPU", "cpu_count": 2} for name in "ab"]
        for info in [{"shards": [{"host": host} for host in hosts]},
                     {"caveats": [caveat("resumed_on_another_host", "")]}]:
            stored = StoredRun(self.dir / "run", host=hosts[0], **info)
            stored.add("first", wall_ms=[])
            stored.add("second", wall_ms=[], host=hosts[1])
            self.assertNotIn("CPU", self.export("markdown").stdout)
            self.assertNotIn("host_name", load_json(self.export("gbench").stdout)["context"])
            self.assertEqual(self.csv_column("host"), ["a", "b"])

    def test_comparisons_caveats_follow_the_selection_into_every_format(self):
        differs = caveat("output_differs", "Check them.")
        for name in "ab":
            self.stored.add(name)
        self.stored.compare({"workload": "a", "caveats": [differs]}, {"workload": "b"}, caveats=[
            {**differs, "message": "a: Check them.", "workloads": ["a"]}])
        for command in ["show"], ["export", "-f", "gbench"], ["export", "-f", "csv"]:
            told = [self.profrun(*command, "run", "-w", name).stderr for name in "ab"]
            self.assertEqual(told, ["caveat: output_differs: a: Check them.\n", ""])

    def test_rounding_hides_no_verdict_or_broken_budget(self):
        budget = {"metric": "row.bytes", "benchmark": "row", "unit": "bytes", "limit": 4095,
                  "value": 4096, "broken": True}
        self.stored.add("w", budgets=[budget])
        worse = {"workload": "w", "verdict": "worse"}
        self.stored.compare({**worse, "ratio": 1.0002}, {**worse, "ratio": 59997, "low": 2},
                            {**worse, "baseline_value": 0, "candidate_value": 5}, budgets=[budget])
        self.assertRegex(re.sub(" +", " ", self.profrun("show", "run").stdout),
                         r"(?s) 1.0002 .* 59,997 2.000 … ∞ .* 0 5 ∞ .*4096 bytes.*4095 bytes")
        for form in "markdown", "junit":
            self.assertRegex(self.export(form).stdout, r"(?s)\+0.02%.*\(\+100.0% … \+∞\).*up from 0"
                             r".* row.bytes.*4096 bytes.*4095 bytes")

    def test_tabs_and_crlf_in_stderr_are_no_escapes(self):
        self.stored.add_failed("w", tail="a\tb\r\nc\r\n")
        self.assertIn("\na b\nc\n```", self.export("markdown").stdout)
        self.assertIn(">a b&#10;c&#10;<", self.export("junit").stdout)

    def test_failed_write_is_one_error_and_a_closed_pipe_is_silent(self):
        self.stored.add("w", captures=[self.stored.capture()])
        reader, closed = os.pipe()
        os.close(reader)
        forms = "folded svg pprof speedscope callgrind markdown junit csv gbench hyperfine".split()
        with open("/dev/full", "wb") as full, open(closed, "wb") as pipe:
            for command in [["show"], ["show", "--json"], ["report", "-o", "-"],
                            *(["export", "-f", form] for form in forms)]:
                for out, status, told in [(full, 1, r"^profrun: cannot write to standard .*\n\Z"),
                                          (pipe, 141, r"^\Z")]:
                    done = subprocess.run([self.program, *command, "run"], cwd=self.dir, text=True,
                                          stdout=out, stderr=subprocess.PIPE, timeout=100)
                    self.assertEqual(done.returncode, status)
                    self.assertRegex(done.stderr, told)
