"""Naming frames that are a module and an offset."""
import re
import shutil
import subprocess
from pathlib import Path

from support import WORKLOADS, build, caveat_kinds, load_lines, need
from support.lanes import LaneScenario

SOURCE = WORKLOADS / "call_sites.c"
LINES = {name: number for number, line in enumerate(SOURCE.read_text().splitlines(), 1)
         for name in re.findall(r"/\* in (\w+) \*/", line)}
CHAIN = ["inner", "middle", "outer"]


def output(*command):
    return subprocess.run(command, check=True, capture_output=True, text=True).stdout


def build_id(program):
    return re.search(r"Build ID: (\w+)", output(need("readelf"), "-n", program))[1]


class Symbols(LaneScenario):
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

    def test_inlined_frames_and_lines(self):
        for compiler, *flags in (("gcc", "-gdwarf-4"), ("gcc", "-gdwarf-5"), ("clang", "-gdwarf-4"),
                                 ("clang", "-gdwarf-5"), ("gcc", "-g", "-no-pie"),
                                 ("gcc", "-g", "-gz"), ("gcc", "-g", "-flto"),
                                 ("gcc", "-g", "-gsplit-dwarf"),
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

    def split_off_debug_file(self):
        debug = self.dir / "app.debug"
        output(need("objcopy"), "--only-keep-debug", "--compress-debug-sections",
               self.module, debug)
        output("objcopy", "--strip-all", f"--add-gnu-debuglink={debug}", self.module)
        return debug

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

    def test_a_replaced_or_missing_file_gives_no_names(self):
        self.compile("-g")
        self.assert_chain(wanted_id=build_id(self.module).upper())
        offset = int(self.offsets[0])
        self.assertEqual(self.name(offset, "00" * 20)[0]["function"], f"app+{offset:#x}")
        self.assertEqual(caveat_kinds(self.summary), ["module_replaced"])
        self.module.unlink()
        self.assertEqual(self.name(offset)[0]["function"], f"app+{offset:#x}")
        self.assertEqual(caveat_kinds(self.summary), ["module_unreadable"])
