"""The size and speed of the reports of a recording of python3."""

import os
import tempfile
from pathlib import Path

from bench import workloads
from bench.browser import open_chromium
from bench.measure import UNSKID, check, run, side_by_side

FORMATS = ("text", "json", "csv", "html", "pprof", "callgrind")
INTERPRETER = "_PyEval_EvalFrameDefault"
EXPORT_ROUNDS = 2
PAGE_ROUNDS = 3

# Opens the function with all its code unfolded, and answers once that has been drawn.
OPEN_FUNCTION = """
const [name, done] = arguments;
const key = (key) => dispatchEvent(new KeyboardEvent("keydown", { key }));
document.querySelector("#tabs [data-id=function]").click();
[...document.querySelectorAll(".item")].find((each) => each.textContent.includes(name)).click();
key("c");
requestAnimationFrame(() => setTimeout(() => {
  done([performance.now() / 1000, document.getElementById("sheet").offsetHeight /
        document.querySelector("#rows .row").offsetHeight]);
}));
"""


def check_exports(recording: Path) -> bool:
    commands = [[UNSKID, "report", "--format", name, "--output", recording.with_suffix(f".{name}"),
                 recording] for name in FORMATS]
    costs = side_by_side(commands, EXPORT_ROUNDS)
    return all([check(f"seconds to write {name} ({cost.peak_mb:.0f} MB of memory)", cost.wall_s,
                      at_most=2) for name, cost in zip(FORMATS, costs)])


def check_page(page: Path) -> bool:
    small = check("MB of HTML", os.path.getsize(page) / 1e6, at_most=5)
    browser = open_chromium()
    if not browser:
        print("skipped: opening the page needs chromium, chromium-driver and python3-selenium")
        return small
    try:
        results = []
        for _ in range(PAGE_ROUNDS):
            browser.get("about:blank")
            browser.get(page.as_uri())
            results.append(browser.execute_async_script(OPEN_FUNCTION, INTERPRETER))
    finally:
        browser.quit()
    seconds, rows = min(results)
    quick = check(f"seconds to load and open a function of {rows:,} rows", seconds, at_most=1)
    return quick and small


def main() -> bool:
    with tempfile.TemporaryDirectory(prefix="unskid-bench-") as scratch:
        recording = Path(scratch, "python3.data")
        run(UNSKID, "record", "-o", recording, "--", *workloads.python3())
        return all([check_exports(recording), check_page(recording.with_suffix(".html"))])
