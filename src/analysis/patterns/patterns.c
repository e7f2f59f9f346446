#include "analysis/patterns/patterns.h"

#include "analysis/patterns/advice.h"
#include "analysis/patterns/found.h"
#include "analysis/patterns/inquiry.h"
#include "analysis/patterns/purpose.h"
#include "base/units.h"

#define MOST_FINDINGS 40  // that traces are read again for, which bounds the time
#define MANY_UNNAMED 0.05 // of the samples: enough to hide one of the first few hotspots

#define ANY_CAUSE (~0U)
#define IN_KERNEL (1U << CAUSE_SYSCALL | 1U << CAUSE_PAGE_FAULT)
#define MISSES (1U << CAUSE_CACHE_MISS | 1U << CAUSE_TLB_MISS)
#define CORE_WORK (1U << CAUSE_THROUGHPUT | 1U << CAUSE_LATENCY)

// The first row that fits decides, so a pattern comes before those that it could be taken for.
static const struct {
    Pattern pattern;
    unsigned causes; // a bit for each that the mechanism can bring about
    Detect *detect;
    bool is_costly; // it follows the traces or the code
} detectors[] = {
    { PATTERN_ALLOCATION, ANY_CAUSE, detect_allocation, false },
    { PATTERN_TLS_LOOKUP, ANY_CAUSE, detect_tls_lookup, false },
    { PATTERN_SMALL_IO, 1U << CAUSE_SYSCALL, detect_small_io, true },
    { PATTERN_CLOCK_READ, ANY_CAUSE, detect_clock_read, false },
    { PATTERN_LOCK_CONTENTION, ANY_CAUSE, detect_lock_contention, false },
    { PATTERN_VM_EXIT, ANY_CAUSE, detect_vm_exit, false },
    { PATTERN_SPIN_WAIT, ~IN_KERNEL, detect_spin_wait, true },
    { PATTERN_FALSE_SHARING, 1U << CAUSE_CONTENTION, detect_false_sharing, true },
    { PATTERN_SET_CONFLICT, 1U << CAUSE_CACHE_MISS, detect_set_conflict, true },
    { PATTERN_POINTER_CHASE, MISSES | 1U << CAUSE_LATENCY, detect_pointer_chase, true },
    { PATTERN_SPARSE_STRUCT, MISSES, detect_sparse_struct, true },
    { PATTERN_FALSE_DEPENDENCY, 1U << CAUSE_LATENCY | 1U << CAUSE_DIVIDE, detect_false_dependency,
      true },
    { PATTERN_REPEATED_COUNTER, 1U << CAUSE_LATENCY | 1U << CAUSE_STORE_FORWARD,
      detect_repeated_counter, true },
    { PATTERN_STORE_BYPASS_OFF, CORE_WORK | MISSES, detect_store_bypass_off, true },
    { PATTERN_LIBRARY_CALL, CORE_WORK, detect_small_call, true },
    { PATTERN_ALIAS_RELOAD, 1U << CAUSE_THROUGHPUT, detect_alias_reload, true },
};

void patterns_prepend(char **text, const char *sentence)
{
    g_autofree char *rest = *text;

    *text = g_strjoin(" ", sentence, rest && *rest ? rest : NULL, NULL);
}

static Found *detect(const Analysis *analysis, Traces *traces, guint index, Pattern purpose)
{
    Finding *finding = analysis->report->findings->pdata[index];
    SiteId site = finding_culprit(finding);
    bool is_large = index < MOST_FINDINGS && finding->share >= PATTERNS_LEAST_SHARE;
    Inquiry inquiry = { analysis,
                        analysis->profile,
                        traces,
                        finding,
                        site,
                        insn_table_get(analysis->insns, site),
                        analysis->facts->by_site[site],
                        purpose,
                        NULL };

    for (size_t i = 0; i < G_N_ELEMENTS(detectors) && !finding->pattern; i++)
        if (detectors[i].causes >> finding->cause & 1 && (is_large || !detectors[i].is_costly) &&
            detectors[i].detect(&inquiry))
            finding->pattern = detectors[i].pattern;
    if (finding->pattern)
        patterns_prepend(&finding->explanation, inquiry.evidence);
    bool is_overhead = inquiry_is_call_overhead(inquiry.insn) &&
                       (CORE_WORK | 1U << CAUSE_UNKNOWN) >> finding->cause & 1;
    return g_memdup2(&(Found){ purpose, is_overhead, inquiry.evidence }, sizeof(Found));
}

static void found_free(gpointer found)
{
    g_free(((Found *)found)->evidence);
    g_free(found);
}

static void advise(const Languages *languages, Finding *finding, Pattern purpose)
{
    SiteId site = finding_culprit(finding);
    Language language = language_of(languages, site);
    bool is_callers_doing =
        IN_KERNEL >> finding->cause & 1 || (finding->pattern && finding->pattern == purpose);
    g_autofree char *general = finding->advice;

    if (language_is_runtime(languages, site) && !is_callers_doing)
        finding->advice = g_strdup(advice_for_runtime(language));
    else if (finding->pattern)
        finding->advice = g_strdup(advice_for_pattern(finding->pattern, language));
    else
        finding->advice = g_strdup(advice_for_cause(finding->cause, language, general));
}

static void warn_of_unnamed_jit_code(Report *report, const Languages *languages)
{
    const char *option = language_jit_map_option(languages);
    double unnamed = 0, named = 0;

    for (guint i = 0; i < report->instructions->len; i++) {
        const Blamed *blamed = &g_array_index(report->instructions, Blamed, i);
        ObjectId object = profile_site(report->profile, blamed->site)->object;

        if (profile_object(report->profile, object)->kind == OBJECT_JIT)
            *(profile_function_name(report->profile, blamed->site) ? &named : &unnamed) +=
                blamed->raw_share;
    }
    if (unnamed >= MANY_UNNAMED && unnamed > named)
        g_ptr_array_add(
            report->warnings,
            g_strdup_printf("%s of the samples are in code that was compiled at run "
                            "time and has no names. To get them, %s.",
                            units_percent(unnamed).text,
                            option ?: "have the runtime write a perf map, /tmp/perf-PID.map"));
}

Patterns *patterns_find(const Analysis *analysis)
{
    Report *report = analysis->report;
    g_autoptr(Traces) traces = traces_new(analysis->insns);
    g_autofree Pattern *purposes = purposes_of_findings(report, analysis->insns);
    Patterns *patterns = g_new(Patterns, 1);

    *patterns = (Patterns){ languages_new(analysis->profile),
                            g_hash_table_new_full(NULL, NULL, NULL, found_free) };
    for (guint i = 0; i < report->findings->len; i++) {
        if (analysis->event == EVENT_TIME)
            g_hash_table_insert(patterns->of_finding, report->findings->pdata[i],
                                detect(analysis, traces, i, purposes[i]));
        advise(patterns->languages, report->findings->pdata[i], purposes[i]);
    }
    warn_of_unnamed_jit_code(report, patterns->languages);
    return patterns;
}

void patterns_free(Patterns *patterns)
{
    languages_free(patterns->languages);
    g_hash_table_unref(patterns->of_finding);
    g_free(patterns);
}
