// Sends each landing to the rule that has the best evidence about it.
#include "analysis/blame/blame.h"
#include "analysis/blame/traced.h"
#include "analysis/infer/infer.h"
#include "profile/event_kind.h"

#define LEAST_FAULT_SAMPLES 10
#define FAULT_FACTOR 3 // of an instruction's samples in user code

static int compare_landings(const void *a, const void *b)
{
    const Landing *one = a, *other = b;

    if (one->site != other->site)
        return one->site < other->site ? -1 : 1;
    return (int)one->kind - (int)other->kind;
}

static GArray *landings_of(const Analysis *analysis)
{
    const Report *report = analysis->report;
    GArray *landings = g_array_new(false, false, sizeof(Landing));
    guint kept = 0;

    for (guint i = 0; i < report->tallies->len; i++) {
        const Tally *tally = report->tallies->pdata[i];
        Landing landing = { tally->sample.site, tally->sample.kind,
                            tally->weight / report->weight };

        if (report->precise && landing.kind == SAMPLE_SKIDDED)
            landing.kind = SAMPLE_EXACT;
        if (tally->weight > 0)
            g_array_append_val(landings, landing);
    }
    g_array_sort(landings, compare_landings);

    Landing *all = (Landing *)landings->data;
    for (guint i = 0; i < landings->len; i++) {
        if (kept && compare_landings(&all[kept - 1], &all[i]) == 0)
            all[kept - 1].share += all[i].share;
        else
            all[kept++] = all[i];
    }
    return g_array_set_size(landings, kept);
}

static void blame_kernel(Analysis *analysis, const Landing *landing, SiteId culprit, Cause cause)
{
    attribution_add(&analysis->attribution, landing, 1, culprit, cause,
                    analysis->facts->by_site[culprit] ? EVIDENCE_TRACED : EVIDENCE_INFERRED);
}

// An interrupt that comes as a system call returns reports the instruction after it.
static SiteId syscall_before(const Analysis *analysis, const Landing *landing)
{
    const Profile *profile = analysis->profile;
    const Site *site = profile_site(profile, landing->site);
    SiteId before = profile_listing_row(profile, landing->site)
                        ? profile_site_before(profile, landing->site)
                        : profile_find_site(profile, site->object, site->elf_addr - SYSCALL_BYTES);

    return landing->kind == SAMPLE_SKIDDED && analysis->event == EVENT_TIME && before != NO_ID &&
                   insn_table_get(analysis->insns, before)->op == OP_SYSCALL
               ? before
               : NO_ID;
}

static void route(Analysis *analysis, const Landing *landing, GArray *traced, GArray *untraced)
{
    SiteId syscall = syscall_before(analysis, landing);

    if (landing->kind == SAMPLE_SYSCALL) {
        blame_kernel(analysis, landing, landing->site, CAUSE_SYSCALL);
    } else if (landing->kind == SAMPLE_FAULT) {
        blame_kernel(analysis, landing, landing->site, CAUSE_PAGE_FAULT);
    } else if (syscall != NO_ID) {
        blame_kernel(analysis, landing, syscall, CAUSE_SYSCALL);
    } else {
        bool covered = traced_covers(analysis, landing);

        analysis->raw_shares[landing->site] += landing->share;
        analysis->report->untraced_share += covered ? 0 : landing->share;
        g_array_append_vals(covered ? traced : untraced, landing, 1);
    }
}

static bool flags_show_faults(const GArray *landings)
{
    for (guint i = 0; i < landings->len; i++)
        if (g_array_index(landings, Landing, i).kind == SAMPLE_FAULT)
            return true;
    return false;
}

// Without the flags, one sample cannot tell a fault from an interrupt. But interrupts come where
// the program spends its own time, so kernel time far beyond that, at an access, is for faults.
static void blame_likely_faults(Analysis *analysis, const GArray *landings)
{
    if (analysis->profile->run.origin == ORIGIN_RECORDING || flags_show_faults(landings))
        return;
    for (guint i = 0; i < landings->len; i++) {
        const Landing *landing = &g_array_index(landings, Landing, i);

        if (landing->kind != SAMPLE_KERNEL ||
            landing->share * (double)analysis->report->samples < LEAST_FAULT_SAMPLES ||
            landing->share < FAULT_FACTOR * analysis->raw_shares[landing->site])
            continue;
        const Insn *insn = insn_table_get(analysis->insns, landing->site);
        if (insn->loads || insn->stores)
            blame_kernel(analysis, landing, landing->site, CAUSE_PAGE_FAULT);
    }
}

void analysis_attribute(Analysis *analysis)
{
    const Report *report = analysis->report;
    g_autoptr(GArray) landings = landings_of(analysis);
    g_autoptr(GArray) traced = g_array_new(false, false, sizeof(Landing));
    g_autoptr(GArray) untraced = g_array_new(false, false, sizeof(Landing));

    for (guint i = 0; i < landings->len; i++) {
        const Landing *landing = &g_array_index(landings, Landing, i);
        bool has_code = profile_site(analysis->profile, landing->site)->length ||
                        profile_listing_row(analysis->profile, landing->site);

        if (landing->kind != SAMPLE_KERNEL && has_code)
            route(analysis, landing, traced, untraced);
    }
    if (analysis->event == EVENT_TIME)
        blame_likely_faults(analysis, landings);
    traced_blame(analysis, traced);
    infer_blame(&(InferInput){ analysis->insns, analysis->event, analysis->raw_shares,
                               report_counts_samples(report) ? report->samples : 0, untraced,
                               analysis->profile->run.origin == ORIGIN_LISTING &&
                                   !event_name_is_clock(report->event_name) },
                &analysis->attribution);
}
