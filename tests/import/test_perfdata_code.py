"""Finding the code behind the samples of a made-up perf.data file."""

import os

from tests.support import perfdata as perf
from tests.support.harness import needs_x86
from tests.support.perf_case import PerfCase

CLOCK = perf.Event()
# Two functions of 16 bytes. The instruction after each divide is 3 bytes in.
SOURCE = """
    .globl _text
    .type hot, @function
    .type cold, @function
_text:
hot:  div %rcx; inc %rax; jmp hot; .balign 16
    .size hot, 16
cold: div %rsi; dec %rax; jmp cold; .balign 16
    .size cold, 16
"""
BUILD_ID = bytes(range(1, 17))
TEXT_OFFSET = 0x1000  # in the file


@needs_x86
class Code(PerfCase):
    def link(self, address, code=SOURCE):
        source = self.save(code.encode(), "code.s")
        return self.compile(source, "-nostdlib", "-static", "-Wl,-e,_text",
                            f"-Wl,-Ttext-segment={address - TEXT_OFFSET:#x}",
                            f"-Wl,--build-id=0x{BUILD_ID.hex()}")

    def user_file(self, samples, features=None):
        mapping = CLOCK.mmap(self.link(0x401000), 0x401000, offset=TEXT_OFFSET, size=0x1000)
        return perf.as_file([CLOCK], CLOCK.comm("code") + mapping + samples, features)

    def culprit_of(self, report):
        culprit = report["findings"][0]["instructions"][0]
        return culprit["address"], culprit["text"]

    def test_kernel_code_comes_from_vmlinux_wherever_it_was_loaded(self):
        vmlinux, loaded_at = self.link(0xffffffff81000000), 0xffffffff9a200000
        data = (CLOCK.mmap("[kernel.kallsyms]_text", loaded_at, offset=loaded_at, misc=perf.KERNEL)
                + CLOCK.sample(loaded_at + 3, misc=perf.KERNEL) * 100)
        content = perf.as_file([CLOCK], data)
        self.assertEqual(self.culprit_of(self.read(content, "--vmlinux", vmlinux)),
                         ("0xffffffff81000000", "div rcx"))
        self.assert_warns(self.read(content), "vmlinux")

    def test_a_short_build_id_matches_despite_its_padding(self):
        def read_with(build_id):
            entry = perf.build_id_entry(self.dir / "code", build_id)
            return self.read(self.user_file(CLOCK.sample(0x401003) * 100, {perf.BUILD_IDS: entry}))

        self.assertEqual(self.culprit_of(read_with(BUILD_ID)), ("0x401000", "div rcx"))
        self.assertEqual(read_with(BUILD_ID[::-1])["findings"], [])

    def test_without_build_ids_a_newer_binary_gets_a_warning(self):
        path = self.save(self.user_file(CLOCK.sample(0x401003) * 100))
        self.assertNotIn("has changed", "".join(self.report(path)["warnings"]))
        os.utime(path, (0, 0))
        self.assert_warns(self.report(path), "code has changed since the recording")

    def test_only_a_long_run_leaves_cold_code_unread(self):
        def cold_listing(hot_samples):
            path = self.save(self.user_file(CLOCK.sample(0x401003) * hot_samples
                                            + CLOCK.sample(0x401013)))
            return self.unskid("annotate", "--function", "cold", path).stdout

        self.assertIn("div rsi", cold_listing(90_000))
        self.assertNotIn("div rsi", cold_listing(110_000))
        self.assertIn("dec rax", cold_listing(110_000))

    def test_the_heading_names_the_program_only_if_it_was_the_one_recorded(self):
        def heading(*options):
            line = perf.command("/usr/bin/perf", "record", *options)
            path = self.save(self.user_file(CLOCK.sample(0x401003), {perf.COMMAND: line}))
            return self.unskid("report", path).stdout.split(":")[0]

        self.assertEqual(heading("-o", "code", "-g", "./code", "x"), "code")
        self.assertEqual(heading("--", "taskset", "1", "./code"), "taskset")
        self.assertEqual(heading("-ga", "--", "sleep", "1"), "perf.data")
        self.assertEqual(heading("-p", "100", "sleep", "1"), "perf.data")

    def objects_of(self, data):
        report = self.read(perf.as_file([CLOCK], CLOCK.comm("code") + data))
        return {row["object"] for row in report["instructions"] if row["raw_share"]}

    def test_whole_huge_pages_in_the_place_of_a_files_code_are_that_code(self):
        program = self.link(0x401000)
        for size, expected in ((2 << 20, str(program)), (1 << 20, "[jit]"), (4 << 20, "[jit]")):
            data = (CLOCK.mmap(program, 0x400000, size=2 << 20)
                    + CLOCK.mmap("//anon", 0x400000, time=2, size=size) + CLOCK.sample(0x401003))
            self.assertEqual(self.objects_of(data), {expected})

    def test_copies_with_one_build_id_are_one_object_unless_patched(self):
        program = self.link(0x401000)
        content = program.read_bytes()
        copy = self.save(content, "copy")
        patched = self.save(content.replace(b"\x48\xf7\xf1", b"\x48\xf7\xf2"), "patched")
        for first, second, expected in (
            (program, copy, [program]), (program, "/missing", [program]),
            ("/missing", "/gone", ["/missing"]), (program, patched, [program, patched]),
        ):
            data = b"".join(CLOCK.mmap(path, at, build_id=BUILD_ID) + CLOCK.sample(at + 0x1003)
                            for path, at in ((first, 1 << 30), (second, 2 << 30)))
            self.assertEqual(self.objects_of(data), {str(path) for path in expected})

    def test_an_instruction_too_new_to_decode_is_shown_and_stepped_over(self):
        # VEX with an opcode that no extension has taken: c4, map 0F38, opcode ff, [rax+8]
        program = self.link(0x401000, SOURCE.replace(
            "hot:  div %rcx;", "hot: nop; .byte 0xc4, 0xe2, 0x7b, 0xff, 0x40, 8; div %rcx;", 1))
        data = CLOCK.mmap(program, 0x400000) + CLOCK.sample(0x401000) * 100
        report = self.read(perf.as_file([CLOCK], data))
        self.assert_warns(report, "shown as bytes: 1, the first at 0x401001 in hot")
        self.assertRegex(self.unskid("annotate", "input").stdout,
                         r"\(unknown instruction: c4 e2 7b ff 40 08\).*\n.*div rcx")

    def test_debug_information_that_cannot_be_read_is_named(self):
        program = self.link(0x401000)
        if self.run_command("objcopy", "--compress-debug-sections=zstd", program,
                            status=None).returncode:
            self.skipTest("this objcopy has no zstd")
        data = CLOCK.mmap(program, 0x400000) + CLOCK.sample(0x401003) * 100
        report = self.read(perf.as_file([CLOCK], data))
        has_line = report["findings"][0]["instructions"][0]["line"] is not None  # elfutils 0.189
        self.assertNotEqual(has_line, "compressed with zstd" in " ".join(report["warnings"]))
