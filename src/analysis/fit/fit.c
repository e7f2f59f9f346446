#include "analysis/fit/fit.h"

#include "analysis/fit/crowding.h"
#include "analysis/fit/overlap.h"
#include "analysis/fit/rival.h"
#include "base/compare.h"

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

// What the functions share while they are fitted side by side. Each writes only what concerns its
// own sites.
typedef struct {
    Analysis *analysis;
    const GArray *excerpts;
    const double *samples;
    const Correction *unfitted; // by site
} FitInputs;

typedef struct {
    FunctionId function;
    double share; // of the samples
} FitJob;

static void fit_scope(Analysis *analysis, Scope *scope, double share, Correction *corrections)
{
    unsigned trials = (unsigned)fmax(LEAST_TRIALS, TRIALS_FOR_ALL * share);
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
        crowding_find(scope, analysis->footprints, analysis->crowding);
        overlaps_note(scope, share, corrections, doubts);
        rivals_note(scope, solutions, corrections, doubts);
    }
    for (unsigned i = 0; i < best.count && !explains; i++)
        best.all[i].doublings = 0;
    unknowns_apply(&best, scope, MISS_SPREAD, analysis->corrections);
}

static void fit_function(gpointer data, gpointer context)
{
    const FitJob *job = data;
    const FitInputs *inputs = context;
    Analysis *analysis = inputs->analysis;
    g_autoptr(Scope) scope =
        scope_new(analysis->insns, job->function, inputs->excerpts, inputs->samples);
    g_autofree Correction *tried =
        g_memdup2(inputs->unfitted, analysis->profile->sites->len * sizeof *tried);

    if (scope->evidence > 0)
        fit_scope(analysis, scope, job->share, tried);
}

static int by_share(const void *a, const void *b)
{
    return compare_shares(((const FitJob *)a)->share, ((const FitJob *)b)->share);
}

// The longest comes first.
static GArray *list_jobs(const Profile *profile, const double *samples)
{
    g_autofree double *of_function = g_new0(double, profile->functions->len);
    GArray *jobs = g_array_new(false, false, sizeof(FitJob));
    double total = 0;

    for (SiteId site = 0; site < profile->sites->len; site++) {
        if (profile_site(profile, site)->function != NO_ID)
            of_function[profile_site(profile, site)->function] += samples[site];
        total += samples[site];
    }
    for (FunctionId function = 0; function < profile->functions->len; function++) {
        double own = of_function[function];

        if (own >= fmax(LEAST_SAMPLES, LEAST_SHARE * total))
            g_array_append_vals(jobs, &(FitJob){ function, own / total }, 1);
    }
    g_array_sort(jobs, by_share);
    return jobs;
}

void fit_model(Analysis *analysis, const GArray *excerpts, const double *samples)
{
    g_autoptr(GArray) jobs = list_jobs(analysis->profile, samples);
    g_autofree Correction *unfitted =
        g_memdup2(analysis->corrections, analysis->profile->sites->len * sizeof *unfitted);
    FitInputs inputs = { analysis, excerpts, samples, unfitted };
    GThreadPool *pool = g_thread_pool_new(
        fit_function, &inputs, (int)CLAMP(jobs->len, 1, g_get_num_processors()), true, NULL);

    for (guint i = 0; i < jobs->len; i++)
        g_thread_pool_push(pool, &g_array_index(jobs, FitJob, i), NULL);
    g_thread_pool_free(pool, false, true);
}
