"""Programs that use ptrace themselves: debuggers, and those built with a leak checker."""

import shutil

from tests.support.recorder import RecorderCase, share_of


class WithPtrace(RecorderCase):
    def test_a_child_can_be_traced_by_asking_or_by_being_attached_to(self):
        for habit in "traceme", "attach":
            done = self.record("--", self.compile("habits.c"), habit)
            self.assertEqual(done.stdout, "undisturbed\n")
            self.assertRegex(done.stderr, "ptrace.*--sampler perf --no-trace")

    def test_gdb_runs_a_program(self):
        if not shutil.which("gdb"):
            self.skipTest("needs gdb")
        done = self.record("--", "gdb", "-nx", "-batch", "-ex", "run", "/bin/true")
        self.assertIn("exited normally", done.stdout)

    def build_sanitized(self, kind):
        leaker = self.compile("leaker.c", f"-fsanitize={kind}")
        if self.run_command(leaker, status=None).returncode != 7:
            self.skipTest("LeakSanitizer does not work on this host")
        return leaker

    def test_a_sanitized_build_keeps_its_output_status_and_leak_report(self):
        for kind in "address", "leak":
            leaker = self.build_sanitized(kind)
            for words in [], ["leak"]:
                native = self.run_command(leaker, *words, status=None)
                done = self.record("--", leaker, *words, status=native.returncode)
                self.assertEqual(done.stdout, native.stdout)
                self.assertEqual("detected memory leaks" in done.stderr, bool(words))
            self.assertGreater(share_of(self.report(), function="spin", evidence="traced"), 0.1)

    def test_so_does_a_child_with_a_preloaded_sanitizer(self):
        self.build_sanitized("leak")
        library = self.run_command("gcc", "-print-file-name=liblsan.so").stdout.strip()
        done = self.record("--", "sh", "-c", f"LD_PRELOAD={library} $0; echo $?",
                           self.compile("leaker.c"))
        self.assertEqual(done.stdout, "buffered\n7\n")


class WithPerf(WithPtrace):
    sampler = "perf"

    def test_a_busy_child_is_traced_after_a_flood_of_short_ones(self):
        report = self.profile("--", self.compile("chores.c"), "brood=1500")
        self.assertGreater(share_of(report, function="spin", evidence="traced"), 0.1)
