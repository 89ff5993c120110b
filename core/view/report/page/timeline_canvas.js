// Paints the part of a timeline that is in view. One canvas stays put while the tracks scroll.
import { makeScale } from "./axes.js";
import { h } from "./dom.js";
import { firstFrom, firstWhere } from "./timeline_data.js";
import { largestSize, trackRows } from "./timeline_rows.js";

export const RULER_HEIGHT = 28;
const TALLEST = 480;
const PIXELS_PER_WAKE = 10;

/** @param {Brush} brush @param {number} height */
function paintRuler({ pen, ink, from, width, perPixel }, height) {
  const scale = makeScale({ title: "", unit: "ns", tight: true }, [from, from + width * perPixel],
    0, width, 110);
  pen.clearRect(0, 0, width, RULER_HEIGHT);
  pen.fillStyle = ink;
  for (const tick of scale.ticks)
    if (scale.at(tick) + 4 + pen.measureText(scale.text(tick)).width <= width)
      pen.fillText(scale.text(tick), scale.at(tick) + 4, 18);
  pen.globalAlpha = 0.1;
  pen.fillRect(0, 0, width, RULER_HEIGHT);
  for (const tick of scale.ticks) pen.fillRect(scale.at(tick), 0, 1, height);
  pen.globalAlpha = 1;
}

/** @param {Brush} brush @param {number} height @param {TimeRange} range */
function paintSelection({ pen, ink, from, width, perPixel }, height, range) {
  const [left, right] = range.map((at) =>
    Math.max(-1, Math.min(width + 1, (at - from) / perPixel)));
  pen.fillStyle = ink;
  pen.fillRect(left - 1, 0, 1, height);
  pen.fillRect(right, 0, 1, height);
  pen.fillStyle = "#4b8fe233";
  pen.fillRect(left, 0, right - left, height);
}

export class TimelineCanvas {
  /** @type {Row[]} */ rows = [];
  /** @type {number[]} */ tops = [];
  /** @type {number[]} where each track's wake-ups start and end */ anchors = [];
  canvas = h("canvas");

  /** @param {Timeline} timeline */
  constructor(timeline) {
    this.timeline = timeline;
    const mostBytes = largestSize(timeline);
    let bottom = RULER_HEIGHT;
    for (const track of timeline.tracks) {
      const rows = trackRows(timeline, track, mostBytes);
      this.anchors.push(bottom + (rows[0]?.height ?? 0) + 8);
      for (const row of rows) {
        this.rows.push(row);
        this.tops.push(bottom);
        bottom += row.height;
      }
    }
    this.height = Math.min(TALLEST, bottom + 4);
    this.canvas.style.height = `${this.height}px`;
    this.element = h("div", { class: "timeline", tabindex: 0, role: "application",
      "aria-label": "Timeline", style: `height:${this.height}px` },
    h("div", { style: `height:${bottom + 4}px` }, this.canvas));
  }

  /** @param {number} y on the canvas */
  rowAt(y) {
    const level = y + this.element.scrollTop;
    return firstWhere(0, this.tops.length, (i) => this.tops[i] > level) - 1;
  }

  /**
   * Gives how many were too many to draw, or 0.
   * @param {Brush} brush
   */
  paintWakes({ pen, ink, from, width, perPixel }) {
    const { tracks } = this.timeline;
    const inView = tracks.map(({ events: { wake } }) =>
      [firstFrom(wake, from), firstFrom(wake, from + width * perPixel)]);
    const count = inView.reduce((sum, [first, end]) => sum + end - first, 0);
    if (count > width / PIXELS_PER_WAKE) return count;
    pen.strokeStyle = pen.fillStyle = ink;
    tracks.forEach(({ events: { wake } }, track) => {
      for (let i = inView[track][0]; i < inView[track][1]; i++) {
        const x = (wake.time[i] - from) / perPixel;
        const tipX = x + wake.duration[i] / perPixel;
        const [y, tipY] = [track, wake.woken[i]].map((one) =>
          this.anchors[one] - this.element.scrollTop);
        pen.stroke(new Path2D(`M${x} ${y}L${tipX} ${tipY}`));
        const angle = Math.atan2(tipY - y, tipX - x);
        const [left, right] = [angle - 0.45, angle + 0.45].map((side) =>
          `${tipX - 7 * Math.cos(side)} ${tipY - 7 * Math.sin(side)}`);
        pen.fill(new Path2D(`M${tipX} ${tipY}L${left}L${right}`));
      }
    });
    return 0;
  }

  /**
   * Gives how many wake-ups it left out.
   * @param {TimeRange} view @param {Maybe<TimeRange>} selected
   */
  paint([from, to], selected) {
    const { canvas, height } = this;
    const width = canvas.clientWidth;
    const pen = canvas.getContext("2d");
    if (!pen || !width) return 0;
    canvas.width = width * devicePixelRatio;
    canvas.height = height * devicePixelRatio;
    pen.scale(devicePixelRatio, devicePixelRatio);
    const style = getComputedStyle(canvas);
    pen.font = `${style.fontSize} ${style.fontFamily}`;
    const brush = { pen, ink: style.color, from, width, perPixel: (to - from) / width };
    for (let i = Math.max(0, this.rowAt(RULER_HEIGHT)), last = this.rowAt(height); i <= last; i++)
      this.rows[i].paint(brush, this.tops[i] - this.element.scrollTop);
    const leftOut = this.paintWakes(brush);
    paintRuler(brush, height);
    if (selected) paintSelection(brush, height, selected);
    return leftOut;
  }
}
