// Figures as people read them, in the terminal's units.

/** @type {Map<Maybe<string>, [number, string[]]>} */
const SCALED_UNITS = new Map([
  ["bytes", [1024, ["B", "KiB", "MiB", "GiB", "TiB", "PiB"]]],
  ["ns", [1000, ["ns", "µs", "ms", "s"]]],
]);
const withCommas = new Intl.NumberFormat("en-US", { maximumFractionDigits: 0 });

/**
 * What to divide a value of this size by, and what then follows it.
 * @param {number} size @param {Maybe<string>} unit @returns {[number, string]}
 */
export function unitScale(size, unit) {
  if (unit === "ratio") return [0.01, "%"];
  const scaled = SCALED_UNITS.get(unit);
  if (!scaled) return [1, !unit || unit === "count" ? "" : ` ${unit}`];
  const [step, names] = scaled;
  let power = 0;
  while (power < names.length - 1 && Math.abs(size) / step ** power >= step - 0.5) power++;
  return [step ** power, ` ${names[power]}`];
}

/**
 * What was not measured is a dash.
 * @param {Maybe<number>} value @param {Maybe<string>} [unit]
 */
export function human(value, unit) {
  if (typeof value !== "number" || !Number.isFinite(value)) return "–";
  const [divisor, suffix] = unitScale(value, unit);
  const scaled = Number((value / divisor).toPrecision(15));
  const whole = Math.abs(scaled) >= 99.95 || (divisor <= 1 && Number.isInteger(scaled));
  return (whole ? withCommas.format(scaled) : scaled.toPrecision(3)) + suffix;
}

/** @param {number} value @param {Maybe<string>} unit */
export function signed(value, unit) {
  return (value > 0 ? "+" : value < 0 ? "−" : "") + human(Math.abs(value), unit);
}

/** @param {Maybe<number>} low @param {Maybe<number>} high @param {Maybe<string>} unit */
export function range(low, high, unit) {
  return low == null || high == null ? "" : `${human(low, unit)} … ${human(high, unit)}`;
}

/**
 * A ratio of two figures as a change, such as +4.1%.
 * @param {Maybe<number>} ratio
 */
export function percentChange(ratio, decimals = 1) {
  if (ratio == null) return "–";
  const sign = ratio < 1 ? "−" : ratio > 1 ? "+" : "";
  return `${sign}${(Math.abs(ratio - 1) * 100).toFixed(decimals)}%`;
}

/** @param {number} part @param {number} whole */
export function share(part, whole) {
  if (!whole) return "–";
  return part > 0 && part / whole < 0.001 ? "<0.1%" : `${((part / whole) * 100).toFixed(1)}%`;
}

/** @param {Metric} metric */
export function metricFigure({ value, unit, partial, upper_bound }) {
  return `${upper_bound ? "at most " : ""}${human(value, unit)}${partial ? " (partial)" : ""}`;
}

/**
 * With enough digits to tell its ends apart.
 * @param {TimeRange} times
 */
export function timeRange([from, to]) {
  const [divisor, suffix] = unitScale(to, "ns");
  const digits = Math.max(0, Math.min(9, 2 - Math.floor(Math.log10((to - from) / divisor))));
  return [from, to].map((time) => (time / divisor).toFixed(digits)).join(" … ") + suffix;
}

/**
 * A code as people read it.
 * @param {string} code
 */
export function words(code) {
  return code.replaceAll("_", " ");
}

/** @param {Column} column @param {Maybe<Record<string, string>>} titles the lane's own */
export function columnTitle({ name, partial, upper_bound }, titles) {
  const title = titles && Object.hasOwn(titles, name) ? titles[name]
    : words(name).replace(/ (ns|bytes)$/, "");
  return title + (partial ? " (partial)" : upper_bound ? " (at most)" : "");
}

/** @param {string} path */
export function baseName(path) {
  return path.slice(path.lastIndexOf("/") + 1);
}

/** @param {number} count @param {string} one @param {string} [many] */
export function counted(count, one, many = `${one}s`) {
  return `${human(count)} ${count === 1 ? one : many}`;
}
