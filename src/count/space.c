#include "count/space.h"

#include "base/error.h"
#include "count/harvest.h"
#include "count/sharing.h"

#include <errno.h>

Injection count_space_inject(const CountSpace *space, pid_t tid)
{
    const CountCode *code = count_space_code(space);

    return injection_begin(tid, code->trap.syscall, code->arena_addr + COUNT_NAME);
}

static bool read_mappings(CountSpace *space, pid_t tid, uint64_t runtime_addr)
{
    bool is_new = code_pages_refresh(space->pages, tid, runtime_addr);

    if (is_new)
        capture_add_maps(space->capture, space->pid, code_pages_maps(space->pages));
    return is_new;
}

static bool map_memory(CountSpace *space, const CountSpace *parent, uint64_t generation,
                       GError **error)
{
    Injection injection =
        parent ? count_space_inject(parent, space->pid) : injection_begin(space->pid, 0, 0);

    space->memory = count_memory_new(&injection);
    bool done =
        space->memory && (parent ? sharing_start_after_fork(space, &injection, parent,
                                                            generation == parent->generation)
                                 : sharing_start_after_exec(space, &injection));
    injection_end(&injection);
    if (!done && errno != ESRCH)
        error_from_errno(error, "cannot map the counters into process %d", space->pid);
    return done;
}

CountSpace *count_space_new(CountSpace start, const CountSpace *parent, uint64_t generation,
                            GError **error)
{
    start.pages = code_pages_new(start.pid, error);
    if (!start.pages)
        return NULL;

    CountSpace *space = g_memdup2(&start, sizeof start);
    space->phase = parent ? parent->phase : PHASE_LOADING;
    space->watched = parent ? parent->watched : 0;
    space->harvested = g_array_new(false, true, sizeof(uint64_t));
    space->reviewed = g_array_new(false, true, sizeof(uint64_t));
    space->periodic_timers = g_hash_table_new(NULL, NULL);
    read_mappings(space, space->pid, 0);
    if (!map_memory(space, parent, generation, error))
        g_clear_pointer(&space, count_space_free);
    else if (space->watched)
        count_cache_add_boundary(space->cache, space->watched);
    return space;
}

void count_space_free(CountSpace *space)
{
    sharing_leave(space);
    g_clear_pointer(&space->memory, count_memory_free);
    code_pages_free(space->pages);
    g_clear_error(&space->failure);
    g_array_unref(space->harvested);
    g_array_unref(space->reviewed);
    g_hash_table_unref(space->periodic_timers);
    g_free(space);
}

void count_space_refresh(CountSpace *space, pid_t tid, uint64_t runtime_addr)
{
    if (read_mappings(space, tid, runtime_addr))
        sharing_check_mappings(space, tid);
}

FragmentResult count_space_translate(CountSpace *space, pid_t tid, uint64_t runtime_addr,
                                     bool findable, uint32_t *code_addr)
{
    FragmentRequest request = { .runtime_addr = runtime_addr, .findable = findable };
    uint32_t first_new = space->cache->fragments->len, first_step = space->cache->step_notes->len;

    if (!count_cache_find(space->cache, request)) {
        count_space_refresh(space, tid, runtime_addr);
        FragmentResult result = count_cache_translate(space->cache, space->pages, request);
        if (result != FRAGMENT_DONE)
            return result;
        harvest_site(space, first_step); // its file can be opened only while the process lives
    }
    *code_addr = count_cache_find(space->cache, request)->code_addr;
    if (space->phase != PHASE_ENTERED)
        count_cache_translate_ahead(space->cache, space->pages, first_new);
    return FRAGMENT_DONE;
}

void count_space_retire(CountSpace *space, uint32_t number)
{
    harvest_fragment(space, count_cache_fragment(space->cache, number));
    count_cache_retire(space->cache, number);
}

void count_space_forget(CountSpace *space, uint64_t start, uint64_t end)
{
    g_autoptr(GArray) numbers = code_pages_drop(space->pages, start, end);

    for (guint i = 0; i < numbers->len; i++)
        if (g_array_index(numbers, uint32_t, i) < space->cache->fragments->len)
            count_space_retire(space, g_array_index(numbers, uint32_t, i));
}

bool count_space_overlaps_ours(const CountSpace *space, uint64_t start, uint64_t end)
{
    uint64_t arena_addr = space->cache->arena.runtime_addr;

    return count_memory_overlaps(space->memory, start, end) ||
           (start < arena_addr + COUNT_ARENA_BYTES && arena_addr < end);
}
