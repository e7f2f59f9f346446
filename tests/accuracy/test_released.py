"""What commit 8715c1c released keeps working: its recordings, options, JSON and CSV.

released.json holds what that build gave. It is never made again, since later builds may only add.
"""

import csv
import gzip
import io
import json
import re
from pathlib import Path

from tests.accuracy.case import RecordingCase

RELEASED = json.loads((Path(__file__).parent / "released.json").read_text())


def fields_of(value, path=""):
    """Each field that has a value, with its type: `findings[].saving.low: number`."""
    if path.endswith("[].causes"):  # its keys depend on the analysis
        return {path[1:]}
    if isinstance(value, dict):
        return {field for key, each in value.items() for field in fields_of(each, f"{path}.{key}")}
    if isinstance(value, list):
        return {field for each in value for field in fields_of(each, f"{path}[]")}
    types = {str: "string", bool: "boolean", int: "number", float: "number"}
    return {path[1:]} | ({f"{path[1:]}: {types[type(value)]}"} if value is not None else set())


class Released(RecordingCase):
    def setUp(self):
        super().setUp()
        self.data = self.unpack("released").name

    def test_each_command_keeps_its_options(self):
        for command, options in RELEASED["options"].items():
            offered = re.findall(r"(?<![\w-])--?[\w-]+", self.unskid(command, "--help").stdout)
            self.assertLessEqual(set(options.split()), set(offered), command)

    def test_json_keeps_its_fields(self):
        for command, fields in RELEASED["fields"].items():
            output = self.unskid(*command.split(), "--format", "json").stdout
            self.assertEqual(set(fields) - fields_of(json.loads(output)), set(), command)

    def test_csv_keeps_its_columns_in_their_order(self):
        self.unpack("pixel-pack")
        for command, columns in RELEASED["columns"].items():
            output = self.unskid(*command.split(), "--format", "csv").stdout
            header = next(csv.reader(io.StringIO(output)))
            self.assertEqual(header[:columns.count(",") + 1], columns.split(","), command)

    def test_the_run_its_samples_windows_and_counts_are_all_read(self):
        report = self.report(self.data)
        self.assertEqual({key: report[key] for key in RELEASED["run"]}, RELEASED["run"])
        self.assertLessEqual(RELEASED["counts"].items(), report["counts"].items())
        self.assertEqual({each["object"]: each["samples"] for each in report["objects"]},
                         RELEASED["samples"])
        self.assertIn("Nothing was tested at hash-probe.c:1", " ".join(report["warnings"]))

    def test_its_call_stacks_are_read(self):
        self.unskid("report", "--format", "pprof", "--output", "out", self.data)
        self.assertIn(b"__libc_start_call_main", gzip.decompress((self.dir / "out").read_bytes()))
        fault = next(each for each in self.report(self.data)["findings"]
                     if each["cause"] == "page-fault")
        self.assertEqual(fault["callers"][0]["function"], "alloc_big")

    def test_its_experiments_keep_their_values(self):
        findings = self.report(self.data)["findings"]
        tried = [each for finding in findings for each in finding["experiments"]]
        self.assertCountEqual([[each["address"], each["location"], each["variant"], each["reason"],
                                each["saving"] and [each["saving"][key] for key in
                                                    ("low", "high", "windows", "executions")]]
                               for each in tried], RELEASED["experiments"])
        self.assertEqual(findings[0]["evidence"], "measured")
        self.assertEqual(findings[0]["saving"]["variant"], "this load served from cache")

    def test_every_view_shows_it(self):
        for words in (["report"], ["annotate"], ["report", "--format", "html"],
                      ["report", "--format", "callgrind"]):
            self.assertIn("hash-probe.c", self.unskid(*words, self.data).stdout, words)
