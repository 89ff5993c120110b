// The first view: the answer, what stands behind it, and then every workload.
import { extent } from "./axes.js";
import { TIMING_FIGURES, isUsable, timingOf } from "./data.js";
import { badge, card, caveatMark, fill, h, note, searchField } from "./dom.js";
import { budgetsCard, budgetsOf, caveatsCard, failuresCard, gatherCaveats } from "./findings.js";
import { statusBadge, workloadLink } from "./findings.js";
import { counted, human, range } from "./format.js";
import { linkTo, remember, route } from "./route.js";
import { dataTable, figureColumn } from "./table.js";
import { byConcern, candidateLabel, verdictBadge, verdictsCard } from "./verdicts.js";

/**
 * The most serious findings make the heading, and the rest follow it.
 * @param {RunReport} report @param {number} broken @param {number} caveats
 */
function answer({ run, workloads, verdicts }, broken, caveats) {
  /** @param {string} verdict */
  const gated = (verdict) => verdicts.filter((row) => row.gated && row.verdict === verdict).length;
  const failed = workloads.filter((workload) => workload.status !== "ok").length;
  const unusable = workloads.flatMap((one) => one.captures).filter((c) => !isUsable(c)).length;
  /** @type {[tone: string, count: number, one: string, many?: string][]} */
  const counts = [
    ["bad", gated("worse"), "regression"], ["bad", broken, "broken budget"],
    ["bad", failed, "failure"], ["warn", gated("inconclusive"), "inconclusive verdict"],
    ["warn", unusable, "unusable capture"], ["good", gated("better"), "improvement"],
    ["good", gated("same"), "metric unchanged", "metrics unchanged"],
    ["plain", workloads.length - failed, "workload ok", "workloads ok"],
  ];
  const findings = counts.filter(([, count]) => count)
    .map(([tone, count, one, many]) => ({ tone, text: counted(count, one, many) }));
  if (run.partial) findings.unshift({ tone: "bad", text: "Unfinished run" });
  const tone = findings[0]?.tone ?? "plain";
  const leading = findings.filter((finding) => finding.tone === tone);
  return h("section", { class: `answer ${tone === "plain" && findings.length ? "good" : tone}` },
    h("h1", { tabindex: -1 }, leading.map(({ text }) => text).join(", ") || "No workloads"),
    h("p", {}, findings.slice(leading.length).map((finding) => badge(finding.tone, finding.text)),
      caveats > 0 && badge("warn", counted(caveats, "caveat")),
      run.part && badge("plain", run.part)));
}

/** @param {RunReport} report */
export function findingsView(report) {
  const broken = budgetsOf(report.workloads).filter((budget) => budget.broken);
  const caveats = gatherCaveats([...report.run.caveats ?? [], ...report.comparisonCaveats],
    report.workloads);
  return [answer(report, broken.length, caveats.length),
    verdictsCard(report.verdicts.filter((row) => row.gated)),
    budgetsCard("Broken budgets", broken), failuresCard(report.workloads), caveatsCard(caveats)];
}

/** @param {Workload} workload */
function laneLinks({ label, captures }) {
  return captures.map((capture) => h("a", { class: `badge ${isUsable(capture) ? "lane" : "bad"}`,
    title: capture.state, href: linkTo({ w: label, lane: capture.kind }) }, capture.kind,
  isUsable(capture) && caveatMark(capture.caveats)));
}

/** @param {RunReport} report @returns {TableColumn<Workload>[]} */
function workloadColumns({ workloads, verdicts }) {
  /** @param {Workload} row */
  const wall = (row) => timingOf(row, "wall_ns");
  const [, slowest] = extent(workloads.map((row) => wall(row).median));
  const worst = new Map(byConcern(verdicts.filter((row) => row.gated)).reverse()
    .map((row) => [candidateLabel(row), row]));
  /** @param {Workload} row */
  const verdictOf = (row) => (row.status === "ok" ? worst.get(row.label) : undefined);
  return [
    { title: "Workload", wide: true, value: (row) => row.label,
      show: (row) => [workloadLink(row), caveatMark(row.caveats)] },
    { title: "Outcome", value: (row) => verdictOf(row)?.verdict ?? row.status, show(row) {
      const verdict = verdictOf(row);
      return verdict ? verdictBadge(verdict) : statusBadge(row);
    } },
    { title: "Wall", numeric: true, value: (row) => wall(row).median, show: (row) =>
      h("b", { class: "meter", style: `--part:${(100 * (wall(row).median ?? 0)) / slowest}%` },
        human(wall(row).median, "ns")) },
    { title: "95% interval", numeric: true, value: (row) => wall(row).low,
      show: (row) => note(range(wall(row).low, wall(row).high, "ns") || "–") },
    ...TIMING_FIGURES.slice(1).map(({ key, title, unit }) =>
      figureColumn(title, unit, (/** @type {Workload} */ row) => timingOf(row, key).median)),
    { title: "Lanes", value: (row) => row.captures.map(({ kind }) => kind).join(),
      show: (row) => h("div", { class: "lanes" }, laneLinks(row)) },
  ];
}

/** @param {RunReport} report */
export function workloadsCard(report) {
  const columns = workloadColumns(report);
  const holder = h("div");
  function draw() {
    const words = (route().get("q") ?? "").toLowerCase().split(/\s+/);
    const rows = report.workloads.filter(({ label, status, command, tags }) => {
      const text = [label, status, command, tags].join(" ").toLowerCase();
      return words.every((word) => text.includes(word));
    });
    fill(holder, dataTable(columns, rows,
      { limit: 100, sort: route().get("sort"), sorted: (sort) => remember({ sort }) }));
  }
  draw();
  return card("Workloads", h("div", { class: "controls" },
    searchField("Search workloads", route().get("q") ?? "", (q) => {
      remember({ q });
      draw();
    })), holder);
}
