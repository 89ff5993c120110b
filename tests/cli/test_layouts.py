"""Verdicts across layouts, with real builds. The programs report times that follow from where
their code lies and from nothing else, so the verdicts hold under any load."""
import os
import signal
import subprocess

from support import PROFRUN, SOURCE, caveat_kinds, need
from support.comparing import Comparing, comparison_of, row_of

MAIN = r"""
#include <stdio.h>
int took(void), place(void);
int main(void) { printf("took %d\nat %d\n", took(), place()); return 0; }
"""
LIBRARY = """
int took(void) { return WORK * 1000; }
int place(void) { return (unsigned long)took % 4096; }
"""
PLUGIN_HOST = r"""
#include <dlfcn.h>
#include <stdio.h>
int call(const char *name) { return ((int (*)())dlsym(dlopen("libwork.so", RTLD_NOW), name))(); }
int main(void) { printf("took %d\nat %d\n", call("took"), call("place")); return 0; }
"""
FIGURES = {"took_ns": "took (.*)", "place": "at (.*)"}
MAKEFILE = """
app: main.c libwork.a; $(CC) -O2 main.c -L. -lwork $(LDFLAGS) -o $@
libwork.a: work.c; $(CC) -O2 -c work.c && ar rc $@ work.o
"""
GIT_ENV = {"GIT_CONFIG_GLOBAL": os.devnull, "GIT_CONFIG_SYSTEM": os.devnull}


def library(work):
    return LIBRARY.replace("WORK", str(work))


class Layouts(Comparing):
    def setUp(self):
        super().setUp()
        self.repo = self.dir / "my project"
        (self.dir / "tmp").mkdir()
        self.env = {**GIT_ENV, "TMPDIR": str(self.dir / "tmp")}

    def shell(self, text):
        subprocess.run(text, shell=True, cwd=self.repo, env={**os.environ, **GIT_ENV}, check=True,
                       capture_output=True)

    def project(self, files, work=110):
        """A repository whose working tree does `work` percent of what HEAD does."""
        for name, content in {"main.c": MAIN, "work.c": library(100), **files}.items():
            self.write(f"my project/{name}", content)
        self.shell("git init && git add . && git -c user.name=t -c user.email=t@localhost "
                   "commit -m first")
        self.write("my project/work.c", library(work))

    def workload(self, **keys):
        return {"name": "w", "runs": 6, "warmup": 0, "layouts": 10, "gate": ["took_ns"],
                "figures": FIGURES, **({} if "shell" in keys else {"command": "./app"}), **keys}

    def against_arguments(self, **keys):
        path = self.write("my project/c.yaml", repr({"workloads": [self.workload(**keys)]}))
        return "-c", path, "--against", "HEAD", "--seed", "1"

    def against(self, status=3, **keys):
        run = self.run_with(*self.against_arguments(**keys), status=status, env=self.env)
        self.assertEqual(list((self.dir / "tmp").iterdir()), [])
        self.assertFalse((run.path / "scratch").exists())
        return run

    def variants(self, old, new, status=3, **keys):
        self.write("main.c", MAIN)
        self.write("work.c", LIBRARY)
        catalog = {"variants": {"old": {"vars": {"flags": old}}, "new": {"vars": {"flags": new}}},
                   "workloads": [self.workload(**{"command": "{scratch}/app", **keys})]}
        return self.run_catalog(catalog, "--seed", "1", status=status)

    def assert_confirmed(self, run):
        row = row_of(comparison_of(run), "took_ns")
        self.assertEqual((row["verdict"], row["ratio"], row["layouts"]["settled"]),
                         ("worse", 1.1, True))
        self.assertNotIn("layout_not_ruled_out", caveat_kinds(row))
        for record in run.records:
            self.assertGreater(len(set(record["layouts"]["metrics"]["default.place"])), 3)

    def assert_not_ruled_out(self, run, cause):
        row = row_of(comparison_of(run), "took_ns")
        self.assertEqual((row["verdict"], row["layouts"]["settled"]), ("worse", False))
        (caveat,) = [each for each in row["caveats"] if each["kind"] == "layout_not_ruled_out"]
        self.assertIn(cause, caveat["message"])
        self.assertIn("layout was not ruled out", run.stdout)

    def inert_edit(self, old, new, status, **keys):
        source = SOURCE / "tests/workloads/inert_edit.c"
        return self.variants(
            old, new, status, command="{scratch}/app imagined", figures={"took_ns": "took (.*)"},
            setup=f"gcc -O2 -fuse-ld=gold $(echo {{flags}}) '{source}' -l:liblua5.4.a -lm "
                  "-o {scratch}/app", **{"layouts": "auto", "max_time": "1h", **keys})

    def test_an_inert_edit_is_the_same_and_a_slowdown_is_worse(self):
        sides = ["-DPAD=16 -DWORK=100", "-DPAD=144 -DWORK=100"]
        run = self.inert_edit(*sides, 0, gate="none", layouts=1)
        if row_of(comparison_of(run), "took_ns")["verdict"] == "better":
            sides.reverse()
        self.assert_not_ruled_out(self.inert_edit(*sides, 3, layouts=1), "`layouts` is 1")

        run = self.inert_edit(*sides, 0)
        row = row_of(comparison_of(run), "took_ns")
        layouts = row["layouts"]
        self.assertEqual((row["verdict"], layouts["built_verdict"], layouts["built_ratio"]),
                         ("same", "worse", 1.025))
        words = (f"the same across {layouts['count']} layouts; these two builds differ by +2.5% "
                 "through layout alone")
        self.assertIn(words, " ".join(run.stdout.split()))
        for form, wanted in ("junit", words), ("markdown", words.replace("the same ", "| same (")):
            self.assertIn(wanted, self.profrun("export", "--format", form, run.path).stdout)

        # The lucky build is the slower program, so layout hides half of the change.
        run = self.inert_edit(sides[1], sides[0].replace("=100", "=105"), 3)
        row = row_of(comparison_of(run), "took_ns")
        self.assertEqual((row["verdict"], row["layouts"]["built_verdict"]), ("worse", "worse"))
        self.assertTrue(row["layouts"]["settled"])
        self.assertLess(row["layouts"]["built_ratio"], 1.025)

    def test_a_slowdown_that_luck_hides_is_found(self):
        lucky, unlucky = "-DPAD=16", "-DPAD=144"
        run = self.inert_edit(lucky, unlucky, 0, gate="none", layouts=1)
        if row_of(comparison_of(run), "took_ns")["verdict"] == "better":
            lucky, unlucky = unlucky, lucky
        run = self.inert_edit(unlucky, f"{lucky} -DWORK=104", 3)
        row = row_of(comparison_of(run), "took_ns")
        self.assertEqual((row["verdict"], row["layouts"]["built_verdict"]), ("worse", "same"))

    def test_links_that_are_too_slow_for_max_time_leave_the_verdict_standing(self):
        self.write("bin/ld", '#!/bin/sh\ncase "$*" in *profrun-layout*) sleep 1; esac\n'
                             'exec /usr/bin/ld "$@"\n').chmod(0o755)
        run = self.variants("-DWORK=100", "-DWORK=110", layouts="auto", max_time="1ms",
                            env={"COMPILER_PATH": str(self.dir / "bin")},
                            setup="gcc {flags} main.c work.c -o {scratch}/app")
        self.assert_not_ruled_out(run, "Set `layouts: 10` to spend that time")

    def test_a_link_that_was_too_slow_in_the_build_is_not_repeated(self):
        self.write("bin/ld", f'#!/bin/sh\necho >>"{self.dir}/links"; sleep 1.5\n'
                             'exec /usr/bin/ld "$@"\n').chmod(0o755)
        run = self.variants("-DWORK=100", "-DWORK=110", layouts="auto", max_time="1ms",
                            env={"COMPILER_PATH": str(self.dir / "bin")},
                            setup="gcc {flags} main.c work.c -o {scratch}/app")
        self.assert_not_ruled_out(run, "Set `layouts: 10` to spend that time")
        self.assertEqual((self.dir / "links").read_text(), "\n" * 2)

    def test_each_compiler_and_linker(self):
        for compiler in ("gcc", "gcc -fuse-ld=gold", "gcc -fuse-ld=lld -static",
                         "clang -fuse-ld=bfd", "clang -fuse-ld=gold", "clang -fuse-ld=lld -flto",
                         "gcc -fuse-ld=gold -flto"):
            with self.subTest(compiler):
                self.assert_confirmed(self.variants(
                    "-DWORK=100", "-DWORK=110",
                    setup=f"echo main.c work.c >sources; {compiler} -O2 {{flags}} @sources "
                          "-Wl,--gc-sections,--fatal-warnings -o {scratch}/app"))

    def test_variants_that_build_in_one_folder_and_keep_a_stripped_copy(self):
        self.assert_confirmed(self.variants(
            "-DWORK=100", "-DWORK=110",
            setup="gcc -c {flags} main.c work.c && gcc main.o work.o -o app && "
                  "strip app -o {scratch}/app"))

    def test_a_makefile_that_is_up_to_date(self):
        self.project({"Makefile": MAKEFILE})
        self.shell("make LDFLAGS=-Wl,-Map=app.map")
        before = {path: path.read_bytes() for path in self.repo.iterdir() if path.is_file()}
        self.assert_confirmed(self.against(setup="make LDFLAGS=-Wl,-Map=app.map",
                                           shell="./app | cat"))
        for path in before:
            if path.name != "app.map":  # which names the compiler's temporary files
                self.assertEqual(path.read_bytes(), before[path])
        self.assertNotIn("padding", (self.repo / "app.map").read_text())

    def test_cmake_with_a_shared_library(self):
        self.project({"CMakeLists.txt": """
            cmake_minimum_required(VERSION 3.10)
            project(p C)
            add_library(work SHARED work.c)
            set_target_properties(work PROPERTIES VERSION 1.2 SOVERSION 1)
            add_executable(app main.c)
            target_link_libraries(app work)"""})
        self.assert_confirmed(self.against(
            setup=f"{need('cmake')} -B build && make -C build", command="build/app"))

    def test_meson_with_a_thin_archive(self):
        self.project({"meson.build": "project('p', 'c')\nexecutable('app', 'main.c', "
                                     "link_with: static_library('work', 'work.c'))\n"})
        self.assert_confirmed(self.against(
            setup=f"{need('meson')} setup build && ninja -C build", command="build/app"))

    def test_a_plugin_that_is_up_to_date(self):
        self.project({"main.c": PLUGIN_HOST, "Makefile": """
all: app lib/libwork.so
app: main.c; $(CC) main.c -o $@
lib/libwork.so: work.c; mkdir -p lib && $(CC) -O2 -fPIC -shared work.c -o $@
"""})
        self.shell("make")
        self.assert_confirmed(self.against(setup="make", env={"LD_LIBRARY_PATH": "lib"}))
        self.assert_not_ruled_out(
            self.against(setup="test -e app || make", env={"LD_LIBRARY_PATH": "lib"}),
            "saw libwork.so being linked and used on one side only")

    def test_a_program_above_the_catalog_that_is_up_to_date(self):
        self.project({"Makefile": MAKEFILE, "bench/c.yaml": repr({"workloads": [
            self.workload(setup="make -C ..", command="../app")]})})
        self.shell("make")
        self.assert_confirmed(self.run_with("-c", self.repo / "bench/c.yaml", "--against", "HEAD",
                                            status=3, env=self.env))

    def test_variants_with_the_same_code_keep_their_own_links(self):
        self.write("main.c", MAIN)
        for work in 100, 110:
            (self.dir / str(work)).mkdir()
            subprocess.run(["gcc", "-shared", "-fPIC", self.write("work.c", library(work)), "-o",
                            self.dir / f"{work}/libwork.so"], check=True)
        builds = {"old": ("-O0", 100), "twin": ("-O0", 110), "new": ("-O2", 100)}
        run = self.run_catalog({
            "variants": {name: {"vars": {"level": level, "work": work}}
                         for name, (level, work) in builds.items()},
            "workloads": [self.workload(
                command="{scratch}/app", runs=8,
                setup="gcc {level} main.c -L{work} -lwork -Wl,-rpath,{work} -o {scratch}/app")]},
            status=3)
        rows = [row for row in comparison_of(run)["rows"] if row["metric"] == "took_ns"]
        self.assertEqual([(row["verdict"], row["ratio"]) for row in rows],
                         [("worse", 1.1), ("same", 1)])
        self.assertTrue(rows[1]["layouts"]["settled"])

    def test_a_count_that_repeats_is_not_put_down_to_layout(self):
        run = self.variants("-DWORK=100", "-DWORK=110", layouts=1, gate=["steps"],
                            figures={"steps": "took (.*)"}, better={"steps": "lower"},
                            setup="gcc {flags} main.c work.c -o {scratch}/app")
        self.assertNotIn("layouts", row_of(comparison_of(run), "steps"))

    def test_a_regression_stands_where_the_copies_cannot_be_trusted(self):
        self.project({"Makefile": MAKEFILE, "run.sh": "./app"})
        self.assert_not_ruled_out(self.against(setup="make", command="sh run.sh"),
                                  "finds app by a path that profrun cannot change")
        self.assert_not_ruled_out(self.against(setup="env -u COMPILER_PATH make -B"),
                                  "did not see app being linked")
        self.assert_not_ruled_out(
            self.against(setup="make -B && gcc -c -Dtook=other -Dplace=elsewhere work.c && "
                               "ar rc libwork.a work.o"),
            "app could not be linked again (the linker exited with status 1")
        self.assert_not_ruled_out(
            self.against(setup="make -B", shell='./app && test -z "$PROFRUN_PADDING"'),
            "in another layout, the workload exited with status 1")

    def test_a_server_that_setup_starts_is_not_taken_to_have_moved(self):
        self.write("server.c", "#include <unistd.h>\nint main(void) { write(1, \"\\n\", 1); "
                               "return sleep(WORK); }")
        self.assert_not_ruled_out(self.variants("-DWORK=100", "-DWORK=110", setup=(
            "gcc {flags} main.c work.c -o {scratch}/app && "
            "gcc {flags} server.c -o {scratch}/server && ({scratch}/server &) | head -1")),
            "a hook keeps server running")

    def test_a_ready_made_program_keeps_its_date(self):
        self.write("main.c", MAIN)
        for work in 100, 110:
            subprocess.run(["gcc", self.dir / "main.c", self.write("work.c", library(work)), "-o",
                            self.dir / f"app{work}"], check=True)
        modified = (self.dir / "app100").stat().st_mtime_ns
        self.assert_not_ruled_out(self.variants("100", "110", setup="true", command="./app{flags}"),
                                  "did not see app110 being linked")
        self.assertEqual((self.dir / "app100").stat().st_mtime_ns, modified)

    def test_no_layouts_for_a_large_change_or_the_same_code(self):
        build = "gcc main.c work.c -o {scratch}/app "
        large = self.variants("-DWORK=100", "-DWORK=150", setup=build + "{flags}")
        same_code = self.variants("100", "110", setup=build + "-DWORK=1", command=[
            "sh", "-c", "{scratch}/app; echo took {flags}"])
        for run in large, same_code:
            self.assertNotIn("layouts", row_of(comparison_of(run), "took_ns"))
            self.assertEqual([record.get("layouts", {}).get("count", 0) for record in run.records],
                             [0, 0])
        self.assertNotIn("layout_not_ruled_out", caveat_kinds(comparison_of(same_code)))

    def test_the_tree_has_no_altered_file_when_profrun_is_killed_in_a_layout(self):
        self.project({"Makefile": MAKEFILE})
        self.shell("make")
        built = (self.repo / "app").read_bytes()
        os.mkfifo(self.dir / "reached")
        arguments = self.against_arguments(setup="make", shell=(
            f'./app; test -z "$PROFRUN_PADDING" || echo >"{self.dir}/reached"'))
        with subprocess.Popen([PROFRUN, *arguments], cwd=self.dir, stderr=subprocess.DEVNULL,
                              stdout=subprocess.DEVNULL, env={**os.environ, **self.env}) as runner:
            for _ in range(4):
                self.assertEqual((self.dir / "reached").read_text()[:1], "\n")
            runner.kill()
        self.assertEqual(runner.returncode, -signal.SIGKILL)
        self.assertEqual((self.repo / "app").read_bytes(), built)
        self.assertTrue(list((self.dir / "tmp").glob("profrun-layout-*")))
        self.run_with(*self.against_arguments(setup="make"), status=3, env=self.env)
        self.assertFalse(list((self.dir / "tmp").glob("profrun-layout-*")))

    def test_too_few_layouts_are_refused(self):
        path = self.write("c.yaml", "workloads:\n- {name: w, command: 'true', layouts: 3}\n")
        self.assertRegex(self.profrun("check", "-c", path, status=2).stderr,
                         r"c\.yaml:2:\d+: .*layouts: so few cannot settle a verdict")
