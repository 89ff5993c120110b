"""Builds the lanes of tests/lanes/, as a third party would: from the public header alone."""
import shutil

from . import SOURCE, Scenario, build, load_json


class LaneScenario(Scenario):
    def install(self, source, *flags, folder="lanes", name=None):
        built = build(SOURCE / f"tests/lanes/{source}.c", "-O1", "-shared", "-fPIC",
                      "-D_GNU_SOURCE", *flags, name=f"{source}.so")
        (self.dir / folder).mkdir(parents=True, exist_ok=True)
        return shutil.copy(built, self.dir / folder / (name or built.name))

    def profrun(self, *args, env=None, **options):
        env = {"PROFRUN_LANE_PATH": str(self.dir / "lanes"), **(env or {})}
        return super().profrun(*args, env=env, **options)

    def analyze(self, lane, *flags, text="", **options):
        """The summary, and the process."""
        self.write("input", text)
        process = self.profrun("analyze", lane, "input", "--json", *flags, **options)
        return load_json(process.stdout), process
