"""The names of data in each format."""

import contextlib
import csv
import sqlite3
import subprocess

from tests.support.recorder import RecorderCase
from tests.support.subject import SubjectCase

SOURCE = r"""
#include <stdlib.h>
struct account { char name[24]; long deposits; int logins; };
#define BUMP(op, place) __asm__ volatile("lock " op " $1, %0; not %%r8" : "+m"(place) :: "r8")
__attribute__((noipa)) void pay(struct account *account) { BUMP("addq", account->deposits); }
__attribute__((noipa)) void refund(struct account *account) { BUMP("subq", account->deposits); }
__attribute__((noipa)) void log_in(struct account *account) { BUMP("addl", account->logins); }
__attribute__((noipa)) void poke(void *anything) { BUMP("orw", ((short *)anything)[3]); }
int main(int argc, char **argv)
{
    struct account *account = calloc(1, sizeof *account);
    for (long i = argc > 1 ? atol(argv[1]) : 1; i; i--)
        BUMP("xorq", account->deposits);
    pay(account), refund(account), log_in(account), poke(account);
}
"""
SAMPLES = {"lock addq": 300, "lock subq": 200, "lock addl": 400, "lock orw": 100}


class Formats(SubjectCase):
    def setUp(self):
        super().setUp()
        self.binary = self.build(SOURCE)
        self.file = self.sample(self.binary, SAMPLES)

    def text(self, *words):
        return self.unskid(*words, self.file).stdout

    def test_titles_name_the_field(self):
        for words in ([], ["--findings"]):
            self.assertRegex(self.text("report", *words), r"\n1\. 40% .* on account\.logins \(")

    def test_a_hotspot_and_its_finding_have_the_same_data(self):
        report = self.report(self.file)
        self.assertEqual(report["hotspots"][0]["data"],
                         {"type": "account", "field": "logins", "offset": 32, "size": 4,
                          "variable": "account", "via": None, "by_address": False})
        self.assertEqual(report["findings"][0]["data"], report["hotspots"][0]["data"])
        self.assertIsNone(report["findings"][3]["data"])

    def test_by_data_adds_up_the_instructions_of_a_field(self):
        self.assertRegex(self.text("report", "--by", "data"),
                         r"50% .* account\.deposits  8 bytes at offset 24\n"
                         r" +40% .* account\.logins  4 bytes at offset 32\n +10% .* \[unknown\]\n")
        rows = self.report("--by", "data", self.file)["rollup"]
        self.assertEqual([(row["name"], round(row["share"], 2), bool(row["data"])) for row in rows],
                         [("account.deposits", 0.5, True), ("account.logins", 0.4, True),
                          ("[unknown]", 0.1, False)])
        table = csv.DictReader(self.text("report", "--by", "data", "--format", "csv").splitlines())
        self.assertEqual([(row["type"], row["field"], row["offset"], row["size"]) for row in table],
                         [("account", "deposits", "24", "8"), ("account", "logins", "32", "4"),
                          ("", "", "", "")])

    def test_annotate_puts_the_field_beside_the_access(self):
        self.assertRegex(self.text("annotate", "--function", "log_in"),
                         r"lock add .*<- .*\s+account\.logins\n")

    def test_a_hostile_name_stays_text(self):
        content = self.binary.read_bytes().replace(b"account\0", b"=\x1b[2J<b\0")
        self.binary.write_bytes(content)
        for words in (["report"], ["report", "--by", "data"], ["annotate"]):
            self.assertIn("=\\x1b[2J<b.logins", self.text(*words))
        self.assertIn("\"'=\\x1b[2J<b\",", self.text("report", "--by", "data", "--format", "csv"))

    def test_without_debug_information_nothing_is_named(self):
        subprocess.check_call(["strip", "--strip-debug", self.binary])
        rows = self.report("--by", "data", self.file)["rollup"]
        self.assertEqual([row["name"] for row in rows], ["[unknown]"])


class Recording(RecorderCase):
    def test_names_and_allocations_outlive_the_binary(self):
        (self.dir / "bank.c").write_text(SOURCE)
        binary = self.compile(self.dir / "bank.c")
        self.record(binary, 100_000_000)
        binary.unlink()
        finding = self.report()["findings"][0]
        self.assertEqual((finding["data"]["type"], finding["data"]["field"]),
                         ("account", "deposits"))
        self.assertEqual([place["line"] for place in finding["allocated_at"]], [11])
        self.assertRegex(self.unskid("report").stdout,
                         r"Objects of type account are allocated in main\(\) +bank\.c:11\.")

    def test_an_allocation_is_typed_by_the_local_struct_that_takes_it(self):
        (self.dir / "bank.c").write_text(SOURCE.split("int main")[0] + """\
struct bank { long id; struct account *accounts; };
__attribute__((noipa)) void open_bank(struct bank *bank) { pay(bank->accounts); }
int main(void)
{
    struct bank bank = { 1, calloc(9, sizeof(struct account)) };
    open_bank(&bank);
    for (long i = 0; i < 30000000; i++)
        BUMP("xorq", bank.accounts->deposits);
}""")
        finding = self.profile(self.compile(self.dir / "bank.c"))["findings"][0]
        self.assertEqual([place["line"] for place in finding["allocated_at"]], [13])

    def test_a_type_that_holds_itself_is_refused(self):
        (self.dir / "bank.c").write_text(SOURCE)
        self.record(self.compile(self.dir / "bank.c"), 30_000_000)
        with contextlib.closing(sqlite3.connect(self.dir / "unskid.data")) as database, database:
            database.execute("UPDATE fields SET type = owner")
        self.assertIn("'fields' has a bad content", self.unskid("report", status=1).stderr)
