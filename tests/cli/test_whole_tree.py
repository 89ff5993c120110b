"""The plain figures cover every process of a workload, or are left out."""
import os

from support import Scenario, build, caveat_kinds

MIB = 1 << 20


class WholeTree(Scenario):
    def setUp(self):
        super().setUp()
        self.children = self.reachable(build("children.c"))

    def measure(self, mode, status=0, **keys):
        workload = {"name": mode, "runs": 1, "command": [self.children, mode], **keys}
        record = self.run_catalog({"workloads": [workload]}, status=status).record
        return record, {name: figure["median"] for name, figure in record["metrics"].items()}

    def assert_mib(self, value, wanted):
        """The programs' own code and stacks come on top."""
        self.assertGreaterEqual(value, wanted * MIB)
        self.assertLess(value, (wanted + 5) * MIB)

    def test_one_process_needs_no_other_execution(self):
        record = self.run_with("-r", 3, "--warmup", 0, "--", "true").record
        self.assertEqual(record["metrics"]["tree_memory_bytes"], record["metrics"]["max_rss_bytes"])
        self.assertEqual({"several_processes", "memory_executions"} & set(record), set())

    def test_workers_add_up_and_break_a_budget(self):
        self.become_ordinary_user()
        record, figures = self.measure("workers", 3, budgets={"tree_memory_bytes": "32MiB"})
        self.assert_mib(figures["tree_memory_bytes"], 64)
        self.assert_mib(figures["max_rss_bytes"], 16)
        self.assertTrue(record["several_processes"])
        self.assertIn("several_processes", caveat_kinds(record))
        self.assertNotIn("memory_executions", record)

    def test_workers_whose_first_thread_has_exited_count(self):
        self.assert_mib(self.measure("no_main")[1]["tree_memory_bytes"], 64)

    def test_a_chain_of_execs_does_not_hide_the_figure(self):
        script = "for i in $(seq 40); do env env env env true; done"
        record = self.run_with("-r", 1, "--", "sh", "-c", script).record
        self.assertGreaterEqual(record["metrics"]["tree_memory_bytes"]["median"],
                                record["metrics"]["max_rss_bytes"]["median"])

    def test_what_is_shared_or_not_held_at_once_counts_once(self):
        for mode, wanted in ("sharing", 32), ("vfork", 32), ("in_turn", 16):
            with self.subTest(mode):
                record, figures = self.measure(mode)
                self.assert_mib(figures["tree_memory_bytes"], wanted)
                self.assertTrue(record["several_processes"])

    def check_borrowed_and_copied_memory(self):
        for mode, wanted in ("spawning", 32), ("spawning_without_main", 32), ("rewriting", 80):
            with self.subTest(mode):
                self.assert_mib(self.measure(mode)[1]["tree_memory_bytes"], wanted)

    def test_memory_that_a_child_borrows_counts_once_and_its_copies_count(self):
        self.check_borrowed_and_copied_memory()

    def test_borrowed_memory_is_told_from_copies_without_kcmp(self):
        self.deny("kcmp")
        self.check_borrowed_and_copied_memory()

    def test_with_no_warmup_memory_gets_an_untimed_execution(self):
        record, figures = self.measure("workers", warmup=0, runs=2)
        self.assert_mib(figures["tree_memory_bytes"], 64)
        self.assertEqual((len(record["executions"]), len(record["memory_executions"])), (2, 1))

    def test_a_command_that_was_to_run_once_runs_once(self):
        record, figures = self.measure("workers", warmup=0, prepare="echo >> count")
        self.assertEqual((self.dir / "count").read_text(), "\n")
        self.assertNotIn("tree_memory_bytes", figures)
        self.assertIn("several_processes", caveat_kinds(record))

    def test_a_warmup_that_is_unlike_the_timed_executions_does_not_count(self):
        script = "[ -e warm ] || { : > warm; ./children sharing; exit; }; ./children in_turn; true"
        record, figures = self.measure("", command=["sh", "-c", script], name="w",
                                       budgets={"tree_memory_bytes": "24MiB"})
        self.assert_mib(figures["tree_memory_bytes"], 16)

    def test_a_gate_on_it_gets_a_value_in_every_round(self):
        record, _ = self.measure("in_turn", runs=2, gate=["tree_memory_bytes"])
        for execution in record["executions"]:
            self.assert_mib(execution["tree_memory_bytes"], 16)

    def test_a_budget_is_measured_when_nothing_is_timed(self):
        _, figures = self.measure("workers", runs=0, lanes=["memory"],
                                  budgets={"tree_memory_bytes": "80MiB"})
        self.assert_mib(figures["tree_memory_bytes"], 64)

    def test_a_budget_on_what_the_kernel_discards_is_not_evaluated(self):
        record, _ = self.measure("ignored", 1, warmup=0, budgets={"max_rss_bytes": "1GiB"})
        self.assertEqual([(budget["broken"], budget["reason"]) for budget in record["budgets"]],
                         [(False, "usage_discarded")])

    def test_an_orphan_counts(self):
        _, figures = self.measure("orphan", warmup=0)
        self.assertGreaterEqual(figures["user_ns"] + figures["system_ns"], 99e6)
        self.assert_mib(figures["max_rss_bytes"], 16)

    def test_what_the_kernel_discards_is_left_out(self):
        for mode, warmup in ("ignored", 1), ("ignored", 0), ("brief", 0), ("nocldwait", 1):
            with self.subTest(mode=mode, warmup=warmup):
                record, figures = self.measure(mode, warmup=warmup)
                self.assertEqual(set(figures) - {"tree_memory_bytes"}, {"wall_ns"})
                self.assertNotIn("user_ns", record["executions"][0])
                self.assertIn("usage_discarded", caveat_kinds(record))
                if warmup:
                    self.assert_mib(figures["tree_memory_bytes"], 16)


class Input(Scenario):
    def count_lines(self, **options):
        run = self.run_with("-r", 2, "--", "sh", "-c", "wc -l >> counts", **options)
        counts = (self.dir / "counts").read_text().split()
        (self.dir / "counts").unlink()
        return counts, caveat_kinds(run.info)

    def test_a_redirected_file_reaches_every_execution_even_if_deleted(self):
        path = self.write("in {x}.txt", "line\n" * 300)
        with open(path) as lines:
            self.assertEqual(self.count_lines(stdin=lines), (["300"] * 3, []))
            path.unlink()
            self.assertEqual(self.count_lines(stdin=lines), (["300"] * 3, []))
            lines.seek(5)
            self.assertEqual(self.count_lines(stdin=lines), (["0"] * 3, ["stdin_not_passed"]))

    def test_a_pipe_is_said_not_to_be_passed_on_unless_it_is_empty(self):
        for content, kinds in (b"line\n", ["stdin_not_passed"]), (b"", []):
            reader, writer = os.pipe()
            os.write(writer, content)
            os.close(writer)
            with open(reader) as pipe:
                self.assertEqual(self.count_lines(stdin=pipe), (["0"] * 3, kinds))

    def test_a_catalog_keeps_its_own_stdin(self):
        with open(self.write("in.txt", "line\n")) as lines:
            run = self.run_catalog({"workloads": [{"name": "w", "command": "wc -l"}]}, stdin=lines)
        self.assertEqual((run.path / run.record["stdout_path"]).read_text(), "0\n")
