variants:
  everysec: {vars: {fsync: everysec}}
  always: {vars: {fsync: always}}
workloads:
  - name: cache
    command: [redis-server, --bind, 127.0.0.1, --port, "{port}", --dir, "{scratch}",
              --save, "", --appendonly, "yes", --appendfsync, "{fsync}"]
    reset: rm -r {scratch}/appendonlydir
    ready: redis-cli -p {port} ping
    load: redis-benchmark -p {port} -t set -n 20000 --csv
    figures:
      requests_per_sec: '^"SET","([0-9.]+)"'
      p99_ms: '"([0-9.]+)","[0-9.]+"$'
