// The JSON report. Its names and meanings never change: see docs/formats.md.
#include "report/ranking.h"
#include "view/json/counts.h"
#include "view/json/data.h"
#include "view/json/hotspots.h"
#include "view/json/layout.h"
#include "view/json/tree.h"
#include "view/json/writer.h"
#include "view/place.h"
#include "view/row.h"
#include "view/words.h"

#define SCHEMA 1
#define LEAST_LANDING_SAMPLES 0.1

static json_object *listing_line_json(const Profile *profile, SiteId site)
{
    const ListingRow *row = profile_listing_row(profile, site);

    return row ? json_count(row->line) : NULL;
}

static json_object *instruction_json(const View *view, SiteId site)
{
    json_object *json = json_site(view->profile, site);
    InsnText text = profile_site_text(view->profile, site, view->options.syntax);

    json_put(json, "text", json_text(*text.text ? text.text : NULL));
    json_put_place(json, place_of(view->profile, site));
    json_put(json, "listing_line", listing_line_json(view->profile, site));
    return json;
}

static json_object *full_instruction_json(const View *view, SiteId site)
{
    json_object *json = instruction_json(view, site), *inlined = json_object_new_array();
    Place place = place_of(view->profile, site);

    json_put(json, "symbol", json_text(profile_function_name(view->profile, site)));
    json_put(json, "source", json_text(profile_source_text(view->profile, place.file, place.line)));
    while (place_step_out(view->profile, &place))
        json_object_array_add(inlined, json_put_place(json_object_new_object(), place));
    json_put(json, "inlined_at", inlined);
    return json;
}

// After the first, those under `least_share` are left out.
static json_object *shares_json(const View *view, const GArray *shares, double least_share,
                                json_object *(*describe)(const View *, SiteId))
{
    json_object *list = json_object_new_array();

    for (guint i = 0; i < shares->len; i++) {
        const SiteShare *entry = &g_array_index(shares, SiteShare, i);

        if (i && entry->share < least_share)
            break;
        json_object *json = describe(view, entry->site);
        json_put(json, "share", json_number(entry->share));
        json_object_array_add(list, json);
    }
    return list;
}

static json_object *landing_json(const View *view, SiteId site)
{
    json_object *json = json_site(view->profile, site);

    json_put(json, "listing_line", listing_line_json(view->profile, site));
    return json;
}

// The model spreads crumbs of a sample over dozens of places, which would be most of the report.
static double least_landing(const Report *report)
{
    return report->windows && report->samples ? LEAST_LANDING_SAMPLES / (double)report->samples : 0;
}

static json_object *related_json(const View *view, const GArray *all)
{
    json_object *list = json_object_new_array();

    for (guint i = 0; i < all->len; i++) {
        const Related *related = &g_array_index(all, Related, i);
        json_object *json = instruction_json(view, related->site);

        json_put(json, "role", json_text(words_role_id(related->role)));
        json_object_array_add(list, json);
    }
    return list;
}

static json_object *experiments_json(const View *view, const GPtrArray *all)
{
    json_object *list = json_object_new_array();

    for (guint i = 0; i < all->len; i++) {
        const Experiment *experiment = all->pdata[i];
        json_object *json = instruction_json(view, experiment->site);

        json_put(json, "location", json_text(experiment->location));
        json_put(json, "variant", json_text(experiment_variant(experiment)));
        json_put(json, "saving", experiment->problem ? NULL : json_saving(experiment));
        json_put(json, "reason", json_text(experiment_reason(experiment)));
        json_object_array_add(list, json);
    }
    return list;
}

static json_object *kernel_json(const KernelWork *work)
{
    if (!work)
        return NULL;
    json_object *json = json_object_new_object(), *functions = json_object_new_array();
    bool counted = work->calls_per_second > 0;

    for (size_t i = 0; i < work->function_count; i++) {
        json_object *function = json_object_new_object();

        json_put(function, "name", json_text(work->functions[i].name));
        json_put(function, "share", json_number(work->functions[i].share));
        json_object_array_add(functions, function);
    }
    json_put(json, "calls_per_second", counted ? json_number(work->calls_per_second) : NULL);
    json_put(json, "bytes_per_call", counted ? json_number(work->bytes_per_call) : NULL);
    json_put(json, "functions", functions);
    return json;
}

static json_object *finding_json(const View *view, const Finding *finding)
{
    json_object *json = json_object_new_object();

    json_put(json, "share", json_number(finding->share));
    json_put(json, "cause", json_text(cause_id(finding->cause)));
    json_put(json, "pattern", json_text(pattern_id(finding->pattern)));
    data_put_json(json, view, finding_culprit(finding));
    json_put(json, "kernel", kernel_json(finding->kernel));
    json_put(json, "evidence", json_text(evidence_id(finding->evidence)));
    json_put(json, "confidence", json_text(confidence_id(confidence_with(finding->doubt))));
    json_put(json, "instructions", shares_json(view, finding->culprits, 0, full_instruction_json));
    json_put(json, "landed_on",
             shares_json(view, finding->landed_on, least_landing(view->report), landing_json));
    json_put(json, "related", related_json(view, finding->related));
    json_put(json, "callers", shares_json(view, finding->callers, 0, full_instruction_json));
    json_put(json, "false_sharing", layout_sharing_json(view->profile, finding));
    json_put(json, "explanation", json_text(finding->explanation));
    json_put(json, "advice", json_text(finding->advice));
    json_put(json, "saving", json_saving(finding->saving));
    json_put(json, "acquitted",
             finding->saving ? json_object_new_boolean(finding->acquitted) : NULL);
    json_put(json, "verdict", json_text(finding->verdict));
    json_put(json, "experiments", experiments_json(view, finding->experiments));
    return json;
}

static json_object *blamed_json(const View *view, const Blamed *blamed)
{
    json_object *json = instruction_json(view, blamed->site);

    json_put(json, "raw_share", json_number(blamed->raw_share));
    json_put(json, "share", json_number(blamed->share));
    json_put(json, "cause", blamed->share > 0 ? json_text(cause_id(blamed->cause)) : NULL);
    if (view->report->data_names->of_site[blamed->site])
        json_put(json, "data", data_json(view->report->data_names->of_site[blamed->site]));
    counts_put_site(json, view->report, blamed);
    return json;
}

static json_object *events_json(const Profile *profile)
{
    json_object *list = json_object_new_array();

    for (EventId id = 0; id < profile->events->len; id++) {
        const Event *event = profile_event(profile, id);
        json_object *json = json_object_new_object();

        json_put(json, "name", json_text(event->name));
        json_put(json, "samples", event->samples_unknown ? NULL : json_count(event->samples));
        json_object_array_add(list, json);
    }
    return list;
}

static json_object *object_json(const View *view, const ObjectTotal *total)
{
    const Object *object = profile_object(view->profile, total->object);
    json_object *json = json_object_new_object();

    json_put(json, "object", json_text(object->path));
    json_put(json, "build_id", json_text(object->build_id));
    json_put(json, "samples",
             report_counts_samples(view->report) ? json_count(total->samples) : NULL);
    json_put(json, "raw_share", json_number(total->share));
    json_put(json, "problem", json_text(object->problem));
    return json;
}

static void put_row_identity(json_object *json, const View *view, const RollupRow *row)
{
    RollupKind kind = view->options.by;

    json_put(json, "object", json_text(view_row_object(view, kind, row)));
    json_put_place(json, view_row_place(view, kind, row));
    if (kind == ROLLUP_LOOP)
        json_put(json, "depth", json_count(loops_get(view_loops(view), (LoopId)row->key)->depth));
    if (kind == ROLLUP_DATA)
        data_put_json(json, view, row->site);
    if (kind == ROLLUP_THREAD) {
        const Thread *thread =
            row->key == NO_ID ? NULL : profile_thread(view->profile, (ThreadId)row->key);

        json_put(json, "pid", thread ? json_object_new_int(thread->pid) : NULL);
        json_put(json, "tid", thread ? json_object_new_int(thread->tid) : NULL);
    }
}

static json_object *row_json(const View *view, const RollupRow *row)
{
    json_object *json = json_object_new_object();
    RollupKind kind = view->options.by;

    json_put(json, "name", json_owned_text(view_row_label(view, kind, row)));
    put_row_identity(json, view, row);
    json_put(json, "raw_share", kind == ROLLUP_CAUSE ? NULL : json_number(row->raw_share));
    json_put(json, "share", json_number(row->share));
    json_put(json, "causes", json_causes(row->cause_shares));
    counts_put_row(json, view, row);
    return json;
}

static json_object *modelled_json(const ModelTotals *totals)
{
    json_object *json = json_object_new_object();

    json_put(json, "branches", json_count(totals->branches));
    json_put(json, "mispredicts", json_count(totals->mispredicts));
    json_put(json, "accesses", json_count(totals->accesses));
    json_put(json, "l1_misses", json_count(totals->l1_misses));
    json_put(json, "l2_misses", json_count(totals->l2_misses));
    return json;
}

static json_object *longest_pause_json(const Profile *profile)
{
    uint64_t longest_ns = 0;

    for (guint i = 0; i < profile->windows->len; i++)
        longest_ns = MAX(longest_ns, profile_window(profile, i)->pause_ns);
    return profile->windows->len ? json_count(longest_ns) : NULL;
}

static void write_run(JsonWriter *writer, const View *view)
{
    const Report *report = view->report;
    const Run *run = &view->profile->run;

    json_writer_member(writer, "command", json_text(run->command));
    json_writer_member(writer, "sampler", json_text(run->sampler));
    json_writer_member(writer, "cpu_ns", json_nonzero(run->cpu_ns));
    json_writer_member(writer, "runs", json_count(profile_run_count(view->profile)));
    json_writer_member(writer, "wall_ns", json_nonzero(run->wall_ns));
    json_writer_member(writer, "events", events_json(view->profile));
    json_writer_member(writer, "event", json_text(view->report->event_name));
    json_writer_member(writer, "windows", json_count(report->windows));
    json_writer_member(writer, "longest_pause_ns", longest_pause_json(view->profile));
    json_writer_member(writer, "modelled_instructions", json_count(report->modelled_steps));
    json_writer_member(writer, "modelled",
                       report->windows ? modelled_json(&report->modelled) : NULL);
    if (view->options.timings)
        json_writer_member(writer, "model_ns", json_count(report->model_ns));
}

static void write_findings(JsonWriter *writer, const View *view)
{
    g_autoptr(GArray) chosen = view_findings(view);

    json_writer_begin_array(writer, "findings");
    for (guint i = 0; i < chosen->len; i++)
        json_writer_element(
            writer, finding_json(view, view_finding(view, g_array_index(chosen, guint, i))));
    json_writer_end_array(writer);
}

static void write_instructions(JsonWriter *writer, const View *view)
{
    g_autoptr(GArray) chosen = view_instructions(view);

    json_writer_begin_array(writer, "instructions");
    for (guint i = 0; i < chosen->len; i++)
        json_writer_element(writer, blamed_json(view, &g_array_index(chosen, Blamed, i)));
    json_writer_end_array(writer);
}

static void write_objects(JsonWriter *writer, const View *view)
{
    const GArray *totals = view->report->objects;

    json_writer_begin_array(writer, "objects");
    for (guint i = 0; i < totals->len; i++)
        json_writer_element(writer, object_json(view, &g_array_index(totals, ObjectTotal, i)));
    json_writer_end_array(writer);
}

static void write_rollup(JsonWriter *writer, const View *view)
{
    g_autoptr(GArray) rows = view_top_rows(view);

    json_writer_member(writer, "by", json_text(rollup_kind_id(view->options.by)));
    json_writer_begin_array(writer, "rollup");
    for (guint i = 0; i < rows->len; i++)
        json_writer_element(writer, row_json(view, &g_array_index(rows, RollupRow, i)));
    json_writer_end_array(writer);
}

void json_write(const View *view, GString *out)
{
    JsonWriter writer = json_writer_begin(out, false);

    json_writer_member(&writer, "schema", json_count(SCHEMA));
    write_run(&writer, view);
    hotspots_write_json(&writer, view);
    write_findings(&writer, view);
    write_instructions(&writer, view);
    write_objects(&writer, view);
    counts_write_json(&writer, view);
    if (view->options.rolls_up)
        write_rollup(&writer, view);
    tree_write_json(&writer, view);
    if (view->layout)
        json_writer_member(&writer, "layout", layout_report_json(view->profile, view->layout));
    json_writer_member(&writer, "unattributed_share",
                       json_number(view->report->unattributed_share));
    json_writer_member(&writer, "untraced_share", json_number(view->report->untraced_share));
    g_autoptr(GPtrArray) warnings = ranking_with_warnings(view->report, G_MAXUINT);
    json_writer_texts(&writer, "warnings", warnings);
    json_writer_end(&writer);
}
