#include "model/predictor.h"

#include <glib.h>

enum { TABLES = 6, INDEX_BITS = 12, MAX_CONFIDENCE = 3, MAX_USEFUL = 3 };

// In taken branches.
static const unsigned history_lengths[TABLES] = { 4, 8, 16, 32, 64, 128 };

typedef struct {
    SiteId next;
    uint16_t tag;
    uint8_t confidence, useful;
} PredictorEntry;

typedef struct {
    PredictorEntry entry;
    bool seen, varies;
} Base;

struct Predictor {
    Base *by_site;
    PredictorEntry tables[TABLES][1 << INDEX_BITS];
    uint64_t history[2]; // the recent half first
};

// Where one branch, with the present history, falls in each table.
typedef struct {
    PredictorEntry *entries[TABLES];
    uint16_t tags[TABLES];
} Slots;

Predictor *predictor_new(uint32_t site_count)
{
    Predictor *predictor = g_new0(Predictor, 1);

    predictor->by_site = g_new0(Base, site_count);
    return predictor;
}

void predictor_free(Predictor *predictor)
{
    g_free(predictor->by_site);
    g_free(predictor);
}

static uint64_t mix(uint64_t value)
{
    return (value ^ value >> 31) * UINT64_C(0x9e3779b97f4a7c15);
}

void predictor_note_taken(Predictor *predictor, SiteId branch, SiteId next)
{
    uint64_t *history = predictor->history;

    history[1] = history[1] << 1 | history[0] >> 63;
    history[0] = history[0] << 1 ^ mix(mix(branch) + next) >> 58;
}

static void find_slots(Predictor *predictor, SiteId branch, Slots *slots)
{
    for (size_t i = 0; i < TABLES; i++) {
        unsigned length = history_lengths[i];
        uint64_t recent = predictor->history[0] << (64 - MIN(length, 64));
        uint64_t hash = mix(mix(recent ^ mix(length > 64 ? predictor->history[1] : 0)) + branch);

        slots->entries[i] = &predictor->tables[i][hash >> (64 - INDEX_BITS)];
        slots->tags[i] = (uint16_t)(hash >> 32 | 1);
    }
}

// The longest table below `limit` that matches, or -1.
static int longest_match(const Slots *slots, int limit)
{
    while (--limit >= 0 && slots->entries[limit]->tag != slots->tags[limit]) {
    }
    return limit;
}

static void train(PredictorEntry *entry, SiteId next)
{
    if (entry->next == next)
        entry->confidence = (uint8_t)MIN(entry->confidence + 1, MAX_CONFIDENCE);
    else if (entry->confidence)
        entry->confidence--;
    else
        entry->next = next;
}

static void allocate(const Slots *slots, int shortest, SiteId next)
{
    for (int i = shortest; i < TABLES; i++) {
        if (!slots->entries[i]->useful) {
            *slots->entries[i] = (PredictorEntry){ .next = next, .tag = slots->tags[i] };
            return;
        }
        slots->entries[i]->useful--;
    }
}

static bool learn_with_history(Predictor *predictor, PredictorEntry *base, SiteId branch,
                               SiteId next)
{
    Slots slots;

    find_slots(predictor, branch, &slots);
    int longest = longest_match(&slots, TABLES), second = longest_match(&slots, longest);
    PredictorEntry *provider = longest < 0 ? base : slots.entries[longest];
    PredictorEntry *fallback = second < 0 ? base : slots.entries[second];
    // An entry that has yet to be right is as likely to record noise.
    bool unproven = !provider->confidence && !provider->useful && fallback->confidence;
    bool right = (unproven ? fallback : provider)->next == next;

    if (provider->next != next)
        allocate(&slots, longest + 1, next);
    if (provider->next != fallback->next)
        provider->useful =
            (uint8_t)CLAMP(provider->useful + (provider->next == next ? 1 : -1), 0, MAX_USEFUL);
    if (unproven && fallback != provider)
        train(fallback, next);
    train(provider, next);
    return right;
}

bool predictor_learn(Predictor *predictor, SiteId branch, SiteId next)
{
    Base *base = &predictor->by_site[branch];

    if (!base->seen)
        *base = (Base){ .entry = { .next = next, .confidence = 1 }, .seen = true };
    base->varies |= base->entry.next != next;
    return !base->varies || learn_with_history(predictor, &base->entry, branch, next);
}
