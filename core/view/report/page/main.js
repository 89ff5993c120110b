// Draws the view that the address names, and again whenever it changes.
import { loadReport } from "./data.js";
import { allDrawn, cannotShow, fill, h, hideTip, note } from "./dom.js";
import { counted } from "./format.js";
import { findingsView, workloadsCard } from "./overview.js";
import { rememberPlace, route } from "./route.js";
import { workloadView } from "./workload.js";

function toggleTheme() {
  const { dataset } = document.documentElement;
  const dark = dataset.theme ? dataset.theme === "dark"
    : matchMedia("(prefers-color-scheme: dark)").matches;
  dataset.theme = dark ? "light" : "dark";
}

/** @param {Run} run */
function runFacts({ name, started_unix_ns: started, git, host }) {
  return [
    name, started && `${new Date(started / 1e6).toISOString().slice(0, 16).replace("T", " ")} UTC`,
    git?.commit && git.commit.slice(0, 10) + (git.dirty ? " with local changes" : ""),
    host?.cpu_model, host?.cpu_count && counted(host.cpu_count, "CPU"),
  ].filter(Boolean).join(" · ");
}

/**
 * A name with no variant means the last one, which is the one that verdicts are about.
 * @param {RunReport} report
 */
function chosenWorkload({ workloads }) {
  const wanted = route().get("w");
  const named = workloads.find(({ name }) => name === wanted)?.group;
  /** @param {Maybe<string>} group */
  const lastOf = (group) => workloads.filter((one) => one.group === group).at(-1);
  return workloads.find(({ label }) => label === wanted) ?? lastOf(wanted) ?? lastOf(named);
}

/** @param {RunReport} report @param {Maybe<Workload>} chosen @param {string} overview its link */
function currentView(report, chosen, overview) {
  const { workloads } = report;
  if (workloads.length === 1) return [findingsView(report), workloadView(report, workloads[0])];
  if (chosen)
    return [h("a", { class: "back", href: overview }, "← All workloads"),
      workloadView(report, chosen)];
  return [route().has("w") && note(`This run has no workload “${route().get("w")}”.`),
    findingsView(report), workloadsCard(report)];
}

/** @param {RunReport} report @param {HTMLElement} main */
function startViews(report, main) {
  /** @type {Maybe<Workload>} */
  let shown = null;
  let overview = "#";
  /** @param {HashChangeEvent} [event] */
  async function draw(event) {
    const chosen = chosenWorkload(report);
    const moved = report.workloads.length > 1 && chosen?.group !== shown?.group;
    if (event && !shown) overview = new URL(event.oldURL).hash || "#";
    shown = chosen;
    const place = history.state?.scrolled ?? (moved ? 0 : scrollY);
    hideTip();
    main.style.minHeight = `${place + innerHeight}px`; // until the profiles are drawn
    try {
      fill(main, currentView(report, chosen, overview));
    } catch (error) {
      fill(main, cannotShow("view", error));
    }
    document.title = `${chosen?.label ?? main.querySelector("h1")?.textContent ?? ""} · profrun`;
    /** @type {HTMLElement | null} */
    const start = main.querySelector(moved ? "h1" : ".tabs [aria-current]");
    if (event) start?.focus({ preventScroll: true });
    scrollTo(0, place);
    await allDrawn();
    main.style.minHeight = "";
    if (place) scrollTo(0, place);
  }
  history.scrollRestoration = "manual";
  addEventListener("scrollend", rememberPlace);
  addEventListener("click", rememberPlace, true);
  addEventListener("hashchange", draw);
  draw();
}

function startPage() {
  const main = h("main");
  const facts = h("div", { class: "note" });
  document.body.prepend(h("header", {}, h("a", { class: "brand", href: "#" }, "profrun"), facts,
    h("button", { onclick: toggleTheme, "aria-label": "Switch between light and dark" }, "◐")),
  main);
  try {
    const report = loadReport();
    const { host, version } = report.run;
    fill(facts, report.runs.map((run) => h("div", {}, runFacts(run))));
    main.after(h("footer", { class: "note" },
      [`profrun ${version ?? ""}`, host?.hostname, host?.kernel].filter(Boolean).join(" · ")));
    startViews(report, main);
  } catch (error) {
    fill(main, cannotShow("report", error));
    throw error;
  }
}

startPage();
