"""A descriptor that the program closes is closed: unskid keeps no copy."""

import fcntl
import os
import select

from tests.support.harness import TIMEOUT_S, UNSKID
from tests.support.recorder import RecorderCase

COMMANDS = [["run"], ["record", "--no-trace"], ["count"]]


class Descriptors(RecorderCase):
    def assert_ends(self, stream):
        self.assertTrue(select.select([stream], [], [], TIMEOUT_S)[0])
        self.assertEqual(stream.read(), "")

    def test_the_reader_gets_its_end_of_file_while_the_program_runs(self):
        for words in [*COMMANDS, ["run", "--count"]]:
            recorder = self.start(UNSKID, *words, "--", "sh", "-c", "exec >&-; cat >/dev/null")
            self.assert_ends(recorder.stdout)
            recorder.stdin.close()
            self.assertEqual(recorder.wait(TIMEOUT_S), 0)

    def test_a_lock_is_released_and_a_writer_learns_that_nobody_reads(self):
        for words in COMMANDS:
            with open(self.dir / "lock", "w") as lock:
                fcntl.flock(lock, fcntl.LOCK_EX)
                script = f"exec {lock.fileno()}>&- <&-; echo closed; exec sleep {TIMEOUT_S}"
                recorder = self.start(UNSKID, *words, "--", "bash", "-c", script,
                                      pass_fds=[lock.fileno()])
            recorder.stdout.readline()
            with open(self.dir / "lock") as lock:
                fcntl.flock(lock, fcntl.LOCK_EX | fcntl.LOCK_NB)
            self.assertRaises(BrokenPipeError, os.write, recorder.stdin.fileno(), b"x")
            recorder.terminate()
            recorder.wait(TIMEOUT_S)

    def test_a_descriptor_that_the_report_goes_to_stays_open(self):
        for command in "run", "count":
            for output in "-", "/dev/stdout", ">(cat)":
                done = self.run_command("bash", "-c", f"{UNSKID} {command} --format json "
                                                      f"--output {output} -- true")
                self.assertIn('"schema"', done.stdout)
