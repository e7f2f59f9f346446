#include "analysis/explain/verdict.h"

// The bar for acquitting is the fair part, within these bounds. The first is what experiments can
// resolve, and a saving of the second is worth having however much more was expected.
#define LEAST_BAR 0.005
#define HIGHEST_BAR 0.05
// A range that starts near 0 and is wider than this, and than the blame, says nothing.
#define VAGUE_SHARE 0.05

Verdict verdict_of(VerdictFacts facts)
{
    double middle = (facts.low + facts.high) / 2, fair = VERDICT_FAIR_PART * facts.blame;
    bool vague =
        facts.low < facts.high / 4 && facts.high - facts.low > MAX(facts.blame, VAGUE_SHARE);
    bool under_bar = facts.high < facts.bar, stand_in = facts.partial && !facts.real_fix;
    bool idle = facts.partial && middle < facts.bar;
    // The first row that applies decides.
    const struct {
        bool applies;
        Verdict verdict;
    } table[] = {
        { vague, { PROBLEM_NOISY, false, idle } },
        { facts.partial && under_bar, { PROBLEM_PARTIAL, true, idle } },
        { stand_in && middle <= fair, { PROBLEM_PARTIAL, true, idle } },
        { stand_in && facts.low < facts.bar, { PROBLEM_PARTIAL, false, idle } },
        { true, { PROBLEM_NONE, under_bar, false } },
    };
    size_t row = 0;

    while (!table[row].applies)
        row++;
    return table[row].verdict;
}

double verdict_bar(const Report *report, const Finding *finding, SiteId site)
{
    const Blamed *blamed = report_blamed(report, site);
    double held = MAX(finding ? finding->share : 0, blamed ? blamed->raw_share : 0);

    return CLAMP(VERDICT_FAIR_PART * held, LEAST_BAR, HIGHEST_BAR);
}

// Where the patch itself sets the pace, a timing rules no saving out.
static bool may_reach(const Experiment *experiment, double bar)
{
    return experiment->high >= bar || experiment->problem == PROBLEM_TOO_TIGHT;
}

// The first of these that holds decides:
//
//     a result reaches the bar                           confirmed
//     one without a result leaves room for such a saving unknown
//     there is a result                                  acquitted
//     there is none                                      unknown
//
// Of remedies that all failed, the last is the most widely applicable, so its reason says the most.
SavingVerdict verdict_of_all(const GPtrArray *experiments, double bar, const Experiment **decisive)
{
    const Experiment *best = NULL, *vague = NULL, *last = NULL;
    bool gains = false;

    for (guint i = 0; i < experiments->len; i++) {
        last = experiments->pdata[i];
        if (last->problem && !vague && may_reach(last, bar))
            vague = last;
        if (!last->problem && (!best || last->low + last->high > best->low + best->high))
            best = last;
        gains |= !last->problem && may_reach(last, bar);
    }
    if (decisive)
        *decisive = gains ? best : vague ?: best ?: last;
    return gains ? SAVING_CONFIRMED : best && !vague ? SAVING_ACQUITTED : SAVING_UNKNOWN;
}
