// Puts plans into words, and gives them to the findings and hotspots that they would help.
#include "analysis/layout/layout.h"
#include "analysis/layout/study.h"
#include "base/units.h"
#include "report/hotspot.h"

#include <inttypes.h>

// A plan that takes more work is mentioned only if it saves this many times as much.
#define WORTH_THE_WORK 1.25

static GArray *key_fields(const LayoutPlan *plan)
{
    GArray *keys = g_array_new(false, false, sizeof(guint));

    for (uint32_t part = 0; part < plan->part_sizes->len; part++) {
        g_autoptr(GArray) fields = plan_part_fields(plan, part);

        for (guint i = 0; i < fields->len; i++)
            if (plan_place(plan, g_array_index(fields, guint, i))->is_key)
                g_array_append_val(keys, g_array_index(fields, guint, i));
    }
    return keys;
}

static char *word_pad(const Study *study, const char *list, guint count)
{
    const char *name = study->layout->name;

    if (!count)
        return g_strdup_printf("Give each %s its own cache line, with %s", name,
                               study->is_rust ? "#[repr(align(64))]" : "alignas(64)");
    return g_strdup_printf(
        study->is_rust ? "Start a new cache line at %s in %s, with a #[repr(align(64))] wrapper"
                       : "Start a new cache line at %s in %s, with alignas(64)",
        list, name);
}

static char *word_plan(const Study *study, const LayoutPlan *plan)
{
    const TypeLayout *layout = study->layout;
    g_autoptr(GArray) keys = key_fields(plan);
    g_autofree char *list = type_layout_list(layout, keys, false);
    g_autofree char *sizes = g_strdup_printf("%" PRIu64 " bytes each instead of %" PRIu64,
                                             plan_part_size(plan, 0), layout->size);

    if (plan->kind == PLAN_PAD)
        return word_pad(study, list, keys->len);
    if (plan->kind == PLAN_REORDER)
        return g_strdup_printf("Declare %s first in %s%s", list, layout->name,
                               study->is_rust ? ", under #[repr(C)]" : "");
    if (plan->kind == PLAN_ARRAYS && keys->len > 1)
        return g_strdup_printf("Move %s out of %s, each into an array of its own", list,
                               layout->name);
    if (study->in_array)
        return g_strdup_printf("Move %s out of %s, into an array of %s own (%s)", list,
                               layout->name, keys->len > 1 ? "their" : "its", sizes);
    return g_strdup_printf("Keep only %s in %s, with a pointer to the rest, and allocate those "
                           "from a pool (%s)",
                           list, layout->name, sizes);
}

void study_choose(Study *study)
{
    TypeLayout *layout = study->layout;
    const LayoutPlan *best = NULL;

    for (guint i = 0; i < layout->plans->len; i++) {
        LayoutPlan *plan = type_layout_plan(layout, i);

        plan->change = word_plan(study, plan);
        if (plan->gains && (!best || plan->saving >= WORTH_THE_WORK * best->saving))
            best = plan;
        layout->advised = layout->advised ?: best;
    }
    if (!best)
        return;

    GString *text = g_string_new(NULL);
    g_string_printf(text, "%s: predicted to save %s of the run.", layout->advised->change,
                    units_percent(layout->advised->saving).text);
    if (best != layout->advised)
        g_string_append_printf(text, " Or %c%s: predicted to save %s.",
                               g_ascii_tolower(*best->change), best->change + 1,
                               units_percent(best->saving).text);
    layout->advice = g_string_free(text, false);
}

// The index of the field that the site accesses, or the number of fields.
static guint field_of_site(const TypeLayout *layout, SiteId site)
{
    for (guint i = 0; i < layout->fields->len; i++) {
        const GArray *sites = type_layout_field(layout, i)->sites;

        for (guint n = 0; n < sites->len; n++)
            if (g_array_index(sites, SiteShare, n).site == site)
                return i;
    }
    return layout->fields->len;
}

// Padding answers false sharing, and the other plans answer misses.
static bool answers(const LayoutPlan *plan, const Finding *finding)
{
    return plan->kind == PLAN_PAD
               ? finding->cause == CAUSE_CONTENTION || finding->pattern == PATTERN_FALSE_SHARING
               : cause_is_miss(finding->cause);
}

// Of the structs around the site's field, the one whose advice saves most. Without advice, one
// whose plans all failed; or NULL.
static const TypeLayout *layout_for(const Report *report, const Finding *finding, SiteId site)
{
    const TypeLayout *best = NULL, *failed = NULL;

    for (guint i = 0; i < report->layouts->len && !finding->acquitted; i++) {
        const TypeLayout *layout = report->layouts->pdata[i];

        if (!layout->plans->len ||
            !answers(layout->advised ?: type_layout_plan(layout, 0), finding) ||
            field_of_site(layout, site) == layout->fields->len)
            continue;
        if (!layout->advised)
            failed = failed ?: layout;
        else if (!best || layout->advised->saving > best->advised->saving)
            best = layout;
    }
    return best ?: failed;
}

static void append(char **text, const char *sentence)
{
    g_autofree char *start = *text;

    *text = start ? g_strjoin(" ", start, sentence, NULL) : g_strdup(sentence);
}

// The costliest group with the field, or NULL.
static const FieldGroup *group_with(const TypeLayout *layout, guint field)
{
    for (guint i = 0; i < layout->groups->len; i++) {
        const FieldGroup *group = type_layout_group(layout, i);

        for (guint n = 0; n < group->fields->len; n++)
            if (g_array_index(group->fields, guint, n) == field)
                return group;
    }
    return NULL;
}

static void explain_use(const TypeLayout *layout, SiteId site, char **explanation)
{
    const FieldGroup *group = group_with(layout, field_of_site(layout, site));

    if (!group)
        return;
    g_autofree char *list = type_layout_list(layout, group->fields, true);
    g_autofree char *sentence = g_strdup_printf("Of the %" PRIu64 " bytes of %s, it uses %.0f: %s.",
                                                layout->size, layout->name, group->bytes, list);
    append(explanation, sentence);
}

// A finding or a hotspot.
typedef struct {
    SiteId site;
    Pattern pattern;
    char **explanation, **advice;
} Advisee;

// The usual advice for a sparse struct is to change its layout, so the model's verdict replaces
// it. Other advice stays, as an alternative. Returns the layout if its advice was given.
static const TypeLayout *advise(const Report *report, const Finding *finding, Advisee advisee)
{
    const TypeLayout *layout = layout_for(report, finding, advisee.site);

    if (!layout || (!layout->advised && advisee.pattern != PATTERN_SPARSE_STRUCT))
        return NULL;
    g_autofree char *general = *advisee.advice;
    *advisee.advice = g_strdup(layout->advice);
    if (!layout->advised) {
        g_autofree char *sentence =
            g_strdup_printf("The model predicts no gain from another layout of %s.", layout->name);

        append(advisee.explanation, sentence);
        return NULL;
    }
    if (layout->advised->kind != PLAN_PAD)
        explain_use(layout, advisee.site, advisee.explanation);
    if (general && advisee.pattern && advisee.pattern != PATTERN_SPARSE_STRUCT &&
        advisee.pattern != PATTERN_FALSE_SHARING)
        append(advisee.advice, general);
    return layout;
}

void layouts_advise(Report *report)
{
    for (guint i = 0; i < report->hotspots->len; i++) {
        Hotspot *hotspot = report->hotspots->pdata[i];

        if (hotspot_has_culprit(hotspot))
            hotspot->layout = advise(report, hotspot_main_finding(report, hotspot),
                                     (Advisee){ hotspot_part(hotspot, 0)->culprit, hotspot->pattern,
                                                &hotspot->explanation, &hotspot->advice });
    }
    for (guint i = 0; i < report->findings->len; i++) {
        Finding *finding = report->findings->pdata[i];

        advise(report, finding,
               (Advisee){ finding_culprit(finding), finding->pattern, &finding->explanation,
                          &finding->advice });
    }
}
