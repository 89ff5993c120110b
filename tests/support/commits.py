"""For tests of bisect and history: a repository whose commits dictate their own figure."""
import json
import os
import subprocess

import jsonschema

from support import SOURCE, load_json, need
from support.comparing import Comparing, report

GIT_ENV = {"GIT_CONFIG_GLOBAL": os.devnull, "GIT_CONFIG_SYSTEM": os.devnull}
BROKEN = "broken"


class Commits(Comparing):
    def setUp(self):
        super().setUp()
        self.repo = self.dir / "my project"
        self.repo.mkdir()
        (self.dir / "tmp").mkdir()
        self.env = {**GIT_ENV, "TMPDIR": str(self.dir / "tmp"), "LOG": str(self.dir / "log")}
        self.git("init", "--initial-branch", "main")

    def git(self, *args):
        return subprocess.run([need("git"), "-c", "user.name=t", "-c", "user.email=t@localhost",
                               *map(str, args)], cwd=self.repo, env={**os.environ, **GIT_ENV},
                              check=True, capture_output=True, text=True).stdout.strip()

    def commit(self, files, subject="change"):
        for name, content in files.items():
            self.write(f"my project/{name}", str(content))
        self.git("add", "--", *files)
        self.git("commit", "--allow-empty", "-m", subject)
        return self.git("rev-parse", "HEAD")

    def commits(self, *costs):
        return [self.commit({"cost": cost}, f"cost {cost}") for cost in costs]

    def write_catalog(self, **keys):
        """The build logs its commit, fails where the cost is BROKEN, and goes into {scratch}."""
        workload = {"name": "w", "warmup": 0, "gate": ["ns_per_op"],
                    "setup": f'git rev-parse HEAD >>"$LOG"; ! grep -q {BROKEN} cost && '
                             "cp cost {scratch}/built",
                    "shell": "read c <{scratch}/built; " + report(ns_per_op="$c"), **keys}
        return self.write("my project/profrun.yaml", json.dumps({"workloads": [workload]}))

    def in_repo(self, *args, **options):
        return self.profrun(*args, **{"cwd": self.repo, "env": self.env, **options})

    def document(self, command, *args, **options):
        """What the command prints with --json, checked against its schema."""
        document = load_json(self.in_repo(command, "--json", *args, **options).stdout)
        schema = load_json((SOURCE / f"conf/schemas/{command}.schema.json").read_text())
        jsonschema.validate(document, schema)
        self.assertLessEqual(set(document), set(schema["properties"]))
        return document

    def log(self):
        return (self.dir / "log").read_text().split()

    def assert_no_tree_is_left(self):
        self.assertEqual(list((self.dir / "tmp").iterdir()), [])
        self.assertEqual(len(self.git("worktree", "list").splitlines()), 1)
