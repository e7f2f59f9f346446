#include "analysis/fit/search.h"

#include "base/compare.h"

#include <math.h>

// A cost that other work hides changes nothing until it is several times larger, and then it takes
// over. So the loss has plateaus and several valleys, and the search starts with long jumps.
static const double jumps[] = { 2, 4 };
enum { REFINED_STARTS = 3, HOPELESS_LOSS = 20 }; // refining seldom gains more than that
static const double steps[] = { 1, 0.5 };

typedef struct {
    Scope *scope;
    Correction *corrections;
    GArray *tried; // Solution
    guint most_trials;
    double least_loss;
} FitSearch;

// A set of unknowns, with a bit for each.
typedef unsigned UnknownSet;

static const Solution *find_tried(const FitSearch *search, const Unknowns *unknowns)
{
    for (guint i = 0; i < search->tried->len; i++) {
        const Solution *tried = &g_array_index(search->tried, Solution, i);
        unsigned same = 0;

        while (same < unknowns->count &&
               tried->unknowns.all[same].doublings == unknowns->all[same].doublings)
            same++;
        if (same == unknowns->count)
            return tried;
    }
    return NULL;
}

// A trial is saved if it has been made, or if its surprise alone rules it out.
static Solution moved(FitSearch *search, Solution from, UnknownSet which, double doublings)
{
    for (unsigned i = 0; i < from.unknowns.count; i++)
        from.unknowns.all[i].doublings += which >> i & 1 ? doublings : 0;

    const Solution *tried = find_tried(search, &from.unknowns);
    if (tried)
        return *tried;
    if (unknowns_surprise(&from.unknowns) > search->least_loss + SEARCH_CLOSE_LOSS)
        return (Solution){ from.unknowns, INFINITY };
    unknowns_apply(&from.unknowns, search->scope, 0, search->corrections);
    from.loss =
        scope_misfit(search->scope, search->corrections) + unknowns_surprise(&from.unknowns);
    search->least_loss = fmin(search->least_loss, from.loss);
    g_array_append_val(search->tried, from);
    return from;
}

// Keeps moving for as long as that helps.
static bool slide(FitSearch *search, Solution *solution, UnknownSet which, double doublings)
{
    double first_loss = solution->loss;

    while (search->tried->len < search->most_trials) {
        Solution next = moved(search, *solution, which, doublings);

        if (next.loss >= solution->loss)
            break;
        *solution = next;
    }
    return solution->loss < first_loss;
}

// Each unknown alone, and first all the misses together: they share one memory system.
static unsigned list_moves(const Unknowns *unknowns, UnknownSet *moves)
{
    UnknownSet misses = 0;
    unsigned count = 0;

    for (unsigned i = 0; i < unknowns->count; i++)
        misses |= (UnknownSet)unknown_is_miss(&unknowns->all[i]) << i;
    if (misses & (misses - 1))
        moves[count++] = misses;
    for (unsigned i = 0; i < unknowns->count; i++)
        moves[count++] = 1U << i;
    return count;
}

static void refine(FitSearch *search, Solution *solution)
{
    UnknownSet moves[MOST_UNKNOWNS + 1];
    unsigned count = list_moves(&solution->unknowns, moves);

    for (size_t size = 0; size < G_N_ELEMENTS(steps); size++)
        for (unsigned i = 0; i < count; i++)
            if (!slide(search, solution, moves[i], steps[size]))
                slide(search, solution, moves[i], -steps[size]);
}

static int by_loss(const void *a, const void *b)
{
    return compare_shares(((const Solution *)b)->loss, ((const Solution *)a)->loss);
}

// The model's own guess, and the better jump for each move; the most promising first.
static unsigned find_starts(FitSearch *search, Solution guess, Solution *starts)
{
    UnknownSet moves[MOST_UNKNOWNS + 1];
    unsigned move_count = list_moves(&guess.unknowns, moves), count = 0;

    starts[count++] = guess;
    for (unsigned i = 0; i < move_count && search->tried->len < search->most_trials; i++) {
        Solution near = moved(search, guess, moves[i], jumps[0]);
        Solution far = moved(search, guess, moves[i], jumps[1]);

        starts[count++] = far.loss < near.loss ? far : near;
    }
    qsort(starts, count, sizeof *starts, by_loss);
    return count;
}

GArray *search_solutions(Scope *scope, unsigned trials, Correction *corrections)
{
    FitSearch search = { scope, corrections, g_array_new(false, false, sizeof(Solution)), trials,
                         INFINITY };
    Solution guess = { .loss = scope_misfit(scope, corrections) }, starts[MOST_UNKNOWNS + 2];

    guess.unknowns = unknowns_find(scope);
    search.least_loss = guess.loss;
    g_array_append_val(search.tried, guess);

    unsigned count = find_starts(&search, guess, starts);
    for (unsigned i = 0;
         i < MIN(count, REFINED_STARTS) && starts[i].loss < search.least_loss + HOPELESS_LOSS; i++)
        refine(&search, &starts[i]);
    g_array_sort(search.tried, by_loss);
    return search.tried;
}
