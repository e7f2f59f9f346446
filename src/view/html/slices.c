#include "view/html/slices.h"

#include "report/counted.h"
#include "report/shares.h"

struct Slices {
    HtmlData *data;
    GHashTable *parts_of_key; // GArray of SlicePart
    double *share_of_site;    // all 0 between calls
};

typedef struct {
    Cause cause;
    ThreadId thread;
    SiteId site;
    double share;
} SlicePart;

Slices *slices_new(HtmlData *data)
{
    Slices *slices = g_new(Slices, 1);

    *slices =
        (Slices){ data, g_hash_table_new_full(NULL, NULL, NULL, (GDestroyNotify)g_array_unref),
                  g_new0(double, data->view->profile->sites->len) };
    return slices;
}

void slices_free(Slices *slices)
{
    g_hash_table_unref(slices->parts_of_key);
    g_free(slices->share_of_site);
    g_free(slices);
}

void slices_add(Slices *slices, uint64_t key, const Portion *portion)
{
    GArray *parts = g_hash_table_lookup(slices->parts_of_key, GSIZE_TO_POINTER(key));
    SlicePart part = { portion->cause, portion->tally ? portion->tally->sample.thread : NO_ID,
                       portion->culprit, portion->share };

    if (!parts) {
        parts = g_array_new(false, false, sizeof(SlicePart));
        g_hash_table_insert(slices->parts_of_key, GSIZE_TO_POINTER(key), parts);
    }
    g_array_append_val(parts, part);
}

static int compare_parts(gconstpointer a, gconstpointer b)
{
    const SlicePart *one = a, *other = b;

    return compare_ids(one->cause, other->cause) ?: compare_ids(one->thread, other->thread);
}

// The parts' total share, with their most blamed site.
static SiteShare add_up(Slices *slices, const SlicePart *first, const SlicePart *end)
{
    SiteShare total = { first->site, 0 };

    for (const SlicePart *part = first; part < end; part++) {
        total.share += part->share;
        slices->share_of_site[part->site] += part->share;
        if (slices->share_of_site[part->site] > slices->share_of_site[total.site])
            total.site = part->site;
    }
    for (const SlicePart *part = first; part < end; part++)
        slices->share_of_site[part->site] = 0;
    return total;
}

static json_object *slice_json(Slices *slices, const SlicePart *first, const SlicePart *end)
{
    SiteShare total = add_up(slices, first, end);
    json_object *json = json_object_new_array();

    json_object_array_add(json, json_count(first->cause));
    json_object_array_add(json, first->thread == NO_ID ? NULL : json_count(first->thread));
    json_object_array_add(json, html_share(total.share));
    json_object_array_add(json, html_link(slices->data, total.site));
    return json;
}

void slices_put(Slices *slices, uint64_t key, SiteId fallback, json_object *entry)
{
    GArray *parts = g_hash_table_lookup(slices->parts_of_key, GSIZE_TO_POINTER(key));
    json_object *list = json_object_new_array();

    json_put(entry, "slices", list);
    if (!parts) {
        json_put(entry, "site", html_link(slices->data, fallback));
        return;
    }
    g_array_sort(parts, compare_parts);

    const SlicePart *first = &g_array_index(parts, SlicePart, 0), *end = first + parts->len;
    json_put(entry, "site", html_link(slices->data, add_up(slices, first, end).site));
    if (report_only_counts(slices->data->view->report))
        return;
    for (const SlicePart *next = first; first < end; first = next) {
        while (next < end && !compare_parts(first, next))
            next++;
        json_object_array_add(list, slice_json(slices, first, next));
    }
}
