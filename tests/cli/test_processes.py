"""No hang and no stray process, whatever the workload or the user does."""
import json
import os
import pty
import signal
import subprocess
import time
from pathlib import Path

from support import WORKLOADS, Run, Scenario, awkward, caveat_kinds, need
from support.processes import marked, start, survivors, wait_until

# Ignores TERM, and leaves a grandchild that does the same in a session of its own.
STUBBORN = "trap '' TERM; (setsid sleep 600 &); touch started; sleep 600"


class Processes(Scenario):
    def tearDown(self):
        self.assertEqual(survivors(self), [])

    def run_one(self, status=0, **keys):
        return self.run_catalog({"workloads": [{"name": "w", "runs": 1, "warmup": 0, **keys}]},
                                status=status, env=marked(self))

    def test_every_awkward_program_runs(self):
        others = {"dlopen_plugin", "sensitive"}  # a library, and one that needs a mode
        names = sorted({p.stem for p in WORKLOADS.glob("awkward/*.c*")} - others)
        run = self.run_catalog({"workloads": [{"name": n, "command": [awkward(n)]} for n in names]},
                               "-r", 1, env=marked(self))
        self.assertEqual([r["name"] for r in run.records if r["status"] == "ok"], names)

    def test_a_daemon_is_reaped_and_reported_and_not_waited_for(self):
        record = self.run_one(command=[awkward("daemon_left"), "600"]).record
        self.assertIn("processes_left_behind", caveat_kinds(record))

    def test_a_flood_is_capped(self):
        run = self.run_one(command=[awkward("output_flood")])
        self.assertEqual(caveat_kinds(run.record).count("output_truncated"), 2)
        kept = (run.path / run.record["stdout_path"]).read_bytes()
        self.assertIn(b"[profrun: %d bytes left out]" % (31 << 20), kept)
        self.assertLess(len(kept), (1 << 20) + 100)

    def test_an_endless_flood_still_times_out(self):
        self.assertEqual(self.run_one(1, command="yes", timeout="200ms").record["status"],
                         "timed_out")

    def test_a_crash_has_a_signal_and_no_exit_code(self):
        record = self.run_one(1, command=[awkward("abrupt_end"), "segv"]).record
        self.assertEqual((record["exit_code"], record["executions"][0]["signal"]), (None, 11))

    def test_a_timeout_ends_the_whole_tree(self):
        record = self.run_one(1, shell=STUBBORN, timeout="500ms", hook_timeout="1min",
                              cleanup="touch cleaned").record
        self.assertTrue(record["executions"][0]["timed_out"])
        self.assertTrue((self.dir / "cleaned").exists())

    def test_term_comes_before_kill(self):
        self.run_one(1, shell="trap 'touch polite; exit' TERM; sleep 600 & wait", timeout="1s")
        self.assertTrue((self.dir / "polite").exists())

    def test_stop_after_counts_as_ok(self):
        record = self.run_one(command="sleep 600", stop_after="100ms", stop_signal="INT").record
        self.assertEqual((record["status"], record["executions"][0]["signal"]), ("ok", 2))

    def test_a_server_from_setup_lives_until_cleanup(self):
        record = self.run_one(setup="(head -c 3000000 /dev/zero; touch up; sleep 600) &",
                              shell="until [ -e up ]; do sleep 0.01; done", timeout="1min").record
        self.assertIn("processes_left_behind", caveat_kinds(record))

    def test_the_workload_starts_with_default_signals_and_only_three_descriptors(self):
        run = self.run_one(command="grep -E 'Sig(Blk|Ign)' /proc/self/status")
        masks = (run.path / run.record["stdout_path"]).read_text().split()[1::2]
        self.assertEqual([int(mask, 16) & 0x7fffffff for mask in masks], [0, 0])
        run = self.run_one(command="ls /proc/self/fd")
        self.assertEqual((run.path / run.record["stdout_path"]).read_text().split(), list("0123"))

    def test_pinning_and_address_randomisation(self):
        cpu = max(os.sched_getaffinity(0))
        run = self.run_one(shell="cat /proc/self/personality; grep _allowed_list /proc/self/status",
                           cpus=[cpu], aslr=False)
        words = (run.path / run.record["stdout_path"]).read_text().split()
        self.assertEqual((words[0], words[2]), ("00040000", str(cpu)))
        self.assertEqual(run.record["acquisition"]["cpus"], [cpu])

    def start_stubborn(self, env=None):
        self.write("c.yaml", f"""
            workloads:
              - {{name: done, command: "true"}}
              - {{name: stuck, shell: "{STUBBORN}", cleanup: touch cleaned}}
              - {{name: never, command: "true"}}""")
        process = start(self, "-c", "c.yaml", "-o", "out", env=env)
        wait_until((self.dir / "started").exists)
        return process

    def test_ctrl_c_cleans_up_and_keeps_finished_records(self):
        process = self.start_stubborn()
        process.send_signal(signal.SIGINT)
        self.assertEqual(process.wait(60), 130)
        run = Run(self.dir / "out")
        self.assertEqual([r["status"] for r in run.records], ["ok", "interrupted"])
        self.assertEqual(run.info["status"], "interrupted")
        self.assertTrue((self.dir / "cleaned").exists())

    def test_workloads_and_their_files_go_when_the_runner_is_killed(self):
        temporary = self.dir / "tmp"
        temporary.mkdir()
        process = self.start_stubborn({"TMPDIR": str(temporary)})
        self.assertEqual(len(list(temporary.iterdir())), 1)
        process.kill()
        wait_until(lambda: not survivors(self) and not list(temporary.iterdir()))
        self.assertEqual(Run(self.dir / "out").record["name"], "done")

    def test_the_bar_is_only_for_terminals(self):
        self.assertNotIn("\r", self.profrun("-r", 1, "--", "true").stderr)
        terminal, line = pty.openpty()
        subprocess.run([self.program, "-r", "2", "--", "sleep", "0.3"], cwd=self.dir, stderr=line,
                       stdout=subprocess.DEVNULL, env={**os.environ, "TERM": "xterm"}, check=True)
        os.close(line)
        with open(terminal, "rb", buffering=0) as screen:
            self.assertRegex(screen.read(65536).decode(), "█+░+ 0/1  about 0:\\d\\d left")

    def test_an_out_of_memory_kill_is_told_from_a_crash(self):
        # The kernel's count is a file of our own, in a mount namespace of our own.
        private = [need("unshare"), "--mount", *(["--map-root-user"] if os.geteuid() else [])]
        if subprocess.run([*private, "true"], stderr=subprocess.DEVNULL).returncode:
            self.skipTest("mount namespaces are not allowed")
        group = Path("/proc/self/cgroup").read_text().split("0::")[1].strip()
        events = f"/sys/fs/cgroup{group}/memory.events"
        self.write("c.yaml", json.dumps({"workloads": [
            {"name": "killed", "shell": "kill -KILL $$"},
            {"name": "starved", "shell": 'echo oom_kill 1 > "$EVENTS"; kill -KILL $$'}]}))
        script = ('mount -t tmpfs none /sys/fs/cgroup && mkdir -p "${EVENTS%/*}" && '
                  'echo oom_kill 0 > "$EVENTS" && exec "$0" -c c.yaml -o out')
        subprocess.run([*private, "sh", "-c", script, self.program], cwd=self.dir,
                       env={**os.environ, "EVENTS": events}, capture_output=True)
        self.assertEqual(["out_of_memory" in caveat_kinds(record)
                          for record in Run(self.dir / "out").records], [False, True])


def state_of(pid):
    return Path(f"/proc/{pid}/stat").read_text().rpartition(") ")[2][0]


class Paused(Scenario):
    """The workload's first execution waits until it is let go, and later ones end at once."""

    def tearDown(self):
        self.assertEqual(survivors(self), [])

    def begin(self, *flags, script=""):
        self.write("hold", "")
        script += """echo $$ $PPID >> pids
                     [ $(wc -l < pids) != 1 ] || while [ -e hold ]; do sleep 0.02; done"""
        # In a group of its own, as under a shell: the kernel stops no orphaned group.
        process = start(self, "--warmup", 0, "-o", "out", *flags, "--", "sh", "-c", script,
                        process_group=0)
        pids = self.dir / "pids"
        wait_until(lambda: pids.exists() and pids.read_text().endswith("\n"))
        return process, *map(int, pids.read_text().split())

    def finish(self, process):
        """Gives the record, and how often the workload ran."""
        (self.dir / "hold").unlink()
        self.assertEqual(process.wait(60), 0)
        return Run(self.dir / "out").record, (self.dir / "pids").read_text().count("\n")

    def test_ctrl_z_pauses_the_workload_and_its_execution_is_repeated(self):
        process, workload, _ = self.begin("-r", 1, "--timeout", "2s")
        process.send_signal(signal.SIGTSTP)
        # A shell that has just called vfork waits in the kernel for its stopped child.
        wait_until(lambda: state_of(process.pid) == "T" and state_of(workload) in "TD")
        time.sleep(2)
        process.send_signal(signal.SIGCONT)
        record, count = self.finish(process)
        self.assertEqual((record["status"], len(record["executions"]), count), ("ok", 1, 2))
        self.assertLess(record["metrics"]["wall_ns"]["max"], 2e9)

    def test_sigstop_under_a_lane_repeats_its_capture(self):
        process, _, _ = self.begin("-r", 0, "-l", "memory")
        process.send_signal(signal.SIGSTOP)
        wait_until(lambda: state_of(process.pid) == "T")
        process.send_signal(signal.SIGCONT)
        record, count = self.finish(process)
        self.assertEqual((len(record["captures"][0]["executions"]), count), (1, 2))

    def test_a_stopped_keeper_still_passes_signals_on(self):
        process, _, keeper = self.begin("-r", 1)
        os.kill(keeper, signal.SIGSTOP)
        process.terminate()
        self.assertEqual(process.wait(60), 143)

    def test_a_keeper_that_is_stopped_every_time_gives_no_time(self):
        run = self.run_with("-r", 1, "--", "sh", "-c", "kill -STOP $PPID", status=1)
        self.assertIn("stopped and continued", run.record["failure"]["message"])

    def test_a_killed_keeper_leaves_nothing(self):
        process, _, keeper = self.begin("-r", 1, script="(setsid sh -c 'sleep 600 & wait' &); ")
        os.kill(keeper, signal.SIGKILL)
        self.assertEqual(process.wait(60), 1)
        self.assertIn("profrun-keeper", process.stderr.read())
