// Its names and meanings never change: see docs/formats.md.
#include "view/comparison.h"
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

static json_object *side_json(const Diff *diff, const PlaceChange *row, Side side)
{
    const Profile *profile = diff->reports[side]->profile;

    if (row->sites[side] == NO_ID)
        return NULL;

    Place place = place_of(profile, row->sites[side]);
    json_object *json = json_site(profile, row->sites[side]);
    json_put_place(json, place);
    json_put(json, "source", json_text(profile_source_text(profile, place.file, place.line)));
    json_put(json, "cause", json_text(cause_id(row->causes[side])));
    return json;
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
    json_writer_member(&writer, "total", change_json(diff->total));
    write_places(&writer, diff, options->top);
    write_causes(&writer, diff);
    json_writer_member(&writer, "unattributed", change_json(diff->unattributed));
    json_writer_texts(&writer, "warnings", diff->warnings);
    json_writer_end(&writer);
}
