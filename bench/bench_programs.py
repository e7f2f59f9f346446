"""Is the first finding the planted culprit, with the planted cause?"""

import collections
import re
import tempfile
from pathlib import Path
from typing import Callable

from bench.measure import Failed, Json, check, run
from bench.planted import Planted, planted_in, profile, report_of

Verdict = tuple[bool, bool]  # the instruction is right; so is the cause
Method = Callable[[Planted, Path], Verdict]


def judge(program: Planted, binary: Path, report: Json) -> Verdict:
    named = bool(report["findings"]) and program.is_named_by(binary, report["findings"][0])
    return named, named and program.has_cause(report["findings"][0])


def perf_record(binary: Path) -> Path:
    data = binary.with_suffix(".perf")
    if not data.exists():
        run("perf", "record", "-q", "-N", "--no-bpf-event", "-e", "cpu-clock", "-F", "10000",
            "--user-regs=ip", "-o", data, binary)
    return data


def by_unskid(program: Planted, binary: Path) -> Verdict:
    return judge(program, binary, profile(binary))


def by_ptrace_sampler(program: Planted, binary: Path) -> Verdict:
    return judge(program, binary, profile(binary, "--sampler", "ptrace"))


def by_perf_data(program: Planted, binary: Path) -> Verdict:
    return judge(program, binary, report_of(perf_record(binary)))


def by_perf_alone(program: Planted, binary: Path) -> Verdict:
    """The program's most-sampled instruction, as perf itself sees it."""
    script = run("perf", "script", "-i", perf_record(binary), "-F", "ip,sym,symoff,dso").stdout
    places = collections.Counter(re.findall(rf"(\S+)\+(\w+) \({re.escape(str(binary))}\)", script))
    symbol, offset = places.most_common(1)[0][0]
    start = next(line.split()[0] for line in run("nm", binary).stdout.splitlines()
                 if line.split()[-1] == symbol)
    return program.is_culprit(binary, int(start, 16) + int(offset, 16)), False


# Each method, with how many instructions and causes it must get right.
METHODS: dict[str, tuple[Method, int, int]] = {
    "unskid": (by_unskid, 25, 25),
    "ptrace sampler": (by_ptrace_sampler, 21, 0),
    "perf.data": (by_perf_data, 18, 0),
    "perf alone": (by_perf_alone, 0, 0),
}


def attempt(method: Method, program: Planted, binary: Path) -> Verdict:
    try:
        return method(program, binary)
    except Failed as failure:
        print(f"{program.source.stem}: {failure}")
        return False, False


def main() -> bool:
    totals: collections.Counter[tuple[str, str]] = collections.Counter()
    print(f"{'':18}" + "".join(f"{name:16}" for name in METHODS))
    with tempfile.TemporaryDirectory() as scratch:
        for program in planted_in("programs", Path(scratch)):
            binary, row = program.build(), f"{program.source.stem:18}"
            for name, (method, _, _) in METHODS.items():
                named, caused = attempt(method, program, binary)
                totals.update({(name, "instruction"): named, (name, "cause"): caused})
                row += f"{'and cause' if caused else 'instruction' if named else '-':16}"
            print(row, flush=True)
    return all([check(f"{name}: right {mark}", totals[name, mark], at_least=need)
                for name, (_, *needs) in METHODS.items()
                for mark, need in zip(("instruction", "cause"), needs)])
