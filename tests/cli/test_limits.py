"""unskid tells the truth about its file, and gives a reason when it runs into a limit."""

import re
import resource
import signal
import unittest

from tests.support.count_case import CountCase
from tests.support.harness import SANITIZED


class Location(CountCase):
    def record(self, script, status=0):
        wait = "until [ -e data ]; do sleep 0.01; done; "
        return self.unskid("record", "-o", "data", "sh", "-c", wait + script, status=status).stderr

    def written(self, script):
        path = re.search(r"wrote (.*): \d", self.record(script))[1]
        self.assertIn(script, self.report(path)["command"])
        return path

    def test_a_deleted_recording_is_written_again(self):
        self.assertEqual(self.written("rm data"), "data")

    def test_a_moved_recording_is_followed(self):
        self.assertEqual(self.written("mv data moved"), str(self.dir.resolve() / "moved"))

    def test_a_file_that_took_its_name_is_left_alone(self):
        self.assertRegex(self.written("echo mine > new; mv new data"), r"^data\.\w{6}$")
        self.assertEqual((self.dir / "data").read_text(), "mine\n")

    def test_an_overwritten_recording_is_an_error(self):
        self.assertIn("another program has written", self.record("echo mine > data", status=125))


class Limits(CountCase):
    def limited(self, limit, size, *words, status=125):
        return self.unskid(*words, status=status,
                           preexec_fn=lambda: resource.setrlimit(limit, (size, size)))

    def test_too_small_a_file_size(self):
        for command in "record", "run", "count":
            done = self.limited(resource.RLIMIT_FSIZE, 1024, command, "-o", "data", "true")
            self.assertIn("ulimit -f", done.stderr)

    def test_the_program_still_dies_of_a_large_file(self):
        self.limited(resource.RLIMIT_FSIZE, 10 << 20, "record", "dd", "if=/dev/zero", "of=large",
                     "bs=1M", "count=11", status=-signal.SIGXFSZ)

    @unittest.skipIf(SANITIZED, "a sanitizer needs terabytes of address space")
    def test_too_little_memory(self):
        self.unskid("count", "-o", "counts", "sort")
        for words in (["run", "true"], ["count", "true"], ["report", "--format", "json", "counts"],
                      ["annotate", "counts"]):
            for megabytes in 16, 20, 28, 48:
                with self.subTest(words=words, megabytes=megabytes):
                    done = self.limited(resource.RLIMIT_AS, megabytes << 20, *words, status=None)
                    if done.returncode and "error while loading shared" not in done.stderr:
                        self.assertEqual(done.returncode, 125, done.stderr)
                        self.assertIn("ulimit -v", done.stderr)
                    self.assertNotIn("GLib", done.stderr)
