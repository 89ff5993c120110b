# A first catalog: programs that every Linux host has, and each lane once. Run it from
# this folder with
#
#     profrun -c catalog.yaml
#
# or from any other by its path. It writes only to the run's output folder.
# profrun-catalog(5) describes every key.
version: 1

defaults:
  timeout: 30s
  env: {LC_ALL: C}
  setup: seq 1 100000 | sed 's/$/ green bottles/' > {scratch}/lines.txt

workloads:
  - name: sort
    tags: [quick]
    command: [sort, --parallel=1, -k2, -r, "{scratch}/lines.txt", -o, /dev/null]
    lanes: [dhat, counters]

  - name: awk
    tags: [quick]
    command: [awk, "{ seen[$1] = $0 } END { print NR }", "{scratch}/lines.txt"]
    lanes: [memory, perf]

  - name: sed
    params: {lines: [1000, 4000]}
    command: [sed, -E, "s/([0-9]+) (green)/\\2 \\1/; {lines}q", "{scratch}/lines.txt"]
    lanes: [callgrind, heaptrack, massif]

  - name: gzip
    setup: seq 1 1000000 > {scratch}/numbers.txt
    command: [gzip, "-9", --force, --keep, "{scratch}/numbers.txt"]
    runs: 6
    lanes: [wss]

  # The CPU is idle for most of this: the wait lane names the child that holds the rest up.
  - name: pipeline
    shell: (sleep 0.1; cat {scratch}/lines.txt) | gzip | wc -c
    runs: 3
    lanes: [wait]

  # draw is the hottest function, yet only blur and checksum are worth speeding up.
  # An installed profrun has a built copy, for hosts with no compiler.
  - name: pictures
    setup: >-
      cc -O2 -g -pthread -I../include -I../../include examples/pictures.c -o {scratch}/pictures ||
      cp ../../libexec/profrun/example-pictures {scratch}/pictures
    command: ["{scratch}/pictures"]
    runs: 3
    lanes:
      causal: {duration: 5s, granularity: function}
      zones: {}
