#include "count/cache.h"

// Fragments translated for one call. Going on to code that is sure to run next saves a round trip.
enum { MAX_AHEAD = 32 };

static CountCache *cache_over(Arena arena)
{
    CountCache cache = { .arena = arena,
                         .pages = code_page_table_new(),
                         .fragments = g_array_new(false, false, sizeof(CountFragment)),
                         .step_notes = g_array_new(false, false, sizeof(StepNote)),
                         .exit_notes = g_array_new(false, true, sizeof(ExitNote)),
                         .current = g_hash_table_new(NULL, NULL),
                         .arrivals = g_hash_table_new(NULL, NULL),
                         .boundaries = g_hash_table_new(NULL, NULL) };

    return g_memdup2(&cache, sizeof cache);
}

CountCache *count_cache_new(Arena arena)
{
    CountCache *cache = cache_over(arena);

    count_code_init(&cache->code, arena.bytes, arena.runtime_addr);
    return cache;
}

static void insert_into(gpointer key, gpointer value, gpointer table)
{
    g_hash_table_insert(table, key, value);
}

CountCache *count_cache_copy(const CountCache *cache, Arena arena)
{
    CountCache *copy = cache_over(arena);

    count_code_copy(&copy->code, &cache->code, arena.bytes);
    code_page_table_copy(copy->pages, cache->pages);
    g_array_append_vals(copy->fragments, cache->fragments->data, cache->fragments->len);
    g_array_append_vals(copy->step_notes, cache->step_notes->data, cache->step_notes->len);
    g_array_append_vals(copy->exit_notes, cache->exit_notes->data, cache->exit_notes->len);
    g_hash_table_foreach(cache->current, insert_into, copy->current);
    g_hash_table_foreach(cache->arrivals, insert_into, copy->arrivals);
    g_hash_table_foreach(cache->boundaries, insert_into, copy->boundaries);
    return copy;
}

void count_cache_free(CountCache *cache)
{
    count_code_clear(&cache->code);
    g_hash_table_unref(cache->pages);
    g_array_unref(cache->fragments);
    g_array_unref(cache->step_notes);
    g_array_unref(cache->exit_notes);
    g_hash_table_unref(cache->current);
    g_hash_table_unref(cache->arrivals);
    g_hash_table_unref(cache->boundaries);
    arena_clear(&cache->arena);
    g_free(cache);
}

static uint32_t id_at(GHashTable *table, uint64_t runtime_addr)
{
    return GPOINTER_TO_UINT(g_hash_table_lookup(table, GSIZE_TO_POINTER(runtime_addr))) - 1;
}

static void set_id_at(GHashTable *table, uint64_t runtime_addr, uint32_t id)
{
    g_hash_table_insert(table, GSIZE_TO_POINTER(runtime_addr), GUINT_TO_POINTER(id + 1));
}

uint32_t count_cache_current(const CountCache *cache, uint64_t runtime_addr)
{
    return id_at(cache->current, runtime_addr);
}

static const CountFragment *fragment_at(const CountCache *cache, uint64_t runtime_addr)
{
    uint32_t number = count_cache_current(cache, runtime_addr);

    return number == NO_ID ? NULL : count_cache_fragment(cache, number);
}

// `code_addr` 0 sends them back to their stubs, and forgets them: each is noted again if it is
// ever taken, so the exits of retired fragments do not pile up.
static void link_arrivals(CountCache *cache, uint64_t runtime_addr, uint32_t code_addr)
{
    CountCode *code = &cache->code;

    for (uint32_t exit = id_at(cache->arrivals, runtime_addr); exit != NO_ID;) {
        ExitNote *note = &g_array_index(cache->exit_notes, ExitNote, exit);

        count_exit_link(code, exit, code_addr ? code_addr : count_code_exit(code, exit)->stub_addr);
        note->listed = code_addr;
        exit = note->same_target;
    }
    if (!code_addr)
        g_hash_table_remove(cache->arrivals, GSIZE_TO_POINTER(runtime_addr));
}

void count_cache_link(CountCache *cache, uint32_t exit)
{
    uint64_t target = count_code_exit(&cache->code, exit)->target;
    ExitNote *note = &g_array_index(cache->exit_notes, ExitNote, exit);
    const CountFragment *fragment = fragment_at(cache, target);

    if (!count_code_exit(&cache->code, exit)->link_end || note->listed ||
        count_cache_is_boundary(cache, target))
        return;
    note->listed = true;
    note->same_target = id_at(cache->arrivals, target);
    set_id_at(cache->arrivals, target, exit);
    if (fragment)
        count_exit_link(&cache->code, exit, fragment->code_addr);
}

static void install(CountCache *cache, CodePages *pages, const CountFragment *fragment)
{
    const CountCode *code = &cache->code;

    while (cache->step_notes->len < code->steps->len) {
        const CodePage *page =
            code_pages_get(pages, count_code_step(code, cache->step_notes->len)->runtime_addr);

        g_array_append_vals(cache->step_notes, &(StepNote){ NO_ID, page && page->library }, 1);
    }
    g_array_set_size(cache->exit_notes, code->exits->len);
    set_id_at(cache->current, fragment->runtime_addr, cache->fragments->len);
    g_array_append_val(cache->fragments, *fragment);
    link_arrivals(cache, fragment->runtime_addr, fragment->code_addr);
    for (uint32_t i = 0; i < fragment->exit_count; i++)
        count_cache_link(cache, fragment->first_exit + i);
}

typedef struct {
    CodePages *pages;
    uint32_t fragment;
    bool known_only; // the process is running, so its mappings may be changing
} CodeReader;

static size_t read_code(void *context, uint64_t runtime_addr, uint8_t *bytes, size_t size,
                        bool *changeable)
{
    const CodeReader *reader = context;

    if (reader->known_only)
        size = code_pages_known_bytes(reader->pages, runtime_addr, size);
    return code_pages_read(reader->pages, reader->fragment, runtime_addr, bytes, size, changeable);
}

const CountFragment *count_cache_find(const CountCache *cache, FragmentRequest request)
{
    const CountFragment *fragment = fragment_at(cache, request.runtime_addr);

    return fragment && (fragment->lookup_end || !request.findable ||
                        count_cache_is_boundary(cache, request.runtime_addr))
               ? fragment
               : NULL;
}

FragmentResult count_cache_translate(CountCache *cache, CodePages *pages, FragmentRequest request)
{
    CodeReader reader = { pages, cache->fragments->len, request.path_length };
    CountFragment fragment;

    request.number = reader.fragment;
    request.findable &= !count_cache_is_boundary(cache, request.runtime_addr);
    request.rewritten = request.runtime_addr == cache->stale_addr;
    FragmentResult result = count_fragment_translate(
        &cache->code, &(CountSource){ read_code, &reader }, request, &fragment);
    if (result != FRAGMENT_DONE)
        return result;
    fragment.first_form = request.number;
    if (request.path_length) {
        fragment.first_form = count_cache_current(cache, request.runtime_addr);
        count_fragment_hide(&cache->code, count_cache_fragment(cache, fragment.first_form));
    }
    install(cache, pages, &fragment);
    return FRAGMENT_DONE;
}

// Changeable code may not have been written yet.
static void guess(CountCache *cache, CodePages *pages, uint64_t runtime_addr, bool findable)
{
    FragmentRequest request = { .runtime_addr = runtime_addr, .findable = findable };
    const CodePage *page = runtime_addr ? code_pages_get(pages, runtime_addr) : NULL;

    if (page && page->bytes && !count_cache_is_boundary(cache, runtime_addr) &&
        !count_cache_find(cache, request))
        count_cache_translate(cache, pages, request);
}

void count_cache_translate_ahead(CountCache *cache, CodePages *pages, uint32_t first)
{
    for (uint32_t i = first; i < MIN(cache->fragments->len, first + MAX_AHEAD); i++) {
        CountFragment fragment = *count_cache_fragment(cache, i);
        uint32_t last_exit = fragment.first_exit + fragment.exit_count - 1;

        guess(cache, pages, count_code_exit(&cache->code, last_exit)->target, false);
        guess(cache, pages, fragment.return_addr, true);
    }
}

void count_cache_retire(CountCache *cache, uint32_t number)
{
    const CountFragment *fragment = count_cache_fragment(cache, number);

    cache->stale_addr = fragment->runtime_addr;
    count_fragment_hide(&cache->code, fragment);
    count_fragment_close_gates(&cache->code, fragment);
    if (count_cache_current(cache, fragment->runtime_addr) != number)
        return;
    g_hash_table_remove(cache->current, GSIZE_TO_POINTER(fragment->runtime_addr));
    link_arrivals(cache, fragment->runtime_addr, 0);
}

bool count_cache_is_boundary(const CountCache *cache, uint64_t runtime_addr)
{
    return g_hash_table_contains(cache->boundaries, GSIZE_TO_POINTER(runtime_addr));
}

void count_cache_add_boundary(CountCache *cache, uint64_t runtime_addr)
{
    if (!g_hash_table_add(cache->boundaries, GSIZE_TO_POINTER(runtime_addr)))
        return;
    if (fragment_at(cache, runtime_addr))
        count_cache_retire(cache, count_cache_current(cache, runtime_addr));
    link_arrivals(cache, runtime_addr, 0);
}

void count_cache_remove_boundary(CountCache *cache, uint64_t runtime_addr)
{
    g_hash_table_remove(cache->boundaries, GSIZE_TO_POINTER(runtime_addr));
}
