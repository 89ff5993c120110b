"""The memory lane's tracer, on programs whose answer is known."""
import os
import platform
import shutil
import subprocess
import unittest

from support import PROFRUN, WORKLOADS, awkward, build, caveat_kinds, load_stacks, need
from support.heap import FLAGS, SAMPLE, sample, sites
from support.memory_tracer import Tracer, library, program, scene, under

CXX_SITES = {"site_sized": (10, 400), "site_aligned": (10, 2560), "site_nothrow": (10, 1000),
             "site_unwound": (10, 5000)}
CORNERS = {"site_posix_memalign": (1, 100), "site_aligned_alloc": (1, 256),
           "site_memalign": (1, 300), "site_valloc": (1, 400), "site_calloc": (1, 500),
           "site_realloc": (4, 3160), "site_zero": (1, 0)}
x86_only = unittest.skipUnless(platform.machine() == "x86_64", "the fast path is for x86-64")


class Awkward(Tracer):
    def test_sample(self):
        metrics = self.expect(self.live(sample()), "summary_written")["metrics"]
        self.assertEqual({name: metrics[name] for name in SAMPLE}, SAMPLE)

    def test_abrupt_ends(self):
        expected = {"site_work": (1000, 64000), "site_last": (1, 4096)}
        self.check([awkward("abrupt_end")], expected, leaks={"site_last": 4096})
        for way, number in ("segv", 11), ("raise", 9):
            run = self.check([awkward("abrupt_end"), way], expected, "workload_failed",
                             leaks={"site_last": 4096}, status=1)
            self.assertEqual(run.capture("memory")["executions"][0]["signal"], number)

    def test_alloc_corners(self):
        self.check([awkward("alloc_corners"), "pvalloc"], {**CORNERS, "site_pvalloc": (1, 4096)})

    def test_cross_thread_free(self):
        for portable in False, True:
            self.check([awkward("cross_thread_free")],
                       {"site_produce": (40000, 80000000), "site_consume": (40000, 160000000)},
                       settings={"portable": portable})

    def test_cxx_new(self):
        self.check([awkward("cxx_new"), "bad_alloc"], CXX_SITES)

    def test_daemon_left(self):
        self.check([awkward("daemon_left"), 60], {"site_main": (10, 1000)},
                   "processes_left_behind", timeout=50)

    def test_deep_recursion(self):
        for portable in False, True:
            run = self.check([awkward("deep_recursion")],
                             {"site_deep": (10, 1000), "site_small_stack": (10, 2000)},
                             "truncated_stacks", settings={"depth": 100, "portable": portable})
            (names,) = [names for names, _ in run.stacks("memory") if names[0] == "site_deep"]
            self.assertEqual(names.count("descend"), 99)

    def test_dlopen_reuse(self):
        for portable in False, True:
            run = self.check([awkward("dlopen_reuse")],
                             {"site_plugin_a": (10, 1000), "site_plugin_b": (20, 2000)},
                             settings={"portable": portable})
            self.assertIn("same address", self.output(run))

    def test_exec_chain(self):
        self.check([awkward("exec_chain")],
                   {"site_first": (10, 1000), "site_second": (20, 4000), "site_third": (30, 9000)})

    def test_fork_no_exec(self):
        run = self.live(awkward("fork_no_exec"))
        self.exact(run, {"site_before_fork": (10, 1000), "site_child": (20, 4000),
                         "site_parent": (30, 9000)})

    def test_output_flood(self):
        self.check([awkward("output_flood")], {"site_buffer": (1, 65536)})

    def test_outside_main(self):
        self.check([awkward("outside_main")],
                   {"site_preinit": (1, 100), "site_constructor": (2, 400),
                    "site_atexit": (3, 900), "site_destructor": (4, 1600),
                    "site_final_flush": (5, 2500)})

    def test_own_sigprof(self):
        self.check([awkward("own_sigprof")], {"site_work": (5000, 320000)})


class Stacks(Tracer):
    def paths(self, name, *caveats, among, **settings):
        """How many blocks the leaf made under each sequence of those functions."""
        run = self.live(program("stacks.c"), name, settings=settings)
        self.expect(run, "summary_written", *caveats)
        counts, wanted = {}, set(among.split())
        for names, figures in run.stacks("memory"):
            if names[0] in ("site_leaf", "site_turned"):
                path = " ".join(name for name in names if name in wanted)
                counts[path] = counts.get(path, 0) + figures["allocations"]
        return counts

    def in_every_mode(self, name, expected):
        fast = ({}, {"verify": True}) if platform.machine() == "x86_64" else ()
        for settings in (*fast, {"portable": True}):
            self.assertEqual(self.paths(name, among="main " + " ".join(expected), **settings),
                             expected, settings)

    def test_coroutines(self):
        self.in_every_mode("coroutines", {"first_coroutine": 400, "second_coroutine": 400})

    def test_signal_handlers(self):
        self.in_every_mode("signals", {"handler on_own_stack main": 100,
                                       "handler on_other_stack main": 100})

    def test_frames_of_variable_size(self):
        self.in_every_mode("variable", {f"{inner} {outer} main": 3200
                                        for inner in ("sized", "realigned")
                                        for outer in ("shallow", "deep")})

    def test_paths_that_differ_far_from_the_leaf(self):
        self.in_every_mode("tangle", {
            " ".join([*(("left", "right")[int(bit)] for bit in f"{path:b}"[1:]), "main"]): path % 70
            for path in range(1, 512) if path % 70})

    def test_the_tracers_own_tables_are_not_taken_for_the_programs_memory(self):
        capture = self.live(build("memory/many_stacks.c", "-O1", "-g")).capture("memory")
        self.assertEqual(capture["metrics"]["allocations"], 1 << 19)
        self.assertNotIn("memory_outside_heap", caveat_kinds(capture))

    def test_the_depth_limit_cuts_the_same_stacks_in_every_mode(self):
        def stacks(portable):
            run = self.live(program("stacks.c"), "tangle",
                            settings={"depth": 10, "portable": portable})
            return sorted((row["stack"], row["values"][0], "truncated" in row) for row in
                          load_stacks(next(run.path.glob("workloads/*/memory.heap.profile.jsonl"))))
        found = stacks(portable=False)
        self.assertEqual({(cut, "_start" in names) for names, _, cut in found},
                         {(True, False), (False, True)})
        self.assertEqual(found, stacks(portable=True))

    @x86_only
    def test_a_rule_that_only_libunwind_follows(self):
        self.assertEqual(self.paths("unusual", among="through_rbx main"), {"through_rbx main": 100})

    @x86_only
    def test_code_with_no_rules_is_marked_as_cut(self):
        self.assertEqual(self.paths("generated", "truncated_stacks", among="main"), {"": 100})

    def test_each_of_churns_paths(self):
        run = self.live(build("churn.c"), 2, 50000, 16)
        metrics = self.exact(run, {})
        stacks = [stack for stack in run.stacks("memory") if stack[0][:1] == ["leaf"]]
        self.assertEqual(len({tuple(names) for names, _ in stacks}), 64)
        self.assertEqual({names.index("worker") for names, _ in stacks}, {16})
        total = sum(figures["allocated_bytes"] for _, figures in stacks)
        self.assertEqual(self.output(run), f"allocations=100000 bytes={total}\n")
        self.assertLess(metrics["allocations"], 100010)

    @x86_only
    def test_libunwind_agrees_on_real_programs(self):
        sql = (WORKLOADS / "inserts.sql").read_text().replace("400000", "10000")
        lua = "local t = {} for i = 1, 3e4 do t[i % 99] = ('x' .. i):gsub('%d', tostring) end"
        python = "import json, decimal; json.loads(json.dumps([{'a': [i]} for i in range(9999)]))"
        for command in ([need("sqlite3"), ":memory:", f".read {self.write('a.sql', sql)}"],
                        [need("lua5.4"), "-e", lua], [need("/usr/bin/python3"), "-c", python]):
            run = self.live(*command, settings={"verify": True}, env={"PYTHONMALLOC": "malloc"})
            metrics = self.exact(run, {})
            self.assertEqual(metrics["mismatched_stacks"], 0)
            self.assertGreater(metrics["verified_stacks"], max(2e4, metrics["allocations"] * 0.99))

    def test_python_is_told_how_to_show_its_objects(self):
        command = need("/usr/bin/python3"), "-S", "-c", "kept = [str(i) for i in range(20000)]"
        hidden, shown = (self.live(*command, env={"PYTHONMALLOC": allocator}).capture("memory")
                         for allocator in ("default", "malloc"))
        self.assertIn("python_objects_unobserved", caveat_kinds(hidden))
        self.assertNotIn("python_objects_unobserved", caveat_kinds(shown))
        self.assertGreater(shown["metrics"]["allocations"],
                           hidden["metrics"]["allocations"] + 20000)

    def test_a_library_named_by_a_relative_path(self):
        """Its name is looked up after the program has left that folder."""
        plugin = build("awkward/dlopen_plugin.c", *FLAGS, "-shared", "-fPIC",
                       "-DPLUGIN_SITE=site_plugin", name="plugin.so")
        self.reachable(plugin)
        self.check([need("/usr/bin/python3"), "-c", "import ctypes, os; "
                    "p = ctypes.CDLL('./plugin.so'); os.chdir('/'); p.site_plugin(3)"],
                   {"site_plugin": (3, 300)}, "python_objects_unobserved")


class Behaviour(Tracer):
    def test_closed_descriptors(self):
        for portable in False, True:
            self.check(scene("descriptors"), {"site_work": (20, 2000)},
                       settings={"portable": portable})

    def test_threads_hand_on_their_state_after_their_last_destructor(self):
        self.check(scene("short_threads"),
                   {"site_short_thread": (300, 6000), "site_key_destructor": (1200, 60000)},
                   settings={"max_threads": 4})

    def test_many_threads_at_once(self):
        self.check(scene("crowd"), {"site_work": (3000, 300000)})

    def test_idle_and_dead_threads_hold_nothing_back(self):
        run = self.live(*scene("bystanders"), env={"ASAN_OPTIONS": "quarantine_size_mb=1"})
        self.exact(run, {"site_work": (4000000, 400000000)})
        self.assertLess(int(self.output(run)), 36000)

    def test_cancellation_and_exceptions_in_a_loaded_library(self):
        plugin = program("library.cpp", "-shared", "-fPIC")
        self.check(scene("cancellation", plugin),
                   {"site_work": (500000, 50000000), "site_guard": (1, 64)})

    def test_forks_beside_a_busy_thread_reuse_the_slots(self):
        self.check(scene("forks"), {"site_work": (200, 20000)}, settings={"max_threads": 8})

    def test_shell_wrapper_and_spawn(self):
        run = self.workload(shell=f"{scene()[0]} spawn {awkward('cxx_new')} | cat; true")
        self.exact(run, {"site_work": (10, 1000), **CXX_SITES})

    def test_a_block_over_4_gib(self):
        run = self.live(*scene("huge"), status=None)
        if run.record["status"] != "ok":
            self.skipTest("this host will not map 4 GiB")
        self.exact(run, {"site_huge": (1, 2**32 + 1)})

    def test_replaced_operator_new(self):
        self.check([program("own_new.cpp", "-O0")],
                   {"site_array": (10, 1160), "site_thread_local": (1, 20)})

    def test_tracing_goes_on_after_a_longjmp_out_of_it(self):
        self.check(scene("jumps"), {"site_work": (10, 1000)}, "missed_calls")

    def test_lifetimes_agree_with_the_programs_clock(self):
        for portable in False, True:
            run = self.live(*scene("sleeper"), settings={"portable": portable})
            times = [int(line) for line in self.output(run).split()]
            (row,) = [row for row in self.report(run) if row["kind"] == "lifetime"
                      and row["name"].startswith("site_sleeper")]
            self.assertGreater(row["lifetime_ns"], (times[2] - times[1]) * 0.999)
            self.assertLess(row["lifetime_ns"], (times[3] - times[0]) * 1.001)

    def test_marks(self):
        run = self.live(*scene("marks"))
        metrics = self.expect(run, "summary_written")["metrics"]
        self.assertEqual((metrics["allocations"], metrics["allocated_bytes"]), (1, 4096))
        pools = {row["name"]: (row["allocations"], row["frees"], row["high_water_live_bytes"],
                               row["live_bytes"])
                 for row in self.report(run) if row["kind"] == "memory"}
        self.assertEqual((pools["nodes"], pools["text"]), ((300, 300, 2400, 0), (2, 1, 2000, 1000)))
        self.assertEqual(sites(run.stacks("memory", "marked")), {"site_arena": (302, 9200)})
        self.assertEqual({names[0] for names, _ in run.stacks("memory", "marked")}, {"site_arena"})

    def test_a_process_that_outlives_the_supervisor_is_not_blocked(self):
        """The lane's command is run again without profrun, which would end that process."""
        argv = self.live(sample()).capture("memory")["argv"]
        (start,) = [i for i, word in enumerate(argv) if word.endswith("/memory-supervisor")]
        os.symlink(argv[start].replace("-supervisor", "-preload.so"), self.dir / "preload.so")
        # The two variables that profrun sets for a lane that preloads.
        env = {"LD_PRELOAD": "./preload.so", "ASAN_OPTIONS": "verify_asan_link_order=0"}
        for ending, status in ("exit", 0), ("kill", -9):
            process = subprocess.run([*argv[start:-1], *scene("orphan", ending)], cwd=self.dir,
                                     env=env, capture_output=True, timeout=60)
            self.assertEqual((process.returncode, process.stdout, process.stderr),
                             (status, b"finished\n", b""))

    def test_as_an_ordinary_user_under_a_prefix_with_a_space(self):
        self.become_ordinary_user()
        prefix = PROFRUN.resolve().parents[1]
        for part in "bin/profrun", "lib/profrun", "libexec/profrun":
            copy = self.dir / "my tools" / part
            copy.parent.mkdir(parents=True)
            (shutil.copytree if (prefix / part).is_dir() else shutil.copy)(prefix / part, copy)
        self.program = self.dir / "my tools/bin/profrun"
        self.check([self.reachable(awkward("cxx_new"))], CXX_SITES, env={"TMPDIR": str(self.dir)})


class OtherAllocators(Tracer):
    def under(self, *names):
        for command, expected in (([awkward("cxx_new")], CXX_SITES),
                                  (scene("short_threads"), {"site_short_thread": (300, 6000),
                                                            "site_key_destructor": (1200, 60000)}),
                                  (scene("forks"), {"site_work": (200, 20000)})):
            self.check(under(library(*names), *command), expected)

    def test_jemalloc(self):
        self.under("libjemalloc.so.2")

    def test_mimalloc(self):
        self.under("libmimalloc.so.2", "libmimalloc.so.3")


class Refusals(Tracer):
    def invalid(self, run, kind):
        capture = run.capture("memory")
        self.assertEqual((capture["state"], capture["caveat_kind"]), ("evidence_invalid", kind))
        return capture["caveat_message"]

    def test_static_binary(self):
        static = sample("-static")
        self.assertIn(str(static), self.invalid(self.live(static), "static_binary"))
        self.invalid(self.workload(shell=f"{static}; true"), "static_binary")

    def test_a_static_child_beside_a_traced_program(self):
        self.check(scene("spawn", sample("-static")), {"site_work": (10, 1000)}, "static_binary")

    def test_setuid_binary(self):
        self.become_ordinary_user()
        binary = self.reachable(sample())
        binary.chmod(0o4755)
        if os.geteuid() == 0 and not os.statvfs(binary).f_flag & os.ST_NOSUID:
            self.invalid(self.live(binary), "setuid_binary")
        else:  # the bit changes nothing, so the tracer is loaded
            self.assertEqual(self.live(binary).capture("memory")["metrics"]["allocations"], 121)

    def test_cleared_environment(self):
        self.assertIn("LD_PRELOAD",
                      self.invalid(self.live("env", "-i", sample()), "untraced_program"))

    def test_unrelated_variables_do_not_move_the_counts(self):
        def allocations(count, **settings):
            env = {"PERL_HASH_SEED": "0", **{f"UNRELATED_{i}": "some text" for i in range(count)}}
            run = self.run_lane("memory", need("perl"), "-e", 1, env=env, settings=settings)
            return run.capture("memory")["metrics"]["allocations"]

        self.assertAlmostEqual(allocations(20), allocations(0), delta=5)
        self.assertGreater(allocations(20, keep_env="yes"), allocations(0, keep_env="yes") + 19)

    def test_a_shell_that_libc_starts(self):
        for change, caveats in ("", ()), ("del os.environ['LD_PRELOAD'];", ("untraced_program",)):
            run = self.live(need("/usr/bin/python3"), "-c", f"import os; {change}os.system('true')")
            self.expect(run, "summary_written", "python_objects_unobserved", *caveats)

    def test_built_in_allocator(self):
        self.invalid(self.live(program("own_malloc.c")), "built_in_allocator")

    def test_sanitizer_build(self):
        for sanitizer in "address", "leak":
            run = self.live(sample(f"-fsanitize={sanitizer}"),
                            env={"LSAN_OPTIONS": "detect_leaks=0"})
            self.invalid(run, "sanitizer_build")

    def test_too_many_threads(self):
        run = self.live(*scene("crowd"), settings={"max_threads": 10})
        self.assertIn("291 threads", self.invalid(run, "untraced_threads"))


class FlightRecorder(Tracer):
    def fly(self, command, capacity, policy):
        run = self.live(*command, settings={"flight_capacity": capacity, "flight_policy": policy})
        self.assertEqual(run.capture("memory")["state"], "summary_written")
        summary = self.report(run)[0]
        integrity = summary["capture_integrity"]
        flight = integrity["flight_report"]
        self.assertEqual(flight["retained_events"] + flight["overwritten_events"],
                         flight["stored_events"])
        self.assertEqual(flight["stored_events"] + flight["dropped_events"],
                         flight["observed_events"])
        self.assertEqual(flight["retained_events"], summary["allocations"] + summary["frees"])
        self.assertLessEqual(flight["retained_bytes"], capacity)
        self.assertEqual(integrity["status"] == "complete",
                         flight["retained_events"] == flight["observed_events"])
        return run, flight

    def test_each_policy_keeps_its_end(self):
        for policy, site, state in (("overwrite_oldest", "site_late", "accepting"),
                                    ("stop_when_full", "site_early", "full")):
            run, flight = self.fly(scene("phases"), 65536, policy)
            self.assertEqual(list(sites(run.stacks("memory"))), [site])
            self.assertEqual((flight["observed_events"], flight["state"]), (400000, state))
            self.assertGreater(flight["retained_bytes"], 65536 * 0.9)

    def test_room_for_everything(self):
        run, _ = self.fly(scene("phases"), 8 << 20, "stop_when_full")
        self.assertEqual(sites(run.stacks("memory")),
                         {"site_early": (100000, 1000000), "site_late": (100000, 2000000)})

    def test_threads_are_cut_at_one_instant(self):
        """Otherwise a block would seem to be allocated twice, or freed without cause."""
        for policy in "overwrite_oldest", "stop_when_full":
            run, _ = self.fly([awkward("cross_thread_free")], 100000, policy)
            metrics = run.capture("memory")["metrics"]
            self.assertEqual(metrics["duplicate_allocations"], 0)
            if policy == "stop_when_full":
                self.assertEqual(metrics["unmatched_frees"], 0)
