"""Runs the perf lane, and asks about the stacks that it found."""
import math

from support import Scenario, build, caveat_kinds

ONCE = {"min_samples": 0}


def shapes(*flags):
    return build("stack_shapes.c", *(flags or ("-O2", "-g")), "-pthread", "-ldl")


def holds(names, wanted):
    """Whether these calls, leaf first, follow one another in the stack."""
    return any(names[i:i + len(wanted)] == wanted for i in range(len(names)))


class Sampled(Scenario):
    def sample(self, *command, state="summary_written", status=0, **settings):
        self.result = self.run_lane("perf", *command, settings={**ONCE, **settings}, status=status)
        self.capture = self.result.capture("perf")
        self.assertEqual(self.capture["state"], state, self.capture["caveats"])
        self.metrics = self.capture["metrics"]
        self.caveats = caveat_kinds(self.capture)
        self.stacks = self.result.stacks("perf") if state == "summary_written" else []

    def under(self, *wanted, column="samples"):
        return sum(values[column] for names, values in self.stacks if holds(names, list(wanted)))

    def share(self, *wanted):
        return self.under(*wanted) / self.metrics["samples"]

    def table(self, name):
        table = self.result.summary("perf")["tables"][name]
        names = [column["name"] for column in table["columns"]]
        return [dict(zip(names, row)) for row in table["rows"]]

    def message(self, kind):
        (only,) = [c["message"] for c in self.capture["caveats"] if c["kind"] == kind]
        return only

    def printed(self):
        return (self.result.path / self.result.record["stdout_path"]).read_text().split()

    def assert_about_ms(self, ns, ms):
        self.assertTrue(0.65 * ms < ns / 1e6 < 1.5 * ms, f"{ns / 1e6} ms, not {ms}")

    def assert_shares(self, *callers):
        count = self.metrics["samples"]
        self.assertGreaterEqual(count, 150)
        for calls, truth in (["burn60"], 0.6), (["burn30", "outer"], 0.3), \
                (["burn10", "inner", "outer"], 0.1):
            error = 4 * math.sqrt(truth * (1 - truth) / count) + 0.01
            self.assertAlmostEqual(self.share(*calls, "run", *callers), truth, delta=error)
            self.assertEqual(self.under(*calls, "run", *callers), self.under(calls[0]))
        self.assertLessEqual(self.metrics["truncated_stacks"], 2 + count / 100)
