# A first catalog: programs that every Linux host has. Run it with
#
#     profrun -c conf/catalog.yaml
#
# It writes only to the run's folder. profrun-catalog(5) describes every key.
version: 1

defaults:
  timeout: 30s
  env: {LC_ALL: C}
  setup: seq 1 50000 | sed 's/$/ green bottles/' > {scratch}/lines.txt

workloads:
  - name: sort
    tags: [quick]
    command: [sort, --parallel=1, -k2, -r, "{scratch}/lines.txt", -o, /dev/null]
    lanes: [dhat]

  - name: gzip
    params: {level: [1, 9]}
    command: [gzip, "-{level}", --force, --keep, "{scratch}/lines.txt"]
    lanes: [callgrind]

  - name: awk
    command: [awk, "{ seen[$1] = $0 } END { print NR }", "{scratch}/lines.txt"]
    lanes: [massif, heaptrack]
