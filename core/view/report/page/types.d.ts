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
}
interface Column { name: string; unit?: string | null }
// `absent` says why there is no block.
interface Embedded { block?: number; absent?: string }
interface Capture extends Embedded {
  kind: string; state: string; tool?: string; tool_version?: string; caveats?: Caveat[];
  metrics?: Record<string, number>; perturbation?: { ratio?: number; low?: number; high?: number };
}
interface Summary {
  headline?: string[];
  metrics?: Record<string, { value?: number; unit?: string; low?: number; high?: number }>;
  tables?: Record<string, { columns: Column[]; rows: (string | number | null)[][] }>;
  series?: Record<string, {
    x_unit: string; y_unit: string; x_name?: string; y_name?: string;
    curves: Record<string, Point[]>;
  }>;
  profiles?: Record<string, Embedded>;
}
interface Workload {
  name: string; variant?: string; params?: Record<string, string>; tags?: string[];
  status: string; command?: string; failure?: { message?: string; stderr_tail?: string };
  executions?: Record<string, number>[]; metrics?: Record<string, Statistics>;
  benchmarks?: { rows?: { name: string; metrics: Record<string, Statistics> }[] };
  budgets?: Budget[]; host_state_windows?: Record<string, number>[];
  caveats?: Caveat[]; captures: Capture[]; host?: Host;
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
  verdict: string; reason?: string; changes?: Change[]; caveats?: Caveat[];
}
interface Host { hostname?: string; cpu_model?: string; cpu_count?: number; kernel?: string }
// `host` has only what holds for every workload, and `part` says which part of a run this is.
interface Run {
  version?: string; started_unix_ns?: number; finished_unix_ns?: number; partial: boolean;
  host?: Host; part?: string;
  git?: { commit: string; dirty: boolean }; caveats?: Caveat[];
}
interface RunReport {
  run: Run; workloads: Workload[]; verdicts: VerdictRow[]; comparisonCaveats: Caveat[];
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
// One side of a difference has side 0, and the other, or a plain profile, side 1.
interface Stack { frames: number[]; values: number[]; side: number; labels: Record<string, string> }
interface Profile { columns: Column[]; names: string[]; places: string[]; stacks: Stack[] }
interface Box {
  name: number; depth: number; parent: Box | null; stacks: Stack[]; children?: Box[];
  width: number; sides: number[]; samples: number[];
}
interface FlameView { profile: Profile; column: number; inverted: boolean; diff: boolean }
