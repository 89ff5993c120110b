// A profile's table of functions, or in a difference the table of those that changed.
import { functionCosts, missingCallers } from "./costs.js";
import { fill, h, note } from "./dom.js";
import { baseName, human, percentChange, share, signed } from "./format.js";
import { noiseMargin } from "./stacks.js";
import { dataTable, figureColumn } from "./table.js";

/** @param {Cost} cost */
export function changeOf({ sides }) {
  return sides[1] - sides[0];
}

/**
 * @template Row
 * @param {string} title @param {(row: Row) => number} value @param {number} whole
 * @returns {TableColumn<Row>}
 */
export function shareColumn(title, value, whole) {
  return { title, numeric: true, value, show: (row) => h("span",
    { class: "meter", style: `--part:${(100 * value(row)) / whole}%` }, share(value(row), whole)) };
}

/**
 * @template {{name: string}} Row
 * @param {string} title @param {(name: string) => void} open @returns {TableColumn<Row>}
 */
export function nameColumn(title, open) {
  return { title, wide: true, value: (row) => row.name,
    show: ({ name }) => h("button", { class: "link", onclick: () => open(name) }, name) };
}

/** @param {Cost} cost @param {Maybe<string>} unit */
function differenceCell(cost, unit) {
  const [before, after] = cost.sides;
  if (before === after) return "none";
  const text = signed(after - before, unit);
  if (Math.abs(after - before) <= noiseMargin(cost)) return [text, note("within noise")];
  return [h("b", { class: after > before ? "mark bad" : "mark good" }, text),
    note(!before ? "new" : !after ? "gone" : percentChange(after / before))];
}

/**
 * Both values, and their difference.
 * @template Row
 * @param {FlameView} view @param {(row: Row) => Cost} costOf @returns {TableColumn<Row>[]}
 */
export function differenceColumns({ column: { unit }, sideNames }, costOf) {
  return [...sideNames.map((name, side) =>
    figureColumn(name, unit, (/** @type {Row} */ row) => costOf(row).sides[side])),
  { title: "Difference", numeric: true, value: (row) => changeOf(costOf(row)),
    show: (row) => differenceCell(costOf(row), unit) }];
}

/**
 * Changes beyond the noise come first.
 * @param {FlameView} view @param {FunctionCost[]} costs
 */
function changedFunctions(view, costs) {
  /** @param {FunctionCost} row */
  const size = (row) => Math.abs(changeOf(row.self));
  /** @param {FunctionCost} row */
  const clear = (row) => Number(size(row) > noiseMargin(row.self));
  const { unit } = view.column;
  /** @type {TableColumn<FunctionCost>[]} */
  const columns = [...differenceColumns(view, (/** @type {FunctionCost} */ row) => row.self),
    { title: "With callees", numeric: true, value: ({ totals }) => totals[1] - totals[0],
      show: ({ totals }) => totals.map((total) => human(total, unit)).join(" → ") }];
  return { columns, rows: costs.filter((row) => size(row) || row.totals[0] !== row.totals[1])
    .sort((a, b) => clear(b) - clear(a) || size(b) - size(a)) };
}

/** @param {FlameView} view @param {FunctionCost[]} costs @param {number} whole */
function rankedFunctions({ column: { unit } }, costs, whole) {
  /** @param {FunctionCost} row */
  const self = (row) => row.self.sides[1];
  /** @type {TableColumn<FunctionCost>[]} */
  const columns = [figureColumn("Self", unit, self), shareColumn("Share", self, whole),
    figureColumn("With callees", unit, (row) => row.totals[1])];
  return { columns, rows: costs.sort((a, b) => self(b) - self(a) || b.totals[1] - a.totals[1]) };
}

/**
 * `narrow` keeps the rows whose names hold a text in lower case.
 * @param {FlameView} view @param {number} whole @param {(name: string) => void} open
 */
export function functionTable(view, whole, open) {
  const { flat, cut } = missingCallers(view);
  const { columns, rows } = view.diff ? changedFunctions(view, functionCosts(view))
    : rankedFunctions(view, functionCosts(view), whole);
  /** @type {TableColumn<FunctionCost>[]} */
  const all = [nameColumn("Function", open), ...(flat ? columns.slice(0, -1) : columns),
    { title: "Where", value: (row) => baseName(row.place) }];
  const holder = h("div", { class: "functions" });
  return {
    element: [h("h3", {}, view.diff ? "What changed, by each function's own cost" : "Functions"),
      view.profile.bySite && note("An allocation counts for the first function of your own code, ",
        "and not for the library function that it called."),
      flat && rows.length > 0 && note("These stacks hold no callers, so each figure is a ",
        "function's own."),
      cut > 0 && note(`${share(cut, whole)} is in stacks whose outer callers were cut off, so `,
        "the figures with callees may be too low."), holder],
    narrow: (/** @type {string} */ text) => fill(holder, dataTable(all,
      rows.filter(({ name }) => name.toLowerCase().includes(text)),
      { key: "functions", limit: 10 })),
  };
}
