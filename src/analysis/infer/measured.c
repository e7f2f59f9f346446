#include "analysis/infer/measured.h"

// A page walk takes longer than a hit in the second-level cache, but not longer than a miss beyond.
static Cause measured_cause(const DataSources *sources, const Insn *insn)
{
    DataSource source = data_sources_costliest(sources);

    if (source == DATA_FROM_OTHER_CORE)
        return CAUSE_CONTENTION;
    if (source == DATA_FROM_OWN_STORE)
        return CAUSE_STORE_FORWARD;
    if (source <= DATA_FROM_L2 && 2 * sources->page_walks > data_sources_samples(sources))
        return CAUSE_TLB_MISS;
    if (source != DATA_FROM_L1)
        return CAUSE_CACHE_MISS;
    return insn->locked ? CAUSE_ATOMIC : CAUSE_LATENCY;
}

// Samples of time at a divide whose load hits the cache are still the divide's.
Suspect measured_suspect(const Profile *profile, EventKind event, Suspect suspect)
{
    const DataSources *sources =
        g_hash_table_lookup(profile->data_sources, GUINT_TO_POINTER(suspect.vertex->site));
    bool is_slow_anyway = event == EVENT_TIME && suspect.cause != CAUSE_CACHE_MISS &&
                          suspect.cause != CAUSE_CONTENTION;

    if (!sources || suspect.clue != CLUE_EXACT ||
        (event != EVENT_TIME && event != EVENT_CACHE_MISS && event != EVENT_OTHER))
        return suspect;
    Cause cause = measured_cause(sources, suspect.vertex->insn);
    if (cause == CAUSE_LATENCY && is_slow_anyway)
        return suspect;
    return (Suspect){ suspect.vertex, cause, CLUE_MEASURED, suspect.score };
}
