"""--against REV, on real git repositories."""
import os
import shutil
import signal
import subprocess

from support import Run, caveat_kinds, need, processes
from support.comparing import Comparing, comparison_of, report, row_of

GIT_ENV = {"GIT_CONFIG_GLOBAL": os.devnull, "GIT_CONFIG_SYSTEM": os.devnull}


class Against(Comparing):
    def setUp(self):
        super().setUp()
        self.repo = self.dir / "my project"
        (self.dir / "tmp").mkdir()
        self.env = {**GIT_ENV, "TMPDIR": str(self.dir / "tmp")}
        self.commit("my project", {"app.in": report(ns_per_op=100), "notes": "one"})

    def git(self, *args, cwd=None):
        return subprocess.run([need("git"), "-c", "user.name=t", "-c", "user.email=t@localhost",
                               "-c", "protocol.file.allow=always", *map(str, args)],
                              cwd=cwd or self.repo, env={**os.environ, **GIT_ENV}, check=True,
                              capture_output=True, text=True).stdout

    def commit(self, folder, files):
        for name, content in files.items():
            self.write(f"{folder}/{name}", content)
        for args in ["init"], ["add", "."], ["commit", "-m", "change"]:
            self.git(*args, cwd=self.dir / folder)

    def arguments(self, revision="HEAD", **keys):
        """The catalog is in a folder that no revision has."""
        workload = {"name": "w", "cwd": "..", "setup": "cp app.in app", "command": "sh app",
                    "cleanup": "rm -f app", "runs": 6, "gate": ["ns_per_op"], **keys}
        path = self.write("my project/perf/c.yaml", repr({"workloads": [workload]}))
        return "-c", path, "--against", revision

    def against(self, status=0, env=None, **keys):
        arguments = self.arguments(**keys)
        before = self.snapshot()
        run = self.run_with(*arguments, status=status, env={**self.env, **(env or {})})
        self.assert_untouched(before)
        return run

    def snapshot(self):
        return {path: path.read_bytes() for path in self.repo.rglob("*") if path.is_file()}

    def assert_untouched(self, before):
        self.assertEqual(self.snapshot(), before)
        self.assertEqual(list((self.dir / "tmp").iterdir()), [])

    def test_an_uncommitted_slowdown_from_inside_a_git_hook(self):
        self.write("my project/notes", "staged")
        self.git("add", "notes")
        self.write("my project/app.in", report(ns_per_op=150))
        self.write("my project/.git/hooks/post-checkout", "#!/bin/sh\nexit 1\n").chmod(0o755)
        run = self.against(status=3, env={"GIT_INDEX_FILE": str(self.repo / ".git/index")})
        row = row_of(comparison_of(run), "ns_per_op")
        self.assertEqual((row["baseline"], row["candidate"], row["ratio"]),
                         ("HEAD", "working tree", 1.5))
        self.assertEqual(run.info["against"]["commit"], self.git("rev-parse", "HEAD").strip())
        self.assertNotRegex(run.stderr, "same_on_both_sides|input_on_one_side")

    def test_the_revision_is_held_to_no_budget(self):
        self.commit("my project", {"app.in": report(ns_per_op=50)})
        run = self.against(revision="HEAD~1", budgets={"ns_per_op": 60})
        self.assertEqual([len(record.get("budgets", [])) for record in run.records], [0, 1])

    def test_shards_against_a_branch_that_moved_do_not_merge(self):
        self.commit("my project", {"notes": "two"})
        shards = []
        for number, commit in (1, "HEAD~1"), (2, "HEAD"):
            self.git("branch", "--force", "base", commit)
            arguments = self.arguments("base", runs=1, gate="none")
            shards.append(self.run_with(*arguments, "--shard", f"{number}/2", env=self.env).path)
        self.assertIn("the commit of --against differs",
                      self.profrun("merge", "-o", "all", *shards, status=2).stderr)

    def test_running_the_same_thing_is_said(self):
        self.assertIn("same_on_both_sides", caveat_kinds(self.against().info))
        self.write("my project/app.in", report(ns_per_op=150))
        run = self.against(setup="", cleanup="", command=["sh", f"{self.repo}/app.in"])
        self.assertIn("same_on_both_sides", caveat_kinds(run.records[1]))

    def test_an_input_on_one_side_is_named(self):
        self.write("my project/words.txt", "untracked")
        for keys in {"command": "cat words.txt"}, {"stdin": "../words.txt"}:
            run = self.against(status=1, **keys)
            self.assertIn("words.txt exists only in 'working tree'", run.stderr)

    def test_submodules_at_the_revisions_own_commit(self):
        self.commit("inner", {"lib.sh": report(ns_per_op=100)})
        self.commit("outer", {"readme": ""})
        self.git("submodule", "add", self.dir / "inner", "inner", cwd=self.dir / "outer")
        self.commit("outer", {})
        self.git("submodule", "add", self.dir / "outer", "third party")
        self.git("submodule", "update", "--init", "--recursive")
        self.commit("my project", {"app.in": ". './third party/inner/lib.sh'"})
        self.commit("my project/third party/inner", {"lib.sh": report(ns_per_op=200)})
        self.assertEqual(row_of(comparison_of(self.against(status=3)), "ns_per_op")["ratio"], 2)

    def test_a_submodule_that_is_not_checked_out_here_is_fetched(self):
        self.commit("inner", {"lib.sh": report(ns_per_op=50)})
        self.git("remote", "add", "origin", self.dir / "upstream")
        self.git("submodule", "add", "../inner", "inner")
        self.commit("my project", {"app.in": ". inner/lib.sh"})
        self.git("submodule", "deinit", "--all")
        self.write("my project/app.in", report(ns_per_op=100))
        self.against(status=3, env={"GIT_ALLOW_PROTOCOL": "file"})

    def clone(self, *flags):
        """From here on, the repository is a clone of what it was."""
        origin = self.repo.rename(self.dir / "origin")
        self.git("-c", "uploadpack.allowFilter=true", "clone", "--recurse-submodules", *flags,
                 f"file://{origin}", self.repo, cwd=self.dir)

    def ratio_against_parent(self, env=None):
        run = self.run_with(*self.arguments("HEAD~1"), status=3,
                            env={**self.env, "GIT_ALLOW_PROTOCOL": "file", **(env or {})})
        self.assertEqual(len(self.git("worktree", "list").splitlines()), 1)
        return row_of(comparison_of(run), "ns_per_op")["ratio"]

    def count_lines_of(self, pattern):
        return f"n=$(cat {pattern} | wc -l); " + report(ns_per_op="$n")

    def test_partial_and_shallow_submodules_are_whole(self):
        self.commit("lib", {"data.txt": "x\n" * 100, "kept.txt": ""})
        for repository in self.dir / "lib", self.repo:
            for key in "allowFilter", "allowAnySHA1InWant":
                self.git("config", f"uploadpack.{key}", "true", cwd=repository)
        self.git("submodule", "add", f"file://{self.dir}/lib", "lib")
        self.commit("my project", {"app.in": self.count_lines_of("lib/*.txt")})
        self.commit("lib", {"data.txt": "x\n" * 300})
        self.git("submodule", "update", "--remote")
        self.commit("my project", {})
        for flags in ["--filter=blob:none", "--also-filter-submodules"], ["--shallow-submodules"]:
            self.clone(*flags)
            self.assertEqual(self.ratio_against_parent(), 3)
            self.assertEqual(len(self.git("-C", "lib", "worktree", "list").splitlines()), 1)
            shutil.rmtree(self.repo)
            (self.dir / "origin").rename(self.repo)

        self.clone("--filter=blob:none", "--also-filter-submodules")
        shutil.rmtree(self.dir / "lib")
        refused = self.profrun(*self.arguments("HEAD~1"), env=self.env, status=1)
        self.assertIn("cannot check out the submodule lib", refused.stderr)

    def test_what_a_sparse_checkout_leaves_out_is_there(self):
        self.commit("my project", {"old/data": "x\n" * 100,
                                   "app.in": self.count_lines_of("*/data")})
        self.git("rm", "-r", "old")
        self.commit("my project", {"new/data": "x\n" * 200})
        self.git("sparse-checkout", "set", "new")
        self.assertEqual(self.ratio_against_parent(), 2)

    def test_files_in_git_lfs_are_whole_on_both_sides(self):
        need("git-lfs")
        self.git("lfs", "install", "--local")
        self.git("lfs", "track", "data")
        self.commit("my project", {"data": "x\n" * 100, "app.in": self.count_lines_of("data")})
        self.commit("my project", {"data": "x\n" * 400})
        self.assertEqual(self.ratio_against_parent({"GIT_LFS_SKIP_SMUDGE": "1"}), 4)
        self.git("lfs", "install", "--local", "--skip-smudge")
        self.assertEqual(self.ratio_against_parent(), 4)

        objects = (self.repo / ".git/lfs/objects").rename(self.dir / "objects")
        refused = self.profrun(*self.arguments("HEAD~1"), env=self.env, status=1)
        self.assertIn("the revision's data is only a Git LFS pointer", refused.stderr)
        shutil.copytree(objects, self.repo / ".git/lfs/objects", dirs_exist_ok=True)
        self.git("lfs", "install", "--local", "--force")
        self.write("my project/data", self.git("show", "HEAD:data"))
        refused = self.profrun(*self.arguments("HEAD~1"), env=self.env, status=1)
        self.assertIn("run `git lfs pull`", refused.stderr)

    def test_both_trees_have_paths_of_one_length(self):
        for place in "p", "a project", "long/" * 8 + "project", "longer/" * 90 + "project":
            self.commit(place, {"app": "here=$(pwd -P); " + report(bytes_per_op="${#here}")})
            run = self.run_with("--against", "HEAD", "-r", 6, "--gate", "bytes_per_op", "--", "sh",
                                "app", cwd=self.dir / place, env=self.env)
            self.assertEqual(row_of(comparison_of(run), "bytes_per_op")["ratio"], 1)
            self.assertFalse(os.path.exists(run.records[0]["cwd"]))
        self.assertEqual(list((self.dir / "tmp").iterdir()), [])

    def test_from_working_tree_gives_the_revision_a_benchmark_but_not_its_build(self):
        self.commit("my project", {"cost": "100", "bench/stale": "", ".gitignore": "built\n"})
        (self.repo / "bench/stale").unlink()
        self.write("my project/cost", "150")
        self.write("my project/bench/built", "150")
        self.write("my project/bench/in here/run", "read n <bench/built; " + report(ns_per_op="$n"))
        keys = {"setup": "test ! -e bench/stale && (test -e bench/built || cp cost bench/built)",
                "command": "sh 'bench/in here/run'", "cleanup": ""}
        run = self.against(status=3, from_working_tree=["../bench/"], **keys)
        self.assertEqual(row_of(comparison_of(run), "ns_per_op")["ratio"], 1.5)
        for path in "absent", "..", "../..", "../.git", "/etc":
            arguments = self.arguments(from_working_tree=[path])
            refused = self.profrun(*arguments, env=self.env, status=2)
            self.assertRegex(refused.stderr, r"c.yaml:1:\d+: from_working_tree: ")

    def test_a_workload_that_is_new_in_the_catalog_is_no_failure(self):
        old = {"name": "old", "command": "sh app.in", "gate": "ns_per_op", "runs": 7}
        self.commit("my project", {"c.yaml": repr({"workloads": [old]})})
        self.write("my project/added", "")
        for workloads, status in ([old, {**old, "name": "new", "command": "cat added"}], 0), \
                ([{**old, "command": "cat added"}], 1):
            path = self.write("my project/c.yaml", repr({"workloads": workloads}))
            run = self.run_with("-c", path, "--against", "HEAD", env=self.env, status=status)
            self.assertEqual("only_in_candidate" in caveat_kinds(comparison_of(run)), status == 0)
            if status == 0:
                self.assertIn("3 ok;", self.profrun("show", run.path).stdout)
                self.assertNotIn("<failure", self.profrun("export", run.path, "-f", "junit").stdout)
                base = self.profrun("show", run.path, "-w", "new", "--variant", "HEAD")
                self.assertIn("1 not ok", base.stdout)

    def test_a_failed_setup_leaves_nothing(self):
        self.against(status=1, setup="false")

    def test_an_interrupt_leaves_nothing(self):
        started = self.dir / "started"
        arguments = self.arguments(command=["sh", "-c", f"touch {started}; sleep 600"])
        before = self.snapshot()
        process = processes.start(self, *arguments, "-o", "r", env=self.env)
        processes.wait_until(started.exists)
        process.send_signal(signal.SIGINT)
        self.assertEqual(process.wait(60), 130)
        self.assert_untouched(before)
        self.assertEqual(Run(self.dir / "r").info["status"], "interrupted")

    def test_resuming_after_a_kill_removes_only_the_abandoned_worktree(self):
        started = self.dir / "started"
        arguments = self.arguments(command=["sh", "-c", f"! mkdir {started} || sleep 600; sh app"])
        self.git("worktree", "add", "--detach", self.dir / "profrun-against-mine/old")
        process = processes.start(self, *arguments, "-o", "r", env=self.env)
        processes.wait_until(started.exists)
        (living,) = (self.dir / "tmp").glob("*/app.in")
        self.run_with(*arguments, env=self.env)
        self.assertTrue(living.exists())

        process.kill()
        process.wait()
        processes.wait_until(lambda: not processes.survivors(self))
        self.profrun(*arguments, "-o", "r", "--resume", env=self.env)
        self.assertEqual([r["status"] for r in Run(self.dir / "r").records], ["ok"] * 2)
        self.assertFalse(living.parent.exists())
        self.assertEqual(len(self.git("worktree", "list").splitlines()), 2)

    def test_an_edit_made_or_undone_before_resuming_is_said(self):
        self.write("my project/app.in", report(ns_per_op=99))
        for folder, (text, said) in enumerate((("two", False), ("three", True), ("one", True))):
            arguments = *self.arguments(), "-o", folder, "--resume"
            self.write("my project/notes", "two")
            self.profrun(*arguments, env=self.env)
            self.write(f"{folder}/results.jsonl", "")
            self.write("my project/notes", text)
            self.profrun(*arguments, env=self.env)
            kinds = caveat_kinds(Run(self.dir / str(folder)).info)
            self.assertEqual("resumed_after_a_change" in kinds, said, text)

    def test_the_default_folder_stays_out_of_git(self):
        self.profrun("--runs", 1, "--", "true", cwd=self.repo)
        self.assertTrue((self.repo / "profrun-out/latest/run.json").exists())
        self.assertEqual(self.git("status", "--porcelain"), "")

    def test_refusals(self):
        for revision in "nowhere", "--all", "", "^HEAD":
            process = self.profrun(*self.arguments()[:2], f"--against={revision}", env=self.env,
                                   status=2)
            self.assertIn("--against", process.stderr)
        process = self.profrun("--against", "HEAD", "--", "true", status=2,
                               env={**self.env, "GIT_CEILING_DIRECTORIES": str(self.dir.parent)})
        self.assertIn("must be in a git working tree", process.stderr)
        self.profrun(*self.arguments(runs="many"), env=self.env, status=2)
        self.assertEqual(list((self.dir / "tmp").iterdir()), [])
