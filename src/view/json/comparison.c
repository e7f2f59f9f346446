// Its names and meanings never change: see docs/formats.md.
#include "view/comparison.h"
#include "view/hotspot.h"
#include "view/json/writer.h"

#include <math.h>

#define SCHEMA 1

static json_object *change_json(Change change)
{
    json_object *json = json_object_new_object();

    json_put(json, "old", json_number(change.amounts[SIDE_OLD]));
    json_put(json, "new", json_number(change.amounts[SIDE_NEW]));
    json_put(json, "change", json_number(diff_growth(change)));
    json_put(json, "noise", json_number(change.noise));
    json_put(json, "within_noise",
             isnan(change.noise) ? NULL : json_object_new_boolean(diff_is_noise(change)));
    return json;
}

static json_object *place_json(const Profile *profile, SiteId site, Place place)
{
    json_object *json = json_put_place(json_site(profile, site), place);

    json_put(json, "source", json_text(profile_source_text(profile, place.file, place.line)));
    return json;
}

static json_object *side_json(const Diff *diff, const PlaceChange *row, Side side)
{
    const Profile *profile = diff->reports[side]->profile;

    if (row->sites[side] == NO_ID)
        return NULL;

    json_object *json = place_json(profile, row->sites[side], place_of(profile, row->sites[side]));
    json_put(json, "cause", json_text(cause_id(row->causes[side])));
    return json;
}

static json_object *hotspot_side_json(const Report *report, const Hotspot *hotspot)
{
    const View view = { .report = report, .profile = report->profile };

    if (!hotspot)
        return NULL;

    json_object *json =
        place_json(view.profile, hotspot->level.site, view_hotspot_place(&view, hotspot));
    json_put(json, "cause", json_text(cause_id(hotspot->cause)));
    json_put(json, "activity", json_text(activity_id(hotspot->activity)));
    return json;
}

static void write_hotspots(JsonWriter *writer, const Diff *diff, unsigned top)
{
    json_writer_begin_array(writer, "hotspots");
    for (guint i = 0; i < diff->hotspots->len && (!top || i < top); i++) {
        const HotspotChange *row = &g_array_index(diff->hotspots, HotspotChange, i);
        json_object *json = change_json(row->change);

        json_put(json, "old_place",
                 hotspot_side_json(diff->reports[SIDE_OLD], row->hotspots[SIDE_OLD]));
        json_put(json, "new_place",
                 hotspot_side_json(diff->reports[SIDE_NEW], row->hotspots[SIDE_NEW]));
        json_writer_element(writer, json);
    }
    json_writer_end_array(writer);
}

static void write_places(JsonWriter *writer, const Diff *diff, unsigned top)
{
    json_writer_begin_array(writer, "findings");
    for (guint i = 0; i < diff->places->len && (!top || i < top); i++) {
        const PlaceChange *row = &g_array_index(diff->places, PlaceChange, i);
        json_object *json = change_json(row->change);

        json_put(json, "old_place", side_json(diff, row, SIDE_OLD));
        json_put(json, "new_place", side_json(diff, row, SIDE_NEW));
        json_writer_element(writer, json);
    }
    json_writer_end_array(writer);
}

static void write_causes(JsonWriter *writer, const Diff *diff)
{
    json_writer_begin_array(writer, "causes");
    for (guint i = 0; i < diff->causes->len; i++) {
        const CauseChange *row = &g_array_index(diff->causes, CauseChange, i);
        json_object *json = change_json(row->change);

        json_put(json, "cause", json_text(cause_id(row->cause)));
        json_writer_element(writer, json);
    }
    json_writer_end_array(writer);
}

void comparison_write_json(const Diff *diff, const ViewOptions *options, GString *out)
{
    static const char *const units[] = {
        [WEIGHT_NS] = "ns",
        [WEIGHT_EVENTS] = "events",
        [WEIGHT_RELATIVE] = "share",
    };
    JsonWriter writer = json_writer_begin(out, false);

    json_writer_member(&writer, "schema", json_count(SCHEMA));
    json_writer_member(&writer, "unit", json_text(units[diff->unit]));
    json_writer_member(&writer, "old_runs",
                       json_count(profile_run_count(diff->reports[SIDE_OLD]->profile)));
    json_writer_member(&writer, "new_runs",
                       json_count(profile_run_count(diff->reports[SIDE_NEW]->profile)));
    json_writer_member(&writer, "old_used_runs", json_count(diff->used_runs[SIDE_OLD]));
    json_writer_member(&writer, "new_used_runs", json_count(diff->used_runs[SIDE_NEW]));
    json_writer_member(&writer, "total", change_json(diff->total));
    write_hotspots(&writer, diff, options->top);
    write_places(&writer, diff, options->top);
    write_causes(&writer, diff);
    json_writer_member(&writer, "unattributed", change_json(diff->unattributed));
    json_writer_texts(&writer, "warnings", diff->warnings);
    json_writer_end(&writer);
}

static json_object *figures_json(const WorkChange *row, WorkKind kind)
{
    json_object *json = json_object_new_object();

    json_put(json, "old", json_count(row->works[SIDE_OLD].of[kind]));
    json_put(json, "new", json_count(row->works[SIDE_NEW].of[kind]));
    json_put(json, "change", json_object_new_int64(work_change_growth(row, kind)));
    return json;
}

// The chosen kind's figures, and beside them those of every kind.
static json_object *work_change_json(const CountsDiff *diff, const WorkChange *row)
{
    json_object *json = figures_json(row, diff->kind), *kinds = json_object_new_object();

    for (WorkKind kind = 0; kind < WORK_SHOWN; kind++)
        json_put(kinds, work_id(kind),
                 counts_diff_knows(diff, kind) ? figures_json(row, kind) : NULL);
    json_put(json, "work", kinds);
    return json;
}

static json_object *counted_side_json(const CountsDiff *diff, const WorkChange *row, Side side,
                                      bool by_line)
{
    const Profile *profile = diff->reports[side]->profile;
    SiteId site = row->sites[side];

    if (site == NO_ID)
        return NULL;
    return place_json(
        profile, site,
        by_line ? place_of(profile, site)
                : (Place){ .function = profile_function_name(profile, site), .file = NO_ID });
}

static void write_work_changes(JsonWriter *writer, const CountsDiff *diff, bool by_line,
                               unsigned top)
{
    const GArray *rows = by_line ? diff->lines : diff->functions;

    json_writer_begin_array(writer, by_line ? "lines" : "functions");
    for (guint i = 0; i < rows->len && (!top || i < top); i++) {
        const WorkChange *row = &g_array_index(rows, WorkChange, i);
        json_object *json = work_change_json(diff, row);

        json_put(json, "old_place", counted_side_json(diff, row, SIDE_OLD, by_line));
        json_put(json, "new_place", counted_side_json(diff, row, SIDE_NEW, by_line));
        json_writer_element(writer, json);
    }
    json_writer_end_array(writer);
}

void comparison_write_counts_json(const CountsDiff *diff, const ViewOptions *options, GString *out)
{
    JsonWriter writer = json_writer_begin(out, false);

    json_writer_member(&writer, "schema", json_count(SCHEMA));
    json_writer_member(&writer, "unit", json_text(work_id(diff->kind)));
    json_writer_member(&writer, "total", work_change_json(diff, &diff->total));
    write_work_changes(&writer, diff, false, options->top);
    write_work_changes(&writer, diff, true, options->top);
    json_writer_texts(&writer, "warnings", diff->warnings);
    json_writer_end(&writer);
}
