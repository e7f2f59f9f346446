#include "view/json/layout.h"

#include "view/json/data.h"

enum { MOST_SITES = 10, MOST_GROUPS = 20 };

typedef struct {
    const Profile *profile;
    const TypeLayout *layout;
    LayoutSiteJson *site_json;
    void *context;
} LayoutWriter;

static json_object *sites_json(const LayoutWriter *writer, const GArray *sites)
{
    json_object *list = json_object_new_array();

    for (guint i = 0; i < MIN(sites->len, MOST_SITES); i++) {
        SiteShare site = g_array_index(sites, SiteShare, i);
        json_object *json = writer->site_json(writer->context, site.site);

        json_put(json, "share", json_number(site.share));
        json_object_array_add(list, json);
    }
    return list;
}

static json_object *field_json(const LayoutWriter *writer, const LayoutField *field)
{
    json_object *json = json_object_new_object(), *threads = json_object_new_array();

    for (guint i = 0; i < field->threads->len; i++)
        json_object_array_add(
            threads,
            json_object_new_int(
                profile_thread(writer->profile, g_array_index(field->threads, ThreadId, i))->tid));
    json_put(json, "name", json_text(field->name));
    json_put(json, "type", json_text(field->type));
    json_put(json, "offset", json_count(field->offset));
    json_put(json, "size", json_count(field->size));
    json_put(json, "bits", json_nonzero(field->bits));
    json_put(json, "cache_line", json_count(field->offset / LAYOUT_LINE_BYTES));
    json_put(json, "reads", json_count(field->reads));
    json_put(json, "writes", json_count(field->writes));
    json_put(json, "threads", threads);
    json_put(json, "share", json_number(field->share));
    json_put(json, "instructions", sites_json(writer, field->sites));
    return json;
}

static json_object *hole_json(LayoutHole hole)
{
    json_object *json = json_object_new_object();

    json_put(json, "offset", json_count(hole.offset));
    json_put(json, "size", json_count(hole.size));
    return json;
}

static json_object *group_json(const FieldGroup *group)
{
    json_object *json = json_object_new_object(), *fields = json_object_new_array();

    for (guint i = 0; i < group->fields->len; i++)
        json_object_array_add(fields, json_count(g_array_index(group->fields, guint, i)));
    json_put(json, "fields", fields);
    json_put(json, "visits", json_number(group->visits));
    json_put(json, "miss_share", json_number(group->miss_share));
    json_put(json, "bytes", json_number(group->bytes));
    json_put(json, "cache_lines", json_number(group->lines));
    return json;
}

static json_object *part_json(const LayoutPlan *plan, uint32_t part)
{
    g_autoptr(GArray) indexes = plan_part_fields(plan, part);
    json_object *json = json_object_new_object(), *fields = json_object_new_array();

    for (guint i = 0; i < indexes->len; i++) {
        json_object *field = json_object_new_object();
        guint index = g_array_index(indexes, guint, i);

        json_put(field, "field", json_count(index));
        json_put(field, "offset", json_count(plan_place(plan, index)->offset));
        json_object_array_add(fields, field);
    }
    json_put(json, "size", json_count(plan_part_size(plan, part)));
    json_put(json, "fields", fields);
    return json;
}

static json_object *plan_json(const LayoutPlan *plan)
{
    json_object *json = json_object_new_object(), *parts = json_object_new_array();

    for (uint32_t part = 0; part < plan->part_sizes->len; part++)
        json_object_array_add(parts, part_json(plan, part));
    json_put(json, "kind", json_text(plan_kind_id(plan->kind)));
    json_put(json, "change", json_text(plan->change));
    json_put(json, "predicted_saving", json_number(plan->saving));
    json_put(json, "gains", json_object_new_boolean(plan->gains));
    json_put(json, "parts", parts);
    return json;
}

static json_object *put_list(json_object *json, const char *key)
{
    json_object *list = json_object_new_array();

    json_put(json, key, list);
    return list;
}

json_object *layout_json(const Profile *profile, const TypeLayout *layout,
                         LayoutSiteJson *site_json, void *context)
{
    LayoutWriter writer = { profile, layout, site_json, context };
    json_object *json = json_object_new_object(), *list;

    json_put(json, "type", json_text(layout->name));
    json_put(json, "size", json_count(layout->size));
    json_put(json, "share", json_number(layout->share));
    json_put(json, "miss_share", json_number(layout->miss_share));
    json_put(json, "contention_share", json_number(layout->contention_share));
    list = put_list(json, "fields");
    for (guint i = 0; i < layout->fields->len; i++)
        json_object_array_add(list, field_json(&writer, type_layout_field(layout, i)));
    list = put_list(json, "holes");
    for (guint i = 0; i < layout->holes->len; i++)
        json_object_array_add(list, hole_json(g_array_index(layout->holes, LayoutHole, i)));
    list = put_list(json, "allocations");
    for (guint i = 0; i < MIN(layout->allocations->len, MOST_SITES); i++)
        json_object_array_add(list,
                              site_json(context, g_array_index(layout->allocations, SiteId, i)));
    list = put_list(json, "groups");
    for (guint i = 0; i < MIN(layout->groups->len, MOST_GROUPS); i++)
        json_object_array_add(list, group_json(type_layout_group(layout, i)));
    list = put_list(json, "plans");
    for (guint i = 0; i < layout->plans->len; i++)
        json_object_array_add(list, plan_json(type_layout_plan(layout, i)));
    json_put(json, "advice", json_text(layout->advice));
    return json;
}

static json_object *placed_site_json(void *profile, SiteId site)
{
    return json_put_place(json_site(profile, site), place_of(profile, site));
}

json_object *layout_report_json(const Profile *profile, const TypeLayout *layout)
{
    return layout_json(profile, layout, placed_site_json, (void *)profile);
}

json_object *layout_advice_json(const TypeLayout *layout)
{
    if (!layout)
        return NULL;

    json_object *json = json_object_new_object();
    json_put(json, "type", json_text(layout->name));
    json_put(json, "kind", json_text(plan_kind_id(layout->advised->kind)));
    json_put(json, "predicted_saving", json_number(layout->advised->saving));
    return json;
}

json_object *layout_sharing_json(const Profile *profile, const Finding *finding)
{
    if (!finding || finding->pattern != PATTERN_FALSE_SHARING)
        return NULL;

    json_object *list = json_object_new_array();
    for (size_t i = 0; i < G_N_ELEMENTS(finding->sharers); i++) {
        const Sharer *sharer = &finding->sharers[i];
        const Thread *thread = profile_thread(profile, sharer->thread);
        json_object *json = placed_site_json((void *)profile, sharer->site);

        json_put(json, "tid", json_object_new_int(thread->tid));
        json_put(json, "thread", json_text(thread->name));
        json_put(json, "data", data_json(sharer->data));
        json_put(json, "line_offset", json_count(sharer->line_offset));
        json_put(json, "writes", json_object_new_boolean(sharer->writes));
        json_object_array_add(list, json);
    }
    return list;
}
