// The page of `profrun history`: what changed, and a chart of each figure over the runs.
import { drawYAxis, makeScale } from "./axes.js";
import { badge, card, fill, firstFew, h, hideTip, note, resizing } from "./dom.js";
import { searchField, showTip, svg } from "./dom.js";
import { counted, human, percentChange } from "./format.js";
import { remember, route } from "./route.js";

/**
 * @typedef {{workload: string, variant: Maybe<string>, metric: string, unit: string}} Followed
 * @typedef {Followed & {values: Maybe<number>[]}} FollowedValues
 * @typedef {Followed & {baseline_value: number, candidate_value: number, ratio: Maybe<number>,
 *   direction: string, gradual: boolean, run: number, good: Maybe<string>, bad: Maybe<string>,
 *   bisect: Maybe<string>}} LevelChange
 * @typedef {{commit: Maybe<string>, directory: Maybe<string>, started_unix_ns?: number}} PastRun
 * @typedef {{paired: boolean, error_rate: number, runs: PastRun[], series: FollowedValues[],
 *   changes: LevelChange[], breaks: {run: number, cause: string, detail: string}[],
 *   skipped: Record<string, string>, caveats: {kind: string, message: string}[]}} Past
 */

const HISTORY_HEIGHT = 190;

/** @param {Followed} figure */
function followedName({ workload, variant, metric }) {
  return `${workload}${variant ? ` (${variant})` : ""} ${metric}`;
}

/** @param {PastRun} run */
function pastRunName({ commit, directory }) {
  return commit?.slice(0, 10) ?? directory?.split("/").pop() ?? "";
}

/** @param {LevelChange} change */
function changeTone({ direction }) {
  return direction === "worse" ? "bad" : direction === "better" ? "good" : "plain";
}

/** @param {Past} past @param {LevelChange} change */
function changeFinding(past, change) {
  const { good, bad, unit } = change;
  const place = good && bad ? `in ${good.slice(0, 10)}..${bad.slice(0, 10)}`
    : `by ${pastRunName(past.runs[change.run])}`;
  return h("div", { class: `finding ${changeTone(change)}` },
    h("b", {}, followedName(change)), " ",
    badge(changeTone(change), `${change.direction} ${percentChange(change.ratio)}`),
    note(`${human(change.baseline_value, unit)} → ${human(change.candidate_value, unit)}, `,
      place, change.gradual && ", with no one step that stands out"),
    change.bisect && h("pre", {}, change.bisect));
}

/** @param {Past} past @param {FollowedValues} series @param {LevelChange[]} changes */
function historyChart(past, series, changes) {
  const { runs, breaks } = past;
  const points = series.values.flatMap((value, run) => (value == null ? [] : [{ run, value }]));
  const values = points.map(({ value }) => value);
  return resizing(HISTORY_HEIGHT, (width) => {
    const [top, bottom, right] = [8, HISTORY_HEIGHT - 24, width - 10];
    // The axis spans at least a tenth of the figure, so that noise does not look like change.
    const up = makeScale({ title: series.metric, unit: series.unit },
      [...values, values[0] * 0.95, values[0] * 1.05], bottom, top, 42);
    const left = 16 + 7 * Math.max(...up.ticks.map((tick) => up.text(tick).length));
    /** @param {number} run */
    const across = (run) => left + (run / Math.max(runs.length - 1, 1)) * (right - left);
    /** @param {number} run @param {string} tone @param {string} dashes */
    const rule = (run, tone, dashes) => svg("line", { class: "rule", y1: top, y2: bottom,
      x1: across(run - 0.5), x2: across(run - 0.5), stroke: `var(--${tone})`,
      "stroke-dasharray": dashes });
    /** A step is a line, and a drift is a band. @param {LevelChange} change */
    function mark(change) {
      const tone = changeTone(change).replace("plain", "ink");
      const from = runs.findIndex(({ commit }) => commit && commit === change.good);
      return !change.gradual || from < 0 ? rule(change.run, tone, "")
        : svg("rect", { x: across(from), width: Math.max(across(change.run) - across(from), 1),
          y: top, height: bottom - top, fill: `var(--${tone})`, opacity: 0.1 });
    }
    const ring = svg("circle", { class: "ring", r: 0 });
    const chart = svg("svg", { width, height: HISTORY_HEIGHT, tabindex: 0, role: "img",
      "aria-label": `${followedName(series)} over the runs. The arrow keys read its points.` },
    drawYAxis(up, left, right), breaks.map(({ run }) => rule(run, "faint", "2 4")),
    changes.map(mark),
    svg("polyline", { fill: "none", stroke: "var(--series-5)", "stroke-width": 1.5,
      points: points.map(({ run, value }) => `${across(run)},${up.at(value)}`).join(" ") }),
    points.length <= 60 && points.map(({ run, value }) =>
      svg("circle", { cx: across(run), cy: up.at(value), r: 2.5, fill: "var(--series-5)" })),
    svg("text", { x: left, y: bottom + 17 }, pastRunName(runs[0])),
    svg("text", { x: right, y: bottom + 17, "text-anchor": "end" },
      pastRunName(runs[runs.length - 1])), ring);

    let current = -1;
    /** @param {number} index */
    function select(index) {
      current = Math.max(0, Math.min(index, points.length - 1));
      const { run, value } = points[current];
      const [cx, cy, started] = [across(run), up.at(value), runs[run].started_unix_ns];
      const corner = chart.getBoundingClientRect();
      for (const [name, size] of Object.entries({ cx, cy, r: 5 }))
        ring.setAttribute(name, String(size));
      showTip(corner.left + cx, corner.top + cy, h("b", {}, human(value, series.unit)),
        pastRunName(runs[run]), !!started && new Date(started / 1e6).toISOString().slice(0, 10),
        ...breaks.filter((each) => each.run === run).map(({ detail }) => detail));
    }
    chart.onpointermove = ({ clientX }) => {
      const x = clientX - chart.getBoundingClientRect().left;
      const half = (across(1) - left) / 2;
      const index = points.findIndex(({ run }) => across(run) + half >= x);
      select(index < 0 ? points.length : index);
    };
    chart.onkeydown = ({ key }) => {
      if (key === "ArrowRight" || key === "ArrowLeft")
        select(current + (key === "ArrowRight" ? 1 : -1));
    };
    chart.onpointerleave = chart.onblur = () => {
      ring.setAttribute("r", "0");
      hideTip();
    };
    return chart;
  });
}

/** The figures that changed come first. @param {Past} past */
function figuresCard(past) {
  const all = past.series.map((series) => ({ series, name: followedName(series),
    changes: past.changes.filter((change) => change.metric === series.metric &&
      change.workload === series.workload && change.variant === series.variant) }))
    .sort((a, b) => Number(!a.changes.length) - Number(!b.changes.length));
  const charts = h("div");
  /** @param {string} text */
  function draw(text) {
    const shown = all.filter(({ name }) => name.toLowerCase().includes(text.toLowerCase()));
    fill(charts, !shown.length && note("No figure has that name."),
      firstFew(shown.map(({ series, name, changes }) => () =>
        h("figure", {}, h("h3", {}, name), historyChart(past, series, changes))), 12));
  }
  const sought = route().get("find") ?? "";
  draw(sought);
  return card("Figures", searchField("Find a figure", sought, (find) => {
    remember({ find });
    draw(find);
  }), charts);
}

/** @param {Past} past */
function historyView(past) {
  const { changes, breaks, runs } = past;
  const worse = changes.filter(({ direction }) => direction === "worse").length;
  const title = `${counted(changes.length, "change")} in ` +
    counted(runs.length, past.paired ? "commit" : "run");
  const skipped = Object.entries(past.skipped);
  document.title = `${title} · profrun`;
  return [
    h("section", { class: `answer ${worse ? "bad" : "plain"}` }, h("h1", {}, title),
      note(past.paired ? "A change is one that two paired comparisons both show."
        : `Noise alone gives a change in at most ${past.error_rate * 100}% of histories.`)),
    changes.length > 0 && card("Changes, the latest first",
      firstFew(changes.map((change) => () => changeFinding(past, change)).reverse(), 8)),
    breaks.length > 0 && card("Where no commit is blamed",
      firstFew(breaks.map(({ run, cause, detail }) => () => h("p", { class: "finding plain" },
        h("b", {}, `${pastRunName(runs[run])}, ${cause}: `), detail)), 8)),
    skipped.length > 0 && card("Passed over", firstFew(skipped.map(([name, cause]) => () =>
      h("p", { class: "finding warn" }, h("b", {}, `${name}: `), cause)), 4)),
    past.caveats.length > 0 && card("Caveats", firstFew(past.caveats.map(({ message }) => () =>
      h("p", { class: "finding warn" }, message)), 4)),
    figuresCard(past),
  ];
}

document.body.prepend(h("header", {}, h("span", { class: "brand" }, "profrun history")),
  h("main", {}, historyView(JSON.parse(document.getElementById("history")?.textContent ?? ""))));
