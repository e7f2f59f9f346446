// Explains the causes that lie in the core: prediction, fetch and execution.
#include "analysis/explain/explanation.h"
#include "base/units.h"
#include "model/cost.h"

enum { MAX_LINKS = 16, SHOWN_LINKS = 4, SHORT_LOOP_STEPS = 16 };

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

static void tell_conditional(Explanation *explanation)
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
    explanation_say(explanation,
                    "It leaves a short loop once in %.1f trips, and the number varies.",
                    1 / leaves);
    explanation->advice =
        "Compute the answer without the loop (a table, a bit count, a vector compare), "
        "or make its first trip usually the last.";
}

void explain_branch_miss(Explanation *explanation)
{
    const SiteFacts *facts = explanation->facts;

    explanation_say(
        explanation,
        "In the model this %s is mispredicted %s of the time, at %.0f cycles or more each.",
        branch_noun(explanation->insn),
        units_percent(explanation_rate(facts->mispredicts, facts->executions)).text,
        explanation->machine->mispredict_cycles);
    explanation_relate(explanation, vote_site(&facts->feeder), ROLE_FEEDS_BRANCH);
    if (explanation->insn->flow == FLOW_RETURN)
        explanation->advice =
            "Return to where the call came from: avoid retpolines, stack switching and "
            "very deep recursion on this path.";
    else if (explanation->insn->indirect)
        explanation->advice =
            "Handle items of one kind together, or test for the commonest target first.";
    else
        tell_conditional(explanation);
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

static void tell_chain(Explanation *explanation)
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

void explain_latency(Explanation *explanation)
{
    double cycles = cost_of(explanation->machine, explanation->insn).latency;

    if (explanation->insn->loads && cycles < explanation->machine->l1_cycles) {
        explanation_say(explanation, "The load hits the cache, yet takes about %.0f cycles.",
                        explanation->machine->l1_cycles);
        if (explanation->insn->memory.index == INSN_REG_NONE)
            explanation->advice = "Follow fewer pointers, or keep the value in a register.";
    } else {
        explanation_say(explanation, "It takes about %.0f cycle%s.", MAX(cycles, 1),
                        cycles < 1.5 ? "" : "s");
    }
    tell_chain(explanation);
}

void explain_throughput(Explanation *explanation)
{
    const Insn *insn = explanation->insn;
    Unit unit = cost_of(explanation->machine, insn).unit;

    if (unit != UNIT_ANY)
        explanation_say(
            explanation,
            "It waits not for its inputs but for the %s unit%s, which this code keeps busy.",
            unit_name(unit), unit_copies(unit) == 1 ? "" : "s");
    else if (explanation->facts->taken)
        explanation_say(explanation,
                        "It is cheap but runs very often, and the core follows only about one "
                        "taken branch a cycle.");
    else
        explanation_say(
            explanation,
            "It is cheap but runs very often: the number of instructions is the limit.");
    if (insn->flow == FLOW_JUMP && insn_is_pc_relative(insn))
        explanation->advice =
            "This is a library call's stub. Inline the function, or bind it directly: "
            "-fno-plt, hidden visibility or -Bsymbolic-functions.";
    else if (insn->flow == FLOW_CALL || insn->flow == FLOW_RETURN)
        explanation->advice = "Inline the function, or call it less often.";
}

void explain_divide(Explanation *explanation)
{
    bool root = explanation->insn->op == OP_FP_SQRT;

    explanation_say(
        explanation, "This %s takes about %.0f cycles, and the divider overlaps few of them.",
        root ? "square root" : "divide", cost_of(explanation->machine, explanation->insn).latency);
    if (root)
        explanation->advice =
            "Compare squares instead, use an approximate root, or do several at once "
            "in a vector.";
    if (explanation_relate_chain(explanation))
        explanation_say(explanation, "Each one also waits for the result of the one before.");
}

void explain_denormal(Explanation *explanation)
{
    explanation_say(explanation,
                    "%s of its executions had a subnormal operand or result, which costs about "
                    "%.0f extra cycles on this CPU.",
                    units_percent(explanation_rate(explanation->facts->denormals,
                                                   explanation->facts->executions))
                        .text,
                    explanation->machine->denormal_cycles);
}

void explain_microcode(Explanation *explanation)
{
    const SiteFacts *facts = explanation->facts;

    if (explanation->insn->op != OP_STRING) {
        explanation_say(
            explanation, "%s runs as a sequence of microcode%s, for roughly %.0f cycles.",
            explanation->insn->mnemonic,
            explanation->insn->op == OP_SERIALIZE ? " and holds up the code around it" : "",
            cost_of(explanation->machine, explanation->insn).latency);
        return;
    }
    explanation_say(
        explanation,
        "This rep instruction handles %s on average, after a start-up of some 30 cycles.",
        units_bytes(explanation_rate(facts->bytes, facts->accesses)).text);
    explanation->advice =
        "Move less data, or use ordinary vector loads and stores for short lengths.";
    if (facts->overlaps * 2 > facts->accesses) {
        explanation_say(explanation,
                        "Its source and destination overlap, so it copies one element at a time.");
        explanation->advice = "Repeat the pattern in a register and write it with wide stores.";
    }
}

void explain_frontend(Explanation *explanation)
{
    explanation_say(explanation,
                    "The code that it leads to is often not in the instruction cache (%s), so the "
                    "core waits to fetch it.",
                    units_bytes(explanation->machine->l1i_bytes).text);
}
