#include "view/data.h"

#include "base/name.h"
#include "view/words.h"

#include <inttypes.h>

enum { LONG_TYPE_NAME = 32, MOST_ALLOCATIONS = 16, MOST_TOLD = 3 };

char *view_data_label(const Report *report, SiteId site)
{
    const DataName *name = report->data_names->of_site[site];

    return name ? data_label(name) : data_shape_label(report->data_names->shapes[site]);
}

// Rust's tuples and references have names that are all brackets, and those stay whole.
static char *shorten_type(const char *name)
{
    bool is_long = name && strlen(name) > LONG_TYPE_NAME;

    return is_long && (g_ascii_isalpha(*name) || *name == '_') ? name_shorten(name)
                                                               : g_strdup(name);
}

char *view_data_title(const Report *report, SiteId site)
{
    DataShape shape = report->data_names->shapes[site];

    if (!report->data_names->of_site[site])
        return shape.element_bytes ? data_shape_label(shape) : NULL;

    DataName name = *report->data_names->of_site[site];
    g_autofree char *type = shorten_type(name.type), *via = shorten_type(name.via);
    name.type = type;
    name.via = via;
    return data_label(&name);
}

char *view_data_detail(const Report *report, SiteId site)
{
    const DataName *name = report->data_names->of_site[site];

    if (!name)
        return NULL;
    if (!name->field)
        return name->via ? g_strconcat("elements of type ", name->type, NULL) : NULL;
    if (!name->size)
        return g_strdup_printf("from offset %" PRIu64, name->offset);
    return g_strdup_printf("%" PRIu64 " byte%s at offset %" PRIu64, name->size,
                           words_plural(name->size), name->offset);
}

static bool is_about_data(const Finding *finding)
{
    return cause_is_about_data(finding->cause) || finding->cause == CAUSE_ATOMIC ||
           finding->cause == CAUSE_STORE_FORWARD || finding->pattern == PATTERN_POINTER_CHASE;
}

static bool has_line(const GArray *places, Place place)
{
    for (guint i = 0; i < places->len; i++)
        if (g_array_index(places, Place, i).file == place.file &&
            g_array_index(places, Place, i).line == place.line)
            return true;
    return false;
}

GArray *view_data_allocations(const View *view, SiteId site)
{
    const DataName *name = view->report->data_names->of_site[site];
    const GArray *all = view->profile->allocations;
    GArray *places = g_array_new(false, false, sizeof(Place));

    for (guint i = 0; name && i < all->len && places->len < MOST_ALLOCATIONS; i++) {
        Allocation call = g_array_index(all, Allocation, i);

        if (call.type != name->root)
            continue;
        Place place =
            view_own_place(view, call.site, profile_site(view->profile, call.site)->frame);
        if (place.line && !has_line(places, place))
            g_array_append_val(places, place);
    }
    return places;
}

char *view_allocation_words(const View *view, const Finding *finding)
{
    g_autoptr(GArray) places = view_data_allocations(view, finding_culprit(finding));

    if (!places->len || !is_about_data(finding))
        return NULL;

    g_autofree char *type =
        shorten_type(path_type_name(&view->profile->types, finding->data->root));
    GString *text = g_string_new(NULL);
    g_string_printf(text, "Objects of type %s are allocated in", type);
    for (guint i = 0; i < MIN(places->len, MOST_TOLD); i++) {
        g_autofree char *label = place_label(g_array_index(places, Place, i));

        g_string_append_printf(text, "%s %s", i ? "," : "", label);
    }
    g_string_append(text, places->len > MOST_TOLD ? " and elsewhere." : ".");
    return g_string_free(text, false);
}

char *view_title_with_data(const Report *report, const Finding *finding, const char *what)
{
    SiteId site = finding_culprit(finding);
    g_autofree char *data = is_about_data(finding) ? view_data_title(report, site) : NULL;
    bool is_offset = !finding->data && report->data_names->shapes[site].kind == SHAPE_FIELD;

    return data ? g_strdup_printf("%s %s %s", what, is_offset ? "at" : "on", data) : g_strdup(what);
}

char *view_finding_title(const Report *report, const Finding *finding)
{
    return view_title_with_data(report, finding,
                                pattern_title(finding->pattern) ?: cause_title(finding->cause));
}
