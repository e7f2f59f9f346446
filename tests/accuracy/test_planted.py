"""The first finding of each planted program's recording is its culprit, with the right cause."""

from tests.accuracy.case import RECORDINGS, RecordingCase

# The lines marked CULPRIT in bench/programs when the recordings were made, the start of the
# culprit's text, and its possible causes. Each program's -DTWIN build proves its row.
PLANTED = {
    "bytecode-vm": ([57], "jmp", ["branch-miss"]),
    "call-thunk": ([33], "ret", ["branch-miss"]),
    "carryless-fold": ([47], "pclmul", ["throughput"]),
    "column-stats": ([59], "mov", ["cache-miss", "tlb-miss"]),
    "hash-probe": ([74], "cmp", ["cache-miss", "tlb-miss"]),
    "hit-counter": ([27], "lock", ["atomic"]),
    "job-results": ([63], "mov", ["cache-miss"]),
    "level-clamp": ([55, 56, 57, 58], "minss|maxss", ["latency"]),
    "line-logger": ([36], "syscall", ["syscall"]),
    "lz-match": ([66], "j[^m]", ["branch-miss"]),
    "masked-floor": ([45], "vpmaskmov", ["microcode"]),
    "number-format": ([39], "div", ["divide"]),
    "outlier-tally": ([54], "j[^m]", ["branch-miss"]),
    "packed-header": ([43], "mov", ["split-access"]),
    "packet-reset": ([64], "mov", ["cache-miss", "tlb-miss"]),
    "pixel-pack": ([39, 44], "mov", ["store-forward"]),
    "quick-sort": ([60], "j[^m]", ["branch-miss"]),
    "route-lookup": ([66], "jmp", ["cache-miss", "tlb-miss"]),
    "run-expand": ([38], "rep movs", ["microcode"]),
    "slab-headers": ([76], "mov", ["tlb-miss"]),
    "stage-chain": ([32], "jmp", ["frontend"]),
    "stream-digest": ([54], "imul", ["latency"]),
    "vector-add": ([49], "movsd", ["page-fault"]),
    "worker-progress": ([36], "mov", ["contention"]),
}


class Planted(RecordingCase):
    def test_the_first_finding_is_the_culprit_with_its_cause(self):
        for name, (lines, text, causes) in PLANTED.items():
            with self.subTest(name):
                first = self.report("--top", 1, self.unpack(name))["findings"][0]
                culprit = first["instructions"][0]
                self.assertEqual(culprit["file"], f"./{name}.c")
                self.assertIn(culprit["line"], lines, culprit)
                self.assertRegex(culprit["text"], f"^({text})")
                self.assertIn(first["cause"], causes)

    # debug-sum's chain is an add, a store and a reload. On this CPU the add takes about as long as
    # the other two, so either may lead.
    def test_a_reload_that_shares_a_chain_with_an_add_is_one_of_the_first_two(self):
        leading = self.report("--top", 2, self.unpack("debug-sum"))["findings"]
        self.assertIn((40, "movsd"), [(each["instructions"][0]["line"],
                                       each["instructions"][0]["text"].split()[0])
                                      for each in leading])

    def test_no_recording_is_left_out(self):
        self.assertEqual({path.name.partition(".")[0] for path in RECORDINGS.iterdir()},
                         {*PLANTED, "debug-sum", "released"})
