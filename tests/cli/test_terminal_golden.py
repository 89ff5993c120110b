"""The terminal views of one stored run, as they look at 80 and at 160 columns.

What was shown is left under tests/terminal/ of the build folder, to be read and copied here.
"""
import shlex
import zlib

from support import BUILD, DATA, Scenario
from support.stored import StoredRun, caveat
from support.terminal import on_terminal

OLD = """\
static inline unsigned mix(unsigned h, char c)
{
\treturn h * 31 + c;
}

unsigned hash(const char *word)
{
\tunsigned h = 0;
\twhile (*word)
\t\th = mix(h, *word++); /* this one line is where nearly all of the time goes */
\treturn h;
}
"""
NEW = OLD.replace("\tunsigned h = 0;\n", "\tunsigned h = 0;\n\tword = strdup(word);\n")
TREE = ("std::_Rb_tree<std::string, std::pair<std::string const, int>, std::less<std::string> >"
        "::_M_get_insert_unique_pos(std::string const&)")
THREADS = {"columns": [{"name": "process"}, {"name": "thread"}, {"name": "cpu_ns", "unit": "ns"},
                       {"name": "gain_at_50", "unit": "ratio"}],
           "rows": [["app", "reader", 70e6, 0.25], ["app", "main", 30e6, None]]}
COMMANDS = ["show run", "show run --verdicts -w sort", "show run -w index --variant new -l cpu",
            "show run -w index --variant new --function hash", "annotate run hash -w index",
            "annotate run hash -w index --variant old"]


class Golden(Scenario):
    maxDiff = None

    def profile(self, variant, source):
        file, moved = f"{variant}/hash.c", variant == "new"
        self.write(file, source)
        frames = [("main", "main.c", 12), ("parse", "a_rather_long_name_for_a_parser.c", 1234),
                  ("hash", file, 10 + moved, {"file_crc32": zlib.crc32(source.encode())}),
                  ("mix", file, 3, {"inlined": True}), ("hash", file, 9),
                  (TREE, "stl_tree.h", 2114), ("strdup", None, 0), ("report", "main.c", 40)]
        stacks = [([3, 2, 1, 0], 40, "reader"), ([2, 0], 8, "main"), ([4, 1, 0], 3, "reader"),
                  ([5, 1, 0], 6, "main"), ([1, 0], 2, "main"), ([7, 0], 1, "main"),
                  *[([6, 4, 1, 0], 40, "reader")] * moved]
        return self.stored.capture(
            frames=frames, tables={"threads": THREADS}, titles={"gain_at_50": "gain if 50% faster"},
            findings=["62% of the wall time is flush_log sleeping while it holds hot_lock, which "
                      "three other threads wait for."],
            metrics={"peak_bytes": {"value": 3 << 20, "unit": "bytes", "partial": True},
                     "code_bytes": {"value": 8192, "unit": "bytes", "upper_bound": True}},
            stacks=[{"stack": stack, "values": [count, count * 10**6],
                     "labels": {"process": "app", "thread": thread}}
                    for stack, count, thread in stacks])

    def store(self):
        self.stored = StoredRun(self.dir / "run")
        busy = [caveat("host_busy", "Other programs kept the host's CPUs busy, so times may be "
                       "long and noisy. Stop them, or rely on paired ratios and exact counts.")]
        for variant, source, scale in ("old", OLD, 6), ("new", NEW, 10):
            self.stored.add("index", [scale * ms for ms in (10, 11, 12, 14, 15, 22)], caveats=busy,
                            variant=variant, captures=[self.profile(variant, source)])
        for variant in "old", "new":
            self.stored.add("sort", variant=variant, several_processes=True,
                            command="seq 1000 |\n\tsort\n",
                            captures=[self.stored.invalid_capture()])
        for variant in "old", "new":
            self.stored.add_failed("query", "\x1b[1;31merror:\x1b[0m no such table\n",
                                   variant=variant, captures=[self.stored.invalid_capture()])
        change = {"function": "strdup", "caller": "hash", "lane": "cpu", "column": "cpu_ns",
                  "unit": "ns", "baseline_value": 0, "candidate_value": 4e7, "difference": 4e7,
                  "low": 3e7, "high": 5e7}
        timed = {"unit": "ns", "p": 0.01, "candidate_runs": 6, "better": "lower"}
        self.stored.compare(
            {**timed, "workload": "index", "baseline_value": 78e6, "candidate_value": 130e6,
             "ratio": 1.667, "low": 1.6, "high": 1.7, "verdict": "worse", "changes": [change]},
            {**timed, "workload": "sort", "baseline_value": 13e6, "candidate_value": 13e6,
             "ratio": 1, "low": 0.99, "high": 1.01, "verdict": "same"},
            {"workload": "sort", "lane": "heap", "metric": "blocks", "gated": False, "ratio": 2,
             "baseline_value": 1, "candidate_value": 2, "reason": "no_direction"},
            {"workload": "query", "baseline_value": 0, "reason": "failed"},
            budgets=[{"workload": "sort", "variant": "new", "metric": "rows_per_sec", "unit": "",
                      "limit": 2000, "value": 1500, "at_least": True, "broken": True}],
            caveats=[{**caveat("gate_not_evaluated", "query: It failed."), "workloads": ["query"],
                      "workload_count": 1}],
            totals={"worse": 1, "same": 1, "inconclusive": 1, "not_evaluated": 1})

    def check(self, width):
        self.store()
        shown = "".join(f"$ profrun {command}\n" + on_terminal(
            [self.program, *shlex.split(command)], self.dir, width, NO_COLOR="1") + "\n"
            for command in COMMANDS)
        self.assertLessEqual(max(map(len, shown.splitlines())), width)
        name = f"terminal/{width}-columns.txt"
        (BUILD / "tests" / name).parent.mkdir(parents=True, exist_ok=True)
        (BUILD / "tests" / name).write_text(shown, encoding="utf-8")
        self.assertEqual(shown, (DATA / name).read_text(encoding="utf-8"))

    def test_80_columns(self):
        self.check(80)

    def test_160_columns(self):
        self.check(160)
