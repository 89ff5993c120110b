// Scales with round ticks in the axis's own unit.
import { svg } from "./dom.js";
import { human, unitScale } from "./format.js";

/** @param {Maybe<number>[]} values */
export function extent(values) {
  let [low, high] = [Infinity, -Infinity];
  for (const value of values) {
    if (value == null) continue;
    low = Math.min(low, value);
    high = Math.max(high, value);
  }
  return low <= high ? [low, high] : [0, 1];
}

/** @param {Axis} axis @param {number[]} limits @param {number} count how many ticks have room */
function roundTicks(axis, [low, high], count) {
  if (axis.zero) [low, high] = [Math.min(low, 0), Math.max(high, 0)];
  if (high - low <= Math.abs(high) * 1e-9)
    [low, high] = low ? [low - Math.abs(low) / 10, high + Math.abs(low) / 10] : [0, 1];
  const [divisor, suffix] = unitScale(Math.max(-low, high), axis.unit);
  const indivisible = divisor === 1 && (axis.unit === "count" || axis.unit === "bytes");
  const rough = Math.max((high - low) / divisor / count, indivisible ? 1 : 0);
  const power = 10 ** Math.floor(Math.log10(rough));
  const step = power * ([1, 2, 5].find((factor) => factor * power >= rough) ?? 10);
  const digits = Math.min(20, Math.max(0, -Math.floor(Math.log10(step) + 1e-9)));
  const ticks = [];
  for (let i = Math.floor(low / divisor / step); i <= Math.ceil(high / divisor / step); i++)
    ticks.push(i * step * divisor + 0);
  const style = new Intl.NumberFormat("en-US", Math.max(-low, high) / divisor >= 1e6
    ? { notation: "compact", maximumSignificantDigits: 6 }
    : { minimumFractionDigits: digits, maximumFractionDigits: digits });
  const after = suffix === ` ${axis.title}` ? "" : suffix;
  return { ticks, text: (/** @type {number} */ value) => style.format(value / divisor) + after };
}

/**
 * For an axis with a tick at each value.
 * @param {Axis} axis @param {number} value
 */
export function axisText(axis, value) {
  return axis.names?.[value] ?? human(value, axis.unit);
}

/**
 * Maps the values to the pixels from `start` to `end`.
 * @param {Axis} axis @param {Maybe<number>[]} values @param {number} start @param {number} end
 * @param {number} spacing the pixels that a tick's label needs
 * @returns {Scale}
 */
export function makeScale(axis, values, start, end, spacing) {
  // Fewer could leave a tight axis with one tick.
  const count = Math.max(axis.tight ? 5 : 2, Math.floor(Math.abs(end - start) / spacing));
  const marked = axis.log || axis.names;
  const { ticks, text } = marked
    ? { ticks: [...new Set(values.map(Number))].sort((a, b) => a - b),
      text: (/** @type {number} */ value) => axisText(axis, value) }
    : roundTicks(axis, extent(values), count);
  const warp = axis.log ? Math.log : Number;
  const [least, most] = extent(values);
  const limits = axis.tight && least < most ? [least, most] : extent(ticks);
  const [low, high] = limits.map((value) => warp(value));
  /** @param {number} value */
  const at = (value) => start + ((warp(value) - low) / (high - low || 1)) * (end - start);
  const widest = 10 + 7 * extent(ticks.map((tick) => text(tick).length))[1];
  let last = -Infinity;
  const roomy = ticks.filter((tick) => {
    const inside = Math.abs(at(tick) - (start + end) / 2) <= Math.abs(end - start) / 2 + 0.5;
    const fits = inside && (!axis.tight || at(tick) - last >= widest);
    if (fits) last = at(tick);
    return fits;
  });
  return { at, ticks: roomy, text };
}

/** @param {Scale} scale @param {number} top @param {number} bottom */
export function drawXAxis(scale, top, bottom) {
  return scale.ticks.map((tick) => [
    svg("line", { class: "grid", x1: scale.at(tick), x2: scale.at(tick), y1: top, y2: bottom }),
    svg("text", { x: scale.at(tick), y: bottom + 17, "text-anchor": "middle" }, scale.text(tick))]);
}

/** @param {Scale} scale @param {number} left @param {number} right */
export function drawYAxis(scale, left, right) {
  return scale.ticks.map((tick) => [
    svg("line", { class: tick === 0 ? "zero" : "grid", x1: left, x2: right,
      y1: scale.at(tick), y2: scale.at(tick) }),
    svg("text", { x: left - 8, y: scale.at(tick) + 4, "text-anchor": "end" }, scale.text(tick))]);
}
