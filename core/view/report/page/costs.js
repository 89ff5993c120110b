// What functions, their neighbours and their lines cost, counted as the terminal counts them.
import { addCost, noCost, sideOf } from "./stacks.js";

/**
 * Where in `paths` the frame is that a stack's own cost goes to. That is its leaf, or for an
 * allocation the innermost frame of the user's own code.
 * @param {Profile} profile @param {number} stack
 */
function siteOf({ paths, starts, frames, bySite }, stack) {
  const leaf = starts[stack + 1] - 1;
  for (let at = leaf; bySite && at >= starts[stack]; at--)
    if (!frames[paths[at]].runtime) return at;
  return leaf;
}

/**
 * What limits the figures with callees: whether no stack has a caller, and what the stacks whose
 * callers were cut off come to.
 * @param {FlameView} view
 */
export function missingCallers({ profile, stacks, values }) {
  const { paths, starts, nameOfFrame, names } = profile;
  const truncated = names.indexOf("[truncated]");
  let [flat, cut] = [true, 0];
  for (const stack of stacks) {
    if (sideOf(profile, stack) === 0) continue;
    flat &&= starts[stack + 1] - starts[stack] === 1;
    if (nameOfFrame[paths[starts[stack]]] === truncated) cut += values[stack];
  }
  return { flat, cut };
}

/**
 * Each function's own cost, and for each side its total with callees. Recursion counts once.
 * @param {FlameView} view @returns {FunctionCost[]}
 */
export function functionCosts(view) {
  const { profile, values } = view;
  const { paths, starts, nameOfFrame, names, places } = profile;
  const own = names.map(noCost);
  const totals = [0, 1].map(() => new Float64Array(names.length));
  const seenIn = new Int32Array(names.length).fill(-1);
  for (const stack of view.stacks) {
    addCost(own[nameOfFrame[paths[siteOf(profile, stack)]]], view, stack);
    const total = totals[sideOf(profile, stack)], value = values[stack];
    for (let at = starts[stack], end = starts[stack + 1]; at < end; at++) {
      const name = nameOfFrame[paths[at]];
      if (seenIn[name] !== stack) total[name] += value;
      seenIn[name] = stack;
    }
  }
  return names.map((name, i) =>
    ({ name, place: places[i], self: own[i], totals: [totals[0][i], totals[1][i]] }))
    .filter((row) => [...row.totals, ...row.self.sides].some(Boolean));
}

/**
 * What the stacks through any of these functions come to.
 * @param {FlameView} view @param {number[]} stacks @param {boolean[]} matches by function
 */
export function matchedCost(view, stacks, matches) {
  const { paths, starts, nameOfFrame } = view.profile;
  const cost = noCost();
  for (const stack of stacks) {
    let at = starts[stack];
    while (at < starts[stack + 1] && !matches[nameOfFrame[paths[at]]]) at++;
    if (at < starts[stack + 1]) addCost(cost, view, stack);
  }
  return cost;
}

/** @template Key @param {Map<Key, Cost>} costs @param {Key} key */
function costAt(costs, key) {
  const cost = costs.get(key) ?? noCost();
  costs.set(key, cost);
  return cost;
}

/**
 * A recursive stack has one caller, where it first enters, and one callee and line, where it last
 * leaves. So no list sums to more than the total. Lines are of side 1 alone.
 * @param {FlameView} view @param {number} wanted the function's number
 */
export function neighboursOf(view, wanted) {
  const { profile } = view;
  const { paths, starts, nameOfFrame, frames } = profile;
  const [self, total] = [noCost(), noCost()];
  /** @type {Map<number, Cost>[]} */
  const [callers, callees, ofFrames] = [new Map(), new Map(), new Map()];
  for (const stack of view.stacks) {
    const root = starts[stack], leaf = starts[stack + 1] - 1;
    let [outer, inner] = [root, leaf];
    while (inner >= root && nameOfFrame[paths[inner]] !== wanted) inner--;
    if (inner < root) continue;
    while (nameOfFrame[paths[outer]] !== wanted) outer++;
    addCost(total, view, stack);
    if (nameOfFrame[paths[siteOf(profile, stack)]] === wanted) addCost(self, view, stack);
    if (outer > root) addCost(costAt(callers, nameOfFrame[paths[outer - 1]]), view, stack);
    if (inner < leaf) addCost(costAt(callees, nameOfFrame[paths[inner + 1]]), view, stack);
    if (sideOf(profile, stack) === 1) addCost(costAt(ofFrames, paths[inner]), view, stack);
  }
  /** @type {Map<string, LineCost>} */
  const lines = new Map();
  for (const [frame, { sides }] of ofFrames) {
    const { place: file, line } = frames[frame];
    const key = `${line} ${file}`;
    if (line && sides[1])
      lines.set(key, { file, line, value: sides[1] + (lines.get(key)?.value ?? 0) });
  }
  return { self, total, callers, callees, lines: [...lines.values()] };
}
