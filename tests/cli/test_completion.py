"""Completion, by typing into the real shells."""
import os
import pty
import re
import select
import subprocess

from support import PROFRUN, SOURCE, Scenario, need

# What is typed before the tab, and the words that the line then holds.
CASES = {
    "ana": "analyze",
    "--dry": "--dry-run",
    "show --vari": "show --variant",
    "show --dry": "show --dry",
    "anno": "annotate",
    "annotate runs main --sou": "annotate runs main --source-map",
    "-c my": "-c my catalog.yaml",
    "--catalog=my": "--catalog=my catalog.yaml",
    "-o ru": "-o runs",
    "--runs my": "--runs my",
    "--json --color al": "--json --color always",
    "--against HE": "--against HEAD",
    "-l dh": "-l dhat",
    "-l dhat,mas": "-l dhat,massif",
    "--set dhat.mo": "--set dhat.mode=",
    "lanes mas": "lanes massif",
    "analyze mas": "analyze massif",
    "analyze massif my": "analyze massif my catalog.yaml",
    "analyze massif --pages": "analyze massif --pages-as-heap",
    "export runs --format spee": "export runs --format speedscope",
    "export runs -f juni": "export runs -f junit",
    "-r 3 -- profrun-test-ap": "-r 3 -- profrun-test-app",
    "-- profrun-test-app my": "-- profrun-test-app my catalog.yaml",
}


class Completion(Scenario):
    maxDiff = None

    def check(self, shell, setup):
        self.write("my catalog.yaml", "")
        self.write("runs/a", "")
        self.write("bin/profrun-test-app", "").chmod(0o755)
        terminal, far_end = pty.openpty()
        self.addCleanup(os.close, terminal)
        env = {"PATH": f"{PROFRUN.parent}:{self.dir}/bin:/usr/bin:/bin", "HOME": str(self.dir),
               "TERM": "dumb"}
        process = subprocess.Popen(shell, stdin=far_end, stdout=far_end, stderr=far_end, env=env,
                                   cwd=self.dir, start_new_session=True)
        self.addCleanup(process.wait)
        self.addCleanup(process.kill)
        os.close(far_end)

        def enter(keys):
            """Waits for the next prompt, since keys typed before it would not be edited."""
            os.write(terminal, keys.encode() + b"\r")
            seen = b""
            while not re.search(rb"<<.*>>.*ready:", seen, re.S):
                self.assertTrue(select.select([terminal], [], [], 60)[0], seen)
                seen += os.read(terminal, 4096)
            return re.findall(r"<<(.*)>>", seen.decode())[-1]

        enter(f"{setup}; PS1=rea'dy:'; show() {{ shift; echo '<'\"<$*>\"'>'; }}; show me")
        found = {typed: enter(f"profrun {typed}\t\x01show ").rstrip("/") for typed in CASES}
        # zsh offers the form with '=' for a flag that takes a value.
        self.assertEqual({typed: re.sub("(--variant|--source-map)=", r"\1", line)
                          for typed, line in found.items()}, CASES)

    def test_bash(self):
        self.check([need("bash"), "--norc", "-i"], f". '{SOURCE}/completions/bash/profrun'")

    def test_zsh(self):
        self.check([need("zsh"), "-f", "-i"],
                   f"fpath=('{SOURCE}/completions/zsh' $fpath); autoload compinit; compinit -uD; "
                   "bindkey -e")
