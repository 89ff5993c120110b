// Failures, budgets and caveats, for a whole run or for one workload.
import { badge, card, firstFew, h, withCode } from "./dom.js";
import { human, words } from "./format.js";
import { linkTo } from "./route.js";
import { dataTable } from "./table.js";

/** @typedef {Caveat & {lane?: string, workloads: Workload[]}} SharedCaveat */

/** @param {Workload} workload @param {string} [lane] */
export function workloadLink({ label }, lane) {
  return h("a", { href: linkTo(lane ? { w: label, lane } : { w: label }) }, label);
}

/**
 * All that is wrong with a workload, or else its verdict, or else that it ran.
 * @param {Workload} workload @param {Maybe<Outcome>} verdict @returns {Outcome[]}
 */
export function outcomesOf({ status, budgets }, verdict) {
  if (status !== "ok") return [{ tone: "bad", text: words(status) }];
  const found = verdict ? [verdict] : [];
  if (budgets?.some(({ broken }) => broken)) found.push({ tone: "bad", text: "broken budget" });
  else if (budgets?.some(({ reason }) => reason))
    found.push({ tone: "warn", text: "budget not settled" });
  return found.length ? found : [{ tone: "good", text: "ok" }];
}

/** @param {Outcome[]} outcomes */
export function outcomeBadges(outcomes) {
  return outcomes.map(({ tone, text }) => [badge(tone, text), " "]);
}

/** @param {Workload[]} workloads */
export function failuresCard(workloads) {
  const failed = workloads.filter((workload) => workload.status !== "ok");
  return failed.length > 0 && card("Failures", firstFew(failed.map((workload) => () =>
    h("div", { class: "finding bad" },
      h("p", {}, workloadLink(workload), " ", badge("bad", words(workload.status)), " ",
        workload.failure?.message),
      workload.failure?.stderr_tail && h("pre", {}, workload.failure.stderr_tail))), 5));
}

/** @param {Workload[]} workloads */
export function budgetsOf(workloads) {
  return workloads.flatMap((workload) => (workload.budgets ?? []).map((budget) =>
    ({ ...budget, workload })));
}

/**
 * Rounding must not make a broken budget look kept.
 * @param {Budget} budget @param {number} figure
 */
function budgetFigure({ value, limit, unit, broken }, figure) {
  if (!broken || human(value, unit) !== human(limit, unit)) return human(figure, unit);
  return !unit || unit === "count" || unit === "ratio" ? `${figure}` : `${figure} ${unit}`;
}

/** @param {Budget} budget */
function budgetMetric({ benchmark, metric }) {
  return !benchmark || metric.startsWith(`${benchmark}.`) ? metric : `${benchmark}.${metric}`;
}

/** @param {Budget} budget @returns {[tone: string, text: string]} */
function budgetOutcome({ broken, reason }) {
  if (broken) return ["bad", "broken"];
  return reason ? ["warn", `not settled: ${words(reason)}`] : ["good", "kept"];
}

/** @param {string} title @param {ReturnType<typeof budgetsOf>} budgets */
export function budgetsCard(title, budgets) {
  return budgets.length > 0 && card(title, dataTable([
    { title: "Workload", wide: true, value: (row) => row.workload.label,
      show: (row) => workloadLink(row.workload) },
    { title: "Metric", value: (row) => budgetMetric(row) },
    { title: "Measured", numeric: true, value: (row) => row.value,
      show: (row) => (row.value == null ? "not measured" : budgetFigure(row, row.value)) },
    { title: "Limit", numeric: true, value: (row) => row.limit,
      show: (row) => `${row.at_least ? "at least" : "at most"} ${budgetFigure(row, row.limit)}` },
    { title: "Outcome", value: (row) => budgetOutcome(row)[1],
      show: (row) => badge(...budgetOutcome(row)) },
  ], budgets, { key: "budgets" }));
}

/**
 * Each caveat once, with the workloads that share it. `only` keeps those of one lane, or with ""
 * those of the timing.
 * @param {Caveat[]} general @param {Workload[]} workloads @param {string} [only]
 */
export function gatherCaveats(general, workloads, only) {
  /** @type {Map<string, SharedCaveat>} */
  const shared = new Map();
  /** @param {Maybe<Caveat[]>} caveats @param {Workload} [workload] @param {string} [lane] */
  function add(caveats, workload, lane) {
    for (const { kind, message } of caveats ?? []) {
      const key = JSON.stringify([lane, kind, message]);
      if (!shared.has(key)) shared.set(key, { kind, message, lane, workloads: [] });
      if (workload) shared.get(key)?.workloads.push(workload);
    }
  }
  add(general);
  for (const workload of workloads) {
    if (!only) add(workload.caveats, workload);
    for (const { caveats, kind } of workload.captures)
      if (only == null || only === kind) add(caveats, workload, kind);
  }
  return [...shared.values()];
}

/** @param {SharedCaveat} caveat */
function caveatFinding({ kind, message, lane, workloads }) {
  const named = workloads.slice(0, 3).map((one, i) => [i > 0 && ", ", workloadLink(one, lane)]);
  return h("div", { class: "finding warn" },
    h("p", {}, h("b", {}, words(kind)), " ",
      h("span", { class: "note" }, lane && `${lane} on `, named,
        workloads.length > 3 && ` and ${human(workloads.length - 3)} more`)),
    h("p", {}, withCode(message)));
}

/** @param {SharedCaveat[]} caveats */
export function caveatsCard(caveats) {
  return caveats.length > 0 &&
    card("Caveats", firstFew(caveats.map((caveat) => () => caveatFinding(caveat)), 6));
}
