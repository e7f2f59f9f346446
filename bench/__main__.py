"""Runs the named benchmarks, or all of them. Exits 1 if a target is missed."""

import importlib
import sys
from pathlib import Path


def main() -> int:
    known = sorted(path.stem.removeprefix("bench_").replace("_", "-")
                   for path in Path(__file__).parent.glob("bench_*.py"))
    names = sys.argv[1:] or known
    if unknown := [name for name in names if name not in known]:
        print(f"no benchmark {unknown[0]}; there are: {', '.join(known)}", file=sys.stderr)
        return 2
    missed = []
    for name in names:
        print(f"\n## {name}\n", flush=True)
        if not importlib.import_module(f"bench.bench_{name.replace('-', '_')}").main():
            missed.append(name)
    print(f"\nTargets missed in: {', '.join(missed)}" if missed else "\nAll targets hold.")
    return 1 if missed else 0


sys.exit(main())
