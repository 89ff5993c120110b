"""`profrun show` opens a lane's tables, its profiles, and one function."""
import re
import shlex

from support import Scenario, load_json
from support.stored import StoredRun

FRAMES = [("main", "main.c", 1), ("parse", "parse.c", 2), ("walk", "walk.c", 3),
          ("walk", "walk.c", 4), ("ns::put<int>(char const*) [clone .cold]", "put.cc", 5)]
# parse has the most samples, and walk the most time.
STACKS = [{"stack": stack, "values": values, "labels": {"process": process, "thread": thread}}
          for stack, values, process, thread in [([1, 0], [50, 10], "app", "main"),
                                                 ([3, 2, 1, 0], [20, 60], "app", "worker 1"),
                                                 ([4, 3, 2, 0], [25, 20], "app", "worker 2"),
                                                 ([2, 0], [5, 10], "helper", "main")]]
THREADS = {"columns": [{"name": "thread"}, {"name": "wait_ns", "unit": "ns"}],
           "rows": [["worker 2", None], ["main", 1], ["worker 1", 7]]}


class Details(Scenario):
    def setUp(self):
        super().setUp()
        self.stored = StoredRun(self.dir / "run")
        self.stored.add("w", captures=[self.stored.capture(
            frames=FRAMES, stacks=STACKS, tables={"threads": THREADS})])

    def show(self, *args):
        return re.sub(" +", " ", self.profrun("show", "run", *args).stdout)

    def refusal(self, *args):
        done = self.profrun("show", "run", *args, status=2)
        self.assertEqual(done.stdout, "")
        return done.stderr

    def ranked(self, *args):
        return re.findall(r"% (main|parse|walk|ns)[ :]", self.show("--table", "stacks", *args))

    def test_a_profile_is_ranked_by_any_column(self):
        self.assertEqual(self.ranked(), ["parse", "ns", "walk"])
        self.assertEqual(self.ranked("--sort", "cpu_ns"), ["walk", "ns", "parse"])
        self.assertEqual(self.ranked("--sort", "cpu", "--top", 1), ["walk"])
        self.assertEqual(self.ranked("--sort", "total"), ["main", "parse", "walk", "ns"])
        self.assertEqual(self.ranked("--sort", "total", "--value", "cpu_ns")[1], "walk")

    def test_recursion_counts_once_and_the_caller_goes_by_the_ranked_column(self):
        self.assertIn(" 25 70 ns 25.0% 50.0% walk walk.c:4 80% walk\n", self.show("-l", "cpu"))
        self.assertIn(" 70.0% 90.0% walk walk.c:4 85% walk\n", self.show("--sort", "cpu_ns"))

    def test_a_table_is_sorted_and_filtered(self):
        def threads(*args):
            return re.findall(r"\n (main|worker \d) ", self.show("--table", "threads", *args))
        self.assertEqual(threads(), ["worker 2", "main", "worker 1"])
        self.assertEqual(threads("--sort", "wait_ns"), ["worker 1", "main", "worker 2"])
        self.assertEqual(threads("--sort", "thread", "--thread", "w*"), ["worker 1", "worker 2"])

    def test_one_process_or_thread(self):
        self.assertEqual(self.ranked("--thread", "worker*"), ["ns", "walk"])
        self.assertEqual(self.ranked("--process", "helper", "--thread", "main"), ["walk"])
        self.assertNotIn("peak_bytes", self.show("--thread", "main"))
        export = "export", "run", "--format", "folded"
        self.assertEqual(self.profrun(*export, "--process", "h*").stdout, "main;walk 5\n")
        self.assertIn("choose from: main\n",
                      self.profrun(*export, "--process=h*", "--thread=w*", status=2).stderr)

    def test_a_functions_callers_callees_and_lines(self):
        shown = self.show("--function", "walk")
        for part in [" 25 25.0% self\n 50 50.0% total",
                     "called from at\n 30 60.0% main main.c:1\n 20 40.0% parse parse.c:2\n\n",
                     "calls at\n 25 50.0% ns::put<int>(char const*) [clone .cold] walk.c:4\n\n",
                     "hot lines\n 45 90.0% walk.c:4\n 5 10.0% walk.c:3\n"]:
            self.assertIn(part, shown)
        for name in "put", "ns::put", "*put<int>*":
            self.assertIn(" 25 25.0% self", self.show("--function", name))

    def test_allocations_go_to_the_users_own_function(self):
        header = "/usr/include/c++/12/bits/new_allocator.h"
        frames = [("main", "a.cc", 1), ("std::for_each", header, 2), ("build", "a.cc", 3),
                  ("std::allocator<int>::allocate", header, 4), ("load", "a.cc", 5)]
        self.stored.add("heap", captures=[self.stored.capture(
            frames=frames, columns=[{"name": "allocations", "unit": "count"}],
            stacks=[{"stack": [3, 2, 1, 0], "values": [7]}, {"stack": [3, 4, 0], "values": [3]}])])
        for flags in [], ["-l", "cpu"]:
            self.assertRegex(self.show("-w", "heap", *flags),
                             r" 7 .*% build a.cc:3 main\n 3 .*% load a.cc:5 main\n")

    def test_each_cut_list_says_how_to_see_the_rest(self):
        capture = self.stored.capture(frames=[(f"f{i}", "a.c", 1) for i in range(30)],
                                      stacks=[{"stack": [i], "values": [1, 1]} for i in range(30)])
        rows = [{"name": f"f{i}", "metrics": {"n": {"median": 1}}} for i in range(60)]
        self.stored.add("it's [big]", params={"n": "1 *"}, variant="a b", captures=[capture],
                        benchmarks={"rows": rows})
        hints = re.findall(r"and (\d+) more: profrun (.*)", self.profrun("show", "run").stdout)
        self.assertEqual([count for count, _ in hints], ["10", "25"])
        for (_, command), count in zip(hints, (90, 30)):
            shown = self.profrun(*shlex.split(command)).stdout
            self.assertEqual((len(re.findall(r" f\d+ ", shown)), "more" in shown), (count, False))

    def test_what_matches_nothing_lists_the_choices(self):
        for args, advice in [(["--table", "x"], "choose from: threads, stacks"),
                             (["--profile", "threads"], "choose from: stacks"),
                             (["--sort", "x"], "thread, wait_ns, total, samples, cpu_ns"),
                             (["--process", "x"], "choose from: app, helper"),
                             (["--table=threads", "--process=app"], "do not say which process"),
                             (["--function", "prase"], "choose from: parse"),
                             (["--function", "walk", "--thread", "main", "--process", "app"],
                              "no function matches"),
                             (["--top", "0"], "a number from 1, or all"),
                             (["--top", "5", "--json"], "does not go with --json")]:
            with self.subTest(args):
                self.assertIn(advice, self.refusal(*args))

    def test_an_unusable_capture_gives_its_cause_and_no_figure(self):
        self.stored.add("bad", captures=[self.stored.invalid_capture()])
        self.assertIn("Run it for longer", self.refusal("-w", "bad", "--table", "stacks"))
        self.assertNotIn("424", self.show("-l", "heap"))

    def test_verdicts_alone(self):
        self.stored.compare({"workload": "w", "lane": "cpu", "metric": "quiet", "gated": False,
                             "verdict": "same"})
        self.assertNotIn("quiet", self.show())
        self.assertRegex(self.show("--verdicts"), r"\Aw old → new\n.*\n cpu.quiet .*same\n")
        self.assertEqual(len(load_json(self.show("--verdicts", "--json"))["rows"]), 1)
