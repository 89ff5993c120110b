"""Moving about in report.html: by Back, by links, by keyboard and on a phone."""
from support import build
from support.page import ENTER, PageScenario

TABLE = {"columns": [{"name": "advice"},
                     *({"name": f"figure_{i}", "unit": "count"} for i in "abcd")],
         "rows": [[f"make line {i} of a long file name faster", i, 895, 895, 895]
                  for i in range(30)]}
BUDGET = {"metric": "memory.high_water_live_bytes", "unit": "bytes", "limit": 9, "value": 895,
          "broken": True}


class Moving(PageScenario):
    def add_variants(self, name="w", **more):
        for variant in "old", "new":
            self.stored.add(name, variant=variant, captures=[self.stored.capture()], **more)

    def scrolled(self):
        return self.each("html", "Math.round(scrollY)")[0]

    def test_back_undoes_a_zoom(self):
        self.stored.add("w", captures=[self.stored.capture()])
        self.open(lane="cpu")
        for name in "parse", "hash":
            self.find(f".flame [aria-label={name}]").click()
        self.back()
        self.assertEqual(self.boxes(), ["all 100", "main 100", "parse 100", "hash 82"])
        self.back()
        self.assertEqual(len(self.boxes()), 10)

    def test_back_returns_to_the_place_search_and_order(self):
        for number in range(130):
            self.stored.add(f"job{number}", wall_ms=[number + 1])
        self.stored.add("other")
        self.open()
        self.find("input").send_keys("job")
        self.click("Wall")
        self.click("Show more (30)")
        rows = self.rows()
        self.each("tbody tr:last-child", "node.scrollIntoView()")
        place = self.scrolled()
        self.click("job3")
        self.assertEqual((self.each("h1"), self.scrolled()), (["job3"], 0))
        self.back()
        self.assertGreater(place, 2000)
        self.assertEqual((self.rows(), self.scrolled()), (rows, place))
        self.click("job3")
        self.click("← All workloads")
        self.assertEqual(self.rows(), rows)

    def test_other_variant_has_the_same_value_search_and_zoom(self):
        self.add_variants()
        self.open(w="w (new)", lane="cpu")
        self.find("[name=Value] [value=cpu_ns]").click()
        self.find(".flame [aria-label=parse]").click()
        self.find("input").send_keys("hash")
        self.click("old")
        self.assertEqual(self.each(".switch [aria-current], output"),
                         ["old", "Matched: 60.0 ms (60.0%)"])
        self.assertEqual(self.boxes(), ["all 100", "main 100", "parse 100", "hash 82"])

    def test_name_alone_opens_the_candidate(self):
        self.add_variants(params={"n": "1"})
        for name in "w", "w[n=1]":
            self.open(w=name)
            self.assertEqual(self.each("h1, .switch [aria-current]"), ["w[n=1]", "new"])

    def test_outcomes_head_a_workload_and_can_be_searched(self):
        self.stored.add("w", variant="old")
        self.stored.add("w", variant="new", budgets=[BUDGET])
        self.stored.add("sampled", captures=[self.stored.capture("perf")])
        self.stored.compare({"workload": "w", "verdict": "worse"})
        for word, found in ("worse", "w (new)"), ("budget", "w (new)"), ("perf", "sampled"):
            self.open(q=word)
            self.assertEqual(self.each(".card:last-child td.wide"), [found])
        self.click("w")
        self.assertEqual(self.each(".heading .badge"), ["worse", "broken budget"])

    def test_link_keeps_the_order_of_every_table(self):
        self.stored.add("w", captures=[self.stored.capture(tables={"t": TABLE})])
        self.open(lane="cpu")
        unsorted = self.rows()
        self.click("Function")
        self.click("figure a")
        rows = self.rows()
        self.assertTrue(rows[0] != unsorted[0] and rows[-1] != unsorted[-1])
        self.reload()
        self.assertEqual(self.rows(), rows)

    def test_show_more_keeps_the_focus_in_its_table(self):
        self.stored.add("w", captures=[self.stored.capture(profiles=(), tables={"t": TABLE})])
        self.open(lane="cpu")
        self.find("button.more").send_keys(ENTER)
        self.assertIn("line 10 ", self.browser.switch_to.active_element.text)
        self.assertEqual(self.each("tr:focus", "node.sectionRowIndex"), [10])

    def test_tip_goes_on_scrolling(self):
        self.stored.add("w", captures=[self.stored.capture(tables={"t": TABLE})])
        self.resize(1280)
        self.open(lane="cpu")
        self.drag("touch", [self.place(".flame [aria-label=parse]", 0.5, 10)])
        self.act({"type": "pointer", "id": "mouse0", "actions": [
            {"type": "pointerMove", **self.place(".flame [aria-label=main]", 0.5, 10)}]})
        self.assertIn("main", self.text(".tip"))
        self.each("html", "scrollBy(0, 400)")
        self.settle()
        self.assertEqual(self.each(".tip", "node.hidden"), [True])

    def test_tap_tells_of_a_box_a_point_and_a_bar(self):
        self.stored.add("w", wall_ms=[10, 10], captures=[self.stored.capture(series={"s": {
            "x_unit": "ns", "y_unit": "bytes", "curves": {"live": [[0, 1], [9, 895]]}}})])
        self.resize(390)
        self.open(lane="cpu")
        self.drag("touch", [self.place(".flame [aria-label=parse]", 0.5, 10)])
        self.assertEqual(self.each(".readout > *"), ["parse", "samples: 55 (55.0%)"])
        self.assertTrue(self.in_view(".readout"))
        self.drag("touch", [self.place(".chart svg", 0.9, 20)])
        self.assertIn("895 B", self.text(".tip"))
        self.click("Timing")
        self.drag("touch", [self.place(".bin", 0.5, 10)])
        self.assertIn("2 runs", self.text(".tip"))

    def test_phone_shows_every_cell_whole(self):
        self.stored.add("w", budgets=[BUDGET], captures=[self.stored.capture(tables={"t": TABLE})])
        self.resize(390)
        self.open(lane="cpu", function="hash")
        self.assertLessEqual({"at most 9 B", "895", TABLE["rows"][0][0]}, set(self.each("td")))
        self.assertEqual(max(self.each("html, .scroll", "node.scrollWidth - node.clientWidth")), 0)
        labels = self.each("td:last-child", "getComputedStyle(node, '::before').content")
        self.assertEqual(labels[-1], '"figure d "')

    def test_largest_pool_comes_first(self):
        source = self.write("pools.c", """#include <stdlib.h>
void *volatile kept;
void tiny(void) { kept = malloc(8); }
void large(void) { free(kept = malloc(22 << 20)); }
int main(void) { for (int i = 0; i < 9; i++) tiny(); large(); }
""")
        self.profrun("-o", "real", "--runs", "0", "-l", "memory", "--", build(source, "-g"))
        self.visit("real/report.html")
        pools = [row.split()[0] for row in self.rows(".card:has([data-title='high water live'])")]
        self.assertEqual(pools, ["large", "tiny"])
