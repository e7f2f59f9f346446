"""Processes share their translations, and each still runs and counts its own code."""

from collections import Counter
from pathlib import Path

from tests.support.count_case import CountCase


class Sharing(CountCase):
    def answers(self, report):
        found = Counter()
        for row in report["instructions"]:
            if row["function"] == "answer" and row["text"].startswith("mov"):
                found[Path(row["object"]).name, row["text"]] += row["executions"]
        return found

    def build_answer(self, number, name, *flags):
        (self.dir / "answer.c").write_text(
            f"__attribute__((noipa)) int answer(void) {{ return {number}; }}\n"
            "int main(void) { return answer(); }\n")
        self.compile(self.dir / "answer.c", *flags, name=name)

    def test_every_process_is_counted_in_full_in_each_part_of_its_run(self):
        def work(times):
            # The arguments' length sets the environment's alignment, and so what strlen executes.
            script = ("./one; " * times + "./one & " * times + "wait").ljust(64)
            _, report = self.count("sh", "-c", script)
            return ({row["address"]: row["executions"] for row in report["instructions"]
                     if row["object"].endswith("/one")},
                    next(row for row in report["ledger"] if row["part"] == "start-up"))

        for flags in [], ["-no-pie"], ["-static"]:
            with self.subTest(flags):
                self.build_answer(1, "one", *flags)
                runs = [work(times) for times in (1, 2, 3)]
                self.assertEqual(runs[2][0], {at: 3 * n for at, n in runs[0][0].items()})
                first, second, third = (start["executions"] for _, start in runs)
                self.assertEqual(third - second, second - first)

    def test_a_program_that_is_overwritten_between_runs(self):
        self.build_answer(1, "one")
        self.build_answer(2, "two")
        done, _ = self.count("sh", "-c", "for p in one two one; do cp $p it; ./it; echo $?; done")
        self.assertEqual(done.stdout, "1\n2\n1\n")

    def test_different_libraries_at_one_address(self):
        self.build_answer(1, "one.so", "-shared", "-fPIC")
        self.build_answer(2, "two.so", "-shared", "-fPIC")
        host = self.compile_once("count_plugin.c")
        for script in (f"{host} ./one.so ./two.so ./one.so",
                       f"{host} ./one.so; {host} ./two.so; {host} ./one.so"):
            with self.subTest(script):
                done, report = self.count("sh", "-c", script)
                self.assertEqual(sorted(done.stdout.splitlines()),
                                 ["./one.so 1 1", "./one.so 1 1", "./two.so 2 2"])
                self.assertEqual(self.answers(report), {("one.so", "mov eax, 0x1"): 4,
                                                        ("two.so", "mov eax, 0x2"): 2})
