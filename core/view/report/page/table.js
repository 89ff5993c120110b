// A table that sorts, and draws only as many rows as are asked for. The address keeps both.
import { fill, h, note } from "./dom.js";
import { human } from "./format.js";
import { remember, route } from "./route.js";

const byName = new Intl.Collator("en", { numeric: true });

/**
 * @template Row
 * @param {string} title @param {Maybe<string>} unit @param {(row: Row) => Maybe<number>} value
 * @returns {TableColumn<Row>}
 */
export function figureColumn(title, unit, value) {
  return { title, numeric: true, value, show: (row) => human(value(row), unit) };
}

/**
 * What is absent comes last in either direction.
 * @template Row @param {Row[]} rows @param {TableColumn<Row>} column @param {number} direction
 */
function sortedBy(rows, column, direction) {
  return rows.map((row) => ({ row, key: column.value(row) })).sort(({ key: a }, { key: b }) => {
    if (a == null || b == null) return Number(a == null) - Number(b == null);
    return direction * (column.numeric ? Number(a) - Number(b) : byName.compare(`${a}`, `${b}`));
  }).map(({ row }) => row);
}

/** @param {TableColumn<any>} column */
function cellClass(column) {
  return column.numeric ? "number" : column.wide && "wide";
}

/**
 * `key` tells it from the view's other tables. A sort order is a column's title after "+" or "-".
 * @template Row
 * @param {TableColumn<Row>[]} columns @param {Row[]} rows
 * @param {{key?: string, limit?: number}} options
 */
export function dataTable(columns, rows, { key, limit = 15 } = {}) {
  const [sortKey, limitKey] = ["sort", "rows"].map((word) => (key ? `${word}.${key}` : word));
  let sort = route().get(sortKey);
  limit = Math.max(limit, Number(route().get(limitKey)) || 0);
  const body = h("tbody");
  const footer = h("div");
  const headings = columns.map((column) => h("th", { scope: "col", class: cellClass(column) },
    column.title && h("button", { onclick: () => sortBy(column) }, column.title)));

  /** @param {TableColumn<Row>} column */
  function sortBy(column) {
    const [first, second] = column.numeric ? "-+" : "+-";
    sort = (sort === first + column.title ? second : first) + column.title;
    remember({ [sortKey]: sort });
    draw();
  }

  function showMore() {
    const firstNew = limit;
    limit += 500;
    remember({ [limitKey]: String(limit) });
    draw();
    body.rows[firstNew].tabIndex = -1;
    body.rows[firstNew].focus({ preventScroll: true });
  }

  function draw() {
    const sorted = columns.find((column) => column.title === sort?.slice(1));
    const rising = sort?.[0] === "+";
    const shown = (sorted ? sortedBy(rows, sorted, rising ? 1 : -1) : rows).slice(0, limit);
    headings.forEach((heading, i) => {
      heading.ariaSort = columns[i] !== sorted ? null : rising ? "ascending" : "descending";
    });
    fill(body, shown.map((row) => h("tr", {}, columns.map((column) =>
      h("td", { class: cellClass(column), "data-title": column.title },
        column.show ? column.show(row) : String(column.value(row) ?? ""))))));
    fill(footer, rows.length === 0 && note("No rows."), rows.length > limit && h("button",
      { class: "more", onclick: showMore }, `Show more (${human(rows.length - limit)})`));
  }

  draw();
  return h("div", {}, h("div", { class: "scroll" },
    h("table", {}, h("thead", {}, h("tr", {}, headings)), body)), footer);
}
