"""Reading perf.data in all its forms, from files that the tests build."""

import os
import subprocess

from tests.support import perfdata as perf
from tests.support.harness import SANITIZED, UNSKID
from tests.support.perf_case import PerfCase, counts_of, shares_of
from tests.support.perfdata import Event, words

CODE = 0x10000
CLOCK = Event()
START = CLOCK.comm("app") + CLOCK.mmap("/missing/app", CODE)
FIVE_SAMPLES = START + b"".join(CLOCK.sample(CODE + offset) for offset in (16, 16, 32, 16, 48))


class Forms(PerfCase):
    def assert_five_samples(self, report):
        self.assertEqual(counts_of(report), [("cpu-clock", 5)])
        self.assertEqual(shares_of(report), {("/missing/app", "0x10"): 0.6,
                                             ("/missing/app", "0x20"): 0.2,
                                             ("/missing/app", "0x30"): 0.2})
        self.assertNotRegex("\n".join(report["warnings"]), "truncated|damaged")

    def test_files_and_streams_plain_or_compressed_read_alike(self):
        for form in (perf.as_file, perf.as_stream):
            for data in (FIVE_SAMPLES, perf.compressed(FIVE_SAMPLES, kind=81, piece=37),
                         perf.compressed(FIVE_SAMPLES, kind=83, piece=37)):
                self.assert_five_samples(self.read(form([CLOCK], data)))

    def test_either_form_can_come_through_a_pipe(self):
        for form in (perf.as_file, perf.as_stream):
            path = self.save(form([CLOCK], FIVE_SAMPLES))
            with subprocess.Popen(["cat", path], stdout=subprocess.PIPE) as cat:
                self.assert_five_samples(self.report("-", stdin=cat.stdout))

    def test_attributes_may_be_older_or_newer_than_ours(self):
        for form in (perf.as_file, perf.as_stream):
            for size in (64, 80, 136, 256):
                self.assert_five_samples(self.read(form([Event(size=size)], FIVE_SAMPLES)))

    def test_a_payload_outside_its_record_is_stepped_over(self):
        payload = CLOCK.sample(CODE) * 5000
        data = (perf.record(66, words(len(payload))) + payload
                + perf.record(71, words(len(payload), 0, 0, 0, 0)) + payload + FIVE_SAMPLES)
        report = self.read(perf.as_stream([CLOCK], data))
        self.assert_five_samples(report)
        self.assert_warns(report, "perf inject")

    def test_the_files_of_a_directory_are_merged_by_time(self):
        header = self.save(perf.as_file([CLOCK], START, {perf.DIRECTORY: words(1)}), "dir/data")
        samples = b"".join(CLOCK.sample(CODE, time) for time in range(10, 80_010, 2))
        self.save(perf.compressed(samples, piece=60_000), "dir/data.0")
        self.save(CLOCK.mmap("/missing/plugin", CODE, time=60_009), "dir/data.1")
        self.save(b"", "dir/data.2")

        self.assertEqual(shares_of(self.report("dir")), {("/missing/app", "0x0"): 0.75,
                                                         ("/missing/plugin", "0x0"): 0.25})
        self.assertIn("name the directory", self.unskid("report", header, status=1).stderr)


class Events(PerfCase):
    def read_events(self, names, configs, samples_of_each, *options):
        events = [Event(kind=0, config=config, id=n + 1) for n, config in enumerate(configs)]
        data = START + b"".join(event.sample(CODE + 16 * event.id) * count
                                for event, count in zip(events, samples_of_each))
        features = {perf.EVENT_NAMES: perf.event_names(events, names)}
        return self.read(perf.as_file(events, data, features), *options)

    def test_time_is_reported_unless_another_event_is_chosen(self):
        recorded = (["branch-misses:u", "instructions", "cycles:u"], [5, 1, 0], [2, 0, 3])
        report = self.read_events(*recorded)
        self.assertEqual(counts_of(report),
                         [("branch-misses:u", 2), ("instructions", 0), ("cycles:u", 3)])
        self.assertEqual(shares_of(report), {("/missing/app", "0x30"): 1})
        self.assertEqual(shares_of(self.read_events(*recorded, "--event", "branch-misses")),
                         {("/missing/app", "0x10"): 1})

    def test_both_kinds_of_core_of_a_hybrid_cpu_are_reported_together(self):
        report = self.read_events(["cpu_atom/cycles/", "cpu_core/cycles/"], [7 << 32, 4 << 32],
                                  [1, 3])
        self.assertEqual(shares_of(report), {("/missing/app", "0x10"): 0.25,
                                             ("/missing/app", "0x20"): 0.75})
        self.assertEqual(report["event"], "cpu_atom/cycles/ + cpu_core/cycles/")

    def test_a_file_without_samples_is_not_blamed_on_the_program(self):
        whole = perf.as_file([CLOCK], START)
        unfinished = whole[:48] + bytes(8) + whole[56:]  # perf writes the data's size last
        for data, reason in ((whole, "perf recorded none"), (unfinished, "ends before the first")):
            report = self.read(data)
            self.assert_warns(report, reason)
            self.assertNotIn("CPU time", " ".join(report["warnings"]))

    def test_a_stream_can_name_an_event_later(self):
        update = perf.record(78, words(2, CLOCK.id) + perf.padded("cpu-clock:u"))
        report = self.read(perf.as_stream([CLOCK], update + FIVE_SAMPLES))
        self.assertEqual(counts_of(report), [("cpu-clock:u", 5)])

    def test_another_architecture_gives_totals_and_a_warning(self):
        report = self.read(perf.as_file([CLOCK], FIVE_SAMPLES, {perf.ARCH: perf.string("aarch64")}))
        self.assertEqual((counts_of(report), report["findings"]), ([("cpu-clock", 5)], []))
        self.assert_warns(report, "aarch64")

    def test_a_file_from_perf_stat_says_why_it_has_no_samples(self):
        self.assert_warns(self.read(perf.as_file([CLOCK], START, {perf.STAT: b""})), "perf stat")


class BadInput(PerfCase):
    def test_a_truncated_input_gives_what_it_holds(self):
        for form in (perf.as_file, perf.as_stream):
            for data in (FIVE_SAMPLES, perf.compressed(FIVE_SAMPLES, piece=20)):
                report = self.read(form([CLOCK], data)[:-10])
                self.assertEqual(counts_of(report), [("cpu-clock", 4)])
                self.assert_warns(report, "truncated")

    def test_a_file_that_perf_never_closed_is_read_to_its_end(self):
        report = self.read(perf.as_file([CLOCK], b"") + FIVE_SAMPLES)
        self.assertEqual(counts_of(report), [("cpu-clock", 5)])
        self.assert_warns(report, "did not finish")

    def test_damage_ends_the_reading_but_loses_nothing_before_it(self):
        for damage in (bytes(8), perf.record(81, b"not zstd")):
            report = self.read(perf.as_file([CLOCK], FIVE_SAMPLES + damage + FIVE_SAMPLES))
            self.assertEqual(counts_of(report), [("cpu-clock", 5)])
            self.assert_warns(report, "damaged")

    def test_a_cut_header_is_refused(self):
        for size in (8, 16, 100, 200):
            self.assert_refused(perf.as_file([CLOCK], FIVE_SAMPLES)[:size], "cut short")
        self.assert_refused(perf.as_stream([CLOCK], FIVE_SAMPLES)[:50], "cut short")

    def test_the_other_byte_order_is_refused(self):
        for header_size in (16, 104):
            self.assert_refused(b"2ELIFREP" + header_size.to_bytes(8, "big") + bytes(200),
                                "big-endian")

    def test_a_record_that_unpacks_without_end_is_refused(self):
        bomb = perf.ZSTD_FRAME_START + perf.zstd_block(b"\x08", repeats=1 << 17) * 16_000
        self.assert_refused(perf.as_file([CLOCK], perf.record(81, bomb)), "limit of 256 MiB")

    def test_too_many_events_are_refused(self):
        self.assert_refused(perf.as_stream([CLOCK] * 4097, b""), "limit of 4096 events")

    def test_a_huge_feature_is_refused(self):
        self.assert_refused(perf.as_file([CLOCK], START, {perf.BUILD_IDS: bytes(17 << 20)}),
                            "limit of 16")

    def test_a_long_stream_is_read_in_fixed_memory(self):
        def peak_kib(rounds):
            with subprocess.Popen([UNSKID, "report", "-"], stdin=subprocess.PIPE,
                                  stdout=subprocess.DEVNULL) as unskid:
                unskid.stdin.write(perf.as_stream([CLOCK], START))
                for time in range(10, 10 + rounds):
                    unskid.stdin.write(CLOCK.sample(CODE, time) * 10_000 + perf.ROUND)
                unskid.stdin.close()
                _, status, usage = os.wait4(unskid.pid, 0)
            self.assertEqual(status, 0)
            return usage.ru_maxrss

        if SANITIZED:
            self.skipTest("ASan holds freed memory back")
        self.assertLess(peak_kib(200), peak_kib(20) + 4096)
