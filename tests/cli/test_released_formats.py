"""A run folder of each released format goes on opening whole. A newer one is refused by name."""
import base64
import gzip
import re
import shutil

from support import DATA, Run, Scenario, load_json


class Version1(Scenario):
    def setUp(self):
        super().setUp()
        self.run_path = shutil.copytree(DATA / "runs/v1", self.dir / "v1")
        for path in [self.run_path, *self.run_path.rglob("*")]:
            path.chmod(0o755)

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
        self.profrun("report", "v1")
        page = (self.run_path / "report.html").read_text()
        blocks = re.findall(r'class="packed"[^>]*>([^<]*)', page)
        self.assertIn(b"__fopen_internal",
                      b"".join(gzip.decompress(base64.b64decode(block + "==")) for block in blocks))

    def test_export(self):
        one = ["-w", "fill", "--variant", "new", "-l", "dhat", "--value", "allocated_bytes"]
        folded = self.profrun("export", "v1", "-f", "folded", *one).stdout
        self.assertIn("main;fill 150000\n", folded)
        for form in ("svg", "speedscope", "callgrind"):
            self.assertIn("fill", self.profrun("export", "v1", "-f", form, *one).stdout)
        for form in ("markdown", "junit", "csv", "gbench", "hyperfine"):
            self.assertIn("fill", self.profrun("export", "v1", "-f", form).stdout)

    def test_every_profile_of_every_lane(self):
        run, opened = Run(self.run_path), set()
        record = run.records[1]
        for lane in (capture["kind"] for capture in record["captures"]):
            for name, profile in run.summary(lane, record)["profiles"].items():
                column = profile["columns"][0]["name"]
                one = "-w", "fill", "--variant", "new", "-l", lane, "--profile", name
                folded = self.profrun("export", "v1", "-f", "folded", *one, "--value", column)
                self.assertEqual(sum(int(line.split()[-1]) for line in folded.stdout.splitlines()),
                                 sum(v[column] for _, v in run.stacks(lane, name, record)), lane)
                opened.add(lane)
        self.assertEqual(opened, {"dhat", "memory", "perf", "massif", "heaptrack"})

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
