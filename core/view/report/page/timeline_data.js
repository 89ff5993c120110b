// Reads a timeline, whose format docs/results.md gives, and finds its events by time.
import { unpackBlock } from "./data.js";

const MOST_SPAN_ROWS = 64;

/** @returns {Events} */
function noEvents() {
  return { time: [], duration: [], name: [], stack: [], value: [], woken: [] };
}

/** @param {Omit<Track, "events" | "rows" | "label">} row @returns {Track} */
function makeTrack(row) {
  const { pid, tid, process, thread, name } = row;
  const owner = tid ? `${thread ?? process ?? "thread"} (${tid})`
    : pid ? `${process ?? "process"} (${pid})` : "";
  const within = tid && thread && process && !thread.startsWith(process) ? process : "";
  return { ...row, label: [within, owner, name].filter(Boolean).join(" · ") || "workload",
    rows: [], events: { span: noEvents(), instant: noEvents(), counter: noEvents(),
      sample: noEvents(), wake: noEvents() } };
}

/** @param {Timeline} timeline @param {any} row */
function addEvents({ tracks }, row) {
  const { events } = tracks[row.track];
  if (!Object.hasOwn(events, row.events)) return;
  if (row.events === "span" || row.events === "sample") row.stack ??= row.time.map(() => 0);
  for (const [key, list] of Object.entries(events[/** @type {EventKind} */ (row.events)]))
    list.push(...row[key] ?? []);
}

/**
 * Calls `visit` for each span, in order, with how many spans contain it.
 * @param {Events} spans @param {(span: number, depth: number) => void} visit
 */
export function eachSpan({ time, duration }, visit) {
  /** @type {number[]} */
  const ends = [];
  for (let span = 0; span < time.length; span++) {
    while (ends.length && ends[ends.length - 1] <= time[span]) ends.pop();
    visit(span, ends.length);
    ends.push(time[span] + duration[span]);
  }
}

/** @param {Embedded} entry @returns {Promise<Timeline>} */
export async function loadTimeline(entry) {
  const [header, ...lines] = new TextDecoder().decode(await unpackBlock(entry)).split("\n");
  /** @type {Timeline} */
  const timeline = { ...JSON.parse(header), tracks: [], names: [], frames: [], calls: [0],
    callers: [0], tooDeep: false };
  for (const line of lines.filter(Boolean)) {
    const row = JSON.parse(line);
    if (row.events) addEvents(timeline, row);
    else if ("track" in row) timeline.tracks.push(makeTrack(row));
    else if ("frame" in row)
      timeline.frames.push({ name: row.function, place: row.file ?? row.module ?? "",
        line: row.file ? row.line ?? 0 : 0, runtime: false });
    for (const key of /** @type {const} */ (["names", "calls", "callers"]))
      for (const item of row[key] ?? []) /** @type {unknown[]} */ (timeline[key]).push(item);
  }
  if (timeline.callers.some((caller, call) => call > 0 && !(caller < call)))
    throw new Error("it is damaged; `profrun export` names the line");
  for (const { events, rows } of timeline.tracks)
    eachSpan(events.span, (span, depth) => {
      if (depth < MOST_SPAN_ROWS) (rows[depth] ??= []).push(span);
      else timeline.tooDeep = true;
    });
  return timeline;
}

/**
 * The first number from `low` to `high` for which the test holds. It must hold for all later ones.
 * @param {number} low @param {number} high @param {(index: number) => boolean} test
 */
export function firstWhere(low, high, test) {
  while (low < high) {
    const middle = (low + high) >> 1;
    if (test(middle)) high = middle;
    else low = middle + 1;
  }
  return low;
}

/**
 * The first event at or after this time.
 * @param {Events} events @param {number} at
 */
export function firstFrom({ time }, at) {
  return firstWhere(0, time.length, (i) => time[i] >= at);
}

/**
 * Its frames' numbers, from the leaf.
 * @param {{calls: number[], callers: number[]}} tree @param {number} call
 */
export function framesOfCall({ calls, callers }, call) {
  const frames = [];
  for (; call; call = callers[call]) frames.push(calls[call]);
  return frames;
}
