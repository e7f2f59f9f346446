"""Writes the seeds of the recording's fuzzer into the folder that it is given."""

import sqlite3
import struct
import sys
import zlib
from contextlib import closing
from pathlib import Path

SCRIPT = (Path(__file__).resolve().parents[3] / "store/version1.sql").read_text()
LONG_ROWS = """
    INSERT INTO warnings VALUES (1, hex(zeroblob(700)));
    WITH RECURSIVE n(id) AS (SELECT 2 UNION ALL SELECT id + 1 FROM n WHERE id < 90)
    INSERT INTO stacks SELECT id, 1, id - 1 FROM n;
"""


def write(path, script):
    path.unlink(missing_ok=True)
    with closing(sqlite3.connect(path)) as database:
        database.executescript(f"PRAGMA synchronous = OFF; {script}")
    return path.read_bytes()


def with_redo(data):
    writes = struct.pack("<QQ", 0, 512) + data[:512]
    return data + writes + struct.pack("<QQ", len(writes), zlib.crc32(writes)) + b"skidredo"


folder = Path(sys.argv[1])
write(folder / "long", SCRIPT + LONG_ROWS)
(folder / "killed").write_bytes(with_redo(write(folder / "plain", SCRIPT)))
