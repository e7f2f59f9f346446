"""How close is the saving predicted for a new layout to that of the real change?

Each case edits a program of hotspots/ as one plan of --layout says. Both builds then run by turns,
and the real saving is the median over the pairs, in CPU time.

ROUNDS=N  times so many pairs (default 5).
"""

import json
import os
import re
import resource
import statistics
import tempfile
from dataclasses import dataclass
from pathlib import Path

from bench.measure import ROOT, UNSKID, Failed, check, run


@dataclass
class Fix:
    program: str
    type: str
    kind: str
    edits: dict[str, str]


CUSTOMER = "char name[64]; int region; char address[120]; double discount; char spare[56];"
FIXES = [
    Fix("order-join", "customer", "reorder", {
        CUSTOMER: "double discount; int region; char name[64], address[120], spare[56];"}),
    Fix("order-join", "customer", "split", {CUSTOMER: "double discount; int region;"}),
    Fix("particle-mass", "particle", "arrays", {
        "double position[3], velocity[3], force[3]; long mass; char label[48];": "long mass;"}),
    Fix("ticket-list", "ticket", "split", {" char text[48];": "", ', "" }': " }"}),
    Fix("queue-tallies", "tallies", "pad", {
        "_Atomic long consumed": "_Alignas(64) _Atomic long consumed",
        "aligned_alloc(64, 64)": "aligned_alloc(64, 128)"}),
]


def build(fix: Fix, edits: dict[str, str], binary: Path) -> Path:
    """No program here reads its cold fields, so a split only has to leave them out."""
    text = (ROOT / f"bench/hotspots/{fix.program}.c").read_text()
    for old, new in edits.items():
        text, count = re.subn(r"\s+".join(map(re.escape, old.split())), new, text)
        if not count:
            raise Failed(f"{fix.program} lacks {old!r}")
    binary.with_suffix(".c").write_text(text)
    run("gcc", "-O2", "-g", "-pthread", binary.with_suffix(".c"), "-o", binary)
    return binary


def predict(fix: Fix, binary: Path) -> float:
    data = binary.with_suffix(".data")
    if not data.exists():
        run(UNSKID, "record", "-o", data, binary)
    report = json.loads(run(UNSKID, "report", "--format=json", "--layout", fix.type, data).stdout)
    return next((plan["predicted_saving"] for plan in report["layout"]["plans"]
                 if plan["kind"] == fix.kind), 0.0)


def cpu_seconds(binary: Path) -> float:
    before = resource.getrusage(resource.RUSAGE_CHILDREN)
    run(binary)
    after = resource.getrusage(resource.RUSAGE_CHILDREN)
    return after.ru_utime + after.ru_stime - before.ru_utime - before.ru_stime


def error_of(fix: Fix, scratch: Path) -> float:
    original = build(fix, {}, scratch / fix.program)
    fixed = build(fix, fix.edits, scratch / "fixed")
    predicted = predict(fix, original)
    savings = [1 - cpu_seconds(fixed) / cpu_seconds(original)
               for _ in range(int(os.environ.get("ROUNDS", 5)))]
    real = statistics.median(savings)
    print(f"{fix.program:16}{fix.kind:10}predicted {predicted:4.0%}   real {real:4.0%} "
          f"({min(savings):.0%} to {max(savings):.0%})", flush=True)
    return abs(predicted - real)


def main() -> bool:
    with tempfile.TemporaryDirectory() as scratch:
        errors = [error_of(fix, Path(scratch)) for fix in FIXES]
    return check("median error of a prediction, in points", 100 * statistics.median(errors),
                 at_most=15)
