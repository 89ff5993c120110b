"""The formats that take one profile, each read by the program that it is meant for."""
import os
import re
import shlex
import subprocess
import unittest
from pathlib import Path
from xml.etree import ElementTree

from support import SOURCE, Scenario, build, load_json, need
from support.browser import chromium_flags
from support.stored import FRAMES, HOSTILE, STACKS, StoredRun, caveat

FLAMEGRAPH = Path("/usr/share/perl5/Devel/NYTProf/flamegraph.pl")
NODE_MODULES = Path(os.environ.get("PROFRUN_NODE_MODULES", SOURCE / "node_modules"))
FORMATS = ["folded", "svg", "pprof", "speedscope", "callgrind"]
SVG = "{http://www.w3.org/2000/svg}"
FOLDED = ("[truncated];parse 5\nmain;hash 15\nmain;parse 10\nmain;parse;hash 45\n"
          "main;walk;walk;walk 25\n")
SELF_AND_TOTAL = {"main": (0, 95), "parse": (15, 60), "hash": (60, 60), "walk": (25, 25),
                  "[truncated]": (0, 5)}


def need_file(path):
    if not path.exists():
        raise unittest.SkipTest(f"{path} is not installed")
    return path


class ExportProfile(Scenario):
    def setUp(self):
        super().setUp()
        self.store()

    def store(self, **capture):
        self.stored = StoredRun(self.dir / "run")
        self.stored.add("w", captures=[self.stored.capture(**capture)])

    def export(self, form, *args, **options):
        return self.profrun("export", "run", "--format", form, *args, **options)

    def export_file(self, form, *args, run="run"):
        with open(self.dir / f"out.{form}", "wb") as out:
            subprocess.run([self.program, "export", run, "-q", "--format", form, *args],
                           cwd=self.dir, stdout=out, check=True)
        return out.name

    def consume(self, tool, *args):
        """What a consumer prints, which must have no complaint."""
        done = subprocess.run([need(tool), *args], cwd=self.dir, capture_output=True, text=True,
                              env={**os.environ, "HOME": str(self.dir)}, timeout=100)
        self.assertEqual((done.returncode, done.stderr), (0, ""))
        return done.stdout

    def pprof(self, *args):
        return self.consume("go", "tool", "pprof", *args)

    def test_folded_merges_lines_and_marks_cut_stacks(self):
        self.assertEqual(self.export("folded").stdout, FOLDED)
        self.assertEqual(self.export("folded", "--value", "cpu_ns").stdout,
                         FOLDED.replace("\n", "000000\n"))

    def test_flamegraph_pl_and_svg_agree(self):
        drawn = self.consume("perl", need_file(FLAMEGRAPH), self.export_file("folded"))
        theirs = re.findall(r"<title>(\S+) \((\d+) samples", drawn)
        ours = re.findall(r"<title>(\S+) \((\d+),", self.export("svg").stdout)
        self.assertIn(("hash", "45"), theirs)
        self.assertEqual(sorted(ours), sorted(theirs))

    def test_chromium_lays_out_the_svg(self):
        self.store(frames=[*FRAMES[:4], (HOSTILE + "W" * 200, "walk.c", 1)])
        self.export_file("svg")
        self.write("page.html", """<object data="out.svg" onload="
            const boxes = [...this.contentDocument.querySelectorAll('g')];
            document.body.textContent = JSON.stringify(boxes.map(g => {
                const box = g.querySelector('rect').getBBox(), text = g.querySelector('text');
                return [g.firstChild.textContent, box.x, box.width, box.y,
                        text ? text.getBBox().width : 0];
            }))"></object>""")
        flags = [*chromium_flags(self.dir / "browser"), "--allow-file-access-from-files"]
        page = subprocess.run([need("chromium"), *flags, "--dump-dom", self.dir / "page.html"],
                              capture_output=True, text=True, timeout=100, check=True).stdout
        boxes = {title: rest for title, *rest in load_json(re.search("<body>(.*)</body>", page)[1])}
        self.assertEqual(len(boxes), 8)
        left, whole, bottom, _ = boxes["all (100, 100.00%)"]
        x, width, y, _ = boxes["hash (45, 45.00%)"]
        self.assertAlmostEqual(width / whole, 0.45, 3)
        self.assertAlmostEqual((x - left) / whole, (5 + 25 + 15 + 10) / 100, 3)
        self.assertLess(y, bottom)
        for title, (_, width, _, text_width) in boxes.items():
            self.assertTrue(0 < text_width <= width, title)

    def test_pprof(self):
        self.store(caveats=[caveat("lost_samples", "Lower the rate.")])
        path = self.export_file("pprof")
        rows = re.findall(r"(?m)^ +(\d+) +\S+% +\S+% +(\d+) +\S+% +(.+)$", self.pprof("-top", path))
        self.assertEqual({name: (int(own), int(total)) for own, total, name in rows},
                         SELF_AND_TOTAL)
        lines = self.pprof("-top", "-lines", "-tagfocus=thread=reader", path)
        self.assertRegex(lines, r"30 +30.00% .* hash src/hash.c:30")
        self.assertIn("caveat: lost_samples: Lower the rate.", lines)
        path = self.export_file("pprof", "--value=cpu_ns")
        self.assertIn("100ms total", self.pprof("-top", path))

    def test_speedscope(self):
        schema = need_file(NODE_MODULES / "speedscope/dist/release/file-format-schema.json")
        try:
            import jsonschema
        except ImportError:
            raise unittest.SkipTest("jsonschema is not installed")
        document = load_json(self.export("speedscope", "--value", "cpu_ns").stdout)
        jsonschema.validate(document, load_json(schema.read_text()))
        names = [frame["name"] for frame in document["shared"]["frames"]]
        self.assertEqual(names.count("hash"), 1)
        shown = document["profiles"][document["activeProfileIndex"]]
        self.assertEqual((shown["unit"], shown["endValue"]), ("nanoseconds", 100_000_000))
        weights = {}
        for stack, weight in zip(shown["samples"], shown["weights"], strict=True):
            path = ";".join(names[i] for i in stack)
            weights[path] = weights.get(path, 0) + weight // 10**6
        self.assertEqual("".join(f"{path} {n}\n" for path, n in sorted(weights.items())), FOLDED)

    def annotate(self, path, *flags):
        text = self.consume("callgrind_annotate", "--threshold=100", "--auto=no", "--show-percs=no",
                            *flags, path)
        rows = re.findall(r"(?m)^ *([\d,]+|\.) [\d,. ]+ \S+?:(\S+) \[", text)
        return {name: int(n.replace(",", "").replace(".", "0")) for n, name in rows}

    def test_callgrind_counts_recursion_once(self):
        path = self.export_file("callgrind")
        own, total = self.annotate(path), self.annotate(path, "--inclusive=yes")
        self.assertEqual({name: (own.get(name, 0), total[name]) for name in SELF_AND_TOTAL},
                         SELF_AND_TOTAL)
        self.store(stacks=[{"stack": [2, 0, 1, 0], "values": [7, 7]}])
        total = self.annotate(self.export_file("callgrind"), "--inclusive=yes")
        self.assertEqual([total[name] for name in ("main", "parse", "hash")], [7, 7, 7])

    def test_names_stay_names(self):
        self.store(frames=[(HOSTILE, HOSTILE, 1), ("(1)", "a.c", 1), ("", "", 0), *FRAMES[3:]],
                   caveats=[caveat(HOSTILE, HOSTILE)])
        lines = self.export("folded").stdout.splitlines()
        self.assertEqual(sorted(line.count(";") for line in lines), [1, 1, 1, 2, 2, 3])
        titles = [t.text for t in ElementTree.parse(self.export_file("svg")).iter(SVG + "title")]
        self.assertTrue(any(title.startswith("a|b `c` <i>&\"'\\x1b") for title in titles))
        self.assertEqual(load_json(self.export("speedscope").stdout)["shared"]["frames"][0]["name"],
                         HOSTILE)
        self.assertEqual(self.annotate(self.export_file("callgrind"))["(1)"], 15)

    def test_name_that_ends_in_a_number_is_no_second_value(self):
        self.store(frames=[("job 7", "a.c", 1)], stacks=[{"stack": [0], "values": [40, 40]}])
        drawn = self.consume("perl", need_file(FLAMEGRAPH), self.export_file("folded"))
        self.assertIn("<title>job_7 (40 samples, 100.00%)", drawn)

    def test_profile_without_callers_says_so(self):
        self.assertEqual(self.export("callgrind").stderr, "")
        self.store(stacks=[{"stack": [0], "values": [1, 1]}])
        self.assertIn("caveat: no_callers", self.pprof("-top", self.export_file("pprof")))

    def test_caveats_travel_with_the_file(self):
        self.store(caveats=[caveat(f"kind_{i}", f"Remedy {i}.") for i in range(9)])
        lines = [text for text in ElementTree.parse(self.export_file("svg")).iter(SVG + "text")
                 if text.get("class") == "caveat"]
        self.assertEqual((len({text.get("y") for text in lines}), lines[8][0].tail),
                         (9, "caveat: kind_8: Remedy 8."))
        self.assertIn("[caveat: kind_8]", load_json(self.export("speedscope").stdout)["name"])
        self.assertIn("desc: caveat: kind_8", self.export("callgrind").stdout)

    def test_empty_and_negative_profiles(self):
        self.store(stacks=[])
        for form in FORMATS:
            self.export(form)
        self.assertEqual(load_json(self.export("speedscope").stdout)["profiles"][0]["samples"], [])
        self.store(stacks=[{"stack": [], "values": [-3, 2]}])
        self.assertEqual(self.export("folded").stdout, "[unknown] -3\n")
        for form in "svg", "speedscope", "callgrind":
            self.assertIn("negative values in samples", self.export(form, status=2).stderr)
            self.assertNotIn("-3", self.export(form, "--value", "cpu_ns").stdout)

    def test_each_listed_choice_works(self):
        for number, (name, variant) in enumerate([("[w]", None), ("a*", "old"), ("a*", "new")]):
            stacks = [{"stack": [0], "values": [number + 1, 0]}]
            self.stored.add(name, variant=variant, params={"n": "1"} if variant else {}, captures=[
                self.stored.capture(stacks=stacks, profiles=("on", "off"))])
        head, *choices = self.export("folded", status=2).stderr.splitlines()
        self.assertIn("there are 7", head)
        self.assertEqual([self.export("folded", *shlex.split(flags)).stdout for flags in choices],
                         [FOLDED, *(f"main {n}\n" for n in (1, 1, 2, 2, 3, 3))])

    def test_wrong_choices_list_the_right_ones(self):
        for flags, wanted in [(["--value", "x"], "samples, cpu_ns"), (["-l", "x"], "from: cpu"),
                              (["--profile", "x"], "--profile stacks"), (["-w", "x"], "from: w"),
                              (["--variant", "x"], "there are none"), (["-f", "x"], "folded, svg")]:
            self.assertIn(wanted, self.export("folded", *flags, status=2).stderr)

    def test_invalid_evidence_is_never_exported(self):
        self.stored.add("bad", captures=[self.stored.invalid_capture()])
        for form in FORMATS:
            refused = self.export(form, "-w", "bad", status=2)
            self.assertEqual(refused.stdout, "")
            self.assertIn("heap on bad is evidence_invalid: Run it for longer.", refused.stderr)
        self.assertIn("captures_passed_over", self.export("folded").stderr)

    def test_the_summary_ranks_a_profile_too_deep_to_export(self):
        self.store(stacks=[{"stack": [0] * 10**6, "values": [1, 1]},
                           *[{"stack": [0], "shared": 10**6 - 1, "values": [1, 1]}] * 599])
        self.assertRegex(self.profrun("show", "run").stdout, r" 600 .* main ")

    def test_damaged_profile_names_its_line(self):
        for row, cause in [({"stack": [5], "values": [1, 1]}, "not been defined"),
                           ({"stack": [-1], "values": [1, 1]}, "not been defined"),
                           ({"stack": [0], "values": [1]}, "one value for each column"),
                           ({"stack": [0], "values": [1.5, 1]}, "whole numbers"),
                           ({"stack": [0], "values": [2**63 - 9, 1]}, "63 bits"),
                           ({"stack": [0], "shared": 4, "values": [1, 1]}, "shares more"),
                           ({"stack": [0], "shared": -1, "values": [1, 1]}, "whole number"),
                           ({"stack": [0], "shared": "1", "values": [1, 1]}, "whole number"),
                           ({"stack": [0] * 2**20, "shared": 1, "values": [1, 1]}, "2.20 frames"),
                           ({"frame": 9, "function": "f"}, "in order"), ([], "expected a frame")]:
            self.store(stacks=[STACKS[0], row])
            self.assertRegex(self.export("folded", status=2).stderr, f"stacks.jsonl:8: .*{cause}")

    def test_any_spelling_of_a_stack_reads_alike(self):
        def folded(line, **options):
            self.store(stacks=[])
            with open(self.dir / "run/workloads/1/cpu.stacks.jsonl", "a") as profile:
                profile.write(line + "\n")
            return self.export("folded", **options).stdout
        for line in ['{"stack":[1,0],"values":[7,1],"truncated":true}',
                     '{"stack":[1,0],"values":[7,-1] ,"truncated":true} ',
                     '{"truncated": true, "values": [7, 1], "stack": [1, 0]}',
                     '{"stack":[1,0],"values":[9,9],"values":[7,1],"truncated":true}']:
            self.assertEqual(folded(line), "[truncated];main;parse 7\n")
        self.assertEqual(folded(f'{{"stack":[0],"values":[{2**62},1]}}'), f"main {2**62}\n")
        for ending in "", "}x", "}\0", ",}", ',"labels"}':
            self.assertEqual(folded('{"stack":[0],"values":[7,1]' + ending, status=2), "")

    def test_shared_frames_in_any_spelling(self):
        self.store(stacks=[])
        with open(self.dir / "run/workloads/1/cpu.stacks.jsonl", "a") as profile:
            profile.write('{"stack":[2,1,0],"values":[1,1]}\n'
                          '{"stack":[4],"shared":2,"values":[2,1]}\n'
                          '{"stack":[2],"values":[4,1],"shared":3}\n'
                          '{"shared": 1, "stack": [], "values": [8, 1]}\n'
                          '{"stack":[4],"values":[16,1]}\n')
        self.assertEqual(self.export("folded").stdout, "main 8\nmain;parse;hash 1\n"
                         "main;parse;walk 2\nmain;parse;walk;hash 4\nwalk 16\n")
        self.assertRegex(self.profrun("show", "run").stdout,
                         r" 18 .* walk.c:40\n +8 .* main.c:10\n +5 .* hash.c:30 +80% walk\n")

    def test_real_capture_keeps_its_total(self):
        need("valgrind")
        run = self.run_lane("dhat", build("awkward/deep_recursion.c", "-O1", "-gdwarf-4"))
        total = run.capture("dhat")["metrics"]["allocated_bytes"]
        self.assertGreater(total, 0)

        def exported(form):
            return self.export_file(form, "--value", "allocated_bytes", run=run.path)
        lines = Path(exported("folded")).read_text().splitlines()
        self.assertEqual(sum(int(line.split()[-1]) for line in lines), total)
        self.assertIn(f"of {total}B total", self.pprof("-top", "-unit=B", exported("pprof")))
        self.assertEqual(sum(self.annotate(exported("callgrind")).values()), total)
