// The counts in the text report, but for its tables.
#include "view/text/counts.h"
#include "report/shares.h"
#include "view/words.h"

#include <math.h>

#define LEAST_SHARE 0.01 // of the faults or system calls

enum { INDENT = 4, MOST_TOUCHED = 6, DEFAULT_SITES = 5 };

static void append_touched(GString *text, const GArray *all, bool stores)
{
    guint count = 0;

    for (guint i = 0; i < all->len; i++) {
        const Touched *touched = &g_array_index(all, Touched, i);
        g_autofree char *label = counts_touched_label(touched);

        if (!(stores ? touched->stores : touched->loads) || count++ >= MOST_TOUCHED)
            continue;
        g_string_append_printf(text, "%s%s", count > 1 ? ", " : "", label);
        if (touched->bytes && touched->kind != REGION_STACK)
            g_string_append_printf(text, " (%s)", units_bytes((double)touched->bytes).text);
    }
    if (count > MOST_TOUCHED)
        g_string_append_printf(text, " and %u more", count - MOST_TOUCHED);
    else if (count < 2)
        g_string_append(text, count ? " only" : "nothing");
}

static void add_touched(Page *page, const GArray *all)
{
    g_autoptr(GString) text = g_string_new("In trace windows it read ");

    append_touched(text, all, false);
    g_string_append(text, "; it wrote ");
    append_touched(text, all, true);
    page_paragraph(page, INDENT, "%s.", text->str);
}

static void add_iterations(Page *page, const Counted *counted, const CountedLoop *loop)
{
    double iterations = (double)MAX(loop->iterations, 1);
    TimeText time = counts_time(counted, loop->share, loop->iterations);
    g_autoptr(GString) text = g_string_new(NULL);

    g_string_printf(text, "%s iteration%s in %s entr%s. Each:", units_count(loop->iterations).text,
                    words_plural(loop->iterations), units_count(loop->entries).text,
                    loop->entries == 1 ? "y" : "ies");
    for (WorkKind kind = WORK_INSTRUCTIONS; kind <= WORK_STORES; kind++) {
        Quantity each = counts_figure((double)loop->work.of[kind] / iterations);
        const char *title = work_title(kind);

        g_string_append_printf(text, "%s %s %.*s", kind ? "," : "", each.text,
                               (int)strlen(title) - g_str_equal(each.text, "1"), title);
    }
    if (*time.text)
        g_string_append_printf(text, ", %s", time.text);
    if (isfinite(counted_ipc(counted, loop)))
        g_string_append_printf(text, "; %s instructions a cycle",
                               counts_figure(counted_ipc(counted, loop)).text);
    page_paragraph(page, INDENT, "%s.", text->str);
}

static void add_loop(Page *page, const View *view, LoopId id)
{
    const Counted *counted = view->report->counted;
    const CountedLoop *loop = &counted->of_loop[id];
    const Loop *code = loops_get(counted->loops, id);
    g_autofree char *label = view_loop_label(view, code);
    const char *source = place_source_text(view->profile, view_loop_place(view, code));

    page_pad(page, 2);
    if (!report_only_counts(view->report))
        page_add(page, STYLE_BLAME, "%s  ", units_percent(loop->share).text);
    page_add(page, STYLE_PLAIN, "%s", label);
    if (source) {
        page_add(page, STYLE_PLAIN, "  ");
        page_add_if_room(page, STYLE_FAINT, source);
    }
    page_newline(page);
    add_iterations(page, counted, loop);
    if (loop->touched)
        add_touched(page, loop->touched);
}

static void add_loops(Page *page, const View *view)
{
    const Counted *counted = view->report->counted;
    guint shown = 0;

    for (guint i = 0; i < counted->hot_loops->len; i++) {
        LoopId id = g_array_index(counted->hot_loops, LoopId, i);

        if (!view->chosen_sites[loops_get(counted->loops, id)->last])
            continue;
        if (!shown++) {
            page_newline(page);
            page_line(page, STYLE_STRONG, "Hot loops, without the functions that they call");
        }
        add_loop(page, view, id);
    }
}

static int by_share(gconstpointer a, gconstpointer b)
{
    return compare_shares(((const SiteShare *)a)->share, ((const SiteShare *)b)->share);
}

// SiteShare: the instructions that have much of one kind of work, most first.
static GArray *leading_sites(const View *view, WorkKind kind)
{
    const Counted *counted = view->report->counted;
    GArray *sites = g_array_new(false, false, sizeof(SiteShare));
    double least = view->options.top || view->options.function ? 0 : LEAST_SHARE;

    for (SiteId site = 0; site < view->profile->sites->len; site++) {
        SiteShare entry = { site, (double)counted->of_site[site].of[kind] /
                                      (double)counted->total.of[kind] };

        if (view->chosen_sites[site] && entry.share > least)
            g_array_append_val(sites, entry);
    }
    g_array_sort(sites, by_share);
    return g_array_set_size(sites,
                            MIN(sites->len, view->options.top ? view->options.top : DEFAULT_SITES));
}

// A library's debug information names the macro or inner wrapper that holds an instruction, such as
// __brk_call. Its symbol is the name that the program called.
static char *label_site(const View *view, SiteId site)
{
    const Object *object = place_object(view->profile, site);
    const char *name = profile_function_name(view->profile, site);

    if (!name || object->kind != OBJECT_FILE || !strstr(place_base_name(object->path), ".so"))
        return place_site_label(view->profile, site);
    return place_level_label(view->profile, site, (Place){ .function = name });
}

static void add_sites(Page *page, const View *view, WorkKind kind, const char *title)
{
    enum { CODE_COLUMNS = 34 };
    const Counted *counted = view->report->counted;
    g_autoptr(GArray) sites = leading_sites(view, kind);
    int width = (int)strlen(units_count(counted->total.of[kind]).text) + 2;

    page_newline(page);
    page_line(page, STYLE_STRONG, "%s: %s", title, units_count(counted->total.of[kind]).text);
    for (guint i = 0; i < sites->len; i++) {
        SiteId site = g_array_index(sites, SiteShare, i).site;
        g_autofree char *label = label_site(view, site);

        page_add(page, STYLE_PLAIN, "%*s  ", width,
                 units_count(counted->of_site[site].of[kind]).text);
        if (kind == WORK_FAULTS)
            page_add(page, STYLE_PLAIN, "%-*s  ", CODE_COLUMNS, view_code(view, site).text);
        page_line(page, STYLE_PLAIN, "%s", label);
    }
}

static void add_faults(Page *page, const View *view)
{
    if (counted_knows(view->report, WORK_FAULTS)) {
        add_sites(page, view, WORK_FAULTS, "Page faults");
        return;
    }
    page_newline(page);
    page_paragraph(page, 0,
                   "Page faults: %s, with those that counting caused. Finding their instructions "
                   "needs perf events: see 'unskid doctor'.",
                   units_count(view->profile->counting.kernel_faults).text);
}

void counts_add_text(Page *page, const View *view)
{
    if (!view->report->counted)
        return;
    add_loops(page, view);
    if (report_only_counts(view->report)) {
        add_faults(page, view);
        add_sites(page, view, WORK_SYSCALLS, "System calls");
    }
    if (report_only_counts(view->report) || view->report->counted->reconciled->len)
        counts_add_ledger(page, view);
    counts_add_observed(page, view);
}
