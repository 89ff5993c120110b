// Curves with axes, interval bands, a legend, and a readout for the pointer and the arrow keys.
import { axisText, drawXAxis, drawYAxis, makeScale } from "./axes.js";
import { fill, h, leaveTip, resizing, showTip, svg } from "./dom.js";
import { human, range } from "./format.js";

const CURVE_COLOURS = 6;
const CURVE_DASHES = ["", "7 3", "2 3"];
const MOST_CURVES = 10;
const MOST_DOTS = 60;

/** @typedef {Curve & {number: number}} Drawn */

/** @param {number} number */
export function curveColour(number) {
  return `var(--series-${number % CURVE_COLOURS})`;
}

/** @param {number} number */
function curveStroke(number) {
  return { fill: "none", stroke: curveColour(number), "stroke-width": 2, "stroke-linejoin": "round",
    "stroke-dasharray": CURVE_DASHES[Math.floor(number / CURVE_COLOURS) % CURVE_DASHES.length] };
}

/**
 * A band never spans a point that has no interval.
 * @param {Point[]} points
 */
function boundedStretches(points) {
  /** @type {number[][][]} */
  const stretches = [[]];
  for (const [x, , low, high] of points) {
    if (low != null && high != null) stretches[stretches.length - 1].push([x, low, high]);
    else if (stretches[stretches.length - 1].length) stretches.push([]);
  }
  return stretches.filter((stretch) => stretch.length);
}

/** @param {Drawn} curve @param {Scale} across @param {Scale} up */
function drawCurve({ points, number }, across, up) {
  /** @param {number} x @param {number} y */
  const place = (x, y) => `${across.at(x).toFixed(1)},${up.at(y).toFixed(1)}`;
  const colour = curveColour(number);
  return [
    boundedStretches(points).map((stretch) => svg("polygon", { class: "band", fill: colour,
      stroke: colour, "stroke-width": stretch.length > 1 ? 0 : 8,
      points: [...stretch.map(([x, low]) => place(x, low)),
        ...stretch.map(([x, , high]) => place(x, high)).reverse()].join(" ") })),
    svg("polyline", { class: "curve", ...curveStroke(number),
      points: points.map(([x, y]) => place(x, y)).join(" ") }),
    points.length <= MOST_DOTS && points.map(([x, y]) =>
      svg("circle", { cx: across.at(x), cy: up.at(y), r: 2.5, fill: colour })),
  ];
}

/**
 * @param {SVGElement} chart @param {Drawn[]} curves @param {Scale} across @param {Scale} up
 * @param {(point: Point) => string[]} describe
 */
function addReadout(chart, curves, across, up, describe) {
  const spots = curves.flatMap((curve) => curve.points.map((point) =>
    ({ curve, point, x: across.at(point[0]), y: up.at(point[1]) })));
  const ring = svg("circle", { class: "ring", r: 0 });
  let current = -1;
  /** @param {number} index */
  function select(index) {
    current = Math.max(0, Math.min(index, spots.length - 1));
    if (!spots.length) return;
    const { curve, point, x, y } = spots[current];
    const corner = chart.getBoundingClientRect();
    for (const [name, value] of Object.entries({ cx: x, cy: y, r: 5 }))
      ring.setAttribute(name, String(value));
    showTip(corner.left + x, corner.top + y, h("b", {}, curve.label), ...describe(point));
  }
  chart.append(ring);
  chart.onpointermove = chart.onpointerup = (event) => {
    const corner = chart.getBoundingClientRect();
    const distances = spots.map(({ x, y }) =>
      Math.hypot(3 * (corner.left + x - event.clientX), corner.top + y - event.clientY));
    select(distances.reduce((best, distance, i) => (distance < distances[best] ? i : best), 0));
  };
  chart.onkeydown = ({ key }) => {
    if (key === "ArrowRight" || key === "ArrowLeft")
      select(current + (key === "ArrowRight" ? 1 : -1));
  };
  chart.onblur = () => ring.setAttribute("r", "0");
  chart.onpointerleave = (event) => {
    leaveTip(event);
    if (event.pointerType === "mouse") ring.setAttribute("r", "0");
  };
}

/** @param {Drawn[]} curves @param {Axis} x @param {Axis} y @param {number[]} size */
function drawChart(curves, x, y, [width, height]) {
  const points = curves.flatMap((curve) => curve.points);
  const [top, bottom, right] = [10, height - 42, width - 30];
  const up = makeScale(y, points.flatMap((point) => point.slice(1)), bottom, top, 42);
  const left = 32 + 7 * Math.max(...up.ticks.map((tick) => up.text(tick).length));
  const across = makeScale({ ...x, tight: true }, points.map((point) => point[0]), left, right, 90);
  const chart = svg("svg", { width, height, tabindex: 0, role: "img",
    "aria-label": `${y.title} over ${x.title}. The arrow keys read its points.` },
  drawXAxis(across, top, bottom), drawYAxis(up, left, right),
  svg("text", { x: (left + right) / 2, y: height - 5, "text-anchor": "middle" }, x.title),
  svg("text", { transform: `translate(11 ${(top + bottom) / 2}) rotate(-90)`,
    "text-anchor": "middle" }, y.title),
  curves.map((curve) => drawCurve(curve, across, up)));
  addReadout(chart, curves, across, up, ([at, value, low, high]) => [
    `${x.title}: ${axisText(x, at)}`, `${y.title}: ${human(value, y.unit)}`,
    range(low, high, y.unit) && `interval: ${range(low, high, y.unit)}`]);
  return chart;
}

/**
 * Of many curves, the first few are on. `legend` names a curve even if it is the only one.
 * @param {Curve[]} curves @param {Axis} x @param {Axis} y
 */
export function lineChart(curves, x, y, { height = 260, legend = false } = {}) {
  const all = curves.map((curve, number) => ({ ...curve, number,
    on: curves.length <= MOST_CURVES || number < CURVE_COLOURS,
    points: curve.points.filter((point) => point[0] != null && point[1] != null) }));
  const plot = h("div");
  const draw = () => fill(plot, resizing(height, (width) =>
    drawChart(all.filter((curve) => curve.on), x, y, [width, height])));
  const keys = all.map((curve) => {
    const toggle = () => {
      curve.on = !curve.on;
      key.ariaPressed = String(curve.on);
      draw();
    };
    const key = h("button", { "aria-pressed": String(curve.on), onclick: toggle },
      svg("svg", { width: 18, height: 8 },
        svg("path", { d: "M0 4H18", ...curveStroke(curve.number), "stroke-width": 3 })),
      curve.label);
    return key;
  });
  draw();
  return h("figure", {}, plot,
    (legend || all.length > 1) && h("div", { class: "legend" }, keys));
}
