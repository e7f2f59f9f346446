// Explains the causes that lie in the core: prediction, fetch and execution.
#include "analysis/explain/explanation.h"
#include "base/units.h"
#include "model/cost.h"

// These bound what is described, not what is blamed.
enum {
    MAX_LINKS = 16,        // of a chain, that are followed to see whether it comes back round
    SHOWN_LINKS = 4,       // that fit under a finding
    SHORT_LOOP_STEPS = 16, // a loop this short costs less for each trip than its mispredicted exit
};

static double own_cycles(const Explanation *explanation)
{
    return cost_of(explanation->machine, explanation->insn).latency;
}

static const char *branch_noun(const Insn *insn)
{
    if (insn->flow == FLOW_RETURN)
        return "return";
    if (insn->indirect)
        return insn->flow == FLOW_CALL ? "indirect call" : "indirect jump";
    return "branch";
}

static bool soon_leads_back(const Explanation *explanation, SiteId site)
{
    SiteFacts *const *facts = explanation->analysis->facts->by_site;

    for (int i = 0;
         i < SHORT_LOOP_STEPS && site != explanation->site && site != NO_ID && facts[site]; i++)
        site = vote_site(&facts[site]->next);
    return site == explanation->site;
}

static void say_conditional(Explanation *explanation)
{
    const Profile *profile = explanation->analysis->profile;
    double taken = explanation_rate(explanation->facts->taken, explanation->facts->executions);
    bool stays_if_taken = soon_leads_back(
        explanation, profile_branch_target(profile, explanation->site, explanation->insn));
    double leaves = stays_if_taken ? 1 - taken : taken;

    if (stays_if_taken ==
            soon_leads_back(explanation, profile_site_after(profile, explanation->site)) ||
        leaves <= 0) {
        explanation_say(explanation, "It is taken %s of the time.", units_percent(taken).text);
        return;
    }
    explanation_say(
        explanation,
        "It ends a short loop after %.1f trips on average, and the number of trips varies.",
        1 / leaves);
    explanation->advice =
        "Compute the answer without the loop (a table, a bit count, a vector compare), "
        "or make its first trip usually the last.";
}

static void say_inferred_miss(Explanation *explanation)
{
    const BlameNote *note = explanation->note;

    if (note->recorded_miss_rate > 0)
        explanation_say(explanation,
                        "The branch stacks show it mispredicted %s of the times that it was taken.",
                        units_percent(note->recorded_miss_rate).text);
    else if (note->retpoline)
        explanation_say(explanation, "It returns to an address that was just stored, as a "
                                     "retpoline does, so it is never predicted.");
    else
        explanation_say(explanation,
                        "Samples gather on the first instructions after it, which is where they "
                        "land while the core recovers from a misprediction.");
}

void explain_branch_miss(Explanation *explanation)
{
    const SiteFacts *facts = explanation->facts;

    if (facts)
        explanation_say(
            explanation,
            "In the model this %s is mispredicted %s of the time, at %.0f cycles or more each.",
            branch_noun(explanation->insn),
            units_percent(explanation_rate(facts->mispredicts, facts->executions)).text,
            explanation->machine->mispredict_cycles);
    else
        say_inferred_miss(explanation);
    explanation_relate(explanation, facts ? vote_site(&facts->feeder) : explanation->note->feeder,
                       ROLE_FEEDS_BRANCH);
    if (explanation->insn->flow == FLOW_RETURN)
        explanation->advice =
            "Return to where the call came from: avoid retpolines, stack switching and "
            "very deep recursion on this path.";
    else if (explanation->insn->indirect)
        explanation->advice =
            "Handle items of one kind together, or test for the commonest target first.";
    else if (facts)
        say_conditional(explanation);
}

unsigned explanation_relate_chain(Explanation *explanation)
{
    SiteFacts *const *facts = explanation->analysis->facts->by_site;
    SiteId link = explanation->site;

    for (unsigned length = 1; length <= MAX_LINKS; length++) {
        link = vote_site(&facts[link]->producer);
        if (link == explanation->site)
            return length;
        if (link == NO_ID || !facts[link])
            break;
        if (length <= SHOWN_LINKS)
            explanation_relate(explanation, link, ROLE_CHAIN_LINK);
    }
    return 0;
}

static void say_chain(Explanation *explanation)
{
    unsigned length = explanation_relate_chain(explanation);

    if (length == 1)
        explanation_say(explanation, "Each execution needs the result of the one before.");
    else if (length)
        explanation_say(explanation,
                        "It is in a loop of %u instructions that each need the result of the one "
                        "before.",
                        length);
    else
        explanation_say(explanation, "Later work cannot start until its result is ready.");
}

static void say_inferred_chain(Explanation *explanation)
{
    explanation_relate(explanation, explanation->note->producer, ROLE_CHAIN_LINK);
    explanation_say(explanation, "It is on the longest chain of instructions that each need the "
                                 "result of the one before.");
    if (explanation->insn->loads && explanation->note->address == ADDRESS_SCATTERED)
        explanation_say(explanation,
                        "Its load may also miss the cache, which the samples cannot show.");
}

void explain_latency(Explanation *explanation)
{
    double cycles = own_cycles(explanation);

    if (!explanation->facts) {
        say_inferred_chain(explanation);
        return;
    }
    if (explanation->insn->loads && cycles < explanation->machine->l1_cycles) {
        explanation_say(explanation, "The load hits the cache, yet takes about %.0f cycles.",
                        explanation->machine->l1_cycles);
        if (explanation->insn->memory.index == INSN_REG_NONE)
            explanation->advice = "Follow fewer pointers, or keep the value in a register.";
    } else {
        explanation_say(explanation, "It takes about %.0f cycle%s.", MAX(cycles, 1),
                        cycles < 1.5 ? "" : "s");
    }
    say_chain(explanation);
}

void explain_throughput(Explanation *explanation)
{
    const Insn *insn = explanation->insn;
    Unit unit = cost_of(explanation->machine, insn).unit;

    if (unit != UNIT_ANY)
        explanation_say(
            explanation,
            "Its inputs are ready, but it waits for the %s unit%s, which this code keeps busy.",
            unit_name(unit), unit_copies(unit) == 1 ? "" : "s");
    else if (explanation->facts && explanation->facts->taken)
        explanation_say(explanation, "It is cheap, but it runs very often, and a core can follow "
                                     "only about one taken branch in each cycle.");
    else
        explanation_say(
            explanation,
            "Nothing here is slow: the time goes to the number of instructions that run.");
    if (insn->flow == FLOW_JUMP && insn_is_pc_relative(insn))
        explanation->advice =
            "This is a library call's stub. Inline the function, or bind it directly: "
            "-fno-plt, hidden visibility or -Bsymbolic-functions.";
    else if (insn->flow == FLOW_CALL || insn->flow == FLOW_RETURN)
        explanation->advice = "Inline the function, or call it less often.";
}

// Without a trace, a slow instruction's own cost cannot be told from that of its load.
static void say_load_may_miss(Explanation *explanation)
{
    if (explanation->note && explanation->insn->loads)
        explanation_say(explanation, "It takes longer if its load misses the cache.");
}

void explain_divide(Explanation *explanation)
{
    bool root = explanation->insn->op == OP_FP_SQRT;

    explanation_say(explanation,
                    "This %s takes about %.0f cycles, and the core can overlap only a few of them.",
                    root ? "square root" : "divide", own_cycles(explanation));
    if (root)
        explanation->advice =
            "Compare squares instead, use an approximate root, or do several at once "
            "in a vector.";
    if (explanation->facts && explanation_relate_chain(explanation))
        explanation_say(explanation, "Each one also waits for the result of the one before.");
    say_load_may_miss(explanation);
}

void explain_denormal(Explanation *explanation)
{
    const SiteFacts *facts = explanation->facts;

    if (facts)
        explanation_say(explanation,
                        "%s of its executions had a subnormal operand or result, which costs about "
                        "%.0f extra cycles on this CPU.",
                        units_percent(explanation_rate(facts->denormals, facts->executions)).text,
                        explanation->machine->denormal_cycles);
    else
        explanation_say(explanation,
                        "Far more samples wait for this multiply than its usual cost explains. "
                        "Denormal values would do that, but samples cannot show values.");
}

static void explain_string(Explanation *explanation)
{
    const SiteFacts *facts = explanation->facts;

    explanation->advice =
        "Move less data, or use ordinary vector loads and stores for short lengths.";
    if (!facts) {
        explanation_say(explanation, "A string instruction runs as microcode for as long as its "
                                     "data lasts. The samples do not show how long that is.");
        return;
    }
    explanation_say(
        explanation,
        "This string instruction handles %s on average, and takes about %.0f cycles to start.",
        units_bytes(explanation_rate(facts->bytes, facts->accesses)).text, own_cycles(explanation));
    if (facts->overlaps * 2 > facts->accesses) {
        explanation_say(explanation,
                        "Its source and destination overlap, so it copies one element at a time.");
        explanation->advice = "Repeat the pattern in a register and write it with wide stores.";
    }
}

void explain_microcode(Explanation *explanation)
{
    if (explanation->insn->op == OP_STRING) {
        explain_string(explanation);
        return;
    }
    double timed = explanation->analysis->corrections[explanation->site].microcode_cycles;
    if (timed > 0) {
        explanation_say(explanation,
                        "Timed by itself on this CPU, `%s` takes about %.0f cycles, as a long "
                        "microcode sequence does.",
                        explanation->insn->mnemonic, timed);
        return;
    }
    explanation_say(explanation, "`%s` runs as microcode, which takes roughly %.0f cycles%s.",
                    explanation->insn->mnemonic, own_cycles(explanation),
                    explanation->insn->op == OP_SERIALIZE ? " and holds up the code around it"
                                                          : "");
    say_load_may_miss(explanation);
}

void explain_frontend(Explanation *explanation)
{
    if (explanation->facts)
        explanation_say(explanation,
                        "The code that it leads to is often not in the instruction cache (%s), so "
                        "the core waits to fetch it.",
                        units_bytes(explanation->machine->l1i_bytes).text);
    else
        explanation_say(explanation, "Samples gather where it leads, far away in the code, so the "
                                     "core may be waiting to fetch instructions.");
}
