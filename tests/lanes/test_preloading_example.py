"""The example lane that preloads a library gives the known answer, with no help from lib/."""
import shutil
from collections import Counter

from support import SOURCE, Scenario, build, load_json, load_stacks
from support.timelines import load_timeline


class FsyncExample(Scenario):
    def setUp(self):
        super().setUp()
        (self.dir / "lanes").mkdir()
        for source, name in ("fsync.c", "fsync.so"), ("preload.c", "fsync-preload.so"):
            shutil.copy(build(SOURCE / "examples/fsync" / source, "-std=c99", "-Wall", "-Wextra",
                              "-Werror", "-shared", "-fPIC", name=name), self.dir / "lanes" / name)

    def capture(self):
        self.profrun("--lane-path", "lanes", "-l", "fsync", "--runs", 0, "-o", "out", "--",
                     "sh", "-c", f"'{build('syncs.c', '-O1', '-g', '-pthread')}'; true")
        (folder,) = (self.dir / "out/workloads").iterdir()
        return folder

    def test_it_names_the_callers_in_a_thread_and_a_child(self):
        folder = self.capture()
        summary = load_json((folder / "fsync.summary.json").read_text())
        self.assertEqual(summary["metrics"]["calls"]["value"], 5)
        calls = Counter()
        for row in load_stacks(folder / "fsync.callers.profile.jsonl"):
            calls[row["stack"][0]] += row["values"][0]
        self.assertEqual(calls, {"save_journal": 3, "save_index": 2})

        timeline = load_timeline(folder / "fsync.calls.timeline.jsonl.gz")
        spans = timeline.events["span"]
        self.assertEqual(Counter(span["name"] for span in spans), calls)
        self.assertEqual(sum(span["duration"] for span in spans),
                         summary["metrics"]["wait_ns"]["value"])
        self.assertEqual(len({track["pid"] for track in timeline.tracks}), 2)

    def test_it_passes_every_check(self):
        said = self.profrun("lanes", "--verify", "lanes/fsync.so", "--json").stdout
        self.assertEqual({check["result"] for check in load_json(said)["checks"]}, {"ok"}, said)

    def test_a_folder_serves_as_a_sample_and_is_not_harmed(self):
        sample = self.capture() / "fsync.capture"
        before = {path: path.read_bytes() for path in sample.iterdir()}
        said = self.profrun("lanes", "--verify", "lanes/fsync.so", "--sample", sample,
                            status=None).stdout
        self.assertIn('{"calls":5,', said)
        self.assertRegex(said, r"ok +empty capture +tool_failed")
        self.assertEqual({path: path.read_bytes() for path in sample.iterdir()}, before)

    def test_its_library_is_not_listed_as_a_broken_lane(self):
        shutil.copy(self.dir / "lanes/fsync-preload.so", self.dir / "lanes/stray.so")
        found = load_json(self.profrun("lanes", "--lane-path", "lanes", "--json").stdout)
        self.assertEqual([file["path"] for file in found["unloadable"]],
                         [str(self.dir / "lanes/stray.so")])
