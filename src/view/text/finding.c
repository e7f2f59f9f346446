// One finding of the text report.
#include "base/name.h"
#include "base/units.h"
#include "view/counts.h"
#include "view/data.h"
#include "view/place.h"
#include "view/text/text.h"
#include "view/words.h"

#include <inttypes.h>

#define CODE_COLUMN 8
#define NOTE_COLUMNS 36
#define NARROW_PAGE 72
#define MOST_LANDINGS 3
#define MOST_RELATED 6
#define MOST_CALLERS 3
#define MOST_ROWS (1 + MOST_LANDINGS + MOST_RELATED)
#define LEAST_PART 0.1  // of its finding, for a landing or a caller after the first
#define UNTOLD_PART 0.3 // of its finding: landings left out are summed up if they hold more

// An instruction, and its part in the finding.
typedef struct {
    SiteId site;
    char *code;
    GString *note;
} CodeRow;

typedef struct {
    const View *view;
    const Finding *finding;
    CodeRow all[MOST_ROWS];
    size_t count;
} CodeRows;

static void code_rows_clear(CodeRows *rows)
{
    for (size_t i = 0; i < rows->count; i++) {
        g_free(rows->all[i].code);
        g_string_free(rows->all[i].note, true);
    }
}
G_DEFINE_AUTO_CLEANUP_CLEAR_FUNC(CodeRows, code_rows_clear)

char *text_code_of(const View *view, SiteId site)
{
    InsnText text = view_code(view, site);
    const char *code = *text.text ? text.text : "(code unavailable)";

    if (!place_has_address(view->profile, site))
        return g_strdup(code);
    return g_strdup_printf("%" PRIx64 ": %s", profile_site(view->profile, site)->elf_addr, code);
}

// The site's note, ready for one more remark.
static GString *note_on(CodeRows *rows, SiteId site)
{
    for (size_t i = 0; i < rows->count; i++)
        if (rows->all[i].site == site)
            return g_string_append(rows->all[i].note, "; ");
    rows->all[rows->count] = (CodeRow){ site, text_code_of(rows->view, site), g_string_new(NULL) };
    return rows->all[rows->count++].note;
}

static const char *role_of(const Finding *finding)
{
    return finding->acquitted ? "acquitted" : finding->share > 0 ? "the culprit" : "the suspect";
}

static void tell_culprit(CodeRows *rows)
{
    SiteId culprit = finding_culprit(rows->finding);
    const Blamed *blamed = report_blamed(rows->view->report, culprit);
    guint copies = rows->finding->culprits->len;
    GString *note = g_string_append(note_on(rows, culprit), role_of(rows->finding));

    if (copies > 1)
        g_string_append_printf(note, " (1 of %u copies)", copies);
    if (blamed && blamed->raw_share > 0)
        g_string_append_printf(note, "; %s of all samples land here",
                               units_percent(blamed->raw_share).text);
    else
        g_string_append(note, "; no samples land here");
}

static bool is_landing_told(const Finding *finding, guint index)
{
    const SiteShare *landing = &g_array_index(finding->landed_on, SiteShare, index);

    return !index || landing->site == finding_culprit(finding) ||
           (index < MOST_LANDINGS && landing->share >= LEAST_PART * finding->share);
}

static void tell_landings(CodeRows *rows)
{
    const Finding *finding = rows->finding;
    guint told = 0;

    for (guint i = 0; i < MIN(finding->landed_on->len, MOST_LANDINGS); i++) {
        const SiteShare *landing = &g_array_index(finding->landed_on, SiteShare, i);

        if (landing->site != finding_culprit(finding) && is_landing_told(finding, i))
            g_string_append_printf(note_on(rows, landing->site), "%s land here%s",
                                   units_percent(landing->share).text,
                                   told++ ? "" : " because of it");
    }
}

static void tell_related(CodeRows *rows)
{
    const GArray *all = rows->finding->related;

    for (guint i = 0; i < MIN(all->len, MOST_RELATED); i++) {
        const Related *related = &g_array_index(all, Related, i);

        g_string_append(note_on(rows, related->site), words_role(related->role));
    }
}

// Says where an instruction is, if that is not where the culprit is.
static void tell_place(const CodeRows *rows, const CodeRow *row)
{
    const Profile *profile = rows->view->profile;
    const uint32_t *routine_of = rows->view->routines->of_site;
    SiteId culprit = finding_culprit(rows->finding);
    Place home = place_of(profile, culprit), place = place_of(profile, row->site);

    if (routine_of[row->site] != routine_of[culprit]) {
        g_autofree char *name = place_routine_name(profile, row->site);
        g_autofree char *short_name = name_shorten(name);

        g_string_append_printf(row->note, " (in %s)", short_name);
    } else if (place.line && place.file != home.file) {
        g_string_append_printf(row->note, " (%s:%u)", place_base_name(place.path), place.line);
    } else if (place.line && place.line != home.line) {
        g_string_append_printf(row->note, " (line %u)", place.line);
    }
}

static unsigned code_column(const Page *page)
{
    return page->columns < NARROW_PAGE ? PROSE_COLUMN : CODE_COLUMN;
}

static void add_rows(Page *page, const CodeRows *rows)
{
    unsigned notes = 0;

    for (size_t i = 0; i < rows->count; i++)
        notes = MAX(notes, code_column(page) + (unsigned)strlen(rows->all[i].code) + 2);
    notes = MIN(notes, page->columns - MIN(NOTE_COLUMNS, page->columns * 3 / 4));
    for (size_t i = 0; i < rows->count; i++) {
        page_pad(page, code_column(page));
        page_add_clipped(page, i ? STYLE_PLAIN : STYLE_BLAME, page->columns, rows->all[i].code);
        if (page->column >= notes)
            page_newline(page);
        page_pad(page, notes);
        page_add(page, STYLE_FAINT, "<- ");
        page_paragraph(page, page->column, "%s", rows->all[i].note->str);
    }
}

// Where the culprit has copies, or its samples scatter, the rows shown hold only a part of them.
static void add_other_landings(Page *page, const CodeRows *rows)
{
    const GArray *all = rows->finding->landed_on;
    double share = 0;
    guint count = 0;

    for (guint i = 0; i < all->len; i++) {
        if (!is_landing_told(rows->finding, i)) {
            share += g_array_index(all, SiteShare, i).share;
            count++;
        }
    }
    if (share > UNTOLD_PART * rows->finding->share)
        page_paragraph(page, code_column(page), "and %s land on %s other instruction%s",
                       units_percent(share).text, units_count(count).text, words_plural(count));
}

void text_add_culprit(Page *page, const View *view, const Finding *finding)
{
    g_auto(CodeRows) rows = { .view = view, .finding = finding };

    tell_culprit(&rows);
    tell_landings(&rows);
    tell_related(&rows);
    for (size_t i = 1; i < rows.count; i++)
        tell_place(&rows, &rows.all[i]);
    add_rows(page, &rows);
    add_other_landings(page, &rows);
}

void text_add_title(Page *page, const TextTitle *title)
{
    unsigned label_columns = (unsigned)strlen(title->label);

    page_add(page, STYLE_PLAIN, "%s%u. ", title->kind ? title->kind : "", title->number);
    page_add(page, STYLE_BLAME, "%s", units_percent(title->share).text);
    page_add(page, STYLE_PLAIN, "  ");
    page_add_clipped(page, STYLE_STRONG, page->columns, title->what);
    page_add(page, STYLE_FAINT, " (%s)  ", title->evidence);
    if (page->column + label_columns > page->columns) {
        page_newline(page);
        page_pad(page, PROSE_COLUMN);
    } else {
        page_pad(page, MIN(page->columns / 2, page->columns - label_columns));
    }
    page_line(page, STYLE_STRONG, "%s", title->label);
}

void text_add_aside(Page *page, const char *lead, const char *text)
{
    page_pad(page, code_column(page));
    page_add(page, STYLE_FAINT, "%s", lead);
    page_add_clipped(page, STYLE_PLAIN, page->columns, text);
    page_newline(page);
}

void text_add_source(Page *page, const Profile *profile, Place place)
{
    const char *text = place_source_text(profile, place);
    const char *problem = place_source_problem(profile, place.file);
    g_autofree char *lead =
        text ? g_strdup_printf("%u | ", place.line) : g_strconcat(problem, ": ", NULL);

    if (text || (problem && profile->run.origin != ORIGIN_LISTING))
        text_add_aside(page, lead, text ? text : place.path);
}

// Of deep inlining, the innermost call in own code and the outermost call say the most.
static void add_inlining(Page *page, const View *view, SiteId site)
{
    const Profile *profile = view->profile;
    Place place = place_of(profile, site);

    if (!place_step_out(profile, &place))
        return;
    place = view_own_place(view, site,
                           profile_frame(profile, profile_site(profile, site)->frame)->inlined_at);

    g_autofree char *label = place_label(place);
    page_paragraph(page, PROSE_COLUMN, "Inlined into %s", label);
    text_add_source(page, profile, place);
    if (place.inlined_at == NO_ID)
        return;
    while (place_step_out(profile, &place))
        continue;

    g_autofree char *outermost = place_label(place);
    page_paragraph(page, PROSE_COLUMN, "and from there into %s", outermost);
}

static void add_callers(Page *page, const View *view, const GArray *callers)
{
    const Profile *profile = view->profile;

    for (guint i = 0; i < MIN(callers->len, MOST_CALLERS); i++) {
        const SiteShare *caller = &g_array_index(callers, SiteShare, i);
        Place place =
            view_own_place(view, caller->site, profile_site(profile, caller->site)->frame);
        g_autofree char *label = place_level_label(profile, caller->site, place);

        if (i && caller->share < LEAST_PART)
            break;
        page_pad(page, PROSE_COLUMN);
        page_add(page, STYLE_PLAIN, "Called from %s", label);
        page_line(page, STYLE_FAINT, "  (%s of it)", units_percent(caller->share).text);
        text_add_source(page, profile, place);
    }
}

void text_add_labelled(Page *page, Style style, const char *label, const char *text)
{
    if (!text)
        return;
    page_pad(page, PROSE_COLUMN);
    page_add(page, style, "%s: ", label);
    page_paragraph(page, PROSE_COLUMN, "%s", text);
}

void text_add_counts(Page *page, const View *view, const Finding *finding)
{
    g_autofree char *counts = counts_describe_finding(view->report, finding);
    g_autofree char *allocation = view_allocation_words(view, finding);

    if (allocation)
        page_paragraph(page, PROSE_COLUMN, "%s", allocation);
    if (counts)
        page_paragraph(page, PROSE_COLUMN, "%s", counts);
}

void text_add_verdict(Page *page, const Experiment *saving, const char *verdict)
{
    text_add_labelled(page, STYLE_STRONG, saving ? "Measured" : "Not measured", verdict);
}

void text_add_finding(Page *page, const View *view, guint index, const char *kind)
{
    const Finding *finding = view_finding(view, index);
    SiteId culprit = finding_culprit(finding);
    g_autofree char *label = place_site_label(view->profile, culprit);
    g_autofree char *title = view_finding_title(view->report, finding);

    page_newline(page);
    text_add_title(page,
                   &(TextTitle){ kind, index + 1, finding->share, title,
                                 words_evidence(finding->evidence, confidence_with(finding->doubt)),
                                 label });
    text_add_source(page, view->profile, place_of(view->profile, culprit));
    text_add_culprit(page, view, finding);
    add_inlining(page, view, culprit);
    add_callers(page, view, finding->callers);
    page_paragraph(page, PROSE_COLUMN, "%s", finding->explanation);
    text_add_counts(page, view, finding);
    text_add_verdict(page, finding->saving, finding->verdict);
    text_add_labelled(page, STYLE_GOOD, "Try", finding->advice);
}
