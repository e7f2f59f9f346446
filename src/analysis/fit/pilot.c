#include "analysis/fit/pilot.h"

#include "model/simulator.h"

enum {
    PILOT_STEPS = 600000, // about a tenth of the windows of a two-second run
    LEAD_IN_STEPS = 512,  // more than a reorder buffer
    LEAD_OUT_STEPS = 64,
    BODY_STEPS = EXCERPT_MOST_STEPS - LEAD_IN_STEPS - LEAD_OUT_STEPS,
};

typedef struct {
    const Window *window;
    Trace *trace;
    Outcome *outcomes;
    double weight;
} WindowStart;

struct Pilot {
    GArray *starts; // WindowStart
    uint32_t steps_each;
};

static void start_clear(gpointer data)
{
    WindowStart *start = data;

    trace_free(start->trace);
    g_free(start->outcomes);
}

Pilot *pilot_new(unsigned window_count)
{
    Pilot *pilot = g_new(Pilot, 1);

    *pilot = (Pilot){ g_array_new(false, false, sizeof(WindowStart)),
                      MAX(PILOT_STEPS / MAX(window_count, 1), EXCERPT_MOST_STEPS) };
    g_array_set_clear_func(pilot->starts, start_clear);
    return pilot;
}

void pilot_free(Pilot *pilot)
{
    g_array_unref(pilot->starts);
    g_free(pilot);
}

void pilot_add(Pilot *pilot, const Window *window, const Trace *trace, double weight)
{
    guint step_count = MIN(trace->steps->len, pilot->steps_each), access_count = 0;

    if (!step_count)
        return;
    WindowStart start = { window, trace_new(), g_new0(Outcome, step_count), weight };
    for (guint i = 0; i < step_count; i++)
        access_count += g_array_index(trace->steps, Step, i).access_count;
    g_array_append_vals(start.trace->steps, trace->steps->data, step_count);
    g_array_append_vals(start.trace->accesses, trace->accesses->data, access_count);
    g_array_append_val(pilot->starts, start);
}

// The caches of a long window are empty at first, so its first excerpt has a lead-in too.
static void cut(const WindowStart *start, GArray *excerpts)
{
    uint32_t length = start->trace->steps->len;

    for (uint32_t first = length > EXCERPT_MOST_STEPS ? LEAD_IN_STEPS : 0; first < length;
         first += BODY_STEPS) {
        uint32_t from = first - MIN(first, LEAD_IN_STEPS), end = MIN(first + BODY_STEPS, length);
        Excerpt excerpt = { &g_array_index(start->trace->steps, Step, from),
                            start->outcomes + from,
                            first - from,
                            end - from,
                            MIN(end + LEAD_OUT_STEPS, length) - from,
                            start->weight / length };

        g_array_append_val(excerpts, excerpt);
    }
}

GArray *pilot_excerpts(Pilot *pilot, InsnTable *insns, const Footprints *footprints)
{
    g_autoptr(Facts) facts = facts_new(insns->profile->sites->len);
    g_autoptr(Simulator) simulator = simulator_new(insns, footprints, facts);
    GArray *excerpts = g_array_new(false, false, sizeof(Excerpt));

    for (guint i = 0; i < pilot->starts->len; i++) {
        const WindowStart *start = &g_array_index(pilot->starts, WindowStart, i);

        simulator_run(simulator, start->window, start->trace, start->outcomes);
        cut(start, excerpts);
    }
    return excerpts;
}
