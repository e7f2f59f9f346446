#include "report/rollup.h"

#include "report/counted.h"
#include "report/portions.h"
#include "report/shares.h"

typedef struct {
    const Report *report;
    RollupKind kind;
    RollupScope scope;
    GArray *rows;
    GHashTable *row_of_key; // index + 1
} Rollup;

// Part of what a row adds up.
typedef struct {
    SiteId site;
    ThreadId thread;
    Cause cause;
    double raw_share, share;
    const Work *work; // or NULL
} Amount;

const char *rollup_kind_id(RollupKind kind)
{
    static const char *const ids[ROLLUP_COUNT] = {
        [ROLLUP_LINE] = "line",     [ROLLUP_LOOP] = "loop",     [ROLLUP_FUNCTION] = "function",
        [ROLLUP_OBJECT] = "object", [ROLLUP_THREAD] = "thread", [ROLLUP_CAUSE] = "cause",
        [ROLLUP_DATA] = "data",
    };

    return ids[kind];
}

static void add_to_row(Rollup *rollup, uint64_t key, Amount amount)
{
    guint number = GPOINTER_TO_UINT(g_hash_table_lookup(rollup->row_of_key, GSIZE_TO_POINTER(key)));

    if (!number) {
        number =
            g_array_append_vals(rollup->rows, &(RollupRow){ key, .site = amount.site }, 1)->len;
        g_hash_table_insert(rollup->row_of_key, GSIZE_TO_POINTER(key), GUINT_TO_POINTER(number));
    }

    RollupRow *row = &g_array_index(rollup->rows, RollupRow, number - 1);
    row->raw_share += amount.raw_share;
    row->share += amount.share;
    row->cause_shares[amount.cause] += amount.share;
    if (amount.work)
        work_add(&row->work, amount.work);
}

uint64_t rollup_line_key(const Profile *profile, const Routines *routines, SiteId site)
{
    const Frame *frame = profile_source_frame(profile, site);

    if (frame)
        return (uint64_t)frame->file << 32 | frame->line;
    return (uint64_t)NO_ID << 32 | routines->of_site[site];
}

static void add_to_loops(Rollup *rollup, Amount amount)
{
    for (LoopId id = rollup->scope.loops->of_site[amount.site]; id != NO_ID;
         id = loops_get(rollup->scope.loops, id)->parent) {
        amount.site = loops_get(rollup->scope.loops, id)->last;
        add_to_row(rollup, id, amount);
    }
}

static void add_amount(Rollup *rollup, Amount amount)
{
    if (rollup->scope.chosen_sites && !rollup->scope.chosen_sites[amount.site])
        return;
    switch (rollup->kind) {
    case ROLLUP_LINE:
        add_to_row(rollup,
                   rollup_line_key(rollup->report->profile, rollup->scope.routines, amount.site),
                   amount);
        break;
    case ROLLUP_LOOP:
        add_to_loops(rollup, amount);
        break;
    case ROLLUP_FUNCTION:
        add_to_row(rollup, rollup->scope.routines->of_site[amount.site], amount);
        break;
    case ROLLUP_OBJECT:
        add_to_row(rollup, profile_site(rollup->report->profile, amount.site)->object, amount);
        break;
    case ROLLUP_THREAD:
        add_to_row(rollup, amount.thread, amount);
        break;
    case ROLLUP_DATA:
        if (data_key(rollup->report->data_names, amount.site) != DATA_NO_KEY)
            add_to_row(rollup, data_key(rollup->report->data_names, amount.site), amount);
        break;
    default:
        if (amount.share > 0)
            add_to_row(rollup, amount.cause, amount);
    }
}

static void add_instructions(Rollup *rollup)
{
    const Report *report = rollup->report;

    for (guint i = 0; i < report->flows->len; i++) {
        const Flow *flow = &g_array_index(report->flows, Flow, i);

        add_amount(rollup, (Amount){ flow->culprit, .cause = flow->cause, .share = flow->share });
    }
    for (guint i = 0; i < report->instructions->len; i++) {
        const Blamed *blamed = &g_array_index(report->instructions, Blamed, i);
        const Work *work = report->counted ? &report->counted->of_site[blamed->site] : NULL;

        add_amount(rollup, (Amount){ blamed->site, .raw_share = blamed->raw_share, .work = work });
    }
}

static void add_portions(Rollup *rollup)
{
    g_autoptr(GArray) portions = portions_of(rollup->report);

    for (guint i = 0; i < portions->len; i++) {
        const Portion *portion = &g_array_index(portions, Portion, i);
        const Sample *sample = &portion->tally->sample;

        add_amount(rollup, (Amount){ sample->site, sample->thread, .raw_share = portion->share });
        if (portion->culprit != NO_ID)
            add_amount(rollup, (Amount){ portion->culprit, sample->thread, portion->cause,
                                         .share = portion->share });
    }
}

static int compare_rows(gconstpointer a, gconstpointer b)
{
    const RollupRow *one = a, *other = b;

    if (one->share != other->share)
        return compare_shares(one->share, other->share);
    if (one->raw_share != other->raw_share)
        return compare_shares(one->raw_share, other->raw_share);
    return compare_ids(other->work.of[WORK_INSTRUCTIONS], one->work.of[WORK_INSTRUCTIONS]);
}

GArray *rollup_new(const Report *report, RollupKind kind, RollupScope scope)
{
    g_autoptr(GHashTable) row_of_key = g_hash_table_new(NULL, NULL);
    GArray *rows = g_array_new(false, false, sizeof(RollupRow));
    Rollup rollup = { report, kind, scope, rows, row_of_key };

    if (kind == ROLLUP_THREAD)
        add_portions(&rollup);
    else
        add_instructions(&rollup);
    g_array_sort(rows, compare_rows);
    return rows;
}
