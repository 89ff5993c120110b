"""The formats that take a timeline, as the Firefox Profiler's own code reads them."""
import gzip

from support import load_json
from support.lanes import LaneScenario
from support.profiler import open_in_profiler
from support.timelines import script

MS = 10**6
ODD = 'a"b\\ <c>'
MAIN, WORKER, HEAP, STATE, CLIENT = range(5)
# The worker has 8 samples, 6 of them in hash, with a pause of 10 ms after the fourth.
EVENTS = [
    ("track", 7, 7, "server", "main", "-", "-"),
    ("track", 7, 8, "server", "worker", "-", "-"),
    ("track", 7, 0, "server", "-", "heap", "bytes"),
    ("track", 7, 8, "server", "worker", "state", "-"),
    ("track", 9, 9, "client", ODD, "-", "-"),
    ("span", WORKER, "parse", 0, 2 * MS + 1, "read;main"),
    ("span", WORKER, "request", 0, 19 * MS),
    ("span", STATE, "blocked", 20 * MS, 40 * MS),
    ("instant", MAIN, ODD, 3 * MS),
    ("counter", HEAP, MS, 4096), ("counter", HEAP, 10 * MS, 10000), ("counter", HEAP, 20 * MS, 100),
    ("wake", MAIN, 4 * MS, WORKER, 5 * MS),
    *(("sample", WORKER, ms * MS, MS, "parse;main" if ms in (1, 15) else "hash;main")
      for ms in (1, 2, 3, 4, 15, 16, 17, 18)),
    ("sample", CLIENT, 30 * MS, MS, "send;main"),
]


class ExportTimeline(LaneScenario):
    def record(self, events=EVENTS):
        self.install("timed")
        self.write("script", script(*events))
        self.profrun("-l", "timed", "--set", "timed.script=script", "--runs", 0, "-o", "out",
                     "--", "true")

    def export(self, format, *flags, **options):
        return self.profrun("export", "out", "--format", format, *flags, **options)

    def assert_worker_is_whole(self, ask):
        """Gives the profiler's list of threads."""
        listing = ask("thread", "list")
        threads = {thread["name"]: thread for thread in listing["threads"]}
        self.assertLessEqual({"main", "worker", "worker: state", ODD}, threads.keys())
        self.assertEqual(threads["worker"]["processName"], "server")
        worker = "--thread", threads["worker"]["threadHandle"]
        functions = {function["name"]: (function["selfSamples"], function["totalSamples"])
                     for function in ask("thread", "functions", *worker)["functions"]}
        self.assertEqual([functions[name] for name in ("hash", "parse", "main")],
                         [(6, 6), (2, 2), (0, 8)])
        markers = {marker["name"]: marker
                   for marker in ask("thread", "markers", "--list", *worker)["flatMarkers"]}
        self.assertEqual(markers.keys(), {"request", "parse", "woken"})
        self.assertAlmostEqual(markers["parse"]["duration"], 2.000001, places=7)
        self.assertEqual(markers["woken"]["start"] - markers["request"]["start"], 5)
        return listing, markers

    def test_firefox(self):
        self.record()
        text = self.export("firefox").stdout
        self.assertIs(load_json(text)["meta"]["symbolicated"], True)
        ask = open_in_profiler(self, text)
        listing, markers = self.assert_worker_is_whole(ask)
        self.assertEqual(listing["context"]["rootRange"], {"start": 0, "end": 40})
        self.assertTrue(markers["parse"]["hasStack"])
        (counter,) = ask("counter", "list")["counters"]
        self.assertEqual((counter["label"], counter["unit"]), ("heap", "bytes"))
        self.assertEqual([level for level in dict.fromkeys(counter["graph"]) if level],
                         [4096, 10000, 100])

    def test_chrome(self):
        self.record()
        text = self.export("chrome").stdout
        self.assert_worker_is_whole(open_in_profiler(self, text))

        events = load_json(text)["traceEvents"]
        spans = [(e["name"], e["tid"] == 8, e["ts"], e["dur"]) for e in events
                 if e.get("cat") == "span"]
        self.assertEqual(spans, [("request", True, 0, 19000), ("parse", True, 0, 2000.001),
                                 ("blocked", False, 20000, 20000)])
        self.assertEqual([e["args"] for e in events if e["ph"] == "C"],
                         [{"bytes": 4096}, {"bytes": 10000}, {"bytes": 100}])
        wake, woken = (e for e in events if e.get("cat") == "wake")
        self.assertEqual((wake["tid"], wake["flow_out"], woken["tid"], woken["flow_in"]),
                         (7, True, 8, True))
        self.assertEqual(wake["bind_id"], woken["bind_id"])

    def test_a_pause_is_not_charged_to_the_sample_before_it(self):
        self.record()
        (data,) = (event["args"]["data"]
                   for event in load_json(self.export("chrome").stdout)["traceEvents"]
                   if event["name"] == "ProfileChunk" and event["tid"] == 8)
        names = {node["id"]: node["callFrame"]["functionName"]
                 for node in data["cpuProfile"]["nodes"]}
        spent = dict.fromkeys(["hash", "parse", "(idle)"], 0)
        for node, microseconds in zip(data["cpuProfile"]["samples"], data["timeDeltas"][1:]):
            spent[names[node]] += microseconds
        self.assertEqual(spent, {"hash": 6000, "parse": 2000, "(idle)": 10000})

    def test_process_and_thread_choose_tracks(self):
        self.record()
        for flags, wanted in ((["--process", "cl*"], [ODD]),
                              (["--thread", "worker"], ["worker", "worker: state"])):
            threads = load_json(self.export("firefox", *flags).stdout)["threads"]
            self.assertEqual([thread["name"] for thread in threads], wanted)
            events = load_json(self.export("chrome", *flags).stdout)["traceEvents"]
            self.assertEqual([e["args"]["name"] for e in events if e["name"] == "thread_name"],
                             wanted)
            self.assertNotIn("wake", [event["name"] for event in events])
        self.assertRegex(self.export("chrome", "--thread", "x", status=2).stderr, "main.*worker")

    def test_thinning_is_said(self):
        self.record([*EVENTS, ("thinned", 1234, 5000)])
        process = self.export("firefox")
        self.assertRegex(process.stderr, "timeline_thinned.*1,234 events.*5.00 µs")
        self.assertIn("thinned", load_json(process.stdout)["meta"]["product"])

    def test_a_run_without_a_timeline(self):
        self.profrun("--runs", 1, "-o", "out", "--", "true")
        self.assertIn("there is no timeline", self.export("chrome", status=2).stderr)

    def test_a_damaged_file_is_refused_by_its_line(self):
        self.record()
        (path,) = self.dir.glob("out/workloads/*/*.timeline.jsonl.gz")
        packed = path.read_bytes()
        whole = gzip.decompress(packed).decode()
        path.write_bytes(packed[:-20])
        self.assertIn("cut short", self.export("chrome", status=2).stderr)
        for line, message in [
            ('{"events":"span","track":9,"time":[]}', "a track that has not been defined"),
            ('{"events":"span","track":0,"time":[1],"duration":[-1],"name":[0]}', "whole numbers"),
            ('{"events":"instant","track":0,"time":[1],"name":[99]}', "has not been defined"),
            ('{"events":"sample","track":0,"time":[1],"duration":[1],"stack":[99]}', "a stack"),
            ('{"events":"counter","track":2,"time":[1],"value":[]}', "not a number"),
            ('{"calls":[0],"callers":[99]}', "a caller"),
        ]:
            path.write_text(whole + line + "\n")
            said = self.export("firefox", status=2).stderr
            self.assertRegex(said, f":{len(whole.splitlines()) + 1}: .*{message}")
        path.write_text(whole + '{"events":"span","track":1,"time":[5],"duration":[99999999],'
                                '"name":[0]}\n')
        self.assertIn("do not nest", self.export("chrome", status=2).stderr)
        path.write_text(whole + '{"events":"of a later release","track":0,"time":[1]}\n')
        self.export("chrome")
