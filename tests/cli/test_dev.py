"""./dev refuses a release that is too old before it installs anything."""

import os
import shutil

from tests.support.harness import ROOT, Case

# Stand-ins for a system on which nothing is installed, and whose mirror has these versions.
TOOLS = {
    "dpkg-query": "exit 1",
    "sudo": 'exec "$@"',
    "apt-get": 'echo "$*" >>"$LOG"',
    "cmake": "",
    "apt-cache": 'case $2 in libzydis-dev) v=$ZYDIS;; libglib2.0-dev) v=$GLIB;; *) v=3.22;; esac\n'
                 'printf "%s:\\n  Installed: (none)\\n  Candidate: %s\\n" "$2" "$v"',
}


class OldRelease(Case):
    def build(self, zydis, glib, status):
        if not shutil.which("dpkg"):
            self.skipTest("this is not Debian or Ubuntu")
        for name, script in TOOLS.items():
            (self.dir / name).write_text(f"#!/bin/sh\n{script}\n")
            (self.dir / name).chmod(0o755)
        env = {"PATH": f"{self.dir}:{os.environ['PATH']}", "LOG": str(self.dir / "log"),
               "ZYDIS": zydis, "GLIB": glib}
        done = self.run_command(ROOT / "dev", "build", env=env, status=status)
        return done.stderr, (self.dir / "log").read_text()

    def test_nothing_is_installed_where_the_libraries_are_too_old(self):
        said, apt_commands = self.build("3.2.1-1", "2.72.4-0ubuntu2", status=1)
        self.assertRegex(said, r"libzydis-dev 4 or later.* 3\.2\.1")
        self.assertRegex(said, r"libglib2\.0-dev 2\.74 or later.* 2\.72\.4")
        self.assertIn("Debian 12", said)
        self.assertNotIn("install", apt_commands)

    def test_nor_where_one_does_not_exist(self):
        said, apt_commands = self.build("(none)", "2.74.6-2", status=1)
        self.assertRegex(said, "libzydis-dev 4 or later.* none")
        self.assertNotIn("install", apt_commands)

    def test_a_new_enough_release_gets_its_packages(self):
        self.assertRegex(self.build("4.0.0-1", "2.74.6-2", status=0)[1], "install .*libzydis-dev")
