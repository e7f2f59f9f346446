"""How much of the blame for misses in real programs gets a type and a field?

The programs are built with -O2 -g from Debian's sources. What an unnamed instruction accesses is
unknown, so all of them count as misses on structs, except those on the stack. Misses in other
objects, such as the C library, are left out.

PROGRAMS=lua,redis  takes only these.
DRAW=10  prints so many names of each, drawn at random by their blame, to check against the source.
"""

import json
import os
import random
import shutil
from pathlib import Path
from typing import Callable, NamedTuple

from bench.measure import UNSKID, Json, check, run
from bench.real_fixes.build import CACHE, fetch
from bench.workloads import INPUTS, cached


class Program(NamedTuple):
    package: str
    build: str  # runs in the package's folder, and makes $PROGRAM
    command: str  # runs in the program's folder


def make_manifest() -> bytes:
    rng, count = random.Random(1), 150_000
    edges = (f"build out/{n}.o: cc src/{n}.c | "
             + " ".join(f"include/{rng.randrange(count)}.h" for _ in range(8))
             + f" out/{rng.randrange(n)}.o\n  flags = -DUNIT={n}\n" for n in range(1, count))
    return ("rule cc\n  command = cc $flags -c $in -o $out\n" + "".join(edges)).encode()


def make_users() -> bytes:
    rng, count = random.Random(2), 200_000
    return json.dumps({f"user{n}": {"friend": f"user{rng.randrange(count)}", "active": n % 2 > 0,
                                    "scores": rng.choices(range(99), k=3)}
                       for n in range(count)}).encode()


FILES: dict[str, Callable[[], bytes]] = {"MANIFEST": make_manifest, "USERS": make_users}

PROGRAMS = {
    "sqlite3": Program(
        "sqlite3_3.40.1",
        "./configure && make sqlite3.c shell.c && cc $CFLAGS shell.c sqlite3.c -lm -o $PROGRAM",
        "for n in 1 2 3 4; do $PROGRAM -bail :memory: <$INPUTS/shop.sql; done"),
    "lua": Program(
        "lua5.4_5.4.4", "cc $CFLAGS -DLUA_USE_POSIX $(ls src/*.c | grep -v luac.c) -lm -o $PROGRAM",
        "$PROGRAM $INPUTS/records.lua 3"),
    "redis": Program(
        "redis_7.0.15",
        "make -C src redis-server MALLOC=libc OPTIMIZATION=-O2 && cp src/redis-server $PROGRAM",
        "$PROGRAM --port 0 --unixsocket socket --save '' & "
        "until redis-cli -s socket ping; do sleep 0.1; done; "
        "redis-benchmark -s socket -t set,get,incr,sadd,hset,zadd -r 500000 -n 500000 -P 64 -q; "
        "redis-cli -s socket shutdown nosave; wait"),
    "ninja": Program(
        "ninja-build_1.11.1",
        "c++ $CFLAGS -DNDEBUG -o $PROGRAM $(ls src/*.cc | "
        "grep -v -e test.cc -e win32 -e '[.]in[.]' -e _bench -e browse)",
        "for n in 1 2 3; do $PROGRAM -f $MANIFEST -t commands >/dev/null; done"),
    "json": Program(
        "rust-json_0.12.4",
        "rustc -Copt-level=2 -g --edition 2018 --crate-type lib --crate-name json src/lib.rs && "
        "rustc -Copt-level=2 -g --edition 2021 --extern json=libjson.rlib $INPUTS/query_json.rs "
        "-o $PROGRAM",
        "$PROGRAM $USERS 6"),
}


def settings(name: str) -> list[str]:
    return ["env", "CFLAGS=-O2 -g -w", f"INPUTS={INPUTS}", f"PROGRAM={CACHE}/names/{name}/{name}",
            *(f"{key}={cached(key.lower(), make)}" for key, make in FILES.items())]


def build(name: str) -> Path:
    folder = CACHE / "names" / name
    if not (folder / name).exists():
        shutil.rmtree(folder, ignore_errors=True)
        (folder / "source").mkdir(parents=True)
        run("tar", "-xf", fetch(PROGRAMS[name].package), "--strip-components=1", "-C",
            folder / "source")
        run(*settings(name), "nice", "sh", "-ec", PROGRAMS[name].build, cwd=folder / "source")
    return folder


def misses_of(name: str) -> list[Json]:
    folder = build(name)
    run(*settings(name), UNSKID, "record", "--", "sh", "-c", PROGRAMS[name].command, cwd=folder)
    report = json.loads(run(UNSKID, "report", "--format", "json", cwd=folder).stdout)
    return [each for each in report["instructions"]
            if each["cause"] in ("cache-miss", "tlb-miss") and Path(each["object"]).name == name]


def print_drawn(named: list[Json], count: int) -> None:
    rng = random.Random(1)
    for each in sorted(named, key=lambda each: rng.expovariate(each["share"]))[:count]:
        print("    {type}.{field}".format(**each["data"]),
              "  {address}: {text}  {file}:{line}".format(**each))


def measure(name: str) -> bool:
    misses = misses_of(name)
    named = [each for each in misses if each.get("data") and each["data"]["field"]]
    unnamed = [each for each in misses if not each.get("data") and "[rsp" not in each["text"]]
    in_all, with_field, unknown = (sum(each["share"] for each in part)
                                   for part in (misses, named, unnamed))
    print(f"{name}: misses have {in_all:.1%} of the blame: {with_field:.1%} on fields, "
          f"{unknown:.1%} unnamed, and the rest on plain arrays or the stack")
    print_drawn(named, int(os.environ.get("DRAW", 0)))
    return check(f"{name}: percent of misses on structs that are named",
                 100 * with_field / (with_field + unknown), at_least=80)


def main() -> bool:
    return all([measure(name)
                for name in os.environ.get("PROGRAMS", ",".join(PROGRAMS)).split(",")])
