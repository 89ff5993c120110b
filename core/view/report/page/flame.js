// A flame graph, with its root at the top. In a difference a box is as wide as both sides together,
// so that a function which only one of them has is still there.
import { matchedCost } from "./costs.js";
import { fill, h, hideTip, leaveTip, note, showTip } from "./dom.js";
import { human, percentChange, share, signed } from "./format.js";
import { advance, route } from "./route.js";
import { childBoxes, noiseMargin, rootBox } from "./stacks.js";

const ROW_HEIGHT = 20;
const NARROWEST_SHARE = 0.0015;
const MOST_BOXES = 5000;
const MOST_ROWS = 150;

/** @typedef {{box: Box, left: number, width: number, node?: HTMLElement}} Placed */

/** @param {FlameView} view @param {Box} box */
function boxName(view, box) {
  return box.parent ? view.profile.names[box.name] : "all";
}

/**
 * From the root.
 * @param {Box | null} box
 */
function pathTo(box) {
  const path = [];
  for (; box; box = box.parent) path.push(box);
  return path.reverse();
}

/**
 * A function has one colour everywhere.
 * @param {FlameView} view @param {Box} box
 */
function boxColour(view, box) {
  if (view.diff) {
    const [before, after] = box.sides;
    if (Math.abs(after - before) <= noiseMargin(box)) return "var(--flame-plain)";
    const strength = 12 + 88 * Math.sqrt(Math.abs(after - before) / Math.max(before, after));
    const colour = after > before ? "var(--flame-more)" : "var(--flame-less)";
    return `color-mix(in srgb, ${colour} ${strength.toFixed()}%, var(--flame-plain))`;
  }
  const name = boxName(view, box);
  if (!box.parent || name.startsWith("[")) return "var(--flame-plain)";
  let hash = 0;
  for (let i = 0; i < name.length; i++) hash = (hash * 31 + name.charCodeAt(i)) % 9973;
  return `hsl(${16 + (hash % 32)} var(--flame-tone))`;
}

/** @param {FlameView} view @param {Box} box @param {Box} root @returns {Child[]} */
function describeBox(view, box, root) {
  const { title: name, column: { unit } } = view;
  const [before, after] = box.sides;
  const heading = [h("b", {}, boxName(view, box)), view.profile.places[box.name]];
  if (!view.diff)
    return [...heading, `${name}: ${human(after, unit)} (${share(after, root.width)})`];
  const margin = noiseMargin(box);
  return [...heading, `${name}: ${human(before, unit)} → ${human(after, unit)}`,
    `${signed(after - before, unit)} (${before ? percentChange(after / before) : "new"})`,
    margin > 0 && `sampling noise: ±${human(margin, unit)}`];
}

/**
 * The rows from the zoomed box down, and whether more were left.
 * @param {FlameView} view @param {Box} zoomed
 */
function placeBoxes(view, zoomed) {
  /** @type {Placed[][]} */
  const rows = pathTo(zoomed).map((box) => [{ box, left: 0, width: 1 }]);
  for (let count = 0; count < MOST_BOXES && rows.length < zoomed.depth + MOST_ROWS;) {
    const row = [];
    for (const parent of rows[rows.length - 1]) {
      let left = parent.left;
      for (const box of childBoxes(view, parent.box)) {
        const width = box.width / zoomed.width;
        if (width < NARROWEST_SHARE) break;
        row.push({ box, left, width });
        left += width;
      }
    }
    if (!row.length) return { rows, cut: false };
    count += row.length;
    rows.push(row);
  }
  return { rows, cut: true };
}

/** @param {Placed[][]} rows @param {Placed} from @param {string} key */
function neighbour(rows, from, key) {
  const { depth, parent } = from.box;
  const index = rows[depth].indexOf(from);
  if (key === "ArrowUp") return rows[depth - 1]?.find(({ box }) => box === parent);
  if (key === "ArrowDown") return rows[depth + 1]?.find(({ box }) => box.parent === from.box);
  return rows[depth][index + (key === "ArrowRight" ? 1 : -1)];
}

export class FlameGraph {
  /** @type {Placed[][]} */ rows = [];
  /** @type {Map<EventTarget | null, Placed>} */ byNode = new Map();
  /** @type {boolean[]} */ matches = [];
  graph = h("div", { class: "flame", role: "group", "aria-label": "Flame graph" });
  footer = h("div");
  readout = h("div", { class: "readout" });
  element = h("div", {}, this.readout, this.graph, this.footer);

  /** @param {FlameView} view @param {(name: string) => void} open shows one function */
  constructor(view, open) {
    this.view = view;
    this.open = open;
    this.root = rootBox(view);
    let zoomed = this.root;
    for (const name of route().getAll("zoom")) {
      const child = childBoxes(view, zoomed).find((box) => boxName(view, box) === name);
      if (!child) break;
      zoomed = child;
    }
    this.draw(zoomed);
    this.graph.onclick = ({ target }) => this.zoom(this.byNode.get(target)?.box);
    this.graph.onpointermove = (event) => this.tell(event.target, event.clientX, event.clientY);
    this.graph.onpointerleave = leaveTip;
    this.graph.onkeydown = (event) => this.press(event);
  }

  /** @param {Box} zoomed */
  draw(zoomed) {
    const { rows, cut } = placeBoxes(this.view, zoomed);
    this.rows = rows;
    this.byNode.clear();
    this.graph.style.height = `${rows.length * ROW_HEIGHT}px`;
    fill(this.graph, rows.flat().map((placed) => {
      const { box, left, width } = placed;
      placed.node = h("div", { role: "button", tabindex: box === zoomed ? 0 : -1,
        class: box.depth < zoomed.depth && "above", "aria-label": boxName(this.view, box),
        style: `left:${left * 100}%;width:${width * 100}%;top:${box.depth * ROW_HEIGHT}px;` +
          `--fill:${boxColour(this.view, box)}` }, width > 0.015 && boxName(this.view, box));
      this.byNode.set(placed.node, placed);
      return placed.node;
    }));
    const name = boxName(this.view, zoomed);
    const [, , ...figures] = describeBox(this.view, zoomed, this.root);
    fill(this.readout, zoomed.parent
      ? h("button", { class: "link", onclick: () => this.open(name) }, name) : h("b", {}, name),
    figures.map((figure) => figure && h("span", {}, figure)));
    fill(this.footer, cut && note("There are deeper frames: zoom in to see them."));
    this.highlight();
  }

  /** @param {Maybe<Box>} box */
  zoom(box) {
    if (!box) return;
    advance({ zoom: pathTo(box).slice(1).map((step) => boxName(this.view, step)) });
    hideTip();
    this.draw(box);
    this.rows[box.depth][0].node?.focus();
  }

  /** @param {EventTarget | null} node @param {number} x @param {number} y */
  tell(node, x, y) {
    const placed = this.byNode.get(node);
    if (placed) showTip(x, y, ...describeBox(this.view, placed.box, this.root));
    else hideTip();
  }

  /** @param {KeyboardEvent} event */
  press(event) {
    const placed = this.byNode.get(event.target);
    if (!placed || event.altKey || !/^(Arrow.*|Enter| |Escape)$/.test(event.key)) return;
    event.preventDefault();
    if (!event.key.startsWith("Arrow"))
      return this.zoom(event.key === "Escape" ? this.root : placed.box);
    const node = neighbour(this.rows, placed, event.key)?.node;
    if (!node) return;
    node.focus();
    const { left, bottom } = node.getBoundingClientRect();
    this.tell(node, left, bottom - 12);
  }

  highlight() {
    for (const { box, node } of this.byNode.values())
      node?.classList.toggle("match", Boolean(this.matches[box.name]));
  }

  /**
   * Marks the functions whose names hold the text, and says what the stacks through them come to,
   * drawn or not. With no text, it marks the function that is open.
   * @param {string} text in lower case @param {Maybe<string>} opened
   */
  find(text, opened) {
    const { profile, column } = this.view;
    this.matches = profile.names.map((name) =>
      (text ? name.toLowerCase().includes(text) : name === opened));
    this.highlight();
    if (!text) return "";
    const { sides } = matchedCost(this.view, this.root.stacks, this.matches);
    const [before, after] = sides.map((value) => human(value, column.unit));
    return this.view.diff ? `Matched: ${before} → ${after}`
      : `Matched: ${after} (${share(sides[1], this.root.width)})`;
  }
}
