"""Is the saving that an experiment measures the one that a real fix gives?

PARTS=twins,suspects,mixed,real chooses among the four parts.
"""

import os
import tempfile
import time
from dataclasses import dataclass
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


@dataclass
class Result:
    low: float
    high: float
    truth: float  # what the twin saves of its main loop
    whole_truth: float  # and of its whole run

    def error(self) -> float:
        return abs((self.low + self.high) / 2 - self.truth)

    def is_close(self, tolerance: float) -> bool:
        return self.error() <= tolerance and self.high - self.low <= 2 * tolerance


def result_of(program: Planted, *flags: str) -> Optional[Result]:
    """The recording comes first, as a user's would, before other runs have warmed any memory."""
    binary, twin = program.build(), program.build(twin=True)
    findings = profile(binary, *flags)["findings"]
    ((truth, whole_truth),) = true_savings(binary, [twin])
    tested = [each for each in findings if each["experiments"]][:1]
    finding = next((each for each in tested if program.is_named_by(binary, each)), None)
    print(f"{program.source.stem:18} twin {truth:4.0%}, whole run {whole_truth:4.0%}   "
          f"{described(finding)}", flush=True)
    if not finding or not finding["saving"]:
        return None
    return Result(finding["saving"]["low"], finding["saving"]["high"], truth, whole_truth)


def twins(scratch: Path) -> list[bool]:
    results = [result for program in planted_in("programs", scratch)
               if (result := result_of(program, "--prove"))]
    held = sum(each.low <= each.whole_truth <= each.high for each in results)
    return [
        check("programs within 10 points", sum(each.is_close(0.10) for each in results),
              at_least=18),
        check("programs over 20 points off", sum(each.error() > FAR for each in results),
              at_most=1),
        check("ranges that hold the whole run's real saving, in percent",
              100 * held / max(len(results), 1), at_least=80)]


def suspects(scratch: Path) -> list[bool]:
    results = [result_of(program, "--prove-at", program.marked_lines()[0])
               for program in planted_in("suspects", scratch)]
    close = sum(each.is_close(0.05) for each in results if each)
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
