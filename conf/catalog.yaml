# A first catalog: programs that every Linux host has. Run it with
#
#     profrun -c conf/catalog.yaml
#
# It writes only to the run's folder. docs/catalog.md describes every key.
version: 1

defaults:
  timeout: 30s
  env: {LC_ALL: C}
  setup: seq 1 100000 | sed 's/$/ green bottles/' > {scratch}/lines.txt

workloads:
  - name: sort
    tags: [quick]
    command: [sort, --parallel=1, -k2, -r, "{scratch}/lines.txt", -o, /dev/null]
    lanes: [dhat]

  - name: gzip
    params: {level: [1, 9]}
    command: [gzip, "-{level}", --force, --keep, "{scratch}/lines.txt"]

  - name: awk
    shell: head -n 20000 {scratch}/lines.txt | awk '{ seen[$1] = $0 } END { print NR }'
    lanes: [dhat]
