"""`profrun init`, and the profrun.yaml that is used when no catalog is named."""
import shutil

from support import Run, Scenario, load_json, need

CMAKE = "cmake -S . -B {0} -DCMAKE_BUILD_TYPE={1} && cmake --build {0}"
MESON = "meson setup --buildtype={1} {0} && meson compile -C {0}"
CARGO = "CARGO_PROFILE_RELEASE_DEBUG=true cargo build --release"


class Init(Scenario):
    def init(self, files, *command):
        """The workload that init writes for these files, as `check` reads it."""
        shutil.rmtree(self.dir)
        self.dir.mkdir()
        for name, text in files.items():
            self.write(name, text)
        self.profrun("init", *(["--", *command] if command else []))
        (workload,) = load_json(self.profrun("check", "--json").stdout)["workloads"]
        return workload

    def test_a_make_project_is_built_and_measured(self):
        need("make")
        self.init({"Makefile": "CFLAGS = -O2 -g\nall: hello\n", "hello.c": "int main(){}\n"})
        self.profrun("-o", "run", "-r", 1, "-l", "none")
        record = Run(self.dir / "run").record
        self.assertEqual((record["name"], record["status"]), ("hello", "ok"))

    def test_the_program_is_found_in_each_kind_of_build_file(self):
        cmake, meson = CMAKE.format("build-profrun", "RelWithDebInfo"), \
            MESON.format("build-profrun", "debugoptimized")
        for files, setup, program in [
            ({"Makefile": "TARGET := out/app\nall: $(TARGET)\n"}, "make", "./out/app"),
            ({"Makefile": "all: größe\n"}, "make", "./größe"),
            ({"makefile": "clean:\n\trm app\napp: a.o b.o\n"}, "make", "./app"),
            ({"CMakeLists.txt": "# add_executable(old a.c)\r\nADD_EXECUTABLE(\r\n  app a.c)\r\n",
              "Makefile": "all: front\n"}, cmake, "build-profrun/app"),
            ({"CMakeLists.txt": "project(tool C)\nadd_subdirectory(lib)\nadd_subdirectory(src)\n",
              "src/CMakeLists.txt": "add_executable(${PROJECT_NAME} a.c)\n"},
             cmake, "build-profrun/src/tool"),
            ({"meson.build": "project('p', 'c')\nsubdir('cli')\n",
              "cli/meson.build": "e = executable('app', 'a.c')\n"}, meson, "build-profrun/cli/app"),
            ({"meson.build": "project('p', 'c')\nexecutable(meson.project_name(), 'a.c')\n"},
             meson, "build-profrun/p"),
            ({"Cargo.toml": '[package]\nname = "my-app"\n', "src/main.rs": ""},
             CARGO, "target/release/my-app"),
            ({"Cargo.toml": '[package]\nname = "p"\n[[bin]]\npath = "a.rs"\nname = "rg"\n'},
             CARGO, "target/release/rg"),
            ({"Cargo.toml": '[package]\nname = "only-a-library"\n'}, CARGO, "./my-program"),
            ({}, None, "./my-program"),
        ]:
            with self.subTest(files):
                workload = self.init(files)
                self.assertEqual((workload.get("setup"), workload["command"]), (setup, [program]))

    def test_a_named_program_is_built_where_it_lies_and_as_it_was(self):
        cache = {"CMakeLists.txt": "", "out/x/CMakeCache.txt": "CMAKE_BUILD_TYPE:STRING=Release\n"}
        self.assertEqual(self.init(cache, "out/x/src/app")["setup"],
                         CMAKE.format("out/x", "Release"))
        self.assertEqual(self.init({"meson.build": ""}, "./b/app")["setup"],
                         MESON.format("./b", "debugoptimized"))

    def test_the_commands_words_stay_as_typed(self):
        words = ["printf", "a b", "", "-", "null", "~", "no", "010", "#x", "a: b", "'\"\\", "[1,2]",
                 "{x}", "two\nlines\t\x1b", "é漢"]
        self.assertEqual(self.init({}, *words)["command"], words)

    def test_nothing_is_overwritten_or_half_written(self):
        self.assertIn("UTF-8", self.profrun("init", "--", "a\udcff", status=2).stderr)
        self.assertIn("put -- before", self.profrun("init", "./app", status=2).stderr)
        self.assertEqual(list(self.dir.iterdir()), [])
        mine = self.write("profrun.yaml", "mine")
        self.assertIn("exists already", self.profrun("init", status=2).stderr)
        self.assertEqual(mine.read_text(), "mine")

    def test_the_default_catalog_gives_way_to_a_command_or_another_catalog(self):
        self.assertIn("profrun init", self.profrun(status=2).stderr)
        self.write("profrun.yaml", "workloads: [{name: usual, command: 'true', runs: 1}]")
        self.write("other.yaml", "workloads: [{name: other, command: 'true', runs: 1}]")
        self.assertEqual([self.run_with(*args).record["name"]
                          for args in ([], ["-c", "other.yaml"], ["-r", 1, "--", "true"])],
                         ["usual", "other", "true"])
