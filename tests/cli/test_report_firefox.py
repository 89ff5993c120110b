"""The main views of report.html in Firefox. The other tests of the page use Chromium."""
from support.browser import start_firefox
from support.page import PageScenario
from support.small_timeline import MS, ROWS, RULER, WORKER_SPANS
from support.stored import STACKS


class Firefox(PageScenario):
    start = staticmethod(start_firefox)

    def setUp(self):
        super().setUp()
        for variant, stacks in ("old", STACKS[2:]), ("new", STACKS):
            self.stored.add("w", variant=variant, captures=[self.stored.capture(
                stacks=stacks, timelines=self.stored.timeline(1000 * MS, ROWS))])
        self.stored.compare({"workload": "w", "lane": "cpu", "metric": "cpu_ns", "ratio": 2,
                             "verdict": "worse"})

    def tearDown(self):
        """Firefox gives no console log."""
        self.assertNotIn("cannot be shown", self.text())

    def test_from_the_verdict_to_a_function_and_back(self):
        self.open()
        self.assertEqual(self.each("h1"), ["1 regression"])
        self.click("w")
        self.assertEqual(self.boxes()[:2], ["all 100", "main 94"])
        self.assertIn("hash 15.0 ms 60.0 ms +45.0 ms +300.0%", self.rows(".functions")[0])
        self.click("hash")
        self.assertEqual(self.rows(".callers")[0], "parse 0 ns 45.0 ms +45.0 ms new")
        self.back()
        self.back()
        self.assertEqual(self.each("h1"), ["1 regression"])

    def test_timing(self):
        self.open(w="w")
        self.assertEqual(self.each(".chart .strong"), ["old: 13.0 ms", "new: 13.0 ms"])
        self.assertEqual(self.each(".curve", "node.points.length"), [6, 6])

    def test_timeline(self):
        self.open(w="w", lane="cpu")
        self.drag("mouse", [self.place("canvas", 0.3, WORKER_SPANS)])
        self.assertIn("woken by app (7)", self.text(".tip"))
        self.drag("mouse", [self.place("canvas", across, RULER) for across in (0.7, 0.9)])
        self.assertEqual(self.boxes(), ["all 100", "main 100", "hash 100"])
