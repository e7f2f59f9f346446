#include "analysis/state/attribution.h"

Attribution attribution_new(void)
{
    return (Attribution){ g_array_new(false, false, sizeof(Flow)),
                          g_hash_table_new_full(NULL, NULL, NULL, g_free) };
}

void attribution_clear(Attribution *attribution)
{
    g_array_unref(attribution->flows);
    g_hash_table_unref(attribution->notes);
}

void attribution_add(Attribution *attribution, const Landing *landing, double fraction,
                     SiteId culprit, Cause cause, Evidence evidence)
{
    Flow flow = {
        landing->site, culprit, landing->kind, cause, evidence, landing->share * fraction
    };

    if (flow.share > 0)
        g_array_append_val(attribution->flows, flow);
}

const BlameNote *attribution_find_note(const Attribution *attribution, SiteId culprit)
{
    return g_hash_table_lookup(attribution->notes, GUINT_TO_POINTER(culprit));
}

void attribution_note(Attribution *attribution, SiteId culprit, BlameNote note)
{
    const BlameNote *known = attribution_find_note(attribution, culprit);

    if (!known || known->share < note.share)
        g_hash_table_insert(attribution->notes, GUINT_TO_POINTER(culprit),
                            g_memdup2(&note, sizeof note));
}
