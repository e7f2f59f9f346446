// Works out layouts that might be faster. The model decides later whether they are.
#include "analysis/layout/study.h"
#include "base/compare.h"

// Of the blame for misses: a field is hot if the visits that use it have this much.
#define HOT_PART 0.1
// Of its size: a split that leaves more than this in the hot part is not worth the work.
#define MOST_HOT_PART 0.75

enum { MOST_FIELDS = 512, MOST_ARRAYS = 8 }; // packing takes time in the square of the fields

// Fields that move as one: a single field, a run of bit fields, or fields that overlap.
typedef struct {
    guint first, end;
    uint64_t offset, size, alignment;
    double heat; // the blame for misses in the visits that use it
    bool is_hot, is_fixed, is_placed;
} FieldUnit;

typedef struct {
    const Study *study;
    const TypeLayout *layout;
    GArray *units;
    double heat; // of all visits
    LayoutPlan plan;
    uint64_t end, alignment; // of the part being filled
} Planner;

static uint64_t round_up(uint64_t offset, uint64_t alignment)
{
    return (offset + alignment - 1) / alignment * alignment;
}

static FieldUnit *unit_at(const Planner *planner, guint index)
{
    return &g_array_index(planner->units, FieldUnit, index);
}

static bool group_uses(const FieldGroup *group, const FieldUnit *unit)
{
    for (guint i = 0; i < group->fields->len; i++)
        if (g_array_index(group->fields, guint, i) >= unit->first)
            return g_array_index(group->fields, guint, i) < unit->end;
    return false;
}

// The blame for misses in the visits that use both.
static double affinity(const Planner *planner, const FieldUnit *one, const FieldUnit *other)
{
    double heat = 0;

    for (guint i = 0; i < planner->layout->groups->len; i++) {
        const FieldGroup *group = type_layout_group(planner->layout, i);

        heat += group_uses(group, one) && group_uses(group, other) ? group->miss_share : 0;
    }
    return heat;
}

static void find_units(Planner *planner)
{
    FieldUnit *unit = NULL;

    for (guint i = 0; i < planner->layout->fields->len; i++) {
        const LayoutField *field = type_layout_field(planner->layout, i);

        if (!unit || (field->offset >= unit->offset + unit->size &&
                      !(field->bits && type_layout_field(planner->layout, i - 1)->bits))) {
            g_array_append_vals(planner->units, &(FieldUnit){ i, .offset = field->offset }, 1);
            unit = unit_at(planner, planner->units->len - 1);
        }
        unit->end = i + 1;
        unit->size = MAX(unit->size, field->offset + field->size - unit->offset);
        unit->alignment = MAX(unit->alignment, field->alignment);
        unit->is_fixed |= field->is_fixed;
    }
}

static void weigh_units(Planner *planner)
{
    for (guint i = 0; i < planner->layout->groups->len; i++)
        planner->heat += type_layout_group(planner->layout, i)->miss_share;
    for (guint i = 0; i < planner->units->len; i++) {
        FieldUnit *unit = unit_at(planner, i);

        unit->heat = affinity(planner, unit, unit);
        unit->is_hot = unit->heat > HOT_PART * planner->heat;
    }
}

static void begin_plan(Planner *planner, PlanKind kind)
{
    planner->plan = (LayoutPlan){ kind, g_array_new(false, true, sizeof(FieldPlace)),
                                  .part_sizes = g_array_new(false, false, sizeof(uint64_t)) };
    g_array_set_size(planner->plan.places, planner->layout->fields->len);
    planner->end = 0;
    planner->alignment = 1;
    for (guint i = 0; i < planner->units->len; i++)
        unit_at(planner, i)->is_placed = false;
}

static void place(Planner *planner, FieldUnit *unit, uint64_t alignment, bool is_key)
{
    uint64_t offset = round_up(planner->end, alignment);

    for (guint i = unit->first; i < unit->end; i++)
        *plan_place(&planner->plan, i) =
            (FieldPlace){ planner->plan.part_sizes->len,
                          offset + type_layout_field(planner->layout, i)->offset - unit->offset,
                          is_key };
    planner->end = offset + unit->size;
    planner->alignment = MAX(planner->alignment, alignment);
    unit->is_placed = true;
}

// Returns the part's size. An empty part is left out.
static uint64_t end_part(Planner *planner)
{
    uint64_t size = round_up(planner->end, planner->alignment);

    if (size)
        g_array_append_val(planner->plan.part_sizes, size);
    planner->end = 0;
    planner->alignment = 1;
    return size;
}

static void end_plan(Planner *planner, bool keep)
{
    GArray *plans = planner->layout->plans;

    g_array_append_val(plans, planner->plan);
    if (!keep)
        g_array_remove_index(plans, plans->len - 1);
}

// An array that runs on past the struct must stay last.
static guint movable_count(const Planner *planner)
{
    return planner->units->len - planner->study->ends_in_array;
}

// The hot unit with the most affinity to `seed` among those of up to `room` bytes; without a seed,
// the hottest.
static FieldUnit *next_hot(const Planner *planner, const FieldUnit *seed, uint64_t room)
{
    FieldUnit *best = NULL;
    double most = 0;

    for (guint i = 0; i < movable_count(planner); i++) {
        FieldUnit *unit = unit_at(planner, i);
        double pull = unit->is_hot && !unit->is_placed && unit->size <= room
                          ? affinity(planner, unit, seed ?: unit)
                          : 0;

        if (pull > most) {
            most = pull;
            best = unit;
        }
    }
    return best;
}

// The unit that needs the least padding. Among equals it is the first declared or, with `widest`,
// the one with the largest alignment, which leaves no holes later.
static FieldUnit *best_fit(const Planner *planner, FieldUnit *const *units, guint count,
                           bool widest)
{
    FieldUnit *best = NULL;

    for (guint i = 0; i < count; i++) {
        FieldUnit *unit = units[i];
        int order = !best ? -1
                          : compare_ids(round_up(planner->end, unit->alignment), round_up(planner->end, best->alignment))
                                ?: (widest ? compare_ids(best->alignment, unit->alignment) : 0)
                                ?: compare_ids(unit->first, best->first);

        if (order < 0)
            best = unit;
    }
    return best;
}

// Places all the units, which it takes out of the array.
static void pack(Planner *planner, GPtrArray *units, bool are_hot)
{
    while (units->len) {
        FieldUnit *unit = best_fit(planner, (FieldUnit *const *)units->pdata, units->len, are_hot);

        place(planner, unit, unit->alignment, are_hot);
        g_ptr_array_remove(units, unit);
    }
}

// Fills a line's worth at a time: the hottest unit that is left, and those most used with it.
// Large units come last, so that they do not part the small ones.
static void place_hot(Planner *planner)
{
    g_autoptr(GPtrArray) line = g_ptr_array_new();

    for (FieldUnit *seed; (seed = next_hot(planner, NULL, LAYOUT_LINE_BYTES / 2)
                                      ?: next_hot(planner, NULL, UINT64_MAX));) {
        uint64_t room = LAYOUT_LINE_BYTES - planner->end % LAYOUT_LINE_BYTES;

        for (FieldUnit *unit = seed; unit; unit = next_hot(planner, seed, room)) {
            unit->is_placed = true;
            room -= MIN(room, unit->size);
            g_ptr_array_add(line, unit);
        }
        pack(planner, line, true);
    }
}

static void place_rest(Planner *planner)
{
    g_autoptr(GPtrArray) rest = g_ptr_array_new();
    FieldUnit *last = unit_at(planner, planner->units->len - 1);

    for (guint i = 0; i < movable_count(planner); i++)
        if (!unit_at(planner, i)->is_placed)
            g_ptr_array_add(rest, unit_at(planner, i));
    pack(planner, rest, false);
    if (!last->is_placed)
        place(planner, last, last->alignment, false);
}

static void place_fixed(Planner *planner)
{
    for (guint i = 0; i < planner->units->len; i++)
        if (unit_at(planner, i)->is_fixed && !unit_at(planner, i)->is_placed)
            place(planner, unit_at(planner, i), unit_at(planner, i)->alignment, false);
}

// The bytes from the first field of a visit to its last, on average by the blame for misses.
// `plan` is NULL for the layout as it is.
static double mean_span(const Planner *planner, const LayoutPlan *plan)
{
    double sum = 0;

    for (guint i = 0; i < planner->layout->groups->len; i++) {
        const FieldGroup *group = type_layout_group(planner->layout, i);
        uint64_t low = UINT64_MAX, high = 0;

        for (guint n = 0; n < group->fields->len; n++) {
            guint index = g_array_index(group->fields, guint, n);
            const LayoutField *field = type_layout_field(planner->layout, index);
            uint64_t offset = plan ? plan_place(plan, index)->offset : field->offset;

            low = MIN(low, offset);
            high = MAX(high, offset + field->size);
        }
        sum += group->miss_share * (double)(high - low);
    }
    return sum / planner->heat;
}

// The objects stay where they are, so the struct must not grow.
static void plan_reorder(Planner *planner)
{
    begin_plan(planner, PLAN_REORDER);
    place_fixed(planner);
    place_hot(planner);
    place_rest(planner);

    bool fits = end_part(planner) <= planner->layout->size;
    end_plan(planner, fits && mean_span(planner, &planner->plan) < mean_span(planner, NULL));
}

// Outside an array, no index leads to an object's cold part, so the hot part needs a pointer.
// It is then the object itself, and keeps the base classes.
static void plan_split(Planner *planner)
{
    begin_plan(planner, PLAN_SPLIT);
    if (!planner->study->in_array)
        place_fixed(planner);
    place_hot(planner);
    if (!planner->study->in_array) {
        planner->end = round_up(planner->end, sizeof(uint64_t)) + sizeof(uint64_t);
        planner->alignment = MAX(planner->alignment, sizeof(uint64_t));
    }

    double hot_size = (double)end_part(planner);
    place_fixed(planner);
    place_rest(planner);
    end_plan(planner,
             end_part(planner) && hot_size <= MOST_HOT_PART * (double)planner->layout->size);
}

static void plan_arrays(Planner *planner)
{
    begin_plan(planner, PLAN_ARRAYS);
    for (guint i = 0; i < planner->units->len; i++) {
        FieldUnit *unit = unit_at(planner, i);

        if (unit->is_hot)
            place(planner, unit, unit->alignment, true);
        end_part(planner);
    }
    place_fixed(planner);
    place_rest(planner);
    end_part(planner);
    end_plan(planner, planner->plan.part_sizes->len > 1);
}

// Hot fields that are always used together gain nothing more from separate arrays.
static void plan_parts(Planner *planner)
{
    const FieldUnit *hottest = NULL;
    guint count = 0;
    bool together = true;

    for (guint i = 0; i < planner->units->len; i++) {
        const FieldUnit *unit = unit_at(planner, i);

        if (!unit->is_hot)
            continue;
        if (unit->is_fixed)
            return;
        count++;
        hottest = hottest ?: unit;
        together &= affinity(planner, unit, hottest) > (1 - HOT_PART) * planner->heat;
    }
    if (count > 1 || (count && !planner->study->in_array))
        plan_split(planner);
    if (count && count <= MOST_ARRAYS && planner->study->in_array && (count == 1 || !together))
        plan_arrays(planner);
}

static FieldThreads threads_of(const Planner *planner, const FieldUnit *unit)
{
    FieldThreads all = { 0 };

    for (guint i = unit->first; i < unit->end; i++) {
        all.users |= planner->study->threads[i].users;
        all.writers |= planner->study->threads[i].writers;
    }
    return all;
}

static bool disturb_each_other(FieldThreads one, FieldThreads other)
{
    return one.users && other.users && one.writers != other.writers &&
           __builtin_popcountll(one.users | other.users) > 1;
}

// The fields keep their order. The struct is aligned to a line, which parts neighbouring objects.
static void plan_pad(Planner *planner)
{
    FieldThreads previous = { 0 };

    begin_plan(planner, PLAN_PAD);
    planner->alignment = LAYOUT_LINE_BYTES;
    for (guint i = 0; i < planner->units->len; i++) {
        FieldUnit *unit = unit_at(planner, i);
        FieldThreads threads = threads_of(planner, unit);
        bool starts_line = !unit->is_fixed && disturb_each_other(previous, threads);

        place(planner, unit, starts_line ? LAYOUT_LINE_BYTES : unit->alignment, starts_line);
        previous = threads.users ? threads : previous;
    }
    end_part(planner);
    end_plan(planner, true);
}

void study_make_plans(Study *study)
{
    g_autoptr(GArray) units = g_array_new(false, false, sizeof(FieldUnit));
    Planner planner = { study, study->layout, units, .heat = 0 };

    if (study->layout->fields->len > MOST_FIELDS)
        return;
    find_units(&planner);
    weigh_units(&planner);
    if (study->layout->contention_share >= LAYOUT_LEAST_SHARE && !study->ends_in_array)
        plan_pad(&planner);
    if (planner.heat <= 0 || study->layout->miss_share < LAYOUT_LEAST_SHARE)
        return;
    plan_reorder(&planner);
    if (!study->is_member && !study->ends_in_array)
        plan_parts(&planner);
}
