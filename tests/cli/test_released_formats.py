"""A run folder of each released format goes on opening whole. A newer one is refused by name."""
import base64
import gzip
import re
import shutil

from support import DATA, Run, Scenario, load_json
from support.timelines import load_timeline

NEW = "-w", "fill", "--variant", "new"


class Stored(Scenario):
    def copy(self, stored, name):
        copied = shutil.copytree(DATA / "runs" / stored, self.dir / name)
        for path in [copied, *copied.rglob("*")]:
            path.chmod(0o755)
        return copied

    def report_of(self, path):
        self.profrun("report", path)
        blocks = re.findall(r'class="packed"[^>]*>([^<]*)', (path / "report.html").read_text())
        return b"".join(gzip.decompress(base64.b64decode(block + "==")) for block in blocks)

    def open_profiles(self, run, record, *selection):
        """Gives the lanes that have one."""
        opened = set()
        for lane in (capture["kind"] for capture in record["captures"]):
            for name, profile in run.summary(lane, record)["profiles"].items():
                column = profile["columns"][0]["name"]
                folded = self.profrun("export", run.path, "-f", "folded", *selection, "-l", lane,
                                      "--profile", name, "--value", column)
                self.assertEqual(sum(int(line.split()[-1]) for line in folded.stdout.splitlines()),
                                 sum(v[column] for _, v in run.stacks(lane, name, record)), lane)
                opened.add(lane)
        return opened


class Version1(Stored):
    def setUp(self):
        super().setUp()
        self.run_path = self.copy("v1", "v1")

    def test_show(self):
        shown = self.profrun("show", "v1").stdout
        self.assertRegex(shown, r"dhat.allocations +1,002 +1,502 +1.499 +exact +worse")
        self.assertIn("budget broken: fill (new): dhat.peak_bytes", shown)
        self.assertIn("no input", shown)
        records = load_json(self.profrun("show", "v1", "--json").stdout)["records"]
        self.assertEqual([r["status"] for r in records], ["ok", "ok", "failed", "failed"])

    def test_compare(self):
        rows = load_json(self.profrun("compare", "v1", "v1", "--json", "-w", "fill").stdout)["rows"]
        self.assertEqual([(r["ratio"], r["verdict"]) for r in rows
                          if (r["lane"], r["metric"]) == ("dhat", "allocations")],
                         [(1, "same")] * 2)

    def test_report(self):
        self.assertIn(b"__fopen_internal", self.report_of(self.run_path))

    def test_export(self):
        one = [*NEW, "-l", "dhat", "--value", "allocated_bytes"]
        folded = self.profrun("export", "v1", "-f", "folded", *one).stdout
        self.assertIn("main;fill 150000\n", folded)
        for form in ("svg", "speedscope", "callgrind"):
            self.assertIn("fill", self.profrun("export", "v1", "-f", form, *one).stdout)
        for form in ("markdown", "junit", "csv", "gbench", "hyperfine"):
            self.assertIn("fill", self.profrun("export", "v1", "-f", form).stdout)

    def test_every_profile_of_every_lane(self):
        run = Run(self.run_path)
        self.assertEqual(self.open_profiles(run, run.records[1], *NEW),
                         {"dhat", "memory", "perf", "massif", "heaptrack"})

    def test_analyze(self):
        capture = self.run_path / "workloads/0000-fill-old/dhat.out"
        summary = load_json(self.profrun("analyze", "dhat", capture, "--json").stdout)
        self.assertEqual(summary["metrics"]["leaked_bytes"]["value"], 100000)

    def test_a_newer_format_is_refused_by_name(self):
        for name, schema in (("run.json", "profrun.run"), ("results.jsonl", "profrun.workload")):
            original = (self.run_path / name).read_text()
            self.write(f"v1/{name}", original.replace(f"{schema}/v1", f"{schema}/v2"))
            for command in (["show"], ["report"], ["compare", "v1"], ["export", "-f", "csv"]):
                said = self.profrun(*command, "v1", status=2).stderr
                self.assertIn(f"{schema}/v2", said)
                self.assertIn("upgrade profrun", said)
            self.write(f"v1/{name}", original)


class Release020(Stored):
    """`fill` loses 1,000 or 1,500 blocks of 100 bytes, spins in a thread for 20 steps, and naps."""

    def setUp(self):
        super().setUp()
        self.stored = Run(self.copy("0.2.0/catalog", "run"))
        self.new = self.stored.records[1]

    def test_show(self):
        shown = self.profrun("show", "run").stdout
        self.assertRegex(shown, r"dhat.allocations +1,001 +1,501 +1.500 .* worse")
        self.assertIn("budget broken: fill (new): dhat.peak_bytes", shown)
        self.assertIn("10 layouts", shown)
        self.assertRegex(shown, r"nap sleeping +20")
        records = load_json(self.profrun("show", "run", "--json").stdout)["records"]
        self.assertEqual([r["status"] for r in records], ["ok"] * 4 + ["failed"] * 2)
        self.assertEqual(records, self.stored.records)

    def test_compare(self):
        rows = load_json(self.profrun("compare", "run", "run", "--json", "-w", "fill", "-w",
                                      "server").stdout)["rows"]
        self.assertEqual([(r["variant"], r["candidate_value"], r["ratio"]) for r in rows
                          if r["metric"] in ("lost_bytes", "requests")],
                         [("old", 100000, 1), ("new", 150000, 1),
                          ("old", 1000, 1), ("new", 1500, 1)])

    def test_history_reads_it_beside_the_first_release(self):
        self.copy("v1", "v1")
        table = self.profrun("history", "v1", "run").stdout
        self.assertRegex(table, r"fill \(new\) +dhat.allocations +1,502 .* 1,501")

    def test_report_and_exports(self):
        self.assertIn(b"sample.c", self.report_of(self.stored.path))
        for form in ("markdown", "junit", "csv", "gbench", "hyperfine"):
            self.assertIn("fill", self.profrun("export", "run", "-f", form).stdout)

    def test_every_profile_of_every_lane(self):
        self.assertEqual(self.open_profiles(self.stored, self.new, *NEW), {
            "dhat", "memory", "perf", "wait", "zones", "massif", "heaptrack", "callgrind"})

    def test_every_timeline(self):
        opened = set()
        for lane in (capture["kind"] for capture in self.new["captures"]):
            for entry in self.stored.summary(lane, self.new).get("timelines", {}).values():
                stored = load_timeline(self.stored.path / entry["path"]).events
                events = load_json(self.profrun("export", "run", "-f", "chrome", *NEW, "-l",
                                                lane).stdout)["traceEvents"]
                for kind, phase in ("span", "X"), ("counter", "C"):
                    exported = [e for e in events if e["ph"] == phase and e.get("cat") != "wake"]
                    self.assertEqual(len(exported), len(stored.get(kind, [])), (lane, kind))
                self.assertEqual(sum(len(event["args"]["data"]["cpuProfile"]["samples"])
                                     for event in events if event["name"] == "ProfileChunk") > 0,
                                 "sample" in stored, lane)
                opened.add(lane)
        self.assertEqual(opened, {"memory", "perf", "wait", "zones"})

    def test_captures_give_their_figures_again(self):
        folder = self.stored.path / self.new["artifact_root"]
        for lane, name, metric in (
                ("memory", "memory.trace.zst", "lost_bytes"), ("dhat", "dhat.out", "allocations"),
                ("perf", "perf.capture.jsonl.gz", "samples"),
                ("counters", "counters.capture.jsonl", "page_faults"),
                ("heaptrack", "heaptrack.data", "allocations"),
                ("callgrind", "callgrind.out", "instructions")):
            summary = load_json(self.profrun("analyze", lane, folder / name, "--json").stdout)
            self.assertEqual(summary["metrics"][metric]["value"],
                             self.stored.capture(lane, self.new)["metrics"][metric], lane)

    def test_an_attached_run(self):
        run = Run(self.copy("0.2.0/attached", "attached"))
        self.assertIn("nap sleeping", self.profrun("show", "attached").stdout)
        self.assertEqual(self.open_profiles(run, run.record), {"perf", "wait"})
        self.assertIn(b"spin", self.report_of(run.path))
