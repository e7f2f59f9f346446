"""Compiles small shared libraries whose DWARF covers each kind of type and location."""

import shutil
import subprocess
import sys
from pathlib import Path

from tests.support.harness import ROOT

BUILDS = [("gcc", "accesses.c", "-gdwarf-5"), ("gcc", "accesses.c", "-gdwarf-2"),
          ("gcc", "accesses.c", "-O0"), ("clang", "accesses.c", "-gdwarf-5"),
          ("g++", "accesses.cc", "-fdebug-types-section"), ("clang++", "accesses.cc", "-gdwarf-4")]

for compiler, source, flag in BUILDS:
    if shutil.which(compiler):
        subprocess.check_call([compiler, "-O2", "-g", flag, "-shared", "-fPIC", "-nostdlib",
                               "-Wl,--build-id=none", ROOT / "tests/programs" / source,
                               "-o", Path(sys.argv[1]) / f"{compiler}{flag}"])
