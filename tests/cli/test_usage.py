"""What a newcomer types, and what profrun answers."""
import os
import shutil

from support import Scenario, build, load_json, need


class Usage(Scenario):
    def test_slips_are_explained_and_run_nothing(self):
        shutil.copy(need("true"), self.dir / "app")
        shutil.copy(build("told_lane.c", "-shared", "-fPIC", name="told.so"), self.dir)
        for args, advice in [
            (["c.yaml"], "profrun -c c.yaml"),
            (["sort"], "profrun -- sort"),
            (["shwo"], "did you mean 'show'?"),
            (["version"], "--version"),
            (["-r", "1", "./app", "-x"], "unexpected './app'; put -- before"),
            (["--", "app"], "write ./app"),
            (["--", "./app input"], "give each word by itself"),
            (["--", "A=1", "./app"], "put env before it"),
            (["-l", "told", "--", "./app"], "for told.so, give the lane's name and --lane-path ."),
            (["compare", "--", "ls", "-l"], "needs quotes around it"),
            (["compare", "./app", "./app -x"], "to compare commands, put -- before them"),
            (["compare", "--against", "main"], "leave out the word `compare`"),
            (["compare", "a", "b", "-o", ""], "--output: give a folder"),
        ]:
            with self.subTest(args):
                self.assertIn(advice, self.profrun(*args, status=2).stderr)
        self.assertEqual(sorted(os.listdir(self.dir)), ["app", "told.so"])

    def test_a_program_may_have_such_a_name(self):
        for name in "true x", "A=1":
            shutil.copy(need("true"), self.dir / name)
            self.assertEqual(self.run_with("-r", 1, "--", f"./{name}").record["status"], "ok")

    def test_common_flags_may_come_before_the_command(self):
        found = self.profrun("--color", "never", "-q", "--json", "check", "--", "true")
        self.assertEqual(load_json(found.stdout)["schema"], "profrun.check/v1")

    def test_a_lane_path_that_is_no_folder(self):
        self.assertIn("'absent' is not a folder",
                      self.profrun("check", "--lane-path", "absent", "--", "true").stderr)

    def test_help(self):
        self.assertEqual(self.profrun("help").stdout, self.profrun("--help").stdout)
        compare = self.profrun("help", "compare").stdout
        self.assertIn("--gate-unpaired", compare)
        self.assertNotIn("--against", compare)
        self.assertNotIn("--gate-unpaired", self.profrun("help", "run").stdout)
        self.assertRegex(self.profrun("analyze", "massif", "--help").stdout, r"snapshots +int ")
