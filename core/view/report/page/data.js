// Reads the blocks that blocks.c wrote.

const TIMING_FIGURES = [
  { key: "wall_ns", title: "Wall", unit: "ns" },
  { key: "user_ns", title: "User", unit: "ns" },
  { key: "system_ns", title: "System", unit: "ns" },
  { key: "max_rss_bytes", title: "Max RSS", unit: "bytes" },
  { key: "tree_memory_bytes", title: "Memory of all processes", unit: "bytes" },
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

/** @param {Embedded} embedded */
export async function unpackBlock(embedded) {
  const text = atob(blockText(embedded));
  const bytes = new Uint8Array(text.length);
  for (let i = 0; i < text.length; i++) bytes[i] = text.charCodeAt(i);
  const stream = new Blob([bytes]).stream().pipeThrough(new DecompressionStream("gzip"));
  return new Uint8Array(await new Response(stream).arrayBuffer().catch(() => {
    throw new Error("its data is damaged");
  }));
}

/**
 * A run's variant is a part of the group only where two runs are compared.
 * @param {string} name @param {Maybe<Record<string, string>>} params @param {string} [variant]
 */
function groupLabel(name, params, variant) {
  const pairs = Object.entries(params ?? {}).map(([key, value]) => `${key}=${value}`);
  return (pairs.length ? `${name}[${pairs.join(",")}]` : name) + (variant ? ` (${variant})` : "");
}

/**
 * Makes two runs the variants of one, pairing their workloads as the comparison does.
 * @param {Workload[]} workloads @param {Run[]} runs
 */
function pairRuns(workloads, runs) {
  const [before, after] = [0, 1].map((side) => workloads.filter((one) => one.side === side));
  /** @param {Workload} workload */
  const keyOf = ({ name, params, variant }) =>
    JSON.stringify([name, variant ?? null, Object.entries(params ?? {}).sort()]);
  const byKey = new Map(after.map((one) => [keyOf(one), one]));
  const lone = before.length === 1 && after.length === 1 ? after[0] : null;
  for (const workload of workloads) {
    const { name, params, variant } = lone ?? byKey.get(keyOf(workload)) ?? workload;
    workload.group = groupLabel(name, params, variant);
  }
  for (const workload of workloads) {
    const run = runs[workload.side ?? 0];
    workload.variant = run.name;
    workload.host ??= run.host;
  }
  for (const workload of before) workload.budgets = [];
}

/** @returns {RunReport} */
export function loadReport() {
  /** @type {Run[]} */
  const runs = parseBlocks("run");
  if (!runs.length) throw new Error("the page is cut short. Write it again with `profrun report`");
  const [comparison] = parseBlocks("comparison");
  /** @type {Workload[]} */
  const workloads = parseBlocks("record");
  for (const workload of workloads) workload.group = groupLabel(workload.name, workload.params);
  if (runs.length > 1) pairRuns(workloads, runs);
  for (const workload of workloads)
    workload.label = workload.group + (workload.variant ? ` (${workload.variant})` : "");
  /** @type {VerdictRow[]} */
  const verdicts = comparison?.rows ?? [];
  for (const row of verdicts) {
    row.group = groupLabel(row.workload, row.params, row.variant);
    row.label = `${row.group} (${row.candidate})`;
  }
  const run = { ...runs[runs.length - 1], caveats: runs.flatMap((one) => one.caveats ?? []) };
  return { run, runs, workloads, verdicts, comparisonCaveats: comparison?.caveats ?? [],
    notEvaluated: comparison?.not_evaluated_message };
}

/**
 * The lane's own choices first.
 * @template T
 * @param {Summary} summary @param {Maybe<Record<string, T>>} items
 */
export function headlineFirst({ headline = [] }, items) {
  /** @param {string} name */
  const rank = (name) => (headline.includes(name) ? headline.indexOf(name) : headline.length);
  return Object.entries(items ?? {}).sort(([a], [b]) => rank(a) - rank(b));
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
 * With one process, the memory of them all is its own, and needs no second figure.
 * @param {Workload[]} workloads
 */
export function timingFigures(workloads) {
  const several = workloads.some((one) => one.several_processes);
  return TIMING_FIGURES.filter(({ key }) => several || key !== "tree_memory_bytes").map((figure) =>
    (several && figure.key === "max_rss_bytes" ? { ...figure, title: "Largest process's RSS" }
      : figure));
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
