"""What counting costs beside a plain run and callgrind, and whether its figures are right."""

import json
import shutil
import statistics
import tempfile
import time
from pathlib import Path
from subprocess import DEVNULL, Popen

from bench import workloads
from bench.callgrind import differences
from bench.measure import UNSKID, Command, check, run, side_by_side
from bench.planted import Planted, planted_in

COUNT: list[object] = [UNSKID, "count", "--"]
PROGRAMS = {name: workloads.WORKLOADS[name] for name in ("sqlite3", "zstd", "python3")}
SCALE = 1
BUILD_FILES = 12
CALLGRIND_SCALE = 0.1  # it is too slow for more


def tree_pss_mb(pid: int) -> float:
    """The proportional set size of a process and its children: shared pages count once."""
    try:
        rollup = Path(f"/proc/{pid}/smaps_rollup").read_text()
        children = Path(f"/proc/{pid}/task/{pid}/children").read_text().split()
    except OSError:
        return 0
    own = sum(int(line.split()[1]) for line in rollup.splitlines() if line.startswith("Pss:"))
    return own * 1024 / 1e6 + sum(tree_pss_mb(int(child)) for child in children)


def peak_mb(command: Command) -> float:
    peak = 0.0
    with Popen([str(word) for word in command], stdin=DEVNULL, stdout=DEVNULL,
               stderr=DEVNULL) as process:
        while process.poll() is None:
            peak = max(peak, tree_pss_mb(process.pid))
            time.sleep(0.01)
    return peak


def check_speed() -> bool:
    ratios = []
    for name, workload in PROGRAMS.items():
        alone, counted = side_by_side([workload(SCALE), [*COUNT, *workload(SCALE)]])
        ratios.append(counted.wall_s / alone.wall_s)
        print(f"{name}: {alone.wall_s:.2f} s alone, {counted.wall_s:.2f} s counted,",
              f"{ratios[-1]:.2f}x", flush=True)
    return check("counted time over plain time, geometric mean", statistics.geometric_mean(ratios),
                 at_most=1.5)


def check_build(scratch: Path) -> bool:
    """Many short processes: each source file takes a driver, a compiler and an assembler."""
    folder = scratch / "build"
    folder.mkdir()
    for number in range(BUILD_FILES):
        (folder / f"f{number}.c").write_text(
            f"int f{number}(int *a, int n) {{ int s = 0; while (n--) s += a[n] * {number}; "
            "return s; }\n")
    (folder / "Makefile").write_text("CFLAGS = -O2\nall: $(patsubst %.c,%.o,$(wildcard *.c))\n")
    make = ["make", "-sB", "-j4"]
    alone, counted = side_by_side([make, [*COUNT, *make]], cwd=folder)
    print(f"make -j4: {alone.wall_s:.2f} s alone, {counted.wall_s:.2f} s counted", flush=True)
    return check("counted time over plain time, for a build", counted.wall_s / alone.wall_s,
                 at_most=5)


def check_memory() -> bool:
    commands = {name: workload(CALLGRIND_SCALE) for name, workload in PROGRAMS.items()}
    return all([check(f"MB beyond the memory of {name}",
                      peak_mb([*COUNT, *command]) - peak_mb(command), at_most=200)
                for name, command in commands.items()])


def callgrind_ratio(name: str, scratch: Path) -> float:
    command = PROGRAMS[name](CALLGRIND_SCALE)
    callgrind = ["valgrind", "--tool=callgrind", "--dump-instr=yes", *command]
    ours = [*COUNT, *command]
    counted, theirs, again = side_by_side([ours, callgrind, ours], 1, scratch)
    ours_s = min(counted.wall_s, again.wall_s)
    print(f"{name}: {ours_s:.2f} s counted, {theirs.wall_s:.2f} s under callgrind", flush=True)
    return theirs.wall_s / ours_s


def check_callgrind_speed(scratch: Path) -> bool:
    ratios = [callgrind_ratio(name, scratch) for name in PROGRAMS]
    return check("callgrind's time over count's, geometric mean", statistics.geometric_mean(ratios),
                 at_least=10)


def count_differences(command: Command, binary: Path, scratch: Path) -> int:
    compared, different = differences(command, binary, scratch)
    print(f"{binary.name}: {len(different)} of {compared:,} instructions differ",
          *list(different.items())[:3], flush=True)
    return len(different)


def check_exactness(scratch: Path) -> bool:
    binaries = [program.build() for program in planted_in("programs", scratch)
                if "pthread_create" not in program.source.read_text()]
    wrong = sum(count_differences([binary], binary, scratch) for binary in binaries)
    gzip = Path(shutil.which("gzip") or "gzip")
    wrong += count_differences([gzip, "-cn", UNSKID], gzip, scratch)
    return check("instructions whose executions differ from callgrind's", wrong, at_most=0)


def lock_error(binary: Path) -> float:
    report = binary.with_suffix(".json")
    done = run(UNSKID, "run", "--count", "--format", "json", "--output", report, binary,
               cwd=binary.parent)
    ours, = (row["ns_per_execution"] for row in json.loads(report.read_text())["instructions"]
             if row["function"] == "main" and row["text"].startswith("lock"))
    print(f"lock add: {ours:.2f} ns, and {float(done.stdout):.2f} ns by its own clock", flush=True)
    return float(100 * abs(ours / float(done.stdout) - 1))


def check_lock(scratch: Path) -> bool:
    binary = Planted(workloads.INPUTS / "lock_loop.c", scratch).build()
    return check("error of the time of one lock add, %, worst of 3",
                 max(lock_error(binary) for _ in range(3)), at_most=10)


def main() -> bool:
    with tempfile.TemporaryDirectory(prefix="unskid-bench-") as folder:
        scratch = Path(folder)
        results = [check_speed(), check_build(scratch), check_memory(), check_lock(scratch)]
        if shutil.which("valgrind"):
            results += [check_callgrind_speed(scratch), check_exactness(scratch)]
        else:
            print("skipped: the comparisons with callgrind need valgrind")
        return all(results)
