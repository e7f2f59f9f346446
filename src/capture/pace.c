#include "capture/pace.h"

#include "base/compare.h"

enum {
    GPRS = DWARF_RIP,
    KEPT_PAIRS = 64, // of a function, drawn evenly from all
    LEAST_PAIRS = 16,
};

// A loop's speed varies by this factor as other work comes and goes on its core and in its caches.
// Pairs across the end of an inner loop, a wait or a trace window are the third that may disagree.
#define TOLERANCE 2.5
#define LEAST_AGREEMENT (2.0 / 3)

// From arch/insn.h's numbers to DWARF's.
static const uint8_t dwarf_numbers[GPRS] = {
    DWARF_RAX, DWARF_RCX, DWARF_RDX, DWARF_RBX, DWARF_RSP, DWARF_RBP, DWARF_RSI, DWARF_RDI,
    DWARF_R8,  DWARF_R9,  DWARF_R10, DWARF_R11, DWARF_R12, DWARF_R13, DWARF_R14, DWARF_R15,
};

typedef struct {
    FunctionId function;
    Registers registers;
    uint64_t time_ns;
} LastSample;

// Of pairs of successive samples in one function.
typedef struct {
    uint32_t pairs;
    float per_ns[GPRS][KEPT_PAIRS];
} Growths;

struct PaceMeter {
    GHashTable *last;    // ThreadId to LastSample
    GHashTable *growths; // FunctionId to Growths
    GRand *random;
};

PaceMeter *pace_meter_new(void)
{
    PaceMeter *meter = g_new(PaceMeter, 1);

    *meter =
        (PaceMeter){ g_hash_table_new_full(NULL, NULL, NULL, g_free),
                     g_hash_table_new_full(NULL, NULL, NULL, g_free), g_rand_new_with_seed(1) };
    return meter;
}

void pace_meter_free(PaceMeter *meter)
{
    g_hash_table_unref(meter->last);
    g_hash_table_unref(meter->growths);
    g_rand_free(meter->random);
    g_free(meter);
}

static void *zeroed_entry(GHashTable *table, uint32_t id, size_t size)
{
    void *entry = g_hash_table_lookup(table, GUINT_TO_POINTER(id));

    if (!entry)
        g_hash_table_insert(table, GUINT_TO_POINTER(id), entry = g_malloc0(size));
    return entry;
}

static void add_pair(PaceMeter *meter, const LastSample *before, const LastSample *after)
{
    Growths *growths = zeroed_entry(meter->growths, after->function, sizeof(Growths));
    uint32_t slot = growths->pairs++;

    if (slot >= KEPT_PAIRS)
        slot = g_rand_int(meter->random) % growths->pairs;
    for (unsigned reg = 0; reg < GPRS && slot < KEPT_PAIRS; reg++) {
        uint64_t growth = after->registers.value[dwarf_numbers[reg]] -
                          before->registers.value[dwarf_numbers[reg]];

        growths->per_ns[reg][slot] =
            (float)(int64_t)growth / (float)(after->time_ns - before->time_ns);
    }
}

void pace_meter_add(PaceMeter *meter, ThreadId thread, FunctionId function,
                    const Registers *registers, uint64_t time_ns)
{
    LastSample *last = zeroed_entry(meter->last, thread, sizeof(LastSample));
    LastSample now = { function, *registers, time_ns };

    if (function != NO_ID && function == last->function && last->time_ns && time_ns > last->time_ns)
        add_pair(meter, last, &now);
    *last = now;
}

static int by_value(const void *a, const void *b)
{
    return compare_shares(*(const float *)a, *(const float *)b);
}

// The mean of those that agree with the median, or 0 if they are too few.
static double steady_rate(const float *per_ns, size_t count)
{
    float sorted[KEPT_PAIRS];
    unsigned agreeing = 0;

    qsort(memcpy(sorted, per_ns, count * sizeof *sorted), count, sizeof *sorted, by_value);

    double median = sorted[count / 2], sum = 0;
    for (size_t i = 0; i < count && median != 0; i++) {
        if (sorted[i] / median >= 1 / TOLERANCE && sorted[i] / median <= TOLERANCE) {
            agreeing++;
            sum += sorted[i];
        }
    }
    return agreeing >= LEAST_AGREEMENT * (double)count ? sum / agreeing : 0;
}

void pace_meter_finish(const PaceMeter *meter, Profile *profile)
{
    for (FunctionId function = 0; function < profile->functions->len; function++) {
        const Growths *growths = g_hash_table_lookup(meter->growths, GUINT_TO_POINTER(function));

        for (unsigned reg = 0; reg < GPRS && growths && growths->pairs >= LEAST_PAIRS; reg++) {
            Pace pace = { function, (uint8_t)reg,
                          steady_rate(growths->per_ns[reg], MIN(growths->pairs, KEPT_PAIRS)) };

            if (pace.per_ns != 0)
                g_array_append_val(profile->paces, pace);
        }
    }
}
