"""profrun bisect, on real git repositories."""
from signal import SIGKILL, SIGTERM

from support import load_json, need
from support.commits import BROKEN, Commits
from support.comparing import report

PROGRAM = """%s
#include <stdlib.h>
static void *volatile block;
__attribute__((noinline)) static void work(void)
{
    free(block = malloc(20000));
    %s
}
int main(void) { work(); return 0; }
"""
REPORTER = r"""#include <stdio.h>
#include <stdlib.h>
__attribute__((destructor)) static void report(void)
{
    fputs("{\"name\":\"op\",\"ns_per_op\":%d}\n", fopen(getenv("PROFRUN_BENCH_JSONL"), "a"));
}
"""


class Bisect(Commits):
    def bisect(self, commits, *args, status=0, lanes=("-l", "none"), **keys):
        self.write_catalog(**keys)
        document = self.document("bisect", commits[0], commits[-1], *args, *lanes, status=status)
        self.assert_no_tree_is_left()
        return document

    def test_one_step_with_one_build_for_each_commit_and_the_checkout_left_alone(self):
        commits = self.commits(*[100] * 5, *[150] * 4)
        self.git("bisect", "start", commits[-1], commits[0])
        self.write("my project/cost", "uncommitted")

        def state():
            return [self.git("bisect", "log"), self.git("rev-parse", "HEAD"), self.git("diff")]
        before = state()
        result = self.bisect(commits, cleanup='echo cleaned >>"$LOG"; rm {scratch}/built')
        self.assertEqual([result[key] for key in ("result", "commit", "candidates", "ratio")],
                         ["commit", commits[5], [commits[5]], 1.5])
        self.assertEqual(self.log(), [commits[i] for i in (0, 8, 4, 6, 5)] + ["cleaned"] * 5)
        self.assertEqual(result["builds"], 5)
        self.assertEqual(state(), before)
        self.assertEqual(load_json((self.repo / result["directory"] / "bisect.json").read_text()),
                         result)

    def test_ends_that_are_the_same_or_better_exit_1(self):
        commits = self.commits(100, 200, 100, 50)
        for last in 2, 3:
            result = self.bisect(commits[:last + 1], status=1)
            self.assertEqual((result["result"], result["commit"], result["candidates"]),
                             ("none", None, []))

    def test_commits_that_do_not_build_leave_a_range(self):
        commits = self.commits(100, 100, BROKEN, BROKEN, 150, 150)
        result = self.bisect(commits)
        self.assertEqual((result["result"], result["commit"], result["candidates"]),
                         ("range", None, commits[2:5]))
        self.assertEqual(set(result["skipped"]), set(commits[2:4]))
        self.assertEqual(len(self.log()), len(set(self.log())))

    def test_two_steps_of_a_rate(self):
        commits = self.commits(200, 200, 150, 150, 100)
        result = self.bisect(commits, better={"ns_per_op": "higher"})
        self.assertEqual((result["result"], result["commit"]), ("steps", commits[2]))
        self.assertEqual([step["commit"] for step in result["steps"]], [commits[2], commits[4]])

    def test_a_drift(self):
        commits = self.commits(*range(1000, 1070, 8))
        result = self.bisect(commits)
        self.assertEqual((result["result"], result["commit"], result["candidates"]),
                         ("drift", None, commits[1:]))

    def test_a_step_that_was_undone_is_not_the_answer(self):
        commits = self.commits(100, 100, 300, 300, 300, 100, 100, 150, 150)
        result = self.bisect(commits)
        self.assertEqual((result["result"], result["commit"], result["undone"]),
                         ("commit", commits[7], [commits[2]]))

    def test_a_figure_that_was_zero(self):
        commits = self.commits(0, 0, 0, 64)
        result = self.bisect(commits)
        self.assertEqual((result["commit"], result["ratio"]), (commits[3], None))

    def merged(self, *branch):
        good = self.commit({"cost": 100, "a": 1, "b": 1})
        self.git("checkout", "-b", "side")
        side = [self.commit(files) for files in branch]
        self.git("checkout", "main")
        self.commit({"a": 2})
        self.git("merge", "side")
        return good, side, self.git("rev-parse", "HEAD")

    def test_a_merge_is_followed_into_its_branch(self):
        good, side, merge = self.merged({"b": 2}, {"cost": 150}, {"b": 3})
        result = self.bisect([good, merge])
        self.assertEqual((result["commit"], result["steps"][0]["merged_by"]), (side[1], merge))
        self.assertEqual(self.bisect([side[0], merge])["commit"], side[1])

    def test_a_merge_whose_sides_are_slow_only_together(self):
        good, _, merge = self.merged({"b": 2})
        result = self.bisect([good, merge], shell=report(
            ns_per_op="$((100 + 50 * ($(cat a) - 1) * ($(cat b) - 1)))"))
        self.assertEqual((result["commit"], result["steps"][0]["kind"]), (merge, "merge"))

    def test_a_branch_is_not_blamed_for_what_it_took_from_the_main_line(self):
        good = self.commit({"a": 100, "b": 0})
        self.git("checkout", "-b", "side")
        self.commit({"c": 1})
        self.git("checkout", "main")
        first = self.commit({"a": 150})
        self.git("checkout", "side")
        self.git("merge", "main")
        second = self.commit({"b": 50})
        self.git("checkout", "main")
        self.git("merge", "--no-ff", "side")
        result = self.bisect([good, "HEAD"], setup="echo $(($(cat a) + $(cat b))) >{scratch}/built")
        self.assertEqual([step["commit"] for step in result["steps"]], [first, second])

    def test_the_figure_that_moved_most_unless_one_is_named(self):
        commits = [self.commit({"cost": cost, "other": other})
                   for cost, other in [(100, 10), (110, 10), (110, 20)]]
        keys = {"gate": ["ns_per_op", "other_ns"],
                "shell": report(ns_per_op="$(cat cost)", other_ns="$(cat other)")}
        self.assertEqual(self.bisect(commits, **keys)["commit"], commits[2])
        named = self.bisect(commits, "--metric", "ns_per_op", **keys)
        self.assertEqual(named["commit"], commits[1])

    def test_old_commits_get_the_benchmark_from_the_working_tree(self):
        commits = self.commits(100, 150, 150)
        self.write("my project/bench/run", report(ns_per_op="$(cat cost)"))
        self.write_catalog(shell="sh bench/run")
        refused = self.in_repo("bisect", commits[0], "HEAD", status=2)
        self.assertRegex(refused.stderr, "(?s)cannot be measured at GOOD.*from_working_tree")
        result = self.bisect(commits, shell="sh bench/run", from_working_tree=["bench/"])
        self.assertEqual(result["commit"], commits[1])

    def test_a_process_that_setup_leaves_is_there_for_every_comparison(self):
        commits = self.commits(100, 100, 150)
        result = self.bisect(commits, setup="sleep 100 & echo $! >pid", cleanup="kill $(cat pid)",
                             shell="kill -0 $(cat pid) && " + report(ns_per_op="$(cat cost)"))
        self.assertEqual(result["commit"], commits[2])

    def interrupt(self, commits, signal, hook, **keys):
        """Sends the signal from a hook of the fourth build. Gives the search's arguments."""
        stop = (f'[ -z "$STOP" ] || ! grep -q {commits[6]} "$LOG" || '
                f'{{ kill -{signal.value} $(cat "$STOP"); sleep 60; }}')
        setup = 'git rev-parse HEAD >>"$LOG"; cp cost {scratch}/built'
        self.write_catalog(**{hook: f"{setup}; {stop}" if hook == "setup" else stop}, **keys)
        arguments = "bisect", commits[0], commits[-1], "-l", "none"
        launcher = self.write("launcher", f'#!/bin/sh\necho $$ >"$STOP"; exec {self.program} "$@"')
        launcher.chmod(0o755)
        program, self.program = self.program, launcher
        self.in_repo(*arguments, status=-signal if signal == SIGKILL else 128 + signal,
                     env={**self.env, "STOP": str(self.dir / "pid")})
        self.program = program
        return arguments

    def resume(self, signal, hook, expected_builds, **keys):
        commits = self.commits(*[100] * 5, *[150] * 4)
        arguments = self.interrupt(commits, signal, hook, **keys)
        resumed = self.document(*arguments)
        self.assertEqual(resumed["commit"], commits[5])
        self.assertEqual(self.log(), [commits[i] for i in expected_builds])
        self.assert_no_tree_is_left()
        return arguments, resumed

    def test_an_interrupted_search_goes_on_with_its_builds(self):
        arguments, resumed = self.resume(SIGTERM, "prepare", (0, 8, 4, 6, 5))
        self.assertNotEqual(self.document(*arguments)["directory"], resumed["directory"])

    def test_a_killed_search_builds_again_only_what_was_half_built(self):
        self.resume(SIGKILL, "setup", (0, 8, 4, 6, 6, 5))

    def test_a_cleanup_runs_at_an_interruption_so_its_build_is_not_kept(self):
        self.resume(SIGTERM, "prepare", (0, 8, 4, 6, 0, 6, 8, 5, 4), cleanup="rm {scratch}/built")

    def test_another_benchmark_file_starts_a_new_search(self):
        commits = self.commits(*[100] * 5, *[150] * 4)
        self.write("my project/factor", "1")
        arguments = self.interrupt(commits, SIGTERM, "prepare", from_working_tree=["factor"],
                                   shell=report(ns_per_op="$(($(cat cost) * $(cat factor)))"))
        self.write("my project/factor", "2")
        self.assertEqual(self.document(*arguments)["overall"]["baseline_value"], 200)
        self.assert_no_tree_is_left()

    def test_the_function_and_the_line_that_moved(self):
        slow = "free(block = malloc(30000));"
        commits = [self.commit({"app.c": PROGRAM % parts}, subject) for parts, subject in
                   [(("", ""), "start"), (("\n\n", slow), "slow <down>")]]
        self.write_catalog(setup=f"{need('gcc')} -O1 -gdwarf-4 app.c -o app", shell="exec ./app")
        text = self.in_repo("bisect", *commits, "--metric", "memory.allocated_bytes").stdout
        self.assertIn(f"{commits[1][:10]} slow <down>", text)
        self.assertRegex(text, r"\+29.3 KiB +work.*\n.*app\.c:9 +free\(block = malloc\(30000")
        self.assertNotIn("(20000)", text)

    def test_an_edited_line_moved_by_the_difference(self):
        commits = [self.commit({"app.c": PROGRAM % (gap, f"free(block = malloc({size}));")})
                   for gap, size in [("", 1000), ("\n\n", 9000)]]
        result = self.bisect(commits, "--metric", "memory.allocated_bytes", lanes=(),
                             setup=f"{need('gcc')} -O1 -gdwarf-4 app.c -o app", shell="exec ./app")
        (line,) = result["steps"][0]["changes"][0]["lines"]
        self.assertEqual((line["line"], line["difference"]), (9, 8000))

    def test_a_count_that_varies_a_little_is_probed_with_one_execution(self):
        work = """FILE *turns = fopen("turns", "a"); fputc(0, turns); srand(1);
                  free(block = malloc(%d + ftell(turns) %% 3 * 50000));"""
        commits = [self.commit({"app.c": PROGRAM % ("#include <stdio.h>", work % size)})
                   for size in (10**7, 10**7, 2 * 10**7)]
        result = self.bisect(commits, "--metric", "memory.allocated_bytes", lanes=(),
                             setup=f"{need('gcc')} app.c -o app", shell="exec ./app",
                             threshold="30%")
        self.assertEqual(result["commit"], commits[2])
        ends, probe = (max(row["candidate_runs"] for row in load_json(path.read_text())["rows"])
                       for path in sorted(self.repo.glob("profrun-out/*/000[12]-*/comp*.json")))
        self.assertGreater(ends, 2)
        self.assertEqual(probe, 1)

    def test_instructions_show_what_moved_in_a_program_too_short_to_sample(self):
        slow = "for (int i = 0; i < 9000; i++) block = 0;"
        commits = [self.commit({"app.c": PROGRAM % (REPORTER % cost, work)})
                   for work, cost in [("", 100), (slow, 150)]]
        need("valgrind")
        result = self.bisect(commits, setup=f"{need('gcc')} -O1 -gdwarf-4 app.c -o app",
                             shell="exec ./app", lanes=())
        change = result["steps"][0]["changes"][0]
        self.assertEqual((change["function"], change["lines"][0]["text"]), ("work", slow))

    def test_bad_usage_builds_nothing(self):
        commits = self.commits(100, 150)
        self.write_catalog()
        for args, message in [(commits[:1], "name two commits"),
                              (commits[::-1], "not an ancestor"),
                              (["HEAD", "main"], "the same commit"),
                              (["v9", "HEAD"], "there is no commit 'v9'"),
                              ([*commits, "-r", 3], "--runs"),
                              ([*commits, "-o", "."], "neither a new or empty folder")]:
            self.assertIn(message, self.in_repo("bisect", *args, status=2).stderr)
        self.assertFalse((self.dir / "log").exists())
