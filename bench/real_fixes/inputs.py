"""The files that the cases read, made from fixed seeds."""

import bz2
import gzip
import itertools
import json
import math
import random
import struct
import zlib
from pathlib import Path
from typing import Callable

from bench.workloads import corpus_pieces, make_corpus, make_lines


def make_index() -> bytes:
    """One object that maps each word of some prose to the positions where it stands."""
    index: dict[str, list[int]] = {}
    pieces = itertools.islice(corpus_pieces(random.Random(4)), 0, 60, 3)
    for position, word in enumerate(b"".join(pieces).decode().split()):
        index.setdefault(word, []).append(position)
    return json.dumps({word: positions[:3] for word, positions in index.items()}).encode()


def make_photo() -> bytes:
    """A grey PNG of soft waves and grain, whose rows are stored as differences."""
    rng, side = random.Random(5), 1500

    def chunk(body: bytes) -> bytes:
        return struct.pack(">I", len(body) - 4) + body + struct.pack(">I", zlib.crc32(body))

    rows = b"".join(b"\1" + bytes(round(3 * math.sin((x + y) / 40) + rng.gauss(0, 6)) % 256
                                  for x in range(side)) for y in range(side))
    return b"".join([b"\x89PNG\r\n\x1a\n",
                     chunk(b"IHDR" + struct.pack(">IIBBBBB", side, side, 8, 0, 0, 0, 0)),
                     chunk(b"IDAT" + zlib.compress(rows)), chunk(b"IEND")])


def make_orders() -> bytes:
    rng = random.Random(6)
    item = '<item sku="{}" count="1" unit="kg"/>'
    orders = (f'<order id="{number}" state="paid">'
              + "".join(item.format(rng.randrange(9999)) for _ in range(3)) + "</order>"
              for number in range(250_000))
    return f"<orders>{''.join(orders)}</orders>".encode()


def make_tables() -> bytes:
    """Measurements as binary floating-point numbers, which use all 256 values of a byte."""
    rng = random.Random(7)
    return bz2.compress(b"".join(struct.pack("<f", rng.gauss(20, 3)) for _ in range(800_000)))


MAKERS: dict[str, Callable[[], bytes]] = {
    "corpus": make_corpus,
    "corpus.gz": lambda: gzip.compress(make_corpus(), 6, mtime=0),
    "archive.gz": lambda: gzip.compress(make_corpus(), 6, mtime=0) * 20,
    "prose": lambda: make_lines(lambda piece: piece.endswith(b".\n")),
    "logs": lambda: make_lines(lambda piece: piece.endswith(b"}\n")),
    "index.json": make_index,
    "photo.png": make_photo,
    "orders.xml": make_orders,
    "tables.bz2": make_tables,
}


def provide(path: Path) -> None:
    if not path.exists():
        path.parent.mkdir(parents=True, exist_ok=True)
        partial = path.with_name(path.name + ".partial")
        partial.write_bytes(MAKERS[path.name]())
        partial.replace(path)
