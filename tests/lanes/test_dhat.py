"""The dhat lane under real valgrind, on programs whose answer is known."""
import os
import platform
import unittest

from support import Run, awkward, build, caveat_kinds, load_json, need
from support.heap import (FLAGS, SAMPLE, LaneScenario, by_leaf, flags, rows, sample, sites, traps,
                          values)


class Dhat(LaneScenario):
    lane = "dhat"

    def setUp(self):
        super().setUp()
        need("valgrind")

    def sites(self, run):
        return sites(run.stacks("dhat"))

    def allocations(self, run, *kinds):
        """Those of the sample, whatever shells ran beside it."""
        self.expect(run, "summary_written", *kinds)
        counts = by_leaf(run.stacks("dhat"), "allocations")
        return counts["churn"] + counts["build_table"] + counts["leak"]


class Figures(Dhat):
    def test_heap_in_a_hostile_setting(self):
        """A '%' in a relative output path, a chdir and an exec, and options left in the way."""
        self.write(".valgrindrc", "--mode=copy")
        self.profrun("-o", "100% of %p", "--runs", 0, "-l", "dhat", "--", traps(), "exec_in_root",
                     sample(), env={"VALGRIND_OPTS": "-q --leak-check=full"})
        run = Run(self.dir / "100% of %p")
        capture = self.expect(run, "summary_written")
        self.assertEqual(capture["metrics"], {**SAMPLE, "read_bytes": 0, "written_bytes": 100000})
        self.assertRegex(capture["tool_version"], r"^3\.\d+")
        self.assertEqual(by_leaf(run.stacks("dhat"), "allocated_bytes"),
                         {"churn": 20000, "build_table": 80000, "leak": 4096})
        log = run.path / capture["capture_path"]
        self.assertEqual(log.name, "dhat.capture.txt")
        self.assertIn("104,096 bytes in 121 blocks", log.read_text())
        self.assertEqual(log.with_name("dhat.out").stat().st_mode, log.stat().st_mode)
        self.assertEqual(load_json(log.with_name("dhat.out").read_text())["dhatFileVersion"], 2)

    def test_copy_mode(self):
        run = self.live(sample(), settings={"mode": "copy"})
        self.assertEqual(list(self.expect(run, "summary_written")["metrics"]),
                         ["copies", "copied_bytes"])
        self.assertEqual(by_leaf(run.stacks("dhat"), "copied_bytes")["build_table"], 80000)

    def test_ad_hoc_mode(self):
        run = self.live(sample(), settings={"mode": "ad-hoc"})
        self.assertEqual(self.expect(run, "summary_written")["metrics"],
                         {"events": 100, "units": 3000})

    def test_tables_of_waste(self):
        summary = self.live(traps(), "waste").summary("dhat")
        for table, size in ("short_lived", 400), ("never_read", 3000), ("barely_used", 10000):
            self.assertEqual([(row["site"].split()[0], row["allocated_bytes"])
                              for row in rows(summary, table)], [(f"site_{table}", size)])
        self.assertAlmostEqual(rows(summary, "barely_used")[0]["used"], 0.1)

    def test_waste_is_charged_to_the_users_own_code(self):
        summary = self.live(build("containers.cpp", "-O2", "-gdwarf-4")).summary("dhat")
        self.assertEqual([(row["site"].split("(")[0], row["caller"].split()[0], row["allocations"])
                          for row in rows(summary, "never_read") if row["allocations"] > 1],
                         [("site_parse", "main", 1000), ("site_index", "main", 100)])

    def test_closed_libraries_keep_their_names(self):
        self.assertEqual(self.sites(self.live(awkward("dlopen_reuse"))),
                         {"site_plugin_a": (10, 1000), "site_plugin_b": (20, 2000)})

    def test_deep_stacks_are_marked(self):
        run = self.live(awkward("deep_recursion"))
        self.expect(run, "summary_written", "truncated_stacks")
        self.assertEqual(self.sites(run), {"site_deep": (10, 1000), "site_small_stack": (10, 2000)})
        metrics = run.summary("dhat")["metrics"]  # of a program that starts a thread
        self.assertEqual([flags(metric) for metric in metrics.values()], [{"gated"}] * 6)

    def test_awkward_programs(self):
        answers = {"alloc_corners": (10, 4717), "cxx_new": (40, 8960), "outside_main": (15, 5500),
                   "abrupt_end": (1001, 68096), "output_flood": (1, 65536),
                   "own_sigprof": (5000, 320000), "cross_thread_free": (80000, None)}
        run = self.run_catalog({"defaults": {"runs": 0, "lanes": ["dhat"]}, "workloads": [
            {"name": name, "command": [awkward(name)], "gate": "none"} for name in answers]})
        for record in run.records:
            calls, size = answers.pop(record["name"])
            found = [figures for names, figures in run.stacks("dhat", record=record)
                     if any(name.startswith("site_") for name in names[:2])
                     and "exception" not in names[0]]
            self.assertEqual(sum(f["allocations"] for f in found), calls, record["name"])
            if size:
                self.assertEqual(sum(f["allocated_bytes"] for f in found), size, record["name"])
        self.assertEqual(answers, {})


class Processes(Dhat):
    def test_programs_under_a_shell_add_up(self):
        run = self.workload(shell=f"{sample()}; {awkward('abrupt_end')}; true")
        capture = self.expect(run, "summary_written", "peak_of_one_process")
        self.assertIn("104,096", (run.path / capture["capture_path"]).read_text())
        table = rows(run.summary("dhat"), "processes")
        self.assertEqual(capture["metrics"]["allocated_bytes"],
                         sum(row["allocated_bytes"] for row in table))
        self.assertEqual([(row["allocated_bytes"], row["note"]) for row in table
                          if not row["command"].startswith("/bin/sh")],
                         [(104096, "main"), (68096, "")])

    def test_a_shell_does_not_hide_a_smaller_peak(self):
        run = self.workload(shell=f"{traps()} claim 10 0; true")
        self.assertEqual(self.expect(run, "summary_written")["metrics"]["peak_bytes"], 10)

    def test_a_script_is_known_by_its_first_line(self):
        wrapper = self.script("my bin/wrapper", "#!/usr/bin/env sh", f"exec {sample()}")
        run = self.live("wrapper", env={"PATH": f"{wrapper.parent}:{os.environ['PATH']}"})
        self.assertEqual(self.allocations(run), 121)

    def test_a_static_binary_below_a_script(self):
        self.script("wrapper", "#!/bin/sh", sample("-static"), "true")
        self.expect(self.live("./wrapper"), "evidence_invalid", "static_binary")

    def test_a_program_is_found_from_the_folder_of_its_exec(self):
        self.write("my folder/app", sample("-static").read_bytes()).chmod(0o755)
        for command in (["sh", "-c", "cd 'my folder' && exec ./app"],
                        ["sh", "-c", "cd 'my folder'; ./app; true"],
                        ["env", "-C", "my folder", "./app"]):
            self.expect(self.live(*command), "evidence_invalid", "static_binary")
        self.script("my folder/wrapper", "#!/bin/sh", f"exec {sample()}")
        self.script("my folder/forking", "#!/bin/sh", "(true)", sample(), "true")
        for script in "./wrapper", "./forking":
            self.expect(self.live("env", "-C", "my folder", script), "summary_written")

    def test_env_in_a_scripts_first_line_loses_nothing(self):
        run = self.live(self.script("script", f"#!/usr/bin/env {sample()}"))
        self.assertEqual(self.allocations(run), 121)

    def test_a_static_binary_beside_the_measured_program(self):
        run = self.workload(shell=f"{sample('-static')}; {sample()}; true")
        self.expect(run, "summary_written", "static_binary")
        summary = run.summary("dhat")
        self.assertEqual([row["allocated_bytes"] for row in rows(summary, "processes")
                          if not row["command"].startswith("/bin/sh")], [None, 104096])
        self.assertIn("partial", flags(summary["metrics"]["allocations"]))

    def test_a_program_that_valgrind_is_told_to_skip(self):
        run = self.live("sh", "-c", f"{sample()}; true",
                        settings={"valgrind_args": "--trace-children=no"})
        self.expect(run, "summary_written", "processes_unmeasured")

    def test_the_files_of_the_process_that_did_the_work_are_the_main_ones(self):
        for way, pid_index in ("idle_child", 0), ("busy_child", 1):
            run = self.live(traps(), way)
            capture = self.expect(run, "summary_written", "peak_of_one_process")
            pid = rows(run.summary("dhat"), "processes")[pid_index]["pid"]
            self.assertIn(f"=={pid}==", (run.path / capture["capture_path"]).read_text())

    def test_work_before_an_exec_counts_in_a_cleared_environment(self):
        self.become_ordinary_user()
        run = self.live("env", "-i", self.reachable(awkward("exec_chain")))
        self.expect(run, "summary_written")
        self.assertEqual(self.sites(run), {"site_first": (10, 1000), "site_second": (20, 4000),
                                           "site_third": (30, 9000)})

    def test_the_peak_is_exact_only_where_threads_would_show(self):
        for program, depth, exact in [(sample(), 6, True), (sample(), 2, None),
                                      (awkward("deep_recursion"), 6, None)]:
            metrics = self.live(program, settings={"depth": depth}).summary("dhat")["metrics"]
            self.assertEqual(metrics["peak_bytes"].get("exact"), exact, (program, depth))

    def test_a_scripts_file_shows_its_shell(self):
        self.assert_script_file_is_a_launchers()

    def test_a_daemon_is_not_waited_for(self):
        run = self.live(awkward("daemon_left"), 600)
        self.assertIn("processes_left_behind", caveat_kinds(run.capture("dhat")))
        self.assertEqual(self.sites(run)["site_main"], (10, 1000))
        self.assertIn("partial", flags(run.summary("dhat")["metrics"]["allocations"]))
        for row in rows(run.summary("dhat"), "processes"):
            self.assertFalse(os.path.exists(f"/proc/{row['pid']}"))


class Endings(Dhat):
    def test_a_crash_keeps_its_figures(self):
        run = self.live(awkward("abrupt_end"), "segv", status=1)
        capture = self.expect(run, "summary_written", "workload_failed")
        self.assertEqual(capture["metrics"]["allocated_bytes"], 68096)

    def test_a_crash_that_a_shell_hides(self):
        run = self.workload(shell=f"{awkward('abrupt_end')} segv; true")
        self.assertIn("SIGSEGV", self.expect(run, "summary_written", "workload_failed")
                      ["caveat_message"])

    def test_sigterm_keeps_its_figures(self):
        run = self.live("sh", "-c", "kill -TERM $$", status=1)
        self.expect(run, "summary_written", "workload_failed")

    def test_sigkill(self):
        run = self.live(awkward("abrupt_end"), "kill", status=1, env={"TMPDIR": str(self.dir)})
        self.failed(run, "capture_missing", "signal 9")
        self.assertEqual(list(self.dir.glob("vgdb*")), [])

    def failed(self, run, kind, words):
        capture = run.capture("dhat")
        self.assertEqual((capture["state"], capture["caveat_kind"], capture["metrics"]),
                         ("tool_failed", kind, {}), capture["caveats"])
        self.assertIn(words, capture["caveat_message"])

    @unittest.skipUnless(platform.machine() == "x86_64", "needs x86-64")
    def test_avx512(self):
        self.failed(self.live(traps(), "avx512", status=None), "unsupported_instruction",
                    "-mno-avx512f")

    def test_pvalloc(self):
        self.failed(self.live(awkward("alloc_corners"), "pvalloc", status=None), "tool_aborted",
                    "call to pvalloc")

    def test_a_failing_new(self):
        self.failed(self.live(awkward("cxx_new"), "bad_alloc", status=None), "tool_aborted",
                    "new/new[] failed")

    def test_an_asan_build(self):
        program = build("awkward/abrupt_end.c", *FLAGS, "-fsanitize=address")
        self.failed(self.live(program, status=None), "sanitizer_build", "ASan")

    def test_a_setuid_program(self):
        program = self.reachable(sample())
        program.chmod(0o4755)
        for launcher in [], ["env"]:
            self.failed(self.live(*launcher, program, status=None), "setuid_binary", "a copy")

    def test_a_folder_that_goes_missing(self):
        run = self.run_lane("dhat", "sh", "-c", "exec rm -r run-*/workloads/*/dhat.processes")
        self.failed(run, "capture_missing", "folder")

    def test_a_full_disk(self):
        """Valgrind ignores failed writes, so what is left is an empty or cut file."""
        run = self.live("sh", "-c", f"trap '' XFSZ; ulimit -f 1; exec {sample()}")
        self.failed(run, "capture_unreadable", "room")

    def test_a_link_in_the_folder_is_not_followed(self):
        private = self.write("private", "")
        private.chmod(0o600)
        self.live("sh", "-c", f"cd run-*/workloads/*/dhat.processes; exec ln -s {private} $$.out")
        self.assertEqual(private.stat().st_mode & 0o777, 0o600)

    def test_an_option_that_valgrind_refuses(self):
        run = self.live("true", settings={"valgrind_args": "--no-such-option"}, status=None)
        self.failed(run, "capture_missing", "--no-such-option")

    def test_options_that_would_hide_the_logs(self):
        for word in "-q", "--log-file=x", "--tool=none", "1000":
            said = self.profrun("-l", "dhat", f"--set=dhat.valgrind_args={word}", "--", "true",
                                status=2).stderr
            self.assertIn(f"cannot hold `{word}`", said)

    def test_a_log_alone_is_enough(self):
        """The file goes to a name that the lane does not look for."""
        run = self.live(sample(), settings={"valgrind_args": "--dhat-out-file=/dev/null"})
        self.assertEqual(self.expect(run, "summary_written")["metrics"]["allocations"], 121)

    def test_no_valgrind(self):
        run = self.run_with("--runs", 2, "-l", "dhat", "--", sample(), env={"PATH": str(self.dir)})
        self.expect(run, "tool_missing", "tool_unavailable")
        self.assertEqual(len(run.record["executions"]), 2)


class Evidence(Dhat):
    def test_none_seen_against_the_workloads_count(self):
        run = self.live(traps(), "claim", 0, 4096)
        self.expect(run, "evidence_invalid", "allocator_traffic_unobserved")
        self.assertEqual(run.summary("dhat")["failure"], "allocator_traffic_unobserved")

    def test_a_small_gap_is_no_caveat(self):
        run = self.live(traps(), "claim", 1000, 4096)
        self.expect(run, "summary_written")
        self.assertEqual(values(run.summary("dhat"))["allocated_bytes"], 1000)

    def test_a_static_binary(self):
        for launcher in [], ["env"]:
            capture = self.expect(self.live(*launcher, sample("-static")), "evidence_invalid",
                                  "static_binary")
            self.assertIn("linked statically", capture["caveat_message"])
        self.expect(self.live(sample("-static"), settings={"mode": "copy"}), "evidence_invalid",
                    "static_binary")
        self.expect(self.live(traps("-static"), "claim", 10, 4096), "evidence_invalid",
                    "allocator_traffic_unobserved")

    def test_a_heap_that_is_a_sliver_of_the_memory(self):
        run = self.workload(command=[traps(), "arena"], runs=1, warmup=0)
        self.expect(run, "summary_written", "memory_outside_heap")
