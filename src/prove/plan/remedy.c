#include "prove/plan/remedy.h"

#include "arch/x86/variant/stub_call.h"

#define EXECUTION                                                                            \
    (CAUSE_BIT(LATENCY) | CAUSE_BIT(THROUGHPUT) | CAUSE_BIT(DIVIDE) | CAUSE_BIT(MICROCODE) | \
     CAUSE_BIT(DENORMAL))
#define CALLING (CAUSE_BIT(THROUGHPUT) | CAUSE_BIT(FRONTEND) | CAUSE_BIT(BRANCH_MISS))
#define CHAINS                                                                                  \
    (CAUSE_BIT(LATENCY) | CAUSE_BIT(DIVIDE) | CAUSE_BIT(MICROCODE) | CAUSE_BIT(STORE_FORWARD) | \
     MISS_CAUSES)
#define GONE_IF_LINEAR (CAUSE_BIT(BRANCH_MISS) | CAUSE_BIT(FRONTEND))
// A branch with this part of the blame can be judged by the time of the code around it: the
// other branches then add at most a third to its gain.
#define DOMINANT 0.75
// A few samples in the kernel must not keep an instruction that the user named from being tested.
#define STRAY_SHARE 0.005

static bool always(const Candidate *candidate)
{
    return candidate->insn.length;
}

static bool only_loads(const Candidate *candidate)
{
    return candidate->insn.loads && !(candidate->insn.stores && candidate->insn.has_memory);
}

static bool updates_memory(const Candidate *candidate)
{
    return candidate->insn.has_memory && candidate->insn.loads && candidate->insn.stores &&
           !candidate->insn.locked;
}

// An address cannot be made to wait for a vector that was stored.
static bool loads_no_vector(const Candidate *candidate)
{
    return only_loads(candidate) && !(candidate->insn.writes >> INSN_REG_VECTOR & UINT32_MAX);
}

// An earlier prefetch takes the very same miss.
static bool is_prefetch(const Candidate *candidate)
{
    return candidate->insn.op == OP_PREFETCH;
}

static bool is_no_prefetch(const Candidate *candidate)
{
    return !is_prefetch(candidate);
}

static bool stores(const Candidate *candidate)
{
    return candidate->insn.stores;
}

// A load that misses is not to be mistaken for slow arithmetic. A clock never gives one result
// twice.
static bool computes(const Candidate *candidate)
{
    return !(1u << candidate_cause(candidate) & MISS_CAUSES) &&
           candidate->insn.meaning != MEANS_READ_CLOCK;
}

// These take little longer than the two cycles of a cheap vector result.
static bool computes_quickly(const Candidate *candidate)
{
    InsnOp op = candidate->insn.op;

    return computes(candidate) && (op == OP_FP_ADD || op == OP_SHUFFLE) &&
           candidate_cause(candidate) != CAUSE_DENORMAL;
}

static bool computes_slowly(const Candidate *candidate)
{
    return computes(candidate) && !computes_quickly(candidate);
}

// The host may run an instruction slowly that is simple elsewhere, such as a masked store.
static bool is_microcoded(const Candidate *candidate)
{
    return candidate_cause(candidate) == CAUSE_MICROCODE;
}

static bool computes_in_a_cycle(const Candidate *candidate)
{
    return computes(candidate) && !is_microcoded(candidate);
}

static bool is_conditional(const Candidate *candidate)
{
    return candidate->insn.flow == FLOW_CONDITIONAL;
}

// Training and linear traces repeat a short stretch, so both sides find its data in cache. The time
// that the run waited for misses is on neither side, and only a line that is removed saves its own.
static double share_without_misses(const Candidate *candidate, const ReferenceScope *reference)
{
    const double *own = candidate->line ? candidate->group->hotspot->causes : NULL;
    double misses = candidate_blame_in(candidate, MISS_CAUSES, reference->sites) -
                    (own ? own[CAUSE_CACHE_MISS] + own[CAUSE_TLB_MISS] : 0);

    return CLAMP(reference->share - misses, 0, reference->share);
}

// A linear trace is unrolled too, which can take a third off code that does not stall. So there
// must be little such code.
static bool dominates(const Candidate *candidate)
{
    return candidate->finding &&
           candidate->finding->share >= share_without_misses(candidate, &candidate->around) / 2;
}

static bool is_dominant_conditional(const Candidate *candidate)
{
    return is_conditional(candidate) && dominates(candidate);
}

static bool is_dominant_indirect(const Candidate *candidate)
{
    return candidate->insn.indirect && dominates(candidate);
}

static bool is_dominant_return(const Candidate *candidate)
{
    return candidate->insn.flow == FLOW_RETURN && dominates(candidate);
}

// A cut anywhere in a chain frees all of it, so only the costliest link may take the credit.
static bool leads_its_chain(const Candidate *candidate)
{
    const Report *report = candidate->report;

    for (guint i = 0; report->findings->pdata[i] != candidate->finding; i++) {
        const Finding *larger = report->findings->pdata[i];
        const Site *site = profile_site(report->profile, finding_culprit(larger));

        if (1u << larger->cause & CHAINS && scope_has(candidate->around.sites, site->elf_addr))
            return false;
    }
    return true;
}

// A stub that no sample or trace entered is not in the profile, and costs nothing.
static bool is_stub(const Profile *profile, SiteId site)
{
    uint8_t bytes[STUB_CALL_BYTES + INSN_MAX_BYTES];
    size_t size = 0;

    for (; site != NO_ID && size < STUB_CALL_BYTES && profile_site(profile, site)->length;
         site = profile_site_after(profile, site)) {
        memcpy(bytes + size, profile_site(profile, site)->bytes,
               profile_site(profile, site)->length);
        size += profile_site(profile, site)->length;
    }
    return size && stub_call_slot(bytes, size, 0);
}

static bool goes_through_stub(const Profile *profile, SiteId site)
{
    Insn insn;

    return profile_decode(profile, site, &insn) &&
           is_stub(profile, insn_is_direct_branch(&insn)
                                ? profile_branch_target(profile, site, &insn)
                                : site);
}

// One fix binds all of a binary's calls, so only the largest of them is tested.
static bool leads_the_stub_calls(const Candidate *candidate)
{
    const Profile *profile = candidate->report->profile;

    for (guint i = 0; candidate->report->findings->pdata[i] != candidate->finding; i++) {
        const Finding *larger = candidate->report->findings->pdata[i];
        SiteId site = finding_culprit(larger);

        if (1u << larger->cause & CALLING && goes_through_stub(profile, site) &&
            profile_site(profile, site)->object == profile_site(profile, candidate->site)->object)
            return false;
    }
    return goes_through_stub(profile, candidate->site);
}

static bool is_line(const Candidate *candidate)
{
    return candidate->line;
}

static bool is_loop(const Candidate *candidate)
{
    return !candidate->line;
}

static const Remedy remedies[] = {
    { REMEDY_LOOP_PREFETCHED, VARIANT_PREFETCH, MISS_CAUSES, .suits = is_loop },
    { REMEDY_LOOP_PREDICTED, VARIANT_SAME, CAUSE_BIT(BRANCH_MISS), is_loop,
      .method = METHOD_TRAIN },
    { REMEDY_WORK_REMOVED, VARIANT_SAME, ~0u, is_line, METHOD_LINEAR, .partial = true },
    { REMEDY_DIRECT_CALLS, VARIANT_SAME, CALLING, leads_the_stub_calls, METHOD_DIRECT_CALLS,
      .partial = true, .real_fix = true },
    { REMEDY_LOAD_HITS, VARIANT_HIT, MISS_CAUSES, only_loads, .general = true, .whole_line = true,
      .partial = true },
    { REMEDY_STORE_HITS, VARIANT_HIT, MISS_CAUSES, stores, .general = true },
    { REMEDY_PREFETCHED, VARIANT_PREFETCH, MISS_CAUSES, is_no_prefetch, .general = true },
    { REMEDY_EARLIER_PREFETCH, VARIANT_PREFETCH, MISS_CAUSES, is_prefetch, .general = true,
      .partial = true },
    { REMEDY_FORWARDED, VARIANT_HIT, CAUSE_BIT(STORE_FORWARD), .suits = loads_no_vector },
    { REMEDY_IN_REGISTER, VARIANT_CHEAP, CAUSE_BIT(STORE_FORWARD), .suits = only_loads },
    { REMEDY_UPDATE_CUT, VARIANT_HIT, CAUSE_BIT(STORE_FORWARD) | CAUSE_BIT(LATENCY),
      .suits = updates_memory },
    { REMEDY_ALIGNED, VARIANT_HIT, CAUSE_BIT(SPLIT_ACCESS), .suits = always },
    { REMEDY_UNLOCKED, VARIANT_UNLOCK, CAUSE_BIT(ATOMIC) | CAUSE_BIT(MICROCODE), always,
      .general = true },
    { REMEDY_CHEAP, VARIANT_CHEAP, EXECUTION, computes_slowly, .general = true },
    { REMEDY_CHEAP, VARIANT_CHEAP, EXECUTION, computes_quickly, .general = true, .partial = true },
    { REMEDY_REMOVED, VARIANT_SKIP, EXECUTION, always, .general = true },
    { REMEDY_REMOVED, VARIANT_SINGLE, EXECUTION, .suits = is_microcoded },
    { REMEDY_FREE, VARIANT_SINGLE, EXECUTION, computes_in_a_cycle, .general = true },
    // One cut frees a whole chain, and each further one would add to the patch's own work.
    { REMEDY_CHAIN_CUT, VARIANT_CUT, CAUSE_BIT(LATENCY), leads_its_chain,
      .extent = EXTENT_ONE_PER_LOOP },
    { REMEDY_NO_OVERLAP, VARIANT_COPY, EXECUTION, always, .partial = true },
    { REMEDY_BRANCH_PREDICTED, VARIANT_SAME, CAUSE_BIT(BRANCH_MISS), is_conditional, METHOD_TRAIN,
      .general = true },
    { REMEDY_BRANCH_PREDICTED, VARIANT_SAME, CAUSE_BIT(BRANCH_MISS), is_dominant_conditional,
      METHOD_LINEAR, .partial = true },
    { REMEDY_JUMP_PREDICTED, VARIANT_SAME, CAUSE_BIT(BRANCH_MISS), is_dominant_indirect,
      METHOD_LINEAR, .partial = true },
    { REMEDY_RETURN_PREDICTED, VARIANT_SAME, CAUSE_BIT(BRANCH_MISS), is_dominant_return,
      METHOD_LINEAR, .partial = true },
    // To move its copies as well would pack the baseline's code.
    { REMEDY_CODE_PACKED, VARIANT_SAME, CAUSE_BIT(FRONTEND), dominates, METHOD_LINEAR,
      .extent = EXTENT_ALONE, .partial = true },
};

static const ExperimentProblem beyond_replay[CAUSE_COUNT] = {
    [CAUSE_CONTENTION] = PROBLEM_CONTENTION,
    [CAUSE_PAGE_FAULT] = PROBLEM_KERNEL,
    [CAUSE_SYSCALL] = PROBLEM_KERNEL,
};

static const ExperimentProblem patch_problems[] = {
    [PATCH_UNSUITED] = PROBLEM_NO_VARIANT,
    [PATCH_FLAGS_USED] = PROBLEM_FLAGS_USED,
    [PATCH_NO_ROOM] = PROBLEM_UNPATCHABLE,
};

static bool is_wanted(const Remedy *remedy, const Candidate *candidate)
{
    Cause cause = candidate_cause(candidate);
    bool any = remedy->general &&
               (candidate->location || candidate->is_next_suspect || cause == CAUSE_UNKNOWN);

    return remedy_is_for_hotspot(remedy->id) == !!candidate->group &&
           (any || remedy->causes & 1u << cause) && remedy->suits(candidate);
}

ExperimentProblem remedy_choose(const Candidate *candidate, GPtrArray *chosen)
{
    const Profile *profile = candidate->report->profile;
    PatchResult worst = PATCH_UNSUITED;

    if (beyond_replay[candidate_cause(candidate)] &&
        (!candidate->location || candidate_blame(candidate) >= STRAY_SHARE))
        return beyond_replay[candidate_cause(candidate)];
    if (!candidate->insn.length ||
        profile_object(profile, profile_site(profile, candidate->site)->object)->bits != 64)
        return PROBLEM_NO_CODE;
    for (const Remedy *remedy = remedies; remedy < remedies + G_N_ELEMENTS(remedies); remedy++) {
        g_autoptr(Patch) patch = patch_new(remedy->kind);
        PatchResult result = is_wanted(remedy, candidate)
                                 ? candidate_patch(candidate, EXTENT_ALONE, 0, patch)
                                 : PATCH_UNSUITED;

        if (result == PATCH_ADDED)
            g_ptr_array_add(chosen, (void *)remedy);
        worst = MAX(worst, result);
    }
    if (chosen->len)
        return PROBLEM_NONE;
    bool is_stub_call = !candidate->group && 1u << candidate_cause(candidate) & CALLING &&
                        goes_through_stub(profile, candidate->site);

    return is_stub_call && worst == PATCH_UNSUITED ? PROBLEM_TESTED_WITH_OTHERS
                                                   : patch_problems[worst];
}

bool remedy_is_for_misses(const Remedy *remedy)
{
    return remedy->method != METHOD_LINEAR && remedy->causes & MISS_CAUSES;
}

bool remedy_is_by_landing(const Remedy *remedy, const Candidate *candidate)
{
    return remedy->method == METHOD_TRAIN && !candidate->group &&
           candidate_part_of_blame(candidate, CAUSE_BIT(BRANCH_MISS), NULL) < DOMINANT;
}

const ReferenceScope *remedy_reference(const Remedy *remedy, const Candidate *candidate)
{
    if (remedy->method == METHOD_DIRECT_CALLS)
        return &candidate->binary;
    return remedy_is_by_landing(remedy, candidate) ? &candidate->landing : &candidate->around;
}

double remedy_own_part(const Remedy *remedy, const Candidate *candidate)
{
    const ReferenceScope *reference = remedy_reference(remedy, candidate);

    if (remedy->method < METHOD_TRAIN || reference->share <= 0)
        return 1;
    double timed = share_without_misses(candidate, reference) / reference->share;

    if (candidate->group)
        return timed;
    if (remedy->method == METHOD_LINEAR)
        return timed * candidate_part_of_blame(candidate, GONE_IF_LINEAR, reference->sites);
    return timed *
           candidate_part_of_blame(candidate, CAUSE_BIT(BRANCH_MISS),
                                   reference == &candidate->landing ? reference->sites : NULL);
}

// Even a forwarded load waits for the value that is stored.
static RegSet stored_registers(const Candidate *candidate)
{
    const GArray *all = candidate->finding->related;
    Insn store;

    for (guint i = 0; i < all->len; i++) {
        const Related *related = &g_array_index(all, Related, i);

        if (related->role == ROLE_BLOCKING_STORE &&
            profile_decode(candidate->report->profile, related->site, &store))
            return store.reads;
    }
    return 0;
}

Patch *remedy_patch(const Remedy *remedy, const Candidate *candidate, uint64_t bias)
{
    Patch *patch = patch_new(remedy->kind);

    candidate_patch(candidate, remedy->extent, bias, patch);
    if (remedy->causes == CAUSE_BIT(STORE_FORWARD))
        patch->awaited = stored_registers(candidate);
    if (remedy->whole_line)
        patch_add_same_line(patch);
    return patch;
}

bool remedy_is_partial(const Remedy *remedy, const Candidate *candidate)
{
    if (remedy->partial)
        return true;
    g_autoptr(Patch) patch = patch_new(remedy->kind);

    candidate_patch(candidate, EXTENT_COPIES, 0, patch);
    return candidate_part_changed(candidate, patch) < DOMINANT;
}
