// Gives a hotspot the pattern that its findings add up to.
#include "report/hotspot.h"
#include "analysis/patterns/advice.h"
#include "analysis/patterns/found.h"

// Of a hotspot: as much as makes one instruction its culprit.
#define MAIN_PART (1.0 / 3)
// Of the time in a lock or a clock. With so much proof, the rest of that time counts too.
#define PROVEN_PART 0.25

typedef struct {
    double proven;        // the blame on findings that have the pattern
    double related;       // and on others that have it as their purpose
    const char *evidence; // that of the largest
} PatternSum;

static void add_part(const Patterns *patterns, const Finding *finding, double share,
                     PatternSum sums[PATTERN_COUNT])
{
    const Found *found = g_hash_table_lookup(patterns->of_finding, finding);

    if (!found)
        return;
    sums[finding->pattern].proven += share;
    sums[finding->pattern].evidence = sums[finding->pattern].evidence ?: found->evidence;
    if (found->purpose != finding->pattern)
        sums[found->purpose].related += share;
}

static double sum_share(PatternSum sum)
{
    return sum.proven > PROVEN_PART * (sum.proven + sum.related) ? sum.proven + sum.related
                                                                 : sum.proven;
}

// A hotspot holds all the work of the library functions that it calls, so the samples alone can
// show that the calls cost more than the work.
static bool is_mostly_call_overhead(const Patterns *patterns, const Report *report,
                                    const Hotspot *hotspot)
{
    double overhead = 0;

    for (guint i = 0; i < hotspot->parts->len; i++) {
        const HotspotPart *part = hotspot_part(hotspot, i);
        const Found *found =
            g_hash_table_lookup(patterns->of_finding, report->findings->pdata[part->finding]);

        overhead += found && found->is_overhead ? part->share : 0;
    }
    return hotspot->evidence == EVIDENCE_INFERRED && hotspot_is_library_call(hotspot) &&
           hotspot->share >= PATTERNS_LEAST_SHARE && overhead > hotspot->share / 2;
}

static void find_pattern(const Patterns *patterns, const Report *report, Hotspot *hotspot)
{
    PatternSum sums[PATTERN_COUNT] = { 0 };
    Pattern best = PATTERN_NONE + 1;

    for (guint i = 0; i < hotspot->parts->len; i++)
        add_part(patterns, report->findings->pdata[hotspot_part(hotspot, i)->finding],
                 hotspot_part(hotspot, i)->share, sums);
    for (Pattern pattern = best; pattern < PATTERN_COUNT; pattern++)
        best = sum_share(sums[pattern]) > sum_share(sums[best]) ? pattern : best;
    if (sum_share(sums[best]) >= MAIN_PART * hotspot->share) {
        if (!hotspot_has_culprit(hotspot) || hotspot_main_finding(report, hotspot)->pattern != best)
            patterns_prepend(&hotspot->explanation, sums[best].evidence);
        hotspot->pattern = best;
    } else if (hotspot->pattern == PATTERN_LOCK_CONTENTION) {
        // Several threads took the lock, but nothing shows that they ever met there.
        hotspot->pattern = PATTERN_NONE;
    } else if (is_mostly_call_overhead(patterns, report, hotspot)) {
        patterns_prepend(&hotspot->explanation, "Calls, stubs and returns take more time here than "
                                                "the work of the functions that are called.");
        hotspot->pattern = PATTERN_LIBRARY_CALL;
    }
}

// The culprit may be in a library, but the advice is for the author of the hotspot's own line. An
// activity's advice knows its runtime already, and an experiment may have withdrawn the advice.
static void advise(const Patterns *patterns, const Report *report, Hotspot *hotspot)
{
    Language language = language_of(patterns->languages, hotspot->level.site);
    const Finding *finding = hotspot_main_finding(report, hotspot);
    bool has_culprit = hotspot_has_culprit(hotspot);

    if (hotspot->kind == HOTSPOT_ACTIVITY || (has_culprit && finding->acquitted) ||
        language_is_runtime(patterns->languages, hotspot->level.site))
        return;
    g_autofree char *general = hotspot->advice;
    if (hotspot->pattern && !(has_culprit && finding->pattern == hotspot->pattern && finding->data))
        hotspot->advice = g_strdup(advice_for_pattern(hotspot->pattern, language));
    else if (has_culprit && !finding->pattern &&
             language != language_of(patterns->languages, finding_culprit(finding)))
        hotspot->advice = g_strdup(advice_for_cause(finding->cause, language, general));
    else
        hotspot->advice = g_steal_pointer(&general);
}

void patterns_mark_hotspots(const Patterns *patterns, Report *report)
{
    for (guint i = 0; i < report->hotspots->len; i++) {
        find_pattern(patterns, report, report->hotspots->pdata[i]);
        advise(patterns, report, report->hotspots->pdata[i]);
    }
}
