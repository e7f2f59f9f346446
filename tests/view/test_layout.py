"""--layout in text, JSON and HTML, on a recording of a real program."""

import subprocess
import tempfile
import unittest
from pathlib import Path

from tests.accuracy.case import RecordingCase
from tests.support import page
from tests.support.harness import ROOT, UNSKID, needs_x86
from tests.support.recorder import refusal_of

SOURCE = ROOT / "tests/programs/layouts.c"
LOOKUP_LINE = 1 + next(number for number, line in enumerate(SOURCE.read_text().splitlines())
                       if "customer->discount" in line)
DATA = None


@needs_x86
def setUpModule():
    global DATA
    if refusal := refusal_of("auto"):
        raise unittest.SkipTest(refusal)
    scratch = tempfile.TemporaryDirectory(prefix="unskid-test-")
    unittest.addModuleCleanup(scratch.cleanup)
    DATA = Path(scratch.name) / "unskid.data"
    for words in ["gcc", "-O2", "-g", SOURCE], [UNSKID, "record", "./a.out"]:
        subprocess.run(words, cwd=scratch.name, check=True, capture_output=True)


class Formats(RecordingCase):
    def test_text_has_each_field_hole_and_cache_line(self):
        text = self.unskid("report", "--layout", "struct customer", DATA).stdout
        self.assertIn("customer: 256 bytes in 4 cache lines, with 4 bytes of holes", text)
        self.assertRegex(text, r"\n +0 +64 +char name\[64\]\n--- cache line 1, from offset 64 ---\n"
                               r" +64 +4 +[\d,]+ .* int region\n")
        self.assertRegex(text, r"\n +188 +4 +\(hole\)\n--- cache line 3")
        self.assertRegex(text, r"12 +2\.0 +region and discount\n")
        self.assertRegex(text, r"Predicted to save [\d.]+%: Move discount and region out of")

    def test_json_has_the_layout_and_the_hotspot_has_its_advice(self):
        report = self.report("--layout", "customer", DATA)
        layout = report["layout"]
        self.assertEqual([(field["name"], field["offset"], field["cache_line"], field["reads"] > 0)
                          for field in layout["fields"]],
                         [("name", 0, 0, False), ("region", 64, 1, True), ("address", 68, 1, False),
                          ("discount", 192, 3, True), ("spare", 200, 3, False)])
        self.assertEqual(layout["holes"], [{"offset": 188, "size": 4}])
        self.assertEqual(layout["groups"][0]["fields"], [1, 3])
        self.assertIn(LOOKUP_LINE, [each["line"] for each in layout["fields"][3]["instructions"]])
        self.assertEqual([(plan["kind"], [part["size"] for part in plan["parts"]])
                          for plan in layout["plans"]], [("reorder", [256]), ("split", [16, 240])])
        hotspot = next(each for each in report["hotspots"] if each["line"] == LOOKUP_LINE)
        self.assertEqual(hotspot["layout"]["type"], "customer")
        self.assertEqual(hotspot["advice"], layout["advice"])

    def test_asking_for_a_layout_changes_nothing_else(self):
        report = self.report("--layout", "customer", DATA)
        del report["layout"]
        self.assertEqual(report, self.report(DATA))

    def test_mistakes_are_explained(self):
        for words, status, message in [
                (["custmer", DATA], 1, "did you mean 'customer'?"),
                (["customer", "--format", "csv", DATA], 2, "needs the format text, json or html"),
                (["customer", "--by", "line", DATA], 2, "cannot be given with"),
                (["customer", self.unpack("released")], 1, "build the program with -g")]:
            with self.subTest(message):
                self.assertIn(message,
                              self.unskid("report", "--layout", *words, status=status).stderr)


class Picture(page.InChromium):
    def test_fields_are_drawn_to_scale_and_lead_to_their_code(self):
        self.open(DATA, "", "--layout", "customer")
        blocks = self.script("""
            const bytes = (block, pixels) => Math.round(64 * pixels / block.parentNode.offsetWidth);
            return [...document.querySelector(".picture").querySelectorAll(".cache-line > *")].map(
              (block) => [block.textContent, bytes(block, block.offsetWidth)]);""")
        self.assertEqual(blocks, [["name", 64], ["region", 4], ["address", 60], ["address", 60],
                                  ["", 4], ["discount", 8], ["spare", 56]])
        self.assertIn("predicted to save", self.text("#layout h3"))
        self.find(".picture a")[1].click()
        self.assertEqual(self.text("#layout"), "")
        self.assertIn("0xc0]", self.text(".row[aria-current=true] .text"))

    def test_the_hotspot_leads_to_the_picture(self):
        self.open(DATA)
        self.assertEqual(self.text("#layout"), "")
        self.click("#card .see-layout")
        self.assertEqual(self.text("#layout h2"), "customer")
