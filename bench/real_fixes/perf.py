"""perf's answer: the source lines where most samples land."""

import collections
import re
import subprocess
from pathlib import Path

from bench.measure import Command, run

HZ = 2000

# A line of source, then the calls that it was inlined into: [file, line] each.
Chain = list[tuple[str, int]]


def sampled_places(data: Path, program: Path) -> collections.Counter[str]:
    """Samples by ELF address within the program, and by symbol outside it."""
    script = run("perf", "script", "-i", data, "-F", "ip,sym,dso", "--show-mmap-events").stdout
    start, offset = re.findall(rf"\[(\w+)\(\w+\) @ (\w+) .*r-xp {re.escape(str(program))}\n",
                               script)[0]
    bias = int(start, 16) - int(offset, 16)
    return collections.Counter(
        hex(int(ip, 16) - bias) if dso == str(program) else symbol
        for ip, symbol, dso in re.findall(r"^ *([0-9a-f]+) (.*) \((.*)\)$", script, re.MULTILINE))


def chains_of(program: Path, addresses: list[str]) -> dict[str, Chain]:
    """Asks elfutils, since binutils 2.40 can name the wrong file for a line of a header."""
    chains: dict[str, Chain] = {}
    for row in run("eu-addr2line", "-ais", "-e", program, *addresses).stdout.splitlines():
        if row.startswith("0x"):
            chain = chains.setdefault(hex(int(row, 16)), [])
        elif found := re.match(r"(.*?):(\d+)", row):
            chain.append((found[1], int(found[2])))
    return chains


def record(program: Path, arguments: Command, data: Path) -> None:
    subprocess.run(["perf", "record", "-q", "-N", "-B", "-e", "cpu-clock", "-F", str(HZ),
                    "-o", data, "--", program, *map(str, arguments)],
                   check=True, stdout=subprocess.DEVNULL)


def hottest_lines(program: Path, data: Path) -> list[tuple[float, Chain]]:
    """Each line's share, largest first, with the inlining of its most sampled instruction."""
    places = sampled_places(data, program)
    chains = chains_of(program, [place for place in places if place.startswith("0x")])
    samples: collections.Counter[tuple[str, int]] = collections.Counter()
    chain_of_line: dict[tuple[str, int], Chain] = {}
    for place, count in places.most_common():
        chain = chains.get(place) or [(place, 0)]
        samples[chain[0]] += count
        chain_of_line.setdefault(chain[0], chain)
    return [(count / places.total(), chain_of_line[line]) for line, count in samples.most_common()]
