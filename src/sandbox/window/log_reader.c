#include "sandbox/window/log_reader.h"

#define MAX_BLOCK_ACCESSES (BLOCK_MAX_INSNS * TOUCH_MAX_RULES * TOUCH_MAX_LANES)

typedef struct {
    const LogSource *source;
    Trace *trace;
    GHashTable *sites;      // runtime address -> SiteId, as blocks may overlap
    GPtrArray *block_sites; // by block id: the SiteId of each of its steps, once it has been met
} LogReader;

static SiteId site_of_step(LogReader *reader, const LoggedBlock *block, const LoggedStep *step)
{
    const LogSource *source = reader->source;
    uint64_t runtime_addr = block->runtime_addr + step->offset;
    void *site;

    if (!g_hash_table_lookup_extended(reader->sites, GSIZE_TO_POINTER(runtime_addr), NULL, &site)) {
        site = GUINT_TO_POINTER(source->site_of(source->context, runtime_addr,
                                                block->bytes + step->offset, step->length));
        g_hash_table_insert(reader->sites, GSIZE_TO_POINTER(runtime_addr), site);
    }
    return GPOINTER_TO_UINT(site);
}

static const SiteId *sites_of_block(LogReader *reader, uint32_t id, const LoggedBlock *block)
{
    SiteId *sites = g_ptr_array_index(reader->block_sites, id);

    if (sites)
        return sites;
    sites = g_ptr_array_index(reader->block_sites, id) = g_new(SiteId, block->shape.step_count);
    for (size_t i = 0; i < block->shape.step_count; i++)
        sites[i] = site_of_step(reader, block, &block->steps[i]);
    return sites;
}

static size_t read_touch(const LoggedTouch *touch, const LoggedRun *run, Access *accesses)
{
    const TouchRule *rule = &touch->rule;
    TouchRange ranges[TOUCH_MAX_LANES];
    size_t count = logged_ranges(touch, run, ranges);
    int flags = (rule->loads ? ACCESS_LOAD : 0) | (rule->stores ? ACCESS_STORE : 0) |
                (rule->prefetches ? ACCESS_PREFETCH : 0);

    for (size_t i = 0; i < count; i++) {
        uint32_t size = (uint32_t)MIN(ranges[i].size, UINT32_MAX);

        accesses[i] = (Access){ ranges[i].runtime_addr, size, (uint8_t)flags };
    }
    return count;
}

static Step read_step(const LoggedBlock *block, const LoggedStep *step, const LoggedRun *run,
                      Access *accesses)
{
    size_t count = 0;

    for (size_t i = 0; i < step->touch_count; i++)
        count += read_touch(&block->touches[step->first_touch + i], run, accesses + count);
    return (Step){
        .access_count = (uint8_t)count,
        .flags = logged_denormal(step, run) ? STEP_DENORMAL : 0,
    };
}

static void read_record(LogReader *reader, const LoggedBlock *block, uint64_t header,
                        const uint64_t *words)
{
    const LogSource *source = reader->source;
    LoggedRun run = { words, source->fs_base, source->gs_base, header & STUB_RECORD_BACKWARDS };
    const SiteId *sites = sites_of_block(reader, (uint32_t)header, block);
    guint step_count = MIN(block->shape.step_count, source->max_steps - reader->trace->steps->len);
    guint access_count = 0;
    Step steps[BLOCK_MAX_INSNS];
    Access accesses[MAX_BLOCK_ACCESSES];

    for (guint i = 0; i < step_count; i++) {
        steps[i] = read_step(block, &block->steps[i], &run, accesses + access_count);
        steps[i].site = sites[i];
        if (i + 1 == block->shape.step_count && header & STUB_RECORD_TAKEN)
            steps[i].flags |= STEP_TAKEN;
        access_count += steps[i].access_count;
    }
    g_array_append_vals(reader->trace->steps, steps, step_count);
    g_array_append_vals(reader->trace->accesses, accesses, access_count);
}

static bool has_room(const LogReader *reader)
{
    return reader->trace->steps->len < reader->source->max_steps &&
           reader->trace->accesses->len <= TRACE_MAX_ACCESSES - MAX_BLOCK_ACCESSES;
}

static bool read_records(LogReader *reader)
{
    const volatile StubShared *shared = reader->source->shared;
    const uint64_t *log = reader->source->shared->log;
    uint64_t used = shared->log_used;

    if (used > STUB_LOG_WORDS)
        return false;
    for (uint64_t at = 0; at < used && has_room(reader);) {
        uint64_t header = shared->log[at++];
        const LoggedBlock *block = code_cache_block(reader->source->cache, (uint32_t)header);

        if (!block || block->shape.word_count > used - at)
            return false;
        read_record(reader, block, header, log + at);
        at += block->shape.word_count;
    }
    return true;
}

// A huge rep is often what a program spends its time on, and its ranges are known from its start.
static void read_unfinished_rep(LogReader *reader)
{
    const LogSource *source = reader->source;
    const StubRegisters *registers = &source->shared->registers;
    const StubBlock *entry = code_cache_entry(source->cache, registers->rip);

    if (entry && entry->shape.flags & LOG_WHOLE_COUNT && has_room(reader))
        read_record(reader, code_cache_block(source->cache, entry->id),
                    stub_record_header(entry->id, false, registers->rflags),
                    source->shared->slots.words);
}

bool log_reader_read(const LogSource *source, Trace *trace)
{
    g_autoptr(GHashTable) sites = g_hash_table_new(NULL, NULL);
    g_autoptr(GPtrArray) block_sites = g_ptr_array_new_with_free_func(g_free);
    LogReader reader = { source, trace, sites, block_sites };

    g_ptr_array_set_size(block_sites, (int)code_cache_count(source->cache));
    if (!read_records(&reader))
        return false;
    if (source->cut_short)
        read_unfinished_rep(&reader);
    return true;
}
