"""Installing, moving and uninstalling, and what configure and ./dev say of missing parts."""
import os
import shutil
import subprocess

from support import BUILD, SOURCE, Scenario, load_json, need

# Without the flags of the make that runs the tests.
ENVIRONMENT = {k: v for k, v in os.environ.items() if k not in ("MAKEFLAGS", "MFLAGS", "DESTDIR")}


class Install(Scenario):
    def make(self, target):
        subprocess.run(["make", "-s", "-C", BUILD, target, f"DESTDIR={self.dir}/stage"],
                       env=ENVIRONMENT, check=True, capture_output=True)

    def test_an_installed_copy_runs_after_a_move_and_uninstalls_whole(self):
        need("valgrind")
        self.make("install")
        moved = shutil.copytree(self.dir / "stage", self.dir / "a b:c")
        self.make("uninstall")
        self.assertEqual([p for p in (self.dir / "stage").rglob("*") if not p.is_dir()], [])

        (self.program,) = moved.rglob("bin/profrun")
        (catalog,) = moved.rglob("share/profrun/catalog.yaml")
        run = self.run_with("-c", catalog, "--tag", "quick", "-r", 1, "--strict")
        self.assertTrue(all(record["captures"] for record in run.records))
        listing = self.profrun("lanes", "--json").stdout
        self.assertTrue(load_json(listing))
        self.assertIn(str(moved), listing)
        self.assertNotIn(str(BUILD / "out"), listing)

    def test_configure_names_the_missing_package(self):
        shutil.copytree(SOURCE / "build-aux", self.dir / "build-aux")
        self.write("include/profrun/lane.h", "")
        process = subprocess.run([shutil.copy(SOURCE / "configure", self.dir)], cwd=self.dir,
                                 text=True, capture_output=True,
                                 env={**ENVIRONMENT, "PKG_CONFIG_LIBDIR": str(self.dir)})
        self.assertNotEqual(process.returncode, 0)
        self.assertIn("install the package libyaml-dev", process.stderr)

    def test_dev_prints_the_install_line_and_changes_nothing(self):
        need("dpkg-query")
        shutil.copy(SOURCE / "dev", self.dir)
        self.write("packages.txt", "build dpkg absent-one absent-four|dpkg\nrun absent-two\n"
                                   "ci absent-three\n")
        process = subprocess.run(["./dev", "run"], cwd=self.dir, text=True, capture_output=True)
        self.assertEqual(process.returncode, 1)
        self.assertRegex(process.stdout, r"apt-get install \S+ absent-one absent-two\n$")
        self.assertEqual(sorted(os.listdir(self.dir)), ["dev", "packages.txt"])
