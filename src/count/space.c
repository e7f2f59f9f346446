#include "count/space.h"

#include "count/harvest.h"

// Fragments translated for one call. Going on to code that is sure to run next saves a round trip.
enum { MAX_AHEAD = 32 };

CountSpace *count_space_new(Profile *profile, Capture *capture, pid_t pid, const CountSpace *parent,
                            GError **error)
{
    g_autoptr(CountMemory) memory = count_memory_new(pid, parent ? parent->memory : NULL, error);
    CodePages *pages = memory ? code_pages_new(pid, error) : NULL;

    if (!pages)
        return NULL;
    CountSpace space = {
        .profile = profile,
        .capture = capture,
        .pid = pid,
        .memory = g_steal_pointer(&memory),
        .pages = pages,
        .phase = parent ? parent->phase : PHASE_LOADING,
        .watched = parent ? parent->watched : 0,
        .periodic_timers = g_hash_table_new(NULL, NULL),
        .fragments = g_array_new(false, false, sizeof(CountFragment)),
        .step_notes = g_array_new(false, false, sizeof(StepNote)),
        .exit_notes = g_array_new(false, true, sizeof(ExitNote)),
        .current = g_hash_table_new(NULL, NULL),
        .arrivals = g_hash_table_new(NULL, NULL),
    };
    return g_memdup2(&space, sizeof space);
}

void count_space_free(CountSpace *space)
{
    count_memory_free(space->memory);
    code_pages_free(space->pages);
    g_hash_table_unref(space->periodic_timers);
    g_array_unref(space->fragments);
    g_array_unref(space->step_notes);
    g_array_unref(space->exit_notes);
    g_hash_table_unref(space->current);
    g_hash_table_unref(space->arrivals);
    g_free(space);
}

void count_space_refresh(CountSpace *space, pid_t tid, uint64_t runtime_addr)
{
    if (code_pages_refresh(space->pages, tid, runtime_addr))
        capture_read_maps(space->capture, space->pid);
}

static uint32_t id_at(GHashTable *table, uint64_t runtime_addr)
{
    return GPOINTER_TO_UINT(g_hash_table_lookup(table, GSIZE_TO_POINTER(runtime_addr))) - 1;
}

static void set_id_at(GHashTable *table, uint64_t runtime_addr, uint32_t id)
{
    g_hash_table_insert(table, GSIZE_TO_POINTER(runtime_addr), GUINT_TO_POINTER(id + 1));
}

static const CountFragment *fragment_at(const CountSpace *space, uint64_t runtime_addr)
{
    uint32_t number = id_at(space->current, runtime_addr);

    return number == NO_ID ? NULL : &g_array_index(space->fragments, CountFragment, number);
}

// `code_addr` 0 sends them back to their stubs, and forgets them: each is noted again if it is
// ever taken, so the exits of retired fragments do not pile up.
static void link_arrivals(CountSpace *space, uint64_t runtime_addr, uint32_t code_addr)
{
    CountCode *code = count_space_code(space);

    for (uint32_t exit = id_at(space->arrivals, runtime_addr); exit != NO_ID;) {
        ExitNote *note = &g_array_index(space->exit_notes, ExitNote, exit);

        count_exit_link(code, exit, code_addr ? code_addr : count_code_exit(code, exit)->stub_addr);
        note->listed = code_addr;
        exit = note->same_target;
    }
    if (!code_addr)
        g_hash_table_remove(space->arrivals, GSIZE_TO_POINTER(runtime_addr));
}

void count_space_link(CountSpace *space, uint32_t exit)
{
    uint64_t target = count_code_exit(count_space_code(space), exit)->target;
    ExitNote *note = &g_array_index(space->exit_notes, ExitNote, exit);
    const CountFragment *fragment = fragment_at(space, target);

    if (!count_code_exit(count_space_code(space), exit)->link_end || note->listed)
        return;
    note->listed = true;
    note->same_target = id_at(space->arrivals, target);
    set_id_at(space->arrivals, target, exit);
    if (fragment)
        count_exit_link(count_space_code(space), exit, fragment->code_addr);
}

static void install(CountSpace *space, const CountFragment *fragment)
{
    const CountCode *code = count_space_code(space);
    const CodePage *page = code_pages_get(space->pages, fragment->runtime_addr);
    StepNote note = { NO_ID, page && page->library };

    while (space->step_notes->len < code->steps->len)
        g_array_append_val(space->step_notes, note);
    g_array_set_size(space->exit_notes, code->exits->len);
    set_id_at(space->current, fragment->runtime_addr, space->fragments->len);
    g_array_append_val(space->fragments, *fragment);
    link_arrivals(space, fragment->runtime_addr, fragment->code_addr);
    for (uint32_t i = 0; i < fragment->exit_count; i++)
        count_space_link(space, fragment->first_exit + i);
}

static size_t read_code(void *context, uint64_t runtime_addr, uint8_t *bytes, size_t size,
                        bool *changeable)
{
    CountSpace *space = context;

    return code_pages_read(space->pages, space->fragments->len, runtime_addr, bytes, size,
                           changeable);
}

static bool is_translated(const CountSpace *space, FragmentRequest request)
{
    const CountFragment *fragment = fragment_at(space, request.runtime_addr);

    return fragment && (fragment->lookup_end || !request.findable);
}

static FragmentResult add_fragment(CountSpace *space, FragmentRequest request)
{
    CountFragment fragment;

    request.number = space->fragments->len;
    FragmentResult result = count_fragment_translate(
        count_space_code(space), &(CountSource){ read_code, space }, request, &fragment);
    if (result == FRAGMENT_DONE)
        install(space, &fragment);
    return result;
}

// Changeable code may not have been written yet.
static void guess(CountSpace *space, uint64_t runtime_addr, bool findable)
{
    FragmentRequest request = { .runtime_addr = runtime_addr, .findable = findable };
    const CodePage *page = runtime_addr ? code_pages_get(space->pages, runtime_addr) : NULL;

    if (page && page->bytes && runtime_addr != space->watched && !is_translated(space, request))
        add_fragment(space, request);
}

static void translate_ahead(CountSpace *space, uint32_t first)
{
    for (uint32_t i = first; i < MIN(space->fragments->len, first + MAX_AHEAD); i++) {
        CountFragment fragment = g_array_index(space->fragments, CountFragment, i);
        uint32_t last_exit = fragment.first_exit + fragment.exit_count - 1;

        guess(space, count_code_exit(count_space_code(space), last_exit)->target, false);
        guess(space, fragment.return_addr, true);
    }
}

FragmentResult count_space_translate(CountSpace *space, pid_t tid, uint64_t runtime_addr,
                                     bool findable, uint32_t *code_addr)
{
    FragmentRequest request = { .runtime_addr = runtime_addr,
                                .findable = findable,
                                .rewritten = runtime_addr == space->stale_addr };
    uint32_t first_new = space->fragments->len, first_step = space->step_notes->len;

    if (!is_translated(space, request)) {
        count_space_refresh(space, tid, runtime_addr);
        FragmentResult result = add_fragment(space, request);
        if (result != FRAGMENT_DONE)
            return result;
        harvest_site(space, first_step); // its file can be opened only while the process lives
    }
    *code_addr = fragment_at(space, runtime_addr)->code_addr;
    if (space->phase != PHASE_ENTERED)
        translate_ahead(space, first_new);
    return FRAGMENT_DONE;
}

void count_space_retire(CountSpace *space, uint32_t number)
{
    const CountFragment *fragment = &g_array_index(space->fragments, CountFragment, number);

    harvest_fragment(space, fragment);
    space->stale_addr = fragment->runtime_addr;
    count_fragment_hide(count_space_code(space), fragment);
    if (id_at(space->current, fragment->runtime_addr) != number)
        return;
    g_hash_table_remove(space->current, GSIZE_TO_POINTER(fragment->runtime_addr));
    link_arrivals(space, fragment->runtime_addr, 0);
}

void count_space_forget(CountSpace *space, uint64_t start, uint64_t end)
{
    g_autoptr(GArray) numbers = code_pages_drop(space->pages, start, end);

    for (guint i = 0; i < numbers->len; i++)
        if (g_array_index(numbers, uint32_t, i) < space->fragments->len)
            count_space_retire(space, g_array_index(numbers, uint32_t, i));
}

void count_space_retire_at(CountSpace *space, uint64_t runtime_addr)
{
    if (fragment_at(space, runtime_addr))
        count_space_retire(space, id_at(space->current, runtime_addr));
}
