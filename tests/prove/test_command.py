"""--prove and --prove-at, from the command line to each view."""

import csv
import io

from tests.support.harness import ROOT, SANITIZED, TIMEOUT_S
from tests.support.recorder import RecorderCase

LINES = (ROOT / "tests/programs/suspects.c").read_text().splitlines()
PROVE = ["--prove", "--prove-time", 60 if SANITIZED else 10]


def line_of(mark):
    return next(f"suspects.c:{number}" for number, line in enumerate(LINES, 1)
                if line.endswith(mark))


def finding_at(report, location):
    (finding,) = [each for each in report["findings"]
                  if any(one["location"] == location for one in each["experiments"])]
    return finding


class Prove(RecorderCase):
    def prove(self, *options, arguments=(), flags=()):
        done = self.record(*options, "--", self.compile("suspects.c", *flags), *arguments, status=3)
        self.assertEqual(done.stdout, "done\n")
        return self.report()

    def assert_measured(self, finding, text):
        self.assertRegex(finding["instructions"][0]["text"], text)
        if "The timings were too noisy." in finding["verdict"]:
            self.skipTest("this host is too noisy")
        self.assertEqual(finding["evidence"], "measured", finding["verdict"])

    def test_an_ordinary_user_can_test_a_program_with_threads(self):
        unskid, user = self.as_ordinary_user()
        self.run_command(unskid, "record", *PROVE, "--", self.compile("chores.c"), "beside=500",
                         **user)
        self.assert_measured(self.report()["findings"][0], "^imul")

    def test_a_running_process_is_tested_and_goes_on(self):
        server = self.start(self.compile("chores.c"), "ready", "serve=1")
        self.record(*PROVE, "-p", int(server.stdout.readline()), "--duration", "1")
        self.assertEqual(server.communicate(timeout=TIMEOUT_S)[0], "done\n")
        self.assert_measured(self.report()["findings"][0], "^imul")

    def test_the_leading_finding_is_measured_in_every_view(self):
        first = self.prove(*PROVE)["findings"][0]
        self.assert_measured(first, "^div")
        saving = first["saving"]
        # The divide is over four fifths of its chain on any x86 core.
        self.assertGreater(saving["low"] + saving["high"], first["share"] / 2, saving)
        self.assertIs(first["acquitted"], False)
        self.assertGreater(saving["executions"], 1000)
        self.assertEqual(first["experiments"][0]["saving"], saving)
        self.assertEqual(saving["variant"], "this instruction made cheap")

        self.assertRegex(self.unskid("report").stdout, r"\(measured\)[^#]*Measured: ")
        self.assertIn(first["verdict"], self.unskid("report", "--format", "html").stdout)
        row = next(csv.DictReader(io.StringIO(self.unskid("report", "--format", "csv").stdout)))
        self.assertAlmostEqual(float(row["saving_high"]), saving["high"], places=5)
        self.assertIsNone(self.report("--thread", "suspects")["findings"][0]["saving"])

    def test_each_form_of_location_gets_a_finding(self):
        hot = self.prove()["findings"][0]["instructions"][0]
        start = next(line.split()[0] for line in self.run_command("nm", "suspects").stdout
                     .splitlines() if line.endswith(" divide"))
        same = [line_of("HOT"), f"divide+{int(hot['address'], 16) - int(start, 16)}",
                f"suspects+{hot['address']}"]
        asked = [*same, line_of("COLD"), "nowhere.c:1"]
        report = self.prove(*(f"--prove-at={each}" for each in asked), "--prove-time", "1")
        for location in same:
            self.assertEqual(finding_at(report, location), report["findings"][0])
        self.assertIn("Nothing was tested at nowhere.c:1", " ".join(report["warnings"]))

        cold = finding_at(report, line_of("COLD"))
        self.assertRegex(cold["instructions"][0]["text"], "^imul")
        self.assertIn("Not measured" if cold["saving"] is None else "Measured",
                      self.unskid("report", "--top", "1").stdout.rpartition("imul")[2])
        for view in "html", "csv", "pprof", "callgrind":
            self.unskid("report", "--format", view, "--output", "out")
        self.unskid("annotate")
        self.unskid("diff", "unskid.data", "unskid.data")

    def test_a_function_that_never_ran_gets_a_finding_too(self):
        for location in line_of("IDLE"), "never_called+0":
            finding = finding_at(self.prove("--prove-at", location, "--prove-time", "1"), location)
            self.assertEqual((finding["share"], finding["saving"]), (0, None))
            self.assertEqual(finding["instructions"][0]["function"], "never_called")

    def test_a_linear_trace_needs_a_branch_that_holds_most_of_its_loop(self):
        for flags, variants in ([], 2), (["-DBUSY"], 1):
            self.record("--prove", "--prove-time", "1", "--", self.compile("coin.c", *flags))
            branch = next(each for each in self.report()["findings"]
                          if each["cause"] == "branch-miss")
            self.assertEqual(len(branch["experiments"]), variants, branch)

    def assert_hotspot_saves(self, hotspot, variant, least):
        if "The timings were too noisy." in hotspot["verdict"]:
            self.skipTest("this host is too noisy")
        self.assertRegex(hotspot["verdict"], f"^With {variant}")
        self.assertGreater(hotspot["saving"]["high"], least, hotspot["verdict"])
        self.assertIn(f"Measured: With {variant}", " ".join(self.unskid("report").stdout.split()))
        self.assertIn(hotspot["verdict"], self.unskid("report", "--format", "html").stdout)

    def test_a_line_of_cheap_instructions_is_tested_whole_and_not_acquitted_by_a_few(self):
        self.record(*PROVE, "--", self.compile("coin.c", "-DBUSY"))
        report = self.report()
        nops = next(each for each in report["findings"] if len(each["instructions"]) > 100)
        self.assertTrue(nops["experiments"])
        self.assertNotIn("Not worth fixing", nops["verdict"])
        line = next(each for each in report["hotspots"]
                    if each["line"] == nops["instructions"][0]["line"])
        self.assert_hotspot_saves(line, "the work of this source line removed", line["share"] / 2)

    def test_the_branches_of_one_loop_are_tested_together_once(self):
        self.record(*PROVE, "--", self.compile("coin.c", "-DTWICE"))
        variant = "this and the other branches in its loop predicted"
        (both,) = [each for each in self.report()["hotspots"]
                   if variant in (each["verdict"] or "")]
        self.assert_hotspot_saves(both, variant, both["share"] / 2)
        first = self.report()["hotspots"][0]
        self.assertTrue(first == both or first["share"] >= both["saving"]["low"], first)

    def test_two_tables_on_one_line_are_tested_apart_and_together_in_every_copy(self):
        self.record(*PROVE, "--", self.compile("two_tables.c"))
        report = self.report()
        first = report["findings"][0]
        self.assertEqual({each["symbol"] for each in first["instructions"]},
                         {"walk_here", "walk_there"})
        self.assertIn("this load served from cache",
                      [each["variant"] for each in first["experiments"]])
        for finding in report["findings"]:
            self.assertTrue(finding["experiments"] or finding["share"] < 0.1, finding)
        self.assertRegex(report["hotspots"][0]["verdict"], "other misses in its loop|too noisy")

    def test_the_misses_in_a_library_are_tested_together_where_the_call_has_no_line(self):
        self.record(*PROVE, "--", self.compile("compare_rows.c", "-g0"))
        report = self.report()
        first = report["hotspots"][0]
        self.assertNotIn("--prove can", first["explanation"])
        if sum(each["cause"].endswith("-miss") and each["share"] > 0.2
               for each in report["findings"]) < 2:
            self.skipTest("one of memcmp's loads has nearly all the blame on this host")
        self.assertRegex(first["verdict"], "other misses in its loop|too noisy")

    def test_a_small_branch_gets_no_credit_for_a_large_one_beside_it(self):
        self.record(*PROVE, "--", self.compile("coin.c", "-DSELDOM"))
        first, *others = self.report()["hotspots"]
        self.assertIn("branch-miss", first["causes"])
        self.assertTrue(any("branch-miss" in each["causes"] for each in others))
        for hotspot in others:
            self.assertNotIn("other branches", hotspot["verdict"] or "")

    def test_a_replay_survives_reading_the_clock(self):
        first = self.prove(*PROVE, flags=["-DCLOCKS"])["findings"][0]
        self.assert_measured(first, "^div")

    def test_calls_through_the_plt_are_tested_once_for_all(self):
        library = self.compile("stub_calls.c", "-shared", "-fPIC", name="libcalls.so")
        self.record(*PROVE, "--", self.compile("stub_calls.c", "-DMAIN", library))
        (bound,) = [each for finding in self.report()["findings"] for each in finding["experiments"]
                    if "bound directly" in (each["variant"] or "")]
        self.assertRegex(bound["text"], "^(call|jmp)")
        # Only a replay that computed the same results gets as far as these.
        self.assertRegex(bound["reason"] or "measured", "measured|too noisy|gained little")

    def test_kernel_time_has_no_experiment(self):
        report = self.prove("--prove", "--prove-time", "1", arguments=["/dev/../dev/../dev/null"])
        first = next(each for each in report["findings"] if each["cause"] == "syscall")
        self.assertIsNone(first["saving"])
        self.assertRegex(first["verdict"], "kernel.* upper bound")
        self.assertIsNotNone(first["advice"])

    def test_a_memory_cap_that_is_too_small_is_named(self):
        first = self.prove("--prove", "--prove-memory", "1", flags=["-DBALLAST"])["findings"][0]
        self.assertIsNone(first["saving"])
        self.assertIn("--prove-memory", first["verdict"])

    def test_bad_options_are_refused_before_the_program_runs(self):
        for options, message in [(["--prove-at", "probe"], "FILE:LINE"),
                                 (["--prove-at", "a.c:0"], "FILE:LINE"),
                                 (["--prove-at", "f+0xzz"], "FILE:LINE"),
                                 (["--prove", "--no-trace"], "--no-trace"),
                                 (["--prove", "--prove-time", "0"], "more than 0"),
                                 (["--prove-memory", "9"], "need --prove")]:
            done = self.record(*options, "--", "echo", "ran", status=None)
            self.assertIn(message, done.stderr)
            self.assertNotEqual(done.returncode, 0)
            self.assertEqual(done.stdout, "")
