"""Naming frames that are a module and an offset."""
import lzma
import os
import re
import shutil
import subprocess
from pathlib import Path

from support import BUILD, WORKLOADS, build, caveat_kinds, load_lines, need
from support.lanes import LaneScenario

SOURCE = WORKLOADS / "call_sites.c"
LINES = {name: number for number, line in enumerate(SOURCE.read_text().splitlines(), 1)
         for name in re.findall(r"/\* in (\w+) \*/", line)}
CHAIN = ["inner", "middle", "outer"]


def output(*command, **options):
    return subprocess.run(command, check=True, capture_output=True, text=True, **options).stdout


def build_id(program):
    return re.search(r"Build ID: (\w+)", output(need("readelf"), "-n", program))[1]


class SymbolScenario(LaneScenario):
    def setUp(self):
        super().setUp()
        self.install("replay")

    def compile(self, *flags, compiler="gcc"):
        built = build(SOURCE, "-O2", "-D_GNU_SOURCE", "-Wl,--build-id", *flags, compiler=compiler)
        self.module = Path(shutil.copy(built, self.dir / "app"))
        self.offsets = output(self.module).split()

    def name(self, offset, wanted_id="", **options):
        shutil.rmtree(self.dir / "out", ignore_errors=True)
        frame = f"at\t{self.module}\t{offset}\t{wanted_id}\n"
        self.summary, _ = self.analyze("replay", "-o", "out", **options,
                                       text=f"{frame}sample\t1\n{frame}resolve\n")
        frames = load_lines(self.dir / "out/replay.stacks.profile.jsonl")[1:-1]
        self.assertEqual([[frame["function"]] for frame in frames],
                         self.summary["tables"]["resolved"]["rows"])
        return frames

    def assert_chain(self, **options):
        frames = self.name(self.offsets[0], **options)
        self.assertEqual([(f["function"].split("::")[-1], f.get("file"), f.get("line"),
                           f.get("inlined", False)) for f in frames],
                         [(name, str(SOURCE), LINES[name], name != "outer") for name in CHAIN])
        self.assertEqual(self.summary["caveats"], [])

    def split_off_debug_file(self):
        debug = self.dir / "app.debug"
        output(need("objcopy"), "--only-keep-debug", "--compress-debug-sections",
               self.module, debug)
        output("objcopy", "--strip-all", f"--add-gnu-debuglink={debug}", self.module)
        return debug

    def link(self, compiler, *flags, sources):
        """Builds `app` in the test's folder, from the texts of its source files."""
        for name, text in sources.items():
            self.write(name, text)
        self.module = self.dir / "app"
        output(need(compiler), "-O2", *flags, *sources, "-o", "app", cwd=self.dir)

    def frames_of(self, function):
        """The frames of every byte of the functions whose symbols match, innermost first."""
        text = re.search(r"\.text +PROGBITS +(\w+) (\w+)", output("readelf", "-SW", self.module))
        to_offset = int(text[2], 16) - int(text[1], 16)
        symbols = re.findall(rf"(\w+) (\w+) [tT] {function}\n", output("nm", "-S", self.module))
        script = "".join(f"at\t{self.module}\t{int(start, 16) + to_offset + i}\t\nsample\t1\n"
                         for start, size in symbols for i in range(int(size, 16)))
        shutil.rmtree(self.dir / "out", ignore_errors=True)
        self.summary, _ = self.analyze("replay", "-o", "out", text=script)
        rows = load_lines(self.dir / "out/replay.stacks.profile.jsonl")
        return [row for row in rows if "frame" in row]

    def names_of(self, function):
        return {frame["function"] for frame in self.frames_of(function)}


class Symbols(SymbolScenario):
    def test_inlined_frames_and_lines(self):
        for compiler, *flags in (("gcc", "-gdwarf-4"), ("gcc", "-gdwarf-5"), ("clang", "-gdwarf-4"),
                                 ("clang", "-gdwarf-5"), ("gcc", "-g", "-no-pie"),
                                 ("gcc", "-g", "-gz"), ("gcc", "-g", "-flto"),
                                 ("gcc", "-g", "-gsplit-dwarf"), ("gcc", "-g", "-gz=zlib-gnu"),
                                 ("gcc", "-g", "-Wl,--compress-debug-sections=zstd"),
                                 ("gcc", "-g", "-gdwarf64"), ("gcc", "-gdwarf-2"),
                                 ("clang", "-g", "-ffunction-sections")):
            with self.subTest(compiler=compiler, flags=flags):
                self.compile(*flags, compiler=compiler)
                self.assert_chain()

    def test_cxx_and_rust_names(self):
        self.compile("-g", compiler="g++")
        self.assert_chain()
        self.assertEqual(self.name(self.offsets[0])[-1]["function"], "shop::outer")
        self.assertEqual(self.name(self.offsets[1])[0]["function"], "shop::hidden")
        summary, _ = self.analyze("replay", text="name\t_ZN4shop4cart5total17h0123456789abcdefE\n"
                                  "resolve\nname\t_RNvNtCs1234_4shop4cart5total\nresolve\n")
        self.assertEqual(summary["tables"]["resolved"]["rows"], [["shop::cart::total"]] * 2)

    def test_a_symbol_table_alone(self):
        self.compile()
        (frame,) = self.name(self.offsets[0])
        self.assertEqual((frame["function"], frame.get("line")), ("outer", None))

    def test_a_debug_file_by_build_id(self):
        self.compile("-g")
        digits = build_id(self.module)
        place = self.write(f"debug/.build-id/{digits[:2]}/{digits[2:]}.debug", "")
        self.split_off_debug_file().replace(place)
        self.assert_chain(env={"PROFRUN_DEBUG_PATH": str(self.dir / "debug")})

    def test_a_debug_file_by_link_unless_it_is_of_another_build(self):
        for flag in "-Wl,--build-id", "-Wl,--build-id=none":
            self.compile("-gdwarf-4", flag)
            other = self.split_off_debug_file().read_bytes()
            self.compile("-gdwarf-5", flag)
            debug = self.split_off_debug_file()
            self.assert_chain()
            debug.write_bytes(other)
            self.assertRegex(self.name(self.offsets[0])[0]["function"], r"^app\+0x")

    def test_debuginfod_is_asked_only_on_request(self):
        self.compile("-g")
        place = self.write(f"server/buildid/{build_id(self.module)}/debuginfo", "")
        self.split_off_debug_file().replace(place)
        env = {"DEBUGINFOD_URLS": f"file://{self.dir}/server", "PROFRUN_DEBUGINFOD": "",
               "DEBUGINFOD_CACHE_PATH": str(self.dir / "cache")}
        self.assertRegex(self.name(self.offsets[0], env=env)[0]["function"], r"^app\+0x")
        self.assertFalse((self.dir / "cache").exists())
        self.assert_chain(env={**env, "PROFRUN_DEBUGINFOD": "1"})

    def test_a_stripped_function_keeps_one_name(self):
        for flag in "-pie", "-no-pie":
            self.compile("-rdynamic", flag)
            start = re.search(r"0*(\w+) t hidden", output(need("nm"), self.module))[1]
            output(need("strip"), self.module)
            self.assertEqual(self.name(self.offsets[0])[0]["function"], "outer")
            for offset in self.offsets[1:]:
                self.assertEqual(self.name(offset)[0]["function"], f"app+0x{start}")
            self.assertEqual(caveat_kinds(self.summary), ["no_symbols"])

    def test_the_linkers_stubs_are_not_taken_for_stripped_code(self):
        for flags in [], ["-fcf-protection", "-Wl,-z,ibtplt"]:
            self.compile("-g", *flags)
            sections = re.findall(r" \.plt\S* +PROGBITS +\w+ (\w+) (\w+)",
                                  output(need("readelf"), "-SW", self.module))
            self.assertTrue(sections)
            for start, size in sections:
                last_byte = int(start, 16) + int(size, 16) - 1
                self.assertEqual(self.name(last_byte)[0]["function"], "[plt]")
                self.assertEqual(self.summary["caveats"], [])

    def test_a_replaced_or_missing_file_gives_no_names(self):
        self.compile("-g")
        self.assert_chain(wanted_id=build_id(self.module).upper())
        offset = int(self.offsets[0])
        self.assertEqual(self.name(offset, "00" * 20)[0]["function"], f"app+{offset:#x}")
        self.assertEqual(caveat_kinds(self.summary), ["module_replaced"])
        self.module.unlink()
        self.assertEqual(self.name(offset)[0]["function"], f"app+{offset:#x}")
        self.assertEqual(caveat_kinds(self.summary), ["module_unreadable"])


class PackedDebugInformation(SymbolScenario):
    def assert_lines_alone(self, cause):
        (frame,) = self.name(self.offsets[0])
        self.assertEqual((frame["function"], frame["line"]), ("outer", LINES["inner"]))
        self.assert_cause(cause)

    def assert_cause(self, cause):
        (caveat,) = self.summary["caveats"]
        self.assertEqual(caveat["kind"], "debug_info_unreadable")
        self.assertIn(cause, caveat["message"])

    def run_dwz(self, name, *flags):
        twin = shutil.copy(self.module, self.dir / "twin")
        output(need("dwz"), *flags, "-m", "common.debug", "-M", name, self.module, twin,
               cwd=self.dir)
        return self.dir / "common.debug"

    def test_dwz_by_a_relative_name(self):
        for flags in [], ["--dwarf-5"]:
            with self.subTest(flags=flags):
                self.compile("-g")
                common = self.run_dwz("common.debug", *flags)
                self.assert_chain()
                common.unlink()
                self.assert_lines_alone("common.debug")

    def test_dwz_in_a_debug_package_that_was_unpacked_elsewhere(self):
        self.compile("-g")
        common = self.run_dwz("/usr/lib/debug/.dwz/profrun-test.debug")
        output("objcopy", "--compress-debug-sections", common,
               self.write("debug/.dwz/profrun-test.debug", ""))
        self.split_off_debug_file()
        self.assert_chain(env={"PROFRUN_DEBUG_PATH": str(self.dir / "debug")})

    def test_the_dwz_file_of_another_build_is_refused(self):
        for flags in [], ["--dwarf-5"]:
            with self.subTest(flags=flags):
                self.compile("-g", compiler="g++")
                other = self.run_dwz("common.debug", *flags).read_bytes()
                self.compile("-g")
                self.run_dwz("common.debug", *flags).write_bytes(other)
                self.assert_lines_alone("from another build")

    def test_split_dwarf_by_a_relative_name(self):
        for compiler, *flags in ("gcc",), ("gcc", "-gz"), ("clang",):
            with self.subTest(compiler=compiler, flags=flags):
                output(need(compiler), "-O2", "-D_GNU_SOURCE", "-g", "-gsplit-dwarf", *flags,
                       f"-fdebug-prefix-map={self.dir}=.", "-c", SOURCE, cwd=self.dir)
                self.module = self.dir / "app"
                output(compiler, *flags, "call_sites.o", "-o", "app", cwd=self.dir)
                self.offsets = output(self.module).split()
                self.assert_chain()
                (self.dir / "call_sites.dwo").unlink()
                self.assert_lines_alone("call_sites.dwo")

    def test_a_damaged_section_is_named(self):
        self.compile("-g", "-Wl,--compress-debug-sections=zstd")
        start = re.search(r"\.debug_info +\w+ +\w+ (\w+)", output("readelf", "-SW", self.module))
        with self.module.open("r+b") as file:
            file.seek(int(start[1], 16) + 24)  # past the header of the compressed section
            file.write(bytes(8))
        self.assertEqual([frame["function"] for frame in self.name(self.offsets[0])], ["outer"])
        self.assert_cause(".debug_info is damaged")

    def test_a_symbol_table_in_gnu_debugdata_adds_to_the_dynamic_one(self):
        self.compile("-rdynamic")
        mini = self.dir / "mini"
        output("objcopy", "--only-keep-debug", self.module, mini)
        output("objcopy", "-S", "--keep-symbol=hidden", mini)
        packed = self.write("mini.xz", lzma.compress(mini.read_bytes()))
        output("objcopy", "--strip-all", f"--add-section=.gnu_debugdata={packed}", self.module)
        self.assertEqual([self.name(offset)[0]["function"] for offset in self.offsets[:2]],
                         ["outer", "hidden"])
        self.assertEqual(self.summary["caveats"], [])

    def test_lines_of_discarded_code_do_not_cover_live_code(self):
        hot = "__attribute__((noinline)) void hot(long n) { while (n--) v = v * 31 + n; }"
        unused = "".join(f"v = {number};\n" for number in range(1500))
        source = (f"volatile long v;\n{hot}\nint main(int n, char **a) {{ hot(n); }}\n"
                  f"void unused(void) {{\n{unused}}}\n")
        need("ld.lld")
        for compiler, linker in ("clang", "lld"), ("gcc", "bfd"):
            with self.subTest(linker):
                self.link(compiler, "-g", "-ffunction-sections", f"-fuse-ld={linker}",
                          "-Wl,--gc-sections", sources={"a.c": source})
                self.assertEqual({frame.get("line", 2) for frame in self.frames_of("hot")}, {2})


def with_helper(entry, attribute):
    return (f"extern volatile int v;\n__attribute__(({attribute})) static inline void helper(int n)"
            f" {{ v = n + {ord(entry[0])}; }}\nvoid {entry}(int n) {{ helper(n); v++; }}\n")


MAIN = "volatile int v; void one(int), two(int); int main(int n, char **a) { one(n); two(n); }"


class Names(SymbolScenario):
    def link_helpers(self, first, second, *flags, attribute="noinline", compiler="gcc"):
        self.link(compiler, *flags, sources={"main.c": MAIN, first: with_helper("one", attribute),
                                             second: with_helper("two", attribute)})

    def test_static_functions_of_one_name_carry_their_files(self):
        for compiler, *flags in ("gcc",), ("gcc", "-g"), ("gcc", "-g", "-flto"), ("g++", "-g"):
            with self.subTest(compiler=compiler, flags=flags):
                self.link_helpers("a.c", "b.c", *flags, compiler=compiler)
                self.assertEqual(self.names_of(r"\w*helper\S*"), {"helper (a.c)", "helper (b.c)"})

    def test_files_of_one_name_are_told_apart(self):
        self.link_helpers("x/util.c", "y/util.c", "-g")
        self.assertEqual(self.names_of("helper"), {"helper (x/util.c)", "helper (y/util.c)"})
        self.link_helpers("x/util.c", "y/util.c")
        self.assertEqual(self.names_of("helper"), {"helper (util.c)", "helper (util.c #2)"})

    def test_static_functions_that_were_inlined(self):
        self.link_helpers("a.c", "b.c", "-g", attribute="always_inline")
        self.assertEqual(self.names_of("one"), {"one", "helper (a.c)"})
        self.assertEqual(self.names_of("two"), {"two", "helper (b.c)"})

    def test_copies_of_a_function_from_a_header_keep_one_name(self):
        self.write("helper.h", "extern volatile int v;\n"
                   "__attribute__((noinline)) static void helper(int n) { v = n; }")
        self.link("gcc", "-g", sources={
            "main.c": MAIN, "a.c": '#include "helper.h"\nvoid one(int n) { helper(n); v++; }',
            "sub/b.c": '#include "../helper.h"\nvoid two(int n) { helper(n); v++; }'})
        self.assertEqual(self.names_of("helper"), {"helper"})

    def test_only_whole_suffixes_of_compilers_are_cut(self):
        symbols = {"a.cold": "a", "b.constprop.0.isra.12.cold": "b", "c.llvm.123": "c",
                   "d.coldStart": "d.coldStart", "e.part.Hash": "e.part.Hash"}
        source = "".join(f'int f{i}(void) __asm__("case_{name}"); int f{i}(void) {{ return {i}; }}'
                         for i, name in enumerate(symbols))
        self.link("gcc", sources={"a.c": source + "int main(void) {}"})
        self.assertEqual(self.names_of(r"case_\S+"), {f"case_{name}" for name in symbols.values()})

    def test_go_names_stay_whole(self):
        names = "cold", "coldStart", "isra"
        functions = "".join(f"//go:noinline\nfunc {name}() int {{ return 1 }}\n" for name in names)
        calls = ", ".join(f"{name}()" for name in names)
        self.write("names.go", f"package main\n{functions}func main() {{ println({calls}) }}\n")
        self.module = self.dir / "names"
        output(need("go"), "build", "names.go", cwd=self.dir,
               env={**os.environ, "GOCACHE": str(BUILD / "tests/built/go")})
        frames = self.frames_of(r"main\.(?:cold|isra)\w*")
        self.assertEqual({(frame["function"], frame["line"]) for frame in frames},
                         {(f"main.{name}", 3 + 2 * i) for i, name in enumerate(names)})
        output(need("strip"), self.module)
        for frame in frames[0], frames[-1]:
            self.assertEqual(self.name(frame["offset"])[0]["function"], frame["function"])
