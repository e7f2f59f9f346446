"""Of several costs in one loop, is the first finding the one whose removal saves most?

Each generated loop times its own truth (bench/rivals.py). SEEDS=1,201 chooses where the ranges of
seeds start, and CASES how many loops each range has.
"""

import collections
import itertools
import os
import re
import tempfile
from dataclasses import dataclass
from pathlib import Path
from typing import Iterator

from bench import rivals
from bench.measure import Json, check, run
from bench.planted import profile

# A loop counts only if one rival saves so much, and leads so far, in each of two timings.
CLEAR_SAVING, CLEAR_LEAD = 0.20, 0.10
LEAST_JUDGED_SHARE = 0.05
Savings = dict[str, float]


@dataclass
class Loop:
    source: Path
    binary: Path
    truth: Savings

    def rival_at(self, instruction: Json) -> str:
        if instruction["file"] != str(self.source) or not instruction["line"]:
            return ""
        line = self.source.read_text().splitlines()[instruction["line"] - 1]
        marked = re.search(r"/\* RIVAL (\S+) \*/", line)
        return marked[1] if marked else ""


def time_rivals(binary: Path) -> Savings:
    lines = run(binary, "time").stdout.splitlines()
    return {name: float(saved) for name, saved in map(str.split, lines)}


def clear_leader(savings: Savings) -> str:
    best, second = sorted(savings, key=lambda name: -savings[name])[:2]
    return best if savings[best] >= max(CLEAR_SAVING, savings[second] + CLEAR_LEAD) else ""


def clear_loops(first_seed: int, scratch: Path) -> Iterator[Loop]:
    for seed in itertools.count(first_seed):
        source, binary = scratch / f"rivals-{seed}.c", scratch / f"rivals-{seed}"
        source.write_text(rivals.program(seed))
        run("gcc", "-O2", "-g", source, "-o", binary)
        one = time_rivals(binary)
        other = time_rivals(binary) if clear_leader(one) else one
        if clear_leader(one) and clear_leader(one) == clear_leader(other):
            yield Loop(source, binary, {name: (one[name] + other[name]) / 2 for name in one})


def judge(loop: Loop) -> collections.Counter[str]:
    """A finding is wrong if removing its rival saves under a third of the share that it claims."""
    report, marks = profile(loop.binary), collections.Counter[str]()
    findings = [(loop.rival_at(each["instructions"][0]), each) for each in report["findings"]
                if (each["instructions"][0]["symbol"] or "").startswith(("loop", "handle"))]
    raw = {name: float(sum(each["raw_share"] for each in report["instructions"]
                           if loop.rival_at(each) == name)) for name in loop.truth}
    (named, first), best = findings[0], clear_leader(loop.truth)
    marks["first"] = named == best
    marks["misled"] = loop.truth.get(named, 0) < loop.truth[best] / 3
    marks["raw"] = max(raw, key=lambda name: raw[name]) == best
    for name, finding in findings:
        if name and finding["share"] >= LEAST_JUDGED_SHARE:
            marks[finding["confidence"]] += 1
            marks[f"{finding['confidence']} wrong"] += loop.truth[name] < finding["share"] / 3
    print(f"{loop.source.stem:12} {'first' if marks['first'] else 'MISS':6}",
          f"{named or '-'} {first['share']:.0%} ({first['confidence']}); removal saves",
          ", ".join(f"{name} {saved:.0%}" for name, saved in loop.truth.items()), flush=True)
    return marks


def main() -> bool:
    cases, holds = int(os.environ.get("CASES", 40)), []
    totals = collections.Counter[str]()
    with tempfile.TemporaryDirectory() as scratch:
        for seed in map(int, os.environ.get("SEEDS", "1,201,401").split(",")):
            loops = itertools.islice(clear_loops(seed, Path(scratch)), cases)
            marks = sum(map(judge, loops), collections.Counter[str]())
            totals += marks
            print(f"from seed {seed}: the line with most samples is right in {marks['raw']}")
            holds.append(check(f"from seed {seed}: first, of {cases}", marks["first"],
                               at_least=cases * 37 / 40))
            holds.append(check(f"from seed {seed}: misled", marks["misled"], at_most=cases / 40))
    for level in ("high", "low"):
        print(f"findings of {level} confidence: {totals[level]}, of which wrong:",
              totals[f"{level} wrong"])
    holds.append(check("wrong among those of high confidence, %",
                       100 * totals["high wrong"] / max(totals["high"], 1), at_most=5))
    return all(holds)
