#include "analysis/patterns/purpose.h"

#include "report/call_path.h"

// Of a finding. memmove() works for realloc() and for much else, and then has no one purpose.
#define NEARLY_ALL 0.8

// A C function's name, with the prefixes and suffixes that its aliases and its stub have.
#define C_NAME(names) "^(__GI_)?_*(libc_|vdso_)?(" names ")(64)?(\\.[a-z]+\\.[0-9]+)?(@.*)?$"

static const struct {
    Pattern purpose;
    const char *names; // a regular expression
} rules[] = {
    { PATTERN_ALLOCATION, C_NAME("(je_|mi_|tc_|rjem_)?(malloc|calloc|realloc|c?free|memalign|"
                                 "aligned_alloc|posix_memalign)|reallocarray|strn?dup") },
    { PATTERN_ALLOCATION, C_NAME("int_(malloc|free|realloc)|malloc_consolidate|unlink_chunk|"
                                 "sysmalloc|PyObject_(Malloc|Free)") },
    { PATTERN_ALLOCATION, "^operator "
                          "(new|delete)|^std::.*(::_M_(realloc_|copy\\b|construct\\b|create\\b|"
                          "mutate\\b)|uninitialized_copy)" },
    { PATTERN_ALLOCATION,
      "__(rust|rdl)_(de|re)?alloc|^<?alloc::(raw_vec::|.*(Clone>::clone|::to_vec)\\b)" },
    { PATTERN_ALLOCATION, "^runtime\\.(mallocgc|newobject|growslice|makeslice)" },
    { PATTERN_TLS_LOOKUP, C_NAME("tls_get_addr(_slow)?|dl_tlsdesc_dynamic.*") },
    { PATTERN_CLOCK_READ, C_NAME("clock_gettime|gettimeofday") },
    { PATTERN_CLOCK_READ,
      "_clock::now|^<?std::time::(Instant|SystemTime)>?::(now|elapsed)|^os::javaTime" },
    { PATTERN_CLOCK_READ, "^time\\.(Now|now|Since)$|^runtime\\.(nanotime|walltime)" },
    { PATTERN_LOCK_CONTENTION, C_NAME("(pthread_(mutex|spin)|mtx)_(un|try|timed)?lock(_usercnt|_"
                                      "full)?|pthread_rwlock_(rd|wr|un)lock") },
    { PATTERN_LOCK_CONTENTION, C_NAME("lll_lock_(wait|wake)(_private)?|gomp_mutex_(un)?lock_slow|"
                                      "GOMP_critical_.*|omp_(un)?set_lock") },
    { PATTERN_LOCK_CONTENTION,
      "^<?(std::sys::.*|parking_lot::.*)(Mutex|RwLock)>?::(lock|unlock|wake|read|write)" },
    { PATTERN_LOCK_CONTENTION,
      "^(internal/)?sync\\.\\(\\*(RW)?Mutex\\)\\.|^ObjectMonitor::(enter|exit|EnterI|TrySpin)" },
};

typedef struct {
    const Report *report;
    GRegex *regexes[G_N_ELEMENTS(rules)];
    GHashTable *known; // an interned name to its purpose, plus one
} PurposeFinder;

static Pattern purpose_of_name(PurposeFinder *finder, const char *name)
{
    guint known = GPOINTER_TO_UINT(g_hash_table_lookup(finder->known, name));
    Pattern purpose = PATTERN_NONE;

    if (known)
        return known - 1;
    for (size_t i = 0; name && i < G_N_ELEMENTS(rules) && !purpose; i++)
        if (g_regex_match(finder->regexes[i], name, 0, NULL))
            purpose = rules[i].purpose;
    g_hash_table_insert(finder->known, (gpointer)name, GUINT_TO_POINTER(purpose + 1));
    return purpose;
}

// The outermost name decides, so the lock inside malloc() is part of allocating.
static Pattern purpose_on_path(PurposeFinder *finder, CallPath path)
{
    const Profile *profile = finder->report->profile;
    Pattern purpose = PATTERN_NONE;

    while (!own_code_holds(finder->report->own_code, path.level)) {
        purpose = purpose_of_name(finder, code_level_function(profile, path.level)) ?: purpose;
        if (!call_path_step(profile, &path))
            break;
    }
    return purpose;
}

static Pattern purpose_of_call(PurposeFinder *finder, SiteId site, const Insn *insn)
{
    const Profile *profile = finder->report->profile;
    SiteId callee = insn->flow == FLOW_CALL ? profile_branch_target(profile, site, insn) : NO_ID;

    return callee == NO_ID ? PATTERN_NONE
                           : purpose_of_name(finder, profile_function_name(profile, callee));
}

static void find_purposes(PurposeFinder *finder, InsnTable *insns, Pattern *purposes)
{
    const Report *report = finder->report;
    g_autoptr(GArray) portions = portions_of(report);
    g_autoptr(CallPaths) paths = call_paths_new(report->profile);
    g_autofree double *shares = g_new0(double, (size_t)report->findings->len *PATTERN_COUNT);

    for (guint i = 0; i < portions->len; i++) {
        const Portion *portion = &g_array_index(portions, Portion, i);

        if (portion->culprit == NO_ID)
            continue;
        size_t index = report_blamed(report, portion->culprit)->finding;
        Pattern purpose = purpose_on_path(finder, call_path_of(paths, portion))
                              ?: purpose_of_call(finder, portion->culprit,
                                                 insn_table_get(insns, portion->culprit));
        double share = shares[index * PATTERN_COUNT + purpose] += portion->share;

        if (share > NEARLY_ALL * ((Finding *)report->findings->pdata[index])->share)
            purposes[index] = purpose;
    }
}

Pattern *purposes_of_findings(const Report *report, InsnTable *insns)
{
    Pattern *purposes = g_new0(Pattern, report->findings->len);
    PurposeFinder finder = { report, .known = g_hash_table_new(NULL, NULL) };

    for (size_t i = 0; i < G_N_ELEMENTS(rules); i++)
        finder.regexes[i] = g_regex_new(rules[i].names, G_REGEX_RAW, 0, NULL);
    find_purposes(&finder, insns, purposes);
    for (size_t i = 0; i < G_N_ELEMENTS(rules); i++)
        g_regex_unref(finder.regexes[i]);
    g_hash_table_unref(finder.known);
    return purposes;
}
