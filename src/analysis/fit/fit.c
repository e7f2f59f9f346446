#include "analysis/fit/fit.h"

#include "analysis/fit/crowding.h"
#include "analysis/fit/rival.h"

#include <math.h>

// Below these, a function cannot lead a report, or has too few samples to correct anything.
#define LEAST_SHARE 0.02
#define LEAST_SAMPLES 30
// A trial takes about half a millisecond, and the search settles within about 50 in one hot loop.
#define TRIALS_FOR_ALL 80
#define LEAST_TRIALS 12
// The error of a fitted miss, in doublings: the search's last step, and as much again for the
// difference between the excerpts and the rest of the run.
#define MISS_SPREAD 0.75
// Past this, the model is wrong in a way that no unknown describes, and values that bring it
// closer mean nothing. Where the fit is right, divergences of 0.05 to 0.4 are usual.
#define MOST_DIVERGENCE 0.6

static void fit_scope(Analysis *analysis, Scope *scope, unsigned trials)
{
    Correction *corrections = analysis->corrections;
    FitDoubt *doubts = analysis->doubts;
    g_autoptr(GArray) solutions = search_solutions(scope, trials, corrections);
    Unknowns best = g_array_index(solutions, Solution, 0).unknowns;

    unknowns_apply(&best, scope, 0, corrections);
    scope_misfit(scope, corrections);

    bool explains = scope->divergence <= MOST_DIVERGENCE;
    for (guint slot = 0; slot < scope->sites->len; slot++)
        doubts[scope_site(scope, slot)->site] =
            (FitDoubt){ .misfits = !explains, .slowness = (float)scope->slowness };
    if (explains) {
        crowding_find(scope, analysis->footprints, corrections, analysis->crowding);
        rivals_note(scope, solutions, corrections, doubts);
    }
    for (unsigned i = 0; i < best.count && !explains; i++)
        best.all[i].doublings = 0;
    unknowns_apply(&best, scope, MISS_SPREAD, corrections);
}

void fit_model(Analysis *analysis, const GArray *excerpts, const double *samples)
{
    const Profile *profile = analysis->profile;
    g_autofree double *of_function = g_new0(double, profile->functions->len);
    double total = 0;

    for (SiteId site = 0; site < profile->sites->len; site++) {
        if (profile_site(profile, site)->function != NO_ID)
            of_function[profile_site(profile, site)->function] += samples[site];
        total += samples[site];
    }
    for (FunctionId function = 0; function < profile->functions->len; function++) {
        if (of_function[function] < fmax(LEAST_SAMPLES, LEAST_SHARE * total))
            continue;
        g_autoptr(Scope) scope = scope_new(analysis->insns, function, excerpts, samples);
        if (scope->evidence > 0)
            fit_scope(analysis, scope,
                      (unsigned)fmax(LEAST_TRIALS, TRIALS_FOR_ALL * of_function[function] / total));
    }
}
