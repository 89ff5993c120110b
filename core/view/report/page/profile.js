// One profile: its controls, its flame graph and its functions.
import { distinct } from "./data.js";
import { card, fill, h, note, picker, searchField } from "./dom.js";
import { FlameGraph } from "./flame.js";
import { share } from "./format.js";
import { remember, route, routeChoice } from "./route.js";
import { functionTotals, loadProfile, missingCallers } from "./stacks.js";
import { dataTable, figureColumn } from "./table.js";

const ALL_STACKS = "all stacks";

/** @typedef {{label: string, entry: Embedded}} Baseline */
/** @typedef {{name: string, entry: Embedded, baseline?: Baseline}} Source */

/** @param {FlameView} view @param {number} whole @param {(name: string) => void} find */
function functionTable(view, whole, find) {
  const { unit } = view.profile.columns[view.column];
  const rows = functionTotals(view);
  const { flat, cut } = missingCallers(view);
  /** @type {TableColumn<(typeof rows)[number]>[]} */
  const columns = [
    { title: "Function", wide: true, value: (row) => row.name,
      show: ({ name }) => h("button", { class: "link", onclick: () => find(name) }, name) },
    figureColumn("Self", unit, (row) => row.self),
    { title: "Share", numeric: true, value: (row) => row.self, show: (row) => h("span",
      { class: "meter", style: `--part:${(100 * row.self) / whole}%` }, share(row.self, whole)) },
    ...(flat ? [] : [figureColumn("With callees", unit,
      (/** @type {(typeof rows)[number]} */ row) => row.total)]),
    { title: "Where", value: (row) => row.place.split("/").pop() },
  ];
  return [
    flat && rows.length > 0 && note("These stacks hold no callers, so each figure is a ",
      "function's own."),
    cut > 0 && note(`${share(cut, whole)} is in stacks whose outer callers were cut off, so `,
      "the figures with callees may be too low."),
    dataTable(columns, rows, { limit: 10 })];
}

/** @param {Stack} stack */
function labelsOf(stack) {
  return Object.entries(stack.labels).map(([key, value]) => `${key}: ${value}`);
}

/**
 * Two sides may have been sampled for different lengths of time, so their counts of samples only
 * serve to size the noise.
 * @param {Profile} profile @param {boolean} diff
 */
function columnChoices(profile, diff) {
  const names = profile.columns.map((column) => column.name);
  return diff && names.length > 1 ? names.filter((name) => name !== "samples") : names;
}

/** @param {Profile} whole @param {boolean} diff @param {string[]} labels @returns {FlameView} */
function viewFromRoute(whole, diff, labels) {
  const value = routeChoice("value", columnChoices(whole, diff));
  const label = routeChoice("only", labels);
  const stacks = label === ALL_STACKS ? whole.stacks
    : whole.stacks.filter((stack) => labelsOf(stack).includes(label));
  return { profile: { ...whole, stacks }, diff, inverted: route().has("inverted"),
    column: whole.columns.findIndex((column) => column.name === value) };
}

/** @param {FlameView} view @param {string} baseline */
function explanation(view, baseline) {
  if (!view.diff)
    return note("Click a box to zoom. The arrow keys move, Enter zooms and Escape resets.");
  const sampled = view.profile.columns.some((column) => column.name === "samples");
  return note(h("span", { class: "key more" }, `more than ${baseline}`),
    h("span", { class: "key less" }, "less"),
    h("span", { class: "key" }, sampled ? "within sampling noise" : "unchanged"),
    `Widths are both sides' ${view.profile.columns[view.column].name} together.`);
}

/** @param {FlameView} view @param {string} baseline @param {Child} controls */
function profileBody(view, baseline, controls) {
  const flame = new FlameGraph(view);
  const found = h("output", { class: "note" });
  /** @param {string} text */
  const find = (text) => {
    remember({ find: text });
    field.value = text;
    found.textContent = flame.find(text);
  };
  const field = searchField("Search functions", route().get("find") ?? "", find);
  found.textContent = flame.find(field.value);
  const negative = view.profile.stacks.some((stack) => stack.values[view.column] < 0);
  return [
    h("div", { class: "controls" }, controls,
      h("button", { onclick: () => flame.zoom(flame.root) }, "Reset zoom"), field, found),
    flame.root.width ? [explanation(view, baseline), flame.element]
      : note("No stack has a value above 0 in this column."),
    negative && note("Stacks with negative values are not drawn; the table counts them."),
    h("h3", {}, view.diff ? "Functions, in this variant alone" : "Functions"),
    functionTable(view, flame.root.sides[1], find),
  ];
}

/** @param {Source} source @param {HTMLElement} holder */
function showProfile(source, holder) {
  const diff = Boolean(source.baseline) && route().has("diff");
  const whole = loadProfile(source.entry, diff ? source.baseline?.entry : null);
  // Thread and process names need not mean the same on two sides.
  const labels = [ALL_STACKS, ...(diff ? [] : distinct(whole.stacks.flatMap(labelsOf)).sort())];
  /** @param {string} control @param {Record<string, string>} changes */
  const change = (control, changes) => {
    remember(changes);
    if ("diff" in changes) guardedProfile(source, holder);
    else draw();
    /** @type {HTMLElement | null} */ (holder.querySelector(`[name="${control}"]`))?.focus();
  };
  /** @param {string} key @param {string} text @param {boolean} on */
  const toggle = (key, text, on) => h("button", { name: key, "aria-pressed": String(on),
    onclick: () => change(key, { [key]: on ? "" : "1", zoom: "" }) }, text);
  function draw() {
    const view = viewFromRoute(whole, diff, labels);
    const { name } = whole.columns[view.column];
    fill(holder, profileBody(view, source.baseline?.label ?? "", [
      picker("Value", columnChoices(whole, diff), name, (value) => change("Value", { value })),
      labels.length > 2 &&
        picker("Only", labels, routeChoice("only", labels), (only) => change("Only", { only })),
      toggle("inverted", "Inverted", view.inverted),
      source.baseline && toggle("diff", `Difference from ${source.baseline.label}`, diff)]));
  }
  draw();
}

/** @param {Source} source @param {HTMLElement} holder */
function guardedProfile(source, holder) {
  try {
    showProfile(source, holder);
  } catch (error) {
    fill(holder, h("p", { class: "finding warn" },
      `This profile cannot be shown: ${/** @type {Error} */ (error).message}.`));
  }
}

/**
 * A lane's profiles, one at a time.
 * @param {Source[]} sources
 */
export function profileCard(sources) {
  const holder = h("div");
  const names = sources.map((source) => source.name);
  const show = () => guardedProfile(sources[names.indexOf(routeChoice("profile", names))], holder);
  show();
  return card(names.length > 1 ? "Profiles" : `Profile: ${names[0]}`, names.length > 1 &&
    h("div", { class: "controls" }, picker("Profile", names, routeChoice("profile", names),
      (profile) => {
        remember({ profile, zoom: "" });
        show();
      })), holder);
}
