"""The catalog, as `profrun check` reads it."""
import re
import resource
import shutil
import unittest

from support import DATA, SOURCE, Scenario, build, load_json

EVERY_KEY = (DATA / "catalog/every_key.yaml").read_text()
LANES = "lane_path: lanes\n"


def one(keys, top=""):
    """A catalog of one workload, whose further keys start on line 4 if `top` is empty."""
    lines = "".join(f"  {line}\n" for line in keys.splitlines())
    return f"{top}workloads:\n- name: w\n  command: echo\n{lines}"


class Catalog(Scenario):
    def setUp(self):
        super().setUp()
        (self.dir / "lanes").mkdir()
        for name, *flags in ("alpha",), ("beta",), ("stored", "-DOFFLINE"):
            shutil.copy(build("catalog_lane.c", "-shared", "-fPIC", f'-DNAME="{name}"', *flags,
                              name=f"{name}.so"), self.dir / "lanes")

    def check(self, catalog, *args, status=0):
        self.write("c.yaml", catalog)
        return self.profrun("check", "-c", "c.yaml", *args, status=status)

    def resolve(self, catalog, *args):
        return load_json(self.check(catalog, "--json", *args).stdout)["workloads"]

    def assert_refused(self, catalog, message, *args):
        process = self.check(catalog, *args, status=2)
        self.assertIn(message, process.stderr)
        self.assertEqual(process.stdout, "")


class Forms(Catalog):
    def test_every_key(self):
        workloads = self.resolve(EVERY_KEY)
        self.assertEqual([(w["index"], w["name"], w["params"], w["variant"]) for w in workloads], [
            (0, "index", {"size": "1000"}, "old"), (1, "index", {"size": "1000"}, "new"),
            (2, "index", {"size": "100000"}, "old"), (3, "index", {"size": "100000"}, "new"),
            (4, "serve", {}, "old"), (5, "serve", {}, "new")])
        self.assertEqual(workloads[1], {
            "index": 1, "name": "index", "variant": "new", "params": {"size": "1000"},
            "tags": ["all", "quick"], "vars": {"bin": "new/app"},
            "command": ["{bin}", "--size", "{size}", "010", "no", "1e3"], "cwd": "data",
            "env": {"LC_ALL": "C", "TZ": "CET", "APP_FAST": "1"}, "stdin": "words.txt",
            "expect_exit": 3, "setup": "make app", "prepare": "cp seed.db work.db",
            "reset": "rm -f work.db", "cleanup": "make clean", "runs": 1000, "warmup": 2,
            "timeout_ns": 120e9, "hook_timeout_ns": 600e9, "max_time_ns": 30e9,
            "bench_min_time_ns": 250e6, "cpus": [1, 3, 4], "aslr": False,
            "lanes": {"alpha": {}, "beta": {"top": "10"}}, "perturbation": 5, "lane_runs": 4,
            "budgets": {"alpha.peak_bytes": 64 << 20, "wall_ns": 1.5e9, "beta.buffer": 1e7},
            "gate": ["wall_ns", "beta.instructions"], "threshold": 0.05,
            "better": {"hits": "higher"}})
        serve = workloads[4]
        self.assertNotIn("runs", serve)
        self.assertEqual([serve[key] for key in ("threshold", "thresholds", "stop_signal")],
                         [0.02, {"wall_ns": 0.1}, 2])
        process = self.check(EVERY_KEY)
        self.assertEqual((process.stdout, process.stderr), ("c.yaml is valid: 6 workloads\n", ""))

    def test_however_it_was_saved(self):
        shouted = re.sub(r"(?m)^( {0,4}[a-z_]+):(?! \{vars)",
                         lambda key: key[0].upper().replace("_", "-"), EVERY_KEY)
        wanted = self.resolve(EVERY_KEY)
        for form in (EVERY_KEY.encode("utf-8-sig"), EVERY_KEY.encode("utf-16"),
                     ("\ufeff" + EVERY_KEY).encode("utf-16-be"), EVERY_KEY.replace("\n", "\r\n"),
                     "---\n" + EVERY_KEY + "...\n", EVERY_KEY.rstrip(), shouted):
            self.assertEqual(self.resolve(form), wanted)

    def test_merges(self):
        merged, scripted, _ = self.resolve((DATA / "catalog/merges.yaml").read_text())
        self.assertEqual((merged["command"], merged["runs"], merged["timeout_ns"]),
                         (["sort", "two words", 'a "b"', "c d"], 3, 1.5e9))
        self.assertNotIn("command", scripted)
        self.assertEqual(self.resolve(one("<<: *b\nRuns: 2", "b: &b {runs: 9}\n"))[0]["runs"], 2)

    def test_how_defaults_merge(self):
        kept, changed = self.resolve(LANES + """
defaults: {shell: a, setup: make, timeout: 1s, budgets: {wall_ns: 1s, user_ns: 2s},
           lanes: {alpha: {top: 2, skip: [a, b]}, beta: }}
workloads:
- {name: kept, timeout: , env: , lanes: }
- {name: changed, command: b, setup: "", timeout: none, budgets: {wall_ns: none},
   lanes: [alpha: {skip: c}]}
""")
        self.assertEqual((kept["shell"], kept["timeout_ns"], kept["lanes"]),
                         ("a", 1e9, {"alpha": {"top": "2", "skip": "a\nb"}, "beta": {}}))
        self.assertFalse({"shell", "setup", "timeout_ns"} & set(changed))
        self.assertEqual((changed["budgets"], changed["lanes"]),
                         ({"user_ns": 2e9}, {"alpha": {"top": "2", "skip": "c"}}))

    def test_hooks_can_be_freed_from_the_timeout(self):
        (workload,) = self.resolve(one("timeout: 1s\nhook_timeout: none"))
        self.assertIsNone(workload["hook_timeout_ns"])

    def test_the_resolved_catalog_does_not_hold_its_folder(self):
        (workload,) = self.resolve(one("lanes: {alpha: {rules: ./c.yaml}}", LANES))
        self.assertEqual(workload["lanes"], {"alpha": {"rules": "c.yaml"}})

    def test_budgets_in_the_metrics_own_unit(self):
        (workload,) = self.resolve(one("budgets: {Wall-NS: 500, ns_per_op: 12.5ns, hits: 5e6}"))
        self.assertEqual(workload["budgets"], {"wall_ns": 500, "ns_per_op": 12.5, "hits": 5e6})


class Mistakes(Catalog):
    def test_each_names_its_place_and_cause(self):
        for keys, message in [
            ("warmpu: 1", "4:3: unknown key 'warmpu'; did you mean 'warmup'?"),
            ("runs: 1\nruns: 2", "5:3: duplicate key 'runs'; the first is on line 4"),
            ("max_time: 1s\nMax-Time: 2s", "5:3: duplicate key 'Max-Time'"),
            ("runs: -1", "4:9: runs: -1 is not between 0"),
            ("runs: 1,000", "4:9: runs: '1,000' is not a whole number"),
            ("timeout: soon", "4:12: timeout: 'soon' is not a duration"),
            ("expect_exit: 256", "4:16: expect_exit: 256 is not between 0 and 255"),
            ("shell: ls", "4:3: give `command` or `shell`, not both"),
            ("cwd: {scratch}", '4:8: cwd: YAML reads this as a map; write "{scratch}"'),
            ("setup: ! grep x", "4:10: YAML reads '!' as a tag"),
            ('setup: "a\\0b"', "4:10: text cannot hold a NUL"),
            ("env: {A=1: b}", "4:9: env: 'A=1' cannot name a variable"),
            ("env: {[a]: b}", "4:9: a key must be text"),
            ("env: &a {A: *a}", "4:15: the alias *a stands inside its own anchor"),
            ("params: {n: []}", "4:12: the parameter 'n' has no values"),
            ("params: {n: [1, 1]}", "4:19: the parameter 'n' has the value '1' twice"),
            ("params: {scratch: 1}", "4:12: {scratch} is always declared"),
            ("ready: 'true'", "4:10: `ready` needs a `load`"),
            ("load: a {port}\nstop_after: 1s", "4:9: give `load` or `stop_after`, not both"),
            ("figures: {n: 'n=[0-9]+'}", "4:16: figures: n: put the number in a group"),
            ("figures: {n: '(n'}", "4:16: figures: n: this is no POSIX extended pattern"),
            (r"figures: {n: '([\d.]+)'}", r"4:16: figures: n: POSIX patterns have no \d"),
            ("figures: {n: '(.*?) ms'}", "4:16: figures: n: POSIX patterns have no '*?'"),
            ("figures: {n: '((1{900}){900}){900}'}", "4:16: figures: n: with its repetitions"),
            ("figures: {wall_ns: (.*)}", "4:22: figures: wall_ns: profrun measures a figure"),
            ("cpus: 3-1", "4:9: cpus: '3-1' is not"),
            ("stop_signal: TREM", "4:16: stop_signal: 'TREM' is not a signal's number, or a name "
                                  "such as TERM"),
            ("threshold: 2", "4:14: threshold: '2' is ambiguous; write 2% or 200%"),
            ("budgets: {wall_ns: 1MiB}", "4:22: budgets: wall_ns: '1MiB' is not a duration"),
            ("budgets: {delay_ms: 2s}", "4:23: budgets: delay_ms: '2s' is not a number"),
            ("budgets: {hits: 5M}", "4:19: budgets: hits: '5M' is not a number"),
            ("better: {hits: more}", "4:18: better: 'more' is not higher, lower or neutral"),
            ("lanes: [alpha, alpha]", "4:18: the lane 'alpha' is listed twice"),
            ("lanes: stored", "4:10: the lane 'stored' runs no workload"),
            ("gate: alpha.x", "4:9: gate: workload 'w' does not use the lane 'alpha'"),
            ("lanes: alpha\ngate: alpha", "5:9: gate: 'alpha' is a lane; name each of its"),
            ("lanes: alpha\ngate: [alpha.*]", "5:10: gate: 'alpha' is a lane"),
            ("lanes: alpha\nbudgets: {alpha: {x: 1}}", "5:13: budgets: 'alpha' is a lane"),
            ("setup: [a, b]", "4:10: setup: a hook is one shell text, not a list"),
            ("build: make", "4:3: unknown key 'build'; did you mean 'setup'?"),
            ("description: x", "4:3: unknown key 'description'; write a # comment"),
            ("lanes: {alpha: {top: 13}}", "2:3: lane 'alpha': top cannot be 13"),
        ]:
            with self.subTest(keys):
                self.assert_refused(one(keys), "c.yaml:" + message, "--lane-path", "lanes")

    def test_in_the_file_as_a_whole(self):
        for catalog, message in [
            ("", "1:1: a catalog needs a list of workloads"),
            ("workloads:\n- name: w\n", "2:3: this workload needs a `command` or a `shell`"),
            ("workloads:\n- command: a | b\n", "2:12: command: '|' needs a shell; use `shell`"),
            ("workloads:\n\t- name: w\n", "2:1: not valid YAML"),
            (one("") + "- {name: w, shell: b}\n", "4:3: duplicate workload name 'w'"),
            (one("") + "---\n[", "4:1: a second document"),
            (one("stdin: /dev/stdin"), "4:10: stdin: /dev/stdin cannot be given to every"),
            (one("", "version: 2\n"), "1:10: version: this profrun reads catalogs of version 1"),
            (one("", "runs: 2\n"), "1:1: unknown key 'runs'; it belongs in a workload"),
            ("workloads:\n  - name: w\n  command: a\n", "3:3: not valid YAML: did not find "
             "expected '-' indicator while parsing a block collection that starts at 2:3; line"),
            (one("", "variants: {a: {bin: x}}\n"), "1:16: unknown key 'bin'; a variant has only"),
            (one("", "%TAG !a! b\n---\n"), "1:1: a catalog has no tags"),
            (one("cwd: café x").encode("latin-1"), "4:11: invalid trailing UTF-8 octet; save"),
            (one("", "variants: {a: {vars: {x: 1}}, b: }\n"), "1:31: variant 'b' lacks the var"),
        ]:
            with self.subTest(catalog):
                self.assert_refused(catalog, "c.yaml:" + message)
        self.assertIn("absent.yaml", self.profrun("check", "-c", "absent.yaml", status=2).stderr)

    def test_what_pasting_leaves_is_named(self):
        self.assert_refused("version:\u00a01\n" + one(""), "no-break space")
        self.assert_refused("```yaml\n" + one("") + "```\n", "remove the ``` lines")

    def test_all_in_one_pass_in_order_and_once(self):
        errors = self.check(LANES + """defaults: {runs: x}
workloads:
- {name: a, command: a, lanes: [alpah], tgas: b}
- {name: b, command: a, lanes: {beta: {tpo: 1}}}
""", status=2).stderr.splitlines()
        self.assertEqual([re.search(r"c.yaml:(\d+:\d+)", line)[1] for line in errors],
                         ["2:18", "4:33", "4:41", "5:40"])
        for line, nearest in zip(errors[1:], ("alpha", "tags", "top")):
            self.assertIn(nearest, line)

    def test_warnings(self):
        for keys, message in [
            ("params: {n: 1}\nsetup: echo ${n}", "4:12: nothing in workload 'w' uses"),
            ("budgets: {wall_time: 1s}", "did you mean 'wall_ns'?"),
            ("gate: max_rss", "did you mean 'max_rss_bytes'?"),
            ("budgets: {alpha.x: 1}", "does not use the lane 'alpha'"),
            ("lanes: alpha\nthreshold: {alpah.x: 1%}", "5:15: threshold: this can only be a key"),
            ("timeout: 1s\nstop_after: 2s", "will time out before its stop_after"),
            ("lanes: {alpha: {top: 14}}", "lane 'alpha' cannot work here"),
            ("params: {n: [1,000, 100,200]}\nsetup: a {n}", "4:16: 1,000 is two values"),
            ("env: {MANPATH: $MANPATH:/opt}", "4:18: env: $MANPATH is passed as it is"),
            ("better: {wall_ns: higher}", "wall_ns itself is always better lower"),
            ("load: 'true'", "the load starts without waiting for the server"),
            ("stdin: absent", "stdin: there is no file"),
        ]:
            with self.subTest(keys):
                (warning,) = self.check(one(keys), "--lane-path", "lanes").stderr.splitlines()
                self.assertIn(message, warning)
        self.assertEqual(self.check(one("gate: [parse_ns, ns_per_op, hits]")).stderr, "")

    def test_nothing_is_run_or_written(self):
        self.check(one("setup: touch made\nlanes: alpha", LANES))
        self.assertEqual(sorted(path.name for path in self.dir.iterdir()), ["c.yaml", "lanes"])


class Overrides(Catalog):
    CATALOG = LANES + """workloads:
- {name: "a[1]", command: echo, tags: x, lanes: {alpha: {top: 3}}, gate: alpha.n}
- {name: b1, command: "echo {n}", tags: [x, y], params: {n: [1, 2]}}
- {name: b2, command: echo}
"""

    def test_selection_keeps_the_indexes(self):
        for args, indexes in [("-w a[1]", [0]), ("-w b*", [1, 2, 3]), ("-w b2 -w a*", [0, 3]),
                              ("--tag x", [0, 1, 2]), ("--tag x -w b*", [1, 2]),
                              ("-w b1[n=2]", [2]), ("-w *n=1* -w b2", [1, 3])]:
            found = self.resolve(self.CATALOG, *args.split())
            self.assertEqual([workload["index"] for workload in found], indexes, args)

    def test_flags_replace_the_catalogs_values(self):
        first, second, *_ = self.resolve(self.CATALOG, "-l", "beta,alpha", "--set", "beta.top=9",
                                         "-r", 0, "--timeout", "2s", "--max-time", "1min")
        self.assertEqual(list(first["lanes"].items()),
                         [("beta", {"top": "9"}), ("alpha", {"top": "3"})])
        self.assertEqual(second["lanes"], {"beta": {"top": "9"}, "alpha": {}})
        self.assertEqual([first[key] for key in ("runs", "warmup", "timeout_ns", "max_time_ns")],
                         [0, 0, 2e9, 60e9])
        self.assertEqual(self.resolve(self.CATALOG, "-l", "none")[0]["lanes"], {})

    def test_mistakes(self):
        for args, message in [
            ("-w b3", "no workload matches 'b3'; did you mean 'b1'?"),
            ("-w b1[n=3]", "no workload matches 'b1[n=3]'"),
            ("--tag y -w b2", "no workload matches both"),
            ("--set alpha.top=1 -w b2", "no selected workload uses the lane 'alpha'"),
            ("--set alpha.top", "LANE.OPTION=VALUE"),
            ("--set alpha.top=0", "--set alpha.top=0: "),
            ("-l stored", "--lanes: the lane 'stored' runs no workload"),
            ("-l none,alpha", "none cannot stand beside a lane"),
            ("-r many", "--runs: 'many' is not a whole number"),
            ("-r 0 -l none", "--runs 0 runs only the lanes"),
            ("-- echo", "not both"),
        ]:
            with self.subTest(args):
                self.assert_refused(self.CATALOG, message, *args.split())


class Limits(Catalog):
    def test_each_is_refused(self):
        def times_ten(levels, leaf):
            return f"x-0: &a0 {leaf}\n" + "".join(
                f"x-{n + 1}: &a{n + 1} [{f'*a{n},' * 10}]\n" for n in range(levels))
        tower = "x-0: &a0 []\n" + "".join(f"x-{n + 1}: &a{n + 1} [*a{n}]\n" for n in range(70))
        hundred = list(range(100))
        for catalog, message in [
            ("#" * (16 << 20) + "\n", "larger than the limit"),
            ("[" * 1_000_000, "limit of 64 levels"),
            (tower, "limit of 64 levels"),
            (times_ten(9, "a"), "limit of a million nodes"),
            (times_ten(5, "a" * 100_000), "limit of 128 MiB"),
            (one("params: {%s}" % ",".join(f"p{n}: {hundred}" for n in range(32))), "100,000"),
            (one(f"params: {{a: {hundred}, b: {list(range(501))}}}", "variants: {a: , b: }\n"),
             "100,000"),
            (one(f"setup: a {'{p}' * 100_000}\nparams: {{p: {'a' * 100_000}}}"), "256 MiB of"),
            (one(f"setup: a {{p}} {'a' * 100_000}\nparams: {{p: {list(range(3000))}}}"),
             "256 MiB of"),
            ("".join(f"%TAG !a{n}! b\n" for n in range(900_000)) + "---\n", "has no tags"),
            ("workloads:\n" + "- {}\n" * 5000, "stopped after 1000 errors"),
        ]:
            with self.subTest(message):
                self.assert_refused(catalog, message)

    def test_what_is_just_inside_them_loads(self):
        self.check(one("", "x-deep: " + "[" * 63 + "]" * 63 + "\n"))
        params = f"params: {{a: {list(range(100))}, b: {list(range(1000))}}}\nsetup: ': {{a}}{{b}}'"
        self.assertIn("100,000 workloads", self.check(one(params)).stdout)

    def test_ten_thousand_workloads_fit_in_30_mb(self):
        self.write("c.yaml", LANES + "workloads:\n" + "".join(
            f"- name: w{n}\n  command: [echo, --size, {n}]\n  tags: [quick]\n  runs: 3\n"
            "  env: {LC_ALL: C}\n  lanes: {alpha: {top: 3}}\n" for n in range(10_000)))
        limit = 30_000_000
        if b"__asan_init" in self.program.read_bytes():  # which reserves terabytes
            limit = resource.getrlimit(resource.RLIMIT_DATA)[1]
        process = self.profrun("check", "-c", "c.yaml", preexec_fn=lambda: resource.setrlimit(
            resource.RLIMIT_DATA, (limit, limit)))
        self.assertIn("10,000 workloads", process.stdout)


class Schema(Catalog):
    def setUp(self):
        super().setUp()
        try:
            import jsonschema
            import yaml
        except ImportError as error:
            raise unittest.SkipTest(str(error))
        schema = load_json((SOURCE / "conf/schemas/catalog.schema.json").read_text())
        jsonschema.Draft7Validator.check_schema(schema)
        validator = jsonschema.Draft7Validator(schema)
        self.objections = lambda text: [
            error.message for error in validator.iter_errors(yaml.safe_load(text))]

    def test_it_accepts_real_catalogs(self):
        pages = "".join((SOURCE / f"docs/{page}.md").read_text() for page in ("catalog", "servers"))
        examples = re.findall(r"```yaml\n(.*?)```", pages, re.S)
        self.assertTrue(examples)
        for text in [*examples, EVERY_KEY]:
            self.assertEqual(self.objections(text), [], text)
        for text in examples:
            self.check(text)

    def test_it_accepts_the_shipped_catalog(self):
        self.assertEqual(self.objections((SOURCE / "conf/catalog.yaml").read_text()), [])

    def test_it_refuses_what_the_loader_refuses(self):
        for keys in ("warmpu: 1", "runs: -1", "runs: many", "timeout: soon", "shell: ls",
                     "env: [a]", "better: {a: more}", "expect_exit: 256", "threshold: 2"):
            self.assertTrue(self.objections(one(keys)), keys)
            self.check(one(keys), status=2)
