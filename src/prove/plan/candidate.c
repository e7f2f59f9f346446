#include "prove/plan/candidate.h"

#include <math.h>

#define MOST_COPIES 32       // each may need a moved range of its own
#define MOST_NEIGHBOURS 4000 // either way
// A misprediction's samples land within so many instructions of the right path's start.
#define LANDING_INSNS 4
#define OWN_PART 0.25 // of the samples at a place, for that place to measure the candidate

typedef SiteId Step(const Profile *profile, SiteId site);

static SiteId neighbour(const Profile *profile, SiteId site, Step *step)
{
    SiteId next = step(profile, site);
    bool belongs = next != NO_ID && profile_site(profile, next)->length &&
                   profile_site(profile, next)->function == profile_site(profile, site)->function;

    return belongs ? next : NO_ID;
}

// As much of the site's function as is known without a gap.
static GArray *code_around(const Profile *profile, SiteId site, uint64_t bias)
{
    g_autoptr(GByteArray) bytes = g_byte_array_new();
    int count = 0;

    for (SiteId before; count < MOST_NEIGHBOURS &&
                        (before = neighbour(profile, site, profile_site_before)) != NO_ID;
         count++)
        site = before;
    uint64_t start = profile_site(profile, site)->elf_addr + bias;

    for (count += MOST_NEIGHBOURS; count && site != NO_ID;
         count--, site = neighbour(profile, site, profile_site_after))
        g_byte_array_append(bytes, profile_site(profile, site)->bytes,
                            profile_site(profile, site)->length);
    return bytes->len ? range_decode(bytes->data, bytes->len, start)
                      : g_array_new(false, false, sizeof(RangeInsn));
}

static PatchResult patch_site(const Profile *profile, SiteId site, uint64_t bias, Patch *patch)
{
    g_autoptr(GArray) code = code_around(profile, site, bias);

    return patch_add(patch, code, profile_site(profile, site)->elf_addr + bias);
}

// Outside all loops, a function stands for one.
static bool is_first_in_its_loop(const Candidate *candidate, guint copy)
{
    const Profile *profile = candidate->report->profile;
    const SiteId *copies = &g_array_index(candidate->copies, SiteId, 0);

    for (guint i = 0; i < copy; i++) {
        if (candidate->loops->of_site[copies[i]] == candidate->loops->of_site[copies[copy]] &&
            profile_site(profile, copies[i])->function ==
                profile_site(profile, copies[copy])->function)
            return false;
    }
    return true;
}

PatchResult candidate_patch(const Candidate *candidate, PatchExtent extent, uint64_t bias,
                            Patch *patch)
{
    const Profile *profile = candidate->report->profile;
    PatchResult result = patch_site(profile, candidate->site, bias, patch);

    if (result != PATCH_ADDED || extent == EXTENT_ALONE)
        return result;
    for (guint i = 1; i < candidate->copies->len; i++) {
        if (extent == EXTENT_COPIES || is_first_in_its_loop(candidate, i))
            patch_site(profile, g_array_index(candidate->copies, SiteId, i), bias, patch);
    }
    return PATCH_ADDED;
}

static bool in_same_object(const Candidate *candidate, SiteId site)
{
    const Profile *profile = candidate->report->profile;

    return profile_site(profile, site)->object == profile_site(profile, candidate->site)->object;
}

static void add_site(const Candidate *candidate, Scope *scope, SiteId site)
{
    if (in_same_object(candidate, site))
        g_hash_table_add(
            scope, GSIZE_TO_POINTER(profile_site(candidate->report->profile, site)->elf_addr));
}

static bool has_site(const Candidate *candidate, Scope *scope, SiteId site)
{
    return in_same_object(candidate, site) &&
           scope_has(scope, profile_site(candidate->report->profile, site)->elf_addr);
}

static void add_function(const Candidate *candidate, Scope *scope, SiteId site)
{
    g_autoptr(GArray) code = code_around(candidate->report->profile, site, 0);

    for (int i = 0; i < (int)code->len; i++)
        g_hash_table_add(scope, GSIZE_TO_POINTER(range_insn(code, i)->runtime_addr));
}

// A replay may be kinder to some code than the run was, so the less is lumped together the better.
static void add_surroundings(const Candidate *candidate, Scope *scope, SiteId site)
{
    const Profile *profile = candidate->report->profile;
    LoopId loop = candidate->group ? group_loop_around(candidate->group, candidate->loops, site)
                                   : candidate->loops->of_site[site];

    if (loop == NO_ID) {
        add_function(candidate, scope, site);
        return;
    }
    for (SiteId other = 0; other < profile->sites->len; other++) {
        if (loops_hold(candidate->loops, loop, other))
            add_site(candidate, scope, other);
    }
}

static void add_binary(const Candidate *candidate, Scope *scope, SiteId site)
{
    for (SiteId other = 0;
         site == candidate->site && other < candidate->report->profile->sites->len; other++)
        add_site(candidate, scope, other);
}

static void add_successors(const Candidate *candidate, Scope *scope, SiteId branch)
{
    const Profile *profile = candidate->report->profile;
    Insn insn;

    add_site(candidate, scope, branch);
    if (!profile_decode(profile, branch, &insn) || insn.flow != FLOW_CONDITIONAL)
        return;
    SiteId paths[] = { profile_site_after(profile, branch),
                       profile_branch_target(profile, branch, &insn) };

    for (size_t i = 0; i < G_N_ELEMENTS(paths); i++) {
        for (int n = 0; n < LANDING_INSNS && paths[i] != NO_ID; n++) {
            add_site(candidate, scope, paths[i]);
            bool goes_on = profile_decode(profile, paths[i], &insn) && insn.flow == FLOW_NEXT;

            paths[i] = goes_on ? profile_site_after(profile, paths[i]) : NO_ID;
        }
    }
}

// A place where the samples are mostly another's would measure that other.
static void add_landings(const Candidate *candidate, Scope *scope)
{
    const GArray *landings = candidate->finding->landed_on;

    for (guint i = 0; i < landings->len; i++) {
        const SiteShare *landing = &g_array_index(landings, SiteShare, i);
        const Blamed *there = report_blamed(candidate->report, landing->site);

        if (there && landing->share >= OWN_PART * there->raw_share)
            add_site(candidate, scope, landing->site);
    }
}

// Time in the kernel is no part of a replay.
static ReferenceScope reference_new(const Candidate *candidate,
                                    void (*add)(const Candidate *, Scope *, SiteId))
{
    const Report *report = candidate->report;
    ReferenceScope reference = { .sites = g_hash_table_new(NULL, NULL) };

    for (guint i = 0; i < candidate->copies->len; i++)
        add(candidate, reference.sites, g_array_index(candidate->copies, SiteId, i));
    if (candidate->finding)
        add_landings(candidate, reference.sites);
    for (guint i = 0; i < report->tallies->len; i++) {
        const Tally *tally = report->tallies->pdata[i];

        if (tally->sample.kind <= SAMPLE_EXACT &&
            has_site(candidate, reference.sites, tally->sample.site))
            reference.share += tally->weight / report->weight;
    }
    reference.share_error =
        sqrt(fmax(reference.share * (1 - reference.share), 0) / (double)MAX(report->samples, 1));
    return reference;
}

static bool lists(const GArray *sites, SiteId site)
{
    for (guint i = 0; i < sites->len; i++) {
        if (g_array_index(sites, SiteId, i) == site)
            return true;
    }
    return false;
}

bool candidate_covers(const Candidate *candidate, SiteId site)
{
    const Blamed *blamed = report_blamed(candidate->report, site);

    return lists(candidate->copies, site) ||
           (blamed && blamed->finding != NO_ID &&
            candidate->report->findings->pdata[blamed->finding] == candidate->finding);
}

bool candidate_surrounds(const Candidate *candidate, SiteId site)
{
    return has_site(candidate, candidate->around.sites, site);
}

static bool reads_same_record(const Candidate *candidate, const Frame *line, SiteId site)
{
    const Profile *profile = candidate->report->profile;
    const Frame *frame = profile_source_frame(profile, site);
    Insn insn;

    return frame_has_line_of(frame, line) && candidate_surrounds(candidate, site) &&
           profile_decode(profile, site, &insn) && insn.has_memory && insn.loads && !insn.stores &&
           insn.address_reads == candidate->insn.address_reads;
}

// Misses overlap, so the load of a record's second field may have no blame at all, and yet would
// take the wait over. It counts as a copy. Loads of other data have findings of their own.
static void add_other_fields(Candidate *candidate)
{
    const Profile *profile = candidate->report->profile;
    const Frame *line = profile_source_frame(profile, candidate->site);

    if (!line || !(1u << candidate_cause(candidate) & MISS_CAUSES) || candidate->insn.stores)
        return;
    for (SiteId site = 0; site < profile->sites->len && candidate->copies->len < MOST_COPIES;
         site++) {
        if (reads_same_record(candidate, line, site) && !lists(candidate->copies, site))
            g_array_append_val(candidate->copies, site);
    }
}

static Candidate *candidate_at(const Report *report, const Loops *loops, SiteId site)
{
    const Blamed *blamed = report_blamed(report, site);
    Candidate *candidate = g_new(Candidate, 1);

    *candidate = (Candidate){
        .report = report,
        .loops = loops,
        .site = site,
        .finding =
            blamed && blamed->finding != NO_ID ? report->findings->pdata[blamed->finding] : NULL,
        .library_sites = g_array_new(false, false, sizeof(SiteId)),
        .copies = g_array_new(false, false, sizeof(SiteId)),
    };
    profile_decode(report->profile, site, &candidate->insn);
    g_array_append_val(candidate->copies, site);
    return candidate;
}

static void add_references(Candidate *candidate)
{
    candidate->around = reference_new(candidate, add_surroundings);
    candidate->landing = reference_new(candidate, add_successors);
    candidate->binary = reference_new(candidate, add_binary);
}

Candidate *candidate_new(const Report *report, const Loops *loops, SiteId site,
                         const char *location)
{
    Candidate *candidate = candidate_at(report, loops, site);

    candidate->location = location;
    for (guint i = 0; candidate->finding && i < MIN(candidate->finding->culprits->len, MOST_COPIES);
         i++) {
        SiteId copy = g_array_index(candidate->finding->culprits, SiteShare, i).site;

        if (copy != site && in_same_object(candidate, copy))
            g_array_append_val(candidate->copies, copy);
    }
    add_references(candidate);
    add_other_fields(candidate);
    return candidate;
}

// The line's time also lands in the functions that it calls, and in its copies elsewhere.
static void add_hotspot_samples(Candidate *candidate)
{
    const Report *report = candidate->report;
    const GArray *portions = candidate->group->hotspot->portions;
    g_autofree bool *added = g_new0(bool, report->profile->sites->len);

    for (guint i = 0; i < portions->len; i++) {
        const Tally *tally = g_array_index(portions, Portion, i).tally;
        SiteId site = tally->sample.site;

        if (tally->sample.kind > SAMPLE_EXACT || added[site] ||
            candidate_surrounds(candidate, site))
            continue;
        added[site] = true;
        add_site(candidate, candidate->around.sites, site);
        if (!in_same_object(candidate, site))
            g_array_append_val(candidate->library_sites, site);
    }
    for (guint i = 0; i < report->tallies->len; i++) {
        const Tally *tally = report->tallies->pdata[i];

        if (tally->sample.kind <= SAMPLE_EXACT && added[tally->sample.site])
            candidate->around.share += tally->weight / report->weight;
    }
}

Candidate *candidate_of_group(const Report *report, const Loops *loops, Group *group)
{
    Candidate *candidate = candidate_at(report, loops, g_array_index(group->sites, SiteId, 0));

    candidate->group = group;
    candidate->finding = NULL;
    g_array_append_vals(g_array_set_size(candidate->copies, 0), group->leads->data,
                        group->leads->len);
    add_references(candidate);
    if (!group->is_line) {
        g_array_append_vals(g_array_set_size(candidate->copies, 0), group->sites->data,
                            group->sites->len);
        return candidate;
    }
    candidate->line = g_hash_table_new(NULL, NULL);
    for (guint i = 0; i < group->sites->len; i++)
        add_site(candidate, candidate->line, g_array_index(group->sites, SiteId, i));
    add_hotspot_samples(candidate);
    return candidate;
}

Scope *candidate_scope_in(const Candidate *candidate, const ReferenceScope *reference,
                          const Snapshot *snapshot, uint64_t bias)
{
    const Profile *profile = candidate->report->profile;
    Scope *scope = g_hash_table_new(NULL, NULL);
    GHashTableIter sites;

    g_hash_table_iter_init(&sites, reference->sites);
    for (gpointer elf_addr; g_hash_table_iter_next(&sites, &elf_addr, NULL);)
        g_hash_table_add(scope, elf_addr);
    for (guint i = 0; i < candidate->library_sites->len; i++) {
        SiteId site = g_array_index(candidate->library_sites, SiteId, i);
        uint64_t own_bias;

        if (loaded_locate(snapshot, profile, site, &own_bias))
            g_hash_table_add(
                scope, GSIZE_TO_POINTER(profile_site(profile, site)->elf_addr + own_bias - bias));
    }
    return scope;
}

void candidate_free(Candidate *candidate)
{
    g_clear_pointer(&candidate->group, group_free);
    g_clear_pointer(&candidate->line, g_hash_table_unref);
    g_array_unref(candidate->library_sites);
    g_array_unref(candidate->copies);
    g_hash_table_unref(candidate->around.sites);
    g_hash_table_unref(candidate->landing.sites);
    g_hash_table_unref(candidate->binary.sites);
    g_free(candidate);
}

double candidate_part_changed(const Candidate *candidate, const Patch *patch)
{
    double changed = 0, all = 0;

    for (guint i = 0; candidate->finding && i < candidate->finding->culprits->len; i++) {
        const SiteShare *copy = &g_array_index(candidate->finding->culprits, SiteShare, i);
        const RangeInsn *insn =
            patch_insn_at(patch, profile_site(candidate->report->profile, copy->site)->elf_addr);

        all += copy->share;
        if (in_same_object(candidate, copy->site) && insn && insn->changed)
            changed += copy->share;
    }
    return all > 0 ? changed / all : 1;
}

double candidate_part_of_blame(const Candidate *candidate, unsigned causes, Scope *scope)
{
    const Report *report = candidate->report;
    double own = 0, all = 0;

    for (guint i = 0; i < report->flows->len; i++) {
        const Flow *flow = &g_array_index(report->flows, Flow, i);

        if (!(causes & 1u << flow->cause) || (scope && !has_site(candidate, scope, flow->landed)))
            continue;
        all += flow->share;
        if (report->findings->pdata[report_blamed(report, flow->culprit)->finding] ==
            candidate->finding)
            own += flow->share;
    }
    return all > 0 ? own / all : 1;
}

double candidate_blame_in(const Candidate *candidate, unsigned causes, Scope *scope)
{
    const GArray *flows = candidate->report->flows;
    double share = 0;

    for (guint i = 0; i < flows->len; i++) {
        const Flow *flow = &g_array_index(flows, Flow, i);

        if (causes & 1u << flow->cause && has_site(candidate, scope, flow->landed))
            share += flow->share;
    }
    return share;
}
