"""`make installcheck`: a stranger builds the installed example, and gets every view for it."""
import os
import shutil
import subprocess

from support import Scenario, load_json, need


class Example(Scenario):
    def check(self, *make_arguments):
        need("strace")
        shutil.copytree(os.environ["EXAMPLE"], self.dir / "lane")
        subprocess.run(["make", "-s", "-C", self.dir / "lane", *make_arguments], check=True,
                       env={key: os.environ[key] for key in ("PATH", "PKG_CONFIG_PATH")})
        self.profrun("lanes", "--verify", "lane/strace.so")

        run = self.run_catalog("""
            lane_path: [lane]
            variants: {old: {vars: {count: 100}}, new: {vars: {count: 150}}}
            workloads:
              - name: copy
                command: dd if=/dev/zero of=/dev/null status=none count={count}
                runs: 0
                lanes: {strace: {trace: write}}
                budgets: {strace.syscalls: 120}""", status=3)
        self.assertEqual([run.capture("strace", r)["metrics"] for r in run.records],
                         [{"syscalls": 100}, {"syscalls": 150}])
        self.assertRegex(self.profrun("show", run.path).stdout, r"syscalls +150")
        self.assertEqual([r["budgets"][0]["broken"] for r in run.records], [False, True])
        (row,) = load_json((run.path / "comparison.json").read_text())["rows"]
        self.assertEqual((row["lane"], row["ratio"], row["verdict"]), ("strace", 1.5, "worse"))
        self.assertIn("by_syscall", (run.path / "report.html").read_text())

    def test_as_c99(self):
        self.check("CFLAGS=-std=c99 -pedantic -Wall -Wextra -Werror")

    def test_as_cxx(self):
        self.check(f"CC={need('g++')}", "CFLAGS=-x c++ -std=c++11 -Wall -Wextra -Werror")

    def test_a_lane_with_a_helper(self):
        shutil.copytree(os.path.join(os.environ["EXAMPLE"], "../fsync"), self.dir / "lane")
        subprocess.run(["make", "-s", "-C", self.dir / "lane"], check=True,
                       env={key: os.environ[key] for key in ("PATH", "PKG_CONFIG_PATH")})
        self.profrun("lanes", "--verify", "lane/fsync.so")
        helperdir = subprocess.check_output(["pkg-config", "--variable=helperdir", "profrun"],
                                            text=True)
        self.assertIn("profrun-keeper", os.listdir(helperdir.strip()))

    def test_lanedir_is_where_the_lanes_are(self):
        lanedir = subprocess.check_output(["pkg-config", "--variable=lanedir", "profrun"],
                                          text=True)
        lanes = load_json(self.profrun("lanes", "--json").stdout)["lanes"]
        self.assertEqual({os.path.dirname(lane["path"]) for lane in lanes},
                         {os.path.realpath(lanedir.strip())})
