#include "model/pipeline.h"

#include "model/calendar.h"

#include <math.h>

enum {
    COMMIT_WIDTH = 8,
    STORE_RING = 256,
    // Buffer sizes are redrawn this often, or they would alias with the length of a loop.
    REDRAW_STEPS = 1024,
    VECTOR_LOAD_EXTRA = 3,
    SHARED_LINE_GET_CYCLES = 200,
    SHARED_LINE_KEEP_CYCLES = 100,
};

#define DRAIN_CYCLES 0.5

// The nodes at which the latest misses end. A new miss waits for the first buffer to be free.
typedef struct {
    uint32_t nodes[MACHINE_MOST_MISSES];
    double times[MACHINE_MOST_MISSES];
} MissBuffers;

// What is reset for each run.
typedef struct {
    uint32_t writers[INSN_REG_COUNT]; // the node that gives each register its value
    double ready[INSN_REG_COUNT];     // and its time
    uint32_t stores[STORE_RING];      // the drain nodes of the latest stores
    uint32_t store_count;
    uint32_t reorder_entries, store_entries;
    uint32_t fetch_start; // the step after the latest taken branch
    uint32_t last_jump;   // and that branch
    MissBuffers misses, store_misses, prefetches;
    double line_kept_until[UINT8_MAX + 1]; // by Outcome.shared_line
    Calendar calendar;
} Core;

struct Pipeline {
    const Machine *machine;
    double dispatch_cycles;
    Cost plain_costs[OP_BRANCH + 1]; // nearly every step has one of these
    uint32_t draws;
    bool on_intel;
    InsnTable *insns;
    GArray *storage;
    Node *nodes;
    const Step *steps;
    const Outcome *outcomes;
    Core core;
};

// The step being timed.
typedef struct {
    uint32_t index;
    const Insn *insn, *previous;
    const Outcome *outcome;
    Node *nodes; // its own
} CurrentStep;

Pipeline *pipeline_new(const Machine *machine, InsnTable *insns)
{
    Pipeline *pipeline = g_new0(Pipeline, 1);

    pipeline->machine = machine;
    pipeline->dispatch_cycles = 1 / machine->width;
    for (int op = OP_NONE; op <= OP_BRANCH; op++)
        pipeline->plain_costs[op] = cost_of(machine, &(Insn){ .op = (InsnOp)op });
    pipeline->insns = insns;
    pipeline->on_intel = strstr(insns->profile->run.cpu_name ?: "", "Intel");
    pipeline->storage = g_array_new(false, false, sizeof(Node));
    return pipeline;
}

void pipeline_rewind(Pipeline *pipeline)
{
    pipeline->draws = 0;
}

void pipeline_free(Pipeline *pipeline)
{
    g_array_unref(pipeline->storage);
    g_free(pipeline);
}

// Makes `node` come at least `cycles` after `from`. Returns whether this edge now decides it.
static inline bool follow(const Pipeline *pipeline, Node *node, uint32_t from, double cycles,
                          Cause cause)
{
    if (from == NO_ID || pipeline->nodes[from].time + cycles <= node->time)
        return false;
    *node = (Node){ pipeline->nodes[from].time + cycles, from, 0, (uint8_t)cause };
    return true;
}

// Lengthens the edge into `node`. The larger part of an edge names its cause.
static inline void lengthen(const Pipeline *pipeline, Node *node, double cycles, Cause cause)
{
    if (cycles <= 0)
        return;
    if (cycles > node->time - pipeline->nodes[node->from].time)
        node->cause = (uint8_t)cause;
    node->time += cycles;
}

static inline Node once_ready(const Pipeline *pipeline, const CurrentStep *step, RegSet registers)
{
    double time = step->nodes[STAGE_DISPATCH].time;
    uint32_t from = node_of(step->index, STAGE_DISPATCH);

    // Which input comes last is hard to predict, so this selects rather than branches.
    for (; registers; registers &= registers - 1) {
        int reg = __builtin_ctzll(registers);
        double ready = pipeline->core.ready[reg];

        from ^= (from ^ pipeline->core.writers[reg]) & -(uint32_t)(ready > time);
        time = MAX(ready, time);
    }
    return (Node){ time, from, 0, CAUSE_LATENCY };
}

static uint32_t earlier_store(const Core *core, uint32_t distance)
{
    return distance <= core->store_count ? core->stores[(core->store_count - distance) % STORE_RING]
                                         : NO_ID;
}

static bool is_fused(const CurrentStep *step)
{
    return step->insn->flow == FLOW_CONDITIONAL && step->previous->fusible;
}

static bool holds_back_dispatch(const Insn *insn)
{
    return insn->op == OP_SERIALIZE || insn->op == OP_STRING;
}

static void follow_front_end(Pipeline *pipeline, const CurrentStep *step, Node *node)
{
    Core *core = &pipeline->core;
    uint32_t before = step->index - 1;
    double fetch = step->outcome->fetch_cycles;

    if (pipeline->steps[before].flags & STEP_TAKEN) {
        if (follow(pipeline, node, node_of(core->fetch_start, STAGE_DISPATCH),
                   pipeline->machine->taken_branch_cycles, CAUSE_THROUGHPUT))
            node->culprit_distance = 1;
        core->fetch_start = step->index;
        core->last_jump = before;
    }
    if (fetch > 0 && follow(pipeline, node, node_of(before, STAGE_DISPATCH), fetch, CAUSE_FRONTEND))
        node->culprit_distance = (uint16_t)MIN(step->index - core->last_jump, UINT16_MAX);
    if (pipeline->outcomes[before].mispredicted &&
        follow(pipeline, node, node_of(before, STAGE_RESULT),
               pipeline->machine->mispredict_cycles + fetch, CAUSE_BRANCH_MISS))
        node->culprit_distance = 1;
}

static void time_dispatch(Pipeline *pipeline, const CurrentStep *step)
{
    Core *core = &pipeline->core;
    Node node = { -1, NO_ID, 0, CAUSE_THROUGHPUT };
    uint32_t index = step->index;

    if (!index) {
        step->nodes[STAGE_DISPATCH] = (Node){ .from = NO_ID };
        return;
    }
    double microcode = step->outcome[-1].microcode_cycles;

    follow(pipeline, &node, node_of(index - 1, STAGE_DISPATCH),
           is_fused(step) ? 0 : pipeline->dispatch_cycles, CAUSE_THROUGHPUT);
    follow_front_end(pipeline, step, &node);
    if (holds_back_dispatch(step->previous))
        follow(pipeline, &node, node_of(index - 1, STAGE_RESULT), 0, CAUSE_THROUGHPUT);
    if (microcode > 0 &&
        follow(pipeline, &node, node_of(index - 1, STAGE_DISPATCH), microcode, CAUSE_MICROCODE))
        node.culprit_distance = 1;
    if (index >= core->reorder_entries)
        follow(pipeline, &node, node_of(index - core->reorder_entries, STAGE_COMMIT), 0,
               CAUSE_THROUGHPUT);
    if (step->insn->stores)
        follow(pipeline, &node, earlier_store(core, core->store_entries), 0, CAUSE_THROUGHPUT);
    step->nodes[STAGE_DISPATCH] = node;
}

// A wait for an earlier access's miss is that access's doing; a wait for a prefetch is this one's.
static void follow_miss(const Pipeline *pipeline, Node *node, uint32_t miss, double cycles,
                        Cause cause)
{
    if (miss == NO_ID || pipeline->nodes[miss].time + cycles <= node->time)
        return;
    if (insn_table_get(pipeline->insns, pipeline->steps[miss / STAGE_COUNT].site)->op ==
        OP_PREFETCH)
        lengthen(pipeline, node, pipeline->nodes[miss].time + cycles - node->time, cause);
    else
        follow(pipeline, node, miss, cycles, cause);
}

static unsigned first_free(const MissBuffers *buffers, unsigned count, double time)
{
    unsigned first = 0;

    for (unsigned i = 1; i < count && buffers->times[first] > time; i++)
        first = buffers->times[i] < buffers->times[first] ? i : first;
    return first;
}

static unsigned wait_for_buffer(const Pipeline *pipeline, const CurrentStep *step,
                                const MissBuffers *buffers, double count, Node *node)
{
    double cycles = step->outcome->miss_cycles;
    unsigned buffer = first_free(buffers, (unsigned)lround(count), node->time - cycles);

    follow_miss(pipeline, node, buffers->nodes[buffer], cycles, step->outcome->miss_cause);
    return buffer;
}

static void hold_buffer(MissBuffers *buffers, unsigned buffer, const CurrentStep *step,
                        const Node *node)
{
    buffers->nodes[buffer] = node_of(step->index, STAGE_MEMORY);
    buffers->times[buffer] = node->time;
}

// A miss holds a buffer for all its cycles. Loads and stores share theirs, but stores get only
// some of them. The hardware prefetcher has its own.
static void wait_for_miss(Pipeline *pipeline, const CurrentStep *step, Node *node)
{
    const Outcome *outcome = step->outcome;
    Core *core = &pipeline->core;
    MissBuffers *buffers = outcome->prefetched ? &core->prefetches : &core->misses;
    bool is_store = outcome->store_missed && !outcome->prefetched;

    lengthen(pipeline, node, outcome->miss_cycles * (100.0 - outcome->hidden_percent) / 100,
             outcome->miss_cause);

    unsigned store_buffer = is_store
                                ? wait_for_buffer(pipeline, step, &core->store_misses,
                                                  pipeline->machine->parallel_store_misses, node)
                                : 0;
    hold_buffer(
        buffers,
        wait_for_buffer(pipeline, step, buffers, pipeline->machine->parallel_load_misses, node),
        step, node);
    if (is_store)
        hold_buffer(&core->store_misses, store_buffer, step, node);
}

static void wait_for_shared_line(Pipeline *pipeline, const CurrentStep *step, Node *node)
{
    double *kept_until = &pipeline->core.line_kept_until[step->outcome->shared_line];

    if (node->time >= *kept_until) {
        lengthen(pipeline, node, SHARED_LINE_GET_CYCLES, CAUSE_CONTENTION);
        *kept_until = node->time + SHARED_LINE_KEEP_CYCLES;
    }
}

static bool writes_vector(const Insn *insn)
{
    return insn->writes & INSN_VECTOR_REGS;
}

static double forward_cycles(const Machine *machine, const Insn *load)
{
    if (writes_vector(load))
        return machine->l1_cycles + VECTOR_LOAD_EXTRA + 1;
    return insn_uses_stack_slot(load) ? machine->stack_forward_cycles : machine->l1_cycles;
}

// Returns whether the load gets its data straight from the store.
static bool wait_for_store(Pipeline *pipeline, const CurrentStep *step, Node *node)
{
    const Machine *machine = pipeline->machine;
    uint32_t store = step->index - step->outcome->store_distance;

    if (pipeline->nodes[node_of(store, STAGE_DRAIN)].time + machine->l1_cycles <= node->time)
        return false;
    if (step->outcome->blocked)
        follow(pipeline, node, node_of(store, STAGE_DRAIN), machine->blocked_forward_cycles,
               CAUSE_STORE_FORWARD);
    else
        follow(pipeline, node, node_of(store, STAGE_RESULT), forward_cycles(machine, step->insn),
               step->insn->locked ? CAUSE_ATOMIC : CAUSE_STORE_FORWARD);
    return !step->outcome->blocked;
}

static bool is_in_run(const CurrentStep *step, uint32_t distance)
{
    return distance && distance <= step->index;
}

static void time_load(Pipeline *pipeline, const CurrentStep *step, Node *node)
{
    const Outcome *outcome = step->outcome;
    double wait = calendar_book(&pipeline->core.calendar, UNIT_LOAD, node->time, 1);

    node->time += pipeline->machine->l1_cycles + writes_vector(step->insn) * VECTOR_LOAD_EXTRA;
    lengthen(pipeline, node, wait, CAUSE_THROUGHPUT);
    if (!outcome->store_split)
        lengthen(pipeline, node, outcome->split_cycles, CAUSE_SPLIT_ACCESS);
    if (is_in_run(step, outcome->store_distance) && wait_for_store(pipeline, step, node) &&
        !step->insn->locked)
        return;
    if (is_in_run(step, outcome->filler_distance))
        follow_miss(pipeline, node, node_of(step->index - outcome->filler_distance, STAGE_MEMORY),
                    0, CAUSE_CACHE_MISS);
    if (outcome->shared_line && !step->insn->stores)
        wait_for_shared_line(pipeline, step, node);
}

// A store asks for its line as soon as it has its address.
static void time_memory(Pipeline *pipeline, const CurrentStep *step)
{
    Node node = once_ready(pipeline, step, step->insn->address_reads);

    if (step->insn->loads)
        time_load(pipeline, step, &node);
    if (step->outcome->miss_cycles > 0)
        wait_for_miss(pipeline, step, &node);
    step->nodes[STAGE_MEMORY] = node;
}

static bool waits_for_drain(const CurrentStep *step)
{
    return (step->insn->locked || step->insn->op == OP_FENCE) && !step->outcome->cheap;
}

static Node once_inputs_ready(Pipeline *pipeline, const CurrentStep *step)
{
    const Insn *insn = step->insn;
    Node node = once_ready(pipeline, step,
                           insn->reads |
                               (insn->stores || insn->op == OP_PREFETCH ? insn->address_reads : 0));

    if ((insn->loads && !step->outcome->store_missed) || insn->op == OP_STRING)
        follow(pipeline, &node, node_of(step->index, STAGE_MEMORY), 0, CAUSE_LATENCY);
    if (step->index && (waits_for_drain(step) || insn->op == OP_SERIALIZE))
        follow(pipeline, &node, node_of(step->index - 1, STAGE_COMMIT), 0, CAUSE_LATENCY);
    if (waits_for_drain(step))
        follow(pipeline, &node, earlier_store(&pipeline->core, 1), 0, CAUSE_LATENCY);
    return node;
}

static void time_result(Pipeline *pipeline, const CurrentStep *step)
{
    const Outcome *outcome = step->outcome;
    Cost cost = step->insn->op <= OP_BRANCH && !step->insn->locked
                    ? pipeline->plain_costs[step->insn->op]
                : outcome->cheap ? pipeline->plain_costs[OP_ALU]
                                 : cost_of(pipeline->machine, step->insn);
    Node node = once_inputs_ready(pipeline, step);
    double wait = cost.unit == UNIT_ANY
                      ? 0
                      : calendar_book(&pipeline->core.calendar, cost.unit, node.time, cost.busy);

    node.cause = (uint8_t)cost.cause;
    node.time += is_fused(step) ? 0 : cost.latency;
    lengthen(pipeline, &node, wait, cost.cause == CAUSE_LATENCY ? CAUSE_THROUGHPUT : cost.cause);
    lengthen(pipeline, &node, outcome->work_cycles,
             outcome->denormal ? CAUSE_DENORMAL : cost.cause);
    lengthen(pipeline, &node, outcome->walk_cycles, CAUSE_TLB_MISS);
    follow(pipeline, &node, node_of(step->index, STAGE_DISPATCH), outcome->microcode_cycles,
           CAUSE_MICROCODE);
    if (outcome->shared_line && step->insn->locked)
        wait_for_shared_line(pipeline, step, &node);
    step->nodes[STAGE_RESULT] = node;
    for (RegSet registers = step->insn->writes; registers; registers &= registers - 1) {
        pipeline->core.writers[__builtin_ctzll(registers)] = node_of(step->index, STAGE_RESULT);
        pipeline->core.ready[__builtin_ctzll(registers)] = node.time;
    }
}

static void time_commit(Pipeline *pipeline, const CurrentStep *step)
{
    Node node = { step->nodes[STAGE_RESULT].time, node_of(step->index, STAGE_RESULT), 0,
                  CAUSE_LATENCY };

    if (step->index)
        follow(pipeline, &node, node_of(step->index - 1, STAGE_COMMIT),
               is_fused(step) ? 0 : 1.0 / COMMIT_WIDTH, CAUSE_THROUGHPUT);
    step->nodes[STAGE_COMMIT] = node;
}

// Stores reach the cache in order, after they commit.
static void time_drain(Pipeline *pipeline, const CurrentStep *step)
{
    Core *core = &pipeline->core;
    Node node = { step->nodes[STAGE_COMMIT].time + DRAIN_CYCLES, node_of(step->index, STAGE_COMMIT),
                  0, CAUSE_THROUGHPUT };

    follow(pipeline, &node, earlier_store(core, 1), DRAIN_CYCLES, CAUSE_THROUGHPUT);
    follow(pipeline, &node, node_of(step->index, STAGE_MEMORY), 0, CAUSE_THROUGHPUT);
    if (step->outcome->store_split)
        lengthen(pipeline, &node, step->outcome->split_cycles, CAUSE_SPLIT_ACCESS);
    if (step->outcome->shared_line && !step->insn->locked)
        wait_for_shared_line(pipeline, step, &node);
    step->nodes[STAGE_DRAIN] = node;
    core->stores[core->store_count++ % STORE_RING] = node_of(step->index, STAGE_DRAIN);
}

// Within 15% of the machine's sizes, by a sequence that spreads evenly and repeats exactly.
static void redraw_sizes(Pipeline *pipeline, uint32_t draw)
{
    double factor = 0.85 + 0.3 * (double)(draw * UINT32_C(2654435769)) / 0x1p32;

    pipeline->core.reorder_entries = (uint32_t)(pipeline->machine->reorder_entries * factor);
    pipeline->core.store_entries = (uint32_t)(pipeline->machine->store_entries * factor);
}

static void reset(Pipeline *pipeline, uint32_t step_count)
{
    Core *core = &pipeline->core;

    memset(core, 0, sizeof *core);
    memset(core->misses.nodes, 0xff, sizeof core->misses.nodes);
    memset(core->store_misses.nodes, 0xff, sizeof core->store_misses.nodes);
    memset(core->prefetches.nodes, 0xff, sizeof core->prefetches.nodes);
    pipeline->nodes = (Node *)g_array_set_size(pipeline->storage, step_count * STAGE_COUNT)->data;
}

static void time_step(Pipeline *pipeline, const CurrentStep *step)
{
    const Insn *insn = step->insn;

    time_dispatch(pipeline, step);
    step->nodes[STAGE_MEMORY] = step->nodes[STAGE_DRAIN] = (Node){ .from = NO_ID };
    if (insn->loads || insn->stores || insn->op == OP_PREFETCH)
        time_memory(pipeline, step);
    time_result(pipeline, step);
    time_commit(pipeline, step);
    if (insn->stores)
        time_drain(pipeline, step);
}

Timeline pipeline_run(Pipeline *pipeline, const Step *steps, const Outcome *outcomes,
                      uint32_t step_count)
{
    static const Insn nothing;
    CurrentStep step = { .insn = &nothing };

    reset(pipeline, step_count);
    pipeline->steps = steps;
    pipeline->outcomes = outcomes;
    for (uint32_t i = 0; i < step_count; i++) {
        if (i % REDRAW_STEPS == 0)
            redraw_sizes(pipeline, pipeline->draws++);
        step = (CurrentStep){ i, insn_table_get(pipeline->insns, steps[i].site), step.insn,
                              &outcomes[i], &pipeline->nodes[node_of(i, 0)] };
        time_step(pipeline, &step);
    }
    return (Timeline){ steps, outcomes, pipeline->nodes, step_count, pipeline->on_intel };
}
