"""For tests of comparisons: workloads whose figures are dictated, and so never noisy by chance."""
from support import Scenario, build, load_json


def tell(*lines):
    """Shell text that gives these lines to tests/workloads/told_lane.c."""
    return "printf '%s\\n' " + " ".join(f'"{line}"' for line in lines) + ' >"${TOLD:-/dev/null}"'


def report(name="op", **figures):
    """Shell text that reports one benchmark row. A figure may be a shell expression."""
    members = "".join(f',\\"{key}\\":{value}' for key, value in figures.items())
    return f'echo "{{\\"name\\":\\"{name}\\"{members}}}" >>"$PROFRUN_BENCH_JSONL"'


# Sets $n to how often this variant has run before.
COUNT = 'n=0; [ -f "n$V" ] && read n <"n$V"; echo $((n + 1)) >"n$V"; '


def row_of(comparison, metric, **wanted):
    (only,) = [row for row in comparison["rows"]
               if row["metric"] == metric and all(row[k] == v for k, v in wanted.items())]
    return only


def comparison_of(run):
    return load_json((run.path / "comparison.json").read_text())


class Comparing(Scenario):
    def lane_path(self):
        return build("told_lane.c", "-shared", "-fPIC", name="told.so").parent

    def catalog(self, shell, values=(), **keys):
        """A workload `w`, with variants old, new and third in which $V has these values."""
        variants = {name: {"env": {"V": str(value)}}
                    for name, value in zip(("old", "new", "third"), values)}
        return {"lane_path": [self.lane_path()], **({"variants": variants} if values else {}),
                "workloads": [{"name": "w", "shell": shell, "warmup": 0, **keys}]}

    def run_variants(self, shell, values, *args, status=0, **keys):
        run = self.run_catalog(self.catalog(shell, values, **keys), *args, status=status)
        return run, comparison_of(run)
