"""Is the saving that an experiment measures the one that a real fix gives?

PARTS=twins,suspects,mixed,real chooses among the four parts.
"""

import os
import tempfile
import time
from pathlib import Path
from typing import Callable, Optional

from bench import workloads
from bench.measure import UNSKID, Json, check, run
from bench.planted import Planted, middle, place, planted_in, profile, report_of

TWIN_RUNS = 5
FAR = 0.20
REAL_PROGRAMS = ("sqlite3", "zstd", "python3")
REAL_SCALE = 0.3


def described(finding: Optional[Json]) -> str:
    if finding is None:
        return "not the finding"
    saving = finding["saving"]
    return f"{saving['low']:.1%} to {saving['high']:.1%}" if saving else str(finding["verdict"])


def times_of(binary: Path) -> tuple[float, float]:
    """Of its main loop, as it prints that itself, and of its whole run."""
    start = time.monotonic()
    loop_s = float(run(binary).stderr.split()[1])
    return loop_s, time.monotonic() - start


def true_savings(binary: Path, twins: list[Path]) -> list[tuple[float, float]]:
    """For each twin, of the main loop and of the whole run, at their best of several turns."""
    turns = [[times_of(each) for each in (binary, *twins)] for _ in range(TWIN_RUNS)]
    (loop_s, whole_s), *fixed = [[min(times) for times in zip(*runs)] for runs in zip(*turns)]
    return [(1 - each[0] / loop_s, 1 - each[1] / whole_s) for each in fixed]


def errors_of(program: Planted, tolerance: float, *flags: str) -> list[float]:
    """Against the twin's main loop, and its whole run; none without a measurement.

    A range too wide for the tolerance counts as just outside it. The recording comes last: a
    virtual machine's first run waits for its host to supply memory, as no best turn does.
    """
    binary, twin = program.build(), program.build(twin=True)
    (truths,) = true_savings(binary, [twin])
    findings = profile(binary, *flags)["findings"]
    tested = [each for each in findings if each["experiments"]][:1]
    finding = next((each for each in tested if program.is_named_by(binary, each)), None)
    print(f"{program.source.stem:18} twin {truths[0]:4.0%}, whole run {truths[1]:4.0%}   "
          f"{described(finding)}", flush=True)
    if not finding or not finding["saving"]:
        return []
    is_wide = finding["saving"]["high"] - finding["saving"]["low"] > 2 * tolerance
    return [max(abs(middle(finding["saving"]) - truth), 1.01 * tolerance if is_wide else 0)
            for truth in truths]


def twins(scratch: Path) -> list[bool]:
    errors = [pair for program in planted_in("programs", scratch)
              if (pair := errors_of(program, 0.10, "--prove"))]
    print(f"within 10 points of the twin's whole run: {sum(pair[1] <= 0.10 for pair in errors)}")
    return [
        check("programs within 10 points", sum(pair[0] <= 0.10 for pair in errors), at_least=14),
        check("programs over 20 points off", sum(pair[0] > FAR for pair in errors), at_most=2)]


def suspects(scratch: Path) -> list[bool]:
    errors = [errors_of(program, 0.05, "--prove-at", program.marked_lines()[0])
              for program in planted_in("suspects", scratch)]
    close = sum(pair[0] <= 0.05 for pair in errors if pair)
    return [check("suspects within 5 points", close, at_least=6)]


def is_in_order(program: Planted) -> bool:
    """The twins say what the right order is on this CPU, whatever the program meant it to be."""
    binary, causes = program.build(), program.field("causes").split(", ")
    fixed = [binary.with_suffix(f".{number}") for number in range(1, len(causes) + 1)]
    for twin in fixed:
        run("gcc", "-O2", f"-DTWIN={twin.suffix[1:]}", program.source, "-o", twin)
    truths = [loop for loop, _ in true_savings(binary, fixed)]
    findings = profile(binary, "--prove")["findings"]
    ranks = [next((rank for rank, each in enumerate(findings)
                   if f"/* {cause} */" in (each["instructions"][0]["source"] or "")), None)
             for cause in causes]
    for cause, truth, rank in zip(causes, truths, ranks):
        found = "" if rank is None else (f"#{rank + 1} {findings[rank]['share']:4.0%}   "
                                         f"{described(findings[rank])}")
        print(f"{program.source.stem:18} {cause:14} twin {truth:4.0%}   {found}", flush=True)
    ordered = [rank for _, rank in sorted(zip(truths, ranks), key=lambda pair: -pair[0])]
    return None not in ordered and ordered == sorted(rank or 0 for rank in ordered)


def mixed(scratch: Path) -> list[bool]:
    programs = planted_in("mixed", scratch)
    return [check("mixed programs in the right order", sum(map(is_in_order, programs)),
                  at_least=len(programs))]


def culprit(finding: Json) -> str:
    return place(finding["instructions"][0])


def record_real(name: str, scratch: Path, *flags: str) -> list[Json]:
    data = scratch / f"{name}.data"
    run(UNSKID, "record", "-o", data, *flags, "--", *workloads.WORKLOADS[name](REAL_SCALE))
    findings: list[Json] = report_of(data)["findings"]
    return findings


def repeat_real(name: str, scratch: Path) -> list[bool]:
    """The second recording tests the first one's five instructions, whatever its own order."""
    leading = record_real(name, scratch, "--prove")[:5]
    again = {experiment["location"]: finding
             for finding in record_real(name, scratch, *(f"--prove-at={culprit(each)}"
                                                         for each in leading))
             for experiment in finding["experiments"]}
    gaps = []
    for finding in leading:
        repeat = again.get(culprit(finding))
        print(f"{culprit(finding):32} {finding['cause']:13} {finding['share']:5.1%}   "
              f"{described(finding)}; again {described(repeat)}", flush=True)
        if finding["saving"] and repeat and repeat["saving"]:
            gaps.append(100 * abs(middle(finding["saving"]) - middle(repeat["saving"])))
    return [check(f"{name}: of five findings, measured",
                  sum(bool(each["saving"]) for each in leading), at_least=3),
            check(f"{name}: points between repeats", max(gaps, default=100), at_most=5)]


def real(scratch: Path) -> list[bool]:
    return [holds for name in REAL_PROGRAMS for holds in repeat_real(name, scratch)]


PARTS: dict[str, Callable[[Path], list[bool]]] = {
    "twins": twins, "suspects": suspects, "mixed": mixed, "real": real,
}


def main() -> bool:
    chosen = os.environ.get("PARTS", ",".join(PARTS)).split(",")
    with tempfile.TemporaryDirectory() as scratch:
        return all([holds for name in chosen for holds in PARTS[name](Path(scratch))])
