// Profiles, and the tree of boxes over them. A box finds its children only when it is wide enough
// to be drawn, so the cost follows what is on the screen.

/**
 * Without what differs from one build to the next, as in a comparison's list of what moved: clone
 * suffixes, Rust's hashes, and the address of code that has no symbol.
 * @param {string} name
 */
export function stableName(name) {
  return name.startsWith("0x") ? "[unknown]" : name.replace(/(?!^)( \[clone |\+0x).*/s, "")
    .replace(/(?!^)(\.(isra|constprop|part|cold|lto_priv|llvm)(\.\d+)?)+$/, "")
    .replace(/(?!^)::h[0-9a-f]{16}$/, "");
}

/**
 * Functions are matched by name alone, so that the two sides of a difference line up.
 * @param {Frame[]} frames @param {(name: string) => string} rename
 */
function nameFunctions(frames, rename) {
  /** @type {Map<string, number>} */
  const numbers = new Map();
  /** @type {string[]} */
  const places = [];
  const nameOfFrame = Int32Array.from(frames, (frame) => {
    const name = rename(frame.name);
    const number = numbers.get(name) ?? places.push(frame.place) - 1;
    numbers.set(name, number);
    if (places[number] !== frame.place) places[number] = "several files";
    return number;
  });
  return { names: [...numbers.keys()], places, nameOfFrame };
}

/** @param {Stacks} stacks @returns {Profile} */
export function plainProfile(stacks) {
  return { ...stacks, ...nameFunctions(stacks.frames, (name) => name), baselineCount: 0 };
}

/** @param {Int32Array} first @param {Int32Array} second @param {number} added to the second's */
function joinIndexes(first, second, added) {
  const both = new Int32Array(first.length + second.length);
  both.set(first);
  for (let i = 0; i < second.length; i++) both[first.length + i] = second[i] + added;
  return both;
}

/**
 * It has the columns that both sides have, and no labels, which need not mean the same on both.
 * @param {Stacks} before @param {Stacks} after @returns {Profile}
 */
export function differenceProfile(before, after) {
  const baselineCount = before.labels.length;
  const count = baselineCount + after.labels.length;
  const shared = after.columns.flatMap((column, own) => {
    const other = before.columns.findIndex(({ name, unit }) =>
      name === column.name && unit === column.unit);
    if (other < 0) return [];
    const values = new Float64Array(count);
    values.set(before.values[other]);
    values.set(after.values[own], baselineCount);
    const { partial, upper_bound } = before.columns[other];
    return { values, column: { ...column, partial: partial || column.partial,
      upper_bound: upper_bound || column.upper_bound } };
  });
  if (!shared.length) throw new Error("the two profiles have no column in common");
  const frames = [...before.frames, ...after.frames];
  return { ...nameFunctions(frames, stableName), frames, baselineCount, bySite: after.bySite,
    columns: shared.map(({ column }) => column), values: shared.map(({ values }) => values),
    paths: joinIndexes(before.paths.subarray(0, before.starts[baselineCount]), after.paths,
      before.frames.length),
    starts: joinIndexes(before.starts, after.starts.subarray(1), before.starts[baselineCount]),
    labels: new Int32Array(count), labelSets: [[]] };
}

/**
 * The baseline of a difference is side 0. The other, or a plain profile, is side 1.
 * @param {Profile} profile @param {number} stack
 */
export function sideOf(profile, stack) {
  return stack < profile.baselineCount ? 0 : 1;
}

/** @returns {Cost} */
export function noCost() {
  return { sides: [0, 0], samples: [0, 0] };
}

/** @param {Cost} cost @param {FlameView} view @param {number} stack */
export function addCost(cost, view, stack) {
  const side = sideOf(view.profile, stack);
  cost.sides[side] += view.values[stack];
  if (view.samples) cost.samples[side] += view.samples[stack];
}

/**
 * Name -1 is the root's.
 * @param {FlameView} view @param {number} name @param {Box | null} parent @param {number[]} stacks
 * @returns {Box}
 */
function makeBox(view, name, parent, stacks) {
  const cost = noCost();
  for (const stack of stacks) addCost(cost, view, stack);
  return { name, parent, stacks, ...cost, width: cost.sides[0] + cost.sides[1],
    depth: parent ? parent.depth + 1 : 0 };
}

/** @param {FlameView} view */
export function rootBox(view) {
  return makeBox(view, -1, null, view.stacks.filter((stack) => view.values[stack] > 0));
}

/**
 * The widest first.
 * @param {FlameView} view @param {Box} box
 */
export function childBoxes(view, box) {
  if (box.children) return box.children;
  const { paths, starts, nameOfFrame } = view.profile;
  /** @type {Map<number, number[]>} */
  const groups = new Map();
  for (const stack of box.stacks) {
    const start = starts[stack], end = starts[stack + 1];
    if (end - start <= box.depth) continue;
    const name = nameOfFrame[paths[view.inverted ? end - 1 - box.depth : start + box.depth]];
    const group = groups.get(name);
    if (group) group.push(stack);
    else groups.set(name, [stack]);
  }
  box.children = Array.from(groups, ([name, stacks]) => makeBox(view, name, box, stacks))
    .sort((a, b) => b.width - a.width);
  return box.children;
}

/**
 * Three standard errors of a difference, taking counts of samples as Poisson. 0 if unsampled.
 * @param {Cost} cost
 */
export function noiseMargin({ sides, samples }) {
  const variances = sides.map((value, side) => (samples[side] ? value ** 2 / samples[side] : 0));
  return 3 * Math.sqrt(variances[0] + variances[1]);
}
