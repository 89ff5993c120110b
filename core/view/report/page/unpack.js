// Reads a profile as packed_profile.h describes it, into arrays that cost little for each stack.
import { unpackBlock } from "./data.js";

const CALLEE_LIMIT = 127;

class Numbers {
  /** @param {Uint8Array} bytes @param {number} at */
  constructor(bytes, at) {
    this.bytes = bytes;
    this.at = at;
  }

  next() {
    let byte = this.bytes[this.at++];
    let number = byte & 127;
    for (let weight = 128; byte > 127; weight *= 128) {
      byte = this.bytes[this.at++];
      number += (byte & 127) * weight;
    }
    return number;
  }
}

/** @param {Numbers} numbers @param {string[]} strings @param {number} count @returns {Frame[]} */
function readFrames(numbers, strings, count) {
  return Array.from({ length: count }, () => {
    const [name, place, rest] = [numbers.next(), numbers.next(), numbers.next()];
    return { name: strings[name], place: strings[place], line: Math.floor(rest / 2),
      runtime: rest % 2 === 1 };
  });
}

/** @param {Numbers} calls @param {number[]} known the callees of the frame before */
function readCall(calls, known) {
  const rank = calls.next();
  if (rank) return known[rank - 1];
  const frame = calls.next();
  if (known.length < CALLEE_LIMIT) known.push(frame);
  return frame;
}

/** @param {Embedded} entry @returns {Promise<Stacks>} */
export async function unpackProfile(entry) {
  const bytes = await unpackBlock(entry);
  const headEnd = bytes.indexOf(10);
  const head = JSON.parse(new TextDecoder().decode(bytes.subarray(0, headEnd)));
  const numbers = new Numbers(bytes, headEnd + 1);
  const calls = new Numbers(bytes, bytes.length - head.calls_bytes);
  const frames = readFrames(numbers, head.strings, head.frame_count);
  /** @type {number[][]} */
  const callees = Array.from({ length: frames.length + 1 }, () => []);
  const [truncated, unknown] = ["[truncated]", "[unknown]"].map((name) =>
    frames.push({ name, place: "", line: 0, runtime: true }) - 1);
  const paths = new Int32Array(head.total_depth);
  const starts = new Int32Array(head.stack_count + 1);
  const labels = new Int32Array(head.stack_count);
  /** @type {Float64Array[]} */
  const values = head.columns.map(() => new Float64Array(head.stack_count));
  for (let stack = 0, end = 0, previous = 0; stack < head.stack_count; stack++) {
    const shared = numbers.next(), own = numbers.next(), marks = numbers.next();
    if (marks & 1) paths[end++] = truncated;
    else if (shared + own === 0) paths[end++] = unknown;
    const root = end;
    for (let i = 0; i < shared; i++) paths[end++] = paths[previous + i];
    for (let i = 0; i < own; i++, end++)
      paths[end] = readCall(calls, callees[end > root ? paths[end - 1] + 1 : 0]);
    previous = root;
    starts[stack + 1] = end;
    labels[stack] = marks >> 1;
    for (const column of values) {
      const number = numbers.next();
      column[stack] = number % 2 ? (1 - number) / 2 : number / 2;
    }
  }
  const labelSets = head.labels.map((/** @type {string} */ text) =>
    Object.entries(JSON.parse(text)).map((pair) => pair.join(": ")));
  return { columns: head.columns, bySite: head.by_site, frames, paths, starts, values, labels,
    labelSets };
}
