"""report.html: how it is written, and what a reader finds in Chromium."""
import json
import os
import resource

from support import Scenario
from support.page import PageScenario
from support.stored import FRAMES, StoredRun, caveat

MARKUP = "</script><!--<script><img src=x onerror=console.error(1)>\"'&amp;\u2028"


class Writing(Scenario):
    def test_every_run_ends_with_a_page_that_holds_no_variables(self):
        run = self.run_catalog({"workloads": [
            {"name": "w", "command": "true", "runs": 1, "env": {"TOKEN": "hunter2"}}]})
        page = (run.path / "report.html").read_text()
        self.assertNotIn("hunter2", page)
        (run.path / "report.html").unlink()
        self.assertEqual(self.profrun("report", run.path).stdout, f"{run.path}/report.html\n")
        self.assertEqual((run.path / "report.html").read_text(), page)

    def test_failed_write_is_one_error_and_keeps_the_old_page(self):
        StoredRun(self.dir / "run").add("w")
        page = self.write("run/report.html", "old")
        done = self.profrun("report", "run", status=1, preexec_fn=lambda: resource.setrlimit(
            resource.RLIMIT_FSIZE, (4096, 4096)))
        self.assertEqual(done.stderr, "profrun: cannot write run/report.html: File too large\n")
        self.assertEqual((page.read_text(), list(page.parent.glob("*.tmp"))), ("old", []))

    def test_part_of_a_run(self):
        stored = StoredRun(self.dir / "run")
        stored.add("wanted")
        stored.add("private")
        noisy = caveat("noise", "Run more.")
        stored.compare({"workload": "private", "caveats": [noisy]},
                       {"workload": "wanted", "caveats": [noisy]},
                       budgets=[{"workload": "private"}],
                       caveats=[{**noisy, "workloads": ["private", "wanted"]}])
        self.assertIn("-o FILE", self.profrun("report", "run", "-w", "wanted", status=2).stderr)
        self.profrun("report", "run", "-w", "wanted", "-o", "part.html")
        page = (self.dir / "part.html").read_text()
        self.assertEqual(("wanted: Run more." in page, "private" in page), (True, False))

    def test_page_can_go_to_stdout(self):
        StoredRun(self.dir / "run").add("w")
        self.profrun("report", "run")
        for name in "-", "/dev/stdout":
            self.assertEqual(self.profrun("report", "run", "-o", name).stdout,
                             (self.dir / "run/report.html").read_text())

    def test_timeline_over_the_limit_is_named_and_left_out(self):
        stored = StoredRun(self.dir / "run")
        stored.add("w", captures=[stored.capture(timelines=stored.timeline(1, []))])
        os.truncate(self.dir / "run/timeline0.jsonl.gz", (96 << 20) + 1)
        page = self.profrun("report", "run", "-o", "-").stdout
        self.assertEqual(("holds 128 MiB" in page, len(page) < 1 << 20), (True, True))

    def test_damaged_record_is_bad_input(self):
        StoredRun(self.dir / "run")
        self.write("run/results.jsonl", "{oops\n")
        self.assertIn("results.jsonl:1", self.profrun("report", "run", status=2).stderr)


class Page(PageScenario):
    def test_opens_on_the_answer(self):
        self.stored.add("index", variant="old")
        self.stored.add("index", variant="new", captures=[self.stored.invalid_capture()],
                        budgets=[{"metric": "peak", "unit": "bytes", "limit": 9, "broken": True}])
        self.stored.add_failed("bad")
        self.stored.compare(
            {"workload": "index", "metric": "user_ns", "verdict": "same", "ratio": 1},
            {"workload": "index", "verdict": "worse", "ratio": 2, "low": 2**0.5, "high": 4})
        self.open()
        self.assertEqual(self.each("h1"), ["1 regression, 1 broken budget, 1 failure"])
        self.assertEqual(self.each("h2"),
                         ["Verdicts", "Broken budgets", "Failures", "Caveats", "Workloads"])
        self.assertEqual(self.each(".estimate, .whisker", "node.style.left"), ["62%", "74%", "50%"])
        self.assertRegex(self.text(),
                         r"(?s)\+100.0%.*not measured.*no such table.*Run it for longer")
        self.assertNotIn("777", self.text())
        self.click("heap")
        self.assertIn("evidence invalid", self.text())
        self.assertNotIn('"wrong"', self.browser.page_source)

    def test_the_overview_shows_a_wall_time_that_is_not_gated(self):
        self.stored.add("w", variant="new")
        self.stored.compare(
            {"workload": "w", "metric": "count", "verdict": "same", "ratio": 1},
            {"workload": "w", "verdict": "inconclusive", "reason": "unpaired", "ratio": 1.91,
             "gated": False, "paired": False})
        self.open()
        self.assertEqual(self.each("h1"), ["1 gated metric unchanged"])
        self.assertIn("+91.0%", self.text())

    def test_workloads_sort_and_search_and_the_link_keeps_both(self):
        for name, ms in [("a-quick", 2), ("b-slow", 1500), ("c-mid", 30)]:
            self.stored.add(name, wall_ms=[ms])
        self.stored.add_failed("d-bad")
        self.open()
        self.click("Wall")
        self.assertEqual(self.each(".meter"), ["1.50 s", "30.0 ms", "2.00 ms", "–"])
        self.click("Wall")
        self.assertEqual(self.each(".meter"), ["2.00 ms", "30.0 ms", "1.50 s", "–"])
        self.find("input").send_keys("OK i")
        self.reload()
        self.assertEqual(self.each("td.wide"), ["a-quick", "c-mid"])
        self.click("c-mid")
        self.assertEqual(self.each("h1"), ["c-mid"])
        self.back()
        self.assertEqual(self.each("td.wide"), ["a-quick", "c-mid"])

    def test_link_to_a_tab_shows_every_caveat_that_bears_on_it(self):
        self.stored = StoredRun(self.dir / "run", status="interrupted")
        self.stored.add("w", variant="old", caveats=[caveat("drift", "")], captures=[
            self.stored.capture(caveats=[caveat("lost_samples", "")])])
        self.stored.add("w", variant="new", captures=[self.stored.capture()])
        self.stored.compare({"workload": "w", "lane": "cpu", "caveats": [caveat("differs", "")]})
        self.open(w="w (new)", lane="cpu", diff=1)
        self.assertEqual(self.each(".finding b"), ["run unfinished", "differs", "lost samples"])
        self.click("Timing")
        self.assertEqual(self.each(".finding b"), ["run unfinished", "drift"])

    def test_small_and_infinite_changes_and_a_narrowly_broken_budget(self):
        self.stored.add("w", budgets=[{"metric": "peak", "unit": "bytes", "limit": 4095,
                                       "value": 4096, "broken": True}])
        worse = {"workload": "w", "verdict": "worse"}
        self.stored.compare({**worse, "ratio": 1.0002}, {**worse, "ratio": 3, "low": 2},
                            {**worse, "baseline_value": 0, "candidate_value": 5})
        self.open()
        self.assertRegex(self.text(),
                         r"(?s)\+0.02%.*\+100.0% … \+∞.*up from 0.*4096 bytes at most 4095 bytes")
        self.assertEqual(len(self.each(".forest .over")), 1)

    def test_each_workload_names_its_own_host(self):
        hosts = [{"hostname": name, "cpu_model": f"{name} CPU", "cpu_count": 2} for name in "ab"]
        self.stored = StoredRun(self.dir / "run", host=hosts[0], shard={"index": 2, "count": 3},
                                shards=[{"host": host} for host in hosts])
        for host in hosts:
            self.stored.add(host["hostname"], host=host)
        self.open()
        self.assertIn("shard 2 of 3", self.each(".answer .badge"))
        self.click("b")
        self.assertIn("Ran on b · b CPU", self.text())
        self.assertNotIn("a CPU", self.find("body").text)

    def test_series_has_axis_titles_and_names_its_only_curve(self):
        self.stored.add("w", captures=[self.stored.capture(profiles=(), series={"s": {
            "x_unit": "ratio", "y_unit": "ratio", "x_name": "across", "y_name": "up",
            "curves": {"a.c:7": [[0, 0, None, None], [1, 1, None, None]]}}})])
        self.open(lane="cpu")
        self.assertLessEqual({"across", "up", "a.c:7"}, set(self.each(".chart text, .legend *")))

    def test_ticks_do_not_overlap_on_a_narrow_screen(self):
        self.stored.add("w", captures=[self.stored.capture(profiles=(), series={"s": {
            "x_unit": "pages", "y_unit": "bytes", "x_name": "size",
            "curves": {"c": [[0, 0, None, None], [500_000, 1, None, None]]}}})])
        self.resize(360)
        self.open(lane="cpu")
        edges = self.each(".chart text", "[node.textContent, node.getBBox().x, "
                                         "node.getBBox().x + node.getBBox().width]")
        edges = [edge for text, *both in edges if text.endswith("pages") for edge in both]
        self.assertGreater(len(edges), 2)
        self.assertEqual(edges, sorted(edges))

    def test_control_characters_are_written_out(self):
        self.stored.add_failed("a\u202eb", tail="\x1b[31mred\x07\r\n")
        self.open()
        self.assertEqual(self.each(".heading h2, .finding pre"), ["red\\x07\n", "a\\u202eb"])

    def test_series_has_units_a_band_and_a_readout(self):
        curves = {"live": [[0, 0, None, None], [1e6, 2 << 20, 1 << 20, 3 << 20], [2e6, 9, 8, 10]],
                  "spare": [[0, 1, None, None]]}
        self.stored.add("w", captures=[self.stored.capture(
            profiles=(), series={"heap": {"x_unit": "ns", "y_unit": "bytes", "curves": curves}})])
        self.open(lane="cpu")
        self.assertLessEqual({"2.0 ms", "3 MiB"}, set(self.each(".chart text")))
        self.assertEqual(self.each(".band", "node.points.length"), [4])
        self.find(".chart svg").click()
        self.assertEqual(self.find(".tip").text,
                         "live\ntime: 1.00 ms\nheap: 2.00 MiB\ninterval: 1.00 MiB … 3.00 MiB")
        self.click("live")
        self.assertEqual(len(self.each(".curve")), 1)

    def test_timing_host_state_and_parameters(self):
        windows = [{"started_unix_ns": i * 5e9, "finished_unix_ns": (i + 1) * 5e9, "cpu_count": 4,
                    "other_busy_cpus": 2 * i} for i in range(2)]
        for size in 1000, 10, 100:
            self.stored.add("w", params={"size": str(size)}, wall_ms=[size, size, size + 6],
                            host_state_windows=windows)
        self.open(w="w[size=10]")
        self.assertEqual(self.each(".bin", "Math.round(node.height.baseVal.value / 56)"), [2, 1])
        self.assertEqual(self.each(".facts dd"), ["0% … 50%"])
        runs, _, sizes = self.each(".curve", "[...node.points].map(point => point.x)")
        self.assertEqual(len(runs), 3)
        self.assertAlmostEqual(sizes[1], (sizes[0] + sizes[2]) / 2, delta=0.2)

    def test_names_stay_text(self):
        tables = {MARKUP: {"columns": [{"name": MARKUP}], "rows": [[MARKUP]]}}
        frames = [(MARKUP, MARKUP, 1), ("__proto__", "BYT", 1), *FRAMES[2:]]
        capture = self.stored.capture(caveats=[caveat(MARKUP, MARKUP)], tables=tables,
                                      frames=frames, findings=[MARKUP])
        self.stored.add_failed(MARKUP, tail=MARKUP, command=MARKUP, captures=[capture],
                               executions=[])
        self.stored.add("BYT")
        self.stored.compare({"workload": MARKUP, "verdict": MARKUP})
        for path in (self.dir / "run").rglob("*.jsonl"):
            path.write_bytes(path.read_bytes().replace(b"BYT", b"a\xe2\xff"))
        self.open()
        self.assertEqual(self.each("td.wide a")[-2:], [MARKUP, "a\ufffd\ufffd"])
        self.click("cpu !")
        self.assertEqual(self.each("h1, .command, .finding pre, .conclusions"), [MARKUP] * 4)
        self.assertEqual(self.boxes()[1:4:2], [f"{MARKUP} 95", "__proto__ 55"])
        self.assertEqual(self.each("img"), [])

    def test_lost_files_and_an_unfinished_run_are_told(self):
        self.stored = StoredRun(self.dir / "run", status="running")
        self.stored.add("w", captures=[self.stored.capture(lane) for lane in ("one", "two")] + [
            self.stored.capture("three", stacks=[{"stack": [9], "values": [1, 1]}])])
        (self.dir / "run/workloads/1/one.summary.json").unlink()
        self.write("run/workloads/2/two.stacks.jsonl", "not for the page\n")
        self.open()
        self.assertEqual(self.each("h1"), ["Unfinished run"])
        self.assertEqual(self.each("script.packed"), [])
        for lane, cause in [("one !", "No such file"), ("two", "cut short"),
                            ("three", "jsonl:7: a stack names a frame")]:
            self.click(lane)
            self.assertRegex(self.text(), f"(?s)cannot be shown.*{cause}")

    def test_damaged_summary_leaves_no_stale_view(self):
        self.stored.add("w", captures=[self.stored.capture(tables={"t": {}})])
        self.open()
        page = self.dir / "run/report.html"
        page.write_text(page.read_text().replace('"t":{"columns":[],"rows":[]}', '"t":{}'))
        self.reload()
        self.settle()
        self.click("cpu")
        self.assertRegex(self.text(), "^This view cannot be shown")

    def test_narrow_and_dark(self):
        self.stored.add("long" * 40, captures=[self.stored.capture()])
        self.stored.add("w")
        self.resize(360)
        for route in {}, {"w": "long" * 40}, {"w": "long" * 40, "lane": "cpu"}:
            self.open(**route)
            self.assertEqual(self.each("html", "node.scrollWidth - node.clientWidth"), [0])
        brightness = "Number(/\\d+/.exec(getComputedStyle(node).backgroundColor))"
        self.assertGreater(self.each("body", brightness)[0], 200)
        self.find("header button").click()
        self.assertLess(self.each("body", brightness)[0], 50)

    def test_what_limits_a_figure_is_shown(self):
        size = {"value": 2048, "unit": "bytes"}
        columns = [{"name": "leaked_bytes", "unit": "bytes", "partial": True},
                   {"name": "touched_bytes", "unit": "bytes", "upper_bound": True}]
        self.stored.add("w", captures=[self.stored.capture(
            findings=["Most is in `parse`."], titles={"leaked_bytes": "live at exit"},
            metrics={"a": {**size, "partial": True}, "b": {**size, "upper_bound": True}},
            columns=columns, tables={"t": {"columns": columns, "rows": [[1, 2]]}})])
        self.open(lane="cpu")
        self.assertEqual(self.each(".conclusions code"), ["parse"])
        self.assertEqual(self.each(".tiles dd")[:2], ["2.00 KiB (partial)", "at most 2.00 KiB"])
        titles = ["live at exit (partial)", "touched (at most)"]
        self.assertEqual((self.each("[name=Value] option"), self.each("th")[-2:]), (titles, titles))
        self.assertIn("These figures are partial", self.text())

    def test_gate_that_was_not_evaluated_leads(self):
        self.stored.add("w", budgets=[
            {"metric": "rate", "limit": 20000, "value": 30000, "at_least": True, "broken": False},
            {"metric": "peak", "limit": 9, "value": 5, "reason": "partial", "broken": False}])
        self.stored.compare({"workload": "w", "verdict": "inconclusive", "reason": "too_few_runs",
                             "layouts": {"settled": True, "count": 12}},
                            not_evaluated_message="Set `runs` to 8.")
        self.open()
        self.assertEqual(self.each("h1, .cause"), ["Gate not evaluated", "Set runs to 8."])
        self.assertEqual(self.rows()[-2:], ["w rate 30,000 at least 20,000 kept",
                                            "w peak 5 at most 9 not settled: partial"])
        self.assertIn("too few runs, across 12 layouts", self.text())

    def test_server_of_several_processes_and_an_attached_one(self):
        self.stored.add("server", load="client -p {port}", several_processes=True, metrics={
            "wall_ns": {"median": 10**9}, "tree_memory_bytes": {"median": 9 << 20}})
        self.stored.add("running", wall_ms=[], scope="attached", captures=[self.stored.capture()])
        self.open(w="server")
        self.assertRegex(self.text(), r"(?s)client -p \{port}.*Largest process's RSS.*"
                                      r"all processes, median\n9.00 MiB.*wall time is the load's")
        self.open(w="running")
        self.assertEqual(self.boxes()[0], "all 100")
        self.click("Timing")
        self.assertIn("already running, so nothing was timed", self.text())

    def test_two_stored_runs_have_a_page(self):
        for name, count in ("old", 100), ("new", 300):
            stored = StoredRun(self.dir / name)
            for workload in "w", "private":
                stored.add(workload, captures=[stored.capture(
                    metrics={"n": {"value": count, "unit": "count", "better": "lower",
                                   "exact": True}},
                    columns=[{"name": "n", "unit": "count", "better": "lower"}],
                    stacks=[{"stack": [1, 0], "values": [count]}])])
        done = self.profrun("compare", "old", "new", "-w", "w", "-o", "both", status=3)
        self.assertIn("Report: both/report.html", done.stdout)
        self.visit("both/report.html")
        self.assertEqual(self.each("h1"), ["1 regression"])
        self.assertNotIn("private", self.browser.page_source)
        self.click("w")
        self.assertEqual(self.rows(".functions")[0], "parse 100 300 +200 +200.0% 100 → 300 parse.c")

    def test_another_tools_results_have_a_page(self):
        for name, time in ("a.json", 0.01), ("b.json", 0.02):
            self.write(name, json.dumps({"results": [{"command": name, "times": [time] * 3}]}))
        self.profrun("compare", "a.json", "b.json", "-o", "both")
        self.visit("both/report.html", w="b.json")
        self.assertEqual(self.each(".chart .strong"), ["a.json: 10.0 ms", "b.json: 20.0 ms"])
