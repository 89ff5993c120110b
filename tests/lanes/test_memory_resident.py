"""The memory lane's account of the resident set, its mappings, steady growth and sampling."""
from support.heap import by_leaf, rows
from support.memory import (MERGE, NAME, RECORDS, SETTINGS, TIME, WATERMARK, WIDE_ALLOC,
                            WIDE_FREE, Analysing, binary, chunk, record, texts, words)
from support.memory_tracer import MIB, Tracer, program

KINDS = ["heap", "allocator", "mapped", "file", "stack", "static", "code", "unexplained"]
PINNED = "[free but pinned]"


class Resident(Tracer):
    def account(self, scene, starter=()):
        self.last = self.live(*starter, self.reachable(program("resident.c")), scene)
        peak = self.expect(self.last, "summary_written")["metrics"]["resident_peak_bytes"]
        kinds = {row["kind"]: row["resident_bytes"]
                 for row in rows(self.last.summary("memory"), "resident")}
        self.assertEqual(list(kinds), KINDS)
        self.assertEqual(sum(kinds.values()), peak)
        self.assertEqual(self.under(), peak)
        self.assertLess(kinds["unexplained"], peak / 50)
        return kinds

    def under(self, *names):
        return sum(figures["resident_bytes"] for stack, figures
                   in self.last.stacks("memory", "resident") if set(names) <= set(stack))

    def assert_mib(self, found, expected):
        for name, mib in expected.items():
            self.assertAlmostEqual(found[name] / MIB, mib, delta=0.03 * mib + 0.05, msg=name)

    def test_each_part_for_an_ordinary_user(self):
        self.become_ordinary_user()
        self.assert_mib(self.account("every_kind"), {"heap": 33.5, "allocator": 63.5, "mapped": 32,
                                                     "file": 16, "stack": 4, "static": 8})
        functions = {"used_blocks": 32, "untouched_block": 0, "mapped_region": 32,
                     "mapped_file": 16, "short_lived": 0}
        self.assert_mib({name: self.under(name) for name in functions}, functions)
        self.assert_mib({"pinned": self.under("pinning_blocks", PINNED)}, {"pinned": 63})
        summary = self.last.summary("memory")
        self.assertRegex(summary["findings"][0],
                         r"^15\d MiB resident: 63.\d MiB is free but pinned by `pinning_blocks`")
        self.assertIn("resident_bytes", summary["series"])
        self.assertIn("memory", summary["timelines"])

    def test_a_threads_arena_and_stack(self):
        self.assert_mib(self.account("in_a_thread"),
                        {"heap": 33.5, "allocator": 63.5, "mapped": 32, "stack": 4})

    def test_a_peak_that_lasts_only_until_a_free(self):
        self.assert_mib(self.account("spike"), {"heap": 64})

    def test_slight_growth_just_before_the_exit(self):
        self.account("late_growth")
        self.assertEqual(self.under("last_pages"), MIB // 4)

    def test_slight_growth_just_before_the_exit_under_a_shell(self):
        self.account("late_growth", starter=("sh", "-c", '"$0" "$1"; exit'))
        self.assertEqual(self.under("last_pages"), MIB // 4)

    def test_pages_that_processes_share_count_once(self):
        self.assert_mib(self.account("sharing"), {"heap": 32 + 3 * 8, "mapped": 16})

    def test_pages_that_become_shared_during_a_snapshot_count_once(self):
        self.assert_mib(self.account("late_sharing"), {"mapped": 16})

    def test_mappings_stay_out_of_the_heaps_totals(self):
        run = self.live(program("resident.c"), "mappings")
        stacks = run.stacks("memory", "mapped")
        self.assertEqual(by_leaf(stacks, "mapped_bytes"), {
            "site_hole": 8 * MIB, "map": MIB, "site_moved": 4 * MIB, "site_break": 3 * MIB})
        self.assertEqual(by_leaf(stacks, "mapped_at_exit_bytes"),
                         {"site_hole": 6 * MIB, "site_moved": 4 * MIB, "site_break": 2 * MIB})
        metrics = run.capture("memory")["metrics"]
        self.assertEqual((metrics["mappings"], metrics["allocated_bytes"]), (4, 0))


class Growth(Analysing):
    def test_only_what_keeps_growing_is_named(self):
        """Ten seconds, in which each pool holds so many KiB at each hundredth."""
        shapes = {"leak": lambda t: t, "noisy leak": lambda t: t // 2 + t % 7 * 9,
                  "cache": lambda t: min(t, 400), "step": lambda t: 900 * (t > 500),
                  "sawtooth": lambda t: t % 90 * 9, "steady": lambda t: 500}
        records = b"".join(record(NAME, payload=texts(name)) for name in shapes)
        chunks = [chunk(SETTINGS, words(0, 1, 0))]
        for tick in range(1000):
            time = (tick + 1) * 10**7
            records += record(TIME, payload=words(time))
            for number, shape in enumerate(shapes.values(), 1):
                if tick:
                    records += record(WIDE_FREE, payload=words(0, number * 16, 0, 0))
                size = shape(tick) << 10
                records += record(WIDE_ALLOC, payload=words(0, number * 16, size, number))
            chunks += [chunk(RECORDS, records), chunk(WATERMARK, time=time),
                       chunk(MERGE, time=time)]
            records = b""
        found = rows(self.analyse(binary(*chunks, end=10**10, version=2)).summary, "growth")
        self.assertEqual([row["site"] for row in found], ["leak", "noisy leak"])
        self.assertAlmostEqual(found[0]["growth_per_second"], 100 << 10, delta=2 << 10)


class Sampling(Tracer):
    FIGURES = ("allocations", "allocated_bytes", "peak_bytes", "leaked_bytes")

    def test_estimates_are_unbiased_and_their_intervals_hold_the_truth(self):
        """By chance alone, this fails less than once in a million times."""
        truth = self.live(program("sizes.c")).capture("memory")["metrics"]
        summaries = [self.live(program("sizes.c"), settings={"sample": "16KiB"}).summary("memory")
                     for _ in range(20)]
        for name in self.FIGURES:
            estimates = [summary["metrics"][name] for summary in summaries]
            self.assertFalse(any(estimate.get("exact") for estimate in estimates))
            self.assertGreaterEqual(sum(estimate["low"] <= truth[name] <= estimate["high"]
                                        for estimate in estimates), 11, name)
            self.assertLess(estimates[0]["high"] / estimates[0]["low"], 2, name)
            if name != "peak_bytes":
                mean = sum(estimate["value"] for estimate in estimates) / len(estimates)
                self.assertAlmostEqual(mean / truth[name], 1, delta=0.09, msg=name)

    def test_nothing_is_given_that_needs_every_block(self):
        run = self.live(program("sizes.c"), settings={"sample": "16KiB", "keep_trace": True})
        metrics = self.expect(run, "summary_written")["metrics"]
        self.assertEqual(set(metrics), {*self.FIGURES, "processes", "mappings", "mapped_bytes"})
        self.assertEqual({row["kind"] for row in self.report(run)},
                         {"sampled_summary", "sampled_memory"})
        again = self.analyze(next(run.path.glob("workloads/*/memory.trace.zst")))
        self.assertEqual(again["metrics"], run.summary("memory")["metrics"])
