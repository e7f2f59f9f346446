#include "prove/timing/prune.h"

#define MASK_REGS (((RegSet)1 << INSN_REG_CARRY) - ((RegSet)1 << INSN_REG_MASK))

typedef struct {
    const LinearStep *step;
    const StubRegisters *before;
    Insn insn;
    bool dropped;
} PruneStep;

// What later instructions need, for a pass from the end of the trace to its start.
typedef struct {
    RegSet registers;
    GHashTable *overwritten; // addresses of the bytes that are stored again before they are read
} Liveness;

// `calls` holds a byte for each call in progress, which says whether it was dropped.
static void drop_work(PruneStep *all, guint count, const LineWork *work)
{
    g_autoptr(GByteArray) calls = g_byte_array_new();

    for (PruneStep *one = all; one < all + count; one++) {
        bool in_dropped_call = calls->len && calls->data[calls->len - 1];

        one->dropped = scope_has(work->sites, one->step->runtime_addr - work->bias) ||
                       (in_dropped_call && (work->with_callees || one->insn.flow == FLOW_RETURN));
        if (one->insn.flow == FLOW_CALL)
            g_byte_array_append(calls, &(uint8_t){ one->dropped }, 1);
        else if (one->insn.flow == FLOW_RETURN && calls->len)
            g_byte_array_set_size(calls, calls->len - 1);
    }
}

// Returns false unless it accesses exactly `access_size` bytes at one known address.
static bool find_access(const PruneStep *one, uint64_t *runtime_addr)
{
    const Insn *insn = &one->insn;

    if (insn->op == OP_STRING || insn->op == OP_GATHER || insn->op == OP_MICROCODE ||
        insn->reads & MASK_REGS || insn->has_memory == !!insn->stack_change ||
        (insn->has_memory && insn->memory.thread_local))
        return false;
    if (!insn->has_memory)
        *runtime_addr =
            registers_get(one->before, INSN_REG_STACK) + (uint64_t)MIN(insn->stack_change, 0);
    else
        *runtime_addr = registers_address(one->before, &insn->memory) +
                        (insn_is_pc_relative(insn) ? one->step->runtime_addr + insn->length : 0);
    return true;
}

static bool is_overwritten(const PruneStep *one, const Liveness *live)
{
    uint64_t runtime_addr;
    bool overwritten = find_access(one, &runtime_addr);

    for (unsigned i = 0; overwritten && i < one->insn.access_size; i++)
        overwritten = g_hash_table_contains(live->overwritten, GSIZE_TO_POINTER(runtime_addr + i));
    return overwritten;
}

// One that seems to have no effect changes state that Insn does not describe.
static bool is_needed(const PruneStep *one, const Liveness *live)
{
    const Insn *insn = &one->insn;

    if (insn->stores && !is_overwritten(one, live))
        return true;
    return insn->writes & live->registers & ~INSN_GENERAL_REGS ||
           (!insn->writes && !insn->stores && insn->flow == FLOW_NEXT &&
            insn->meaning != MEANS_NOTHING);
}

static void note_needs(const PruneStep *one, Liveness *live)
{
    const Insn *insn = &one->insn;
    uint64_t runtime_addr;

    live->registers = (live->registers & ~insn->writes) | insn->reads | insn->address_reads;
    if (!find_access(one, &runtime_addr)) {
        if (insn->loads)
            g_hash_table_remove_all(live->overwritten);
        return;
    }
    for (unsigned i = 0; i < insn->access_size; i++) {
        if (insn->loads)
            g_hash_table_remove(live->overwritten, GSIZE_TO_POINTER(runtime_addr + i));
        else if (insn->stores)
            g_hash_table_add(live->overwritten, GSIZE_TO_POINTER(runtime_addr + i));
    }
}

static void restore_needed(PruneStep *all, guint count)
{
    g_autoptr(GHashTable) overwritten = g_hash_table_new(NULL, NULL);
    Liveness live = { ~INSN_FLAG_REGS, overwritten };

    for (guint i = count; i--;) {
        all[i].dropped = all[i].dropped && !is_needed(&all[i], &live);
        if (!all[i].dropped)
            note_needs(&all[i], &live);
    }
}

static void set_registers(GArray *pruned, RegSet set, const StubRegisters *values)
{
    for (unsigned reg = INSN_REG_GPR; reg < INSN_REG_VECTOR; reg++) {
        if (set & regset_of(reg)) {
            LinearStep step = linear_step_setting(reg, registers_get(values, reg));

            g_array_append_val(pruned, step);
        }
    }
}

// A register is stale from a dropped write until something reads it.
static GArray *write_kept(const PruneStep *all, guint count, const StubRegisters *end)
{
    GArray *pruned = g_array_new(false, false, sizeof(LinearStep));
    RegSet stale = 0;

    for (const PruneStep *one = all; one < all + count; one++) {
        RegSet stack = one->insn.stack_change ? regset_of(INSN_REG_STACK) : 0;
        RegSet reads = one->insn.reads | one->insn.address_reads | stack;

        if (one->dropped) {
            stale |= one->insn.writes | stack;
            continue;
        }
        set_registers(pruned, stale & reads, one->before);
        g_array_append_vals(pruned, one->step, 1);
        stale &= ~(reads | one->insn.writes);
    }
    set_registers(pruned, stale, end);
    return pruned;
}

GArray *prune_steps(const GArray *steps, const GArray *states, const LineWork *work)
{
    g_autofree PruneStep *all = g_new0(PruneStep, steps->len + 1);

    for (guint i = 0; i < steps->len; i++) {
        all[i].step = &g_array_index(steps, LinearStep, i);
        all[i].before = &g_array_index(states, StubRegisters, i);
        insn_decode(all[i].step->bytes, sizeof all[i].step->bytes, 64, &all[i].insn);
    }
    drop_work(all, steps->len, work);
    restore_needed(all, steps->len);
    return write_kept(all, steps->len, &g_array_index(states, StubRegisters, steps->len));
}
