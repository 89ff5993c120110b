"""What scenario tests share: the profrun under test, programs to profile, and run folders."""
import hashlib
import json
import os
import resource
import shutil
import subprocess
import tempfile
import unittest
from pathlib import Path

SOURCE = Path(os.environ.get("PROFRUN_SOURCE_DIR", Path(__file__).resolve().parents[2]))
BUILD = Path(os.environ.get("PROFRUN_BUILD_DIR", SOURCE / "build"))
# Set PROFRUN to test an installed copy.
PROFRUN = Path(os.environ.get("PROFRUN", BUILD / "out/bin/profrun"))
DATA = SOURCE / "tests/data"
WORKLOADS = SOURCE / "tests/workloads"
# CI sets this, for the combinations that take minutes.
WHOLE = os.environ.get("PROFRUN_WHOLE_MATRIX") == "1"


def need(tool):
    """The path of a tool. Without it the test is skipped, which fails CI."""
    found = shutil.which(tool)
    if not found:
        raise unittest.SkipTest(f"{tool} is not installed")
    return found


def build(source, *flags, name=None, compiler=None):
    """Compiles a file of tests/workloads/ (or any absolute path) once, with exactly these flags."""
    path = WORKLOADS / source
    flags = [str(flag) for flag in flags or ("-O2", "-g", "-pthread")]
    compiler = need(compiler or ("g++" if path.suffix == ".cpp" else "gcc"))
    inputs = [path, *sorted(path.parent.glob("*.h")), *sorted(SOURCE.glob("include/*/*.h"))]
    key = hashlib.sha1(repr([compiler, path, flags, [p.read_bytes() for p in inputs]]).encode())
    program = BUILD / "tests/built" / key.hexdigest()[:12] / (name or path.stem)
    if not program.exists():
        program.parent.mkdir(parents=True, exist_ok=True)
        draft = f"{program}.{os.getpid()}"
        subprocess.run([compiler, f"-I{SOURCE}/include", path, "-o", draft, *flags], check=True)
        os.rename(draft, program)
    return program


def awkward(name):
    """A program of tests/workloads/awkward/, each of whose headers gives its right answer."""
    # DWARF 4, because valgrind 3.19 cannot read all of DWARF 5.
    flags = ["-O1", "-gdwarf-4", "-D_GNU_SOURCE", "-pthread", "-fno-builtin",
             "-fno-optimize-sibling-calls"]
    if name == "cxx_new":
        return build("awkward/cxx_new.cpp", *flags, "-std=c++17", "-fsized-deallocation")
    if name == "dlopen_reuse":
        for letter in "ab":
            plugin = build("awkward/dlopen_plugin.c", *flags[:6], "-shared", "-fPIC",
                           f"-DPLUGIN_SITE=site_plugin_{letter}", name=f"libplugin_{letter}.so")
            flags.append(f"-Wl,--enable-new-dtags,-rpath,{plugin.parent}")
    return build(f"awkward/{name}.c", *flags, "-ldl")


def load_json(text):
    """Python would accept NaN, which is no JSON."""
    def refuse(word):
        raise ValueError(f"{word} in JSON")
    return json.loads(text, parse_constant=refuse)


def load_lines(path):
    return [load_json(line) for line in Path(path).read_bytes().splitlines()]


class Run:
    """A run's folder, and the process that wrote it."""

    def __init__(self, path, process=None):
        self.path = Path(path)
        self.stdout = process and process.stdout
        self.stderr = process and process.stderr
        self.info = load_json((self.path / "run.json").read_text())
        self.records = load_lines(self.path / "results.jsonl")

    @property
    def record(self):
        (only,) = self.records
        return only

    def capture(self, lane, record=None):
        (only,) = [c for c in (record or self.record)["captures"] if c["kind"] == lane]
        return only

    def summary(self, lane, record=None):
        return load_json((self.path / self.capture(lane, record)["summary_path"]).read_text())

    def stacks(self, lane, profile=None, record=None):
        """A list of (function names from the leaf, {column: value})."""
        profiles = self.summary(lane, record)["profiles"]
        entry = profiles[profile] if profile else next(iter(profiles.values()))
        columns = [column["name"] for column in entry["columns"]]
        return [(row["stack"], dict(zip(columns, row["values"])))
                for row in load_stacks(self.path / entry["path"])]


def load_stacks(path):
    """A profile's stack lines, each with its whole stack as function names."""
    rows, previous = load_lines(path), []
    names = {row["frame"]: row["function"] for row in rows if "frame" in row}
    stacks = [row for row in rows if "stack" in row]
    for row in stacks:
        callers = previous[len(previous) - row.get("shared", 0):]
        previous = row["stack"] = [names[i] for i in row["stack"]] + callers
    return stacks


def caveat_kinds(holder):
    return [caveat["kind"] for caveat in holder["caveats"]]


class Scenario(unittest.TestCase):
    """Each test works in an empty folder of its own, self.dir."""

    def setUp(self):
        self.dir = Path(tempfile.mkdtemp(prefix="profrun-test-")).resolve()
        self.addCleanup(shutil.rmtree, self.dir, ignore_errors=True)
        self.program = PROFRUN
        self.process_options = {}

    def write(self, name, content):
        path = self.dir / name
        path.parent.mkdir(parents=True, exist_ok=True)
        path.write_bytes(content if isinstance(content, bytes) else content.encode())
        return path

    def profrun(self, *args, status=0, env=None, **options):
        """Runs profrun and checks its exit status, unless that is None."""
        options = {"cwd": self.dir, "timeout": 120, "stdin": subprocess.DEVNULL,
                   **self.process_options, **options}
        process = subprocess.run([self.program, *map(str, args)], capture_output=True,
                                 errors="surrogateescape", env={**os.environ, **(env or {})},
                                 **options)
        self.assertNotRegex(process.stderr, r"ERROR: \w+Sanitizer|: runtime error: ")
        if status is not None:
            self.assertEqual(process.returncode, status, process.stdout + process.stderr)
        return process

    def run_with(self, *args, **options):
        """Runs profrun into a new folder, and gives the Run."""
        folder = tempfile.mktemp(prefix="run-", dir=self.dir)
        return Run(folder, self.profrun("-o", folder, *args, **options))

    def run_catalog(self, catalog, *args, **options):
        """The catalog is YAML text, or a dict."""
        text = catalog if isinstance(catalog, str) else json.dumps(catalog, default=str)
        return self.run_with("-c", self.write("catalog.yaml", text), *args, **options)

    def run_lane(self, lane, *command, settings=None, **options):
        """Runs one command under one lane, with no timed executions."""
        flags = [f"--set={lane}.{key}={value}" for key, value in (settings or {}).items()]
        return self.run_with("--runs", 0, "-l", lane, *flags, "--", *command, **options)

    def deny(self, call):
        """From here on a system call fails for profrun, as it may in a container."""
        # In a build with sanitizers, their leak check needs ptrace.
        no_leak_check = "export LSAN_OPTIONS=detect_leaks=0\n" if call == "ptrace" else ""
        deny = self.reachable(build("deny_perf.c", f"-DDENIED=SYS_{call}"))
        self.program = self.write(f"without_{call}", f"#!/bin/sh\n{no_leak_check}"
                                                     f"exec '{deny}' '{self.program}' \"$@\"\n")
        self.program.chmod(0o755)

    def become_ordinary_user(self):
        """From here on profrun runs as nobody, if the tests run as root. Use reachable() too."""
        if os.geteuid() != 0:
            return
        self.dir.chmod(0o777)
        self.process_options = {"user": 65534, "group": 65534, "extra_groups": []}
        if PROFRUN == BUILD / "out/bin/profrun":
            self.program = shutil.copytree(BUILD / "out", self.dir / "copy") / "bin/profrun"

    def become_user_with_no_locked_memory(self):
        """Perf events then have only the kernel's allowance, which all of a user's processes share.
        So this user is not the one that other tests become."""
        self.become_ordinary_user()
        if "user" in self.process_options:
            self.process_options["user"] = 60000 + os.getpid() % 4000
        self.process_options["preexec_fn"] = \
            lambda: resource.setrlimit(resource.RLIMIT_MEMLOCK, (0, 0))

    def reachable(self, program):
        """A copy that any user can run, wherever the build folder is."""
        return Path(shutil.copy(program, self.dir))
