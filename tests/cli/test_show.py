"""The terminal summary, and `profrun show`."""
import re
import shutil
import unicodedata

from support import Scenario, load_json
from support.stored import HOSTILE, StoredRun, caveat
from support.terminal import on_terminal


def squeezed(text):
    return re.sub(" +", " ", text)


def columns(line):
    return sum(2 if unicodedata.east_asian_width(letter) == "W" else 1 for letter in line)


class Show(Scenario):
    def setUp(self):
        super().setUp()
        self.stored = StoredRun(self.dir / "run")

    def show(self, *args, **options):
        return self.profrun("show", "run", *args, **options)

    def on_terminal(self, width, **env):
        return on_terminal([self.program, "show", "run"], self.dir, width, **env)

    def test_timing_is_in_human_units(self):
        self.stored.add("index", params={"size": "10"}, variant="new")
        shown = squeezed(self.show().stdout)
        self.assertIn("index[size=10] (new) ok 6 runs\n $ ./app --go\n", shown)
        self.assertIn("wall 13.0 ms 10.0 ms … 22.0 ms 10.0 ms … 22.0 ms 14.0 ms ± 4.34 ms\n", shown)
        self.assertIn("max RSS 3.00 MiB", shown)

    def test_what_was_not_measured_is_not_shown(self):
        self.stored.add("once", wall_ms=[5])
        self.stored.add("never", wall_ms=[])
        self.assertNotRegex(self.show("-w", "once").stdout, "interval|±|…")
        self.assertNotIn("wall", self.show("-w", "never").stdout)

    def test_benchmark_rows(self):
        metrics = {"ns_per_op": {"median": 1250, "low": 1200, "high": 1300, "unit": "ns"}}
        self.stored.add("w", benchmarks={"rows": [{"name": "parse", "metrics": metrics}]})
        self.assertIn("parse ns_per_op 1.25 µs 1.20 µs … 1.30 µs", squeezed(self.show().stdout))

    def test_failure_shows_its_cause_and_stderr(self):
        self.stored.add_failed("bad", tail="first\r\nsecond\n")
        shown = self.show().stdout
        self.assertIn("run 1 exited with status 4\n  | first\n  | second\n", shown)
        self.assertIn("did not succeed", shown)
        self.assertIn("0 ok, 1 not ok", shown)

    def test_top_sites_sum_the_lines_of_a_function(self):
        self.stored.add("w", captures=[self.stored.capture()])
        shown = squeezed(self.show().stdout)
        self.assertIn("cpu slowdown 2.50×\n peak_bytes 1.50 MiB\n", shown)
        self.assertIn(" 60 60.0 ms 60.0% hash hash.c:30 75% parse\n"
                      " 25 25.0 ms 25.0% walk walk.c:40 walk\n"
                      " 15 15.0 ms 15.0% parse parse.c:20 66% main\n", shown)

    def test_headline_is_the_lanes_choice_or_the_default(self):
        metrics = {f"m{i}": {"value": i, "unit": "count"} for i in range(6)}
        tables = {"blocks": {"columns": [{"name": "site"}, {"name": "size", "unit": "bytes"}],
                             "rows": [["grow", 2048], ["shrink", None]]}}
        for name, more in [("default", {}), ("tabled", {"profiles": ()}),
                           ("chosen", {"headline": ["m5", "blocks"]})]:
            self.stored.add(name, captures=[
                self.stored.capture(metrics=metrics, tables=tables, **more)])

        def parts(name):
            return re.findall(r"m\d|hash(?= )|grow 2.00 KiB\n shrink -",
                              squeezed(self.show("-w", name).stdout))
        table = "grow 2.00 KiB\n shrink -"
        self.assertEqual(parts("default"), ["m0", "m1", "m2", "m3", "hash"])
        self.assertEqual(parts("tabled"), ["m0", "m1", "m2", "m3", table])
        self.assertEqual(parts("chosen"), ["m5", table])

    def test_invalid_evidence_shows_no_figures(self):
        self.stored.add("w", captures=[self.stored.invalid_capture()])
        shown = self.show()
        self.assertIn("heap  no valid figures  [no samples]", shown.stdout)
        self.assertNotRegex(shown.stdout, "424|hash|slowdown")
        self.assertEqual(shown.stderr, "caveat: no_samples (heap on w): Run it for longer.\n")
        self.assertEqual(self.show("-q").stderr, "")

    def test_shared_caveat_is_told_once(self):
        for name in "abcde":
            self.stored.add(name, caveats=[caveat("noisy", "Close other programs.")])
        self.assertEqual(self.show().stderr,
                         "caveat: noisy (a, b, c and 2 more): Close other programs.\n")

    def test_text_cannot_reach_the_terminal_as_an_escape(self):
        capture = self.stored.capture(caveats=[caveat(HOSTILE, HOSTILE)],
                                      frames=[(HOSTILE + "\x9b", HOSTILE, 1)] * 5,
                                      metrics={HOSTILE: {"value": 1, "unit": HOSTILE}})
        self.stored.add_failed(HOSTILE, tail=HOSTILE, command=HOSTILE + "\r", captures=[capture])
        shown = self.show()
        self.assertNotRegex(shown.stdout + shown.stderr, "[\x1b\x9b]")
        self.assertIn(r"\x1b[31m\x0a@x", shown.stdout)

    def test_terminal_gets_colour_and_fits(self):
        self.stored.add("漢字", captures=[self.stored.capture(
            frames=[("long_" * 40, "a.c", 1)] * 5, caveats=[caveat("wordy", "Do this. " * 40)])])
        self.stored.add("four")
        self.assertIn("\x1b[1m漢字\x1b[0m", self.on_terminal(80))
        plain = self.on_terminal(80, NO_COLOR="1", LC_ALL="C")
        self.assertNotIn("\x1b", plain)
        self.assertLessEqual(max(map(columns, plain.splitlines())), 80)
        self.assertIn("\n漢字      13.0 ms", plain)
        self.assertIn("\nfour      13.0 ms", plain)
        self.assertIn("long_" * 40, self.show().stdout)

    def test_narrow_terminal_drops_columns_before_it_cuts_names(self):
        self.stored.add("w", captures=[self.stored.capture(frames=[("f" * 30, "a.c", 1)] * 5)])
        wide, narrow = (self.on_terminal(width, NO_COLOR="1") for width in (140, 60))
        for part in "100 ms", "called from", "min … max", "█":
            self.assertIn(part, wide)
            self.assertNotIn(part, narrow)
        self.assertIn("f" * 30 + "  a.c:1", narrow)

    def test_unfinished_and_torn_runs_say_so(self):
        StoredRun(self.dir / "run", status="running").add("whole")
        with open(self.dir / "run/results.jsonl", "a") as results:
            results.write('{"schema":"profrun.wor')
        self.assertIn("1 ok; the run is unfinished; a torn record", self.show().stdout)
        for flags in [], ["--json"]:
            self.assertRegex(self.show(*flags).stderr, "run_unfinished.*--resume.*\n.*record_torn")

    def test_lost_lane_files_cost_only_that_lane(self):
        self.stored.add("first", captures=[self.stored.capture()])
        self.stored.add("second")
        shutil.rmtree(self.dir / "run/workloads")
        shown = self.show()
        self.assertRegex(shown.stdout, r"(?s)peak_bytes +1,572,864.*second")
        self.assertRegex(shown.stderr, "results_unreadable.*cpu.summary.json")

    def test_json_and_selection(self):
        records = [self.stored.add("index", params={"size": size}) for size in ("1", "2")]
        records.append(self.stored.add("sort"))
        self.stored.compare({"workload": "sort"}, {"workload": "index"})
        whole = load_json(self.show("--json").stdout)
        self.assertEqual((whole["records"], whole["status"]), (records, "complete"))
        self.assertNotIn("catalog", whole)
        for pattern, wanted in [("index", records[:2]), ("index[size=2]", records[1:2]),
                                ("index[size=2*]", records[1:2]), ("s*", records[2:])]:
            part = load_json(self.show("--json", "-w", pattern).stdout)
            self.assertEqual(part["records"], wanted)
            self.assertEqual([row["workload"] for row in part["comparison"]["rows"]][-1:],
                             [] if "=" in pattern else [wanted[0]["name"]])
        self.assertIn("choose from: index[size=1], index[size=2], sort",
                      self.show("-w", "nothing", status=2).stderr)

    def test_every_pattern_must_match_and_parameters_are_no_set_of_letters(self):
        self.stored.add("a", params={"n": "1"})
        self.stored.add("a1")
        self.assertEqual(len(load_json(self.show("--json", "-w", "a[n=1]").stdout)["records"]), 1)
        self.assertIn("matches 'typo'", self.show("-w", "a", "-w", "typo", status=2).stderr)

    def test_overview_keeps_the_caveats_by_the_figures(self):
        self.stored.add("a", caveats=[caveat("stopped", "It is a setting.")])
        self.stored.add("b")
        self.assertIn("\na 13.0 ms 10.0 ms … 22.0 ms 3.00 MiB stopped\n",
                      squeezed(self.show().stdout))

    def test_bad_input_names_the_place(self):
        self.assertIn("absent", self.profrun("show", "absent", status=2).stderr)
        self.assertIn("name one run", self.profrun("show", status=2).stderr)
        self.stored.add("w")
        with open(self.dir / "run/results.jsonl", "a") as results:
            results.write("{oops\n")
        self.assertIn("results.jsonl:2: not valid JSON", self.show(status=2).stderr)

    def test_no_caveat_is_lost_among_many(self):
        for i in range(450):
            self.stored.add(f"w{i}", wall_ms=[], caveats=[caveat("own", f"File f{i}.")])
        self.assertEqual(re.findall(r"File f(\d+)", self.show().stderr), [*map(str, range(450))])

    def test_moved_run_shows_as_it_did(self):
        run = self.run_with("-r", 6, "--", "true")
        run.path.rename(self.dir / "moved")
        shown = self.profrun("show", "moved").stdout
        self.assertRegex(shown, "ok  6 runs")
        self.assertEqual(shown + "Report: moved/report.html\n",
                         run.stdout.replace(str(run.path), "moved"))
