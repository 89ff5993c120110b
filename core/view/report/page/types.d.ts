// The data that report.c puts in the page. docs/results.md and docs/comparison.md describe it.
type Maybe<T> = T | null | undefined;
type Child = Node | string | false | null | undefined | Child[];

interface Caveat { kind: string; message: string }
interface Statistics {
  median?: number; mean?: number; stddev?: number; min?: number; max?: number;
  low?: number; high?: number; unit?: string;
}
interface Budget {
  metric: string; benchmark?: string; unit?: string; limit: number; value?: number; broken: boolean;
  at_least?: boolean; reason?: string;
}
interface Column { name: string; unit?: string | null; partial?: boolean; upper_bound?: boolean }
interface Metric {
  value?: number; unit?: string; low?: number; high?: number;
  partial?: boolean; upper_bound?: boolean;
}
// `absent` says why there is no block.
interface Embedded { block?: number; absent?: string }
interface Capture extends Embedded {
  kind: string; state: string; tool?: string; tool_version?: string; caveats?: Caveat[];
  metrics?: Record<string, number>; perturbation?: { ratio?: number; low?: number; high?: number };
}
interface Summary {
  headline?: string[]; findings?: string[]; titles?: Record<string, string>; runs?: number;
  metrics?: Record<string, Metric>;
  tables?: Record<string, { columns: Column[]; rows: (string | number | null)[][] }>;
  series?: Record<string, {
    x_unit: string; y_unit: string; x_name?: string; y_name?: string;
    curves: Record<string, Point[]>;
  }>;
  profiles?: Record<string, Embedded & { columns: Column[]; totals?: number[]; source_block?: number }>;
  timelines?: Record<string, Embedded>;
}
interface Source { function: string; file: string; caveat?: string; lines: [number, string][] }
interface Workload {
  name: string; variant?: string; params?: Record<string, string>; tags?: string[];
  status: string; command?: string; failure?: { message?: string; stderr_tail?: string };
  executions?: Record<string, number>[]; metrics?: Record<string, Statistics>;
  benchmarks?: { rows?: { name: string; metrics: Record<string, Statistics> }[] };
  budgets?: Budget[]; host_state_windows?: Record<string, number>[];
  caveats?: Caveat[]; captures: Capture[]; host?: Host;
  scope?: string; load?: string; several_processes?: boolean;
  side?: number; // where two runs are compared, 0 for the baseline and 1 for the other
  // Added on loading: the name with its parameters, and that with the variant.
  group: string; label: string;
}
interface Change {
  function: string; caller?: string; column: string; unit: string; difference: number;
  low?: number; high?: number;
}
interface VerdictRow {
  workload: string; params?: Record<string, string>; baseline: string; candidate: string;
  lane?: string; benchmark?: string; metric: string; unit?: string; gated: boolean; paired: boolean;
  baseline_value?: number; candidate_value?: number; threshold?: number;
  ratio: Maybe<number>; low: Maybe<number>; high: Maybe<number>;
  verdict: string; reason?: string; changes?: Change[]; caveats?: Caveat[]; variant?: string;
  layouts?: { settled: boolean; count: number };
  // Added on loading: those of the candidate.
  group: string; label: string;
}
interface Host { hostname?: string; cpu_model?: string; cpu_count?: number; kernel?: string }
// `host` has only what holds for every workload, and `part` says which part of a run this is.
interface Run {
  version?: string; started_unix_ns?: number; finished_unix_ns?: number; partial?: boolean;
  name?: string; host?: Host; part?: string;
  git?: { commit: string; dirty: boolean }; caveats?: Caveat[];
}
interface RunReport {
  run: Run; runs: Run[]; workloads: Workload[]; verdicts: VerdictRow[];
  comparisonCaveats: Caveat[]; notEvaluated?: string;
}

// What the views pass to each other.
type Point = [x: number, y: number, low?: Maybe<number>, high?: Maybe<number>];
interface Curve { label: string; points: Point[] }
// A tight axis ends at its values, and any other at a round tick.
interface Axis {
  title: string; unit?: string; log?: boolean; names?: string[]; zero?: boolean; tight?: boolean;
}
interface Scale { at(value: number): number; ticks: number[]; text(value: number): string }
interface TableColumn<Row> {
  title: string; numeric?: boolean; wide?: boolean;
  value(row: Row): Maybe<string | number>; show?(row: Row): Child;
}
interface Outcome { tone: string; text: string }

// Profiles. A stack is a number. Its frames, root first, are in `paths` from its start to the next.
interface Frame { name: string; place: string; line: number; runtime: boolean }
interface Stacks {
  columns: Column[]; bySite: boolean; frames: Frame[]; paths: Int32Array; starts: Int32Array;
  values: Float64Array[]; labels: Int32Array; labelSets: string[][];
}
// In a difference, the first `baselineCount` stacks are the baseline's.
interface Profile extends Stacks {
  names: string[]; places: string[]; nameOfFrame: Int32Array; baselineCount: number;
}
// A profile that is unpacked only if it is chosen.
interface Offer {
  name: string; remark?: Child; titles?: Record<string, string>; load(): Promise<Stacks>;
  sources?(): Maybe<Source[]>; baseline?: { sideNames: string[]; load(): Promise<Stacks> };
}
// One column of some of a profile's stacks.
interface FlameView {
  profile: Profile; stacks: number[]; column: Column; title: string; values: Float64Array;
  samples?: Float64Array; inverted: boolean; diff: boolean; sideNames: string[];
  sources: Maybe<Source[]>;
}
interface Cost { sides: number[]; samples: number[] }
interface Box extends Cost {
  name: number; depth: number; parent: Box | null; stacks: number[]; children?: Box[]; width: number;
}
interface FunctionCost { name: string; place: string; self: Cost; totals: number[] }
interface LineCost { file: string; line: number; value: number }

// Timelines. Times are in ns from the start.
type TimeRange = [from: number, to: number];
type EventKind = "span" | "instant" | "counter" | "sample" | "wake";
type Events = Record<"time" | "duration" | "name" | "stack" | "value" | "woken", number[]>;
// `rows` has the spans at each depth of nesting.
interface Track {
  pid: number; tid: number; process?: string; thread?: string; name?: string; unit?: string;
  label: string; events: Record<EventKind, Events>; rows: number[][];
}
interface Timeline {
  duration_ns: number; left_out: number; whole_from_ns: number; tooDeep: boolean;
  tracks: Track[]; names: string[]; frames: Frame[]; calls: number[]; callers: number[];
}
interface Brush {
  pen: CanvasRenderingContext2D; ink: string; from: number; width: number; perPixel: number;
}
// `reach` is how far from the moment an event may be.
interface Row {
  height: number; paint(brush: Brush, y: number): void;
  tell(at: number, reach: number): { lines: Child[]; range?: TimeRange } | null;
}
