"""What a lane gives as a timeline is stored whole, or thinned within the budget."""
import gzip
import jsonschema

from support import SOURCE, load_json
from support.lanes import LaneScenario
from support.timelines import load_timeline, script

WORKER = ("track", 7, 8, "server", "worker", "-", "-")
HEAP = ("track", 7, 0, "server", "-", "heap", "bytes")


class Timelines(LaneScenario):
    def replay(self, *lines, **options):
        self.install("timed")
        summary, _ = self.analyze("timed", "-o", "out", text=script(*lines), **options)
        return summary

    def stored(self):
        return load_timeline(self.dir / "out/timed.threads.timeline.jsonl.gz")

    def test_each_kind_of_event_comes_back_in_order_of_time(self):
        start = 2**60 + 1
        summary = self.replay(
            ("track", 7, 8, "sh", "-", "-", "-"), HEAP, ("track", 7, 9, "-", 'a"b', "-", "-"),
            WORKER,
            ("span", 0, "parse", start, start + 50, "read;main"),
            ("span", 0, "request", start, start + 900),
            ("instant", 2, "frame", start + 30),
            ("counter", 1, start + 20, -0.5), ("counter", 1, start + 10, 4096),
            ("counter", 1, start + 30, "nan"),
            ("sample", 0, start + 70, 25, "hash;main"), ("sample", 0, start + 60, 25, "deep;..."),
            ("wake", 0, start + 80, 2, start + 95))
        timeline = self.stored()
        self.assertEqual(timeline.header, {"schema": "profrun.timeline/v1", "start_ns": start,
                                           "duration_ns": 900, "left_out": 0})
        self.assertEqual(timeline.tracks, [
            {"track": 0, "pid": 7, "tid": 8, "process": "server", "thread": "worker"},
            {"track": 1, "pid": 7, "tid": 0, "process": "server", "name": "heap", "unit": "bytes"},
            {"track": 2, "pid": 7, "tid": 9, "thread": 'a"b'}])
        self.assertEqual(timeline.events, {
            "span": [
                {"track": 0, "time": 0, "duration": 900, "name": "request", "stack": []},
                {"track": 0, "time": 0, "duration": 50, "name": "parse",
                 "stack": ["read", "main"]}],
            "instant": [{"track": 2, "time": 30, "name": "frame"}],
            "counter": [{"track": 1, "time": 10, "value": 4096},
                        {"track": 1, "time": 20, "value": -0.5}],
            "sample": [
                {"track": 0, "time": 60, "duration": 25, "stack": ["deep", "[truncated]"]},
                {"track": 0, "time": 70, "duration": 25, "stack": ["hash", "main"]}],
            "wake": [{"track": 0, "time": 80, "duration": 15, "woken": 2}]})

        path = self.dir / "out/timed.threads.timeline.jsonl.gz"
        self.assertEqual(summary["timelines"], {"threads": {
            "path": path.name, "size_bytes": path.stat().st_size, "events": 8, "duration_ns": 900,
            "left_out": 0}})
        schemas = {name: load_json((SOURCE / f"conf/schemas/{name}.schema.json").read_text())
                   for name in ("summary", "timeline")}
        jsonschema.validate(summary, schemas["summary"])
        for line in gzip.decompress(path.read_bytes()).decode().splitlines():
            jsonschema.validate(load_json(line), schemas["timeline"])

    def test_past_the_budget_the_longest_spans_stay_and_the_rest_is_counted(self):
        summary = self.replay(WORKER, ("spans", 0, 1_100_000), ("thinned", 5, 20))
        entry, spans = summary["timelines"]["threads"], self.stored().events["span"]
        self.assertEqual(entry["events"], len(spans))
        self.assertEqual(entry["events"] + entry["left_out"], 1_100_005)
        self.assertTrue(2**18 < len(spans) <= 2**20, len(spans))
        self.assertEqual(entry["whole_from_ns"], 401)
        self.assertEqual(sum(span["duration"] == 900 for span in spans), 11)
        self.assertEqual(summary["caveats"], [])

    def test_spans_that_do_not_nest_are_left_out_aloud(self):
        summary = self.replay(WORKER, ("span", 0, "a", 0, 10), ("span", 0, "b", 5, 15))
        self.assertEqual([span["name"] for span in self.stored().events["span"]], ["a"])
        self.assertEqual([caveat["kind"] for caveat in summary["caveats"]], ["spans_overlap"])

    def test_too_many_threads_cost_only_their_own_events(self):
        summary = self.replay(("threads", 2**15 + 3), ("threads", 2))
        self.assertEqual(summary["timelines"]["threads"]["events"], 2**15 + 2)
        self.assertEqual([caveat["kind"] for caveat in summary["caveats"]], ["too_many_tracks"])
        self.assertIn(" 3 events", summary["caveats"][0]["message"])

    def test_each_misuse_is_named(self):
        for line, message in [
            (("span", 2, "a", 0, 1), "a track that track() did not give"),
            (("span", 0, "a", 5, 4), "an end before its beginning"),
            (("span", 0, "-", 0, 1), "span() with no name"),
            (("span", 1, "a", 0, 1), "span() on a track with a unit"),
            (("counter", 0, 0, 1), "counter() on a track without a unit"),
            (("instant", 0, "a", -1), "the time -1"),
            (("sample", 0, 0, -1, "main"), "a weight"),
            (("track", 1, 1, "-", "-", "-", "ns"), "no name for a counter"),
        ]:
            with self.subTest(line):
                self.install("timed")
                summary, _ = self.analyze("timed", text=script(WORKER, HEAP, line), status=1)
                self.assertEqual(summary["failure"], "lane_misuse")
                self.assertIn(message, summary["caveats"][0]["message"])
