"""Hosts that refuse, programs that cannot run and files that cannot be written."""

import json
import os
import resource
import shutil

from tests.support.harness import UNSKID
from tests.support.recorder import RecorderCase, refusal_of, share_of


class Refusals(RecorderCase):
    def refusing(self, calls, *words, **options):
        # LeakSanitizer needs ptrace too.
        return self.run_command(self.compile("refuse.c"), calls, UNSKID, "record", *words, "--",
                                self.compile("chores.c"), "first=200", **options,
                                env={**os.environ, "ASAN_OPTIONS": "detect_leaks=0"})

    def need_perf(self):
        if refusal := refusal_of("perf"):
            self.skipTest(refusal)

    def test_without_perf_it_says_so_and_gives_the_same_answer(self):
        for calls in "perf", "kill,perf":
            self.assertRegex(self.refusing(calls).stderr, "^unskid: sampling with ptrace")
            self.assertGreater(share_of(self.report(), function="spin", evidence="traced"), 0.5)

    def test_asking_for_a_refused_sampler_is_an_error(self):
        self.assertIn("seccomp", self.refusing("perf", "--sampler", "perf", status=125).stderr)
        self.assertIn("seccomp", self.refusing("ptrace", "--sampler", "ptrace", status=125).stderr)

    def test_without_ptrace_it_records_samples_and_says_what_is_lost(self):
        self.need_perf()
        for calls in "ptrace", "kill,ptrace":
            self.assertRegex(self.refusing(calls).stderr, "ptrace is refused.*no trace windows")
            self.assertGreater(share_of(self.report(), function="spin", evidence="inferred"), 0.5)

    def test_without_either_the_program_does_not_start(self):
        done = self.refusing("perf,ptrace", status=125)
        self.assertRegex(done.stderr, "cannot sample with perf .* or with ptrace")
        self.assertEqual(done.stdout, "")

    def test_kernel_time_that_cannot_be_seen_is_unattributed(self):
        self.need_perf()
        unskid, user = self.as_ordinary_user()
        done = self.run_command(unskid, "record", "--sampler", "perf", "--no-trace", "--",
                                self.compile("chores.c"), "first=100", "calls=300", status=None,
                                **user)
        if "only user code" not in done.stderr:
            self.skipTest("perf is not limited to user code here")
        self.assertGreater(self.report()["unattributed_share"], 0.5)

    def test_a_hardware_event_is_sampled_or_its_absence_explained(self):
        self.need_perf()
        done = self.unskid("record", "-e", "cycles", "--", self.compile("chores.c"), "first=200",
                           status=None)
        if done.returncode:
            self.assertEqual((done.returncode, done.stdout), (125, ""))
            self.assertRegex(done.stderr, "cannot sample 'cycles': .*counters")
        else:
            self.assertGreater(share_of(self.report(), function="spin"), 0.5)

    def test_several_events_keep_their_own_samples(self):
        self.need_perf()
        self.unskid("record", "-e", "cpu-clock,page-faults", "--", self.compile("chores.c"),
                    "first=300", "faults=100")
        self.assertEqual(self.report()["findings"][0]["cause"], "latency")
        self.assertGreater(share_of(self.report("--event", "page-faults"), function="touch"), 0.5)


class Programs(RecorderCase):
    def test_one_that_cannot_start_leaves_the_old_recording(self):
        (self.dir / "unskid.data").write_text("old")
        (self.dir / "plain").write_text("")
        (self.dir / "script").write_text("#!/no/such/shell\n")
        (self.dir / "script").chmod(0o755)
        for program, status, message in [("./absent", 127, "cannot find the program ./absent"),
                                         ("plain", 127, "did you mean ./plain"),
                                         ("./script", 127, "interpreter is missing"),
                                         ("./plain", 126, "Permission denied"),
                                         ("/", 126, "it is a folder")]:
            self.assertIn(message, self.record("--", program, status=status).stderr)
        self.assertEqual((self.dir / "unskid.data").read_text(), "old")
        self.record("true")
        self.assertEqual((self.dir / "unskid.data.old").read_text(), "old")

    def test_one_that_exits_at_once_or_only_waits_gets_a_warning(self):
        self.assertRegex(self.unskid("run", "true").stderr, "no samples|Only [0-9]+ sample")
        self.assertIn("mostly waited", self.unskid("run", "sleep", "0.5").stderr)

    def test_a_delay_that_outlasts_it_is_named(self):
        self.assertIn("before --delay was over", self.record("--delay", "999", "true").stderr)

    def test_a_setuid_one_is_refused(self):
        if os.geteuid() or os.statvfs(self.dir).f_flag & os.ST_NOSUID:
            self.skipTest("cannot make a setuid program")
        if "NoNewPrivs:\t1" in self.run_command("cat", "/proc/self/status").stdout:
            self.skipTest("setuid has no effect here")
        unskid, user = self.as_ordinary_user()
        os.chmod(shutil.copy("/bin/true", self.dir), 0o4755)
        self.assertRegex(self.run_command(unskid, "record", "./true", status=125, **user).stderr,
                         "setuid.*sudo")
        self.assertRegex(self.run_command(unskid, "record", "env", "./true", **user).stderr,
                         "true is setuid.*sudo")

    def test_a_32_bit_one_runs_and_is_named(self):
        (self.dir / "old.s").write_text("_start: mov $1, %eax; mov $7, %ebx; int $0x80\n")
        self.run_command("sh", "-ec", "as --32 old.s -o old.o; ld -m elf_i386 old.o -o old")
        if self.run_command("sh", "-c", "./old", status=None).returncode != 7:
            self.skipTest("the kernel runs no 32-bit programs")
        self.assertIn("old is a 32-bit program", self.record("./old", status=7).stderr)

    def test_bad_options_are_named_before_it_starts(self):
        for words, message in [(["-F", "0"], "-F"), (["--delay", "1,5"], "seconds"),
                               (["-e", "cycels"], "no event 'cycels'"), (["-p", "1"], "not both"),
                               (["--max-pause", "0"], "milliseconds"),
                               (["--max-pause", "5", "--prove"], "cannot go with --max-pause"),
                               (["--duration", "1"], "needs -p"), (["-o", "no/x"], "no/x"),
                               (["--format", "xml"], "--format"), (["--output", "no/x"], "no/x"),
                               (["--format", "html", "-o", "x.html"], "use --output x.html"),
                               (["--sampler", "ptrace", "-e", "cycles"], "only cpu-clock")]:
            done = self.unskid("run", *words, "--", "echo", "ran", status=125)
            self.assertIn(message, done.stderr)
            self.assertEqual(done.stdout, "")


class Files(RecorderCase):
    def test_run_reports_what_report_does_after_the_program_is_gone(self):
        chores = self.compile("chores.c")
        done = self.unskid("run", "--format", "json", "--", chores, "first=200")
        chores.unlink()
        self.assertEqual(done.stdout, "done\n")
        self.assertEqual(json.loads(done.stderr), self.report())

    def test_when_the_file_cannot_grow_the_program_ends_and_the_start_opens(self):
        self.record("true")
        limit = (self.dir / "unskid.data").stat().st_size * 2
        done = self.record("-g", "--no-trace", "--", "python3", "-c",
                           "import time\nwhile time.process_time() < 2: str(7 ** 999).split('1')\n"
                           "print('done')", status=125,
                           preexec_fn=lambda: resource.setrlimit(resource.RLIMIT_FSIZE,
                                                                 (limit, limit)))
        self.assertEqual(done.stdout, "done\n")
        self.assertRegex(done.stderr, "unskid.data.*too large")
        self.assertIn("unfinished", " ".join(self.report()["warnings"]))
