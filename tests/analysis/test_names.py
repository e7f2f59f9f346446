"""The type and field that each instruction gets, for each compiler, from a perf.data file."""

import re
import shutil
import subprocess

from tests.support import perfdata
from tests.support.harness import ROOT, Case, needs_x86

LOAD_BIAS = 0x5555_0000_0000


def expected_names(source):
    cases = re.findall(r"// names:(.*)\n(?:#.*\n)?.*?(\w+)\(", source.read_text())
    return {function: set(filter(None, names.strip().split(", "))) for names, function in cases}


def label(data):
    if data["field"]:
        return "{type}.{field}".format(**data)
    return f"{data['via']}[]" if data["via"] else "{variable} ({type})".format(**data)


@needs_x86
class Names(Case):
    maxDiff = None

    def sample_everywhere(self, binary, functions):
        """Puts a sample on each instruction of the functions."""
        headers = subprocess.check_output(["readelf", "-lW", binary], text=True)
        offset, address = (int(word, 16) for word in
                           re.search(r"LOAD +(\w+) (\w+) .* R E", headers).groups())
        bias = LOAD_BIAS if "DYN" in headers.split("\n")[1] else 0
        event = perfdata.Event()
        records = [event.mmap(binary, bias + address & ~0xfff, offset=offset & ~0xfff)]
        for function in functions:
            listing = subprocess.check_output(["objdump", f"--disassemble={function}", binary,
                                               "--no-show-raw-insn"], text=True)
            records += [event.sample(bias + int(at, 16))
                        for at in re.findall(r"^ *(\w+):\t", listing, re.MULTILINE)]
        (self.dir / "perf.data").write_bytes(perfdata.as_file([event], b"".join(records)))

    def check(self, source, compiler, *flags):
        if not shutil.which(compiler):
            self.skipTest(f"needs {compiler}")
        source, binary = ROOT / "tests/programs" / source, self.dir / "accesses"
        expected = expected_names(source)
        self.assertGreater(len(expected), 3)
        self.run_command(compiler, "-g", *flags, source, "-o", binary)
        self.sample_everywhere(binary, expected)
        found = {}
        for row in self.report("--precise", "perf.data")["instructions"]:
            function = self.function_at(binary, int(row["address"], 16))
            names = found.setdefault(function, set())
            if "data" in row and not re.search(r"\[r[sb]p", row["text"] if "-O0" in flags else ""):
                names.add(label(row["data"]).replace("long int", "long"))
        self.assertEqual(found, expected)

    def function_at(self, binary, address):
        if not hasattr(self, "symbols"):
            rows = subprocess.check_output(["nm", "--defined-only", binary], text=True)
            self.symbols = [(int(row.split()[0], 16), row.split()[2]) for row in rows.splitlines()]
        return max(symbol for symbol in self.symbols if symbol[0] <= address)[1]

    def test_c_from_gcc(self):
        self.check("accesses.c", "gcc", "-O2")

    def test_c_from_gcc_with_dwarf_4_and_absolute_addresses(self):
        self.check("accesses.c", "gcc", "-O2", "-gdwarf-4", "-fno-pie", "-no-pie")

    def test_c_from_gcc_without_optimisation(self):
        self.check("accesses.c", "gcc", "-O0")

    def test_c_from_clang(self):
        self.check("accesses.c", "clang", "-O2")

    def test_cpp_from_gcc(self):
        self.check("accesses.cc", "g++", "-O2")

    def test_cpp_from_gcc_with_type_units(self):
        self.check("accesses.cc", "g++", "-O2", "-fdebug-types-section")

    def test_cpp_from_clang(self):
        self.check("accesses.cc", "clang++", "-O2")

    def test_rust(self):
        self.check("accesses.rs", "rustc", "-Copt-level=2")
