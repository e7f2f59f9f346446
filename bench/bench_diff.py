"""Whether `diff` tells a change from noise, and whether pooled runs give stable hotspots."""

import json
import subprocess
import tempfile
from collections import Counter
from pathlib import Path
from typing import Sequence

from bench import workloads
from bench.measure import UNSKID, Json, check, run

PAIRS = 20
STABILITY_RECORDINGS = 10
SAMPLED = ["record", "--repeat", "20"]
COUNTED = ["count"]


def build(folder: Path, *flags: str) -> Path:
    folder.mkdir()
    run("gcc", "-O2", "-g", *flags, workloads.INPUTS / "orders.c", "-o", folder / "orders")
    return folder / "orders"


def record(how: Sequence[str], binary: Path, name: str) -> Path:
    run(UNSKID, *how, "-o", binary.parent / name, "./orders", cwd=binary.parent)
    return binary.parent / name


def shows_a_change(old: Path, new: Path) -> bool:
    diff: Json = json.loads(run(UNSKID, "diff", "--format", "json", old, new).stdout)
    if "lines" in diff:
        return any(row["change"] for row in diff["lines"])
    rows = [diff["total"], *diff["hotspots"], *diff["findings"], *diff["causes"]]
    return not all(row["within_noise"] for row in rows)


def fails_the_gate(old: Path, new: Path) -> bool:
    done = subprocess.run([UNSKID, "diff", "--fail-above", "5", old, new], capture_output=True,
                          text=True)
    return done.returncode == 1 and "grew by" in done.stderr


def check_pairs(how: Sequence[str], plain: Path, regressed: Path) -> bool:
    false_alarms = caught = 0
    for pair in range(PAIRS):
        again, old = record(how, plain, "again"), record(how, plain, f"{how[0]}-{pair}")
        new = record(how, regressed, "new")
        false_alarms += shows_a_change(old, again)
        caught += fails_the_gate(old, new)
    return all([check(f"{how[0]}: pairs of one binary with a change, of {PAIRS}", false_alarms,
                      at_most=1),
                check(f"{how[0]}: 10% regressions that fail a 5% gate, of {PAIRS}", caught,
                      at_least=PAIRS - 1)])


def leading_hotspots(recording: Path) -> frozenset[tuple[str, int]]:
    report: Json = json.loads(run(UNSKID, "report", "--format", "json", recording).stdout)
    return frozenset((row["function"], row["line"]) for row in report["hotspots"][:3])


def main() -> bool:
    with tempfile.TemporaryDirectory(prefix="unskid-bench-") as folder:
        plain = build(Path(folder) / "old")
        regressed = build(Path(folder) / "new", "-DREGRESSED")
        results = [check_pairs(how, plain, regressed) for how in (COUNTED, SAMPLED)]
        leaders = Counter(leading_hotspots(plain.parent / f"record-{pair}")
                          for pair in range(STABILITY_RECORDINGS))
        results.append(check(f"recordings with the same top 3 hotspots, of {STABILITY_RECORDINGS}",
                             max(leaders.values()), at_least=9))
        return all(results)
