// Adds up the charges of all the portions of the blame, hotspot by hotspot.
#include "analysis/explain/saving.h"
#include "analysis/hotspots/activity.h"
#include "analysis/hotspots/charge.h"
#include "analysis/hotspots/hotspots.h"
#include "analysis/hotspots/locks.h"
#include "analysis/hotspots/subtotals.h"
#include "base/compare.h"
#include "base/pair.h"
#include "report/shares.h"

// Of a finding's callers.
enum { MOST_CALLERS = 5 };
#define LEAST_CALLER_PART 0.02

typedef struct {
    Report *report;
    GHashTable *hotspot_of_key; // index + 1
    GHashTable *numbers;        // a function's name, or a file and line, to a number for it
    Subtotals culprits, own_sites, callees, workers, callers, lock_lines; // of hotspots
    Subtotals finding_callers;
} Gathering;

static uint32_t number_in(GHashTable *numbers, gconstpointer key)
{
    guint number = GPOINTER_TO_UINT(g_hash_table_lookup(numbers, key));

    if (!number) {
        number = g_hash_table_size(numbers) + 1;
        g_hash_table_insert(numbers, (gpointer)key, GUINT_TO_POINTER(number));
    }
    return number - 1;
}

// Functions that have no name count as one for each binary.
static void add_function(Gathering *gathering, Subtotals *subtotals, Subtotal amount)
{
    const Profile *profile = gathering->report->profile;

    if (amount.level.site == NO_ID)
        return;
    const char *name = code_level_function(profile, amount.level);
    const Object *object =
        profile_object(profile, profile_site(profile, amount.level.site)->object);
    subtotals_add(subtotals, number_in(gathering->numbers, name ? name : object->path), amount);
}

// A line counts once, however many calls or inlined copies it has.
static void add_line(Gathering *gathering, Subtotals *subtotals, Subtotal amount)
{
    const Profile *profile = gathering->report->profile;

    if (amount.level.site == NO_ID)
        return;
    const Frame *line = code_level_line(profile, amount.level);
    if (line)
        subtotals_add(subtotals, number_in(gathering->numbers, pair_key(~line->file, line->line)),
                      amount);
    else
        add_function(gathering, subtotals, amount);
}

static void add_charge(Gathering *gathering, const Portion *portion, const HotspotCharge *charge,
                       const Lock *lock)
{
    GPtrArray *hotspots = gathering->report->hotspots;
    uint32_t index =
        number_in(gathering->hotspot_of_key, GSIZE_TO_POINTER(lock ? lock->key : charge->key));
    CodeLevel culprit = { portion->culprit, NO_ID };
    double share = portion->share;

    if (index == hotspots->len)
        g_ptr_array_add(hotspots, hotspot_new(charge->kind, (CodeLevel){ NO_ID, NO_ID }));

    Hotspot *hotspot = hotspots->pdata[index];
    hotspot->activity = charge->activity;
    hotspot->share += share;
    hotspot->causes[portion->cause] += share;
    g_array_append_vals(hotspot->portions, portion, 1);
    subtotals_add(&gathering->culprits, culprit.site, (Subtotal){ index, culprit, share });
    subtotals_add(&gathering->own_sites, charge->level.site,
                  (Subtotal){ index, charge->level, share });
    add_function(gathering, &gathering->callees, (Subtotal){ index, charge->callee, share });
    add_function(gathering, &gathering->workers, (Subtotal){ index, charge->worker, share });
    add_line(gathering, &gathering->callers, (Subtotal){ index, charge->caller, share });
    if (lock) {
        hotspot->pattern = PATTERN_LOCK_CONTENTION;
        hotspot->lock_variable = lock->variable;
        add_line(gathering, &gathering->lock_lines, (Subtotal){ index, charge->level, share });
    }
}

// Library code that was inlined into own code has no caller: its inlining says where it is.
static void add_finding_caller(Gathering *gathering, const Portion *portion,
                               const HotspotCharge *charge)
{
    const Profile *profile = gathering->report->profile;
    uint32_t finding = report_blamed(gathering->report, portion->culprit)->finding;

    if (charge->callee.site != NO_ID && profile_site(profile, charge->level.site)->function !=
                                            profile_site(profile, portion->culprit)->function)
        add_line(gathering, &gathering->finding_callers,
                 (Subtotal){ finding, charge->level, portion->share });
}

static void add_portions(Gathering *gathering, const Analysis *analysis)
{
    const Report *report = gathering->report;
    g_autoptr(GArray) portions = portions_of(report);
    g_autoptr(CallPaths) paths = call_paths_new(report->profile);
    g_autofree Activity *activities = activities_of_functions(report->profile);
    g_autoptr(Locks) locks = locks_new(analysis, activities);

    for (guint i = 0; i < portions->len; i++) {
        const Portion *portion = &g_array_index(portions, Portion, i);

        if (portion->culprit != NO_ID) {
            HotspotCharge charge = charge_of(report, activities, call_path_of(paths, portion));

            add_charge(gathering, portion, &charge, locks_find(locks, &charge));
            add_finding_caller(gathering, portion, &charge);
        }
    }
}

static void fill_levels(Report *report, Subtotals *own_sites)
{
    g_autoptr(GArray) rows = subtotals_finish(own_sites);

    for (guint i = rows->len; i--;) {
        const Subtotal *row = &g_array_index(rows, Subtotal, i);

        ((Hotspot *)report->hotspots->pdata[row->owner])->level = row->level;
    }
}

// The copies of an instruction make one part, which its largest copy stands for.
static void fill_parts(Report *report, Subtotals *culprits)
{
    g_autoptr(GArray) copies = subtotals_finish(culprits);
    Subtotals findings = subtotals_new();

    for (guint i = 0; i < copies->len; i++) {
        const Subtotal *copy = &g_array_index(copies, Subtotal, i);

        subtotals_add(&findings, report_blamed(report, copy->level.site)->finding, *copy);
    }

    g_autoptr(GArray) rows = subtotals_finish(&findings);
    for (guint i = 0; i < rows->len; i++) {
        const Subtotal *row = &g_array_index(rows, Subtotal, i);
        HotspotPart part = { report_blamed(report, row->level.site)->finding, row->level.site,
                             row->share };

        g_array_append_val(((Hotspot *)report->hotspots->pdata[row->owner])->parts, part);
    }
}

// `list_offset` says which of a Hotspot's lists they go to.
static void fill_functions(Report *report, Subtotals *functions, size_t list_offset)
{
    g_autoptr(GArray) rows = subtotals_finish(functions);

    for (guint i = 0; i < rows->len; i++) {
        const Subtotal *row = &g_array_index(rows, Subtotal, i);
        Hotspot *hotspot = report->hotspots->pdata[row->owner];
        FunctionShare function = { code_level_function(report->profile, row->level),
                                   row->level.site, row->share, row->level.frame };

        g_array_append_val(G_STRUCT_MEMBER(GArray *, hotspot, list_offset), function);
    }
}

static void fill_finding_callers(Report *report, Subtotals *callers)
{
    g_autoptr(GArray) rows = subtotals_finish(callers);

    for (guint i = 0; i < report->findings->len; i++)
        g_array_set_size(((Finding *)report->findings->pdata[i])->callers, 0);
    for (guint i = 0; i < rows->len; i++) {
        const Subtotal *row = &g_array_index(rows, Subtotal, i);
        Finding *finding = report->findings->pdata[row->owner];
        double part = MIN(row->share / finding->share, 1);

        if (finding->callers->len < MOST_CALLERS && part >= LEAST_CALLER_PART)
            shares_add(finding->callers, row->level.site, part);
    }
}

// Its share, corrected as far as experiments have changed the weights of its findings. It counts
// for no less than a fix of its whole line or loop surely saves.
static double weight_of(const Report *report, const Hotspot *hotspot)
{
    double weight = hotspot->share;

    for (guint i = 0; report->profile->experiments->len && i < hotspot->parts->len; i++) {
        const HotspotPart *part = hotspot_part(hotspot, i);
        const Finding *finding = report->findings->pdata[part->finding];

        weight += part->share * (finding->weight / finding->share - 1);
    }
    return hotspot->saving && remedy_is_for_hotspot(hotspot->saving->remedy)
               ? MAX(weight, hotspot->saving->low)
               : weight;
}

static int by_weight(const void *a, const void *b, void *report)
{
    return compare_shares(weight_of(report, *(Hotspot *const *)a),
                          weight_of(report, *(Hotspot *const *)b));
}

void hotspots_gather(const Analysis *analysis)
{
    Report *report = analysis->report;
    g_autoptr(GHashTable) hotspot_of_key = g_hash_table_new(pair_hash, NULL);
    g_autoptr(GHashTable) numbers = g_hash_table_new(pair_hash, NULL);
    Gathering gathering = { report,          hotspot_of_key,  numbers,         subtotals_new(),
                            subtotals_new(), subtotals_new(), subtotals_new(), subtotals_new(),
                            subtotals_new(), subtotals_new() };

    add_portions(&gathering, analysis);
    fill_levels(report, &gathering.own_sites);
    fill_parts(report, &gathering.culprits);
    fill_finding_callers(report, &gathering.finding_callers);
    fill_functions(report, &gathering.callees, offsetof(Hotspot, callees));
    fill_functions(report, &gathering.workers, offsetof(Hotspot, workers));
    fill_functions(report, &gathering.callers, offsetof(Hotspot, callers));
    fill_functions(report, &gathering.lock_lines, offsetof(Hotspot, lock_lines));
    for (guint i = 0; i < report->hotspots->len; i++) {
        Hotspot *hotspot = report->hotspots->pdata[i];

        hotspot->cause = cause_largest(hotspot->causes);
    }
    saving_attach_to_hotspots(report, analysis->options);
    g_ptr_array_sort_with_data(report->hotspots, by_weight, report);
}
