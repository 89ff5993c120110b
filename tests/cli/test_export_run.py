"""The formats that take a whole run, each read by the program that it is meant for."""
import csv
import importlib
import io
import subprocess
import sys
import unittest
from pathlib import Path
from xml.etree import ElementTree

from support import DATA, Scenario, load_json, need
from support.stored import HOSTILE, StoredRun, caveat

COMPARE_PY = Path("/usr/share/benchmark/compare.py")


def need_module(name):
    try:
        return importlib.import_module(name)
    except ImportError:
        raise unittest.SkipTest(f"{name} is not installed")


class ExportRun(Scenario):
    def setUp(self):
        super().setUp()
        self.stored = StoredRun(self.dir / "run")

    def export(self, form, *args, run="run", **options):
        return self.profrun("export", run, "--format", form, *args, **options)

    def store_eventful_run(self):
        stored, size = self.stored, {"size": "10"}
        rows = [{"name": "parse", "metrics": {"ns_per_op": {"median": 12.5, "unit": "ns"}}}]
        stored.add("index", params=size, variant="old", benchmarks={"rows": rows}, captures=[
            stored.capture(caveats=[caveat("lost_samples", "Lower the rate.")])])
        stored.add("index", params=size, variant="new", wall_ms=(20, 22, 24, 28, 30, 44),
                   captures=[stored.invalid_capture()], budgets=[
                       {"metric": "wall_ns", "unit": "ns", "limit": 2e7, "value": 2.6e7,
                        "broken": True},
                       {"metric": "heap.peak_bytes", "unit": "bytes", "limit": 1024,
                        "broken": True},
                       {"metric": "ns_per_op", "unit": "ns", "limit": 20, "value": 12.5,
                        "benchmark": "parse", "broken": False}])
        stored.add_failed("a|b `c`", tail="```\nno such table\n")
        row = {"workload": "index", "params": size}
        stored.compare({**row, "metric": "user_ns", "verdict": "same", "ratio": 1.001},
                       {**row, "verdict": "worse", "ratio": 2, "low": 1.9, "high": 2.1,
                        "unit": "ns",
                        "baseline_value": 13e6, "candidate_value": 26e6, "changes": [
                            {"function": "grow", "difference": 12e6, "unit": "ns",
                             "column": "cpu_ns"}]},
                       {**row, "lane": "cpu", "metric": "calls", "verdict": "same", "ratio": 1,
                        "exact": True},
                       {**row, "lane": "heap", "metric": "peak_bytes", "verdict": "inconclusive",
                        "reason": "not_measured"},
                       {**row, "metric": "system_ns", "verdict": "worse", "ratio": 2,
                        "gated": False})

    def test_markdown_matches_its_golden_file(self):
        self.store_eventful_run()
        self.assertEqual(self.export("markdown").stdout, (DATA / "export/comment.md").read_text())

    def test_markdown_renders_names_as_text(self):
        name = HOSTILE + r" \| \\ [x](y) _z_ ~~s~~ &amp; $a$ #1 :x: http://a.test www.a.test"
        self.stored.add(name, caveats=[caveat("kind", name)])
        self.stored.add_failed(name, tail="````\n</pre><b>")
        html = subprocess.run([need("cmark-gfm"), "--unsafe", "-e", "table", "-e", "strikethrough",
                               "-e", "autolink"],
                              input=self.export("markdown").stdout.replace("\ufffe", ""),
                              capture_output=True, text=True, check=True).stdout
        page = ElementTree.fromstring(f"<body>{html}</body>")
        cells = list(page.iter("td"))
        shown = name.replace("\x1b", r"\x1b").replace("\n", r"\x0a").replace("\ufffe", "")
        self.assertEqual((len(cells), cells[0].text, len(cells[0])), (8, shown, 0))
        self.assertEqual([code.text for code in page.iter("code")], ["````\n</pre><b>\n"])
        self.assertEqual({e.tag for e in page.iter()} & {"a", "i", "b", "em", "del"}, set())
        self.assertNotRegex(html, "@x|#1|:x:")

    def test_markdown_fits_a_comment_and_keeps_the_regression(self):
        self.stored = StoredRun(self.dir / "run", caveats=[caveat("mixed_hosts", "Beware.")])
        for i in range(400):
            self.stored.add(f"w{i}" * 20, caveats=[caveat("own", f"{i} " * 50)])
            self.stored.add_failed(f"f{i}")
        self.stored.compare(*({"workload": f"w{i}", "verdict": "same"} for i in range(2000)),
                            {"workload": "last", "verdict": "worse"})
        comment = self.export("markdown").stdout
        self.assertLess(len(comment), 65536)
        self.assertIn("## profrun: 1 regression, 400 failures, 2000 unchanged\n", comment)
        self.assertIn("| last |", comment)
        self.assertIn("### Caveats\n\n- **mixed_hosts**: Beware.\n", comment)
        self.assertRegex(comment, r"And \d+ more")

    def junit(self):
        return need_module("junitparser").JUnitXml.fromstring(self.export("junit").stdout.encode())

    def test_junit(self):
        self.store_eventful_run()
        suites = self.junit()
        outcomes = {suite.name: [[type(r).__name__ for r in case.result] for case in suite]
                    for suite in suites}
        self.assertEqual(list(outcomes.items()), [
            ("verdicts", [[], ["Failure"], [], ["Skipped"]]),
            ("budgets", [["Failure"], ["Failure"], []]),
            ("workloads", [[], [], ["Failure"]]), ("lanes", [[], ["Skipped"]])])
        self.assertEqual((suites.tests, suites.failures, suites.errors), (12, 4, 0))
        cases = {case.name: case for suite in suites for case in suite}
        self.assertEqual(cases["index[size=10] (old)"].time, 0.013)
        self.assertEqual(cases["a|b `c`"].result[0].text, "```\nno such table\n")
        self.assertIn("Lower the rate.", cases["index[size=10] (old): cpu"].system_err)
        self.assertIn("index[size=10] (new): parse.ns_per_op", cases)
        self.assertIsNone(cases["index[size=10] (new): heap"].system_out)

    def test_junit_holds_any_text_and_an_unfinished_run_is_an_error(self):
        StoredRun(self.dir / "run", status="running").add_failed(HOSTILE, tail=HOSTILE)
        suites = self.junit()
        self.assertEqual((suites.failures, suites.errors), (1, 1))
        self.assertEqual([case.name for suite in suites for case in suite][0],
                         "a|b `c` <i>&\"'\\x1b[31m\n@x *y* \ufffd;")

    def csv_rows(self, *args):
        return list(csv.DictReader(io.StringIO(self.export("csv", *args).stdout), strict=True))

    def test_csv(self):
        self.store_eventful_run()
        rows = {(r["variant"], r["lane"], r["metric"]): r for r in self.csv_rows()}
        self.assertEqual(len(rows), 12)

        def cells(key, names):
            return [rows[key][name] for name in names.split()]
        self.assertEqual(cells(("old", "", "wall_ns"), "workload param_size unit value low mean"),
                         ["index", "10", "ns", "13000000", "10000000", "14000000"])
        self.assertEqual(cells(("old", "", "wall_ns"), "runs host"), ["6", "box"])
        self.assertEqual(cells(("old", "", "ns_per_op"), "benchmark value low"),
                         ["parse", "12.5", ""])
        self.assertEqual(cells(("old", "cpu", "peak_bytes"), "value unit caveats"),
                         ["1572864", "bytes", "lost_samples"])
        self.assertEqual(cells(("new", "heap", ""), "state value"), ["evidence_invalid", ""])
        self.assertEqual(cells(("", "", ""), "status value"), ["failed", ""])
        self.assertEqual({row["lane"] for row in self.csv_rows("-l", "cpu")}, {"", "cpu"})

    def test_csv_cell_never_starts_a_formula(self):
        wanted = {"=1+1": "'=1+1", "+A1": "'+A1", "-2+3": "'-2+3", "@SUM(A1)": "'@SUM(A1)",
                  " =1": "' =1", "\t=1": r"\x09=1", "\r=1": r"\x0d=1", '=1,"2"': "'=1,\"2\"",
                  "-5": "-5", "plain": "plain"}
        for name in wanted:
            self.stored.add(name, wall_ms=[], variant=name, params={"p": name})
        self.assertEqual([(r["workload"], r["variant"], r["param_p"]) for r in self.csv_rows()],
                         [(cell,) * 3 for cell in wanted.values()])

    def test_gbench_compares_two_variants(self):
        if not COMPARE_PY.exists():
            raise unittest.SkipTest(f"{COMPARE_PY} is not installed")
        self.store_eventful_run()
        files = [self.write(f"{side}.json", self.export("gbench", "--variant", side).stdout)
                 for side in ("old", "new")]
        subprocess.run([sys.executable, "-B", COMPARE_PY, "-d", self.dir / "diff.json",
                        "benchmarks", *files], check=True, capture_output=True)
        diff = {row["name"]: row for row in load_json((self.dir / "diff.json").read_text())}
        (median,) = diff["index/size:10_median"]["measurements"]
        self.assertEqual((median["real_time"], median["cpu_time"], median["time"]),
                         (13e6, 9.75e6, 1.0))
        self.assertLess(diff["index/size:10"]["utest"]["time_pvalue"], 0.05)

    def test_gbench_keeps_a_workloads_own_rows_that_have_both_times(self):
        self.write("rows.json", '{"context": {}, "benchmarks": [{"name": "BM_x", "run_type": '
                   '"iteration", "real_time": 3, "cpu_time": 2, "time_unit": "us"}]}')
        run = self.run_with("-r", 2, "--", "sh", "-c", 'cat rows.json > "$PROFRUN_BENCH_JSONL"')
        entries = load_json(self.export("gbench", run=run.path).stdout)["benchmarks"]
        self.assertEqual([(e["real_time"], e["cpu_time"], e["time_unit"]) for e in entries
                          if e["name"].endswith("/BM_x")], [(3000, 2000, "ns")] * 2)

    def test_hyperfine_has_the_keys_and_units_of_the_real_one(self):
        subprocess.run([need("hyperfine"), "-N", "-r", "2", "-L", "t", "0.05", "--export-json",
                        self.dir / "real.json", "sleep {t}"], check=True, capture_output=True)
        (real,) = load_json((self.dir / "real.json").read_text())["results"]
        run = self.run_catalog({"workloads": [{"name": "nap", "command": "sleep {t}", "runs": 2,
                                               "params": {"t": ["0.05"]}}]})
        (ours,) = load_json(self.export("hyperfine", run=run.path).stdout)["results"]
        self.assertEqual(list(ours), [key for key in real if key != "memory_usage_byte"])
        for key in "parameters", "exit_codes":
            self.assertEqual(ours[key], real[key])
        for result in real, ours:
            for seconds in [*result["times"], *(result[k] for k in ("mean", "median", "min"))]:
                self.assertTrue(0.05 <= seconds < 40, result)
        self.assertAlmostEqual(ours["user"], run.record["metrics"]["user_ns"]["mean"] / 1e9)

    def test_formats_without_a_status_leave_failures_out_and_say_so(self):
        self.store_eventful_run()
        for form in "gbench", "hyperfine":
            exported = self.export(form)
            self.assertIn("left_out (a|b `c`)", exported.stderr)
            self.assertNotRegex(exported.stdout, r"777000000|0\.777|`c`")
            self.assertIn("index", str(load_json(exported.stdout)))

    def test_flags_that_would_be_ignored_are_refused(self):
        self.assertIn("--value", self.export("csv", "--value", "samples", status=2).stderr)
        self.assertIn("no lane's figures", self.export("gbench", "-l", "cpu", status=2).stderr)
        self.assertIn("needs --format", self.profrun("export", "run", status=2).stderr)
