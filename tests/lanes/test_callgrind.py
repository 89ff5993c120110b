"""The callgrind lane, on stored captures and under real valgrind."""
import gzip

from support import Run, awkward, build, load_json, need
from support.heap import CAPTURES, FLAGS, LaneScenario, by_leaf, flags, rows, sample, traps, values

CACHE = ["instructions", "data_reads", "data_writes", "l1_instruction_misses", "l1_read_misses",
         "l1_write_misses", "ll_instruction_misses", "ll_read_misses", "ll_write_misses"]


def costs(summary):
    return {row["function"]: (row["self_instructions"], row.get("total_instructions"))
            for row in rows(summary, "functions")}


class Captures(LaneScenario):
    lane = "callgrind"
    text = (CAPTURES / "callgrind.out").read_text()

    def test_self_and_inclusive_costs(self):
        summary = self.analyze("callgrind.out", "--top", 1000)
        self.assertEqual((values(summary), self.said), ({"instructions": 49972}, ""))
        self.assertEqual([costs(summary)[f] for f in ("main", "churn", "build_table", "leak")],
                         [(39, 32330), (2309, 17338), (335, 14716), (6, 157)])
        self.assertEqual(costs(summary)["(below main)"][1], 49972)
        self.assertEqual(sum(by_leaf(self.analyze_stacks("callgrind.out"),
                                     "instructions").values()), 49972)

    def test_costs_keep_their_lines(self):
        """A call's target moves no position, and another file's lines are not this file's."""
        path = self.write("c", "positions: instr line\nevents: Ir\nfl=a.c\nfn=f\n0x10 5 1\n"
                               "cfn=g\ncalls=1 +9 +3\n+2 -2 500\n+1 * 20\nfi=b.h\n+1 +5 300\n"
                               "fe=a.c\n+1 -3 4\ntotals: 325\n")
        self.analyze(path, "-o", self.dir / "out")
        profile = (self.dir / "out/callgrind.cost.profile.jsonl").read_text().splitlines()
        entries = list(map(load_json, profile))
        frames = [entry for entry in entries if "frame" in entry]
        self.assertEqual({frames[entry["stack"][0]].get("line"): entry["values"]
                          for entry in entries if "stack" in entry}, {5: [5], 3: [20], None: [300]})

    def test_two_position_columns(self):
        summary = self.analyze("callgrind_instr.out")
        self.assertEqual(values(summary),
                         dict(zip(CACHE, [14716, 4096, 3360, 25, 79, 1258, 25, 62, 1256])))
        self.assertEqual(costs(summary)["build_table"], (335, 14716))

    def test_cachegrind_orders_its_events_differently(self):
        summary = self.analyze("cachegrind.out")
        self.assertEqual(values(summary),
                         dict(zip(CACHE, [50431, 10807, 8731, 455, 227, 1386, 455, 199, 1382])))
        self.assertEqual(costs(summary)["churn"], (2209, None))

    def test_cachegrind_with_instructions_alone(self):
        path = self.write("c", "cmd: a\nevents: Ir\nfl=a.c\nfn=f\n1 5\n2 7\nsummary: 12\n")
        self.assertEqual(values(self.analyze(path)), {"instructions": 12})

    def test_the_events_of_other_profilers(self):
        """Their summaries are not sums: xdebug's is the peak of memory."""
        calls = "fl=a\nfn=it's\n1 30{}\n\nfn=main\n1 10\ncfn=it's\ncalls=1 0\n1 30\n"
        for head, more, tail, totals, scale in [
                ("creator: xdebug 3.2.0\nevents: Time_(10ns) Memory_(bytes)", " -64",
                 "summary: 99 999\n", {"time_ns": 400, "memory_growth_bytes": -64}, 10),
                ("creator: xdebug 2.9.8\nevents: Time Memory", " 64", "summary: 99 999\n",
                 {"time_ns": 40000, "memory_growth_bytes": 64}, 1000),
                ("event: ns : Nanoseconds\nevents: ns\nsummary: 39", "", "", {"time_ns": 40}, 1),
                ("events: Hits", "", "", {"samples": 40}, 1),
                ("events: Wall-Ticks", "", "", {"wall_ticks": 40}, 1)]:
            text = f"{head}\n{calls.format(more)}{tail}"
            summary = self.analyze(self.write("c.gz", gzip.compress(text.encode())))
            self.assertEqual((values(summary), self.said), (totals, ""))
            self.assertEqual([(row[0], *row[2:]) for row in summary["tables"]["functions"]["rows"]],
                             [("main", 10 * scale, 40 * scale), ("it's", 30 * scale, 30 * scale)])
            self.refused(text[:text.rindex("1 30")], "cut short")

    def test_names_that_must_stay_whole_and_apart(self):
        names = [("a.c", "helper"), ("b.c", "helper"), ("m.go", "main.coldStart"),
                 ("m.go", "main.part.Hash"), ("p.rs", "<for<'a> fn(&'a u8)>::call")]
        costs = "".join(f"fl={file}\nfn={name}\n1 5\n" for file, name in names)
        summary = self.analyze(self.write("c", f"events: Ir\n{costs}totals: 25\n"))
        self.assertCountEqual([(row["file"], row["function"])
                               for row in rows(summary, "functions")], names)

    def test_totals_win_over_the_summary(self):
        path = self.write("c", self.text.replace("summary: 49972", "summary: 5"))
        self.assertEqual(values(self.analyze(path)), {"instructions": 49972})

    def test_logs(self):
        self.assertEqual(values(self.analyze("callgrind.log")), {"instructions": 49972})
        self.assertEqual(values(self.analyze("cachegrind.log")), {"instructions": 50431})

    def test_the_assertion_that_go_trips_has_its_remedy(self):
        log = (CAPTURES / "callgrind.log").read_text()
        self.refused(log + "Callgrind: threads.c:247 (vgCallgrind_post_signal): Assertion "
                     "'sigNum == vgCallgrind_current_state.sig' failed.\n", "asyncpreemptoff=1")

    def test_bad_files_are_refused(self):
        self.refused("", "bad:1", "events:")
        self.refused(self.text[:self.text.index("fn=(186)\n")], "cut short")
        self.refused(self.text[:-3], "cut short")
        self.refused(self.text.replace("cfn=(212) churn", "cfn=(212)"), "bad:1088", "before")
        self.refused(self.text.replace("0 331", "0 3x1"), "bad:31", "not a count")
        self.refused(self.text.replace("events: Ir", "events:"), "bad:17", "names none")

    def test_limits(self):
        self.refused_by_size(self.text, 4 << 30)
        self.refused("events: Ir\nfn=f" + "'g" * 1025 + "\n", "bad:2", "limit of 1024")
        self.refused(f"events: Ir\nob={'x' * 4000000}\n" +
                     "".join(f"fn=f{i}\n" for i in range(100000)), "bad:137", "512 MiB")

    def test_a_file_that_holds_part_of_a_run(self):
        for name, old, new in [("c", "Program termination", "Client Request"),
                               ("c", "part: 1", "part: 2"),
                               ("c-01", "part: 1", "part: 1\nthread: 1"),
                               ("renamed", "part: 1", "part: 1\nthread: 2")]:
            self.analyze(self.write(name, self.text.replace(old, new)))
            self.assertIn("capture_truncated", self.said)

    def test_parts_add_up_whatever_the_command_holds(self):
        text = self.text.replace("./sample_static", "./app 'a\n5 lines\ntotals: 7'")
        self.assertEqual((values(self.analyze(self.write("c", text * 2))), self.said),
                         ({"instructions": 2 * 49972}, ""))

    def test_a_shell_is_not_passed_off_as_the_program(self):
        self.analyze(self.write("c", self.text.replace("./sample_static", "bash run")))
        self.assertIn("launcher_measured", self.said)


class Live(LaneScenario):
    lane = "callgrind"

    def setUp(self):
        super().setUp()
        need("valgrind")
        self.loop = build("counted_loop.c", *FLAGS)

    def count_into(self, folder, turns, env=None):
        self.write("catalog.yaml", f"workloads: [{{name: loop, command: [{self.loop}, {turns}], "
                   "runs: 0, lanes: [callgrind], threshold: 0.1%}]")
        self.profrun("-c", "catalog.yaml", "-o", folder, env=env)
        return self.expect(Run(self.dir / folder), "summary_written")["metrics"]["instructions"]

    def test_counts_repeat_in_another_folder_and_environment(self):
        noise = {f"NOISE_{i}": "x" * i for i in range(20)}
        self.assertEqual(self.count_into("a", 1000),
                         self.count_into("a folder with 1% more in its name", 1000, noise))

    def test_half_a_percent_fails_against_a_stored_run(self):
        stored = self.count_into("stored", 1000000)
        for turns, ratio, status, verdict in [(1005100, 1.005, 3, "worse"),
                                              (1000510, 1.0005, 0, "same")]:
            self.assertAlmostEqual(self.count_into(verdict, turns) / stored, ratio, places=3)
            process = self.profrun("compare", "stored", verdict, "--json", status=status)
            (row,) = [row for row in load_json(process.stdout)["rows"]
                      if row["metric"] == "instructions"]
            self.assertEqual((row["lane"], row["gated"], row["verdict"]),
                             ("callgrind", True, verdict))

    def test_collect_callers_and_caches(self):
        run = self.live(self.loop, 1000, settings={"collect": "descend", "callers": 20,
                                                   "cache_sim": "yes"})
        metrics = self.expect(run, "summary_written")["metrics"]
        self.assertEqual(list(metrics), CACHE)
        self.assertTrue(1000 < metrics["data_writes"] < 1020, metrics)
        summary = run.summary("callgrind")
        self.assertEqual(costs(summary)["descend"][1], metrics["instructions"])
        (stack,) = {tuple(names) for names, _ in run.stacks("callgrind") if names[0] == "spin"}
        self.assertEqual(stack[1], "descend")
        self.assertIn("main", stack)
        self.assertIn("glibc", [row["condition"] for row in rows(summary, "conditions")])

    def test_a_function_that_never_runs(self):
        self.expect(self.live(self.loop, settings={"collect": "absent"}), "evidence_invalid",
                    "nothing_collected")

    def test_threads_are_not_exact(self):
        for settings in ({}, {"collect": "site_deep"},
                         {"valgrind_args": "--toggle-collect=site_deep"}):
            self.expect(self.live(awkward("deep_recursion"), settings=settings), "summary_written",
                        "counts_may_vary")

    def test_a_static_program_is_exact_only_where_threads_would_show(self):
        program = sample("-static", "-s")
        self.expect(self.live(program), "summary_written")
        run = self.live("env", program)
        self.expect(run, "summary_written", "counts_may_vary")
        self.assertNotIn("exact", run.summary("callgrind")["metrics"]["instructions"])
        self.expect(self.live("env", program, settings={"valgrind_args": "--separate-threads=yes"}),
                    "summary_written")

    def test_a_scripts_file_shows_its_shell(self):
        self.assert_script_file_is_a_launchers()

    def test_counts_with_caches_repeat_in_another_working_folder(self):
        """PWD moves the other variables among the cache lines, which only the misses show."""
        def counts(folder):
            (self.dir / folder).mkdir()
            return self.live(self.loop, settings={"cache_sim": "yes"},
                             cwd=self.dir / folder).capture("callgrind")["metrics"]
        short, long = counts("a"), counts("a" * 100)
        for name in CACHE:
            self.assertAlmostEqual(short[name], long[name], delta=8 * name.endswith("misses"))

    def test_the_environment_is_passed_on_and_its_conditions_are_noted(self):
        run = self.live("printenv", "LD_LIBRARY_PATH", "OTHER",
                        env={"LD_LIBRARY_PATH": "/my/lib", "OTHER": "x"})
        self.assertEqual((run.path / run.record["stdout_path"]).read_text(), "/my/lib\nx\n")
        self.assertIn({"condition": "LD_LIBRARY_PATH", "value": "/my/lib"},
                      rows(run.summary("callgrind"), "conditions"))
        self.assertNotIn("conditions_differ", self.profrun("compare", run.path, run.path).stderr)
        other = self.live("printenv", "LD_LIBRARY_PATH", "OTHER",
                          env={"LD_LIBRARY_PATH": "/my/lib:/more", "OTHER": "x"})
        self.assertRegex(self.profrun("compare", run.path, other.path, status=None).stderr,
                         r"conditions_differ: .* The runs differ in LD_LIBRARY_PATH, which")

    def test_keep_env_adds_no_fillers(self):
        for keep, has_fillers in ("no", True), ("yes", False):
            run = self.live("printenv", settings={"keep_env": keep})
            self.assertEqual("_profrun_pad=" in (run.path / run.record["stdout_path"]).read_text(),
                             has_fillers)

    def test_random_numbers_and_a_polled_clock_are_not_exact(self):
        for way, kinds in [("random", ["counts_may_vary"]), ("poll_clock", ["counts_may_vary"]),
                           ("seed_by_time", ["counts_may_vary"]),
                           ("seed_by_pid", ["counts_may_vary"]), ("seed_by_constant", []),
                           ("waste", [])]:
            run = self.live(traps(), way)
            self.expect(run, "summary_written", *kinds)
            self.assertEqual(flags(run.summary("callgrind")["metrics"]["instructions"]),
                             {"gated"} if kinds else {"gated", "exact"})
