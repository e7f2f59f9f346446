"""The program cannot tell that it is being profiled, with either sampler and windows on."""

import os
import pty
import select
import signal
import subprocess

from tests.support.harness import TIMEOUT_S, UNSKID
from tests.support.recorder import RecorderCase, share_of, status_of


class WithPtrace(RecorderCase):
    def assert_undisturbed(self, source, *arguments):
        self.assertEqual(self.record("--", self.compile(source), *arguments).stdout,
                         "undisturbed\n")

    def test_waits_and_transfers_are_whole_despite_ignored_signals(self):
        self.assert_undisturbed("waiter.c")
        self.assertTrue(self.query("SELECT id FROM windows"))

    def test_so_are_those_of_a_thread_with_too_many_calls_to_follow(self):
        self.assert_undisturbed("waiter.c", "busy")

    def test_a_caught_signal_still_cuts_calls_short(self):
        self.assert_undisturbed("waiter.c", "handled")
        self.assert_undisturbed("waiter.c", "handled", "busy")

    def test_a_wait_on_an_io_uring_is_whole(self):
        habits = self.compile("habits.c")
        if self.run_command(habits, "ring", status=None).returncode == 77:
            self.skipTest("this host has no io_uring")
        self.assertEqual(self.record("--", habits, "ring").stdout, "undisturbed\n")

    def test_its_own_timers_work_and_no_other_signal_comes(self):
        self.assert_undisturbed("habits.c", "timers")

    def test_blocked_signals_stay_pending_and_alone(self):
        self.assert_undisturbed("habits.c", "blocked")

    def test_shared_memory_and_files_are_untouched(self):
        self.assert_undisturbed("habits.c", "shared")
        self.assertTrue(self.query("SELECT id FROM windows WHERE step_count > 1000"))

    def test_pipes_end_and_wait_sees_only_its_own_children(self):
        self.assert_undisturbed("habits.c", "children")

    def test_a_thread_under_its_own_filter_lives_and_is_profiled(self):
        self.assert_undisturbed("habits.c", "filter")
        self.assertGreater(share_of(self.report(), function="spin", evidence="traced"), 0.5)

    def test_it_inherits_descriptors_signals_limits_and_environment(self):
        script = "ls /proc/$$/fd; grep SigBlk /proc/self/status; trap; ulimit -a; env | sort"

        def set_signals():
            signal.signal(signal.SIGHUP, signal.SIG_IGN)
            signal.pthread_sigmask(signal.SIG_BLOCK, [signal.SIGUSR2])

        self.assertEqual(self.record("--", "bash", "-c", script, preexec_fn=set_signals).stdout,
                         self.run_command("bash", "-c", script, preexec_fn=set_signals).stdout)

    def test_standard_streams_and_exit_status_pass_through(self):
        done = self.record("sh", "-c", "cat; echo oops >&2; exit 42", input="in\n", status=42)
        self.assertEqual(done.stdout, "in\n")
        self.assertTrue(done.stderr.startswith("oops\n"))

    def test_a_fatal_signal_passes_through_and_the_recording_opens(self):
        done = self.record("--", self.compile("chores.c"), "first=100", "crash",
                           status=-signal.SIGSEGV)
        self.assertIn("signal 11", done.stderr)
        self.assertGreater(share_of(self.report(), function="spin"), 0.5)

    def test_a_signal_reaches_it_once_whether_sent_to_unskid_or_the_group(self):
        habits = self.compile("habits.c")
        for send in os.kill, os.killpg:
            recorder = self.start_recording("--", habits, "sigint", start_new_session=True)
            recorder.stdout.readline()
            send(recorder.pid, signal.SIGINT)
            self.assertEqual(recorder.communicate(timeout=TIMEOUT_S)[0], "undisturbed\n")

    def test_it_can_be_stopped_and_continued_alone(self):
        recorder = self.start_recording("--", self.compile("chores.c"), "ready", "serve")
        pid = int(recorder.stdout.readline())
        os.kill(pid, signal.SIGSTOP)
        self.await_that(lambda: status_of(pid)["State"][0] in "tT")
        os.kill(pid, signal.SIGCONT)
        self.assertEqual(recorder.communicate(timeout=TIMEOUT_S)[0], "done\n")

    def test_it_learns_that_the_terminal_has_hung_up(self):
        terminal, other_end = pty.openpty()
        recorder = self.start("setsid", "--ctty", UNSKID, "record", "--sampler", self.sampler, "--",
                              self.compile("chores.c"), "ready", "first=1000000", stdin=other_end)
        recorder.stdout.readline()
        os.close(other_end)
        os.close(terminal)
        self.assertEqual(recorder.wait(TIMEOUT_S), -signal.SIGHUP)

    def expect(self, terminal, text):
        seen = b""
        while text.encode() not in seen:
            self.assertTrue(select.select([terminal], [], [], TIMEOUT_S)[0], seen)
            seen += os.read(terminal, 1)
        return seen.decode()

    def test_job_control_works_on_a_terminal_and_ctrl_c_gives_a_report(self):
        self.compile("chores.c")
        terminal, other_end = pty.openpty()
        self.addCleanup(os.close, terminal)
        self.start("setsid", "--ctty", "bash", "--norc", "-i", stdin=other_end, stdout=other_end,
                   stderr=subprocess.STDOUT, env={**os.environ, "TERM": "dumb", "HISTFILE": ""})
        os.close(other_end)
        os.write(terminal, f"{UNSKID} run --sampler {self.sampler} -- sh -c "
                           "'echo pid$((1))=; ./chores first=200 ready beside=1000000'\n".encode())
        self.expect(terminal, "pid1=\r\n")
        pid = int(self.expect(terminal, "\n"))
        os.write(terminal, b"\x1a")
        self.expect(terminal, "Stopped")
        self.assertIn(status_of(pid)["State"][0], "tT")
        os.write(terminal, b"fg\n")
        used = status_of(pid)["voluntary_ctxt_switches"]
        self.await_that(lambda: int(status_of(pid)["voluntary_ctxt_switches"]) > int(used) + 5)
        os.write(terminal, b"\x03")
        self.expect(terminal, "burn.h")
        os.write(terminal, b"echo status=$?\n")
        self.expect(terminal, "status=130")


class WithPerf(WithPtrace):
    sampler = "perf"
