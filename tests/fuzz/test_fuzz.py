"""Every fuzz target takes its seeds. Under libFuzzer it then runs for FUZZ_SECONDS (default 3)."""
import os
import re
import shutil
import subprocess

from support import BUILD, DATA, SOURCE, Scenario

LIBFUZZER = "#define HAVE_LIBFUZZER" in (BUILD / "config.h").read_text()


def seeds(name):
    text = (SOURCE / f"tests/fuzz/{name}.c").read_text()
    patterns = re.search(r"Seeds: (.*?)( \*/)?$", text, re.M)[1].replace(",", " ").split()
    return [path for pattern in [*patterns, f"fuzz/{name}/*"]
            for path in sorted(DATA.glob(pattern)) if path.is_file()]


class Fuzz(Scenario):
    def check(self, name):
        inputs = seeds(name)
        self.assertTrue(inputs, "the target has no seeds")
        if LIBFUZZER:
            corpus = BUILD / "tests/built/corpus" / name
            corpus.mkdir(parents=True, exist_ok=True)
            for number, path in enumerate(inputs):
                shutil.copyfile(path, corpus / f"seed-{number}")
            inputs = [corpus, f"-max_total_time={os.environ.get('FUZZ_SECONDS', 3)}",
                      "-timeout=20", "-max_len=65536", f"-artifact_prefix={corpus}-"]
        process = subprocess.run([BUILD / f"tests/fuzz/{name}.fuzz", *inputs], cwd=self.dir,
                                 capture_output=True, errors="replace")
        self.assertEqual(process.returncode, 0, process.stdout[-200:] + process.stderr[-6000:])


for target in re.findall(r"(\w+)\.fuzz", os.environ["PROFRUN_FUZZ_TARGETS"]):
    setattr(Fuzz, f"test_{target}", lambda self, name=target: self.check(name))
