// The profile of a range of a timeline: its samples, and the part of each span that lies within.
import { distinct } from "./data.js";
import { eachSpan, firstFrom, framesOfCall } from "./timeline_data.js";

/** @param {Track} track */
function hasStacks({ events }) {
  return events.sample.stack.some(Boolean) || events.span.stack.some(Boolean);
}

/** Makes a stack of the names of a span and of those around it. */
class Nesting {
  calls = [0];
  callers = [0];
  /** @type {Map<number, number>} */ known = new Map();

  /** @param {string[]} names */
  constructor(names) {
    this.frames = names.map((name) => ({ name, place: "", line: 0, runtime: false }));
  }

  /** @param {number} caller @param {number} name */
  call(caller, name) {
    const key = caller * this.frames.length + name;
    if (!this.known.has(key)) {
      this.known.set(key, this.calls.push(name) - 1);
      this.callers.push(caller);
    }
    return this.known.get(key) ?? 0;
  }
}

/**
 * By call: the time that its samples stand for, and that of its spans without what they contain.
 * @param {Track} track @param {TimeRange} range @param {Maybe<Nesting>} nesting
 */
function timesInRange({ events: { sample, span } }, [from, to], nesting) {
  /** @type {Map<number, number[]>} */
  const times = new Map();
  /** @param {number} call @param {number} kind @param {number} time */
  function add(call, kind, time) {
    const both = times.get(call) ?? [0, 0];
    both[kind] += time;
    if (call) times.set(call, both);
  }
  for (let i = firstFrom(sample, from); !nesting && sample.time[i] <= to; i++)
    add(sample.stack[i], 0, sample.duration[i]);
  /** @type {number[]} */
  const open = [];
  eachSpan(span, (i, depth) => {
    const within = Math.min(to, span.time[i] + span.duration[i]) - Math.max(from, span.time[i]);
    if (within <= 0) return;
    const outer = depth ? open[depth - 1] : 0;
    open[depth] = nesting ? nesting.call(outer, span.name[i]) : span.stack[i] || outer;
    add(open[depth], 1, within);
    add(outer, 1, -within);
  });
  return times;
}

/**
 * @param {Timeline} timeline @param {Track[]} tracks @param {TimeRange} range
 * @param {Nesting} [nesting] @returns {Stacks}
 */
function rangeStacks(timeline, tracks, range, nesting) {
  const tree = nesting ?? timeline;
  const stacks = tracks.flatMap((track, label) => Array.from(timesInRange(track, range, nesting),
    ([call, times]) => ({ path: framesOfCall(tree, call).reverse(), times, label })));
  const starts = new Int32Array(stacks.length + 1);
  stacks.forEach(({ path }, i) => (starts[i + 1] = starts[i] + path.length));
  const paths = new Int32Array(starts[stacks.length]);
  stacks.forEach(({ path }, i) => paths.set(path, starts[i]));
  const [sampled, spanned] = [0, 1].map((kind) => Float64Array.from(stacks, (s) => s.times[kind]));
  const partial = timeline.whole_from_ns > 0 && spanned.some(Boolean);
  const columns = [{ name: "time_ns", unit: "ns", partial }, { name: "sampled_ns", unit: "ns" },
    { name: "in_spans_ns", unit: "ns", partial }];
  const count = sampled.some(Boolean) && spanned.some(Boolean) ? 3 : 1;
  return { columns: columns.slice(0, count), bySite: false, frames: tree.frames, paths, starts,
    values: [sampled.map((time, i) => time + spanned[i]), sampled, spanned].slice(0, count),
    labels: Int32Array.from(stacks, ({ label }) => label),
    labelSets: tracks.map(({ label }) => [label]) };
}

/**
 * A further row, such as a critical path, may repeat the threads' time, so each name of a row has
 * profiles of its own: one of its stacks, and one of its spans' names.
 * @param {Timeline} timeline @param {TimeRange} range
 */
export function rangeOffers(timeline, range) {
  const names = distinct(["", ...timeline.tracks.map((track) => track.name ?? "")]);
  return names.flatMap((rowName) => {
    const tracks = timeline.tracks.filter((track) => (track.name ?? "") === rowName);
    const name = rowName || "threads";
    /** @type {Offer[]} */
    const offers = [];
    if (tracks.some(hasStacks))
      offers.push({ name, load: async () => rangeStacks(timeline, tracks, range),
        remark: tracks.some(({ events }) => events.span.stack.includes(0)) && "Time that has " +
          `neither a sample nor a stack is left out here. “${name}, by span” has every span.` });
    if (tracks.some(({ rows }) => rows.length))
      offers.push({ name: `${name}, by span`,
        load: async () => rangeStacks(timeline, tracks, range, new Nesting(timeline.names)) });
    return offers;
  });
}

/** @param {Timeline} timeline @param {TimeRange} range */
export function samplesInRange({ tracks }, [from, to]) {
  return tracks.reduce((sum, { events: { sample } }) =>
    sum + firstFrom(sample, to + 1) - firstFrom(sample, from), 0);
}
