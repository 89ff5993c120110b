// A histogram for each variant on one axis, with the median and its interval beneath.
import { drawXAxis, extent, makeScale } from "./axes.js";
import { curveColour } from "./chart.js";
import { leaveTip, resizing, showTip, svg } from "./dom.js";
import { counted, human, range } from "./format.js";

/** @typedef {{label: string, values: number[], statistics: Statistics}} Sample */

/** @param {Sample} sample @param {number} bins @param {number[]} limits */
function binCounts({ values }, bins, [low, high]) {
  const counts = new Array(bins).fill(0);
  for (const value of values)
    counts[Math.min(bins - 1, Math.floor(((value - low) / (high - low)) * bins))]++;
  return counts;
}

/** @param {Statistics} statistics @param {Scale} scale @param {number} y */
function drawMedian({ median, low, high }, scale, y) {
  return [
    low != null && high != null &&
      svg("line", { class: "interval", x1: scale.at(low), x2: scale.at(high), y1: y, y2: y }),
    median != null && svg("circle", { class: "median", cx: scale.at(median), cy: y, r: 4 }),
  ];
}

/** @param {Sample[]} samples @param {string} unit @param {number[]} size */
function drawDistribution(samples, unit, [width, height]) {
  const bottom = height - 42;
  const scale = makeScale({ title: "", unit }, samples.flatMap((sample) => sample.values),
    30, width - 30, 90);
  const limits = extent(scale.ticks);
  const bins = Math.max(10, Math.floor(width / 14));
  const step = (limits[1] - limits[0]) / bins;
  const counts = samples.map((sample) => binCounts(sample, bins, limits));
  const row = (bottom - 10) / samples.length;
  const perRun = (row - 38) / Math.max(3, extent(counts.flat())[1]);
  return svg("svg", { width, height, role: "img", "aria-label": "The distribution of the runs" },
    drawXAxis(scale, 10, bottom),
    svg("text", { x: width / 2, y: height - 5, "text-anchor": "middle" },
      samples.some(({ statistics }) => statistics.low != null)
        ? "runs, with the median and its 95% interval" : "runs, with the median"),
    samples.map((sample, number) => {
      const base = 10 + row * (number + 1) - 16;
      const bars = counts[number].map((count, bin) => {
        const from = limits[0] + bin * step;
        /** @param {PointerEvent} event */
        const tell = (event) => showTip(event.clientX, event.clientY, counted(count, "run"),
          range(from, from + step, unit));
        return count > 0 && svg("rect", { class: "bin", fill: curveColour(number), rx: 1.5,
          x: scale.at(from), width: (width - 60) / bins - 1,
          y: base - Math.max(2, count * perRun), height: Math.max(2, count * perRun),
          onpointerleave: leaveTip, onpointermove: tell, onpointerup: tell });
      });
      return [bars, drawMedian(sample.statistics, scale, base + 8), samples.length > 1 &&
        svg("text", { class: "strong", x: 36, y: base - row + 31 },
          `${sample.label}: ${human(sample.statistics.median, unit)}`)];
    }));
}

/** @param {Sample[]} samples @param {string} unit */
export function distributionChart(samples, unit) {
  const height = Math.max(260, 52 + 80 * samples.length);
  return resizing(height, (width) => drawDistribution(samples, unit, [width, height]));
}
