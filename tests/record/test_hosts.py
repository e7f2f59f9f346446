"""Hosts with other CPUs, settings and limits than this one, imitated through UNSKID_HOST_ROOT."""

import os
import resource
from pathlib import Path

from tests.support.recorder import RecorderCase, share_of


def limited(kind, soft, hard):
    return {"preexec_fn": lambda: resource.setrlimit(kind, (soft, hard))}


class HostCase(RecorderCase):
    def imitating(self, files):
        for path, text in files.items():
            (self.dir / "host" / path).parent.mkdir(parents=True, exist_ok=True)
            (self.dir / "host" / path).write_text(text + "\n")
        return {"env": {**os.environ, "UNSKID_HOST_ROOT": str(self.dir / "host")}}

    def start_pool(self, idle_threads):
        server = self.start(self.compile("chores.c"), f"idle={idle_threads}", "ready", "serve=1")
        return int(server.stdout.readline())


class WithPtrace(HostCase):
    def test_one_busy_thread_is_sampled_as_often_on_a_host_with_many_cpus(self):
        # The timer should give 125 samples, and would give 10 if every CPU were taken to be busy.
        self.record("--no-trace", "-F", "250", "--", self.compile("chores.c"), "first=500",
                    **self.imitating({"sys/devices/system/cpu/online": "0-191"}))
        self.assertGreater(self.report()["events"][0]["samples"], 40)

    def test_idle_threads_do_not_thin_out_the_samples_of_a_busy_one(self):
        report = self.profile("-p", self.start_pool(1000), "--no-trace", "-F", "250",
                              "--duration", "1.5")
        self.assertGreater(report["events"][0]["samples"], 25)  # polling all alike gives 6


class WithPerf(HostCase):
    sampler = "perf"

    def test_only_online_cpus_get_a_ring(self):
        done = self.record("--", "sh", "-c", "grep -c perf_event /proc/$PPID/maps",
                           **self.imitating({"sys/devices/system/cpu/online": "0"}))
        self.assertEqual(done.stdout, "1\n")

    def test_the_rate_is_lowered_to_the_kernels_limit(self):
        done = self.record("-F", "9000", "--no-trace", "--", self.compile("chores.c"), "first=300",
                           **self.imitating({"proc/sys/kernel/perf_event_max_sample_rate": "250"}))
        self.assertIn("lowered to 250", done.stderr)
        self.assertRegex(done.stderr, ": [1-9][0-9] samples")

    def test_the_start_of_a_run_gets_more_samples_but_no_more_weight(self):
        self.record("--no-trace", "--no-call-stacks", "--", self.compile("chores.c"), "first=100",
                    "second=900")
        rows = {row["name"]: row for row in self.report("--by", "function")["rollup"]}
        self.assertGreater(self.report()["events"][0]["samples"], 1300)
        self.assertAlmostEqual(rows["first"]["share"], 0.1, delta=0.04)

    def test_perfs_aliases_are_sampled(self):
        self.record("-e", "faults:P", "--no-trace", "--", self.compile("chores.c"), "faults=100")
        self.assertGreater(share_of(self.report(), function="touch"), 0.5)

    def test_the_soft_limit_on_descriptors_is_raised_and_the_hard_one_leads_to_ptrace(self):
        hard = resource.getrlimit(resource.RLIMIT_NOFILE)[1]
        if hard < 200 * os.cpu_count():
            self.skipTest("the hard limit on descriptors is low")
        words = "record", "-p", self.start_pool(128), "--duration", "0.3"
        done = self.unskid(*words, **limited(resource.RLIMIT_NOFILE, 128, hard))
        self.assertIn("sampling with perf", done.stderr)
        done = self.unskid(*words, **limited(resource.RLIMIT_NOFILE, 128, 128))
        self.assertRegex(done.stderr, "sampling with ptrace, since .*ulimit -n")
        self.assertGreater(share_of(self.report(), function="spin"), 0.5)
        done = self.unskid(*words, "--sampler", "perf", status=125,
                           **limited(resource.RLIMIT_NOFILE, 128, 128))
        self.assertIn("ulimit -n", done.stderr)

    def test_a_second_unskid_with_little_locked_memory_works_as_doctor_says(self):
        unskid, user = self.as_ordinary_user()
        if "with perf events" not in self.run_command(unskid, "doctor", **user).stdout:
            self.skipTest("an ordinary user cannot use perf here")
        if Path("/proc/sys/kernel/perf_event_mlock_kb").read_text() != "516\n":
            self.skipTest("one unskid does not use up a user's locked memory here")
        chores = self.compile("chores.c")
        self.start(unskid, "record", "-o", "first", "--", "sh", "-c", "echo; cat",
                   **user).stdout.readline()
        for kib in 0, 64:
            options = {**user, **limited(resource.RLIMIT_MEMLOCK, kib << 10, kib << 10)}
            verdict = self.run_command(unskid, "doctor", **options).stdout
            done = self.run_command(unskid, "record", "--", chores, "first=100", **options)
            sampler = self.query("SELECT sampler FROM run")[0][0]
            self.assertIn(f"it samples with {sampler}", verdict)
            self.assertEqual("ulimit -l" in done.stderr, sampler == "ptrace")
            self.assertGreater(share_of(self.report(), function="spin"), 0.5)
