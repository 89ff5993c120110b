"""Who may use whom: see docs/architecture.md."""
import re
import subprocess
import unittest

from support import PROFRUN, SOURCE, need


def sources(folder):
    found = [path for path in (SOURCE / folder).rglob("*") if path.suffix in (".c", ".h", ".js")]
    assert found, folder
    return found


def includes(path):
    return re.findall(r'#\s*include "((?:core|plugins|tests|\.\.)/[^"]+)"', path.read_text())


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

    def test_no_file_in_the_core_names_a_lane(self):
        lanes = re.findall(r"^PROFRUN_LANE\(\[(\w+)", (SOURCE / "configure.ac").read_text(), re.M)
        # These are plain words as well, or an export format; only as a string are they a name.
        words = {"memory", "counters", "callgrind"}
        names = [f'"{lane}[."]' if lane in words else rf"\b{lane}\b" for lane in lanes]
        pattern = re.compile("|".join([*names, "valgrind"]), re.I)
        for path in sources("core"):
            text = path.read_text().replace('"callgrind", export_', "")
            text = re.sub(r'"memory\.(events|oom_control)"', "", text)  # the kernel's files
            self.assertIsNone(pattern.search(text), path)

    def test_a_lane_exports_one_symbol(self):
        lanes = list(PROFRUN.parent.parent.glob("lib*/**/lanes/*.so"))
        self.assertTrue(lanes)
        for lane in lanes:
            listing = subprocess.check_output([need("nm"), "-Dj", "--defined-only", lane],
                                              text=True)
            self.assertEqual([name for name in listing.split() if not name.startswith("_")],
                             ["profrun_lane_v1"], lane)
