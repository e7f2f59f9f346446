// A code cache: the fragments in one arena, and the links between them. Address spaces that have
// the same code at the same addresses share one (count/sharing.h), each with its own counters.
#pragma once

#include "arch/x86/count/fragment.h"
#include "count/arena.h"
#include "count/pages.h"
#include "profile/ids.h"

// What unskid knows of a step and an exit, beyond their translation.
typedef struct {
    SiteId site; // NO_ID until it is needed
    bool library;
} StepNote;

typedef struct {
    uint32_t same_target; // the previous exit with that target, or NO_ID
    bool listed;          // in `arrivals`
} ExitNote;

typedef struct {
    Arena arena;
    CountCode code;
    GHashTable *pages;      // for code_pages_use()
    GArray *fragments;      // CountFragment, retired ones too
    GArray *step_notes;     // StepNote
    GArray *exit_notes;     // ExitNote
    GHashTable *current;    // from an address to its fragment's number + 1
    GHashTable *arrivals;   // from an address to the latest exit + 1 that has it as target
    GHashTable *boundaries; // the addresses that no thread reaches without calling for unskid
    uint64_t stale_addr;    // of the fragment that was retired last

    // For count/sharing.h.
    unsigned users;
    char *key;        // under which new processes can find it; NULL if they cannot
    GArray *mappings; // with a key, the code that its users have mapped
} CountCache;

// Both take over the arena, which is zeroed. A copy has no users, key or mappings.
CountCache *count_cache_new(Arena arena);
CountCache *count_cache_copy(const CountCache *cache, Arena arena);
void count_cache_free(CountCache *cache);

// The number of the fragment that threads enter at the address, or NO_ID.
uint32_t count_cache_current(const CountCache *cache, uint64_t runtime_addr);
// NULL if the address has no translation, or none that is as findable as the request.
const CountFragment *count_cache_find(const CountCache *cache, FragmentRequest request);
// Adds a fragment. `pages` are those of the process that needs it.
FragmentResult count_cache_translate(CountCache *cache, CodePages *pages, FragmentRequest request);
// Also translates code that is sure to run after the fragments from `first` on.
void count_cache_translate_ahead(CountCache *cache, CodePages *pages, uint32_t first);
// Makes a direct exit go straight to its target, whenever that has a translation.
void count_cache_link(CountCache *cache, uint32_t exit);
// No thread will enter the fragment again. Those that are in it leave at their next taken branch.
void count_cache_retire(CountCache *cache, uint32_t number);

bool count_cache_is_boundary(const CountCache *cache, uint64_t runtime_addr);
void count_cache_add_boundary(CountCache *cache, uint64_t runtime_addr);
void count_cache_remove_boundary(CountCache *cache, uint64_t runtime_addr);

static inline const CountFragment *count_cache_fragment(const CountCache *cache, uint32_t number)
{
    return &g_array_index(cache->fragments, CountFragment, number);
}
