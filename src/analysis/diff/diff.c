#include "analysis/diff/diff.h"

#include "analysis/diff/warn.h"
#include "base/error.h"
#include "report/shares.h"

#include <math.h>

double diff_growth(Change change)
{
    return change.amounts[SIDE_NEW] - change.amounts[SIDE_OLD];
}

bool diff_is_noise(Change change)
{
    return fabs(diff_growth(change)) <= change.noise;
}

typedef struct {
    GArray *of[SIDE_COUNT];
} BothSides;

static BothSides both_sides_new(guint element_size)
{
    return (BothSides){ { g_array_new(false, false, element_size),
                          g_array_new(false, false, element_size) } };
}

static void both_sides_clear(BothSides *arrays)
{
    for (Side side = 0; side < SIDE_COUNT; side++)
        g_array_unref(arrays->of[side]);
}
G_DEFINE_AUTO_CLEANUP_CLEAR_FUNC(BothSides, both_sides_clear)

static void add_credit(GArray *credits, SiteId landed, uint32_t row, double share)
{
    g_array_append_vals(credits, &(Credit){ landed, row, share }, 1);
}

static GArray *culprit_spots(const Report *report)
{
    GArray *spots = g_array_new(false, false, sizeof(Spot));

    for (guint i = 0; i < report->flows->len; i++) {
        const Flow *flow = &g_array_index(report->flows, Flow, i);
        Spot spot = spot_at_line(report->profile, flow->culprit, flow->share);

        g_array_append_val(spots, spot);
    }
    return spots;
}

// Flows come largest first, so a place's first names its main culprit.
static void add_flows_to_places(Diff *diff, Side side, const GArray *spots, GArray *credits)
{
    g_autofree double *cause_shares = g_new0(double, (size_t)diff->places->len *CAUSE_COUNT);

    for (guint i = 0; i < diff->places->len; i++)
        g_array_index(diff->places, PlaceChange, i).sites[side] = NO_ID;
    for (guint i = 0; i < spots->len; i++) {
        const Flow *flow = &g_array_index(diff->reports[side]->flows, Flow, i);
        const Spot *spot = &g_array_index(spots, Spot, i);
        PlaceChange *row = &g_array_index(diff->places, PlaceChange, spot->place);
        double *shares = &cause_shares[(size_t)spot->place * CAUSE_COUNT];

        if (row->sites[side] == NO_ID)
            row->sites[side] = spot->site;
        shares[flow->cause] += flow->share;
        row->causes[side] = cause_largest(shares);
        row->is_object = spot->is_object;
        add_credit(credits, flow->landed, spot->place, flow->share);
    }
}

static void compare_places(Diff *diff, const Noise *noise)
{
    g_auto(BothSides) spots = { { culprit_spots(diff->reports[SIDE_OLD]),
                                  culprit_spots(diff->reports[SIDE_NEW]) } };
    g_auto(BothSides) credits = both_sides_new(sizeof(Credit));

    g_array_set_size(diff->places, places_match(diff->reports, spots.of));
    for (Side side = 0; side < SIDE_COUNT; side++)
        add_flows_to_places(diff, side, spots.of[side], credits.of[side]);

    g_autofree Change *changes = noise_compare_rows(noise, credits.of, diff->places->len);
    for (guint i = 0; i < diff->places->len; i++)
        g_array_index(diff->places, PlaceChange, i).change = changes[i];
}

static GArray *hotspot_spots(const Report *report)
{
    GArray *spots = g_array_new(false, false, sizeof(Spot));

    for (guint i = 0; i < report->hotspots->len; i++) {
        const Hotspot *hotspot = report->hotspots->pdata[i];
        Spot spot = { hotspot->level.site,
                      hotspot->kind == HOTSPOT_LINE ? hotspot->level.frame : NO_ID,
                      activity_id(hotspot->activity), .weight = hotspot->share };

        g_array_append_val(spots, spot);
    }
    return spots;
}

// A hotspot's part of a finding is taken to have landed as the whole finding did.
static void credit_hotspot(const Report *report, const Hotspot *hotspot, uint32_t row,
                           GArray *credits)
{
    for (guint i = 0; i < hotspot->parts->len; i++) {
        const HotspotPart *part = hotspot_part(hotspot, i);
        const Finding *finding = report->findings->pdata[part->finding];

        for (guint n = 0; finding->share > 0 && n < finding->landed_on->len; n++) {
            SiteShare landed = g_array_index(finding->landed_on, SiteShare, n);

            add_credit(credits, landed.site, row, part->share * landed.share / finding->share);
        }
    }
}

static void compare_hotspots(Diff *diff, const Noise *noise)
{
    g_auto(BothSides) spots = { { hotspot_spots(diff->reports[SIDE_OLD]),
                                  hotspot_spots(diff->reports[SIDE_NEW]) } };
    g_auto(BothSides) credits = both_sides_new(sizeof(Credit));

    g_array_set_size(diff->hotspots, places_match(diff->reports, spots.of));
    for (Side side = 0; side < SIDE_COUNT; side++) {
        for (guint i = spots.of[side]->len;
             i--;) { // where several share a row, the largest names it
            const Hotspot *hotspot = diff->reports[side]->hotspots->pdata[i];
            uint32_t row = g_array_index(spots.of[side], Spot, i).place;

            g_array_index(diff->hotspots, HotspotChange, row).hotspots[side] = hotspot;
            credit_hotspot(diff->reports[side], hotspot, row, credits.of[side]);
        }
    }

    g_autofree Change *changes = noise_compare_rows(noise, credits.of, diff->hotspots->len);
    for (guint i = 0; i < diff->hotspots->len; i++)
        g_array_index(diff->hotspots, HotspotChange, i).change = changes[i];
}

static void compare_causes(Diff *diff, const Noise *noise)
{
    enum { UNATTRIBUTED_ROW = CAUSE_COUNT, ROW_COUNT };
    g_auto(BothSides) credits = both_sides_new(sizeof(Credit));

    for (Side side = 0; side < SIDE_COUNT; side++) {
        const Report *report = diff->reports[side];

        for (guint i = 0; i < report->flows->len; i++) {
            const Flow *flow = &g_array_index(report->flows, Flow, i);

            add_credit(credits.of[side], flow->landed, flow->cause, flow->share);
        }
        add_credit(credits.of[side], NO_ID, UNATTRIBUTED_ROW, report->unattributed_share);
    }

    g_autofree Change *changes = noise_compare_rows(noise, credits.of, ROW_COUNT);
    for (Cause cause = 0; cause < CAUSE_COUNT; cause++)
        if (changes[cause].amounts[SIDE_OLD] + changes[cause].amounts[SIDE_NEW] > 0)
            g_array_append_vals(diff->causes, &(CauseChange){ changes[cause], cause }, 1);
    diff->unattributed = changes[UNATTRIBUTED_ROW];
}

// Every kind of row starts with its Change.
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

static void add_warnings(Diff *diff)
{
    if (!diff->reports[SIDE_OLD]->windows != !diff->reports[SIDE_NEW]->windows)
        g_ptr_array_add(diff->warnings, g_strdup("Only one profile has trace windows, which alone "
                                                 "can move blame and change causes."));
    if (diff->unit == WEIGHT_RELATIVE)
        g_ptr_array_add(
            diff->warnings,
            g_strdup(
                "The two profiles have no unit in common, so this compares shares and not time."));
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
                    .hotspots = g_array_new(false, true, sizeof(HotspotChange)),
                    .places = g_array_new(false, true, sizeof(PlaceChange)),
                    .causes = g_array_new(false, false, sizeof(CauseChange)) };

    g_autoptr(Noise) noise = noise_new(diff->reports, diff->unit);
    for (Side side = 0; side < SIDE_COUNT; side++)
        diff->used_runs[side] = noise_used_runs(noise, side);
    diff->total = noise_compare_totals(noise);
    diff->warnings = diff_warnings(diff->reports);
    compare_hotspots(diff, noise);
    compare_places(diff, noise);
    compare_causes(diff, noise);
    g_array_sort(diff->hotspots, compare_changes);
    g_array_sort(diff->places, compare_changes);
    g_array_sort(diff->causes, compare_changes);
    add_warnings(diff);
    return diff;
}

void diff_free(Diff *diff)
{
    g_array_unref(diff->hotspots);
    g_array_unref(diff->places);
    g_array_unref(diff->causes);
    g_ptr_array_unref(diff->warnings);
    g_free(diff);
}
