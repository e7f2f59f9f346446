#include "report/type_layout.h"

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
    g_free(plan->advice);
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

    *layout = (TypeLayout){ .type = NO_TYPE,
                            .fields = new_array(sizeof(LayoutField), clear_field),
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
    g_free(layout);
}

const char *plan_kind_id(PlanKind kind)
{
    static const char *const ids[] = { [PLAN_REORDER] = "reorder",
                                       [PLAN_SPLIT] = "split",
                                       [PLAN_ARRAYS] = "arrays",
                                       [PLAN_PAD] = "pad" };

    return ids[kind];
}
