#include "perf/repeats.h"

#define FEWEST_SLOTS 8
#define GROWTH 8
#define MOST_SLOTS (1 << 15)

// One cache line.
typedef struct {
    PerfSampleKey key;
    double weight;
    uint64_t count;
    uint32_t generation;
    Sample sample;
} Slot;
G_STATIC_ASSERT(sizeof(Slot) == 64);

struct PerfRepeats {
    Profile *profile;
    uint32_t generation; // slots of any other are forgotten
    Slot *slots;
    size_t slot_count, misses;
};

static void replace_slots(PerfRepeats *repeats, size_t count)
{
    g_aligned_free(repeats->slots);
    repeats->slots = g_aligned_alloc0(count, sizeof(Slot), sizeof(Slot));
    repeats->slot_count = count;
    repeats->misses = 0;
}

PerfRepeats *perf_repeats_new(Profile *profile)
{
    PerfRepeats *repeats = g_new(PerfRepeats, 1);

    *repeats = (PerfRepeats){ .profile = profile, .generation = 1 };
    replace_slots(repeats, FEWEST_SLOTS);
    return repeats;
}

void perf_repeats_free(PerfRepeats *repeats)
{
    g_aligned_free(repeats->slots);
    g_free(repeats);
}

static Slot *slot_for(const PerfRepeats *repeats, const PerfSampleKey *key)
{
    uint64_t mixed = key->ip + ((uint64_t)(uint32_t)key->task.tid << 24) + (key->event << 20);

    return &repeats
                ->slots[(mixed * UINT64_C(0x9e3779b97f4a7c15) >> 32) * repeats->slot_count >> 32];
}

static void flush_slot(PerfRepeats *repeats, Slot *slot)
{
    if (slot->count)
        profile_add_samples(repeats->profile, slot->sample, slot->count, slot->weight);
    slot->count = 0;
    slot->weight = 0;
}

bool perf_repeats_count(PerfRepeats *repeats, const PerfSampleKey *key, uint64_t period)
{
    Slot *slot = slot_for(repeats, key);

    if (slot->generation != repeats->generation || memcmp(&slot->key, key, sizeof *key) != 0)
        return false;
    slot->count++;
    slot->weight += (double)period;
    return true;
}

void perf_repeats_remember(PerfRepeats *repeats, const PerfSampleKey *key, Sample sample)
{
    if (repeats->slot_count < MOST_SLOTS && ++repeats->misses > repeats->slot_count) {
        perf_repeats_flush(repeats);
        replace_slots(repeats, GROWTH * repeats->slot_count);
    }

    Slot *slot = slot_for(repeats, key);
    flush_slot(repeats, slot);
    *slot = (Slot){ .key = *key, .generation = repeats->generation, .sample = sample };
}

void perf_repeats_forget(PerfRepeats *repeats)
{
    repeats->generation++;
}

void perf_repeats_flush(PerfRepeats *repeats)
{
    for (size_t i = 0; i < repeats->slot_count; i++)
        flush_slot(repeats, &repeats->slots[i]);
}
