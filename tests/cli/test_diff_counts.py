"""unskid diff of exact counts."""

import json

from tests.support.count_case import CountCase

SOURCE = """\
#include <unistd.h>
volatile long total;
__attribute__((noipa)) void steady(long times)
{
    for (long i = 0; i < times; i++)
        total = i;
}
__attribute__((noipa)) void changing(long times)
{
    for (long i = 0; i < times; i++)
        total = 2;
}
int main(void)
{
    steady(1000000);
    changing(100000);
    return 0;
}
"""


class CountsDiff(CountCase):
    def counted(self, name, source=SOURCE, status=0):
        (self.dir / "program.c").write_text(source)
        self.unskid("count", "-o", name, self.compile(self.dir / "program.c", "-O1"), status=status)
        return name

    def diff(self, *words):
        return json.loads(self.unskid("diff", "--format", "json", *words).stdout)

    def test_two_runs_of_one_program_do_not_differ(self):
        files = self.counted("old"), self.counted("new")
        diff = self.diff("--fail-above", 0, *files)
        self.assertEqual((diff["unit"], diff["total"]["change"], diff["warnings"]),
                         ("executions", 0, []))
        self.assertFalse([row for row in diff["functions"] + diff["lines"] if row["change"]])
        self.assertIn("No change in instructions by line.", self.unskid("diff", *files).stdout)

    def test_more_work_is_found_in_its_function_and_line_after_they_move(self):
        files = self.counted("old"), self.counted("new", "\n\n" + SOURCE.replace("(100000)",
                                                                                 "(300000)"))
        diff = self.diff("--work", "stores", *files)
        function, line = diff["functions"][0], diff["lines"][0]
        self.assertEqual((function["new_place"]["function"], function["change"]),
                         ("changing", 200_000))
        self.assertEqual((line["old_place"]["line"], line["new_place"]["line"], line["change"]),
                         (11, 13, 200_000))
        self.assertEqual(function["work"]["branches"]["change"], 200_000)
        self.assertNotIn("steady", json.dumps(diff))
        for rows in diff["functions"], diff["lines"]:
            self.assertEqual(sum(row["change"] for row in rows), diff["total"]["change"])
        done = self.unskid("diff", "--fail-above", 10, *files, status=1)
        self.assertIn("the instructions grew by", done.stderr)
        self.assertRegex(done.stdout, r"\+200,000  stores, 18% more\n")
        self.unskid("diff", "--fail-above", 25, *files)
        self.unskid("diff", "--fail-above", 0, *reversed(files))

    def test_one_more_system_call_fails_a_gate_on_those(self):
        one_more = SOURCE.replace("return", "getppid(); return")
        files = self.counted("old"), self.counted("new", one_more)
        self.unskid("diff", "--fail-above", 1, *files)
        done = self.unskid("diff", "--work", "syscalls", "--fail-above", 0, *files, status=1)
        self.assertRegex(done.stdout, r"\+1  getppid \(new\)")

    def test_a_run_that_was_not_counted_to_its_end_cannot_pass(self):
        cut_short = SOURCE.replace("steady(1000000)", "syscall(101, 7, 0, 0, 0)")  # ptrace
        files = self.counted("old"), self.counted("new", cut_short, status=125)
        done = self.unskid("diff", "--fail-above", 5, *files, status=1)
        self.assertIn("not counted to its end", done.stderr)

    def test_counts_cannot_be_compared_with_samples(self):
        self.unskid("record", "-o", "sampled", "true")
        done = self.unskid("diff", self.counted("old"), "sampled", status=1)
        self.assertIn("the new profile has no counts", done.stderr)
