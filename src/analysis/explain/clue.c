// Says why an inferred culprit is suspected, and how sure that is.
#include "analysis/explain/explanation.h"
#include "base/units.h"

// Of the profile. Smaller findings are not worth another run, and the first screen has few larger.
#define WORTH_SETTLING 0.1

static const struct {
    const char *opening;
    bool has_cause; // the cause's explainer has more to say
} clues[CLUE_COUNT] = {
    [CLUE_MODEL] = { NULL, true },
    [CLUE_SLOW] = { NULL, true },
    [CLUE_ASSIST] = { NULL, true },
    [CLUE_BRANCH] = { NULL, true },
    [CLUE_FAR_JUMP] = { NULL, true },
    [CLUE_ACCESS] = { "More samples wait for this access than a cache hit would explain.", true },
    [CLUE_OLDER_STORE] = { "The samples land after a later store or lock, which has to wait for "
                           "this store.",
                           true },
    [CLUE_FEEDS] = { "The instruction with the samples needs the value that this one loads.",
                     true },
    [CLUE_EVENT] = { "Of the instructions near the samples, this is the likeliest to cause the "
                     "event.",
                     false },
    [CLUE_EXACT] = { "The samples are precise: they name this instruction itself.", false },
    [CLUE_EXACT_MISSES] = { "The samples are precise, and this branch has an even larger share of "
                            "the branch misses that were sampled with them.",
                            false },
    [CLUE_POSITION] = { "It runs just before the samples, and that is the only evidence.", false },
    [CLUE_RETURN] = { "The samples land where this call returns, so the time probably belongs to "
                      "the end of the function that it calls, which is not in the profile.",
                      false },
    [CLUE_NO_WAY_IN] = { "The samples land here, but the culprit is probably whatever ran just "
                         "before, which the profile does not show.",
                         false },
};

static void say_measured(Explanation *explanation)
{
    static const char *const outcomes[DATA_SOURCE_COUNT] = {
        [DATA_FROM_L1] = "hit the first-level cache",
        [DATA_FROM_FILL_BUFFER] = "waited for a line that was already on its way",
        [DATA_FROM_L2] = "came from the second-level cache",
        [DATA_FROM_L3] = "came from the last-level cache",
        [DATA_FROM_MEMORY] = "came from memory",
        [DATA_FROM_OTHER_CORE] = "came from another core that had written to the line",
        [DATA_FROM_BEYOND_L1] = "missed the first-level cache",
        [DATA_FROM_OWN_STORE] = "waited for a recent store that could not be forwarded",
    };
    const DataSources *sources = g_hash_table_lookup(explanation->analysis->profile->data_sources,
                                                     GUINT_TO_POINTER(explanation->site));
    DataSource source = data_sources_costliest(sources);
    uint64_t total = data_sources_samples(sources);

    explanation_say(explanation, "The hardware measured %s of its accesses, and %s of them %s.",
                    units_count(total).text,
                    units_percent(explanation_rate(sources->samples[source], total)).text,
                    outcomes[source]);
    if (sources->cycles[source])
        explanation_say(explanation, "Those took %.0f cycles on average.",
                        explanation_rate(sources->cycles[source], sources->samples[source]));
    if (sources->page_walks)
        explanation_say(explanation, "%s of all missed the TLB.",
                        units_percent(explanation_rate(sources->page_walks, total)).text);
}

// NULL if no run would tell more.
static const char *settling_run(const Profile *profile, Clue clue)
{
    if (clue == CLUE_EVENT)
        return "Precise samples (`:pp` after the event's name) would settle it.";
    if (clue == CLUE_EXACT || clue == CLUE_EXACT_MISSES || clue == CLUE_MEASURED ||
        profile->windows->len)
        return NULL;
    return profile->run.origin == ORIGIN_RECORDING
               ? "A recording with trace windows would settle it."
               : "`unskid run -- PROGRAM` would settle it with a trace.";
}

void explain_clue(Explanation *explanation, Explain *explain_cause)
{
    const Profile *profile = explanation->analysis->profile;
    const BlameNote *note = explanation->note;
    const char *run = settling_run(profile, note->clue);
    bool has_cause =
        clues[note->clue].has_cause || (note->clue == CLUE_EXACT && note->code_fits_cause);

    explanation_relate(explanation, note->runner_up, ROLE_RUNNER_UP);
    if (clues[note->clue].opening)
        explanation_say(explanation, "%s", clues[note->clue].opening);
    if (note->clue == CLUE_MEASURED)
        say_measured(explanation);
    if (has_cause && explain_cause)
        explain_cause(explanation);
    if (note->runner_up != NO_ID)
        explanation_say(explanation, "The evidence is split: it could also be `%s`.",
                        profile_site_text(profile, note->runner_up, SYNTAX_INTEL).text);
    if (run && note->share >= WORTH_SETTLING)
        explanation_say(explanation, "%s", run);
}
