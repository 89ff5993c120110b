"""The memory lane's figures for a tree of processes, and how far they can be trusted."""
from support import awkward, caveat_kinds
from support.heap import by_leaf, sample
from support.memory import Analysing, session
from support.memory_tracer import MIB, Tracer, program, scene

GATED = ("allocations", "allocated_bytes", "peak_bytes", "leaked_bytes")


def tree(name):
    return program("tree.c"), name


class Peak(Tracer):
    def assert_peak(self, run, parent, child, *caveats):
        peak = self.expect(run, "summary_written", *caveats)["metrics"]["peak_bytes"]
        shares = by_leaf(run.stacks("memory"), "peak_bytes")
        self.assertEqual((shares.get("site_parent", 0), shares.get("site_child", 0)),
                         (parent * MIB, child * MIB))
        self.assertEqual(sum(shares.values()), peak)
        self.assertLess(peak - (parent + child) * MIB, 100_000)

    def test_what_processes_hold_at_once_adds_up_and_inherited_blocks_count_once(self):
        for name, parent, child in (("workers", 10, 200), ("in_turn", 10, 50),
                                    ("parent_frees", 30, 50), ("both_free", 0, 50),
                                    ("orphan", 30, 50), ("exec", 50, 0)):
            with self.subTest(name):
                self.assert_peak(self.live(*tree(name)), parent, child)

    def test_children_that_are_killed(self):
        for name in "killed", "killed_at_peak":
            self.assert_peak(self.live(*tree(name)), 10, 50, "lost_blocks_unknown")

    def test_programs_that_a_shell_runs_in_turn(self):
        self.assert_peak(self.workload(shell=f"for i in 1 2 3 4; do {tree('')[0]} alone; done"),
                         0, 50)

    def test_a_kept_trace_gives_the_same_peak(self):
        run = self.live(*tree("parent_frees"), settings={"keep_trace": True})
        summary = self.analyze(next(run.path.glob("workloads/*/memory.trace.zst")))
        self.assertEqual(summary["metrics"]["peak_bytes"]["value"], 80 * MIB)


class Trust(Tracer):
    def flags(self, run):
        metrics = run.summary("memory")["metrics"]
        self.assertTrue(all(metrics[name].get("gated") for name in GATED))
        return {flag for name in GATED for flag in ("exact", "partial") if metrics[name].get(flag)}

    def test_one_thread_at_a_time_is_exact(self):
        for command in [sample()], tree("in_turn"), tree("exec"):
            self.assertEqual(self.flags(self.live(*command)), {"exact"}, command)

    def test_threads_and_racing_processes_are_gated_but_not_exact(self):
        for command in [awkward("cross_thread_free")], tree("workers"), tree("parent_frees"):
            self.assertEqual(self.flags(self.live(*command)), set(), command)

    def test_what_is_not_seen_whole_is_partial(self):
        for command in scene("spawn", sample("-static")), [awkward("daemon_left"), 60]:
            self.assertEqual(self.flags(self.live(*command)), {"partial"}, command)


class OwnTraces(Analysing):
    def process(self, number, start_ns):
        events = session({"kind": "alloc", "address": 8, "size": 100}, process=number)
        return [{**event, "time_ns": start_ns + event["time_ns"]} for event in events]

    def peak(self, events):
        summary = self.analyse(events).summary
        peak = summary["metrics"]["peak_bytes"]
        return peak["value"], peak.get("partial", False), caveat_kinds(summary)

    def test_processes_add_up_while_both_run(self):
        events = sorted(self.process(1, 0) + self.process(2, 5), key=lambda e: e["time_ns"])
        self.assertEqual(self.peak(events), (200, False, []))
        self.assertEqual(self.peak(self.process(1, 0) + self.process(2, 100)), (100, False, []))

    def test_processes_that_ran_together_but_were_written_in_turn(self):
        self.assertEqual(self.peak(self.process(1, 0) + self.process(2, 5)),
                         (100, True, ["overlap_unknown"]))
