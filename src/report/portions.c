#include "report/portions.h"

#define ROUNDING_SHARE 1e-12

// The samples of one kind at one site.
typedef struct {
    double share;
    GSList *flows; // const Flow *
} PortionLanding;

static void landing_free(gpointer data)
{
    g_slist_free(((PortionLanding *)data)->flows);
    g_free(data);
}

// The analysis may have taken skidded samples to be exact.
static PortionLanding *landing_at(GHashTable *landings, SiteId site, SampleKind kind)
{
    gpointer key = GSIZE_TO_POINTER((gsize)site << 8 | MAX(kind, SAMPLE_EXACT));
    PortionLanding *landing = g_hash_table_lookup(landings, key);

    if (!landing)
        g_hash_table_insert(landings, key, landing = g_new0(PortionLanding, 1));
    return landing;
}

static GHashTable *find_landings(const Report *report)
{
    GHashTable *landings = g_hash_table_new_full(NULL, NULL, NULL, landing_free);

    for (guint i = 0; i < report->tallies->len; i++) {
        const Tally *tally = report->tallies->pdata[i];

        landing_at(landings, tally->sample.site, tally->sample.kind)->share +=
            tally->weight / report->weight;
    }
    for (guint i = report->flows->len; i--;) {
        Flow *flow = &g_array_index(report->flows, Flow, i);
        PortionLanding *landing = landing_at(landings, flow->landed, flow->kind);

        landing->flows = g_slist_prepend(landing->flows, flow);
    }
    return landings;
}

static void divide_tally(GArray *portions, const Tally *tally, double share,
                         const PortionLanding *landing)
{
    Portion rest = { tally, NO_ID, CAUSE_UNKNOWN, share };

    for (const GSList *link = landing->flows; link; link = link->next) {
        const Flow *flow = link->data;
        Portion portion = { tally, flow->culprit, flow->cause,
                            flow->share * share / landing->share };

        g_array_append_val(portions, portion);
        rest.share -= portion.share;
    }
    if (rest.share > ROUNDING_SHARE)
        g_array_append_val(portions, rest);
}

GArray *portions_of(const Report *report)
{
    GArray *portions = g_array_new(false, false, sizeof(Portion));
    g_autoptr(GHashTable) landings = find_landings(report);

    for (guint i = 0; i < report->tallies->len; i++) {
        const Tally *tally = report->tallies->pdata[i];

        if (tally->weight > 0)
            divide_tally(portions, tally, tally->weight / report->weight,
                         landing_at(landings, tally->sample.site, tally->sample.kind));
    }
    return portions;
}
