"""The zones lane on live programs whose answer is known."""
import math
import os
import subprocess

from support import SOURCE, Scenario, build, caveat_kinds, load_json, need
from support.profiler import open_in_profiler
from support.timelines import load_timeline

SCOPES = r"""
#include <profrun/mark.h>
static int early(int leave) {
    PROFRUN_ZONE("outer"); PROFRUN_ZONE("inner");
    PROFRUN_COUNTER("left", leave);
    PROFRUN_FRAME("turn");
#ifdef __cplusplus
    if (leave == 2) throw 1;
#endif
    if (leave) return 1;
    PROFRUN_ZONE_BEGIN("late"); PROFRUN_ZONE_END("late");
    return 0;
}
int main(void) {
    early(0), early(1);
#ifdef __cplusplus
    try { early(2); } catch (int) {}
#else
    early(2);
#endif
    return 0;
}
"""
PLUGIN = '#include <profrun/mark.h>\nvoid run(void) { PROFRUN_ZONE(NAME); }\n'
LOADER = """
#include <dlfcn.h>
int main(int argc, char **argv) {
    for (int i = 1; i < argc; i++) {
        void *plugin = dlopen(argv[i], RTLD_NOW);
        ((void (*)(void))dlsym(plugin, "run"))();
        dlclose(plugin);
    }
}
"""
CLEARS_ENVIRONMENT = """
#include <profrun/mark.h>
int main(void) { clearenv(); PROFRUN_ZONE("request"); return getenv("PATH") != NULL; }
"""
SERVER = """
trap '"$0" requests 5; exit' TERM
"$0" requests 70; touch ready
read line <requests
"$0" requests 300; echo >answers
while :; do sleep 0.05; done
"""


class Zones(Scenario):
    def measure(self, *command, **options):
        self.result = self.run_lane("zones", *command, **options)
        self.capture = self.result.capture("zones")
        self.summary = self.result.summary("zones")
        return self.capture["metrics"]

    def shape(self, *words, **options):
        return self.measure(build("zones.c"), *words, **options)

    def counts(self):
        return {row[0]: row[1] for row in self.summary["tables"]["zones"]["rows"]}

    def anomalies(self):
        return {(zone, kind): count
                for zone, kind, count in self.summary["tables"]["anomalies"]["rows"]}

    def output(self):
        return (self.result.path / self.result.record["stdout_path"]).read_text()

    def timeline(self):
        return load_timeline(self.result.path / self.summary["timelines"]["zones"]["path"])

    def test_threads_forks_and_a_shell_are_counted_exactly(self):
        self.become_ordinary_user()
        metrics = self.measure("sh", "-c", '"$0" tree 500 && "$0" requests 3',
                               self.reachable(build("zones.c")))
        self.assertEqual(self.counts(), {"all": 1, "request": 7003, "parse": 7003, "step": 14006})
        self.assertEqual(self.capture["caveats"], [])
        self.assertAlmostEqual(metrics["request.total_ns"], sum(
            metrics[name] for name in ("request.self_ns", "parse.total_ns", "step.total_ns")),
            delta=3)
        paths = {}
        for stack, values in self.result.stacks("zones"):
            paths[";".join(stack)] = paths.get(";".join(stack), 0) + values["count"]
        self.assertEqual((paths["step;request;all"], paths["step;request"]), (1000, 13006))
        timeline = self.timeline()
        self.assertEqual((len(timeline.events["span"]), len(timeline.tracks)), (28013, 15))

    def test_percentiles_lie_between_the_programs_own_bounds(self):
        metrics = self.shape("spread", 500)
        below, above = map(sorted, zip(*(map(int, line.split())
                                         for line in self.output().splitlines())))
        for name, share in ("p50", 0.5), ("p90", 0.9), ("p99", 0.99), ("max", 1):
            rank = math.ceil(share * 500) - 1
            self.assertTrue(0.99 * below[rank] <= metrics[f"parse.{name}_ns"] <= 1.01 * above[rank],
                            (name, metrics, below[rank], above[rank]))
        self.assertTrue(0.999 * sum(below) <= metrics["parse.total_ns"] <= 1.001 * sum(above))
        zone, duration, began, process = self.summary["tables"]["slowest"]["rows"][0][:4]
        self.assertEqual((zone, duration, process), ("parse", metrics["parse.max_ns"], "zones"))
        self.assertIn(began, [span["time"] for span in self.timeline().events["span"]])

    def test_thinning_changes_no_figure_and_keeps_the_slowest(self):
        metrics = self.shape("requests", 200000)
        self.assertEqual(self.counts(), {"request": 200000, "parse": 200000, "step": 400000})
        self.assertEqual(self.capture["caveats"], [])
        timeline = self.timeline()
        spans = timeline.events["span"]
        self.assertEqual(len(spans) + timeline.header["left_out"], 800000)
        self.assertLess(len(spans), 300000)
        self.assertGreaterEqual(max(span["duration"] for span in spans) + 1,
                                metrics["request.max_ns"])

    def test_nothing_finished_is_lost_on_sigkill(self):
        self.shape("killed", 5000, status=1)
        self.assertEqual(self.counts(), {"request": 5000, "parse": 5000, "step": 10000})
        self.assertEqual(self.anomalies(), {("doomed", "zones_never_ended"): 1})

    def test_unpaired_marks_are_named_and_have_no_duration(self):
        self.shape("unpaired", 20000)
        self.assertEqual(self.counts(), {"sound": 20000})
        self.assertEqual(self.anomalies(), {("leak", "zones_too_deep"): 8192,
                                            ("leak", "zones_never_ended"): 11808,
                                            ("stray", "zones_never_begun"): 20000})
        self.assertIn("20,000 of 'stray'", self.result.stdout + self.result.stderr)

    def test_names_go_by_their_text_and_have_a_limit(self):
        self.shape("names", 30, 3)
        self.assertEqual(self.counts(), {"name 0": 10, "name 1": 10, "name 2": 10})
        self.shape("names", 10040, 10020)
        self.assertEqual((len(self.counts()), sum(self.counts().values())), (10000, 10020))
        self.assertEqual(caveat_kinds(self.capture), ["too_many_names"])
        self.assertIn("'name 10000'", self.capture["caveats"][0]["message"])

    def test_a_library_in_the_place_of_an_unloaded_one_has_its_own_names(self):
        source = self.write("plugin.c", PLUGIN)
        one, two = (build(source, "-shared", "-fPIC", f'-DNAME="{name}"') for name in "ab")
        self.measure(build(self.write("loader.c", LOADER), "-ldl"), one, two, one)
        self.assertEqual(self.counts(), {"a": 2, "b": 1})

    def test_recursion_counts_once_in_the_total(self):
        metrics = self.shape("recursion", 1000)
        self.assertEqual(self.counts(), {"top": 1, "level": 1000})
        self.assertEqual(metrics["level.total_ns"], metrics["level.max_ns"])
        self.assertAlmostEqual(metrics["level.total_ns"], metrics["level.self_ns"], delta=1)
        self.assertEqual(caveat_kinds(self.capture), ["truncated_stacks"])

    def test_frames_and_counters(self):
        metrics = self.shape("frames", 100)
        self.assertEqual(metrics["frame.main loop.count"], 100)
        self.assertTrue(metrics["frame.main loop.p50_ns"] < 1e6 < 1.99e6
                        < metrics["frame.main loop.max_ns"], metrics)
        self.assertEqual(self.summary["tables"]["counters"]["rows"], [["queue", 101, -5, 94, 3]])
        self.assertEqual([point["value"] for point in self.timeline().events["counter"]],
                         [*range(-5, 95), 3])

    def test_a_signal_handler_may_mark(self):
        self.shape("signals", 200)
        self.assertEqual(self.counts(), dict(zip(("loop", "handler"),
                                                 map(int, self.output().split()))))
        self.assertEqual(self.capture["caveats"], [])

    def test_threads_past_the_limit_make_their_zones_partial(self):
        self.shape("tree", 10, settings={"max_threads": 1})
        self.assertIn("marks_missed", caveat_kinds(self.capture))
        self.assertEqual(self.counts()["parse"] + self.anomalies()["parse", "marks_missed"] // 2,
                         140)
        self.assertTrue(self.summary["metrics"]["parse.p99_ns"]["partial"])

    def test_the_header_in_c99_and_cxx(self):
        strict = "-O1", "-Wall", "-Wextra", "-Wshadow", "-pedantic", "-Werror"
        for compiler, name, standard in (("gcc", "a.c", "c99"), ("clang", "a.c", "c99"),
                                         ("g++", "a.cpp", "c++98"), ("clang++", "a.cpp", "c++17")):
            source = self.write(name, SCOPES)
            program = build(source, *strict, f"-std={standard}", compiler=compiler)
            subprocess.run([program], check=True)
            self.measure(program)
            self.assertEqual(self.counts(), {"outer": 3, "inner": 3, "late": 1})
            self.assertEqual(self.capture["caveats"], [])
        self.measure(build(source, *strict, "-DPROFRUN_NO_MARKS"))
        self.assertEqual(caveat_kinds(self.capture), ["no_zones"])

    def test_the_marks_of_the_first_release_are_passed_over(self):
        old = SOURCE / "tests/abi/v1"
        subprocess.run([need("gcc"), f"-I{old}", old / "marks.c", "-o", self.dir / "old"],
                       check=True)
        self.measure("sh", "-c", './old && "$0" requests 2', build("zones.c"))
        self.assertEqual(self.counts(), {"request": 2, "parse": 2, "step": 4})

    def test_a_static_program_is_told_why_it_has_no_zones(self):
        self.measure(build("zones.c", "-static", "-pthread", "-Wl,--no-warnings"), "requests")
        self.assertEqual(caveat_kinds(self.capture), ["static_binary"])

    def test_a_child_that_cannot_be_seen_makes_the_figures_partial(self):
        program = self.reachable(build("zones.c"))
        children = [f"env -i {program}", f"env -i /bin/sh -c '{program} requests 1'",
                    build("zones.c", "-static", "-pthread", "-Wl,--no-warnings")]
        if os.geteuid() == 0:
            children.append(f"setpriv --reuid=65534 --regid=65534 --clear-groups {program}")
        for child in children:
            with self.subTest(child):
                self.measure("sh", "-c", f'"$0" requests 2; {child} requests 3', program)
                self.assertEqual(caveat_kinds(self.capture), ["untraced_program"])
                self.assertTrue(self.summary["metrics"]["request.count"]["partial"])

    def test_children_that_hide_no_marks_leave_the_figures_whole(self):
        static = build(self.write("plain.c", "int main(void) { return 0; }"), "-static")
        clears = build(self.write("clears.c", CLEARS_ENVIRONMENT))
        self.measure("sh", "-c", '"$1"; env no-such-program; "$2" && "$0" requests 2',
                     build("zones.c"), static, clears)
        self.assertEqual((self.counts()["request"], self.capture["caveats"]), (3, []))
        self.assertFalse(self.summary["metrics"]["request.count"].get("partial"))

    def test_a_server_is_measured_during_its_load(self):
        os.mkfifo(self.dir / "requests")
        os.mkfifo(self.dir / "answers")
        run = self.run_catalog({"workloads": [{
            "name": "server", "command": ["sh", "-c", SERVER, build("zones.c")], "runs": 0,
            "ready": "test -e ready", "load": "echo >requests; read line <answers",
            "lanes": ["zones"]}]})
        self.assertEqual(run.capture("zones")["metrics"]["request.count"], 300)
        self.assertEqual(run.capture("zones")["caveats"], [])

    def test_one_slow_request_in_twenty_fails_a_gate_on_p99(self):
        run = self.run_catalog({
            "variants": {"old": {"vars": {"slower": 0}}, "new": {"vars": {"slower": 40}}},
            "workloads": [{"name": "requests", "lanes": ["zones"], "gate": ["zones.parse.p99_ns"],
                           "runs": 0,
                           "command": [build("zones.c"), "tail", 4000, "{slower}"]}]}, status=3)
        rows = load_json((run.path / "comparison.json").read_text())["rows"]
        (gated,) = (row for row in rows if row["gated"])
        self.assertEqual((gated["metric"], gated["verdict"]), ("parse.p99_ns", "worse"))

    def test_a_budget(self):
        for ceiling, status in ("1s", 0), ("1us", 3):
            self.run_catalog({"workloads": [{
                "name": "requests", "command": [build("zones.c"), "tail", 1000], "runs": 0,
                "lanes": ["zones"], "budgets": {"zones.parse.p50_ns": ceiling}}]}, status=status)

    def check_export(self, format):
        self.shape("requests", 10)
        ask = open_in_profiler(self, self.profrun("export", self.result.path, "--format",
                                                  format).stdout)
        (thread,) = (each for each in ask("thread", "list")["threads"] if each["name"] == "zones")
        markers = ask("thread", "markers", "--list", "--thread", thread["threadHandle"])
        self.assertEqual(sorted(marker["name"] for marker in markers["flatMarkers"]),
                         ["parse"] * 10 + ["request"] * 10 + ["step"] * 20)

    def test_the_chrome_export_opens(self):
        self.check_export("chrome")

    def test_the_firefox_export_opens(self):
        self.check_export("firefox")
