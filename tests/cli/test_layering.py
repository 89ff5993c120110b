"""Who may use whom: see docs/architecture.md."""
import graphlib
import re
import subprocess
import unittest
from pathlib import Path

from support import BUILD, PROFRUN, SOURCE, need


def sources(folder):
    found = [path for path in (SOURCE / folder).rglob("*") if path.suffix in (".c", ".h", ".js")]
    assert found, folder
    return found


def includes(path):
    return re.findall(r'#\s*include "((?:core|plugins|tests|\.\.)/[^"]+)"', path.read_text())


def relative(path):
    return str(path.relative_to(SOURCE))


def holding(pattern, *folders):
    return {relative(path) for folder in folders for path in sources(folder)
            if re.search(pattern, path.read_text())}


def calls_between_files(folder):
    """For each C file, the others whose functions or data it uses, by the linker's symbols."""
    objects = {BUILD / relative(path.with_suffix(".o")): relative(path)
               for path in sources(folder) if path.suffix == ".c"}
    # A program with flags of its own, such as the keeper, has its objects under other names.
    built = [path for path in objects if path.exists()]
    listing = subprocess.check_output([need("nm"), "-gAP", *built], text=True)
    symbols = [(objects[Path(path)], name, kind)
               for path, name, kind in re.findall(r"^(.+): (\S+) (\S)", listing, re.M)]
    definer = {name: source for source, name, kind in symbols if kind not in "Uw"}
    calls = {objects[path]: set() for path in built}
    for source, name, kind in symbols:
        if kind == "U" and name in definer:
            calls[source].add(definer[name])
    return calls


class Layering(unittest.TestCase):
    def assert_includes_only(self, folder, *allowed):
        for path in sources(folder):
            for header in includes(path):
                self.assertTrue(header.startswith(allowed), f"{path} includes {header}")

    def test_lib_and_the_public_headers_stand_alone(self):
        self.assert_includes_only("lib")
        self.assert_includes_only("include")

    def test_the_core_and_each_lane_keep_to_themselves(self):
        self.assert_includes_only("core", "core/")
        for plugin in (SOURCE / "plugins").iterdir():
            self.assert_includes_only(f"plugins/{plugin.name}", f"plugins/{plugin.name}/")

    def test_views_and_comparisons_read_only_records(self):
        self.assert_includes_only("core/record", "core/record/")
        self.assert_includes_only("core/view", "core/record/", "core/view/")

    def test_each_lane_has_a_folder_of_its_own(self):
        descriptors = holding(r"PROFRUN_LANE\(", "plugins")
        self.assertEqual(sorted(path.split("/")[1] for path in descriptors),
                         sorted(plugin.name for plugin in (SOURCE / "plugins").iterdir()))

    def test_the_files_of_the_core_call_each_other_one_way(self):
        calls = calls_between_files("core")
        self.assertGreater(sum(map(len, calls.values())), len(calls))
        graphlib.TopologicalSorter(calls).prepare()  # raises CycleError, which names the files

    def test_json_is_not_the_data_model_of_the_core(self):
        users = {path for path in holding(r"\bjson_object\b", "core")
                 if not path.startswith("core/record/")}
        self.assertLessEqual(len(users), 20, sorted(users))
        for folder in "core/shard/", "core/process/", "core/host/":
            self.assertEqual([path for path in users if path.startswith(folder)], [])

    def test_plumbing_stands_in_one_place(self):
        places = {r"(?i)\\xef\\xbb|\\ufeff|\biconv_open\(": {"lib/base/encoding.c"},
                  r"\b(ZSTD_decompressStream|inflate|gzread)\(": {"lib/base/compressed.c"},
                  r"\bSYS_perf_event_open\b": {"lib/perfevent/event.c"},
                  r"dlopen\(\"libdeflate": set()}
        for pattern, allowed in places.items():
            self.assertEqual(holding(pattern, "core", "lib", "plugins"), allowed, pattern)

    def test_no_file_in_the_core_names_a_lane(self):
        lanes = re.findall(r"^PROFRUN_LANE\(\[(\w+)", (SOURCE / "configure.ac").read_text(), re.M)
        # These are plain words as well, or an export format; only as a string are they a name.
        words = {"memory", "counters", "callgrind", "wait", "zones"}
        names = [f'"{lane}[."]' if lane in words else rf"\b{lane}\b" for lane in lanes]
        pattern = re.compile("|".join([*names, "valgrind"]), re.I)
        for path in sources("core"):
            text = path.read_text().replace('"callgrind", export_', "")
            # The kernel's files, in a cgroup and in /proc/pressure.
            text = re.sub(r'"memory\.(events|oom_control)"|"cpu", "io", "memory"', "", text)
            self.assertIsNone(pattern.search(text), path)

    def test_a_lane_exports_one_symbol(self):
        lanes = list(PROFRUN.parent.parent.glob("lib*/**/lanes/*.so"))
        self.assertTrue(lanes)
        for lane in lanes:
            listing = subprocess.check_output([need("nm"), "-Dj", "--defined-only", lane],
                                              text=True)
            self.assertEqual([name for name in listing.split() if not name.startswith("_")],
                             ["profrun_lane_v1"], lane)
