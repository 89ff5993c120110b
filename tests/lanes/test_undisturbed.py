"""Awkward programs end and print under every live lane as they do alone."""
import json
import signal
import subprocess
from concurrent.futures import ThreadPoolExecutor

from support import WHOLE, Run, Scenario, awkward, build, caveat_kinds, load_json

# The program of tests/workloads/awkward/, and its arguments.
PROGRAMS = [
    ("abrupt_end",), ("abrupt_end", "segv"), ("abrupt_end", "kill"), ("alloc_corners",),
    ("cross_thread_free",), ("cxx_new",), ("daemon_left",), ("deep_recursion",), ("dlopen_reuse",),
    ("exec_chain",), ("fork_no_exec",), ("outside_main",), ("own_sigprof",),
    ("sensitive", "child_ends"), ("sensitive", "ring_wait"), ("sensitive", "main_exits"),
    ("sensitive", "loader_lock"), ("sensitive", "address_limit"), ("sensitive", "traced"),
]
# One execution is enough, where a lane would make more.
ONCE = {"causal": {"duration": "1ms"}, "counters": {"executions": 1}, "perf": {"min_samples": 0},
        "wss": {"footprint": "no"}}


class Undisturbed(Scenario):
    def alone(self, command):
        """The exit status, negative for a signal, and the output."""
        with open(self.dir / "output", "w+b") as output:
            status = subprocess.run(command, stdin=subprocess.DEVNULL, stdout=output, cwd=self.dir,
                                    stderr=subprocess.DEVNULL, timeout=60).returncode
        return status, (self.dir / "output").read_bytes()

    def under(self, lane, options, prefix, commands):
        """Runs all the commands under one lane. Gives each one's outcome, and its caveats."""
        folder = self.dir / f"{lane}-{len(options)}-{len(prefix)}"
        catalog = self.write(f"{folder.name}.yaml", json.dumps({"workloads": [
            {"name": name, "command": command, "runs": 0, "timeout": "60s", "gate": "none",
             "lanes": {lane: options}} for name, command in commands.items()]}))
        subprocess.run([*prefix, self.program, "-c", catalog, "-o", folder], cwd=self.dir,
                       stdin=subprocess.DEVNULL, capture_output=True, timeout=600)
        run, results = Run(folder), {}
        for record in run.records:
            capture = run.capture(lane, record)
            self.assertTrue(capture["executions"], capture["caveats"])
            execution = capture["executions"][0]
            status = -execution["signal"] if execution["signal"] else execution["exit_code"]
            output = (folder / record["stdout_path"]).read_bytes() if record["stdout_path"] else b""
            results[record["name"]] = (status, output), caveat_kinds(capture)
        return results

    def test_every_lane_with_perf_events_allowed_and_denied(self):
        commands = {"-".join(words): [str(awkward(words[0])), *words[1:]] for words in PROGRAMS}
        commands["sandboxed"] = [str(build("sandboxed.c"))]
        wanted = {name: self.alone(command) for name, command in commands.items()}
        lanes = load_json(self.profrun("lanes", "--json").stdout)["lanes"]
        self.assertEqual([lane["name"] for lane in lanes if lane["status"] != "ready"], [])
        denial = [build("deny_perf.c")]
        # Valgrind is slow to start and has no use for perf events, so two programs do there.
        few = {name: commands[name] for name in ("exec_chain", "cross_thread_free")}
        trials = [(lane["name"], ONCE.get(lane["name"], {}), prefix,
                   few if prefix and lane["tool"] == "valgrind" else commands)
                  for lane in lanes for prefix in ([], denial)]
        trials.append(("wss", {**ONCE["wss"], "method": "exact"}, [], commands if WHOLE else few))
        with ThreadPoolExecutor(2) as pool:
            futures = [pool.submit(self.under, *trial) for trial in trials]
        for (lane, options, prefix, tried), future in zip(trials, futures):
            if lane == "counters":  # The denial must have taken effect.
                self.assertEqual("rusage_fallback" in future.result()["cxx_new"][1], bool(prefix))
            for name in tried:
                with self.subTest(lane=lane, options=options, program=name, denied=bool(prefix)):
                    outcome, caveats = future.result()[name]
                    # No lane can know which calls a filter allows, but it must name the cause.
                    if name == "sandboxed" and outcome[0] == -signal.SIGSYS:
                        self.assertIn("killed_by_seccomp", caveats)
                    else:
                        self.assertEqual(outcome, wanted[name])
