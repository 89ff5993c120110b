"""The wss lane's exact method, with its own valgrind tool."""
import os
import re
import shutil
import subprocess
import unittest

from support import DATA, PROFRUN, WORKLOADS, build, load_json, need
from support.wss import KIB, MIB, PAGE, WssScenario, phases, regions

SLACK = 4 * PAGE  # a footprint may have as much again, for the marks themselves
VADD = DATA / "wss/vadd.c"


def spinning(source):
    return build(source, "-O0", "-gdwarf-4", "-DNOP_SYNC=1", "-pthread")


class Exact(WssScenario):
    defaults = {"method": "exact"}

    def setUp(self):
        super().setUp()
        need("valgrind")

    def copy_profrun(self, name):
        self.program = shutil.copytree(PROFRUN.parents[1], self.dir / name) / "bin/profrun"

    def test_the_hot_set_between_marks(self):
        self.become_ordinary_user()
        program = self.reachable(phases())
        for size, flags in (64 * KIB, ["-n", 5000]), (4 * MIB, ["-w", "-H"]):
            figures = self.measure(program, "-T", "32M", *flags, size)
            self.assert_holds(figures["data_median"], size, SLACK)
            self.assert_holds(figures["data_peak"], size, 2 * SLACK)
            self.assert_holds(figures["data_footprint"], size, 2 * SLACK)
            self.assert_holds(figures["insn_median"], PAGE, PAGE)
            self.assertEqual(self.caveats, [])

    def test_it_agrees_with_valgrind_ws_and_its_file_can_be_imported(self):
        figures = self.measure(spinning(VADD), 1, 8000, source=VADD, window_instructions=50000)
        self.assert_holds(figures["data_peak"], 97 * PAGE, 2 * PAGE)
        self.assertEqual(figures["data_footprint"], figures["data_median"])
        self.assertRegex(self.artifact("wss.out").read_text(), r"\[   0\] refs=\d+, loc=vadd.c:5")
        again = self.profrun("analyze", "wss", self.artifact("wss.out"), "--source", VADD)
        self.assertEqual(again.stdout, self.artifact("wss.report.txt").read_text())

    def test_nop_sync_keeps_set_up_out_and_code_pages_count(self):
        code = 40 if os.uname().machine == "x86_64" else 0
        figures = self.measure(spinning("phases.c"), "-T", "32M", "-c", code, "-n", 200, "1M",
                               source=WORKLOADS / "phases.c")
        self.assert_holds(figures["data_peak"], MIB, SLACK)
        self.assert_holds(figures["data_footprint"], MIB, 2 * SLACK)
        self.assert_holds(figures["insn_median"], (code + 1) * PAGE, PAGE)

    @unittest.skipUnless(os.uname().machine == "x86_64", "needs x86-64")
    def test_code_pages_count_however_they_are_reached(self):
        program = build("jumps.c", "-O1")
        for chase in "yes", "no":
            figures = self.measure(program, 10000, window_instructions=1000,
                                   valgrind_args=f"--vex-guest-chase={chase}")
            self.assertEqual(figures["insn_median"], (8 + 1) * PAGE)  # with main's

    def test_a_window_longer_than_the_clocks_32_bits(self):
        window = 1100 * 1000 * 1000
        self.measure(phases(), "-s", 8, "-n", 1500, "1M", window_instructions=window)
        text = self.artifact("wss.out").read_text()
        begin = int(re.search(r"marks +(\d+)", text)[1])
        times = [int(time) for time in re.findall(r"^ +(\d+) +\d+ +\d+$", text, re.M)]
        self.assertGreaterEqual(len(times), 3)  # compilers differ in the loop's length
        self.assertAlmostEqual(times[1] - begin, window, delta=100)

    def test_valgrind_can_read_our_debug_information_whatever_the_compiler(self):
        files = [path for path in PROFRUN.parents[1].rglob("wss-*")
                 if path.is_file() and path.name.endswith(("-linux", "marks.so"))]
        self.assertEqual(len(files), 2)
        for path in files:
            units = subprocess.run([need("readelf"), "-wi", "--dwarf-depth=1", path], text=True,
                                   capture_output=True, check=True).stdout
            for unit in units.split("Compilation Unit"):
                if "plugins/wss" in unit:
                    self.assertRegex(unit, r"Version: +4")

    def test_window_step_and_page_size(self):
        """One sweep takes far longer than a window, so pages are in proportion to its length."""
        def median(**settings):
            return self.measure(phases(), "-T", "16M", "-s", 64, "-n", 2, "16M", **settings)

        plain = median(window_instructions=50000)
        overlapping = median(window_instructions=200000, step_instructions=50000)
        spaced = median(window_instructions=25000, step_instructions=50000, page_size="1KiB")
        self.assertAlmostEqual(overlapping["data_median"] / plain["data_median"], 4, delta=0.15)
        self.assertAlmostEqual(spaced["data_median"] / plain["data_median"], 0.5, delta=0.03)
        self.assertEqual(overlapping["windows"], plain["windows"] - 3)
        self.assertAlmostEqual(spaced["windows"], plain["windows"], delta=1)
        self.assert_holds(median(page_size="2MiB")["data_footprint"], 16 * MIB, 8 * MIB)

    def test_footprints_of_short_regions(self):
        for mode in "across_pages", "new_memory", "unused_loads", "by_the_kernel", "twice":
            with self.subTest(mode):
                figures = self.measure(regions(), mode)
                self.assert_holds(figures["data_footprint"], 8 * MIB, 8 * SLACK)
                self.assertEqual(self.caveats, ["shorter_than_window"])
        self.assertEqual(self.method()["region"], "between the marks, 2 passes")

    def test_threads_get_a_caveat_and_a_whole_footprint(self):
        figures = self.measure(phases(), "-T", "32M", "-t", 4, "-n", 200, "4M")
        self.assert_holds(figures["data_footprint"], 4 * MIB, 64 * PAGE)
        self.assertIn("threads_serialized", self.caveats)

    def test_the_marked_child_is_measured_from_a_moved_copy(self):
        self.copy_profrun("a b:c=d")
        figures = self.measure("sh", "-c", '"$0" nested; true', regions(), region="inner")
        self.assert_holds(figures["data_footprint"], MIB, 2 * SLACK)
        self.assertEqual(self.artifact("stderr.txt").read_text(), "")

    def test_a_brief_process_that_touches_much_makes_the_figures_partial(self):
        self.measure("sh", "-c", '"$0" 8192; "$1" 5000000', build("brief_memory.c", "-O1"),
                     build("counted_loop.c", "-O1"))
        self.assertEqual(self.marks("data_footprint"), {"partial"})
        self.assertRegex(self.capture["caveat_message"], r"which touched 8\.\d+ MiB")

    def test_a_whole_run_beside_its_resident_set(self):
        program = build("phases.c", "-O2", "-pthread", "-DPROFRUN_NO_MARKS")
        self.run_folder = self.run_with("-r", 1, "-l", "wss", "--set=wss.method=exact", "--",
                                        program, "-T", "8M", "-n", 1000, "1M")
        metrics = self.run_folder.capture("wss")["metrics"]
        self.assert_holds(metrics["wss_data_footprint_bytes"], 8 * MIB, MIB)
        self.assert_holds(metrics["wss_data_median_bytes"], MIB, SLACK)
        self.assert_holds(self.curve("peak rss")[0], 8 * MIB, 4 * MIB)
        text = self.artifact("wss.out").read_text()
        cut = self.write("cut.ws", text[:text.index("Footprints:")])
        self.assertIn("cut short", self.profrun("analyze", "wss", cut, status=2).stderr)

    def test_a_program_built_without_its_spin_loops(self):
        self.measure(phases(), "-n", 1, "64K", source=WORKLOADS / "phases.c", state="tool_failed")
        self.assertRegex(self.capture["caveat_message"],
                         r"phases.c:\d+: no sample in the start marker.*-DNOP_SYNC=1")

    def test_without_the_tool_only_this_method_is_missing(self):
        self.copy_profrun("copy")
        (tool,) = (self.dir / "copy").rglob("wss-*-linux")
        tool.unlink()
        self.measure("true", state="tool_missing")
        self.assertIn("install valgrind", self.capture["caveat_message"])
        listing = load_json(self.profrun("lanes", "wss", "--json").stdout)
        self.assertEqual(listing["lanes"][0]["status"], "ready")
