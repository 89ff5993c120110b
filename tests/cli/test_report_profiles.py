"""Profiles in report.html: flame graphs, functions, differences and source."""
import random
import zlib
from collections import Counter

from support.page import DOWN, ENTER, ESCAPE, LEFT, RIGHT, PageScenario
from support.stored import COLUMNS


class Profiles(PageScenario):
    def test_flame_graph_zooms_searches_and_inverts(self):
        self.stored.add("w", captures=[self.stored.capture()])
        self.open(lane="cpu")
        self.assertEqual(self.boxes(), [
            "all 100", "main 95", "[truncated] 5", "parse 55", "walk 25",
            "hash 15", "parse 5", "hash 45", "walk 25", "walk 25"])
        self.assertEqual(self.rows()[:2],
                         ["hash 60 60.0% 60 hash.c", "walk 25 25.0% 25 walk.c"])
        self.find(".flame [aria-label=parse]").click()
        self.find("input").send_keys("HAS")
        self.reload()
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
        self.assertIn("both sides' cpu together", self.text())
        self.assertEqual(self.each(".flame div", "/flame-(\\w+)/.exec(node.style.cssText)[1]"),
                         ["plain", "plain", "more", "less"])
        self.assertEqual(self.rows(".functions"), [
            "grew 100 ns 300 ns +200 ns +200.0% several files",
            "gone 196 ns 0 ns −196 ns gone old.c",
            "steady 194 ns 210 ns +16 ns within noise several files"])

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
        self.assertIn("5.0% is in stacks whose outer callers were cut off", self.text())
        self.click("flat")
        self.assertEqual(self.each("th"), ["Function", "Self", "Share", "Where"])

    def test_a_small_file_of_too_many_frames_is_not_drawn(self):
        deep = [{"stack": [0] * 70000, "values": [1, 1]},
                *[{"stack": [1], "shared": 69999, "values": [1, 1]}] * 1000]
        self.stored.add("w", captures=[self.stored.capture(stacks=deep)])
        self.open()
        self.click("cpu")
        self.assertIn("more frames than a page can hold", self.text())

    def test_packing_keeps_every_stack(self):
        """With more callees of one frame than the packing remembers, and values of any size."""
        chance = random.Random(1)
        stacks = [{"stack": [chance.randrange(1, 300) for _ in range(chance.randrange(4))] + [0],
                   "values": [chance.choice([-3, 1, 200]), 2**40]} for _ in range(2000)]
        self.stored.add("w", captures=[self.stored.capture(
            frames=[(f"f{i}", "a.c", 1) for i in range(300)], stacks=stacks)])
        own, total = Counter(), Counter()
        for stack in stacks:
            own[stack["stack"][0]] += stack["values"][0]
            total.update(dict.fromkeys(stack["stack"], stack["values"][0]))
        self.open(lane="cpu", **{"rows.functions": 300})
        self.assertCountEqual([row.split()[:2] + row.split()[3:4] for row in self.rows()],
                              [[f"f{i}", f"{own[i]:,}", f"{total[i]:,}"] for i in total])
        self.find("[name=Value] [value=cpu_ns]").click()
        self.assertIn(f"{2000 * 2**40 / 1e9:,.0f} s", self.text(".readout"))

    def test_function_has_its_own_share_its_neighbours_and_its_lines(self):
        frames = [("main", "m.c", 1), ("malloc", "a.c", 5), ("malloc", "a.c", 9),
                  ("_int_malloc", "a.c", 20), ("grow", "m.c", 7), ("malloc_trim", "a.c", 30)]
        self.stored.add("w", captures=[self.stored.capture(frames=frames, stacks=[
            {"stack": stack, "values": [count, 0]} for stack, count in [
                ([1, 0], 39), ([3, 2, 4, 0], 61), ([5, 0], 38), ([0], 862)]])])
        self.resize(1280, 500)
        self.open(lane="cpu")
        self.click("malloc")
        self.assertEqual(self.each(".function dd"), ["3.9%", "39", "10.0%", "100"])
        self.assertTrue(self.in_view(".function dd"))
        self.assertEqual(self.boxes(".match"), ["malloc 4", "malloc 6"])
        self.assertEqual(self.rows(".function"), [
            "grow 61 61.0%", "main 39 39.0%", "_int_malloc 61 61.0%", "a.c:9 61 61.0%",
            "a.c:5 39 39.0%"])
        self.click("grow")
        self.assertEqual(self.rows(".callees"), ["malloc 61 100.0%"])
        self.back()
        self.assertEqual(self.each(".function h2"), ["malloc"])

    def test_recursion_counts_once(self):
        self.stored.add("w", captures=[self.stored.capture()])
        self.open(lane="cpu", function="walk")
        self.assertEqual(self.rows(".function"), ["main 25 100.0%", "walk.c:40 25 100.0%"])

    def test_allocation_counts_for_the_users_own_function(self):
        frames = [("main", "m.c", 1), ("load", "m.c", 7),
                  ("strdup", "strdup.c", 42, {"module": "/lib/libc.so.6"})]
        self.stored.add("w", captures=[self.stored.capture(
            frames=frames, columns=[{"name": "allocations", "unit": "count"}],
            stacks=[{"stack": [2, 1, 0], "values": [8]}])])
        self.open(lane="cpu")
        self.assertEqual(self.rows()[0], "load 8 100.0% 8 m.c")

    def test_source_is_there_only_when_asked_for(self):
        source = self.write("hot.c", """volatile int sink; /* not in any function */
int main(void)
{
\tfor (int i = 0; i < 1000000; i++) /* </script> secret */
\t\tsink = i;
}
""")
        checksum = {"file_crc32": zlib.crc32(source.read_bytes())}
        self.stored.add("w", captures=[self.stored.capture(
            frames=[("main", str(source), 4, checksum), ("main", str(source), 5)],
            stacks=[{"stack": [0], "values": [3, 3]}, {"stack": [1], "values": [7, 7]}])])
        self.open(lane="cpu", function="main")
        self.assertNotIn("secret", self.browser.page_source)
        self.assertIn("--with-source", self.text(".function"))

        self.profrun("report", "run", "--with-source")
        self.visit("run/report.html", lane="cpu", function="main")
        listing = self.each(".source div", "[...node.children].map(part => part.textContent)")
        self.assertEqual([line[1] for line in listing], ["2", "3", "4", "5", "6"])
        self.assertEqual(listing[3], ["7", "5", "        sink = i;"])
        self.assertNotIn("not in any function", self.browser.page_source)

        source.write_text("\n" + source.read_text())
        self.profrun("report", "run", "--with-source")
        self.visit("run/report.html", lane="cpu", function="main")
        self.assertNotIn("secret", self.browser.page_source)
        self.assertIn("has changed since the run", self.text(".function"))
        self.assertIn("needs --with-source",
                      self.profrun("report", "run", "--force", status=2).stderr)

    def test_search_narrows_the_table(self):
        self.stored.add("w", captures=[self.stored.capture()])
        self.open(lane="cpu")
        self.find("input").send_keys("AL")
        self.assertEqual(self.each(".functions .link"), ["walk"])

    def test_verdict_leads_to_the_profile_of_its_metric(self):
        for variant in "old", "new":
            capture = self.stored.capture(profiles=("heap", "pool", "temporary"), columns_of={
                name: [{"name": "temporary_allocations", "unit": "count"}]
                for name in ("pool", "temporary")}, stacks_of={
                "pool": [{"stack": [0], "values": [1]}],
                "temporary": [{"stack": [1], "values": [70]}]},
                metrics={"temporary_allocations": {"value": 70, "unit": "count"}})
            self.stored.add("w", variant=variant, captures=[capture])
        self.stored.compare({"workload": "w", "lane": "cpu", "metric": "temporary_allocations",
                             "verdict": "worse"})
        self.open()
        self.click("w")
        self.assertEqual(self.each("[name=Profile]", "node.value"), ["temporary"])
        self.assertIn("temporary allocations: 70 → 70", self.text(".readout"))
