"""What a lane gives becomes its summary and profiles, and `profrun analyze` prints it."""
import os
import random
import resource
from collections import Counter

from support import build, load_json, load_stacks
from support.lanes import LaneScenario


class Shapes(LaneScenario):
    def test_metrics_tables_and_series(self):
        self.install("probe")
        summary, _ = self.analyze("probe")
        self.assertEqual([summary[key] for key in ("schema", "kind", "failure", "headline")],
                         ["profrun.summary/v1", "probe", None, ["steps", "sizes"]])
        self.assertNotIn("unmeasured", summary["metrics"])
        self.assertEqual(summary["metrics"]["steps"],
                         {"value": 1000, "unit": "count", "better": "lower", "exact": True})
        self.assertEqual(summary["metrics"]["share"], {"value": 0.05, "unit": "ratio",
                                                       "better": "higher", "low": 0.01,
                                                       "high": 0.5})
        self.assertEqual(summary["tables"]["sizes"]["rows"],
                         [["huge", 2**64 - 1], ["bad \ufffd", None]])
        self.assertEqual(summary["series"]["growth"], {
            "x_unit": "ns", "y_unit": "bytes",
            "curves": {"heap": [[1, 2.5, None, None], [3, 4, 3, 5]]}})

    def replay(self, *lines):
        self.install("replay")
        summary, _ = self.analyze("replay", "-o", "out", text="\n".join(lines).encode("latin-1"))
        self.assertEqual(summary["profiles"]["stacks"]["path"], "replay.stacks.profile.jsonl")
        return load_stacks(self.dir / "out/replay.stacks.profile.jsonl")

    def answers(self, *lines):
        self.replay(*lines)
        summary = load_json((self.dir / "out/replay.summary.json").read_text())
        return [answer for (answer,) in summary["tables"]["resolved"]["rows"]]

    def test_the_first_frame_of_the_users_own_code(self):
        self.assertEqual(self.answers(
            "name\t_Znwm", "name\tstd::vector<int>::reserve(unsigned long)", "name\tparse",
            "name\tmain", "own", "name\t_Znwm", "own"),
            ["2 parse", "0 operator new"])

    def test_what_kind_of_program_a_child_is(self):
        source = self.write("empty.c", "int main(void) { return 0; }")
        programs = [build(source, "-O1"), build(source, "-static"), "/bin/sh", "/absent"]
        self.assertEqual(self.answers(*(f"inspect\t{program}" for program in programs)),
                         ["0 flags", "1 flags", "2 flags", "0 flags"])

    def test_an_address_becomes_a_module_and_an_offset(self):
        maps = self.write("maps", "1000-3000 r-xp 00005000 08:01 7 /gone/a b.so (deleted)\n"
                                  "3000-4000 rw-p 00000000 00:00 0\n")
        addresses = 0xfff, 0x1000, 0x2fff, 0x3000
        stacks = self.replay(*(f"locate\t{maps}\t{address}" for address in addresses),
                             "locate\t/absent\t4096", "sample\t1")
        self.assertEqual(stacks[0]["stack"], ["[unknown]", "a b.so+0x5000", "a b.so+0x6fff",
                                              "[unknown]", "[unknown]"])

    def test_equal_stacks_are_summed_and_others_kept_apart(self):
        stack = "name\tleaf\nname\tmain"
        self.assertEqual(self.replay(
            stack, "sample\t2", stack, "cut", "sample\t-7",
            "label\tthread\tone", stack, "sample\t5", "label\tthread", stack, "sample\t3",
            'name\ta"\\\x01\xff', "at\t[vdso]\t16", "sample\t1", "sample\t9",
        ), [
            {"stack": ["leaf", "main"], "values": [5]},
            {"stack": ["leaf", "main"], "values": [-7], "truncated": True},
            {"stack": ["leaf", "main"], "values": [5], "labels": {"thread": "one"}},
            {"stack": ['a"\\\x01\ufffd', "[vdso]"], "values": [1]},
            {"stack": ["[unknown]"], "values": [9]},
        ])

    def test_outer_frames_are_shared_with_the_stack_before(self):
        stacks = ["abcdef", "xycdef", "cdef", "zcdef", "azcdef", "zcdef", "zcdeg"]
        rows = self.replay(*(line for stack in stacks
                             for line in [*(f"name\t{name}" for name in stack), "sample\t1"]))
        self.assertEqual([("".join(row["stack"]), row.get("shared")) for row in rows],
                         [("abcdef", None), ("xycdef", 4), ("cdef", None), ("zcdef", 4),
                          ("azcdef", 5), ("zcdeg", None)])

    def test_a_lane_may_put_another_name_at_the_same_address(self):
        rows = self.replay(*(line for name in "aba"
                             for line in [f"buffered\t{name}"] * 3 + ["sample\t1"]))
        self.assertEqual([(row["stack"], row["values"]) for row in rows],
                         [(["a"] * 3, [2]), (["b"] * 3, [1])])

    def test_random_stacks_of_any_depth_come_back_whole(self):
        rng = random.Random(1)
        stacks = ["".join(rng.choices("ab", [9, 1], k=rng.randint(1, 12))) for _ in range(2000)]
        rows = self.replay(*(line for stack in stacks
                             for line in [*(f"name\t{name}" for name in stack), "sample\t1"]))
        self.assertEqual([("".join(row["stack"]), row["values"][0]) for row in rows],
                         list(Counter(stacks).items()))

    def test_many_stacks_lose_nothing(self):
        stacks = self.replay(*[f"name\tf{i}" for i in range(20)], "shuffle\t300000\t3")
        self.assertEqual(len({tuple(row["stack"]) for row in stacks}), 20**3)
        self.assertEqual((len(stacks), sum(row["values"][0] for row in stacks)), (20**3, 300000))

    def test_a_profile_that_cannot_be_stored_is_an_error(self):
        self.install("replay")
        self.write("input", "name\ta\nname\tb\nshuffle\t5000\t20\n")
        process = self.profrun("analyze", "replay", "input", status=1, preexec_fn=lambda:
                               resource.setrlimit(resource.RLIMIT_FSIZE, (4096, 4096)))
        self.assertRegex(process.stderr, "cannot write .*profile.jsonl: File too large")


class Analyze(LaneScenario):
    def setUp(self):
        super().setUp()
        self.install("probe")
        self.write("input", "the input\n")

    def test_options_as_flags(self):
        summary, _ = self.analyze("probe", "--top", "5", "--min-size=2KiB", "--format",
                                  "Plain_Text", "--events", "a, b", "--events=c", "--source", "x.c",
                                  "--invalid", "--no-invalid", "--required", "yes")
        told = dict(summary["tables"]["told"]["rows"])
        self.assertEqual([told[key] for key in ("top", "format", "events", "source", "required")],
                         ["5", "plain-text", "a\nb\nc", str(self.dir / "x.c"), "yes"])
        self.assertEqual(summary["metrics"]["min_size"]["value"], 2048)

    def test_bad_usage(self):
        self.install("malformed")
        for words, message in (
                ("probe input --top 65", "probe.top: '65' is too large: the most is 64"),
                ("probe input --top many", "'many'"),
                ("probe input --top", "--top needs a value"),
                ("probe input --share 1.5", "too large"),
                ("probe input --formt none", "did you mean 'format'"),
                ("probe input --format xml", "not one of none, plain-text"),
                ("probe input --timeout 0", "leaves no time"),
                ("probe input other", "reads one file"),
                ("probe absent", "cannot read absent: No such file"),
                ("probe input -o lanes", "new or empty"),
                ("minimal input", "reads no file"),
                ("probe", "needs a file"),
                ("", "needs a lane")):
            with self.subTest(words):
                process = self.profrun("analyze", *words.split(), status=2)
                self.assertIn(message, process.stderr)
                self.assertEqual(process.stdout, "")

    def test_bad_input_gives_the_lanes_message_with_the_name_as_typed(self):
        self.install("replay")
        process = self.profrun("analyze", "replay", "input", status=2)
        self.assertEqual(process.stderr, "profrun: input:1: unknown word [bad_input]\n")

    def test_the_report_or_else_the_summary_and_nothing_is_left(self):
        env = {"TMPDIR": str(self.dir)}
        process = self.profrun("analyze", "probe", "--required", "input", "--format=plain-text",
                               env=env)
        self.assertEqual(process.stdout, "the input\n")
        self.assertRegex(self.profrun("analyze", "probe", "input", env=env).stdout, "steps +1,000")
        self.assertEqual(sorted(os.listdir(self.dir)), ["input", "lanes"])

    def test_standard_input(self):
        for name in "-", "/dev/stdin":
            process = self.profrun("analyze", "probe", name, "--format=plain-text", stdin=None,
                                   input="piped\n")
            self.assertEqual(process.stdout, "piped\n")

    def test_invalid_evidence_fails_with_its_reason_first(self):
        summary, process = self.analyze("probe", "--invalid", status=1)
        self.assertEqual((summary["state"], summary["failure"]), ("evidence_invalid", "no_samples"))
        self.assertRegex(process.stderr, "nothing was seen.*\n.*warning: a lesser matter")

    def test_a_worker_inherits_no_descriptor(self):
        with open(self.dir / "input") as held:
            summary, _ = self.analyze("probe", pass_fds=[held.fileno()])
        self.assertEqual(summary["metrics"]["inherited"]["value"], 0)
