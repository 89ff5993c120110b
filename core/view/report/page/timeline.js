// A timeline that zooms, pans and selects by mouse, touch and keyboard.
import { fill, h, hideTip, leaveTip, note, showTip } from "./dom.js";
import { counted, human, timeRange } from "./format.js";
import { advance, remember, route } from "./route.js";
import { RULER_HEIGHT, TimelineCanvas } from "./timeline_canvas.js";
import { nameColour } from "./timeline_rows.js";

const NARROWEST_NS = 100;
const DRAG_PIXELS = 4;
const MOST_KEYS = 10;

/** @param {string} key @returns {TimeRange | null} */
export function routeRange(key) {
  const [from, to] = (route().get(key) ?? "").split("-").map(Number);
  return from < to && Number.isFinite(to) ? [from, to] : null;
}

/** @param {Maybe<TimeRange>} range */
function rangeText(range) {
  return range?.map(Math.round).join("-") ?? "";
}

/** @param {Timeline} timeline */
function limitsOfDetail({ left_out: leftOut, whole_from_ns: wholeFrom, tooDeep }) {
  return [leftOut > 0 && h("p", { class: "finding warn" },
    `Detail was thinned: ${counted(leftOut, "event")} left out, evenly over the run. `,
    wholeFrom > 0 && `Every span of ${human(wholeFrom, "ns")} or more is here, but the time of a ` +
      "shorter one may count for the span around it, or not at all. ",
    "The lane's figures, tables and whole profiles rest on every event."),
  tooDeep && note("The most deeply nested spans are not drawn. A range's flame graph has them.")];
}

export class TimelineView {
  /** @type {Map<number, number>} the x of each pointer that is down */ pointers = new Map();
  /** @type {{x: number, selects: boolean, moved: boolean} | null} */ drag = null;
  status = h("output", { class: "note" });
  frame = 0;
  saving = 0;

  /** @param {Timeline} timeline @param {() => void} selectionChanged */
  constructor(timeline, selectionChanged) {
    this.selectionChanged = selectionChanged;
    this.length = Math.max(timeline.duration_ns, NARROWEST_NS);
    this.picture = new TimelineCanvas(timeline);
    /** @type {TimeRange | null} */
    this.selected = routeRange("range");
    this.view = this.clamped(routeRange("view") ?? [0, this.length]);
    this.listen();
    /** @param {string} text @param {() => void} onclick */
    const button = (text, onclick) => h("button", { onclick }, text);
    this.element = [h("div", { class: "controls" },
      button("Zoom in", () => this.zoom(0.5)), button("Zoom out", () => this.zoom(2)),
      button("Show all", () => this.show([0, this.length])),
      button("Select what is in view", () => this.select(this.view)), this.status),
    limitsOfDetail(timeline), this.picture.element,
    timeline.names.length <= MOST_KEYS && note(timeline.names.map((name, i) =>
      [h("span", { class: "key", style: `--key:${nameColour(i)}` }, name), " "])),
    note("Drag the ruler to select a range, and the tracks to pan. Pinch, or scroll with Ctrl, to ",
      "zoom. The keys are ← → + −, Enter to select and Escape to clear.")];
  }

  listen() {
    const { canvas, element } = this.picture;
    const repaint = () => this.repaint();
    new ResizeObserver(repaint).observe(element);
    element.onscroll = repaint;
    canvas.ontransitionend = repaint; // its colour follows the theme
    element.onkeydown = (event) => this.press(event);
    canvas.addEventListener("wheel", (event) => this.wheel(event), { passive: false });
    canvas.onpointerdown = (event) => this.down(event);
    canvas.onpointermove = (event) => this.move(event);
    canvas.onpointerup = canvas.onpointercancel = (event) => this.up(event);
    canvas.onpointerleave = leaveTip;
    canvas.ondblclick = (event) => {
      const range = this.eventAt(event)?.range;
      if (range) this.select(range);
    };
  }

  repaint() {
    cancelAnimationFrame(this.frame);
    this.frame = requestAnimationFrame(() => {
      const hidden = this.picture.paint(this.view, this.selected);
      fill(this.status, timeRange(this.view),
        hidden > 0 && `. Zoom in to see the ${human(hidden)} wake-ups as arrows.`);
    });
  }

  /** @param {TimeRange} range @returns {TimeRange} */
  clamped([from, to]) {
    const size = Math.max(NARROWEST_NS, Math.min(this.length, to - from));
    const start = Math.max(0, Math.min(from, this.length - size));
    return [start, start + size];
  }

  /** @param {TimeRange} range */
  show(range) {
    this.view = this.clamped(range);
    hideTip();
    this.repaint();
    // Browsers limit how often the address may change.
    clearTimeout(this.saving);
    this.saving = setTimeout(() => this.picture.element.isConnected &&
      remember({ view: rangeText(this.view) }), 150);
  }

  /** @param {number} factor @param {number} fixed the time that stays in its place */
  zoom(factor, fixed = (this.view[0] + this.view[1]) / 2) {
    const [from, to] = this.view;
    const limited = Math.max(factor, NARROWEST_NS / (to - from));
    this.show([fixed - (fixed - from) * limited, fixed + (to - fixed) * limited]);
  }

  /** @param {number} pixels */
  pan(pixels) {
    const shift = this.timeAt(pixels) - this.timeAt(0);
    this.show([this.view[0] + shift, this.view[1] + shift]);
  }

  /** @param {TimeRange | null} range */
  select(range) {
    remember({ view: rangeText(this.view) });
    advance({ range: rangeText(range), zoom: "" });
    this.selected = routeRange("range");
    this.repaint();
    this.selectionChanged();
  }

  /** @param {number} x on the canvas */
  timeAt(x) {
    return this.view[0] + (x / this.picture.canvas.clientWidth) * (this.view[1] - this.view[0]);
  }

  /** @param {MouseEvent} event */
  eventAt({ offsetX: x, offsetY: y }) {
    const row = y > RULER_HEIGHT ? this.picture.rows[this.picture.rowAt(y)] : null;
    return row?.tell(this.timeAt(x), this.timeAt(DRAG_PIXELS) - this.timeAt(0));
  }

  /** @param {PointerEvent} event */
  tell(event) {
    const found = this.eventAt(event);
    if (found) showTip(event.clientX, event.clientY, ...found.lines);
    else hideTip();
  }

  /** @param {PointerEvent} event */
  down({ pointerId, offsetX: x, offsetY: y, shiftKey, button }) {
    if (button !== 0) return;
    this.picture.canvas.setPointerCapture(pointerId);
    this.pointers.set(pointerId, x);
    const alone = this.pointers.size === 1;
    this.drag = { x, selects: alone && (shiftKey || y <= RULER_HEIGHT), moved: !alone };
  }

  /** @param {PointerEvent} event */
  move(event) {
    const { drag, pointers } = this;
    const { pointerId, offsetX: x } = event;
    const before = pointers.get(pointerId);
    this.picture.canvas.style.cursor = event.offsetY <= RULER_HEIGHT ? "col-resize" : "";
    if (!drag || before == null) return this.tell(event);
    drag.moved ||= Math.abs(x - drag.x) > DRAG_PIXELS;
    if (!drag.moved) return;
    pointers.set(pointerId, x);
    const [, other] = [...pointers].find(([id]) => id !== pointerId) ?? [];
    if (other != null) {
      const [then, now] = [before, x].map((one) => Math.max(20, Math.abs(one - other)));
      this.zoom(then / now, this.timeAt(other));
    } else if (drag.selects) {
      this.selected = [Math.max(0, this.timeAt(Math.min(drag.x, x))),
        Math.min(this.length, this.timeAt(Math.max(drag.x, x)))];
      this.repaint();
    } else {
      this.pan(before - x);
    }
  }

  /** @param {PointerEvent} event */
  up(event) {
    const { drag } = this;
    this.pointers.delete(event.pointerId);
    if (!drag || this.pointers.size) return;
    this.drag = null;
    if (drag.moved && drag.selects) this.select(this.selected);
    else if (!drag.moved && event.type === "pointerup") this.tell(event);
  }

  /** @param {WheelEvent} event */
  wheel(event) {
    const { deltaX, deltaY, ctrlKey, metaKey, shiftKey } = event;
    if (ctrlKey || metaKey) this.zoom(2 ** (deltaY / 200), this.timeAt(event.offsetX));
    else if (shiftKey || Math.abs(deltaX) > Math.abs(deltaY)) this.pan(deltaX || deltaY);
    else return;
    event.preventDefault();
  }

  /** @param {KeyboardEvent} event */
  press(event) {
    const step = this.picture.canvas.clientWidth / 4;
    const action = new Map([["ArrowLeft", () => this.pan(-step)],
      ["ArrowRight", () => this.pan(step)], ["+", () => this.zoom(0.5)],
      ["=", () => this.zoom(0.5)], ["-", () => this.zoom(2)],
      ["Enter", () => this.select(this.view)], ["Escape", () => this.select(null)]]).get(event.key);
    if (!action || event.altKey || event.ctrlKey || event.metaKey) return;
    event.preventDefault();
    action();
  }
}
