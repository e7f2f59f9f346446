#include "view/data.h"

#include "base/name.h"
#include "view/words.h"

#include <inttypes.h>

enum { LONG_TYPE_NAME = 32 };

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
