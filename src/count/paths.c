#include "count/paths.h"

#include "base/clock.h"
#include "base/compare.h"

// Between two reviews. A fifth of this made sqlite3 and python3 no faster.
#define HOT_ENTRIES 1000
// Code that fewer of a path's runs would reach is better shared than copied.
#define LEAST_CHANCE 0.2
// In idle time, so that there are no reviews while new code keeps unskid busy, as in a build.
#define LEAST_INTERVAL_NS (40 * NS_PER_MS)
// Threads that call for unskid wait during a review, so the searches get a small part of the time.
#define INTERVAL_PER_SEARCH 30

typedef struct {
    uint32_t number;
    uint64_t entries; // since the last review
} HotFragment;

typedef struct {
    CountSpace *space;
    bool *covered; // by fragment: a path of this review runs through it
    size_t length, depth;
    uint64_t addrs[FRAGMENT_MAX_STEPS];
    uint64_t return_addrs[FRAGMENT_MAX_STEPS]; // of the calls that have not returned
} HotPath;

static uint64_t entries_of(const CountSpace *space, const CountFragment *fragment)
{
    uint64_t entries = 0;

    for (uint32_t i = 0; i < fragment->exit_count; i++)
        entries += count_memory_counter(space->memory, fragment->first_exit + i);
    return entries;
}

// `share` gets its part of the fragment's runs.
static const CountExit *likeliest_exit(const CountSpace *space, const CountFragment *fragment,
                                       double *share)
{
    uint32_t best = fragment->first_exit;
    uint64_t most = 0, entries = 0;

    for (uint32_t exit = best; exit < fragment->first_exit + fragment->exit_count; exit++) {
        uint64_t runs = count_memory_counter(space->memory, exit);

        entries += runs;
        if (runs > most) {
            most = runs;
            best = exit;
        }
    }
    *share = (double)most / (double)MAX(entries, 1);
    return count_code_exit(count_space_code(space), best);
}

static bool has_visited(const HotPath *path, uint64_t runtime_addr)
{
    for (size_t i = 0; i < path->length; i++) {
        if (path->addrs[i] == runtime_addr)
            return true;
    }
    return false;
}

// Returns 0 if it is not known, or if the exit closes a loop. An indirect branch's target is a
// guess, which the translation checks: that of a PLT stub is in its GOT slot.
static uint64_t follow_exit(HotPath *path, const CountExit *exit)
{
    const CountStep *step = count_code_step(count_space_code(path->space), exit->last_step);
    uint64_t end_addr = step->runtime_addr + step->length, next_addr = exit->target;
    Insn insn;

    if (exit->syscall_addr || !insn_decode(step->bytes, step->length, 64, &insn))
        return 0;
    if (insn.flow == FLOW_RETURN)
        return path->depth ? path->return_addrs[--path->depth] : 0;
    if (insn.flow == FLOW_CALL)
        path->return_addrs[path->depth++] = end_addr;
    if (exit->indirect && insn.has_memory && insn.memory.base == INSN_REG_PC)
        code_pages_peek(path->space->pages, end_addr + (uint64_t)insn.memory.displacement,
                        &next_addr, sizeof next_addr);
    return insn.flow != FLOW_CALL && !exit->indirect && has_visited(path, next_addr) ? 0
                                                                                     : next_addr;
}

// The counters of an address's first translation say how it goes on. Returns NO_ID if a path must
// not enter it.
static uint32_t guide_at(const CountSpace *space, uint64_t runtime_addr)
{
    uint32_t number = count_cache_current(space->cache, runtime_addr);

    if (number == NO_ID || count_cache_fragment(space->cache, number)->changeable ||
        count_cache_is_boundary(space->cache, runtime_addr))
        return NO_ID;
    return count_cache_fragment(space->cache, number)->first_form;
}

static void find_path(HotPath *path, uint32_t number)
{
    const CountCode *code = count_space_code(path->space);

    for (double chance = 1, share; number != NO_ID && chance >= LEAST_CHANCE; chance *= share) {
        const CountExit *exit =
            likeliest_exit(path->space, count_cache_fragment(path->space->cache, number), &share);
        uint32_t count = count_code_step(code, exit->last_step)->position + 1u;

        if (share <= 0 || path->length + count > FRAGMENT_MAX_STEPS)
            return;
        while (count--)
            path->addrs[path->length++] =
                count_code_step(code, exit->last_step - count)->runtime_addr;
        path->covered[number] = true;
        number = guide_at(path->space, follow_exit(path, exit));
    }
}

static void translate_path(CountSpace *space, uint32_t number, bool *covered)
{
    HotPath path = { space, .covered = covered };

    find_path(&path, number);
    count_cache_translate(
        space->cache, space->pages,
        (FragmentRequest){ .runtime_addr = path.addrs[0],
                           .findable = count_cache_fragment(space->cache, number)->lookup_end,
                           .path = path.addrs,
                           .path_length = path.length });
}

static int hottest_first(const void *a, const void *b)
{
    return compare_shares((double)((const HotFragment *)a)->entries,
                          (double)((const HotFragment *)b)->entries);
}

static GArray *find_hot_fragments(CountSpace *space)
{
    GArray *hot = g_array_new(false, false, sizeof(HotFragment));

    g_array_set_size(space->reviewed, space->cache->fragments->len);
    for (uint32_t number = 0; number < space->reviewed->len; number++) {
        const CountFragment *fragment = count_cache_fragment(space->cache, number);
        uint64_t *reviewed = &g_array_index(space->reviewed, uint64_t, number);
        HotFragment one = { number, entries_of(space, fragment) - *reviewed };

        *reviewed += one.entries;
        if (one.entries >= HOT_ENTRIES &&
            count_cache_current(space->cache, fragment->runtime_addr) == number &&
            guide_at(space, fragment->runtime_addr) == number)
            g_array_append_val(hot, one);
    }
    g_array_sort(hot, hottest_first);
    return hot;
}

// A fragment that a new path runs through may no longer be entered. The next review will tell.
// Returns the time that the search took.
static uint64_t review_space(CountSpace *space)
{
    uint64_t start_ns = clock_now_ns();
    g_autoptr(GArray) hot = find_hot_fragments(space);
    g_autofree bool *covered = g_new0(bool, space->reviewed->len);
    uint64_t search_ns = clock_now_ns() - start_ns;

    for (guint i = 0; i < hot->len && count_code_is_roomy(count_space_code(space)); i++) {
        if (!covered[g_array_index(hot, HotFragment, i).number])
            translate_path(space, g_array_index(hot, HotFragment, i).number, covered);
    }
    return search_ns;
}

// Until main() begins, new boundaries may yet be set in code that a path would have copied.
void paths_review(PathReviews *reviews, const Counter *counter)
{
    if (counter->releasing ||
        reviews->idle_ns < MAX(LEAST_INTERVAL_NS, INTERVAL_PER_SEARCH * reviews->search_ns))
        return;
    g_autoptr(GHashTable) spaces = g_hash_table_new(NULL, NULL);
    GHashTableIter guests;
    const Guest *guest;

    *reviews = (PathReviews){ 0 };
    g_hash_table_iter_init(&guests, counter->guests);
    while (g_hash_table_iter_next(&guests, NULL, (gpointer *)&guest)) {
        if (guest->area && guest->space->phase == PHASE_RUNNING &&
            g_hash_table_add(spaces, guest->space))
            reviews->search_ns += review_space(guest->space);
    }
}
