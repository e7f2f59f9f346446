"""unskid diff, across edits and rebuilds."""

import json

from tests.support.subject import SAMPLE_NS, SOURCE, SubjectCase

OTHER_PROGRAM = """\
long total;
int main(void)
{
    for (;;)
        __asm__ volatile("lock orq $1, %0" : "+m"(total));
}
"""


class Diff(SubjectCase):
    def pair(self, source, hits, rounds):
        """The old profile has 600 and 300 samples; the new one is built from `source`."""
        self.sample(self.build(name="old"), {"lock addq": 600, "lock subq": 300}, "old.data")
        counts = {pattern: n for pattern, n in (("lock addq", hits), ("lock subq", rounds)) if n}
        self.sample(self.build(source, "new"), counts, "new.data")
        return "old.data", "new.data"

    def diff(self, *words):
        return json.loads(self.unskid("diff", "--format", "json", *words).stdout)

    def finding(self, diff, old_line):
        return next(row for row in diff["findings"]
                    if row["old_place"] and row["old_place"]["line"] == old_line)

    def test_lines_are_matched_after_they_move(self):
        moved = "\n\n\n" + SOURCE.replace("void count_rounds(long times)\n{",
                                          "void count_rounds(long times)\n{\ntimes *= 3;")
        diff = self.diff(*self.pair(moved, 100, 310))
        self.assertEqual((diff["unit"], diff["warnings"]), ("ns", []))
        self.assertEqual(diff["total"]["change"], -490 * SAMPLE_NS)
        fixed, same = self.finding(diff, 4), self.finding(diff, 16)
        self.assertIs(fixed, diff["findings"][0])
        self.assertEqual((fixed["new_place"]["line"], fixed["within_noise"]), (7, False))
        self.assertEqual((same["new_place"]["line"], same["within_noise"]), (20, True))
        self.assertEqual([(row["old_place"]["line"], row["new_place"]["line"], row["within_noise"])
                          for row in diff["hotspots"]], [(4, 7, False), (16, 20, True)])
        for rows in (diff["hotspots"], diff["findings"], diff["causes"]):
            self.assertAlmostEqual(sum(row["change"] for row in rows), -490 * SAMPLE_NS, delta=1)

    def test_a_line_edited_in_place_is_matched(self):
        diff = self.diff(*self.pair(SOURCE.replace("subq $1", "subq $2"), 600, 30))
        self.assertIn("subq $2", self.finding(diff, 16)["new_place"]["source"])

    def test_lines_are_matched_without_their_source(self):
        files = self.pair("\n" * 12 + SOURCE, 600, 300)
        for name in ("old.c", "new.c"):
            (self.dir / name).unlink()
        self.assertEqual(self.finding(self.diff(*files), 16)["new_place"]["line"], 28)

    def test_the_text_shows_what_went_and_what_is_noise(self):
        text = self.unskid("diff", *self.pair(SOURCE, 0, 310)).stdout
        self.assertIn("CPU time: 900 us -> 310 us, 66% less: beyond the noise of 4.1%\n", text)
        self.assertRegex(text, r" 0 +-\d+ us   bump\(\)  old\.c:4  .*\(gone\)\n")
        self.assertRegex(text, r" us ~ count_rounds\(\)  new\.c:16 ")

    def test_fail_above_needs_more_than_the_limit_and_the_noise(self):
        files = self.pair(SOURCE, 900, 300)
        done = self.unskid("diff", "--fail-above", "30", *files, status=1)
        self.assertIn("grew by 33%, which is above 30%", done.stderr)
        self.assertIn("33% more", done.stdout)
        self.unskid("diff", "--fail-above", "34%", *files)
        self.unskid("diff", "--fail-above", "0", *reversed(files))
        self.unskid("diff", "--fail-above", "0", *self.pair(SOURCE, 610, 300))

    def test_unrelated_profiles_get_a_warning(self):
        other = self.sample(self.build(OTHER_PROGRAM, "other"), {"lock orq": 100}, "other.data")
        self.assertIn("look unrelated", self.unskid("diff", self.profile(), other).stdout)

    def test_listings_compare_shares_and_cannot_gate(self):
        listing = self.write(self.dir / "a.txt", b"1.0 : 10: lock addq $1,(%rdi)\n99.0 : 15: ret\n")
        diff = self.diff(listing, listing)
        self.assertEqual((diff["unit"], diff["total"]["within_noise"]), ("share", None))
        self.unskid("diff", "--fail-above", 5, listing, listing, status=1)

    def test_bad_arguments(self):
        profile = self.profile()
        self.unskid("diff", profile, status=2)
        for limit in ("", "five", "-1", "nan", "5x"):
            self.unskid("diff", f"--fail-above={limit}", profile, profile, status=2)
        self.assertIn("absent", self.unskid("diff", profile, "absent", status=1).stderr)
        empty = self.sample(self.binary, {}, "empty.data")
        done = self.unskid("diff", profile, empty, status=1)
        self.assertIn("new profile has no samples", done.stderr)
