#include "analysis/explain/explain.h"

#include "analysis/explain/doubt.h"
#include "base/units.h"

// The fraction of a finding that is worth a sentence. It decides only what is said, never the
// blame.
#define SECOND_CAUSE 0.25

typedef struct {
    Explain *explain;
    bool in_kernel; // the kind of the samples is evidence enough
    const char *advice;
} Explainer;

static const Explainer explainers[CAUSE_COUNT] = {
    [CAUSE_CACHE_MISS] = { explain_cache_miss, false,
                           "Shrink the data, visit it in order, or prefetch it some steps ahead." },
    [CAUSE_TLB_MISS] = { explain_tlb_miss, false,
                         "Pack the data onto fewer pages, or ask for huge pages with "
                         "madvise(MADV_HUGEPAGE)." },
    [CAUSE_BRANCH_MISS] = { explain_branch_miss, false,
                            "Compute both sides and select without a branch, or group the data so "
                            "that the outcome comes in runs." },
    [CAUSE_LATENCY] = { explain_latency, false,
                        "Split the work into independent chains, such as several accumulators, or "
                        "shorten this one." },
    [CAUSE_THROUGHPUT] = { explain_throughput, false,
                           "Run it less often: hoist it, cache its result, or use wider vectors." },
    [CAUSE_DIVIDE] = { explain_divide, false,
                       "Multiply by a precomputed reciprocal, or make the divisor a constant or a "
                       "power of two." },
    [CAUSE_ATOMIC] = { explain_atomic, false,
                       "Accumulate in a local and update the shared value once per batch." },
    [CAUSE_CONTENTION] = { explain_contention, false,
                           "Give each thread its own cache line, and combine the results rarely." },
    [CAUSE_STORE_FORWARD] = { explain_store_forward, false,
                              "Build the value in a register, and store and load it at one "
                              "width." },
    [CAUSE_SPLIT_ACCESS] = { explain_split_access, false,
                             "Align the data so that no access crosses a 64-byte boundary." },
    [CAUSE_DENORMAL] = { explain_denormal, false,
                         "Flush tiny values to zero (the FTZ and DAZ bits of MXCSR), or rescale "
                         "the data." },
    [CAUSE_MICROCODE] = { explain_microcode, false,
                          "Use simpler instructions, or run this one less often." },
    [CAUSE_PAGE_FAULT] = { explain_page_fault, true,
                           "Reuse memory instead of freeing and mapping it again, or use huge "
                           "pages or MAP_POPULATE." },
    [CAUSE_SYSCALL] = { explain_syscall, true,
                        "Make fewer calls: buffer, batch, or remember the result." },
    [CAUSE_FRONTEND] = { explain_frontend, false,
                         "Keep hot code together and small: try profile-guided optimisation, and "
                         "less inlining or unrolling." },
};

void explanation_say(Explanation *explanation, const char *format, ...)
{
    va_list args;

    if (explanation->text->len)
        g_string_append_c(explanation->text, ' ');
    va_start(args, format);
    g_string_append_vprintf(explanation->text, format, args);
    va_end(args);
}

bool explanation_relate(Explanation *explanation, SiteId site, Role role)
{
    GArray *related = explanation->finding->related;

    if (site == NO_ID || site == explanation->site)
        return false;
    for (guint i = 0; i < related->len; i++)
        if (g_array_index(related, Related, i).site == site)
            return false;
    g_array_append_vals(related, &(Related){ site, role }, 1);
    return true;
}

static void explain_cause(Explanation *explanation)
{
    const Analysis *analysis = explanation->analysis;
    const Explainer *explainer = &explainers[explanation->finding->cause];

    if (explanation->finding->evidence == EVIDENCE_TRACED && explainer->explain)
        explanation->facts = analysis->facts->by_site[explanation->site];
    if (explainer->explain && (explanation->facts || explainer->in_kernel)) {
        explainer->explain(explanation);
        return;
    }
    explanation->note = attribution_find_note(&analysis->attribution, explanation->site);
    if (explanation->note)
        explain_clue(explanation, explainers[explanation->note->cause].explain);
}

static void say_second_cause(Explanation *explanation, const double by_cause[CAUSE_COUNT])
{
    double others[CAUSE_COUNT];

    memcpy(others, by_cause, sizeof others);
    others[explanation->finding->cause] = 0;

    Cause second = cause_largest(others);
    if (others[second] >= SECOND_CAUSE * explanation->finding->share)
        explanation_say(explanation, "Another cause accounts for %s of its time: %s.",
                        units_percent(others[second] / explanation->finding->share).text,
                        second == CAUSE_UNKNOWN ? "unknown" : cause_title(second));
}

void explain_finding(const Analysis *analysis, const double by_cause[CAUSE_COUNT], Finding *finding)
{
    SiteId site = finding_culprit(finding);
    Explanation explanation = { .analysis = analysis,
                                .machine = &analysis->profile->machine,
                                .finding = finding,
                                .site = site,
                                .insn = insn_table_get(analysis->insns, site),
                                .text = g_string_new(""),
                                .advice = explainers[finding->cause].advice };

    explain_cause(&explanation);
    if (!explanation.text->len)
        explanation_say(&explanation, "The only evidence is that it runs next to the samples.");
    say_second_cause(&explanation, by_cause);
    doubt_weigh(&explanation);
    finding->explanation = g_string_free(explanation.text, false);
    finding->advice = g_strdup(explanation.advice);
}

const char *explain_usual_advice(Cause cause)
{
    return explainers[cause].advice;
}
