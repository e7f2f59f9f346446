"""Samples reach the right code in every kind of program, with either sampler."""

import os
import shutil

from tests.support.harness import ROOT
from tests.support.recorder import RecorderCase, share_of, user_share_of

SOURCE = (ROOT / "tests/programs/chores.c").read_text().splitlines()


def line_of(comment):
    return next(number for number, line in enumerate(SOURCE, 1) if comment in line)


class WithPtrace(RecorderCase):
    def by(self, what, *words):
        rows = self.report("--by", what, *words)["rollup"]
        return {row["name"]: row["share"] for row in rows}

    def assert_mostly(self, report, **wanted):
        self.assertGreater(share_of(report, **wanted), 0.5, report["findings"][:3])

    def test_a_program_is_traced_however_it_is_linked(self):
        for flags in ["-pie"], ["-no-pie"], ["-static"]:
            chores = self.compile("chores.c", *flags)
            self.assert_mostly(self.profile("--", chores, "first=200"), cause="latency",
                               evidence="traced", function="spin", object=str(chores))

    def test_a_stripped_program_has_addresses_and_its_debug_file_gives_lines(self):
        chores = self.compile("chores.c")
        self.run_command("sh", "-ec", "objcopy --only-keep-debug chores chores.debug; strip chores")
        self.assert_mostly(self.profile("--", chores, "first=200"), function=None, line=None,
                           cause="latency")
        self.run_command("objcopy", "--add-gnu-debuglink=chores.debug", chores)
        self.assert_mostly(self.profile("--", chores, "first=200"), function="spin")

    def test_a_library_is_found_after_dlopen_and_dlclose(self):
        plugin = self.compile("chores.c", "-shared", "-fPIC", name="plugin.so")
        self.assert_mostly(self.profile("--", self.compile("chores.c"), "plugin=200"),
                           object=str(plugin), function="spin", evidence="traced")

    def test_the_vdso_has_code(self):
        report = self.profile("--", self.compile("chores.c"), "clocks=300")
        self.assertGreater(share_of(report, object="[vdso]", evidence="traced"), 0.05)

    def test_a_pipeline_is_followed_through_fork_and_exec(self):
        self.compile("chores.c")
        done = self.record("sh", "-c", "./chores first=200 | cat; exec ./chores second=200")
        self.assertEqual(done.stdout, "done\ndone\n")
        shares = self.by("function")
        self.assertGreater(min(shares["first"], shares["second"]), 0.3)

    def test_each_busy_thread_gets_samples_and_windows(self):
        self.record("--", self.compile("chores.c"), "beside=500")
        self.assertEqual(len(self.query("SELECT DISTINCT thread FROM windows")), 2)
        self.assertGreater(self.by("function", "--thread", "worker")["second"], 0.8)

    def assert_kernel_time_is_placed(self, report):
        self.assertGreater(
            share_of(report, cause="page-fault", line=line_of("store that faults")), 0.1)
        self.assertGreater(share_of(report, cause="syscall", text="syscall"), 0.35)

    def test_kernel_time_goes_to_its_instruction(self):
        self.assert_kernel_time_is_placed(
            self.profile("--", self.compile("chores.c"), "faults=400", "calls=400"))

    def test_it_does_so_for_an_ordinary_user_too(self):
        unskid, user = self.as_ordinary_user()
        self.run_command(unskid, "record", "--sampler", self.sampler.replace("perf", "auto"), "--",
                         self.compile("chores.c"), "faults=400", "calls=400", **user)
        self.assert_kernel_time_is_placed(self.report())

    def test_a_culprit_in_a_library_names_its_caller(self):
        chores = self.compile("chores.c")
        for flags in [], ["-g", "--no-trace"]:
            finding = self.profile(*flags, "--", chores, "copies=300")["findings"][0]
            self.assertIn("libc", finding["instructions"][0]["object"])
            self.assertEqual(finding["callers"][0]["line"], line_of("call that copies"))

    def test_stacks_charge_a_library_to_its_caller_unless_they_are_turned_off(self):
        chores = self.compile("chores.c")
        hotspot = self.profile("--", chores, "copies=300")["hotspots"][0]
        self.assertEqual(hotspot["line"], line_of("call that copies"))
        hotspot = self.profile("--no-call-stacks", "--", chores, "copies=300")["hotspots"][0]
        self.assertEqual((hotspot["kind"], hotspot["line"]), ("library", None))

    def test_delay_leaves_out_the_start(self):
        self.compile("chores.c")
        self.record("--delay", "1", "sh", "-c", "./chores first=20; sleep 1.5; ./chores second=200")
        self.assertLess(self.by("function").get("first", 0), 0.05)
        self.assertFalse(self.query("SELECT id FROM windows WHERE time_ns < 9e8"))

    def test_no_trace_gives_inferred_findings(self):
        report = self.profile("--no-trace", "--", self.compile("chores.c"), "first=200")
        self.assert_mostly(report, evidence="inferred", function="spin")
        self.assertFalse(self.query("SELECT id FROM windows"))

    def test_a_thread_that_blocks_every_signal_is_still_profiled(self):
        self.assert_mostly(self.profile("--", self.compile("chores.c"), "deaf=500"),
                           function="spin", evidence="traced")

    def test_two_hundred_threads(self):
        report = self.profile("--", self.compile("chores.c"), "threads=200")
        self.assertGreater(user_share_of(report, function="spin"), 0.5)

    def test_timers_of_ended_threads_do_not_pile_up(self):
        done = self.record("--", self.compile("chores.c"), "relay=30")
        self.assertLessEqual(int(done.stdout.split()[0]), 3)

    def test_a_thousand_short_lived_children(self):
        report = self.profile("--", self.compile("chores.c"), "children=1000")
        self.assertGreater(user_share_of(report, function="spin"), 0.5)
        self.assertGreater(len(self.query("SELECT id FROM threads")), 50)

    def test_a_ten_gibibyte_heap(self):
        self.assert_mostly(self.profile("--", self.compile("chores.c"), "heap=10"),
                           function="heap", evidence="traced")

    def test_make_with_two_jobs(self):
        source = ROOT / "tests/programs/chores.c"
        (self.dir / "Makefile").write_text(
            f"all: a b\na b:\n\tgcc -O2 -D_GNU_SOURCE {source} -o $@")
        self.record("make", "-j2")
        self.assertEqual(self.run_command("./b").stdout, "done\n")
        self.assertTrue(any(name.endswith("cc1") for name in self.by("object")))

    def assert_churn_is_first(self):
        first = self.report()["findings"][0]
        self.assertEqual(first["evidence"], "traced")
        self.assertIn("churn", first["instructions"][0]["symbol"])

    def assert_profiles(self, compiler, source, *command):
        if not shutil.which(compiler):
            self.skipTest(f"needs {compiler}")
        self.run_command(compiler, *command, ROOT / "tests/programs" / source)
        self.assertEqual(self.record("./churn").stdout, self.run_command("./churn").stdout)
        self.assert_churn_is_first()

    def test_a_go_program(self):
        self.assert_profiles("go", "churn.go", "build", "-o", "churn")

    def test_a_rust_program(self):
        self.assert_profiles("rustc", "churn.rs", "-O", "-g", "-o", "churn")

    def test_code_that_node_generates_is_kept_and_named(self):
        if not shutil.which("node"):
            self.skipTest("needs node")
        done = self.record("node", "--perf-basic-prof", "-e", """
            function churn(x) { for (let i = 1e6; i; i--) x = Math.imul(x, x) + i | 0; return x }
            for (let x = 3; process.cpuUsage().user < 8e5;) x = churn(x);
            console.log(process.pid)""")
        os.remove(f"/tmp/perf-{int(done.stdout)}.map")
        self.assert_churn_is_first()


class WithPerf(WithPtrace):
    sampler = "perf"
