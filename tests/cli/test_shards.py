"""Shards, merging, and lanes side by side."""
import json
import os
import shutil
import signal

from support import Run, Scenario, caveat_kinds, need
from support.processes import start, survivors, wait_until

CATALOG = {"variants": {"a": {}, "b": {}},
           "workloads": [{"name": "w", "params": {"n": list(range(5))}, "runs": 1, "gate": [],
                          "command": "echo {n}"}]}


class Shards(Scenario):
    def shard(self, place, *args):
        return self.run_catalog(CATALOG, "--shard", place, *args)

    def test_shards_keep_variants_together_and_merge_into_the_whole(self):
        shards = [self.shard(f"{i}/3") for i in (1, 2, 3)]
        self.assertEqual([[r["index"] for r in s.records] for s in shards],
                         [[0, 1, 6, 7], [2, 3, 8, 9], [4, 5]])
        (shards[1].path / "run.json").write_text(json.dumps(
            {**shards[1].info, "host": {"hostname": "other", "cpu_model": "Z80"}}))
        self.profrun("merge", "-o", "all", *(s.path for s in reversed(shards)))
        for shard in shards:
            shutil.rmtree(shard.path)

        merged, whole = Run(self.dir / "all"), self.run_catalog(CATALOG)
        self.assertEqual(merged.info["catalog"], whole.info["catalog"])
        self.assertEqual((merged.info["status"], merged.info["workload_count"]), ("complete", 10))
        self.assertEqual([(merged.path / r["stdout_path"]).read_text() for r in merged.records],
                         [f"{n}\n" for n in range(5) for _ in "ab"])
        self.assertEqual([r["index"] for r in merged.records if r["host"]["hostname"] == "other"],
                         [2, 3, 8, 9])
        self.assertIn("mixed_hosts", caveat_kinds(merged.info))

    def test_keys_of_a_later_release_survive_resuming_and_merging(self):
        shards = [self.shard(f"{i}/2") for i in (1, 2)]
        records = shards[0].records
        records[0]["energy"] = {"joules": [1.5, None]}
        records[0]["executions"][0]["cycles"] = 2**64 - 1
        records[0]["metrics"]["wall_ns"]["p99"] = 7
        (shards[0].path / "results.jsonl").write_text(
            "".join(json.dumps(record) + "\n" for record in records[:2]))
        (shards[0].path / "run.json").write_text(json.dumps({**shards[0].info, "site": ["lab"]}))
        self.profrun("-c", self.write("c.yaml", json.dumps(CATALOG)), "--shard", "1/2",
                     "--resume", "-o", shards[0].path)
        self.profrun("merge", "-o", "all", *(s.path for s in shards))

        merged = Run(self.dir / "all")
        self.assertEqual((merged.info["status"], merged.info["site"]), ("complete", ["lab"]))
        self.assertEqual(merged.records[0], {**records[0], "host": merged.info["host"]})

    def test_other_edits_or_another_version_are_said(self):
        shards = [self.shard(f"{i}/2") for i in (1, 2)]
        for number, shard in enumerate(shards):
            git = {"commit": "abc", "dirty": True, "diff_crc32": number}
            (shard.path / "run.json").write_text(json.dumps(
                {**shard.info, "git": git, "version": f"0.{number}"}))
        self.profrun("merge", "-o", "all", *(s.path for s in shards))
        info = Run(self.dir / "all").info
        self.assertEqual(caveat_kinds(info), ["mixed_checkouts", "mixed_versions"])
        self.assertEqual([shard["git"]["diff_crc32"] for shard in info["shards"]], [0, 1])

    def test_more_shards_than_workloads(self):
        shards = [self.shard(f"{i}/6").path for i in range(1, 7)]
        self.profrun("merge", "-o", "all", *shards)
        self.assertEqual(len(Run(self.dir / "all").records), 10)

    def test_missing_and_unfinished_shards_are_named_and_fail_the_merge(self):
        first, third = self.shard("1/3").path, self.shard("3/3").path
        (third / "results.jsonl").write_text("")
        said = " ".join(self.profrun("merge", "-o", "all", first, third, status=1).stderr.split())
        self.assertIn("missing: 2/3", said)
        self.assertIn("did not finish: 3/3", said)
        self.assertEqual(Run(self.dir / "all").info["status"], "incomplete")
        self.profrun("-c", "catalog.yaml", "-o", "all", "--resume", status=2)
        self.assertEqual(len(Run(self.dir / "all").records), 4)

    def test_shards_that_do_not_belong_together_are_refused(self):
        first = self.shard("1/2").path
        for other, said in ((self.shard("1/2"), "shard 1 is repeated"),
                            (self.shard("2/3"), "the number of shards differs"),
                            (self.shard("2/2", "-r", 2), "the catalog or its options differs"),
                            (self.run_catalog(CATALOG), "is not a shard")):
            error = self.profrun("merge", "-o", "all", first, other.path, status=2).stderr
            self.assertIn(said, error)
            self.assertIn(str(other.path), error)
            self.assertFalse((self.dir / "all").exists())

    def test_slurm_is_given_no_empty_shard(self):
        self.write("c.yaml", json.dumps(CATALOG))
        command = self.profrun("-c", "c.yaml", "--slurm", 20, "--dry-run").stdout
        self.assertRegex(command, r"--array=1-5 .*TASK_ID./5 ")

    def test_a_slurm_task_whose_reservation_was_deleted_has_not_ended(self):
        # Slurm refuses to delete a reservation that a job waits for, so these stand in for it.
        sbatch = 'for script; do :; done; echo "$script" > task; echo >> submitted; echo 7'
        squeue = """if ! mkdir asked; then SLURM_ARRAY_TASK_ID=1 sh task >&2; echo COMPLETED None
                    else case $* in *=all*|*RD*) echo RESV_DEL_HOLD ReservationDeleted; esac; fi"""
        for name, script in ("sbatch", sbatch), ("squeue", squeue):
            self.write(f"bin/{name}", f"#!/bin/sh\n{script}\n").chmod(0o755)
        run = self.run_catalog({"workloads": [{"name": "w", "command": "true"}]}, "--slurm", 1,
                               env={"PATH": f"{self.dir}/bin:{os.environ['PATH']}"})
        self.assertIn("0 running, 1 waiting (ReservationDeleted)", run.stderr)
        self.assertEqual(((self.dir / "submitted").read_text(), run.record["status"]), ("\n", "ok"))

    def test_bad_shards(self):
        for place in ("0/2", "3/2", "2", "a/b"):
            self.assertIn("I/N", self.profrun("--shard", place, "--", "true", status=2).stderr)


class SideBySide(Scenario):
    def workloads(self, script, **keys):
        need("valgrind")
        return {"workloads": [{"name": "w", "params": {"n": [0, 1]}, "lanes": ["dhat"], "warmup": 0,
                               "shell": script, "timeout": "1min", "gate": "none", **keys}]}

    def test_untimed_lanes_meet_and_timed_executions_do_not(self):
        # Under the lane, each waits for the other: one at a time, they would never end.
        script = """case $LD_PRELOAD in
            *vgpreload*) : > lane{n}; until [ -e lane0 ] && [ -e lane1 ]; do :; done ;;
            *) mkdir alone && sleep 0.05 && rmdir alone && ! ls lane* ;; esac"""
        run = self.run_catalog(self.workloads(script, runs=2), "-j", 2, "--strict")
        for record in run.records:
            capture = run.capture("dhat", record)
            self.assertEqual((capture["side_by_side"], capture["perturbation"]), (True, {}))

    def test_results_are_those_of_one_at_a_time(self):
        catalog = self.workloads(r"printf 'a\0\377%s' {n}; exit {n}", runs=0)

        def outcomes(*args):
            run = self.run_catalog(catalog, *args, status=1)
            return [(r["status"], r["exit_code"], r["captures"][0]["metrics"]["allocations"],
                     (run.path / r["stdout_path"]).read_bytes()) for r in run.records]
        together = outcomes("-j", 2)
        self.assertEqual(together, outcomes())
        self.assertEqual(together[1][::3], ("failed", b"a\0\xff1"))

    def test_prepare_keeps_lanes_apart(self):
        run = self.run_catalog(self.workloads(": {n}", runs=0, prepare="true"), "-j", 2)
        self.assertFalse(any("side_by_side" in r["captures"][0] for r in run.records))

    def test_what_finished_before_its_turn_is_not_run_again(self):
        script = "echo {n} >> log; [ {n} != 0 ] || while [ -e hold ]; do :; done"
        self.write("c.yaml", json.dumps(self.workloads(script, runs=0, params={"n": [0, 1, 2]})))
        for number, status in ((signal.SIGINT, 130), (signal.SIGKILL, -9)):
            out, log, hold = self.dir / number.name, self.write("log", ""), self.write("hold", "")
            arguments = "-c", "c.yaml", "-j", 2, "-o", out, "--resume"
            process = start(self, *arguments, env={"TMPDIR": str(self.dir)})
            wait_until(lambda: (out / "parked/2.jsonl").exists() and "0" in log.read_text())
            process.send_signal(number)
            self.assertEqual(process.wait(60), status)
            wait_until(lambda: not survivors(self))
            if number == signal.SIGINT:
                self.assertEqual([r["status"] for r in Run(out).records],
                                 ["interrupted", "ok", "ok"])
            hold.unlink()
            self.profrun(*arguments)
            self.assertEqual(sorted(log.read_text().split()), list("0012"))
            run = Run(out)
            self.assertEqual([(r["index"], r["status"], run.summary("dhat", r)["state"])
                              for r in run.records],
                             [(n, "ok", "summary_written") for n in range(3)])
            self.assertFalse((out / "parked").exists())

    def test_an_interrupt_or_a_kill_reaches_every_lane(self):
        self.write("c.yaml", json.dumps(self.workloads(": > up{n}; while :; do :; done", runs=0)))
        for number, status in ((signal.SIGTERM, 143), (signal.SIGKILL, -9)):
            process = start(self, "-c", "c.yaml", "-j", 2, env={"TMPDIR": str(self.dir)})
            wait_until(lambda: len(list(self.dir.glob("up*"))) == 2)
            process.send_signal(number)
            self.assertEqual(process.wait(60), status)
            wait_until(lambda: not survivors(self))
            for path in self.dir.glob("up*"):
                path.unlink()
