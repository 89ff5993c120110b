// Reads the blocks that report.c wrote.

export const TIMING_FIGURES = [
  { key: "wall_ns", title: "Wall", unit: "ns" },
  { key: "user_ns", title: "User", unit: "ns" },
  { key: "system_ns", title: "System", unit: "ns" },
  { key: "max_rss_bytes", title: "Max RSS", unit: "bytes" },
];

/** @param {string} kind */
function parseBlocks(kind) {
  return Array.from(document.querySelectorAll(`script.${kind}`),
    (block) => JSON.parse(block.textContent ?? ""));
}

/** @param {Embedded} embedded */
export function blockText({ block, absent }) {
  const text = document.getElementById(`block-${block}`)?.textContent;
  if (absent || !text) throw new Error(absent ?? "the page is cut short");
  return text;
}

/** @param {string} name @param {Maybe<Record<string, string>>} params */
export function groupLabel(name, params) {
  const pairs = Object.entries(params ?? {}).map(([key, value]) => `${key}=${value}`);
  return pairs.length ? `${name}[${pairs.join(",")}]` : name;
}

/** @returns {RunReport} */
export function loadReport() {
  const [run] = parseBlocks("run");
  if (!run) throw new Error("the page is cut short. Write it again with `profrun report`");
  const [comparison] = parseBlocks("comparison");
  /** @type {Workload[]} */
  const workloads = parseBlocks("record");
  for (const workload of workloads) {
    workload.group = groupLabel(workload.name, workload.params);
    workload.label = workload.group + (workload.variant ? ` (${workload.variant})` : "");
  }
  return { run, workloads, verdicts: comparison?.rows ?? [],
    comparisonCaveats: comparison?.caveats ?? [] };
}

/** @param {Capture} capture */
export function isUsable(capture) {
  return capture.state === "summary_written";
}

/**
 * Empty where the figures must not be used.
 * @param {Maybe<Capture>} capture @returns {Summary}
 */
export function summaryOf(capture) {
  return capture?.block == null ? {} : JSON.parse(blockText(capture));
}

/** @param {Workload} workload @param {string} lane */
export function captureOf(workload, lane) {
  return workload.captures.find((capture) => capture.kind === lane);
}

/**
 * A workload that did not succeed has no times to set beside others'.
 * @param {Workload} workload @param {string} key @returns {Statistics}
 */
export function timingOf(workload, key) {
  return (workload.status === "ok" && workload.metrics?.[key]) || {};
}

/**
 * The baseline first.
 * @param {RunReport} report @param {Workload} workload
 */
export function variantsOf(report, workload) {
  return report.workloads.filter((other) => other.group === workload.group);
}

/** @template T @param {T[]} items */
export function distinct(items) {
  return [...new Set(items)];
}
