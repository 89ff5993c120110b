"""profrun lanes --verify passes a careful lane, and names each way of being careless."""
import json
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
            ["exports", "descriptor", "options", "missing tool", "dry run", "exit status",
             "arguments", "stdin, stdout", "fatal signal", "stop signal", "whole capture",
             "metrics", "awkward path", "cut capture", "empty capture",
             "missing capture"], "ok"))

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

    def careless(self, **macros):
        flags = [f"-D{name}={value}" for name, value in macros.items()]
        return build(SOURCE / "tests/lanes/careless.c", "-shared", "-fPIC", *flags, name="x.so")

    def test_each_mistake_in_running_the_workload_is_found(self):
        write = 'echo 5 end > "$CAPTURE"; '
        self.assertEqual(set(self.results(self.careless()).values()), {"ok"})
        for script, failed in (
                (write + '"$@"; true', {"exit status", "fatal signal"}),
                (write + 'a=$1 b=$2 c=$3; shift 3; exec "$a" "$b" "$c" $*', {"arguments"}),
                (write + 'echo started; exec "$@"', {"stdin, stdout"}),
                (write + 'exec "$@" < /dev/null', {"stdin, stdout"}),
                ('eval "echo 5 end > $CAPTURE"; exec "$@"', {"awkward path"}),
                ('echo $$ end > "$CAPTURE"; exec "$@"', {"exact counts"})):
            with self.subTest(script):
                results = self.results(self.careless(SCRIPT=json.dumps(script)), status=1)
                self.assertEqual({name for name in results if results[name] == "failed"}, failed)
        results = self.results(self.careless(SCRIPT=json.dumps(write + '"$@"; exit $?')))
        self.assertEqual((results["fatal signal"], results["stop signal"]), ("warning", "warning"))

    def test_a_path_is_not_blamed_for_one_execution_that_gave_no_evidence(self):
        script = 'n=5; case $CAPTURE in *%%p*) %s && n=0;; esac; echo $n end >"$CAPTURE"; exec "$@"'
        for unlucky, status, result in ("mkdir once", 0, "ok"), ("true", 1, "failed"):
            lane = self.careless(SCRIPT=json.dumps(script % unlucky))
            self.assertEqual(self.results(lane, status=status)["awkward path"], result)

    def test_a_metric_must_be_as_it_was_declared(self):
        for declared in ('"m","count",PROFRUN_LOWER|PROFRUN_EXACT',
                         '"n","ns",PROFRUN_LOWER|PROFRUN_EXACT',
                         '"n","count",PROFRUN_HIGHER|PROFRUN_EXACT',
                         '"n","count",PROFRUN_LOWER'):
            with self.subTest(declared):
                results = self.results(self.careless(DECLARED=declared), status=1)
                self.assertEqual(results["metrics"], "failed")
        pattern = self.careless(DECLARED='"*","count",PROFRUN_LOWER|PROFRUN_GATED')
        self.assertEqual(self.results(pattern)["metrics"], "ok")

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
