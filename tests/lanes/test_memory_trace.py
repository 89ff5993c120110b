"""The memory lane's binary trace: its merge, its damage, and keeping it for another day."""
import random
import shutil
import subprocess

from support import DATA, build, caveat_kinds, load_json, load_lines, need
from support.memory import (FRAMES, LOST, MAP, MODULE, NAME, RECORDS, REGION, THREAD, TIME,
                            UNREACHABLE, WATERMARK, WIDE_ALLOC, Analysing, alloc, binary, chunk,
                            free, record, session, texts, words)
from support.memory_model import Model

STORED = DATA / "memory/pools-v1.trace.zst"


def records(*parts, writer=0):
    return chunk(RECORDS, b"".join(parts), writer=writer)


class Decoding(Analysing):
    def test_writers_merge_by_time_and_frees_go_first(self):
        """Addresses pass between threads; one is freed and used again within one tick."""
        rng = random.Random(1)
        pending = [record(THREAD, thread) for thread in range(1, 8)]
        clocks, live, events, chunks = [0] * 7, set(), [], []
        for time in range(2, 3000):
            address = 16 * rng.randint(1, 5)
            kinds = ["free", "alloc"][:rng.randint(1, 2)] if address in live else ["alloc"]
            for kind, writer in zip(kinds, rng.sample(range(7), 2)):
                delta, clocks[writer] = time - clocks[writer], time
                pending[writer] += alloc(delta, address, 9) if kind == "alloc" else free(delta,
                                                                                         address)
                (live.add if kind == "alloc" else live.remove)(address)
                events.append({"kind": kind, "time_ns": time, "thread": writer + 1,
                               "address": address, "size": 9 * (kind == "alloc")})
            if time % 100 == 99:
                chunks += [records(pending[writer], writer=writer)
                           for writer in rng.sample(range(7), 7)]
                chunks.append(chunk(WATERMARK, time=time - rng.randrange(50)))
                pending = [b""] * 7
        events = session(*events, name="[unknown]")
        events[0]["time_ns"], events[-1]["time_ns"] = 1, 10**6
        found = self.analyse(binary(*chunks), occurrences=5000)
        del found.totals["capture_integrity"]["message"]
        self.assertEqual(found.rows, Model(events).report(occurrences=5000))
        self.assertEqual(found.totals["duplicate_allocations"], 0)

    def test_losses_are_gaps(self):
        found = self.analyse(binary(records(record(LOST, 0, words(7)), free(5, 16),
                                            record(LOST, 0, words(2)))))
        integrity = found.totals["capture_integrity"]
        self.assertEqual([integrity[key] for key in ("status", "event_count", "sequence_gap_count",
                                                     "missing_sequence_event_count")],
                         ["sequence_gaps", 3, 2, 9])
        self.assertNotIn("leaked_bytes", found.metrics)

    def test_unknown_kinds_are_passed_over(self):
        found = self.analyse(binary(chunk(50, words(1, 2)),
                                    records(record(60, 0, words(3)), alloc(1, 16, 5))))
        self.assertEqual((found.metrics["leaked_bytes"], found.stderr), (5, ""))

    def test_a_newer_format_is_refused_by_name(self):
        stored = subprocess.check_output([need("zstd"), "-dc", STORED])
        newer = stored[:8] + b"\3" + stored[9:]
        for trace in newer, subprocess.check_output([need("zstd")], input=newer):
            self.assert_refused(trace, "format 3", "newer profrun")

    def test_damage_is_refused_with_its_place(self):
        causes = [(records(alloc(1, 16, 5, stack=9)), "never defined"),
                  (records(record(WIDE_ALLOC, 0, words(1, 16, 5, 3))), "never defined"),
                  (records(record(FRAMES, 0, words(4 << 48))), "never defined"),
                  (records(record(FRAMES, 5, words(1))), "never defined"),
                  (records(alloc(1, 16, 5)[:8]), "cut short"),
                  (records(words(3)), "no known tag"),
                  (records(record(TIME)), "too short"),
                  (records(record(NAME, 0, b"no ended")), "too short"),
                  (records(record(MAP, 0, words(4096))), "too short"),
                  (records(record(MAP, 9, words(4096, 4096))), "never defined"),
                  (chunk(UNREACHABLE, words(16)), "not live"),
                  (chunk(REGION, words(4096, 99 << 32, 0, 0)), "region is impossible"),
                  (chunk(RECORDS, process=4), "no running process"),
                  (chunk(RECORDS, b"odd"), "impossible size")]
        for damaged, cause in causes:
            with self.subTest(cause):
                self.assert_refused(binary(damaged), "trace: at byte ", cause)

    def test_a_trace_cut_short_gives_no_leak(self):
        whole = binary(records(alloc(5, 16, 5)), chunk(WATERMARK, time=6), records(free(5, 16)))
        found = self.analyse(whole[:-60])
        self.assertEqual(found.totals["capture_integrity"]["status"], "missing_stop_event")
        self.assertEqual(found.metrics["allocations"], 1)
        self.assertNotIn("leaked_bytes", found.metrics)
        self.assertIn("[capture_truncated]", found.stderr)

    def test_a_cut_stack_has_a_caveat(self):
        found = self.analyse(binary(records(
            record(MODULE, 0, texts("/absent/libx.so", "")),
            record(FRAMES, 1, words(1 << 48 | 0x10, 1 << 48 | 0x20)), alloc(1, 16, 5, stack=3))))
        self.assertEqual(found.stacks(), {("libx.so+0x20", "libx.so+0x10"): [1, 5, 5, 5]})
        self.assertIn("[truncated_stacks]", found.stderr)


class Keeping(Analysing):
    def check_pools(self, found):
        """Against the header of pools.cpp."""
        sites = {}
        for name, row in found.pools.items():
            sites.setdefault(name.split()[0], []).append(
                (row["allocations"], row["allocated_bytes"], row["live_bytes"]))
        wanted = {"site_new": [(3, 120, 0)], "site_twins": [(1, 10, 0), (1, 20, 0)],
                  "site_thread": [(20, 400, 0)], "site_child": [(1, 700, 700)],
                  "site_leak": [(1, 5000, 5000)], "nodes": [(6, 192, 32)]}
        self.assertEqual({name: sorted(sites[name]) for name in wanted}, wanted)
        self.assertEqual([found.metrics[name] for name in
                          ("unmatched_frees", "processes", "marked_peak_bytes")], [0, 2, 128])
        self.assertEqual(found.totals["capture_integrity"]["status"], "complete")
        self.assertEqual({stack[0] for stack in found.stacks("marked")}, {"site_arena"})

    def test_a_stored_trace_of_format_1_still_reads(self):
        found = self.analyse(STORED)
        self.check_pools(found)
        self.assertEqual(found.rows, load_lines(DATA / "memory/pools-v1.expected.jsonl"))
        self.assertEqual(found.stderr, "")
        self.assertTrue(found.summary["metrics"]["peak_bytes"]["partial"])
        self.assertIn(("site_leak", "main"), [stack[:2] for stack in found.stacks()])

    def test_stored_traces_of_format_2_still_read(self):
        """One is of lost.c's forks and shapes, and resident.c's mappings and spike. The other is a
        sample of sizes.c."""
        for name in "sampled", "tree":
            found = self.analyse(DATA / f"memory/{name}-v2.trace.zst")
            expected = load_json((DATA / f"memory/{name}-v2.expected.json").read_text())
            self.assertEqual({key: found.metrics.get(key) for key in expected}, expected)
        self.assertIn(("spike", "main"), [stack[:2] for stack in found.stacks("resident")])
        self.assertEqual({stack[0] for stack in found.stacks("lost")}, {"site_lost"})

    def test_events_as_json_lines_give_the_same_report(self):
        events = self.analyse(STORED, format="events").stdout
        everything = {"top": 1000, "occurrences": 1000}
        self.assertEqual(self.analyse(events, **everything).stdout,
                         self.analyse(STORED, **everything).stdout)

    def test_a_kept_trace_needs_no_program(self):
        program = shutil.copy(build("pools.cpp", "-O1", "-g", "-pthread"), self.dir)
        run = self.run_lane("memory", program, settings={"keep_trace": "yes", "format": "events"})
        capture = run.capture("memory")
        self.assertEqual((capture["state"], caveat_kinds(capture)), ("summary_written", []))
        (self.dir / "pools").unlink()
        kept = run.path / capture["capture_path"]
        subprocess.run([need("zstd"), "-tq", kept], check=True)
        report = (kept.parent / "memory.report.txt").read_text()
        found = self.analyse(kept)
        self.check_pools(found)
        self.assertEqual((found.stdout, found.stderr), (report, ""))
        self.assertEqual(set(found.stacks()), {tuple(stack) for stack, _ in run.stacks("memory")})
        self.assertEqual(self.analyse(kept.parent / "memory.trace.jsonl").stdout, report)

    def test_no_trace_is_left_unless_asked_for(self):
        run = self.run_lane("memory", "true", settings={"format": "events"})
        left = {path.name for path in run.path.glob("workloads/*/memory.*")}
        self.assertIn("memory.trace.jsonl", left)
        self.assertFalse([name for name in left if name.endswith((".zst", ".tmp"))])
