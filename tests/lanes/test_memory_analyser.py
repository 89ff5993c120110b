"""The memory lane on JSON Lines traces: the rules, both forms of report, and the input's forms."""
import json
import random
import subprocess

from support import DATA, caveat_kinds, load_json, load_lines, need
from support.memory import Analysing, jsonl, session
from support.memory_model import MAX, SORTS, STATUSES, Model

CASES = DATA / "memory"
NAMES = ["a", "B", "arena", "é", 'say "x"\n', "\U0001f600"]
NEED_EVERY_EVENT = {"peak_bytes", "leaked_bytes", "live_bytes", "high_water_live_bytes",
                    "high_water_time_ns", "right_censored_allocations"}


def random_event(rng, wild):
    """Few addresses, times and sizes, so that they collide and tie."""
    event = {"kind": rng.choices(["alloc", "free", "message"], [10, 9, 1])[0],
             "thread": rng.choice([0, 1, 1, MAX]), "name": rng.choice(NAMES),
             "address": rng.randrange(12) * rng.choice([1, 16, 4096, 2**60]),
             "size": rng.choice([0, 8, 8, 24, 100] + [2**63, MAX] * wild),
             "heap": rng.choice([0, 0, 0, 0, 7, 2**40])}
    if event["kind"] == "free" and rng.random() < 0.6:
        del event["size"]
    if rng.random() < 0.1:
        del event["name"]
    return event


def random_process(rng, number, wild):
    events = session(*(random_event(rng, wild) for _ in range(rng.choice([0, 5, 60, 400]))),
                     process=number)
    events[0]["forked"] = rng.random() < 0.2
    events[-1]["ending"] = rng.choice(["exit", "exit", "exit", "exec"])
    if rng.random() < 0.1:
        end, beside = rng.choice([(0, 1), (-1, -2)])
        events[end]["kind"], events[beside]["kind"] = events[beside]["kind"], events[end]["kind"]
    scale = rng.choice([1, 1, 2**31, 2**54])
    for event in events:
        event["time_ns"] = max(event["seq"] // 3 + rng.choice([0] * 9 + [-4]), 0) * scale
    for _ in range(rng.choice([0, 0, 1, 2])):
        rng.choice([rng.choice(events), events[0], events[-1]]).update(rng.choice([
            {"seq": 0}, {"seq": 1}, {"seq": 1000}, {"kind": "start"}, {"kind": "stop"},
            {"kind": "zone.begin"}]))
    return events


def random_trace(rng):
    wild = rng.random() < 0.2
    queues = [random_process(rng, number, wild)
              for number in rng.sample([0, 1, 2, MAX], rng.choice([1, 1, 1, 3]))]
    turns = [queue for queue in queues for _ in queue]
    rng.shuffle(turns)
    return [queue.pop(0) for queue in turns]


def random_options(rng):
    options = {"top": rng.choice([0, 1, 3, 50]), "occurrences": rng.choice([0, 1, 5, 1000]),
               "name": rng.choice([*NAMES, "default"]), "min_live_bytes": rng.choice([8, 25, 200])}
    return {"sort": rng.choice(list(SORTS)),
            **{key: value for key, value in options.items() if rng.random() < 0.4}}


class Rules(Analysing):
    def test_the_worked_cases(self):
        for name in ("anomalies", "duplicate", "flight", "high-water", "percentiles"):
            with self.subTest(name):
                printed = self.analyse(CASES / f"{name}.jsonl", format="jsonl").stdout
                rows = [load_json(line) for line in printed.splitlines()]
                integrity = rows[0]["capture_integrity"]
                rows[0]["capture_integrity"] = {key: integrity[key]
                                                for key in ("status", "event_count")}
                self.assertEqual(jsonl(rows), jsonl(load_lines(CASES / f"{name}.expected.jsonl")))

    def test_random_traces_agree_with_a_naive_model(self):
        statuses = set()
        for seed in range(120):
            rng = random.Random(seed)
            events, options = random_trace(rng), random_options(rng)
            found, model = self.analyse(events, **options), Model(events)
            self.assertTrue(found.totals["capture_integrity"].pop("message"))
            self.assertEqual(found.rows, model.report(**options), f"seed {seed}")
            self.assertEqual(found.metrics["temporary_allocations"], model.temporary, seed)
            statuses.add(found.totals["capture_integrity"]["status"])
            if "heap" in found.summary["profiles"] and "peak_bytes" in found.metrics and \
                    not found.summary["metrics"]["peak_bytes"].get("partial"):
                self.assertEqual(
                    {stack[0]: values[2] for stack, values in found.stacks().items() if values[2]},
                    {pool[0]: size for pool, size in model.tree_peak.items() if size}, seed)
        self.assertEqual(statuses, set(STATUSES))

    def test_text_form(self):
        lines = self.analyse(CASES / "anomalies.jsonl").stdout.splitlines()
        self.assertRegex(lines[0], r"^tracy memory names=1 allocations=4 frees=2 .* "
                         r"size_mismatches=1 lifetime_population=completed "
                         r"lifetime_evidence=partial duration_ns=149 sort=live$")
        self.assertRegex(lines[1], r'^tracy capture_integrity=complete event_count=8 .* '
                         r'message="[^"]+" flight_report=null$')
        self.assertRegex(lines[2], r'^memory name="arena" allocations=4 .* last_event_ns=140$')
        self.assertEqual(lines[3:], [
            'lifetime name="arena" address=1 size=64 reported_free_size=32 size_match=false '
            'allocation_thread=1 free_thread=2 allocated_ns=100 freed_ns=90 lifetime_ns=0 '
            'valid_time=false',
            'live name="arena" address=2 size=32 allocated_ns=120 age_ns=30 thread=1'])
        self.assertNotIn("valid_time", self.analyse(CASES / "percentiles.jsonl").stdout)

    def test_with_events_lost_no_peak_or_leak_is_given(self):
        found = self.analyse(CASES / "flight.jsonl")
        self.assertEqual(found.totals["capture_integrity"]["flight_report"],
                         load_lines(CASES / "flight.jsonl")[-1])
        self.assertIn("[lost_events]", found.stderr)
        self.assertFalse(NEED_EVERY_EVENT & set(found.metrics))
        self.assertFalse(found.summary["metrics"]["allocations"].get("exact"))
        self.assertEqual(found.stacks(), {("default",): [1, 8]})
        self.assertNotIn("inconsistent", found.stderr)
        wrong = (CASES / "flight.jsonl").read_text().replace('"stored_events":5',
                                                             '"stored_events":9')
        self.assertIn("[inconsistent_flight_report]", self.analyse(wrong).stderr)

    def test_a_trace_that_ends_between_two_lines_gives_no_leak(self):
        events = session({"kind": "alloc", "address": 1, "size": 5}, {"kind": "free", "address": 1})
        self.assertLessEqual(NEED_EVERY_EVENT, set(self.analyse(events).metrics))
        for cut in events[:2], [{**event, "seq": 0} for event in events[:2]]:
            found = self.analyse(cut)
            self.assertFalse(NEED_EVERY_EVENT & set(found.metrics))
            self.assertEqual(found.metrics["allocated_bytes"], 5)
            self.assertEqual(found.stderr.count("[missing_stop_event]"), 1)

    def test_a_misspelt_key_gives_no_zero(self):
        text = jsonl(session({"kind": "alloc", "address": 1, "size": 5},
                             {"kind": "free", "address": 1}))
        for key, kind, unit, cells in [
                ("size", "missing_sizes", "bytes", [1, None, None, None, 10, 10, 10]),
                ("time_ns", "missing_times", "ns", [1, 5, 5, 0, None, None, None])]:
            found = self.analyse(text.replace(key, "other"))
            self.assertIn(f"[{kind}]", found.stderr)
            self.assertEqual([name for name in found.metrics if name.endswith(f"_{unit}")], [])
            self.assertEqual(found.summary["tables"]["pools"]["rows"][0][2:], cells)
            self.assertEqual(found.summary["series"], {})

    def test_each_process_has_its_whole_curve(self):
        """The second starts late, and is left running with its block."""
        first = session({"kind": "alloc", "address": 1, "size": 5}, {"kind": "free", "address": 1})
        second = [{**event, "time_ns": event["time_ns"] + 100} for event in session(
            {"kind": "alloc", "address": 1, "size": 7}, process=1, ending="left_running")]
        curves = self.analyse(first + second).summary["series"]["live_bytes"]["curves"]
        self.assertEqual([[point[:2] for point in curve] for curve in curves.values()],
                         [[[0, 0], [0, 5], [10, 5], [10, 0]], [[100, 0], [100, 7]]])

    def test_an_empty_trace_has_no_figures(self):
        found = self.analyse("\n")
        self.assertEqual(found.totals["capture_integrity"]["status"], "no_events")
        self.assertEqual(found.metrics, {})
        self.assertIn("[no_events]", found.stderr)

    def test_a_name_that_no_pool_has(self):
        found = self.analyse(CASES / "high-water.jsonl", name="Aren")
        self.assertEqual((len(found.rows), found.totals["allocations"]), (1, 2))
        self.assertIn("such as 'arena' [unknown_pool]", found.stderr)

    def test_a_spike_survives_in_the_series_and_sizes_are_classed(self):
        events = [{"kind": "alloc", "address": 1, "size": 100}]
        for i in range(5000):
            events += [{"kind": "alloc", "address": 2, "size": 4096 if i == 3000 else 15},
                       {"kind": "free", "address": 2}]
        found = self.analyse(session(*events))
        points = [point[:2] for point in found.summary["series"]["live_bytes"]["curves"]["malloc"]]
        self.assertLess(len(points), 800)
        self.assertEqual([x for x, _ in points], sorted(x for x, _ in points))
        self.assertEqual([point for point in points if point[1] > 115], [[60020, 4196]])
        self.assertEqual((points[0][1], points[-1]), (0, [100010, 100]))
        self.assertEqual(found.summary["tables"]["sizes"]["rows"], [
            ["malloc", 8, 15, 4999, 74985], ["malloc", 64, 127, 1, 100],
            ["malloc", 4096, 8191, 1, 4096]])
        self.assertEqual(found.stacks("temporary"), {("default",): [5000]})
        self.assertTrue(found.summary["metrics"]["peak_bytes"]["exact"])


class Input(Analysing):
    def setUp(self):
        super().setUp()
        self.text = (CASES / "high-water.jsonl").read_text()
        self.report = self.analyse(self.text).stdout

    def pack(self, text):
        return subprocess.run([need("zstd")], input=text.encode(), stdout=subprocess.PIPE,
                              check=True).stdout

    def test_every_form_reads_the_same(self):
        events = load_lines(CASES / "high-water.jsonl")
        extra = {"x": [1, -2.5e+3, {"y": None, "z": [True, False, "}\\\""]}, []], "": {}}
        forms = {
            "reversed": jsonl(dict(reversed(event.items())) for event in events),
            "spaced": self.text.replace(",", " ,\t").replace(":", " : ").replace("\n", " \n\n "),
            "windows": "\ufeff" + self.text.replace("\n", "\r\n"),
            "no last newline": self.text.rstrip(),
            "bare": self.text.replace('"schema":"tracy.event/v0","v":0,', ""),
            "unknown keys": jsonl({**extra, **event, "heap": None} for event in events),
            "escapes": self.text.replace("/", "\\/").replace("ame", "\\u0061me")
            .replace("ee", "e\\u0065").replace("arena", "\\u0061rena"),
            "quoted": self.text.replace("4096", '"0x1000"').replace("8192", '"8192"'),
            "floats": self.text.replace(":64", ":64.0").replace(":110", ":110.00"),
            "packed": self.pack(self.text),
            "packed twice": self.pack(self.text[:100]) + self.pack(self.text[100:]),
        }
        for name, content in forms.items():
            with self.subTest(name):
                found = self.analyse(content)
                self.assertEqual(found.stdout, self.report)
                self.assertNotIn("truncated", found.stderr)

    def test_other_kinds_may_use_the_keys_as_they_like(self):
        found = self.analyse(session({"kind": "plot", "name": 3, "size": -0.5, "address": []}))
        self.assertEqual((found.totals["names"], found.totals["lifetime_evidence"]),
                         (0, "complete"))

    def test_a_last_line_cut_anywhere_is_dropped(self):
        last = '{"name":"\\u00e9","x":[true,-1.5e3],"heap":"0x1","size":12}'
        for length in range(1, len(last)):
            found = self.analyse(self.text + last[:length])
            self.assertEqual(found.stdout, self.report, last[:length])
            self.assertIn("trace:8: the last line is cut short", found.stderr)

    def test_a_packed_file_cut_short_says_so(self):
        found = self.analyse(self.pack(self.text) + self.pack(self.text)[:20])
        self.assertIn("[capture_truncated]", found.stderr)

    def test_a_bad_line_is_refused_with_its_number(self):
        causes = {
            '{"kind":"alloc"': "expected ',' or '}' at column 16",
            '{"kind":"alloc",}': "a key in double quotes",
            '{"kind":"stop"} {"kind":"stop"}': "text follows",
            "[1]": "expected '{'",
            '{"kind":"a\\q"}': "escape",
            '{"seq":3}': 'no "kind"',
            '{"kind":7}': '"kind" must be a string',
            '{"kind":"alloc","size":-1}': '"size" must be a whole number',
            '{"kind":"alloc","size":1.05}': '"size" must be a whole number',
            '{"kind":"alloc","size":18446744073709551616}': '"size" must be a whole number',
            '{"kind":"free","address":"0x10000000000000000"}': '"address" must be',
            '{"kind":"stop","ending":"crash"}': '"ending" must be',
            '{"schema":"tracy.event/v9","kind":"stop"}': 'unknown schema "tracy.event/v9"',
            '{"v":1,"kind":"stop"}': "version 1",
            '{"x":' + "[" * 100: "nested",
            json.dumps({"x": "y" * 2**20}): "longer than 1 MiB",
        }
        for line, cause in causes.items():
            with self.subTest(line[:60]):
                self.assert_refused(self.text + "\n" + line + "\n", "trace:9: ", cause)
        self.assert_refused(self.text + "nonsense", "trace:8: ")
        self.assert_refused(self.text.replace("\n", "\r"), "trace:1: ", "end in CR alone")
        self.assert_refused(self.text.encode("utf-16"), "save it as UTF-8")
        self.assert_refused(self.pack(self.text)[:-4] + b"0000", "cannot unpack")

    def test_it_is_not_written_out_as_events(self):
        process = self.profrun("analyze", "memory", CASES / "high-water.jsonl", "--format=events",
                               status=2)
        self.assertRegex(process.stderr, r"is JSON Lines already.*\[bad_option\]")

    def test_a_name_stays_on_its_line(self):
        line = b'{"kind":"alloc","address":1,"name":"a\\n\\u0000\\ud800\xff"}\n'
        self.assertEqual(list(self.analyse(line).pools), ["a\n\ufffd\ufffd\ufffd"])


class OwnTrace(Analysing):
    def capture(self, script):
        run = self.run_lane("memory", "sh", "-c", script, settings={"source": "workload"})
        return run, run.capture("memory")

    def test_it_is_kept_and_analysed_and_nothing_is_preloaded(self):
        run, capture = self.capture(f'case "$LD_PRELOAD" in *memory*) exit 1;; esac; '
                                    f'cat "{CASES}/percentiles.jsonl" > "$PROFRUN_TRACE_JSONL"')
        self.assertEqual((capture["state"], caveat_kinds(capture)), ("summary_written", []))
        self.assertEqual([capture["metrics"][name] for name in ("allocations", "peak_bytes")],
                         [6, 64])
        kept = run.path / capture["capture_path"]
        self.assertEqual(kept.read_bytes(), (CASES / "percentiles.jsonl").read_bytes())
        self.assertEqual(list(kept.parent.glob("*.tmp")), [])

    def test_no_trace_is_no_zero(self):
        for script, state, kind in [
                ("true", "tool_failed", "capture_missing"),
                (': > "$PROFRUN_TRACE_JSONL"', "evidence_invalid", "no_events")]:
            _, capture = self.capture(script)
            self.assertEqual((capture["state"], capture["caveat_kind"], capture["metrics"]),
                             (state, kind, {}))

    def test_it_is_checked_against_the_workloads_own_count(self):
        _, capture = self.capture(
            f'cat "{CASES}/percentiles.jsonl" > "$PROFRUN_TRACE_JSONL"; '
            'echo \'{"name":"x","allocated_bytes":9000000}\' > "$PROFRUN_BENCH_JSONL"')
        self.assertEqual((capture["state"], capture["caveat_kind"]),
                         ("evidence_invalid", "allocator_traffic_unobserved"))
