// The hotspots of the text report: the largest in full, and the next ones a line each.
#include "view/hotspot.h"

#include "base/units.h"
#include "report/shares.h"
#include "report/type_layout.h"
#include "view/text/text.h"
#include "view/words.h"

// Together these fill about one screen.
enum { MOST_IN_FULL = 3, MOST_SHOWN = 12, MOST_LINES = 4, MOST_OTHER_CULPRITS = 3 };
enum { BRIEF_LABEL_COLUMN = 44 };

#define LEAST_IN_FULL 0.03
#define LEAST_SHOWN 0.01
#define LEAST_LISTED_PART 0.1
#define WHOLE_PART 0.95

// The finding as far as it adds to one hotspot. The caller unrefs `culprits` and `landed_on`.
static Finding excerpt_of(const View *view, const HotspotPart *part)
{
    const Report *report = view->report;
    Finding excerpt = *view_finding(view, part->finding);
    double scale = MIN(part->share / report_blamed(report, part->culprit)->share, 1);

    if (part->share >= WHOLE_PART * excerpt.share) {
        g_array_ref(excerpt.culprits);
        g_array_ref(excerpt.landed_on);
        return excerpt;
    }
    excerpt.share = part->share;
    excerpt.culprits = shares_new();
    excerpt.landed_on = shares_new();
    shares_add(excerpt.culprits, part->culprit, part->share);
    for (guint i = 0; i < report->flows->len; i++) {
        const Flow *flow = &g_array_index(report->flows, Flow, i);

        if (flow->culprit == part->culprit)
            shares_add(excerpt.landed_on, flow->landed, flow->share * scale);
    }
    shares_settle(excerpt.landed_on);
    return excerpt;
}

static void add_culprit(Page *page, const View *view, const Hotspot *hotspot)
{
    Finding excerpt = excerpt_of(view, hotspot_part(hotspot, 0));
    SiteId culprit = finding_culprit(&excerpt);
    Place place = place_of(view->profile, culprit), home = view_hotspot_place(view, hotspot);
    g_autofree char *label = place_site_label(view->profile, culprit);

    if (place.file != home.file || place.line != home.line || place.function != home.function)
        text_add_aside(page, "in ", label);
    text_add_culprit(page, view, &excerpt);
    g_array_unref(excerpt.culprits);
    g_array_unref(excerpt.landed_on);
}

static void add_other_culprits(Page *page, const View *view, const Hotspot *hotspot)
{
    guint first = hotspot_has_culprit(hotspot);

    for (guint i = first; i < MIN(hotspot->parts->len, first + MOST_OTHER_CULPRITS); i++) {
        const HotspotPart *part = hotspot_part(hotspot, i);

        if (part->share < MAX(LEAST_IN_FULL, LEAST_LISTED_PART * hotspot->share))
            break;
        g_autofree char *lead =
            g_strdup_printf("%s%s, %s: ", i ? "also " : "", units_percent(part->share).text,
                            cause_title(view_finding(view, part->finding)->cause));
        g_autofree char *code = text_code_of(view, part->culprit);
        text_add_aside(page, lead, code);
    }
}

// Lists the larger of a hotspot's FunctionShare lines, and returns how many.
static guint list_lines(const View *view, const Hotspot *hotspot, const GArray *lines,
                        GString *list)
{
    guint count = 0;

    for (; count < MIN(lines->len, MOST_LINES); count++) {
        const FunctionShare *line = &g_array_index(lines, FunctionShare, count);
        Place place = place_of_level(view->profile, (CodeLevel){ line->site, line->frame });
        g_autofree char *label =
            place.function ? place_label(place) : place_routine_label(view->profile, line->site);

        if (line->share < LEAST_LISTED_PART * hotspot->share)
            break;
        g_string_append_printf(list, "%s%s (%s)", count ? ", " : "", label,
                               units_percent(line->share).text);
    }
    return count;
}

// One caller adds nothing to a hotspot that one instruction of own code explains.
static void add_callers(Page *page, const View *view, const Hotspot *hotspot)
{
    g_autoptr(GString) list = g_string_new(NULL);
    bool is_lock = hotspot->lock_lines->len;
    guint count = list_lines(view, hotspot, is_lock ? hotspot->lock_lines : hotspot->callers, list);

    if (count > 1 || (count && (!hotspot_has_culprit(hotspot) || hotspot_is_library_call(hotspot))))
        page_paragraph(page, PROSE_COLUMN, "%s %s.",
                       is_lock ? "Taken and released at" : "Called from", list->str);
}

static void add_in_full(Page *page, const View *view, guint index)
{
    const Hotspot *hotspot = view_hotspot(view, index);
    g_autofree char *title = view_hotspot_title(view, hotspot);
    g_autofree char *label = view_hotspot_label(view, hotspot);

    page_newline(page);
    text_add_title(page, &(TextTitle){ NULL, index + 1, hotspot->share, title,
                                       words_evidence(hotspot->evidence,
                                                      hotspot_confidence(view->report, hotspot)),
                                       label });
    text_add_source(page, view->profile, view_hotspot_place(view, hotspot));
    if (hotspot_has_culprit(hotspot))
        add_culprit(page, view, hotspot);
    add_other_culprits(page, view, hotspot);
    add_callers(page, view, hotspot);
    page_paragraph(page, PROSE_COLUMN, "%s", hotspot->explanation);
    if (hotspot_has_culprit(hotspot))
        text_add_counts(page, view, hotspot_main_finding(view->report, hotspot));
    text_add_verdict(page, hotspot->saving, hotspot->verdict);
    text_add_labelled(page, STYLE_GOOD, "Try", hotspot->advice);
    if (hotspot->layout)
        page_paragraph(page, PROSE_COLUMN,
                       strpbrk(hotspot->layout->name, " <(") ? "For all its fields: --layout '%s'"
                                                             : "For all its fields: --layout %s",
                       hotspot->layout->name);
}

static void add_in_brief(Page *page, const View *view, guint index)
{
    const Hotspot *hotspot = view_hotspot(view, index);
    g_autofree char *title = view_hotspot_title(view, hotspot);
    g_autofree char *label = view_hotspot_label(view, hotspot);
    g_autofree char *mechanism = view_hotspot_mechanism(view, hotspot);
    const char *source = place_source_text(view->profile, view_hotspot_place(view, hotspot));
    unsigned label_column = MIN(BRIEF_LABEL_COLUMN, page->columns / 2);

    page_add(page, STYLE_PLAIN, "%2u. ", index + 1);
    page_add(page, STYLE_BLAME, "%4s  ", units_percent(hotspot->share).text);
    page_add_clipped(page, STYLE_PLAIN, label_column - 2,
                     page->column + strlen(title) + 2 <= label_column ? title : mechanism);
    page_pad(page, MAX(label_column, page->column + 1));
    page_add_end(page, STYLE_STRONG, page->edge, label);
    if (source) {
        page_add(page, STYLE_PLAIN, "  ");
        page_add_if_room(page, STYLE_FAINT, source);
    }
    page_newline(page);
}

static const Hotspot *chosen_at(const View *view, const GArray *chosen, guint position)
{
    return view_hotspot(view, g_array_index(chosen, guint, position));
}

guint text_count_hotspots(const View *view)
{
    g_autoptr(GArray) chosen = view_hotspots(view);
    guint count = MIN(chosen->len, 1);

    if (view->options.top)
        return chosen->len;
    while (count < MIN(chosen->len, MOST_SHOWN) &&
           (view->options.function || chosen_at(view, chosen, count)->share >= LEAST_SHOWN))
        count++;
    return count;
}

static bool is_shown_in_full(const View *view, const Hotspot *hotspot, guint position)
{
    if (view->options.top || !position)
        return true;
    if (hotspot->verdict)
        return true;
    return position < MOST_IN_FULL && (view->options.function || hotspot->share >= LEAST_IN_FULL);
}

// The result of an experiment is never left out, even if its instruction leads no hotspot.
static void add_tested_findings(Page *page, const View *view, const bool *told)
{
    g_autoptr(GArray) chosen = view_findings(view);

    for (guint i = 0; i < chosen->len; i++) {
        guint index = g_array_index(chosen, guint, i);
        const Finding *finding = view_finding(view, index);

        if (!told[index] && (finding->requested || finding->saving))
            text_add_finding(page, view, index, "Finding ");
    }
}

static void add_rest(Page *page, const View *view, guint shown, double shown_share)
{
    const Report *report = view->report;
    guint others = report->hotspots->len - shown;
    double others_share = MAX(1 - report->unattributed_share - shown_share, G_MINDOUBLE);
    g_autoptr(GString) text = g_string_new(NULL);

    if (others)
        g_string_append_printf(text, "%s other hotspot%s hold%s %s. ", units_count(others).text,
                               words_plural(others), others == 1 ? "s" : "",
                               units_percent(others_share).text);
    if (report->unattributed_share > 0)
        g_string_append_printf(text, "%s of the samples could not be attributed.",
                               units_percent(report->unattributed_share).text);
    page_newline(page);
    if (text->len)
        page_paragraph(page, 0, "%s", text->str);
    page_paragraph(page, 0,
                   "For more: --top N, --findings (by instruction), --tree top-down (by call).");
}

static void add_overview(Page *page, const View *view, guint shown)
{
    g_autofree char *overview = view_cause_overview(view);

    if (overview)
        page_paragraph(page, 0, "%s", overview);
    if (!view->options.function && !view->options.top)
        text_add_flatness(page, view, shown);
}

guint text_add_hotspots(Page *page, const View *view)
{
    g_autoptr(GArray) chosen = view_hotspots(view);
    g_autofree bool *told = g_new0(bool, view->report->findings->len);
    guint shown = text_count_hotspots(view);
    double shown_share = 0;
    bool was_full = true;

    add_overview(page, view, shown);
    for (guint i = 0; i < shown; i++) {
        const Hotspot *hotspot = chosen_at(view, chosen, i);
        bool in_full = is_shown_in_full(view, hotspot, i);

        if (was_full && !in_full)
            page_newline(page);
        (in_full ? add_in_full : add_in_brief)(page, view, g_array_index(chosen, guint, i));
        told[hotspot_part(hotspot, 0)->finding] |= in_full && hotspot_has_culprit(hotspot);
        shown_share += hotspot->share;
        was_full = in_full;
    }
    if (!shown) {
        page_newline(page);
        page_line(page, STYLE_PLAIN, "No hotspots there.");
    }
    add_tested_findings(page, view, told);
    add_rest(page, view, shown, shown_share);
    return shown;
}
