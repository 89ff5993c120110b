"""The memory lane's search for lost blocks, against known answers and against memcheck."""
import re
import subprocess

from support import WORKLOADS, caveat_kinds, load_json, need
from support.heap import by_leaf
from support.memory_tracer import Tracer, library, program, under

# For each scene of lost.c: the bytes that are lost directly, and indirectly.
LOST = {"shapes": (300, 10300), "last_block": (24, 0), "holders": (64, 0),
        "threads": (3 * 96 + 128, 0), "busy_threads": (144, 0), "forks": (160 + 192, 0),
        "exit_in_a_call": (224, 0), "exit_inside_libc": (224, 0), "protected_page": (16, 0),
        "broken_pipe": (48, 0), "terminated_child": (80, 0), "ended_threads": (3 * 256, 0),
        "exit_in_coroutine": (40, 0), "last_coroutine_returns": (40, 0),
        "thread_in_coroutine": (40, 0), "exit_on_signal_stack": (40, 0),
        "exit_after_own_switch": (40, 0), "thread_after_own_switch": (40, 0),
        "signal_over_stale_pointers": (56, 0), "thread_with_wide_register": (40, 0),
        "held_by_epoll": (40, 0), "packed_pointers": (40, 0)}


def lost(name):
    return program("lost.c"), name


class Search(Tracer):
    def assert_lost(self, run, directly, indirectly):
        metrics = self.expect(run, "summary_written")["metrics"]
        self.assertEqual(metrics["lost_bytes"], directly + indirectly)
        stacks = run.stacks("memory", "lost")
        self.assertEqual(by_leaf(stacks, "directly_lost_bytes"), {"site_lost": directly})
        self.assertEqual(by_leaf(stacks, "lost_bytes"), {"site_lost": directly + indirectly})

    def compare(self, old, new, status):
        """Gives the row of lost_bytes, for two scenes."""
        run = self.run_catalog({
            "variants": {"old": {"vars": {"scene": old}}, "new": {"vars": {"scene": new}}},
            "workloads": [{"name": "leak", "command": lost("{scene}"), "runs": 0,
                           "lanes": ["memory"]}]}, status=status)
        rows = load_json((run.path / "comparison.json").read_text())["rows"]
        (row,) = (row for row in rows if row["metric"] == "lost_bytes")
        return row

    def assert_withheld(self, run, cause):
        capture = run.capture("memory")
        self.assertNotIn("lost_bytes", capture["metrics"])
        self.assertIn("leaked_bytes", capture["metrics"])
        (message,) = [caveat["message"] for caveat in capture["caveats"]
                      if caveat["kind"] == "lost_blocks_unknown"]
        self.assertIn(cause, message)


class Found(Search):
    def test_each_scene(self):
        for name, expected in LOST.items():
            with self.subTest(name):
                self.assert_lost(self.live(*lost(name)), *expected)

    def test_a_switch_of_stacks_where_ptrace_is_denied(self):
        self.deny("ptrace")
        for name in "exit_after_own_switch", "exit_in_coroutine", "exit_in_a_call", "shapes":
            with self.subTest(name):
                self.assert_lost(self.live(*lost(name)), *LOST[name])

    def test_memcheck_agrees(self):
        for name in "shapes", "holders", "threads":
            said = subprocess.run([need("valgrind"), *lost(name)], capture_output=True, text=True,
                                  check=True).stderr.replace(",", "")
            counts = re.findall(r"(?:definitely|indirectly) lost: (\d+)", said)
            self.assertEqual(tuple(map(int, counts)), LOST[name], name)

    def test_under_other_allocators(self):
        for names in ["libjemalloc.so.2"], ["libmimalloc.so.2", "libmimalloc.so.3"]:
            for name in "shapes", "holders", "threads", "ended_threads", "forks":
                with self.subTest(names[0], scene=name):
                    self.assert_lost(self.live(*under(library(*names), *lost(name))), *LOST[name])

    def test_as_an_ordinary_user(self):
        self.become_ordinary_user()
        self.assert_lost(self.live(self.reachable(program("lost.c")), "threads"), *LOST["threads"])

    def test_at_a_stop_signal_that_is_not_handled(self):
        run = self.workload(command=list(map(str, lost("server"))), ready="test -e ready",
                            load="true")
        self.assertEqual(run.capture("memory")["metrics"]["lost_bytes"], 240)
        self.assertEqual(caveat_kinds(run.capture("memory")), ["includes_startup"])

    def test_it_is_gated_and_said_in_words(self):
        summary = self.live(*lost("shapes")).summary("memory")
        self.assertTrue(summary["metrics"]["lost_bytes"]["gated"])
        self.assertEqual(summary["metrics"]["lost_blocks"]["value"], 103)
        self.assertRegex(" ".join(summary["findings"]),
                         "at least 10.4 KiB lost in 103 blocks: all .*site_lost")

    def test_a_loss_that_is_hidden_leaves_what_is_printed_true(self):
        said = self.profrun("-o", "run", "--runs", 0, "-l", "memory", "--",
                            *lost("stale_pointer_in_a_block")).stdout
        self.assertRegex(said, r"live at exit \(leaked_bytes\) +152 B")
        self.assertRegex(said, r"lost, at least \(lost_bytes\) +0 B")
        said = self.profrun("export", "run", "--format", "markdown").stdout
        self.assertIn("(lost, at least) 0 B", said)

    def test_the_words_add_up_the_calls_of_one_line(self):
        self.assertRegex(str(self.live(*lost("two_calls_on_one_line")).summary("memory")),
                         r"300 B lost in 2 blocks: all allocated by `two_calls_on_one_line \(")

    def test_a_first_leak_fails_the_gate_and_is_named(self):
        row = self.compare("nothing", "last_block", status=3)
        self.assertEqual((row["verdict"], row["changes"][0]["function"]), ("worse", "site_lost"))

    def test_nothing_is_lost_in_real_programs(self):
        sql = (WORKLOADS / "inserts.sql").read_text().replace("400000", "1000")
        for command in ([need("sqlite3"), ":memory:", f".read {self.write('a.sql', sql)}"],
                        [need("lua5.4"), "-e", "t = {} for i = 1, 999 do t[i] = {i} end os.exit()"],
                        [need("/usr/bin/python3"), "-c", "import json, os; os._exit(0)"]):
            run = self.live(*command, env={"PYTHONMALLOC": "malloc"})
            metrics = run.capture("memory")["metrics"]
            self.assertEqual(metrics["lost_bytes"], 0, command)
            self.assertGreater(metrics["leaked_bytes"], 0)

    def test_nothing_is_lost_in_redis(self):
        run = self.workload(
            command=[str(need("redis-server")), "--bind", "127.0.0.1", "--port", "{port}",
                     "--save", ""],
            ready="redis-cli -p {port} ping",
            load="redis-benchmark -p {port} -t set,lpush -r 5000 -n 5000 -P 50 -q")
        capture = run.capture("memory")
        self.assertEqual(capture["metrics"]["lost_bytes"], 0)
        self.assertNotIn("heap_anomalies", caveat_kinds(capture))


class Withheld(Search):
    def test_a_process_that_is_killed(self):
        run = self.live(*lost("killed_child"))
        self.assertTrue(run.summary("memory")["metrics"]["lost_bytes"]["partial"])
        self.assertIn("without a call to exit", run.capture("memory")["caveats"][0]["message"])

    def test_a_killed_process_does_not_take_it_out_of_the_gate(self):
        self.assertTrue(self.compare("killed_child", "killed_child", status=1)["gated"])

    def test_a_fork_that_bypasses_libc(self):
        self.assert_withheld(self.live(*lost("raw_fork")), "use fork")

    def test_threads_where_ptrace_is_denied(self):
        self.deny("ptrace")
        self.assert_withheld(self.live(*lost("thread_after_own_switch")), "allow ptrace")

    def test_a_process_that_cannot_be_read(self):
        self.become_ordinary_user()
        run = self.live(self.reachable(program("lost.c")), "secretive")
        self.assert_withheld(run, "PR_SET_DUMPABLE")
        self.assertNotIn("resident_peak_bytes", run.capture("memory")["metrics"])

    def test_a_runtime_that_hides_its_pointers(self):
        self.assert_withheld(self.live(need("node"), "-e", ""), "hides its pointers")
