"""Uses an HTML report in a real browser. A subclass names the browser."""

import unittest

from bench.browser import open_chromium, open_firefox
from tests.support.harness import Case

ENTER, ESCAPE, TAB, DOWN = "\ue007", "\ue00c", "\ue004", "\ue015"
MOST_ENTRIES = 20

# Opens each listed entry in turn, and says what the page then shows.
VISIT_ENTRIES = """
const text = (selector) => document.querySelector(selector)?.textContent;
return [...document.querySelectorAll(".item")].slice(0, arguments[0]).map((item) => {
  item.click();
  const row = document.querySelector(".row[aria-current=true]")?.getBoundingClientRect();
  const pane = document.getElementById("scroller").getBoundingClientRect();
  return {id: item.hash.slice(1), share: Number(item.dataset.share), text: item.textContent,
          function: text("#code-name"), address: text(".row[aria-current=true] .address"),
          code: text(".row[aria-current=true] .text"),
          in_sight: Boolean(row && row.top >= pane.top && row.bottom <= pane.bottom)};
});
"""


class PageCase(Case):
    open_browser, needs = None, ""

    @classmethod
    def setUpClass(cls):
        cls.browser = cls.open_browser()
        if not cls.browser:
            raise unittest.SkipTest(f"needs python3-selenium and {cls.needs}")
        cls.addClassCleanup(cls.browser.quit)

    def open(self, profile, fragment="", *options):
        self.unskid("report", "--format", "html", "--output", "report.html", *options, profile)
        self.go(fragment)

    def go(self, fragment):
        self.browser.get((self.dir / "report.html").as_uri() + fragment)

    def script(self, body, *arguments):
        return self.browser.execute_script(body, *arguments)

    def find(self, selector):
        return self.browser.find_elements("css selector", selector)

    def click(self, selector):
        self.find(selector)[0].click()

    def text(self, selector):
        """That of the elements that are displayed, joined by "|"."""
        return self.script("return [...document.querySelectorAll(arguments[0])]"
                           ".filter(e => e.checkVisibility()).map(e => e.textContent).join('|')",
                           selector)

    def press(self, keys):
        strokes = [{"type": kind, "value": key} for key in keys for kind in ("keyDown", "keyUp")]
        self.browser.execute("actions", {"actions": [{"type": "key", "id": "keyboard",
                                                      "actions": strokes}]})

    def entries(self, list_id):
        self.script("document.querySelector(arguments[0]).click()", f"#tabs [data-id={list_id}]")
        return self.script(VISIT_ENTRIES, MOST_ENTRIES)


class InChromium(PageCase):
    open_browser, needs = staticmethod(open_chromium), "chromium with chromium-driver"

    def tearDown(self):
        self.assertEqual(self.browser.get_log("browser"), [])


class InFirefox(PageCase):
    open_browser, needs = staticmethod(open_firefox), "a firefox-esr that starts"
