"""What reports say of a counted run, alone and beside a sampled one."""

import csv
import io
import json
import re
import shutil
import unittest

from bench.browser import open_chromium
from bench.callgrind import differences
from tests.support.count_case import CountCase
from tests.support.harness import UNSKID

KINDS = ["executions", "loads", "stores", "branches", "taken_branches", "system_calls"]
LENGTH = 1_000_000


class Shapes(CountCase):
    def test_what_counts_as_a_load_a_store_and_a_branch(self):
        binary = self.compile_once("count_shapes.c")
        rows, labels = self.own_instructions(self.count(binary)[1], binary), self.labels(binary)
        self.assertEqual({name: [rows[address][kind] for kind in KINDS]
                          for name, address in labels.items()
                          if name.startswith(("is_", "leaf"))}, {
            "is_push": [1, 0, 1, 0, 0, 0], "is_pop": [1, 1, 0, 0, 0, 0],
            "is_update": [1, 1, 1, 0, 0, 0], "is_locked": [1, 1, 1, 0, 0, 0],
            "is_push_memory": [1, 1, 1, 0, 0, 0], "is_lea": [1, 0, 0, 0, 0, 0],
            "is_copy": [1, 1, 1, 0, 0, 0], "is_compare": [1, 2, 0, 0, 0, 0],
            "is_prefetch": [1, 0, 0, 0, 0, 0], "is_nop": [1, 0, 0, 0, 0, 0],
            "is_call_memory": [1, 1, 1, 1, 1, 0], "leaf": [1, 1, 0, 1, 1, 0],
            "is_branch": [30_000, 0, 0, 30_000, 29_000, 0], "is_syscall": [1, 0, 0, 0, 0, 1]})

    def test_entries_and_iterations(self):
        _, report = self.count("--by", "loop", "--function", "shapes",
                               self.compile_once("count_shapes.c"))
        self.assertEqual([(row["entries"], row["iterations"]) for row in report["rollup"]],
                         [(1, 1000), (1000, 70_000), (1000, 30_000)])

    def test_callgrind_agrees(self):
        if not shutil.which("valgrind"):
            self.skipTest("needs valgrind")
        binary = self.compile_once("count_throw.cc")
        compared, different = differences([binary], binary, self.dir, UNSKID)
        self.assertEqual(different, {})
        self.assertGreater(compared, 50)


class ThreeArrays(CountCase):
    def setUp(self):
        super().setUp()
        self.binary = self.compile_once("three_arrays.c", "-O0", f"-DLENGTH={LENGTH}")

    def loop_by_hand(self):
        """From objdump: the loads and stores of the loop's body, and those of its test."""
        listing = self.run_command("objdump", "-d", "--no-show-raw-insn", "--disassemble=main",
                                   self.binary).stdout
        rows = re.findall(r"(?m)^ *([0-9a-f]+):\t(\w+) *([^#<\n]*)", listing)
        test, start = (next(row[2].strip() for row in rows if row[1] == name)
                       for name in ("jmp", "jle"))
        loads = stores = 0
        for address, mnemonic, operands in rows:
            times = LENGTH + (int(address, 16) >= int(test, 16))
            if mnemonic == "jle":
                return loads, stores
            if int(address, 16) >= int(start, 16) and "(" in operands and mnemonic != "lea":
                writes = operands.strip().endswith(")") and not mnemonic.startswith("cmp")
                stores += times * writes
                loads += times * (not writes or mnemonic.startswith("add"))

    def test_the_ledger_adds_up(self):
        _, report = self.count(self.binary)
        loop, *rest = report["ledger"]
        self.assertEqual((loop["loads"], loop["stores"]), self.loop_by_hand())
        self.assertEqual([row["part"] for row in rest],
                         ["program", "libraries", "start-up", "exit"])
        self.assertLess(rest[0]["executions"], 100)
        self.assertGreater(rest[2]["executions"], 10_000)
        self.assertGreater(rest[3]["executions"], 100)
        for kind in KINDS:
            self.assertEqual(sum(row[kind] for row in report["ledger"]), report["counts"][kind])
            self.assertEqual(sum(row[kind] for row in report["instructions"]),
                             report["counts"][kind])

    def test_page_faults_are_on_three_instructions(self):
        _, report = self.count(self.binary)
        if report["counts"]["page_faults"] is None:
            self.skipTest("needs perf events")
        faults = [row["page_faults"] for row in self.own_instructions(report, self.binary).values()
                  if row["line"] == 11 and row["page_faults"]]
        self.assertEqual(len(faults), 3)
        self.assertLessEqual(max(faults), LENGTH * 8 // 4096 + 2)

    def test_the_difference_from_perf_stat(self):
        (self.dir / "stat").write_text(" Performance counter stats for 'system wide':\n\n"
                                       "  7.177.995  r81d0:u  (50,00%)\n  2.660.167  r82d0\n"
                                       "  12  r1234\n  what is this\n  5 instructions:k\n")
        _, report = self.count("--observed", "stat", "--once", "-o", "data", self.binary)
        loads, stores, unknown, kernel = report["observed"]
        exact = report["counts"]["loads"]
        self.assertEqual((loads["observed"], loads["exact"], loads["difference"]),
                         (7_177_995, exact, 7_177_995 - exact))
        sources = " ".join(source["text"] for source in loads["sources"])
        self.assertRegex(sources, "other processes.*multiplexing: perf counted for 50%")
        self.assertNotIn("kernel", sources)
        cleared = stores["sources"][0]
        pages = int(re.search(r"([\d,]+) pages", cleared["text"])[1].replace(",", ""))
        self.assertEqual((cleared["basis"], cleared["high"]), ("estimated", pages * 512))
        self.assertEqual(stores["remainder"]["high"], stores["difference"] - cleared["low"])
        self.assertEqual(stores["command"], f"perf stat -e r82d0:u,r82d0:k -- {self.binary}")
        self.assertEqual((unknown["exact"], unknown["problem"]),
                         (None, "unskid does not know this event"))
        self.assertEqual((kernel["exact"], kernel["difference"]), (0, 5))
        self.assertIn("line 6, 'what is this'", " ".join(report["warnings"]))
        self.assertEqual(self.report("data")["observed"], report["observed"])
        self.assertRegex(self.unskid("report", "data").stdout, r"2,660,167 +observed by perf stat")

    def test_a_file_with_no_counts_is_refused_before_the_run(self):
        (self.dir / "stat").write_text("hello\n")
        done = self.unskid("count", "--observed", "stat", "echo", "ran", status=125)
        self.assertEqual(done.stdout, "")
        self.assertIn("line 1, 'hello'", done.stderr)

    def test_every_format_has_the_counts(self):
        _, report = self.count("-o", "data", self.binary)
        total = report["counts"]["executions"]
        self.assertEqual(self.report("data")["instructions"], report["instructions"])

        def show(command, *words):
            return self.unskid(command, *words, "data").stdout

        self.assertRegex(show("report"), rf"(?m)^ +{total:,} .* total$")
        self.assertRegex(show("annotate"), rf"{LENGTH + 1:,} .*jle .* {LENGTH:,} taken")
        self.assertRegex(show("report", "--by", "object"), r"(?m)^ +[\d,]{10} .* three_arrays$")
        for by in [], ["--by", "function"]:
            rows = list(csv.DictReader(io.StringIO(show("report", "--format", "csv", *by))))
            self.assertEqual(sum(int(row["executions"]) for row in rows), total)
        self.assertRegex(show("report", "--format", "callgrind"),
                         rf"events: Executions Loads .*\nsummary: {total} ")
        if shutil.which("go"):
            show("report", "--format", "pprof", "--output", "counts.pb.gz")
            self.assertIn(f"of {total} total",
                          self.run_command("go", "tool", "pprof", "-top", "counts.pb.gz").stdout)

    def test_the_page_shows_counts(self):
        browser = open_chromium()
        if not browser:
            raise unittest.SkipTest("needs chromium, chromium-driver and python3-selenium")
        self.addCleanup(browser.quit)
        self.unskid("count", "--format", "html", "--output", "page.html", self.binary)
        browser.get((self.dir / "page.html").as_uri())
        text = browser.execute_script("return document.body.innerText")
        self.assertNotIn("Findings", text)
        browser.find_element("css selector", ".item").click()
        text += browser.execute_script("return document.body.innerText")
        for wanted in "Ledger of user-mode work", f"{LENGTH + 1:,}", f"{LENGTH:,} iterations":
            self.assertIn(wanted, text)
        self.assertEqual(browser.get_log("browser"), [])


class TwoRuns(CountCase):
    def run_twice(self, *words, **options):
        return self.count(*words, command=("run", "--count"), **options)

    def test_the_second_loop_never_reads_the_array(self):
        binary = self.compile_once("write_or_read.c", "-O0", "-fopenmp")
        threads = {"OMP_NUM_THREADS": "2", "OMP_WAIT_POLICY": "passive"}
        done, report = self.run_twice(binary, env=threads)
        self.assertIn("run twice", done.stderr)
        loops = {loop["function"][-1]: loop for loop in report["loops"]
                 if "_omp_fn" in loop["function"]}
        for loop in loops.values():
            self.assertEqual((loop["entries"], loop["iterations"]), (2 * 40, 40 * 4_000_000))
            self.assertAlmostEqual(loop["cycles_per_iteration"] * loop["instructions_per_cycle"],
                                   loop["executions"] / loop["iterations"], 4)
        if not all(loop["memory"] for loop in loops.values()):
            self.skipTest("no trace window met one of the loops")
        touched = {name: {(row["name"], row["read"], row["written"]) for row in loop["memory"]}
                   for name, loop in loops.items()}
        self.assertEqual(touched, {"0": {("stack", True, True), ("t", False, True)},
                                   "1": {("stack", True, True)}})

    def test_times_for_each_execution_add_up_to_the_samples(self):
        _, report = self.run_twice(self.compile_once("three_arrays.c", "-O0"))
        timed = [row for row in report["instructions"] if row["ns_per_execution"]]
        totals = [row["ns_per_execution"] * row["executions"] / row["share"] for row in timed]
        self.assertAlmostEqual(min(totals) / max(totals), 1, 5)
        self.assertLessEqual(max(totals), report["cpu_ns"] * 1.001)
        self.assertNotIn("different work", " ".join(report["warnings"]))
        self.assertEqual(self.report("unskid.data")["loops"], report["loops"])

    def test_both_runs_get_the_input_and_the_output_comes_once(self):
        script, text = "cksum | tee -a sums", "line\n" * 100_000
        (self.dir / "input").write_text("skipped\n" + text)
        with open(self.dir / "input", "rb", buffering=0) as file:
            file.seek(len("skipped\n"))
            for options in {"input": text}, {"stdin": file}:
                done = self.unskid("record", "--count", "sh", "-c", script, **options)
                self.assertRegex(done.stdout, r"^\d+ 500000\n$")
        self.assertEqual((self.dir / "sums").read_text(), done.stdout * 4)

    def test_runs_that_differ(self):
        binary = self.compile_once("three_arrays.c", "-O0")
        _, report = self.run_twice("sh", "-c", f"mkdir once || exit 3; {binary}; {binary}")
        self.assertRegex(json.dumps(report["warnings"]), "counted run with status 3.*never ran")

    def test_it_needs_a_whole_run(self):
        done = self.unskid("run", "--count", "--delay", "1", "true", status=125)
        self.assertIn("--delay", done.stderr)
