"""profrun history, of stored runs and of commits."""
import csv
import io
import json
import shlex
import shutil

from support import DATA, build, caveat_kinds, load_json
from support.browser import start_browser
from support.commits import BROKEN, Commits
from support.comparing import report

ONLY = "--metric", "ns_per_op"


class Stored(Commits):
    def nights(self, costs, name="w"):
        """A real run, copied for each commit. The newest commit's run is the oldest."""
        commits = self.commits(*costs)
        self.write_catalog(name=name, runs=1)
        self.in_repo("-o", self.dir / "model")
        self.runs = [self.dir / f"runs/night {99 - i}" for i in range(len(costs))]
        for i, (run, commit, cost) in enumerate(zip(self.runs, commits, costs)):
            shutil.copytree(self.dir / "model", run)
            self.edit(run, lambda info: info.update(git={"commit": commit, "dirty": False},
                                                    started_unix_ns=10**18 - i))
            record = load_json((run / "results.jsonl").read_text())
            record["benchmarks"]["rows"][0]["metrics"]["ns_per_op"]["median"] = cost + i % 3 / 4
            (run / "results.jsonl").write_text(json.dumps(record) + "\n")
        return commits

    def edit(self, run, change):
        info = load_json((run / "run.json").read_text())
        change(info)
        (run / "run.json").write_text(json.dumps(info))

    def history(self, *args):
        return self.document("history", self.dir / "runs", *args)

    def test_a_step_in_the_order_of_commits_and_its_bisect_command(self):
        commits = self.nights([100] * 6 + [120] * 6)
        (self.dir / "runs/latest").symlink_to(self.runs[0])
        history = self.history()
        self.assertEqual([run["commit"] for run in history["runs"]], commits)
        (change,) = history["changes"]
        self.assertEqual([change[key] for key in ("workload", "metric", "commit", "good")],
                         ["w", "op.ns_per_op", commits[6], commits[5]])
        self.assertAlmostEqual(change["ratio"], 1.2, delta=0.005)
        self.assertIn(change["bisect"], self.in_repo("history", *self.runs).stdout)
        self.write_catalog()
        self.assertEqual(self.document(*shlex.split(change["bisect"])[1:])["commit"], commits[6])

    def test_a_count_that_did_not_repeat_is_not_blamed_on_a_commit(self):
        self.nights([100, 100])
        self.write("seed", "1\n")
        for run in self.runs:
            git = load_json((run / "run.json").read_text())["git"]
            shutil.rmtree(run)
            self.run_catalog({"workloads": [{"name": "w", "command": [build("seeded.c")], "runs": 0,
                                             "lanes": ["memory"]}]}).path.rename(run)
            self.edit(run, lambda info: info.update(git=git))
        history = self.history("--metric", "memory.allocations")
        self.assertEqual((len(history["runs"]), history["changes"]), (2, []))

    def test_another_host_tool_or_catalog_is_not_blamed_on_a_commit(self):
        self.nights([100] * 6 + [120] * 6)
        for cause, change in [
                ("edits", lambda info: info["git"].update(dirty=True)),
                ("catalog", lambda info: info["catalog"]["workloads"][0].update(setup="make")),
                ("tool", lambda info: info.update(version="9.0")),
                ("host", lambda info: info["host"].update(hostname="other"))]:
            for run in self.runs[6:]:
                self.edit(run, change)
            history = self.history()
            self.assertEqual(history["changes"], [])
            (mark,) = history["breaks"]
            self.assertEqual((mark["run"], mark["cause"], len(mark["moved"])), (6, cause, 1))

    def test_hosts_that_take_turns_under_new_names_show_one_change(self):
        commits = self.nights([100, 200] * 5 + [120, 240] * 5)
        for i, run in enumerate(self.runs):
            self.edit(run, lambda info: info["host"].update(hostname=f"job-{i}",
                                                            cpu_model=f"model {i % 2}"))
        (change,) = self.history()["changes"]
        self.assertEqual((change["good"], change["commit"]), (commits[9], commits[10]))

    def test_a_damaged_run_is_named_and_passed_over(self):
        self.nights([100] * 6)
        (self.runs[0] / "run.json").write_text("{")
        (self.runs[1] / "run.json").unlink()
        (self.runs[2] / "results.jsonl").write_text("")
        with open(self.runs[3] / "results.jsonl", "a") as results:
            results.write("nonsense\n")
        history = self.history(*ONLY)
        self.assertEqual(set(history["skipped"]), set(map(str, self.runs[:4])))
        self.assertEqual([series["values"] for series in history["series"]], [[100.25, 100.5]])
        self.assertIn(f"passed over {self.runs[0]}",
                      self.in_repo("history", self.runs[0], status=2).stderr)

    def test_a_night_whose_build_failed_is_named(self):
        self.nights([100] * 2)
        self.commits(BROKEN)
        self.in_repo("-o", self.dir / "runs/failed", status=1)
        self.assertIn("no workload succeeded",
                      self.history()["skipped"][str(self.dir / "runs/failed")])

    def test_csv_and_the_page_keep_names_as_text(self):
        name = "=</script><img src=x>"
        commits = self.nights([100] * 5 + [150] * 5, name)
        text = self.in_repo("history", *self.runs, *ONLY, "--format", "csv").stdout
        rows = list(csv.DictReader(io.StringIO(text)))
        self.assertEqual([(row["workload"], row["commit"], int(float(row["value"])))
                          for row in rows[4:6]],
                         [(f"'{name}", commits[4], 100), (f"'{name}", commits[5], 150)])
        self.in_repo("history", *self.runs, "-o", self.dir / "page.html")
        browser = start_browser(self.dir / "browser")
        self.addCleanup(browser.quit)
        browser.get((self.dir / "page.html").as_uri())
        browser.implicitly_wait(60)
        self.assertEqual(len(browser.find_elements("css selector", "line.rule")), 1)
        self.assertEqual(browser.find_element("tag name", "h1").text, "1 change in 10 runs")
        self.assertEqual(browser.find_element("tag name", "h3").text, f"{name} op.ns_per_op")
        self.assertEqual(browser.get_log("browser"), [])

    def test_a_run_of_the_first_release_has_its_lanes_counts(self):
        history = self.document("history", DATA / "runs/v1")
        self.assertEqual((history["skipped"], history["changes"]), ({}, []))
        self.assertTrue(any(series["exact"] and series["values"][0]
                            for series in history["series"]))


class Measured(Commits):
    def test_each_commit_is_built_once_and_a_broken_one_is_passed_over(self):
        commits = self.commits(BROKEN, 100, 100, 150, BROKEN, 75)
        self.write_catalog()
        history = self.document("history", "--commits", f"{commits[0]}..", "-o", self.dir / "out")
        self.assertEqual(history["series"][0]["values"], [None, 100, 100, 150, None, 75])
        self.assertEqual([(change["good"], change["commit"], change["ratio"])
                          for change in history["changes"]],
                         [(commits[2], commits[3], 1.5), (commits[3], commits[5], 0.5)])
        self.assertEqual(set(history["skipped"]), {commits[0], commits[4]})
        self.assertEqual(self.log(), commits)
        self.assertTrue((self.dir / "out/history.html").exists())
        self.assert_no_tree_is_left()

    def test_the_caveats_of_its_comparisons_are_shown(self):
        commits = self.commits(1, 2)
        self.write_catalog(setup="cp cost {scratch}/seed", runs=0, lanes=["memory"], lane_runs=6,
                           shell=f"cd {{scratch}}; exec {shlex.quote(str(build('seeded.c')))}",
                           gate=["memory.allocations"])
        process = self.in_repo("history", "--json", "--commits", f"{commits[0]}..")
        self.assertIn("count_varies", process.stderr)
        self.assertIn("count_varies", caveat_kinds(load_json(process.stdout)))

    def test_a_figure_that_the_first_commit_lacks_is_followed(self):
        self.write_catalog(setup="true", gate=["ns_per_op", "new_ns"], shell=". ./run")
        commits = [self.commit({"run": report(ns_per_op=100, **new)})
                   for new in ({}, {"new_ns": 10}, {"new_ns": 20})]
        history = self.document("history", "--commits", f"{commits[0]}..")
        self.assertEqual([(change["metric"], change["commit"]) for change in history["changes"]],
                         [("op.new_ns", commits[2])])

    def test_the_drift_of_the_host_cancels_and_that_of_the_commits_shows(self):
        commits = self.commits(1000, 1015, 1030)
        self.write_catalog(shell=report(ns_per_op='$(($(cat cost) * $(wc -l <"$LOG")))'))
        history = self.document("history", "--commits", f"{commits[0]}..HEAD")
        self.assertEqual([round(value) for value in history["series"][0]["values"]],
                         [2000, 2030, 2060])
        (change,) = history["changes"]
        self.assertEqual([change[key] for key in ("commit", "gradual", "good", "bad")],
                         [None, True, commits[0], commits[2]])
