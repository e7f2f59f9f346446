"""Code keeps its names when it leaves its file, and code that merely takes its place has none."""

from tests.support.recorder import RecorderCase


class ByPtrace(RecorderCase):
    def setUp(self):
        super().setUp()
        self.program = self.compile("moved_code.c")

    def hottest(self, report):
        row = max(report["instructions"], key=lambda row: row["raw_share"])
        return row["object"], row["function"], row["line"] is not None

    def test_code_on_huge_pages(self):
        for how in ("copy", "remap"):
            with self.subTest(how):
                self.assertEqual(self.hottest(self.profile("--", self.program, how)),
                                 (str(self.program), "divide", True))

    def test_code_that_moved_before_we_attached(self):
        process = self.start(self.program, "copy", "forever")
        process.stdout.readline()
        self.assertEqual(self.hottest(self.profile("-p", process.pid, "--duration", "0.5")),
                         (str(self.program), "divide", True))

    def test_other_code_in_its_place(self):
        process = self.start(self.program, "other", "forever")
        process.stdout.readline()
        self.assertEqual(self.hottest(self.profile("-p", process.pid, "--duration", "0.5")),
                         ("[jit]", None, False))

    def test_a_program_in_a_memfd(self):
        other = self.compile("moved_code.c", "-O1", name="another_build")
        self.assertEqual(self.hottest(self.profile("--", self.program, "memfd", other)),
                         ("/memfd:moved_code", "divide", True))


class ByPerf(ByPtrace):
    sampler = "perf"
