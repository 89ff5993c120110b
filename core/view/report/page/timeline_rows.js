// The rows of a timeline's tracks: how each is painted, and what it says of a moment. Painting
// visits about one event for each pixel, so a million of them cost little more than a thousand.
import { extent } from "./axes.js";
import { h, visible } from "./dom.js";
import { human } from "./format.js";
import { firstFrom, firstWhere, framesOfCall } from "./timeline_data.js";

const EVENT_HEIGHT = 17;
const COUNTER_HEIGHT = 30;
const TOLD_FRAMES = 5;
// Light enough for dark text, on either theme.
const NAME_COLOURS = ["#8ecbf0", "#f5b971", "#7fd6b5", "#e8a9cd", "#e9df7a", "#b9b0ef", "#f09a84",
  "#b5d686", "#c3cad4", "#d3b495"];

/** @param {number} name */
export function nameColour(name) {
  return NAME_COLOURS[name % NAME_COLOURS.length];
}

/** @param {Timeline} timeline @param {number} call */
function stackLines(timeline, call) {
  const names = framesOfCall(timeline, call).map((frame) => timeline.frames[frame].name);
  return [...names.slice(0, TOLD_FRAMES).map((name, i) => (i ? `from ${name}` : `in ${name}`)),
    names.length > TOLD_FRAMES && "…"];
}

/**
 * The last track to wake this one in a range.
 * @param {Timeline} timeline @param {Track} woken @param {TimeRange} range
 */
function wakerOf({ tracks }, woken, [from, to]) {
  const wakers = tracks.flatMap((track) => {
    const { wake } = track.events;
    const last = firstFrom(wake, to + 1) - 1;
    for (let i = last; wake.time[i] > from; i--)
      if (tracks[wake.woken[i]] === woken) return { track, at: wake.time[i] };
    return [];
  });
  return wakers.sort((a, b) => b.at - a.at)[0]?.track;
}

/** @param {Timeline} timeline @param {Track} track @param {number[]} spans @returns {Row} */
function spanRow(timeline, track, spans) {
  const { time, duration, name, stack } = track.events.span;
  /** @param {number} low @param {number} at */
  const firstPast = (low, at) =>
    firstWhere(low, spans.length, (i) => time[spans[i]] + duration[spans[i]] >= at);
  return { height: EVENT_HEIGHT,
    paint({ pen, from, width, perPixel }, y) {
      for (let i = firstPast(0, from); i < spans.length;) {
        const span = spans[i];
        const left = Math.max(0, (time[span] - from) / perPixel);
        if (left > width) return;
        const size = Math.max(1, Math.min(width, (time[span] + duration[span] - from) / perPixel) -
          left);
        pen.fillStyle = nameColour(name[span]);
        pen.fillRect(left, y, size > 4 ? size - 0.5 : size, EVENT_HEIGHT - 1);
        pen.fillStyle = "#1b2028";
        const text = size > 28 && timeline.names[name[span]].slice(0, (size - 6) / 7);
        if (text) pen.fillText(visible(text), left + 3, y + 12);
        i = firstPast(i + 1, from + (left + size) * perPixel);
      }
    },
    tell(at, reach) {
      const exact = spans[firstPast(0, at)];
      const span = time[exact] <= at ? exact : spans[firstPast(0, at - reach)];
      if (!(time[span] <= at + reach)) return null;
      /** @type {TimeRange} */
      const range = [time[span], time[span] + duration[span]];
      const waker = wakerOf(timeline, track, range);
      return { range, lines: [h("b", {}, timeline.names[name[span]]),
        `${human(duration[span], "ns")}, from ${human(time[span], "ns")}`,
        waker && `woken by ${waker.label}`, ...stackLines(timeline, stack[span])] };
    } };
}

/**
 * For samples and instants.
 * @param {Events} events @param {(event: number) => string} colour
 * @param {(event: number) => Child[]} describe @returns {Row}
 */
function markRow(events, colour, describe) {
  const { time } = events;
  return { height: EVENT_HEIGHT,
    paint({ pen, from, width, perPixel }, y) {
      for (let i = firstFrom(events, from); time[i] <= from + width * perPixel;
        i = Math.max(i + 1, firstFrom(events, time[i] + perPixel))) {
        pen.fillStyle = colour(i);
        pen.fillRect((time[i] - from) / perPixel - 1, y + 2, 2, EVENT_HEIGHT - 5);
      }
    },
    tell(at, reach) {
      const next = firstFrom(events, at);
      const event = next === time.length || at - time[next - 1] < time[next] - at ? next - 1 : next;
      return Math.abs(time[event] - at) > reach ? null
        : { lines: [...describe(event), `at ${human(time[event], "ns")}`] };
    } };
}

/**
 * Each pixel shows the range of its values, so that no peak is lost.
 * @param {Track} track @param {number[]} limits @param {number} end of the timeline @returns {Row}
 */
function counterRow({ events: { counter }, unit, name }, [least, most], end) {
  const { time, value } = counter;
  const [low, high] = [Math.min(0, least), Math.max(0, most)];
  /** @param {number} level */
  const below = (level) => ((COUNTER_HEIGHT - 2) * (high - level)) / (high - low || 1);
  return { height: COUNTER_HEIGHT,
    paint({ pen, from, width, perPixel }, y) {
      pen.fillStyle = NAME_COLOURS[0];
      for (let x = 0, i = firstFrom(counter, from); x < width && from + x * perPixel <= end; x++) {
        let top = Math.max(0, value[i - 1] ?? 0), bottom = Math.min(0, value[i - 1] ?? 0);
        for (; time[i] <= from + (x + 1) * perPixel; i++) {
          top = Math.max(top, value[i]);
          bottom = Math.min(bottom, value[i]);
        }
        if (i > 0) pen.fillRect(x, y + below(top), 1, Math.max(1, below(bottom) - below(top)));
      }
    },
    tell(at) {
      const held = value[firstFrom(counter, at + 1) - 1];
      return held == null ? null
        : { lines: [h("b", {}, name), human(held, unit), `at ${human(at, "ns")}`] };
    } };
}

/** @param {string} text @returns {Row} */
function labelRow(text) {
  return { height: 19, tell: () => null,
    paint({ pen, ink }, y) {
      pen.fillStyle = ink;
      pen.fillText(visible(text), 2, y + 15);
    } };
}

/**
 * Sizes share one scale, so that a small one does not look as full as a large one.
 * @param {Timeline} timeline
 */
export function largestSize({ tracks }) {
  return extent(tracks.map(({ unit, events }) =>
    (unit === "bytes" ? extent(events.counter.value)[1] : 0)))[1];
}

/**
 * Its label comes first. A track with nothing to show has no rows.
 * @param {Timeline} timeline @param {Track} track @param {number} mostBytes @returns {Row[]}
 */
export function trackRows(timeline, track, mostBytes) {
  const { counter, sample, instant, wake } = track.events;
  if (counter.time.length) {
    const [least, most] = extent(counter.value);
    return [labelRow(`${track.label}, up to ${human(most, track.unit)}`),
      counterRow(track, [least, track.unit === "bytes" ? mostBytes : most], timeline.duration_ns)];
  }
  const rows = track.rows.map((spans) => spanRow(timeline, track, spans));
  if (sample.time.length)
    rows.push(markRow(sample, () => "#e08a3c", (i) =>
      [h("b", {}, `a sample of ${human(sample.duration[i], "ns")}`),
        ...stackLines(timeline, sample.stack[i])]));
  if (instant.time.length)
    rows.push(markRow(instant, (i) => nameColour(instant.name[i]),
      (i) => [h("b", {}, timeline.names[instant.name[i]])]));
  return rows.length || wake.time.length ? [labelRow(track.label), ...rows] : [];
}
