"""`profrun annotate`, on a program whose allocations are known line by line."""
import os
import re
import subprocess

from support import Scenario, need
from support.stored import StoredRun

SOURCE = """\
#include <stdlib.h>
void *volatile kept;
static inline __attribute__((always_inline)) void take(void)
{
\tkept = malloc(8); /* inlined */
}
__attribute__((noinline)) void work(void)
{
\tfor (int i = 0; i < 30; i++)
\t\tkept = malloc(16); /* direct */
\tfor (int i = 0; i < 10; i++)
\t\ttake();
}
int main(void) { work(); }
"""
CATALOG = """workloads:
  - {name: w, setup: gcc -O1 -g app.c -o app, command: ./app, runs: 0, lanes: [memory], gate: none}
"""


class Annotate(Scenario):
    def measure(self, *args, source=SOURCE):
        need("gcc")
        self.write("tree/app.c", source)
        self.profrun("-c", self.write("tree/c.yaml", CATALOG), "-o", "run", *args)

    def annotate(self, *args, **options):
        done = self.profrun("annotate", "run", *(args or ["work"]), **options)
        return re.sub(" +", " ", done.stdout), done.stderr

    def assert_annotated(self, *args):
        shown, caveats = self.annotate("work", *args)
        self.assertIn(" 7 __attribute__((noinline)) void work(void)\n 8 {\n"
                      " 9 for (int i = 0; i < 30; i++)\n"
                      " 30 30 75.0% 10 kept = malloc(16); /* direct */\n"
                      " 11 for (int i = 0; i < 10; i++)\n 10 25.0% 12 take();\n"
                      " 10 10 25.0% ↳ take, app.c:5: kept = malloc(8); /* inlined */\n"
                      " 13 }\n 40 100.0% (in all)\n", shown)
        self.assertNotIn("source_", caveats)

    def test_each_line_has_its_cost_and_what_is_inlined_there(self):
        self.measure(source="\ufeff" + SOURCE.replace("\n", "\r\n"))
        self.assert_annotated()
        self.assertIn(" 480 B 480 B 85.7% 10 ", self.annotate("work", "--value=allocated_bytes")[0])

    def test_a_changed_source_is_not_shown_beside_the_costs(self):
        self.measure()
        os.utime(self.dir / "tree/app.c", (2**31, 2**31))
        self.assert_annotated()
        self.write("tree/app.c", "/* a new first line */\n" + SOURCE)
        shown, caveats = self.annotate()
        self.assertIn(" 30 30 75.0% 10\n", shown)
        self.assertNotIn("malloc", shown)
        self.assertIn("app.c has changed since the run", caveats)
        shown, caveats = self.annotate("work", "--force")
        self.assertEqual(("malloc" in shown, "wrong lines" in caveats), (True, True))

    def test_a_source_that_is_newer_than_the_program(self):
        self.write("tree/app.c", SOURCE)
        subprocess.run([need("gcc"), "-g", "app.c", "-o", "app"], cwd=self.dir / "tree", check=True)
        os.utime(self.dir / "tree/app", (1000, 1000))
        self.profrun("-o", "run", "-r", 0, "-l", "memory", "--", "tree/app")
        self.assertIn("saved after the program was built", self.annotate()[1])

    def test_a_build_made_elsewhere(self):
        self.measure()
        (self.dir / "tree").rename(self.dir / "moved")
        self.assertIn("--source-map OLD=NEW", self.annotate()[1])
        self.assertIn("source_missing",
                      self.annotate("work", f"--source-map={self.dir}/tr=moved")[1])
        self.assert_annotated("--source-map", f"{self.dir}/tree/=moved", "--source-map=/=/absent")
        (self.dir / "moved/app.c").rename(self.dir / "app.c")
        self.assert_annotated()

    def test_two_revisions_stand_side_by_side(self):
        self.write("tree/app.c", SOURCE)
        for words in ["init"], ["add", "."], ["commit", "-m", "First"]:
            subprocess.run([need("git"), "-c", "user.name=a", "-c", "user.email=a@example.org",
                            *words], cwd=self.dir / "tree", check=True, capture_output=True)
        self.measure("--against", "HEAD", source="/* moved */\n" + SOURCE.replace("< 30", "< 50"))
        shown = self.annotate()[0]
        self.assertIn("HEAD: app.c at commit ", shown)
        self.assertIn(" -9 for (int i = 0; i < 30; i++)\n +10 for (int i = 0; i < 50; i++)\n"
                      " 30 30 50 50 11 kept = malloc(16); /* direct */\n", shown)
        self.assertIn(" 10 10 10 10 ↳ take, app.c:6: kept", shown)

    def test_a_run_without_checksums_goes_by_the_files_time(self):
        stored = StoredRun(self.dir / "run")
        stored.add("w", captures=[stored.capture()])
        path = self.write("src/walk.c", "\n" * 39 + "walk(\x1b[31m);")
        shown, caveats = self.annotate("walk")
        self.assertIn(r" 25.0 ms 25.0 ms 100.0% 40 walk(\x1b[31m);", shown)
        self.assertIn("has been saved since the run", caveats)
        os.utime(path, (1000, 1000))
        self.assertEqual(self.annotate("walk")[1], "")
        path.unlink()
        os.mkfifo(path)
        self.assertIn("not a regular file", self.annotate("walk")[1])

    def test_what_cannot_be_annotated_says_why(self):
        stored = StoredRun(self.dir / "run")
        stored.add("timed")
        stored.add("bare", captures=[stored.capture(frames=[("stripped", None, 0)] * 5)])
        stored.add("coarse", captures=[stored.capture(frames=[("whole", "a.c", 0)] * 5)])
        for args, advice in [(["whole"], "as a whole, and not by line"),
                             (["main", "-w", "timed"], "run with a lane that records stacks"),
                             (["stripped"], "debug information (-g)"),
                             (["strip"], "choose from: stripped"),
                             (["f", "--source-map", "x"], "is not OLD=NEW")]:
            self.assertIn(advice, self.annotate(*args, status=2)[1])
