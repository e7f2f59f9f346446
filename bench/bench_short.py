"""What do short threads and children cost to record, and how much evidence does a short run get?"""

import json
import statistics
import tempfile
from pathlib import Path

from bench.measure import ROOT, UNSKID, Command, check, run, side_by_side

SHORT_RUN_S = 0.12
ROUNDS = 5
SHORT_RUNS: dict[str, Command] = {
    "python3": ["/usr/bin/python3", "-c", "import time\n"
                f"while time.process_time() < {SHORT_RUN_S}: sorted(map(str, range(9999)))"],
    "perl": ["perl", "-e", f"until ((times)[0] >= {SHORT_RUN_S}) {{ $h{{$_}}++ for 1 .. 9999 }}"],
}


def check_tasks(scratch: Path, kind: str, count: int) -> bool:
    command: Command = [scratch / "tasks", kind, count]
    record: Command = [UNSKID, "record", "-o", scratch / "unskid.data"]
    native, default, ptrace = side_by_side([command, [*record, "--", *command],
                                            [*record, "--sampler", "ptrace", "--", *command]])
    print(f"{count} {kind}: {native.wall_s:.2f} s native, "
          f"{ptrace.wall_s / native.wall_s:.2f} times that with the ptrace sampler")
    return check(f"{count} {kind}: record / native", default.wall_s / native.wall_s, at_most=2)


def check_short_run(scratch: Path, name: str) -> list[bool]:
    data = scratch / "unskid.data"
    rates, windows = [], []
    for _ in range(ROUNDS):
        run(UNSKID, "record", "-o", data, "--", *SHORT_RUNS[name])
        report = json.loads(run(UNSKID, "report", "--format", "json", data).stdout)
        runs = report["cpu_ns"] / 1e9 / SHORT_RUN_S
        rates.append(report["events"][0]["samples"] / runs)
        windows.append(report["windows"] / runs)
    return [check(f"{name}: samples in 120 ms of CPU time", statistics.median(rates), at_least=400),
            check(f"{name}: windows in the same", statistics.median(windows), at_least=5)]


def main() -> bool:
    with tempfile.TemporaryDirectory() as folder:
        scratch = Path(folder)
        run("gcc", "-O2", "-g", "-pthread", ROOT / "bench/inputs/tasks.c", "-o", scratch / "tasks")
        return all([check_tasks(scratch, "threads", 10000), check_tasks(scratch, "children", 5000),
                    *check_short_run(scratch, "perl"), *check_short_run(scratch, "python3")])
