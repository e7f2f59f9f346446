"""Makes the files in recordings/: python3 -m tests.accuracy.make_recordings [NAME...]

Each is a recording of one program of bench/programs, compressed with xz. The present ones were
made by commit 8715c1c on an Intel Ice Lake VM without hardware counters; set UNSKID to choose the
build. `masked-floor` needs instruction timings and a CPU with slow masked stores, so it comes from
a later build on AMD Zen 3. `released` has every table of format version 1, and must never be made
again.
"""

import lzma
import shutil
import sqlite3
import subprocess
import sys
import tempfile
from pathlib import Path

from bench.planted import Planted
from tests.support.harness import ROOT, UNSKID

RECORDINGS = Path(__file__).parent / "recordings"
PROGRAMS = ROOT / "bench/programs"
# Traces are most of a recording. These limits keep the folder near 2 MB.
TRACE_BYTES = 70_000
FEWEST_WINDOWS = 4


def thin_windows(database):
    """Keeps an evenly spaced choice of the trace windows."""
    sizes = [size for size, in database.execute("SELECT length(trace) FROM windows ORDER BY id")]
    count = min(len(sizes), max(FEWEST_WINDOWS, len(sizes) * TRACE_BYTES // sum(sizes)))
    kept = [(2 * number + 1) * len(sizes) // (2 * count) for number in range(count)]
    database.executemany("DELETE FROM windows WHERE id = ?",
                         [(old,) for old in range(len(sizes)) if old not in kept])
    database.executemany("UPDATE windows SET id = ? WHERE id = ?", enumerate(kept))


def make(name, program, *options):
    with tempfile.TemporaryDirectory() as scratch:
        source = Path(shutil.copy(PROGRAMS / f"{program}.c", scratch))
        flags = Planted(source, source.parent).field("flags").split()
        subprocess.run(["gcc", "-O2", "-g", "-pthread", f"-fdebug-prefix-map={scratch}=.", *flags,
                        source.name, "-lm", "-o", program], cwd=scratch, check=True)
        subprocess.run([UNSKID, "record", *options, "--", f"./{program}"], cwd=scratch, check=True)

        data = source.with_name("unskid.data")
        database = sqlite3.connect(data, isolation_level=None)
        for table, column in ("objects", "path"), ("regions", "name"):
            database.execute(f"UPDATE {table} SET {column} = replace({column}, ?, '.')", [scratch])
        thin_windows(database)
        database.execute("VACUUM")
        database.close()
        assert scratch.encode() not in data.read_bytes()
        (RECORDINGS / f"{name}.data.xz").write_bytes(lzma.compress(data.read_bytes(), preset=9))


if __name__ == "__main__":
    for name in sys.argv[1:] or sorted(source.stem for source in PROGRAMS.glob("*.c")):
        if name == "released":
            make(name, "hash-probe", "-g", "--prove", "--prove-time", "8", "--count",
                 "--prove-at", "hash-probe.c:1", "--prove-at", "main+0")
        else:
            make(name, name)
