// A lane's timeline, and beneath it the flame graph of the whole run or of the selected range.
import { blockText, headlineFirst } from "./data.js";
import { card, fill, h, later, note, picker } from "./dom.js";
import { counted, timeRange } from "./format.js";
import { profileChoice } from "./profile.js";
import { remember, route, routeChoice } from "./route.js";
import { TimelineView, routeRange } from "./timeline.js";
import { loadTimeline } from "./timeline_data.js";
import { rangeOffers, samplesInRange } from "./timeline_range.js";
import { unpackProfile } from "./unpack.js";

/** @typedef {{summary: Summary, sideNames: string[]}} Baseline */

/** @param {Summary} summary @param {Maybe<Baseline>} baseline @returns {Offer[]} */
function profileOffers(summary, baseline) {
  return headlineFirst(summary, summary.profiles).map(([name, entry]) => {
    const before = baseline?.summary.profiles?.[name];
    const block = entry.source_block;
    return { name, titles: summary.titles, load: () => unpackProfile(entry),
      sources: () => (block == null ? undefined : JSON.parse(blockText({ block }))),
      baseline: baseline && before?.block != null && !before.absent
        ? { sideNames: baseline.sideNames, load: () => unpackProfile(before) } : undefined };
  });
}

/**
 * Of the profiles with a column of this name, the one whose total is nearest to the metric. The
 * others measure something else, such as one pool's part of it.
 * @param {Summary} summary @param {Maybe<string>} name
 */
function profileOfValue(summary, name) {
  const value = summary.metrics?.[name ?? ""]?.value;
  return headlineFirst(summary, summary.profiles).flatMap(([profile, { columns, totals }]) => {
    const column = columns.findIndex((one) => one.name === name);
    const gap = value == null ? 0 : Math.abs((totals?.[column] ?? Infinity) - value);
    return column < 0 ? [] : { profile, gap };
  }).sort((a, b) => a.gap - b.gap)[0]?.profile;
}

/** @param {Summary} summary @param {Maybe<Baseline>} baseline */
function wholeProfileCard(summary, baseline) {
  const offers = profileOffers(summary, baseline);
  const value = route().get("value");
  const profile = profileOfValue(summary, value);
  if (profile && !route().has("profile")) remember({ profile });
  return offers.length > 0 && card(offers.length > 1 ? "Profiles" : `Profile: ${offers[0].name}`,
    value && !profile && summary.metrics?.[value] &&
      note(`No profile has a column ${value}, so this one shows another figure.`),
    profileChoice(offers, "profile"));
}

/**
 * @param {Timeline} timeline @param {TimeRange} range @param {Offer[]} offers
 * @param {() => void} clear
 */
function rangeCard(timeline, range, offers, clear) {
  const samples = samplesInRange(timeline, range);
  return card(`Profile of ${timeRange(range)}`, h("div", { class: "controls" },
    h("button", { onclick: clear }, "Back to the whole run"),
    samples > 0 && note(`This range has ${counted(samples, "sample")}.`)),
  profileChoice(offers, "row"));
}

/** @param {Summary} summary @param {Maybe<Baseline>} baseline */
export function stackCards(summary, baseline) {
  const entries = new Map(headlineFirst(summary, summary.timelines));
  if (!entries.size) return wholeProfileCard(summary, baseline);
  const names = [...entries.keys()];
  const [tracks, profiles] = [h("div"), h("div")];
  let showsWhole = false;
  function showWhole() {
    if (!showsWhole) fill(profiles, wholeProfileCard(summary, baseline));
    showsWhole = true;
  }
  /** @param {Timeline} timeline */
  function draw(timeline) {
    const view = new TimelineView(timeline, showRange);
    function showRange() {
      const range = routeRange("range");
      const offers = range ? rangeOffers(timeline, range) : [];
      if (!range || !offers.length) return showWhole();
      showsWhole = false;
      fill(profiles, rangeCard(timeline, range, offers, () => view.select(null)));
    }
    fill(tracks, view.element);
    showRange();
  }
  function show() {
    const loading = loadTimeline(entries.get(routeChoice("timeline", names)) ?? {});
    loading.catch(showWhole);
    later(tracks, "timeline", loading, draw);
  }
  show();
  const timelineCard = card("Timeline", names.length > 1 && h("div", { class: "controls" },
    picker("Timeline", names, routeChoice("timeline", names), (timeline) => {
      remember({ timeline, view: "", range: "" });
      show();
    })), tracks);
  // A link from a verdict asks for the difference, so that comes first.
  return route().has("diff") ? [profiles, timelineCard] : [timelineCard, profiles];
}
