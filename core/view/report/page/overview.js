// The first view: the answer, what stands behind it, and then every workload.
import { extent } from "./axes.js";
import { isUsable, timingFigures, timingOf } from "./data.js";
import { badge, card, caveatMark, fill, h, note, searchField, withCode } from "./dom.js";
import { budgetsCard, budgetsOf, caveatsCard, failuresCard, gatherCaveats } from "./findings.js";
import { outcomeBadges, outcomesOf, workloadLink } from "./findings.js";
import { counted, human, range } from "./format.js";
import { linkTo, remember, route } from "./route.js";
import { dataTable, figureColumn } from "./table.js";
import { verdictsCard, worstVerdicts } from "./verdicts.js";

/**
 * The most serious findings make the heading, and the rest follow it.
 * @param {RunReport} report @param {number} broken @param {number} caveats
 */
function answer({ run, workloads, verdicts, notEvaluated }, broken, caveats) {
  /** @param {string} verdict */
  const gated = (verdict) => verdicts.filter((row) => row.gated && row.verdict === verdict).length;
  const failed = workloads.filter((workload) => workload.status !== "ok").length;
  const unusable = workloads.flatMap((one) => one.captures).filter((c) => !isUsable(c)).length;
  /** @type {[tone: string, count: number, one: string, many?: string][]} */
  const counts = [
    ["bad", gated("worse"), "regression"], ["bad", broken, "broken budget"],
    ["bad", failed, "failure"], ["warn", gated("inconclusive"), "inconclusive verdict"],
    ["warn", unusable, "unusable capture"], ["good", gated("better"), "improvement"],
    ["good", gated("same"), "gated metric unchanged", "gated metrics unchanged"],
    ["plain", workloads.length - failed, "workload ok", "workloads ok"],
  ];
  const findings = counts.filter(([, count]) => count)
    .map(([tone, count, one, many]) => ({ tone, text: counted(count, one, many) }));
  if (notEvaluated) findings.unshift({ tone: "bad", text: "Gate not evaluated" });
  if (run.partial) findings.unshift({ tone: "bad", text: "Unfinished run" });
  const tone = findings[0]?.tone ?? "plain";
  const leading = findings.filter((finding) => finding.tone === tone);
  return h("section", { class: `answer ${tone === "plain" && findings.length ? "good" : tone}` },
    h("h1", { tabindex: -1 }, leading.map(({ text }) => text).join(", ") || "No workloads"),
    h("p", {}, findings.slice(leading.length).map((finding) => badge(finding.tone, finding.text)),
      caveats > 0 && badge("warn", counted(caveats, "caveat")),
      run.part && badge("plain", run.part)),
    notEvaluated && h("div", { class: "cause" }, withCode(notEvaluated)));
}

/** @param {RunReport} report */
export function findingsView(report) {
  const broken = budgetsOf(report.workloads).filter((budget) => budget.broken);
  const caveats = gatherCaveats([...report.run.caveats ?? [], ...report.comparisonCaveats],
    report.workloads);
  // Stored runs do not gate the wall time, and a reader must see it all the same.
  const verdicts = report.verdicts.filter((row) =>
    row.gated || (row.metric === "wall_ns" && !row.lane && !row.benchmark));
  return [answer(report, broken.length, caveats.length), verdictsCard(verdicts),
    budgetsCard("Broken budgets", broken), failuresCard(report.workloads), caveatsCard(caveats)];
}

/** @param {Workload} workload */
function laneLinks({ label, captures }) {
  return captures.map((capture) => h("a", { class: `badge ${isUsable(capture) ? "lane" : "bad"}`,
    title: capture.state, href: linkTo({ w: label, lane: capture.kind }) }, capture.kind,
  isUsable(capture) && caveatMark(capture.caveats)));
}

/** @param {Workload[]} workloads @returns {TableColumn<Workload>[]} */
function timingColumns(workloads) {
  /** @param {Workload} row */
  const wall = (row) => timingOf(row, "wall_ns");
  if (workloads.every((row) => wall(row).median == null)) return [];
  const [, slowest] = extent(workloads.map((row) => wall(row).median));
  return [
    { title: "Wall", numeric: true, value: (row) => wall(row).median, show: (row) =>
      h("b", { class: "meter", style: `--part:${(100 * (wall(row).median ?? 0)) / slowest}%` },
        human(wall(row).median, "ns")) },
    { title: "95% interval", numeric: true, value: (row) => wall(row).low,
      show: (row) => note(range(wall(row).low, wall(row).high, "ns") || "–") },
    ...timingFigures(workloads).slice(1).map(({ key, title, unit }) =>
      figureColumn(title, unit, (/** @type {Workload} */ row) => timingOf(row, key).median)),
  ];
}

/** @param {RunReport} report */
export function workloadsCard({ workloads, verdicts }) {
  const worst = worstVerdicts(verdicts);
  /** @param {Workload} row */
  const outcomes = (row) => outcomesOf(row, worst.get(row.label));
  /** @param {Workload} row */
  const outcomeText = (row) => outcomes(row).map(({ text }) => text).join();
  /** @param {Workload} row */
  const laneText = (row) => row.captures.map(({ kind }) => kind).join();
  /** @type {TableColumn<Workload>[]} */
  const columns = [
    { title: "Workload", wide: true, value: (row) => row.label,
      show: (row) => [workloadLink(row), caveatMark(row.caveats)] },
    { title: "Outcome", value: outcomeText, show: (row) => outcomeBadges(outcomes(row)) },
    ...timingColumns(workloads),
    { title: "Lanes", value: laneText, show: (row) =>
      row.captures.length > 0 && h("div", { class: "lanes" }, laneLinks(row)) }];
  const holder = h("div");
  function draw() {
    const wanted = (route().get("q") ?? "").toLowerCase().split(/\s+/);
    const rows = workloads.filter((row) => {
      const text = [row.label, row.status, outcomeText(row), laneText(row), row.command, row.tags]
        .join(" ").toLowerCase();
      return wanted.every((word) => text.includes(word));
    });
    fill(holder, dataTable(columns, rows, { limit: 100 }));
  }
  draw();
  return card("Workloads", h("div", { class: "controls" },
    searchField("Search workloads", route().get("q") ?? "", (q) => {
      remember({ q });
      draw();
    })), holder);
}
