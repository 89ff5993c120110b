"""The massif lane, on stored captures and under real valgrind."""
import re
import subprocess

from support import awkward, need
from support.heap import CAPTURES, LaneScenario, by_leaf, sample, traps, values


class Captures(LaneScenario):
    lane = "massif"
    text = (CAPTURES / "massif.out").read_text()

    def test_peak_curve_and_stacks(self):
        summary = self.analyze("massif.out")
        self.assertEqual(values(summary), {"peak_bytes": 80000})
        self.assertEqual(re.findall(r"\[(\w+)\]", self.said), ["peak_is_lower_bound"])
        series = summary["series"]["heap"]
        self.assertEqual((series["x_unit"], len(series["curves"]["heap"])), ("bytes", 17))
        self.assertEqual(series["curves"]["heap"][7][:2], [123360, 80000])
        self.assertEqual(series["curves"]["overhead"][7][:2], [123360, 160])
        self.assertEqual(self.analyze_stacks("massif.out"),
                         [(["build_table", "main"], {"peak_bytes": 80000})])

    def test_a_missing_or_low_peak_marker(self):
        unmarked = self.text.replace("heap_tree=peak", "heap_tree=detailed")
        low = unmarked.replace("heap_tree=detailed", "heap_tree=peak", 1)
        for text in unmarked, low:
            self.assertEqual(values(self.analyze(self.write("m", text))), {"peak_bytes": 80000})
            self.assertIn("peak_is_lower_bound", self.said)

    def test_a_peak_without_stacks(self):
        path = self.write("m", self.text.replace("mem_heap_B=56000", "mem_heap_B=99000"))
        self.assertEqual(values(self.analyze(path)), {"peak_bytes": 99000})
        self.assertIn("stacks_not_at_peak", self.said)

    def test_static(self):
        self.assertEqual(values(self.analyze("massif_static.out")), {"peak_bytes": 0})
        self.assertIn("no_allocations", self.said)

    def test_a_file_of_stacks_alone_has_no_heap(self):
        subprocess.run([need("valgrind"), "-q", "--tool=massif", "--heap=no", "--stacks=yes",
                        "--massif-out-file=out", sample()], cwd=self.dir, check=True)
        most = max(map(int, re.findall(r"mem_stacks_B=(\d+)", (self.dir / "out").read_text())))
        summary = self.analyze(self.dir / "out")
        self.assertEqual(values(summary), {"peak_stack_bytes": most})
        self.assertEqual(list(summary["series"]["heap"]["curves"]), ["stacks"])

    def test_bad_files_are_refused(self):
        self.refused("", "bad:1", "empty")
        self.refused("hello\n", "bad:1", "not massif's output")
        self.refused((CAPTURES / "massif.log").read_text(), "output file")
        self.refused(self.text[:self.text.index("  n0: 80000")], "cut")
        self.refused(self.text.replace("B=4000", "B=4k"), "bad:24", "not a count")
        self.refused(self.text.replace(" n1: 80000", " n1: 90000"), "hold more")
        self.refused(self.text.replace("time_unit: B", "time_unit: s"), "time_unit")
        self.refused(re.sub("desc:.*", "desc: xtree.produce_report", self.text), "--xtree-memory")
        self.refused_by_size(self.text, 1 << 30)

    def test_a_shell_is_not_passed_off_as_the_program(self):
        self.analyze(self.write("m", self.text.replace("./sample", "./run.sh")))
        self.assertIn("launcher_measured", self.said)


class Live(LaneScenario):
    lane = "massif"

    def setUp(self):
        super().setUp()
        need("valgrind")

    def test_peak_under_a_shell(self):
        run = self.workload(shell=f"{sample()}; true")
        self.assertEqual(self.expect(run, "summary_written")["metrics"], {"peak_bytes": 80000})
        self.assertEqual(by_leaf(run.stacks("massif"), "peak_bytes"), {"build_table": 80000})
        self.assertEqual(run.summary("massif")["series"]["heap"]["curves"]["heap"][-1][1], 4096)

    def test_growth_after_the_last_snapshot(self):
        run = self.live(awkward("abrupt_end"))
        self.assertEqual(self.expect(run, "summary_written")["metrics"], {"peak_bytes": 4096})
        self.assertEqual(by_leaf(run.stacks("massif"), "peak_bytes"), {"site_last": 4096})
        self.assertEqual(list(run.path.rglob("massif.processes")), [])

    def test_pages_as_heap_see_an_arena(self):
        run = self.live(traps(), "arena", settings={"pages_as_heap": "yes"})
        peak = self.expect(run, "summary_written")["metrics"]["peak_bytes"]
        self.assertTrue(128 << 20 <= peak < 160 << 20, peak)
        leaves = by_leaf(run.stacks("massif"), "peak_bytes")
        self.assertEqual(leaves["arena"], 128 << 20)
        self.assertIn("[no stack]", leaves)

    def test_a_shells_own_pages_do_not_make_the_peak_partial(self):
        run = self.live("bash", "-c", '"$0"; true', sample("-static"),
                        settings={"pages_as_heap": "yes"})
        self.expect(run, "summary_written")
        self.assertNotIn("partial", run.summary("massif")["metrics"]["peak_bytes"])

    def test_a_static_binary(self):
        self.expect(self.live(sample("-static")), "evidence_invalid", "static_binary")

    def test_padding_bounds_the_peak(self):
        """Massif's own peak is that of the crowds, at 16 bytes a block, unless the one is more."""
        run = self.live(traps(), "padded", 2000000)
        self.assertEqual(self.expect(run, "summary_written")["metrics"], {"peak_bytes": 2000000})
        run = self.live(traps(), "padded", 1500000)
        self.expect(run, "summary_written", "peak_is_lower_bound")
        peak = run.summary("massif")["metrics"]["peak_bytes"]
        self.assertTrue(100000 <= peak["low"] <= 1500000 <= peak["high"] == 1600000, peak)

    def test_the_peak_is_exact_only_without_threads(self):
        for program, exact in (sample(), True), (awkward("deep_recursion"), None):
            peak = self.live(program).summary("massif")["metrics"]["peak_bytes"]
            self.assertEqual(peak.get("exact"), exact)

    def test_the_peak_is_not_exact_where_threads_would_not_show(self):
        for program, settings in [(sample(), {"depth": 2}),
                                  (awkward("deep_recursion"), {"depth": 6}),
                                  (sample("-static", "-s"), {"pages_as_heap": "yes"})]:
            peak = self.live(program, settings=settings).summary("massif")["metrics"]["peak_bytes"]
            self.assertNotIn("exact", peak, settings)

    def test_a_scripts_file_shows_its_shell(self):
        self.assert_script_file_is_a_launchers()
