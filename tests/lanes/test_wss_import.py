"""profrun analyze wss, on recordings that valgrind-ws made of tests/data/wss/vadd.c."""
import os
import re

from support import DATA, Scenario, load_json

CASES = DATA / "wss"
SOURCE = (CASES / "vadd.c").read_text()
PEAKS = (CASES / "vadd-peaks.ws").read_text()
FLAGS = {"trimmed": ["--source", CASES / "vadd.c"], "whole": [],
         "untrimmed": ["--source", CASES / "vadd.c", "--trim", "no"]}
KERNEL = ("wss_data_mean_bytes=401408.0 wss_data_median_bytes=401408.0 wss_data_stddev=0.0 "
          "wss_insn_mean_bytes=4096.0 wss_insn_median_bytes=4096.0 wss_insn_stddev=0.0\n")


def expectations():
    for name, body in re.findall(r"\[(.*)\]\n([^[]*)", (CASES / "expected.txt").read_text()):
        for line in body.strip().splitlines():
            yield name, *line.split(" ", 1)


def recording(rows, stacks):
    """Rows of (data pages, stack or "-"), a hundred instructions apart."""
    table = "".join(f"{100 * i} 1 {pages} {info}\n" for i, (pages, info) in enumerate(rows))
    info = "".join(f"[{number:4}] refs=1, loc={frames}\n" for number, frames in stacks.items())
    return ("Working Set Measurement by valgrind-ws-0.1\n\nPage size: 1,024 B\nEvery: 100 units\n"
            f"Tau: 100 units\n--\nWorking sets:\nt WSS_insn WSS_data info\n{table}\n"
            f"Insn avg/peak: 1/1\nData avg/peak: 1/1\n--\nSample info:\n{info}--\n")


class Import(Scenario):
    def analyze(self, text=PEAKS, source=SOURCE, *flags, name="vadd.c", **options):
        self.write("in.ws", text)
        self.write(name, source)
        return self.profrun("analyze", "wss", "in.ws", "--source", name, *flags, **options)

    def refused(self, pattern, *args, **options):
        process = self.analyze(*args, status=2, **options)
        self.assertRegex(process.stderr, pattern)
        self.assertEqual(process.stdout, "")

    def data_pages(self, rows, stacks, source=SOURCE, **options):
        process = self.analyze(recording(rows, stacks), source, "--json", **options)
        self.said = process.stderr
        curve = load_json(process.stdout)["series"]["working_set"]["curves"]["data"]
        return [point[1] / 1024 for point in curve]

    def test_every_expected_figure_and_error(self):
        cases = list(expectations())
        self.assertEqual(len(cases), 15)
        for name, mode, expected in cases:
            with self.subTest(name=name, mode=mode):
                command = ["analyze", "wss", CASES / name, *FLAGS[mode]]
                if expected.startswith("error: "):
                    process = self.profrun(*command, status=2)
                    self.assertRegex(process.stderr, rf"vadd\S*:\d+: {expected[7:]}")
                    self.assertEqual(process.stdout, "")
                    continue
                *extent, line = expected.split(" ", 3)
                self.assertEqual(self.profrun(*command).stdout, line + "\n")
                table = self.profrun(*command, "--output-format", "valgrind-ws").stdout
                times = re.findall(r"^ +(\d+) +\d+ +\d+( +[-\d]+)?$", table, re.M)
                self.assertEqual(extent, [f"samples={len(times)}", f"t_first={times[0][0]}",
                                          f"t_last={times[-1][0]}"])

    def test_the_rewritten_file_keeps_its_other_sections(self):
        process = self.analyze(PEAKS, SOURCE, "--output-format=valgrind-ws")
        self.assertTrue(process.stdout.startswith(PEAKS[:PEAKS.index("           0  ")]))
        self.assertTrue(process.stdout.endswith(
            "\n\nInsn WSS avg/var/peak:  1.0/0.0/1 pages (4/0/4 kB)\n"
            "Data WSS avg/var/peak:  98.0/0.0/98 pages (392/0/392 kB)\n--\n\n"
            + PEAKS[PEAKS.index("Sample info:"):]))
        self.assertIn("16 rows", process.stderr)

    def test_a_whole_run_says_so_and_has_its_footprint(self):
        process = self.profrun("analyze", "wss", CASES / "vadd-pages.ws", "--json")
        metrics = load_json(process.stdout)["metrics"]
        self.assertEqual(metrics["wss_data_footprint_bytes"]["value"], 19 * 65536)
        self.assertEqual(metrics["wss_data_peak_bytes"]["value"], 17 * 65536)
        self.assertEqual(metrics["window_instructions"]["value"], 1000000)
        self.assertIn("[whole_run]", process.stderr)
        region = load_json(self.analyze(PEAKS, SOURCE, "--json").stdout)
        self.assertNotIn("wss_data_footprint_bytes", region["metrics"])

    def test_the_window_has_its_unit_in_its_name(self):
        timed = PEAKS.replace("Unit:      instructions", "Unit:      ms")
        counted, timed = (load_json(self.analyze(text, SOURCE, "--json").stdout)["metrics"]
                          for text in (PEAKS, timed))
        self.assertEqual(timed["window_ns"]["value"], counted["window_instructions"]["value"] * 1e6)
        odd = self.write("odd", PEAKS.replace("Unit:      instructions", "Unit:      cycles"))
        self.assertIn("Time Unit", self.profrun("analyze", "wss", odd, status=2).stderr)
        os.truncate(odd, (1 << 30) + 1)
        self.assertIn("larger than", self.profrun("analyze", "wss", odd, status=2).stderr)

    def test_sources_as_people_write_them(self):
        def first_line(text):
            return SOURCE.replace("/*\n", text + " /*\n", 1)

        spellings = ["#ifdef NOP_SYNC", " #  if defined( NOP_SYNC ) // spin", "#if(NOP_SYNC==1)",
                     "/* a */ #if /* b */ defined NOP_SYNC && !defined(QUIET)"]
        nested = SOURCE.replace("    for (int spin = 0; spin < 200000; spin++) {\n"
                                '        __asm__ volatile("nop");\n    }\n',
                                "#ifndef X\n#endif\nspin();\n")
        decoys = ("#ifndef NOP_SYNC\n#endif\n#if !NOP_SYNC\n#endif\n#if NOP_SYNC_2\n#endif\n"
                  "/*\n#if NOP_SYNC\n*/\n// \\\n#if NOP_SYNC\n"
                  "#if 0\n#if NOP_SYNC\n#endif\n#endif\n")
        wide = first_line("/* \u4e0a */")
        for source in [*(SOURCE.replace("#if NOP_SYNC", text) for text in spellings), nested,
                       SOURCE + decoys, SOURCE.replace("\n", "\r\n"), SOURCE.replace("\n", "\r"),
                       SOURCE.replace("#include <stdlib.h>", 'char *s = "\\"/*", c = \'"\';'),
                       first_line("/* \xe9 */").encode("latin-1"), wide.encode("utf-8-sig"),
                       wide.encode("utf-16"), ("\ufeff" + wide).encode("utf-16-be")]:
            self.assertEqual(self.analyze(PEAKS, source).stdout, KERNEL, source)

    def test_recordings_as_people_save_them(self):
        for text in ("\ufeff" + PEAKS.replace("\n", "\r\n"), PEAKS.rstrip(),
                     re.sub(" +(?=[-\\d])", "\t", PEAKS), PEAKS.replace("\n", " \n\n")):
            self.assertEqual(self.analyze(text).stdout, KERNEL)

    def test_frames_with_odd_names_and_large_ids(self):
        stacks = {1234: "|lib.c:1|dir/a b:c.c:53", 7: "a b:c.c:64|", 8: "xa b:c.c:61", 9: ""}
        rows = [(0, "-"), (1, 1234), (1, "-"), (9, 9), (5, 8), (6, "-"), (9, "-"), (1, "-"), (1, 7)]
        self.assertEqual(self.data_pages(rows, stacks, name="a b:c.c"), [5, 6])

    def test_too_few_rows_to_trim(self):
        rows = [(1, 0), (1, 0), (7, "-"), (1, 1)]
        self.assertEqual(self.data_pages(rows, {0: "vadd.c:53", 1: "vadd.c:61"}), [1, 7])
        self.assertIn("[not_trimmed]", self.said)

    def test_several_pairs_and_a_repeated_one(self):
        def one_pass(start, pages):
            return [(1, start), (9, "-"), (pages, "-"), (9, "-"), (1, start + 1), (50, "-")]

        stacks = {i: f"vadd.c:{3 * i + 2}" for i in range(4)}
        rows = one_pass(2, 3) + one_pass(0, 4) + one_pass(0, 5)
        source = "#if NOP_SYNC\nspin();\n#endif\n" * 4
        self.assertEqual(self.data_pages(rows, stacks, source), [3, 4])
        self.assertIn("[region_repeated]", self.said)

    def test_bad_recordings(self):
        self.refused(r"in.ws:1: the file is empty", "")
        self.refused(r"in.ws:1: not an output file of valgrind-ws", SOURCE)
        self.refused(r"in.ws:\d+: the file is cut short", PEAKS[:5000])
        self.refused(r"in.ws:13: the file is cut short", PEAKS[:PEAKS.index("\nWorking sets")])
        self.refused(r"in.ws:218: the id 0 is not under", PEAKS[:PEAKS.index("Sample info")])
        self.refused(r"in.ws:12: .*no page size", PEAKS.replace("Page size:      4096 B\n", ""))
        self.refused(r"in.ws:5: expected a whole number and `B`", PEAKS.replace("4096 B", "4 kB"))
        self.refused(r"in.ws:18: expected a row", PEAKS.replace("28       24", "28      2x4"))
        self.refused(r"in.ws:18: expected a row", PEAKS.replace("28       24", "28 " + "9" * 30))
        self.refused(r"in.ws:19: the time is earlier", PEAKS.replace(" 100006 ", " 6 "))
        self.refused(r"in.ws:563: a second recording", PEAKS + PEAKS)
        stacks = {0: "vadd.c:53", 1: "vadd.c:61"}
        self.refused(r"in.ws:8: no row lies in the region", recording([(1, 0), (1, 1)], stacks))
        self.refused(r"vadd.c:60: this end marker runs before", recording([(1, 1), (1, 0)], stacks))

    def test_bad_sources(self):
        self.refused(r"vadd.c: it has no `#if NOP_SYNC` block", PEAKS, "int main;\n")
        self.refused(r"vadd.c:69: .*no partner", PEAKS, SOURCE + "#if NOP_SYNC\n#endif\n")
        self.refused(r"vadd.c:69: .*no #endif", PEAKS, SOURCE + "#if NOP_SYNC\n")
        self.refused(r"vadd.c:69: #endif without #if", PEAKS, SOURCE + "#endif\n")
        self.refused(r"other.c:52: no sample in the start.*no stack there names", name="other.c")
        self.refused(r"vadd.c:72: no sample in the start.*this version", PEAKS, "\n" * 20 + SOURCE)
        process = self.profrun("analyze", "wss", "in.ws", "--source", "absent.c", status=2)
        self.assertIn("absent.c: No such file", process.stderr)
