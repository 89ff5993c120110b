"""Timelines in report.html: their tracks, moving along them, and the flame graph of a range."""
from support.page import ENTER, ESCAPE, RIGHT, PageScenario
from support.small_timeline import (COUNTER, MAIN_SAMPLES, MAIN_SPANS, MS, ROWS, RULER,
                                    WORKER_SPANS, events)

CONTROL = "\ue009"


class Timelines(PageScenario):
    def open_timeline(self, rows=ROWS, header=(), **route):
        self.stored.add("w", captures=[self.stored.capture(
            timelines=self.stored.timeline(1000 * MS, rows, **dict(header)))])
        self.open(lane="cpu", **route)

    def at(self, across, down=MAIN_SPANS):
        return self.place("canvas", across, down)

    def assert_shows(self, start, end):
        """To within a few pixels."""
        first, _, last, unit = self.text(".controls output").split()
        for text, ms in (first, start), (last, end):
            self.assertAlmostEqual(float(text) * {"s": 1000, "ms": 1}[unit], ms, delta=11)

    def colour_at(self, across, down):
        """Read through a copy, since Chromium warns of a canvas that is read twice."""
        return self.browser.execute_script("""
            const canvas = document.querySelector("canvas");
            const pen = new OffscreenCanvas(1, 1).getContext("2d");
            pen.drawImage(canvas, -Math.round(arguments[0] * canvas.width), -arguments[1]);
            return [...pen.getImageData(0, 0, 1, 1).data];""", across, down)

    def test_tracks_are_painted_and_a_tap_tells_of_each(self):
        self.open_timeline()
        self.assertEqual([self.colour_at(across, WORKER_SPANS)[3] for across in (0.55, 0.65)],
                         [255, 0])
        self.assertNotEqual(self.colour_at(0.55, WORKER_SPANS), self.colour_at(0.55, MAIN_SPANS))
        self.assertGreater(self.colour_at(0.605, 82)[3], 100, "the wake-up's arrow")
        for across, down, told in [
                (0.3, WORKER_SPANS, "blocked\n600 ms, from 0 ns\nwoken by app (7)\nin wait"),
                (0.45, MAIN_SAMPLES, "a sample of 100 ms\nin hash\nfrom main\nat 450 ms"),
                (0.7, COUNTER, "heap\n4.00 KiB")]:
            self.drag("touch", [self.at(across, down)])
            self.assertIn(told, self.text(".tip"))

    def test_range_has_a_flame_graph_of_its_own(self):
        self.open_timeline(range=f"{300 * MS}-{700 * MS}")
        self.assertEqual(self.rows(".functions"), [
            "hash 300 ms 42.9% 300 ms", "wait 300 ms 42.9% 300 ms", "parse 100 ms 14.3% 100 ms",
            "main 0 ns 0.0% 400 ms"])
        self.assertRegex(self.text(), "(?s)has 4 samples.*neither a sample nor a stack")
        self.find("[name=Profile] [value='threads, by span']").click()
        self.settle()
        self.assertEqual(self.boxes(), ["all 100", "running 57", "blocked 43"])
        self.click("Back to the whole run")
        self.assertEqual(self.text(".readout span"), "samples: 100 (100.0%)")
        self.back()
        self.assertIn("Profile of 300 … 700 ms", self.each("h2"))

    def test_nested_spans_count_once(self):
        self.open_timeline([ROWS[0], {"names": ["request", "parse"]}, events(
            "span", 0, time=[0, 100, 600], duration=[500, 200, 100], name=[0, 1, 1])],
            range=f"{200 * MS}-{650 * MS}")
        self.assertEqual(self.rows(".functions"), ["request 200 ms 57.1% 300 ms",
                                                   "parse 150 ms 42.9% 150 ms"])

    def test_mouse_zooms_pans_and_selects(self):
        self.open_timeline()
        keys = [{"type": kind, "value": CONTROL} for kind in ("keyDown", "keyUp")]
        wheel = {"type": "scroll", **self.at(0.8), "deltaX": 0, "deltaY": -200}
        self.act({"type": "key", "id": "keys", "actions": [keys[0], {"type": "pause"}, keys[1]]},
                 {"type": "wheel", "id": "wheel", "actions": [{"type": "pause"}, wheel]})
        self.assert_shows(400, 900)
        self.drag("mouse", [self.at(0.2), self.at(0.8)])
        self.assert_shows(100, 600)
        self.drag("mouse", [self.at(0.4, RULER), self.at(0.01, RULER)])
        self.assertEqual(self.boxes(), ["all 100", "main 51", "wait 49", "parse 51"])

    def test_fingers_zoom_pan_and_select(self):
        self.resize(390)
        self.open_timeline()
        self.drag("touch", [self.at(0.4), self.at(0.3)], [self.at(0.6), self.at(0.7)])
        self.assert_shows(250, 750)
        self.drag("touch", [self.at(0.8), self.at(0.6), self.at(0.4)])
        self.assert_shows(450, 950)
        self.drag("touch", [self.at(0.5, RULER), self.at(0.7, RULER), self.at(0.9, RULER)])
        self.assertEqual(self.boxes(), ["all 100", "main 100", "hash 100"])

    def test_keys_zoom_pan_and_select_and_the_link_keeps_it(self):
        self.open_timeline()
        self.find(".timeline").send_keys("+")
        self.press("+", RIGHT, RIGHT, ENTER)
        self.reload()
        self.assert_shows(500, 750)
        self.assertEqual(self.boxes(), ["all 100", "main 75", "wait 25", "hash 75"])
        self.find(".timeline").send_keys(ESCAPE)
        self.settle()
        self.assertIn("Profile: stacks", self.each("h2"))

    def test_thinning_is_told(self):
        self.open_timeline(header={"left_out": 5000, "whole_from_ns": 2 * MS}, range=f"0-{MS}")
        self.assertRegex(self.text(), "(?s)thinned: 5,000 events left out.*span of 2.00 ms or more"
                                      ".*These figures are partial")

    def test_damaged_timeline_leaves_the_profile(self):
        self.open_timeline([{"calls": [0], "callers": [1]}])
        self.assertIn("This timeline cannot be shown: it is damaged", self.text())
        self.assertEqual(self.boxes()[0], "all 100")
