"""Runs one scenario file and prints TAP: tap.py FILE [PART-OF-A-NAME...]"""
import importlib.util
import os
import sys
import time
import unittest


def flatten(suite):
    for item in suite:
        yield from flatten(item) if isinstance(item, unittest.TestSuite) else [item]


class TapResult(unittest.TestResult):
    number = 0
    reported = 0

    def startTest(self, test):
        super().startTest(test)
        self.started = time.monotonic()

    def stopTest(self, test):
        super().stopTest(test)
        self.report(test.id().split(".", 1)[1], time.monotonic() - self.started)

    def report(self, name, seconds):
        problems = self.errors + self.failures
        skip = f" # SKIP {self.skipped[0][1]}" if self.skipped and not problems else ""
        self.number += 1
        print(f"{'not ok' if problems else 'ok'} {self.number} - {name} ({seconds:.1f} s){skip}")
        for case, trace in problems:
            print("# " + f"{case}\n{trace}".rstrip().replace("\n", "\n# "))
        sys.stdout.flush()
        self.reported += len(problems)
        self.errors, self.failures, self.skipped = [], [], []


def main(path, *wanted):
    sys.path[0:1] = [os.path.dirname(os.path.dirname(os.path.abspath(__file__)))]
    sys.stdout.reconfigure(errors="backslashreplace")
    spec = importlib.util.spec_from_file_location("scenario", path)
    module = sys.modules["scenario"] = importlib.util.module_from_spec(spec)
    spec.loader.exec_module(module)
    tests = [test for test in flatten(unittest.defaultTestLoader.loadTestsFromModule(module))
             if not wanted or any(part in test.id() for part in wanted)]
    result = TapResult()
    unittest.TestSuite(tests).run(result)
    if result.errors or result.skipped:
        result.report("class fixtures", 0)
    print(f"1..{result.number}")
    return 1 if result.reported or not result.number else 0


if __name__ == "__main__":
    sys.exit(main(*sys.argv[1:]))
