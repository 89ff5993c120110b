// A comparison's rows as a forest plot: each change with its interval, on one logarithmic axis.
import { extent } from "./axes.js";
import { badge, card, h, note } from "./dom.js";
import { human, percentChange, signed, words } from "./format.js";
import { linkTo } from "./route.js";
import { dataTable } from "./table.js";

const VERDICT_ORDER = ["worse", "inconclusive", "better", "same"];
const VERDICT_TONES = ["bad", "warn", "good", "plain"];
const REASON_PHRASES = new Map([["no_direction", "neither way is worse"],
  ["partial", "partial figure"], ["self_timed", "it sets its own length"],
  ["within_step", "too small to tell"]]);
const WIDEST_RATIO = 4;

/** @param {VerdictRow} row */
function verdictTone(row) {
  return VERDICT_TONES[VERDICT_ORDER.indexOf(row.verdict)] ?? "plain";
}

/**
 * The gated verdict that matters most, by the label of each workload that has one.
 * @param {VerdictRow[]} rows
 */
export function worstVerdicts(rows) {
  return new Map(byConcern(rows.filter((row) => row.gated)).reverse().map((row) =>
    [row.label, { tone: verdictTone(row), text: row.verdict }]));
}

/**
 * Gated rows first, and the worst of those first.
 * @param {VerdictRow[]} rows
 */
function byConcern(rows) {
  /** @param {VerdictRow} row */
  const rank = (row) => VERDICT_ORDER.indexOf(row.verdict) + (row.gated ? 0 : VERDICT_ORDER.length);
  return [...rows].sort((a, b) => rank(a) - rank(b));
}

/**
 * From 0 to more is infinite, which is stored as null.
 * @param {VerdictRow} row
 */
function ratioOf({ ratio, baseline_value: before, candidate_value: after }) {
  return ratio ?? (before === 0 && (after ?? 0) > 0 ? Infinity : null);
}

/** @param {VerdictRow} row @param {number} reach the logarithm of the ratio at the axis's end */
function forestCell(row, reach) {
  /** @param {number} ratio */
  const at = (ratio) => 50 + 48 * Math.max(-1, Math.min(1, Math.log(ratio) / reach));
  /** @param {string} kind @param {number} from @param {number} to */
  const mark = (kind, from, to) =>
    h("i", { class: kind, style: `left:${at(from)}%;width:${at(to) - at(from)}%` });
  const { low, high, threshold } = row;
  const ratio = ratioOf(row);
  const beyond = ratio != null && Math.abs(Math.log(ratio)) > reach;
  return h("div", { class: `forest ${verdictTone(row)}`, "aria-hidden": "true" },
    threshold != null && mark("threshold", 1 / (1 + threshold), 1 + threshold), mark("axis", 1, 1),
    low != null && mark("whisker", low, high ?? Infinity),
    ratio != null && mark(!beyond ? "estimate" : ratio > 1 ? "over" : "under", ratio, ratio));
}

/** @param {VerdictRow} row */
function metricCell(row) {
  const lane = row.lane && { lane: row.lane, diff: "1", value: row.metric };
  const [change] = row.changes ?? [];
  return [
    h("a", { href: linkTo({ w: row.label, ...lane }) }, row.group),
    " ", [row.lane ?? row.benchmark, row.metric].filter(Boolean).join("."),
    change && note("most in ", h("code", {}, change.function),
      `: ${signed(change.difference, change.unit)} of ${change.column}`),
  ];
}

/** @param {VerdictRow} row */
function changeCell(row) {
  const { ratio, low, high, verdict } = row;
  // A small change that has a verdict must not read as none.
  const decimals = ratio == null || ratio === 1 || !["worse", "better"].includes(verdict) ? 1
    : Math.min(10, Math.max(1, Math.ceil(-Math.log10(Math.abs(ratio - 1))) - 2));
  const upper = high == null ? "+∞" : percentChange(high, decimals);
  return [h("b", {}, ratioOf(row) === Infinity ? "up from 0" : percentChange(ratio, decimals)),
    low != null && low !== high && note(`${percentChange(low, decimals)} … ${upper}`)];
}

/** @param {VerdictRow} row */
function verdictCell(row) {
  const unpaired = !row.paired && row.reason !== "unpaired";
  const reason = row.reason && (REASON_PHRASES.get(row.reason) ?? words(row.reason));
  const layouts = row.layouts?.settled && `across ${row.layouts.count} layouts`;
  const remarks = [reason, layouts, !row.gated && "not gated", unpaired && "unpaired"]
    .filter(Boolean);
  return [badge(verdictTone(row), row.verdict), remarks.length > 0 && note(remarks.join(", "))];
}

/** @param {VerdictRow[]} rows */
export function verdictsCard(rows) {
  if (!rows.length) return null;
  const [, widest] = extent(rows.flatMap((row) => [row.ratio, row.low, row.high])
    .map((ratio) => (ratio == null ? null : Math.abs(Math.log(ratio)))));
  const reach = Math.min(Math.max(widest, Math.log(1.05)), Math.log(WIDEST_RATIO));
  return card("Verdicts", dataTable([
    { title: "Verdict", value: (row) => row.verdict, show: verdictCell },
    { title: "Metric", wide: true, value: (row) => row.label, show: metricCell },
    { title: "Change", numeric: true, value: ratioOf, show: changeCell },
    { title: "", value: () => null, show: (row) => forestCell(row, reach) },
    { title: "Baseline", numeric: true, value: (row) => row.baseline_value,
      show: (row) => [human(row.baseline_value, row.unit), note(row.baseline)] },
    { title: "Candidate", numeric: true, value: (row) => row.candidate_value,
      show: (row) => [human(row.candidate_value, row.unit), note(row.candidate)] },
  ], byConcern(rows), { key: "verdicts", limit: 8 }),
  note(`The plot runs from ${percentChange(Math.exp(-reach))} to ${percentChange(Math.exp(reach))}`,
    " on a log scale. Bars are intervals, and the grey band is the threshold."));
}
