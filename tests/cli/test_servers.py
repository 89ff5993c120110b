"""Workloads with a `load`, and `figures`. Every server listens on the loopback address only."""
import json
import os
import shutil
import signal
import socket
import struct
import subprocess
import sys
import tempfile
import time

from support import BUILD, Run, build, caveat_kinds, need
from support.lanes import LaneScenario
from support.processes import marked, start, survivors, wait_until

REDIS = ["redis-server", "--bind", "127.0.0.1", "--port", "{port}", "--save", ""]
PING = "redis-cli -p {port} ping"
NGINX = """daemon %s; worker_processes 3; pid nginx.pid; error_log stderr; events {}
http { access_log off; client_body_temp_path .; proxy_temp_path .; fastcgi_temp_path .;
       uwsgi_temp_path .; scgi_temp_path .;
       server { listen 127.0.0.1:{port}; return 200 "hello"; } }"""
# A server with no socket. It is ready once it has made the file `up`.
FAKE = {"shell": ": > up; exec sleep 600", "ready": "test -e up", "reset": "rm -f up"}
# Another, whose two threads do little but wake each other.
RALLY = """
#include <fcntl.h>
#include <linux/filter.h>
#include <linux/seccomp.h>
#include <pthread.h>
#include <sys/prctl.h>
#include <unistd.h>
int there[2], back[2];
void *answer(void *unused) { for (char b; read(there[0], &b, 1);) write(back[1], &b, 1); return 0; }
int main(int argc, char **argv)
{
    pthread_t thread;
    pipe(there), pipe(back), close(creat("up", 0600)), pthread_create(&thread, 0, answer, 0);
#ifdef FILTER
    struct sock_filter allow = BPF_STMT(BPF_RET | BPF_K, SECCOMP_RET_ALLOW);
    prctl(PR_SET_NO_NEW_PRIVS, 1, 0, 0, 0);
    prctl(PR_SET_SECCOMP, SECCOMP_MODE_FILTER, &(struct sock_fprog){ 1, &allow });
#endif
#ifdef JAIL
    if (argc > 1)
        chroot(argv[1]);
#endif
    for (char b = 0; write(there[1], &b, 1);)
        read(back[0], &b, 1);
}
"""


class Servers(LaneScenario):
    def tearDown(self):
        self.assertEqual(survivors(self), [])

    def serve(self, *args, status=0, top=None, **keys):
        workload = {"name": "w", "runs": 1, "warmup": 0, **keys}
        return self.run_catalog({**(top or {}), "workloads": [workload]}, *args, status=status,
                                env=marked(self))

    def failure(self, **keys):
        failure = self.serve(status=1, **keys).record["failure"]
        return failure["step"], failure["message"], failure["stderr_tail"]

    def file(self, run, name):
        return (run.path / run.record["artifact_root"] / name).read_text()

    def nginx(self, daemon):
        program = shutil.which("nginx") or need("/usr/sbin/nginx")
        return {"command": [program, "-p", "{scratch}", "-c", "nginx.conf", "-e", "stderr"],
                "setup": f"echo '{NGINX % daemon}' > {{scratch}}/nginx.conf"}


class Real(Servers):
    def test_the_wait_lane_names_the_fsync_of_redis(self):
        need("redis-server")
        # The build folder is on a disk, where the temporary one may be in memory.
        data = self.enterContext(tempfile.TemporaryDirectory(dir=BUILD))
        run = self.serve(runs=0, lanes=["wait"], ready=PING,
                         command=[*REDIS, "--dir", data, "--appendonly", "yes",
                                  "--appendfsync", "always"],
                         load="redis-benchmark -p {port} -t set -n 1500 -c 1 --csv")
        path = run.stacks("wait", "critical_path")
        self.assertTrue([stack for stack, _ in path if stack[0].startswith("[fsync appendonly.aof")
                         and "flushAppendOnlyFile" in stack], path)
        in_main = sum(values["wall_ns"] for stack, values in path if "aeMain" in stack)
        in_background = sum(values["wall_ns"] for stack, values in path
                            if stack[0].startswith(("[condition", "[futex")))
        self.assertLess(in_background, in_main / 10)

    def test_the_slower_of_two_redis_configurations_exits_3(self):
        need("redis-server")
        # A hash that stays a list is searched from its start for every field, whatever the disk.
        run = self.serve(
            status=3, runs=8,
            top={"variants": {"table": {"vars": {"most": 1}}, "list": {"vars": {"most": 99999}}}},
            command=[*REDIS, "--hash-max-listpack-entries", "{most}"], ready=PING,
            load="redis-benchmark -p {port} -t hset -r 99999999 -n 6000 -P 1000 -c 1 --csv",
            figures={"requests_per_sec": '^"HSET","([0-9.]+)"', "p99_ms": '"([0-9.]+)","[0-9.]+"$'},
            gate=["requests_per_sec", "p99_ms"])
        table, listed = (r["benchmarks"]["rows"][0]["metrics"] for r in run.records)
        self.assertGreater(table["requests_per_sec"]["median"],
                           2 * listed["requests_per_sec"]["median"])
        self.assertLess(2 * table["p99_ms"]["median"], listed["p99_ms"]["median"])
        self.assertEqual(run.records[0]["argv"][4], "{port}")

    def test_perf_takes_timers_for_a_server_that_events_would_slow(self):
        need("redis-server")
        self.install("probe")
        probe = {"facts": "plain.switches_per_s"}

        def sample(command=REDIS, **options):
            run = self.serve(command=command, ready=PING,
                             load="redis-benchmark -p {port} -t set -n 4000 -c 1 --csv",
                             lanes={"probe": probe, "perf": {"min_samples": 0, **options}},
                             gate=[])
            tools = {c["tool"] for r in run.records for c in r["captures"] if c["kind"] == "perf"}
            return run, tools

        run, tools = sample()
        rate = int(run.summary("probe")["tables"]["told"]["rows"][-1][1])
        # The server sleeps at about every request. How often that is depends on the host's load.
        switches = rate * run.record["metrics"]["wall_ns"]["median"] / 1e9
        self.assertTrue(400 < switches < 12000, switches)
        self.assertEqual(tools, {"cpu-timer" if rate > 10000 else "perf_event_open"})
        if rate > 10000:
            self.assertIn("frequent_switches", caveat_kinds(run.capture("perf")))
        self.assertNotIn("timer_fallback", caveat_kinds(run.capture("perf")))
        self.assertEqual(sample(method="events")[1], {"perf_event_open"})
        # Timers might not reach what a launcher starts.
        self.assertEqual(sample(["env", "-i", shutil.which("redis-server"), *REDIS[1:]])[1],
                         {"perf_event_open"})
        # With a pipeline it hardly switches, and both variants must be sampled alike.
        variants = {"one": {"vars": {"p": 1}}, "all": {"vars": {"p": 4000}}}
        run = self.serve(command=REDIS, ready=PING, gate=[], top={"variants": variants},
                         lanes={"perf": {"min_samples": 0}},
                         load="redis-benchmark -p {port} -t set -n 4000 -c 1 -P {p}; sleep 0.05")
        self.assertEqual([r["captures"][0]["tool"] for r in run.records], ["perf_event_open"] * 2)

    def test_perf_keeps_events_for_a_server_that_timers_would_fail(self):
        for flag in "-fsanitize=address", "-DJAIL", "-DFILTER":
            with self.subTest(flag):
                program = build(self.write("rally.c", RALLY), "-w", "-pthread", flag)
                run = self.serve(command=[str(program)], ready=FAKE["ready"], reset=FAKE["reset"],
                                 load="sleep 0.2", lanes={"perf": {"min_samples": 0}})
                self.assertEqual(run.capture("perf")["tool"], "perf_event_open")

    def test_nginx_with_several_workers(self):
        need("curl")
        run = self.serve(**self.nginx("off"), warmup=1,
                         load="curl -sf --noproxy '*' 'http://127.0.0.1:{port}/[1-20]'")
        self.assertEqual(self.file(run, "stdout.txt"), "hello" * 20)
        metrics = run.record["metrics"]
        self.assertTrue(run.record["several_processes"])
        self.assertGreater(metrics["user_ns"]["median"] + metrics["system_ns"]["median"], 0)
        self.assertGreaterEqual(metrics["tree_memory_bytes"]["median"],
                                metrics["max_rss_bytes"]["median"])

    def test_the_wait_lane_follows_a_worker_of_nginx(self):
        need("curl")
        get = "curl -sf --noproxy '*' 'http://127.0.0.1:{port}/'"
        run = self.serve(**self.nginx("off"), runs=0, lanes=["wait"],
                         load=f"{get} && sleep 0.3 && {get}")
        rows = run.summary("wait")["tables"]["processes"]["rows"]
        self.assertEqual(len(rows), 4)
        self.assertIn("'nginx: worker process'", [row[-1] for row in rows])
        self.assertIn("[socket]", {stack[0] for stack, _ in run.stacks("wait", "wall")})

    def test_a_daemon_is_told_to_stay_in_the_foreground(self):
        _, message, _ = self.failure(**self.nginx("on"), ready="false", load="true")
        self.assertIn("must stay in the foreground", message)

    def test_a_server_that_holds_the_port_gets_no_load(self):
        with socket.socket() as probe:
            probe.bind(("127.0.0.1", 0))
            port = str(probe.getsockname()[1])
        other = subprocess.Popen([need("redis-server"), *[word.format(port=port)
                                                          for word in REDIS[1:]]],
                                 cwd=self.dir, stdout=subprocess.DEVNULL)
        self.addCleanup(other.wait)
        self.addCleanup(other.kill)
        wait_until(lambda: not subprocess.run(PING.format(port=port).split(),
                                              capture_output=True).returncode)
        step, message, tail = self.failure(command=REDIS, params={"port": port}, ready=PING,
                                           load="touch loaded")
        self.assertEqual(step, "server")
        self.assertRegex(message, "before it was ready: its port is .*taken")
        self.assertIn("Address already in use", tail)
        self.assertFalse((self.dir / "loaded").exists())

    def test_a_dry_run_can_be_pasted(self):
        need("redis-server")
        self.write("c.yaml", json.dumps({"workloads": [
            {"name": "w", "command": REDIS, "ready": PING, "load": PING + " >> answer",
             "lanes": ["counters"]}]}))
        subprocess.run(["sh", "-ec", self.profrun("-c", "c.yaml", "--dry-run").stdout], check=True,
                       capture_output=True, timeout=60, env={**os.environ, **marked(self)})
        self.assertEqual((self.dir / "answer").read_text(), "PONG\n" * 2)

    def test_a_server_from_setup_is_pointed_to_load(self):
        busy = "(until [ -e go ]; do sleep 0.01; done; head -c 100M /dev/zero | md5sum > done) &"
        run = self.serve(setup=busy, shell=": > go; until [ -s done ]; do sleep 0.2; done")
        self.assertIn("work_in_background", caveat_kinds(run.record))
        run = self.serve(setup="sleep 600 &", command="true")
        self.assertNotIn("work_in_background", caveat_kinds(run.record))


class Figures(Servers):
    def test_wall_time_is_the_loads_and_cpu_time_the_servers_under_it(self):
        spin = "head -c 100M /dev/zero | md5sum"
        run = self.serve(**{**FAKE, "shell": f"{spin}; {FAKE['shell']}"},
                         load=f"date +%s%N > began; {spin}; echo loaded; exit 4", expect_exit=4)
        (execution,) = run.record["executions"]
        self.assertLess(execution["user_ns"] + execution["system_ns"], 50e6)
        self.assertGreater(execution["wall_ns"], 50e6)
        self.assertEqual((execution["exit_code"], execution.get("stopped")), (4, None))
        self.assertTrue(self.file(run, "stdout.txt").endswith("loaded\n"))
        self.assertIn(" -\n", self.file(run, "server-stdout.txt"))
        self.assertNotIn("stdout_crc32", run.record)  # one load cannot show that it repeats

    def test_lanes_wrap_only_the_server_and_learn_when_the_load_ran(self):
        self.install("probe")
        before = time.monotonic_ns()
        run = self.serve(**{**FAKE, "shell": f'[ "$PROBE_OUT" ] && {FAKE["shell"]}'}, runs=0,
                         load='[ -z "$PROBE_OUT" ]', stop_signal="INT", lanes={"probe": {
                             "facts": "load,stop_signal,load_begin_ns,wall_ns,load_end_ns"}})
        load, stop, begin, wall, end = (int(value) for _, value in
                                        run.summary("probe")["tables"]["told"]["rows"][-5:])
        self.assertEqual((load, stop), (1, signal.SIGINT))
        self.assertTrue(before < begin < begin + wall < end < time.monotonic_ns())
        self.assertEqual(caveat_kinds(run.capture("probe")), ["includes_startup"])

    def test_a_supervisor_can_follow_the_load(self):
        self.install("reading")
        run = self.serve(runs=0, lanes=["reading"], ready="test -e early", shell="""
            trap 'cp "$WINDOW" late; echo 1 > "$READING"; exit' TERM
            ln -s "$WINDOW" window; cp "$WINDOW" copy; mv copy early; sleep 600 & wait""",
                         load="cp window during")
        early, during, late = (struct.unpack("qq", (self.dir / name).read_bytes())
                               for name in ("early", "during", "late"))
        self.assertEqual((early, during), ((0, 0), (late[0], 0)))
        self.assertTrue(0 < late[0] < late[1])
        self.assertEqual(caveat_kinds(run.capture("reading")), [])

    def test_the_load_writes_rows_and_budgets_hold_them(self):
        run = self.serve(status=3, **FAKE, figures={"p99_ms": "p99 ([0-9.]+)"},
                         load="""echo '{"name":"get","ns_per_op":7}' >> "$PROFRUN_BENCH_JSONL"
                                 echo p99 2.5""", budgets={"p99_ms": 2, "ns_per_op": 8})
        self.assertEqual([(b["value"], b["broken"]) for b in run.record["budgets"]],
                         [(2.5, True), (7, False)])

    def test_a_load_that_does_not_wait_for_its_clients_is_told(self):
        run = self.serve(**FAKE, load="sleep 600 &")
        self.assertIn("processes_left_behind", caveat_kinds(run.record))

    def test_the_last_matching_line_of_stdout_or_else_stderr(self):
        run = self.serve(shell=r"printf 'n=1\nn=2\rn=3e1\r\nend\n'; echo n=9 took 0.5 >&2",
                         figures={"n_per_sec": "^n=(.*)$", "took_ms": "took ([0-9.]+)"})
        (row,) = run.record["benchmarks"]["rows"]
        self.assertEqual({key: (m["median"], m["better"]) for key, m in row["metrics"].items()},
                         {"n_per_sec": (30, "higher"), "took_ms": (0.5, "lower")})

    def test_what_gives_no_number_is_an_error_and_never_0(self):
        for script, cause, end in (("echo nothing here", "matches no line", "nothing here"),
                                   ("echo n=1,234", "thousands or decimals", "n=1,234"),
                                   ("echo n=", "not a number", "n="),
                                   ("echo n=1; seq 150000; echo n=2; seq 400000", "512 KiB",
                                    "400000")):
            step, message, tail = self.failure(shell=script, figures={"n": "n=(.*)"})
            self.assertEqual(step, "figures")
            self.assertIn(cause, message)
            self.assertTrue(tail.endswith(end))

    def test_port_is_only_a_name_for_a_server_and_a_parameter_wins(self):
        run = self.serve(command=["echo", "{port}"])
        self.assertEqual(self.file(run, "stdout.txt"), "{port}\n")
        run = self.serve(**FAKE, load="echo {port}", params={"port": "mine"})
        self.assertEqual(self.file(run, "stdout.txt"), "mine\n")

    def test_a_server_that_cannot_reuse_its_address_gets_another_port(self):
        self.write("server.py", "import socket, sys\ns = socket.socket()\n"
                   "s.bind(('127.0.0.1', int(sys.argv[1])))\ns.listen()\n"
                   "while True:\n    s.accept()[0].close()\n")
        self.serve(runs=2, command=[sys.executable, "server.py", "{port}"],
                   load="curl -s --noproxy '*' telnet://127.0.0.1:{port}; echo {port} >> ports")
        self.assertRegex((self.dir / "ports").read_text(), r"^(\d{5}\n){2}$")


class Failures(Servers):
    def test_each_has_one_message_with_the_servers_stderr(self):
        say = "echo last words >&2; "
        for step, message, keys in (
                ("server", "exited with status 7 before it was ready", {"shell": say + "exit 7"}),
                ("server", "killed by signal 11 (Segmentation fault) during the load",
                 {"shell": say + "echo $$ > pid; " + FAKE["shell"],
                  "load": "kill -SEGV $(cat pid); sleep 600"}),
                ("server", "killed by signal 6 (Aborted) after the load",
                 {"shell": say + "trap 'kill -ABRT $$' TERM; : > up; while :; do sleep 1; done"}),
                ("ready", "did not become ready in 1.00 s: `ready` last exited with status 1",
                 {"ready": "false", "ready_timeout": "1s"}),
                ("ready", "a command was not found",
                 {"ready": "test -e up && no-such-command"}),
                ("load", "the load exited with status 2", {"load": "exit 2"}),
                ("load", "the load ran out of time",
                 {"load": "sleep 600", "timeout": "100ms", "ready_timeout": "1min",
                  "hook_timeout": "1min"})):
            with self.subTest(message):
                self.install("probe")
                run = self.serve(status=1, lanes=["probe"], runs=3, **{
                    **FAKE, "shell": say + FAKE["shell"], "load": "true", **keys})
                failure = run.record["failure"]
                self.assertEqual((failure["step"], run.record["captures"]), (step, []))
                self.assertIn(message, failure["message"])
                self.assertIn("last words", failure["stderr_tail"])
                self.assertIn("last words", run.stdout + run.stderr)

    def test_an_interrupted_run_resumes_and_its_shards_merge(self):
        self.write("c.yaml", json.dumps({"defaults": {**FAKE, "runs": 1}, "workloads": [
            {"name": "a", "load": ": > loading; while [ -e hold ]; do sleep 0.1; done; : {port}"},
            {"name": "b", "load": ": {port}"}]}))
        hold = self.write("hold", "")
        process = start(self, "-c", "c.yaml", "--shard", "1/2", "-o", "1")
        wait_until((self.dir / "loading").exists)
        process.send_signal(signal.SIGINT)
        self.assertEqual(process.wait(60), 130)
        self.assertEqual((Run(self.dir / "1").record["status"], survivors(self)),
                         ("interrupted", []))
        hold.unlink()
        for shard in 1, 2:
            self.profrun("-c", "c.yaml", "--shard", f"{shard}/2", "-o", shard, "--resume")
        self.profrun("merge", "-o", "all", 1, 2)
        self.assertEqual([r["status"] for r in Run(self.dir / "all").records], ["ok", "ok"])

    def test_against_starts_each_trees_server(self):
        git = [need("git"), "-c", "user.name=T", "-c", "user.email=t@example.invalid"]
        server = "echo cost %d > up.new; mv up.new up; exec sleep 600"
        self.write("server.sh", server % 10)
        for words in ["init", "-q"], ["add", "server.sh"], ["commit", "-qm", "Serve"]:
            subprocess.run([*git, *words], cwd=self.dir, check=True)
        self.write("server.sh", server % 20)
        run = self.serve("--against", "HEAD", status=3, runs=8, gate=["cost_ms"],
                         **{**FAKE, "shell": ". ./server.sh"}, load="cat up",
                         figures={"cost_ms": "cost (.*)"})
        self.assertEqual([r["benchmarks"]["rows"][0]["metrics"]["cost_ms"]["median"]
                          for r in run.records], [10, 20])
