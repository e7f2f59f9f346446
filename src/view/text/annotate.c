// The code of the hottest functions, with raw share beside blame.
#include "base/units.h"
#include "view/counts.h"
#include "view/data.h"
#include "view/place.h"
#include "view/text/text.h"
#include "view/words.h"

#include <inttypes.h>
#include <stdio.h>

#define DEFAULT_TOP 5
#define LEAST_DEFAULT_SHARE 0.01
#define WARM_SHARE 0.001  // a colder instruction may be folded away
#define HOT_SHARE 0.005   // a hotter one has its cause beside it
#define DUST_SHARE 0.0005 // a colder one's figures are left blank,
#define DUST_PART 0.005   // unless they are so much of its function's
#define CONTEXT 3
#define LEAST_FOLD 4
#define WHOLE_LOOP 64 // a warm loop of at most so many instructions is never folded
#define MOST_BARS 4
#define SHARE_COLUMNS 14
#define EXECUTIONS_TITLE "executions"
#define CODE_COLUMNS 38

// One function on its way to the page.
typedef struct {
    Page *page;
    const View *view;
    const Routine *routine;
    bool *shown;
    double least_share; // that is printed
    unsigned bars;      // columns for the marks of loops
    unsigned margin;    // columns for the shares and executions
    int address_digits; // 0 if there are no addresses
    Place last_place;
} Annotation;

static bool is_warm(const View *view, SiteId site)
{
    const Blamed *blamed = report_blamed(view->report, site);

    return blamed && MAX(counts_site_heat(view->report, blamed), blamed->raw_share) >= WARM_SHARE;
}

static void show_around(Annotation *sheet, uint32_t at)
{
    const View *view = sheet->view;
    LoopId id = view_loops(view)->of_site[sheet->routine->sites[at]];
    uint32_t from = at - MIN(at, CONTEXT), to = MIN(at + CONTEXT, sheet->routine->count - 1);

    if (id != NO_ID) {
        uint32_t first = view->routines->position[loops_get(view_loops(view), id)->first];
        uint32_t last = view->routines->position[loops_get(view_loops(view), id)->last];

        if (last - first < WHOLE_LOOP) {
            from = MIN(from, first);
            to = MAX(to, last);
        }
    }
    memset(sheet->shown + from, true, to - from + 1);
}

// A function that was asked for by name, and a listing, are shown whole.
static void choose_rows(Annotation *sheet)
{
    const View *view = sheet->view;
    bool whole = view->options.function || view->profile->run.origin == ORIGIN_LISTING;

    for (uint32_t at = 0; at < sheet->routine->count; at++) {
        SiteId site = sheet->routine->sites[at];
        LoopId loop = view_loops(view)->of_site[site];

        if (whole)
            sheet->shown[at] = view->chosen_sites[site];
        else if (is_warm(view, site))
            show_around(sheet, at);
        if (loop != NO_ID)
            sheet->bars = CLAMP(loops_get(view_loops(view), loop)->depth, sheet->bars, MOST_BARS);
        if (place_has_address(view->profile, site))
            sheet->address_digits =
                snprintf(NULL, 0, "%" PRIx64, profile_site(view->profile, site)->elf_addr);
    }
}

static int executions_width(const Report *report)
{
    Quantity most = units_count(report->counted->total.of[WORK_INSTRUCTIONS]);

    return (int)MAX(strlen(most.text), strlen(EXECUTIONS_TITLE));
}

static void add_executions(const Annotation *sheet, uint32_t from, uint32_t to)
{
    const Report *report = sheet->view->report;
    uint64_t sum = 0;

    for (uint32_t at = from; report->counted && at < to; at++)
        sum += report->counted->of_site[sheet->routine->sites[at]].of[WORK_INSTRUCTIONS];
    if (!sum)
        return;
    page_pad(sheet->page, sheet->margin - 1 - (unsigned)strlen(units_count(sum).text));
    page_add(sheet->page, STYLE_PLAIN, "%s", units_count(sum).text);
}

static void add_shares(const Annotation *sheet, double raw_share, double share)
{
    Page *page = sheet->page;

    if (raw_share <= 0 && share <= 0)
        return;
    page_add(page, STYLE_RAW, "%6s ",
             raw_share > sheet->least_share ? units_percent(raw_share).text : "");
    page_add(page, share >= HOT_SHARE ? STYLE_BLAME : STYLE_PLAIN, "%6s ",
             share > sheet->least_share ? units_percent(share).text : "");
}

// A bar for each loop around the site, with corners where the loop starts and ends.
static void add_bars(const Annotation *sheet, SiteId site, bool is_source)
{
    const Loops *loops = view_loops(sheet->view);
    char bars[MOST_BARS + 1] = "";

    memset(bars, ' ', sheet->bars);
    for (LoopId id = loops->of_site[site]; id != NO_ID; id = loops_get(loops, id)->parent) {
        const Loop *loop = loops_get(loops, id);

        if (loop->depth > sheet->bars)
            continue;
        if (site == loop->first)
            bars[loop->depth - 1] = is_source ? ' ' : '/';
        else
            bars[loop->depth - 1] = site == loop->last && !is_source ? '\\' : '|';
    }
    page_pad(sheet->page, sheet->margin);
    page_add(sheet->page, STYLE_FAINT, "%s ", bars);
}

static void add_source(Annotation *sheet, SiteId site)
{
    Place place = place_of(sheet->view->profile, site), last = sheet->last_place;
    const char *text = place_source_text(sheet->view->profile, place);
    const char *problem = place_source_problem(sheet->view->profile, place.file);
    Page *page = sheet->page;

    if (!place.line || (place.file == last.file && place.line == last.line))
        return;
    add_bars(sheet, site, true);
    page_add(page, STYLE_FAINT, "%s:%u  ", place_base_name(place.path), place.line);
    if (text)
        page_add_clipped(page, STYLE_GOOD, page->columns, text);
    else if (problem && place.file != last.file)
        page_add_if_room(page, STYLE_WARNING, problem);
    page_newline(page);
    sheet->last_place = place;
}

// Returns whether it had room to name the data too.
static bool add_cause(Page *page, unsigned column, const Blamed *blamed, const char *data)
{
    g_autoptr(GString) note = g_string_new("  <- ");

    g_string_append(note, cause_title(blamed->cause));
    if (blamed->finding != NO_ID)
        g_string_append_printf(note, " (#%u)", blamed->finding + 1);

    bool has_room = data && page->column + note->len + strlen(data) + 2 <= page->columns;
    if (has_room)
        g_string_append_printf(note, ", %s", data);
    page_pad(page, MIN(column, page->columns - MIN(page->columns, (unsigned)note->len)));
    page_add_if_room(page, STYLE_BLAME, note->str);
    return has_room;
}

// It takes a line of its own where a cause has left no room.
static void add_note(Page *page, unsigned column, const char *note)
{
    if (!note)
        return;
    unsigned width = (unsigned)strlen(note) + 2;
    if (page->column + width > page->columns)
        page_newline(page);
    page_pad(page, MIN(column, page->columns - MIN(page->columns, width)));
    page_add(page, STYLE_FAINT, "  ");
    page_add_clipped(page, STYLE_FAINT, page->columns, note);
}

static void add_instruction(Annotation *sheet, SiteId site)
{
    const View *view = sheet->view;
    const Blamed *blamed = report_blamed(view->report, site);
    InsnText text = view_code(view, site);
    g_autofree char *data = view_data_title(view->report, site);
    g_autofree char *counts = counts_describe_site(view->report, blamed);
    Page *page = sheet->page;

    add_source(sheet, site);
    if (blamed)
        add_shares(sheet, blamed->raw_share, blamed->share);
    add_executions(sheet, view->routines->position[site], view->routines->position[site] + 1);
    add_bars(sheet, site, false);

    unsigned code_column = page->column + (unsigned)sheet->address_digits + 4;
    if (place_has_address(view->profile, site))
        page_add(page, STYLE_FAINT, "  %*" PRIx64 ":", sheet->address_digits,
                 profile_site(view->profile, site)->elf_addr);
    page_pad(page, code_column);
    page_add_clipped(page, STYLE_PLAIN, page->columns, *text.text ? text.text : "?");
    if (!blamed || blamed->share < HOT_SHARE ||
        !add_cause(page, code_column + CODE_COLUMNS, blamed, data))
        add_note(page, code_column + CODE_COLUMNS, data);
    add_note(page, code_column + CODE_COLUMNS, counts);
    page_newline(page);
}

static void add_fold(Annotation *sheet, uint32_t from, uint32_t to)
{
    double raw_share = 0, share = 0;

    for (uint32_t at = from; at < to; at++) {
        const Blamed *blamed = report_blamed(sheet->view->report, sheet->routine->sites[at]);

        raw_share += blamed ? blamed->raw_share : 0;
        share += blamed ? blamed->share : 0;
    }
    add_shares(sheet, raw_share, share);
    add_executions(sheet, from, to);
    page_pad(sheet->page, sheet->margin + sheet->bars + 1);
    page_line(sheet->page, STYLE_FAINT, "... %s instructions", units_count(to - from).text);
    sheet->last_place.line = 0;
}

static void add_rows(Annotation *sheet)
{
    for (uint32_t at = 0, end; at < sheet->routine->count; at = end) {
        for (end = at; end < sheet->routine->count && sheet->shown[end] == sheet->shown[at];)
            end++;
        if (!sheet->shown[at] && end - at >= LEAST_FOLD)
            add_fold(sheet, at, end);
        else
            for (; at < end; at++)
                add_instruction(sheet, sheet->routine->sites[at]);
    }
}

static void add_title(Page *page, const View *view, const RollupRow *row)
{
    const Object *object = place_object(view->profile, row->site);
    g_autofree char *name = place_routine_label(view->profile, row->site);

    page_newline(page);
    page_add(page, STYLE_STRONG, "%s", name);
    if (object->path && profile_function_name(view->profile, row->site))
        page_add(page, STYLE_PLAIN, " in %s", place_base_name(object->path));
    page_add(page, STYLE_PLAIN, ": ");
    if (report_only_counts(view->report))
        page_paragraph(page, 0, "%s of the instructions executed",
                       units_percent(counts_heat(view->report, 0, &row->work)).text);
    else
        page_paragraph(page, 0, "%s of the blame, %s of the samples",
                       units_percent(row->share).text, units_percent(row->raw_share).text);
    if (object->problem)
        page_paragraph(page, 2, "Its code is unavailable: %s.", object->problem);
}

static void add_column_titles(Annotation *sheet)
{
    const Report *report = sheet->view->report;

    if (!report_only_counts(report)) {
        page_add(sheet->page, STYLE_FAINT, "   raw  blame");
        sheet->margin = SHARE_COLUMNS;
    }
    if (report->counted) {
        sheet->margin += (unsigned)executions_width(report) + 2;
        page_pad(sheet->page, sheet->margin - (unsigned)sizeof EXECUTIONS_TITLE);
        page_add(sheet->page, STYLE_FAINT, EXECUTIONS_TITLE);
    }
    page_newline(sheet->page);
}

static void add_function(Page *page, const View *view, const RollupRow *row)
{
    const Routine *routine = routines_get(view->routines, (uint32_t)row->key);
    g_autofree bool *shown = g_new0(bool, routine->count);
    Annotation sheet = { page,
                         view,
                         routine,
                         shown,
                         MIN(DUST_SHARE, DUST_PART * MAX(row->share, row->raw_share)),
                         .last_place = { .file = NO_ID } };

    add_title(page, view, row);
    if (place_object(view->profile, row->site)->problem)
        return;
    add_column_titles(&sheet);
    choose_rows(&sheet);
    add_rows(&sheet);
}

static guint count_shown(const View *view, const GArray *rows)
{
    guint shown = MIN(rows->len, view->options.top ? view->options.top : DEFAULT_TOP);

    if (view->options.top || view->options.function)
        return view->options.top ? shown : rows->len;
    for (; shown > 1; shown--) {
        const RollupRow *last = &g_array_index(rows, RollupRow, shown - 1);

        if (counts_heat(view->report, last->share, &last->work) >= LEAST_DEFAULT_SHARE)
            break;
    }
    return shown;
}

void annotate_write(const View *view, GString *out)
{
    Page page = page_on(out, view->options.display);
    g_autoptr(GArray) rows = view_rollup(view, ROLLUP_FUNCTION);
    guint shown = count_shown(view, rows), others = rows->len - shown;

    text_add_heading(&page, view->report);
    for (guint i = 0; i < shown; i++)
        add_function(&page, view, &g_array_index(rows, RollupRow, i));
    if (others || !shown)
        page_newline(&page);
    if (others)
        page_paragraph(&page, 0, "%s other function%s: --top N or --function NAME shows more.",
                       units_count(others).text, words_plural(others));
    else if (!shown)
        page_line(&page, STYLE_PLAIN, "No samples%s.", view->options.function ? " there" : "");
    text_add_warnings(&page, view->report->warnings);
}
