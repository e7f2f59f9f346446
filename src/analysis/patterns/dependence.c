// The patterns that lie in what an instruction has to wait for.
#include "analysis/patterns/inquiry.h"
#include "base/units.h"

enum {
    LOADS_PER_NODE = 4, // between one node and the next, as in node->link->target
    NODE_BYTES = 256,   // two loads through one pointer that are this close are in one object
    // Updates of one element that are no further apart than this overlap in the core, and so wait
    // for each other: a forwarded store takes about as long as four short iterations.
    RECENT_UPDATES = 4,
    READER_STEPS = 16,
};

// Whether the load's address leads back, by pointers alone, to an earlier load of the same site.
static bool is_link(const GArray *steps, const TracedStep *load)
{
    const TracedStep *step = load;

    for (int i = 0; i < LOADS_PER_NODE && step->source != NO_ID && step->is_pointer; i++) {
        step = traced_step(steps, step->source);
        if (step->site == load->site)
            return true;
    }
    return false;
}

// For each step that loaded a node's address: the link that then read the node, or NULL.
static const TracedStep **links_by_source(const GArray *steps)
{
    const TracedStep **links = g_new0(const TracedStep *, steps->len);

    for (guint i = 0; i < steps->len; i++)
        if (traced_step(steps, i)->insn->loads && is_link(steps, traced_step(steps, i)))
            links[traced_step(steps, i)->source] = traced_step(steps, i);
    return links;
}

// The first access to a node takes its miss, and that need not be the load of the link.
static SiteId traced_link(const Inquiry *inquiry)
{
    const GArray *steps = inquiry_steps(inquiry);
    g_autofree const TracedStep **links = links_by_source(steps);
    uint32_t last_source = NO_ID, executions = 0, chased = 0;
    SiteId site = NO_ID;

    for (guint i = 0; i < steps->len; i++) {
        const TracedStep *step = traced_step(steps, i);

        if (step->site != inquiry->site)
            continue;
        const TracedStep *link =
            step->source == NO_ID || step->source == last_source ? NULL : links[step->source];
        if (link && link->runtime_addr - step->runtime_addr + NODE_BYTES < 2 * NODE_BYTES) {
            chased++;
            site = link->site;
        }
        executions++;
        last_source = step->source;
    }
    return 2 * chased > executions ? site : NO_ID;
}

// Without a trace, only a load that feeds its own address is clear enough.
static SiteId inferred_link(const Inquiry *inquiry)
{
    const Insn *insn = inquiry->insn;

    return insn->meaning == MEANS_COPY && insn->writes & insn->address_reads &&
                   inquiry_chain(inquiry).count == 1
               ? inquiry->site
               : NO_ID;
}

// A chain of table look-ups that hit the cache, as in a state machine, is not called a chase.
bool detect_pointer_chase(Inquiry *inquiry)
{
    const Insn *insn = inquiry->insn;
    bool misses = inquiry->finding->cause != CAUSE_LATENCY;

    if (!insn->loads ||
        (!misses && (insn->memory.index != INSN_REG_NONE || insn->access_size < sizeof(uint32_t))))
        return false;
    SiteId link = inquiry->facts ? traced_link(inquiry) : inferred_link(inquiry);
    return link != NO_ID &&
           inquiry_conclude(inquiry,
                            "The code follows a chain of pointers, as in a list or a tree: it "
                            "cannot reach a node until `%s` has read the one before.",
                            inquiry_text(inquiry, link).text);
}

static bool is_recent(const uint64_t recent[RECENT_UPDATES], uint64_t runtime_addr)
{
    for (int i = 0; i < RECENT_UPDATES; i++)
        if (recent[i] == runtime_addr)
            return true;
    return false;
}

// How often the load meets an element that it has just met, chosen by data from a new address. A
// field that is reached through one unchanging pointer is a plain variable, and does not count.
static double repeat_rate(const GArray *steps, SiteId load)
{
    uint64_t recent[RECENT_UPDATES] = { 0 }, last_index_addr = 0;
    unsigned executions = 0, repeats = 0;

    for (guint i = 0; i < steps->len; i++) {
        const TracedStep *step = traced_step(steps, i);

        if (step->site != load)
            continue;
        uint64_t index_addr =
            step->source == NO_ID ? 0 : traced_step(steps, step->source)->runtime_addr;
        repeats += index_addr != last_index_addr && is_recent(recent, step->runtime_addr);
        recent[executions++ % RECENT_UPDATES] = step->runtime_addr;
        last_index_addr = index_addr;
    }
    return executions ? (double)repeats / executions : 0;
}

static bool rereads_stores(const Inquiry *inquiry, SiteId site)
{
    const SiteFacts *facts = inquiry->analysis->facts->by_site[site];

    return facts && !inquiry_insn(inquiry, site)->locked &&
           2 * facts->forwarded > facts->executions;
}

// The update may be one instruction, or a load, some arithmetic and a store.
bool detect_repeated_counter(Inquiry *inquiry)
{
    SiteList chain = inquiry_chain(inquiry);

    for (size_t i = 0; i < chain.count; i++) {
        double rate = rereads_stores(inquiry, chain.sites[i])
                          ? repeat_rate(inquiry_steps(inquiry), chain.sites[i])
                          : 0;

        if (rate > 0.5)
            return inquiry_conclude(
                inquiry,
                "The data keeps choosing the same element: %s of the updates "
                "go to one that was just updated, and must wait for that store.",
                units_percent(rate).text);
    }
    return false;
}

// Whether nothing goes on to use the part of an integer register that the write kept. Code that
// builds a value a byte at a time does use it.
static bool ignores_kept_part(const Inquiry *inquiry, SiteId writer)
{
    const Insn *write = inquiry_insn(inquiry, writer);
    SiteId site = writer;

    for (int i = 0; i < READER_STEPS; i++) {
        const SiteFacts *facts = inquiry->analysis->facts->by_site[site];

        site = facts ? vote_site(&facts->next) : NO_ID;
        if (site == NO_ID || site == writer)
            return site == writer;
        const Insn *insn = inquiry_insn(inquiry, site);
        bool is_narrow =
            insn->operand_bits <= write->operand_bits || insn->meaning == MEANS_ZERO_EXTEND;
        if (insn->address_reads & write->merges || (insn->reads & write->merges && !is_narrow))
            return false;
    }
    return false;
}

bool detect_false_dependency(Inquiry *inquiry)
{
    SiteList chain = inquiry_chain(inquiry);

    for (size_t i = 0; i < chain.count; i++) {
        const Insn *insn = inquiry_insn(inquiry, chain.sites[i]);
        RegSet given = inquiry_insn(inquiry, chain.sites[(i + 1) % chain.count])->writes;
        RegSet awaited = given & (insn->reads | insn->address_reads);

        if (awaited && awaited == insn->merges &&
            (awaited & INSN_VECTOR_REGS || ignores_kept_part(inquiry, chain.sites[i])))
            return inquiry_conclude(inquiry,
                                    "`%s` writes only part of its destination and keeps the rest, "
                                    "so it waits for an old value that it does not need. That "
                                    "chains together iterations that could have overlapped.",
                                    inquiry_text(inquiry, chain.sites[i]).text);
    }
    return false;
}
