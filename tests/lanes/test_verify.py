"""profrun lanes --verify passes a careful lane, and names each way of being careless."""
import re

from support import PROFRUN, SOURCE, Scenario, build, load_json, need

EXAMPLE = SOURCE / "examples/strace/strace.c"


class Verify(Scenario):
    def results(self, lane, *args, status=0):
        process = self.profrun("lanes", "--verify", lane, "--json", *args, status=status)
        return {check["name"]: check["result"] for check in load_json(process.stdout)["checks"]}

    def example_with(self, old, new):
        need("strace")
        text = EXAMPLE.read_text()
        self.assertIn(old, text)
        return build(self.write("lane.c", text.replace(old, new)), "-shared", "-fPIC", name="x.so")

    def test_the_example_passes_every_check(self):
        self.assertEqual(self.results(self.example_with("", "")), dict.fromkeys(
            ["exports", "descriptor", "options", "missing tool", "whole capture", "cut capture",
             "empty capture", "missing capture"], "ok"))

    def test_each_mistake_is_found(self):
        for old, new, found in (
                ("return PROFRUN_TOOL_FAILED;", "return *(volatile int *)0;",
                 {"cut capture", "empty capture"}),
                ('\tif (strcmp(name, "total") != 0) {\n\t\tjob->caveat', "if (0) { job->caveat",
                 {"cut capture", "empty capture"}),
                ('job->require(job, "strace", "install the package strace");', "",
                 {"missing tool"}),
                ('{ "trace", ', '{ "json", PROFRUN_BOOL }, { "trace", ', {"options"})):
            results = self.results(self.example_with(old, new), status=1)
            self.assertEqual({name for name in results if results[name] == "failed"}, found)
        leaky = self.example_with("static enum", "enum")
        self.assertEqual(self.results(leaky)["exports"], "warning")

    def test_a_sample_stands_in_for_a_run(self):
        sample = self.write("sample.txt", "calls syscall\n 3 read\n 2 write\n 5 total\n")
        said = self.profrun("lanes", "--verify", self.example_with("", ""), "--sample", sample)
        self.assertIn('{"syscalls":5}', said.stdout)

    def test_a_file_that_is_no_lane(self):
        said = self.profrun("lanes", "--verify", self.write("x.so", "text"), status=2).stderr
        self.assertIn("x.so: ", said)

    def test_every_built_in_lane_passes(self):
        lanes = sorted(PROFRUN.parent.parent.glob("lib*/**/lanes/*.so"))
        self.assertTrue(lanes)
        for lane in lanes:
            with self.subTest(lane.name):
                self.assertEqual(self.results(lane, "--", "true")["exports"], "ok")

    def test_the_tutorials_code_is_the_example(self):
        tutorial = (SOURCE / "docs/writing-a-lane.md").read_text()
        blocks = re.findall(r"```c\n(.*?)```", tutorial, re.S)
        self.assertEqual("\n".join(blocks), EXAMPLE.read_text())
        self.assertLess(len(EXAMPLE.read_text().splitlines()), 100)
