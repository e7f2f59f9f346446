// The patterns that lie in the shape of a short loop.
#include "analysis/patterns/inquiry.h"

enum {
    ITERATIONS = 16, // that must be alike
    SPIN_INSNS = 12, // a load, a test, a pause, a counter and their branches, with room to spare
    RELOAD_IN = 6,   // at least one instruction in so many must be a reload, for it to matter
};

// A loop that usually goes round is waiting, not just checking a flag on its way past.
#define USUALLY_TAKEN 0.9
// Of a loop's blame. The pause of a lock that is always free never runs.
#define PAUSE_PART 0.1

// Some iterations in a row, as indices of steps.
typedef struct {
    const GArray *steps;
    uint32_t first, second, end; // the first iteration ends where the second starts
} Iterations;

// `end` is 0 if the culprit is not in a short loop that runs for long.
static Iterations find_iterations(const Inquiry *inquiry)
{
    Iterations found = { .steps = inquiry_steps(inquiry) };
    uint32_t count = 0, last = 0;

    for (uint32_t i = 1; i < found.steps->len; i++) {
        if (traced_step(found.steps, i)->site != inquiry->site)
            continue;
        count = i - last <= INQUIRY_MOST_STEPS ? count + 1 : 0;
        if (count == 1)
            found = (Iterations){ found.steps, last, i, 0 };
        if (count == ITERATIONS)
            return (Iterations){ found.steps, found.first, found.second, i };
        last = i;
    }
    return (Iterations){ .steps = found.steps };
}

// A call or a lock forces reloads too, and a loop that uses the stack may just be out of registers.
static bool has_other_reason_to_reload(const Iterations *loop)
{
    for (uint32_t i = loop->first; i < loop->end; i++) {
        const Insn *insn = traced_step(loop->steps, i)->insn;

        if (insn->locked || insn->op >= OP_MICROCODE ||
            (insn->access_size && insn_uses_stack_frame(insn, 64)))
            return true;
    }
    return false;
}

// The compiler loads its own constants in every iteration by choice.
static bool loads_constant(const Inquiry *inquiry, const TracedStep *load)
{
    const Region *region =
        profile_find_region(inquiry->profile, inquiry->facts->example_space, load->runtime_addr);

    return insn_is_pc_relative(load->insn) && !(region && region->kind == REGION_VARIABLE);
}

// A store of a byte may change any object, and a wider one an object of its own type. Returns NO_ID
// unless the load gets one unchanged value in every iteration.
static SiteId store_that_may_alias(const Iterations *loop, const TracedStep *load)
{
    SiteId store = NO_ID;
    unsigned loads = 0;

    for (uint32_t i = loop->first; i < loop->end; i++) {
        const TracedStep *step = traced_step(loop->steps, i);
        uint16_t size = step->insn->access_size;

        loads += step->site == load->site && step->runtime_addr == load->runtime_addr;
        if (!step->insn->stores)
            continue;
        if (step->runtime_addr - load->runtime_addr < load->insn->access_size ||
            load->runtime_addr - step->runtime_addr < size)
            return NO_ID;
        if (!insn_is_pc_relative(step->insn) && (size == 1 || size == load->insn->access_size))
            store = step->site;
    }
    return loads == ITERATIONS ? store : NO_ID;
}

bool detect_alias_reload(Inquiry *inquiry)
{
    Iterations loop = inquiry->facts ? find_iterations(inquiry) : (Iterations){ 0 };
    SiteId store = NO_ID, example = NO_ID;
    uint32_t reloads = 0;

    if (!loop.end || has_other_reason_to_reload(&loop))
        return false;
    for (uint32_t i = loop.first; i < loop.second; i++) {
        const TracedStep *step = traced_step(loop.steps, i);
        SiteId found = step->insn->loads && !loads_constant(inquiry, step)
                           ? store_that_may_alias(&loop, step)
                           : NO_ID;

        if (found != NO_ID) {
            reloads++;
            store = found;
            example = step->site;
        }
    }
    return reloads * RELOAD_IN >= loop.second - loop.first &&
           inquiry_conclude(inquiry,
                            "Every iteration reloads %u value%s that never change%s, as in `%s`, "
                            "because the compiler must assume that `%s` might overwrite %s. That "
                            "can also keep it from vectorising the loop.",
                            reloads, reloads == 1 ? "" : "s", reloads == 1 ? "s" : "",
                            inquiry_text(inquiry, example).text, inquiry_text(inquiry, store).text,
                            reloads == 1 ? "it" : "them");
}

// With the bypass off, a load waits until every earlier store has its address. If that address is
// loaded too, each iteration waits for the one before. This sets the pace only where nothing else
// is slow, or where the slow instruction is that load.
bool detect_store_bypass_off(Inquiry *inquiry)
{
    const Machine *machine = &inquiry->profile->machine;
    Iterations loop = inquiry->facts && machine->store_bypass_disabled > 0
                          ? find_iterations(inquiry)
                          : (Iterations){ 0 };
    uint32_t length = loop.second - loop.first;

    for (uint32_t i = loop.second; i < MIN(loop.second + length, loop.end); i++) {
        const TracedStep *store = traced_step(loop.steps, i);

        if (!store->insn->stores || store->source == NO_ID || i - store->source > length)
            continue;
        SiteId load = traced_step(loop.steps, store->source)->site;
        if (inquiry->finding->cause == CAUSE_THROUGHPUT
                ? length / machine->width < machine->l1_cycles
                : load == inquiry->site)
            return inquiry_conclude(
                inquiry,
                "The process runs with speculative store bypass disabled, a "
                "Spectre mitigation. So every load waits until `%s` has its "
                "address, which comes from `%s`, and iterations cannot overlap.",
                inquiry_text(inquiry, store->site).text, inquiry_text(inquiry, load).text);
    }
    return false;
}

// The code from the branch's target to the branch, if that is short and holds the culprit. It is
// in reverse order.
static SiteList loop_closed_by(const Inquiry *inquiry, SiteId branch)
{
    const Insn *insn = inquiry_insn(inquiry, branch);
    SiteId head =
        insn->flow == FLOW_CALL ? NO_ID : profile_branch_target(inquiry->profile, branch, insn);
    SiteList body = { .count = 0 };
    bool has_culprit = false;

    for (SiteId site = branch; head != NO_ID && site != NO_ID && body.count < SPIN_INSNS;
         site = profile_site_before(inquiry->profile, site)) {
        body.sites[body.count++] = site;
        has_culprit |= site == inquiry->site;
        if (site == head && has_culprit)
            return body;
        if (site == head)
            break;
    }
    return (SiteList){ .count = 0 };
}

static bool pauses(const Inquiry *inquiry, const SiteList *body)
{
    double paused = 0, total = 0;

    for (size_t i = 0; i < body->count; i++) {
        double share = inquiry_share(inquiry, body->sites[i]);

        total += share;
        paused += inquiry_insn(inquiry, body->sites[i])->meaning == MEANS_SPIN_HINT ? share : 0;
    }
    return paused > PAUSE_PART * total;
}

static bool only_counts(const Insn *insn)
{
    bool steps =
        insn->meaning == MEANS_INCREMENT || insn->meaning == MEANS_DECREMENT ||
        (insn->has_immediate && (insn->meaning == MEANS_ADD || insn->meaning == MEANS_SUBTRACT));

    return steps || !(insn->writes & ~INSN_FLAG_REGS);
}

// Whether the loop only counts, and branches on what it reads from unchanging addresses. Nothing
// but another thread can make such a branch go the other way.
static bool polls(const Inquiry *inquiry, const SiteList *body)
{
    RegSet written = 0, polled = 0;
    bool branches_on_poll = false;

    for (size_t i = 0; i < body->count; i++)
        written |= inquiry_insn(inquiry, body->sites[i])->writes;
    for (size_t i = body->count; i--;) {
        const Insn *insn = inquiry_insn(inquiry, body->sites[i]);
        bool is_polled =
            !(insn->reads & written & ~polled) && (insn->loads || insn->reads & polled);

        if (insn->stores || insn->op > OP_BRANCH || insn->address_reads & written ||
            !(is_polled || only_counts(insn)))
            return false;
        branches_on_poll |= is_polled && insn->flow == FLOW_CONDITIONAL;
        polled = is_polled ? polled | insn->writes : polled & ~insn->writes;
    }
    return branches_on_poll;
}

// The sandbox discards a window that spins, so such a loop may have no facts.
static bool goes_round(const Inquiry *inquiry, SiteId branch)
{
    const SiteFacts *facts = inquiry->analysis->facts->by_site[branch];

    if (facts && (double)facts->taken > USUALLY_TAKEN * (double)facts->executions)
        return true;
    for (guint i = 0; i < inquiry->profile->windows->len; i++)
        if (profile_window(inquiry->profile, i)->end == WINDOW_SPIN)
            return true;
    return false;
}

bool detect_spin_wait(Inquiry *inquiry)
{
    bool spins = inquiry->insn->meaning == MEANS_SPIN_HINT;
    SiteId site = inquiry->site;

    for (int i = 0; i < SPIN_INSNS && site != NO_ID && !spins; i++) {
        SiteList body = loop_closed_by(inquiry, site);

        spins = pauses(inquiry, &body) || (polls(inquiry, &body) && goes_round(inquiry, site));
        site = profile_site_after(inquiry->profile, site);
    }
    return spins &&
           inquiry_conclude(inquiry, "The thread is waiting for another one by going round a "
                                     "loop, which uses CPU time and does no work.");
}
