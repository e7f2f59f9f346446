#include "report/type_layout.h"

#include "base/compare.h"
#include "base/name.h"

#include <inttypes.h>

enum { MOST_LISTED = 8 };

static void clear_field(gpointer data)
{
    LayoutField *field = data;

    g_array_unref(field->threads);
    g_array_unref(field->sites);
}

static void clear_group(gpointer data)
{
    g_array_unref(((FieldGroup *)data)->fields);
}

static void clear_plan(gpointer data)
{
    LayoutPlan *plan = data;

    g_array_unref(plan->places);
    g_array_unref(plan->part_sizes);
    g_free(plan->change);
}

static GArray *new_array(guint element_size, GDestroyNotify clear)
{
    GArray *array = g_array_new(false, true, element_size);

    g_array_set_clear_func(array, clear);
    return array;
}

TypeLayout *type_layout_new(void)
{
    TypeLayout *layout = g_new(TypeLayout, 1);

    *layout = (TypeLayout){ .fields = new_array(sizeof(LayoutField), clear_field),
                            .holes = new_array(sizeof(LayoutHole), NULL),
                            .groups = new_array(sizeof(FieldGroup), clear_group),
                            .plans = new_array(sizeof(LayoutPlan), clear_plan),
                            .allocations = new_array(sizeof(SiteId), NULL) };
    return layout;
}

void type_layout_free(TypeLayout *layout)
{
    g_array_unref(layout->fields);
    g_array_unref(layout->holes);
    g_array_unref(layout->groups);
    g_array_unref(layout->plans);
    g_array_unref(layout->allocations);
    g_free(layout->advice);
    g_free(layout);
}

static const char *without_keyword(const char *wanted)
{
    static const char *const keywords[] = { "struct ", "class ", "union " };

    for (size_t i = 0; i < G_N_ELEMENTS(keywords); i++)
        if (g_str_has_prefix(wanted, keywords[i]))
            return wanted + strlen(keywords[i]);
    return wanted;
}

TypeLayout *type_layout_find(const Report *report, const char *wanted)
{
    TypeLayout *found = NULL;

    wanted = without_keyword(wanted);
    for (guint i = 0; i < report->layouts->len; i++) {
        TypeLayout *layout = report->layouts->pdata[i];

        if (g_str_equal(layout->name, wanted))
            return layout;
        if (!found && name_matches(layout->name, wanted))
            found = layout;
    }
    return found;
}

char *type_layout_list(const TypeLayout *layout, const GArray *indexes, bool with_offsets)
{
    GString *text = g_string_new(NULL);
    guint listed = indexes->len > MOST_LISTED + 1 ? MOST_LISTED : indexes->len;

    for (guint i = 0; i < listed; i++) {
        const LayoutField *field = type_layout_field(layout, g_array_index(indexes, guint, i));

        if (i)
            g_string_append(text, i + 1 == indexes->len ? " and " : ", ");
        g_string_append(text, field->name);
        if (with_offsets)
            g_string_append_printf(text, " (+%" PRIu64 ")", field->offset);
    }
    if (listed < indexes->len)
        g_string_append_printf(text, " and %u more fields", indexes->len - listed);
    return g_string_free(text, false);
}

static int by_new_offset(const void *a, const void *b, void *plan)
{
    return compare_ids(plan_place(plan, *(const guint *)a)->offset,
                       plan_place(plan, *(const guint *)b)->offset);
}

GArray *plan_part_fields(const LayoutPlan *plan, uint32_t part)
{
    GArray *indexes = g_array_new(false, false, sizeof(guint));

    for (guint i = 0; i < plan->places->len; i++)
        if (plan_place(plan, i)->part == part)
            g_array_append_val(indexes, i);
    g_array_sort_with_data(indexes, by_new_offset, (gpointer)plan);
    return indexes;
}

const char *plan_kind_id(PlanKind kind)
{
    static const char *const ids[] = { [PLAN_REORDER] = "reorder",
                                       [PLAN_SPLIT] = "split",
                                       [PLAN_ARRAYS] = "arrays",
                                       [PLAN_PAD] = "pad" };

    return ids[kind];
}
