"""Nothing that finished is lost, however a run ends."""
import json
import random
import re
import resource
import signal
import subprocess
import time

from support import Run, Scenario, caveat_kinds, load_json, need
from support.processes import start, survivors, wait_until


def catalog(count, **keys):
    """Each workload logs its setup, so that a repeated one shows."""
    return {"variants": {"a": {}, "b": {}},
            "workloads": [{"name": "w", "params": {"n": list(range(count))}, "runs": 1, "warmup": 0,
                           "setup": "echo {n} >> log", "command": "true", "gate": [], **keys}]}


class Resume(Scenario):
    def use(self, content):
        self.write("c.yaml", json.dumps(content))

    def resume(self, *args, **options):
        return self.profrun("-c", "c.yaml", "-o", "out", "--resume", *args, **options)

    def assert_whole(self, count, folder="out"):
        run = Run(self.dir / folder)
        self.assertEqual([(r["index"], r["status"]) for r in run.records],
                         [(index, "ok") for index in range(2 * count)])
        self.assertEqual(run.info["status"], "complete")
        for record in run.records:
            self.assertEqual(load_json((run.path / record["result_path"]).read_text()), record)

    def whole_lines(self, folder="out"):
        path = self.dir / folder / "results.jsonl"
        return path.read_bytes().split(b"\n")[:-1] if path.exists() else []

    def test_a_hundred_kills_lose_and_repeat_nothing(self):
        self.use(catalog(40))
        chance, kills, round_number = random.Random(1), 0, 0
        while kills < 100:
            round_number += 1
            folder, kept, status = f"out{round_number}", [], -signal.SIGKILL
            while status == -signal.SIGKILL:
                process = start(self, "-c", "c.yaml", "-o", folder, "--resume",
                                env={"TMPDIR": str(self.dir)})
                if kills < 100:
                    # Half the kills fall in start-up and recovery, and half among the workloads.
                    if chance.random() < 0.5:
                        wait_until(lambda: len(self.whole_lines(folder)) > len(kept)
                                   or process.poll() is not None)
                    time.sleep(chance.uniform(0, 0.02))
                    process.kill()
                process.communicate()
                status = process.returncode
                kills += status == -signal.SIGKILL
                lines = self.whole_lines(folder)
                self.assertEqual(lines[:len(kept)], kept)
                kept = lines[:len(lines) // 2 * 2]
            self.assertEqual(status, 0)
            self.assert_whole(40, folder)
        wait_until(lambda: not survivors(self))

    def test_a_torn_record_and_its_variants_are_run_again(self):
        self.use(catalog(3))
        self.resume()
        results = self.dir / "out/results.jsonl"
        for cut in (1, 40):
            results.write_bytes(results.read_bytes()[:-cut])
            (self.dir / "log").unlink()
            self.profrun("show", "out")
            self.resume()
            self.assertEqual((self.dir / "log").read_text().split(), ["2", "2"])
            self.assert_whole(3)

    def test_ctrl_c_then_resume_with_no_folder_named(self):
        self.use(catalog(3, command=["sh", "-c", "[ {n} != 1 ] || ! mkdir hit || sleep 600"]))
        process = start(self, "-c", "c.yaml")
        wait_until((self.dir / "hit").exists)
        refusal = self.profrun("-c", "c.yaml", "--resume", status=2).stderr
        self.assertIn("in use by another profrun", refusal)
        process.send_signal(signal.SIGINT)
        self.assertEqual(process.wait(60), 130)
        self.profrun("-c", "c.yaml", "--resume")
        self.assertEqual((self.dir / "log").read_text().split(), list("00111122"))
        self.assert_whole(3, "profrun-out/latest")

    def test_a_newer_run_does_not_take_the_place_of_the_latest(self):
        self.use(catalog(1, command=[str(self.program), "-r", "1", "--", "true"], expect_exit=1))
        first = self.profrun("-c", "c.yaml", "-o", "out", status=1)
        self.write("out/results.jsonl", "")
        (self.dir / "profrun-out/latest").unlink()
        (self.dir / "profrun-out/latest").symlink_to("../out")
        resumed = self.profrun("-c", "c.yaml", "--resume", status=1)
        for process in first, resumed:
            self.assertIn("2 not ok", process.stdout)

    def test_a_run_json_of_endless_keys_is_refused(self):
        self.write("out/run.json", json.dumps({str(key): 0 for key in range(300)}))
        self.assertIn("limit of 256", self.profrun("show", "out", status=2).stderr)

    def test_a_changed_catalog_is_refused_by_what_changed(self):
        self.use(catalog(2))
        self.resume()
        before = self.whole_lines()
        for content, args, said in (
                (catalog(2, command="false"), [], 'command was ["true"], and is now ["false"]'),
                (catalog(2, env={"A": "1"}), [], "env was"),
                (catalog(3), [], "w[n=2] (a) is new"), (catalog(1), [], "w[n=1] (a) is gone"),
                (catalog(2), ["-r", 4], "runs was 1"), (catalog(2), ["--seed", 7], "--seed was"),
                (catalog(2), ["--shard", "1/1"], "shard was not set")):
            self.use(content)
            self.assertIn(said, self.resume(*args, status=2).stderr)
            self.assertEqual(self.whole_lines(), before)

    def test_another_host_or_version_is_named(self):
        self.use(catalog(2))
        self.resume()
        info = Run(self.dir / "out").info
        self.write("out/run.json", json.dumps(
            {**info, "version": "0.0.1", "host": {"hostname": "elsewhere"}}))
        self.write("out/results.jsonl", b"\n".join(self.whole_lines()[:2]) + b"\n")
        self.resume()
        run = Run(self.dir / "out")
        self.assertEqual(caveat_kinds(run.info),
                         ["resumed_on_another_host", "resumed_by_another_version"])
        self.assertEqual([r.get("host") for r in run.records], [None] * 2 + [info["host"]] * 2)

    def assert_one_error(self, process, cause):
        errors = [line for line in process.stderr.splitlines() if line.startswith("profrun: ")]
        self.assertEqual(len(errors), 1, process.stderr)
        self.assertIn(cause, errors[0])
        self.assertEqual(process.returncode, 1)

    def test_each_write_fails_in_turn(self):
        self.use(catalog(2, shell="echo '{}' >> $PROFRUN_BENCH_JSONL; echo hi", command=None))
        self.program, profrun = need("strace"), self.program
        calls = "write,fdatasync,?mkdir,mkdirat,?rename,renameat,renameat2"

        def traced(folder, *flags):
            return self.profrun("-o", "trace", "-y", f"-etrace={calls}", *flags, profrun,
                                "-q", "-c", "c.yaml", "-o", folder, "--resume", status=None,
                                env={"ASAN_OPTIONS": "detect_leaks=0"})

        self.assertEqual(traced("out").returncode, 0)
        seen, faults = {}, []
        for line in (self.dir / "trace").read_text().splitlines():
            call = line.split("(")[0]
            seen[call] = seen.get(call, 0) + 1
            if re.match(r'\w+\((\d+<|AT_FDCWD<[^>]*>, "|")([^,]*/)?out\b', line):
                faults.append(f"-einject={call}:error=ENOSPC:when={seen[call]}")
        self.assertGreater(len(faults), 30)
        for number, fault in enumerate(faults):
            with self.subTest(fault):
                self.assert_one_error(traced(f"out{number}", fault), "No space left on device")
                for line in self.whole_lines(f"out{number}"):
                    self.assertEqual(load_json(line)["status"], "ok")
                subprocess.run([profrun, "-c", "c.yaml", "-o", f"out{number}", "--resume"],
                               cwd=self.dir, capture_output=True, check=True)
                self.assert_whole(2, f"out{number}")

    def test_a_write_cut_short_leaves_only_whole_records(self):
        self.use(catalog(20))
        process = self.resume(status=None, preexec_fn=lambda: resource.setrlimit(
            resource.RLIMIT_FSIZE, (30000, 30000)))
        self.assert_one_error(process, "results.jsonl: File too large")
        self.assertGreater(len(Run(self.dir / "out").records), 2)
        self.resume()
        self.assert_whole(20)

    def test_a_read_only_folder(self):
        self.use(catalog(1))
        (self.dir / "out").mkdir(0o555)
        self.become_ordinary_user()
        self.assert_one_error(self.resume(status=None), "Permission denied")
        self.assertFalse((self.dir / "log").exists())

    def test_a_closed_pipe_loses_no_record(self):
        self.use(catalog(2))
        process = subprocess.Popen([self.program, "-q", "-c", "c.yaml", "-o", "out"], cwd=self.dir,
                                   stdout=subprocess.PIPE, stderr=subprocess.PIPE, text=True)
        process.stdout.close()
        with process.stderr as errors:
            process.stderr = errors.read()
        process.wait()
        self.assertEqual((process.returncode, process.stderr), (141, ""))
        self.assert_whole(2)
