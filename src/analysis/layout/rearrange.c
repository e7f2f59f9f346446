#include "analysis/layout/rearrange.h"

// Arrays with equal elements would otherwise fall in the same cache sets.
enum { STAGGER_BYTES = 7 * LAYOUT_LINE_BYTES };

// The bytes between two parts' arrays: more than any heap takes, and less than the model can tell.
#define PART_BYTES (UINT64_C(1) << 43)

// An object's address over its size serves as its index. That keeps the order of the objects and
// the gaps between them, and gives the same answer in every window.
static uint64_t part_address(const Study *study, const LayoutPlan *plan, uint64_t object,
                             uint32_t part)
{
    if (plan->kind == PLAN_REORDER)
        return object;
    uint64_t index = object % (PART_BYTES / LAYOUT_LINE_BYTES) / study->layout->size;

    return REARRANGED_START + part * (PART_BYTES + STAGGER_BYTES) +
           index * plan_part_size(plan, part);
}

// Pieces that stay side by side remain one access.
static void add_piece(GArray *accesses, guint first, Access piece)
{
    Access *last =
        accesses->len > first ? &g_array_index(accesses, Access, accesses->len - 1) : NULL;

    if (last && piece.runtime_addr - last->runtime_addr <= last->size)
        last->size =
            MAX(last->size, (uint32_t)(piece.runtime_addr - last->runtime_addr) + piece.size);
    else
        g_array_append_val(accesses, piece);
}

// An access wider than a line is a bulk copy, which costs about the same wherever the fields are.
static void add_moved(const Study *study, const LayoutPlan *plan, uint64_t object, Access access,
                      GArray *accesses)
{
    const TypeLayout *layout = study->layout;
    uint64_t start = access.runtime_addr - object, end = start + access.size;
    guint first = accesses->len;

    for (guint i = study_field_from(study, start);
         i < layout->fields->len && access.size <= LAYOUT_LINE_BYTES; i++) {
        const LayoutField *field = type_layout_field(layout, i);
        const FieldPlace *place = plan_place(plan, i);
        uint64_t from = MAX(start, field->offset), to = MIN(end, field->offset + field->size);

        if (field->offset >= end)
            break;
        if (from < to)
            add_piece(accesses, first,
                      (Access){ part_address(study, plan, object, place->part) + place->offset +
                                    from - field->offset,
                                (uint32_t)(to - from), access.flags });
    }
    if (accesses->len == first)
        g_array_append_val(accesses, access);
}

Trace *rearrange_start(const Study *study, const LayoutPlan *plan, guint index)
{
    const Trace *trace = starts_get(study->analysis->starts, index)->trace;
    const Access *access = (const Access *)trace->accesses->data;
    const uint64_t *object = study->objects->pdata[index];
    Trace *moved = trace_new();

    g_array_append_vals(moved->steps, trace->steps->data, trace->steps->len);
    for (guint i = 0; i < moved->steps->len; i++) {
        Step *step = &g_array_index(moved->steps, Step, i);
        guint first = moved->accesses->len;

        if (!step->access_count)
            continue;
        for (unsigned n = 0; n < step->access_count; n++, access++, object++) {
            if (*object)
                add_moved(study, plan, *object, *access, moved->accesses);
            else
                g_array_append_vals(moved->accesses, access, 1);
        }
        step->access_count = (uint8_t)MIN(moved->accesses->len - first, UINT8_MAX);
        g_array_set_size(moved->accesses, first + step->access_count);
    }
    return moved;
}
