"""The manual pages, as man shows them, name everything that the program has."""
import re
import subprocess
import sys

from support import BUILD, PROFRUN, SOURCE, Scenario, load_json, need


class Manual(Scenario):
    def shown(self, page):
        process = subprocess.run([need("groff"), "-k", "-man", "-Tutf8", "-ww", "-rLL=200n",
                                  "-P-cbou", BUILD / "man" / page], capture_output=True,
                                 encoding="utf-8", check=True)
        self.assertEqual(process.stderr, "", page)
        return process.stdout

    def assert_names(self, page, names):
        self.assertTrue(names)
        words = set(re.findall(r"[\w-]+", self.shown(page)))
        self.assertEqual(sorted(set(names) - words), [], f"missing from {page}")

    def test_commands_are_as_the_help_gives_them(self):
        fresh = subprocess.check_output([sys.executable, "-B", SOURCE / "man/describe_commands.py",
                                         PROFRUN], text=True)
        self.assertEqual((SOURCE / "man/commands.md").read_text(), fresh, "run `make update-man`")

    def test_every_command_and_flag(self):
        commands = re.findall(r"^  ([a-z]+)  ", self.profrun("--help").stdout, re.M)
        helps = "".join(self.profrun(command, "--help").stdout for command in commands)
        self.assert_names("profrun.1", commands + re.findall(r"(?<= )--?[a-z][a-z-]*", helps))

    def test_every_catalog_key(self):
        schema = load_json((SOURCE / "conf/schemas/catalog.schema.json").read_text())
        holders = [schema, schema["definitions"]["workload"], schema["definitions"]["variant"]]
        self.assert_names("profrun-catalog.5", [key for h in holders for key in h["properties"]])

    def test_every_host_call(self):
        header = (SOURCE / "include/profrun/lane.h").read_text()
        self.assert_names("profrun-lane.3", re.findall(r"\(\*(\w+)\)", header))

    def test_every_option_of_every_lane(self):
        for lane in load_json(self.profrun("lanes", "--json").stdout)["lanes"]:
            with self.subTest(lane["name"]):
                text = self.shown(f"profrun-{lane['name']}.7")
                if "profrun-valgrind(7)" in text:
                    text += self.shown("profrun-valgrind.7")
                names = {option["name"] for option in lane["options"]} - {"timeout"}
                self.assertEqual(names - set(re.findall(r"\w+", text.replace("-", "_"))), set())

    def test_every_caveat_kind_that_a_call_spells_out(self):
        call = re.compile(r'(?:caveat|caveat\w*_add|capture\w*_fail)\([^";]*"([a-z_]+)",')
        kinds = {kind for folder in ("core", "lib", "plugins")
                 for path in (SOURCE / folder).rglob("*.c")
                 for kind in call.findall(path.read_text())}
        self.assertLessEqual({"outliers", "launch_failed", "few_samples"}, kinds)
        pages = "".join(path.read_text() for path in (SOURCE / "docs").rglob("*.md"))
        self.assertEqual({kind for kind in kinds if f"`{kind}`" not in pages}, set())

    def test_every_column_that_a_lane_spells_out(self):
        pages = {path.stem: path.read_text() for path in (SOURCE / "docs/lanes").glob("*.md")}
        seen = set()
        for path in (SOURCE / "plugins").rglob("*.c"):
            lists = re.findall(r"profrun_column [^;(]*=([^;]*);", path.read_text())
            names = set(re.findall(r'\{ "(\w+)"', "".join(lists)))
            lane = [part for part in path.relative_to(SOURCE).parts if part in pages][-1]
            self.assertEqual([name for name in names if f"`{name}`" not in pages[lane]], [], path)
            seen |= names
        self.assertLessEqual({"caller", "stddev", "lifetime_p99_ns"}, seen)

    def test_no_page_has_a_warning_or_markdown_left(self):
        pages = sorted(BUILD.glob("man/*.[1-8]"))
        self.assertGreater(len(pages), 4)
        for page in pages:
            text = self.shown(page.name)
            self.assertRegex(text, rf"NAME\n +{page.stem} - \w")
            self.assertNotRegex(text, r"\]\(\S+\.md|\| --- |```", page.name)

    def test_signs_that_roff_would_take_stay_text(self):
        text = self.shown("profrun-catalog.5")
        for words in "awk '{print $1}'", "|, &, ;, <, >, ` and $(", "*, ~ and $NAME":
            self.assertIn(words, re.sub(r"\s+", " ", text))
        self.assertIn('"a|b" for CHOICE', self.shown("profrun-lane.3"))
