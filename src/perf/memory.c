#include "perf/memory.h"

// The kernel reports a level in two fields: the old bits, and since Linux 4.14 a number as well.
static bool is_at(union perf_mem_data_src source, unsigned bits, unsigned number)
{
    return source.mem_lvl & bits || source.mem_lvl_num == number;
}

// DATA_SOURCE_COUNT if the sample does not say, as with `--call-graph dwarf`, which sets the field.
static DataSource source_of(union perf_mem_data_src source)
{
    const unsigned memory = PERF_MEM_LVL_LOC_RAM | PERF_MEM_LVL_REM_RAM1 | PERF_MEM_LVL_REM_RAM2;
    const unsigned far_caches = PERF_MEM_LVL_L3 | PERF_MEM_LVL_REM_CCE1 | PERF_MEM_LVL_REM_CCE2;
    bool missed = source.mem_lvl & PERF_MEM_LVL_MISS;

    if (source.mem_snoop & PERF_MEM_SNOOP_HITM)
        return DATA_FROM_OTHER_CORE;
    if (is_at(source, memory, PERF_MEM_LVLNUM_RAM) || source.mem_lvl_num == PERF_MEM_LVLNUM_PMEM)
        return DATA_FROM_MEMORY;
    if (is_at(source, far_caches, PERF_MEM_LVLNUM_L3) || source.mem_lvl_num == PERF_MEM_LVLNUM_L4)
        return missed ? DATA_FROM_MEMORY : DATA_FROM_L3;
    if (missed || source.mem_lvl_num == PERF_MEM_LVLNUM_ANY_CACHE)
        return DATA_FROM_BEYOND_L1;
    if (is_at(source, PERF_MEM_LVL_L2, PERF_MEM_LVLNUM_L2))
        return DATA_FROM_L2;
    if (is_at(source, PERF_MEM_LVL_LFB, PERF_MEM_LVLNUM_LFB))
        return DATA_FROM_FILL_BUFFER;
    if (is_at(source, PERF_MEM_LVL_L1, PERF_MEM_LVLNUM_L1))
        return source.mem_blk & PERF_MEM_BLK_DATA ? DATA_FROM_OWN_STORE : DATA_FROM_L1;
    return DATA_SOURCE_COUNT;
}

static DataSources *sources_of(Profile *profile, SiteId site)
{
    DataSources *sources = g_hash_table_lookup(profile->data_sources, GUINT_TO_POINTER(site));

    if (!sources) {
        sources = g_new0(DataSources, 1);
        g_hash_table_insert(profile->data_sources, GUINT_TO_POINTER(site), sources);
    }
    return sources;
}

uint64_t perf_add_data_source(Profile *profile, Sample sample, const PerfSample *decoded)
{
    union perf_mem_data_src bits = { .val = decoded->data_source };
    DataSource source = source_of(bits);
    Event *event = profile_event(profile, sample.event);

    // A sample in the kernel may have been moved to the instruction that entered it.
    if (sample.kind == SAMPLE_EXACT && source != DATA_SOURCE_COUNT) {
        DataSources *sources = sources_of(profile, sample.site);

        sources->samples[source]++;
        sources->cycles[source] += decoded->latency_cycles;
        sources->page_walks += (bits.mem_dtlb & PERF_MEM_TLB_MISS) != 0;
    }
    if (event->kind == EVENT_TIME || !decoded->latency_cycles || !(bits.mem_op & PERF_MEM_OP_LOAD))
        return decoded->period;
    event->weighs_latency = true;
    return decoded->period * decoded->latency_cycles;
}
