"""What the tests of the wss lane's live methods share."""
from . import Scenario, build, caveat_kinds

KIB, MIB, PAGE = 1 << 10, 1 << 20, 4096


def phases():
    return build("phases.c")


def regions():
    """Binding a function inside a region would touch the loader's tables."""
    return build("regions.c", "-O1", "-pthread", "-ldl", "-Wl,-z,now")


class WssScenario(Scenario):
    defaults = {}

    def measure(self, *command, state="summary_written", status=0, **settings):
        """Gives the metrics, without "wss_" and "_bytes" in their names."""
        self.run_folder = self.run_lane("wss", *command, settings={**self.defaults, **settings},
                                        status=status)
        self.capture = self.run_folder.capture("wss")
        self.caveats = caveat_kinds(self.capture)
        self.assertEqual(self.capture["state"], state, self.capture["caveats"])
        return {name.removeprefix("wss_").removesuffix("_bytes"): value
                for name, value in self.capture["metrics"].items()}

    def marks(self, metric):
        """Which of "upper_bound" and "partial" a metric carries."""
        entry = self.run_folder.summary("wss")["metrics"][f"wss_{metric}_bytes"]
        return {key for key in ("upper_bound", "partial") if entry.get(key)}

    def artifact(self, name):
        return self.run_folder.path / self.run_folder.record["artifact_root"] / name

    def method(self):
        return dict(self.run_folder.summary("wss")["tables"]["method"]["rows"])

    def curve(self, name):
        curves = self.run_folder.summary("wss")["series"]["working_set"]["curves"]
        return [point[1] for point in curves[name]]

    def assert_holds(self, value, truth, slack):
        """No less than the truth, and at most the program's own few pages more."""
        self.assertTrue(truth <= value <= truth + slack, f"{value} for {truth}")
