// Any lane's results, from the four shapes alone.
import { lineChart } from "./chart.js";
import { captureOf, isUsable, summaryOf } from "./data.js";
import { badge, card, h, note, tile } from "./dom.js";
import { human, range } from "./format.js";
import { profileCard } from "./profile.js";
import { dataTable, figureColumn } from "./table.js";

const MOST_TILES = 5;
const LONGEST_UNBROKEN = 24;

/**
 * The lane's own choices first.
 * @template T
 * @param {Summary} summary @param {Maybe<Record<string, T>>} items
 */
function headlineFirst({ headline = [] }, items) {
  /** @param {string} name */
  const rank = (name) => (headline.includes(name) ? headline.indexOf(name) : headline.length);
  return Object.entries(items ?? {}).sort(([a], [b]) => rank(a) - rank(b));
}

/** @param {Capture} capture @param {Summary} summary */
function laneFigures(capture, summary) {
  const tiles = headlineFirst(summary, summary.metrics).map(([name, { value, unit, low, high }]) =>
    tile(name, human(value, unit), range(low, high, unit)));
  const { ratio, low, high } = capture.perturbation ?? {};
  return [
    h("dl", { class: "tiles" }, tiles.slice(0, MOST_TILES), ratio != null &&
      tile("slowdown", `${human(ratio)}×`, low == null ? "of the plain wall time"
        : `${human(low)}× … ${human(high)}×`)),
    tiles.length > MOST_TILES && h("dl", { class: "facts" }, tiles.slice(MOST_TILES)),
  ];
}

/** @param {Summary} summary */
function seriesCards(summary) {
  return Object.entries(summary.series ?? {}).map(([name, series]) => {
    const curves = Object.entries(series.curves).map(([label, points]) => ({ label, points }));
    const across = series.x_name ?? (series.x_unit === "ns" ? "time" : series.x_unit || "x");
    return curves.length > 0 && card(name, lineChart(curves, { title: across, unit: series.x_unit },
      { title: series.y_name ?? name, unit: series.y_unit, zero: true },
      { height: 300, legend: true }));
  });
}

/** @param {Summary} summary */
function tableCards(summary) {
  return headlineFirst(summary, summary.tables).map(([name, { columns, rows }]) =>
    card(name, !rows.length ? note("No rows.") : dataTable(columns.map(({ name: title, unit }, i) =>
      (unit == null
        ? { title, wide: rows.some((row) => `${row[i]}`.length > LONGEST_UNBROKEN),
          value: (/** @type {any[]} */ row) => row[i] }
        : figureColumn(title, unit, (/** @type {any[]} */ row) => row[i]))), rows, { limit: 10 })));
}

/** @param {Summary} summary @param {string} lane @param {Maybe<Workload>} baseline */
function profileSources(summary, lane, baseline) {
  const before = baseline?.status === "ok" ? summaryOf(captureOf(baseline, lane)).profiles : null;
  return headlineFirst(summary, summary.profiles).map(([name, entry]) => ({ name, entry,
    baseline: before?.[name]?.block == null || before[name].absent ? undefined
      : { label: baseline?.variant ?? "", entry: before[name] } }));
}

/** @param {Capture} capture @param {Maybe<Workload>} baseline @param {Child} caveats */
export function laneView(capture, baseline, caveats) {
  if (!isUsable(capture))
    return [h("p", {}, badge("bad", capture.state), " There are no usable figures."), caveats];
  if (capture.absent) return [h("p", {}, "Its results cannot be shown."), caveats];
  const summary = summaryOf(capture);
  const sources = profileSources(summary, capture.kind, baseline);
  return [laneFigures(capture, summary), caveats, sources.length > 0 && profileCard(sources),
    seriesCards(summary), tableCards(summary),
    capture.tool && note(`Measured by ${capture.tool} ${capture.tool_version ?? ""}`)];
}
