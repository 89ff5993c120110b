// A workload's plain timed executions: their figures, their spread, their order and the host.
import { lineChart } from "./chart.js";
import { timingFigures, timingOf } from "./data.js";
import { distributionChart } from "./distribution.js";
import { card, fill, h, note, picker, tile } from "./dom.js";
import { counted, human, range } from "./format.js";
import { remember, routeChoice } from "./route.js";
import { dataTable } from "./table.js";

/**
 * Those in "ratio" share a chart.
 * @type {[key: string, title: string, unit: string][]}
 */
const HOST_FIGURES = [
  ["other_share", "Other programs' CPU", "ratio"],
  ["steal_ratio", "Steal time", "ratio"],
  ["cpu_pressure_ratio", "CPU pressure", "ratio"],
  ["io_pressure_ratio", "I/O pressure", "ratio"],
  ["memory_pressure_ratio", "Memory pressure", "ratio"],
  ["load", "Load", ""],
  ["frequency_mhz", "Frequency", "MHz"],
  ["quota_throttled_ns", "Throttled", "ns"],
  ["thermal_throttles", "Thermal throttles", "count"],
  ["swapped_in_pages", "Pages swapped in", "count"],
];

/** @param {Workload} workload */
function timingTiles(workload) {
  return h("dl", { class: "tiles" }, timingFigures([workload]).map(({ key, title, unit }) => {
    const { median, low, high } = timingOf(workload, key);
    return tile(`${title}, median`, human(median, unit),
      median == null ? "not measured"
        : low == null ? "too few runs for an interval" : `95%: ${range(low, high, unit)}`);
  }));
}

/** @param {Workload[]} variants @param {ReturnType<typeof timingFigures>[number]} figure */
function runCharts(variants, { key, title, unit }) {
  const samples = variants.map((variant) => {
    /** @type {Point[]} */
    const points = (variant.executions ?? []).flatMap((run, i) =>
      (run.failed || run[key] == null ? [] : [[i + 1, run[key]]]));
    return { label: variant.variant ?? variant.label, statistics: timingOf(variant, key), points,
      values: points.map((point) => point[1]) };
  }).filter((sample) => sample.statistics.median != null);
  return [distributionChart(samples, unit),
    lineChart(samples, { title: "run", unit: "count" }, { title, unit })];
}

/**
 * Each window is one step, since its figures are means over it.
 * @param {Workload} workload
 */
function hostState(workload) {
  /** @type {Record<string, number>[]} */
  const windows = (workload.host_state_windows ?? []).map((one) => ({ ...one,
    other_share: one.other_busy_cpus / one.cpu_count, frequency_mhz: one.frequency_hz / 1e6 }));
  const known = HOST_FIGURES.filter(([key]) => windows.some((one) => Number.isFinite(one[key])));
  if (!known.length) return note("No host state was recorded.");
  const start = windows[0].started_unix_ns;
  const curves = known.filter(([, , unit]) => unit === "ratio").map(([key, label]) => ({ label,
    points: windows.filter((one) => Number.isFinite(one[key])).flatMap((one) =>
      /** @type {Point[]} */
      ([[one.started_unix_ns - start, one[key]], [one.finished_unix_ns - start, one[key]]])) }));
  const charted = windows.length > 1 && curves.length > 0;
  return [
    h("h3", {}, "The host meanwhile"),
    charted && lineChart(curves, { title: "time since the first run", unit: "ns" },
      { title: "share", unit: "ratio", zero: true }, { height: 180, legend: true }),
    h("dl", { class: "facts" }, known.map(([key, title, unit]) => {
      const values = windows.map((one) => one[key]).filter(Number.isFinite).sort((a, b) => a - b);
      const [low, high] = [values[0], values[values.length - 1]];
      return tile(title, low === high ? human(low, unit) : range(low, high, unit));
    })),
  ];
}

/** @param {Workload} workload @param {Workload[]} variants */
function runsCard(workload, variants) {
  const figures = timingFigures(variants)
    .filter(({ key }) => workload.executions?.some((run) => run[key] != null));
  const titles = figures.map((figure) => figure.title);
  const charts = h("div", { class: "columns" });
  const draw = () => fill(charts,
    runCharts(variants, figures[titles.indexOf(routeChoice("figure", titles))]));
  draw();
  return card(counted(workload.executions?.length ?? 0, "timed run"),
    h("div", { class: "controls" }, picker("Figure", titles, routeChoice("figure", titles),
      (figure) => {
        remember({ figure });
        draw();
      })), charts, hostState(workload));
}

/** @param {Workload} workload */
function benchmarksCard(workload) {
  const rows = (workload.benchmarks?.rows ?? []).flatMap(({ name, metrics }) =>
    Object.entries(metrics).map(([key, figure]) => ({ ...figure, name, key })));
  return rows.length > 0 && card("The workload's own figures", dataTable([
    { title: "Benchmark", wide: true, value: (row) => row.name },
    { title: "Metric", value: (row) => row.key },
    { title: "Median", numeric: true, value: (row) => row.median,
      show: (row) => h("b", {}, human(row.median, row.unit)) },
    { title: "95% interval", numeric: true, value: (row) => row.low,
      show: (row) => range(row.low, row.high, row.unit) || "–" },
    { title: "Min … max", numeric: true, value: (row) => row.min,
      show: (row) => range(row.min, row.max, row.unit) },
  ], rows, { key: "own" }));
}

/** @param {Workload} workload @param {Workload[]} variants */
export function timingView(workload, variants) {
  if (workload.status !== "ok") return note("It did not succeed, so its times are not shown.");
  if (workload.scope === "attached")
    return note("profrun attached to a process that was already running, so nothing was timed.");
  if (timingOf(workload, "wall_ns").median == null)
    return benchmarksCard(workload) || note("No timed execution was run.");
  return [timingTiles(workload),
    workload.load && note("The wall time is the load's. CPU time and memory are the server's."),
    runsCard(workload, variants), benchmarksCard(workload)];
}
