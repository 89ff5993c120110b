"""Runs main() of each bench/bench_NAME.py, or of those named. Fails if a goal is missed."""
import importlib
import sys
from pathlib import Path

import harness


def main(names: list[str]) -> int:
    known = sorted(path.stem[6:] for path in Path(__file__).parent.glob("bench_*.py"))
    if not set(names) <= set(known):
        print(f"the benchmarks are: {' '.join(known)}", file=sys.stderr)
        return 2
    for name in names or known:
        print(name, flush=True)
        importlib.import_module(f"bench_{name}").main()
    print(f"{len(harness.missed_goals)} goals missed")
    return 1 if harness.missed_goals else 0


if __name__ == "__main__":
    sys.exit(main(sys.argv[1:]))
