"""Fetches a case's package, and builds it as its authors wrote it and with the case undone."""

import dataclasses
import os
import shlex
import shutil
import string
from pathlib import Path

from bench.measure import ROOT, Failed, run
from bench.real_fixes.cases import Case, Edit
from bench.real_fixes.inputs import provide

CACHE = Path(os.environ.get("REAL_FIXES_CACHE", ROOT / "build/real-fixes")).resolve()
DRIVERS = Path(__file__).parent / "drivers"
# The cases' line numbers are those of this release's packages.
SUITE = "bookworm"
KEYRING = "/usr/share/keyrings/debian-archive-keyring.gpg"


def debian_mirror() -> str:
    mirrors = run("apt-get", "indextargets", "--format", "$(REPO_URI)", "Label: Debian").stdout
    if not mirrors:
        raise Failed("apt knows no Debian mirror to fetch source packages from")
    return mirrors.split()[0]


def apt_get(*arguments: str) -> None:
    """Runs apt-get with a sources list and a state of its own, which leaves the system's alone."""
    folder = CACHE / "apt"
    (folder / "lists/partial").mkdir(parents=True, exist_ok=True)
    (folder / "sources.list").write_text(
        f"deb-src [signed-by={KEYRING}] {debian_mirror()} {SUITE} main\n")
    run("apt-get", f"-oDir::Etc::SourceList={folder}/sources.list", "-oDir::Etc::SourceParts=-",
        f"-oDir::State::Lists={folder}/lists", f"-oDir::Cache={folder}", *arguments, cwd=folder)


def fetch(package: str) -> Path:
    """The authors' tar file, without Debian's patches, since those move lines."""
    pattern = f"apt/{package}.orig.tar.*"
    if not any(CACHE.glob(pattern)):
        apt_get("update")
        apt_get("source", "--download-only", "--tar-only", package.split("_")[0])
    for archive in sorted(CACHE.glob(pattern)):
        return archive
    raise Failed(f"Debian's {SUITE} no longer has {package}")


def apply(edit: Edit, source: Path) -> None:
    text = (source / edit.file).read_bytes()
    if edit.old.encode() not in text:
        raise Failed(f"{edit.file} lacks {edit.old!r}")
    (source / edit.file).write_bytes(text.replace(edit.old.encode(), edit.new.encode()))


def build(case: Case, folder: Path) -> None:
    """Makes `original` and `undone`, and leaves the source as `undone` was compiled from it."""
    source, stamp = folder / "source", folder / "built"
    recipe = repr(dataclasses.replace(case, place=[], arguments="", undone="")) + "".join(
        path.read_text() for path in sorted(DRIVERS.iterdir())
        if path.name in case.build + case.arguments)
    if stamp.exists() and stamp.read_text() == recipe:
        return

    def shell(command: str, flags: str = "", program: str = "") -> None:
        run("env", f"CFLAGS=-O2 -g -w {flags}", f"DRIVERS={folder}/drivers",
            f"PROGRAM={folder / program}", "nice", "sh", "-ec", command, cwd=source)

    shutil.rmtree(folder, ignore_errors=True)
    source.mkdir(parents=True)
    shutil.copytree(DRIVERS, folder / "drivers")
    run("tar", "-xf", fetch(case.package), "--strip-components=1", "-C", source)
    shell(case.prepare)
    shell(case.build, case.original_flags, "original")
    if case.edit:
        apply(case.edit, source)
    shell(case.build, case.undone_flags, "undone")
    stamp.write_text(recipe)


def arguments_of(case: Case, folder: Path) -> list[str]:
    words = [string.Template(word).substitute(INPUTS=CACHE / "inputs", DRIVERS=folder / "drivers")
             for word in shlex.split(case.arguments)]
    for path in map(Path, words):
        if path.parent == CACHE / "inputs":
            provide(path)
    return words
