"""Hotspots and call trees in text, JSON, CSV and folded stacks, from perf.data files."""

import csv
import re

from tests.support import perfdata
from tests.support.subject import LOAD_ADDRESS, SOURCE, SubjectCase

CONTEXT_USER = 2**64 - 512


class Hotspots(SubjectCase):
    def test_the_line_leads_with_its_culprit_beneath(self):
        text = self.unskid("report", self.profile()).stdout
        culprit, landing = self.addresses(self.binary, "lock addq")
        self.assertRegex(text, re.compile(
            r"\(cpu-clock\)\n\d+% locks and shared cache lines.*\n\n"
            r"1\. \d+% .* \(inferred.*\) +bump\(\)  counters\.c:4\n"
            r' +4 \| __asm__ volatile\("lock addq.*\n'
            rf" +{culprit:x}: lock add .*<- the culprit; no samples land here\n"
            rf" +{landing:x}: not r8 +<- \d+% land here because of it \(line 10\)\n"))
        self.assertNotIn("flat", text)

    def test_shares_add_up_and_findings_are_numbered_from_one(self):
        report = self.report(self.profile())
        self.assertAlmostEqual(sum(each["share"] for each in report["hotspots"]), 0.9)
        for hotspot in report["hotspots"]:
            self.assertAlmostEqual(sum(hotspot["causes"].values()), hotspot["share"])
            culprit = report["findings"][hotspot["findings"][0] - 1]["instructions"][0]
            self.assertEqual(culprit["line"], hotspot["line"])

    def test_code_that_is_not_own_goes_to_the_line_that_uses_it(self):
        head, rest = SOURCE.split("__attribute__((noinline))", 1)
        (self.dir / "bump.h").write_text(head)
        binary = self.build('#include "bump.h"\n__attribute__((noinline))' + rest)
        profile = self.sample(binary, {"lock addq": 300})
        self.assertEqual(self.report(profile)["hotspots"][0]["name"], "bump()  bump.h:4")
        self.assertRegex(self.unskid("report", "--not-own", "bump.h", profile).stdout,
                         r"count_hits\(\)  counters\.c:5\n.*bump\(&hits\);\n +in bump\(\)  bump.h")

    def test_csv_has_a_row_for_each(self):
        text = self.unskid("report", "--format", "csv", "--hotspots", self.profile()).stdout
        rows = list(csv.DictReader(text.splitlines()))
        self.assertEqual([(row["function"], row["line"]) for row in rows[:2]],
                         [("bump", "4"), ("count_rounds", "16")])

    def test_a_flat_profile_says_at_which_level_it_is_not(self):
        lines = "".join(f'__asm__("lock addq ${n}, (%rax); not %r8");\n' for n in range(1, 41))
        binary = self.build("int main(void) {\n" + lines + "}\n")
        profile = self.sample(binary, {rf"lock addq \${n:#x},": 25 for n in range(1, 41)})
        text = " ".join(self.unskid("report", profile).stdout.split())
        self.assertRegex(text, r"The profile is flat: the largest 12 of its 40 hotspots hold only "
                               r"3\d%\. It is not flat by function\. By function: main\(\) 100%")

    def test_views_that_exclude_each_other_are_refused(self):
        done = self.unskid("report", "--findings", "--tree", "top-down", self.profile(), status=2)
        self.assertIn("only one of", done.stderr)


class Trees(SubjectCase):
    def stacked_profile(self):
        """main calls count_hits, which has 75% in the inlined bump, and count_rounds."""
        binary = self.build()
        event = perfdata.Event(extra=perfdata.CALLCHAIN)
        records = [event.comm("counters"), event.mmap(binary, LOAD_ADDRESS)]
        for lock, callee, count in (("lock addq", "count_hits", 300),
                                    ("lock subq", "count_rounds", 100)):
            landing = self.addresses(binary, lock)[1]
            returns_to = self.addresses(binary, f"call .*<{callee}>")[1]
            chain = perfdata.words(3, CONTEXT_USER, landing, returns_to)
            records += [event.sample(landing, tail=chain)] * count
        (self.dir / "perf.data").write_bytes(perfdata.as_file([event], b"".join(records)))
        return "perf.data"

    def paths(self, *words):
        """Each node of the JSON tree by its path."""
        calls, paths = self.report(*words, self.stacked_profile())["calls"], []
        for call in calls:
            above = "" if call["parent"] is None else paths[call["parent"]] + ">"
            paths.append(above + call["name"])
        return dict(zip(paths, calls))

    def test_top_down(self):
        nodes = self.paths("--tree", "top-down")
        self.assertAlmostEqual(nodes["main"]["share"], 1)
        self.assertAlmostEqual(nodes["main>count_hits"]["share"], 0.75)
        self.assertGreater(nodes["main>count_hits>bump"]["self_causes"]["atomic"], 0.65)
        self.assertAlmostEqual(sum(node["self_share"] for node in nodes.values()), 1)

    def test_bottom_up_from_one_function(self):
        nodes = self.paths("--tree", "bottom-up", "--function", "count_rounds")
        self.assertEqual(list(nodes), ["count_rounds", "count_rounds>main"])
        self.assertAlmostEqual(nodes["count_rounds>main"]["share"], 0.25)

    def test_a_function_with_no_samples_of_its_own_can_be_chosen(self):
        nodes = self.paths("--children", "--function", "main")
        self.assertEqual(list(nodes), ["main", "count_hits", "bump", "count_rounds"])

    def test_text_indents_only_where_calls_branch(self):
        text = self.unskid("report", "--tree", "top-down", self.stacked_profile()).stdout
        names = re.findall(r"^ *\d+% .{38}(.*)$", text, re.MULTILINE)
        self.assertEqual(names, ["main", "- count_hits", "  bump", "- count_rounds"])

    def test_folded_stacks_hold_all_the_time(self):
        text = self.unskid("report", "--format", "folded", self.stacked_profile()).stdout
        costs = {stack: int(cost) for stack, cost in map(str.split, text.splitlines())}
        self.assertEqual(sum(costs.values()), 400_000)
        self.assertEqual(costs["main;count_rounds"], 100_000)
