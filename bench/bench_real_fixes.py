"""When an optimisation in a real program is undone, do the reports point at the place?

Each case of real_fixes/cases.py is built twice from Debian's source, and the two are timed side by
side. The slower one is then profiled by unskid and by perf. A finding, or a line of perf's, names
the place if the place holds it or a call that it was inlined into; a finding in a library is judged
by its main caller. A hotspot must name a line of the place itself. A case that saves less than
10% on this host is shown, and left out of the totals.

CASES=zlib-crc,mawk-pool  chooses among the cases.
PROVE=1                   runs experiments, and sets the first hotspot's beside the real saving.
KEEP=name                 reuses the recordings of that name, the timings and perf's answers, and
                          makes those that are missing. Without it, only the builds are reused.
REAL_FIXES_CACHE=folder   holds all of these; the default is build/real-fixes.
UNSKID=program            is the build to judge.
"""

import functools
import json
import os
import subprocess
from dataclasses import dataclass
from pathlib import Path
from typing import Any, Callable, Optional

from bench import measure
from bench.measure import Failed, Json, check, run
from bench.real_fixes import perf
from bench.real_fixes.build import CACHE, arguments_of, build
from bench.real_fixes.cases import CASES, Case
from bench.real_fixes.perf import Chain

UNSKID = os.environ.get("UNSKID", measure.UNSKID)
KEEP = os.environ.get("KEEP")
PROVE = os.environ.get("PROVE") == "1"
LEAST_SAVING = 0.10
CLOSE = 0.10  # a predicted saving this near the real one is right
ROUNDS = 5
LEADING = 3
LARGE = 0.05  # a smaller finding's confidence is not shown
RANKINGS = ("findings", "hotspots", "perf")


@dataclass
class Entry:
    """A finding, a hotspot or one of perf's lines."""
    share: float
    chain: Chain
    note: str = ""


@dataclass
class Result:
    saving: float
    ranks: dict[str, Optional[int]]  # of the undone place, from 1
    confidence: str  # of the first finding
    predicted: Optional[Json]  # the first hotspot's saving


def kept(path: Path, make: Callable[[], Any]) -> Any:
    if not (KEEP and path.exists()):
        path.write_text(json.dumps(make()))
    return json.loads(path.read_text())


def cpu_seconds(command: list[str]) -> float:
    """The programs have one thread, and a busy host disturbs this less than the elapsed time."""
    before = os.times()
    subprocess.run(command, check=True, stdout=subprocess.DEVNULL)
    after = os.times()
    return (after.children_user - before.children_user
            + after.children_system - before.children_system)


def time_both(folder: Path, arguments: list[str]) -> list[float]:
    """The seconds of the original and the undone build, in the round with the median ratio."""
    commands = [[str(folder / program), *arguments] for program in ("original", "undone")]
    sums = {run("sh", "-c", '"$@" | cksum', "sh", *command).stdout for command in commands}
    if len(sums) > 1:
        raise Failed("the two builds print different things")
    rounds = [[cpu_seconds(command) for command in commands] for _ in range(ROUNDS)]
    return sorted(rounds, key=lambda pair: pair[0] / pair[1])[ROUNDS // 2]


def perf_lines(folder: Path, arguments: list[str]) -> list[tuple[float, Chain]]:
    if not (KEEP and (folder / "perf.data").exists()):
        perf.record(folder / "undone", arguments, folder / "perf.data")
    return perf.hottest_lines(folder / "undone", folder / "perf.data")


def unskid_report(folder: Path, arguments: list[str]) -> Json:
    data = folder / f"{KEEP or 'latest'}{'-proved' if PROVE else ''}.data"
    if not (KEEP and data.exists()):
        subprocess.run([UNSKID, "record", "-o", data, *(["--prove"] if PROVE else []), "--",
                        folder / "undone", *arguments],
                       check=True, stdout=subprocess.DEVNULL, stderr=subprocess.DEVNULL)
    return dict(json.loads(run(UNSKID, "report", "--format", "json", data).stdout))


def line_of(place: Json) -> tuple[str, int]:
    return Path(place["file"] or place["function"] or "?").name, place["line"] or 0


def entry_of_finding(finding: Json) -> Entry:
    lead = (finding["callers"] or finding["instructions"])[0]
    confidence = finding.get("confidence") if finding["share"] >= LARGE else None
    return Entry(finding["share"], [line_of(place) for place in (lead, *lead["inlined_at"])],
                 finding["cause"] + (f", confidence {confidence}" if confidence else ""))


def entry_of_hotspot(hotspot: Json) -> Entry:
    cause = max(hotspot["causes"], key=hotspot["causes"].get, default="")
    return Entry(hotspot["share"], [line_of(hotspot)], f"{cause} {hotspot.get('pattern') or ''}")


def names_place(case: Case, entry: Entry) -> bool:
    return any(file == lines.file and lines.first <= line <= lines.last
               for file, line in entry.chain for lines in case.place)


def show_ranking(case: Case, title: str, entries: list[Entry]) -> Optional[int]:
    """Prints the leading entries, and returns the rank of the first that names the place."""
    for rank, entry in enumerate(entries[:LEADING], 1):
        file, line = entry.chain[0]
        print(f"  {title if rank == 1 else '':8} {'*' if names_place(case, entry) else ' '} "
              f"{entry.share:6.1%}  {f'{file}:{line}':32} {entry.note}", flush=True)
    return next((rank for rank, entry in enumerate(entries, 1) if names_place(case, entry)), None)


def predicted_saving(report: Json) -> Optional[Json]:
    """The first hotspot's own saving, or else that of its first finding that has one."""
    first = (report.get("hotspots") or [{"findings": [1]}])[0]
    candidates = [first, *(report["findings"][number - 1] for number in first["findings"])]
    return next((each["saving"] for each in candidates if each.get("saving")), None)


def judge(name: str) -> Result:
    case, folder = CASES[name], CACHE / name
    build(case, folder)
    arguments = arguments_of(case, folder)
    original_s, undone_s = kept(folder / "seconds.json",
                                functools.partial(time_both, folder, arguments))
    print(f"{name}: {undone_s:.2f} s, and {original_s:.2f} s with {case.undone}", flush=True)
    lines = kept(folder / "perf.json", functools.partial(perf_lines, folder, arguments))
    report = unskid_report(folder, arguments)
    rankings = {"findings": [entry_of_finding(each) for each in report["findings"]],
                "hotspots": [entry_of_hotspot(each) for each in report.get("hotspots", [])],
                "perf": [Entry(share, chain) for share, chain in lines]}
    return Result(1 - original_s / undone_s,
                  {title: show_ranking(case, title, each) for title, each in rankings.items()},
                  str(report["findings"][0].get("confidence") or "-"), predicted_saving(report))


def print_table(results: dict[str, Result]) -> None:
    titles = ["case", "undone", "real saving", *RANKINGS, "confidence", *["--prove"] * PROVE]
    print(f"\n| {' | '.join(titles)} |\n{'|---' * len(titles)}|")
    for name, each in results.items():
        saving = f"{each.saving:.0%}" + (" (left out)" if each.saving < LEAST_SAVING else "")
        predicted = "{low:.0%} to {high:.0%}".format(**each.predicted) if each.predicted else "-"
        cells = [name, CASES[name].undone, saving,
                 *(str(each.ranks[title] or "-") for title in RANKINGS), each.confidence,
                 *[predicted] * PROVE]
        print(f"| {' | '.join(cells)} |")
    print()


def check_ranks(results: list[Result]) -> bool:
    def within(title: str, places: int) -> int:
        return sum(0 < (each.ranks[title] or 0) <= places for each in results)

    for title in RANKINGS:
        print(f"{title}: the undone place is first in {within(title, 1)} of {len(results)}, "
              f"and in the first three in {within(title, LEADING)}")
    return all([check("findings: in the first three, % of cases",
                      100 * within("findings", LEADING) / len(results), at_least=80),
                check("hotspots: in the first three, % of cases",
                      100 * within("hotspots", LEADING) / len(results), at_least=90),
                *(check(f"findings: cases with it in the first {places}, less perf's",
                        within("findings", places) - within("perf", places), at_least=0)
                  for places in (1, LEADING))])


def check_savings(results: list[Result]) -> bool:
    proved = [(each.predicted["low"], each.predicted["high"], each.saving)
              for each in results if each.predicted]
    close = sum(abs((low + high) / 2 - real) <= CLOSE for low, high, real in proved)
    print(f"the range holds the real saving in "
          f"{sum(low <= real <= high for low, high, real in proved)} of {len(proved)}")
    return all([check("the first hotspot has a result, % of cases",
                      100 * len(proved) / len(results), at_least=80),
                check("its middle is within 10 points of the real saving, %",
                      100 * close / len(results), at_least=70)])


def main() -> bool:
    names = os.environ.get("CASES", ",".join(CASES)).split(",")
    if unknown := [name for name in names if name not in CASES]:
        print(f"no case {unknown[0]}; there are: {', '.join(CASES)}")
        return False
    results = {name: judge(name) for name in names}
    print_table(results)
    counted = [each for each in results.values() if each.saving >= LEAST_SAVING]
    return bool(counted) and all([check_ranks(counted), not PROVE or check_savings(counted)])
