#include "analysis/counts/counts.h"

#include "analysis/counts/loops.h"
#include "report/reconcile.h"
#include "report/weight.h"

#include <math.h>

static void add_sites(Counted *counted, const Profile *profile, const Work *works)
{
    for (guint i = 0; i < profile->counts->len; i++) {
        work_add(&counted->of_site[g_array_index(profile->counts, Count, i).site], &works[i]);
        work_add(&counted->total, &works[i]);
    }
}

// Start-up and exit keep their loops.
static guint ledger_row_of(const Counted *counted, const guint *row_of_loop, const Count *count)
{
    bool in_main = count_is_in_main(count);

    for (LoopId id = counted->loops->of_site[count->site]; in_main && id != NO_ID;
         id = loops_get(counted->loops, id)->parent)
        if (row_of_loop[id])
            return row_of_loop[id] - 1;
    return counted->hot_loops->len + count->part;
}

static void add_ledger(Counted *counted, const Profile *profile, const Work *works)
{
    g_autofree guint *row_of_loop = g_new0(guint, counted->loops->all->len); // index + 1
    GArray *rows = counted->ledger;

    for (guint i = 0; i < counted->hot_loops->len; i++) {
        LoopId id = g_array_index(counted->hot_loops, LoopId, i);

        row_of_loop[id] = g_array_append_vals(rows, &(LedgerRow){ .loop = id }, 1)->len;
    }
    for (RunPart part = 0; part < PART_COUNT; part++)
        g_array_append_vals(rows, &(LedgerRow){ NO_ID, .part = part }, 1);
    for (guint i = 0; i < profile->counts->len; i++) {
        guint row = ledger_row_of(counted, row_of_loop, &g_array_index(profile->counts, Count, i));

        work_add(&g_array_index(rows, LedgerRow, row).work, &works[i]);
    }
    for (guint i = counted->hot_loops->len; i--;)
        if (!g_array_index(rows, LedgerRow, i).work.of[WORK_INSTRUCTIONS])
            g_array_remove_index(rows, i);
}

// Samples of cycles give cycles directly. Otherwise they are time at the calibrated clock.
static void add_time(Counted *counted, const Report *report)
{
    const Profile *profile = report->profile;
    double weight = report->weight / profile_run_count(profile); // the counts are of one run

    counted->ns = counted->cycles = NAN;
    if (!report->tallies->len || !profile->counting.complete ||
        profile_event(profile, report->event)->kind != EVENT_TIME)
        return;
    if (weight_unit(report) == WEIGHT_NS) {
        counted->ns = weight;
        counted->cycles = profile->calibrated ? weight * profile->machine.clock_ghz : NAN;
    } else {
        counted->cycles = weight;
        counted->ns = profile->calibrated ? weight / profile->machine.clock_ghz : NAN;
    }
}

Counted *counts_analyse(Report *report, const ReportOptions *options)
{
    const Profile *profile = report->profile;

    if (profile->counting.done && options->thread)
        g_ptr_array_add(report->warnings,
                        g_strdup("Counts are sums over all threads, so --thread leaves them out."));
    if (!profile->counting.done || options->thread)
        return NULL;

    g_autofree Work *works = g_new(Work, profile->counts->len);
    Counted *counted = g_new(Counted, 1);
    *counted = (Counted){ .of_site = g_new0(Work, profile->sites->len),
                          .routines = routines_new(profile),
                          .hot_loops = g_array_new(false, false, sizeof(LoopId)),
                          .ledger = g_array_new(false, false, sizeof(LedgerRow)) };
    counted->loops = loops_find(profile, counted->routines);
    for (guint i = 0; i < profile->counts->len; i++)
        works[i] = work_of_count(profile, &g_array_index(profile->counts, Count, i));
    add_sites(counted, profile, works);
    add_time(counted, report);
    counted_add_loops(counted, report);
    counted_add_touched(counted, profile);
    add_ledger(counted, profile, works);
    counted->reconciled = reconcile_all(profile, &counted->total);
    return counted;
}
