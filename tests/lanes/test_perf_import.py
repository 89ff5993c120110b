"""`profrun analyze perf` on recordings of the real `perf record`."""
import json
import os
import shutil
import subprocess

from support import DATA, Scenario, build, caveat_kinds, need


class Import(Scenario):
    def record(self, *flags, program):
        subprocess.run([need("perf"), "record", "-q", "--no-bpf-event", "-e", "cpu-clock:u", "-F",
                        "999", *flags, "--", program, "-n", "150", "-t", "2"], cwd=self.dir,
                       check=True, stdout=subprocess.DEVNULL,
                       env={**os.environ, "HOME": str(self.dir)})

    def analyze(self, *flags, **env):
        self.summary = json.loads(self.profrun("analyze", "perf", "perf.data", "--json", *flags,
                                               env={"HOME": str(self.dir), **env}).stdout)
        self.metrics = {name: m["value"] for name, m in self.summary["metrics"].items()}

    def rows(self, name):
        table = self.summary["tables"][name]
        names = [column["name"] for column in table["columns"]]
        return [dict(zip(names, row)) for row in table["rows"]]

    def total_shares(self):
        return {row["function"]: row["total_share"] for row in self.rows("functions_by_total")}

    def test_stacks_lines_and_threads(self):
        self.record("--call-graph", "dwarf,2048", program=build("shares.c"))
        self.analyze()
        for function, share in ("burn60", 0.6), ("outer", 0.4), ("inner", 0.1), ("worker", 1):
            self.assertAlmostEqual(self.total_shares()[function], share, delta=0.12)
        self.assertIn("shares.c:", self.rows("lines")[0]["line"])
        self.assertEqual(self.rows("processes")[0]["processes"], 1)
        self.assertAlmostEqual(self.rows("threads")[1]["share"], 0.5, delta=0.15)
        self.assertAlmostEqual(self.metrics["cpu_ns"] / self.metrics["samples"], 1e9 / 999, delta=1)
        self.assertIn("cpu", self.summary["timelines"])
        self.assertLess(self.metrics["truncated_stacks"], 0.05 * self.metrics["samples"])
        self.assertNotIn("unsampled_ns", self.metrics)

    def test_without_stacks_and_after_the_program_was_built_again(self):
        program = self.reachable(build("shares.c"))
        self.record(program=program)
        self.analyze()
        self.assertIn("shares.c:", self.rows("lines")[0]["line"])
        self.assertIn("truncated_stacks", caveat_kinds(self.summary))
        program.unlink()
        shutil.copy(build("shares.c", "-O0", "-g", "-pthread"), program)
        self.analyze()
        self.assertEqual(self.rows("functions")[0]["function"], "burn60")  # from perf's own copy
        self.assertFalse([row for row in self.rows("lines") if "shares.c" in row["line"]])

    def test_two_kinds_of_core_other_events_and_odd_names(self):
        """A machine with no hardware counters cannot record this, so a script stands for perf."""
        self.write("perf.data", "PERFILE2")
        self.write("perf", f"#!/bin/sh\n[ $1 != script ] || cat '{DATA}/perf/script.txt'\n"
                   ).chmod(0o755)
        path = f"{self.dir}:{os.environ['PATH']}"
        self.analyze(PATH=path)
        self.assertEqual(self.metrics, {"samples": 2, "lost_samples": 5, "truncated_stacks": 1,
                                        "executions": 1, "cycles": 4000})
        self.assertEqual(self.total_shares(), {
            "copy_page": 0.75, "Store::save": 0.75, "start_thread": 0.75,
            "JS:*tick (a) loop.js:1": 0.25, "main": 0.25})
        self.assertEqual([(row["process"], row["thread"]) for row in self.rows("threads")],
                         [("server", "pool 1/2"), ("server", "server")])
        self.assertLessEqual({"other_events", "guessed_callers", "lost_samples"},
                             set(caveat_kinds(self.summary)))
        self.analyze("--event", "page-faults", PATH=path)
        self.assertEqual(self.metrics["page_faults"], 7)

    def test_a_damaged_recording_is_refused_in_perfs_words(self):
        need("perf")
        self.write("perf.data", "PERFILE2" + "x" * 200)
        process = self.profrun("analyze", "perf", "perf.data", status=2)
        self.assertIn("perf cannot read", process.stderr)
