"""The text report, the annotated code and the roll-ups."""

import re

from tests.support.subject import ESCAPED, SOURCE, SubjectCase


class Findings(SubjectCase):
    def test_a_finding_tells_its_story_in_order(self):
        text = self.unskid("report", "--findings", self.profile()).stdout
        culprit, landing = self.addresses(self.binary, "lock addq")
        self.assertRegex(text, re.compile(
            r"1,000 samples \(cpu-clock\)\n\n"
            r"1\. \d+% .* \(inferred\) +bump\(\)  counters\.c:4\n"
            r' +4 \| __asm__ volatile\("lock addq.*\n'
            rf" +{culprit:x}: lock add .*<- the culprit; no samples land here\n"
            rf" +{landing:x}: not r8 +<- \d+% land here because of it \(line 10\)\n"
            r" +Inlined into count_hits\(\)  counters\.c:9\n"
            r" +9 \| bump\(&hits\);\n"))
        self.assertIn("\n2. ", text)

    def test_what_is_left_out_is_accounted_for(self):
        text = self.unskid("report", "--findings", "--top", 1, self.profile()).stdout
        self.assertNotIn("\n2. ", text)
        self.assertRegex(text, r"other findings? holds? \d+%.* 10% of the samples could not be")
        self.assertRegex(text, r"10% +100  /nowhere/libgone\.so  \(not found\)")

    def test_stripped_code_is_named_by_object_and_address(self):
        profile = self.profile()
        culprit, _ = self.addresses(self.binary, "lock addq")
        self.run_command("strip", self.binary)
        text = self.unskid("report", "--findings", profile).stdout
        self.assertRegex(text, rf"\n1\. .* counters\+{culprit:#x}\n")
        self.assertIn("90% of the blame is in code of counters that has no symbols", text)

    def test_inlining_is_told_from_the_programs_own_line(self):
        folder = self.dir / "usr/include"
        folder.mkdir(parents=True)
        head, rest = SOURCE.split("__attribute__((noinline))", 1)
        (folder / "bump.h").write_text(head.replace("void bump", "void inner") + (
            "static inline __attribute__((always_inline)) void bump(long *c) { inner(c); }\n"))
        binary = self.build(f'#include "{folder}/bump.h"\n__attribute__((noinline))' + rest)
        profile = self.sample(binary, {"lock addq": 300})
        text = self.unskid("report", "--findings", profile).stdout
        self.assertRegex(text, r"inner\(\)  bump\.h:4\n(.*\n)+ +Inlined into count_hits\(\)")

    def test_scattered_landings_are_summed_up(self):
        lock = '__asm__ volatile("lock addq $1, %0" : "+m"(*counter));'
        binary = self.build(SOURCE.replace(lock, lock.replace(
            '"lock addq $1, %0"', '".irp n,1,2,3,4,5,6; lock addq $\\\\n, %0; not %%r8; .endr"')))
        profile = self.sample(binary, {rf"lock addq \$0x{n}": 100 for n in range(1, 7)})
        text = self.unskid("report", "--findings", profile).stdout
        self.assertIn("and 50% land on 3 other instructions", text)

    def test_att_syntax(self):
        self.assertIn("not %r8", self.unskid("report", "--syntax", "att", self.profile()).stdout)

    def test_an_inlined_function_can_be_chosen(self):
        text = self.unskid("report", "--function", "bump", self.profile()).stdout
        self.assertIn("lock add", text)
        self.assertNotIn("lock sub", text)

    def test_a_mistyped_function_gets_a_suggestion(self):
        done = self.unskid("annotate", "--function", "count_hist", self.profile(), status=1)
        self.assertIn("did you mean 'count_hits'?", done.stderr)

    def test_users_text_cannot_reach_the_terminal(self):
        profile = self.hostile_profile()
        for words in (["report"], ["annotate"], ["report", "--by", "thread"],
                      ["report", "--by", "line"], ["diff", profile], ["report", "--findings"],
                      ["report", "--tree", "top-down"], ["report", "--format", "folded"]):
            text = self.unskid(*words, profile, errors="strict").stdout
            self.assertNotRegex(text, "[\x00-\x09\x0b-\x1f\x7f-\x9f\u202e]")
        self.assertIn(ESCAPED.replace("=", "-"), self.unskid("annotate", profile).stdout)


class Source(SubjectCase):
    def test_missing_source_is_said_to_be_so(self):
        profile = self.profile()
        (self.dir / "counters.c").unlink()
        for command in ("report", "annotate"):
            self.assertIn("source not found", self.unskid(command, profile).stdout)

    def test_changed_source_is_not_shown(self):
        profile = self.profile()
        self.edit_later(self.dir / "counters.c", "// one\n// two\n" + SOURCE)
        for command in ("report", "annotate"):
            text = self.unskid(command, profile).stdout
            self.assertIn("source changed", text)
            self.assertNotIn("bump(", text.replace("bump()", ""))

    def edit_later(self, path, text):
        path.write_text(text)
        self.run_command("touch", "-d", "+1 hour", path)

    def test_moved_source_is_found_through_a_map(self):
        profile = self.profile()
        (self.dir / "moved").mkdir()
        (self.dir / "counters.c").rename(self.dir / "moved/counters.c")
        report = self.report("--source-map", f"{self.dir}={self.dir}/moved", profile)
        culprit = report["findings"][0]["instructions"][0]
        self.assertEqual(culprit["file"], f"{self.dir}/moved/counters.c")
        self.assertIn("lock addq", culprit["source"])


class Annotate(SubjectCase):
    def test_raw_share_stands_beside_blame_with_the_hottest_function_first(self):
        text = self.unskid("annotate", self.profile()).stdout
        self.assertLess(text.index("count_hits in counters"), text.index("count_rounds in"))
        self.assertRegex(text, r"\n {7} +\d+% / +\w+: lock add .*<- .*\(#1\)\n")
        self.assertRegex(text, r"\n +60% .*\| +\w+: not r8\n")
        self.assertRegex(text, r"\| counters\.c:10  __asm__")

    def test_cold_code_is_folded_unless_the_function_is_named(self):
        cold = '__asm__ volatile(".rept 200; inc %%r10; .endr" ::: "r10");\n'
        binary = self.build(SOURCE.replace("    for (long i", cold + "for (long i"))
        profile = self.sample(binary, {"lock addq": 100})
        self.assertRegex(self.unskid("annotate", profile).stdout, r"\.\.\. \d{3} instructions\n")
        whole = self.unskid("annotate", "--function", "count_hits", profile).stdout
        self.assertEqual(whole.count("inc r10"), 200)


class Rollups(SubjectCase):
    def rows(self, kind, profile):
        return {row["name"]: row for row in self.report("--by", kind, profile)["rollup"]}

    def test_blame_moves_to_the_line_before_the_samples(self):
        rows = self.rows("line", self.profile())
        self.assertAlmostEqual(rows["count_rounds()  counters.c:17"]["raw_share"], 0.3)
        self.assertLess(rows["count_rounds()  counters.c:17"]["share"], 0.05)
        self.assertGreater(rows["count_rounds()  counters.c:16"]["share"], 0.25)

    def test_loops_and_functions_hold_their_instructions(self):
        profile = self.profile()
        loops = self.rows("loop", profile)
        self.assertAlmostEqual(loops["count_hits()  counters.c:8"]["share"], 0.6)
        self.assertAlmostEqual(self.rows("function", profile)["count_rounds"]["share"], 0.3)
        self.assertRegex(self.unskid("report", "--by", "function", profile).stdout,
                         r"\n +60% +60% .* count_hits\n +30% +30% .* count_rounds\n")

    def test_a_loop_is_named_by_the_function_that_holds_all_of_it(self):
        binary = self.build(
            "long hits;\n"
            "static inline __attribute__((always_inline)) void again(void) {\n"
            '    __asm__ volatile("jnz 1b"); }\n'
            "int main(void) {\n"
            '    __asm__ volatile("1: lock addq $1, %0" : "+m"(hits));\n'
            "    again();\n"
            "}\n")
        (name,) = self.rows("loop", self.sample(binary, {"lock addq": 100}))
        self.assertEqual(name, "main()  counters.c:6")

    def test_a_long_name_is_whole_in_a_pipe(self):
        binary = self.build(SOURCE.replace("count_rounds", "count_" + "many_" * 20 + "rounds"))
        text = self.unskid("report", "--by", "line", self.sample(binary, {"lock subq": 100})).stdout
        self.assertRegex(text, r" count_(many_){20}rounds\(\)  counters\.c:16\n")

    def test_every_other_rollup_adds_up(self):
        profile = self.profile()
        for kind in ("line", "function", "object", "thread", "cause"):
            rows = self.rows(kind, profile).values()
            self.assertAlmostEqual(sum(row["share"] for row in rows), 0.9, msg=kind)
            self.assertAlmostEqual(sum(sum(row["causes"].values()) for row in rows), 0.9, msg=kind)
