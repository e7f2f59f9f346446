// What is done with a replay's access log: the addresses that its changed instructions touched.
#include "sandbox/stub/stub.h"

#include <cpuid.h>
#include <string.h>

#define LINE_BYTES 64
#define ADDRESS_MASK (UINT64_MAX >> 8)
#define SET_WORDS (REPLAY_BUFFER_BYTES / 2 / sizeof(uint64_t))

// A bit for each cache line. Lines that are a multiple of 512 MiB apart share one.
typedef uint64_t LineSet[SET_WORDS];

static uint64_t logged_access(uint64_t index)
{
    const ReplayAccessLog *log = &STUB_REPLAY_SHARED->access_log;

    return *(const uint64_t *)(log->runtime_addr + index * log->stride);
}

// Returns whether it was in the set already.
static bool add_line(LineSet set, uint64_t access)
{
    uint64_t line = (access & ADDRESS_MASK) / LINE_BYTES, bit = UINT64_C(1) << line % 64;
    uint64_t *word = &set[line / 64 % SET_WORDS], before = *word;

    *word |= bit;
    return before & bit;
}

// The lines of the log's first half, and of its second.
static LineSet *gather_halves(void)
{
    LineSet *halves = (void *)STUB_REPLAY_SHARED->buffer; // which is idle during runs
    uint64_t count = STUB_REPLAY_SHARED->access_log.count;

    memset(halves, 0, 2 * sizeof *halves);
    for (uint64_t i = 0; i < count; i++)
        add_line(halves[i >= count / 2], logged_access(i));
    return halves;
}

static uint32_t bits_in(uint64_t word)
{
    uint32_t count = 0;

    for (; word; word &= word - 1)
        count++;
    return count;
}

ReplayLines accesses_survey(void)
{
    LineSet *halves = gather_halves();
    ReplayLines lines = { 0 };

    for (size_t i = 0; i < SET_WORDS; i++) {
        lines.first += bits_in(halves[0][i]);
        lines.second += bits_in(halves[1][i]);
        lines.both += bits_in(halves[0][i] & halves[1][i]);
    }
    return lines;
}

// On Intel's cores one clflush waits for the last, which takes ten times as long as the replay.
void accesses_evict(void)
{
    LineSet *halves = gather_halves();
    uint64_t count = STUB_REPLAY_SHARED->access_log.count;
    unsigned features = 0, unused;

    __get_cpuid_count(7, 0, &unused, &features, &unused, &unused);
    for (uint64_t i = 0; i < count; i++) {
        uint64_t runtime_addr = logged_access(i) & ADDRESS_MASK;

        if (add_line(halves[i < count / 2], runtime_addr))
            continue;
        if (features & bit_CLFLUSHOPT)
            __asm__ volatile("clflushopt (%0)" : : "r"(runtime_addr));
        else
            __asm__ volatile("clflush (%0)" : : "r"(runtime_addr));
    }
    __asm__ volatile("mfence" : : : "memory");
}

void accesses_clear_stores(void)
{
    for (uint64_t i = 0; i < STUB_REPLAY_SHARED->access_log.count; i++) {
        volatile uint8_t *bytes = (uint8_t *)(logged_access(i) & ADDRESS_MASK);

        for (size_t size = logged_access(i) >> 56; size; size--)
            bytes[size - 1] = 0;
    }
}
