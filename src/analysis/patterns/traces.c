#include "analysis/patterns/traces.h"

enum {
    MOST_UNPACKED = 32, // windows, of about 3 MB each
    MOST_SEARCHED = 12, // of those, for any one site; the rest are kept for false sharing
    OFTEN = 64,         // executions, which give a rate to within about 6 points
    MOST_STEPS = 1 << 14,
    STACK_SLOTS = 256,
};

// Where a value came from.
typedef struct {
    uint32_t load, depth; // `load` is NO_ID where `depth` is 0
    bool is_pointer;
} ValueSource;

typedef struct {
    ValueSource registers[INSN_REG_COUNT];
    struct {
        uint64_t runtime_addr;
        ValueSource source;
    } slots[STACK_SLOTS];
} Dataflow;

struct Traces {
    InsnTable *insns;
    GHashTable *unpacked; // a window's index to its Trace
    SiteId steps_site;
    GArray *steps;
};

Traces *traces_new(InsnTable *insns)
{
    Traces *traces = g_new(Traces, 1);

    *traces = (Traces){ insns, g_hash_table_new_full(NULL, NULL, NULL, (GDestroyNotify)trace_free),
                        NO_ID, g_array_new(false, false, sizeof(TracedStep)) };
    return traces;
}

void traces_free(Traces *traces)
{
    g_hash_table_unref(traces->unpacked);
    g_array_unref(traces->steps);
    g_free(traces);
}

const Trace *traces_of_window(Traces *traces, guint index)
{
    const Profile *profile = traces->insns->profile;
    GBytes *packed = profile_window(profile, index)->trace;
    Trace *trace = g_hash_table_lookup(traces->unpacked, GUINT_TO_POINTER(index));

    if (trace || !packed || g_hash_table_size(traces->unpacked) >= MOST_UNPACKED)
        return trace;
    trace = trace_unpack(packed, profile->sites->len, NULL);
    if (trace)
        g_hash_table_insert(traces->unpacked, GUINT_TO_POINTER(index), trace);
    return trace;
}

static bool runs_often(const Trace *trace, SiteId site)
{
    unsigned count = 0;

    for (guint i = 0; i < trace->steps->len && count < OFTEN; i++)
        count += g_array_index(trace->steps, Step, i).site == site;
    return count == OFTEN;
}

// The search starts in the middle of the run, since its start is mostly setting up.
const Trace *traces_running(Traces *traces, SiteId site)
{
    uint64_t count = traces->insns->profile->windows->len, tries = MIN(count, MOST_SEARCHED);

    for (uint64_t i = 0; i < tries; i++) {
        const Trace *trace =
            traces_of_window(traces, (guint)((count / 2 + i * count / tries) % count));

        if (trace && runs_often(trace, site))
            return trace;
    }
    return NULL;
}

static ValueSource deepest_source(const Dataflow *dataflow, RegSet registers)
{
    ValueSource deepest = { .load = NO_ID };

    for (RegSet left = registers & ~INSN_FLAG_REGS; left; left &= left - 1) {
        ValueSource source = dataflow->registers[__builtin_ctzll(left)];

        if (source.depth > deepest.depth ||
            (source.depth && source.depth == deepest.depth && source.load > deepest.load))
            deepest = source;
    }
    return deepest;
}

static bool keeps_pointer(const Insn *insn)
{
    switch (insn->meaning) {
    case MEANS_COPY:
    case MEANS_ZERO_EXTEND:
    case MEANS_SELECT:
    case MEANS_ADDRESS:
    case MEANS_ADD:
    case MEANS_AND:
    case MEANS_SHIFT_LEFT:
        return true;
    default:
        return insn->op == OP_NONE || (insn->op == OP_INT_MULTIPLY && insn->has_immediate);
    }
}

static void follow_step(Dataflow *dataflow, TracedStep *step, uint32_t index)
{
    const Insn *insn = step->insn;
    ValueSource address = deepest_source(dataflow, insn->address_reads);
    ValueSource result = deepest_source(dataflow, insn->reads);
    __auto_type slot = &dataflow->slots[step->runtime_addr / sizeof(uint32_t) % STACK_SLOTS];
    bool on_stack = insn_uses_stack_frame(insn, 64);

    step->source = address.load;
    step->is_pointer = address.is_pointer;
    step->depth = address.depth;
    if (insn->loads && !on_stack)
        result = (ValueSource){ index, address.depth + 1, true };
    else if (insn->loads && slot->runtime_addr == step->runtime_addr &&
             slot->source.depth > result.depth)
        result = slot->source;
    result.is_pointer &= keeps_pointer(insn);
    if (insn->stores && on_stack) {
        slot->runtime_addr = step->runtime_addr;
        slot->source = result;
    }
    for (RegSet left = insn->writes; left; left &= left - 1)
        dataflow->registers[__builtin_ctzll(left)] = result;
}

static void take_steps(Traces *traces, const Trace *trace, SiteId site)
{
    const Access *access = (const Access *)trace->accesses->data;
    g_autofree Dataflow *dataflow = g_new0(Dataflow, 1);

    for (guint i = 0; i < trace->steps->len && traces->steps->len < MOST_STEPS; i++) {
        Step step = g_array_index(trace->steps, Step, i);

        if (traces->steps->len || step.site == site) {
            TracedStep traced = { step.site, insn_table_get(traces->insns, step.site),
                                  .runtime_addr = step.access_count ? access->runtime_addr : 0 };

            follow_step(dataflow, &traced, traces->steps->len);
            g_array_append_val(traces->steps, traced);
        }
        access += step.access_count;
    }
}

const GArray *traces_steps_from(Traces *traces, SiteId site)
{
    const Trace *trace = traces->steps_site == site ? NULL : traces_running(traces, site);

    if (traces->steps_site != site)
        g_array_set_size(traces->steps, 0);
    if (trace)
        take_steps(traces, trace, site);
    traces->steps_site = site;
    return traces->steps;
}
