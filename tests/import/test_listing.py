"""A listing gives its culprit in any layout and after any usual damage, or says what is wrong."""

import csv
import re
import shlex
import textwrap

from tests.support.harness import ROOT, Case

LISTINGS = ROOT / "tests/listings"
DIVIDE = """\
    0.50 :   401130:   xor    %edx,%edx
    4.00 :   401132:   div    %rsi
   95.50 :   401135:   mov    %rdx,%rax
"""
LLVM_MCA = """\
[1]    [2]    [3]    [4]    [5]    [6]    Instructions:
 1      0     0.25                        xorl\t%edx, %edx
 32     76    10.00                 U     divq\t%rsi
 1      1     0.25                        movq\t%rdx, %rax
"""


class ListingCase(Case):
    def read(self, text, *words):
        return self.report(*words, "-", input=text)

    def raw_shares(self, report):
        return {row["address"]: round(row["raw_share"], 4)
                for row in report["instructions"] if row["raw_share"]}

    def assert_culprit(self, report, names, causes):
        finding = report["findings"][0]
        first = finding["instructions"][0]
        self.assertTrue({first["address"], f"line:{first['listing_line']}"} & set(names), first)
        self.assertIn(finding["cause"], causes.split(","))
        self.assertEqual(finding["evidence"], "inferred")


class Layouts(ListingCase):
    def test_files(self):
        with open(LISTINGS / "EXPECTED.tsv", newline="") as file:
            for row in csv.DictReader(file, delimiter="\t", quoting=csv.QUOTE_NONE):
                with self.subTest(row["file"]):
                    report = self.report(*shlex.split(row["flags"]), LISTINGS / row["file"])
                    self.assert_culprit(report, row["culprits"].split(","), row["causes"])

    def test_tables_of_different_events_are_pointed_out(self):
        table = "Address,Assembly,{}\n0x1000,div rsi,5\n0x1003,inc rax,95\n"
        report = self.read(table.format("Clockticks") + table.format("LLC Miss Count"))
        self.assertIn("'Clockticks' and of 'LLC Miss Count'", " ".join(report["warnings"]))

    def test_the_event_that_the_user_names_is_the_one_shown(self):
        text = "Samples: 9K of event 'cycles:u'\n" + DIVIDE
        self.assertEqual(self.read(text, "--event", "cycles")["event"], "cycles:u")
        self.assertEqual(self.read(text, "--event", "cache-misses")["event"], "cache-misses")

    def test_source_without_a_file_name_is_left_alone_by_a_map(self):
        text = "         :     12  n /= d;\n" + DIVIDE
        first = self.read(text, "--source-map", "/a=/b")["findings"][0]["instructions"][0]
        self.assertEqual((first["file"], first["line"]), (None, 12))

    def test_percentages_say_nothing_of_sampling_noise(self):
        text = "".join(f"  0.40 :   {0x1000 + 3 * row:x}:   inc    %rax\n" for row in range(200))
        self.assertNotIn("noise", " ".join(self.read(
            text + "  10.00 :  1258:  inc  %rbx\n  10.00 :  125b:  inc  %rcx\n", "--precise"
        )["warnings"]))

    def test_a_function_may_have_the_name_of_an_html_tag(self):
        first = self.read("0000000000401130 <br>:\n" + DIVIDE)["findings"][0]["instructions"][0]
        self.assertEqual(first["function"], "br")

    def test_functions_under_one_heading_share_its_samples(self):
        report = self.read("""\
 Percent | Source code & Disassembly of prog for cpu-clock (200 samples, percent: local period)
         : 5    0000000000001000 <_init>:
    0.00 :   1000:   ret
         : 22   0000000000001030 <write@plt>:
   75.00 :   1030:   jmp    *0x2fca(%rip)
         : 27   0000000000001040 <strlen@plt>:
   25.00 :   1040:   jmp    *0x2fc2(%rip)
""")
        self.assertEqual(report["events"][0]["samples"], 200)
        self.assertEqual(self.raw_shares(report), {"0x1030": 0.75, "0x1040": 0.25})

    def test_snippets(self):
        snippets = (ROOT / "tests/import/snippets.txt").read_text(encoding="utf-8")
        for snippet in re.split(r"^@@ ", snippets, flags=re.MULTILINE)[1:]:
            heading, text = snippet.split("\n", 1)
            name, lines, causes = heading.split()
            with self.subTest(name):
                self.assert_culprit(self.read(text), [f"line:{n}" for n in lines.split(",")],
                                    causes)

    def test_pprofs_cumulative_time_is_not_a_rows_own(self):
        report = self.read("""\
ROUTINE ======================== main.main
         0      9.10s (flat, cum) 100% of Total
         .      9.10s     45a0f0: CALL main.work(SB)
ROUTINE ======================== main.work
     9.10s      9.10s (flat, cum) 100% of Total
     9.10s      9.10s     45a108: MOVQ DX, AX
""")
        self.assertEqual(self.raw_shares(report), {"0x45a108": 1})

    def test_functions_are_weighed_by_the_samples_in_their_headings(self):
        heading = " Percent | Source code & Disassembly of a for cycles ({} samples)\n"
        report = self.read(heading.format(300) + "100.00 : 1000: ret\n"
                           + heading.format(100) + "100.00 : 2000: ret\n")
        self.assertEqual(self.raw_shares(report), {"0x1000": 0.75, "0x2000": 0.25})
        self.assertEqual(report["events"], [{"name": "cycles", "samples": 400}])

    def test_an_assembly_files_source_is_not_code(self):
        report = self.read("""\
       │     xorl %edx, %edx
       │       xor    %edx,%edx
       │     divq %rsi
  4.00 │       div    %rsi
       │     pause
 96.00 │       mov    %rdx,%rax
""")
        self.assert_culprit(report, ["line:4"], "divide")

    def test_line_numbers_are_the_sources_and_not_objdumps(self):
        heading = "         : 3    Disassembly of section .text:\n"
        for before, line in ((heading, None), (heading + "         : 27   a %= b;\n", 27),
                             ("         : 6    ; /src/mod.c:31\n", 31)):
            culprit = self.read(before + DIVIDE)["findings"][0]["instructions"][0]
            self.assertEqual(culprit["line"], line)


class Damage(ListingCase):
    def test_a_damaged_copy_reads_as_the_clean_one(self):
        rows = DIVIDE.splitlines()
        copies = {
            "crlf and a bom": "\ufeff" + DIVIDE.replace("\n", "\r\n"),
            "quoted": "".join(f"> > {row}\n" for row in rows),
            "fenced": f"```text\n{DIVIDE}```\n",
            "coloured": re.sub(r"\S+", "\033[31m\\g<0>\033[m", DIVIDE),
            "decimal commas": DIVIDE.replace(".", ","),
            "no-break spaces": DIVIDE.replace(" ", "\u00a0"),
            "one paragraph": " ".join(DIVIDE.split()),
            "broken rows": DIVIDE.replace("    %", "\n%"),
            "in a comment": "".join(f" * {row}\n" for row in rows),
        }
        for name, text in copies.items():
            with self.subTest(name):
                report = self.read(text)
                self.assertEqual(self.raw_shares(report),
                                 {"0x401130": 0.005, "0x401132": 0.04, "0x401135": 0.955})
                self.assert_culprit(report, ["0x401132"], "divide")
                self.assertEqual(report["warnings"], [])

    def test_whole_listings_survive_being_joined_and_wrapped(self):
        for name in ("jmh-perfasm-type-guard", "mail-hits-pop-after-stores", "opannotate-mail-popf",
                     "pprof-go-nop-after-xadd", "stdio-llvm-lock-on-own-row",
                     "stdio-precise-div-raw-right", "stdio-counts-lock-hides-chain"):
            text = (LISTINGS / f"{name}.txt").read_text(encoding="utf-8")
            for width in (72, 10_000):
                with self.subTest(name=name, width=width):
                    wrapped = textwrap.fill(" ".join(text.split()), width, break_on_hyphens=False)
                    self.assertEqual(self.raw_shares(self.read(wrapped)),
                                     self.raw_shares(self.read(text)))

    def test_another_encoding_must_be_named(self):
        (self.dir / "saved").write_bytes(DIVIDE.encode("utf-16"))
        self.assertIn("--encoding UTF-16", self.unskid("report", "saved", status=1).stderr)
        self.assert_culprit(self.report("--encoding", "UTF-16", "saved"), ["0x401132"], "divide")

    def test_a_quoted_cell_may_hold_a_line_break(self):
        report = self.read('Address,Assembly,Samples\n0x10,"add eax,\nebx",30\n0x12,ret,10\n')
        self.assertEqual(self.raw_shares(report), {"0x10": 0.75, "0x12": 0.25})

    def test_a_cell_that_is_no_number_is_named(self):
        for cell in ("#DIV/0!", "n/a", "１２"):
            report = self.read(f"Assembly,Samples\ndiv rsi,-\ninc rax,{cell}\nret,10\n")
            self.assertIn(f"no samples: 1, the first on line 3 (`{cell}`)", report["warnings"][0])

    def test_an_unknown_mnemonic_keeps_its_samples(self):
        report = self.read(DIVIDE.replace("mov ", "frob"))
        self.assertEqual(self.raw_shares(report)["0x401135"], 0.955)
        self.assertRegex(report["warnings"][0], "Line 3 .*frob.* unknown mnemonic")

    def test_samples_with_no_instruction_are_named(self):
        report = self.read(DIVIDE + "   12.00 :   x = y\n")
        self.assertRegex(report["warnings"][0], "left out: 1, the first on line 4")

    def test_a_percent_sign_in_source_is_not_a_sample(self):
        report = self.read(DIVIDE + "         : 63   sum += c[r * 977 % COUNT];\n")
        self.assertEqual(report["warnings"], [])


class SelfChecks(ListingCase):
    HEADING = " Percent | Source code & Disassembly of a for cycles (8000 samples)\n"

    def warnings(self, text):
        return " ".join(self.read(text)["warnings"])

    def test_unknown_columns_are_passed_over(self):
        for row in (" a.c:12  95.50 :   401135:   mov    %rdx,%rax",
                    " /src/add.c:12  95.50 :   401135:   mov    %rdx,%rax",
                    "   95.50 :   401135:  |AAA |B+ |-  |  mov    %rdx,%rax",
                    "   95.50 :   401135:  hot  mov    %rdx,%rax"):
            with self.subTest(row):
                report = self.read(self.HEADING + "".join(DIVIDE.splitlines(True)[:2]) + row)
                self.assertEqual(self.raw_shares(report)["0x401135"], 0.955)
                self.assertEqual((report["events"][0]["samples"], report["warnings"]), (8000, []))

    def test_a_stray_separator_changes_nothing(self):
        rows = [line.split()[::3] + line.split()[4:] for line in DIVIDE.splitlines()]
        shapes = [f"{{}} {sign} {{}} {{}}" for sign in ';#xI/"_¦']
        for shape in shapes + ["{};{} {}", "{} : {} {}¦", "{} : {} ¦ {}", "{} : {} {}\\"]:
            with self.subTest(shape):
                report = self.read("".join(shape.format(*row) + "\n" for row in rows))
                self.assert_culprit(report, ["line:2"], "divide")
                self.assertEqual(report["warnings"], [])

    def test_rows_are_compared_with_the_heading_and_with_100_percent(self):
        counts = "  10 : 1000: div %rsi\n 1990 : 1003: inc %rax\n"
        for text, warning in (
            (self.HEADING + counts, "line 2 on add up to 25% of the 8,000 samples"),
            (self.HEADING + DIVIDE.replace("95.50", "11.50"), "16% of the 8,000 samples"),
            (self.HEADING + DIVIDE.replace(" 4.00", "54.00"), "150% .* repeated or misread"),
            (DIVIDE.replace("95.50", "35.50"), "add up to 40%. .* shares are of these rows only"),
        ):
            with self.subTest(warning):
                self.assertRegex(self.warnings(text), warning)
        self.assertEqual(self.warnings(self.HEADING + counts.replace("1990", "7990")), "")
        self.assertEqual(self.warnings("Assembly,CPU Time\ndiv rsi,0.1\ninc rax,4.3\n"), "")

    def test_prose_is_never_a_row(self):
        bare = "0.50% xor %edx,%edx\n4.00% div %rsi\n95.50% mov %rdx,%rax\n"
        for prose in ("Odd, since the divisor is the same 90% of the time, or so.",
                      "and yet, it takes 90% of the time", "loop takes 90%", "call it 90.5%",
                      "90% of the time, the divisor is 7", "900 samples, more or less"):
            for text in (DIVIDE + prose, f"{prose}\n\n{DIVIDE}", f"{bare}\n{prose}"):
                with self.subTest(text):
                    shares = [row["raw_share"] for row in self.read(text)["instructions"]]
                    self.assertEqual(sorted(round(share, 3) for share in shares),
                                     [0.005, 0.04, 0.955])

    def test_a_word_that_is_no_instruction_is_dropped_and_leaves_a_gap(self):
        report = self.read("  1.00 │ div %rsi\n 60.00 │ A\n 39.00 │ mov %rdx,%rax\n")
        self.assertRegex(report["warnings"][0], r"left out: 1, the first on line 2 \(`A`\)")
        self.assert_culprit(report, ["line:3"], "unknown")

    def test_a_banner_in_another_language_is_no_source_line(self):
        function = "         : 5    0000000000401130 <mod>:\n"
        for above in ("         : 3    Déassemblage de la section .text :\n",
                      "         : 3    .text 节的反汇编：\n",
                      "         : 1    /bin/a:     Dateiformat elf64-x86-64\n",
                      "         : 3    Desensamblado de la sección hot:\n" + function):
            with self.subTest(above):
                culprit = self.read(above + DIVIDE)["findings"][0]["instructions"][0]
                self.assertIsNone(culprit["line"])

    def test_an_indirect_call_reaches_a_function_but_not_a_region_of_one(self):
        text = ("0000000000001000 <caller>:\n 2.00 : 1000: mov (%rdi),%rax\n"
                " 3.00 : 1003: call *0x8(%rax)\n 1.00 : 1006: jmp 1000\n"
                "{:016x} <callee>:\n 93.00 : 2040: inc %rbx\n 1.00 : 2043: ret\n")
        for start, function in ((0x2040, "caller"), (0x2000, "callee")):
            culprit = self.read(text.format(start))["findings"][0]["instructions"][0]
            self.assertEqual(culprit["function"], function)

    def test_estimates_beside_a_profile_are_left_out(self):
        report = self.read(f"{DIVIDE}\n{LLVM_MCA}")
        self.assertEqual(self.raw_shares(report)["0x401135"], 0.955)
        self.assertIn("estimated costs", report["warnings"][0])


class Refusals(ListingCase):
    def test_each_names_its_cause(self):
        for text, cause in (
            ("Dear all,\nwhy is my program slow?\n", "no instructions"),
            ("  401130: xor %edx,%edx\n  401132: ret\n", "no samples"),
            (" 72.06 : ae0: ldr d30, [x0]\n  5.88 : ae4: add x0, x0, #0x4\n", "other architect"),
            (" 72.06 : ae0: ld a5,0(a0)\n 27.94 : ae4: addi a0,a0,8\n", "other architect"),
            (" 72.06 : ae0: lwz r9,0(r3)\n 27.94 : ae4: addi r3,r3,4\n", "other architect"),
            (" 72.06 : 1000: frob %rax\n 27.94 : 1003: nix %rbx\n", "2 of its 2 rows cannot"),
            (LLVM_MCA, "estimated costs"),
            (LLVM_MCA.split("\n", 1)[1], "do not look like samples"),
            ("Instruction,Latency,Throughput\ndiv rsi,14,10\ninc rax,1,0.25\n", "estimated costs"),
            ("  1\txor %edx,%edx\n  2\tdiv %rsi\n  3\tinc %rax\n  4\tret\n", "not look like"),
            ("  prog  812 [001]  93.104112:  250000 cpu-clock:  401135 mod+0x5 (/a/prog)\n",
             "`perf script`. Supply the perf.data"),
            ("      401135 mod+0x5 (/a/prog)\n", "`perf script`"),
            ("# callgrind format\nevents: Ir\nfn=mod\n0x401135 12 900\n", "callgrind.*unskid run"),
            ("ROUTINE ======================== main.mod in /a/main.go\n"
             "     3.80s      3.80s     21:\treturn a % b\n", "`pprof -disasm"),
            ("    95.50%  prog  prog  [.] mod\n", "`perf report`.* Supply the perf.data"),
            ("prog;main;mod 912\n", "folded stacks"),
            (DIVIDE + "x" * 70_000, "line 4 is longer than 64 KiB"),
            (DIVIDE + "\n" * 1_000_000, "more than 1,000,000 lines"),
            (DIVIDE + "x" * (64 << 20), "at most 64 MiB"),
        ):
            with self.subTest(cause):
                self.assertRegex(self.unskid("report", "-", input=text, status=1).stderr, cause)
