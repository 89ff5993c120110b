version: 1
lane_path: [./lanes]
x-quiet: &quiet {LC_ALL: C, TZ: UTC}
defaults:
  runs: 1_000
  timeout: 2min
  env: *quiet
  tags: all
variants:
  old: {vars: {bin: old/app}}
  new: {vars: {bin: new/app}, env: {APP_FAST: "1"}}
workloads:
  - name: index
    tags: [quick]
    command: ["{bin}", --size, "{size}", 010, no, 1e3]
    params: {size: [1000, 100000]}
    cwd: data
    env: {TZ: CET}
    stdin: words.txt
    expect_exit: 3
    warmup: 2
    setup: make app
    prepare: cp seed.db work.db
    reset: rm -f work.db
    cleanup: make clean
    hook_timeout: 10min
    bench_min_time: 250 ms
    lanes:
      alpha:
      beta: {top: 10}
    perturbation: 5
    lane_runs: 4
    budgets: {alpha.peak_bytes: 64MiB, wall_ns: 1.5s, beta.buffer: 10 MB}
    gate: [wall_ns, beta.instructions]
    threshold: 5%
    better: {hits: higher}
    max_time: 30s
    cpus: [1, 3-4]
    aslr: no
  - name: serve
    shell: "zcat words.gz | {bin} --state {scratch}"
    runs: auto
    threshold: {wall_ns: 10%}
    stop_after: 10s
    stop_signal: INT
