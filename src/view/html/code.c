// The code in the HTML report.
#include "base/name.h"
#include "view/counts.h"
#include "view/data.h"
#include "view/html/html.h"
#include "view/place.h"
#include "view/words.h"

#include <inttypes.h>

// Once the page has the first size, functions keep only their sampled or counted instructions, and
// after the second only those that it links to. The aim is a page of about 5 MB at most.
#define WHOLE_CODE_BYTES 3500000
#define RUN_CODE_BYTES 4000000
#define LEAST_WHOLE_SHARE 0.01 // a hotter function is whole, however long the lists were
#define TIMED_SHARE 0.002      // a hotter instruction has the time of one execution beside it

typedef enum { EXTENT_WHOLE, EXTENT_RUN, EXTENT_LINKED } Extent;

typedef struct {
    const View *view;
    json_object *rows, *places, *loops;
    GHashTable *place_of_frame, *number_of_loop; // indexes into those, + 1
} CodeSheet;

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

static json_object *place_json(CodeSheet *sheet, FrameId frame)
{
    const Profile *profile = sheet->view->profile;
    Place place = place_of_frame(profile, frame);
    json_object *json = json_object_new_array();

    json_object_array_add(json, place.file == NO_ID ? NULL : json_count(place.file));
    json_object_array_add(json, json_count(place.line));
    json_object_array_add(json, json_text(place_source_text(profile, place)));
    if (place.inlined_at != NO_ID && place.function)
        json_object_array_add(json, json_owned_text(name_shorten(place.function)));
    return json;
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

static bool is_kept(const HtmlData *data, SiteId site, Extent extent)
{
    return extent == EXTENT_WHOLE || data->linked[site] ||
           (extent == EXTENT_RUN && report_blamed(data->view->report, site));
}

// The functions that were inlined into the routine at any depth, for searches to find.
static json_object *inlined_json(const Profile *profile, const Routine *routine)
{
    g_autoptr(GHashTable) frames = g_hash_table_new(NULL, NULL);
    g_autoptr(GHashTable) names = g_hash_table_new_full(g_str_hash, g_str_equal, g_free, NULL);
    json_object *list = json_object_new_array();

    for (const SiteId *site = routine->sites; site < routine->sites + routine->count; site++) {
        FrameId id = profile_site(profile, *site)->frame;

        while (id != NO_ID && g_hash_table_add(frames, GUINT_TO_POINTER(id))) {
            const Frame *frame = profile_frame(profile, id);
            char *name = frame->inlined_at != NO_ID && frame->function
                             ? name_shorten(frame->function)
                             : NULL;

            if (name && g_hash_table_add(names, name))
                json_object_array_add(list, json_text(name));
            id = frame->inlined_at;
        }
    }
    return list;
}

static json_object *accessed_json(const HtmlData *data, const Routine *routine, Extent extent)
{
    const Report *report = data->view->report;
    json_object *json = json_object_new_object();

    for (const SiteId *site = routine->sites; site < routine->sites + routine->count; site++) {
        bool is_shown = report_blamed(report, *site) && is_kept(data, *site, extent);
        char *title = is_shown ? view_data_title(report, *site) : NULL;
        char key[16];

        g_snprintf(key, sizeof key, "%u", *site);
        if (title)
            json_object_object_add(json, key, json_owned_text(title));
    }
    return json;
}

static void put_code(json_object *json, const HtmlData *data, const Routine *routine, Extent extent)
{
    g_autoptr(GHashTable) place_of_frame = g_hash_table_new(NULL, NULL);
    g_autoptr(GHashTable) number_of_loop = g_hash_table_new(NULL, NULL);
    CodeSheet sheet = {
        data->view,     json_object_new_array(), json_object_new_array(), json_object_new_array(),
        place_of_frame, number_of_loop
    };

    for (const SiteId *site = routine->sites; site < routine->sites + routine->count; site++)
        if (is_kept(data, *site, extent))
            json_object_array_add(sheet.rows, row_json(&sheet, *site));
    json_put(json, "omitted", json_count(routine->count - json_object_array_length(sheet.rows)));
    json_put(json, "rows", sheet.rows);
    json_put(json, "accessed", accessed_json(data, routine, extent));
    json_put(json, "places", sheet.places);
    json_put(json, "loops", sheet.loops);
}

static Extent extent_of(const HtmlData *data, const RollupRow *row)
{
    size_t bytes = data->writer.out->len;

    if (bytes < WHOLE_CODE_BYTES ||
        counts_heat(data->view->report, row->share, &row->work) >= LEAST_WHOLE_SHARE)
        return EXTENT_WHOLE;
    return bytes < RUN_CODE_BYTES ? EXTENT_RUN : EXTENT_LINKED;
}

static void add_function(HtmlData *data, const RollupRow *row)
{
    const View *view = data->view;
    const Routine *routine = routines_get(view->routines, (uint32_t)row->key);
    json_object *json = json_object_new_object();

    json_put(json, "name", json_owned_text(place_routine_name(view->profile, row->site)));
    json_put(json, "label", json_owned_text(place_routine_label(view->profile, row->site)));
    json_put(json, "object", json_count(profile_site(view->profile, row->site)->object));
    json_put(json, "raw", html_share(row->raw_share));
    json_put(json, "share", html_weight(view->report, row->share, &row->work));
    json_put(json, "inlined", inlined_json(view->profile, routine));
    put_code(json, data, routine, extent_of(data, row));
    json_writer_element(&data->writer, json);
}

static bool is_linked(const HtmlData *data, const Routine *routine)
{
    for (const SiteId *site = routine->sites; site < routine->sites + routine->count; site++)
        if (data->linked[*site])
            return true;
    return false;
}

static void add_functions(HtmlData *data)
{
    const Routines *routines = data->view->routines;
    g_autoptr(GArray) rows =
        rollup_new(data->view->report, ROLLUP_FUNCTION, (RollupScope){ .routines = routines });
    g_autofree bool *has_row = g_new0(bool, routines->all->len);

    json_writer_begin_array(&data->writer, "code");
    for (guint i = 0; i < rows->len; i++) {
        const RollupRow *row = &g_array_index(rows, RollupRow, i);

        has_row[row->key] = true;
        if (is_linked(data, routines_get(routines, (uint32_t)row->key)))
            add_function(data, row);
    }
    for (guint i = 0; i < routines->all->len; i++)
        if (!has_row[i] && is_linked(data, routines_get(routines, i)))
            add_function(data, &(RollupRow){ i, .site = routines_get(routines, i)->sites[0] });
    json_writer_end_array(&data->writer);
}

static void add_path(JsonWriter *writer, const char *path, const char *problem)
{
    json_object *json = json_object_new_object();

    json_put(json, "path", json_text(path));
    json_put(json, "problem", json_text(problem));
    json_writer_element(writer, json);
}

void html_add_code(HtmlData *data)
{
    const Profile *profile = data->view->profile;

    json_writer_begin_array(&data->writer, "objects");
    for (ObjectId id = 0; id < profile->objects->len; id++)
        add_path(&data->writer, profile_object(profile, id)->path,
                 profile_object(profile, id)->problem);
    json_writer_end_array(&data->writer);
    json_writer_begin_array(&data->writer, "files");
    for (FileId id = 0; id < profile->files->len; id++)
        add_path(&data->writer, profile_file(profile, id)->path, place_source_problem(profile, id));
    json_writer_end_array(&data->writer);
    add_functions(data);
}
