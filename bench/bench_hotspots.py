"""Is the first hotspot the marked line, with the data and the pattern that the program's header
gives? A program with no marked line spends its time outside its own code.

SAMPLER=ptrace  uses that sampler.
"""

import os
import tempfile
from pathlib import Path

from bench.measure import Failed, Json, check, run
from bench.planted import HERE, Planted, profile

COMPILERS = {".c": ["gcc", "-O2", "-g", "-pthread"], ".cpp": ["g++", "-O2", "-g", "-pthread"],
             ".rs": ["rustc", "-O", "-g"]}


def build(program: Planted) -> Path:
    compiler = COMPILERS[program.source.suffix]
    binary, inputs = program.scratch / program.source.stem, [program.source]
    if program.field("library"):
        inputs.append(program.scratch / f"lib{binary.name}.so")
        run(*compiler, "-fPIC", "-shared", program.field("library"), program.source,
            "-o", inputs[1])
    run(*compiler, *inputs, "-lm", *program.field("flags").split(), "-o", binary)
    return binary


def has_line(program: Planted, hotspot: Json) -> bool:
    if not program.marked_lines():
        return hotspot["line"] is None
    return f"{Path(hotspot['file'] or '').name}:{hotspot['line']}" in program.marked_lines()


def is_named(program: Planted, hotspot: Json) -> bool:
    data = hotspot["data"] and "{type}.{field}".format(**hotspot["data"]).split("::")[-1]
    return all(answer in program.field(key).split(", ")
               for key, answer in (("data", data), ("pattern", hotspot["pattern"]))
               if program.field(key))


def judge(program: Planted) -> tuple[bool, bool]:
    try:
        report = profile(build(program), "--sampler", os.environ.get("SAMPLER", "auto"))
    except Failed as failure:
        print(f"{program.source.name}: {failure}")
        return False, False
    first = report["hotspots"][0]
    line, named = has_line(program, first), is_named(program, first)
    verdict = "line and name" if line and named else "line" if line else "-"
    print(f"{program.source.name:20}{verdict:15}{first['share']:4.0%}  {first['name']}", flush=True)
    return line, line and named


def main() -> bool:
    with tempfile.TemporaryDirectory() as scratch:
        verdicts = [judge(Planted(source, Path(scratch)))
                    for source in sorted((HERE / "hotspots").iterdir())]
    return all([check(title, sum(marks), at_least=len(verdicts))
                for title, marks in zip(("the right line", "and its data and pattern"),
                                        zip(*verdicts))])
