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
        shutil.copy(SOURCE / "package-names.txt", self.dir)
        self.write("include/profrun/lane.h", "")
        self.write("yaml-0.1.pc", "Name: yaml\nDescription:\nVersion: 1\nRequires: absent-one\n")
        process = subprocess.run([shutil.copy(SOURCE / "configure", self.dir)], cwd=self.dir,
                                 text=True, capture_output=True,
                                 env={**ENVIRONMENT, "PKG_CONFIG_LIBDIR": str(self.dir)})
        self.assertNotEqual(process.returncode, 0)
        self.assertIn("install the package libyaml-dev (Fedora: libyaml-devel; Arch: libyaml; "
                      "Alpine: yaml-dev)", process.stderr)
        self.assertRegex(process.stderr, "pkg-config says: .*absent-one")

    def test_every_package_to_build_and_run_has_its_other_names(self):
        def rows(name):
            lines = (SOURCE / name).read_text().splitlines()
            return [line.split() for line in lines if not line.startswith("#")]
        wanted = {name for row in rows("packages.txt") if row[0] in ("build", "run")
                  for name in row[1:]}
        self.assertEqual({row[0] for row in rows("package-names.txt") if len(row) == 4}, wanted)

    def test_dev_names_the_packages_of_another_distribution(self):
        tools = self.dir / "bin"
        tools.mkdir()
        for tool in ("dirname", "nproc", "grep", "tr", "cut", "sort", "paste"):
            (tools / tool).symlink_to(need(tool))
        (tools / "apk").symlink_to(need("false"))
        process = subprocess.run([SOURCE / "dev", "deps", "build"], env={"PATH": str(tools)},
                                 text=True, capture_output=True, check=True)
        self.assertRegex(process.stderr, r"\napk add autoconf .* linux-headers .* yaml-dev ")

    def test_dev_prints_the_install_line_and_changes_nothing(self):
        need("dpkg-query")
        shutil.copy(SOURCE / "dev", self.dir)
        self.write("packages.txt", "build dpkg absent-one absent-four|dpkg\nrun absent-two\n"
                                   "ci absent-three\n")
        process = subprocess.run(["./dev", "run"], cwd=self.dir, text=True, capture_output=True)
        self.assertEqual(process.returncode, 1)
        self.assertRegex(process.stdout, r"apt-get install \S+ absent-one absent-two\n$")
        self.assertEqual(sorted(os.listdir(self.dir)), ["dev", "packages.txt"])
