#include "view/comparison.h"
#include "base/units.h"
#include "view/hotspot.h"
#include "view/text/text.h"
#include "view/words.h"

#include <math.h>

#define DEFAULT_TOP 8
#define LEAST_DEFAULT_PART 0.005 // of the larger total, on either side
#define NAME_COLUMN 33
#define NARROW_PAGE 70

static Quantity amount_of(const Diff *diff, double amount)
{
    if (diff->unit == WEIGHT_NS)
        return amount > 0 ? units_duration(amount) : (Quantity){ "0" };
    return diff->unit == WEIGHT_EVENTS ? words_figure(amount) : units_percent(amount);
}

static Style style_of(Change change)
{
    if (diff_is_noise(change))
        return STYLE_FAINT;
    return diff_growth(change) > 0 ? STYLE_BLAME : STYLE_GOOD;
}

// How many of the sides have more than one run.
static unsigned count_repeated(const Diff *diff)
{
    unsigned count = 0;

    for (Side side = 0; side < SIDE_COUNT; side++)
        count += profile_run_count(diff->reports[side]->profile) > 1;
    return count;
}

static void add_verdict(Page *page, const Diff *diff)
{
    const double *totals = diff->total.amounts;
    double growth = diff_growth(diff->total);

    page_newline(page);
    page_add(page, STYLE_PLAIN, "%s%s: %s -> %s, ",
             diff->unit == WEIGHT_NS ? "CPU time" : diff->reports[SIDE_OLD]->event_name,
             count_repeated(diff) ? " of a run" : "", amount_of(diff, totals[SIDE_OLD]).text,
             amount_of(diff, totals[SIDE_NEW]).text);
    page_add(page, style_of(diff->total), "%s %s",
             units_percent(fabs(growth) / totals[SIDE_OLD]).text, growth > 0 ? "more" : "less");
    if (isfinite(diff->total.noise))
        page_add(page, STYLE_PLAIN, "%s noise of %s",
                 diff_is_noise(diff->total) ? ": within the" : ": beyond the",
                 units_percent(diff->total.noise / totals[SIDE_OLD]).text);
    page_newline(page);
    if (diff->used_runs[SIDE_OLD] < profile_run_count(diff->reports[SIDE_OLD]->profile))
        page_line(page, STYLE_FAINT,
                  "The times are those of the fastest quarter of the runs, which the machine "
                  "disturbed least.");
}

static void add_columns(Page *page, const char *title)
{
    page_newline(page);
    page_line(page, STYLE_FAINT, "%9s %9s %10s   %s", "old", "new", "change", title);
}

static void add_change(Page *page, const Diff *diff, Change change)
{
    double growth = diff_growth(change);
    const char *sign = growth > 0 ? "+" : growth < 0 ? "-" : "";
    g_autofree char *signed_amount = g_strconcat(sign, amount_of(diff, fabs(growth)).text, NULL);

    page_add(page, STYLE_PLAIN, "%9s %9s ", amount_of(diff, change.amounts[SIDE_OLD]).text,
             amount_of(diff, change.amounts[SIDE_NEW]).text);
    page_add(page, style_of(change), "%10s %s ", signed_amount, diff_is_noise(change) ? "~" : " ");
}

static bool is_large(const Diff *diff, Change change)
{
    return MAX(change.amounts[SIDE_OLD], change.amounts[SIDE_NEW]) >=
           LEAST_DEFAULT_PART * MAX(diff->total.amounts[SIDE_OLD], diff->total.amounts[SIDE_NEW]);
}

char *comparison_place_label(const Profile *profile, SiteId site, bool by_line, bool is_object)
{
    if (is_object)
        return g_strdup(place_base_name(place_object(profile, site)->path));
    if (by_line && place_of(profile, site).line)
        return place_site_label(profile, site);
    return place_routine_label(profile, site);
}

// A row of a table of places, in words.
typedef struct {
    Change change;
    char *label;
    char *titles[SIDE_COUNT]; // NULL on a side that lacks it
    const char *source;       // or NULL
} RowWords;

static void row_words_clear(RowWords *row)
{
    g_free(row->label);
    g_free(row->titles[SIDE_OLD]);
    g_free(row->titles[SIDE_NEW]);
}

static char *titles_of(const RowWords *row)
{
    const char *old = row->titles[SIDE_OLD], *new = row->titles[SIDE_NEW];

    if (!old || !new)
        return g_strdup_printf("  %s (%s)", old ?: new, old ? "gone" : "new");
    return g_str_equal(old, new) ? g_strdup_printf("  %s", old)
                                 : g_strdup_printf("  %s -> %s", old, new);
}

static void add_row(Page *page, const Diff *diff, const RowWords *row)
{
    g_autofree char *titles = titles_of(row);

    add_change(page, diff, row->change);
    if (page->columns < NARROW_PAGE)
        page_newline(page);

    unsigned indent = page->column;
    page_add_end(page, STYLE_STRONG, page->edge, row->label);
    if (page->column + strlen(titles) > page->columns) {
        page_newline(page);
        page_pad(page, indent);
    }
    page_add_clipped(page, STYLE_PLAIN, page->columns, titles);
    page_newline(page);
    if (row->source && page->columns >= NARROW_PAGE) {
        page_pad(page, NAME_COLUMN + 2);
        page_add_clipped(page, STYLE_FAINT, page->columns, row->source);
        page_newline(page);
    }
}

// Without --top, a change beyond its noise is never left out for a larger one within it.
static void add_table(Page *page, const Diff *diff, const GArray *rows, const char *title,
                      unsigned top)
{
    guint shown = 0;

    for (guint i = 0; i < rows->len; i++) {
        const RowWords *row = &g_array_index(rows, RowWords, i);
        bool is_real = fabs(diff_growth(row->change)) > row->change.noise;

        if (top ? shown >= top : !is_large(diff, row->change) || (shown >= DEFAULT_TOP && !is_real))
            continue;
        if (!shown++)
            add_columns(page, title);
        add_row(page, diff, row);
    }
    if (shown && shown < rows->len)
        page_line(page, STYLE_FAINT, "%s more (--top N shows them)",
                  units_count(rows->len - shown).text);
}

static GArray *rows_new(void)
{
    GArray *rows = g_array_new(false, false, sizeof(RowWords));

    g_array_set_clear_func(rows, (GDestroyNotify)row_words_clear);
    return rows;
}

static RowWords word_hotspot(const Diff *diff, const HotspotChange *change)
{
    RowWords row = { .change = change->change };

    for (Side side = SIDE_COUNT; side--;) {
        const View view = { .report = diff->reports[side],
                            .profile = diff->reports[side]->profile };
        const Hotspot *hotspot = change->hotspots[side];

        if (hotspot)
            row.titles[side] = view_hotspot_mechanism(&view, hotspot);
        if (hotspot && !row.label) {
            row.label = view_hotspot_label(&view, hotspot);
            row.source = place_source_text(view.profile, view_hotspot_place(&view, hotspot));
        }
    }
    return row;
}

static void add_hotspots(Page *page, const Diff *diff, unsigned top)
{
    g_autoptr(GArray) rows = rows_new();

    for (guint i = 0; i < diff->hotspots->len; i++) {
        RowWords row = word_hotspot(diff, &g_array_index(diff->hotspots, HotspotChange, i));

        g_array_append_val(rows, row);
    }
    add_table(page, diff, rows, "hotspot", top);
}

static RowWords word_place(const Profile *profile, SiteId site, const PlaceChange *change)
{
    RowWords row = { change->change, comparison_place_label(profile, site, true, change->is_object),
                     .source = place_source_text(profile, place_of(profile, site)) };

    for (Side side = 0; side < SIDE_COUNT; side++)
        row.titles[side] =
            change->sites[side] == NO_ID ? NULL : g_strdup(cause_title(change->causes[side]));
    return row;
}

// A finding in own code would repeat its hotspot.
static void add_library_findings(Page *page, const Diff *diff, unsigned top)
{
    g_autoptr(GArray) rows = rows_new();

    for (guint i = 0; i < diff->places->len; i++) {
        const PlaceChange *change = &g_array_index(diff->places, PlaceChange, i);
        Side side = change->sites[SIDE_NEW] == NO_ID ? SIDE_OLD : SIDE_NEW;
        const Report *report = diff->reports[side];
        CodeLevel level = { change->sites[side],
                            profile_site(report->profile, change->sites[side])->frame };

        if (!own_code_holds(report->own_code, level))
            g_array_append_vals(rows,
                                (RowWords[]){ word_place(report->profile, level.site, change) }, 1);
    }
    add_table(page, diff, rows, "finding in library code", top);
}

static void add_cause(Page *page, const Diff *diff, Change change, const char *title)
{
    if (is_large(diff, change)) {
        add_change(page, diff, change);
        page_add_clipped(page, STYLE_PLAIN, page->columns, title);
        page_newline(page);
    }
}

static void add_causes(Page *page, const Diff *diff)
{
    add_columns(page, "cause");
    for (guint i = 0; i < diff->causes->len; i++) {
        const CauseChange *row = &g_array_index(diff->causes, CauseChange, i);

        add_cause(page, diff, row->change, cause_title(row->cause));
    }
    add_cause(page, diff, diff->unattributed, "unattributed");
}

void comparison_add_headings(Page *page, const Report *const reports[SIDE_COUNT])
{
    for (Side side = 0; side < SIDE_COUNT; side++) {
        page_add(page, STYLE_FAINT, side == SIDE_OLD ? "old  " : "new  ");
        text_add_heading(page, reports[side]);
    }
}

static const char *describe_noise(const Diff *diff)
{
    if (isnan(diff->total.noise))
        return "The sampling noise is unknown, for want of a count of samples.";
    if (count_repeated(diff))
        return "~ marks a change within the noise of sampling, of trace windows and between runs.";
    return "~ marks a change within the noise of sampling and of trace windows, on a quiet "
           "machine. "
           "Record with --repeat to measure how much runs differ on yours.";
}

void comparison_write_text(const Diff *diff, const ViewOptions *options, GString *out)
{
    Page page = page_on(out, options->display);

    comparison_add_headings(&page, diff->reports);
    if (diff->unit != WEIGHT_RELATIVE)
        add_verdict(&page, diff);
    add_hotspots(&page, diff, options->top);
    add_library_findings(&page, diff, options->top);
    add_causes(&page, diff);
    page_newline(&page);
    page_paragraph(&page, 0, "%s", describe_noise(diff));
    text_add_warnings(&page, diff->warnings);
}
