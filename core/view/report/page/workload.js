// One workload, with a tab for its timing and one for each lane.
import { captureOf, isUsable, variantsOf } from "./data.js";
import { caveatMark, h, note } from "./dom.js";
import { budgetsCard, budgetsOf, caveatsCard, failuresCard } from "./findings.js";
import { gatherCaveats, outcomeBadges, outcomesOf } from "./findings.js";
import { laneView } from "./lane.js";
import { parametersCard } from "./parameters.js";
import { linkTo, linkWith, route } from "./route.js";
import { timingView } from "./timing.js";
import { verdictsCard, worstVerdicts } from "./verdicts.js";

/** @param {boolean} current @param {Record<string, string>} values @param {Child[]} children */
function navLink(current, values, ...children) {
  return h("a", { href: linkTo(values), "aria-current": current && "page" }, children);
}

/**
 * An untimed workload opens on its first lane.
 * @param {Workload} workload
 */
function chosenCapture(workload) {
  const lane = route().get("lane");
  if (lane != null) return captureOf(workload, lane);
  return workload.executions?.length ? undefined : workload.captures[0];
}

/** @param {Workload} workload @param {Maybe<Capture>} shown */
function laneTabs(workload, shown) {
  const w = workload.label;
  return h("nav", { class: "tabs", "aria-label": "Timing and lanes" },
    navLink(!shown, { w, lane: "" }, "Timing", caveatMark(workload.caveats)),
    workload.captures.map((capture) => navLink(capture === shown, { w, lane: capture.kind },
      capture.kind, !isUsable(capture) ? h("span", { class: "bad", title: capture.state }, " ✕")
        : caveatMark(capture.caveats))));
}

/**
 * A link may lead straight to a tab, so it tells all that bears on it: the run's caveats, and those
 * of its verdicts and of every variant, whose figures it shows too.
 * @param {RunReport} report @param {Workload[]} variants @param {VerdictRow[]} verdicts
 * @param {string} lane
 */
function tabCaveats(report, variants, verdicts, lane) {
  // A page of one workload has the others just above.
  const alone = report.workloads.length === 1;
  const general = alone ? [] : [...report.run.caveats ?? [],
    ...verdicts.flatMap((row) => row.caveats ?? [])];
  const caveats = gatherCaveats(general, alone && !lane ? [] : variants, lane);
  return caveatsCard(variants.length > 1 ? caveats
    : caveats.map(({ kind, message }) => ({ kind, message, workloads: [] })));
}

/** @param {RunReport} report @param {Workload} workload @param {Maybe<Capture>} capture */
function tabContent(report, workload, capture) {
  const variants = variantsOf(report, workload);
  const verdicts = report.verdicts.filter((row) => row.group === workload.group &&
    [row.baseline, row.candidate].includes(workload.variant ?? "") &&
    (row.lane ?? null) === (capture?.kind ?? null));
  const caveats = tabCaveats(report, variants, verdicts, capture?.kind ?? "");
  if (capture)
    return [laneView(workload, capture, variants[0], caveats), verdictsCard(verdicts)];
  return [caveats, timingView(workload, variants), verdictsCard(verdicts),
    parametersCard(report, workload), budgetsCard("Budgets", budgetsOf([workload]))];
}

/**
 * It leads to the same view of another variant. Times mean nothing in another execution.
 * @param {Workload} variant @param {boolean} current @param {string} lane
 */
function variantLink(variant, current, lane) {
  const address = () => `${linkWith({ w: variant.label, lane, view: "", range: "" })}${
    lane ? "" : "&lane="}`;
  const refresh = () => link.setAttribute("href", address());
  /** @type {HTMLElement} */
  const link = h("a", { href: address(), "aria-current": current && "page", onpointerdown: refresh,
    onclick: refresh }, variant.variant);
  return link;
}

/** @param {RunReport} report @param {Workload} workload */
export function workloadView(report, workload) {
  const capture = chosenCapture(workload);
  const alone = report.workloads.length === 1;
  const variants = variantsOf(report, workload);
  return [
    h("div", { class: "heading" },
      h(alone ? "h2" : "h1", { tabindex: -1 }, workload.group),
      outcomeBadges(outcomesOf(workload, worstVerdicts(report.verdicts).get(workload.label))),
      variants.length > 1 && h("nav", { class: "switch", "aria-label": "Variants" },
        variants.map((one) => variantLink(one, one === workload, capture?.kind ?? "")))),
    workload.command && h("pre", { class: "command" }, workload.command),
    workload.load && [note("Under this load:"), h("pre", { class: "command" }, workload.load)],
    workload.host && note("Ran on ",
      [workload.host.hostname, workload.host.cpu_model].filter(Boolean).join(" · ")),
    !alone && failuresCard([workload]),
    laneTabs(workload, capture), tabContent(report, workload, capture),
  ];
}
