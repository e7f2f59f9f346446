"""What does profiling cost on real programs, and how much of them do the windows cover?"""

import os
import tempfile
from pathlib import Path

from bench.measure import UNSKID, check, cost_of, side_by_side
from bench.planted import Planted, report_of
from bench.workloads import WORKLOADS

PROGRAMS = ["sqlite3", "zstd", "python3"]
LEAST_NATIVE_S = 10
SHORT_NATIVE_S = 3


def scale_for(name: str, seconds: float) -> float:
    """The scale at which the workload takes that long on this host, and a little more."""
    return 0.2 * seconds * 1.15 / cost_of(WORKLOADS[name](0.2)).wall_s


def check_sizes(label: str, peak_mb: float, data: Path) -> list[bool]:
    return [check(f"{label}: peak memory, MB", peak_mb, at_most=500),
            check(f"{label}: recording, MB", data.stat().st_size / 1e6, at_most=50)]


def check_program(name: str, data: Path) -> list[bool]:
    command = WORKLOADS[name](scale_for(name, LEAST_NATIVE_S))
    native, untraced, traced = side_by_side([
        command, [UNSKID, "run", "-o", data, "--no-trace", "--", *command],
        [UNSKID, "run", "-o", data, "--", *command]])
    report = min((report_of(data) for _ in range(3)), key=lambda each: int(each["model_ns"]))
    print(f"{name}: {native.wall_s:.1f} s native, {report['windows']} windows")
    return [
        check(f"{name}: run / native", traced.wall_s / native.wall_s, at_most=1.1),
        check(f"{name}: run --no-trace / native", untraced.wall_s / native.wall_s, at_most=1.05),
        check(f"{name}: untraced, %", 100 * report["untraced_share"], at_most=5),
        check(f"{name}: longest pause, ms", report["longest_pause_ns"] / 1e6, at_most=50),
        check(f"{name}: model, M instructions/s",
              1e3 * report["modelled_instructions"] / report["model_ns"], at_least=50),
        *check_sizes(name, traced.peak_mb, data)]


def check_short_run(name: str, data: Path) -> list[bool]:
    command = WORKLOADS[name](scale_for(name, SHORT_NATIVE_S))
    native, traced = side_by_side([command, [UNSKID, "run", "-o", data, "--", *command]])
    return [check(f"{name}, {native.wall_s:.1f} s: run / native", traced.wall_s / native.wall_s,
                  at_most=1.25)]


def check_long_run(name: str, data: Path) -> list[bool]:
    command = WORKLOADS[name](scale_for(name, 10 * LEAST_NATIVE_S))
    cost = cost_of([UNSKID, "run", "-o", data, "--", *command])
    return check_sizes(f"{name}, {cost.wall_s:.0f} s", cost.peak_mb, data)


def check_ptrace_sampler(name: str, data: Path) -> bool:
    binary = Planted(Path(__file__).parent / f"programs/{name}.c", data.parent).build()
    command = ["sh", "-c", f"for i in 1 2 3 4; do {binary}; done"]
    native, sampled = side_by_side([command, [UNSKID, "record", "-o", data, "--sampler", "ptrace",
                                              "--no-trace", "--", *command]], rounds=5)
    return check(f"{name}: ptrace sampler / native", sampled.wall_s / native.wall_s, at_most=1.1)


def main() -> bool:
    os.environ["UNSKID_STATS"] = "1"
    with tempfile.TemporaryDirectory() as scratch:
        data = Path(scratch, "unskid.data")
        results = [check_ptrace_sampler(name, data) for name in ("stream-digest", "line-logger")]
        for check_one in check_program, check_short_run, check_long_run:
            results += [result for name in PROGRAMS for result in check_one(name, data)]
    return all(results)
