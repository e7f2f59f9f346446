"""The HTML report, used in headless Chromium and Firefox."""

from tests.accuracy.case import RecordingCase
from tests.support import page, perfdata
from tests.support.page import DOWN, ENTER, ESCAPE, TAB
from tests.support.subject import ESCAPED, LOAD_ADDRESS, SOURCE, SubjectCase

DIVIDE = '__asm__ volatile("divsd %%xmm1, %%xmm0; not %%r11" ::: "r11");\n'
WORKER = perfdata.PID + 1


class Sums:
    """On real recordings, the page agrees with the JSON."""

    def assert_shares(self, entries, shares):
        wanted = sorted((share for share in shares if share > 0), reverse=True)[:page.MOST_ENTRIES]
        shown = sorted((entry["share"] for entry in entries if entry["share"] > 0), reverse=True)
        self.assertEqual(len(shown), len(wanted))
        for one, other in zip(shown, wanted):
            self.assertAlmostEqual(one, other, delta=1e-5)

    def test_every_list_has_the_jsons_shares_and_opens_where_the_time_is(self):
        data = self.unpack("worker-progress")
        self.open(data)
        report = self.report(data)
        lists = {"hotspot": report["hotspots"], "finding": report["findings"],
                 **{kind: self.report("--by", kind, data)["rollup"]
                    for kind in ("function", "line", "loop", "thread")}}
        for kind, rows in lists.items():
            with self.subTest(kind):
                entries = self.entries(kind)
                self.assert_shares(entries, [row["share"] for row in rows])
                self.assertEqual([entry["id"] for entry in entries if not entry["in_sight"]], [])
        for entry, row in zip(self.entries("line"), lists["line"]):
            shares = {each["address"]: each["share"] for each in report["instructions"]
                      if (each["file"], each["line"]) == (row["file"], row["line"])}
            if row["line"]:
                self.assertAlmostEqual(shares[f"0x{entry['address']}"], max(shares.values()))
        for entry, finding in zip(self.entries("finding"), report["findings"]):
            self.assertEqual(f"0x{entry['address']}", finding["instructions"][0]["address"])

    def test_a_cause_gives_each_list_that_causes_shares(self):
        data = self.unpack("released")
        self.open(data)
        lists = {"hotspot": self.report(data)["hotspots"],
                 **{kind: self.report("--by", kind, data)["rollup"]
                    for kind in ("function", "line", "loop")}}
        for row in self.report("--by", "cause", data)["rollup"][:2]:
            [(cause, total)] = row["causes"].items()
            self.click(f"#cause-legend [data-cause={cause}]")
            for kind, rows in lists.items():
                with self.subTest(cause=cause, kind=kind):
                    self.assert_shares(self.entries(kind),
                                       [each["causes"].get(cause, 0) for each in rows])
            self.press("f")
            self.assertAlmostEqual(self.script(
                "return Number(document.querySelector('.frame').dataset.share)"), total, delta=1e-5)

    def test_the_card_has_the_sentences_of_the_text(self):
        data = self.unpack("released")
        self.open(data)
        report = self.report(data)
        hotspot = report["hotspots"][0]
        for wanted in (hotspot["name"], hotspot["explanation"], hotspot["advice"],
                       report["findings"][hotspot["findings"][0] - 1]["verdict"]):
            self.assertIn(wanted, self.text("#card"))
        self.assertRegex(self.text("#card .saving"), r"^saves \d+")
        self.assertIn(self.text("#overview"), " ".join(self.unskid("report", data).stdout.split()))


class Use:
    """With made-up samples, whose shares are known."""

    def threaded_profile(self):
        """The main thread has 40% in count_hits and 10% on a divide in count_rounds.

        The worker has 30% on that divide and 20% on the lock beside it. main() called them all.
        """
        binary = self.build(SOURCE.replace('        __asm__ volatile("lock subq',
                                           DIVIDE + '        __asm__ volatile("lock subq'))
        event = perfdata.Event(extra=perfdata.CALLCHAIN)
        records = [event.comm("counters"), event.mmap(binary, LOAD_ADDRESS), event.fork(WORKER, 2)]
        for pid, function, pattern, count in [
                (perfdata.PID, "hits", "lock addq", 400), (perfdata.PID, "rounds", "divsd", 100),
                (WORKER, "rounds", "divsd", 300), (WORKER, "rounds", "lock subq", 200)]:
            stack = [self.addresses(binary, each)[1] for each in (pattern, f"call.*_{function}>")]
            records += [event.sample(stack[0], pid=pid,
                                     tail=perfdata.words(3, 2**64 - 512, *stack))] * count
        (self.dir / "perf.data").write_bytes(perfdata.as_file([event], b"".join(records)))
        return "perf.data"

    def test_it_opens_on_the_first_hotspot_and_loads_nothing(self):
        self.open(self.profile())
        self.assertIn("bump()  counters.c:4", self.text("#card h2"))
        self.assertIn("lock add", self.text(".row.culprit"))
        self.assertIn("not r8", self.text(".row.landing"))
        self.assertIn("lock addq", self.text(".row .source"))
        self.assertIn("unattributed10%", self.text("#cause-legend"))
        self.assertIn("libgone.so", self.text("#warnings li"))
        self.assertEqual(self.script("return performance.getEntriesByType('resource')"), [])
        shaft = self.find("#arrows .chosen .shaft")[-1].rect
        culprit, landing = (self.find(name)[0].rect for name in (".row.culprit", ".row.landing"))
        self.assertAlmostEqual(shaft["y"] + shaft["height"] / 2,
                               (culprit["y"] + landing["y"] + landing["height"]) / 2, delta=4)
        self.assertIn("lock add", self.entries("loop")[0]["code"])

    def test_a_thread_and_a_cause_narrow_the_lists(self):
        self.open(self.threaded_profile())
        by_thread = {str(WORKER) in entry["text"]: entry for entry in self.entries("thread")}
        self.assertIn("lock add", by_thread[False]["code"])
        self.assertIn("divsd", by_thread[True]["code"])
        self.click(f".item[href='#{by_thread[True]['id']}']")
        self.assertEqual(self.text("#card .member"), "50%count_rounds")
        self.click("#card .action")
        self.assertEqual(self.text(".item .share"), "30%|20%")
        self.click("#cause-legend [data-cause=atomic]")
        self.assertIn("20%locked instruction", self.text("#card h2"))
        self.click("#filters button:last-child")
        self.assertEqual([(entry["function"], entry["share"], entry["code"][:8])
                          for entry in self.entries("function")],
                         [("count_hits", 0.4, "lock add"), ("count_rounds", 0.2, "lock sub")])

    def test_the_flame_graph_divides_each_call_by_cause(self):
        self.open(self.threaded_profile(), "#?pane=flame")
        self.assertEqual(self.text(".frame"), "all|main|count_rounds|count_hits|bump")
        widths = [each.rect["width"] for each in self.find(".frame")]
        self.assertAlmostEqual(widths[2] / widths[0], 0.6, delta=0.01)
        divide = self.find(".frame:nth-child(3) [data-cause=divide]")[0].rect["width"]
        self.assertAlmostEqual(divide / widths[0], 0.4, delta=0.01)
        self.find(".frame")[3].click()
        self.assertEqual(self.text(".frame"), "all|main|count_hits|bump")
        self.press(DOWN)
        self.assertEqual(self.text("#flame-title h2"), "bump")
        self.click("#flame-title a")
        self.assertIn("lock add", self.text(".row[aria-current=true]"))

    def test_a_dashed_arrow_links_to_its_other_end(self):
        self.open(self.unpack("call-thunk"), "#finding-1")
        for _ in range(page.MOST_ENTRIES):
            if self.find(".culprit .far-end"):
                break
            self.press("j")
        self.assertTrue(self.find("#arrows .elsewhere"))
        self.assertIn("dashed arrow", self.text("#code-facts"))
        here = self.text("#code-name")
        there = self.text(".culprit .far-end").split("|")[0].split(" in ")[1]
        self.assertIn(f"in {there}", self.text("#card"))
        self.click(".culprit .far-end")
        self.assertEqual(self.text("#code-name"), there)
        self.assertIn(f"in {here}", self.text(".row[aria-current=true] .far-end"))

    def test_search_covers_every_list_and_callers_and_files(self):
        self.open(self.threaded_profile())
        self.press("/lock subq" + ENTER)
        self.assertIn("lock sub", self.text(".row[aria-current=true]"))
        self.press(ESCAPE + "/main")
        self.assertEqual(self.text(".item .share"), "40%|20%")
        self.click("#tabs [data-id=function]")
        self.assertEqual([each["function"] for each in self.entries("function")], ["main"])
        self.press(f"{ESCAPE}/({WORKER})")
        self.assertEqual(self.text("#tabs [aria-selected=true]"), "Threads1")
        self.press(f"{ESCAPE}/{self.dir.name}/counters.c bump")
        self.assertIn("Functions1", self.text("#tabs button"))

    def test_the_address_keeps_the_view_and_a_bad_one_is_refused(self):
        self.open(self.threaded_profile(), "#finding-3")
        self.assertIn("lock sub", self.text(".row.culprit"))
        self.click("#cause-legend [data-cause=atomic]")
        self.press("3jt")
        view = "return [document.body.innerText, getComputedStyle(document.body).color]"
        before = self.script(view)
        self.assertIn("Only locked instruction", before[0])
        self.browser.refresh()
        self.assertEqual(self.script(view), before)
        self.press("t")
        self.assertNotEqual(self.script(view)[1], before[1])
        for link in "#finding-99", "#finding-1/site-99999", "#?cause=none":
            self.go(link)
            self.browser.refresh()
            self.assertIn(link, self.text("#bad-link"))
            self.assertEqual(self.text("#card, #code"), "")

    def test_a_large_function_draws_only_what_is_in_sight_and_tab_leaves_it(self):
        cold = '__asm__ volatile(".rept 20000; inc %%r10; .endr" ::: "r10");\n'
        binary = self.build(SOURCE.replace("    for (long i", cold + "for (long i"))
        self.open(self.sample(binary, {"lock addq": 100, "lock subq": 50}))
        self.assertRegex(self.text(".fold"), r"(19|20),\d+ cold instructions")
        self.click(".item")
        self.press("c" + TAB)
        self.assertEqual(self.script("return document.activeElement.id"), "card")
        self.assertEqual(self.find(".fold"), [])
        self.assertIn("lock add", self.text(".row.culprit"))
        self.assertLess(len(self.find(".row")), 200)
        self.assertEqual(self.script("return [...document.querySelectorAll('#rows a')]"
                                     ".map(link => link.tabIndex)"), [-1])

    def test_the_data_tab_opens_the_access_with_its_name_beside_it(self):
        self.open(self.profile())
        self.press("7")
        self.assertRegex(self.text(".item"), r"60%hits \(long int\).*\|30%rounds \(long int\)")
        self.assertRegex(self.text(".row.culprit"), r"lock add.*hits \(long int\)")

    def test_users_text_stays_text(self):
        self.open(self.hostile_profile())
        self.assertEqual(self.text("#code-name"), ESCAPED.replace("=", "-"))
        self.assertIn(ESCAPED, self.text("#card .source"))
        self.press("6f")
        self.assertIn("=\\x1b[2J\\x0a</script>", self.text(".item"))
        self.assertIn("\\x1b[31m", self.text(".frame"))
        self.assertEqual(self.find("img"), [])

    def test_a_listing_and_a_profile_without_code_have_no_empty_tabs(self):
        (self.dir / "listing").write_text(" 0.0 : 1000: lock addq $1,(%rdi)\n"
                                          "99.8 : 1005: sub $1,%eax\n 0.2 : 1008: jne 1000\n")
        self.open("listing")
        self.assertEqual(self.text("[role=tab]"), "Findings|Functions|Lines|Loops")
        self.open(self.sample(self.build(), {}, lost=10), "#?theme=light")
        self.browser.refresh()
        self.assertNotIn("Findings", self.text("[role=tab]"))
        self.assertIn("unattributed100%", self.text("#cause-legend"))
        self.assertIn("code unavailable: not found", self.text("#code-facts"))


class Chromium(Sums, Use, page.InChromium, SubjectCase, RecordingCase):
    def test_on_a_phone_a_click_brings_its_card_into_sight(self):
        """Firefox has no window this narrow."""
        self.browser.execute_cdp_cmd("Emulation.setDeviceMetricsOverride", {
            "width": 420, "height": 800, "deviceScaleFactor": 1, "mobile": False})
        self.addCleanup(self.browser.execute_cdp_cmd, "Emulation.clearDeviceMetricsOverride", {})
        self.open(self.unpack("released"))
        self.find(".item")[1].click()
        self.assertLess(self.script(
            "return document.querySelector('#card h2').getBoundingClientRect().top"), 100)
        self.assertLessEqual(self.script("return document.body.scrollWidth"), 420)
        self.assertEqual(self.script(
            "return [...document.querySelectorAll('.columns *, .item .title, h2')]"
            ".filter(e => e.scrollWidth > e.clientWidth).map(e => e.textContent)"), [])


class Firefox(Sums, page.InFirefox, SubjectCase, RecordingCase):
    """It is slow to drive, so of the other tests it runs only those of layout and focus."""

    threaded_profile = Use.threaded_profile
    test_flame_graph = Use.test_the_flame_graph_divides_each_call_by_cause
    test_large_function = Use.test_a_large_function_draws_only_what_is_in_sight_and_tab_leaves_it
