"""Compiles small shared libraries whose DWARF covers each kind of type and location."""

import shutil
import subprocess
import sys
from pathlib import Path

from tests.support.harness import ROOT

C = (ROOT / "tests/programs/accesses.c").read_text()
# The real library's headers would make the seeds ten times as large, and the fuzzer as much slower.
CPP = """
namespace std {
template <class T> struct __aligned_membuf { alignas(T) char bytes[sizeof(T)]; };
struct _List_node_base { _List_node_base *next; };
template <class T> struct _List_node : _List_node_base { __aligned_membuf<T> value; };
template <class T> struct _List_iterator { _List_node_base *node; };
}
struct Base { virtual long get(); long id; struct Inner; Inner *inner; };
struct Base::Inner { enum Kind { ONE } kind; int Base::*member; short grid[2][3]; };
struct Derived : virtual Base { Derived(); static int count; Base &other; };
long Base::get() { return inner->grid[id][1]; }
long other(Derived &each) { return each.other.id + Derived::count; }
long first(std::_List_iterator<long> at)
{ return ((std::_List_node<long> *)at.node)->value.bytes[0]; }
"""
BUILDS = [("gcc", C, "-gdwarf-5"), ("gcc", C, "-gdwarf-2"), ("gcc", C, "-O0"),
          ("clang", C, "-gdwarf-5"), ("g++", CPP, "-gdwarf-5"),
          ("g++", CPP, "-fdebug-types-section"), ("clang++", CPP, "-gdwarf-4")]

for compiler, source, flag in BUILDS:
    if shutil.which(compiler):
        subprocess.run([compiler, "-O2", "-g", flag, "-shared", "-fPIC", "-nostdlib",
                        "-Wl,--build-id=none", "-x", "c" if source == C else "c++", "-",
                        "-o", Path(sys.argv[1]) / f"{compiler}{flag}"],
                       input=source, text=True, check=True)
