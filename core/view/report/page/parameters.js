// A figure over each parameter of a workload, with a curve for each variant and other setting.
import { extent } from "./axes.js";
import { lineChart } from "./chart.js";
import { captureOf, distinct, summaryOf, timingFigures, timingOf } from "./data.js";
import { card, fill, h, note, picker } from "./dom.js";
import { remember, routeChoice } from "./route.js";

const RATIO_FOR_LOG = 50;

/** @typedef {{title: string, unit?: string, of: (other: Workload) => Maybe<Statistics>}} Figure */

/** @param {Workload} workload @returns {Figure[]} */
function figuresOf(workload) {
  /** @type {Figure[]} */
  const figures = timingFigures([workload]).filter(({ key }) => workload.metrics?.[key])
    .map(({ key, title, unit }) => ({ title, unit, of: (other) => timingOf(other, key) }));
  for (const { name, metrics } of workload.benchmarks?.rows ?? [])
    for (const [key, { unit }] of Object.entries(metrics))
      figures.push({ title: `${name}.${key}`, unit,
        of: (other) => other.benchmarks?.rows?.find((row) => row.name === name)?.metrics[key] });
  for (const capture of workload.captures)
    for (const [key, { unit }] of Object.entries(summaryOf(capture).metrics ?? {}))
      figures.push({ title: `${capture.kind}.${key}`, unit,
        of: (other) => ({ median: captureOf(other, capture.kind)?.metrics?.[key] }) });
  return figures;
}

/** @param {Workload[]} family @param {string} param */
function paramValues(family, param) {
  return distinct(family.map((workload) => workload.params?.[param] ?? ""));
}

/** @param {Workload[]} family @param {string} param @param {Figure} figure */
function parameterChart(family, param, figure) {
  const names = paramValues(family, param);
  const numeric = names.every((name) => name.trim() && Number.isFinite(Number(name)));
  const [low, high] = extent(names.map(Number));
  const log = numeric && low > 0 && high / low >= RATIO_FOR_LOG;
  /** @type {Map<string, Point[]>} */
  const curves = new Map();
  for (const workload of family.filter(({ status }) => status === "ok")) {
    const { [param]: value, ...others } = workload.params ?? {};
    const label = [workload.variant, ...Object.entries(others).map((pair) => pair.join("="))]
      .filter(Boolean).join(", ") || workload.name;
    const found = figure.of(workload);
    if (found?.median == null) continue;
    if (!curves.has(label)) curves.set(label, []);
    curves.get(label)?.push([numeric ? Number(value) : names.indexOf(value), found.median,
      found.low, found.high]);
  }
  if (!curves.size) return note("No workload that succeeded has this figure.");
  for (const points of curves.values()) points.sort((a, b) => a[0] - b[0]);
  return lineChart(Array.from(curves, ([label, points]) => ({ label, points })),
    { title: log ? `${param} (log scale)` : param, log, names: numeric ? undefined : names },
    { title: figure.title, unit: figure.unit, zero: true });
}

/** @param {RunReport} report @param {Workload} workload */
export function parametersCard(report, workload) {
  const family = report.workloads.filter((other) => other.name === workload.name);
  const params = Object.keys(workload.params ?? {})
    .filter((param) => paramValues(family, param).length > 1);
  const figures = params.length ? figuresOf(workload) : [];
  if (!figures.length) return null;
  const titles = figures.map((figure) => figure.title);
  const charts = h("div", { class: "columns" });
  const draw = () => fill(charts, params.map((param) =>
    parameterChart(family, param, figures[titles.indexOf(routeChoice("plot", titles))])));
  draw();
  return card(`Over ${params.join(" and ")}`, h("div", { class: "controls" },
    picker("Plot", titles, routeChoice("plot", titles), (plot) => {
      remember({ plot });
      draw();
    })), charts);
}
