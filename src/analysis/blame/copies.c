#include "analysis/blame/copies.h"

#include "model/cache.h"
#include "report/shares.h"

// A key's findings are searched in turn, so this bounds the time that one line can take.
enum { MOST_SEARCHED = 64 };

// Copies do the same thing for the same line. Where lines are unknown, only identical register
// or locked instructions of one function can be told to be copies.
static char *copy_key(const Analysis *analysis, const Blamed *blamed)
{
    const Profile *profile = analysis->profile;
    const Site *site = profile_site(profile, blamed->site);
    const Frame *frame = profile_source_frame(profile, blamed->site);
    const Insn *insn = insn_table_get(analysis->insns, blamed->site);

    // The C library makes many different system calls from one line of a template.
    if (insn->op == OP_SYSCALL)
        return g_strdup_printf("site %u", blamed->site);
    // Where an access misses both the TLB and the caches, which is the larger cause is chance. So
    // is which of two loads from one record gets the blame.
    Cause cause = cause_is_miss(blamed->cause) ? CAUSE_CACHE_MISS : blamed->cause;
    bool by_data = cause == CAUSE_CACHE_MISS && analysis->facts->by_site[blamed->site];
    if (frame)
        return g_strdup_printf("line %u %u %u %d %s %d%d%d", site->object, frame->file, frame->line,
                               cause, by_data ? "" : insn->mnemonic, insn->loads, insn->stores,
                               insn->locked);
    if (insn->locked || (insn->length && insn->op > OP_BRANCH && !insn->access_size))
        return g_strdup_printf("code %u %u %d %s", site->object, site->function, blamed->cause,
                               profile_site_text(profile, blamed->site, SYNTAX_INTEL).text);
    return g_strdup_printf("site %u", blamed->site);
}

static int by_share(const void *a, const void *b)
{
    return compare_shares((*(Finding *const *)a)->share, (*(Finding *const *)b)->share);
}

// Two accesses on one line are often to different arrays. Where no window ran one, nothing shows
// it.
static bool access_the_same_data(const SiteFacts *one, const SiteFacts *other)
{
    if (!one || !other || !one->accesses || !other->accesses)
        return true;
    if (facts_have_stride(one) != facts_have_stride(other) ||
        (facts_have_stride(one) && one->stride.value != other->stride.value))
        return false;
    return one->lowest_addr < other->highest_addr + PAGE_BYTES &&
           other->lowest_addr < one->highest_addr + PAGE_BYTES;
}

static Finding *find_copy(const Analysis *analysis, const GPtrArray *alike, const Blamed *blamed)
{
    SiteFacts *const *facts = analysis->facts->by_site;

    for (guint i = 0; i < MIN(alike->len, MOST_SEARCHED); i++)
        if (!cause_is_about_data(blamed->cause) ||
            access_the_same_data(facts[finding_culprit(alike->pdata[i])], facts[blamed->site]))
            return alike->pdata[i];
    return NULL;
}

static void add_copy(Analysis *analysis, GHashTable *by_key, const Blamed *blamed)
{
    g_autofree char *key = copy_key(analysis, blamed);
    GPtrArray *alike = g_hash_table_lookup(by_key, key);

    if (!alike)
        g_hash_table_insert(by_key, g_steal_pointer(&key), alike = g_ptr_array_new());

    Finding *finding = find_copy(analysis, alike, blamed);
    if (!finding) {
        finding = finding_new(blamed->cause);
        g_ptr_array_add(analysis->report->findings, finding);
        g_ptr_array_add(alike, finding);
    }
    finding->share += blamed->share;
    shares_add(finding->culprits, blamed->site, blamed->share);
}

void copies_gather(Analysis *analysis)
{
    Report *report = analysis->report;
    g_autoptr(GHashTable) by_key =
        g_hash_table_new_full(g_str_hash, g_str_equal, g_free, (GDestroyNotify)g_ptr_array_unref);

    for (guint i = 0; i < report->instructions->len; i++)
        if (g_array_index(report->instructions, Blamed, i).share > 0)
            add_copy(analysis, by_key, &g_array_index(report->instructions, Blamed, i));
    g_ptr_array_sort(report->findings, by_share);
}
