// One finding of the text report.
#include "base/name.h"
#include "base/units.h"
#include "view/counts.h"
#include "view/place.h"
#include "view/text/text.h"
#include "view/words.h"

#include <inttypes.h>

#define PROSE_COLUMN 3
#define CODE_COLUMN 8
#define NOTE_COLUMNS 36
#define NARROW_PAGE 72
#define MOST_LANDINGS 3
#define MOST_RELATED 6
#define MOST_CALLERS 3
#define MOST_ROWS (1 + MOST_LANDINGS + MOST_RELATED)
#define LEAST_PART 0.1  // of its finding, for a landing or a caller after the first
#define UNTOLD_PART 0.3 // of its finding: landings left out are summed up if they hold more

// An instruction, and its part in the story.
typedef struct {
    SiteId site;
    char *code;
    GString *note;
} CodeRow;

typedef struct {
    const View *view;
    const Finding *finding;
    CodeRow rows[MOST_ROWS];
    size_t count;
} FindingText;

static void story_clear(FindingText *story)
{
    for (size_t i = 0; i < story->count; i++) {
        g_free(story->rows[i].code);
        g_string_free(story->rows[i].note, true);
    }
}
G_DEFINE_AUTO_CLEANUP_CLEAR_FUNC(FindingText, story_clear)

static char *code_of(const View *view, SiteId site)
{
    InsnText text = view_code(view, site);
    const char *code = *text.text ? text.text : "(code unavailable)";

    if (!place_has_address(view->profile, site))
        return g_strdup(code);
    return g_strdup_printf("%" PRIx64 ": %s", profile_site(view->profile, site)->elf_addr, code);
}

// The site's note, ready for one more remark.
static GString *note_on(FindingText *story, SiteId site)
{
    for (size_t i = 0; i < story->count; i++)
        if (story->rows[i].site == site)
            return g_string_append(story->rows[i].note, "; ");
    story->rows[story->count] = (CodeRow){ site, code_of(story->view, site), g_string_new(NULL) };
    return story->rows[story->count++].note;
}

static const char *role_of(const Finding *finding)
{
    return finding->acquitted ? "acquitted" : finding->share > 0 ? "the culprit" : "the suspect";
}

static void tell_culprit(FindingText *story)
{
    SiteId culprit = finding_culprit(story->finding);
    const Blamed *blamed = report_blamed(story->view->report, culprit);
    guint copies = story->finding->culprits->len;
    GString *note = g_string_append(note_on(story, culprit), role_of(story->finding));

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

static void tell_landings(FindingText *story)
{
    const Finding *finding = story->finding;
    guint told = 0;

    for (guint i = 0; i < MIN(finding->landed_on->len, MOST_LANDINGS); i++) {
        const SiteShare *landing = &g_array_index(finding->landed_on, SiteShare, i);

        if (landing->site != finding_culprit(finding) && is_landing_told(finding, i))
            g_string_append_printf(note_on(story, landing->site), "%s land here%s",
                                   units_percent(landing->share).text,
                                   told++ ? "" : " because of it");
    }
}

static void tell_related(FindingText *story)
{
    const GArray *all = story->finding->related;

    for (guint i = 0; i < MIN(all->len, MOST_RELATED); i++) {
        const Related *related = &g_array_index(all, Related, i);

        g_string_append(note_on(story, related->site), words_role(related->role));
    }
}

// Says where an instruction is, if that is not where the culprit is.
static void tell_place(const FindingText *story, const CodeRow *row)
{
    const Profile *profile = story->view->profile;
    const uint32_t *routine_of = story->view->routines->of_site;
    SiteId culprit = finding_culprit(story->finding);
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

static void add_rows(Page *page, const FindingText *story)
{
    unsigned notes = 0;

    for (size_t i = 0; i < story->count; i++)
        notes = MAX(notes, code_column(page) + (unsigned)strlen(story->rows[i].code) + 2);
    notes = MIN(notes, page->columns - MIN(NOTE_COLUMNS, page->columns * 3 / 4));
    for (size_t i = 0; i < story->count; i++) {
        page_pad(page, code_column(page));
        page_add_clipped(page, i ? STYLE_PLAIN : STYLE_BLAME, page->columns, story->rows[i].code);
        if (page->column >= notes)
            page_newline(page);
        page_pad(page, notes);
        page_add(page, STYLE_FAINT, "<- ");
        page_paragraph(page, page->column, "%s", story->rows[i].note->str);
    }
}

// Where the culprit has copies, or its samples scatter, the rows shown hold only a part of them.
static void add_other_landings(Page *page, const FindingText *story)
{
    const GArray *all = story->finding->landed_on;
    double share = 0;
    guint count = 0;

    for (guint i = 0; i < all->len; i++) {
        if (!is_landing_told(story->finding, i)) {
            share += g_array_index(all, SiteShare, i).share;
            count++;
        }
    }
    if (share > UNTOLD_PART * story->finding->share)
        page_paragraph(page, code_column(page), "and %s land on %s other instruction%s",
                       units_percent(share).text, units_count(count).text, words_plural(count));
}

static void add_story(Page *page, const View *view, const Finding *finding)
{
    g_auto(FindingText) story = { .view = view, .finding = finding };

    tell_culprit(&story);
    tell_landings(&story);
    tell_related(&story);
    for (size_t i = 1; i < story.count; i++)
        tell_place(&story, &story.rows[i]);
    add_rows(page, &story);
    add_other_landings(page, &story);
}

static void add_title(Page *page, const View *view, guint index)
{
    const Finding *finding = view_finding(view, index);
    g_autofree char *label = place_site_label(view->profile, finding_culprit(finding));

    page_add(page, STYLE_PLAIN, "%u. ", index + 1);
    page_add(page, STYLE_BLAME, "%s", units_percent(finding->share).text);
    page_add(page, STYLE_STRONG, "  %s", cause_title(finding->cause));
    page_add(page, STYLE_FAINT, " (%s)  ", evidence_id(finding->evidence));
    if (page->column + strlen(label) > page->columns) {
        page_newline(page);
        page_pad(page, PROSE_COLUMN);
    } else {
        page_pad(page, MIN(page->columns / 2, page->columns - (unsigned)strlen(label)));
    }
    page_line(page, STYLE_STRONG, "%s", label);
}

static void add_aside(Page *page, const char *lead, const char *text)
{
    page_pad(page, code_column(page));
    page_add(page, STYLE_FAINT, "%s", lead);
    page_add_clipped(page, STYLE_PLAIN, page->columns, text);
    page_newline(page);
}

static void add_source(Page *page, const Profile *profile, Place place)
{
    const char *text = place_source_text(profile, place);
    const char *problem = place_source_problem(profile, place.file);
    g_autofree char *lead =
        text ? g_strdup_printf("%u | ", place.line) : g_strconcat(problem, ": ", NULL);

    if (text || (problem && profile->run.origin != ORIGIN_LISTING))
        add_aside(page, lead, text ? text : place.path);
}

// Of deep inlining, the nearest call in the program's own code and the outermost say the most.
static void add_inlining(Page *page, const Profile *profile, Place place)
{
    if (!place_step_out(profile, &place))
        return;
    place = place_in_own_code(profile, place);

    g_autofree char *label = place_label(place);
    page_paragraph(page, PROSE_COLUMN, "Inlined into %s", label);
    add_source(page, profile, place);
    if (place.inlined_at == NO_ID)
        return;
    while (place_step_out(profile, &place))
        continue;

    g_autofree char *outermost = place_label(place);
    page_paragraph(page, PROSE_COLUMN, "and from there into %s", outermost);
}

static void add_callers(Page *page, const Profile *profile, const GArray *callers)
{
    for (guint i = 0; i < MIN(callers->len, MOST_CALLERS); i++) {
        const SiteShare *caller = &g_array_index(callers, SiteShare, i);
        Place place = place_in_own_code(profile, place_of(profile, caller->site));
        g_autofree char *label = place_level_label(profile, caller->site, place);

        if (i && caller->share < LEAST_PART)
            break;
        page_pad(page, PROSE_COLUMN);
        page_add(page, STYLE_PLAIN, "Called from %s", label);
        page_line(page, STYLE_FAINT, "  (%s of it)", units_percent(caller->share).text);
        add_source(page, profile, place);
    }
}

static void add_labelled(Page *page, Style style, const char *label, const char *text)
{
    if (!text)
        return;
    page_pad(page, PROSE_COLUMN);
    page_add(page, style, "%s: ", label);
    page_paragraph(page, PROSE_COLUMN, "%s", text);
}

void text_add_finding(Page *page, const View *view, guint index)
{
    const Finding *finding = view_finding(view, index);
    Place place = place_of(view->profile, finding_culprit(finding));
    g_autofree char *counts = counts_describe_finding(view->report, finding);

    page_newline(page);
    add_title(page, view, index);
    add_source(page, view->profile, place);
    add_story(page, view, finding);
    add_inlining(page, view->profile, place);
    add_callers(page, view->profile, finding->callers);
    page_paragraph(page, PROSE_COLUMN, "%s", finding->explanation);
    if (counts)
        page_paragraph(page, PROSE_COLUMN, "%s", counts);
    add_labelled(page, STYLE_STRONG, finding->saving ? "Measured" : "Not measured",
                 finding->verdict);
    add_labelled(page, STYLE_GOOD, "Try", finding->advice);
}
