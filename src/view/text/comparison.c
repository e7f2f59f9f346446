#include "view/comparison.h"
#include "base/units.h"
#include "view/text/text.h"
#include "view/words.h"

#include <math.h>

#define DEFAULT_TOP 10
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

static void add_verdict(Page *page, const Diff *diff)
{
    const double *totals = diff->total.amounts;
    double growth = diff_growth(diff->total);

    page_newline(page);
    page_add(page, STYLE_PLAIN, "%s: %s -> %s, ",
             diff->unit == WEIGHT_NS ? "CPU time" : diff->reports[SIDE_OLD]->event_name,
             amount_of(diff, totals[SIDE_OLD]).text, amount_of(diff, totals[SIDE_NEW]).text);
    page_add(page, style_of(diff->total), "%s %s",
             units_percent(fabs(growth) / totals[SIDE_OLD]).text, growth > 0 ? "more" : "less");
    page_line(page, STYLE_PLAIN, "%s", diff_is_noise(diff->total) ? ": within sampling noise" : "");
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

static char *place_change_label(const Profile *profile, SiteId site, bool is_object)
{
    if (is_object)
        return g_strdup(place_base_name(place_object(profile, site)->path));
    if (place_of(profile, site).line)
        return place_site_label(profile, site);
    return place_routine_label(profile, site);
}

static char *causes_of(const PlaceChange *row)
{
    const char *old = cause_title(row->causes[SIDE_OLD]), *new = cause_title(row->causes[SIDE_NEW]);

    if (row->sites[SIDE_NEW] == NO_ID)
        return g_strdup_printf("  %s (gone)", old);
    if (row->sites[SIDE_OLD] == NO_ID)
        return g_strdup_printf("  %s (new)", new);
    return old == new ? g_strdup_printf("  %s", old) : g_strdup_printf("  %s -> %s", old, new);
}

static void add_place(Page *page, const Diff *diff, const PlaceChange *row)
{
    Side side = row->sites[SIDE_NEW] == NO_ID ? SIDE_OLD : SIDE_NEW;
    const Profile *profile = diff->reports[side]->profile;
    const char *source = place_source_text(profile, place_of(profile, row->sites[side]));
    g_autofree char *label = place_change_label(profile, row->sites[side], row->is_object);
    g_autofree char *causes = causes_of(row);

    add_change(page, diff, row->change);
    if (page->columns < NARROW_PAGE)
        page_newline(page);

    unsigned indent = page->column;
    page_add_end(page, STYLE_STRONG, page->edge, label);
    if (page->column + strlen(causes) > page->columns) {
        page_newline(page);
        page_pad(page, indent);
    }
    page_add_clipped(page, STYLE_PLAIN, page->columns, causes);
    page_newline(page);
    if (source && page->columns >= NARROW_PAGE) {
        page_pad(page, NAME_COLUMN + 2);
        page_add_clipped(page, STYLE_FAINT, page->columns, source);
        page_newline(page);
    }
}

static void add_places(Page *page, const Diff *diff, unsigned top)
{
    guint shown = 0;

    add_columns(page, "finding");
    for (guint i = 0; i < diff->places->len && shown < (top ? top : DEFAULT_TOP); i++) {
        const PlaceChange *row = &g_array_index(diff->places, PlaceChange, i);

        if (top || is_large(diff, row->change)) {
            add_place(page, diff, row);
            shown++;
        }
    }
    if (shown < diff->places->len)
        page_line(page, STYLE_FAINT, "%s more (--top N shows them)",
                  units_count(diff->places->len - shown).text);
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

void comparison_write_text(const Diff *diff, const ViewOptions *options, GString *out)
{
    Page page = page_on(out, options->display);

    for (Side side = 0; side < SIDE_COUNT; side++) {
        page_add(&page, STYLE_FAINT, side == SIDE_OLD ? "old  " : "new  ");
        text_add_heading(&page, diff->reports[side]);
    }
    if (diff->unit != WEIGHT_RELATIVE)
        add_verdict(&page, diff);
    add_places(&page, diff, options->top);
    add_causes(&page, diff);
    page_newline(&page);
    page_paragraph(&page, 0, "%s",
                   isnan(diff->total.noise)
                       ? "The sampling noise is unknown, for want of a count of samples."
                       : "~ marks a change within sampling noise. Runs also differ for other "
                         "reasons, so repeat a close comparison.");
    text_add_warnings(&page, diff->warnings);
}
