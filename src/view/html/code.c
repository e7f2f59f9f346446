// The code in the HTML report.
#include "base/name.h"
#include "view/counts.h"
#include "view/html/html.h"
#include "view/place.h"
#include "view/words.h"

#include <inttypes.h>
#include <math.h>

// Past the first size, functions keep only their sampled instructions; past the second, none.
#define WHOLE_CODE_BYTES 2500000
#define ALL_CODE_BYTES 3500000
#define TIMED_SHARE 0.002 // a hotter instruction has the time of one execution beside it
#define SHARE_STEPS 1e6

typedef struct {
    const View *view;
    json_object *rows, *places, *loops;
    GHashTable *place_of_frame, *number_of_loop; // indexes into those, + 1
} CodeSheet;

json_object *html_share(double share)
{
    return json_number(share > 0 ? fmax(round(share * SHARE_STEPS), 1) / SHARE_STEPS : 0);
}

json_object *html_weight(const Report *report, double share, const Work *work)
{
    return html_share(counts_heat(report, share, work));
}

static json_object *place_json(CodeSheet *sheet, FrameId frame)
{
    const Profile *profile = sheet->view->profile;
    Place place = place_of_frame(profile, frame);
    json_object *json = json_object_new_array();
    const char *text = place_source_text(profile, place);

    json_object_array_add(
        json, json_owned_text(g_strdup_printf("%s:%u", place_base_name(place.path), place.line)));
    json_object_array_add(json, json_text(text));
    json_object_array_add(json, json_text(text ? NULL : place_source_problem(profile, place.file)));
    if (place.inlined_at != NO_ID && place.function)
        json_object_array_add(json, json_owned_text(name_shorten(place.function)));
    return json;
}

// The index of the id's entry in `table`, which `describe` makes on first use; null for NO_ID.
static json_object *index_json(CodeSheet *sheet, json_object *table, GHashTable *numbers,
                               uint32_t id, json_object *(*describe)(CodeSheet *, uint32_t))
{
    gsize number = GPOINTER_TO_SIZE(g_hash_table_lookup(numbers, GUINT_TO_POINTER(id)));

    if (id == NO_ID)
        return NULL;
    if (!number) {
        json_object_array_add(table, describe(sheet, id));
        number = json_object_array_length(table);
        g_hash_table_insert(numbers, GUINT_TO_POINTER(id), GSIZE_TO_POINTER(number));
    }
    return json_count(number - 1);
}

static json_object *loop_json(CodeSheet *sheet, LoopId id)
{
    const Loop *loop = loops_get(view_loops(sheet->view), id);
    json_object *json = json_object_new_object();

    json_put(json, "parent",
             index_json(sheet, sheet->loops, sheet->number_of_loop, loop->parent, loop_json));
    json_put(json, "first", json_count(loop->first));
    json_put(json, "last", json_count(loop->last));
    json_put(json, "depth", json_count(loop->depth));
    json_put(json, "size", json_count(loop->size));
    json_put(json, "counts", json_owned_text(words_iterations(sheet->view->report, id)));
    return json;
}

static void add_counts(json_object *row, const Counted *counted, const Blamed *blamed)
{
    uint64_t executions = counted->of_site[blamed->site].of[WORK_INSTRUCTIONS];
    TimeText time = counts_time(counted, blamed->share, executions);

    json_object_array_add(row, json_count(executions));
    if (blamed->share >= TIMED_SHARE && *time.text)
        json_object_array_add(row, json_text(time.text));
}

static void add_blame(json_object *row, const Report *report, const Blamed *blamed)
{
    const Work *work = report->counted ? &report->counted->of_site[blamed->site] : NULL;

    json_object_array_add(row, html_share(blamed->raw_share));
    json_object_array_add(row, html_weight(report, blamed->share, work));
    json_object_array_add(row, json_count(blamed->cause));
    json_object_array_add(row, blamed->finding == NO_ID ? NULL : json_count(blamed->finding + 1));
    if (report->counted)
        add_counts(row, report->counted, blamed);
}

static json_object *row_json(CodeSheet *sheet, SiteId site)
{
    const View *view = sheet->view;
    const Site *at = profile_site(view->profile, site);
    const Blamed *blamed = report_blamed(view->report, site);
    FrameId frame = place_of(view->profile, site).line ? at->frame : NO_ID;
    json_object *row = json_object_new_array();

    json_object_array_add(row, json_count(site));
    json_object_array_add(row, place_has_address(view->profile, site)
                                   ? json_owned_text(g_strdup_printf("%" PRIx64, at->elf_addr))
                                   : NULL);
    json_object_array_add(row, json_text(view_code(view, site).text));
    json_object_array_add(
        row, index_json(sheet, sheet->places, sheet->place_of_frame, frame, place_json));
    json_object_array_add(row, index_json(sheet, sheet->loops, sheet->number_of_loop,
                                          view_loops(view)->of_site[site], loop_json));
    if (blamed)
        add_blame(row, view->report, blamed);
    return row;
}

static void put_code(json_object *json, const View *view, const Routine *routine, bool whole)
{
    g_autoptr(GHashTable) place_of_frame = g_hash_table_new(NULL, NULL);
    g_autoptr(GHashTable) number_of_loop = g_hash_table_new(NULL, NULL);
    CodeSheet sheet = {
        view,           json_object_new_array(), json_object_new_array(), json_object_new_array(),
        place_of_frame, number_of_loop
    };

    for (const SiteId *site = routine->sites; site < routine->sites + routine->count; site++) {
        const Blamed *blamed = report_blamed(view->report, *site);

        if (whole ||
            (blamed && (blamed->share + blamed->raw_share > 0 || report_only_counts(view->report))))
            json_object_array_add(sheet.rows, row_json(&sheet, *site));
    }
    json_put(json, "whole", json_object_new_boolean(whole));
    json_put(json, "rows", sheet.rows);
    json_put(json, "places", sheet.places);
    json_put(json, "loops", sheet.loops);
}

static json_object *function_json(const View *view, const RollupRow *row, bool whole)
{
    const Object *object = place_object(view->profile, row->site);
    json_object *json = json_object_new_object();

    json_put(json, "name", json_owned_text(place_routine_name(view->profile, row->site)));
    json_put(json, "label", json_owned_text(place_routine_label(view->profile, row->site)));
    json_put(json, "object", json_text(object->path));
    json_put(json, "problem", json_text(object->problem));
    json_put(json, "raw", html_share(row->raw_share));
    json_put(json, "share", html_weight(view->report, row->share, &row->work));
    put_code(json, view, routines_get(view->routines, (uint32_t)row->key), whole);
    return json;
}

void html_add_functions(JsonWriter *writer, const View *view)
{
    g_autoptr(GArray) rows = view_rollup(view, ROLLUP_FUNCTION);
    size_t start = writer->out->len;

    json_writer_begin_array(writer, "functions");
    for (guint i = 0; i < rows->len && writer->out->len - start < ALL_CODE_BYTES; i++)
        json_writer_element(writer, function_json(view, &g_array_index(rows, RollupRow, i),
                                                  writer->out->len - start < WHOLE_CODE_BYTES));
    json_writer_end_array(writer);
}
