"""The installed files, the .deb and bash completion."""

import os
import re
import shutil

from tests.support.harness import ROOT, SANITIZED, UNSKID, Case, needs_x86

LISTING = " 0.0 : 1000: lock addq $1,(%rdi)\n99.8 : 1005: sub $1,%eax\n 0.2 : 1008: jne 1000\n"
FILES = ("bin/unskid", "share/man/man1/unskid.1", "share/bash-completion/completions/unskid",
         "share/doc/unskid/commands.md")


class Package(Case):
    def need(self, *programs):
        for program in programs:
            if not shutil.which(program):
                self.skipTest(f"{program} is not installed")

    def unpack_deb(self):
        self.need("dpkg-deb", "dpkg-shlibdeps")
        if SANITIZED:
            self.skipTest("a sanitized build is not packaged")
        self.run_command("cpack", "--config", UNSKID.parent / "CPackConfig.cmake", "-B", self.dir)
        (deb,) = self.dir.glob("unskid_*.deb")
        self.run_command("dpkg-deb", "-x", deb, "root")
        return deb

    def test_an_installed_binary_may_be_moved(self):
        self.run_command("cmake", "--install", UNSKID.parent, "--prefix", self.dir / "prefix")
        for name in FILES:
            self.assertTrue((self.dir / "prefix" / name).is_file(), name)
        (self.dir / "prefix/bin/unskid").rename(self.dir / "moved")
        shutil.rmtree(self.dir / "prefix")
        page = self.run_command("./moved", "report", "--format", "html", "-", input=LISTING).stdout
        self.assertIn("class CodePane", page)

    def test_the_deb_holds_the_files_and_names_its_libraries(self):
        depends = self.run_command("dpkg-deb", "-f", self.unpack_deb(), "Depends").stdout
        for library in ("libc6", "libglib2.0", "libzydis", "libdw", "libsqlite3", "libprotobuf-c"):
            self.assertIn(library, depends)
        for name in FILES:
            self.assertTrue((self.dir / "root/usr" / name).is_file(), name)
        program = (self.dir / "root/usr/bin/unskid").read_bytes()
        self.assertFalse(bytes(ROOT / "src/view/html") in program, "the page must be embedded")

    @needs_x86
    def test_the_deb_does_the_main_job(self):
        self.unpack_deb()
        program = self.compile(ROOT / "examples/lookup.c")
        done = self.run_command("root/usr/bin/unskid", "run", "--", program, status=None)
        if done.returncode == 125:
            self.skipTest(f"this host cannot record: {done.stderr}")
        self.assertRegex(done.stderr, r"\n1\. .* lookup\.c:\d+\n")

    def test_the_static_binary_needs_no_other_file(self):
        static = UNSKID.with_name("unskid-static")
        if not static.exists() or static.stat().st_mtime < UNSKID.stat().st_mtime:
            self.skipTest("./dev package makes the self-contained binary")
        shutil.copy(static, self.dir)
        if self.run_command("unshare", "-r", "true", status=None).returncode:
            self.skipTest("this host has no user namespaces")
        done = self.run_command("unshare", "-r", "--root", self.dir, "/unskid-static", "report",
                                "-", input=LISTING)
        self.assertIn("locked instruction", done.stdout)

    def test_the_manual_has_every_option_and_no_other(self):
        commands = re.findall(r"^  ([a-z]+)  ", self.unskid("--help").stdout, re.MULTILINE)
        helps = "".join(self.unskid("help", command).stdout for command in commands)
        options = set(re.findall(r"^  (?:-., )?(--[a-z-]+)", helps, re.MULTILINE)) - {"--help"}
        manual = (ROOT / "packaging/unskid.1").read_text().replace("\\-", "-")
        described = set(re.findall(r"^\.TP\n.*?(--[a-z-]+)", manual, re.MULTILINE))
        self.assertLessEqual(options, described)
        if "run" in commands:
            self.assertEqual(options, described)

    def test_the_manual_renders_cleanly(self):
        self.need("man")
        done = self.run_command("man", "--warnings", "-l", ROOT / "packaging/unskid.1")
        self.assertEqual(done.stderr, "")
        if "minimized" in done.stdout:
            self.skipTest("man is only a stand-in on this host")
        self.assertIn("EXIT STATUS", done.stdout)


class Completion(Case):
    def complete(self, *words):
        script = ('. "$0"; COMP_WORDS=("$@"); COMP_CWORD=$(($# - 1)); '
                  '_unskid "$1" "${@: -1}" "${@: -2:1}"; echo "${COMPREPLY[*]}"')
        return self.run_command("bash", "-c", script, ROOT / "packaging/unskid.bash", UNSKID,
                                *words, env={"PATH": os.environ["PATH"]}).stdout.split()

    def test_commands_options_and_values(self):
        self.assertEqual(self.complete("ann"), ["annotate"])
        self.assertEqual(self.complete("report", "--f"), ["--format", "--findings", "--function"])
        self.assertEqual(self.complete("report", "--format", "c"), ["csv", "callgrind"])
        self.assertEqual(self.complete("report", "--by", "=", "l"), ["line", "loop"])
        self.assertEqual(self.complete("diff", "--format", ""), ["text", "json"])

    @needs_x86
    def test_record_options(self):
        self.assertEqual(self.complete("run", "--prove-a"), ["--prove-at"])
        self.assertEqual(self.complete("record", "--call"), ["--call-stacks"])
        self.assertEqual(self.complete("record", "-e", "cy"), ["cycles"])

    def test_after_the_dashes_comes_a_program_and_then_files(self):
        self.assertIn("bash", self.complete("run", "--", "bas"))
        self.assertEqual(self.complete("run", "--", "ls", "--f"), [])
