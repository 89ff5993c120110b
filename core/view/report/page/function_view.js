// One function: its callers, its callees, its hot lines and, if the page has it, its source.
import { neighboursOf } from "./costs.js";
import { h, note, tile, withCode } from "./dom.js";
import { baseName, human, share } from "./format.js";
import { differenceColumns, nameColumn, shareColumn } from "./functions.js";
import { stableName } from "./stacks.js";
import { dataTable, figureColumn } from "./table.js";

/**
 * @param {FlameView} view @param {string} title @param {Map<number, Cost>} costs
 * @param {number} total @param {(name: string) => void} open
 */
function neighbourTable(view, title, costs, total, open) {
  const rows = Array.from(costs, ([name, cost]) => ({ name: view.profile.names[name], cost }))
    .filter(({ cost }) => cost.sides.some(Boolean))
    .sort((a, b) => Math.max(...b.cost.sides) - Math.max(...a.cost.sides));
  /** @param {(typeof rows)[number]} row */
  const value = (row) => row.cost.sides[1];
  /** @type {TableColumn<(typeof rows)[number]>[]} */
  const figures = view.diff ? differenceColumns(view, (row) => row.cost)
    : [figureColumn(view.title, view.column.unit, value),
      shareColumn("Of its total", value, total)];
  const key = title.toLowerCase();
  return h("div", { class: key }, h("h3", {}, title), !rows.length ? note("None were seen.")
    : dataTable([nameColumn("Function", open), ...figures], rows, { key, limit: 6 }));
}

/** @param {FlameView} view @param {LineCost[]} lines @param {number} total */
function hotLines(view, lines, total) {
  /** @param {LineCost} row */
  const value = (row) => row.value;
  return h("div", { class: "lines" },
    h("h3", {}, view.diff ? `Hot lines in ${view.sideNames[1]}` : "Hot lines"),
    !lines.length ? note("No lines are known. They need a program that was built with ",
      h("code", {}, "-g"), ".") : dataTable([
      { title: "Line", wide: true, value: (row) => `${baseName(row.file)}:${row.line}` },
      figureColumn(view.title, view.column.unit, value), shareColumn("Of its total", value, total),
    ], lines.sort((a, b) => b.value - a.value), { key: "lines", limit: 5 }));
}

/** @param {FlameView} view @param {Source} source @param {LineCost[]} costs @param {number} all */
function sourceListing(view, { file, caveat, lines }, costs, all) {
  const ofLine = new Map(costs.filter((cost) => cost.file === file)
    .map(({ line, value }) => [line, value]));
  const rows = lines.map(([number, text], i) => {
    const value = ofLine.get(number);
    return h("div", { class: i > 0 && number > lines[i - 1][0] + 1 && "gap",
      style: `--part:${(100 * (value ?? 0)) / all}%` },
    h("b", { class: "meter" }, value != null && human(value, view.column.unit)),
    h("span", { class: "note" }, String(number)), h("code", {}, text));
  });
  return [h("h3", {}, file), caveat && h("p", { class: "finding warn" }, withCode(caveat)),
    h("div", { class: "source scroll", tabindex: 0 }, rows)];
}

/** @param {FlameView} view @param {string} name @param {LineCost[]} lines @param {number} total */
function sourceView(view, name, lines, total) {
  if (!view.sources)
    return lines.length > 0 && note(withCode("Source is shown only for a whole profile, in a " +
      "page that `profrun report RUN --with-source` wrote."));
  const found = view.sources.filter((source) =>
    (view.diff ? stableName(source.function) : source.function) === name);
  if (found.length) return found.map((source) => sourceListing(view, source, lines, total));
  return lines.length > 0 && note(withCode("This page has the source of only the hottest " +
    "functions. `profrun annotate` prints any function's."));
}

/**
 * `open` goes to another function, or with "" to none.
 * @param {FlameView} view @param {string} name @param {number} whole
 * @param {(name: string) => void} open
 */
export function functionView(view, name, whole, open) {
  const number = view.profile.names.indexOf(name);
  const { self, total, callers, callees, lines } = neighboursOf(view, number);
  /** @param {string} label @param {Cost} cost */
  const figure = (label, { sides }) => (view.diff
    ? tile(label, sides.map((value) => human(value, view.column.unit)).join(" → "))
    : tile(label, share(sides[1], whole), human(sides[1], view.column.unit)));
  const own = total.sides[1];
  return h("section", { class: "function", tabindex: -1, "aria-label": `The function ${name}` },
    h("div", { class: "heading" }, h("h2", {}, name), note(view.profile.places[number]),
      h("button", { onclick: () => open("") }, "Close")),
    number < 0 ? note("This profile has no such function.") : [
      h("dl", { class: "tiles" }, figure(`Self, ${view.title}`, self),
        figure("With callees", total)),
      h("div", { class: "columns" }, neighbourTable(view, "Callers", callers, own, open),
        neighbourTable(view, "Callees", callees, own, open)),
      hotLines(view, lines, own), sourceView(view, name, lines, own)]);
}
