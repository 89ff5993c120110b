"""--slurm against a real, private Slurm of two nodes, on the loopback address only.

`make check-slurm` runs this in network and host name namespaces of its own.
"""
import json
import os
import shutil
import signal
import socket
import subprocess
import tempfile
import unittest
from pathlib import Path

from support import Run, Scenario, caveat_kinds, need
from support.processes import start, wait_until

CONFIGURATION = """
ClusterName=profrun
SlurmctldHost={host}(127.0.0.1)
SlurmctldPort={ports[0]}
CommunicationParameters=NoInAddrAny,NoCtldInAddrAny
SlurmUser=root
AuthType=auth/munge
AuthInfo=socket={home}/munge.socket
StateSaveLocation={home}/state
SlurmdSpoolDir={home}/spool-%n
SlurmctldPidFile={home}/slurmctld.pid
SlurmdPidFile={home}/slurmd-%n.pid
ProctrackType=proctrack/linuxproc
TaskPlugin=task/none
AccountingStorageType=accounting_storage/none
JobAcctGatherType=jobacct_gather/none
MpiDefault=none
MailProg=/bin/true
ReturnToService=2
SelectType=select/cons_tres
SlurmdParameters=config_overrides
SchedulerParameters=batch_sched_delay=0,sched_interval=1,sched_min_interval=0
NodeName=n1 NodeHostname={host} NodeAddr=127.0.0.1 Port={ports[1]} CPUs=2
NodeName=n2 NodeHostname={host} NodeAddr=127.0.0.1 Port={ports[2]} CPUs=2
PartitionName=all Nodes=n1,n2 Default=YES State=UP
"""


def free_port():
    with socket.socket() as probe:
        probe.bind(("127.0.0.1", 0))
        return probe.getsockname()[1]


def slurm(*words):
    return subprocess.run(words, capture_output=True, text=True).stdout


def setUpModule():
    if os.geteuid() != 0:
        raise unittest.SkipTest("slurmd needs root")
    if "UP" in slurm("ip", "link", "show", "lo"):
        raise AssertionError("this changes the host's name: run it by `make check-slurm`")
    home = Path(tempfile.mkdtemp(prefix="profrun-slurm-"))
    unittest.addModuleCleanup(shutil.rmtree, home)
    home.chmod(0o755)

    def serve(*words):
        with open(home / "daemons.log", "ab") as log:
            daemon = subprocess.Popen([need(words[0]), *words[1:]], stdout=log, stderr=log,
                                      stdin=subprocess.DEVNULL)
        unittest.addModuleCleanup(daemon.wait)
        unittest.addModuleCleanup(daemon.terminate)

    (home / "munge.key").touch(0o600)
    (home / "munge.key").write_bytes(os.urandom(128))
    serve("munged", "--foreground", f"--socket={home}/munge.socket", f"--key-file={home}/munge.key",
          f"--pid-file={home}/munge.pid", f"--seed-file={home}/munge.seed")
    wait_until((home / "munge.socket").exists)
    # Slurm binds the address that the host's name resolves to, so in a namespace of our own the
    # host is called localhost.
    subprocess.run(["ip", "link", "set", "lo", "up"], check=True)
    # With 127.0.0.1 alone, getaddrinfo takes IPv4 for unconfigured.
    subprocess.run(["ip", "address", "add", "127.0.0.2/8", "dev", "lo"], check=True)
    socket.sethostname("localhost")
    (home / "slurm.conf").write_text(CONFIGURATION.format(
        host="localhost", home=home, ports=[free_port() for _ in range(3)]))
    os.environ["SLURM_CONF"] = str(home / "slurm.conf")
    serve("slurmctld", "-D")
    for node in ("n1", "n2"):
        serve("slurmd", "-D", "-N", node)
    try:
        wait_until(lambda: slurm("sinfo", "-hN", "-o%T").split() == ["idle", "idle"])
    except AssertionError:
        raise AssertionError((home / "daemons.log").read_text()[-3000:])


class Slurm(Scenario):
    def use(self, script, **keys):
        self.write("it's 100%.yaml", json.dumps({"workloads": [
            {"name": "w", "params": {"n": list(range(5))}, "runs": 1, "warmup": 0, "shell": script,
             "setup": "echo {n} >> log", **keys}]}))
        return "-c", "it's 100%.yaml"

    def test_the_array_gives_what_a_local_run_gives(self):
        need("valgrind")
        args = self.use('echo "$SLURM_JOB_NAME $SLURM_ARRAY_TASK_ID"; [ {n} != 3 ]', lanes=["dhat"])
        local = self.run_with(*args, status=1)
        process = self.profrun(*args, "-o", "a %j b", "--slurm", 3, "--sbatch-arg=--job-name=mine",
                               status=1)
        run = Run(self.dir / "a %j b", process)

        def outline(run):
            return [(r["index"], r["status"], run.summary("dhat", r)["state"]) for r in run.records]
        self.assertEqual(outline(run), outline(local))
        self.assertEqual([(run.path / r["stdout_path"]).read_text() for r in run.records],
                         [f"mine {task}\n" for task in (1, 2, 3, 1, 2)])
        self.assertEqual({p.name for p in run.path.iterdir()} - {"shards"},
                         {p.name for p in local.path.iterdir()})
        for each in run, local:
            self.assertIn("4 ok, 1 not ok; results in", each.stdout)
        (job,) = run.info["slurm_jobs"]
        self.assertIn(f"[5/5] Slurm job {job}", run.stderr)
        self.assertIn("OverSubscribe=NO", slurm("scontrol", "show", "job", job))

    def test_a_killed_task_resumes_where_it_was(self):
        run = self.run_with(*self.use(
            "[ {n} != 2 ] || ! mkdir hit || { scancel ${SLURM_ARRAY_JOB_ID}_1; sleep 60; }"),
            "--slurm", 2)
        self.assertEqual([r["status"] for r in run.records], ["ok"] * 5)
        self.assertEqual(sorted((self.dir / "log").read_text().split()), list("012234"))
        self.assertEqual(len(run.info["slurm_jobs"]), 2)

    def test_a_task_that_keeps_failing_is_reported(self):
        run = self.run_with(*self.use(
            "[ {n} != 3 ] || { scancel ${SLURM_ARRAY_JOB_ID}_2; sleep 60; }"),
            "--slurm", 2, status=1)
        self.assertEqual(run.info["status"], "incomplete")
        self.assertIn("slurm_task_failed", caveat_kinds(run.info))
        self.assertEqual([r["index"] for r in run.records if r["status"] == "ok"], [0, 1, 2, 4])

    def test_ctrl_c_cancels_the_array_and_resume_completes_it(self):
        args = (*self.use("[ {n} != 2 ] || ! mkdir hit || sleep 600"), "-o", "out", "--slurm", 2)
        process = start(self, *args, env={"SQUEUE_NAMES": "other", "SCANCEL_NAME": "other",
                                          "SBATCH_WAIT": "1"})
        wait_until((self.dir / "hit").exists)
        process.send_signal(signal.SIGINT)
        self.assertEqual(process.wait(90), 130)
        self.assertEqual(slurm("squeue", "-h"), "")
        self.profrun(*args, "--resume")
        run = Run(self.dir / "out")
        self.assertEqual([r["status"] for r in run.records], ["ok"] * 5)
        self.assertEqual(run.info["caveats"], [])

    def three_tasks_on_two_nodes(self):
        """The third waits until `hold` is gone."""
        self.write("hold", "")
        args = (*self.use(": > up{n}; while [ -e hold ]; do sleep 0.1; done"), "-o", "out",
                "--slurm", 3)
        process = start(self, *args)
        wait_until(lambda: len(list(self.dir.glob("up*"))) == 2)
        return args, process

    def test_resuming_when_a_task_never_started(self):
        args, process = self.three_tasks_on_two_nodes()
        process.send_signal(signal.SIGINT)
        self.assertEqual(process.wait(90), 130)
        self.assertFalse((self.dir / "out/shards/3").exists())
        (self.dir / "hold").unlink()
        self.profrun(*args, "--resume")
        self.assertEqual([r["status"] for r in Run(self.dir / "out").records], ["ok"] * 5)

    def test_a_commit_while_a_task_waits_costs_only_a_caveat(self):
        commit = ["git", "-c", "user.name=t", "-c", "user.email=t@localhost", "commit", "-qm", "c",
                  "--allow-empty"]
        for words in ["git", "init", "-q"], commit:
            subprocess.run(words, cwd=self.dir, check=True)
        _, process = self.three_tasks_on_two_nodes()
        subprocess.run(commit, cwd=self.dir, check=True)
        (self.dir / "hold").unlink()
        self.assertEqual(process.wait(90), 0)
        run = Run(self.dir / "out")
        self.assertEqual((len(run.records), caveat_kinds(run.info)), (5, ["mixed_checkouts"]))

    def test_a_task_that_found_another_catalog_is_named_and_can_be_repeated(self):
        args, process = self.three_tasks_on_two_nodes()
        catalog = self.dir / args[1]
        original = catalog.read_text()
        catalog.write_text(original.replace('"runs": 1', '"runs": 2'))
        (self.dir / "hold").unlink()
        self.assertIn("shards/3 found another catalog", process.communicate(timeout=90)[1])
        self.assertEqual(process.returncode, 1)
        catalog.write_text(original)
        shutil.rmtree(self.dir / "out/shards/3")
        self.profrun(*args, "--resume")
        self.assertEqual([len(r["executions"]) for r in Run(self.dir / "out").records], [1] * 5)

    def test_what_sbatch_refuses_is_passed_on(self):
        process = self.profrun(*self.use(": {n}"), "--slurm", 2, "--sbatch-arg=--partition=absent",
                               status=1)
        self.assertIn("invalid partition", process.stderr)

    def test_it_says_why_tasks_wait(self):
        process = start(self, *self.use(": {n}"), "--slurm", 2, "--sbatch-arg=--hold")
        self.assertIn("0 running, 2 waiting (JobHeldUser)", process.stderr.readline())
        process.send_signal(signal.SIGINT)
        self.assertEqual(process.wait(90), 130)

    def test_what_could_not_be_followed_is_never_submitted(self):
        args = self.use(": {n}")
        for flag, said in (("-Mother", "another cluster"), ("--wait", "waits by itself")):
            self.assertIn(said, self.profrun(*args, "--slurm", 2, f"--sbatch-arg={flag}",
                                             status=2).stderr)
        piped = self.profrun("-c", "/dev/stdin", "--slurm", 2, status=2, stdin=None,
                             input=(self.dir / args[1]).read_text())
        self.assertIn("from a pipe", piped.stderr)
        self.assertFalse((self.dir / "profrun-out").exists())
