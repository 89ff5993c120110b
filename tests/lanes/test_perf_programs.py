"""The perf lane on short tasks, other toolchains, and code that is hard to find again."""
import gzip
import math
import os
import re
import subprocess
from pathlib import Path

from support import BUILD, WORKLOADS, build, need
from support.sampled import Sampled, shapes


def library(letter, *flags):
    return build("stack_shapes_library.c", "-O2", "-shared", "-fPIC", f"-DLEAF=leaf_{letter}",
                 *flags, name=f"lib{letter}.so")


class EitherMethod:
    def sample(self, *command, **settings):
        super().sample(*command, method=self.method, **settings)

    def assert_whole(self, *calls):
        self.assert_about_ms(self.under(*calls, "main", column="cpu_ns"), 120)
        self.assertNotIn("module_unreadable", self.caveats)

    def test_short_threads_and_processes_are_sampled_from_their_start(self):
        for kind in (), ("processes",):
            with self.subTest(kind):
                self.sample(shapes(), "short_tasks", *kind)
                first, then = (self.under(name, column="cpu_ns") for name in ("set_up", "serve"))
                chance = 3.5 * math.sqrt(0.2 * 0.8 / self.metrics["samples"])
                self.assertAlmostEqual(first / (first + then), 0.2, delta=0.03 + chance)

    def test_code_that_was_moved_onto_other_pages(self):
        self.sample(shapes(), "remapped")
        self.assert_whole("burn", "remapped")

    def test_a_program_started_by_the_loader(self):
        headers = subprocess.check_output([need("readelf"), "-l", shapes()], text=True)
        self.sample(re.search(r"interpreter: (.*)\]", headers)[1], shapes(), "after_exec")
        self.assert_whole("burn", "after_exec")

    def test_a_library_that_is_deleted_afterwards(self):
        self.sample("sh", "-c", 'cp "$1" gone.so; "$0" libraries ./gone.so; rm gone.so', shapes(),
                    library("a"))
        self.assert_whole("leaf_a", "work", "libraries")

    def test_two_files_with_no_build_id_at_one_path(self):
        self.sample("sh", "-c", 'for each; do cp $each one.so; "$0" libraries ./one.so; done',
                    shapes(), *(library(letter, "-Wl,--build-id=none") for letter in "ab"))
        for leaf in "leaf_a", "leaf_b":
            self.assert_whole(leaf, "work", "libraries")

    def test_a_program_that_exists_only_in_its_own_mounts(self):
        (self.dir / "inside").mkdir()
        self.sample(need("unshare"), "-m" if os.geteuid() == 0 else "-rm", "sh", "-c",
                    'mount -t tmpfs none inside && cp "$0" inside/app && inside/app after_exec',
                    shapes())
        self.assert_whole("burn", "after_exec")


class Timers(EitherMethod, Sampled):
    method = "timer"


class Events(EitherMethod, Sampled):
    method = "events"

    def test_uneven_samples_are_ranked_by_time_and_a_blind_spot_is_reported(self):
        self.sample("sh", "-c", '"$0" after_exec; "$0" short_tasks', shapes())
        self.assert_whole("burn", "after_exec")
        columns = self.result.summary("perf")["profiles"]["cpu"]["columns"]
        self.assertEqual([column["name"] for column in columns], ["cpu_ns", "samples"])
        self.sample(shapes(), "short_tasks", adaptive="no")
        self.assertIn("150 threads and processes", self.message("short_tasks"))

    def test_frequent_switches_cost_off_cpu_time_only_with_a_caveat(self):
        self.sample(shapes(), "ping_pong")
        self.assertNotEqual("frequent_switches" in self.caveats or "lost_records" in self.caveats,
                            "off_cpu_ns" in self.metrics)
        (used,) = self.capture["executions"]
        self.assertLess(self.metrics["cpu_ns"], 1.5 * (used["user_ns"] + used["system_ns"]))
        self.assertGreater(self.metrics["cpu_ns"] + self.metrics["unsampled_kernel_ns"], 150e6)
        self.sample(shapes(), "ping_pong", adaptive="no")
        self.assertNotIn("frequent_switches", self.caveats)

    def test_go_has_whole_stacks_with_and_without_its_symbols(self):
        env = {**os.environ, "GOCACHE": str(BUILD / "tests/built/go-cache"), "HOME": str(self.dir)}
        for name, flags in ("stripped", ["-ldflags=-s -w"]), ("shares", []):
            subprocess.run([need("go"), "build", *flags, "-o", self.dir / name,
                            WORKLOADS / "go_shares.go"], env=env, check=True)
        self.sample(self.dir / "stripped")
        self.assertLess(self.metrics["truncated_stacks"], 0.5 * self.metrics["samples"])
        self.assertIn("link Go without -s and -w", self.message("guessed_callers"))
        self.sample(self.dir / "shares")
        self.assertLess(self.metrics["truncated_stacks"], 0.2 * self.metrics["samples"])
        self.assertNotIn("guessed_callers", self.caveats)
        self.assertNotIn("-fasynchronous", str(self.capture["caveats"]))
        for function in "main.coldStart", "main.coldPath", "main.part.Hash", "main.warm":
            self.assertGreater(self.under(function, "main.main", "runtime.main"), 10)

    def test_kernel_functions_are_named_and_their_addresses_are_not_stored(self):
        self.sample(shapes(), "system_calls")
        with open("/proc/kallsyms") as symbols:
            shown = any(int(line.split()[0], 16) for line in symbols)
        named = [row for row in self.table("functions")
                 if row["module"] == "[kernel]" and row["function"] != "[kernel]"]
        self.assertEqual(bool(named), shown and not self.metrics["unsampled_kernel_ns"])
        if named:
            self.assertGreater(self.share("vfs_read"), 0.8)
        capture = self.result.path / self.capture["capture_path"]
        self.assertNotRegex(gzip.decompress(capture.read_bytes()), rb'"offset":\d{19}')
        self.assertFalse(list(Path(capture).parent.glob("*kernel-map")))

    def test_rings_are_only_for_cpus_that_can_be_used(self):
        shim = self.reachable(build("possible_cpus.c", "-O2", "-shared", "-fPIC", "-ldl"))
        program = self.reachable(shapes())
        self.become_user_with_no_locked_memory()
        run = self.run_lane("perf", program, "after_exec", settings={"min_samples": 0}, env={
            "LD_PRELOAD": str(shim), "ASAN_OPTIONS": "verify_asan_link_order=0"})
        self.assertEqual(run.capture("perf")["state"], "summary_written")

    def test_a_workload_that_widens_its_affinity_is_still_sampled(self):
        first, *others = sorted(os.sched_getaffinity(0))
        self.process_options["preexec_fn"] = lambda: os.sched_setaffinity(0, {first})
        self.sample(need("taskset"), "-c", str((others or [first])[-1]), shapes(), "after_exec")
        self.assert_whole("burn", "after_exec")
