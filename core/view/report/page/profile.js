// One profile: its controls, its flame graph, its functions and the one that is open.
import { distinct } from "./data.js";
import { fill, h, later, note, picker, searchField } from "./dom.js";
import { FlameGraph } from "./flame.js";
import { columnTitle } from "./format.js";
import { functionView } from "./function_view.js";
import { functionTable } from "./functions.js";
import { advance, remember, route, routeChoice } from "./route.js";
import { differenceProfile, plainProfile } from "./stacks.js";

const ALL_STACKS = "all stacks";

/**
 * Two sides may have been sampled for different lengths of time, so their counts of samples only
 * serve to size the noise.
 * @param {Profile} profile @param {boolean} diff
 */
function columnChoices({ columns }, diff) {
  const names = columns.map((column) => column.name);
  return diff && names.length > 1 ? names.filter((name) => name !== "samples") : names;
}

/** @param {Profile} profile */
function labelChoices(profile) {
  return [ALL_STACKS, ...distinct(profile.labelSets.flat()).sort()];
}

/** @param {Offer} offer @param {Profile} profile @param {boolean} diff @returns {FlameView} */
function viewFromRoute({ titles, baseline, sources }, profile, diff) {
  const names = profile.columns.map((column) => column.name);
  const chosen = names.indexOf(routeChoice("value", columnChoices(profile, diff)));
  const label = routeChoice("only", labelChoices(profile));
  const wanted = profile.labelSets.map((set) => label === ALL_STACKS || set.includes(label));
  /** @type {number[]} */
  const stacks = [];
  profile.labels.forEach((set, stack) => wanted[set] && stacks.push(stack));
  const column = profile.columns[chosen];
  return { profile, stacks, diff, column, title: columnTitle(column, titles), sources: sources?.(),
    values: profile.values[chosen], samples: profile.values[names.indexOf("samples")],
    inverted: route().has("inverted"), sideNames: baseline?.sideNames ?? [] };
}

/** @param {FlameView} view */
function explanation(view) {
  if (!view.diff)
    return note("Click a box to zoom. The arrow keys move, Enter zooms and Escape resets.");
  return note(h("span", { class: "key more" }, `more than ${view.sideNames[0]}`),
    h("span", { class: "key less" }, "less"),
    h("span", { class: "key" }, view.samples ? "within sampling noise" : "unchanged"),
    `Widths are both sides' ${view.title} together.`);
}

/** @param {Column} column */
function columnWarning({ partial, upper_bound }) {
  return (partial || upper_bound) && h("p", { class: "finding warn" }, partial
    ? "These figures are partial: they cover only a part of the workload."
    : "These figures are upper bounds: the true ones may be lower.");
}

/** @param {FlameView} view @param {Child} controls */
function profileBody(view, controls) {
  const flame = new FlameGraph(view, open);
  const whole = flame.root.sides[1];
  const table = functionTable(view, whole, open);
  const opened = h("div");
  const found = h("output", { class: "note" });
  function search() {
    const text = (route().get("find") ?? "").toLowerCase();
    found.textContent = flame.find(text, route().get("function"));
    table.narrow(text);
  }
  function showFunction() {
    const name = route().get("function");
    const section = name ? functionView(view, name, whole, open) : null;
    fill(opened, section);
    search();
    return section;
  }
  /** @param {string} name */
  function open(name) {
    advance({ function: name });
    const section = showFunction();
    (section ?? field).focus({ preventScroll: true });
    section?.scrollIntoView();
  }
  const field = searchField("Search functions", route().get("find") ?? "", (find) => {
    remember({ find });
    search();
  });
  showFunction();
  return [
    h("div", { class: "controls" }, controls,
      h("button", { onclick: () => flame.zoom(flame.root) }, "Reset zoom"), field, found),
    columnWarning(view.column),
    flame.root.width ? [explanation(view), flame.element]
      : note("No stack has a value above 0 in this column."),
    view.stacks.some((stack) => view.values[stack] < 0) &&
      note("Stacks with negative values are not drawn; the table counts them."),
    opened, table.element,
  ];
}

/** @param {Offer} offer @param {boolean} diff */
async function loadProfile({ load, baseline }, diff) {
  if (!diff || !baseline) return plainProfile(await load());
  return differenceProfile(...await Promise.all([baseline.load(), load()]));
}

/**
 * `control` names the one that gets the focus back.
 * @param {Offer} offer @param {HTMLElement} holder @param {string} [control]
 */
function showProfile(offer, holder, control) {
  const diff = Boolean(offer.baseline) && route().has("diff");
  /** @param {Profile} profile @param {string} [focused] */
  function draw(profile, focused) {
    /** @param {string} name @param {Record<string, string>} changes */
    const change = (name, changes) => {
      remember(changes);
      if ("diff" in changes) showProfile(offer, holder, name);
      else draw(profile, name);
    };
    /** @param {string} key @param {string} text @param {boolean} on */
    const toggle = (key, text, on) => h("button", { name: key, "aria-pressed": String(on),
      onclick: () => change(key, { [key]: on ? "" : "1", zoom: "" }) }, text);
    const view = viewFromRoute(offer, profile, diff);
    const labels = labelChoices(profile);
    const titles = new Map(profile.columns.map((one) =>
      [one.name, columnTitle(one, offer.titles)]));
    const remark = offer.remark && h("p", { class: "note controls" }, offer.remark);
    fill(holder, remark, profileBody(view, [
      picker("Value", columnChoices(profile, diff), view.column.name,
        (value) => change("Value", { value }), (name) => titles.get(name)),
      labels.length > 2 &&
        picker("Only", labels, routeChoice("only", labels), (only) => change("Only", { only })),
      toggle("inverted", "Inverted", view.inverted),
      offer.baseline && toggle("diff", `Difference from ${offer.baseline.sideNames[0]}`, diff)]));
    /** @type {HTMLElement | null} */ (holder.querySelector(`[name="${focused}"]`))?.focus();
  }
  later(holder, "profile", loadProfile(offer, diff), (profile) => draw(profile, control));
}

/**
 * Several profiles, one at a time. `key` is where the address keeps the choice.
 * @param {Offer[]} offers @param {string} key
 */
export function profileChoice(offers, key) {
  const holder = h("div");
  const names = offers.map((offer) => offer.name);
  const show = () => showProfile(offers[names.indexOf(routeChoice(key, names))], holder);
  show();
  return [names.length > 1 && h("div", { class: "controls" },
    picker("Profile", names, routeChoice(key, names), (name) => {
      remember({ [key]: name, zoom: "" });
      show();
    })), holder];
}
