"""A program runs again only if that can do no harm that its user has not asked for."""

import json
import os
import signal
import socket
import subprocess

from tests.support.count_case import CountCase
from tests.support.harness import TIMEOUT_S, UNSKID

SERVER = "echo $$ >> starts; trap 'exit 0' INT TERM HUP; echo up; while :; do sleep 0.02; done"


class SecondRun(CountCase):
    again = ["--count"]

    def record(self, words):
        """`words` are for bash, with their redirections. Gives the warnings."""
        self.run_command("bash", "-c", f'"$@" {words}', "bash", UNSKID, "record", *self.again, "--")
        return json.dumps(self.report("unskid.data")["warnings"])

    def lines(self, name):
        return (self.dir / name).read_text().splitlines()

    def test_a_process_substitution_is_read_once(self):
        self.assertRegex(self.record("sort -o out <(seq 1000)"), r"/dev/fd/\d+ is a pipe")
        self.assertEqual(len(self.lines("out")), 1000)

    def test_every_run_has_the_scheduling_policy_of_the_caller(self):
        self.record("sh -c 'cut -d\" \" -f41 /proc/self/stat >> policies'")
        self.assertEqual(self.lines("policies"), [str(os.sched_getscheduler(0))] * 2)

    def test_another_output_is_written_once(self):
        self.assertRegex(self.record("sh -c 'echo x >&3' 3>log"),
                         r"descriptor 3 \(.*log\) was written to")
        self.assertEqual(self.lines("log"), ["x"])

    def test_other_pipes_are_used_once(self):
        self.assertIn("descriptor 3 is a pipe", self.record("sh -c 'cat <&3 >out' 3< <(seq 5)"))
        self.assertEqual(len(self.lines("out")), 5)
        self.assertIn("descriptor 3 was written", self.record("sh -c 'echo x >&3' 3> >(cat)"))

    def test_a_socket_is_used_once(self):
        ours, theirs = socket.socketpair()
        with ours, theirs:
            done = self.unskid("record", *self.again, "bash", "-c", f"echo x >&{theirs.fileno()}",
                               pass_fds=[theirs.fileno()])
            self.assertIn("is a socket", done.stderr)
            self.assertEqual(ours.recv(100), b"x\n")

    def test_descriptors_that_the_program_leaves_alone_are_no_obstacle(self):
        ends = os.pipe()
        for end in ends:
            self.addCleanup(os.close, end)
        with open(self.dir / "lock", "w") as lock:
            self.unskid("record", *self.again, "sh", "-c", "echo x >> runs",
                        pass_fds=[*ends, lock.fileno()])
        self.assertEqual(self.lines("runs"), ["x", "x"])

    def test_a_named_pipe_is_read_once(self):
        os.mkfifo(self.dir / "fifo")
        self.assertIn("fifo is a pipe", self.record("dd if=fifo of=out & echo x >fifo; wait"))
        self.assertEqual(self.lines("out"), ["x"])

    def test_an_input_that_the_program_changed_is_not_given_again(self):
        (self.dir / "in").write_text("1\n")
        self.assertIn("has changed", self.record("sh -c 'read n; echo $n >> in' < in"))
        self.assertEqual(self.lines("in"), ["1", "1"])

    def test_other_input_files_are_wound_back(self):
        (self.dir / "in").write_text("x\n")
        warnings = self.record("sh -c 'cat <&3 >> out; cat /dev/stdin >> out' 3<in 4>/dev/null "
                               "< <(echo y) 63<&-")
        self.assertNotIn("could not run", warnings)
        self.assertEqual(self.lines("out"), ["x", "y"] * 2)

    def test_a_server_that_was_told_to_stop_stays_stopped(self):
        for number, whom in (signal.SIGTERM, "unskid"), (signal.SIGINT, "group"), \
                (signal.SIGHUP, "server"):
            with self.subTest(whom), subprocess.Popen(
                    [UNSKID, "record", *self.again, "sh", "-c", SERVER], cwd=self.dir, text=True,
                    stdin=subprocess.DEVNULL, stdout=subprocess.PIPE, stderr=subprocess.PIPE,
                    start_new_session=True) as process:
                try:
                    process.stdout.readline()
                    server = int(self.lines("starts")[0])
                    os.kill({"unskid": process.pid, "group": -process.pid, "server": server}[whom],
                            number)
                    self.assertEqual(process.wait(TIMEOUT_S), 0)
                finally:
                    process.terminate()
                self.assertIn("signal to stop", process.stderr.read())
                self.assertEqual(len(self.lines("starts")), 1)
                (self.dir / "starts").unlink()


class Repeats(SecondRun):
    again = ["--repeat", "2"]

    def test_runs_are_pooled_and_the_output_comes_once(self):
        binary = self.compile_once("three_arrays.c", "-O0")
        for sampler in "auto", "ptrace":
            with self.subTest(sampler):
                done, report = self.count(
                    "--sampler", sampler, "sh", "-c", f"cat | tee -a seen; exec {binary}",
                    command=("run", "--repeat", "3"), input="x\n")
                self.assertEqual((done.stdout, self.lines("seen")), ("x\n", ["x"] * 3))
                self.assertEqual((report["runs"], self.report("unskid.data")["runs"]), (3, 3))
                hottest = max(report["instructions"], key=lambda row: row["share"])
                self.assertEqual(hottest["function"], "main")
                threads = self.report("--by", "thread", "unskid.data")["rollup"]
                self.assertEqual(sum("three_arrays" in json.dumps(row) for row in threads), 3)
                (self.dir / "seen").unlink()

    def test_times_for_each_execution_are_of_one_run(self):
        _, report = self.count(self.compile_once("three_arrays.c", "-O0"),
                               command=("run", "--repeat", "3", "--count"))
        row = max(report["instructions"], key=lambda row: row["share"])
        self.assertLessEqual(row["ns_per_execution"] * row["executions"] / row["share"],
                             report["cpu_ns"] / 3 * 1.001)

    def test_a_run_that_fails_is_the_last(self):
        done = self.unskid("record", "--repeat", "5", "sh", "-c", "mkdir once || exit 3", status=3)
        self.assertIn("Run 2 of 5 was the last", done.stderr)

    def test_every_run_has_the_same_limits_and_signals(self):
        script = "{ ulimit -Sn; grep '^Sig[BI]' /proc/self/status; ls /proc/self/fd; } | sum >>env"
        self.run_command("sh", "-c", 'ulimit -Sn 500; exec "$@"', "sh", UNSKID, "record",
                         "--repeat", "3", "sh", "-c", script)
        self.assertEqual(self.lines("env"), self.lines("env")[:1] * 3)

    def test_it_needs_a_program(self):
        self.assertIn("--repeat", self.unskid("record", "--repeat", "2", "-p", os.getpid(),
                                              status=125).stderr)
