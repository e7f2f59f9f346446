#include "analysis/infer/reason.h"

#include "analysis/infer/flow.h"
#include "analysis/infer/memory.h"
#include "base/units.h"
#include "model/cost.h"

#define WORTH_SETTLING 0.1 // of the profile

typedef struct {
    const Candidates *candidates;
    const Vertex *vertex;
    Cause cause;
    BlameNote *note;
    GString *text;
} Reason;

static void relate(const Reason *reason, const Vertex *other, Role role)
{
    if (other && other != reason->vertex)
        g_array_append_vals(reason->note->related, &(Related){ other->site, role }, 1);
}

static const Vertex *voted(const Reason *reason, const Vote *vote)
{
    return graph_vertex(reason->candidates->graph, vote_site(vote));
}

static const SiteFacts *own_facts(const Reason *reason)
{
    return reason->candidates->facts->by_site[reason->vertex->site];
}

static double own_cycles(const Reason *reason)
{
    const Machine *machine = &reason->candidates->graph->profile->machine;
    const Insn *insn = reason->vertex->insn;

    return MAX(cost_of(machine, insn).latency, insn->loads ? machine->l1_cycles : 1);
}

static void tell_store_forward(const Reason *reason)
{
    const Accesses *accesses = &reason->vertex->accesses;

    relate(reason, accesses->store, ROLE_BLOCKING_STORE);
    if (accesses->blocked)
        g_string_append_printf(reason->text,
                               "This %u-byte load overlaps a recent %u-byte store that cannot "
                               "supply all of it, so it waits until the store reaches the cache.",
                               reason->vertex->insn->access_size,
                               accesses->store->insn->access_size);
    else
        g_string_append(
            reason->text,
            "It reloads a value that was just stored, and later work waits for that round trip.");
    if (reason->candidates->threads_may_share && !accesses->blocked &&
        vertex_address_kind(reason->candidates->graph->profile, reason->vertex) == ADDRESS_FIXED)
        g_string_append(reason->text,
                        " If another thread writes to the same cache line, that costs far more.");
}

static void tell_branch(const Reason *reason)
{
    const Edge *recorded = reason->vertex->out;

    while (recorded && !(recorded->recorded && recorded->recorded->mispredicted))
        recorded = recorded->next_out;
    if (own_facts(reason))
        relate(reason, voted(reason, &own_facts(reason)->feeder), ROLE_FEEDS_BRANCH);
    if (recorded)
        g_string_append_printf(
            reason->text,
            "The branch stacks show it mispredicted %s of the times that it was taken.",
            units_percent(recorded->miss_rate).text);
    else if (vertex_is_retpoline(reason->vertex))
        g_string_append(reason->text, "It returns to an address that was just stored, as a "
                                      "retpoline does, so it is never predicted.");
    else
        g_string_append(reason->text,
                        "Samples gather on the first instructions after it, which is where they "
                        "land while the core recovers from a misprediction.");
}

static void tell_slow(const Reason *reason)
{
    const Insn *insn = reason->vertex->insn;

    if (reason->cause == CAUSE_STORE_FORWARD)
        tell_store_forward(reason);
    else if (insn->op == OP_STRING)
        g_string_append(reason->text, "A rep instruction runs as microcode for as long as its data "
                                      "lasts; the length is not known.");
    else if (reason->cause == CAUSE_ATOMIC)
        g_string_append_printf(reason->text,
                               "It waits for all earlier stores, then takes about %.0f cycles%s.",
                               own_cycles(reason),
                               insn->locked && reason->candidates->threads_may_share
                                   ? ", or far more if another thread uses its line"
                                   : "");
    else
        g_string_append_printf(reason->text, "`%s` takes roughly %.0f cycles%s.", insn->mnemonic,
                               own_cycles(reason),
                               insn->loads ? ", and more if its load misses the cache" : "");
}

static void tell_latency(const Reason *reason)
{
    relate(reason, voted(reason, &own_facts(reason)->producer), ROLE_CHAIN_LINK);
    g_string_append(
        reason->text,
        "It is on the longest chain of instructions that each need the result of the one before.");
    if (reason->vertex->insn->loads && vertex_address_kind(reason->candidates->graph->profile,
                                                           reason->vertex) == ADDRESS_SCATTERED)
        g_string_append(reason->text,
                        " Its load may also miss the cache, which the samples cannot show.");
}

static void tell_model(const Reason *reason)
{
    Unit unit = cost_of(&reason->candidates->graph->profile->machine, reason->vertex->insn).unit;

    if (reason->cause == CAUSE_BRANCH_MISS)
        tell_branch(reason);
    else if (reason->cause == CAUSE_LATENCY)
        tell_latency(reason);
    else if (reason->cause != CAUSE_THROUGHPUT)
        tell_slow(reason);
    else if (unit != UNIT_ANY)
        g_string_append_printf(
            reason->text, "This code keeps the %s unit busy, and the instruction waits its turn.",
            unit_name(unit));
    else
        g_string_append(
            reason->text,
            "Nothing here looks slow: the time goes to the number of instructions that run.");
}

static void tell_address(const Reason *reason)
{
    static const char *const patterns[] = {
        [ADDRESS_STACK] = "It uses the stack, which seldom misses the cache.",
        [ADDRESS_FIXED] = ("Its address does not change, so it can miss the cache only if other "
                           "work evicts its line."),
        [ADDRESS_SMALL] =
            "It indexes a small table, so it can miss the cache only if other work evicts that.",
        [ADDRESS_SEQUENTIAL] =
            "It goes through memory in order, so the limit is probably bandwidth.",
        [ADDRESS_SCATTERED] =
            "Its address can be anywhere, so a cache or TLB miss is the likeliest reason.",
    };
    AddressKind address = vertex_address_kind(reason->candidates->graph->profile, reason->vertex);

    if (reason->cause == CAUSE_CONTENTION)
        g_string_append(reason->text, "Its address does not change, so its line stays in the cache "
                                      "unless another thread writes to it.");
    else if (reason->cause == CAUSE_SPLIT_ACCESS)
        g_string_append(reason->text, "Its address does not change and its offset is not aligned, "
                                      "so it may cross a cache line or a page.");
    else if (address == ADDRESS_SCATTERED && vertex_strides(reason->vertex))
        g_string_append(
            reason->text,
            "Its address moves by a fixed step, so it may need a new cache line each time.");
    else
        g_string_append(reason->text, patterns[address]);
}

// An exact sample says who, and the instruction says why.
static void tell_exact(const Reason *reason)
{
    Suspect own = suspect_itself(reason->candidates, reason->vertex);

    if (own.cause != reason->cause || own.clue == CLUE_POSITION || own.score == 0)
        return;
    g_string_append_c(reason->text, ' ');
    (own.clue == CLUE_SLOW ? tell_slow : tell_address)(reason);
}

static const struct {
    const char *opening;
    void (*tell)(const Reason *reason);
} tellers[] = {
    [CLUE_MODEL] = { "", tell_model },
    [CLUE_SLOW] = { "", tell_slow },
    [CLUE_ACCESS] = { "More samples wait for this access than a cache hit would explain. ",
                      tell_address },
    [CLUE_OLDER_STORE] = { "The samples are behind a later store or lock, which has to wait for "
                           "this store. ",
                           tell_address },
    [CLUE_FEEDS] = { "The instruction that has the samples needs what this one loads. ",
                     tell_address },
    [CLUE_ASSIST] = { "Far more samples wait for this multiply than its usual cost explains. "
                      "Denormal values would do that, but samples cannot show values.",
                      NULL },
    [CLUE_BRANCH] = { "", tell_branch },
    [CLUE_FAR_JUMP] = { "Samples gather where it leads, far away in the code, so the core may be "
                        "waiting to fetch instructions.",
                        NULL },
    [CLUE_EVENT] = { "Of the instructions next to the samples, this is the likeliest that can "
                     "cause the event.",
                     NULL },
    [CLUE_EXACT] = { "The samples are precise: they name this instruction itself.", tell_exact },
    [CLUE_POSITION] = { "It runs just before the samples, and that is the only evidence.", NULL },
    [CLUE_RETURN] = { "The samples land where this call returns, so the time probably belongs to "
                      "the end of its callee, which is not shown.",
                      NULL },
    [CLUE_NO_WAY_IN] = { "The samples land here, but the culprit is probably whatever ran just "
                         "before, which the profile does not show.",
                         NULL },
};

// NULL if no run would tell more.
static const char *settling_run(const Profile *profile, Clue clue)
{
    if (clue == CLUE_EVENT)
        return "Precise samples (`:pp` after the event's name) would settle it.";
    if (clue == CLUE_EXACT || profile->windows->len)
        return NULL;
    return profile->run.origin == ORIGIN_RECORDING
               ? "A recording with trace windows would settle it."
               : "`unskid run -- PROGRAM` would settle it with a trace.";
}

void reason_write(const Candidates *candidates, const Verdict *verdict, BlameNote *note)
{
    const Profile *profile = candidates->graph->profile;
    const Suspect *culprit = &verdict->suspect;
    const char *run = settling_run(profile, culprit->clue);
    Reason reason = { candidates, culprit->vertex, culprit->cause, note,
                      g_string_new(tellers[culprit->clue].opening) };

    relate(&reason, verdict->runner_up, ROLE_RUNNER_UP);
    if (tellers[culprit->clue].tell)
        tellers[culprit->clue].tell(&reason);
    if (verdict->runner_up)
        g_string_append_printf(
            reason.text, " The evidence is split: it could also be `%s`.",
            profile_site_text(profile, verdict->runner_up->site, SYNTAX_INTEL).text);
    if (run && verdict->share >= WORTH_SETTLING)
        g_string_append_printf(reason.text, " %s", run);
    note->reason = g_string_free(reason.text, false);
}
