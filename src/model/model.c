#include "model/model.h"

#include "base/worker.h"
#include "model/path.h"
#include "model/simulator.h"

// A window shorter than this says too little to get its full weight.
#define FULL_WEIGHT_CYCLES 20000

// A window is timed in overlapping stretches, whose graphs stay in the host's caches.
enum {
    STRETCH_STEPS = 14336,
    LEAD_IN_STEPS = 1024,
    LEAD_OUT_STEPS = 512,
    LEAST_SAMPLED_STEPS = 20000
};

// A window that has been through the caches.
typedef struct {
    Trace *trace;
    GArray *outcomes;
    double weight;
} Prepared;

struct Model {
    InsnTable *insns;
    Facts *facts;
    Simulator *simulator;
    const Correction *corrections; // or NULL
    uint32_t window_count;
    Pipeline *pipeline;
    GArray *charges; // PathCharge
    Worker *timer;
    GAsyncQueue *spare_outcomes; // GArrays, kept because fresh memory costs page faults
};

static double time_stretch(Model *model, const Prepared *window, uint32_t first)
{
    const GArray *steps = window->trace->steps;
    uint32_t from = first - MIN(first, LEAD_IN_STEPS), end = MIN(first + STRETCH_STEPS, steps->len);
    Timeline timeline = pipeline_run(model->pipeline, &g_array_index(steps, Step, from),
                                     &g_array_index(window->outcomes, Outcome, from),
                                     MIN(end + LEAD_OUT_STEPS, steps->len) - from);
    PathSpan span = { first - from, end - from, .spreads = true,
                      .sampled = steps->len >= LEAST_SAMPLED_STEPS };

    return path_walk(&timeline, span, model->insns, model->facts, model->charges);
}

// The trace's sites all have their facts and decodings by now, so this adds to no shared table.
static void time_window(void *job, void *context)
{
    g_autofree Prepared *window = job;
    Model *model = context;
    double cycles = 0;

    for (uint32_t first = 0; first < window->trace->steps->len; first += STRETCH_STEPS)
        cycles += time_stretch(model, window, first);
    path_settle(model->charges, window->weight / MAX(cycles, FULL_WEIGHT_CYCLES), model->facts);
    trace_free(window->trace);
    g_async_queue_push(model->spare_outcomes, g_array_set_size(window->outcomes, 0));
}

Model *model_new(InsnTable *insns, const Footprints *footprints, Facts *facts)
{
    Model *model = g_new(Model, 1);

    *model = (Model){
        .insns = insns,
        .facts = facts,
        .simulator = simulator_new(insns, footprints, facts),
        .pipeline = pipeline_new(&insns->profile->machine, insns),
        .charges = g_array_new(false, false, sizeof(PathCharge)),
        .timer = worker_new("unskid-model", time_window, model),
        .spare_outcomes = g_async_queue_new_full((GDestroyNotify)g_array_unref),
    };
    return model;
}

void model_free(Model *model)
{
    worker_free(model->timer);
    g_async_queue_unref(model->spare_outcomes);
    simulator_free(model->simulator);
    pipeline_free(model->pipeline);
    g_array_unref(model->charges);
    g_free(model);
}

void model_correct(Model *model, const Correction *by_site)
{
    model->corrections = by_site;
}

void model_run(Model *model, const Window *window, Trace *trace, double weight)
{
    GArray *array =
        g_async_queue_try_pop(model->spare_outcomes) ?: g_array_new(false, true, sizeof(Outcome));
    Outcome *outcomes = (Outcome *)g_array_set_size(array, trace->steps->len)->data;

    facts_count_steps(model->facts, (const Step *)trace->steps->data, trace->steps->len);
    simulator_run(model->simulator, window, trace, outcomes);
    if (model->corrections)
        corrections_apply(model->corrections, &model->insns->profile->machine,
                          model->window_count++, (const Step *)trace->steps->data, outcomes,
                          trace->steps->len);
    worker_hand_over(model->timer,
                     g_memdup2(&(Prepared){ trace, array, weight }, sizeof(Prepared)));
}
