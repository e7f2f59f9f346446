"""The data sources and latencies that `perf mem` records."""

from tests.support import perfdata as perf
from tests.support.harness import needs_x86
from tests.support.perf_case import PerfCase

WEIGHT, DATA_SRC, EXACT_IP = 1 << 14, 1 << 15, 1 << 14
LOADS = perf.Event(kind=4, config=0x1cd, extra=WEIGHT | DATA_SRC)
FIRST, SECOND = 0x401000, 0x401003

# The bits of union perf_mem_data_src in linux/perf_event.h.
LOAD, HIT = 2, 2 << 5
L1, RAM, L3 = LOAD | HIT | 8 << 5, LOAD | HIT | 0x80 << 5, LOAD | HIT | 0x40 << 5
RAM_BY_NUMBER, HITM, TLB_MISS, BLOCKED = LOAD | 0xd << 33, 0x10 << 19, 4 << 26, 2 << 40
NOT_AVAILABLE = 0x1e05080021


def loads(count, ip, cycles, source):
    return LOADS.sample(ip, misc=perf.USER | EXACT_IP, tail=perf.words(cycles, source)) * count


@needs_x86
class PerfMem(PerfCase):
    def findings(self, samples):
        source = self.save(b".globl _start\n_start: mov (%rdi),%rax; mov (%rsi),%rdx; ret\n", "a.s")
        binary = self.compile(source, "-nostdlib", "-static", "-Wl,-Ttext-segment=0x400000")
        mapping = LOADS.mmap(binary, FIRST, offset=0x1000, size=0x1000)
        return self.read(perf.as_file([LOADS], LOADS.comm("a") + mapping + samples))["findings"]

    def test_a_few_slow_loads_outweigh_many_fast_ones(self):
        slow, fast = self.findings(loads(100, FIRST, 10, L1) + loads(10, SECOND, 300, RAM))
        self.assertEqual(slow["instructions"][0]["address"], hex(SECOND))
        self.assertAlmostEqual(slow["share"], 0.75)
        self.assertEqual((slow["cause"], fast["cause"]), ("cache-miss", "latency"))
        self.assertIn("100% of them came from memory. Those took 300 cycles", slow["explanation"])

    def test_the_cause_is_that_of_the_costliest_source(self):
        for source, cause in ((RAM_BY_NUMBER, "cache-miss"), (L3 | HITM, "contention"),
                              (L1 | TLB_MISS, "tlb-miss"), (RAM | TLB_MISS, "cache-miss"),
                              (L1 | BLOCKED, "store-forward")):
            with self.subTest(cause):
                samples = loads(30, FIRST, 100, source) + loads(20, FIRST, 5, L1)
                self.assertEqual(self.findings(samples)[0]["cause"], cause)

    def test_a_source_that_is_not_available_is_no_evidence(self):
        finding = self.findings(loads(50, FIRST, 0, NOT_AVAILABLE))[0]
        self.assertEqual(finding["cause"], "unknown")
        self.assertNotIn("measured", finding["explanation"])
