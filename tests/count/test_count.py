"""A counted program behaves as it does alone, and its instructions are counted exactly."""

import os
import re
import shutil
import signal
import struct
import subprocess
import time
from pathlib import Path

from tests.support.count_case import CountCase
from tests.support.harness import ROOT, TIMEOUT_S, UNSKID


def behaviour(output):
    """How often a loop ran may depend on timing."""
    return re.sub(r"(?m)^(ran in_(?:tangle|handler)) \d{3,}$", r"\1", output)


class Corners(CountCase):
    def check(self, corner, *flags, source="count_corners.c", status=0):
        self.binary = self.compile_once(source, *flags)
        alone = self.run_command(self.binary, corner, status=None)
        done, report = self.count(self.binary, corner, status=status)
        self.assertEqual(behaviour(done.stdout), behaviour(alone.stdout))
        self.assertEqual(alone.returncode, 0 if status == 125 else status)
        for label, times in re.findall(r"(?m)^ran (\w+) (\d+)$", done.stdout):
            self.assertEqual(self.executions(report, label), int(times), label)
        return done, report

    def executions(self, report, label):
        row = self.own_instructions(report, self.binary).get(self.labels(self.binary)[label])
        return row["executions"] if row else 0

    def test_threads_lose_no_count(self):
        _, report = self.check("threads")
        self.assertEqual((report["counts"]["threads"], report["counts"]["processes"]), (41, 1))

    def test_signals_at_any_instruction(self):
        for flags in [], ["-no-pie"]:
            done, _ = self.check("signals", *flags)
            self.assertIn("right: 1", done.stdout)

    def test_hot_paths_are_counted_exactly_when_their_guesses_fail(self):
        for flags in [], ["-no-pie"]:
            binary = self.compile_once("count_paths.c", *flags)
            done, report = self.count(binary)
            usual, redirected, detoured, value = map(int, done.stdout.split())
            total = usual + redirected + detoured
            rows, labels = self.own_instructions(report, binary), self.labels(binary)
            expected = {"at_call": (total, total), "at_stub": (total, total),
                        "at_test": (total, total - detoured),
                        "after_call": (total - detoured, total - detoured),
                        "add_two": (usual, 0), "add_two_again": (total - usual, 0)}

            self.assertEqual(value, 14 * total + 10 * detoured)
            for label, counts in expected.items():
                row = rows[labels[label]]
                self.assertEqual((row["executions"], row["taken_branches"]), counts, label)

    def test_handlers_see_the_original_address_and_can_skip_retry_or_leave(self):
        done, _ = self.check("faults")
        self.assertTrue(done.stdout.startswith("1 1\n1 1\n7\nleft at 0x8\n"), done.stdout)

    def test_a_program_keeps_its_sigtrap_handler_and_mask(self):
        done, _ = self.check("own_traps")
        self.assertEqual(done.stdout, "blocked: 1\nran in_handler 4\n")

    def test_fork_spawn_and_exec_from_a_thread(self):
        _, report = self.check("family")
        self.assertEqual(report["counts"]["processes"], 4)

    def test_threads_that_exit_ends_are_counted_to_their_last_instruction(self):
        _, report = self.check("abrupt_exit")
        spins, = struct.unpack("q", (self.dir / "spins").read_bytes())
        self.assertEqual(self.executions(report, "spin_first"), spins)

    def test_exceptions(self):
        done, _ = self.check("", source="count_throw.cc")
        self.assertIn("ran in_destructor 500", done.stdout)

    def test_a_library_loaded_in_the_place_of_another(self):
        for number, name in enumerate(["one", "two"], 1):
            (self.dir / "answer.c").write_text(f"int answer(void) {{ return {number}; }}")
            self.compile(self.dir / "answer.c", "-shared", "-fPIC", name=f"{name}.so")
        _, report = self.check("reload")
        self.assertEqual({(Path(row["object"]).name, row["text"], row["executions"])
                          for row in report["instructions"]
                          if row["function"] == "answer" and row["text"] != "ret"
                          and row["text"] != "endbr64"},
                         {("one.so", "mov eax, 0x1", 3), ("two.so", "mov eax, 0x2", 3)})

    def test_rewritten_code(self):
        _, report = self.check("rewrite")
        times = {}
        for row in report["instructions"]:
            if not os.path.isfile(row["object"]) and row["text"].startswith("mov eax, 0x"):
                value = int(row["text"].split()[-1], 16)
                times[value] = times.get(value, 0) + row["executions"]
        self.assertEqual(times, {value: 6 + (1 <= value <= 5) for value in range(10)})

    def test_a_thread_inside_a_hot_path_calls_the_code_that_replaced_its_callee(self):
        done, _ = self.check("replace_in_flight")
        self.assertEqual(done.stdout, "2\n")

    def test_generated_code_with_alignment_checks_on(self):
        self.assertEqual(self.check("alignment_check")[0].stdout, "42\n" * 16)

    def test_data_beside_generated_code_does_not_use_up_the_room(self):
        self.check("data_beside_code")

    def test_the_heap_of_a_fixed_executable_grows_past_2_gib(self):
        self.check("large_heap", "-no-pie")

    def test_fast_timers_let_the_program_get_on(self):
        self.assertIn("kept time: 1", self.check("fast_timers")[0].stdout)

    def test_code_changed_through_proc_is_refused(self):
        if self.run_command(self.compile_once("count_corners.c"), "patch_unseen").stdout != "1\n":
            self.skipTest("this kernel does not let a process write its own code")
        done, report = self.check("patch_unseen", status=125)
        self.assertIn("/proc/PID/mem", done.stderr)
        self.assertFalse(report["counts"]["complete"])

    def test_avx512(self):
        if "avx512f" not in Path("/proc/cpuinfo").read_text():
            self.skipTest("needs AVX-512")
        self.check("wide")

    def test_ignored_signals_cut_no_call_short(self):
        done, _ = self.check("undisturbed")
        self.assertEqual(done.stdout, "0\n1048576\n")

    def test_an_instruction_that_cannot_be_translated_runs_in_place(self):
        self.check("untranslatable")

    def test_a_static_program(self):
        self.check("family", "-static")

    def test_a_crash_names_the_original_address_and_keeps_the_counts(self):
        _, report = self.check("crash", status=-signal.SIGSEGV)
        address = self.labels(self.binary)["at_crash"]
        self.assertRegex(" ".join(report["warnings"]), rf"Segmentation fault\) at {address} in ")

    def test_a_program_that_cannot_be_counted_runs_on(self):
        done, report = self.check("use_gs", status=125)
        self.assertEqual(done.stdout, "42\n")
        self.assertIn("gs segment", done.stderr)
        self.assertGreater(report["counts"]["executions"], 0)

    def test_a_program_that_hides_its_mappings_runs_on(self):
        if os.geteuid() == 0:
            self.skipTest("nothing is hidden from root")
        self.assertIn("hidden its mappings", self.check("hide", status=125)[0].stderr)


class RealPrograms(CountCase):
    def same(self, *command, status=0):
        if not shutil.which(command[0]):
            self.skipTest(f"needs {command[0]}")
        options = {"status": status, "encoding": "latin-1"}
        alone = self.run_command(*command, **options)
        done = self.unskid("count", "--output", "report.txt", "--", *command, **options)
        self.assertEqual((done.stdout, done.stderr), (alone.stdout, alone.stderr))
        self.assertTrue(alone.stdout)

    def test_sqlite3(self):
        self.same("sqlite3", ":memory:", "with recursive n(i) as (select 1 union all select i + 1 "
                  "from n limit 20000) select i % 7, sum(i), max(hex(i)) from n group by 1")

    def test_zstd_with_threads(self):
        (self.dir / "numbers").write_text("".join(f"{i * i}\n" for i in range(700_000)))
        self.same("zstd", "-T2", "-1", "-c", "numbers")

    def test_python3(self):
        self.same("/usr/bin/python3", "-c", "import json, sys; "
                  "print(json.dumps(sorted(map(str, range(999))))); sys.exit(3)", status=3)

    def test_gcc(self):
        (self.dir / "f.c").write_text(
            "int f(int *a, int n) { return n ? *a + f(a + 1, n - 1) : 0; }")
        self.same("gcc", "-O2", "-S", "-o", "-", "f.c")

    def test_java_with_its_compilers_and_collector(self):
        if not shutil.which("javac"):
            self.skipTest("needs javac")
        self.run_command("javac", "-d", ".", ROOT / "tests/programs/Churn.java")
        self.same("java", "-Xmx24m", "Churn")

    def test_a_pipeline(self):
        self.same("sh", "-c", "seq 20000 | sort -r | head -n 3; echo no >&2; exit 7", status=7)


class Habits(CountCase):
    def test_a_missing_program(self):
        self.assertIn("no-such-program", self.unskid("count", "no-such-program", status=127).stderr)

    def test_tables_that_need_samples_are_refused(self):
        self.unskid("count", "-o", "data", "true")
        for kind in "cause", "thread":
            done = self.unskid("count", "--by", kind, "echo", "ran", status=125)
            self.assertEqual(done.stdout, "")
            for done in done, self.unskid("report", "--by", kind, "data", status=1):
                self.assertIn(f"--by {kind} needs samples", done.stderr)

    def test_system_calls_have_the_names_that_the_program_called(self):
        text = self.unskid("count", self.compile_once("count_corners.c"), "large_heap").stderr
        self.assertRegex(text, r"System calls: \d+\n +\d+  brk\(\)  libc")
        lines = self.unskid("count", "--by", "line", "--top", 9999, "true").stderr
        self.assertNotIn("__GI_", lines)

    def test_a_background_process_is_let_go(self):
        script = "(while [ ! -e go ]; do sleep 0.05; done; echo alive) > left 2>&1 &"
        _, report = self.count("sh", "-c", script)
        self.assertIn("left other processes running", " ".join(report["warnings"]))
        (self.dir / "go").touch()
        deadline = time.monotonic() + TIMEOUT_S
        while not (self.dir / "left").exists() or not (self.dir / "left").read_text():
            self.assertLess(time.monotonic(), deadline)
            time.sleep(0.05)
        self.assertEqual((self.dir / "left").read_text(), "alive\n")

    def test_a_signal_to_unskid_reaches_the_program(self):
        with subprocess.Popen([UNSKID, "count", "sh", "-c", "echo up; read line"], text=True,
                              stdin=subprocess.PIPE, stdout=subprocess.PIPE,
                              stderr=subprocess.PIPE) as process:
            process.stdout.readline()
            process.terminate()
            self.assertEqual(process.wait(TIMEOUT_S), -signal.SIGTERM)
            self.assertIn("Ledger", process.stderr.read())

    def test_stopping_and_continuing(self):
        script = ("(until grep -q '^State:.[Tt]' /proc/$$/status && [ -e stopping ];"
                  " do sleep 0.1; done; echo waking;"
                  " while kill -CONT $$ && [ ! -e awake ]; do sleep 0.1; done) &"
                  " : > stopping; kill -STOP $$; : > awake; wait; echo awake")
        self.assertEqual(self.count("sh", "-c", script)[0].stdout, "waking\nawake\n")

    def test_a_seccomp_filter_ends_the_counting_and_not_the_program(self):
        done, _ = self.count(self.compile_once("refuse.c"), "perf", "echo", "safe", status=125)
        self.assertEqual(done.stdout, "safe\n")
        self.assertIn("seccomp", done.stderr)

    def test_without_perf_there_is_only_a_total_of_faults(self):
        self.run_command(self.compile_once("refuse.c"), "perf",
                         UNSKID, "count", "-o", "data", "true")
        counts = self.report("data")["counts"]
        self.assertIsNone(counts["page_faults"])
        self.assertGreater(counts["page_faults_with_overhead"], 0)

    def test_without_ptrace_the_program_does_not_run(self):
        done = self.run_command(self.compile_once("refuse.c"), "ptrace",
                                UNSKID, "count", "echo", "ran", status=125,
                                env={**os.environ, "ASAN_OPTIONS": "detect_leaks=0"})
        self.assertEqual(done.stdout, "")
        self.assertIn("needs ptrace", done.stderr)
