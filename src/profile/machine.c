#include "profile/machine.h"

#include <glib.h>
#include <math.h>

typedef struct {
    const char *name;
    size_t offset;
    double typical, low, high;
} MachineFigure;

#define KIB 1024.0
#define MIB (1024 * KIB)
#define FIELD(name) #name, offsetof(Machine, name)

// A name appears in recordings and never changes. The ranges bound the model's memory and
// arithmetic whatever a recording claims.
static const MachineFigure figures[] = {
    { FIELD(clock_ghz), 3, 0.2, 10 },
    { FIELD(l1d_bytes), 32 * KIB, 8 * KIB, 512 * KIB },
    { FIELD(l1i_bytes), 32 * KIB, 8 * KIB, 512 * KIB },
    { FIELD(l2_bytes), 1 * MIB, 64 * KIB, 32 * MIB },
    { FIELD(l3_bytes), 16 * MIB, 256 * KIB, 2048 * MIB },
    { FIELD(l1_cycles), 4, 3, 8 },
    { FIELD(l2_cycles), 14, 9, 40 },
    { FIELD(l3_cycles), 55, 25, 200 },
    { FIELD(memory_cycles), 350, 120, 1500 },
    { FIELD(tlb_entries), 2048, 256, 16384 },
    { FIELD(page_walk_cycles), 80, 20, 400 },
    { FIELD(width), 6, 2, 12 },
    { FIELD(reorder_entries), 320, 64, 768 },
    { FIELD(store_entries), 64, 24, 160 },
    { FIELD(mispredict_cycles), 16, 10, 30 },
    { FIELD(taken_branch_cycles), 1, 0.5, 3 },
    { FIELD(cold_jump_cycles), 4, 3, 12 },
    { FIELD(stream_cycles), 14, 4, 60 },
    { FIELD(int_divide32_cycles), 12, 6, 60 },
    { FIELD(int_divide64_cycles), 17, 8, 120 },
    { FIELD(fp_divide_cycles), 13, 8, 50 },
    { FIELD(fp_add_cycles), 3, 2, 6 },
    { FIELD(fp_multiply_cycles), 4, 3, 8 },
    { FIELD(wide_multiply_cycles), 10, 3, 12 },
    { FIELD(lock_cycles), 20, 5, 100 },
    { FIELD(stack_forward_cycles), 4, 0.5, 10 },
    { FIELD(blocked_forward_cycles), 16, 8, 40 },
    { FIELD(page_split_cycles), 24, 4, 200 },
    { FIELD(denormal_cycles), 150, 0, 1000 },
    { FIELD(allowed_cpus), 8, 1, 8192 },
    { FIELD(usable_l3_share), 0.5, 0.001, 1 },
    { FIELD(stride_cycles), 14, 4, 150 },
    { FIELD(stride_wait_cycles), 0, 0, 600 },
    { FIELD(parallel_load_misses), 24, 4, MACHINE_MOST_MISSES },
    { FIELD(parallel_store_misses), 8, 2, MACHINE_MOST_MISSES },
    { FIELD(virtual_machine), 0, 0, 1 },
    { FIELD(store_bypass_disabled), 0, 0, 1 },
};

static double *field_of(Machine *machine, const MachineFigure *figure)
{
    return G_STRUCT_MEMBER_P(machine, figure->offset);
}

Machine machine_typical(void)
{
    Machine machine;

    G_STATIC_ASSERT(sizeof machine == G_N_ELEMENTS(figures) * sizeof(double));
    for (size_t i = 0; i < G_N_ELEMENTS(figures); i++)
        *field_of(&machine, &figures[i]) = figures[i].typical;
    return machine;
}

size_t machine_figure_count(void)
{
    return G_N_ELEMENTS(figures);
}

const char *machine_figure_name(size_t index)
{
    return figures[index].name;
}

double machine_figure(const Machine *machine, size_t index)
{
    return G_STRUCT_MEMBER(const double, machine, figures[index].offset);
}

bool machine_set(Machine *machine, const char *name, double value)
{
    for (const MachineFigure *figure = figures; figure < figures + G_N_ELEMENTS(figures);
         figure++) {
        if (g_str_equal(figure->name, name)) {
            if (!isnan(value))
                *field_of(machine, figure) = CLAMP(value, figure->low, figure->high);
            return true;
        }
    }
    return false;
}
