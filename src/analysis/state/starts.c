#include "analysis/state/starts.h"

enum {
    ALL_STEPS = 600000, // about half of the windows of a three-second run
    LEAST_STEPS = 2112, // of one window: several reorder buffers
};

static void start_clear(gpointer data)
{
    trace_free(((WindowStart *)data)->trace);
}

GArray *starts_new(void)
{
    GArray *starts = g_array_new(false, false, sizeof(WindowStart));

    g_array_set_clear_func(starts, start_clear);
    return starts;
}

Trace *starts_cut(const Trace *trace, guint most_steps)
{
    Trace *part = trace_new();
    guint step_count = MIN(trace->steps->len, most_steps), access_count = 0;

    for (guint i = 0; i < step_count; i++)
        access_count += g_array_index(trace->steps, Step, i).access_count;
    g_array_append_vals(part->steps, trace->steps->data, step_count);
    g_array_append_vals(part->accesses, trace->accesses->data, access_count);
    return part;
}

void starts_add(GArray *starts, const Profile *profile, const Window *window, const Trace *trace,
                double weight)
{
    guint most = MAX(ALL_STEPS / profile->windows->len, LEAST_STEPS);

    if (trace->steps->len)
        g_array_append_vals(starts, &(WindowStart){ window, starts_cut(trace, most), weight }, 1);
}
