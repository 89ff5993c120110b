// Any lane's results, from the five shapes alone.
import { lineChart } from "./chart.js";
import { captureOf, headlineFirst, isUsable, summaryOf } from "./data.js";
import { badge, card, h, note, tile, withCode } from "./dom.js";
import { columnTitle, human, metricFigure, range, words } from "./format.js";
import { stackCards } from "./stack_cards.js";
import { dataTable, figureColumn } from "./table.js";

const MOST_TILES = 5;
const LONGEST_UNBROKEN = 24;

/** @param {Capture} capture @param {Summary} summary */
function laneFigures(capture, summary) {
  const titles = new Map(Object.entries(summary.titles ?? {}));
  const tiles = headlineFirst(summary, summary.metrics).map(([name, metric]) =>
    tile(titles.has(name) ? `${name} (${titles.get(name)})` : name, metricFigure(metric),
      range(metric.low, metric.high, metric.unit)));
  const { ratio, low, high } = capture.perturbation ?? {};
  return [
    h("dl", { class: "tiles" }, tiles.slice(0, MOST_TILES), ratio != null &&
      tile("slowdown", `${human(ratio)}×`, low == null ? "of the plain wall time"
        : `${human(low)}× … ${human(high)}×`)),
    tiles.length > MOST_TILES && h("dl", { class: "facts" }, tiles.slice(MOST_TILES)),
    (summary.runs ?? 1) > 1 && note(`These figures are the medians of ${summary.runs} runs. `,
      "All that follows is from one of them."),
  ];
}

/** @param {Summary} summary */
function seriesCards(summary) {
  return Object.entries(summary.series ?? {}).map(([name, series]) => {
    const curves = Object.entries(series.curves).map(([label, points]) => ({ label, points }));
    const across = series.x_name ?? (series.x_unit === "ns" ? "time" : series.x_unit || "x");
    return curves.length > 0 && card(words(name), lineChart(curves,
      { title: across, unit: series.x_unit },
      { title: series.y_name ?? words(name), unit: series.y_unit, zero: true },
      { height: 300, legend: true }));
  });
}

/** @param {Summary} summary */
function tableCards(summary) {
  return headlineFirst(summary, summary.tables).map(([name, { columns, rows }]) =>
    card(words(name), !rows.length ? note("No rows.") : dataTable(columns.map((column, i) => {
      const title = columnTitle(column, summary.titles);
      const value = (/** @type {any[]} */ row) => row[i];
      return column.unit != null ? figureColumn(title, column.unit, value)
        : { title, value, wide: rows.some((row) => `${row[i]}`.length > LONGEST_UNBROKEN) };
    }), rows, { key: `table.${name}`, limit: 10 })));
}

/**
 * @param {Workload} workload @param {Capture} capture @param {Workload} baseline
 * @param {Child} caveats
 */
export function laneView(workload, capture, baseline, caveats) {
  if (!isUsable(capture))
    return [h("p", {}, badge("bad", words(capture.state)), " There are no usable figures."),
      caveats];
  if (capture.absent) return [h("p", {}, "Its results cannot be shown."), caveats];
  const summary = summaryOf(capture);
  const before = baseline !== workload && baseline.status === "ok"
    ? { summary: summaryOf(captureOf(baseline, capture.kind)),
      sideNames: [baseline.variant ?? "", workload.variant ?? ""] } : null;
  return [
    !!summary.findings?.length && h("section", { class: "card conclusions" },
      summary.findings.map((finding) => h("p", {}, withCode(finding)))),
    laneFigures(capture, summary), caveats, stackCards(summary, before), seriesCards(summary),
    tableCards(summary),
    capture.tool && note(`Measured by ${capture.tool} ${capture.tool_version ?? ""}`)];
}
