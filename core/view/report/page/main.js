// Draws the view that the address names, and again whenever it changes.
import { loadReport } from "./data.js";
import { fill, h, hideTip, note } from "./dom.js";
import { counted } from "./format.js";
import { findingsView, workloadsCard } from "./overview.js";
import { route } from "./route.js";
import { workloadView } from "./workload.js";

function toggleTheme() {
  const { dataset } = document.documentElement;
  const dark = dataset.theme ? dataset.theme === "dark"
    : matchMedia("(prefers-color-scheme: dark)").matches;
  dataset.theme = dark ? "light" : "dark";
}

/** @param {Run} run */
function runFacts({ started_unix_ns: started, git, host }) {
  return [
    started && `${new Date(started / 1e6).toISOString().slice(0, 16).replace("T", " ")} UTC`,
    git?.commit && git.commit.slice(0, 10) + (git.dirty ? " with local changes" : ""),
    host?.cpu_model, host?.cpu_count && counted(host.cpu_count, "CPU"),
  ].filter(Boolean).join(" · ");
}

/** @param {RunReport} report @param {Maybe<Workload>} chosen */
function currentView(report, chosen) {
  const { workloads } = report;
  if (workloads.length === 1) return [findingsView(report), workloadView(report, workloads[0])];
  if (chosen)
    return [h("a", { class: "back", href: "#" }, "← All workloads"), workloadView(report, chosen)];
  return [route().has("w") && note(`This run has no workload “${route().get("w")}”.`),
    findingsView(report), workloadsCard(report)];
}

/** @param {string} what @param {unknown} error */
function cannotShow(what, error) {
  return h("p", { class: "finding bad" },
    `This ${what} cannot be shown: ${/** @type {Error} */ (error).message}.`);
}

/** @param {RunReport} report @param {HTMLElement} main */
function startViews(report, main) {
  /** @type {Maybe<Workload>} */
  let shown = null;
  /** @param {boolean} navigated */
  function draw(navigated) {
    const chosen = report.workloads.find(({ label }) => label === route().get("w"));
    const moved = report.workloads.length > 1 && chosen?.group !== shown?.group;
    shown = chosen;
    hideTip();
    try {
      fill(main, currentView(report, chosen));
    } catch (error) {
      fill(main, cannotShow("view", error));
    }
    document.title = `${chosen?.label ?? main.querySelector("h1")?.textContent ?? ""} · profrun`;
    if (!navigated) return;
    if (moved) scrollTo(0, 0);
    /** @type {HTMLElement | null} */
    const start = main.querySelector(moved ? "h1" : ".tabs [aria-current]");
    start?.focus({ preventScroll: true });
  }
  addEventListener("hashchange", () => draw(true));
  draw(false);
}

function startPage() {
  const main = h("main");
  const facts = h("span", { class: "note" });
  document.body.prepend(h("header", {}, h("a", { class: "brand", href: "#" }, "profrun"), facts,
    h("button", { onclick: toggleTheme, "aria-label": "Switch between light and dark" }, "◐")),
  main);
  try {
    const report = loadReport();
    const { host, version } = report.run;
    facts.textContent = runFacts(report.run);
    main.after(h("footer", { class: "note" },
      [`profrun ${version ?? ""}`, host?.hostname, host?.kernel].filter(Boolean).join(" · ")));
    startViews(report, main);
  } catch (error) {
    fill(main, cannotShow("report", error));
    throw error;
  }
}

startPage();
