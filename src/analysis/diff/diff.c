#include "analysis/diff/diff.h"

#include "analysis/diff/places.h"
#include "base/error.h"
#include "report/rollup.h"
#include "report/shares.h"

#include <math.h>

#define NOISE_DEVIATIONS 2
#define LEAST_SHARED_BLAME 0.25 // for two profiles to be of one program

double diff_growth(Change change)
{
    return change.amounts[SIDE_NEW] - change.amounts[SIDE_OLD];
}

bool diff_is_noise(Change change)
{
    return fabs(diff_growth(change)) <= change.noise;
}

static Change change_of(const Diff *diff, double old_share, double new_share)
{
    const double shares[] = { [SIDE_OLD] = old_share, [SIDE_NEW] = new_share };
    Change change;
    double variance = 0;

    for (Side side = 0; side < SIDE_COUNT; side++) {
        const Report *report = diff->reports[side];
        double total = diff->unit == WEIGHT_RELATIVE ? 1 : report->weight;

        change.amounts[side] = shares[side] * total;
        variance += report_counts_samples(report)
                        ? change.amounts[side] * total / (double)report->samples
                        : NAN;
    }
    change.noise = NOISE_DEVIATIONS * sqrt(variance);
    return change;
}

static void add_place(Diff *diff, const DiffPlace *old, const DiffPlace *new)
{
    const DiffPlace *places[] = { [SIDE_OLD] = old, [SIDE_NEW] = new };
    PlaceChange row = { .change = change_of(diff, old ? old->share : 0, new ? new->share : 0),
                        .sites = { NO_ID, NO_ID } };

    for (Side side = 0; side < SIDE_COUNT; side++) {
        if (places[side]) {
            row.sites[side] = places[side]->site;
            row.causes[side] = cause_largest(places[side]->cause_shares);
            row.is_object = places[side]->is_object;
        }
    }
    g_array_append_val(diff->places, row);
}

// Pairs off what matches in this way, and leaves NULL in its stead. Of places with one key, the
// most blamed on each side are paired.
static void match_places(Diff *diff, GPtrArray *const *unmatched, Match match)
{
    g_autoptr(GHashTable) slots = g_hash_table_new(g_str_hash, g_str_equal);

    for (guint i = unmatched[SIDE_NEW]->len; i--;) {
        const DiffPlace *new = unmatched[SIDE_NEW]->pdata[i];

        if (new &&new->keys[match])
            g_hash_table_insert(slots, new->keys[match], &unmatched[SIDE_NEW]->pdata[i]);
    }
    for (guint i = 0; i < unmatched[SIDE_OLD]->len; i++) {
        const DiffPlace *old = unmatched[SIDE_OLD]->pdata[i];
        gpointer *slot =
            old && old->keys[match] ? g_hash_table_lookup(slots, old->keys[match]) : NULL;

        if (slot && *slot) {
            add_place(diff, old, *slot);
            unmatched[SIDE_OLD]->pdata[i] = *slot = NULL;
        }
    }
}

static GPtrArray *borrow(const GPtrArray *places)
{
    GPtrArray *copy = g_ptr_array_sized_new(places->len);

    g_ptr_array_extend(copy, (GPtrArray *)places, NULL, NULL);
    return copy;
}

static void compare_places(Diff *diff)
{
    const Report *old = diff->reports[SIDE_OLD], *new = diff->reports[SIDE_NEW];
    g_autoptr(GPtrArray) old_places = diff_places(old, new->profile), gone = borrow(old_places);
    g_autoptr(GPtrArray) new_places = diff_places(new, old->profile), added = borrow(new_places);

    for (Match match = 0; match < MATCH_COUNT; match++)
        match_places(diff, (GPtrArray *[]){ gone, added }, match);
    for (guint i = 0; i < gone->len; i++)
        if (gone->pdata[i])
            add_place(diff, gone->pdata[i], NULL);
    for (guint i = 0; i < added->len; i++)
        if (added->pdata[i])
            add_place(diff, NULL, added->pdata[i]);
}

static void compare_causes(Diff *diff)
{
    double shares[SIDE_COUNT][CAUSE_COUNT] = { 0 };

    for (Side side = 0; side < SIDE_COUNT; side++) {
        const GArray *flows = diff->reports[side]->flows;

        for (guint i = 0; i < flows->len; i++)
            shares[side][g_array_index(flows, Flow, i).cause] +=
                g_array_index(flows, Flow, i).share;
    }
    for (Cause cause = 0; cause < CAUSE_COUNT; cause++) {
        CauseChange row = { change_of(diff, shares[SIDE_OLD][cause], shares[SIDE_NEW][cause]),
                            cause };

        if (shares[SIDE_OLD][cause] + shares[SIDE_NEW][cause] > 0)
            g_array_append_val(diff->causes, row);
    }
}

// Both kinds of row start with their Change.
static int compare_changes(gconstpointer a, gconstpointer b)
{
    const Change *one = a, *other = b;
    int order = compare_shares(fabs(diff_growth(*one)), fabs(diff_growth(*other)));

    return order ? order : compare_shares(one->amounts[SIDE_OLD], other->amounts[SIDE_OLD]);
}

static WeightUnit common_unit(const Report *old, const Report *new)
{
    WeightUnit unit = weight_unit(old);

    if (unit != weight_unit(new) ||
        (unit == WEIGHT_EVENTS && g_strcmp0(old->event_name, new->event_name)))
        return WEIGHT_RELATIVE;
    return unit;
}

// Under one name, a program may have been rewritten line by line. Under two, sharing a function
// called main means nothing.
static bool are_related(const Report *old, const Report *new)
{
    bool by_line = g_strcmp0(old->profile->run.program, new->profile->run.program);

    return diff_shared_blame(old, new->profile, by_line) >= LEAST_SHARED_BLAME ||
           diff_shared_blame(new, old->profile, by_line) >= LEAST_SHARED_BLAME;
}

static const char *arguments_of(const Run *run)
{
    return run->command ? strchrnul(run->command, ' ') : NULL;
}

static bool differ(const char *one, const char *other)
{
    return one && other && !g_str_equal(one, other);
}

static void warn_if(Diff *diff, bool condition, const char *warning)
{
    if (condition)
        g_ptr_array_add(diff->warnings, g_strdup(warning));
}

static void add_warnings(Diff *diff)
{
    const Report *old = diff->reports[SIDE_OLD], *new = diff->reports[SIDE_NEW];
    const Run *old_run = &old->profile->run, *new_run = &new->profile->run;

    warn_if(diff, !are_related(old, new),
            "The two profiles look unrelated: little of the hot code of either is in the other.");
    warn_if(diff, differ(arguments_of(old_run), arguments_of(new_run)),
            "The two runs had different arguments, so they may have done different work.");
    warn_if(diff, differ(old_run->cpu_name, new_run->cpu_name),
            "The two runs were on different kinds of CPU.");
    warn_if(diff, !old->windows != !new->windows,
            "Only one profile has trace windows, which alone can move blame and change causes.");
    warn_if(diff, diff->unit == WEIGHT_RELATIVE,
            "The two profiles have no unit in common, so this compares shares and not time.");
    for (Side side = 0; side < SIDE_COUNT; side++)
        for (guint i = 0; i < diff->reports[side]->warnings->len; i++)
            g_ptr_array_add(diff->warnings,
                            g_strconcat(side == SIDE_OLD ? "Old profile: " : "New profile: ",
                                        diff->reports[side]->warnings->pdata[i], NULL));
}

Diff *diff_new(const Report *old, const Report *new, GError **error)
{
    if (old->weight <= 0 || new->weight <= 0) {
        error_set(error, ERROR_BAD_INPUT, "the %s profile has no samples to compare",
                  old->weight <= 0 ? "old" : "new");
        return NULL;
    }

    Diff *diff = g_new(Diff, 1);
    *diff = (Diff){ .reports = { old, new },
                    .unit = common_unit(old, new),
                    .places = g_array_new(false, false, sizeof(PlaceChange)),
                    .causes = g_array_new(false, false, sizeof(CauseChange)),
                    .warnings = g_ptr_array_new_with_free_func(g_free) };
    diff->total = change_of(diff, 1, 1);
    diff->unattributed = change_of(diff, old->unattributed_share, new->unattributed_share);
    compare_places(diff);
    compare_causes(diff);
    g_array_sort(diff->places, compare_changes);
    g_array_sort(diff->causes, compare_changes);
    add_warnings(diff);
    return diff;
}

void diff_free(Diff *diff)
{
    g_array_unref(diff->places);
    g_array_unref(diff->causes);
    g_ptr_array_unref(diff->warnings);
    g_free(diff);
}
