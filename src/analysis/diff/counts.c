#include "analysis/diff/counts.h"

#include "analysis/diff/warn.h"
#include "base/error.h"
#include "report/counted.h"
#include "report/shares.h"

#include <math.h>

bool counts_diff_knows(const CountsDiff *diff, WorkKind kind)
{
    return counted_knows(diff->reports[SIDE_OLD], kind) &&
           counted_knows(diff->reports[SIDE_NEW], kind);
}

int64_t work_change_growth(const WorkChange *change, WorkKind kind)
{
    return (int64_t)(change->works[SIDE_NEW].of[kind] - change->works[SIDE_OLD].of[kind]);
}

static GArray *executed_spots(const Report *report, bool by_line)
{
    GArray *spots = g_array_new(false, false, sizeof(Spot));

    for (SiteId site = 0; site < report->profile->sites->len; site++) {
        const Work *work = &report->counted->of_site[site];
        Spot spot = spot_at_line(report->profile, site, (double)work->of[WORK_INSTRUCTIONS]);

        if (!by_line)
            spot.frame = NO_ID;
        if (work->of[WORK_INSTRUCTIONS] || work->of[WORK_FAULTS])
            g_array_append_val(spots, spot);
    }
    return spots;
}

static bool has_changed(const CountsDiff *diff, const WorkChange *row)
{
    for (WorkKind kind = 0; kind < WORK_SHOWN; kind++)
        if (counts_diff_knows(diff, kind) && work_change_growth(row, kind))
            return true;
    return false;
}

static int by_growth(gconstpointer a, gconstpointer b, gpointer diff)
{
    WorkKind kind = ((const CountsDiff *)diff)->kind;

    return compare_shares(fabs((double)work_change_growth(a, kind)),
                          fabs((double)work_change_growth(b, kind)));
}

static GArray *compare_places(CountsDiff *diff, bool by_line)
{
    GArray *spots[] = { executed_spots(diff->reports[SIDE_OLD], by_line),
                        executed_spots(diff->reports[SIDE_NEW], by_line) };
    uint32_t count = places_match(diff->reports, spots);
    g_autofree WorkChange *rows = g_new(WorkChange, count);
    GArray *changed = g_array_new(false, false, sizeof(WorkChange));

    for (uint32_t i = 0; i < count; i++)
        rows[i] = (WorkChange){ .sites = { NO_ID, NO_ID } };
    for (Side side = 0; side < SIDE_COUNT; side++) {
        for (guint i = 0; i < spots[side]->len; i++) {
            const Spot *spot = &g_array_index(spots[side], Spot, i);
            WorkChange *row = &rows[spot->place];

            work_add(&row->works[side], &diff->reports[side]->counted->of_site[spot->site]);
            row->sites[side] = MIN(row->sites[side], spot->site);
            row->is_object = spot->is_object;
        }
        g_array_unref(spots[side]);
    }
    for (uint32_t i = 0; i < count; i++)
        if (has_changed(diff, &rows[i]))
            g_array_append_val(changed, rows[i]);
    g_array_sort_with_data(changed, by_growth, diff);
    return changed;
}

static bool check_side(const Report *report, const char *name, WorkKind kind, GError **error)
{
    if (!report->counted)
        return error_set(
            error, ERROR_BAD_INPUT,
            "the %s profile has no counts to compare; 'unskid count -o FILE' records them", name);
    return counted_knows(report, kind) ||
           error_set(error, ERROR_BAD_INPUT, "the %s profile has no exact count of %s", name,
                     work_title(kind));
}

static bool has_threads(const Report *report)
{
    return report->profile->counting.threads > report->profile->counting.processes;
}

CountsDiff *counts_diff_new(const Report *old, const Report *new, WorkKind kind, GError **error)
{
    if (!check_side(old, "old", kind, error) || !check_side(new, "new", kind, error))
        return NULL;

    CountsDiff *diff = g_new(CountsDiff, 1);
    *diff = (CountsDiff){ .reports = { old, new },
                          .kind = kind,
                          .total.works = { old->counted->total, new->counted->total } };
    diff->functions = compare_places(diff, false);
    diff->lines = compare_places(diff, true);
    diff->warnings = diff_warnings(diff->reports);
    if (has_threads(old) || has_threads(new))
        g_ptr_array_add(diff->warnings,
                        g_strdup("The program has threads, so its counts may depend on how they "
                                 "were scheduled. Count one build twice to see how much."));
    return diff;
}

void counts_diff_free(CountsDiff *diff)
{
    g_array_unref(diff->functions);
    g_array_unref(diff->lines);
    g_ptr_array_unref(diff->warnings);
    g_free(diff);
}
