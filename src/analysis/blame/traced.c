#include "analysis/blame/traced.h"

#include "model/cost.h"

#include <math.h>

// How many times the samples that it predicts at an address the model may explain. It spreads those
// of cheap work and forwarded stores over four addresses, where a core may put them all on one.
#define TRUST_FACTOR 2.0
#define CHEAP_TRUST_FACTOR 4.0
#define SLOW_DENORMAL_CYCLES 10 // some cores need no assist
#define SLOW_RATE 0.01          // of executions
// Smaller parts of an address's samples are folded into the larger ones.
#define LEAST_PART 0.01
// A busy sibling hyperthread can make cheap work take this much longer than the model says.
#define SHARED_CORE_SLOWNESS 2.5
#define ROUNDING 1e-12

enum { POOL_STEPS = 8, LEAST_FUNCTION_SITES = 16 };

// The samples and the predicted cycles of a stretch of code.
typedef struct {
    double share, cycles;
    uint32_t sites;
} Scale;

typedef struct {
    Analysis *analysis;
    SiteFacts **facts;
    Scale whole, *by_function;
    GArray *charges; // Charge: scratch
} BlameRule;

bool traced_covers(const Analysis *analysis, const Landing *landing)
{
    const SiteFacts *facts = analysis->facts->by_site[landing->site];

    return analysis->event == EVENT_TIME && facts &&
           (landing->kind == SAMPLE_EXACT || facts->predecessors->len);
}

static void add_to_scale(Scale *scale, double share, double cycles)
{
    *scale = (Scale){ scale->share + share, scale->cycles + cycles, scale->sites + 1 };
}

static void measure_scales(BlameRule *rule)
{
    const Analysis *analysis = rule->analysis;

    for (SiteId site = 0; site < analysis->facts->site_count; site++) {
        FunctionId function = profile_site(analysis->profile, site)->function;

        if (!rule->facts[site])
            continue;
        add_to_scale(&rule->whole, analysis->raw_shares[site], rule->facts[site]->landing_cycles);
        if (function != NO_ID)
            add_to_scale(&rule->by_function[function], analysis->raw_shares[site],
                         rule->facts[site]->landing_cycles);
    }
}

static double share_per_cycle(Scale scale, Scale left_out)
{
    double cycles = scale.cycles - left_out.cycles;

    return cycles > LEAST_PART * scale.cycles ? (scale.share - left_out.share) / cycles : INFINITY;
}

// The part of a landing's samples that its predicted cycles can explain, at the rate of the other
// code. A few windows can miss most of a function's time by chance, which is no fault of the
// model's.
static double predicted_part(const BlameRule *rule, const Landing *landing, Scale left_out)
{
    FunctionId function = profile_site(rule->analysis->profile, landing->site)->function;
    double scale = share_per_cycle(rule->whole, left_out);

    if (function != NO_ID && rule->by_function[function].sites >= LEAST_FUNCTION_SITES)
        scale = MAX(scale, share_per_cycle(rule->by_function[function], left_out));
    return rule->facts[landing->site]->landing_cycles * scale / landing->share;
}

static bool is_often(uint64_t count, const SiteFacts *facts)
{
    return (double)count > SLOW_RATE * (double)facts->executions;
}

static Cause slow_access_cause(const SiteFacts *facts)
{
    uint64_t misses =
        facts->served[LEVEL_L2] + facts->served[LEVEL_L3] + facts->served[LEVEL_MEMORY];

    if (is_often(facts->page_splits, facts))
        return CAUSE_SPLIT_ACCESS;
    if (is_often(facts->blocked, facts))
        return CAUSE_STORE_FORWARD;
    if (!is_often(misses + facts->tlb_misses, facts))
        return CAUSE_UNKNOWN;
    return facts->cause_cycles[CAUSE_TLB_MISS] > facts->cause_cycles[CAUSE_CACHE_MISS]
               ? CAUSE_TLB_MISS
               : CAUSE_CACHE_MISS;
}

// Why the instruction can be slow, or CAUSE_UNKNOWN if it cannot.
static Cause slow_cause(const BlameRule *rule, SiteId site)
{
    const Insn *insn = insn_table_get(rule->analysis->insns, site);
    const SiteFacts *facts = rule->facts[site];
    Cost cost = cost_of(&rule->analysis->profile->machine, insn);

    if (is_often(facts->shared, facts))
        return CAUSE_CONTENTION;
    if (is_often(facts->denormals, facts) &&
        rule->analysis->profile->machine.denormal_cycles >= SLOW_DENORMAL_CYCLES)
        return CAUSE_DENORMAL;
    if (cost.cause != CAUSE_LATENCY)
        return cost.cause;
    if (insn->op == OP_PREFETCH)
        return is_often(facts->tlb_misses, facts) ? CAUSE_TLB_MISS : CAUSE_UNKNOWN;
    if (slow_access_cause(facts) != CAUSE_UNKNOWN)
        return slow_access_cause(facts);
    return cost.unit == UNIT_FP_MULTIPLY || cost.unit == UNIT_CARRYLESS ? facts_main_cause(facts)
                                                                        : CAUSE_UNKNOWN;
}

static void add_if_slow(BlameRule *rule, SiteId site, double count)
{
    Charge charge = { site, slow_cause(rule, site), count };

    if (charge.cause != CAUSE_UNKNOWN)
        g_array_append_val(rule->charges, charge);
}

static void gather_slow_predecessors(BlameRule *rule, SiteId site)
{
    const GArray *before = rule->facts[site]->predecessors;
    InsnOp op = insn_table_get(rule->analysis->insns, site)->op;

    for (guint i = 0; i < before->len; i++)
        add_if_slow(rule, g_array_index(before, Neighbour, i).site,
                    g_array_index(before, Neighbour, i).count);
    // An interrupt can cut into these, and then reports the instruction itself.
    if (op == OP_STRING || op == OP_GATHER || op == OP_INT_DIVIDE)
        add_if_slow(rule, site, (double)rule->facts[site]->executions);
}

static void pool(BlameRule *rule, SiteId site)
{
    const GArray *charges = rule->facts[site]->charges;

    g_array_append_vals(rule->charges, charges->data, charges->len);
}

static SiteId usual_predecessor(const BlameRule *rule, SiteId site)
{
    const GArray *before = rule->facts[site]->predecessors;

    return before->len ? g_array_index(before, Neighbour, 0).site : NO_ID;
}

static void gather_nearby(BlameRule *rule, SiteId site)
{
    SiteId before = site, after = site;

    pool(rule, site);
    for (int i = 0; i < POOL_STEPS && (before = usual_predecessor(rule, before)) != NO_ID; i++)
        pool(rule, before);
    for (int i = 0; i < POOL_STEPS && (after = vote_site(&rule->facts[after]->next)) != NO_ID; i++)
        pool(rule, after);
}

static double total_cycles(const GArray *charges, double least)
{
    double total = 0;

    for (guint i = 0; i < charges->len; i++)
        if (g_array_index(charges, Charge, i).cycles >= least)
            total += g_array_index(charges, Charge, i).cycles;
    return total;
}

// Returns how much of `part` it has given to another access that slows the culprit's misses.
static double blame_crowder(Analysis *analysis, const Landing *landing, double part, Charge charge)
{
    Crowding crowding = analysis->crowding[charge.culprit];

    if (!cause_is_miss(charge.cause))
        return 0;
    attribution_add(&analysis->attribution, landing, part * crowding.part, crowding.by,
                    CAUSE_CACHE_MISS, EVIDENCE_TRACED);
    return part * crowding.part;
}

static void split(BlameRule *rule, const Landing *landing, double fraction, const GArray *charges,
                  bool is_surplus)
{
    double least = total_cycles(charges, 0) * MIN(LEAST_PART, 0.5 / charges->len);
    double total = total_cycles(charges, least);

    for (guint i = 0; i < charges->len; i++) {
        Charge charge = g_array_index(charges, Charge, i);
        double part = fraction * charge.cycles / total;

        if (charge.cycles < least)
            continue;
        part -= blame_crowder(rule->analysis, landing, part, charge);
        attribution_add(&rule->analysis->attribution, landing, part, charge.culprit, charge.cause,
                        EVIDENCE_TRACED);
        if (is_surplus)
            rule->analysis->surplus_shares[charge.culprit] += part * landing->share;
    }
}

// Cheap work cannot answer for the time of a loop that runs far more slowly than it would allow.
static bool is_too_slow(const BlameRule *rule, SiteId site)
{
    return rule->analysis->doubts[site].slowness > SHARED_CORE_SLOWNESS;
}

static void drop_cheap_work(GArray *charges)
{
    for (guint i = charges->len; i--;)
        if (cause_is_cheap_work(g_array_index(charges, Charge, i).cause))
            g_array_remove_index_fast(charges, i);
}

static void blame_surplus(BlameRule *rule, const Landing *landing, double fraction)
{
    g_array_set_size(rule->charges, 0);
    gather_slow_predecessors(rule, landing->site);
    if (!rule->charges->len)
        gather_nearby(rule, landing->site);
    if (is_too_slow(rule, landing->site))
        drop_cheap_work(rule->charges);
    if (!rule->charges->len)
        g_array_append_vals(rule->charges,
                            &(Charge){ usual_predecessor(rule, landing->site), CAUSE_UNKNOWN, 1 },
                            1);
    split(rule, landing, fraction, rule->charges, true);
}

// The length of a stall is a guess, but cheap work costs the same everywhere. So it cannot explain
// one pile of samples, however much of the code's time that pile is.
static double gather_trusted(BlameRule *rule, const Landing *landing)
{
    const SiteFacts *facts = rule->facts[landing->site];
    Scale here = { rule->analysis->raw_shares[landing->site], facts->landing_cycles, 1 };
    double by_all = predicted_part(rule, landing, (Scale){ 0 });
    double by_others = MIN(predicted_part(rule, landing, here), by_all);
    double cheap_factor =
        CHEAP_TRUST_FACTOR /
        (is_too_slow(rule, landing->site) ? rule->analysis->doubts[landing->site].slowness : 1);

    g_array_set_size(rule->charges, 0);
    pool(rule, landing->site);
    for (guint i = 0; i < rule->charges->len; i++) {
        Charge *charge = &g_array_index(rule->charges, Charge, i);
        double predicted = charge->cause == CAUSE_THROUGHPUT ? by_others : by_all;
        double factor = cause_is_cheap_work(charge->cause)     ? cheap_factor
                        : charge->cause == CAUSE_STORE_FORWARD ? CHEAP_TRUST_FACTOR
                                                               : TRUST_FACTOR;

        charge->cycles *= MIN(predicted * factor, 1);
    }
    return total_cycles(rule->charges, 0) / facts->landing_cycles;
}

static void blame_skidded(BlameRule *rule, const Landing *landing)
{
    double explained =
        rule->facts[landing->site]->landing_cycles > 0 ? gather_trusted(rule, landing) : 0;

    if (explained > 0)
        split(rule, landing, explained, rule->charges, false);
    if (explained < 1 - ROUNDING)
        blame_surplus(rule, landing, 1 - explained);
}

static void blame_exact(BlameRule *rule, const Landing *landing)
{
    Cause cause = facts_main_cause(rule->facts[landing->site]);

    attribution_add(&rule->analysis->attribution, landing, 1, landing->site,
                    cause == CAUSE_UNKNOWN ? slow_cause(rule, landing->site) : cause,
                    EVIDENCE_TRACED);
}

void traced_blame(Analysis *analysis, const GArray *landings)
{
    g_autofree Scale *by_function = g_new0(Scale, analysis->profile->functions->len);
    g_autoptr(GArray) charges = g_array_new(false, false, sizeof(Charge));
    BlameRule rule = { analysis, analysis->facts->by_site, .by_function = by_function,
                       .charges = charges };

    measure_scales(&rule);
    for (guint i = 0; i < landings->len; i++) {
        const Landing *landing = &g_array_index(landings, Landing, i);

        if (landing->kind == SAMPLE_EXACT)
            blame_exact(&rule, landing);
        else
            blame_skidded(&rule, landing);
    }
}
