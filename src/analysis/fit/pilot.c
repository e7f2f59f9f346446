#include "analysis/fit/pilot.h"

#include "model/simulator.h"

enum {
    LEAD_IN_STEPS = 512, // more than a reorder buffer
    LEAD_OUT_STEPS = 64,
    BODY_STEPS = EXCERPT_MOST_STEPS - LEAD_IN_STEPS - LEAD_OUT_STEPS,
};

struct Pilot {
    const GArray *starts; // WindowStart
    GPtrArray *outcomes;  // Outcome *: an array for each start
};

Pilot *pilot_new(const GArray *starts)
{
    Pilot *pilot = g_new(Pilot, 1);

    *pilot = (Pilot){ starts, g_ptr_array_new_with_free_func(g_free) };
    return pilot;
}

void pilot_free(Pilot *pilot)
{
    g_ptr_array_unref(pilot->outcomes);
    g_free(pilot);
}

// The caches of a long window are empty at first, so its first excerpt has a lead-in too.
static void cut(const WindowStart *start, const Outcome *outcomes, GArray *excerpts)
{
    uint32_t length = start->trace->steps->len;

    for (uint32_t first = length > EXCERPT_MOST_STEPS ? LEAD_IN_STEPS : 0; first < length;
         first += BODY_STEPS) {
        uint32_t from = first - MIN(first, LEAD_IN_STEPS), end = MIN(first + BODY_STEPS, length);
        Excerpt excerpt = { &g_array_index(start->trace->steps, Step, from),
                            outcomes + from,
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
        const WindowStart *start = starts_get(pilot->starts, i);
        Outcome *outcomes = g_new0(Outcome, start->trace->steps->len);

        g_ptr_array_add(pilot->outcomes, outcomes);
        simulator_run(simulator, start->window, start->trace, outcomes);
        cut(start, outcomes, excerpts);
    }
    return excerpts;
}
