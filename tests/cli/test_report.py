"""report.html: how it is written, and what a reader finds in Chromium."""
import os
import resource
import shutil
import tempfile
from urllib.parse import urlencode

from support import Scenario
from support.browser import start_browser
from support.stored import COLUMNS, FRAMES, StoredRun, caveat

MARKUP = "</script><!--<script><img src=x onerror=console.error(1)>\"'&amp;\u2028"
LEFT, RIGHT, DOWN, ENTER, ESCAPE = "\ue012", "\ue014", "\ue015", "\ue007", "\ue00c"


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

    def test_profile_over_the_limit_is_named_and_left_out(self):
        stored = StoredRun(self.dir / "run")
        stored.add("w", captures=[stored.capture()])
        os.truncate(self.dir / "run/workloads/1/cpu.stacks.jsonl", (128 << 20) + 1)
        page = self.profrun("report", "run", "-o", "-").stdout
        self.assertEqual(("holds 128 MiB" in page, "hash.c" in page), (True, False))

    def test_damaged_record_is_bad_input(self):
        StoredRun(self.dir / "run")
        self.write("run/results.jsonl", "{oops\n")
        self.assertIn("results.jsonl:1", self.profrun("report", "run", status=2).stderr)


class Page(Scenario):
    @classmethod
    def setUpClass(cls):
        folder = tempfile.mkdtemp(prefix="profrun-browser-")
        cls.addClassCleanup(shutil.rmtree, folder, ignore_errors=True)
        cls.browser = start_browser(folder)
        cls.addClassCleanup(cls.browser.quit)

    def setUp(self):
        super().setUp()
        self.stored = StoredRun(self.dir / "run")

    def tearDown(self):
        self.assertEqual(self.browser.get_log("browser"), [])

    def settle(self):
        """Charts are drawn once they have been laid out."""
        self.browser.execute_async_script(
            "requestAnimationFrame(() => requestAnimationFrame(arguments[0]))")

    def open(self, **route):
        self.profrun("report", "run")
        self.browser.get(f"{(self.dir / 'run/report.html').as_uri()}#{urlencode(route)}")
        self.settle()

    def find(self, selector):
        return self.browser.find_element("css selector", selector)

    def click(self, text):
        path = f"//main//*[self::a or self::button][.='{text}']"
        self.browser.find_element("xpath", path).click()
        self.settle()

    def each(self, selector, expression="node.textContent"):
        return self.browser.execute_script(
            f"return [...document.querySelectorAll(arguments[0])].map(node => {expression})",
            selector)

    def boxes(self, selector=".flame div"):
        return self.each(selector, "`${node.ariaLabel} ${Math.round(100 * node.offsetWidth / "
                                   "node.parentNode.offsetWidth)}`")

    def make_narrow(self):
        self.browser.execute_cdp_cmd("Emulation.setDeviceMetricsOverride", {
            "width": 360, "height": 700, "deviceScaleFactor": 1, "mobile": False})
        self.addCleanup(self.browser.execute_cdp_cmd, "Emulation.clearDeviceMetricsOverride", {})

    def press(self, *keys):
        for key in keys:
            self.browser.switch_to.active_element.send_keys(key)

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
        self.assertRegex(self.find("main").text,
                         r"(?s)\+100.0%.*not measured.*no such table.*Run it for longer")
        self.assertNotIn("777", self.find("main").text)
        self.click("heap")
        self.assertIn("evidence_invalid", self.find("main").text)
        self.assertNotIn('"wrong"', self.browser.page_source)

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
        self.browser.refresh()
        self.assertEqual(self.each("td.wide"), ["a-quick", "c-mid"])
        self.click("c-mid")
        self.assertEqual(self.each("h1"), ["c-mid"])
        self.browser.back()
        self.settle()
        self.assertEqual(self.each("td.wide"), ["a-quick", "c-mid"])

    def test_flame_graph_zooms_searches_and_inverts(self):
        self.stored.add("w", captures=[self.stored.capture()])
        self.open(lane="cpu")
        self.assertEqual(self.boxes(), [
            "all 100", "main 95", "[truncated] 5", "parse 55", "walk 25",
            "hash 15", "parse 5", "hash 45", "walk 25", "walk 25"])
        self.assertEqual(self.each("tbody tr", "node.innerText.split(/\\s+/).join(' ')")[:2],
                         ["hash 60 60.0% 60 hash.c", "walk 25 25.0% 25 walk.c"])
        self.find(".flame [aria-label=parse]").click()
        self.find("input").send_keys("HAS")
        self.browser.refresh()
        self.assertEqual(self.boxes(), ["all 100", "main 100", "parse 100", "hash 82"])
        self.assertEqual(self.boxes(".match"), ["hash 82"])
        self.find("[name=Value] [value=cpu_ns]").click()
        self.assertEqual(self.each("output"), ["Matched: 60.0 ms (60.0%)"])
        self.click("Inverted")
        self.assertEqual(self.boxes()[1:5], ["hash 60", "walk 25", "parse 15", "parse 45"])

    def test_flame_graph_by_keyboard(self):
        self.stored.add("w", captures=[self.stored.capture()])
        self.open(lane="cpu")
        self.find(".flame [tabindex='0']").send_keys(DOWN)
        self.press(DOWN, RIGHT, RIGHT, LEFT)
        self.assertEqual(self.find(".tip").text, "walk\nsrc/walk.c\nsamples: 25 (25.0%)")
        self.press(ENTER)
        self.assertEqual(self.boxes(), ["all 100", "main 100"] + ["walk 100"] * 3)
        self.press(ESCAPE)
        self.assertEqual(len(self.boxes()), 10)

    def test_shared_frames_are_drawn(self):
        self.stored.add("w", captures=[self.stored.capture(stacks=[
            {"stack": [2, 1, 0], "values": [60, 60], "truncated": True},
            {"stack": [4], "shared": 2, "values": [40, 40]}])])
        self.open(w="w", lane="cpu")
        self.assertCountEqual(self.boxes(), ["all 100", "[truncated] 60", "main 60", "parse 60",
                                             "hash 60", "main 40", "parse 40", "walk 40"])

    def test_difference_matches_by_name_and_greys_noise(self):
        def side(variant, frames, counts):
            stacks = [{"stack": [i], "values": [n, n]} for i, n in enumerate(counts)]
            self.stored.add("w", variant=variant, captures=[self.stored.capture(
                frames=[(name, f"{variant}.c", 1) for name in frames], stacks=stacks)])
        side("old", ["gone", "steady", "grew"], [196, 194, 100])
        side("new", ["grew", "steady"], [300, 210])
        self.open(w="w (new)", lane="cpu")
        self.click("Difference from old")
        self.assertEqual(self.boxes(), ["all 100", "steady 40", "grew 40", "gone 20"])
        self.assertIn("both sides' cpu_ns", self.find("main").text)
        self.assertEqual(self.each(".flame div", "/flame-(\\w+)/.exec(node.style.cssText)[1]"),
                         ["plain", "plain", "more", "less"])

    def test_difference_of_two_builds_with_other_addresses_and_columns(self):
        peak = {"name": "peak", "unit": "bytes"}
        for variant, names, columns, values in [
                ("old", ["app+0x10", "f.isra.0", "0x4010 in app"], [peak, COLUMNS[1]], [9, 5]),
                ("new", ["app+0x28", "f", "0x4020 in app"], COLUMNS[1:], [5])]:
            self.stored.add("w", variant=variant, captures=[self.stored.capture(
                columns=columns, frames=[(name, "a.c", 1) for name in names],
                stacks=[{"stack": [i], "values": values} for i in range(3)])])
        self.open(w="w (new)", lane="cpu", diff=1)
        self.assertEqual(self.boxes(), ["all 100", "app 33", "f 33", "[unknown] 33"])
        self.assertEqual(set(self.each(".flame div", "node.style.getPropertyValue('--fill')")),
                         {"var(--flame-plain)"})

    def test_missing_callers_are_told(self):
        self.stored.add("w", captures=[self.stored.capture(), self.stored.capture(
            "flat", stacks=[{"stack": [0], "values": [1, 1]}])])
        self.open(lane="cpu")
        self.assertIn("5.0% is in stacks whose outer callers were cut off", self.find("main").text)
        self.click("flat")
        self.assertEqual(self.each("th"), ["Function", "Self", "Share", "Where"])

    def test_link_to_a_tab_shows_every_caveat_that_bears_on_it(self):
        self.stored = StoredRun(self.dir / "run", status="interrupted")
        self.stored.add("w", variant="old", caveats=[caveat("drift", "")], captures=[
            self.stored.capture(caveats=[caveat("lost_samples", "")])])
        self.stored.add("w", variant="new", captures=[self.stored.capture()])
        self.stored.compare({"workload": "w", "lane": "cpu", "caveats": [caveat("differs", "")]})
        self.open(w="w (new)", lane="cpu", diff=1)
        self.assertEqual(self.each(".finding b"), ["run_unfinished", "differs", "lost_samples"])
        self.click("Timing")
        self.assertEqual(self.each(".finding b"), ["run_unfinished", "drift"])

    def test_small_and_infinite_changes_and_a_narrowly_broken_budget(self):
        self.stored.add("w", budgets=[{"metric": "peak", "unit": "bytes", "limit": 4095,
                                       "value": 4096, "broken": True}])
        worse = {"workload": "w", "verdict": "worse"}
        self.stored.compare({**worse, "ratio": 1.0002}, {**worse, "ratio": 3, "low": 2},
                            {**worse, "baseline_value": 0, "candidate_value": 5})
        self.open()
        self.assertRegex(self.find("main").text,
                         r"(?s)\+0.02%.*\+100.0% … \+∞.*up from 0.*4096 bytes 4095 bytes")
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
        self.assertIn("Ran on b · b CPU", self.find("main").text)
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
        self.make_narrow()
        self.open(lane="cpu")
        edges = self.each(".chart text", "[node.textContent, node.getBBox().x, "
                                         "node.getBBox().x + node.getBBox().width]")
        edges = [edge for text, *both in edges if text.endswith("pages") for edge in both]
        self.assertGreater(len(edges), 2)
        self.assertEqual(edges, sorted(edges))

    def test_control_characters_are_written_out(self):
        self.stored.add_failed("a\u202eb", tail="\x1b[31mred\tx\r\n")
        self.open()
        self.assertEqual(self.each(".heading h2, .finding pre"),
                         ["\\x1b[31mred\tx\r\n", "a\\u202eb"])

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
        self.stored.add_failed(MARKUP, tail=MARKUP, command=MARKUP, captures=[self.stored.capture(
            caveats=[caveat(MARKUP, MARKUP)], tables=tables, frames=frames)])
        self.stored.add("BYT")
        self.stored.compare({"workload": MARKUP, "verdict": MARKUP})
        for path in (self.dir / "run").rglob("*.jsonl"):
            path.write_bytes(path.read_bytes().replace(b"BYT", b"a\xe2\xff"))
        self.open()
        self.assertEqual(self.each("td.wide a")[-2:], [MARKUP, "a\ufffd\ufffd"])
        self.click("cpu !")
        self.assertEqual(self.each("h1, .command, .finding pre"), [MARKUP] * 3)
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
        self.assertNotIn("not for the page", self.browser.page_source)
        for lane, cause in [("one !", "No such file"), ("two", "cut short"), ("three", "damaged")]:
            self.click(lane)
            self.assertRegex(self.find("main").text, f"(?s)cannot be shown.*{cause}")

    def test_a_small_file_of_too_many_frames_is_not_drawn(self):
        deep = [{"stack": [0] * 70000, "values": [1, 1]},
                *[{"stack": [1], "shared": 69999, "values": [1, 1]}] * 1000]
        self.stored.add("w", captures=[self.stored.capture(stacks=deep)])
        self.open()
        self.click("cpu")
        self.assertIn("more frames than a page can hold", self.find("main").text)

    def test_damaged_summary_leaves_no_stale_view(self):
        self.stored.add("w", captures=[self.stored.capture(tables={"t": {}})])
        self.open()
        page = self.dir / "run/report.html"
        page.write_text(page.read_text().replace('"t":{"columns":[],"rows":[]}', '"t":{}'))
        self.browser.refresh()
        self.settle()
        self.click("cpu")
        self.assertRegex(self.find("main").text, "^This view cannot be shown")

    def test_narrow_and_dark(self):
        self.stored.add("long" * 40, captures=[self.stored.capture()])
        self.stored.add("w")
        self.make_narrow()
        for route in {}, {"w": "long" * 40}, {"w": "long" * 40, "lane": "cpu"}:
            self.open(**route)
            self.assertEqual(self.each("html", "node.scrollWidth - node.clientWidth"), [0])
        brightness = "Number(/\\d+/.exec(getComputedStyle(node).backgroundColor))"
        self.assertGreater(self.each("body", brightness)[0], 200)
        self.find("header button").click()
        self.assertLess(self.each("body", brightness)[0], 50)
