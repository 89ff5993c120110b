// Profiles, and the tree of boxes over them. A box finds its children only when it is wide enough
// to be drawn, so the cost follows what is on the screen.
import { blockText } from "./data.js";

/**
 * Without what differs from one build to the next, as in a comparison's list of what moved: clone
 * suffixes, Rust's hashes, and the address of code that has no symbol.
 * @param {string} name
 */
function stableName(name) {
  return name.startsWith("0x") ? "[unknown]" : name.replace(/(?!^)( \[clone |\+0x).*/s, "")
    .replace(/(?!^)(\.(isra|constprop|part|cold|lto_priv|llvm)(\.\d+)?)+$/, "")
    .replace(/(?!^)::h[0-9a-f]{16}$/, "");
}

/** Functions are matched by name alone, so that the two sides of a difference line up. */
class NameTable {
  /** @type {string[]} */ names = [];
  /** @type {string[]} */ places = [];
  /** @type {Map<string, number>} */ numbers = new Map();

  /** @param {boolean} stable whether the names are of two builds */
  constructor(stable) {
    this.stable = stable;
  }

  /** @param {string} given @param {string} place */
  number(given, place = "") {
    const name = this.stable ? stableName(given) : given;
    let number = this.numbers.get(name);
    if (number === undefined) {
      number = this.names.push(name) - 1;
      this.numbers.set(name, number);
      this.places.push(place);
    } else if (this.places[number] !== place) {
      this.places[number] = "several files";
    }
    return number;
  }
}

// Each stack gets its own copy of the frames that it shares, so a small file can take gigabytes.
const TOTAL_DEPTH_LIMIT = 2 ** 26;

/** @param {Embedded} entry @param {number} side @param {NameTable} table @param {Stack[]} stacks */
function readStacks(entry, side, table, stacks) {
  const lines = blockText(entry).split("\n").filter(Boolean);
  const [{ columns }, ...rows] = JSON.parse(`[${lines.join(",")}]`);
  let totalDepth = 0;
  for (const row of rows) totalDepth += (row.stack?.length ?? 0) + (row.shared ?? 0);
  if (totalDepth > TOTAL_DEPTH_LIMIT) {
    throw new Error("its stacks have more frames than a page can hold; use `profrun export`");
  }
  /** @type {number[]} */
  const nameOfFrame = [];
  /** @type {number[]} */
  let previous = [];
  let previousDepth = 0;
  for (const row of rows) {
    if (!row.stack) {
      nameOfFrame[row.frame] = table.number(row.function, row.file ?? row.module ?? "");
      continue;
    }
    const frames = row.stack;
    let whole = row.values.length === columns.length && row.values.every(Number.isInteger);
    for (let i = 0; i < frames.length; i++) {
      frames[i] = nameOfFrame[frames[i]];
      whole &&= frames[i] !== undefined;
    }
    const shared = row.shared ?? 0;
    whole &&= Number.isInteger(shared) && shared >= 0 && shared <= previousDepth;
    if (!whole) throw new Error("the profile is damaged; `profrun export` names the line");
    for (let i = previousDepth - shared; i < previousDepth; i++) frames.push(previous[i]);
    previous = frames;
    previousDepth = frames.length;
    if (row.truncated) frames.push(table.number("[truncated]"));
    if (!frames.length) frames.push(table.number("[unknown]"));
    stacks.push({ frames, values: row.values, side, labels: row.labels ?? {} });
  }
  return /** @type {Column[]} */ (columns);
}

/**
 * A difference has the columns that both sides have.
 * @param {Embedded} entry @param {Maybe<Embedded>} baseline @returns {Profile}
 */
export function loadProfile(entry, baseline) {
  const table = new NameTable(Boolean(baseline));
  /** @type {Stack[]} */
  const stacks = [];
  const own = readStacks(entry, 1, table, stacks);
  const other = baseline ? readStacks(baseline, 0, table, stacks) : own;
  /** @param {Column[]} among @param {Column} column */
  const place = (among, { name, unit }) =>
    among.findIndex((column) => column.name === name && column.unit === unit);
  const columns = own.filter((column) => place(other, column) >= 0);
  if (!columns.length) throw new Error("the two profiles have no column in common");
  if (baseline) {
    const places = [other, own].map((among) => columns.map((column) => place(among, column)));
    for (const stack of stacks) stack.values = places[stack.side].map((i) => stack.values[i]);
  }
  return { columns, names: table.names, places: table.places, stacks };
}

/**
 * What limits the figures with callees: whether no stack has a caller, and what the stacks whose
 * callers were cut off come to.
 * @param {FlameView} view
 */
export function missingCallers({ profile: { stacks, names }, column }) {
  const own = stacks.filter(({ side }) => side === 1);
  const cut = own.filter(({ frames }) => names[frames[frames.length - 1]] === "[truncated]");
  return { flat: own.every(({ frames }) => frames.length === 1),
    cut: cut.reduce((sum, { values }) => sum + values[column], 0) };
}

/**
 * Name -1 is the root's.
 * @param {FlameView} view @param {number} name @param {Box | null} parent @param {Stack[]} stacks
 * @returns {Box}
 */
function makeBox({ profile, column }, name, parent, stacks) {
  const counts = profile.columns.findIndex((other) => other.name === "samples");
  const [sides, samples] = [[0, 0], [0, 0]];
  for (const { side, values } of stacks) {
    sides[side] += values[column];
    if (counts >= 0) samples[side] += values[counts];
  }
  return { name, parent, stacks, sides, samples, width: sides[0] + sides[1],
    depth: parent ? parent.depth + 1 : 0 };
}

/** @param {FlameView} view */
export function rootBox(view) {
  return makeBox(view, -1, null, view.profile.stacks.filter((s) => s.values[view.column] > 0));
}

/**
 * The widest first.
 * @param {FlameView} view @param {Box} box
 */
export function childBoxes(view, box) {
  if (box.children) return box.children;
  /** @type {Map<number, Stack[]>} */
  const groups = new Map();
  for (const stack of box.stacks) {
    const { frames } = stack;
    if (frames.length <= box.depth) continue;
    const name = frames[view.inverted ? box.depth : frames.length - 1 - box.depth];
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
 * @param {Box} box
 */
export function noiseMargin({ sides, samples }) {
  const variances = sides.map((value, side) => (samples[side] ? value ** 2 / samples[side] : 0));
  return 3 * Math.sqrt(variances[0] + variances[1]);
}

/**
 * Self and total for each function, of one side. Recursion counts once.
 * @param {FlameView} view
 */
export function functionTotals({ profile, column }) {
  const [self, total, seenIn] = [0, 0, 0].map(() => new Float64Array(profile.names.length));
  profile.stacks.forEach(({ frames, values, side }, index) => {
    if (side === 0) return;
    self[frames[0]] += values[column];
    for (let i = 0; i < frames.length; i++) {
      if (seenIn[frames[i]] !== index + 1) total[frames[i]] += values[column];
      seenIn[frames[i]] = index + 1;
    }
  });
  return profile.names
    .map((name, i) => ({ name, place: profile.places[i], self: self[i], total: total[i] }))
    .filter((row) => row.total || row.self).sort((a, b) => b.self - a.self || b.total - a.total);
}
