"""`record -p`, and what is left when unskid is killed."""

import os
import random
import signal
import time

from tests.support.harness import TIMEOUT_S
from tests.support.recorder import (AS_NOBODY, NOBODY, RecorderCase, is_alive, sandboxes_of,
                                    status_of, user_share_of)


class WithPtrace(RecorderCase):
    def start_server(self, *prefix, **options):
        server = self.start(*prefix, self.compile("chores.c"), "ready", "serve", **options)
        return server, int(server.stdout.readline())

    def assert_ends_well(self, server):
        self.assertEqual(server.communicate(timeout=TIMEOUT_S)[0], "done\n")

    def need_root(self):
        if os.geteuid():
            self.skipTest("needs root")

    def test_a_server_is_profiled_and_left_as_it_was(self):
        server, pid = self.start_server()
        self.await_that(lambda: int(status_of(pid)["Threads"]) > 1)
        before = status_of(pid)
        report = self.profile("-p", pid, "--duration", "1")
        self.assertGreater(user_share_of(report, function="spin", evidence="traced"), 0.5)
        self.assertRegex(self.unskid("report").stdout,
                         r"paused it for \d.* in all; the longest pause was \d")
        for field in "SigIgn", "SigCgt", "TracerPid":
            self.assertEqual(status_of(pid)[field], before[field])
        if os.path.exists(f"/proc/{pid}/timers"):
            with open(f"/proc/{pid}/timers") as timers:
                self.assertEqual(timers.read(), "")
        self.assert_ends_well(server)

    def test_one_with_very_many_mappings_gets_its_names_and_windows(self):
        server = self.start(self.compile("chores.c"), "mappings=20000", "ready", "serve=1")
        recorder = self.start_recording("-p", int(server.stdout.readline()))
        self.await_windows()
        self.assert_ends_well(server)
        self.assertEqual(recorder.wait(TIMEOUT_S), 0)
        self.assertGreater(user_share_of(self.report(), function="spin", evidence="traced"), 0.5)

    def test_ctrl_c_ends_the_recording_and_not_the_server(self):
        server, pid = self.start_server()
        recorder = self.start_recording("-p", pid)
        self.await_windows()
        recorder.send_signal(signal.SIGINT)
        self.assertEqual(recorder.wait(TIMEOUT_S), 0)
        self.assertEqual(self.query("SELECT finished FROM run"), [(1,)])
        self.assert_ends_well(server)

    def test_it_ends_with_the_process(self):
        for flags in [], ["--no-trace"]:
            server, pid = self.start_server()
            recorder = self.start_recording("-p", pid, "-o", pid, *flags)
            self.await_that((self.dir / str(pid)).exists)
            self.assert_ends_well(server)
            self.assertEqual(recorder.wait(TIMEOUT_S), 0)

    def test_waits_and_transfers_are_whole_through_many_attachments(self):
        for words in [], ["busy", "quiet"]:
            waiter = self.start(self.compile("waiter.c"), "12", *words)
            while waiter.poll() is None:
                self.record("-p", waiter.pid, "--duration", "0.2", status=None)
            self.assertEqual(waiter.communicate(), ("undisturbed\n", ""))

    def kill_soon(self, recorder, chance):
        sandboxes = self.await_that(lambda: sandboxes_of(recorder.pid))
        time.sleep(chance.uniform(0, 0.1))
        recorder.kill()
        recorder.wait()
        self.await_that(lambda: not any(map(is_alive, sandboxes)))

    def test_a_server_survives_unskid_being_killed_at_any_moment(self):
        server, pid = self.start_server()
        chance = random.Random(1)
        for _ in range(10):
            self.kill_soon(self.start_recording("-p", pid), chance)
            self.assertEqual(status_of(pid)["TracerPid"], "0")
        self.assert_ends_well(server)

    def test_a_launched_program_runs_on_and_the_recording_opens(self):
        recorder = self.start_recording("--", self.compile("chores.c"), "serve=1")
        self.await_windows()
        self.kill_soon(recorder, random.Random(1))
        self.assert_ends_well(recorder)
        report = self.report()
        self.assertGreater(user_share_of(report, function="spin"), 0.5)
        self.assertIn("unfinished", " ".join(report["warnings"]))

    def test_so_does_one_that_is_in_calls_of_unskids_making(self):
        chance = random.Random(1)
        chores = self.compile("chores.c")
        for _ in range(15):
            # Each new thread makes three calls for its timer.
            recorder = self.start_recording("--", chores, "ready", "churn")
            recorder.stdout.readline()
            time.sleep(chance.uniform(0, 0.02))
            recorder.kill()
            self.assert_ends_well(recorder)

    def test_a_repaired_write_that_outlasts_unskid_sends_each_byte_once(self):
        recorder = self.start_recording("--", self.compile("chores.c"), "ready", "flood=1000000")
        pid = int(recorder.stdout.readline())
        self.await_that(lambda: status_of(pid)["State"][0] == "S")
        for _ in range(5):
            os.kill(pid, signal.SIGCHLD)
            time.sleep(0.05)
        recorder.kill()
        self.assertEqual(recorder.stdout.read(), "x" * 1000000 + "done\n")

    def test_the_sandbox_has_only_the_rights_of_the_process(self):
        self.need_root()
        self.dir.chmod(0o755)
        _, pid = self.start_server(**AS_NOBODY)
        recorder = self.start_recording("-p", pid)
        self.await_windows()
        status = status_of(self.await_that(lambda: sandboxes_of(recorder.pid))[0])
        self.assertEqual(status["Uid"].split() + status["Gid"].split(), [str(NOBODY)] * 8)
        self.assertEqual((status["Groups"], int(status["CapPrm"], 16), status["Seccomp"]),
                         ("", 0, "2"))
        self.assertEqual(status.get("Speculation_Store_Bypass"),
                         status_of(recorder.pid).get("Speculation_Store_Bypass"))

    def test_a_process_in_another_mount_namespace_gets_its_own_binary(self):
        self.need_root()
        if self.run_command("unshare", "--mount", "true", status=None).returncode:
            self.skipTest("cannot make a mount namespace")
        self.compile("chores.c", "-Dsecond=inside", name="theirs")
        _, pid = self.start_server("unshare", "--mount", "sh", "-ec",
                                   'mount --bind theirs "$0"; exec "$0" "$@"')
        self.record("-p", pid, "--duration", "1")
        rows = self.report("--by", "function")["rollup"]
        self.assertEqual({row["name"] for row in rows[:2]}, {"first", "inside"})

    def test_a_process_that_is_gone_or_not_ours_is_refused(self):
        server, pid = self.start_server()
        if os.geteuid() == 0:
            unskid, user = self.as_ordinary_user()
            done = self.run_command(unskid, "record", "-p", pid, status=125, **user)
            self.assertRegex(done.stderr, "belongs to another user.*sudo")
        self.assert_ends_well(server)
        self.assertIn(f"no running process {pid}", self.record("-p", pid, status=125).stderr)

    def test_a_process_with_a_tracer_names_it(self):
        _, pid = self.start_server()
        first = self.start_recording("-p", pid)
        self.await_windows()
        done = self.record("-p", pid, "-o", "second", "--duration", "0.1",
                           status=125 if self.sampler == "ptrace" else 0)
        self.assertRegex(done.stderr, f"already traced by unskid.*process {first.pid}")


class WithPerf(WithPtrace):
    sampler = "perf"
