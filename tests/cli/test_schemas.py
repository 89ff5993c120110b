"""The JSON Schemas of a run's files, against files that profrun really writes."""
import jsonschema

from support import DATA, SOURCE, Scenario, build, load_json, load_lines
from support.heap import FLAGS


def load_schema(name):
    return load_json((SOURCE / f"conf/schemas/{name}.schema.json").read_text())


def closed(schema):
    """Users' schemas allow new keys. Here each key that profrun writes must be described."""
    if isinstance(schema, list):
        return [closed(item) for item in schema]
    if not isinstance(schema, dict):
        return schema
    extra = {"additionalProperties": False} if "properties" in schema else {}
    return {**extra, **{key: closed(value) for key, value in schema.items()}}


def documents(folder):
    """(the schema's name, a document) for all that a run's folder holds."""
    for name, pattern in [("run", "run.json"), ("record", "result.json"),
                          ("summary", "*.summary.json"), ("comparison", "comparison.json")]:
        yield from ((name, load_json(path.read_text())) for path in folder.rglob(pattern))
    for name, pattern in ("record", "results.jsonl"), ("profile", "*.profile.jsonl"):
        yield from ((name, line) for path in folder.rglob(pattern) for line in load_lines(path))


class Schemas(Scenario):
    names = {"run", "record", "summary", "profile", "comparison"}

    def check(self, found):
        """Gives the names of the schemas that were used."""
        validators = {name: jsonschema.Draft7Validator(closed(load_schema(name)))
                      for name in self.names}
        found = list(found)
        self.assertEqual({f"{name}{error.json_path}: {error.message[-200:]}"
                          for name, document in found
                          for error in validators[name].iter_errors(document)}, set())
        return {name for name, _ in found}

    def test_every_lane(self):
        lanes = [lane["name"] for lane in load_json(self.profrun("lanes", "--json").stdout)["lanes"]
                 if lane["status"] in ("ready", "unavailable")]
        run = self.run_with("-r", 2, "-l", ",".join(lanes), "--set", "causal.duration=3s", "--",
                            build("counted_loop.c", *FLAGS), 3000000)
        self.assertEqual([capture["kind"] for capture in run.record["captures"]], lanes)
        self.assertEqual(self.check(documents(run.path)), self.names - {"comparison"})

    def test_variants_budgets_and_failures(self):
        row = """echo '{"name":"r","x_ns":{n}}' >> "$PROFRUN_BENCH_JSONL" """
        run = self.run_catalog({
            "variants": {"old": {"vars": {"n": 1}}, "new": {"vars": {"n": 2}}},
            "defaults": {"runs": 6, "warmup": 0},
            "workloads": [
                {"name": "rows", "shell": row, "setup": "true", "reset": "true", "cpus": [0],
                 "gate": ["x_ns"], "threshold": "5%", "budgets": {"x_ns": 1, "absent": 1}},
                {"name": "lane", "command": ["seq", "{n}0{p}"], "params": {"p": [0]},
                 "lanes": ["heaptrack"], "perturbation": 2, "lane_runs": 2},
                {"name": "fails", "command": ["false"]},
                {"name": "absent", "command": ["./absent"]},
                {"name": "hook", "command": ["true"], "setup": "false"},
                {"name": "hangs", "command": ["sleep", 60], "timeout": "20ms"}]}, status=None)
        self.assertEqual(len(run.records), 12)
        self.assertEqual(self.check(documents(run.path)), self.names)

    def test_shards_a_resumed_run_and_two_runs_compared(self):
        self.write("c.yaml", "workloads: [{name: a, command: 'true'}, {name: b, command: 'true'}]")
        for shard in 1, 2:
            self.profrun("-c", "c.yaml", "--shard", f"{shard}/2", "-o", shard)
        self.write("2/results.jsonl", "")
        self.profrun("-c", "c.yaml", "--shard", "2/2", "-o", 2, "--resume")
        self.profrun("merge", "-o", "all", 1, 2)
        self.profrun("compare", "all", 1, "-o", "compared", status=1)
        self.assertEqual(self.check(documents(self.dir)), {"run", "record", "comparison"})

    def test_a_released_run_fits_also_with_new_keys_but_not_with_wrong_ones(self):
        samples = dict(documents(DATA / "runs/v1"))
        self.assertEqual(self.check(documents(DATA / "runs/v1")), self.names)
        for name, key in [("run", "status"), ("record", "executions"), ("summary", "metrics"),
                          ("profile", "values"), ("comparison", "rows")]:
            schema = load_schema(name)
            jsonschema.validate({**samples[name], "from_a_later_version": 1}, schema)
            broken = dict(samples[name])
            broken[key] = "wrong"
            self.assertRaises(jsonschema.ValidationError, jsonschema.validate, broken, schema)
            del broken[key]
            self.assertRaises(jsonschema.ValidationError, jsonschema.validate, broken, schema)
