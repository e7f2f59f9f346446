#include "model/facts.h"

Facts *facts_new(uint32_t site_count)
{
    Facts *facts = g_new(Facts, 1);

    *facts = (Facts){ g_new0(SiteFacts *, site_count), site_count, g_new0(Neighbour, site_count) };
    return facts;
}

void facts_free(Facts *facts)
{
    for (SiteId site = 0; site < facts->site_count; site++) {
        if (facts->by_site[site]) {
            g_array_unref(facts->by_site[site]->charges);
            g_array_unref(facts->by_site[site]->predecessors);
            g_aligned_free(facts->by_site[site]);
        }
    }
    g_free(facts->by_site);
    g_free(facts->arrivals);
    g_free(facts);
}

SiteFacts *facts_create(Facts *facts, SiteId site)
{
    SiteFacts *created = g_aligned_alloc0(1, sizeof(SiteFacts), _Alignof(SiteFacts));

    created->charges = g_array_new(false, false, sizeof(Charge));
    created->predecessors = g_array_new(false, false, sizeof(Neighbour));
    return facts->by_site[site] = created;
}

// Both lists keep their larger entries towards the front, so a search is short.
void facts_charge(SiteFacts *landing, Charge charge)
{
    Charge *charges = (Charge *)landing->charges->data;

    landing->landing_cycles += charge.cycles;
    for (guint i = 0; i < landing->charges->len; i++) {
        if (charges[i].culprit != charge.culprit || charges[i].cause != charge.cause)
            continue;
        charge.cycles += charges[i].cycles;
        if (i) {
            charges[i] = charges[i - 1];
            i--;
        }
        charges[i] = charge;
        return;
    }
    g_array_append_val(landing->charges, charge);
}

static void count_predecessor(SiteFacts *landing, Neighbour counted)
{
    Neighbour *predecessors = (Neighbour *)landing->predecessors->data;

    for (guint i = 0; i < landing->predecessors->len; i++) {
        if (predecessors[i].site != counted.site)
            continue;
        counted.count += predecessors[i].count;
        for (; i && predecessors[i - 1].count < counted.count; i--)
            predecessors[i] = predecessors[i - 1];
        predecessors[i] = counted;
        return;
    }
    g_array_append_val(landing->predecessors, counted);
}

static void settle_arrivals(Facts *facts, SiteId site)
{
    Neighbour *arrivals = &facts->arrivals[site];

    if (!arrivals->count)
        return;
    facts_of(facts, site)->executions += arrivals->count;
    count_predecessor(facts->by_site[site], *arrivals);
    vote_cast(&facts_of(facts, arrivals->site)->next, site, arrivals->count);
    arrivals->count = 0;
}

// A site mostly follows the same one as last time, so arrivals add up in a compact table.
void facts_count_steps(Facts *facts, const Step *steps, uint32_t step_count)
{
    if (step_count)
        facts_of(facts, steps[0].site)->executions++;
    for (uint32_t i = 1; i < step_count; i++) {
        Neighbour *arrivals = &facts->arrivals[steps[i].site];

        if (arrivals->site != steps[i - 1].site)
            settle_arrivals(facts, steps[i].site);
        *arrivals = (Neighbour){ steps[i - 1].site, arrivals->count + 1 };
    }
    for (uint32_t i = 1; i < step_count; i++)
        settle_arrivals(facts, steps[i].site);
}

Cause facts_main_cause(const SiteFacts *site)
{
    return cause_largest(site->cause_cycles);
}

// A loop over five or more elements starts again in the other fifth of its accesses.
bool facts_have_stride(const SiteFacts *site)
{
    return site->strided * 5 > site->executions * 4 && site->stride.value;
}
