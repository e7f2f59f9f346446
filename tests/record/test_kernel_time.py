"""Under a system call, a report gives its rate and size, and the kernel's functions."""

import os
from pathlib import Path

from tests.support.recorder import RecorderCase


class ByPtrace(RecorderCase):
    def first_finding(self, size):
        self.own_rate = float(self.record("--", self.compile("copier.c"), size).stdout)
        finding = self.report()["findings"][0]
        self.assertEqual(finding["cause"], "syscall")
        return finding

    def test_reads_are_counted_and_only_small_ones_are_small_io(self):
        if not os.path.exists("/proc/self/io"):
            self.skipTest("this kernel does not count reads")
        for size, words, pattern in (24, "24 bytes", "small-io"), (65536, "64 KiB", None):
            with self.subTest(size):
                finding = self.first_finding(size)
                self.assertAlmostEqual(finding["kernel"]["bytes_per_call"] / size, 1, delta=0.01)
                # The two rates are over slightly different stretches of the run.
                self.assertLess(finding["kernel"]["calls_per_second"], 3 * self.own_rate)
                self.assertGreater(finding["kernel"]["calls_per_second"], self.own_rate / 3)
                self.assertIn(f"reads a second, of {words} on average", finding["explanation"])
                self.assertEqual(finding["pattern"], pattern)

    def test_other_calls_get_no_rate(self):
        self.assertIsNone(self.first_finding(0)["kernel"]["calls_per_second"])


class ByPerf(ByPtrace):
    sampler = "perf"

    def test_the_kernels_functions_are_named(self):
        symbols = Path("/proc/kallsyms")
        text = symbols.read_text() if symbols.exists() else ""
        rows = [line.split() for line in text.splitlines()]
        if os.geteuid() != 0 or not any(int(row[0], 16) for row in rows):
            self.skipTest("the kernel's addresses are hidden from this user")
        finding = self.first_finding(65536)
        first = finding["kernel"]["functions"][0]
        self.assertRegex(first["name"], "clear|zero|stos")
        self.assertIn(first["name"], [row[2] for row in rows])
        self.assertIn(f"{first['name']}() (", finding["explanation"])
