// One row for each instruction, most blamed first, or for each hotspot or row of a roll-up.
#include "report/shares.h"
#include "view/counts.h"
#include "view/hotspot.h"
#include "view/place.h"
#include "view/row.h"
#include "view/view.h"

#include <csv.h>
#include <inttypes.h>
#include <math.h>

// A spreadsheet would run a cell that starts with one of these, but not behind an apostrophe.
#define FORMULA_STARTS "=+-@"

// Each of these adds a cell and its comma. What is unknown stays empty.
static void add_text(GString *out, const char *text)
{
    if (text && *text) {
        g_autofree char *printable = page_printable(text);
        char first = printable[strspn(printable, " ")];
        g_autofree char *cell =
            g_strconcat(first && strchr(FORMULA_STARTS, first) ? "'" : "", printable, NULL);
        size_t start = out->len, size = csv_write(NULL, 0, cell, strlen(cell));

        csv_write(g_string_set_size(out, start + size)->str + start, size, cell, strlen(cell));
    }
    g_string_append_c(out, ',');
}

static void add_number(GString *out, bool known, double number)
{
    if (known)
        g_string_append_printf(out, "%.9g", number);
    g_string_append_c(out, ',');
}

static void add_integer(GString *out, bool known, uint64_t number)
{
    if (known)
        g_string_append_printf(out, "%" PRIu64, number);
    g_string_append_c(out, ',');
}

static void end_row(GString *out)
{
    out->str[out->len - 1] = '\n';
}

static void add_site(GString *out, const View *view, SiteId site)
{
    const Profile *profile = view->profile;
    const ListingRow *row = profile_listing_row(profile, site);
    Place place = place_of(profile, site);

    add_text(out, place_object(profile, site)->path);
    if (place_has_address(profile, site))
        g_string_append_printf(out, "0x%" PRIx64, profile_site(profile, site)->elf_addr);
    g_string_append_c(out, ',');
    add_text(out, profile_site_text(profile, site, view->options.syntax).text);
    add_text(out, profile_function_name(profile, site));
    add_text(out, place.function);
    add_text(out, place.path);
    add_integer(out, place.line, place.line);
    add_text(out, place_source_text(profile, place));
    add_integer(out, row, row ? row->line : 0);
}

static void add_saving(GString *out, const Experiment *saving)
{
    add_number(out, saving, saving ? saving->low : 0);
    add_number(out, saving, saving ? saving->high : 0);
    add_text(out, saving ? experiment_variant(saving) : NULL);
}

// The columns of counts are there only if there are counts.
static void add_work_titles(GString *out, const View *view, const char *more)
{
    for (WorkKind kind = 0; view->report->counted && kind < WORK_SHOWN; kind++)
        g_string_append_printf(out, ",%s", work_id(kind));
    g_string_append_printf(out, "%s\n", view->report->counted ? more : "");
}

static void add_work(GString *out, const Report *report, bool known, const Work *work)
{
    for (WorkKind kind = 0; kind < WORK_SHOWN; kind++)
        add_integer(out, known && counted_knows(report, kind), work->of[kind]);
}

static void add_times(GString *out, const Counted *counted, double share, uint64_t times)
{
    double ns = counted_each(counted->ns, share, times);
    double cycles = counted_each(counted->cycles, share, times);

    add_number(out, isfinite(ns), ns);
    add_number(out, isfinite(cycles), cycles);
}

static void add_site_counts(GString *out, const Report *report, const Blamed *blamed)
{
    const Work *work = &report->counted->of_site[blamed->site];

    add_work(out, report, true, work);
    add_times(out, report->counted, blamed->share, work->of[WORK_INSTRUCTIONS]);
}

static void add_row_counts(GString *out, const View *view, const RollupRow *row)
{
    const Counted *counted = view->report->counted;

    add_work(out, view->report, rollup_has_work(view->options.by), &row->work);
    if (view->options.by != ROLLUP_LOOP)
        return;
    const CountedLoop *loop = &counted->of_loop[row->key];
    add_integer(out, true, loop->entries);
    add_integer(out, true, loop->iterations);
    add_times(out, counted, loop->share, loop->iterations);
    add_number(out, isfinite(counted_ipc(counted, loop)), counted_ipc(counted, loop));
}

static void add_instruction(GString *out, const View *view, const Blamed *blamed)
{
    const Finding *finding = blamed->finding == NO_ID ? NULL : view_finding(view, blamed->finding);

    add_number(out, true, blamed->share);
    add_number(out, true, blamed->raw_share);
    add_text(out, blamed->share > 0 ? cause_id(blamed->cause) : NULL);
    add_text(out, finding ? evidence_id(finding->evidence) : NULL);
    add_integer(out, finding, (uint64_t)blamed->finding + 1);
    add_site(out, view, blamed->site);
    add_saving(out, finding ? finding->saving : NULL);
    if (view->report->counted)
        add_site_counts(out, view->report, blamed);
    end_row(out);
}

static int compare_blamed(gconstpointer a, gconstpointer b, gpointer report)
{
    return compare_shares(counts_site_heat(report, a), counts_site_heat(report, b));
}

static void write_instructions(GString *out, const View *view)
{
    g_autoptr(GArray) chosen = view_instructions(view);
    guint count = view->options.top ? MIN(view->options.top, chosen->len) : chosen->len;

    g_array_sort_with_data(chosen, compare_blamed, (gpointer)view->report);
    g_string_append(out, "share,raw_share,cause,evidence,finding,object,address,text,symbol,"
                         "function,file,line,source,listing_line,saving_low,saving_high,variant");
    add_work_titles(out, view, ",ns_per_execution,cycles_per_execution");
    for (guint i = 0; i < count; i++)
        add_instruction(out, view, &g_array_index(chosen, Blamed, i));
}

static void add_data(GString *out, const DataName *name)
{
    add_text(out, name ? name->type : NULL);
    add_text(out, name ? name->field : NULL);
    add_integer(out, name, name ? name->offset : 0);
    add_integer(out, name, name ? name->size : 0);
}

static void add_rollup_row(GString *out, const View *view, const RollupRow *row)
{
    RollupKind kind = view->options.by;
    g_autofree char *label = view_row_label(view, kind, row);
    Place place = view_row_place(view, kind, row);

    add_number(out, true, row->share);
    add_number(out, kind != ROLLUP_CAUSE, row->raw_share);
    add_text(out, row->share > 0 ? cause_id(cause_largest(row->cause_shares)) : NULL);
    add_text(out, label);
    add_text(out, view_row_object(view, kind, row));
    add_text(out, place.path);
    add_integer(out, place.line, place.line);
    if (kind == ROLLUP_DATA)
        add_data(out, view->report->data_names->of_site[row->site]);
    if (view->report->counted)
        add_row_counts(out, view, row);
    end_row(out);
}

static void write_rollup(GString *out, const View *view)
{
    g_autoptr(GArray) rows = view_top_rows(view);

    g_string_append(out, "share,raw_share,cause,name,object,file,line");
    if (view->options.by == ROLLUP_DATA)
        g_string_append(out, ",type,field,offset,size");
    add_work_titles(
        out, view,
        view->options.by != ROLLUP_LOOP
            ? ""
            : ",entries,iterations,ns_per_iteration,cycles_per_iteration,instructions_per_cycle");
    for (guint i = 0; i < rows->len; i++)
        add_rollup_row(out, view, &g_array_index(rows, RollupRow, i));
}

static void add_hotspot(GString *out, const View *view, const Hotspot *hotspot)
{
    g_autofree char *label = view_hotspot_label(view, hotspot);
    Place place = view_hotspot_place(view, hotspot);

    add_number(out, true, hotspot->share);
    add_text(out, cause_id(hotspot->cause));
    add_text(out, pattern_id(hotspot->pattern));
    add_text(out, evidence_id(hotspot->evidence));
    add_text(out, label);
    add_text(out, place_object(view->profile, hotspot->level.site)->path);
    add_text(out, place.function);
    add_text(out, place.path);
    add_integer(out, place.line, place.line);
    add_text(out, place_source_text(view->profile, place));
    add_integer(out, true, (uint64_t)hotspot_part(hotspot, 0)->finding + 1);
    add_text(out, hotspot->explanation);
    add_text(out, hotspot->advice);
    end_row(out);
}

static void write_hotspots(GString *out, const View *view)
{
    g_autoptr(GArray) chosen = view_hotspots(view);

    g_string_append(out, "share,cause,pattern,evidence,name,object,function,file,line,source,"
                         "finding,explanation,advice\n");
    for (guint i = 0; i < chosen->len; i++)
        add_hotspot(out, view, view_hotspot(view, g_array_index(chosen, guint, i)));
}

void csv_write_table(const View *view, GString *out)
{
    if (view->options.rolls_up)
        write_rollup(out, view);
    else if (view->options.subject == SUBJECT_HOTSPOTS)
        write_hotspots(out, view);
    else
        write_instructions(out, view);
}
