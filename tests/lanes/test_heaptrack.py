"""The heaptrack lane, on a stored capture and with the real library."""
import ctypes.util
import gzip
import os
import subprocess

from support import Run, awkward, build, need
from support.heap import (CAPTURES, FLAGS, SAMPLE, LaneScenario, by_leaf, flags, sample, sites,
                          traps, values)


class Captures(LaneScenario):
    lane = "heaptrack"
    data = (CAPTURES / "heaptrack.data").read_bytes()

    def test_exact_and_without_its_own_allocation(self):
        zipped = self.write("data.gz", gzip.compress(self.data))
        for path in "heaptrack.data", "heaptrack.data.zst", zipped:
            self.assertEqual((values(self.analyze(path)), self.said), (SAMPLE, ""))

    def test_stacks(self):
        self.assertEqual({(*names[:2], names[-1]): list(figures.values())
                          for names, figures in self.analyze_stacks("heaptrack.data")},
                         {("churn", "main", "_start"): [100, 20000, 0, 0],
                          ("build_table", "main", "_start"): [20, 80000, 80000, 0],
                          ("leak", "main", "_start"): [1, 4096, 0, 4096]})

    def test_a_shell_is_not_passed_off_as_the_program(self):
        self.analyze(self.write("shell", self.data.replace(b"X ./sample", b"X /bin/sh ./wrapper")))
        self.assertIn("launcher_measured", self.said)

    def test_rusts_names_lose_their_hash(self):
        name = b"app::Rows$LT$T$GT$::fill::h3d86ea540eba746e"
        path = self.write("rust", self.data.replace(b"s 5 churn", b"s %x %s" % (len(name), name)))
        self.assertEqual(by_leaf(self.analyze_stacks(path), "allocations")["app::Rows<T>::fill"],
                         100)

    def test_a_cut_file_is_marked(self):
        path = self.write("cut", self.data[:self.data.index(b"a 1000 d") + 4])
        self.assertEqual(values(self.analyze(path))["allocations"], 120)
        self.assertIn("capture_truncated", self.said)

    def test_bad_files_are_refused(self):
        self.refused(b"", "bad:1", "empty")
        self.refused(b"hello\n", "bad:1", "not heaptrack's")
        self.refused(b"v 10400 3\n", "cut short")
        self.refused(b"v 10400 9\n", "bad:1", "versions 2 and 3")
        self.refused(b"v 10400 3\nx 1 a\n", "bad:2", "heaptrack_interpret")
        self.refused(self.data.replace(b"+ 3\n", b"+ 4\n"), "not been defined")
        self.refused(self.data.replace(b"+ 3\n", b"- 3\n"), "not allocated")
        self.refused(self.data.replace(b"t 2 1\n", b"t 2 2\n"), "not been defined")
        self.refused(b"\x28\xb5\x2f\xfd" + b"\xff" * 20, "bad: ")
        self.refused(b"\x1f\x8b" + b"\xff" * 20, "bad: ")
        self.refused_by_size(self.data, 32 << 30)

    def test_a_small_file_that_unpacks_to_a_huge_one(self):
        def packed(content, times):
            return subprocess.run([need("zstd")], input=content, capture_output=True,
                                  check=True).stdout * times
        start = packed(b"v 10400 3\n", 1)
        self.refused(start + packed(bytes(16 << 20), 4096), "bad:2", "longer than the limit")
        self.refused(start + packed(b"s 1 " + b"x" * 4000000 + b"\n", 4096), "bad:136", "512 MiB")

    def test_a_packed_file_that_is_cut(self):
        events = b"".join(b"c %x\n" % (i * 2654435761 % 2**32) for i in range(100000))
        whole = self.data.replace(b"# strings", events + b"# strings")
        for tool in "gzip", "zstd":
            packed = subprocess.run([need(tool)], input=whole, capture_output=True).stdout
            self.assertEqual(values(self.analyze(self.write("cut", packed[:-1000]))), SAMPLE)
            self.assertIn("capture_truncated", self.said)


class Live(LaneScenario):
    lane = "heaptrack"

    def setUp(self):
        super().setUp()
        need("heaptrack")

    def expect_partial(self, run, *kinds):
        self.assertEqual([flags(metric) for metric in run.summary("heaptrack")["metrics"].values()],
                         [{"gated", "partial"}] * 4)
        return self.expect(run, "summary_written", *kinds)

    def trap(self, *args):
        program = build("heaptrack_traps.c", *FLAGS, "-pthread", "-ldl")
        return self.live(program, *args)

    def plugin(self, name):
        return build("heaptrack_traps.c", *FLAGS, "-shared", "-fPIC", f"-DPLUGIN={name}")

    def test_a_space_in_the_path_and_untouched_streams(self):
        self.write("bin/heaptrack_gui", "#!/bin/sh\ntouch opened\n").chmod(0o755)
        self.profrun("-o", "a b", "--runs", 0, "-l", "heaptrack", "--", sample(),
                     env={"PATH": f"{self.dir}/bin:{os.environ['PATH']}"})
        run = Run(self.dir / "a b")
        self.assertEqual(self.expect(run, "summary_written")["metrics"], SAMPLE)
        self.assertEqual(by_leaf(run.stacks("heaptrack"), "peak_bytes"), {"build_table": 80000})
        for stream in "stdout_path", "stderr_path":
            self.assertEqual((run.path / run.record[stream]).read_text(), "")
        self.assertEqual(sorted(os.listdir(self.dir)), ["a b", "bin"])

    def test_as_an_ordinary_user(self):
        self.become_ordinary_user()
        run = self.live(self.reachable(sample()))
        self.assertEqual(self.expect(run, "summary_written")["metrics"], SAMPLE)

    def test_new_is_the_allocators(self):
        run = self.live(awkward("cxx_new"))
        self.expect(run, "summary_written")
        self.assertEqual(sites(run.stacks("heaptrack"))["site_sized"], (10, 400))

    def test_allocation_before_main_leaves_no_stray_file(self):
        run = self.live(awkward("outside_main"))
        self.expect_partial(run, "capture_truncated")
        # heaptrack has stopped by the time of site_final_flush.
        self.assertEqual(sites(run.stacks("heaptrack")),
                         {"site_preinit": (1, 100), "site_constructor": (2, 400),
                          "site_atexit": (3, 900), "site_destructor": (4, 1600)})
        self.assertEqual(list(self.dir.glob("heaptrack*")), [])

    def test_deep_stacks_are_marked(self):
        self.expect(self.live(awkward("deep_recursion")), "summary_written", "truncated_stacks")

    def test_allocators_that_it_cannot_see(self):
        linked_in = build("own_malloc.c", *FLAGS)
        for command in [linked_in], [traps(), "claim", 0, 9]:
            self.expect(self.live(*command), "evidence_invalid", "allocator_traffic_unobserved")
        self.expect(self.live(sample("-static")), "evidence_invalid", "static_binary")

    def test_memalign_and_realloc_to_nothing(self):
        metrics = self.expect(self.trap("corners"), "summary_written")["metrics"]
        self.assertEqual(metrics, {"allocations": 3, "allocated_bytes": 700, "peak_bytes": 600,
                                   "leaked_bytes": 600})

    def test_blocks_that_another_thread_frees_do_not_leak(self):
        run = self.live(awkward("cross_thread_free"))
        self.expect(run, "summary_written")
        stacks = run.stacks("heaptrack")
        self.assertEqual(sites(stacks), {"site_produce": (40000, 80000000),
                                         "site_consume": (40000, 160000000)})
        self.assertEqual([name for name in by_leaf(stacks, "leaked_bytes") if "site_" in name], [])
        self.assertEqual(flags(run.summary("heaptrack")["metrics"]["peak_bytes"]), {"gated"})

    def test_main_may_end_by_pthread_exit(self):
        run = self.trap("main_exits")
        self.expect(run, "summary_written")
        self.assertEqual(sites(run.stacks("heaptrack")), {"site_thread": (1, 100)})

    def test_a_program_can_have_the_process_to_itself(self):
        self.expect(self.trap("unshare"), "summary_written")
        self.expect(self.live(awkward("own_sigprof")), "summary_written")

    def test_runpath_is_searched_and_reused_addresses_are_not_misnamed(self):
        run = self.live(awkward("dlopen_reuse"))
        self.expect(run, "summary_written", "names_withheld")
        stacks = run.stacks("heaptrack")
        self.assertEqual((sites(stacks), by_leaf(stacks, "allocations")["[replaced code]"]),
                         ({}, 30))

    def test_a_librarys_names_and_its_destructor(self):
        self.write("plugin.so", self.plugin("site_alpha").read_bytes())
        run = self.trap("load", "./plugin.so")
        self.expect(run, "summary_written")
        stacks = run.stacks("heaptrack")
        self.assertEqual(sites(stacks), {"site_alpha": (1, 1000)})
        self.assertNotIn("site_alpha", by_leaf(stacks, "leaked_bytes"))

    def test_a_file_that_is_replaced_lends_no_names(self):
        self.write("plugin.so", self.plugin("site_alpha").read_bytes())
        self.write("other.so", self.plugin("site_beta").read_bytes())
        run = self.trap("load", "./plugin.so", "other.so")
        self.expect(run, "summary_written", "names_withheld")
        self.assertEqual(sites(run.stacks("heaptrack")), {})

    def test_what_it_cannot_see_is_partial(self):
        self.expect_partial(self.trap("deepbind", self.plugin("site_alpha")),
                            "allocator_traffic_partly_observed")
        self.expect_partial(self.trap("loader_lock"), "allocator_traffic_partly_observed")
        for way in "unwaited_child", "ignored_child":
            self.expect_partial(self.trap(way), "processes_unmeasured")

    def test_an_allocator_with_its_own_new(self):
        library = ctypes.util.find_library("mimalloc")
        if not library:
            self.skipTest("mimalloc is not installed")
        run = self.workload(command=[awkward("cxx_new")], env={"LD_PRELOAD": library})
        capture = self.expect_partial(run, "allocator_traffic_partly_observed")
        self.assertIn("operator new", capture["caveat_message"])
        self.expect(self.workload(command=[sample()], env={"LD_PRELOAD": library}),
                    "summary_written")

    def test_an_asan_build(self):
        run = self.live(build("awkward/abrupt_end.c", *FLAGS, "-fsanitize=address"), status=1)
        self.assertIn("ASan", self.expect(run, "tool_failed", "sanitizer_build", "workload_failed")
                      ["caveat_message"])

    def test_a_lost_tail_is_reported(self):
        self.expect_partial(self.live(awkward("abrupt_end")), "capture_truncated")
        self.expect(self.live(awkward("abrupt_end"), "segv", status=1), "summary_written",
                    "capture_truncated", "workload_failed")

    def test_fork(self):
        run = self.live(awkward("fork_no_exec"))
        self.expect_partial(run, "processes_unmeasured")
        self.assertEqual(sites(run.stacks("heaptrack")),
                         {"site_before_fork": (10, 1000), "site_parent": (30, 9000)})

    def test_exec(self):
        capture = self.expect(self.live(awkward("exec_chain")), "tool_failed", "capture_missing")
        self.assertIn("exec", capture["caveat_message"])

    def test_a_shell_is_not_passed_off_as_the_program(self):
        self.expect(self.workload(shell=f"{sample()}; true"), "evidence_invalid",
                    "launcher_measured")
        wrapper = self.script("wrapper", "#!/bin/bash", sample(), "true")
        self.expect(self.live(wrapper), "evidence_invalid", "launcher_measured")
        script = self.script("script", f"#!/usr/bin/env {sample()}")
        self.expect(self.live(script), "evidence_invalid", "launcher_measured")

    def test_a_timeout_ends_the_program(self):
        run = self.workload(command=[traps(), "wait"], status=None,
                            lanes={"heaptrack": {"timeout": "200ms"}})
        self.expect(run, "tool_failed", "timed_out")

    def test_no_heaptrack(self):
        self.expect(self.live(sample(), env={"PATH": str(self.dir)}), "tool_missing",
                    "tool_unavailable")
