"""What does `record -p` do to a running server?"""

import contextlib
import csv
import json
import statistics
import subprocess
import tempfile
import time
from pathlib import Path
from typing import Iterator

from bench.measure import ROOT, UNSKID, Command, check, run

SECONDS = 3
ROUNDS = 3


@contextlib.contextmanager
def running(command: Command) -> Iterator[subprocess.Popen[str]]:
    with subprocess.Popen([str(word) for word in command], stdin=subprocess.DEVNULL,
                          stdout=subprocess.PIPE, stderr=subprocess.DEVNULL, text=True) as process:
        try:
            yield process
        finally:
            process.terminate()


def attach(scratch: Path, sampler: str, mappings: int, threads: int) -> tuple[list[float], int]:
    """The stalls in milliseconds, as the server itself times them, and the number of samples."""
    data = scratch / "unskid.data"
    with running([scratch / "stalls", mappings, threads, SECONDS + 3]) as server:
        assert server.stdout
        server.stdout.readline()
        run(UNSKID, "record", "-o", data, "--sampler", sampler, "-p", server.pid,
            "--duration", SECONDS)
        stalls = sorted(map(float, server.stdout))
    report = json.loads(run(UNSKID, "report", "--format", "json", data).stdout)
    print(f"{sampler}, {mappings} mappings, {threads} idle threads: {report['windows']} windows, "
          f"{len(stalls)} stalls, {sum(stalls):.0f} ms in all")
    return stalls or [0], report["events"][0]["samples"]


def check_stalls(scratch: Path, sampler: str) -> list[bool]:
    plain, samples = attach(scratch, sampler, 0, 0)
    mapped, _ = attach(scratch, sampler, 50000, 0)
    _, pool_samples = attach(scratch, sampler, 0, 2000)
    return [check(f"{sampler}: longest stall, ms", plain[-1], at_most=2),
            check(f"{sampler}: the same with 50,000 mappings", mapped[-1], at_most=2),
            check(f"{sampler}: samples with 2,000 idle threads / none", pool_samples / samples,
                  at_least=0.7)]


def p99_ms(socket: Path, profiler: Command) -> float:
    with running(profiler):
        output = run("redis-benchmark", "-s", socket, "-t", "get", "-r", 100000, "-n", 300000,
                     "--csv").stdout
    return float(next(csv.DictReader(output.splitlines()))["p99_latency_ms"])


def check_redis(scratch: Path) -> bool:
    socket = scratch / "redis.socket"
    with running(["redis-server", "--port", 0, "--unixsocket", socket, "--dir", scratch,
                  "--save", ""]) as server:
        while not socket.exists() and server.poll() is None:
            time.sleep(0.01)
        run("redis-benchmark", "-s", socket, "-t", "set", "-r", 100000, "-n", 200000, "-P", 16)
        profilers: list[Command] = [
            ["perf", "record", "-g", "-o", scratch / "perf.data", "-p", server.pid],
            [UNSKID, "record", "-o", scratch / "unskid.data", "-p", server.pid]]
        rounds = [[p99_ms(socket, profiler) for profiler in profilers] for _ in range(ROUNDS)]
    perf, ours = (float(statistics.median(column)) for column in zip(*rounds))
    print(f"redis: p99 {perf:.2f} ms under perf record -g, {ours:.2f} ms under unskid")
    return check("redis: p99 latency, unskid / perf", ours / perf, at_most=1.2)


def main() -> bool:
    with tempfile.TemporaryDirectory() as folder:
        scratch = Path(folder)
        run("gcc", "-O2", "-g", "-pthread", ROOT / "bench/inputs/stalls.c",
            "-o", scratch / "stalls")
        return all([*check_stalls(scratch, "perf"), *check_stalls(scratch, "ptrace"),
                    check_redis(scratch)])
