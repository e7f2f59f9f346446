#include "count/sharing.h"

#include "base/error.h"
#include "binary/file_root.h"

#include <errno.h>
#include <inttypes.h>
#include <sys/mman.h>

// Caches that no process is using are kept up to this number. A build or a script runs fewer
// different programs than this over and over, and a compiler's cache takes tens of megabytes.
enum { MOST_IDLE_CACHES = 24 };

typedef struct {
    uint64_t start, end;
    char *identity; // of the file and the part of it
} SharedMapping;

static void mapping_clear(gpointer mapping)
{
    g_free(((SharedMapping *)mapping)->identity);
}

static void unlist(gpointer data)
{
    CountCache *cache = data;

    g_clear_pointer(&cache->key, g_free);
    g_clear_pointer(&cache->mappings, g_array_unref);
    if (!cache->users)
        count_cache_free(cache);
}

GHashTable *sharing_pool_new(void)
{
    return g_hash_table_new_full(g_str_hash, g_str_equal, NULL, unlist);
}

// NULL unless it is the kernel's, or an unchanging part of a file that is still at its path.
static char *identify(pid_t tid, const MapsEntry *entry)
{
    g_autofree char *path = g_strdup_printf("/proc/%d/root%s", tid, entry->path);
    struct stat status;

    if (entry->shared || entry->prot & PROT_WRITE)
        return NULL;
    if (g_str_equal(entry->path, "[vdso]") || g_str_equal(entry->path, "[vsyscall]"))
        return g_strdup(entry->path);
    if (!entry->inode || stat(path, &status) || !file_has_inode(&status, entry->inode))
        return NULL;

    g_autofree char *file = file_identity(&status);
    return g_strdup_printf("%" PRIx64 "-%" PRIx64 " %" PRIx64 " %s", entry->start, entry->end,
                           entry->file_offset, file);
}

// SharedMapping: the process's own code.
static GArray *code_mappings(const CountSpace *space, pid_t tid, uint32_t arena_addr)
{
    const Maps *maps = code_pages_maps(space->pages);
    GArray *mappings = g_array_new(false, false, sizeof(SharedMapping));

    g_array_set_clear_func(mappings, mapping_clear);
    for (const MapsEntry *entry = maps->entries; entry < maps->entries + maps->count; entry++)
        if (entry->prot & PROT_EXEC && entry->start != arena_addr)
            g_array_append_vals(
                mappings, &(SharedMapping){ entry->start, entry->end, identify(tid, entry) }, 1);
    return mappings;
}

static const SharedMapping *find_overlap(const GArray *mappings, const SharedMapping *mapping)
{
    for (guint i = 0; i < mappings->len; i++) {
        const SharedMapping *other = &g_array_index(mappings, SharedMapping, i);

        if (other->start < mapping->end && mapping->start < other->end)
            return other;
    }
    return NULL;
}

static bool holds(const GArray *mappings, const SharedMapping *mapping)
{
    const SharedMapping *other = find_overlap(mappings, mapping);

    return other && mapping->identity && !g_strcmp0(other->identity, mapping->identity);
}

static bool holds_all(const GArray *mappings, const GArray *wanted)
{
    for (guint i = 0; i < wanted->len; i++)
        if (!holds(mappings, &g_array_index(wanted, SharedMapping, i)))
            return false;
    return true;
}

// Adds the mappings that the cache lacks. Returns false if one cannot be shared.
static bool admit(CountCache *cache, const GArray *mappings)
{
    for (guint i = 0; i < mappings->len; i++) {
        SharedMapping mapping = g_array_index(mappings, SharedMapping, i);

        if (holds(cache->mappings, &mapping))
            continue;
        if (!mapping.identity || find_overlap(cache->mappings, &mapping))
            return false;
        mapping.identity = g_strdup(mapping.identity);
        g_array_append_val(cache->mappings, mapping);
    }
    return true;
}

static void join(CountSpace *space, CountCache *cache)
{
    space->cache = cache;
    cache->users++;
    code_pages_use(space->pages, cache->pages);
}

void sharing_leave(CountSpace *space)
{
    CountCache *cache = g_steal_pointer(&space->cache);
    GHashTableIter all;
    CountCache *other;
    unsigned idle = 0;

    if (!cache || --cache->users)
        return;
    if (!cache->key) {
        count_cache_free(cache);
        return;
    }
    g_hash_table_iter_init(&all, space->pool);
    while (g_hash_table_iter_next(&all, NULL, (gpointer *)&other))
        if (other != cache && !other->users && ++idle >= MOST_IDLE_CACHES)
            g_hash_table_iter_remove(&all);
}

// Processes of different users must not run each other's translations.
static char *key_of(pid_t pid)
{
    g_autofree char *folder = g_strdup_printf("/proc/%d", pid);
    g_autofree char *executable = g_strconcat(folder, "/exe", NULL);
    struct stat process, file;

    if (stat(folder, &process) || stat(executable, &file))
        return NULL;

    g_autofree char *identity = file_identity(&file);
    return g_strdup_printf("%u %s", process.st_uid, identity);
}

static bool start_empty(CountSpace *space, Injection *injection, uint32_t arena_addr)
{
    Arena arena = { .runtime_addr = arena_addr };
    int64_t fd = arena_create(injection, &arena);

    if (fd < 0 || !arena_map(injection, fd, &arena.runtime_addr, false)) {
        arena_clear(&arena);
        return false;
    }
    join(space, count_cache_new(arena));
    return true;
}

static bool try_joining(CountSpace *space, Injection *injection, CountCache *cache,
                        uint32_t arena_addr)
{
    const SlotArea *area = space->memory->areas->pdata[0];
    const Maps *maps = code_pages_maps(space->pages);

    for (size_t i = 0; i < maps->count; i++)
        if (maps->entries[i].start < arena_addr + COUNT_ARENA_BYTES &&
            arena_addr < maps->entries[i].end)
            return false;
    int64_t fd = arena_open(injection, &cache->arena, area->slots->path,
                            area->runtime_addr + offsetof(CountSlots, path));
    if (fd < 0 || !arena_map(injection, fd, &arena_addr, true))
        return false;
    join(space, cache);
    return true;
}

bool sharing_start_after_exec(CountSpace *space, Injection *injection)
{
    g_autofree char *key = key_of(space->pid);
    g_autoptr(GArray) mappings = code_mappings(space, space->pid, 0);
    CountCache *cache = key ? g_hash_table_lookup(space->pool, key) : NULL;
    uint32_t arena_addr = arena_choose_addr(injection);

    if (cache && cache->arena.runtime_addr == arena_addr && holds_all(cache->mappings, mappings) &&
        try_joining(space, injection, cache, arena_addr))
        return true;
    if (!start_empty(space, injection, arena_addr))
        return false;
    // The users of a listed cache rely on its list of mappings, so only an idle one gives way.
    if (key && !(cache && cache->users) && holds_all(mappings, mappings)) {
        space->cache->key = g_steal_pointer(&key);
        space->cache->mappings = g_steal_pointer(&mappings);
        g_hash_table_replace(space->pool, space->cache->key, space->cache);
    }
    return true;
}

// Threads may be running in the arena, so its replacement is filled before it is mapped.
static CountCache *replace_arena(Injection *injection, const CountCache *cache, bool copies)
{
    Arena arena = { .runtime_addr = cache->arena.runtime_addr };
    int64_t fd = arena_create(injection, &arena);

    if (fd < 0)
        return NULL;
    CountCache *fresh = copies ? count_cache_copy(cache, arena) : count_cache_new(arena);
    if (arena_map(injection, fd, &arena.runtime_addr, true))
        return fresh;
    count_cache_free(fresh);
    return NULL;
}

bool sharing_start_after_fork(CountSpace *space, Injection *injection, const CountSpace *parent,
                              bool inherits)
{
    CountCache *cache = inherits ? parent->cache : replace_arena(injection, parent->cache, false);

    if (cache)
        join(space, cache);
    return cache;
}

// What other processes had mapped, this one may not have, or may map something else over.
static void forget_foreign_code(CountSpace *space, pid_t tid, const GArray *shared)
{
    g_autoptr(GArray) own = code_mappings(space, tid, space->cache->arena.runtime_addr);

    for (guint i = 0; i < shared->len; i++) {
        const SharedMapping *mapping = &g_array_index(shared, SharedMapping, i);

        if (!holds(own, mapping))
            count_space_forget(space, mapping->start, mapping->end);
    }
}

static bool take_copy(CountSpace *space, pid_t tid)
{
    Injection injection = count_space_inject(space, tid);
    CountCache *copy = replace_arena(&injection, space->cache, true);

    injection_end(&injection);
    if (!copy && errno != ESRCH && !space->failure)
        error_from_errno(&space->failure, "cannot map new code into process %d", space->pid);
    if (!copy)
        return false;
    sharing_leave(space);
    join(space, copy);
    return true;
}

void sharing_make_private(CountSpace *space, pid_t tid)
{
    CountCache *cache = space->cache;
    g_autoptr(GArray) shared = cache->key ? g_array_ref(cache->mappings) : NULL;

    space->generation++;
    if (cache->users > 1 && !take_copy(space, tid))
        return;
    if (space->cache->key)
        g_hash_table_remove(space->pool, space->cache->key);
    if (shared)
        forget_foreign_code(space, tid, shared);
}

void sharing_check_mappings(CountSpace *space, pid_t tid)
{
    g_autoptr(GArray) mappings =
        space->cache->key ? code_mappings(space, tid, space->cache->arena.runtime_addr) : NULL;

    if (!mappings || !admit(space->cache, mappings))
        sharing_make_private(space, tid);
}
