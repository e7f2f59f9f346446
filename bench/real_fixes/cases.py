"""The cases: what is undone in each program, and on which lines its cost then falls.

A place holds the lines whose cost the optimisation removes, which is where a profiler should send
its user. For a prefetch these are the loads that it served, and for a better hash the walk along a
chain. Each place was fixed from reading the source, before any profiler ran on the case. Do not
change one, or drop a case, because of what a profiler says.

Commands run in the package's folder. The shell has $CFLAGS, $DRIVERS for our own main programs
around libraries, $PROGRAM, and the inputs of inputs.py in $INPUTS.
"""

from dataclasses import dataclass
from typing import NamedTuple, Optional


class Lines(NamedTuple):
    file: str
    first: int
    last: int


class Edit(NamedTuple):
    """Replaces every `old` in a file. It adds no line, so line numbers stay the authors'."""
    file: str
    old: str
    new: str


@dataclass(frozen=True)
class Case:
    package: str  # Debian's source package and the authors' version, as in its tar file's name
    undone: str
    place: list[Lines]
    build: str  # runs once for each of the two programs
    arguments: str
    prepare: str = ":"  # runs once, before either build
    edit: Optional[Edit] = None
    original_flags: str = ""
    undone_flags: str = ""


def inputs(name: str, times: int) -> str:
    return " ".join([f"$INPUTS/{name}"] * times)


ZLIB = "cc $CFLAGS -DHAVE_UNISTD_H -I. *.c test/minigzip.c -o $PROGRAM"

CASES = {
    "zlib-crc": Case(
        "zlib_1.2.13.dfsg", "a CRC of several words at a time",
        [Lines("crc32.c", 1049, 1059)],
        ZLIB, "-d -c $INPUTS/archive.gz",
        undone_flags="-DZ_TESTW=0"),
    "zlib-buffer": Case(
        "zlib_1.2.13.dfsg", "a large buffer for read()",
        [Lines("gzread.c", 35, 35)],
        ZLIB, "-d -c $INPUTS/archive.gz",
        edit=Edit("gzguts.h", "GZBUFSIZE 8192", "GZBUFSIZE 64")),
    "mawk-pool": Case(
        "mawk_1.3.4.20200120", "a pool for small blocks",
        [Lines("zmalloc.c", 231, 231), Lines("zmalloc.c", 278, 278)],
        'make -s mawk CFLAGS="$CFLAGS" && cp mawk $PROGRAM',
        "-f $DRIVERS/words.awk " + inputs("prose", 5),
        prepare="./configure",
        edit=Edit("zmalloc.c", "((blocks) <= POOLSZ)", "0")),
    "lua-dispatch": Case(
        "lua5.4_5.4.4", "a jump table",
        [Lines("lvm.c", 1168, 1177)],
        "cc $CFLAGS -DLUA_USE_POSIX src/lvm.c *.o -lm -o $PROGRAM", "$DRIVERS/puzzles.lua 28",
        prepare="cc $CFLAGS -DLUA_USE_POSIX -c $(ls src/*.c | grep -v -e lvm.c -e luac.c)",
        undone_flags="-DLUA_USE_JUMPTABLE=0 -fno-jump-tables"),
    "jansson-hash": Case(
        "jansson_2.14", "a hash of the whole key",
        [Lines("hashtable.c", 80, 89)],
        "cc $CFLAGS -DHAVE_STDINT_H -DHAVE_UNISTD_H -Isrc -Iandroid src/*.c $DRIVERS/load_json.c "
        "-o $PROGRAM", inputs("index.json", 25),
        prepare="touch src/jansson_private_config.h",
        edit=Edit("src/hashtable.c", "(key), len,", "(key), len < 2 ? len : 2,")),
    "zstd-prefetch": Case(
        "libzstd_1.5.4+dfsg2", "prefetching of hash rows and of candidate matches",
        [Lines("zstd_lazy.c", *lines) for lines in
         [(806, 810), (903, 907), (1208, 1217), (1232, 1234), (1248, 1248)]],
        "cc $CFLAGS lib/compress/zstd_lazy.c *.o -o $PROGRAM",
        "-q -c -10 " + inputs("corpus", 2),
        prepare="cc $CFLAGS -DZSTD_NOBENCH -DZSTD_NODICT -DZSTD_NODECOMPRESS -DZSTD_NOTRACE -c "
        "lib/common/*.c $(ls lib/compress/*.c | grep -v zstd_lazy) programs/zstdcli.c "
        "programs/util.c programs/timefn.c programs/fileio*.c",
        undone_flags="-DNO_PREFETCH"),
    "gc-prefetch": Case(
        "libgc_8.2.2", "prefetching of objects that are about to be marked",
        [Lines("mark.c", 812, 843)],
        "cc $CFLAGS -Iinclude extra/gc.c $DRIVERS/collect.c -o $PROGRAM", "6",
        undone_flags="-DNO_PREFETCH"),
    "pdqsort-branchless": Case(
        "pdqsort_0.0.0+git20180419", "a partition without branches",
        [Lines("pdqsort.h", 366, 369)],
        "c++ $CFLAGS -I. $DRIVERS/sort_numbers.cc -o $PROGRAM", "15",
        edit=Edit("pdqsort.h", "Branchless ? ", "false ? ")),
    "xxhash-inline": Case(
        "xxhash_0.8.1", "an inlined round function",
        [Lines("xxhash.h", 2432, 2438), Lines("xxhash.h", 2622, 2625)],
        "cc $CFLAGS xxhash.c cli/*.c -o $PROGRAM", "-q -H1 " + inputs("corpus", 300),
        edit=Edit("xxhash.h", "static xxh_u64 XXH64_round",
                  "__attribute__((noinline)) static xxh_u64 XXH64_round")),
    "lz4-words": Case(
        "lz4_1.9.4", "comparing eight bytes at a time",
        [Lines("lz4.c", 661, 661)],
        "cc $CFLAGS -Ilib lib/lz4.c *.o -o $PROGRAM", "-q -c -m " + inputs("logs", 55),
        prepare="cc $CFLAGS -Ilib -c $(ls lib/*.c | grep -vF /lz4.c) programs/*.c",
        edit=Edit("lib/lz4.c", "pStart = pIn;", "pStart = pIn; "
                  "while (pIn < pInLimit && *pIn == *pMatch) pIn++, pMatch++; "
                  "return (unsigned)(pIn - pStart);")),
    "stb-table": Case(
        "libstb_0.0~git20220908.8b5f1f3+ds", "a lookup table for short Huffman codes",
        [Lines("stb_image.h", 4166, 4183)],
        "cc $CFLAGS -I. $DRIVERS/load_png.c -lm -o $PROGRAM", inputs("photo.png", 20),
        edit=Edit("stb_image.h", "ZFAST_BITS  9", "ZFAST_BITS  1")),
    "pugixml-packed": Case(
        "pugixml_1.13", "nodes packed into 12 bytes",
        [Lines("pugixml.cpp", 6432, 6448)],
        "c++ $CFLAGS -DNDEBUG -DPUGIXML_NO_XPATH -Isrc src/pugixml.cpp $DRIVERS/walk_xml.cc "
        "-o $PROGRAM", "$INPUTS/orders.xml 30",
        original_flags="-DPUGIXML_COMPACT"),
    "bzip2-list": Case(
        "bzip2_1.0.8", "a move-to-front list in two levels",
        [Lines("decompress.c", 439, 449)],
        "cc $CFLAGS blocksort.c huffman.c crctable.c randtable.c compress.c decompress.c bzlib.c "
        "bzip2.c -o $PROGRAM", "-d -c " + inputs("tables.bz2", 3),
        edit=Edit("bzlib_private.h", "MTFL_SIZE 16", "MTFL_SIZE 256")),
    "libdeflate-clmul": Case(
        "libdeflate_1.14", "a CRC by carry-less multiplication",
        [Lines("crc32.c", 187, 198)],
        "cc $CFLAGS -I. lib/crc32.c *.o -o $PROGRAM", "-d -c " + inputs("corpus.gz", 70),
        prepare="cc $CFLAGS -I. -c $(ls lib/*.c | grep -v crc32.c) lib/x86/*.c programs/gzip.c "
        "programs/prog_util.c programs/tgetopt.c",
        edit=Edit("lib/crc32.c", 'include "x86/crc32_impl.h"', "")),
}
