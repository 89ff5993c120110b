"""The zones lane on files: JSON Lines, and Chrome's Trace Event JSON."""
import gzip
import json
import math
import random
import subprocess

from support import DATA, Scenario, build, caveat_kinds, load_json, need

LINES = DATA / "zones/requests.jsonl"
CHROME = DATA / "zones/requests.json"
REQUESTS = [["parse", 2, 1000, 1000, 300, 700, 700, 700],
            ["request", 1, 1000, 700, 1000, 1000, 1000, 1000]]
CALLS = """
void leaf(void) {}
void branch(void) { leaf(); leaf(); }
int main(void) { for (int i = 0; i < 50; i++) branch(); }
"""


def trace(*marks, skip=None):
    """Each mark is a kind, a time and a name. `skip` leaves out the events with those numbers."""
    events = [{"kind": "start"}, *({"kind": kind, "time_ns": time, "name": name}
                                   for kind, time, name in marks), {"kind": "stop"}]
    return "".join(json.dumps({"seq": number, **event}) + "\n"
                   for number, event in enumerate(events, 1) if number not in (skip or ()))


def zone(name, begin, end):
    return ("zone_begin", begin, name), ("zone_end", end, name)


def span(name, begin, duration):
    return {"ph": "X", "pid": 1, "tid": 1, "name": name, "ts": begin, "dur": duration}


class Traces(Scenario):
    def analyze(self, content):
        path = self.write("input", content) if isinstance(content, (str, bytes)) else content
        self.summary = load_json(self.profrun("analyze", "zones", path, "--json").stdout)
        return {name: metric["value"] for name, metric in self.summary["metrics"].items()}

    def rows(self, table):
        return self.summary["tables"][table]["rows"]

    def refuse(self, content, message):
        process = self.profrun("analyze", "zones", self.write("input", content), status=None)
        self.assertNotEqual(process.returncode, 0)
        self.assertIn(message, process.stderr)

    def test_one_trace_serves_both_lanes(self):
        run = self.run_catalog({"workloads": [{
            "name": "own", "shell": f"cat '{LINES}' >\"$PROFRUN_TRACE_JSONL\"", "runs": 0,
            "lanes": {"zones": {"source": "workload"}}}]})
        self.summary = run.summary("zones")
        self.assertEqual(self.rows("zones"), REQUESTS)
        self.assertEqual(self.rows("frames"), [["loop", 1, *[1200] * 5]])
        self.assertEqual(self.rows("counters"), [["queue", 2, -3, 7, 7]])
        self.assertIn(["parse", 700, 100, "process 0", "thread 2", "2"], self.rows("slowest"))
        self.assertEqual(self.summary["caveats"], [])
        memory = load_json(self.profrun("analyze", "memory", LINES, "--json").stdout)
        self.assertEqual(memory["caveats"], [])
        self.assertEqual(memory["metrics"]["allocated_bytes"]["value"], 64)

    def test_percentiles_are_within_one_percent(self):
        draw = random.Random(1)
        durations = [int(draw.lognormvariate(10, 3)) for _ in range(5001)]
        marks, time = [], 0
        for duration in durations:
            marks += zone("parse", time, time + duration)
            time += duration
        metrics = self.analyze(trace(*marks))
        for name, share in ("p50", 0.5), ("p90", 0.9), ("p99", 0.99), ("max", 1):
            true = sorted(durations)[math.ceil(share * len(durations)) - 1]
            self.assertAlmostEqual(metrics[f"parse.{name}_ns"], true, delta=true / 128)
        self.assertEqual((metrics["parse.count"], metrics["parse.total_ns"]), (5001, time))

    def test_lost_events_do_not_join_two_instances(self):
        text = trace(*zone("a", 0, 10), *zone("a", 100, 110), *zone("a", 900, 910), skip=(5, 6))
        metrics = self.analyze(text)
        self.assertEqual((metrics["a.count"], metrics["a.max_ns"]), (1, 10))
        self.assertTrue(self.summary["metrics"]["a.max_ns"]["partial"])
        self.assertIn("lost_events", caveat_kinds(self.summary))

    def test_a_flight_report_is_checked(self):
        report = {"schema": "tracy.flight/v0", "observed_events": 9, "dropped_events": 2}
        self.analyze(trace(*zone("a", 0, 10)) + json.dumps(report))
        self.assertEqual(caveat_kinds(self.summary), ["lost_events", "inconsistent_flight_report"])

    def test_time_that_runs_backwards_spoils_what_was_open(self):
        self.analyze(trace(("zone_begin", 100, "outer"), *zone("back", 500, 200),
                           *zone("sound", 210, 220), ("zone_end", 300, "outer")))
        self.assertEqual(self.rows("zones"), [["sound", 1, *[10] * 6]])
        self.assertEqual(self.rows("anomalies"), [["outer", "time_ran_backwards", 1],
                                                  ["back", "time_ran_backwards", 1]])

    def test_an_instance_that_never_ends_makes_its_zone_partial(self):
        metrics = self.analyze(trace(("zone_begin", 0, "top"), ("zone_begin", 5, "a"),
                                     *zone("a", 10, 30), ("zone_end", 100, "top")))
        self.assertEqual((metrics["a.count"], metrics["a.total_ns"], metrics["top.self_ns"]),
                         (1, 20, 80))
        self.assertTrue(self.summary["metrics"]["a.p99_ns"]["partial"])
        self.assertNotIn("partial", self.summary["metrics"]["top.p99_ns"])

    def test_bad_lines_are_named(self):
        for line, message in (('"zone_begin","name":"a"', 'the event has no "time_ns"'),
                              ('"frame","time_ns":1', 'the event has no "name"'),
                              ('"zone_end","time_ns":1,"thread":"main"', '"thread" must be'),
                              ('"counter","time_ns":1,"name":"a"', "a counter needs a number"),
                              ('"zone_end","time_ns":5000000000000000000', '"time_ns" must be')):
            self.refuse(f'{{"kind":"start"}}\n{{"kind":{line}}}\n', f"input:2: {message}")
        self.refuse('[{"ph":"M"},\n{"ph":"X","name":"a"}]', 'input:2: the event has no "ts"')
        self.refuse('[\n{"ph":"X","ts":"soon"}]', 'input:2: "ts" must be a number')
        self.refuse('[\n1]', "input:2: not a trace event")
        self.refuse('{"traceEvents":[]}', "no whole zone")

    def test_chrome_in_all_its_forms(self):
        whole = CHROME.read_text()
        unclosed = whole[whole.index("["):whole.rindex("]")]
        for content in (whole, gzip.compress(whole.encode()), unclosed + "]", unclosed,
                        unclosed + ",\n", unclosed + ",]", unclosed + ",{}]", "\ufeff" + whole):
            self.analyze(content)
            self.assertEqual(self.rows("zones"), [["fetch", 1, *[2000] * 6], *REQUESTS])
            self.assertEqual(self.rows("counters"), [["queue", 2, -3, 7, 7]])
            self.assertIn(["request", 1000, 0, "server", "main", "7"], self.rows("slowest"))
            self.assertEqual(self.summary["caveats"], [])
        for content in unclosed[:-9], whole[:-4]:
            self.analyze(content)
            self.assertEqual(caveat_kinds(self.summary), ["capture_truncated"])
            self.assertTrue(self.summary["metrics"]["parse.count"]["partial"])

    def test_chrome_spans_that_do_not_nest_or_end(self):
        metrics = self.analyze(json.dumps([span("a", 0, 10), span("b", 5, 10), span("c", 20, -1),
                                           span("d", 30, None)]))
        self.assertEqual((metrics["a.self_ns"], metrics["b.total_ns"]), (10000, 10000))
        self.assertEqual(self.rows("anomalies"), [
            ["b", "zones_overlap", 1], ["c", "time_ran_backwards", 1],
            ["d", "zones_never_ended", 1]])

    def test_clang_agrees_with_its_own_totals(self):
        self.write("a.cpp", "template <int N> int f() { return f<N - 1>() + 1; }\n"
                            "template <> int f<0>() { return 0; }\nint g() { return f<20>(); }")
        command = [need("clang++"), "-c", "a.cpp", "-ftime-trace"]
        subprocess.run([*command, "-ftime-trace-granularity=0"], cwd=self.dir, check=True)
        metrics = self.analyze(self.dir / "a.json")
        totals = {event["name"]: event.get("dur")
                  for event in load_json((self.dir / "a.json").read_text())["traceEvents"]}
        self.assertEqual(metrics["InstantiateFunction.count"], 20)
        for name in "ExecuteCompiler", "InstantiateFunction":
            self.assertAlmostEqual(metrics[f"{name}.total_ns"], 1000 * totals[f"Total {name}"],
                                   delta=21000)
        self.assertFalse([name for name in metrics if name.startswith("Total ")])
        subprocess.run(command, cwd=self.dir, check=True)
        self.analyze(self.dir / "a.json")
        self.assertIn("zones_omitted", caveat_kinds(self.summary))

    def test_node(self):
        script = "for (let i = 0; i < 3; i++) { console.time('a'); console.timeEnd('a') }"
        subprocess.run([need("node"), "--trace-events-enabled", "-e", script], cwd=self.dir,
                       check=True, capture_output=True)
        self.assertEqual(self.analyze(self.dir / "node_trace.1.log")["time::a.count"], 3)

    def test_uftrace(self):
        program = build(self.write("calls.c", CALLS), "-pg")
        subprocess.run([need("uftrace"), "record", "--no-event", program], cwd=self.dir, check=True)
        metrics = self.analyze(subprocess.check_output(["uftrace", "dump", "--chrome"],
                                                       cwd=self.dir))
        self.assertEqual([metrics[f"{name}.count"] for name in ("main", "branch", "leaf")],
                         [1, 50, 100])
        self.assertEqual(metrics["branch.total_ns"],
                         metrics["branch.self_ns"] + metrics["leaf.total_ns"])
        self.assertEqual(self.summary["caveats"], [])

    def test_the_chrome_export_of_a_run_gives_its_figures_again(self):
        run = self.run_lane("zones", build("zones.c"), "tree", 20)
        metrics = self.analyze(self.profrun("export", run.path, "--format", "chrome").stdout)
        self.assertEqual((metrics["step.count"], self.summary["caveats"]), (560, []))
